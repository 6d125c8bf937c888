"""`relation_mask`: a learned, sparse mask over the reasoner's outputs (the paper's footnote 3)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from pydantic import NonNegativeFloat

from srpr.beyond.extensions.base import Extension, Host, Inputs, Module, needs_one_output
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.layers import as_weight
from srpr.core.loss import LossTerm
from srpr.core.network import Network, layers_of
from srpr.core.padding import Mask, passed_on
from srpr.core.priors import Training
from srpr.core.scenes import Scenes

_FIRST_LOGIT = 2.0  # every gate starts wide open
_STEEPNESS = 1.5
# A gate is a sigmoid, stretched to run from -0.1 to 1.1 and then clipped, so that it can reach 0 and 1.
_OVERSHOOT = 0.1
_STRETCH = 1.2
_ODDS_OF_SHUTTING = 11  # the stretched sigmoid reaches 0 where its odds are 1 to this


class RelationMask(eqx.Module):
    """Hard-concrete gates (Louizos et al., 2018). They shut fully, and their noise stops the task MLP undoing them."""

    reasoner: Callable[..., Float[Array, " outputs"]]
    logits: Float[Array, " outputs"]

    def __init__(self, reasoner: Callable[..., Float[Array, " outputs"]], outputs: int) -> None:
        self.reasoner = reasoner
        self.logits = as_weight(np.full(outputs, _FIRST_LOGIT))

    def gates(self, training: Training | None = None) -> Float[Array, " outputs"]:
        """Each gate, from 0 to 1. They are sampled in training, and fixed at test."""
        noise = 0
        if training:
            noise = jax.random.logistic(jax.random.fold_in(training.key, 1), self.logits.shape)
        soft = jax.nn.sigmoid(_STEEPNESS * (self.logits + noise))
        return jnp.clip(_STRETCH * soft - _OVERSHOOT, 0, 1)

    def open_share(self) -> Float[Array, ""]:
        """The expected share of gates above 0, which training penalises."""
        chance_open = jax.nn.sigmoid(self.logits + np.log(_ODDS_OF_SHUTTING) / _STEEPNESS)
        return chance_open.mean()

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " outputs"]:
        return self.gates(training) * self.reasoner(objects, training, **passed_on(mask))


@dataclass(frozen=True)
class _OpenGates:
    """The cost of the gates that stay open."""

    strength: float

    def __call__(self, network: Network, training: Training) -> Float[Array, ""]:
        mask = next(layer for layer in layers_of(network.reasoner, "reasoner") if isinstance(layer, RelationMask))
        return self.strength * mask.open_share()


class MaskRelations(Extension):
    """`strength` is what stage 1 pays for having every gate open."""

    depth: ClassVar[int] = -2

    strength: NonNegativeFloat = 0.3  # of 0.1, 0.3, 1 and 3, the weakest that shuts half the gates on both first tasks

    def problem(self, host: Host) -> str | None:
        return needs_one_output(host)

    def reasoner(self, reasoner: Module, outputs: int, key: PRNGKeyArray) -> tuple[Module, int]:
        return RelationMask(reasoner, outputs), outputs

    def loss_term(self, scenes: Scenes, inputs: Inputs, slots: SlotAutoencoder | None) -> LossTerm:
        return _OpenGates(self.strength)
