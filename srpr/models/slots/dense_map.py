"""The big Slot Attention's feature map: Table 3's encoder at a stride of 1, with a cell for every pixel."""

from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from srpr.data.pixels import BRIGHTEST
from srpr.models.convolution import RGB
from srpr.models.slots.drawing import Pixels
from srpr.models.slots.slot_attention import FeatureMap, positions
from srpr.settings.sizes import TABLE_3, EncoderSizes

Corner = Int[Array, " 2"] | tuple[int, int]


def _patches(
    image: UInt8[Array, "side side 3"], kernel: int, starts: range, corner: Corner
) -> Float[Array, "cells pixels"]:
    """The pixels around some places of the image: those whose row and column are `starts` on from `corner`."""
    before = (kernel - 1) // 2
    after = kernel // 2
    reach = starts[-1] + kernel
    rows = image.astype(jnp.float32).reshape(len(image), -1)
    padded = jnp.pad(rows, ((before, after), (RGB * before, RGB * after)))
    window = jax.lax.dynamic_slice(padded, (corner[0], RGB * corner[1]), (reach, RGB * reach))
    strips = jnp.stack([window[:, RGB * x : RGB * (x + kernel)] for x in starts])
    squares = jnp.stack([strips[:, y : y + kernel] for y in starts])
    return squares.reshape(len(starts) ** 2, -1)


class DenseFeatureMap(FeatureMap):
    """Slots read a weighted mean of the cells, so pretraining may show them one row and one column in `stride`."""

    SCENES_AT_ONCE: ClassVar[int] = 4  # a few big maps fill the processor's cache

    def __init__(self, octaves: int, sizes: EncoderSizes = TABLE_3, *, key: PRNGKeyArray) -> None:
        super().__init__(octaves, sizes, key=key)

    def map_shape(self, image_shape: tuple[int, ...]) -> tuple[int, int]:
        return image_shape[0], image_shape[1]

    def for_loss(self, image: UInt8[Array, "side side 3"], pixels: Pixels) -> Float[Array, "cells features"]:
        """Only the cells of the pixels that the loss sees."""
        corner = jnp.stack([pixels.rows[0], pixels.columns[0]]).astype(int)
        stride = len(image) // len(pixels.rows)
        return self(image, stride, corner)

    def __call__(
        self, image: UInt8[Array, "side side 3"], stride: int = 1, corner: Corner = (0, 0)
    ) -> Float[Array, "cells features"]:
        """The cells of every `stride`-th row and column, starting from the pixel at `corner`, as (row, column)."""
        side = len(image)
        kernel = self.convolution.kernel
        filters = (self.convolution.filters / BRIGHTEST).T
        starts = range(0, side // stride * stride, stride)
        if stride == 1:  # the patches would take 10 MB a scene
            batch = image[None].astype(jnp.float32)
            kernels = filters.reshape(kernel, kernel, RGB, -1)
            layout = ("NHWC", "HWIO", "NHWC")
            filtered = jax.lax.conv_general_dilated(batch, kernels, (1, 1), "SAME", dimension_numbers=layout)
            filtered = filtered.reshape(side**2, -1)
        else:
            filtered = _patches(image, kernel, starts, corner) @ filters
        places = jnp.asarray(positions(side, self.octaves)).reshape(side, side, -1)
        places = places[corner[0] + jnp.asarray(starts)]
        places = places[:, corner[1] + jnp.asarray(starts)].reshape(len(filtered), -1)
        what = jax.nn.relu(filtered + self.convolution.bias)
        where = self.position(places)
        return self.mlp(self.norm(what + where))
