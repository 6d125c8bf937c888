"""Finding stored runs, and opening them again."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from srpr.data.task import Task
from srpr.data.tasks import BENCHMARKS, TASKS
from srpr.errors import SrprError
from srpr.experiments.experiment import Experiment
from srpr.experiments.local import on_generated
from srpr.experiments.own_code import with_own_code
from srpr.experiments.result import Result
from srpr.experiments.slots import SHIPPED, Pretrained
from srpr.experiments.stages import load_stage1, load_stage2
from srpr.models.extensions.base import Extension
from srpr.models.parts import encoder_part
from srpr.settings import PROFILES, Schedule, Stage1, Stage2, pretraining
from srpr.settings.own import OwnPart, name_of
from srpr.settings.sizes import EncoderSizes
from srpr.store.runs import Run, Store
from srpr.store.tables import SHIPPED_RUN

Stages = tuple[Stage1] | tuple[Stage1, Stage2]
_SHOWN = ("encoder", "reasoner", "attention", "penalty", "strength", "question", "missing", "data", "code")


def _changes(schedule: Schedule, usual: Schedule) -> dict[str, Any]:
    return {name: value for name, value in schedule if value != getattr(usual, name)}


def _in_profile(name: str, stages: Stages) -> dict[str, Any]:
    """The fields of an experiment that give the stages' recipes, starting from that profile."""
    first = stages[0]
    profile = PROFILES[name]
    usual = profile.recipe(name_of(first.encoder), name_of(first.reasoner), "" if first.own_task else first.task)
    usual = usual.changed(**encoder_part(first.encoder).defaults) if isinstance(first.encoder, str) else usual
    fields = {"profile": name, "recipe": _changes(first.recipe, usual), "transfer": {}, "pretraining": {}}
    if len(stages) == 2:
        fields["transfer"] = _changes(stages[1].recipe, profile.transfer)
    slots = first.pretraining
    if slots and slots.local and not slots.data:
        fields["pretraining"] = _changes(slots.schedule, on_generated(name, slots.dataset, first.seed).schedule)
    elif slots and not slots.data:
        kind = "better" if "better_slots" in first.extensions else "small"
        fields["pretraining"] = _changes(slots.schedule, pretraining(name, slots.dataset, first.seed, kind).schedule)
    return fields


def _nearest_profile(stages: Stages, recorded: str | None) -> dict[str, Any]:
    """The profile that the run names. If it names none, the one that needs the fewest changes."""
    found = [_in_profile(name, stages) for name in ([recorded] if recorded in PROFILES else PROFILES) if name]
    return min(found, key=lambda fields: sum(len(fields[part]) for part in ("recipe", "transfer", "pretraining")))


def _absent(name: str) -> Task:
    """A user's task, of which a store keeps only the name."""

    def generate(n: int, seed: int, split: str) -> Any:
        raise SrprError(f"A store does not keep the scenes of {name}. Pass its Task to srpr.load.")

    return Task(name, generate=generate)


def _experiment(stages: Stages, tasks: tuple[Task | None, ...], slots: Run | None, profile: str | None) -> Experiment:
    """The experiment behind some stored stages. It was checked when it was run, and may lack its scenes now."""
    first = stages[0]
    stated = [
        stage.task if not stage.own_task else task or _absent(stage.task)
        for stage, task in zip(stages, tasks, strict=True)
    ]
    short = {names: name for name, names in BENCHMARKS.items()}
    benchmark = short.get(tuple(stated), stated[0] if len(stated) == 1 else tuple(stated))
    shared = ("encoder", "reasoner", "seed", "attention", "penalty", "strength", "question", "missing")
    fields = {name: getattr(first, name) for name in shared} | _nearest_profile(stages, profile)
    if slots and first.pretraining and first.pretraining.data:
        fields["encoder"] = Pretrained(slots)
        pretrained_sizes = {"object_size", *EncoderSizes.model_fields}
        fields["recipe"] = {name: value for name, value in fields["recipe"].items() if name not in pretrained_sizes}
    fields |= {name: first.options.get(name, True) for name in first.extensions if isinstance(name, str)}
    own = tuple(part for part in first.extensions if isinstance(part, OwnPart))
    return Experiment.model_construct(benchmark=benchmark, own_extensions=own, **fields)


def _with_code(first: Stage1, own: list[Any]) -> Stage1:
    """The settings, with the user's code put back in place of its names."""
    made = [part() if isinstance(part, type) and issubclass(part, Extension) else part for part in own]
    given = {OwnPart.of(part, taken=()).title: part for part in made}

    def restored(part: str | OwnPart) -> str | OwnPart:
        if isinstance(part, str):
            return part
        matches = [
            code for code in made if OwnPart.of(code, taken=()).name in (part.name, part.name.removeprefix("own_"))
        ]
        code = given.get(part.title) or (matches[0] if matches else None)
        if code is None:
            raise SrprError(f"This run used a class of your own, {part}. Pass it too: srpr.load(folder, {part}).")
        return part.changed(build=code)

    kinds = ("encoder", "reasoner", "attention", "penalty")
    parts: dict[str, Any] = {kind: restored(getattr(first, kind)) for kind in kinds}
    return first.changed(extensions=tuple(map(restored, first.extensions)), **parts)


def _finished(run: Run, what: str) -> Run:
    if not run.finished:
        raise SrprError(f"{run.folder} is not {what}: it has no run.json. srpr.list_runs lists the finished runs.")
    return run


def load(folder: str | PathLike[str], *own: Any) -> Result:
    """Open a finished run without training anything.

    Args:
        folder: The folder of a stage 1 or a stage 2, as `srpr.list_runs` gives it.
        own: The classes and functions of your own that the run used, since a store keeps no code. Add its `Task`s
            too if you want `srpr.ancillary` or `srpr.explore`, which need their scenes.
    """
    last = _finished(Run(Path(folder).expanduser().resolve()), "a finished run")
    store = Store(last.folder.parent)
    fields = last.record["settings"]
    if "task" not in fields:
        raise SrprError(f"{last.folder} is a pretraining. Call srpr.pretrain as before, and it loads from there.")
    try:
        stored = Stage2(**fields) if "source" in fields else Stage1(**fields)
    except ValidationError as error:
        raise SrprError(f"The settings in {last.folder / 'run.json'} are damaged, or from a newer srpr.") from error
    first = stored.source if isinstance(stored, Stage2) else stored
    runs = (_finished(store.at(first), "its stage 1"), last) if isinstance(stored, Stage2) else (last,)
    slots = None
    if first.pretraining:
        local = store.at(first.pretraining)
        slots = _finished(local if local.finished else SHIPPED.at(first.pretraining), "its Slot Attention")

    first = _with_code(first, [part for part in own if not isinstance(part, Task)])
    stages = (first, stored.changed(source=first)) if isinstance(stored, Stage2) else (first,)
    by_fingerprint = {task.fingerprint: task for task in own if isinstance(task, Task)}
    tasks = tuple(by_fingerprint.get(stage.data) if stage.data else TASKS[stage.task] for stage in stages)
    if first.own_parts and tasks[0] and with_own_code(first, tasks[0]).code != first.code:
        names = " with ".join(map(str, first.own_parts))
        raise SrprError(f"{names} no longer computes what it did when {last.folder} was trained, or JAX has changed.")
    model = source = load_stage1(runs[0], first)
    if len(runs) == 2:
        model = load_stage2(runs[1], source)
    experiment = _experiment(stages, tasks, slots, last.record["shapes"].get("profile"))
    return Result(experiment, model, source, slots, runs, stages, tasks)


def _row(run: Run) -> dict[str, Any]:
    record = run.record
    settings = record["settings"]
    row = {"seed": settings["seed"], "settings": record["digest"], "seconds": record["seconds"]}
    if "task" not in settings:
        sizes = {name: settings[name] for name in ("slots", "slot_width", "iterations") if name in settings}
        return (
            {"stage": "pretraining", "task": settings["dataset"]}
            | row
            | settings["schedule"]
            | sizes
            | record["metrics"]
        )
    first = Stage1(**settings.get("source", settings))
    row |= {name: getattr(first, name) for name in _SHOWN}
    row |= {name: str(value) for name, value in row.items() if isinstance(value, OwnPart)}
    row |= {"extensions": " + ".join(map(str, first.extensions))} | dict(first.recipe)
    if "source" not in settings:
        return {"stage": "stage 1", "task": first.task} | row | record["metrics"]
    row |= {f"transfer_{name}": settings["recipe"][name] for name in ("steps", "batch_size", "learning_rate")}
    return {"stage": "stage 2", "task": settings["task"], "first_task": first.task} | row | record["metrics"]


def list_runs(out: str | PathLike[str], shipped: bool = False) -> pd.DataFrame:
    """One row for each finished run, with its settings, its metrics and its `folder`.

    Args:
        out: An output folder, or its `store`.
        shipped: Whether to list the shipped runs that it has taken too. `shipped_run` then says which they are.
    """
    folder = Path(out).expanduser().resolve()
    if not folder.is_dir():
        raise SrprError(f"There is no folder {folder}.")
    store = Store(folder / "store" if (folder / "store").is_dir() else folder)
    store.check()
    runs = store.runs() + (store.for_shipped.runs() if shipped else [])
    finished = [run for run in runs if run.finished]
    rows = [_row(run) | {"folder": str(run.folder)} for run in finished]
    if shipped:
        rows = [row | {SHIPPED_RUN: run.shipped} for row, run in zip(rows, finished, strict=True)]
    return pd.DataFrame(rows, columns=None if rows else pd.Index(["stage", "task", "seed", "folder"]))
