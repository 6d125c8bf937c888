"""Feature sparsity: penalties that push each relation to lean on few features."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def l1(weight: Float[Array, "features relations"]) -> Float[Array, ""]:
    """The mean absolute weight."""
    return jnp.abs(weight).mean()


def entropy(weight: Float[Array, "features relations"]) -> Float[Array, ""]:
    """The entropy, in nats, of each relation's share of absolute weight on each feature, averaged."""
    magnitude = jnp.abs(weight) + 1e-12
    share = magnitude / magnitude.sum(0)
    return -(share * jnp.log(share)).sum(0).mean()


PENALTIES = {"l1": l1, "entropy": entropy}
