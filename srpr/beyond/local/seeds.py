"""Where the slots start: one after another, each on the densest salient place that no earlier slot has claimed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

COLOUR_TOLERANCE = 0.2  # pixels this near to a colour count as having it
LEAST_AREA = 0.03  # of an object, as a share of the square of the object size
_BLUR = 0.3  # the standard deviation over which salience is averaged
_REACH = 0.72  # a seed claims the pixels within this distance
_LEAST_UNCLAIMED = 0.35  # the share around a new seed; where less is left, it is the rim of an earlier object
_CENTRING_STEPS = 2
_SHADING = 0.88  # how much of a squared difference is forgiven, if it lies towards or away from the background
_FAINT = 0.01  # a colour whose squared contrast is below this has no clear direction

Plane = Float[Array, "*slots rows columns"]


class Picture(NamedTuple):
    """One image, as the slots see it. Colours run from 0 to 1."""

    colours: Float[Array, "3 height width"]
    background: Float[Array, " 3"]
    salient: Float[Array, "height width"]  # 1 or 0


class Seeds(NamedTuple):
    """The start of each slot. One that found nothing left to claim is not `present`."""

    places: Float[Array, "slots 2"]  # x and y, in pixels
    colours: Float[Array, "slots 3"]
    present: Bool[Array, " slots"]


def colour_distance(pixels: list[Plane], colour: Float[Array, "*slots 3"], background: Float[Array, " 3"]) -> Plane:
    """The squared distance of each pixel from a colour. Shading and soft edges, which fade it, count for little."""
    contrast = colour - background
    direction = contrast / ((contrast**2).sum(-1, keepdims=True) + _FAINT) ** 0.5
    differences = [plane - colour[..., channel, None, None] for channel, plane in enumerate(pixels)]
    red, green, blue = differences
    fading = sum(difference * direction[..., channel, None, None] for channel, difference in enumerate(differences))
    return red**2 + green**2 + blue**2 - _SHADING * fading**2


def _with_rim(plane: Float[Array, "height width"]) -> Float[Array, "height width"]:
    """A region, grown by one pixel."""
    padded = jnp.pad(plane, 1)
    above_or_below = jnp.maximum(padded[:-2, 1:-1], padded[2:, 1:-1])
    beside = jnp.maximum(padded[1:-1, :-2], padded[1:-1, 2:])
    return jnp.maximum(plane, jnp.maximum(above_or_below, beside))


def seeds(picture: Picture, slots: int, size: float, by_colour: bool) -> Seeds:
    """Start `slots` slots, on objects that are about `size` pixels wide. `by_colour`, each claims one colour only."""
    rows, columns = (np.arange(side, dtype=np.float32) / size for side in picture.salient.shape)
    pixels = list(picture.colours)

    def bell(offsets: Array | np.ndarray) -> Array:
        return jnp.exp(-0.5 * (offsets / _BLUR) ** 2)

    blur_down = bell(rows[:, None] - rows)
    blur_across = bell(columns[:, None] - columns)
    all_density = blur_down @ picture.salient @ blur_across

    def alike(colour: Float[Array, " 3"]) -> Array:
        if not by_colour:
            return jnp.ones_like(picture.salient, bool)
        return colour_distance(pixels, colour, picture.background) < COLOUR_TOLERANCE**2

    def near(place: Float[Array, " 2"]) -> Plane:
        return bell(rows - place[1])[:, None] * bell(columns - place[0])

    def next_seed(unclaimed: Plane, _: None) -> tuple[Plane, Seeds]:
        density = blur_down @ unclaimed @ blur_across
        score = density * unclaimed
        if not by_colour:
            score *= density > _LEAST_UNCLAIMED * all_density
        row = score.max(1).argmax()
        column = score[row].argmax()

        place = jnp.array([column, row]) / size
        colour = picture.colours[:, row, column]
        for _step in range(_CENTRING_STEPS):
            weights = unclaimed * alike(colour) * near(place)
            shares = weights / (weights.sum() + 1e-6)
            place = jnp.array([shares.sum(0) @ columns, shares.sum(1) @ rows])
            colour = picture.colours.reshape(3, -1) @ shares.ravel()

        around = alike(colour) * near(place)
        free_area = (unclaimed * around).sum()
        is_large = free_area > LEAST_AREA * size**2
        is_new = free_area > _LEAST_UNCLAIMED * (picture.salient * around).sum()
        present = (score[row, column] > 0) & is_large & is_new

        within_reach = (rows[:, None] - place[1]) ** 2 + (columns - place[0]) ** 2 < _REACH**2
        claimed = picture.salient * alike(colour)
        if by_colour:
            claimed = _with_rim(_with_rim(claimed))  # a soft edge has a colour of its own, but is no object
        return unclaimed * (1 - claimed * within_reach), Seeds(size * place, colour, present)

    return jax.lax.scan(next_seed, picture.salient, length=slots)[1]
