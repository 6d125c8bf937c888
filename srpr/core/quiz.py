"""The one form in which the scenes of both datasets (Appendix C) put their questions to a model."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int


class Quiz(NamedTuple):
    """What some scenes ask, the right answers, and how the score is broken down."""

    questions: Float[np.ndarray, "n questions question_width"]
    answers: Int[np.ndarray, "n questions"]
    answer_names: tuple[str, ...]
    kinds: Int[np.ndarray, "n questions"]  # questions of one kind have the same possible answers
    groups: dict[str, Bool[np.ndarray, "n questions"]]  # each gets an accuracy of its own

    def scores(self, given: Int[np.ndarray, "n questions"], prefix: str = "") -> dict[str, float]:
        """The accuracy of some answers in percent, over all questions and within each group."""
        right = given == self.answers
        groups = {"": np.ones_like(right)} | {f"{name}_": group for name, group in self.groups.items()}
        return {
            f"{prefix}{name}accuracy": round(100 * float(right[group].mean()), 2)
            for name, group in groups.items()
            if group.any()
        }

    def best_guess(self, test: "Quiz") -> Int[np.ndarray, "n questions"]:
        """For each question of `test`, the commonest answer here to its kind: the best that a blind model can do."""
        kinds = range(max(self.kinds.max(), test.kinds.max()) + 1)
        commonest = [np.bincount(self.answers[self.kinds == kind], minlength=1).argmax() for kind in kinds]
        return np.array(commonest)[test.kinds]
