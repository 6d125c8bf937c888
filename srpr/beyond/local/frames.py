"""A slot's own frame: a window of the image, and a small grid of knots that is centred on the slot."""

from math import ceil
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

RADIUS = 0.95  # of a frame
KNOTS = 13  # along each side of it
_KNOT_PLACES = np.linspace(-RADIUS, RADIUS, KNOTS, dtype=np.float32)
_SPACING = 2 * RADIUS / (KNOTS - 1)
_BY_WINDOW = jax.lax.ScatterDimensionNumbers((1, 2), (), (0, 1))

Windows = Float[Array, "slots rows columns"]
Grids = Float[Array, "slots knots knots"]


def _bumps(offsets: Float[Array, "slots pixels"]) -> Float[Array, "slots knots pixels"]:
    """How much of each pixel belongs to each knot. Inside the frame, a pixel's shares sum to about 1."""
    return jnp.exp(-(((offsets[:, None] - _KNOT_PLACES[:, None]) / _SPACING) ** 2)) / np.sqrt(np.pi)


class Frames(NamedTuple):
    """Each slot's window, and how far each of the window's rows and columns lies from the slot."""

    corners: Int[Array, "slots 2"]  # the first row and column, in pixels
    down: Float[Array, "slots rows"]
    across: Float[Array, "slots columns"]

    @classmethod
    def around(cls, places: Float[Array, "slots 2"], size: float, image_shape: tuple[int, ...]) -> "Frames":
        """Frames at some (x, y), in pixels, for objects that are `size` pixels wide. No window leaves the image."""
        reach = ceil(RADIUS * size)
        sides = np.minimum(2 * reach + 1, image_shape)
        nearest_pixels = jnp.round(places[:, ::-1]).astype(int)
        corners = jnp.clip(nearest_pixels - reach, 0, np.array(image_shape) - sides)
        down = corners[:, :1] + np.arange(sides[0]) - places[:, 1:]
        across = corners[:, 1:] + np.arange(sides[1]) - places[:, :1]
        return cls(corners, down / size, across / size)

    def places(self, size: float) -> Float[Array, "slots 2"]:
        """Each slot's (x, y), in pixels."""
        first_offsets = jnp.stack([self.across[:, 0], self.down[:, 0]], axis=1)
        return self.corners[:, ::-1] - size * first_offsets

    def centred_on(self, shares: Windows) -> "Frames":
        """The same windows, with each slot moved to the centroid of its `shares`, which sum to 1."""
        y = (shares.sum(2) * self.down).sum(1, keepdims=True)
        x = (shares.sum(1) * self.across).sum(1, keepdims=True)
        return Frames(self.corners, self.down - y, self.across - x)

    def squared_distances(self) -> Windows:
        """From each slot to each pixel of its window."""
        return self.down[:, :, None] ** 2 + self.across[:, None] ** 2

    def cut(self, plane: Shaped[Array, "height width"]) -> Shaped[Array, "slots rows columns"]:
        """Each slot's window of one plane of an image."""
        sides = (self.down.shape[1], self.across.shape[1])
        return jax.vmap(lambda corner: jax.lax.dynamic_slice(plane, corner, sides))(self.corners)

    def total(self, windows: Windows, image_shape: tuple[int, ...]) -> Float[Array, "height width"]:
        """The sum of all windows, each laid in its place."""
        return jax.lax.scatter_add(jnp.zeros(image_shape), self.corners, windows, _BY_WINDOW)

    def each(self, windows: Windows, image_shape: tuple[int, ...]) -> Float[Array, "slots height width"]:
        """Each window, laid in its place on a blank of its own."""
        return jax.vmap(jax.lax.dynamic_update_slice, (None, 0, 0))(jnp.zeros(image_shape), windows, self.corners)

    def winners(self, bids: Windows, image_shape: tuple[int, ...]) -> Windows:
        """1 where a slot's bid for a pixel is the highest, and 0 elsewhere. A tie goes to the earlier slot."""

        def highest(values: Windows) -> Windows:
            lowest = jnp.full(image_shape, -jnp.inf)
            return self.cut(jax.lax.scatter_max(lowest, self.corners, values, _BY_WINDOW))

        order = -np.arange(len(bids), dtype=np.float32)[:, None, None]
        first = highest(jnp.where(bids == highest(bids), order, -jnp.inf))
        return (first == order).astype(jnp.float32)

    def read(self, windows: Windows, size: float) -> Grids:
        """The mean of each window around each knot."""
        pixels_per_knot = (size * _SPACING) ** 2
        return _bumps(self.down) @ windows @ _bumps(self.across).mT / pixels_per_knot

    def draw(self, grids: Grids) -> Windows:
        """The way back: values at the knots, spread over each window's pixels."""
        return _bumps(self.down).mT @ grids @ _bumps(self.across)
