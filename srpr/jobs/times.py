"""The times that were recorded for each notebook and profile. Nothing here is an estimate."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from srpr.jobs.plan import Job
from srpr.store.places import REFERENCE

WHOLE = "all"  # in the place of a notebook's name, for the whole profile
_UNITS = (("s", 1, 90), ("min", 60, 120))  # each with its seconds, and the most of it to show
_HOUR = 3600


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    for unit, size, limit in _UNITS:
        if seconds / size < limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds / _HOUR:.1f} h"


class Recorded(NamedTuple):
    """One measured time."""

    seconds: float
    covers: str  # what was timed
    machine: str

    def __str__(self) -> str:
        return f"{duration(self.seconds):>7} for {self.covers}, on an {self.machine}"


def recorded_times(profile: str, shipped: bool = False) -> dict[str, Recorded]:
    """A profile's times, by the name of the notebook. docs/speed.md says how each was measured."""
    if profile != "quick":
        rows = pd.read_csv(REFERENCE / "recorded_times.csv").query("profile == @profile").to_dict("records")
        return {row["notebook"]: Recorded(row["seconds"], row["covers"], row["machine"]) for row in rows}
    column = "shipped" if shipped else "trained"
    rows = pd.read_csv(REFERENCE / "whole_job.csv").to_dict("records")
    times = {row["name"]: Recorded(row[column], "one seed", row["cpu"]) for row in rows if row["kind"] == "notebook"}
    whole = next(row for row in rows if row["name"] == "seconds")
    return times | {WHOLE: Recorded(whole[column], f"one seed of {len(times)} notebooks on two workers", whole["cpu"])}


def longest_first(jobs: Sequence[Job]) -> list[Job]:
    """The jobs that have the longest chain of work hanging on them come first, so that no worker idles.

    Only `quick` has been timed alike for every notebook, so its times give the order for each profile.
    """
    times = recorded_times("quick", jobs[0].shipped)
    shortest = min(times.values())
    chains: dict[Job, float] = {}
    for job in reversed(jobs):  # a plan lists each job after those that it waits for
        waiting = [seconds for later, seconds in chains.items() if job.name in later.after]
        chains[job] = times.get(job.notebook.stem, shortest).seconds + max(waiting, default=0)
    return sorted(jobs, key=chains.__getitem__, reverse=True)
