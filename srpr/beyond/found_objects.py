"""Encoders for objects whose places are known: those of `local_sa`, of `components`, or of any other encoder."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from srpr.core.layers import as_weight


class AsFound(eqx.Module):
    """The objects as they are. What finds them is frozen, so it runs once, before training."""

    def __call__(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects features"]:
        return objects


class PlaceLast(eqx.Module):
    """Moves x and y to the end of each row, and scales the rest to a total variance of 1. A row of zeros stays one.

    Wider looks would start every pair so far apart that `pair_net` had no gradient.

    Args:
        examples: Some scenes' objects.
        position: The column of x, which y follows.
    """

    scale: Float[Array, ""]
    position: int = eqx.field(static=True)

    def __init__(self, examples: Float[np.ndarray, "n objects features"], position: int) -> None:
        rest = np.delete(examples[examples.any(-1)], [position, position + 1], axis=-1)
        spread = np.sqrt(rest.var(0, dtype=np.float64).sum()) if rest.size else 0
        self.scale = as_weight(np.array(1 / (spread or 1)))
        self.position = position

    def __call__(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects features"]:
        before, place, after = jnp.split(objects, [self.position, self.position + 2], axis=-1)
        scale = jax.lax.stop_gradient(self.scale)
        return jnp.concatenate([scale * before, scale * after, place], axis=-1)
