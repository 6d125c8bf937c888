"""Shortcuts: the score that one cue alone allows, and whether a model's answers follow that cue.

A cue is a single fact about a scene, from which a model could guess answers without solving the task. It gives each
scene a whole number. Scenes that the cue cannot tell apart get the same number.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from statistics import multimode
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int, Shaped, UInt8

from srpr.checks.errors import SrprError
from srpr.core.clevr_scenes import COLOURS, SortOfClevr
from srpr.core.grid import read_cells
from srpr.core.relations_game import relations_game
from srpr.core.scenes import LabelledScenes, Scenes
from srpr.core.sort_of_clevr import sort_of_clevr

Values = Int[np.ndarray, " n"]
Answers = Int[np.ndarray, "n questions"]
TRAIN_SCENES = 10_000
_LINE = 3  # objects in a row or a column


class Asked(NamedTuple):
    """What some scenes ask, in one form for every dataset."""

    questions: Int[np.ndarray, "n questions"]  # a number for each different question
    answers: Answers  # the right ones
    scored: Bool[np.ndarray, "n questions"]  # which questions count towards the task's score


class CuedTask(NamedTuple):
    """A task, and the cues to try on it."""

    generate: Callable[..., Scenes]  # from `n`, `seed` and `split`
    asked: Callable[[Any], Asked]  # reads the questions and answers of its scenes
    cues: tuple[Callable[[Any], Values], ...]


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
    return CuedTask(partial(relations_game, name), _one_question, cues)


# Sort-of-CLEVR


def shapes_alone(scenes: SortOfClevr) -> Values:
    """The shape of the object of each colour, and nothing of where it is."""
    assert scenes.factors is not None
    by_colour = np.argsort(scenes.factors["colour"], axis=1)
    return _as_number(np.take_along_axis(scenes.factors["shape"], by_colour, axis=1) > 0)


def _one_half(relational: bool, scenes: SortOfClevr) -> Asked:
    questions = scenes.kinds * len(COLOURS) + scenes.subjects
    return Asked(questions, scenes.answers, scenes.relational == relational)


def _sort_of_clevr_task(questions: str, relational: bool) -> CuedTask:
    cues = (question_alone, shapes_alone)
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


@dataclass(frozen=True)
class CueRule:
    """The best use of a cue: for each of its values and each question, the commonest training answer.

    Args:
        commonest: the answer for each (value, question) that training showed.
        blind: the answer to each question, for a value that training never showed with it.
    """

    commonest: dict[tuple[int, int], int]
    blind: dict[int, int]

    @classmethod
    def fit(cls, values: Int[np.ndarray, " n"], questions: Int[np.ndarray, "n questions"], answers: Answers) -> Self:
        """Count the answers. A tie goes to the lowest, so that the order of the scenes does not matter.

        Args:
            values: the cue's value in each training scene.
            questions: a number for each different question.
            answers: the right ones.
        """
        by_case: dict[tuple[int, int], list[int]] = defaultdict(list)
        by_question: dict[int, list[int]] = defaultdict(list)
        for value, asked, given in zip(values.tolist(), questions.tolist(), answers.tolist(), strict=True):
            for question, answer in zip(asked, given, strict=True):
                by_case[value, question].append(answer)
                by_question[question].append(answer)
        return cls(
            commonest={case: min(multimode(given)) for case, given in by_case.items()},
            blind={question: min(multimode(given)) for question, given in by_question.items()},
        )

    def __call__(self, values: Int[np.ndarray, " n"], questions: Int[np.ndarray, "n questions"]) -> Answers:
        """The rule's answers.

        Args:
            values: the cue's value in each scene.
            questions: numbered as they were in training.
        """
        unseen = set(np.unique(questions).tolist()) - set(self.blind)
        if unseen:
            raise SrprError(f"No training scene asks question {min(unseen)}. Fit on more scenes of this task.")
        answers = [
            [self.commonest.get((value, question), self.blind[question]) for question in asked]
            for value, asked in zip(values.tolist(), questions.tolist(), strict=True)
        ]
        return np.array(answers, int).reshape(questions.shape)


@cache
def _rules(task: str, train_scenes: int) -> list[CueRule]:
    cued = CUED_TASKS[task]
    scenes = cued.generate(n=train_scenes, seed=0, split="train")
    asked = cued.asked(scenes)
    return [CueRule.fit(cue(scenes), asked.questions, asked.answers) for cue in cued.cues]


def cue_answers(task: str, scenes: Scenes, train_scenes: int = TRAIN_SCENES) -> dict[str, Answers]:
    """Each cue's answers to all of the scenes' questions. The task's `asked` says which of them it scores.

    Args:
        task: a name in `CUED_TASKS`.
        scenes: scenes of that task.
        train_scenes: how many generated scenes the rules are fitted on. That is done once.
    """
    cued = CUED_TASKS[task]
    questions = cued.asked(scenes).questions
    rules = _rules(task, train_scenes)
    return {cue.__name__: rule(cue(scenes), questions) for cue, rule in zip(cued.cues, rules, strict=True)}


def shortcut_rows(train_scenes: int, test_scenes: int) -> list[dict[str, str | float]]:
    """One row per task and cue, with the cue's test accuracy in percent.

    Args:
        train_scenes: how many scenes each rule is fitted on.
        test_scenes: how many it is scored on. They are the scenes that the models are scored on.
    """
    rows = []
    for task, cued in CUED_TASKS.items():
        scenes = cued.generate(n=test_scenes, seed=0, split="test")
        asked = cued.asked(scenes)
        for cue, answers in cue_answers(task, scenes, train_scenes).items():
            right = answers == asked.answers
            rows.append({"task": task, "cue": cue, "accuracy": _percent(right[asked.scored])})
    return rows


class CueUse(NamedTuple):
    """Whether a model leans on a cue, in percent. A share of no questions is NaN.

    A model that answers from the cue alone scores 100, 0 and 100. One that solves the task scores 100, 100 and 0.

    Args:
        agree_accuracy: the model's accuracy where the cue gives the right answer.
        disagree_accuracy: its accuracy where the cue gives a wrong one.
        follows_cue: the share of those questions on which it gives the cue's wrong answer.
        disagreeing: how many such questions there are.
    """

    agree_accuracy: float
    disagree_accuracy: float
    follows_cue: float
    disagreeing: int


def cue_use(
    model: Int[np.ndarray, "*shape"], cue: Int[np.ndarray, "*shape"], labels: Int[np.ndarray, "*shape"]
) -> CueUse:
    """Compare a model with a cue, on the questions where the cue is right and on those where it misleads.

    Args:
        model: the model's answers.
        cue: the cue's answers to the same questions.
        labels: the right answers.
    """
    if not model.shape == cue.shape == labels.shape:
        raise SrprError(f"The answers must have one shape, not {model.shape}, {cue.shape} and {labels.shape}.")
    misleads = cue != labels
    right = model == labels
    follows = model == cue
    return CueUse(
        agree_accuracy=_percent(right[~misleads]),
        disagree_accuracy=_percent(right[misleads]),
        follows_cue=_percent(follows[misleads]),
        disagreeing=int(np.count_nonzero(misleads)),
    )


def _percent(holds: Bool[np.ndarray, " questions"]) -> float:
    return 100 * int(np.count_nonzero(holds)) / holds.size if holds.size else float("nan")
