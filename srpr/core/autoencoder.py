"""Slot Attention between a feature map and a decoder (section 2.1): image → feature map → slots → image.

Pretraining trains all three to reconstruct images. After that they are frozen, and a reasoner reads `objects`.
"""

import zlib
from math import prod
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt8

from srpr.checks.errors import SrprError
from srpr.checks.pixels import as_pixels
from srpr.core.batching import in_batches
from srpr.core.decoders import BroadcastDecoder, Decoder, PointwiseDecoder, unexplained_share
from srpr.core.layers import coordinates, height_and_width
from srpr.core.sizes import ITERATIONS, SLOT_WIDTH, SLOTS, EncoderSizes
from srpr.core.slot_attention import Binding, FeatureMap, Pixels, SlotAttention

Images = UInt8[np.ndarray, "n height width 3"]
MAX_RESULT_BYTES = 8 * 2**30  # of one call of `segment`
CHECKED_IMAGES = 50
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


class SlotAutoencoder(eqx.Module):
    """A feature map, a Slot Attention and a decoder. By default all three are the paper's, with Table 3's sizes.

    Args:
        side: The images' side in pixels, or their height and width.
        slots: How many slots there are.
        slot_width: The width of a slot.
        iterations: How many times the slots compete.
        features: A `FeatureMap` to use in place of Table 3's.
        decoder: A decoder to use in place of a `BroadcastDecoder`.
        earlier_gradient: Scales the gradient that an iteration passes back to the one before.
        key: Draws the first weights.
    """

    features: FeatureMap
    slot_attention: SlotAttention
    decoder: BroadcastDecoder | PointwiseDecoder | Decoder
    earlier_gradient: float = eqx.field(static=True)
    slot_shape: tuple[int, int] = eqx.field(static=True)  # how many slots, and how wide
    image_shape: tuple[int, int] = eqx.field(static=True)

    def __init__(
        self,
        side: int | tuple[int, int],
        slots: int = SLOTS,
        slot_width: int = SLOT_WIDTH,
        iterations: int = ITERATIONS,
        *,
        features: FeatureMap | None = None,
        decoder: Decoder | None = None,
        earlier_gradient: float = 1.0,
        key: PRNGKeyArray,
    ) -> None:
        for_features, for_slots, for_decoder = jax.random.split(key, 3)
        self.features = features or FeatureMap(octaves=0, sizes=EncoderSizes(slot_width=slot_width), key=for_features)
        self.slot_attention = SlotAttention(width=slot_width, iterations=iterations, key=for_slots)
        self.decoder = decoder or BroadcastDecoder(side, slot_width, key=for_decoder)
        self.earlier_gradient = earlier_gradient
        self.slot_shape = (slots, slot_width)
        self.image_shape = height_and_width(side)

    def __call__(self, image: UInt8[Array, "height width 3"], noise: Float[Array, "slots slot_width"]) -> list[Binding]:
        """The slots and their attention after each iteration. `noise` is standard normal, and draws the first slots."""
        return self.slot_attention(self.features(image), noise, self.earlier_gradient)

    def reconstruct(
        self, image: UInt8[Array, "height width 3"], noise: Float[Array, "slots slot_width"]
    ) -> Float[Array, "height width 3"]:
        """The image as its slots draw it. Pretraining minimises the squared error between this and `image / 255`."""
        slots = self(image, noise)[-1].slots
        return self.decoder(slots).image().T.reshape(image.shape)

    def loss(
        self,
        image: UInt8[Array, "height width 3"],
        noise: Float[Array, "slots slot_width"],
        pixels: Pixels,
        progress: Float[Array, ""],
    ) -> Float[Array, ""]:
        """The decoder's loss on `pixels`, which may be only some rows and columns of the image."""
        return self.decoder.loss(self._scored_slots(image, noise, pixels), pixels, progress)

    def _scored_slots(self, image: Array, noise: Array, pixels: Pixels) -> Float[Array, "slots slot_width"]:
        return self.slot_attention(self.features.for_loss(image, pixels), noise, self.earlier_gradient)[-1].slots

    def segment(
        self, images: ArrayLike, seed: int = 0, iteration: int | None = None, by_row: bool = False
    ) -> Segmentation:
        """Slots, masks, attention and the reconstructed images.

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
