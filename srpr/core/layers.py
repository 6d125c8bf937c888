"""The small layers that all of Table 3's models are made of. Each acts on the last axis of an array of any shape."""

from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

POSITION = 2  # an object's last two features stand for its x and y. `GroundTruthEncoder` learns them
RELU_GAIN = 2  # makes up for the half of its inputs that a ReLU silences
_LEAST_VARIANCE = 1e-5


def host_rng(key: PRNGKeyArray) -> np.random.Generator:
    """A NumPy generator for initial weights. Drawing them in JAX would compile a program for every shape."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def as_weight(values: Float[np.ndarray, "*shape"]) -> Float[Array, "*shape"]:
    """A NumPy array as a trainable float32 leaf."""
    return jax.device_put(values.astype(np.float32))


class Linear(eqx.Module):
    """`x @ weight + bias`. The first weights have a variance of `gain / inputs`."""

    weight: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"] | None

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True, gain: float = 1.0, key: PRNGKeyArray) -> None:
        self.weight = as_weight(host_rng(key).normal(0, np.sqrt(gain / inputs), (inputs, outputs)))
        self.bias = as_weight(np.zeros(outputs)) if bias else None

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        product = x @ self.weight
        return product if self.bias is None else product + self.bias

    def on_many(self, x: Float[Array, "rows inputs"]) -> Float[Array, "rows outputs"]:
        """The same result as a call, but faster to train on many rows.

        The barrier keeps the compiler from cancelling the two transposes, which gives the gradient a faster layout.
        """
        product = x @ jax.lax.optimization_barrier(self.weight.T).T
        return product if self.bias is None else product + self.bias


class MLP(eqx.Module):
    """Linear layers with a ReLU between each two. `sizes` starts with the input's width."""

    layers: list[Linear]

    def __init__(self, sizes: Sequence[int], *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, len(sizes))
        self.layers = []
        for number, (inputs, outputs) in enumerate(pairwise(sizes)):
            is_last = number == len(sizes) - 2
            self.layers.append(Linear(inputs, outputs, gain=1 if is_last else RELU_GAIN, key=keys[number]))

    def __call__(self, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        for layer in self.layers[:-1]:
            x = jax.nn.relu(layer(x))
        return self.layers[-1](x)


class LayerNorm(eqx.Module):
    """Zero mean and unit variance along the last axis, then a learned scale and shift."""

    scale: Float[Array, " width"]
    shift: Float[Array, " width"]

    def __init__(self, width: int) -> None:
        self.scale = as_weight(np.ones(width))
        self.shift = as_weight(np.zeros(width))

    def __call__(self, x: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        centred = x - x.mean(-1, keepdims=True)
        variance = jnp.mean(centred**2, -1, keepdims=True)
        standardised = centred * jax.lax.rsqrt(variance + _LEAST_VARIANCE)
        return standardised * self.scale + self.shift


def coordinates(down: int, across: int | None = None) -> Float[np.ndarray, "cells 2"]:
    """The (x, y) of each cell of a grid, in reading order, from -1 to 1. Without `across`, the grid is square."""
    x = np.linspace(-1, 1, across or down, dtype=np.float32)
    y = np.linspace(-1, 1, down, dtype=np.float32)
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)


def height_and_width(side: int | tuple[int, int]) -> tuple[int, int]:
    """The shape of an image that is given by its side if it is square, or else by both."""
    height, width = np.broadcast_to(side, 2).tolist()
    return height, width
