"""Spatial-broadcast decoders, which turn slots back into an image (Table 3's caption, and Appendix C.1.1).

Each slot draws a colour and a mask at every pixel, and the image is the sum of the colours, weighted by the masks.
Only pretraining uses a decoder. `BroadcastDecoder` is the paper's, and `PointwiseDecoder` is its cheaper form for a
CPU. Neither is told anything of what objects or backgrounds look like.
"""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from srpr.core.convolution import RGB
from srpr.core.layers import MLP, RELU_GAIN, Linear, as_weight, height_and_width, host_rng
from srpr.core.sizes import SLOT_WIDTH
from srpr.core.slot_attention import Pixels, position_features, positions

_LEAST_VARIANCE = 1e-3


class Drawing(NamedTuple):
    """Each slot's picture, and its mask. The masks sum to 1 over slots."""

    masks: Float[Array, "slots pixels"]
    colours: Float[Array, "slots 3 pixels"]

    def image(self) -> Float[Array, "3 pixels"]:
        """The whole picture: the slots' colours, weighted by their masks."""
        return (self.masks[:, None] * self.colours).sum(0)


class Decoder(Protocol):
    """What a `SlotAutoencoder` asks of its decoder."""

    PIXELS_AT_ONCE: ClassVar[int]  # how many it can draw in one batch, within the processor's cache

    def __call__(self, slots: Float[Array, "slots slot_width"]) -> Drawing:
        """What each slot draws, at every pixel."""
        ...

    def loss(
        self, slots: Float[Array, "slots slot_width"], pixels: Pixels, progress: Float[Array, ""]
    ) -> Float[Array, ""]:
        """How badly the slots reconstruct `pixels`, when this share of training is done."""
        ...


def unexplained_share(
    images: UInt8[np.ndarray, "n height width 3"], reconstructed: Float[np.ndarray, "n height width 3"]
) -> float:
    """The squared error, as a share of that of each image's mean colour. That of blank images has a floor."""
    colours = images / np.float32(255)
    variance = colours.var(axis=(1, 2)).mean()
    return float(np.mean((reconstructed - colours) ** 2) / max(variance, _LEAST_VARIANCE))


_COLOUR_SCALE = 0.2  # small first colours let slots bind to objects, and not to regions of the image
_OUTPUTS = RGB + 1  # at each pixel, a slot draws a colour and then the logit of its mask
_CHANNELS = 32
_COLOUR_RANGE = 2  # Locatello's colours run from -1 to 1


class BroadcastDecoder(eqx.Module):
    """Locatello's decoder: a slot is copied to every pixel, and four convolutions turn it into colour and mask.

    Args:
        side: The images' side in pixels, or their height and width.
        width: The width of a slot.
        key: Draws the first weights.
    """

    PIXELS_AT_ONCE: ClassVar[int] = 20_000

    position: Linear
    kernels: list[Float[Array, "size size inputs outputs"]]
    biases: list[Float[Array, " outputs"]]
    shape: tuple[int, int] = eqx.field(static=True)

    def __init__(self, side: int | tuple[int, int], width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
        for_position, for_kernels = jax.random.split(key)
        shapes = [
            (5, 5, width, _CHANNELS),
            (5, 5, _CHANNELS, _CHANNELS),
            (5, 5, _CHANNELS, _CHANNELS),
            (3, 3, _CHANNELS, _OUTPUTS),
        ]
        rng = host_rng(for_kernels)
        self.position = Linear(position_features(octaves=0), width, key=for_position)
        self.kernels = [as_weight(rng.normal(0, np.prod(shape[:3]) ** -0.5, shape)) for shape in shapes]
        self.biases = [as_weight(np.zeros(shape[-1])) for shape in shapes]
        self.shape = height_and_width(side)

    def __call__(self, slots: Float[Array, "slots slot_width"]) -> Drawing:
        x = slots[:, None] + self.position(jnp.asarray(positions(self.shape, octaves=0)))
        x = x.reshape(len(slots), *self.shape, -1)
        for depth, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            if depth > 0:
                x = jax.nn.relu(x)
            x = jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
            x += bias
        channels = x.reshape(len(slots), -1, _OUTPUTS).transpose(0, 2, 1)
        masks = jax.nn.softmax(channels[:, RGB], axis=0)
        return Drawing(masks, channels[:, :RGB])

    def loss(
        self, slots: Float[Array, "slots slot_width"], pixels: Pixels, progress: Float[Array, ""]
    ) -> Float[Array, ""]:
        """The mean squared error, over the whole image."""
        return jnp.mean((self(slots).image() - pixels.colours) ** 2)


class PointwiseDecoder(eqx.Module):
    """A spatial-broadcast decoder with 1×1 layers. Each pixel is drawn alone, so the loss can sample a few.

    Args:
        shape: The images' height and width.
        hidden: The widths of its hidden layers.
        octaves: How many sines and cosines of its position a pixel is given.
        width: The width of a slot.
        key: Draws the first weights.
    """

    PIXELS_AT_ONCE: ClassVar[int] = 10_000

    slot: Linear
    position: Linear
    mlp: MLP
    shape: tuple[int, int] = eqx.field(static=True)
    octaves: int = eqx.field(static=True)

    def __init__(
        self, shape: tuple[int, int], hidden: Sequence[int], octaves: int, width: int = SLOT_WIDTH, *, key: PRNGKeyArray
    ) -> None:
        keys = jax.random.split(key, 3)
        self.slot = Linear(width, hidden[0], key=keys[0])
        self.position = Linear(position_features(octaves), hidden[0], bias=False, gain=RELU_GAIN, key=keys[1])
        self.mlp = MLP([*hidden, _OUTPUTS], key=keys[2])
        self.shape = shape
        self.octaves = octaves

    def draw(self, slots: Float[Array, "slots slot_width"], places: Float[Array, "pixels features"]) -> Drawing:
        """Each slot's colour and mask at some places."""
        hidden = self.slot(slots)[:, None] + self.position(places)
        hidden = hidden.reshape(len(slots) * len(places), -1)
        for layer in self.mlp.layers:
            hidden = layer.on_many(jax.nn.relu(hidden))
        channels = hidden.reshape(len(slots), len(places), _OUTPUTS).transpose(0, 2, 1)
        masks = jax.nn.softmax(channels[:, RGB], axis=0)
        return Drawing(masks, _COLOUR_SCALE * channels[:, :RGB])

    def __call__(self, slots: Float[Array, "slots slot_width"]) -> Drawing:
        return self.draw(slots, jnp.asarray(positions(self.shape, self.octaves)))

    def loss(
        self, slots: Float[Array, "slots slot_width"], pixels: Pixels, progress: Float[Array, ""]
    ) -> Float[Array, ""]:
        """The mean squared error over the sampled pixels, on Locatello's scale."""
        sampled = (pixels.rows[:, None] * self.shape[1] + pixels.columns).astype(int).ravel()
        return jnp.mean(self.squared_errors(slots, sampled, pixels.colours))

    def squared_errors(
        self, slots: Float[Array, "slots slot_width"], sampled: Int[Array, " pixels"], colours: Float[Array, "3 pixels"]
    ) -> Float[Array, "3 pixels"]:
        """At some pixels, which are numbered in reading order and have these true colours."""
        places = jnp.asarray(positions(self.shape, self.octaves))[sampled]
        error = self.draw(slots, places).image() - colours
        return (_COLOUR_RANGE * error) ** 2
