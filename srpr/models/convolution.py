"""Table 3's convolution, computed as one matrix product, which a CPU does several times faster."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.models.layers import as_weight, host_rng

KERNEL = 12
STRIDE = 6
CHANNELS = 32


def map_side(side: int) -> int:
    """The feature map's side, with one pixel of padding before and two after: 5 for 36 pixels, 12 for 75."""
    return (side + 3 - KERNEL) // STRIDE + 1


def cell_centres(side: int) -> Float[np.ndarray, "cells_down cells_across 2"]:
    """The (x, y), in pixels, of the middle of each position of the kernel."""
    line = STRIDE * np.arange(map_side(side), dtype=np.float32) + (KERNEL - 1) / 2 - 1
    return np.stack(np.meshgrid(line, line), axis=-1)


def patches(image: UInt8[Array, "side side 3"]) -> Float[Array, "cells 432"]:
    """The pixels under each position of the kernel, in reading order.

    XLA pads bytes slowly in two dimensions. So the image is padded flat, and cut into upright strips one kernel
    wide; where a strip wraps round to another row, a mask turns its pixels back into padding.
    """
    side, width = len(image), 3 * KERNEL
    starts, line = range(0, STRIDE * map_side(side), STRIDE), 3 * side
    height = starts[-1] + KERNEL
    flat = jnp.concatenate([jnp.zeros(line + 3, image.dtype), image.ravel(), jnp.zeros(3 * line, image.dtype)])
    strips = jnp.stack([flat[3 * x : 3 * x + height * line].reshape(height, line)[:, :width] for x in starts])
    columns = np.array(starts)[:, None, None] - 1 + np.arange(width) // 3
    strips = strips.astype(jnp.float32) * ((columns >= 0) & (columns < side)).astype(np.float32)
    return jnp.stack([strips[:, y : y + KERNEL] for y in starts]).reshape(len(starts) ** 2, -1)


class Convolution(eqx.Module):
    """32 filters of 12×12 pixels at a stride of 6, then a ReLU. Returns a row for each cell of the map."""

    filters: Float[Array, "32 432"]
    bias: Float[Array, " 32"]

    def __init__(self, *, key: PRNGKeyArray) -> None:
        pixels = 3 * KERNEL**2
        self.filters = as_weight(host_rng(key).normal(0, np.sqrt(2 / pixels), (CHANNELS, pixels)))
        self.bias = as_weight(np.zeros(CHANNELS))

    def __call__(self, image: UInt8[Array, "side side 3"]) -> Float[Array, "cells 32"]:
        return jax.nn.relu(patches(image) @ (self.filters / 255).T + self.bias)
