"""Pretraining `local_sa` by redrawing. It sees images alone: no labels, no masks."""

from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from srpr.beyond.local.found import as_picture
from srpr.beyond.local.local_slots import LocalSlots
from srpr.core.loop import Batches, StableLoss
from srpr.core.priors import Training
from srpr.data.regions import salience


class Batch(NamedTuple):
    """Some rows and columns of some images, with their salience."""

    images: UInt8[np.ndarray, "*batch rows columns 3"]
    background: Float[np.ndarray, "*batch 3"]
    salient: Bool[np.ndarray, "*batch rows columns"]


class RedrawingLoss(StableLoss):
    """The mean of `LocalSlots.loss` over a batch, which holds every `stride`-th row and column."""

    stride: int = eqx.field(static=True)

    def __call__(self, model: LocalSlots, batch: Batch, training: Training) -> tuple[Float[Array, ""], dict]:
        pictures = jax.vmap(as_picture)(*batch)  # pyright: ignore[reportArgumentType]
        keys = jax.random.split(training.key, len(batch.images))
        return jax.vmap(model.loss, (0, None, 0))(pictures, self.stride, keys).mean(), {}


def _draw(
    whole: Batch, stride: int, rng: np.random.Generator, progress: Float[np.ndarray, " steps"], size: int
) -> Batch:
    down, across = (side // stride for side in whole.images.shape[1:3])
    top, left = rng.integers(stride, size=2)
    kept = np.s_[:, top : top + stride * down : stride, left : left + stride * across : stride]
    scenes = rng.integers(len(whole.images), size=(len(progress), size))
    return Batch(whole.images[kept][scenes], whole.background[scenes], whole.salient[kept][scenes])


def picture_batches(images: UInt8[np.ndarray, "n height width 3"], stride: int) -> Batches:
    """Random batches of the images, thinned to every `stride`-th row and column from a random offset."""
    return partial(_draw, Batch(images, *salience(images)), stride)
