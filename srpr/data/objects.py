"""The Relations Game's three object sets. An object is a 3×3 pattern of blocks in one of 25 colours."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Bool, Int, UInt8


@dataclass(frozen=True, eq=False)
class ObjectSet:
    """Every shape in every colour. Object number `shape * len(colours) + colour` names one of them."""

    shapes: Bool[np.ndarray, "shapes 3 3"]
    colours: UInt8[np.ndarray, "colours 3"]
    striped: bool = False

    def __len__(self) -> int:
        return len(self.shapes) * len(self.colours)

    @property
    def gap_colours(self) -> UInt8[np.ndarray, "colours 3"]:
        """What fills the unlit blocks: black, or a second colour for a striped square."""
        return np.roll(self.colours, 12, axis=0) * np.uint8(self.striped)

    def blocks(self) -> UInt8[np.ndarray, "objects 3 3 3"]:
        """The colour of each block of each object."""
        lit, gaps = self.shapes[:, None, :, :, None], self.gap_colours
        return np.where(lit, self.colours[:, None, None], gaps[:, None, None]).reshape(-1, 3, 3, 3)

    def different(self, objects: Int[np.ndarray, " n"], rng: np.random.Generator) -> Int[np.ndarray, " n"]:
        """Another object for each: a third keep the shape, a third keep the colour, a third keep neither."""
        n, shapes, colours = len(objects), len(self.shapes), len(self.colours)
        shape, colour = np.divmod(objects, colours)
        kept = rng.integers(3, size=n)
        shape = (shape + (kept != 0) * rng.integers(1, shapes, n)) % shapes
        colour = (colour + (kept != 1) * rng.integers(1, colours, n)) % colours
        return shape * colours + colour


def _orientations(drawings: str) -> Bool[np.ndarray, "shapes 3 3"]:
    """Every distinct turn and flip of shapes drawn as three rows, like `###/.#./.#.`."""
    shapes = [np.array([list(row) for row in drawing.split("/")]) == "#" for drawing in drawings.split()]
    return np.unique([np.rot90(side, turns) for s in shapes for side in (s, s.T) for turns in range(4)], axis=0)


def _palette(low: int, middle: int, high: int) -> UInt8[np.ndarray, "25 3"]:
    """Every mix of three levels, but for the darkest and the lightest."""
    return np.array(list(product((low, middle, high), repeat=3))[1:-1], np.uint8)


# F, P, T, U, V, W, X and Z. P and U do not fill their box, and lie against one side of it.
_PENTOMINOES = ".##/##./.#. ##./##./#.. ###/.#./.#. #.#/###/... #../#../### #../##./.## .#./###/.#. ##./.#./.##"
_HEXOMINOES = "##./###/..# ###/##./.#. ###/#.#/#.. ###/.#./##. ###/##./#.. ##./.##/##. ###/###/... ##./###/.#."

OBJECT_SETS = {
    "pentominoes": ObjectSet(_orientations(_PENTOMINOES), _palette(0, 128, 255)),
    "hexominoes": ObjectSet(_orientations(_HEXOMINOES), _palette(64, 144, 192)),
    "stripes": ObjectSet(_orientations("###/.../###"), _palette(64, 144, 192), striped=True),
}
