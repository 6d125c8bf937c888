"""What the reasoners that tell looks from places share. A row's last two numbers are its place."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from srpr.core.layers import as_weight
from srpr.core.padding import Mask, masked


class Objects(NamedTuple):
    """A scene's rows, taken apart. A mask says which are objects. Without one, all are but the rows of zeros."""

    looks: Float[Array, "objects looks"]
    places: Float[Array, "objects 2"]
    present: Bool[Array, " objects"]

    @classmethod
    def of(cls, rows: Float[Array, "objects features"], mask: Mask = None) -> "Objects":
        rows = masked(rows, mask)
        return cls(rows[:, :-2], rows[:, -2:], (rows != 0).any(-1) if mask is None else jnp.asarray(mask, bool))

    def pairs(self) -> Bool[Array, "objects objects"]:
        """Which entries of a table over objects stand for two different objects that are both there."""
        return self.present[:, None] & self.present & ~np.eye(len(self.present), dtype=bool)

    def mean(self, values: Float[Array, "objects width"]) -> Float[Array, " width"]:
        """Over the objects that are there."""
        return (self.present[:, None] * values).sum(0) / jnp.maximum(1, self.present.sum())


class ContextNorm(eqx.Module):
    """Standardises each feature over one scene's objects, and then applies a learned gain and shift."""

    gain: Float[Array, " width"]
    shift: Float[Array, " width"]

    def __init__(self, width: int) -> None:
        self.gain = as_weight(np.ones(width))
        self.shift = as_weight(np.zeros(width))

    def __call__(self, values: Float[Array, "objects width"], scene: Objects) -> Float[Array, "objects width"]:
        centred = values - scene.mean(values)
        variance = scene.mean(centred**2)
        return centred / jnp.sqrt(variance + 1e-3) * self.gain + self.shift
