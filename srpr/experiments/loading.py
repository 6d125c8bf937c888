"""Finding stored runs, and opening them again."""

from collections.abc import Iterator
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from srpr.beyond.analysis.summary import SHIPPED_RUN
from srpr.beyond.extensions.base import Extension
from srpr.checks.errors import SrprError
from srpr.core.sizes import EncoderSizes
from srpr.data.task import Task
from srpr.data.tasks import BENCHMARKS, TASKS
from srpr.experiments.backbone import PretrainedOnFeatures
from srpr.experiments.experiment import Experiment
from srpr.experiments.export import NEEDED
from srpr.experiments.frozen import Frozen
from srpr.experiments.local import on_generated
from srpr.experiments.own_code import computes_as_stored, gives_as_stored
from srpr.experiments.resolve import Stages, tasks_behind
from srpr.experiments.result import Result, warn_if_poor
from srpr.experiments.slots import SHIPPED, Pretrained
from srpr.experiments.stages import load_stage1, load_stage2
from srpr.experiments.witness import Witness
from srpr.parts.lookup import encoder_part
from srpr.settings import PROFILES, Pretraining, RunSettings, Schedule, Stage1, Stage2, pretraining
from srpr.settings.own import OwnPart, name_of
from srpr.store.runs import Run, Store

_SHOWN = ("encoder", "reasoner", "attention", "penalty", "strength", "question", "missing", "data", "code")


def _changes(schedule: Schedule, usual: Schedule) -> dict[str, Any]:
    return {name: value for name, value in schedule if value != getattr(usual, name)}


def _usual_slots(profile: str, first: Stage1, slots: Pretraining) -> Pretraining:
    """What a profile pretrains today for a stage on generated scenes."""
    if slots.local:
        return on_generated(profile, slots.dataset, first.seed)
    return pretraining(profile, slots.dataset, first.seed, "better" if "better_slots" in first.extensions else "small")


def _is_the_profiles(profile: str, first: Stage1, slots: Pretraining) -> bool:
    """Whether an experiment of this profile can name these slots, which it cannot if the profile has changed."""
    if slots.data:
        return False
    sizes = slots.model_dump(include=set(EncoderSizes.model_fields))
    return bool(slots.local) or slots == _usual_slots(profile, first, slots).changed(schedule=slots.schedule, **sizes)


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
    if slots and not slots.data:
        fields["pretraining"] = _changes(slots.schedule, _usual_slots(name, first, slots).schedule)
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
    if slots and first.pretraining and not _is_the_profiles(fields["profile"], first, first.pretraining):
        fields |= {"encoder": Pretrained(slots), "pretraining": {}}
        pretrained_sizes = {"object_size", *EncoderSizes.model_fields}
        fields["recipe"] = {name: value for name, value in fields["recipe"].items() if name not in pretrained_sizes}
    fields |= {name: first.options.get(name, True) for name in first.extensions if isinstance(name, str)}
    own = tuple(part for part in first.extensions if isinstance(part, OwnPart))
    return Experiment.model_construct(benchmark=benchmark, own_extensions=own, **fields)


def _no_longer(names: object, run: Run) -> SrprError:
    return SrprError(
        f"{names} no longer computes what it did when {run.folder} was trained. Pass the same code with the same "
        "options, or train it again with srpr.run."
    )


def _code_for(part: OwnPart, own: list[Any]) -> Any:
    """Which of the user's things a stored name stands for: the one with its title, or else one with its name."""
    names = (part.name, part.name.removeprefix("own_"))
    given = [OwnPart.of(code, taken=()) for code in own]
    namesakes = [each for each in given if each.title == part.title or each.name in names]
    if not namesakes:
        raise SrprError(f"This run used a class of your own, {part}. Pass it too: srpr.load(folder, {part}).")
    return max(namesakes, key=lambda each: each.title == part.title).build


def _with_code(first: Stage1, own: list[Any]) -> Stage1:
    """The settings, with the user's classes and functions put back in place of their names."""
    made = [part() if isinstance(part, type) and issubclass(part, Extension) else part for part in own]

    def restored(part: str | OwnPart) -> str | OwnPart:
        return part if isinstance(part, str) or part.is_frozen else part.changed(build=_code_for(part, made))

    kinds = ("encoder", "reasoner", "attention", "penalty")
    parts: dict[str, Any] = {kind: restored(getattr(first, kind)) for kind in kinds}
    return first.changed(extensions=tuple(map(restored, first.extensions)), **parts)


def _encoders_from(
    given: Frozen | PretrainedOnFeatures, witness: Witness, run: Run, slots: Run | None
) -> Iterator[Frozen | PretrainedOnFeatures]:
    """What a run may have read its pictures with. Not every run on a backbone's slots says which slots those were."""
    backbone = witness.frozen
    if slots:
        yield PretrainedOnFeatures(slots, backbone, witness)
        return
    if isinstance(given, Frozen):
        yield given
    beside = run if isinstance(given, Frozen) else given.run
    for other in Store(beside.folder.parent).runs():
        if other.finished and other.folder.name.startswith("slots-features-"):
            yield PretrainedOnFeatures(other, backbone, witness)


def _frozen_encoder(part: OwnPart, own: list[Any], run: Run, slots: Run | None) -> tuple[OwnPart, Any]:
    """The stored encoder with the user's function put back, and that encoder as an `Experiment` takes it."""
    given = [each for each in own if isinstance(each, Frozen | PretrainedOnFeatures)]
    if not given:
        raise SrprError(f"This run used a Frozen function, {part}. Pass it too: srpr.load(folder, backbone).")
    shapes = run.record["shapes"]
    for each in sorted(given, key=lambda each: str(each) != part.title):
        witness = Witness.on_trial(each if isinstance(each, Frozen) else each.backbone, shapes["image"])
        for encoder in _encoders_from(each, witness, run, slots):
            if isinstance(encoder, Frozen):
                stated = restored = part.changed(build=encoder, witness=witness)
            else:
                stated, restored = encoder, part.changed(build=encoder.as_encoder.build, witness=encoder.witness)
            if gives_as_stored(restored, shapes):
                return restored, stated
    if not slots and any(part.title == f"{each}_slots" for each in given):
        raise SrprError(f"{run.folder} does not hold its slots. Pass what srpr.pretrain returns for them, as before.")
    raise _no_longer(part, run)


def _stored_stages(run: Run) -> Stages:
    fields = run.record["settings"]
    try:
        if "source" not in fields:
            return (Stage1(**fields),)
        second = Stage2(**fields)
    except ValidationError as error:
        raise SrprError(f"The settings in {run.folder / 'run.json'} are damaged, or from a newer srpr.") from error
    return second.source, second


def _beside(last: Run, settings: RunSettings) -> Run | None:
    """A run that `last` builds on: in its own folder if it was exported, in its store, or among srpr's weights."""
    runs = [store.at(settings) for store in (Store(last.folder / NEEDED), Store(last.folder.parent), SHIPPED)]
    return next((run for run in runs if run.finished), None)


def _needed(last: Run, settings: RunSettings, what: str) -> Run:
    run = _beside(last, settings)
    if run is None:
        raise SrprError(
            f"{last.folder} needs {what} too. Copy the folder {settings.label}-{settings.digest} from the same store, "
            "and put it beside this one. Or use result.export(folder), which makes one folder with all that it needs."
        )
    return run


def _candidates(stage: Stage1 | Stage2, run: Run, own: list[Task]) -> list[Task | None]:
    if not stage.own_task and (not stage.data or run.record["shapes"].get("generated")):
        return [TASKS[stage.task]]
    return [task for task in own if task.name == stage.task] or [*own] or [None]


def _tasks(stages: Stages, runs: tuple[Run, ...], own: list[Task]) -> tuple[Task | None, ...]:
    """The task of each stage, where it is srpr's or the user has passed it."""
    every = product(*(_candidates(stage, run, own) for stage, run in zip(stages, runs, strict=True)))
    return min((tasks_behind(stages, tasks) for tasks in every), key=lambda tasks: tasks.count(None))


def load(folder: str | PathLike[str], *own: Any) -> Result:
    """Open a finished run without training anything.

    Args:
        folder: The folder of a stage 1 or a stage 2, as `srpr.list_runs` gives it, or one that `export` made.
        own: The classes, functions and `Frozen` of your own that the run used, since a store keeps no code. Add its
            `Task`s too if you want `srpr.ancillary` or `srpr.explore`, which need their scenes.
    """
    last = Run(Path(folder).expanduser().resolve())
    if not last.finished:
        raise SrprError(f"{last.folder} is not a finished run: it has no run.json. srpr.list_runs lists the others.")
    if "task" not in last.record["settings"]:
        raise SrprError(f"{last.folder} is a pretraining. Call srpr.pretrain as before, and it loads from there.")
    first, *later = _stored_stages(last)
    runs = (_needed(last, first, "its stage 1"), last) if later else (last,)
    slots = first.pretraining and _needed(last, first.pretraining, "its Slot Attention")

    first = _with_code(first, [part for part in own if not isinstance(part, Task)])
    first = first.changed(version=runs[0].record["shapes"].get("version"))
    frozen = None
    if isinstance(first.encoder, OwnPart) and first.encoder.is_frozen:
        encoder, frozen = _frozen_encoder(first.encoder, list(own), runs[0], slots)
        first = first.changed(encoder=encoder)
    stages = (first, later[0].changed(source=first)) if later else (first,)
    model = source = load_stage1(runs[0], first)
    if not computes_as_stored(first, source, runs[0].record):
        raise _no_longer(" with ".join(map(str, first.own_parts)), last)
    if later:
        model = load_stage2(last, source)
    tasks = _tasks(stages, runs, [task for task in own if isinstance(task, Task)])
    experiment = _experiment(stages, tasks, slots, last.record["shapes"].get("profile"))
    if isinstance(frozen, PretrainedOnFeatures):
        experiment = experiment.model_copy(update={"encoder": frozen})
    warn_if_poor([slots, *runs] if slots else runs)
    return Result(experiment, model, source, slots, runs, stages, tasks)


def _rests_on_shipped(run: Run) -> bool:
    """What `Result.shipped` says of it."""
    if run.shipped or "task" not in run.record["settings"]:
        return run.shipped
    first = _stored_stages(run)[0]
    earlier = [_beside(run, settings) for settings in (first, first.pretraining) if settings]
    return any(each.shipped for each in earlier if each)


def _counts(record: dict[str, Any], prefix: str = "") -> dict[str, int]:
    """How many scenes a stage really had, where its record says."""
    names = {"train_scenes": "scenes", "test_scenes": "test_scenes"}
    return {prefix + column: record["shapes"][name] for name, column in names.items() if name in record["shapes"]}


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
        return {"stage": "stage 1", "task": first.task} | row | _counts(record) | record["metrics"]
    if earlier := _beside(run, first):
        row |= _counts(earlier.record)
    row |= _counts(record, "transfer_")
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
    marks = [_rests_on_shipped(run) for run in finished]
    if shipped or any(marks):
        rows = [row | {SHIPPED_RUN: mark} for row, mark in zip(rows, marks, strict=True)]
    return pd.DataFrame(rows, columns=None if rows else pd.Index(["stage", "task", "seed", "folder"]))
