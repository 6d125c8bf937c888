"""What a rule for classes is made of: tests of a statement or a term, joined by and, or, or xor."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.rule_learning.columns import Readable
from srpr.rule_learning.facts import Facts

Degrees = Float[np.ndarray, " n"]  # of truth, from 0 to 1. What is over a half holds


@dataclass(frozen=True)
class Amount:
    """What a test asks of a number. A statement that is true has the number 1."""

    way: Literal["at least", "at most", "exactly", "even"] = "at least"
    number: float = 1
    slack: float = field(default=0, compare=False)  # how far a threshold could move, and sort the examples alike

    def holds(self, values: Float[np.ndarray, "*shape"]) -> Bool[np.ndarray, "*shape"]:
        """A missing value passes no test."""
        if self.way == "even":
            return values.astype(np.int16) & 1 == 0
        return {"at least": np.greater_equal, "at most": np.less_equal, "exactly": np.equal}[self.way](
            values, self.number
        )


@dataclass(frozen=True)
class Test:
    """That a statement or a term has some amount, or that it has not."""

    term: Readable
    amount: Amount
    denied: bool = False

    @property
    def tests(self) -> tuple["Test", ...]:
        return (self,)

    def __invert__(self) -> "Test":
        return replace(self, denied=not self.denied)

    def degrees(self, facts: Facts) -> Degrees:
        """Within its slack of a threshold, a value is only partly on its side."""
        values = self.term.values(facts)
        margins = np.abs(values - self.amount.number) / self.amount.slack if self.amount.slack else np.ones(len(values))
        sureness = np.clip(np.nan_to_num(margins, nan=1), 0.01, 1) / 2
        return 0.5 + np.where(self.amount.holds(values) != self.denied, sureness, -sureness)


@dataclass(frozen=True)
class Join:
    """Two conditions, of which both, either, or exactly one must hold."""

    word: Literal["and", "or", "xor"]
    first: "Test | Join"
    second: Test

    @property
    def tests(self) -> tuple[Test, ...]:
        return (*self.first.tests, self.second)

    def __invert__(self) -> "Join":
        if self.word == "xor":
            return Join("xor", self.first, ~self.second)
        return Join("or" if self.word == "and" else "and", ~self.first, ~self.second)

    def degrees(self, facts: Facts) -> Degrees:
        first, second = self.first.degrees(facts), self.second.degrees(facts)
        both, either = np.minimum(first, second), np.maximum(first, second)
        return {"and": both, "or": either, "xor": np.minimum(either, 1 - both)}[self.word]


Condition = Test | Join


@dataclass(frozen=True)
class Step:
    """If a condition holds, the answer is this. The bits say the condition, and the examples that it gets wrong."""

    condition: Condition
    answer: int
    bits: float


@dataclass(frozen=True)
class Decisions:
    """Steps, of which the first that holds gives the answer."""

    steps: tuple[Step, ...]
    otherwise: int
    classes: int
    bits: float

    @property
    def terms(self) -> tuple[Readable, ...]:
        return tuple(dict.fromkeys(test.term for step in self.steps for test in step.condition.tests))

    def chances(self, facts: Facts) -> Float[np.ndarray, "n classes"]:
        """Each class's share of the rule's vote. It is split only where a value lies near a threshold."""
        degrees = np.zeros((len(facts), self.classes))
        undecided = np.ones(len(facts))
        for step in self.steps:
            holds = step.condition.degrees(facts)
            degrees[:, step.answer] = np.minimum(undecided, holds)
            undecided = np.minimum(undecided, 1 - holds)
        degrees[:, self.otherwise] = undecided
        return degrees / degrees.sum(1, keepdims=True)

    def answers(self, facts: Facts) -> Int[np.ndarray, " n"]:
        return self.chances(facts).argmax(1)
