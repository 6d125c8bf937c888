"""Encoders turn a scene into a set of vectors. The last two features of each vector stand for its position."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.models.convolution import CHANNELS, Convolution, map_side
from srpr.models.layers import Linear, as_weight, coordinates

FEATURES = CHANNELS + 2


class CNNEncoder(eqx.Module):
    """One vector for each cell of a feature map, with the cell's coordinates appended.

    `pool` averages the map down to a smaller side, which spares the RelationNet most of its pairs.
    """

    convolution: Convolution
    side: int = eqx.field(static=True)
    pool: int = eqx.field(static=True)

    def __init__(self, image_side: int, pool: int = 1, *, key: PRNGKeyArray) -> None:
        self.convolution = Convolution(key=key)
        self.side, self.pool = map_side(image_side), pool

    def __call__(self, image: UInt8[Array, "side side 3"]) -> Float[Array, "cells 34"]:
        features, side = self.convolution(image), -(-self.side // self.pool)
        if self.pool > 1:
            spare = side * self.pool - self.side
            grid = jnp.pad(features.reshape(self.side, self.side, -1), ((0, spare), (0, spare), (0, 0)))
            features = grid.reshape(side, self.pool, side, self.pool, -1).sum((1, 3)).reshape(side**2, -1) / self.pool
        return jnp.concatenate([features, coordinates(side)], axis=-1)


class GroundTruthEncoder(eqx.Module):
    """A learned linear layer over each object's true properties."""

    linear: Linear

    def __init__(self, properties: int, *, key: PRNGKeyArray) -> None:
        self.linear = Linear(properties, FEATURES, key=key)

    def __call__(self, slots: Float[Array, "objects properties"]) -> Float[Array, "objects 34"]:
        return self.linear(slots)


class Standardise(eqx.Module):
    """Shift and scale each feature by fixed statistics. It is the whole encoder for frozen Slot Attention's slots."""

    mean: Float[Array, " features"]
    scale: Float[Array, " features"]

    def __init__(self, examples: Float[np.ndarray, "*examples features"]) -> None:
        rows = examples.reshape(-1, examples.shape[-1])
        spread = rows.std(0, dtype=np.float64)
        self.mean = as_weight(rows.mean(0, dtype=np.float64))
        self.scale = as_weight(1 / (spread + 1e-3 * spread.mean() + 1e-12))  # a constant feature stays small

    def __call__(self, x: Float[Array, "*batch features"]) -> Float[Array, "*batch features"]:
        mean, scale = jax.lax.stop_gradient((self.mean, self.scale))
        return (x - mean) * scale
