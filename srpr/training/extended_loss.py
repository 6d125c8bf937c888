"""What two extensions add to stage 1's loss: the mask's open gates, and weak supervision's labels."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from srpr.analysis.segmentation import FOUND_OVERLAP, match_by_overlap
from srpr.data.scenes import MAX_OBJECTS, Scenes
from srpr.models.attention import Training
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.extensions.relation_mask import RelationMask
from srpr.models.network import Network, layers_of
from srpr.training.curriculum import AnswerLoss, Examples

MASK_STRENGTH = 0.3  # of 0.1, 0.3, 1 and 3, the weakest that shuts half the gates on both first tasks
LABELLED_SHARE = 0.02  # of the training scenes, whose objects `weak_supervision` may know
_GUIDED_SCENES = 16  # a step


class Guide(eqx.Module):
    """`weak_supervision`: on a few scenes, each relation is told which factor's difference to report (section 5).

    The factors are x, y, up to three principal components of shape, and the three colour channels.
    """

    inputs: Shaped[np.ndarray, "m *scene"]
    rows: Int[np.ndarray, "m 6"]  # that hold each true object
    found: Bool[np.ndarray, "m 6"]
    factors: Float[np.ndarray, "m 6 factors"]

    def __init__(self, scenes: Scenes, inputs: Shaped[np.ndarray, "n *scene"], slots: SlotAutoencoder | None) -> None:
        labelled = scenes[: int(np.ceil(LABELLED_SHARE * len(scenes)))]
        assert labelled.slots is not None and labelled.masks is not None
        present = np.asarray(labelled.slots.any(-1))
        self.inputs, self.found = inputs[: len(labelled)], present
        self.rows = np.tile(np.arange(MAX_OBJECTS), (len(labelled), 1))
        if slots:
            self.rows, overlaps = match_by_overlap(labelled.masks, slots.segment(labelled.images).masks)
            self.found = overlaps > FOUND_OVERLAP
        place, shape, colour = np.split(labelled.slots, [2, -3], axis=-1)
        components = np.linalg.svd(shape[present] - shape[present].mean(0), full_matrices=False)[2][:3]
        factors = np.concatenate([place, shape @ components.T, colour], axis=-1)
        self.factors = factors / (factors[present].std(0) + 1e-3)

    def __call__(self, model: Network, key: PRNGKeyArray) -> Float[Array, ""]:
        """The mean squared error of the relations, over pairs of found objects in a few labelled scenes."""
        some = jax.random.randint(key, (_GUIDED_SCENES,), 0, len(self.rows))
        inputs, rows, found, factors = (jnp.asarray(part)[some] for part in jax.tree.leaves(self))
        objects = jax.vmap(layers_of(model.encoder, "encoder")[-1])(inputs)
        values = layers_of(model.reasoner, "reasoner")[-1].relations(jnp.take_along_axis(objects, rows[..., None], 1))
        error = values[..., : factors.shape[-1]] - factors
        pairs = found[:, :, None] & found[:, None]
        return (pairs * ((error[:, :, None] - error[:, None]) ** 2).mean(-1)).sum() / jnp.maximum(1, pairs.sum())


class ExtendedLoss(eqx.Module):
    """The answers' loss, plus whichever of the two applies."""

    answers: AnswerLoss
    guide: Guide | None

    def __call__(self, model: Network, batch: Examples, training: Training) -> tuple[Float[Array, ""], dict]:
        loss, measures = self.answers(model, batch, training)
        if self.guide:
            loss += self.guide(model, jax.random.fold_in(training.key, 1))
        for layer in layers_of(model.reasoner, "reasoner"):
            if isinstance(layer, RelationMask):
                loss += MASK_STRENGTH * layer.open_share()
        return loss, measures
