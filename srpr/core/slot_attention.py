"""Slot Attention (Locatello et al., 2020), as in section 2.1 and Table 3, and the feature maps that it reads.

Read `SlotAttention.iterate` first. `FeatureMap` is Table 3's encoder. `DenseFeatureMap` is that of Appendix A.2's big
Slot Attention, which has a cell for every pixel.
"""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from srpr.checks.errors import SrprError
from srpr.checks.pixels import BRIGHTEST
from srpr.core.convolution import RGB, Convolution
from srpr.core.layers import MLP, LayerNorm, Linear, as_weight, coordinates, height_and_width
from srpr.core.padding import Mask, masked
from srpr.core.sizes import ITERATIONS, SLOT_WIDTH, TABLE_3, EncoderSizes

_POSITION_GAIN = 0.4
_LEAST_ATTENTION = 1e-8  # so that a slot which wins nothing still has a mean


class Pixels(NamedTuple):
    """Some rows and columns of an image, with colours from 0 to 1."""

    colours: Float[Array, "3 pixels"]
    rows: Float[Array, " rows"]
    columns: Float[Array, " columns"]


class Binding(NamedTuple):
    """The slots after one iteration, and each cell's attention, which sums to 1 over slots."""

    slots: Float[Array, "slots slot_width"]
    attention: Float[Array, "slots cells"]


def positions(side: int | tuple[int, int], octaves: int) -> Float[np.ndarray, "cells features"]:
    """Locatello's four ramps for each cell of a map, then some octaves of sines and cosines."""
    xy = coordinates(*height_and_width(side))
    features = [(1 + xy) / 2, (1 - xy) / 2]
    for octave in range(octaves):
        angles = np.pi * 2**octave * xy
        features += [np.sin(angles), np.cos(angles)]
    return np.concatenate(features, axis=-1)


def position_features(octaves: int) -> int:
    """How many numbers `positions` gives a cell: two ramps, and a sine and a cosine per octave, for x and for y."""
    return 2 * (2 + 2 * octaves)


class FeatureMap(eqx.Module):
    """What the slots compete for: the convolution, plus a learned position embedding, through a small MLP.

    Args:
        octaves: How many sines and cosines of its position a cell is given. The paper has none.
        sizes: The convolution's kernel, stride and channels, and the width of a slot.
        key: Draws the first weights.
    """

    SCENES_AT_ONCE: ClassVar[int] = 50

    convolution: Convolution
    position: Linear
    norm: LayerNorm
    mlp: MLP
    octaves: int = eqx.field(static=True)

    def __init__(self, octaves: int, sizes: EncoderSizes = TABLE_3, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.convolution = Convolution(sizes.kernel, sizes.stride, sizes.channels, key=keys[0])
        self.position = Linear(position_features(octaves), sizes.channels, gain=_POSITION_GAIN, key=keys[1])
        self.norm = LayerNorm(sizes.channels)
        self.mlp = MLP([sizes.channels, sizes.slot_width, sizes.slot_width], key=keys[2])
        self.octaves = octaves

    def __call__(self, image: UInt8[Array, "height width 3"]) -> Float[Array, "cells features"]:
        places = positions(self.convolution.map_shape(image.shape), self.octaves)
        where = self.position(jnp.asarray(places))
        what = self.convolution(image)
        return self.mlp(self.norm(what + where))

    def map_shape(self, image_shape: tuple[int, ...]) -> tuple[int, int]:
        """The cells down and across."""
        return self.convolution.map_shape(image_shape)

    def for_loss(self, image: UInt8[Array, "height width 3"], pixels: Pixels) -> Float[Array, "cells features"]:
        """The cells that pretraining attends to, when it is scored on `pixels`."""
        return self(image)


class GRU(eqx.Module):
    """A gated recurrent unit that updates all slots in one product."""

    TERMS: ClassVar[int] = 3  # each layer has one for the reset gate, one for the keep gate and one for the candidate

    from_input: Linear
    from_state: Linear

    def __init__(self, width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
        for_input, for_state = jax.random.split(key)
        self.from_input = Linear(width, self.TERMS * width, key=for_input)
        self.from_state = Linear(width, self.TERMS * width, key=for_state)

    def __call__(
        self, x: Float[Array, "slots slot_width"], state: Float[Array, "slots slot_width"]
    ) -> Float[Array, "slots slot_width"]:
        input_reset, input_keep, input_candidate = jnp.split(self.from_input(x), self.TERMS, axis=-1)
        state_reset, state_keep, state_candidate = jnp.split(self.from_state(state), self.TERMS, axis=-1)
        reset = jax.nn.sigmoid(input_reset + state_reset)
        keep = jax.nn.sigmoid(input_keep + state_keep)
        candidate = jnp.tanh(input_candidate + reset * state_candidate)
        return candidate + keep * (state - candidate)


class SlotAttention(eqx.Module):
    """Randomly drawn slots compete for the inputs, and each is updated from those that it wins.

    Args:
        hidden: The width of the MLP that updates a slot.
        width: The width of a slot.
        iterations: How many times the slots compete.
        features: The width of an input. The default is that of a slot.
        key: Draws the first weights.
    """

    mu: Float[Array, " slot_width"]
    log_sigma: Float[Array, " slot_width"]
    norm_inputs: LayerNorm
    norm_slots: LayerNorm
    norm_mlp: LayerNorm
    project_q: Linear
    project_k: Linear
    project_v: Linear
    gru: GRU
    mlp: MLP
    iterations: int = eqx.field(static=True)

    def __init__(
        self,
        hidden: int = 128,
        width: int = SLOT_WIDTH,
        iterations: int = ITERATIONS,
        *,
        features: int | None = None,
        key: PRNGKeyArray,
    ) -> None:
        features = features or width
        keys = jax.random.split(key, 5)
        self.mu = as_weight(np.zeros(width))
        self.log_sigma = as_weight(np.zeros(width))
        self.norm_inputs = LayerNorm(features)
        self.norm_slots = LayerNorm(width)
        self.norm_mlp = LayerNorm(width)
        self.project_q = Linear(width, width, bias=False, key=keys[0])
        self.project_k = Linear(features, width, bias=False, key=keys[1])
        self.project_v = Linear(features, width, bias=False, key=keys[2])
        self.gru = GRU(width, key=keys[3])
        self.mlp = MLP([width, hidden, width], key=keys[4])
        self.iterations = iterations

    def iterate(
        self,
        slots: Float[Array, "slots slot_width"],
        k: Float[Array, "cells slot_width"],
        v: Float[Array, "cells slot_width"],
        mask: Mask = None,
    ) -> Binding:
        """One round: the slots compete for the cells, and each is updated from the mean of what it won."""
        width = slots.shape[-1]
        q = self.project_q(self.norm_slots(slots)) / width**0.5
        attention = jax.nn.softmax(q @ k.T, axis=0)  # over the slots
        weights = attention + _LEAST_ATTENTION
        if mask is not None:  # padding goes to no slot
            attention *= mask
            weights *= jnp.where(mask.any(), mask, 1)  # if all is padding, there is still a mean
        updates = weights @ v / weights.sum(1, keepdims=True)
        slots = self.gru(updates, slots)
        slots = slots + self.mlp(self.norm_mlp(slots))
        return Binding(slots, attention)

    def __call__(
        self,
        inputs: Float[Array, "cells features"],
        noise: Float[Array, "slots slot_width"],
        earlier_gradient: float = 1.0,
        *,
        mask: Mask = None,
    ) -> list[Binding]:
        """The slots and their attention after each iteration.

        Args:
            inputs: The vectors to compete for.
            noise: Standard normal, with one row per slot. It draws the first slots.
            earlier_gradient: Scales the gradient that an iteration passes back to the one before. It changes no value.
            mask: True on the real inputs, if some are padding.
        """
        features, width = self.project_k.weight.shape
        if inputs.ndim != 2 or inputs.shape[1] != features:
            raise SrprError(
                f"This SlotAttention reads inputs of shape (cells, {features}), not {inputs.shape}. "
                f"For that width, build it with features={inputs.shape[-1]}."
            )
        if noise.ndim != 2 or noise.shape[1] != width:
            raise SrprError(f"The noise must have a row of {width} numbers for each slot, not shape {noise.shape}.")
        mask = None if mask is None else jnp.asarray(mask, bool)
        inputs = self.norm_inputs(masked(inputs, mask))
        k = self.project_k(inputs)
        v = self.project_v(inputs)
        slots = self.mu + jnp.exp(self.log_sigma) * noise
        history = []
        for _ in range(self.iterations):
            binding = self.iterate(slots, k, v, mask)
            history.append(binding)
            fixed = jax.lax.stop_gradient(binding.slots)
            slots = fixed + earlier_gradient * (binding.slots - fixed)
        return history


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
    """A `FeatureMap` with a cell for every pixel.

    Slots read a weighted mean of the cells, so pretraining may show them only one row and one column in `stride`.
    """

    SCENES_AT_ONCE: ClassVar[int] = 4  # a few big maps fill the processor's cache

    def __init__(self, octaves: int, sizes: EncoderSizes = TABLE_3, *, key: PRNGKeyArray) -> None:
        super().__init__(octaves, sizes, key=key)  # a type checker would otherwise expect one argument for each field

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
