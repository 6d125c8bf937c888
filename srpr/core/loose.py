"""The Relations Game off its grid, which is not in the paper: the same arrangement, with objects moved a little."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int

from srpr.core import grid
from srpr.core.scenes import LabelledScenes, to_unit_range

SIDE = 48
_PITCH = 13  # pixels from one object to the next
_MOST_SHIFT = 11  # of a whole scene
_MOST_JITTER = 1  # of each object, either way


def _corners(n: int, rng: np.random.Generator) -> Int[np.ndarray, "n 3 3 2"]:
    """The top-left (x, y) of the object of each row and column."""
    rows, columns = np.mgrid[:3, :3]
    regular = _MOST_JITTER + _PITCH * np.stack([columns, rows], axis=-1)
    shift = rng.integers(_MOST_SHIFT, size=(n, 1, 1, 2), endpoint=True)
    jitter = rng.integers(-_MOST_JITTER, _MOST_JITTER, size=(n, 3, 3, 2), endpoint=True)
    return regular + shift + jitter


def _moved(pictures: np.ndarray, corners: Int[np.ndarray, "n 3 3 2"]) -> np.ndarray:
    """Images or masks on the larger canvas, with each cell's object at its corner."""
    canvas = np.zeros((len(pictures), SIDE, SIDE, *pictures.shape[3:]), pictures.dtype)
    boxes = np.lib.stride_tricks.sliding_window_view(canvas, (grid.OBJECT_SIDE,) * 2, axis=(1, 2), writeable=True)
    scenes = np.arange(len(pictures))
    for row, column in np.ndindex(3, 3):
        box = pictures[:, grid.object_pixels(row), grid.object_pixels(column)]
        x, y = corners[:, row, column].T
        boxes[scenes, y, x] = np.moveaxis(box, (1, 2), (-2, -1))
    return canvas


def loosened(scenes: LabelledScenes, rng: np.random.Generator) -> LabelledScenes:
    """Scenes of the grid, moved onto a larger canvas: all objects together, and then each by a pixel more."""
    assert scenes.masks is not None and scenes.factors is not None
    corners = _corners(len(scenes), rng)
    present = scenes.factors["object_size"] > 0
    rows = (scenes.factors["y"] // grid.CELL).astype(int)
    columns = (scenes.factors["x"] // grid.CELL).astype(int)
    centres = corners[np.arange(len(scenes))[:, None], rows, columns] + grid.OBJECT_SIDE // 2

    slots = scenes.slots
    if slots is not None:
        places = to_unit_range(centres, SIDE - 1) * present[..., None]
        slots = np.concatenate([places, slots[..., 2:]], axis=-1)
    factors = scenes.factors | {"x": centres[..., 0] * present, "y": centres[..., 1] * present}
    images = _moved(scenes.images, corners)
    return replace(scenes, images=images, masks=_moved(scenes.masks, corners), slots=slots, factors=factors)
