"""The time left in a plan, from the store, from recorded times, and from this machine's pace."""

from collections.abc import Iterable, Sequence

from srpr.experiments.shipped import SHIPPED_PROFILE, SHIPPED_SEED, TRAINED
from srpr.jobs.plan import Job
from srpr.jobs.run_time import run_seconds
from srpr.paper.tables import reference
from srpr.settings import PROFILES, RunSettings, Stage2
from srpr.store.runs import Run, Store

_UNITS = (("s", 1, 90), ("min", 60, 120), ("h", 3600, 72))  # each with its seconds, and the most of it to show
_DAY = 86_400


def _tree_scenes(profile: str, runs: Iterable[RunSettings]) -> int:
    """How many scenes a sweep fits its trees to, over all of these runs."""
    return PROFILES[profile].tree_scenes * sum(isinstance(settings, Stage2) for settings in runs)


class Forecast:
    """The work left in a plan, read from the store.

    Args:
        jobs: The plan.
        store: Where its runs go.
        pace: This machine's, as `srpr.jobs.pace` gives it. The default is that of the machine that recorded the times.
    """

    def __init__(self, jobs: Sequence[Job], store: Store, pace: float | None = None) -> None:
        self.jobs = jobs
        recorded = reference("whole_job").set_index(["kind", "name"])
        self.notebook_seconds = recorded.loc["notebook"]
        recorded_pace = recorded.at[("machine", "seconds of one step"), "trained"]
        self.is_for_this_machine = pace is not None
        self.scale = (pace or recorded_pace) / recorded_pace
        self.runs: dict[Job, dict[Run, RunSettings]] = {}
        self.whole_sweeps: dict[Job, int] = {}  # the scenes that its trees would see in the recorded job
        seen: set[RunSettings] = set()
        for job in jobs:  # a run counts for the first job that asks for it
            takes_shipped = job.shipped and job.profile == SHIPPED_PROFILE
            trained = [run for run in job.runs() if not (takes_shipped and TRAINED.at(run).finished)]
            self.runs[job] = {store.at(settings): settings for settings in trained if settings not in seen}
            seen.update(trained)
            if job.grid.fits_trees:
                self.whole_sweeps[job] = _tree_scenes(SHIPPED_PROFILE, job.grid.runs(SHIPPED_PROFILE, SHIPPED_SEED))

    def every_run(self) -> list[Run]:
        """The runs that the jobs train or have trained, each once."""
        return [run for own in self.runs.values() for run in own]

    def _beside_training(self, job: Job, unfinished: Iterable[RunSettings]) -> float:
        """The time for its start-up, analysis and figures: what its notebook took with shipped runs."""
        column = "trained" if job.grid.trains_own_parts and not job.shipped else "shipped"
        recorded = self.notebook_seconds[column]
        seconds = recorded.get(job.notebook.stem, recorded.min())
        if job in self.whole_sweeps:
            seconds *= max(1, _tree_scenes(job.profile, unfinished) / self.whole_sweeps[job])
        return seconds

    def job_seconds(self, job: Job) -> float:
        """The time that a job still needs."""
        unfinished = {run: settings for run, settings in self.runs[job].items() if not run.finished}
        left = self._beside_training(job, unfinished.values())
        for run, settings in unfinished.items():
            done, _ = run.progress() or (0, 0)
            left += run_seconds(settings, done)
        return left * self.scale

    def in_order(self) -> list[Job]:
        """The jobs that have the longest chain of work hanging on them come first, so that no worker idles."""
        chains: dict[Job, float] = {}
        for job in reversed(self.jobs):  # a plan lists each job after those that it waits for
            waiting = [seconds for later, seconds in chains.items() if job.name in later.after]
            chains[job] = self.job_seconds(job) + max(waiting, default=0)
        return sorted(self.jobs, key=chains.__getitem__, reverse=True)

    def seconds(self, workers: int, ended: Iterable[str] = ()) -> float:
        """The time until the last job ends, by playing the schedule through."""
        ends = dict.fromkeys(ended, 0.0)
        free = [0.0] * workers  # when each worker is next free
        waiting = {job: self.job_seconds(job) for job in self.in_order() if job.name not in ends}
        while waiting:
            free.sort()
            ready = [job for job in waiting if all(name in ends for name in job.after)]
            starts = {job: max([free[0], *(ends[name] for name in job.after)]) for job in ready}
            job = min(ready, key=starts.__getitem__)
            free[0] = ends[job.name] = starts[job] + waiting.pop(job)
        return max(free)


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    for unit, size, limit in _UNITS:
        if seconds / size < limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds / _DAY:,.0f} days"
