"""`truth_values`: a reasoner's output as a few numbers from 0 to 1, which makes it a rule that can be reused."""

from collections.abc import Callable
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from pydantic import PositiveInt

from srpr.beyond.extensions.base import Extension, Host, Module, needs_one_output
from srpr.core.layers import MLP
from srpr.core.padding import Mask, passed_on
from srpr.core.priors import Training

TRUTH_VALUES = 4
_HIDDEN = 32
_FADE = 0.35  # the sigmoid is off for this share of training, and then fades in over as much again


class TruthValues(eqx.Module):
    """A PrediNet reports signed differences. "These two are the same" takes a further, non-linear step."""

    reasoner: Callable[..., Float[Array, " outputs"]]
    mlp: MLP

    def __init__(
        self,
        reasoner: Callable[..., Float[Array, " outputs"]],
        outputs: int,
        values: int = TRUTH_VALUES,
        *,
        key: PRNGKeyArray,
    ) -> None:
        self.reasoner = reasoner
        self.mlp = MLP([outputs, _HIDDEN, values], key=key)

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " values"]:
        """The sigmoid fades in over the middle of training. Any sooner, and Row Matching stays on its plateau."""
        logits = self.mlp(self.reasoner(objects, training, **passed_on(mask)))
        raw_share = jnp.clip(2 - training.progress / _FADE, 0, 1) if training else 0
        return raw_share * logits + (1 - raw_share) * jax.nn.sigmoid(logits)


class ReadOutTruthValues(Extension):
    """`values` is how many truth values there are."""

    depth: ClassVar[int] = -1

    values: PositiveInt = TRUTH_VALUES

    def problem(self, host: Host) -> str | None:
        return needs_one_output(host)

    def reasoner(self, reasoner: Module, outputs: int, key: PRNGKeyArray) -> tuple[Module, int]:
        return TruthValues(reasoner, outputs, self.values, key=jax.random.fold_in(key, 1)), self.values
