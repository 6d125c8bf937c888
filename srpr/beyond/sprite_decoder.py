"""A decoder far cheaper than the paper's, since it is told that objects are small, of one colour, and on black."""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.core.convolution import RGB
from srpr.core.decoders import Drawing
from srpr.core.layers import MLP, Linear
from srpr.core.sizes import SLOT_WIDTH
from srpr.core.slot_attention import Pixels
from srpr.settings.schema import SpriteLoss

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
