"""The Slot Abstractor (Mondal, Cohen and Webb, 2024): looks decide the attention, and only places flow through it."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from srpr.beyond.reasoners.objects import ContextNorm, Objects
from srpr.core.layers import MLP, LayerNorm, Linear
from srpr.core.padding import NEVER, Mask
from srpr.core.priors import Training

LAYERS = 2
WIDTH = 32
_HEADS = 4

Rows = Float[Array, "objects width"]


class _Attention(eqx.Module):
    """Multi-head attention whose queries and keys come from one set of rows, and whose values from another."""

    queries: Linear
    keys: Linear
    values: Linear
    output: Linear

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        shared, for_values, for_output = jax.random.split(key, 3)
        self.queries = Linear(width, width, bias=False, key=shared)
        self.keys = Linear(width, width, bias=False, key=shared)  # equal at first, so that like attends to like
        self.values = Linear(width, width, key=for_values)
        self.output = Linear(width, width, key=for_output)

    def __call__(self, compared: Rows, carried: Rows, present: Bool[Array, " objects"]) -> Rows:
        by_head = (len(present), -1, _HEADS)
        queries = self.queries(compared).reshape(by_head)
        keys = self.keys(compared).reshape(by_head)
        values = self.values(carried).reshape(by_head)
        scores = (queries[:, None] * keys).sum(2) / keys.shape[1] ** 0.5
        attention = jax.nn.softmax(jnp.where(present[:, None], scores, NEVER), axis=1)
        return self.output((attention[:, :, None] * values).sum(1).reshape(carried.shape))


class _Layer(eqx.Module):
    """Relational cross-attention, a feed-forward step, self-attention and another such step, each pre-normed."""

    relational: _Attention
    own: _Attention
    feed_forward: list[MLP]
    norms: list[LayerNorm]

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        for_relational, for_own, *for_mlps = jax.random.split(key, 4)
        self.relational = _Attention(width, key=for_relational)
        self.own = _Attention(width, key=for_own)
        self.feed_forward = [MLP([width, 2 * width, width], key=for_mlp) for for_mlp in for_mlps]
        self.norms = [LayerNorm(width) for _ in range(5)]

    def __call__(self, z: Rows, s: Rows, present: Bool[Array, " objects"]) -> Rows:
        s += self.relational(self.norms[0](z), self.norms[1](s), present)
        s += self.feed_forward[0](self.norms[2](s))
        normed = self.norms[3](s)
        s += self.own(normed, normed, present)
        return s + self.feed_forward[1](self.norms[4](s))


class Abstractor(eqx.Module):
    """Layers that update a symbol s for each object's place, by comparing the objects' looks z. It returns their mean.

    Args:
        features: The width of an object. Its last two features are its place.
        width: Of z and s. It is a multiple of 4.
        layers: How many. Its authors use six.
        key: Draws the first weights.
    """

    looks: Linear
    places: Linear
    looks_norm: ContextNorm
    places_norm: ContextNorm
    layers: list[_Layer]

    def __init__(self, features: int, width: int = WIDTH, layers: int = LAYERS, *, key: PRNGKeyArray) -> None:
        for_looks, for_places, *for_layers = jax.random.split(key, 2 + layers)
        self.looks = Linear(features - 2, width, bias=False, key=for_looks)
        self.places = Linear(2, width, bias=False, key=for_places)
        self.looks_norm = ContextNorm(width)
        self.places_norm = ContextNorm(width)
        self.layers = [_Layer(width, key=for_layer) for for_layer in for_layers]

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " width"]:
        scene = Objects.of(objects, mask)
        z = self.looks_norm(self.looks(scene.looks), scene)
        s = self.places_norm(self.places(scene.places), scene)
        for layer in self.layers:
            s = layer(z, s, scene.present)
        return scene.mean(s)
