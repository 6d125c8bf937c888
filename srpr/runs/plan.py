"""Which notebooks to execute for which seeds, in what order, and which runs each will ask the store for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from srpr.errors import SrprError, check_choice
from srpr.settings import BENCHMARKS, MODELS, PROFILES, Experiment, RunSettings, pretraining
from srpr.settings.schema import SIDES
from srpr.settings.side_experiments import FOLLOW_UPS, IN_G, search
from srpr.settings.sweep import strength_trials, sweep

_ONCE = {"00", "01", "06", "07", "09"}  # these run for the first seed alone; any other notebook runs for each seed
_REASONERS = {"03": ("predinet", "slot_predinet"), "04": ("relation_net",), "05": ("mha",)}
_READS = {"06": ("02", "03", "04", "05"), "09": ("08",), "00": ("06",)}  # whose tables it shows
_NEED_SLOTS = {*_REASONERS, "08"}


@dataclass(frozen=True)
class Job:
    """One execution of one notebook. It starts when the jobs named in `after` have succeeded."""

    notebook: Path
    profile: str
    seed: int
    out: Path
    after: tuple[str, ...] = ()

    @property
    def number(self) -> str:
        return self.notebook.name[:2]

    @property
    def name(self) -> str:
        return self.notebook.stem if self.number in _ONCE else f"{self.notebook.stem}-seed{self.seed}"

    def experiments(self) -> list[Experiment]:
        """The experiments behind this job. They serve the estimate and the progress line: the notebook decides."""
        profile, fields = PROFILES[self.profile], []
        if self.number in _REASONERS:
            models = [model for model in MODELS if model[1] in _REASONERS[self.number]]
            fields = [{"encoder": e, "reasoner": r, "benchmark": b} for e, r in models for b in BENCHMARKS]
        if self.number == "00":
            fields = [{"encoder": "sa", "reasoner": "slot_predinet", "benchmark": "bc_cp"}]
        if self.number == "04":
            fields.append(IN_G)
        if self.number == "06" and profile.side_experiments:
            fields = [*search(), *(given for group in FOLLOW_UPS.values() for given in group)]
        if self.number == "07":
            fields = [given for given in sweep(whole=False) if given["encoder"] == "cnn"]
        if self.number == "08":
            searches = profile.side_experiments and self.seed == profile.seeds[0]
            fields = sweep(profile.whole_sweep) + strength_trials() * searches
        return [Experiment(**given, profile=self.profile, seed=self.seed) for given in fields]

    def runs(self) -> list[RunSettings]:
        """The runs that it will ask the store for."""
        experiments = self.experiments()
        slots = [pretraining(self.profile, dataset, self.seed) for dataset in SIDES if self.number == "02"]
        slots += [settings for e in experiments if (settings := e.stage1().pretraining)]
        slots = slots if PROFILES[self.profile].slots else []
        stages = [stage for e in experiments for stage in (e.stage1(), e.stage2()) if stage]
        return list(dict.fromkeys([*slots, *stages]))


def plan(folder: Path, profile: str, seeds: Sequence[int] | None, only: Sequence[str] | None, out: Path) -> list[Job]:
    """The jobs, each after those that it waits for."""
    check_choice("profile", profile, PROFILES)
    notebooks = {path.name[:2]: path for path in sorted(folder.glob("[0-9][0-9]_*.ipynb"))}
    if not notebooks:
        raise SrprError(f"There are no notebooks named like 03_predinet.ipynb in {folder}.")
    chosen = {number.zfill(2) for number in only or notebooks}
    for number in sorted(chosen):
        check_choice("notebook", number, notebooks)
    seeds = list(dict.fromkeys(Experiment(seed=seed).seed for seed in seeds or PROFILES[profile].seeds))
    jobs: list[Job] = []
    for number in sorted(chosen, key=lambda number: (number == "00", number)):
        for seed in seeds[:1] if number in _ONCE else seeds:
            after = [job for job in jobs if job.number in _READS.get(number, ())]
            if number in _NEED_SLOTS and PROFILES[profile].slots:
                after = [job for job in jobs if (job.number, job.seed) == ("02", seed)]
            jobs.append(Job(notebooks[number], profile, seed, out, tuple(job.name for job in after)))
    return jobs
