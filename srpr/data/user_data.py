"""A user's scenes in place of the generated ones: checked, split and fingerprinted before any training."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from srpr.data.files import MAX_TASKS, as_classes, as_pixels, load_relations_game
from srpr.data.scenes import LabelledScenes
from srpr.data.sort_of_clevr import SortOfClevr
from srpr.data.splits import held_out
from srpr.data.tasks import TaskScenes, answers, question_width, questions
from srpr.errors import SrprError, check_choice
from srpr.settings.schema import SIDES, dataset_of

Source = TaskScenes | str | PathLike[str]
StageData = Source | tuple[Source, Source] | None
UserData = StageData | Sequence[StageData] | Mapping[str, StageData]


class Split(NamedTuple):
    """One stage's scenes."""

    train: TaskScenes
    test: TaskScenes

    def fingerprint(self) -> str:
        """A hash of all that a model could read, so that other data never finds this run."""
        digest = hashlib.sha256()
        for scenes in self:
            for array in (scenes.images, scenes.slots, questions(scenes, question_width(scenes)), answers(scenes)):
                if array is not None:
                    digest.update(repr(array.shape).encode())
                    digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


def checked(source: Source, task: str, encoder: str) -> TaskScenes:
    """`source` as scenes that this encoder can read for this task, or an error that says why not."""
    scenes = load_relations_game(source) if isinstance(source, str | PathLike) else source
    kind, side = SortOfClevr if task == "sort_of_clevr" else LabelledScenes, SIDES[dataset_of(task)]
    if not isinstance(scenes, kind):
        raise SrprError(f"The data for {task} must be {kind.__name__}, not {type(scenes).__name__}.")
    images = np.asarray(scenes.images)
    if images.shape[1:] != (side, side, 3) or not len(images):
        raise SrprError(f"The images for {task} must have shape (n, {side}, {side}, 3), not {images.shape}.")
    if encoder == "gt" and scenes.slots is None:
        raise SrprError(f'The data for {task} has no ground-truth slots. Use encoder="cnn" or "sa".')
    try:
        scenes = replace(scenes, images=as_pixels(images))
        if isinstance(scenes, LabelledScenes):
            labels = as_classes("labels", np.asarray(scenes.labels), len(images), 2)
            tasks = as_classes("tasks", np.asarray(scenes.tasks), len(images), MAX_TASKS)
            scenes = replace(scenes, labels=labels, tasks=tasks)
    except SrprError as error:
        raise SrprError(f"In the data for {task}, {error}.") from None
    return scenes


def _split(given: Source | Sequence[Source], task: str, encoder: str) -> Split:
    if isinstance(given, tuple | list):
        if len(given) != 2:
            raise SrprError(f"The data for {task} must be one dataset, or a (train, test) pair.")
        split = Split._make(checked(source, task, encoder) for source in given)
    else:
        scenes = checked(given, task, encoder)  # pyright: ignore[reportArgumentType]
        test = held_out(scenes.images)
        if test.all() or not test.any():
            raise SrprError(f"The data for {task} has too few different scenes to hold a fifth out.")
        split = Split(scenes[~test], scenes[test])
    if question_width(split.test) > question_width(split.train):
        raise SrprError(f"The test scenes for {task} ask a task that no training scene asks.")
    return split


def splits(data: UserData, tasks: Sequence[str], encoder: str) -> list[Split | None]:
    """A split for each stage, or None where the generated scenes stay."""
    if data is None:
        return [None] * len(tasks)
    if isinstance(data, Mapping):
        for name in data:
            check_choice("task for this benchmark", name, tasks)
        stages = [data.get(task) for task in tasks]
    elif isinstance(data, tuple | list) and len(data) == len(tasks):
        stages = list(data)
    elif len(tasks) == 1:
        stages = [data]
    else:
        raise SrprError(f"This benchmark has two stages. Give data=(first, second), for {' and '.join(tasks)}.")
    return [
        None if given is None else _split(given, task, encoder)  # pyright: ignore[reportArgumentType]
        for given, task in zip(stages, tasks, strict=True)
    ]
