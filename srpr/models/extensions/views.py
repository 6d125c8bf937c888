"""`spatial_bias` and `recursion`: one reasoner, applied to several views of a scene (the paper's Appendix B.1).

A view moves objects between the cells of the Relations Game's grid, and leaves their looks alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from srpr.models.attention import Training

_HALF_CELL = 0.35  # where positions run from -1 to 1


class View(NamedTuple):
    """Each object's column and row, as -1, 0 or 1, and whether the view shows it."""

    column: Float[Array, " objects"]
    row: Float[Array, " objects"]
    shown: Bool[Array, " objects"]


Move = Callable[[View], list[View]]


def each_line(view: View) -> list[View]:
    """`spatial_bias`: each column, slid to the middle, then each row, turned upright and slid there too."""
    return [
        View(0 * across, along, view.shown & (across == line))
        for across, along in ((view.column, view.row), (view.row, view.column))
        for line in (-1, 0, 1)
    ]


def each_turn(view: View) -> list[View]:
    """`recursion`: three times over, each object takes the place below it, and the lowest goes to the top."""
    return [view._replace(row=(view.row + 1 + turn) % 3 - 1) for turn in range(3)]


def views(positions: Float[Array, "objects 2"], present: Bool[Array, " objects"], moves: Sequence[Move]) -> View:
    """Every view that the moves make, one after the other, stacked on a first axis."""
    column, row = (jnp.sign(positions) * (jnp.abs(positions) > _HALF_CELL)).T
    made = [View(column, row, present)]
    for move in moves:
        made = [new for view in made for new in move(view)]
    return jax.tree.map(lambda *parts: jnp.stack(parts), *made)


class ViewEncoder(eqx.Module):
    """Encodes each view. A row of its input holds x and y at `position`, and is all zeros if there is no object."""

    encoder: Callable[..., Float[Array, "objects features"]]
    moves: tuple[Move, ...] = eqx.field(static=True)
    position: int = eqx.field(static=True)

    def __call__(self, rows: Float[Array, "objects properties"]) -> Float[Array, "views objects features"]:
        x, y = self.position, self.position + 1
        seen = views(rows[:, x : y + 1], (rows != 0).any(-1), self.moves)
        if each_line in self.moves:  # a line holds three objects, and leaving out the other rows halves the work
            kept = jax.lax.top_k(seen.shown.astype(int), 3)[1]
            rows, seen = rows[kept], View._make(jnp.take_along_axis(part, kept, axis=1) for part in seen)
        feature = jnp.arange(rows.shape[-1])
        moved = jnp.where(feature == x, seen.column[..., None], jnp.where(feature == y, seen.row[..., None], rows))
        return jax.vmap(self.encoder)(moved * seen.shown[..., None])


class EachView(eqx.Module):
    """The same reasoner on each view, with its outputs side by side."""

    reasoner: Callable[..., Float[Array, " outputs"]]

    def __call__(
        self, objects: Float[Array, "views objects features"], training: Training | None = None
    ) -> Float[Array, " views*outputs"]:
        if training is None:
            return jax.vmap(self.reasoner)(objects).ravel()
        keys = jax.random.split(training.key, len(objects))
        return jax.vmap(lambda view, key: self.reasoner(view, replace(training, key=key)))(objects, keys).ravel()
