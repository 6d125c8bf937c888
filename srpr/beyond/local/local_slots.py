"""`local_sa`: slots start on salient places, and then read, draw and compete for pixels, each in its own frame."""

from copy import copy
from functools import partial
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray, UInt8

from srpr.beyond.local.found import Held, ObjectFinder, Outlined, check_room, most_certain_objects, seeds_in
from srpr.beyond.local.frames import Frames, Windows
from srpr.beyond.local.looks import Looks, Painter, Reader
from srpr.beyond.local.seeds import LEAST_AREA, Picture, colour_distance, seeds
from srpr.checks.arrays import pieces_of
from srpr.checks.errors import SrprError
from srpr.checks.pixels import as_pixels
from srpr.core.autoencoder import CHECKED_IMAGES
from srpr.core.decoders import unexplained_share
from srpr.core.layers import as_weight
from srpr.settings import Pretraining

_ODDS_AT_CENTRE = 3  # the log-odds that a slot covers its own place, before it has drawn anything
_FIRST_SPREAD = 0.28  # the standard deviation of the bell by which those odds fall off; training changes it
_COLOUR_SPREAD = 0.075  # and of the bell by which a pixel fits a slot's colour
_WORST_FIT = 1e-4  # of any colour, so that distance decides where no colour fits
_NO_SLOT = 1e-5  # the bid that leaves a pixel to no slot
_LEAST_WINNING_BID = 1e-7  # at the end, when each pixel goes whole to one slot
_COLOUR_COST = 4  # in the loss, for a squared error of 1
_PIXELS_PER_OBJECT = 100  # the loss weighs pixels as if an object's square held this many
_TRAINING_ITERATIONS = 3


def _one_for_each_region(
    frames: Frames, held: Windows, present: Bool[Array, " slots"], regions: Outlined, size: float
) -> tuple[Frames, Windows, Bool[Array, " slots"]]:
    """Hand free slots to the regions that the competition misses, which are tiny ones and lines, each of them whole."""
    slots = len(held)
    numbers = frames.cut(regions.numbers).reshape(slots, -1)
    overlaps = jax.vmap(partial(jnp.bincount, length=slots + 1))(numbers, held.reshape(slots, -1))
    lies_mostly_in = overlaps.argmax(1)[:, None] == 1 + np.arange(slots)  # slots down, and regions across
    stays = present & held.any((1, 2)) & ~(lies_mostly_in & regions.is_line).any(1)
    is_missed = regions.present & ~(stays[:, None] & lies_mostly_in).any(0)

    is_free = ~stays
    takes = (
        is_free[:, None] & is_missed & (is_free.cumsum()[:, None] == is_missed.cumsum())
    )  # the first takes the first
    moves = takes.any(1)
    taken = takes.argmax(1)
    at_regions = Frames.around(regions.centres[taken], size, regions.numbers.shape)
    frames = jax.tree.map(partial(jnp.where, moves[:, None]), at_regions, frames)

    numbers = frames.cut(regions.numbers)
    is_given_away = jnp.pad(takes.any(0) | regions.is_line, (1, 0))[numbers]
    held = jnp.where(moves[:, None, None], numbers == 1 + taken[:, None, None], held * ~is_given_away)
    return frames, held, stays | moves


class LocalSlots(ObjectFinder):
    """Seeded clustering of pixels, in which a slot bids with its own drawing of its object. It has no queries or keys.

    Args:
        settings: Its sizes, with `local` set.
        key: Draws the first weights.
        usual_error: The `unexplained_share` on the images that it was trained on.
    """

    reader: Reader
    painter: Painter
    log_spread: Float[Array, ""]
    by_colour: bool = eqx.field(static=True)
    iterations: int = eqx.field(static=True)
    dataset: str = eqx.field(static=True)
    usual_error: float | None = eqx.field(static=True)

    def __init__(self, settings: Pretraining, *, key: PRNGKeyArray, usual_error: float | None = None) -> None:
        assert settings.local
        for_reader, for_painter = jax.random.split(key)
        self.reader = Reader(settings.slot_width, key=for_reader)
        self.painter = Painter(settings.slot_width, key=for_painter)
        self.log_spread = as_weight(np.array(np.log(_FIRST_SPREAD)))
        self.slot_shape = (settings.slots, settings.slot_width)
        self.object_size = settings.local.object_size
        self.by_colour = settings.local.by_colour
        self.iterations = settings.iterations
        self.dataset = settings.dataset
        self.usual_error = usual_error

    def odds(self, frames: Frames, present: Bool[Array, " slots"], looks: Looks | None = None) -> Windows:
        """That each slot covers each pixel of its window: a bell around the slot, times its drawing, if it has one."""
        log_odds = _ODDS_AT_CENTRE - 0.5 * frames.squared_distances() * jnp.exp(-2 * self.log_spread)
        if looks is not None:
            log_odds += self.painter.outline(frames, looks)
        return present[:, None, None] * jnp.exp(log_odds)

    def attend(self, picture: Picture, size: float, iterations: int) -> tuple[Frames, Windows, Bool[Array, " slots"]]:
        """Let the slots compete for the salient pixels. Returns their frames, their last bids, and who is left."""
        image_shape = picture.salient.shape
        start = seeds(picture, self.slot_shape[0], size, self.by_colour)
        frames = Frames.around(start.places, size, image_shape)
        pixels = [frames.cut(plane) for plane in picture.colours]
        salient = frames.cut(picture.salient)

        def bids(odds: Windows, colours: Float[Array, "slots 3"]) -> Windows:
            if not self.by_colour:
                return salient * odds
            distance = colour_distance(pixels, colours, picture.background)
            return salient * odds * (jnp.exp(-0.5 * distance / _COLOUR_SPREAD**2) + _WORST_FIT)

        def iterate(state: tuple, _: None) -> tuple[tuple, None]:
            frames, bid, present = state
            attention = bid / (frames.cut(frames.total(bid, image_shape)) + _NO_SLOT)  # a softmax over slots
            present &= attention.sum((1, 2)) > 0.5 * LEAST_AREA * size**2
            frames, looks = self.reader(frames, attention, pixels, size)
            return (frames, bids(self.odds(frames, present, looks), looks.colour), present), None

        first = (frames, bids(self.odds(frames, start.present), start.colours), start.present)
        return jax.lax.scan(iterate, first, length=iterations)[0]

    def find(self, picture: Picture, regions: Outlined) -> Held:
        """After the last round each pixel goes whole to its highest bidder, so that equal objects get equal looks."""
        return self._find(picture, self.object_size, self.iterations, regions)

    def _find(self, picture: Picture, size: float, iterations: int, regions: Outlined | None = None) -> Held:
        frames, bid, present = jax.lax.stop_gradient(self).attend(picture, size, iterations)
        held = frames.winners(bid, picture.salient.shape) * (bid > _LEAST_WINNING_BID)
        if regions:
            frames, held, present = _one_for_each_region(frames, held, present, regions, size)
        frames, looks = self.reader(frames, held, [frames.cut(plane) for plane in picture.colours], size)
        return Held(frames, held, looks, present & held.any((1, 2)))

    def loss(self, picture: Picture, stride: int, key: PRNGKeyArray) -> Float[Array, ""]:
        """How badly the slots redraw a picture, of which it is shown every `stride`-th row and column.

        The codes for shape and pattern get noise, and cost their squared length, as in a variational autoencoder.
        So the painter learns the usual shapes, and a slot that holds a stray piece draws its object without it.
        """
        size = self.object_size / stride
        image_shape = picture.salient.shape
        frames, _, looks, present = self._find(picture, size, min(self.iterations, _TRAINING_ITERATIONS))
        for_shape, for_pattern = jax.random.split(key)
        noisy = looks._replace(
            shape=looks.shape + jax.random.normal(for_shape, looks.shape.shape),
            pattern=looks.pattern + jax.random.normal(for_pattern, looks.pattern.shape),
        )

        odds = self.odds(frames, present, noisy)
        drawn = self.painter.colours(frames, noisy)
        error = sum((frames.cut(plane) - colour) ** 2 for plane, colour in zip(picture.colours, drawn, strict=True))
        explained = frames.total(odds * jnp.exp(-_COLOUR_COST * error), image_shape) + _NO_SLOT
        surprise = jnp.log1p(frames.total(odds, image_shape)) - picture.salient * jnp.log(explained)

        lengths = (looks.shape**2).sum(1) + (looks.pattern**2).sum(1)
        return surprise.sum() / size**2 + 0.5 * (present * lengths).sum() / _PIXELS_PER_OBJECT

    def redraw(self, picture: Picture, held: Held) -> Float[Array, "3 height width"]:
        image_shape = picture.salient.shape
        odds = self.odds(held.frames, held.present, held.looks)
        drawn = self.painter.colours(held.frames, held.looks)
        painted = jnp.stack([held.frames.total(odds * colour, image_shape) for colour in drawn])
        return (picture.background[:, None, None] + painted) / (1 + held.frames.total(odds, image_shape))

    def check_full(self, images: UInt8[np.ndarray, "full height width 3"]) -> None:
        slots = self.slot_shape[0]
        for piece in pieces_of(images):
            places = seeds_in(images[piece], 2 * slots, self.object_size, self.by_colour)
            check_room(most_certain_objects(images[piece], places, self.object_size), slots)

    def stopped_after(self, iteration: int | None) -> Self:
        if iteration is None:
            return self
        if iteration not in range(1, self.iterations + 1):
            raise SrprError(f"iteration must be from 1 to {self.iterations}, not {iteration!r}.")
        stopped = copy(self)
        object.__setattr__(stopped, "iterations", iteration)
        return stopped

    def redrawing_error(self, images: ArrayLike) -> float:
        """The share of the variance of the first few images that their slots leave unexplained."""
        some = as_pixels(images)[:CHECKED_IMAGES]
        return unexplained_share(some, self.segment(some, by_row=True).reconstruction)
