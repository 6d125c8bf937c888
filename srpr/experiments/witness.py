"""Whether a `Frozen` function is still the one that a model was trained on, by what it gives for a few pictures."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from jaxtyping import Float

from srpr.checks.errors import SrprError
from srpr.core.autoencoder import Images
from srpr.experiments.frozen import Frozen, spread_rows

Signature = dict[str, list[float]]
MIXTURES = 16  # numbers in each part of a signature
_ROUNDING = 0.01  # of their length, by which another machine or library may differ
_LEAST_SPREAD = 1e-4  # of the largest output. A feature that varies less may be rounding alone
_WITNESSED = 32  # of a task's pictures
_GROUNDS = (0, 0, 0, 255, 255, 128, "colour", "gradient")  # one for each trial picture


def trial_pictures(height: int, width: int) -> Images:
    """Three coloured shapes on each ground. Unlike noise, they survive pooling. Stored signatures rest on them."""
    rng = np.random.default_rng(0)
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    named = {"colour": (200, 90, 30), "gradient": 255 * np.stack([x, y, 1 - x * y], axis=-1)}
    pictures = np.empty((len(_GROUNDS), height, width, 3), np.uint8)
    for picture, ground in zip(pictures, _GROUNDS, strict=True):
        picture[:] = named[ground] if isinstance(ground, str) else ground
        for cell, norm in zip(rng.permutation(4), (1, 2, np.inf), strict=False):  # a diamond, a disc and a square
            row, column = 0.25 + 0.5 * np.array(divmod(cell, 2)) + rng.uniform(-0.04, 0.04, 2)
            is_inside = np.linalg.norm([y - row, x - column], norm, axis=0) < rng.uniform(0.08, 0.19)
            picture[is_inside] = rng.permutation(np.array([255, rng.integers(256), rng.integers(64)]))
    return pictures


def _signature(outputs: Float[np.ndarray, "*objects features"]) -> Signature:
    """Fixed, random mixtures of some outputs. The last two parts show a change in features that others dwarf."""
    rows = outputs.reshape(-1, outputs.shape[-1]).astype(float)
    least = _LEAST_SPREAD * (np.abs(rows).max() or 1)
    spread = rows.std(0) + least
    parts = {"outputs": rows, "standardised": (rows - rows.mean(0)) / spread, "spread": np.log([spread / least])}
    rng = np.random.default_rng(0)
    signature = {}
    for name, part in parts.items():
        of_rows, of_features = (rng.standard_normal((MIXTURES, side)) for side in part.shape)
        signature[name] = [float(f"{value:.6g}") for value in (of_rows @ part * of_features).sum(1)]
    return signature


def are_alike(stored: Signature, now: Signature) -> bool:
    """Whether `now` has each part of `stored`, but for rounding."""
    return all(
        len(values) == len(now.get(name, []))
        and np.linalg.norm(np.subtract(values, now[name])) <= _ROUNDING * np.linalg.norm(values)
        for name, values in stored.items()
    )


@dataclass(frozen=True)
class Witness:
    """Some sets of pictures, each with the signature of what a function once gave for it. It is never stored."""

    frozen: Frozen = field(compare=False)
    cases: list[tuple[Images, Signature]] = field(compare=False, repr=False)

    @classmethod
    def of(cls, frozen: Frozen, sets: Sequence[tuple[Images, np.ndarray]]) -> Self:
        """From some sets of pictures, each with the function's outputs."""
        cases = []
        for pictures, outputs in sets:
            rows = spread_rows(len(pictures), max(2, _WITNESSED // len(sets)))
            cases.append((pictures[rows], _signature(frozen.as_objects(outputs[rows]))))
        return cls(frozen, cases)

    @classmethod
    def on_trial(cls, frozen: Frozen, shape: Sequence[int]) -> Self:
        """From those of the trial pictures that the function takes. They have this height and width."""
        taken = []
        outputs = []
        for picture in trial_pictures(*shape):
            with suppress(SrprError):
                outputs.extend(frozen.objects(picture[None]))
                taken.append(picture)
        has_one_shape = len({each.shape for each in outputs}) == 1
        return cls.of(frozen, [(np.stack(taken), np.stack(outputs))] if has_one_shape else [])

    @property
    def signature(self) -> Signature:
        """That of its first set."""
        return self.cases[0][1] if self.cases else {}

    def check(self) -> None:
        """Refuse a function that has changed since."""
        if not all(are_alike(then, _signature(self.frozen.objects(pictures))) for pictures, then in self.cases):
            raise SrprError(
                f"{self.frozen} no longer computes what this model was trained on. Put its code and weights back as "
                "they were, or train again with the same call, under a new `version` if it has one."
            )
