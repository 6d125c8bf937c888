"""The paper's two generators, declared as named tasks."""

from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Bool

from srpr.core import clevr_scenes, grid, loose
from srpr.core.relations_game import LABELLED_TASKS, relations_game
from srpr.core.scenes import LabelledScenes
from srpr.core.sort_of_clevr import shape_scenes
from srpr.core.sort_of_clevr_colours import colour_scenes
from srpr.data.task import Dataset, Task

_ON_THE_GRID = Dataset(
    name="relations_game",
    shape=(grid.SIDE, grid.SIDE),
    pretrained_on="free",
    judged_on=("free", "column_patterns", "row_matching"),
    grid_scenes="grid",
    unlabelled="loose",
)
_OFF_THE_GRID = Dataset(name="loose_relations_game", shape=(loose.SIDE, loose.SIDE), unlabelled="loose")
_CLEVR = Dataset(
    name="sort_of_clevr",
    shape=(clevr_scenes.SIDE, clevr_scenes.SIDE),
    pretrained_on="sort_of_clevr",
    judged_on=("sort_of_clevr",),
    unlabelled="sort_of_clevr",
)
_CLEVR_ANSWERS = len(clevr_scenes.ANSWERS)
_CLEVR_HALVES = ("nonrelational", "relational")


def easy_row_matching(scenes: LabelledScenes) -> Bool[np.ndarray, " n"]:
    """The scenes with a row of three identical objects. There the label is just: are both rows like that?"""
    assert scenes.slots is not None
    by_row = np.take_along_axis(scenes.slots, np.argsort(scenes.slots[..., 1:2], axis=1), axis=1)
    appearance = by_row[..., 2:].reshape(len(scenes), 2, 3, -1)
    return np.asarray((appearance == appearance[:, :, :1]).all((2, 3)).any(1))


def _on_pentominoes(task: str, layout: str, n: int, seed: int, split: str) -> LabelledScenes:
    return relations_game(task, n, seed, split=split, layout=layout)


def _game(name: str, task: str, layout: str, **more: Any) -> Task:
    dataset = _OFF_THE_GRID if layout == "loose" else _ON_THE_GRID
    easy = easy_row_matching if task == "row_matching" else None
    return Task(name, generate=partial(_on_pentominoes, task, layout), dataset=dataset, easy=easy, **more)


PAPER_TASKS = (
    *(_game(task, task, "grid") for task in LABELLED_TASKS),
    *(_game(f"loose_{task}", task, "loose") for task in LABELLED_TASKS),
    _game("free", "free", "grid", answers=1),  # these three are unlabelled
    _game("grid", "grid", "grid", answers=1),
    _game("loose", "grid", "loose", answers=1),
    Task("sort_of_clevr", generate=shape_scenes, dataset=_CLEVR, answers=_CLEVR_ANSWERS, columns=_CLEVR_HALVES),
    Task("soc_colours", generate=colour_scenes, dataset=_CLEVR, answers=_CLEVR_ANSWERS, columns=_CLEVR_HALVES),
)
