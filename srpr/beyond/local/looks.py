"""Reading an object's looks off the pixels that a slot holds, and drawing it again from them."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from srpr.beyond.local.frames import KNOTS, Frames, Windows
from srpr.checks.errors import SrprError
from srpr.core.layers import MLP, Linear

_LEAST_WIDTH = 8
_CODE_SCALE = 3  # codes are trained against noise of variance 1, and come out about this large
_SHAPE_GAIN = 20  # of the first weights, so that the first codes stand out from that noise
_PATTERN_GAIN = 60
_SHAPE_HIDDEN = (128, 128)
_PATTERN_HIDDEN = (32,)
_SUREST = 4  # a drawn shape moves the log-odds of a pixel by no more than this


class Looks(NamedTuple):
    """What objects look like, wherever they are. `pattern` is how their pixels depart from their mean `colour`."""

    colour: Float[Array, "slots 3"]
    shape: Float[Array, "slots shape_width"]
    pattern: Float[Array, "slots pattern_width"]

    def vectors(self) -> Float[Array, "slots slot_width"]:
        """All three in a row, each from about -1 to 1."""
        return jnp.concatenate([2 * self.colour - 1, self.shape / _CODE_SCALE, self.pattern / _CODE_SCALE], axis=1)


def widths_of_looks(width: int) -> dict[str, int]:
    """How many of a slot's `width` numbers each part of its looks takes, in their order."""
    if width < _LEAST_WIDTH:
        raise SrprError(f"An object's looks need a slot_width of at least {_LEAST_WIDTH}, not {width}.")
    pattern = width // 4
    return {"colour": 3, "shape": width - 3 - pattern, "pattern": pattern}


def object_rows(
    looks: Looks, places: Float[Array, "slots 2"], present: Bool[Array, " slots"], image_shape: tuple[int, ...]
) -> Float[Array, "slots slot_width+3"]:
    """What a reasoner reads: looks, a 1 for presence, and x and y from -1 to 1. An absent object is all zeros."""
    last_pixel = jnp.maximum(1, jnp.array(image_shape[::-1]) - 1)
    rows = jnp.concatenate([looks.vectors(), jnp.ones((len(places), 1)), 2 * places / last_pixel - 1], axis=1)
    return jnp.where(present[:, None], rows, 0)


class Reader(eqx.Module):
    """Centre each frame on the pixels that its slot holds, and read them at the knots, through a linear map.

    Being linear, it also tells apart objects of a kind that it has never seen.
    """

    shape: Linear
    pattern: Linear

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        for_shape, for_pattern = jax.random.split(key)
        widths = widths_of_looks(width)
        self.shape = Linear(KNOTS**2, widths["shape"], gain=_SHAPE_GAIN, key=for_shape)
        self.pattern = Linear(3 * KNOTS**2, widths["pattern"], bias=False, gain=_PATTERN_GAIN, key=for_pattern)

    def __call__(self, frames: Frames, held: Windows, pixels: list[Windows], size: float) -> tuple[Frames, Looks]:
        shares = held / (held.sum((1, 2), keepdims=True) + 1e-6)
        frames = frames.centred_on(shares)
        means = [(shares * plane).sum((1, 2), keepdims=True) for plane in pixels]
        outline = frames.read(held, size)
        departures = [frames.read(held * (plane - mean), size) for plane, mean in zip(pixels, means, strict=True)]

        slots = len(held)
        colour = jnp.stack(means, axis=1).reshape(slots, 3)
        shape = self.shape(outline.reshape(slots, -1))
        pattern = self.pattern(jnp.stack(departures, axis=1).reshape(slots, -1))
        return frames, Looks(colour, shape, pattern)


def _starting_blank(sizes: list[int], scale: float, key: PRNGKeyArray) -> MLP:
    """An MLP whose first outputs are near zero."""
    mlp = MLP(sizes, key=key)
    last = mlp.layers[-1]
    return eqx.tree_at(lambda network: network.layers[-1].weight, mlp, scale * last.weight)


class Painter(eqx.Module):
    """From an object's looks back to its pixels, in its frame."""

    shape: MLP
    pattern: MLP

    def __init__(self, width: int, *, key: PRNGKeyArray) -> None:
        for_shape, for_pattern = jax.random.split(key)
        widths = widths_of_looks(width)
        self.shape = _starting_blank([widths["shape"], *_SHAPE_HIDDEN, KNOTS**2], 0.03, for_shape)
        self.pattern = _starting_blank([widths["pattern"], *_PATTERN_HIDDEN, 3 * KNOTS**2], 0.003, for_pattern)

    def outline(self, frames: Frames, looks: Looks) -> Windows:
        """Log-odds that are positive where the object's shape covers a pixel, and negative elsewhere."""
        return _SUREST * jnp.tanh(frames.draw(self.shape(looks.shape).reshape(-1, KNOTS, KNOTS)))

    def colours(self, frames: Frames, looks: Looks) -> list[Windows]:
        """The red, green and blue of each pixel."""
        departures = self.pattern(looks.pattern).reshape(-1, 3, KNOTS, KNOTS)
        return [looks.colour[:, channel, None, None] + frames.draw(departures[:, channel]) for channel in range(3)]
