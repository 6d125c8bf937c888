"""Pretraining Slot Attention to reconstruct images under a squared error (Appendix C.1.1).

It sees images alone, with no labels and no masks. Read `pretrain_slots` first. The rest lets the loss look at only
some pixels of each image, which a CPU needs.
"""

from functools import partial
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, UInt8

from srpr.checks.pixels import BRIGHTEST
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.convolution import RGB
from srpr.core.decoders import PointwiseDecoder
from srpr.core.loop import Journal, StableLoss, Watch, fit
from srpr.core.priors import Training
from srpr.core.schedule import Curve, Schedule
from srpr.core.sizes import SLOT_WIDTH, SLOTS
from srpr.core.slot_attention import Pixels

_LEAST_STANDING_OUT = 1e-8  # so that a blank image's pixels are drawn evenly
Batch = tuple[UInt8[np.ndarray, "*batch height width 3"], Float[np.ndarray, "*batch slots slot_width"], Pixels]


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


def whole_image_batches(
    images: UInt8[np.ndarray, "n height width 3"],
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
) -> UInt8[np.ndarray, "steps batch height width 3"]:
    """Random images, for a loss that draws its own pixels."""
    return images.take(rng.integers(len(images), size=(len(progress), size)), axis=0)


def pretrain_slots(
    model: SlotAutoencoder,
    images: UInt8[np.ndarray, "n height width 3"],
    schedule: Schedule,
    seed: int = 0,
    *,
    pixel_stride: int = 1,
    sampled: SampledLoss | None = None,
    journal: Journal | None = None,
    watch: Watch | None = None,
) -> tuple[SlotAutoencoder, Curve]:
    """Train an autoencoder, and return it with its learning curve. By default the loss sees every pixel.

    Args:
        model: The autoencoder.
        images: What it learns to reconstruct.
        schedule: The optimiser, its learning rates, the batch size and the number of steps.
        seed: Decides the batches and the first slots.
        pixel_stride: The loss sees one row and one column in this many. A `BroadcastDecoder` needs them all.
        sampled: A loss on single pixels, to use instead. It needs a `PointwiseDecoder`.
        journal: Keeps checkpoints, from which an interrupted run carries on.
        watch: Takes the model and the step after each 50 steps, and returns more measures for the curve.
    """
    if sampled:
        return fit(model, sampled, partial(whole_image_batches, images), schedule, seed, journal, watch)
    batches = partial(image_batches, images, pixel_stride, slot_shape=model.slot_shape)
    return fit(model, reconstruction_loss, batches, schedule, seed, journal, watch)
