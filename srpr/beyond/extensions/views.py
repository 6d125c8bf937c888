"""`spatial_bias` and `recursion`: one reasoner, applied to several views of a scene (the paper's Appendix B.1).

A view moves objects between the cells of the Relations Game's grid, and leaves their looks alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from srpr.beyond.extensions.base import Extension, Host, Module, needs_encoder
from srpr.core.priors import Training

_HALF_CELL = 0.35  # where positions run from -1 to 1
LINES = (-1, 0, 1)  # the grid's columns from left to right, or its rows from top to bottom


class View(NamedTuple):
    """Each object's column and row, as -1, 0 or 1, and whether the view shows it."""

    column: Float[Array, " objects"]
    row: Float[Array, " objects"]
    shown: Bool[Array, " objects"]


Move = Callable[[View], list[View]]


def each_line(view: View) -> list[View]:
    """`spatial_bias`: each column, slid to the middle, then each row, turned upright and slid there too."""
    columns = [View(0 * view.column, view.row, view.shown & (view.column == line)) for line in LINES]
    rows = [View(0 * view.row, view.column, view.shown & (view.row == line)) for line in LINES]
    return columns + rows


def each_turn(view: View) -> list[View]:
    """`recursion`: three times over, each object takes the place below it, and the lowest goes to the top."""
    turns = []
    for turn in range(len(LINES)):
        from_top = (view.row + 1 + turn) % len(LINES)
        turns.append(view._replace(row=from_top - 1))
    return turns


def views(positions: Float[Array, "objects 2"], present: Bool[Array, " objects"], moves: Sequence[Move]) -> View:
    """Every view that the moves make, one after the other, stacked on a first axis."""
    side = jnp.sign(positions)
    is_off_centre = jnp.abs(positions) > _HALF_CELL
    column, row = (side * is_off_centre).T
    made = [View(column, row, present)]
    for move in moves:
        made = [new for view in made for new in move(view)]
    return jax.tree.map(lambda *parts: jnp.stack(parts), *made)


class ViewEncoder(eqx.Module):
    """Encodes each view. A row of its input holds x and y at `position`, and is all zeros if there is no object."""

    encoder: Callable[..., Float[Array, "objects features"]]
    moves: tuple[Move, ...] = eqx.field(static=True)
    position: int = eqx.field(static=True)

    def __call__(self, rows: Float[Array, "objects properties"]) -> Float[Array, "views shown features"]:
        x = self.position
        y = self.position + 1
        positions = rows[:, x : y + 1]
        present = (rows != 0).any(-1)
        seen = views(positions, present, self.moves)
        if each_line in self.moves:  # a line holds three objects, and leaving out the other rows halves the work
            _, kept = jax.lax.top_k(seen.shown.astype(int), len(LINES))
            rows = rows[kept]
            seen = View._make(jnp.take_along_axis(part, kept, axis=1) for part in seen)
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


class _Views(Extension):
    """Several of these share one `ViewEncoder`, which makes their moves one after the other."""

    brings: ClassVar[tuple[str, ...]] = ("truth_values",)
    depth: ClassVar[int] = 1
    move: ClassVar[Move]
    views: ClassVar[int]  # how many views the move makes of each one

    def problem(self, host: Host) -> str | None:
        on_grid = all(task.dataset and task.dataset.grid_scenes for task in host.tasks)
        if host.encoder.position and (not on_grid or "bypass" in host.settings.extensions):
            return "moves slots about the Relations Game's grid. It fits neither soc nor bypass, nor a task of your own"
        return needs_encoder(host, "sa", "gt")

    def encoder(self, encoder: Module, host: Host) -> Module:
        move = type(self).move
        if isinstance(encoder, ViewEncoder):
            return replace(encoder, moves=(*encoder.moves, move))
        assert host.encoder.position
        return ViewEncoder(encoder, (move,), host.encoder.position(host.settings.recipe))

    def reasoner(self, reasoner: Module, outputs: int, key: PRNGKeyArray) -> tuple[Module, int]:
        wrapped = reasoner if isinstance(reasoner, EachView) else EachView(reasoner)
        return wrapped, self.views * outputs


class SpatialBias(_Views):
    """It has no options."""

    move: ClassVar[Move] = each_line
    views: ClassVar[int] = 2 * len(LINES)


class Recursion(_Views):
    """It has no options."""

    move: ClassVar[Move] = each_turn
    views: ClassVar[int] = len(LINES)
