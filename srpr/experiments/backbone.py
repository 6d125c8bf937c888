"""Slots on a `Frozen` backbone's features, through the run store."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from math import ceil
from typing import TYPE_CHECKING, NamedTuple, cast

import equinox as eqx
import numpy as np
from jaxtyping import ArrayLike, Float

from srpr.beyond.feature_slots import Cells, FeatureLoss, FeatureSegmentation, FeatureSlots, Grids, Reduction
from srpr.checks.errors import SrprError
from srpr.core.autoencoder import CHECKED_IMAGES, Images, check_masks_fit
from srpr.core.loop import fit
from srpr.data.user_data import fingerprint_of
from srpr.experiments.frozen import Frozen
from srpr.experiments.slots import SNAPSHOT_SCENES, Pretrained, images_fingerprint, keep_checksums, save_snapshot
from srpr.experiments.witness import Witness
from srpr.parts.pretraining import untrained_slots
from srpr.settings import Pretraining
from srpr.settings.own import OwnPart
from srpr.settings.pretrainings import on_features
from srpr.store.runs import Checkpoints, Outcome, Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BYTES_AT_ONCE = 250e6  # of features that are not yet reduced: 635 images, for DINOv2-S at 224 pixels
_AT_ONCE = 64  # images, once the reduction is fitted
_MOST_CELLS = 64 * 64  # each cell of an image is compared with every other


def _checked_grids(backbone: Frozen, images: Images, slots: int) -> Grids:
    grids = backbone.outputs(images)
    if grids.ndim != 4:
        raise SrprError(
            f"A backbone gives a grid of (n, down, across, width), and {backbone} gives {grids.shape}. "
            "Leave out any class or register tokens, and reshape the patches into their rows."
        )
    down, across = grids.shape[1:3]
    if not slots <= down * across <= _MOST_CELLS:
        raise SrprError(
            f"{slots} slots need a grid of {slots} to {_MOST_CELLS:,} cells, and {backbone} gives {down}×{across}. "
            "If its channels come first, move them to the end. Otherwise resize the images, or pool the grid."
        )
    return grids


class _Features(NamedTuple):
    """What is kept of a backbone's grids for some images. All of the grids would not fit in memory."""

    fingerprint: str  # of all of them
    witness: Witness
    reduction: Reduction  # fitted to a sample
    cells: Cells


def _features(backbone: Frozen, images: Images, settings: Pretraining) -> _Features:
    n_parts = ceil(len(images) * backbone.outputs(images[:1]).nbytes / _BYTES_AT_ONCE)
    sample, *others = (images[first::n_parts] for first in range(min(n_parts, len(images))))
    grids = backbone.read_once(backbone.outputs, sample)
    witness = Witness.of(backbone, [(sample, grids)])
    reduction = untrained_slots(settings).reduction.fitted(grids)
    fingerprints = [fingerprint_of([grids])]
    cells = [reduction(grids)]
    for part in others:
        grids = backbone.read_once(backbone.outputs, part)
        fingerprints.append(fingerprint_of([grids]))
        cells.append(reduction(grids))
    return _Features(fingerprint_of([np.array(fingerprints)]), witness, reduction, np.concatenate(cells))


def _pretrain(features: _Features, images: Images, settings: Pretraining, journal: Checkpoints) -> Outcome:
    assert settings.sampled_pixels
    _, _, reduction, cells = features
    model = untrained_slots(settings)
    loss = FeatureLoss(settings.sampled_pixels)
    autoencoder, curve = fit(model.autoencoder, loss, cells, settings.schedule, settings.seed, journal)
    model = eqx.tree_at(lambda model: (model.reduction, model.autoencoder), model, (reduction, autoencoder))
    save_snapshot(journal.folder, settings.schedule.steps, images=images[:SNAPSHOT_SCENES])
    return Outcome(model, curve, {"unexplained": model.unexplained(cells[:CHECKED_IMAGES])})


@dataclass(frozen=True, repr=False)
class PretrainedOnFeatures(Pretrained):
    """Slots that redraw a backbone's features. Pass them to `Experiment` as its `encoder`."""

    backbone: Frozen
    witness: Witness = field(compare=False)  # of the backbone

    def __repr__(self) -> str:
        settings = self.settings
        trained = f"{settings.slots} slots on {self.backbone}, {settings.schedule.steps:,} steps"
        left = f"they leave {self.unexplained:.0%} of the features' variance unexplained"
        return f"Pretrained({trained} on {settings.scenes:,} images; {left})"

    def __str__(self) -> str:
        return f"{self.backbone}_slots"

    @property
    def as_encoder(self) -> OwnPart:
        """With their backbone, they are a frozen function of images like any other."""
        version = self.backbone.version
        kept_as = None if version in (None, "") else f"{version} {self.settings.digest}"
        frozen = Frozen(self._objects, str(self), kept_as)
        return OwnPart.named(str(self), taken=(), is_frozen=True, build=frozen, witness=self.witness)

    def _objects(self, images: Images) -> Float[np.ndarray, "n slots slot_width+2"]:
        return self._after_backbone.objects(self._cells(images))

    @property
    def _after_backbone(self) -> FeatureSlots:
        return cast(FeatureSlots, self.model)

    @cached_property
    def untrained(self) -> FeatureSlots:
        """The control: `model` with the weights that training began with."""
        first = untrained_slots(self.settings)
        return eqx.tree_at(lambda model: model.reduction, first, self._after_backbone.reduction)

    def cells(self, images: ArrayLike) -> Cells:
        """The backbone's features, reduced to what the slots read."""
        self.witness.check()
        return self._cells(self._pixels(images))

    def _cells(self, pixels: Images) -> Cells:
        parts = (pixels[start : start + _AT_ONCE] for start in range(0, len(pixels), _AT_ONCE))
        reduction = self._after_backbone.reduction
        return np.concatenate([reduction(_checked_grids(self.backbone, part, self.settings.slots)) for part in parts])

    def segment(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, images: ArrayLike, seed: int = 0, iteration: int | None = None
    ) -> FeatureSegmentation:
        """Slots, their masks over the pixels, their attention over the cells, and the cells.

        Args:
            images: Of any size that the backbone takes.
            seed: Draws the cells from which the slots start.
            iteration: After how many rounds to look. The default is the last.
        """
        pixels = self._pixels(images)
        check_masks_fit(pixels.shape, planes=self.settings.slots)
        return self._after_backbone.segment(pixels, self.cells(pixels), seed, iteration)

    def picture(self, images: ArrayLike | None = None) -> "Figure":
        """What each slot finds in a few images: by default, in the first three that it was trained on."""
        from srpr.plots.slots import cut_outs  # importing it restyles Matplotlib

        shown = self._first_pictures() if images is None else self._pixels(images)
        return cut_outs(shown, self.segment(shown).masks)


def pretrained_on_features(
    backbone: Frozen, images: Images, slots: int, steps: int | None, seed: int, store: Store
) -> PretrainedOnFeatures:
    """The finished run, trained first if need be. A backbone that does not suit is refused on a few images."""
    width = _checked_grids(backbone, images[:1], slots).shape[-1]
    on_these = partial(on_features, images.shape, images_fingerprint(images), steps, seed, str(backbone))
    features = _features(backbone, images, on_these(fingerprint="", features=width))
    settings = on_these(fingerprint=features.fingerprint, features=width).changed(slots=slots)
    run = store.fetch(settings, partial(_pretrain, features, images, settings))
    keep_checksums(run, lambda: images)
    return PretrainedOnFeatures(run, backbone, features.witness)
