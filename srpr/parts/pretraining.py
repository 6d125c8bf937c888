"""From a pretraining's settings to its model, its images and its loss."""

from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import UInt8

from srpr.beyond.extensions.better_slots import SeededSlots
from srpr.beyond.feature_slots import FeatureSlots
from srpr.beyond.local.local_slots import LocalSlots
from srpr.beyond.local.pretraining import RedrawingLoss, picture_batches
from srpr.beyond.pretrained_slots import PretrainedAutoencoder
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.loop import Journal, Watch, fit
from srpr.core.pretraining import SampledLoss, pretrain_slots
from srpr.core.schedule import Curve
from srpr.data.tasks import DATASETS, generate
from srpr.settings import Pretraining

PRETRAINING_TASKS = {name: dataset.pretrained_on for name, dataset in DATASETS.items()}


def pretraining_task(settings: Pretraining) -> str:
    """The generated scenes that it learns from."""
    if settings.local:
        return settings.dataset
    dataset = DATASETS[settings.dataset]
    return dataset.grid_scenes if settings.grid and dataset.grid_scenes else dataset.pretrained_on


def untrained_slots(settings: Pretraining, usual_error: float | None = None) -> Any:
    """The model that pretraining starts from: a `SlotAutoencoder`, `LocalSlots` or `FeatureSlots`."""
    if settings.backbone:
        return FeatureSlots(settings, key=jax.random.key(settings.seed))
    kind = SeededSlots if settings.grid else PretrainedAutoencoder
    if settings.local:
        kind = LocalSlots
    return kind(settings, key=jax.random.key(settings.seed), usual_error=usual_error)


def _all_but_the_decoder(model: SlotAutoencoder) -> tuple[eqx.Module, eqx.Module]:
    return model.features, model.slot_attention


def pretrain(
    settings: Pretraining,
    journal: Journal | None = None,
    watch: Watch | None = None,
    images: UInt8[np.ndarray, "n height width 3"] | None = None,
    start: SlotAutoencoder | None = None,
) -> tuple[Any, Curve]:
    """Train a Slot Attention, on a user's `images` or else on its dataset's generated ones.

    `start` is the trained model of `settings.start`, if there is one.
    """
    if images is None:
        images = generate(pretraining_task(settings), settings.scenes, settings.seed, "train").images
    model = untrained_slots(settings)
    if start:
        model = eqx.tree_at(_all_but_the_decoder, model, _all_but_the_decoder(start))
    schedule = settings.schedule
    stride = settings.pixel_stride
    if settings.local:
        return fit(
            model, RedrawingLoss(stride), picture_batches(images, stride), schedule, settings.seed, journal, watch
        )
    sampled = SampledLoss(settings.sampled_pixels, settings.held) if settings.sampled_pixels else None
    return pretrain_slots(
        model, images, schedule, settings.seed, pixel_stride=stride, sampled=sampled, journal=journal, watch=watch
    )
