"""Pretraining Slot Attention by reconstruction. It sees images alone: no labels, no masks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from srpr.data.tasks import DATASETS, generate
from srpr.models.attention import Training
from srpr.models.extensions.better_slots import SeededSlots
from srpr.models.local.local_slots import LocalSlots
from srpr.models.slots.autoencoder import SlotAutoencoder
from srpr.models.slots.drawing import Pixels
from srpr.settings import Pretraining
from srpr.settings.sizes import SLOT_WIDTH, SLOTS
from srpr.training.local_pretraining import RedrawingLoss, picture_batches
from srpr.training.loop import Curve, Journal, fit

PRETRAINING_TASKS = {name: dataset.pretrained_on for name, dataset in DATASETS.items()}
Batch = tuple[UInt8[np.ndarray, "*batch height width 3"], Float[np.ndarray, "*batch slots slot_width"], Pixels]


def pretraining_task(settings: Pretraining) -> str:
    """The generated scenes that it learns from."""
    if settings.local:
        return settings.dataset
    dataset = DATASETS[settings.dataset]
    return dataset.grid_scenes if settings.grid and dataset.grid_scenes else dataset.pretrained_on


def untrained_slots(settings: Pretraining, usual_error: float | None = None) -> Any:
    """The model that pretraining starts from: a `SlotAutoencoder`, or `LocalSlots`."""
    kind = SeededSlots if settings.grid else SlotAutoencoder
    if settings.local:
        kind = LocalSlots
    return kind(settings, key=jax.random.key(settings.seed), usual_error=usual_error)


def reconstruction_loss(
    model: SlotAutoencoder, batch: tuple[Array, Array, Pixels], training: Training
) -> tuple[Float[Array, ""], dict]:
    """The mean over a batch, whose images share their sampled rows and columns."""
    return jax.vmap(model.loss, (0, 0, Pixels._make([0, None, None]), None))(*batch, training.progress).mean(), {}


def image_batches(
    images: UInt8[np.ndarray, "n height width 3"],
    stride: int,
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
    slot_shape: tuple[int, int] = (SLOTS, SLOT_WIDTH),
) -> Batch:
    """Images, noise for the first slots, and every `stride`-th row and column of pixels from a random offset."""
    steps = len(progress)
    down, across = (side // stride for side in images.shape[1:3])
    drawn = images.take(rng.integers(len(images), size=(steps, size)), axis=0)
    offsets = rng.integers(stride, size=(steps, 2))
    colours = np.empty((steps, size, 3, down, across), np.float32)
    for step, (top, left) in enumerate(offsets):
        colours[step] = drawn[step, :, top::stride, left::stride][:, :down, :across].transpose(0, 3, 1, 2)
    colours /= 255
    rows = (offsets[:, :1] + stride * np.arange(down)).astype(np.float32)
    columns = (offsets[:, 1:] + stride * np.arange(across)).astype(np.float32)
    pixels = Pixels._make([colours.reshape(steps, size, 3, -1), rows, columns])
    return drawn, rng.standard_normal((steps, size, *slot_shape), np.float32), pixels


def pretrain(
    settings: Pretraining,
    journal: Journal | None = None,
    watch: Callable[[Any, int], dict[str, float]] | None = None,
    images: UInt8[np.ndarray, "n height width 3"] | None = None,
) -> tuple[Any, Curve]:
    """Train a new Slot Attention, on a user's `images` or else on its dataset's generated ones."""
    if images is None:
        images = generate(pretraining_task(settings), settings.scenes, settings.seed, "train").images
    model = untrained_slots(settings)
    if settings.local:
        loss = RedrawingLoss(settings.pixel_stride)
        batches = picture_batches(images, settings.pixel_stride)
    else:
        loss = reconstruction_loss
        batches = partial(image_batches, images, settings.pixel_stride, slot_shape=model.slot_shape)
    return fit(model, loss, batches, settings.schedule, settings.seed, journal, watch)
