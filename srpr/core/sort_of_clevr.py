"""Sort-of-CLEVR (Appendix C.2): six coloured circles and squares, and twenty questions about them."""

import numpy as np
from jaxtyping import Bool, Int

from srpr.checks.errors import check_choice
from srpr.core.clevr_scenes import ANSWERS, COLOURS, QUESTIONS, RADIUS, SIDE, SortOfClevr
from srpr.core.scenes import MAX_OBJECTS
from srpr.core.sort_of_clevr_colours import colour_scenes
from srpr.core.splits import draw_until, seeded

_ASKED = 10  # of each half's 18 questions


def _squared_distances(centres: Int[np.ndarray, "n 6 2"]) -> Int[np.ndarray, "n 6 6"]:
    x = centres[..., 0]
    y = centres[..., 1]
    return (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2


def _valid(centres: Int[np.ndarray, "n 6 2"]) -> Bool[np.ndarray, " n"]:
    """No two objects overlap, and none has a tie for its nearest or its farthest."""
    first, second = np.triu_indices(MAX_OBJECTS, 1)
    gaps = np.abs(centres[:, first] - centres[:, second]) > 2 * RADIUS
    valid = np.asarray((gaps[..., 0] | gaps[..., 1]).all(-1))
    ranked = np.sort(_squared_distances(centres[valid]), axis=-1)  # an object is its own first
    has_one_nearest = ranked[..., 1] != ranked[..., 2]
    has_one_farthest = ranked[..., -1] != ranked[..., -2]
    valid[valid] = (has_one_nearest & has_one_farthest).all(-1)
    return valid


def _every_answer(centres: Int[np.ndarray, "n 6 2"], shapes: Int[np.ndarray, "n 6"]) -> Int[np.ndarray, "n kinds 6"]:
    shape_names = ANSWERS.index("square") + shapes
    by_distance = np.argsort(_squared_distances(centres), axis=-1)  # an object is its own first
    in_first_half = np.where(centres < SIDE / 2, ANSWERS.index("yes"), ANSWERS.index("no"))
    alike = np.count_nonzero(shapes[:, :, None] == shapes[:, None], axis=-1)
    answers = {
        "shape": shape_names,
        "left": in_first_half[..., 0],
        "top": in_first_half[..., 1],
        "nearest": np.take_along_axis(shape_names, by_distance[..., 1], axis=1),
        "farthest": np.take_along_axis(shape_names, by_distance[..., -1], axis=1),
        "count": ANSWERS.index("1") + alike - 1,
    }
    return np.stack([answers[kind] for kind in QUESTIONS], axis=1)


def shape_scenes(n: int, seed: int, split: str) -> SortOfClevr:
    """Objects at any pixel, with ten non-relational questions and then ten relational ones.

    Args:
        n: how many scenes.
        seed: decides which.
        split: "train", "validation", "test" or "all".
    """
    rng = seeded("sort_of_clevr", n, seed, split, side=SIDE)

    def draw(rows: Int[np.ndarray, " m"]) -> tuple[Int[np.ndarray, "m 6 3"], Bool[np.ndarray, " m"]]:
        centres = rng.integers(RADIUS, SIDE - RADIUS, (len(rows), MAX_OBJECTS, 2), np.int16)
        shapes = rng.integers(2, size=centres.shape[:2], dtype=np.int16)
        return np.dstack([centres, shapes]), _valid(centres)

    by_colour = draw_until(n, draw, split).astype(int)
    centres = by_colour[..., :2]
    shapes = by_colour[..., 2]

    per_half = len(QUESTIONS) // 2 * len(COLOURS)
    within_half = np.argsort(rng.random((n, 2, per_half)))[..., :_ASKED]
    asked = (within_half + [[0], [per_half]]).reshape(n, -1)
    answers = np.take_along_axis(_every_answer(centres, shapes).reshape(n, -1), asked, axis=1)
    kinds, colours = np.divmod(asked, len(COLOURS))
    return SortOfClevr.drawn(centres, shapes, SortOfClevr.encode(colours, kinds), answers, rng)


_VARIANTS = {"shapes": shape_scenes, "colours": colour_scenes}


def sort_of_clevr(n: int = 1000, seed: int = 0, split: str = "test", questions: str = "shapes") -> SortOfClevr:
    """Generate scenes of Sort-of-CLEVR, with their questions, answers and true slots.

    Args:
        n: how many scenes.
        seed: decides which.
        split: "train", "validation", "test" or "all". The first three share no scene, whatever the seed.
            The default is "test", so ask for "train" to train on.
        questions: "shapes" asks 20 questions a scene, and the relational ones are about shapes. "colours" asks
            the 30 of the generator that the paper cites, and the relational ones are about colours.
    """
    check_choice("set of questions", questions, _VARIANTS)
    return _VARIANTS[questions](n, seed, split)


def best_guess(train: SortOfClevr, test: SortOfClevr) -> Int[np.ndarray, "n questions"]:
    """For each test question, the commonest training answer to its kind: the best that a blind model can do."""
    return train.quiz().best_guess(test.quiz())
