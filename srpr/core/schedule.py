"""How long and how fast to train. The paper gives no optimiser or schedule, so all of this is our choice.

A `Schedule` holds the choices, and its `Course` gives the learning rate at each step and the step at which it ends.
The course follows from the learning curve alone, so a resumed run ends where an unbroken one does.
"""

from math import ceil
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float, Int
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from srpr.checks.settings import Settings

Curve = list[dict[str, float]]
VALIDATION = "validation_accuracy"  # the curve's column that a `Plateau` reads
COOLING = 0.25  # after converging, this share of the steps so far is added, while the learning rate falls to zero
_FALL = 0.6  # without a `Plateau`, the last share of the steps, over which it falls


class Plateau(Settings):
    """A rule that ends training once validation accuracy has converged, when doubling the steps gains too little."""

    check_every: PositiveInt  # steps
    least_steps: PositiveInt
    least_gain: PositiveFloat  # in points of accuracy
    least_accuracy: NonNegativeFloat  # a run that rests below this may yet learn more, so it goes on
    keeps_best: bool = False  # whether the run ends with the weights of its best check, and not with its last


class Schedule(Settings):
    """How long and how fast to train. `half_life` replaces the final linear fall of the learning rate.

    `piece` takes a batch's gradient about that many scenes at a time, which keeps the work in the processor's cache.
    """

    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    warmup: PositiveInt
    optimiser: Literal["adam", "soap"]
    weight_decay: NonNegativeFloat = 0.0
    half_life: NonNegativeInt = 0
    constant_rate: bool = False  # whether the learning rate stays where the warm-up leaves it
    piece: PositiveInt | None = None
    plateau: Plateau | None = None  # with this rule, `steps` is only the limit


class Course(NamedTuple):
    """A schedule, as far as it is known. Under a `Plateau`, `converged` is the step where the rate starts to fall."""

    schedule: Schedule
    end: int
    converged: int | None = None

    def rates(self, steps: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        """A linear warm-up. Then the rate stays constant, or halves as Locatello's does, or falls in a line."""
        schedule = self.schedule
        warm = np.minimum(1, (steps + 1) / schedule.warmup)
        if schedule.half_life:
            fall = 0.5 ** (steps / schedule.half_life)
        elif schedule.constant_rate:
            fall = 1.0
        elif self.converged is None:
            fall = np.minimum(1, (1 - steps / self.end) / _FALL)
        else:
            fall = np.minimum(1, (self.end - steps) / (self.end - self.converged))
        return (schedule.learning_rate * warm * fall).astype(np.float32)

    def progress(self, steps: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        """How far training has come, from 0 to 1. With a `Plateau` it reaches 1 before the run can end."""
        plateau = self.schedule.plateau
        span = min(plateau.least_steps, self.end) if plateau else self.end
        return np.minimum(1, steps / span).astype(np.float32)


def converged_at(rule: Plateau, curve: Curve) -> int | None:
    """The first check at which doubling the steps had gained less than `least_gain`, if there was one."""
    checked = [row for row in curve if VALIDATION in row]
    steps = np.array([row["step"] for row in checked], int)
    best = np.maximum.accumulate([0, *(row[VALIDATION] for row in checked)])  # after no check, one check, and so on
    best_by_half = best[np.searchsorted(steps, steps / 2, side="right")]
    is_long_enough = steps >= rule.least_steps
    is_good_enough = best[1:] >= rule.least_accuracy
    gained_little = best[1:] - best_by_half < rule.least_gain
    has_converged = is_long_enough & is_good_enough & gained_little
    return int(steps[has_converged][0]) if has_converged.any() else None


def best_check(curve: Curve) -> dict[str, float] | None:
    """The row with the best validation accuracy, and the latest of any that tie."""
    checked = [row for row in reversed(curve) if VALIDATION in row]
    return max(checked, key=lambda row: row[VALIDATION], default=None)


def course(schedule: Schedule, curve: Curve) -> Course:
    """The course of a run whose curve so far is this."""
    if schedule.plateau is None:
        return Course(schedule, schedule.steps)
    latest = int(schedule.steps / (1 + COOLING))
    converged = converged_at(schedule.plateau, curve)
    if converged is None or converged >= latest:
        return Course(schedule, schedule.steps, latest)
    return Course(schedule, converged + ceil(COOLING * converged), converged)
