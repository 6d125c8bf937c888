"""The big Slot Attention's feature map: Table 3's encoder at a stride of 1, with a cell for every pixel."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from srpr.models.convolution import KERNEL
from srpr.models.slot_attention import FeatureMap, positions


class DenseFeatureMap(FeatureMap):
    """Slots read a weighted mean of the cells, so pretraining may show them one row and one column in `stride`."""

    def __init__(self, octaves: int, *, key: PRNGKeyArray) -> None:
        super().__init__(octaves, key=key)

    def __call__(
        self, image: UInt8[Array, "side side 3"], stride: int = 1, corner: Int[Array, " 2"] | tuple[int, int] = (0, 0)
    ) -> Float[Array, "cells width"]:
        """The cells from the pixel at `corner` (row, column) on."""
        side, (top, left) = len(image), corner
        starts, margin = range(0, side // stride * stride, stride), (KERNEL // 2 - 1, KERNEL // 2)
        reach = starts[-1] + KERNEL
        padded = jnp.pad(image.astype(jnp.float32).reshape(side, -1), (margin, (3 * margin[0], 3 * margin[1])))
        lines = jax.lax.dynamic_slice(padded, (top, 3 * left), (reach, 3 * reach))
        strips = jnp.stack([lines[:, 3 * x : 3 * (x + KERNEL)] for x in starts])
        patches = jnp.stack([strips[:, y : y + KERNEL] for y in starts]).reshape(len(starts) ** 2, -1)
        seen = jax.nn.relu(patches @ (self.convolution.filters / 255).T + self.convolution.bias)
        where = jnp.asarray(positions(side, self.octaves)).reshape(side, side, -1)
        where = where[top + jnp.asarray(starts)][:, left + jnp.asarray(starts)].reshape(len(seen), -1)
        return self.mlp(self.norm(seen + self.position(where)))
