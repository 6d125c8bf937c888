"""`pair_net`: one learned relation, applied to every pair of objects, and reported by where the pair lies."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.beyond.reasoners.objects import Objects
from srpr.core.layers import Linear
from srpr.core.padding import Mask, masked
from srpr.core.priors import Training

DIRECTIONS = 16
SIDE = 5
_SOFTNESS = 0.5  # the standard deviation with which an object is shared among places, in their spacings


class PairNet(eqx.Module):
    """r(a, b) = exp(−‖Wᵀ(a − b)‖₁) on the looks of each pair, summed over the pairs that lie at each two places.

    The output depends on neither the order of the objects nor a shift of them all, and takes any number of them.

    Args:
        features: The width of an object. Its last two features are its place, from -1 to 1.
        directions: The columns of W, along which two objects are compared.
        side: The places are `side` × `side`. They span the image, around the objects' mean.
        key: Draws the first weights.
    """

    compare: Linear
    side: int = eqx.field(static=True)

    def __init__(self, features: int, directions: int = DIRECTIONS, side: int = SIDE, *, key: PRNGKeyArray) -> None:
        self.compare = Linear(features - 2, directions, bias=False, key=key)
        self.side = side

    @property
    def relation_weights(self) -> Float[Array, "looks directions"]:
        """W, on which a penalty acts."""
        return self.compare.weight

    def relate(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects objects"]:
        """The relation between each two objects, from 0 to 1."""
        projected = self.compare(Objects.of(objects).looks)
        distances = jnp.abs(projected[:, None] - projected).sum(-1)
        return jnp.exp(-distances)

    def shares(self, objects: Float[Array, "objects features"], mask: Mask = None) -> Float[Array, "objects places"]:
        """How much of each object lies at each place, in reading order. An object's shares sum to 1."""
        scene = Objects.of(objects, mask)
        centred = scene.places - scene.mean(scene.places)
        lines, spacing = np.linspace(-1, 1, self.side, dtype=np.float32, retstep=True)
        offsets = (centred[:, :, None] - lines) / spacing
        across, down = jax.nn.softmax(-0.5 * (offsets / _SOFTNESS) ** 2).transpose(1, 0, 2)
        return (down[:, :, None] * across[:, None]).reshape(len(objects), -1)

    def report(
        self, objects: Float[Array, "objects features"], relation: Float[Array, "objects objects"], mask: Mask = None
    ) -> Float[Array, " outputs"]:
        """For each two places, the sum of a relation over the pairs that lie there."""
        shares = self.shares(objects, mask)
        by_places = shares.T @ (relation * Objects.of(objects, mask).pairs()) @ shares
        return by_places[np.triu_indices(self.side**2)]

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " outputs"]:
        return self.report(objects, self.relate(masked(objects, mask)), mask)
