"""Sort-of-CLEVR with the five questions of the generator that Appendix C.2 cites (RishikMani/Sort-of-CLEVR).

The questions, the answers, the placement and the measure of distance are that generator's. The 75 pixels are the
paper's. The black background and the six colours are those of our other variant, so the same slots can read both.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

from srpr.core.clevr_scenes import COLOURS, SHAPES, SIDE, SortOfClevr
from srpr.core.scenes import MAX_OBJECTS
from srpr.core.splits import draw_until, seeded

ANSWERS = (*COLOURS, "circle", "square", "yes", "no")
QUESTIONS = {
    "shape": "What shape is the {} object?",
    "bottom": "Is the {} object at the bottom?",
    "left": "Is the {} object on the left?",
    "nearest": "What colour is the object nearest to the {} one?",
    "farthest": "What colour is the object farthest from the {} one?",
}

_GRID = 4  # cells a side
_GRID_SHARE = 0.9  # of the image's side
_CELL = int(SIDE * _GRID_SHARE / _GRID)  # in pixels
_VERTICAL_WEIGHT = 1.1  # in a squared distance. It breaks the tie between a step down and a step across


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SortOfClevrColours(SortOfClevr):
    """Scenes that ask five questions of each of their six objects. The relational answers are colours."""

    wording = QUESTIONS
    kind_names = tuple(QUESTIONS)
    relational_kinds = ("nearest", "farthest")
    answer_names = ANSWERS


def _centres(cells: Int[np.ndarray, "n 6"]) -> Int[np.ndarray, "n 6 2"]:
    """The middle of each cell, moved by the square of its column and of its row, so that no two gaps are equal."""
    row, column = np.divmod(cells, _GRID)
    place = np.dstack([column, row])
    return place * _CELL + _CELL // 2 + place**2


def _yes_or_no(holds: Bool[np.ndarray, "n 6"]) -> Int[np.ndarray, "n 6"]:
    return np.where(holds, ANSWERS.index("yes"), ANSWERS.index("no"))


def _every_answer(centres: Int[np.ndarray, "n 6 2"], shapes: Int[np.ndarray, "n 6"]) -> Int[np.ndarray, "n 6 kinds"]:
    """Objects come in the order of `COLOURS`, so an object's number is also the answer that names its colour."""
    x = centres[..., 0]
    y = centres[..., 1]
    distances = (x[:, :, None] - x[:, None]) ** 2 + _VERTICAL_WEIGHT * (y[:, :, None] - y[:, None]) ** 2
    by_distance = np.argsort(distances, axis=-1)  # an object is its own first
    answers = {
        "shape": np.array([ANSWERS.index(shape) for shape in SHAPES])[shapes],
        "bottom": _yes_or_no(y > SIDE / 2),
        "left": _yes_or_no(x < SIDE / 2),
        "nearest": by_distance[..., 1],
        "farthest": by_distance[..., -1],
    }
    return np.dstack([answers[kind] for kind in QUESTIONS])


def colour_scenes(n: int, seed: int, split: str) -> SortOfClevrColours:
    """Objects in six cells of a 4×4 grid, with all 30 questions, object by object.

    Args:
        n: how many scenes.
        seed: decides which.
        split: "train", "validation", "test" or "all".
    """
    rng = seeded("sort_of_clevr/colours", n, seed, split, side=SIDE)

    def draw(rows: Int[np.ndarray, " m"]) -> tuple[Int[np.ndarray, "m 6 3"], Bool[np.ndarray, " m"]]:
        cells = np.argsort(rng.random((len(rows), _GRID**2)), axis=1)[:, :MAX_OBJECTS]
        shapes = rng.integers(len(SHAPES), size=cells.shape)
        return np.dstack([_centres(cells), shapes]), np.ones(len(rows), bool)

    by_colour = draw_until(n, draw, split)
    centres = by_colour[..., :2]
    shapes = by_colour[..., 2]

    asked = np.tile(np.arange(len(COLOURS) * len(QUESTIONS)), (n, 1))
    colours, kinds = np.divmod(asked, len(QUESTIONS))
    questions = SortOfClevrColours.encode(colours, kinds)
    answers = _every_answer(centres, shapes).reshape(n, -1)
    return SortOfClevrColours.drawn(centres, shapes, questions, answers, rng)
