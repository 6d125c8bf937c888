"""The convolution of Table 3's encoder, which the CNN and Slot Attention share.

It is computed as one matrix product, which a CPU does several times faster than a general convolution. Read
`cut_patches` first. `patches` gives the same numbers within a compiled program.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8
from numpy.lib.stride_tricks import sliding_window_view

from srpr.checks.errors import SrprError
from srpr.checks.pixels import BRIGHTEST
from srpr.core.layers import RELU_GAIN, as_weight, host_rng
from srpr.core.sizes import CHANNELS, KERNEL, STRIDE

RGB = 3  # numbers in a pixel
_PADDING_BEFORE = 1  # pixels above the image, and to its left
_PADDING_AFTER = 2  # Table 3 says 1, which does not give its map of 12×12 cells
_PADDING = _PADDING_BEFORE + _PADDING_AFTER
_ALIGNMENT = 64  # bytes

ImageOrPatches = UInt8[Array, "height width 3"] | UInt8[Array, "patches pixels"]


def map_side(side: int, kernel: int = KERNEL, stride: int = STRIDE) -> int:
    """How many cells the feature map has along a side: by default 5 for 36 pixels, and 12 for 75."""
    if kernel > side:
        raise SrprError(f"A kernel of {kernel} pixels does not fit an image with a side of {side}.")
    return (side + _PADDING - kernel) // stride + 1


def cell_centres(side: int, kernel: int = KERNEL, stride: int = STRIDE) -> Float[np.ndarray, "down across 2"]:
    """The (x, y), in pixels, of the middle of each position of the kernel on a square image."""
    starts = stride * np.arange(map_side(side, kernel, stride), dtype=np.float32)
    centres = starts + (kernel - 1) / 2 - _PADDING_BEFORE
    return np.stack(np.meshgrid(centres, centres), axis=-1)


def cut_patches(
    images: UInt8[np.ndarray, "*batch height width 3"], kernel: int = KERNEL, stride: int = STRIDE
) -> UInt8[np.ndarray, "*batch cells pixels"]:
    """The pixels under each position of the kernel, in reading order."""
    *batch, height, width, _ = images.shape
    rows = images.reshape(-1, height, RGB * width)
    padded = np.pad(rows, ((0, 0), (_PADDING_BEFORE, _PADDING_AFTER), (RGB * _PADDING_BEFORE, RGB * _PADDING_AFTER)))
    everywhere = sliding_window_view(padded, (1, kernel, RGB * kernel))
    squares = everywhere[:, ::stride, :: RGB * stride]
    return _aligned_copy(squares).reshape(*batch, -1, RGB * kernel**2)


def _aligned_copy(array: np.ndarray) -> np.ndarray:
    """A copy of an array, at an address from which JAX can read it without copying it again."""
    room = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    copy = np.ndarray(array.shape, array.dtype, room, start)
    copy[:] = array
    return copy


def patches(
    image: UInt8[Array, "height width 3"], kernel: int = KERNEL, stride: int = STRIDE
) -> Float[Array, "cells pixels"]:
    """`cut_patches` for one image, in JAX.

    XLA pads bytes slowly in two dimensions. So the image is padded flat, and cut into upright strips one kernel
    wide; where a strip wraps round to another row, a mask turns its pixels back into padding.
    """
    height, width = image.shape[:2]
    tops = range(0, stride * map_side(height, kernel, stride), stride)
    lefts = range(0, stride * map_side(width, kernel, stride), stride)
    image_row = RGB * width  # numbers
    strip_row = RGB * kernel
    strip_height = tops[-1] + kernel

    before = jnp.zeros(_PADDING_BEFORE * (image_row + RGB), image.dtype)
    numbers = image.ravel()
    after = jnp.zeros((_PADDING_AFTER + 1) * image_row, image.dtype)  # a further row, for the strips to wrap into
    padded = jnp.concatenate([before, numbers, after])

    def strip(left: int) -> UInt8[Array, "strip_height strip_row"]:
        start = RGB * left
        rows = padded[start : start + strip_height * image_row].reshape(strip_height, image_row)
        return rows[:, :strip_row]

    strips = jnp.stack([strip(left) for left in lefts])
    columns = np.array(lefts)[:, None, None] - _PADDING_BEFORE + np.arange(strip_row) // RGB
    in_image = (columns >= 0) & (columns < width)
    strips = strips.astype(jnp.float32) * in_image.astype(np.float32)
    squares = jnp.stack([strips[:, top : top + kernel] for top in tops])
    return squares.reshape(len(tops) * len(lefts), -1)


class Convolution(eqx.Module):
    """Square filters, then a ReLU. It returns one row per cell of the feature map."""

    filters: Float[Array, "channels pixels"]
    bias: Float[Array, " channels"]
    kernel: int = eqx.field(static=True)
    stride: int = eqx.field(static=True)

    def __init__(
        self, kernel: int = KERNEL, stride: int = STRIDE, channels: int = CHANNELS, *, key: PRNGKeyArray
    ) -> None:
        inputs = RGB * kernel**2
        self.filters = as_weight(host_rng(key).normal(0, np.sqrt(RELU_GAIN / inputs), (channels, inputs)))
        self.bias = as_weight(np.zeros(channels))
        self.kernel = kernel
        self.stride = stride

    def map_shape(self, image_shape: tuple[int, ...]) -> tuple[int, int]:
        """The cells down and across, for an image of this shape."""
        height, width = image_shape[:2]
        return map_side(height, self.kernel, self.stride), map_side(width, self.kernel, self.stride)

    def __call__(self, image: ImageOrPatches) -> Float[Array, "cells channels"]:
        """It takes an image, or what `cut_patches` has made of one."""
        is_cut = image.ndim == 2
        under_kernel = image.astype(jnp.float32) if is_cut else patches(image, self.kernel, self.stride)
        filters = self.filters / BRIGHTEST  # there are fewer weights to scale than pixels
        return jax.nn.relu(under_kernel @ filters.T + self.bias)
