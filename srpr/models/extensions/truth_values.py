"""`truth_values`: a reasoner's output as a few numbers from 0 to 1, which makes it a rule that can be reused."""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.models.attention import Training
from srpr.models.layers import MLP

TRUTH_VALUES = 4


class TruthValues(eqx.Module):
    """A PrediNet reports signed differences. "These two are the same" takes a further, non-linear step."""

    reasoner: Callable[..., Float[Array, " outputs"]]
    mlp: MLP

    def __init__(self, reasoner: Callable[..., Float[Array, " outputs"]], outputs: int, *, key: PRNGKeyArray) -> None:
        self.reasoner, self.mlp = reasoner, MLP([outputs, 32, TRUTH_VALUES], key=key)

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None
    ) -> Float[Array, " 4"]:
        """The sigmoid fades in over the middle of training. Any sooner, and Row Matching stays on its plateau."""
        logits = self.mlp(self.reasoner(objects, training))
        unsquashed = jnp.clip(2 - training.progress / 0.35, 0, 1) if training else 0
        return unsquashed * logits + (1 - unsquashed) * jax.nn.sigmoid(logits)
