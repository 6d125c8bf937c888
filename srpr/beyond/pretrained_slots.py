"""The paper's autoencoder as a run builds it. It knows what it was pretrained on, and notices other images."""

import warnings
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from srpr.beyond.sprite_decoder import SpriteDecoder
from srpr.checks.errors import SrprWarning
from srpr.core.autoencoder import Images, Segmentation, SlotAutoencoder
from srpr.core.decoders import PointwiseDecoder, unexplained_share
from srpr.core.slot_attention import DenseFeatureMap, FeatureMap
from srpr.data.tasks import DATASETS, generate
from srpr.settings import Pretraining

POOR_REDRAWING = 0.6  # the share of the images' variance that the slots leave unexplained
_SAMPLED_IMAGES = 100
_FOREIGN = 0.8  # of the images' variance. Unseen shapes leave about half unexplained, and swapped colours nearly all
_TIMES_THE_USUAL = 3


def _redrawing_error(model: Any, images: Images) -> float:
    """On images from all through the set."""
    rows = np.sort(np.random.default_rng(0).permutation(len(images))[:_SAMPLED_IMAGES])
    return unexplained_share(images[rows], model.segment(images[rows], by_row=True).reconstruction)


def redrawing_problem(model: Any, images: Images) -> str | None:
    """The problem, if slots redraw these images badly, and far worse than the kind that they were trained on."""
    error = _redrawing_error(model, images)
    if error < _FOREIGN:
        return None
    usual = model.usual_error
    if usual is None and model.dataset in DATASETS:
        own = generate(DATASETS[model.dataset].pretrained_on, _SAMPLED_IMAGES, 0, "validation")
        usual = _redrawing_error(model, own.images)
    if error < _TIMES_THE_USUAL * (usual or 0):
        return None
    return (
        f"These slots cannot redraw these images: their error is {error:.0%} of the images' variance, so they miss "
        f"the objects. They were pretrained on {model.dataset}. Train on images of this kind, which pretrains slots "
        "for them as srpr.pretrain does, or convert white or BGR Sort-of-CLEVR with srpr.load_sort_of_clevr."
    )


class PretrainedAutoencoder(SlotAutoencoder):
    """A `SlotAutoencoder` with the sizes, the feature map and the decoder that a pretraining's settings name.

    Args:
        settings: Those settings.
        key: Draws the first weights.
        usual_error: The `unexplained_share` on the images that it was trained on, if they were a user's.
    """

    dataset: str = eqx.field(static=True)
    usual_error: float | None = eqx.field(static=True)

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray, usual_error: float | None = None) -> None:
        for_features, _, for_decoder = jax.random.split(key, 3)
        shape = settings.shape or DATASETS[settings.dataset].shape
        width = settings.slot_width
        feature_map = DenseFeatureMap if settings.size == "big" else FeatureMap
        decoder = None
        if pointwise := settings.pointwise:
            decoder = PointwiseDecoder(shape, pointwise.widths, pointwise.octaves, width, key=for_decoder)
        elif settings.sprites:
            decoder = SpriteDecoder(shape[0], settings.sprites, width, key=for_decoder)
        super().__init__(
            shape,
            settings.slots,
            width,
            settings.iterations,
            features=feature_map(settings.octaves, settings, key=for_features),
            decoder=decoder,
            earlier_gradient=settings.earlier_gradient,
            key=key,
        )
        self.dataset = settings.dataset
        self.usual_error = usual_error

    def segment(
        self, images: ArrayLike, seed: int = 0, iteration: int | None = None, by_row: bool = False
    ) -> Segmentation:
        """As `SlotAutoencoder.segment`, but it warns if these slots cannot reconstruct such images."""
        found = super().segment(images, seed, iteration, by_row)
        if not by_row and (problem := redrawing_problem(self, self._checked(images))):
            warnings.warn(problem, SrprWarning, stacklevel=2)
        return found
