"""The CNN encoder, which treats each cell of a feature map as an object."""

from math import ceil

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.models.convolution import Convolution
from srpr.models.layers import coordinates
from srpr.models.part import EncoderPart
from srpr.settings import Stage1
from srpr.settings.sizes import TABLE_3, EncoderSizes


class CNNEncoder(eqx.Module):
    """One vector for each cell of a feature map, with the cell's coordinates appended.

    Args:
        image_side: The images' side in pixels, or their height and width.
        pool: Averages the map down by this factor, which spares a RelationNet most of its pairs.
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
        self.cells = self.convolution.map_shape(np.broadcast_to(image_side, 2).tolist())
        self.pool = pool

    @property
    def map_shape(self) -> tuple[int, int]:
        """How its output's rows lie on the image: this many down, and this many across."""
        down, across = (ceil(cells / self.pool) for cells in self.cells)
        return down, across

    def __call__(self, image: UInt8[Array, "height width 3"]) -> Float[Array, "cells features"]:
        features = self.convolution(image)
        down, across = self.map_shape
        if self.pool > 1:
            spare = ((0, down * self.pool - self.cells[0]), (0, across * self.pool - self.cells[1]), (0, 0))
            grid = jnp.pad(features.reshape(*self.cells, -1), spare)
            blocks = grid.reshape(down, self.pool, across, self.pool, -1)
            features = blocks.sum((1, 3)).reshape(down * across, -1) / self.pool
        return jnp.concatenate([features, coordinates(down, across)], axis=-1)


def _build(settings: Stage1, images: UInt8[np.ndarray, "n height width 3"], key: PRNGKeyArray) -> CNNEncoder:
    return CNNEncoder((images.shape[1], images.shape[2]), settings.recipe.pool, settings.recipe, key=key)


CNN = EncoderPart(title="CNN", build=_build, sizes=("kernel", "stride", "channels", "pool"))
