"""The objects of the Relations Game (Appendix C.1). An object is a 3×3 pattern of blocks in one of 25 colours.

The paper uses the pentominoes. The hexominoes and the striped squares serve as objects that a model has never seen.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Bool, Int, UInt8

_KEEP_SHAPE = 0
_KEEP_COLOUR = 1
_WAYS_TO_DIFFER = 3  # those two, and keeping neither


@dataclass(frozen=True, eq=False)
class ObjectSet:
    """Every shape in every colour. Object number `shape * len(colours) + colour` names one of them.

    Args:
        shapes: which blocks have the object's colour.
        colours: the palette.
        striped: whether the other blocks are filled too. Shape number k fills them with colour number k.
    """

    shapes: Bool[np.ndarray, "shapes 3 3"]
    colours: UInt8[np.ndarray, "colours 3"]
    striped: bool = False

    def __len__(self) -> int:
        return len(self.shapes) * len(self.colours)

    @property
    def gap_colours(self) -> UInt8[np.ndarray, "shapes 3"]:
        """What fills each shape's unlit blocks: black, or the middle bar's colour in a striped square."""
        return self.colours if self.striped else np.zeros((len(self.shapes), 3), np.uint8)

    def blocks(self) -> UInt8[np.ndarray, "objects 3 3 3"]:
        """The colour of each block of each object."""
        lit = self.shapes[:, None, :, :, None]
        colours = self.colours[None, :, None, None]
        gaps = self.gap_colours[:, None, None, None]
        return np.where(lit, colours, gaps).reshape(-1, 3, 3, 3)

    def different(self, objects: Int[np.ndarray, " n"], rng: np.random.Generator) -> Int[np.ndarray, " n"]:
        """Another object for each: a third keep the shape, a third keep the colour, a third keep neither.

        A striped square is replaced by any other with equal chance, as in the files of Shanahan et al. (2020).

        Args:
            objects: the objects' numbers.
            rng: the source of the choices.
        """
        n = len(objects)
        if self.striped:
            return (objects + rng.integers(1, len(self), n)) % len(self)
        shapes = len(self.shapes)
        colours = len(self.colours)
        shape, colour = np.divmod(objects, colours)
        way = rng.integers(_WAYS_TO_DIFFER, size=n)
        other_shape = (shape + rng.integers(1, shapes, n)) % shapes
        other_colour = (colour + rng.integers(1, colours, n)) % colours
        shape = np.where(way == _KEEP_SHAPE, shape, other_shape)
        colour = np.where(way == _KEEP_COLOUR, colour, other_colour)
        return shape * colours + colour


def _orientations(drawings: str) -> Bool[np.ndarray, "shapes 3 3"]:
    """Every distinct turn and flip of shapes drawn as three rows, like `###/.#./.#.`."""
    shapes = [np.array([list(row) for row in drawing.split("/")]) == "#" for drawing in drawings.split()]
    flipped = [shape.T for shape in shapes]
    return np.unique([np.rot90(shape, turns) for shape in shapes + flipped for turns in range(4)], axis=0)


def _palette(low: int, middle: int, high: int) -> UInt8[np.ndarray, "25 3"]:
    """Every mix of three levels, but for the darkest and the lightest."""
    return np.array(list(product((low, middle, high), repeat=3))[1:-1], np.uint8)


def _stripes(colours: UInt8[np.ndarray, "colours 3"]) -> ObjectSet:
    """Three upright bars coloured a, b, a, for every pair of colours. Where a is b, that is a plain square."""
    outer_bars = np.array([[True, False, True]] * 3)
    return ObjectSet(np.tile(outer_bars, (len(colours), 1, 1)), colours, striped=True)


# F, P, T, U, V, W, X and Z. P and U do not fill their box, and lie against one side of it.
_PENTOMINOES = ".##/##./.#. ##./##./#.. ###/.#./.#. #.#/###/... #../#../### #../##./.## .#./###/.#. ##./.#./.##"
_HEXOMINOES = "##./###/..# ###/##./.#. ###/#.#/#.. ###/.#./##. ###/##./#.. ##./.##/##. ###/###/... ##./###/.#."

OBJECT_SETS = {
    "pentominoes": ObjectSet(_orientations(_PENTOMINOES), _palette(0, 128, 255)),
    "hexominoes": ObjectSet(_orientations(_HEXOMINOES), _palette(64, 144, 192)),
    "stripes": _stripes(_palette(64, 144, 192)),
}
