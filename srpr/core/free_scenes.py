"""The scenes that Slot Attention is pretrained on (Appendix C.1.1): the game's objects at any pixel, in three sizes."""

import numpy as np
from jaxtyping import Bool, Int, UInt8

from srpr.core.grid import SIDE, object_factors, object_slots
from srpr.core.scenes import MAX_OBJECTS, LabelledScenes, paint, stamp
from srpr.core.shapes import ObjectSet
from srpr.core.splits import draw_until

_SIZES = np.array([6, 9, 12])
_COUNTS = (2, 3, 4, 5, 5, 6, 6, 6)  # weighted towards crowds, since some objects find no room
_REPEAT = 0.4  # the chance of an earlier object's colour, and, apart from that, of its shape
_TRIES = 36
_BLOCKS = 3  # along an object's side


def _layout(n: int, rng: np.random.Generator) -> Int[np.ndarray, "n 6 3"]:
    """The (x, y, size) of boxes that do not touch. A size of zero is no object."""
    boxes = np.zeros((n, MAX_OBJECTS, 3), np.int16)
    wanted = rng.choice(_COUNTS, n)
    for k in range(MAX_OBJECTS):
        rows = np.flatnonzero(wanted > k)  # the scenes that still have to place object k
        first_choice = rng.integers(len(_SIZES), size=n)
        for attempt in range(_TRIES):
            shrunk_by = attempt * len(_SIZES) // _TRIES  # an object that finds no room gets smaller
            size = _SIZES[(first_choice[rows] - shrunk_by).clip(0), None]
            corner = rng.integers(SIDE - size, size=(len(rows), 2))  # the encoder never sees the last pixel
            other_corners = boxes[rows, :k, :2]
            other_sizes = boxes[rows, :k, 2:]
            is_after = corner[:, None] > other_corners + other_sizes
            is_before = (corner + size)[:, None] < other_corners
            apart = is_after | is_before  # in x, and in y
            is_absent = other_sizes[..., 0] == 0
            fits = (apart[..., 0] | apart[..., 1] | is_absent).all(-1)
            boxes[rows[fits], k] = np.hstack([corner, size])[fits]
            rows = rows[~fits]
        wanted[rows] = k
    return boxes


def with_repeats(n: int, choices: int, rng: np.random.Generator) -> Int[np.ndarray, "n 6"]:
    """A property for each object. Repeats make Slot Attention tell look-alikes apart by their place."""
    values = rng.integers(choices, size=(n, MAX_OBJECTS))
    for k in range(1, MAX_OBJECTS):
        earlier = values[np.arange(n), rng.integers(k, size=n)]
        values[:, k] = np.where(rng.random(n) < _REPEAT, earlier, values[:, k])
    return values


def _sprite(blocks: Bool[np.ndarray, "3 3"], side: int) -> Bool[np.ndarray, "box box"]:
    """A shape of `side` pixels, at the top left of a box that would hold the largest."""
    block = side // _BLOCKS
    pixels = blocks.repeat(block, axis=0).repeat(block, axis=1)
    return np.pad(pixels, (0, _SIZES[-1] - side))


def free_scenes(n: int, objects: ObjectSet, split: str, rng: np.random.Generator) -> LabelledScenes:
    """Two to six objects a scene, at any pixel, with no overlap."""

    def draw(rows: Int[np.ndarray, " m"]) -> tuple[Int[np.ndarray, "m 6 5"], Bool[np.ndarray, " m"]]:
        m = len(rows)
        shapes = with_repeats(m, len(objects.shapes), rng)
        colours = with_repeats(m, len(objects.colours), rng)
        boxes = _layout(m, rng)
        present = boxes[..., 2] > 0
        content = np.dstack([boxes, np.where(present, shapes, 0), np.where(present, colours, 0)])
        # The objects are sorted by place, with the absent ones last, so that a scene has one hash.
        place = np.where(present, 1 + boxes[..., 1].astype(int) * SIDE + boxes[..., 0], 0)
        order = np.argsort(-place, axis=1)
        return np.take_along_axis(content, order[..., None], axis=1), np.ones(m, bool)

    content = draw_until(n, draw, split)
    present_first = np.where(content[..., 2] > 0, -1, 0)
    order = np.argsort(rng.random((n, MAX_OBJECTS)) + present_first, axis=1)
    x, y, size, shape, colour = np.take_along_axis(content, order[..., None], axis=1).transpose(2, 0, 1)
    corners = np.dstack([x, y])
    present = size > 0
    kinds = np.where(present, shape * len(_SIZES) + np.searchsorted(_SIZES, size), -1)

    def masks_of(shapes: Bool[np.ndarray, "shapes 3 3"]) -> UInt8[np.ndarray, "n side side"]:
        sprites = [_sprite(blocks, side) for blocks in shapes for side in _SIZES]
        return stamp(SIDE, np.array(sprites), kinds, corners)

    masks = masks_of(objects.shapes)
    images = paint(masks, objects.colours[colour])
    lit = objects.shapes[shape]
    if objects.striped:
        gaps = masks_of(~objects.shapes)
        masks = masks + gaps
        images = images + paint(gaps, objects.gap_colours[shape])
        lit = np.ones_like(lit)
    centres = corners + (size[..., None] - 1) / 2
    truth = (centres, lit & present[..., None, None], objects.colours[colour])
    nothing = np.zeros(n, int)
    return LabelledScenes(
        images=images,
        masks=masks,
        slots=None if objects.striped else object_slots(*truth),
        factors=object_factors(*truth, size),
        labels=nothing,
        tasks=nothing,
    )
