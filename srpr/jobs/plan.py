"""Which notebooks to execute for which seeds, and in what order. Each notebook's own metadata decides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import nbformat
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from srpr.checks.errors import SrprError, check_choice
from srpr.settings import PROFILES
from srpr.settings.profiles import Profile
from srpr.store.places import NOTEBOOKS, NUMBERED

_DIGITS = 2  # of a notebook's number
_LAST_OF_THE_PAPER = "11"  # srpr's notebooks after this one go beyond the paper
Number = Annotated[str, StringConstraints(pattern=r"^[0-9][0-9]$")]


class Scheduling(BaseModel):
    """When a notebook runs, from the key "srpr" of its metadata. A number that no job has is not waited for."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    runs: Literal["once", "each_seed", "each_seed_first_last", "each_sweep_seed"] = "each_seed"
    waits_for: tuple[Number, ...] = ()  # its first seed starts after every seed of these
    slots_from: Number | None = None  # where the profile pretrains, each seed starts after the same seed of this


def scheduling_of(notebook: Path) -> Scheduling:
    """What the notebook's metadata says. One that says nothing runs for each seed."""
    try:
        metadata = nbformat.read(notebook, as_version=4).metadata
    except Exception as error:  # nbformat has many ways to say that a file is no notebook
        raise SrprError(f"Cannot read {notebook} as a notebook: {error}") from error
    try:
        return Scheduling.model_validate(metadata.get("srpr", {}))
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, ["srpr", *first["loc"]]))
        raise SrprError(
            f"The metadata of {notebook} is wrong at {field}: {first['msg']}. "
            f"Keep to the fields {', '.join(Scheduling.model_fields)}, which the manual's extending.md describes."
        ) from None


def _number(notebook: Path) -> str:
    return notebook.name[:_DIGITS]


@dataclass(frozen=True)
class Job:
    """One execution of one notebook. It starts when the jobs named in `after` have succeeded."""

    notebook: Path
    profile: str
    seed: int
    out: Path
    after: tuple[str, ...] = ()
    scheduling: Scheduling = Scheduling()
    shipped: bool = False  # whether it takes the trained runs that ship with srpr

    @property
    def number(self) -> str:
        return _number(self.notebook)

    @property
    def name(self) -> str:
        return self.notebook.stem if self.scheduling.runs == "once" else f"{self.notebook.stem}-seed{self.seed}"


def is_beyond_the_paper(notebook: Path) -> bool:
    """Whether it is one of srpr's later notebooks, or a copy under the same name. A user's own is not."""
    return _number(notebook) > _LAST_OF_THE_PAPER and (NOTEBOOKS / notebook.name).exists()


def _chosen(folder: Path, only: Sequence[str] | None, everything: bool) -> list[Path]:
    """Notebooks may share a number, as a copy does with its original. A number chooses them all."""
    notebooks = sorted(folder.glob(NUMBERED))
    if not notebooks:
        raise SrprError(f"There are no notebooks named like 03_predinet.ipynb in {folder}.")
    if everything:
        return notebooks
    if not only:
        usual = [notebook for notebook in notebooks if not is_beyond_the_paper(notebook)]
        if not usual:
            raise SrprError(f"All the notebooks in {folder} go beyond the paper. Choose them with --all or --only.")
        return usual
    numbers = [number.zfill(_DIGITS) for number in only]
    for number in numbers:
        check_choice("notebook", number, dict.fromkeys(map(_number, notebooks)))
    return [notebook for notebook in notebooks if _number(notebook) in numbers]


def _in_order(schedulings: Mapping[Path, Scheduling]) -> list[Path]:
    """The notebooks by name, except that none comes before one that it waits for."""
    left = list(schedulings)

    def is_ready(notebook: Path) -> bool:
        needed = (*schedulings[notebook].waits_for, schedulings[notebook].slots_from)
        return not any(_number(other) in needed for other in left if other != notebook)

    ordered = []
    while left:
        ready = next(filter(is_ready, left), None)
        if ready is None:
            names = ", ".join(notebook.name for notebook in left)
            raise SrprError(f"By their metadata, some of these notebooks wait for each other: {names}.")
        ordered.append(ready)
        left.remove(ready)
    return ordered


def _seeds_in_turn(scheduling: Scheduling, profile: Profile, asked_for: Sequence[int] | None) -> list[int]:
    """The seeds that a notebook runs for: those that were asked for, or else the profile's."""
    usual = profile.sweep_seeds if scheduling.runs == "each_sweep_seed" else profile.seeds
    seeds = list(dict.fromkeys(asked_for or usual))
    if scheduling.runs == "once":
        return seeds[:1]
    if scheduling.runs == "each_seed_first_last":
        return seeds[::-1]
    return seeds


def _waits(job: Job, earlier: Job, first_seed: int) -> bool:
    scheduling = job.scheduling
    if earlier.notebook == job.notebook:
        return job.seed == first_seed and scheduling.runs == "each_seed_first_last"
    reads_its_tables = job.seed == first_seed and earlier.number in scheduling.waits_for
    profile = PROFILES[job.profile]
    takes_its_slots = earlier.number == scheduling.slots_from and earlier.seed == job.seed
    return reads_its_tables or (takes_its_slots and profile.slots is not None)


def _check_name(job: Job, jobs: Sequence[Job]) -> None:
    for other in jobs:
        if other.name == job.name:
            raise SrprError(f"{other.notebook} and {job.notebook} would both be saved as {job.name}. Rename one.")


def plan(
    folder: Path,
    profile: str,
    seeds: Sequence[int] | None,
    only: Sequence[str] | None,
    out: Path,
    shipped: bool = False,
    everything: bool = False,
) -> list[Job]:
    """The jobs, each after those that it waits for. Those beyond the paper need `only` or `everything`."""
    check_choice("profile", profile, PROFILES)
    schedulings = {notebook: scheduling_of(notebook) for notebook in _chosen(folder, only, everything)}
    first_seed = (seeds or PROFILES[profile].seeds)[0]
    jobs: list[Job] = []
    for notebook in _in_order(schedulings):
        for seed in _seeds_in_turn(schedulings[notebook], PROFILES[profile], seeds):
            job = Job(notebook, profile, seed, out, scheduling=schedulings[notebook], shipped=shipped)
            _check_name(job, jobs)
            after = tuple(earlier.name for earlier in jobs if _waits(job, earlier, first_seed))
            jobs.append(replace(job, after=after))
    return jobs
