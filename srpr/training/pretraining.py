"""Pretraining Slot Attention by reconstruction. It sees images alone: no labels, no masks."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from srpr.data.tasks import generate
from srpr.models.attention import Training
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.decoders import Pixels
from srpr.models.extensions.better_slots import SeededSlots
from srpr.models.slot_attention import SLOTS, WIDTH
from srpr.settings import Pretraining
from srpr.training.loop import Curve, Journal, fit

PRETRAINING_TASKS = {"relations_game": "free", "sort_of_clevr": "sort_of_clevr"}
Batch = tuple[UInt8[np.ndarray, "*batch side side 3"], Float[np.ndarray, "*batch slots width"], Pixels]


def untrained_slots(settings: Pretraining) -> SlotAutoencoder:
    """The model that pretraining starts from."""
    return (SeededSlots if settings.grid else SlotAutoencoder)(settings, key=jax.random.key(settings.seed))


def reconstruction_loss(
    model: SlotAutoencoder, batch: tuple[Array, Array, Pixels], training: Training
) -> tuple[Float[Array, ""], dict]:
    """The mean over a batch, whose images share their sampled rows and columns."""
    return jax.vmap(model.loss, (0, 0, Pixels._make([0, None, None]), None))(*batch, training.progress).mean(), {}


def image_batches(
    images: UInt8[np.ndarray, "n side side 3"],
    stride: int,
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
) -> Batch:
    """Images, noise for the first slots, and every `stride`-th row and column of pixels from a random offset."""
    steps, kept = len(progress), images.shape[1] // stride
    drawn = images.take(rng.integers(len(images), size=(steps, size)), axis=0)
    offsets = rng.integers(stride, size=(steps, 2))
    colours = np.empty((steps, size, 3, kept, kept), np.float32)
    for step, (top, left) in enumerate(offsets):
        colours[step] = drawn[step, :, top::stride, left::stride][:, :kept, :kept].transpose(0, 3, 1, 2)
    colours /= 255
    rows, columns = (offsets.T[..., None] + stride * np.arange(kept)).astype(np.float32)
    pixels = Pixels._make([colours.reshape(steps, size, 3, -1), rows, columns])
    return drawn, rng.standard_normal((steps, size, SLOTS, WIDTH), np.float32), pixels


def pretrain(
    settings: Pretraining,
    journal: Journal | None = None,
    watch: Callable[[SlotAutoencoder, int], dict[str, float]] | None = None,
) -> tuple[SlotAutoencoder, Curve]:
    """Train a new Slot Attention."""
    task = "grid" if settings.grid else PRETRAINING_TASKS[settings.dataset]
    images = generate(task, settings.scenes, settings.seed, "train").images
    batches = partial(image_batches, images, settings.pixel_stride)
    return fit(
        untrained_slots(settings), reconstruction_loss, batches, settings.schedule, settings.seed, journal, watch
    )
