"""`weak_supervision`: a few scenes whose objects' true factors guide the relations (the paper's section 5)."""

from typing import Annotated, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped
from pydantic import Field

from srpr.beyond.extensions.base import Extension, Host, Inputs, needs_encoder
from srpr.checks.errors import SrprError
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.convolution import RGB
from srpr.core.layers import POSITION
from srpr.core.loss import LossTerm
from srpr.core.network import Network, layers_of, relation_weights_of
from srpr.core.priors import Training
from srpr.core.scenes import Scenes
from srpr.core.segmentation import FOUND_OVERLAP, match_by_overlap

LABELLED_SHARE = 0.02  # of the training scenes, whose objects `weak_supervision` may know
_GUIDED_SCENES = 16  # in each step
_SHAPE_COMPONENTS = 3
_LEAST_SPREAD = 1e-3  # keeps a factor that never varies finite


class Guide(eqx.Module):
    """On a few scenes, each relation is told which factor's difference to report.

    The factors are x, y, up to three principal components of shape, and the three colour channels.
    """

    inputs: Shaped[np.ndarray, "m *scene"]
    rows: Int[np.ndarray, "m objects"]  # that hold each true object
    found: Bool[np.ndarray, "m objects"]
    factors: Float[np.ndarray, "m objects factors"]

    def __init__(
        self,
        scenes: Scenes,
        inputs: Shaped[np.ndarray, "n *scene"],
        slots: SlotAutoencoder | None,
        share: float = LABELLED_SHARE,
    ) -> None:
        labelled = scenes[: int(np.ceil(share * len(scenes)))]
        assert labelled.slots is not None and labelled.masks is not None
        present = np.asarray(labelled.slots.any(-1))
        self.inputs = inputs[: len(labelled)]
        if slots:
            masks = slots.segment(labelled.images, by_row=True).masks
            self.rows, overlaps = match_by_overlap(labelled.masks, masks)
            self.found = overlaps > FOUND_OVERLAP
        else:
            self.rows = np.tile(np.arange(present.shape[1]), (len(labelled), 1))
            self.found = present

        place, shape, colour = np.split(labelled.slots, [POSITION, -RGB], axis=-1)
        centred = shape[present] - shape[present].mean(0)
        components = np.linalg.svd(centred, full_matrices=False).Vh[:_SHAPE_COMPONENTS]
        factors = np.concatenate([place, shape @ components.T, colour], axis=-1)
        self.factors = factors / (factors[present].std(0) + _LEAST_SPREAD)

    def __call__(self, model: Network, key: PRNGKeyArray) -> Float[Array, ""]:
        """The mean squared error of the relations, over pairs of found objects in a few labelled scenes."""
        chosen = jax.random.randint(key, (_GUIDED_SCENES,), 0, len(self.rows))
        inputs, rows, found, factors = (jnp.asarray(field)[chosen] for field in jax.tree.leaves(self))
        plain_encoder = layers_of(model.encoder, "encoder")[-1]
        objects = jax.vmap(plain_encoder)(inputs)
        weights = relation_weights_of(model.reasoner)
        if weights is None:
            raise SrprError("weak_supervision guides a reasoner's `relation_weights`, and this one has none.")
        values = jnp.take_along_axis(objects, rows[..., None], 1) @ weights
        guided = min(values.shape[-1], factors.shape[-1])
        error = values[..., :guided] - factors[..., :guided]
        both_found = found[:, :, None] & found[:, None]
        pair_errors = ((error[:, :, None] - error[:, None]) ** 2).mean(-1)  # a relation is a difference of two values
        return (both_found * pair_errors).sum() / jnp.maximum(1, both_found.sum())


class _Guidance(eqx.Module):
    """The guide, with a key of its own."""

    guide: Guide

    def __call__(self, network: Network, training: Training) -> Float[Array, ""]:
        return self.guide(network, jax.random.fold_in(training.key, 1))


class WeakSupervision(Extension):
    """`labelled_share` is the share of the training scenes whose objects it may know."""

    changes_inputs: ClassVar[bool] = True

    labelled_share: Annotated[float, Field(gt=0, le=1)] = LABELLED_SHARE

    def problem(self, host: Host) -> str | None:
        if not host.reasoner.selects:
            return f"guides the relations of predinet or slot_predinet, not {host.settings.reasoner}"
        if host.settings.missing:
            return "needs every true object, so it does not fit `missing`"
        given = host.tasks[0].given
        if given and (given.train.masks is None or given.train.slots is None):
            return "needs true masks and slots for the first stage's scenes"
        return needs_encoder(host, "sa", "gt")

    def loss_term(self, scenes: Scenes, inputs: Inputs, slots: SlotAutoencoder | None) -> LossTerm:
        return _Guidance(Guide(scenes, inputs, slots, self.labelled_share))
