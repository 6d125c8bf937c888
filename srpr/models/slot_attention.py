"""Slot Attention (Locatello et al., 2020), on Table 3's encoder."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.models.convolution import CHANNELS, Convolution, map_side
from srpr.models.layers import MLP, LayerNorm, Linear, as_weight, coordinates

SLOTS = 6
WIDTH = 32
ITERATIONS = 3


class Binding(NamedTuple):
    """The slots after one iteration, and each cell's attention, which sums to 1 over slots."""

    slots: Float[Array, "slots width"]
    attention: Float[Array, "slots cells"]


def positions(side: int, octaves: int) -> Float[np.ndarray, "side*side features"]:
    """Locatello's four ramps for each cell of a map, then some octaves of sines and cosines."""
    xy = coordinates(side)
    waves = [wave(np.pi * 2**octave * xy) for octave in range(octaves) for wave in (np.sin, np.cos)]
    return np.concatenate([(1 + xy) / 2, (1 - xy) / 2, *waves], axis=-1)


class FeatureMap(eqx.Module):
    """What the slots compete for: the convolution, plus a learned position embedding, through a small MLP."""

    convolution: Convolution
    position: Linear
    norm: LayerNorm
    mlp: MLP
    octaves: int = eqx.field(static=True)

    def __init__(self, octaves: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.convolution = Convolution(key=keys[0])
        self.position = Linear(4 + 4 * octaves, CHANNELS, gain=0.4, key=keys[1])
        self.norm = LayerNorm(CHANNELS)
        self.mlp = MLP([CHANNELS, WIDTH, WIDTH], key=keys[2])
        self.octaves = octaves

    def __call__(self, image: UInt8[Array, "side side 3"]) -> Float[Array, "cells width"]:
        where = self.position(jnp.asarray(positions(map_side(len(image)), self.octaves)))
        return self.mlp(self.norm(self.convolution(image) + where))


class GRU(eqx.Module):
    """A gated recurrent unit that updates all slots in one product."""

    from_input: Linear
    from_state: Linear

    def __init__(self, *, key: PRNGKeyArray) -> None:
        self.from_input, self.from_state = (Linear(WIDTH, 3 * WIDTH, key=k) for k in jax.random.split(key))

    def __call__(
        self, x: Float[Array, "slots width"], state: Float[Array, "slots width"]
    ) -> Float[Array, "slots width"]:
        new, old = jnp.split(self.from_input(x), 3, axis=-1), jnp.split(self.from_state(state), 3, axis=-1)
        reset, keep = jax.nn.sigmoid(new[0] + old[0]), jax.nn.sigmoid(new[1] + old[1])
        candidate = jnp.tanh(new[2] + reset * old[2])
        return candidate + keep * (state - candidate)


class SlotAttention(eqx.Module):
    """Randomly drawn slots compete for the inputs, and each is updated from those that it wins."""

    mu: Float[Array, " width"]
    log_sigma: Float[Array, " width"]
    norm_inputs: LayerNorm
    norm_slots: LayerNorm
    norm_mlp: LayerNorm
    project_q: Linear
    project_k: Linear
    project_v: Linear
    gru: GRU
    mlp: MLP

    def __init__(self, hidden: int, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 5)
        self.mu, self.log_sigma = as_weight(np.zeros(WIDTH)), as_weight(np.zeros(WIDTH))
        self.norm_inputs, self.norm_slots, self.norm_mlp = (LayerNorm(WIDTH) for _ in range(3))
        self.project_q, self.project_k, self.project_v = (Linear(WIDTH, WIDTH, bias=False, key=k) for k in keys[:3])
        self.gru = GRU(key=keys[3])
        self.mlp = MLP([WIDTH, hidden, WIDTH], key=keys[4])

    def iterate(
        self, slots: Float[Array, "slots width"], k: Float[Array, "cells width"], v: Float[Array, "cells width"]
    ) -> Binding:
        """One round: compete, take the weighted mean of what was won, update."""
        q = self.project_q(self.norm_slots(slots)) / WIDTH**0.5
        attention = jax.nn.softmax(q @ k.T, axis=0)
        weights = attention + 1e-8
        updates = weights @ v / weights.sum(1, keepdims=True)
        slots = self.gru(updates, slots)
        return Binding(slots + self.mlp(self.norm_mlp(slots)), attention)

    def __call__(
        self, inputs: Float[Array, "cells width"], noise: Float[Array, "slots width"], earlier_gradient: float = 1.0
    ) -> list[Binding]:
        """The binding after each iteration. `noise` is standard normal, and draws the first slots.

        `earlier_gradient` scales the gradient that one iteration passes back to the one before, and changes no value.
        """
        inputs = self.norm_inputs(inputs)
        k, v = self.project_k(inputs), self.project_v(inputs)
        slots, history = self.mu + jnp.exp(self.log_sigma) * noise, []
        for _ in range(ITERATIONS):
            history.append(self.iterate(slots, k, v))
            fixed = jax.lax.stop_gradient(history[-1].slots)
            slots = fixed + earlier_gradient * (history[-1].slots - fixed)
        return history
