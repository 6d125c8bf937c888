"""The 3×3 grid of the Relations Game (Appendix C.1): drawing it, and the true slots of its objects (Appendix D)."""

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from srpr.core.scenes import MAX_OBJECTS, to_unit_range

SIDE = 36
CELL = 12
_BLOCK = 3
OBJECT_SIDE = 3 * _BLOCK
_DRAWN_AT_ONCE = 500  # scenes, which then fit the processor's cache
_DRAWN = slice(1, 10)  # the pixels of a cell that its object may cover
_CENTRES = np.array([(5 + CELL * column, 5 + CELL * row) for row in range(3) for column in range(3)])


def object_pixels(line: int) -> slice:
    """The pixels that the objects of one row, or of one column, may cover."""
    return slice(CELL * line + _DRAWN.start, CELL * line + _DRAWN.stop)


def draw_cells(blocks: UInt8[np.ndarray, "n 9 3 3 channels"]) -> UInt8[np.ndarray, "n 36 36 channels"]:
    """Blow each cell's 3×3 blocks up to pixels. Cells are in reading order."""
    n, channels = len(blocks), blocks.shape[-1]
    rows = blocks.reshape(n, 3, 3, 3, 3, channels).transpose(0, 1, 3, 2, 4, 5)
    images = np.zeros((n, 3, CELL, SIDE * channels), np.uint8)
    for start in range(0, n, _DRAWN_AT_ONCE):
        piece = slice(start, start + _DRAWN_AT_ONCE)
        lines = np.zeros((len(rows[piece]), 3, 3, 3, CELL, channels), np.uint8)
        lines[:, :, :, :, _DRAWN] = rows[piece].repeat(_BLOCK, axis=4)
        for offset in range(_BLOCK):
            images[piece, :, 1 + offset : 10 : _BLOCK] = lines.reshape(len(lines), 3, 3, -1)
    return images.reshape(n, SIDE, SIDE, channels)


def read_cells(images: UInt8[np.ndarray, "n 36 36 3"]) -> UInt8[np.ndarray, "n 9 3 3 3"]:
    """The middle pixel of each block of each cell: the inverse of `draw_cells`."""
    cells = images.reshape(-1, 3, CELL, 3, CELL, 3)[:, :, 2:10:_BLOCK, :, 2:10:_BLOCK]
    return cells.transpose(0, 1, 3, 2, 4, 5).reshape(-1, 9, 3, 3, 3)


def one_colour_each(blocks: UInt8[np.ndarray, "n 9 3 3 3"]) -> bool:
    """Whether every object has a single colour. Only then can a slot tell it from every other object."""
    brightest = blocks.max((2, 3), keepdims=True)
    is_black = ~blocks.any(-1)
    return bool((is_black | (blocks == brightest).all(-1)).all())


def object_slots(
    centres: Float[np.ndarray, "n 6 2"], lit: Bool[np.ndarray, "n 6 3 3"], colours: UInt8[np.ndarray, "n 6 3"]
) -> Float[np.ndarray, "n 6 14"]:
    """Ground-truth slots: x, y, nine shape bits and RGB, each in [-1, 1]. An absent object is all zeros."""
    bits = lit.reshape(*lit.shape[:2], 9)
    parts = [to_unit_range(centres, SIDE - 1), to_unit_range(bits, 1), to_unit_range(colours, 255)]
    return np.where(bits.any(-1, keepdims=True), np.concatenate(parts, axis=-1), np.float32(0))


def object_factors(
    centres: Float[np.ndarray, "n 6 2"],
    lit: Bool[np.ndarray, "n 6 3 3"],
    colours: UInt8[np.ndarray, "n 6 3"],
    sizes: Int[np.ndarray, "n 6"],
) -> dict[str, Float[np.ndarray, "n 6"]]:
    """What probes try to read from a slot. Shape and colour are their bits, read as one number."""
    bits = lit.reshape(*lit.shape[:2], 9)
    factors = {
        "x": centres[..., 0],
        "y": centres[..., 1],
        "shape": bits @ 2 ** np.arange(9),
        "colour": colours @ 256 ** np.arange(3),
        "object_size": sizes,
    }
    return {name: (values * bits.any(-1)).astype(np.float32) for name, values in factors.items()}


def ground_truth(
    blocks: UInt8[np.ndarray, "n 9 3 3 3"], rng: np.random.Generator
) -> tuple[UInt8[np.ndarray, "n 36 36"], Float[np.ndarray, "n 6 14"], dict[str, Float[np.ndarray, "n 6"]]]:
    """Masks, slots and factors, with each scene's objects numbered in a random order."""
    lit = (blocks[..., 0] | blocks[..., 1] | blocks[..., 2]) > 0
    order = np.argsort(rng.random(lit.shape[:2]) - lit.any((2, 3)), axis=1)
    numbers = np.argsort(order, axis=1).astype(np.uint8) + 1
    masks = draw_cells((lit * numbers[:, :, None, None])[..., None])[..., 0]
    scene, cell = np.arange(len(blocks))[:, None], order[:, :MAX_OBJECTS]
    lit = lit[scene, cell]
    colours = blocks.reshape(-1, 9, 9, 3)[scene, cell, lit.reshape(-1, MAX_OBJECTS, 9).argmax(-1)]
    sizes = np.full(cell.shape, OBJECT_SIDE)
    return masks, object_slots(_CENTRES[cell], lit, colours), object_factors(_CENTRES[cell], lit, colours, sizes)
