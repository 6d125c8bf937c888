"""The three encoders of Table 1 (section 3.1). Each turns a scene into a set of vectors, one for each "object".

`CNNEncoder` is the table's CNN, and `GroundTruthEncoder` its GT. For SA, Slot Attention is pretrained and frozen, so
its slots are computed once by `SlotAutoencoder.objects`, and the encoder that reads them is only `Standardise`.
"""

from math import ceil

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.core.convolution import Convolution, ImageOrPatches
from srpr.core.layers import POSITION, Linear, as_weight, coordinates, height_and_width
from srpr.core.sizes import SLOT_WIDTH, TABLE_3, EncoderSizes


class CNNEncoder(eqx.Module):
    """One vector for each cell of a feature map, with the cell's coordinates appended.

    It is Table 3's convolution alone. The position embedding and the MLP that follow it there are Slot Attention's.

    Args:
        image_side: The images' side in pixels, or their height and width.
        pool: Shrinks the map by this factor, to spare a RelationNet most of its pairs. Each block of cells is summed,
            and divided by `pool`.
        sizes: The convolution's kernel, stride and channels.
        key: Draws the first weights.
    """

    convolution: Convolution
    cells: tuple[int, int] = eqx.field(static=True)  # down and across, before pooling
    pool: int = eqx.field(static=True)

    def __init__(
        self, image_side: int | tuple[int, int], pool: int = 1, sizes: EncoderSizes = TABLE_3, *, key: PRNGKeyArray
    ) -> None:
        self.convolution = Convolution(sizes.kernel, sizes.stride, sizes.channels, key=key)
        self.cells = self.convolution.map_shape(height_and_width(image_side))
        self.pool = pool

    @property
    def map_shape(self) -> tuple[int, int]:
        """How its output's rows lie on the image: this many down, and this many across."""
        down, across = (ceil(cells / self.pool) for cells in self.cells)
        return down, across

    def __call__(self, image: ImageOrPatches) -> Float[Array, "cells features"]:
        features = self.convolution(image)
        down, across = self.map_shape
        if self.pool > 1:
            spare = ((0, down * self.pool - self.cells[0]), (0, across * self.pool - self.cells[1]), (0, 0))
            grid = jnp.pad(features.reshape(*self.cells, -1), spare)
            blocks = grid.reshape(down, self.pool, across, self.pool, -1)
            features = blocks.sum((1, 3)).reshape(down * across, -1) / self.pool
        return jnp.concatenate([features, coordinates(down, across)], axis=-1)


class GroundTruthEncoder(eqx.Module):
    """A learned linear layer from each object's true properties to the width of a slot with its position (Appendix D).

    Args:
        properties: How many numbers describe an object.
        slot_width: The output is two wider than this, as a slot is once its position is appended.
        key: Draws the first weights.
    """

    linear: Linear

    def __init__(self, properties: int, slot_width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
        self.linear = Linear(properties, slot_width + POSITION, key=key)

    def __call__(self, slots: Float[Array, "*batch objects properties"]) -> Float[Array, "*batch objects features"]:
        return self.linear(slots)


class Standardise(eqx.Module):
    """Shift and scale each feature by fixed statistics. It learns nothing.

    Args:
        examples: The vectors whose mean and spread it takes away, such as the slots of the training scenes.
    """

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
