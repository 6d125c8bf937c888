"""`relation_mask`: a learned, sparse mask over the reasoner's outputs (the paper's footnote 3)."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from srpr.models.attention import Training
from srpr.models.layers import as_weight


class RelationMask(eqx.Module):
    """Hard-concrete gates (Louizos et al., 2018). They shut fully, and their noise stops the task MLP undoing them."""

    reasoner: Callable[..., Float[Array, " outputs"]]
    logits: Float[Array, " outputs"]

    def __init__(self, reasoner: Callable[..., Float[Array, " outputs"]], outputs: int) -> None:
        self.reasoner, self.logits = reasoner, as_weight(np.full(outputs, 2.0))

    def gates(self, training: Training | None = None) -> Float[Array, " outputs"]:
        """From 0 to 1: sampled in training, and fixed at test."""
        noise = jax.random.logistic(jax.random.fold_in(training.key, 1), self.logits.shape) if training else 0
        return jnp.clip(1.2 * jax.nn.sigmoid(1.5 * (self.logits + noise)) - 0.1, 0, 1)

    def open_share(self) -> Float[Array, ""]:
        """The expected share of gates above 0, which training penalises."""
        return jax.nn.sigmoid(self.logits + np.log(11) / 1.5).mean()

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None
    ) -> Float[Array, " outputs"]:
        return self.gates(training) * self.reasoner(objects, training)
