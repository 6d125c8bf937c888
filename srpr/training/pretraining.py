"""Pretraining Slot Attention by reconstruction. It sees images alone: no labels, no masks."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.data.pixels import BRIGHTEST
from srpr.data.tasks import DATASETS, generate
from srpr.models.attention import Training
from srpr.models.convolution import RGB
from srpr.models.extensions.better_slots import SeededSlots
from srpr.models.local.local_slots import LocalSlots
from srpr.models.slots.autoencoder import SlotAutoencoder
from srpr.models.slots.decoders import PointwiseDecoder
from srpr.models.slots.feature_slots import FeatureAutoencoder, FeatureSlots
from srpr.models.slots.slot_attention import Pixels
from srpr.settings import Pretraining
from srpr.settings.sizes import SLOT_WIDTH, SLOTS
from srpr.training.local_pretraining import RedrawingLoss, picture_batches
from srpr.training.loop import Curve, Journal, StableLoss, fit

PRETRAINING_TASKS = {name: dataset.pretrained_on for name, dataset in DATASETS.items()}
_LEAST_STANDING_OUT = 1e-8  # so that a blank image's pixels are drawn evenly
Batch = tuple[UInt8[np.ndarray, "*batch height width 3"], Float[np.ndarray, "*batch slots slot_width"], Pixels]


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


def pixel_chances(colours: Float[Array, "pixels 3"]) -> Float[Array, " pixels"]:
    """Each pixel's chance of being drawn. Half is spread evenly, and half goes to the pixels that stand out."""
    standing_out = jnp.sum((colours - colours.mean(0)) ** 2, axis=-1) + _LEAST_STANDING_OUT
    return (1 / len(colours) + standing_out / standing_out.sum()) / 2


class SampledLoss(StableLoss):
    """The mean squared error of whole images, estimated from a few pixels of each.

    A pixel's error is divided by its chance of being drawn, so on average the estimate is the plain mean.
    """

    pixels: int
    held: float = 0.0  # until this share of training is done, the decoder alone gets a gradient

    def of_image(
        self, model: SlotAutoencoder, image: UInt8[Array, "height width 3"], training: Training
    ) -> Float[Array, ""]:
        for_slots, for_pixels = jax.random.split(training.key)
        slots = model(image, jax.random.normal(for_slots, model.slot_shape))[-1].slots
        slots = jnp.where(training.progress < self.held, jax.lax.stop_gradient(slots), slots)

        colours = image.reshape(-1, RGB) / BRIGHTEST
        chances = pixel_chances(colours)
        drawn = jax.random.choice(for_pixels, len(colours), (self.pixels,), p=chances)
        errors = cast(PointwiseDecoder, model.decoder).squared_errors(slots, drawn, colours[drawn].T)
        return jnp.mean(errors / (len(colours) * chances[drawn]))

    def __call__(
        self, model: SlotAutoencoder, images: UInt8[Array, "batch height width 3"], training: Training
    ) -> tuple[Float[Array, ""], dict]:
        def of_image(image: Array, key: PRNGKeyArray) -> Float[Array, ""]:
            return self.of_image(model, image, Training(key, training.progress))

        return jax.vmap(of_image)(images, jax.random.split(training.key, len(images))).mean(), {}


class FeatureLoss(StableLoss):
    """How badly slots redraw a backbone's features, on a sample of the cells that a batch shares."""

    sampled: int

    def __call__(
        self, model: FeatureAutoencoder, cells: Float[Array, "batch down across components"], training: Training
    ) -> tuple[Float[Array, ""], dict]:
        for_cells, for_slots = jax.random.split(training.key)
        chosen = jax.random.permutation(for_cells, cells.shape[1] * cells.shape[2])[: self.sampled]
        return jax.vmap(model.loss, (0, None, 0))(cells, chosen, jax.random.split(for_slots, len(cells))).mean(), {}


def whole_image_batches(
    images: UInt8[np.ndarray, "n height width 3"],
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
) -> UInt8[np.ndarray, "steps batch height width 3"]:
    """Random images, for a loss that draws its own pixels."""
    return images.take(rng.integers(len(images), size=(len(progress), size)), axis=0)


def _all_but_the_decoder(model: SlotAutoencoder) -> tuple[eqx.Module, eqx.Module]:
    return model.features, model.slot_attention


def pretrain(
    settings: Pretraining,
    journal: Journal | None = None,
    watch: Callable[[Any, int], dict[str, float]] | None = None,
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
    if settings.sampled_pixels:
        loss = SampledLoss(settings.sampled_pixels, settings.held)
        batches = partial(whole_image_batches, images)
    elif settings.local:
        loss = RedrawingLoss(settings.pixel_stride)
        batches = picture_batches(images, settings.pixel_stride)
    else:
        loss = reconstruction_loss
        batches = partial(image_batches, images, settings.pixel_stride, slot_shape=model.slot_shape)
    return fit(model, loss, batches, settings.schedule, settings.seed, journal, watch)
