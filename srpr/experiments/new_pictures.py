"""New pictures for a trained model, read as its training pictures were. A run's `run.json` keeps how that was."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from srpr.checks.arrays import is_sequence, listed
from srpr.checks.errors import SrprError
from srpr.checks.pixels import as_images
from srpr.checks.preprocessing import Preprocessing, Shape
from srpr.core.scenes import Scenes
from srpr.data.loaders import needs_reading, read_scenes
from srpr.data.task import Task
from srpr.data.user_data import preprocessing_like
from srpr.store.files import write
from srpr.store.runs import Run

KEY = "preprocessing"  # among a record's `shapes`
_RECORD = TypeAdapter(Preprocessing)


def as_record(how: Preprocessing | None) -> dict[str, Any] | None:
    """What `run.json` holds of a preprocessing. Whether a model keeps the scale follows from its settings."""
    return how and {name: value for name, value in asdict(how).items() if name != "keeps_scale"}


def stored(run: Run) -> Preprocessing | None:
    """How a run's training pictures were read, if its record says."""
    fields = (run.record["shapes"] or {}).get(KEY)
    try:
        return fields and _RECORD.validate_python(fields)
    except ValidationError as error:
        path = run.folder / "run.json"
        raise SrprError(f"{path} is damaged in its {KEY}. Delete its folder to train it again.") from error


def of_task(task: Task | None) -> Preprocessing | None:
    """How a task's training pictures were read, if `load_scenes` read them."""
    train = task and task.given and task.given.train
    return preprocessing_like(train) if train and train.preprocessing else None


def remember(run: Run, how: Preprocessing | None) -> None:
    """Bring a finished run's record up to date. Other files, read in another way, may have given the same pixels."""
    if how and how != stored(run):
        record = run.record
        record["shapes"] = (record["shapes"] or {}) | {KEY: as_record(how)}
        with suppress(SrprError, OSError):  # a store that cannot be written to still serves its runs
            write(run.folder / "run.json", json.dumps(record, indent=1) + "\n")


def without_record(data: Any, shape: Shape | None, panels: int | None) -> Preprocessing:
    """A run that stored no preprocessing fits picture files in a black frame, and takes all else as it is."""
    first = data[0] if is_sequence(data) and not isinstance(data, Scenes) and len(data) else data
    is_file = isinstance(first, str | PathLike) and Path(first).suffix.lower() != ".npz"
    return Preprocessing(size=shape, panels=panels) if is_file else Preprocessing()


def new_scenes(data: Any, how: Preprocessing, labelled: bool = False) -> Scenes:
    """Scenes from any `listed` pictures. Scenes and arrays are taken to have the size that is meant."""
    if isinstance(data, Scenes):
        how.check_background(data.preprocessing)
        return data
    if not needs_reading(data):
        return Scenes(images=as_images(data, how.background))
    try:
        return read_scenes(data, how, labelled)
    except SrprError as error:
        raise SrprError(
            f"{error} This model reads pictures as {how} does. For other options, make that call yourself, and pass "
            "its scenes."
        ) from None


def pictures_for(run: Run, data: Any, keeps_scale: bool) -> Any:
    """Any pictures, as one row of images for the slots that a run pretrained."""
    how = replace(stored(run) or Preprocessing(), keeps_scale=keeps_scale)
    return new_scenes(listed(data), how).pictures
