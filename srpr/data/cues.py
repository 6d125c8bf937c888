"""Cues: single facts about a scene, from which a model could guess answers without solving the task.

A cue gives each scene a whole number. Scenes that the cue cannot tell apart get the same number.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Bool, Int, Shaped, UInt8

from srpr.checks.errors import SrprError
from srpr.core.clevr_scenes import COLOURS, SortOfClevr
from srpr.core.grid import read_cells
from srpr.core.relations_game import relations_game
from srpr.core.scenes import LabelledScenes, Scenes
from srpr.core.sort_of_clevr import sort_of_clevr

Values = Int[np.ndarray, " n"]
_LINE = 3  # objects in a row or a column


@dataclass(frozen=True)
class Asked:
    """What some scenes ask, in one form for every dataset.

    Args:
        questions: a number for each different question.
        answers: the right ones.
        scored: which questions count towards the task's score.
    """

    questions: Int[np.ndarray, "n questions"]
    answers: Int[np.ndarray, "n questions"]
    scored: Bool[np.ndarray, "n questions"]


@dataclass(frozen=True)
class CuedTask:
    """A task, and the cues to try on it.

    Args:
        generate: makes scenes from `n`, `seed` and `split`.
        asked: reads the questions and answers of its scenes.
        cues: by name, each a function of its scenes.
    """

    generate: Callable[..., Scenes]
    asked: Callable[[Any], Asked]
    cues: Mapping[str, Callable[[Any], Values]]


def _as_number(bits: Bool[np.ndarray, "n bits"]) -> Values:
    return bits @ 2 ** np.arange(bits.shape[1])


def question_alone(scenes: Scenes) -> Values:
    """Nothing of the scene at all: the best that a blind model can do."""
    return np.zeros(len(scenes), int)


# The Relations Game


def _lines(scenes: LabelledScenes) -> UInt8[np.ndarray, "n lines 3 blocks rgb"]:
    """The objects in reading order, three to a line: a column or a row, or both rows of Row Matching."""
    cells = read_cells(scenes.images).reshape(len(scenes), 9, 9, 3)
    filled = cells.any((2, 3))
    counts = np.unique(filled.sum(1))
    if len(counts) != 1 or counts[0] not in (_LINE, 2 * _LINE):
        raise SrprError("These cues need scenes on the grid, all with three objects or all with six.")
    return cells[filled].reshape(len(scenes), -1, _LINE, 9, 3)


def _equal_pairs(things: Shaped[np.ndarray, "*batch things features"]) -> Bool[np.ndarray, "*batch pairs"]:
    first, second = np.triu_indices(things.shape[-2], 1)
    return (things[..., first, :] == things[..., second, :]).all(-1)


def identical_pairs(scenes: LabelledScenes) -> Values:
    """How many pairs of objects are identical, wherever they are."""
    lines = _lines(scenes)
    objects = lines.reshape(len(scenes), lines.shape[1] * _LINE, -1)
    return _equal_pairs(objects).sum(-1)


def outer_two_same(scenes: LabelledScenes) -> Values:
    """Whether the ends of each line are identical: the one bit that Between Columns teaches."""
    lines = _lines(scenes)
    return _as_number((lines[:, :, 0] == lines[:, :, -1]).all((-2, -1)))


def colour_alone(scenes: LabelledScenes) -> Values:
    """Which places in each line have the same colour."""
    colours = _lines(scenes).max(-2)
    return _as_number(_equal_pairs(colours).reshape(len(scenes), -1))


def shape_alone(scenes: LabelledScenes) -> Values:
    """Which places in each line have the same shape."""
    shapes = _lines(scenes).max(-1) > 0
    return _as_number(_equal_pairs(shapes).reshape(len(scenes), -1))


def _one_question(scenes: LabelledScenes) -> Asked:
    return Asked(scenes.tasks[:, None], scenes.labels[:, None], np.ones((len(scenes), 1), bool))


def _relations_game_task(name: str) -> CuedTask:
    cues = (question_alone, identical_pairs, outer_two_same, colour_alone, shape_alone)
    return CuedTask(partial(relations_game, name), _one_question, {cue.__name__: cue for cue in cues})


# Sort-of-CLEVR


def shapes_alone(scenes: SortOfClevr) -> Values:
    """The shape of the object of each colour, and nothing of where it is."""
    if scenes.factors is None:
        raise SrprError("This cue needs scenes whose objects are known.")
    by_colour = np.argsort(scenes.factors["colour"], axis=1)
    return _as_number(np.take_along_axis(scenes.factors["shape"], by_colour, axis=1) > 0)


def _one_half(relational: bool, scenes: SortOfClevr) -> Asked:
    questions = scenes.kinds * len(COLOURS) + scenes.subjects
    return Asked(questions, scenes.answers, scenes.relational == relational)


def _sort_of_clevr_task(questions: str, relational: bool) -> CuedTask:
    cues = {cue.__name__: cue for cue in (question_alone, shapes_alone)}
    return CuedTask(partial(sort_of_clevr, questions=questions), partial(_one_half, relational), cues)


CUED_TASKS = {
    "between_columns": _relations_game_task("between_columns"),
    "column_patterns": _relations_game_task("column_patterns"),
    "row_matching": _relations_game_task("row_matching"),
    "row_patterns": _relations_game_task("row_patterns"),
    "soc_nonrelational": _sort_of_clevr_task("shapes", relational=False),
    "soc_relational": _sort_of_clevr_task("shapes", relational=True),
    "soc_colours_nonrelational": _sort_of_clevr_task("colours", relational=False),
    "soc_colours_relational": _sort_of_clevr_task("colours", relational=True),
}
