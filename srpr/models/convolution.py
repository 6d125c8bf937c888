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


def patches(image: UInt8[Array, "side side 3"]) -> UInt8[Array, "cells 432"]:
    """The pixels under each position of the kernel, in reading order."""
    starts = range(0, STRIDE * map_side(len(image)), STRIDE)
    keep = jax.lax.optimization_barrier  # three plain copies are faster than the one loop that XLA would make of them
    padded = keep(jnp.pad(image.reshape(len(image), -1), ((1, 2), (3, 6))))
    strips = keep(jnp.stack([padded[:, 3 * x : 3 * (x + KERNEL)].ravel() for x in starts]))
    row = 3 * KERNEL
    return keep(jnp.concatenate([strips[:, row * y : row * (y + KERNEL)] for y in starts]))


class Convolution(eqx.Module):
    """32 filters of 12×12 pixels at a stride of 6, then a ReLU. Returns a row for each cell of the map."""

    filters: Float[Array, "32 432"]
    bias: Float[Array, " 32"]

    def __init__(self, *, key: PRNGKeyArray) -> None:
        pixels = 3 * KERNEL**2
        self.filters = as_weight(host_rng(key).normal(0, np.sqrt(2 / pixels), (CHANNELS, pixels)))
        self.bias = as_weight(np.zeros(CHANNELS))

    def __call__(self, image: UInt8[Array, "side side 3"]) -> Float[Array, "cells 32"]:
        return jax.nn.relu(patches(image).astype(jnp.float32) @ (self.filters / 255).T + self.bias)
