"""Shortcuts: the score that one cue alone allows, and whether a model's answers follow that cue."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from srpr.checks.errors import SrprError, check_choice
from srpr.core.scenes import Scenes
from srpr.data.cues import CUED_TASKS, Asked

Answers = Int[np.ndarray, "n questions"]
TRAIN_SCENES = 10_000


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
        """Count the answers.

        Args:
            values: the cue's value in each training scene.
            questions: a number for each different question.
            answers: the right ones.
        """
        by_case: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        by_question: dict[int, Counter[int]] = defaultdict(Counter)
        for value, asked, given in zip(values.tolist(), questions.tolist(), answers.tolist(), strict=True):
            for question, answer in zip(asked, given, strict=True):
                by_case[value, question][answer] += 1
                by_question[question][answer] += 1
        return cls(
            commonest={case: _commonest(counts) for case, counts in by_case.items()},
            blind={question: _commonest(counts) for question, counts in by_question.items()},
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


def _commonest(counts: Counter[int]) -> int:
    """A tie goes to the lowest answer, so that the order of the scenes does not matter."""
    return max(sorted(counts), key=counts.__getitem__)


@cache
def _rules(task: str, train_scenes: int) -> dict[str, CueRule]:
    cued = CUED_TASKS[task]
    scenes = cued.generate(n=train_scenes, seed=0, split="train")
    asked = cued.asked(scenes)
    return {name: CueRule.fit(cue(scenes), asked.questions, asked.answers) for name, cue in cued.cues.items()}


def asked_in(task: str, scenes: Scenes) -> Asked:
    """The scenes' right answers, and which of their questions the task scores.

    Args:
        task: a name in `CUED_TASKS`.
        scenes: scenes of that task.
    """
    check_choice("task", task, CUED_TASKS)
    return CUED_TASKS[task].asked(scenes)


def cue_answers(task: str, scenes: Scenes, train_scenes: int = TRAIN_SCENES) -> dict[str, Answers]:
    """Each cue's answers to all of the scenes' questions. `asked_in` says which of them the task scores.

    Args:
        task: a name in `CUED_TASKS`.
        scenes: scenes of that task.
        train_scenes: how many generated scenes the rules are fitted on. That is done once.
    """
    questions = asked_in(task, scenes).questions
    rules = _rules(task, train_scenes)
    return {name: rules[name](cue(scenes), questions) for name, cue in CUED_TASKS[task].cues.items()}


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
