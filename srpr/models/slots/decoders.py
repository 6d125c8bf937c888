"""From slots back to an image. Only pretraining learns from a decoder.

The two spatial-broadcast decoders learn on squared error, and are told nothing of what objects or backgrounds look
like. The sprite decoder, of the `cpu` profile, is told that objects are small, of one colour, and on black.
"""

from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt8

from srpr.models.convolution import RGB
from srpr.models.layers import MLP, RELU_GAIN, Linear, as_weight, host_rng
from srpr.models.slots.slot_attention import Pixels, position_features, positions
from srpr.settings.schema import Pointwise, SpriteLoss
from srpr.settings.sizes import SLOT_WIDTH

_FAINTEST = 1e-3  # a variance


class Drawing(NamedTuple):
    """Each slot's picture, and its mask. The masks sum to 1 over slots."""

    masks: Float[Array, "slots pixels"]
    colours: Float[Array, "slots 3 pixels"]

    def image(self) -> Float[Array, "3 pixels"]:
        return (self.masks[:, None] * self.colours).sum(0)


def unexplained_share(
    images: UInt8[np.ndarray, "n height width 3"], redrawn: Float[np.ndarray, "n height width 3"]
) -> float:
    """The squared error of `redrawn`, as a share of that of each image's mean colour. Blank images count as faint."""
    colours = images / np.float32(255)
    variance = colours.var(axis=(1, 2)).mean()
    return float(np.mean((redrawn - colours) ** 2) / max(variance, _FAINTEST))


_COLOUR_SCALE = 0.2  # small first colours let slots bind to objects, and not to regions of the image
_OUTPUTS = RGB + 1  # at each pixel, a slot draws a colour and then the logit of its mask
_CHANNELS = 32
_COLOUR_RANGE = 2  # Locatello's colours run from -1 to 1


class BroadcastDecoder(eqx.Module):
    """Locatello's decoder: a slot is copied to every pixel, and four convolutions turn it into colour and mask."""

    PIXELS_AT_ONCE: ClassVar[int] = 20_000

    position: Linear
    kernels: list[Float[Array, "size size inputs outputs"]]
    biases: list[Float[Array, " outputs"]]
    side: int = eqx.field(static=True)

    def __init__(self, side: int, width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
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
        self.side = side

    def __call__(self, slots: Float[Array, "slots slot_width"]) -> Drawing:
        x = slots[:, None] + self.position(jnp.asarray(positions(self.side, octaves=0)))
        x = x.reshape(len(slots), self.side, self.side, -1)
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
    """A spatial-broadcast decoder with 1×1 layers. Each pixel is drawn alone, so the loss can sample a few."""

    PIXELS_AT_ONCE: ClassVar[int] = 10_000

    slot: Linear
    position: Linear
    mlp: MLP
    shape: tuple[int, int] = eqx.field(static=True)
    octaves: int = eqx.field(static=True)

    def __init__(self, shape: tuple[int, int], sizes: Pointwise, width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.slot = Linear(width, sizes.widths[0], key=keys[0])
        self.position = Linear(
            position_features(sizes.octaves), sizes.widths[0], bias=False, gain=RELU_GAIN, key=keys[1]
        )
        self.mlp = MLP([*sizes.widths, _OUTPUTS], key=keys[2])
        self.shape = shape
        self.octaves = sizes.octaves

    @property
    def side(self) -> int:
        """The height of what it draws."""
        return self.shape[0]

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


_KNOTS = np.linspace(-1.2, 1.2, 8, dtype=np.float32)  # a sprite's grid, in units of its radius
_RADIUS = 5  # pixels, before the slot's own scaling
_HIDDEN = 128
_POSE = 4 + RGB  # x, y, scale, presence and a colour
_POSE_GAIN = 0.1
_SPRITE_GAIN = 0.01
_LOGIT_SCALE = 3  # of a sprite's grid and of its presence
_SLOPE = 4  # log-odds lost per radius, far from a sprite's centre
_MID_GREY = 0.5

_MAX_LOGIT = 20  # keeps exp from overflowing
_OUTLIERS_PACE = 3  # the allowance for outliers is whole after a third of training
_FIRST_LOG_OUTLIERS = -15  # and starts from this
_COSTS_PACE = 2  # both costs are whole after half of training
_LEAST_AREA = 0.25  # pixels. Without it, the root of an unused slot's area would have an infinite gradient
_LOSS_UNIT = 100  # nats


class SpriteDecoder(eqx.Module):
    """Each slot names a place, a size, a colour and an 8×8 sprite, which is pasted on black.

    The network runs once per slot instead of once per pixel, and a shape learned in one place is known in all.
    """

    PIXELS_AT_ONCE: ClassVar[int] = 300_000  # over the scenes of a batch, when it draws them whole

    trunk: MLP
    pose: Linear
    sprite: Linear
    side: int = eqx.field(static=True)
    terms: SpriteLoss = eqx.field(static=True)

    def __init__(self, side: int, terms: SpriteLoss, width: int = SLOT_WIDTH, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.trunk = MLP([width, _HIDDEN, _HIDDEN], key=keys[0])
        self.pose = Linear(_HIDDEN, _POSE, gain=_POSE_GAIN, key=keys[1])
        self.sprite = Linear(_HIDDEN, len(_KNOTS) ** 2, gain=_SPRITE_GAIN, key=keys[2])
        self.side = side
        self.terms = terms

    def paste(
        self, slots: Float[Array, "slots slot_width"], rows: Float[Array, " rows"], columns: Float[Array, " columns"]
    ) -> tuple[Float[Array, "slots pixels"], Float[Array, "slots 3"]]:
        """Each slot's log-odds against the background at each pixel, and its colour."""
        hidden = jax.nn.relu(self.trunk(slots))
        x, y, scale, presence, colour = jnp.split(self.pose(hidden), [1, 2, 3, 4], axis=-1)
        sprites = _LOGIT_SCALE * self.sprite(hidden).reshape(len(slots), len(_KNOTS), len(_KNOTS))

        def along(
            pixels: Float[Array, " n"], centre: Float[Array, "slots 1"]
        ) -> tuple[Float[Array, "slots knots n"], Float[Array, "slots 1 n"]]:
            """On one axis: how near each pixel is to each knot, and a slope by which a far object pulls a slot over."""
            from_centre = pixels - (self.side - 1) / 2 * (1 + centre)
            radius = _RADIUS * jnp.exp(jnp.tanh(scale) / 2)
            offset = from_centre / radius
            from_knots = (offset[:, None] - _KNOTS[:, None]) / (_KNOTS[1] - _KNOTS[0])
            nearness = jnp.exp(-(from_knots**2))
            slope = _SLOPE * (1 - jnp.sqrt(1 + offset[:, None] ** 2))
            return nearness, slope

        down, slope_down = along(rows, y)
        across, slope_across = along(columns, x)
        # The log-odds are sprite + presence + both slopes, computed as one product of row terms and column terms.
        presence_and_slope = _LOGIT_SCALE * presence[:, None] + slope_down
        by_row = jnp.concatenate([down, presence_and_slope, jnp.ones_like(slope_down)], axis=1)
        by_column = jnp.concatenate([sprites @ across, jnp.ones_like(slope_across), slope_across], axis=1)
        logits = (by_row.mT @ by_column).reshape(len(slots), -1)
        return logits, _MID_GREY + colour

    def __call__(self, slots: Float[Array, "slots slot_width"]) -> Drawing:
        line = jnp.arange(self.side, dtype=float)
        logits, colours = self.paste(slots, line, line)
        covered = jax.nn.sigmoid(jax.nn.logsumexp(logits, axis=0))
        return Drawing(jax.nn.softmax(logits, axis=0), colours[:, :, None] * covered)

    def loss(
        self, slots: Float[Array, "slots slot_width"], pixels: Pixels, progress: Float[Array, ""]
    ) -> Float[Array, ""]:
        """The image's negative log-likelihood under a mixture of black and the slots, with three additions.

        `outliers` caps the cost of a missed pixel, so that missed objects do not drown the gradient on shapes.
        `slot_cost` charges each slot the root of its area, so one slot is cheaper than two for an object.
        `overlap_cost` charges for pixels that slots share. All three fade in, or slots give up on some colours.
        """
        logits, colours = self.paste(slots, pixels.rows, pixels.columns)
        logits = jnp.minimum(logits, _MAX_LOGIT)
        squared_error = sum((pixels.colours[c] - colours[:, c, None]) ** 2 for c in range(RGB))
        fits = jnp.exp(logits - squared_error * (0.5 / self.terms.colour_noise**2))  # one per slot and pixel
        total_odds = 1 + jnp.exp(logits).sum(0)  # the black background has odds of 1

        early = jnp.maximum(0, 1 - _OUTLIERS_PACE * progress)
        by_slots = fits.sum(0)
        by_outliers = total_odds * self.terms.outliers ** (1 - early) * jnp.exp(_FIRST_LOG_OUTLIERS * early)
        explained = by_slots + by_outliers
        is_lit = sum(pixels.colours[c] for c in range(RGB)) > 0
        area = self.side**2 / len(total_odds)  # of the image, for each pixel that is scored
        surprise = area * jnp.log(total_odds / jnp.where(is_lit, explained, 1)).sum()

        to_share = is_lit / explained  # turns a slot's fit into its share of a pixel
        slot_areas = area * (fits * to_share).sum(1)
        slot_use = jnp.sqrt(_LEAST_AREA + slot_areas).sum()
        every_pair = area * ((fits.sum(0) * to_share) ** 2).sum()
        each_with_itself = area * ((fits * to_share) ** 2).sum()
        overlap = every_pair - each_with_itself
        costs = self.terms.slot_cost * slot_use + self.terms.overlap_cost * overlap
        return (surprise + jnp.minimum(1, _COSTS_PACE * progress) * costs) / _LOSS_UNIT
