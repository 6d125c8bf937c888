"""Scenes after the description of Tetrominoes (Kabra et al., 2019): three pieces of shaded blocks, which may touch."""

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.core.scenes import LabelledScenes, paint
from srpr.core.splits import draw_until, seeded
from srpr.data.task import Dataset, Task

SIDE = 35
_PIECES = 3
_BLOCK = 5  # pixels
_DRAWINGS = ("####", "##/##", "###/.#.", "###/#..", "##./.##")  # I, O, T, L and Z; turned and flipped, 19 shapes
_COLOURS = 255 * np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1)], np.uint8)
_LIT_EDGE = 1.0  # the brightness of a block's top and left edges
_FACE = 0.8
_SHADED_EDGE = 0.5


def _shapes() -> list[Bool[np.ndarray, "down across"]]:
    found = {}
    for drawing in _DRAWINGS:
        blocks = np.array([list(row) for row in drawing.split("/")]) == "#"
        for side in (blocks, blocks.T):
            for turns in range(4):
                turned = np.rot90(side, turns)
                found[str(turned)] = turned
    return list(found.values())


def _block() -> Float[np.ndarray, "5 5"]:
    block = np.full((_BLOCK, _BLOCK), _FACE)
    block[0] = block[:, 0] = _LIT_EDGE
    block[-1] = block[:, -1] = _SHADED_EDGE
    return block


_SHAPES = _shapes()
_SIZES = _BLOCK * np.array([shape.shape[::-1] for shape in _SHAPES])  # width and height
_BLOCK_CORNERS = _BLOCK * np.array([np.argwhere(shape)[:, ::-1] for shape in _SHAPES])  # (shapes, 4, 2)


def _block_corners(pieces: Int[np.ndarray, "n 3 4"]) -> Int[np.ndarray, "n 3 4 2"]:
    """The top-left (x, y) of each block of each piece, whose row is x, y, shape and colour."""
    return pieces[:, :, None, :2] + _BLOCK_CORNERS[pieces[..., 2]]


def _apart(pieces: Int[np.ndarray, "n 3 4"]) -> Bool[np.ndarray, " n"]:
    corners = _block_corners(pieces).reshape(len(pieces), -1, 2)
    first, second = np.triu_indices(corners.shape[1], 1)
    gaps = np.abs(corners[:, first] - corners[:, second]).max(-1)
    return (gaps >= _BLOCK).all(-1)


def tetrominoes(n: int = 1000, seed: int = 0, split: str = "test") -> LabelledScenes:
    """Generate unlabelled 35×35 scenes of three tetrominoes on black, with their masks.

    Pieces lie at any pixel, and two may have one colour. They never overlap.

    Args:
        n: How many scenes.
        seed: Decides which.
        split: "train", "validation", "test" or "all". The first three share no scene, whatever the seed.
            srpr's runs never train on the default's.
    """
    rng = seeded("tetrominoes", n, seed, split, side=SIDE)

    def draw(rows: Int[np.ndarray, " m"]) -> tuple[Int[np.ndarray, "m 3 4"], Bool[np.ndarray, " m"]]:
        shapes = rng.integers(len(_SHAPES), size=(len(rows), _PIECES))
        corners = rng.integers(SIDE - _SIZES[shapes], endpoint=True)
        pieces = np.dstack([corners, shapes, rng.integers(len(_COLOURS), size=shapes.shape)])
        order = np.argsort(_block_corners(pieces)[:, :, 0] @ [1, SIDE], axis=1)  # one order, so one split
        return np.take_along_axis(pieces, order[..., None], axis=1), _apart(pieces)

    pieces = draw_until(n, draw, split)
    corners = _block_corners(pieces)[..., None, None]
    down, across = np.mgrid[:_BLOCK, :_BLOCK]
    pixels = (np.arange(n).reshape(n, 1, 1, 1, 1), corners[:, :, :, 1] + down, corners[:, :, :, 0] + across)
    masks = np.zeros((n, SIDE, SIDE), np.uint8)
    masks[pixels] = np.arange(1, _PIECES + 1).reshape(-1, 1, 1, 1)
    images = paint(masks, _COLOURS[pieces[..., 3]])
    images[pixels] = images[pixels] * _block().astype(np.float32)[..., None]
    factors = {"shape": pieces[..., 2], "colour": pieces[..., 3]}
    return LabelledScenes(images=images, masks=masks, factors=factors, labels=np.zeros(n, int))


_DATASET = Dataset(name="tetrominoes", shape=(SIDE, SIDE), unlabelled="tetrominoes")
TETROMINOES_TASKS = (Task("tetrominoes", generate=tetrominoes, dataset=_DATASET, answers=1),)
