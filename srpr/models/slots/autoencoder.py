"""Slot Attention between its feature map and a decoder: the model that pretraining trains."""

import warnings
import zlib
from math import prod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt8

from srpr.data.pixels import as_pixels
from srpr.data.tasks import DATASETS, generate
from srpr.errors import SrprError, SrprWarning
from srpr.models.batching import in_batches
from srpr.models.layers import coordinates
from srpr.models.slots.decoders import BroadcastDecoder, PointwiseDecoder, SpriteDecoder, unexplained_share
from srpr.models.slots.slot_attention import Binding, DenseFeatureMap, FeatureMap, Pixels, SlotAttention
from srpr.settings import Pretraining

Images = UInt8[np.ndarray, "n height width 3"]
MAX_RESULT_BYTES = 8 * 2**30  # of one call of `segment`
POOR_REDRAWING = 0.6  # the share of the images' variance that the slots leave unexplained
CHECKED_IMAGES = 50
_SAMPLED_IMAGES = 100
_FOREIGN = 0.8  # of the images' variance. Unseen shapes leave about half unexplained, and swapped colours nearly all
_TIMES_THE_USUAL = 3
_ENCODED_PIXELS_AT_ONCE = 600_000
_ENCODED_SCENES_AT_ONCE = 100


class Segmentation(NamedTuple):
    """What Slot Attention found. `masks` are the decoder's; they and `attention` sum to 1 over slots."""

    slots: Float[np.ndarray, "n slots slot_width"]
    masks: Float[np.ndarray, "n slots height width"]
    attention: Float[np.ndarray, "n slots cells_down cells_across"]
    reconstruction: Float[np.ndarray, "n height width 3"]


def check_masks_fit(shape: tuple[int, ...], planes: int) -> None:
    """Refuse to segment images of this shape, if that many planes of floats for each would take too much memory."""
    needed = np.float32().nbytes * prod(shape[:3]) * planes
    if needed > MAX_RESULT_BYTES:
        limit = f"{MAX_RESULT_BYTES / 2**30:.0f} GiB"
        raise SrprError(f"The masks of {shape[0]:,} images would pass {limit}. Segment them a part at a time.")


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


class SlotAutoencoder(eqx.Module):
    """image → feature map → slots → image.

    Args:
        settings: Its sizes, and which decoder it has.
        key: Draws the first weights.
        usual_error: The `unexplained_share` on the images that it was trained on, if they were a user's.
    """

    features: FeatureMap
    slot_attention: SlotAttention
    decoder: SpriteDecoder | BroadcastDecoder | PointwiseDecoder
    earlier_gradient: float = eqx.field(static=True)
    slot_shape: tuple[int, int] = eqx.field(static=True)  # how many slots, and how wide
    image_shape: tuple[int, int] = eqx.field(static=True)
    dataset: str = eqx.field(static=True)
    usual_error: float | None = eqx.field(static=True)

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray, usual_error: float | None = None) -> None:
        keys = jax.random.split(key, 3)
        width = settings.slot_width
        self.image_shape = settings.shape or DATASETS[settings.dataset].shape
        feature_map = DenseFeatureMap if settings.size == "big" else FeatureMap
        self.features = feature_map(settings.octaves, settings, key=keys[0])
        self.slot_attention = SlotAttention(width=width, iterations=settings.iterations, key=keys[1])
        if settings.pointwise:
            self.decoder = PointwiseDecoder(self.image_shape, settings.pointwise, width, key=keys[2])
        elif settings.sprites:
            self.decoder = SpriteDecoder(self.image_shape[0], settings.sprites, width, key=keys[2])
        else:
            self.decoder = BroadcastDecoder(self.image_shape[0], width, key=keys[2])
        self.earlier_gradient = settings.earlier_gradient
        self.slot_shape = (settings.slots, width)
        self.dataset = settings.dataset
        self.usual_error = usual_error

    def __call__(self, image: UInt8[Array, "height width 3"], noise: Float[Array, "slots slot_width"]) -> list[Binding]:
        return self.slot_attention(self.features(image), noise, self.earlier_gradient)

    def loss(
        self,
        image: UInt8[Array, "height width 3"],
        noise: Float[Array, "slots slot_width"],
        pixels: Pixels,
        progress: Float[Array, ""],
    ) -> Float[Array, ""]:
        """How badly the last iteration's slots redraw `pixels`."""
        return self.decoder.loss(self._scored_slots(image, noise, pixels), pixels, progress)

    def _scored_slots(self, image: Array, noise: Array, pixels: Pixels) -> Float[Array, "slots slot_width"]:
        return self.slot_attention(self.features.for_loss(image, pixels), noise, self.earlier_gradient)[-1].slots

    def segment(
        self, images: ArrayLike, seed: int = 0, iteration: int | None = None, by_row: bool = False
    ) -> Segmentation:
        """Slots, masks, attention and the redrawn images. It warns if these slots cannot redraw such images.

        Args:
            images: Of the size that it was trained on.
            seed: Together with an image's pixels, this draws its first slots.
            iteration: After how many rounds to look. The default is the last.
            by_row: Draw the first slots by an image's row in `images`, as the runs on generated scenes do.
        """
        last = self.slot_attention.iterations
        iteration = last if iteration is None else iteration
        if iteration not in range(1, last + 1):
            raise SrprError(f"iteration must be from 1 to {last}, not {iteration!r}.")
        images = self._checked(images)
        check_masks_fit(images.shape, planes=self.slot_shape[0] + 3)
        if not by_row and (problem := redrawing_problem(self, images)):
            warnings.warn(problem, SrprWarning, stacklevel=2)
        return self._segmented(images, self._noise(images, seed, by_row), iteration)

    def objects(
        self, images: ArrayLike, seed: int = 0, by_row: bool = False
    ) -> Float[np.ndarray, "n slots slot_width+2"]:
        """What a reasoner reads: each slot, with the centroid of its attention appended. See `segment`."""
        images = self._checked(images)
        size = int(np.clip(_ENCODED_PIXELS_AT_ONCE // prod(self.image_shape), 1, _ENCODED_SCENES_AT_ONCE))
        return in_batches(eqx.Partial(_located_slots, self), images, self._noise(images, seed, by_row), size=size)

    def redrawing_error(self, images: ArrayLike) -> float:
        """The share of the variance of the first few images that their slots leave unexplained."""
        some = self._checked(images)[:CHECKED_IMAGES]
        found = self._segmented(some, self._noise(some, 0, by_row=False), self.slot_attention.iterations)
        return unexplained_share(some, found.reconstruction)

    def noise_shape(self) -> tuple[int, ...]:
        """The shape of the noise that draws one scene's first slots."""
        return self.slot_shape

    def first_noise(self, n: int, seed: int) -> Float[np.ndarray, "n *draws slots slot_width"]:
        """What draws the first slots of `n` scenes, by their rows."""
        return np.random.default_rng(seed).standard_normal((n, *self.noise_shape()), np.float32)

    def _noise(self, images: Images, seed: int, by_row: bool) -> Float[np.ndarray, "n *draws slots slot_width"]:
        if by_row:
            return self.first_noise(len(images), seed)
        noise = np.empty((len(images), *self.noise_shape()), np.float32)
        for image, row in zip(images, noise, strict=True):
            np.random.default_rng([seed, zlib.crc32(image.tobytes())]).standard_normal(dtype=np.float32, out=row)
        return noise

    def _checked(self, images: ArrayLike) -> Images:
        pixels = as_pixels(images)
        if pixels.shape[1:3] != self.image_shape:
            height, width = self.image_shape
            raise SrprError(f"This Slot Attention reads images of shape (n, {height}, {width}, 3), not {pixels.shape}.")
        return pixels

    def _segmented(self, images: Images, noise: np.ndarray, iteration: int) -> Segmentation:
        size = np.clip(self.decoder.PIXELS_AT_ONCE // prod(self.image_shape), 1, self.features.SCENES_AT_ONCE)
        return in_batches(eqx.Partial(_segment, self, iteration), images, noise, size=int(size))


def _segment(model: SlotAutoencoder, iteration: int, image: Array, noise: Array) -> Segmentation:
    slots, attention = model(image, noise)[iteration - 1]
    drawing = model.decoder(slots)
    masks = drawing.masks.reshape(len(slots), *model.image_shape)
    picture = drawing.image().T.reshape(image.shape).clip(0, 1)
    maps = attention.reshape(len(slots), *model.features.map_shape(image.shape))
    return Segmentation._make([slots, masks, maps, picture])


def _located_slots(model: SlotAutoencoder, image: Array, noise: Array) -> Float[Array, "slots slot_width+2"]:
    slots, attention = model(image, noise)[-1]
    places = coordinates(*model.features.map_shape(image.shape))
    centroids = attention @ places / (attention.sum(1, keepdims=True) + 1e-8)
    return jnp.concatenate([slots, centroids], axis=-1)
