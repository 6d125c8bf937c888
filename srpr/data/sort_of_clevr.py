"""Sort-of-CLEVR: six coloured circles and squares, and twenty questions about them."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.data.scenes import MAX_OBJECTS, Scenes, paint, stamp, to_unit_range
from srpr.data.splits import draw_until, seeded

SIDE = 75
_HALF = 5
COLOURS = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "grey": (128, 128, 128),
    "yellow": (255, 255, 0),
}
ANSWERS = ("yes", "no", "square", "circle", "1", "2", "3", "4", "5", "6")
QUESTIONS = {  # three non-relational kinds, then three relational ones
    "shape": "What shape is the {} object?",
    "left": "Is the {} object on the left?",
    "top": "Is the {} object at the top?",
    "nearest": "What shape is the object nearest to the {} one?",
    "farthest": "What shape is the object farthest from the {} one?",
    "count": "How many objects have the shape of the {} one?",
}
_ASKED = 10  # of each half's 18 questions


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SortOfClevr(Scenes):
    """A question is a one-hot colour followed by a one-hot kind. An answer is an index into `ANSWERS`."""

    questions: Float[np.ndarray, "n 20 12"]
    answers: Int[np.ndarray, "n 20"]

    @property
    def kinds(self) -> Int[np.ndarray, "n 20"]:
        """Each question's index into `QUESTIONS`."""
        return self.questions[..., len(COLOURS) :].argmax(-1)

    def describe(self, scene: int, question: int) -> tuple[str, str]:
        """A question and its answer, in words."""
        colour, kind = self.questions[scene, question].reshape(2, -1).argmax(-1)
        return list(QUESTIONS.values())[kind].format(list(COLOURS)[colour]), ANSWERS[self.answers[scene, question]]


def _squared_distances(centres: Int[np.ndarray, "n 6 2"]) -> Int[np.ndarray, "n 6 6"]:
    x, y = centres[..., 0], centres[..., 1]
    return (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2


def _valid(centres: Int[np.ndarray, "n 6 2"]) -> Bool[np.ndarray, " n"]:
    """No two objects overlap, and none has a tie for its nearest or its farthest."""
    first, second = np.triu_indices(MAX_OBJECTS, 1)
    gaps = np.abs(centres[:, first] - centres[:, second]) > 2 * _HALF
    valid = np.asarray((gaps[..., 0] | gaps[..., 1]).all(-1))
    ranked = np.sort(_squared_distances(centres[valid]), axis=-1)  # an object is its own first
    valid[valid] = ((ranked[..., 1] != ranked[..., 2]) & (ranked[..., -1] != ranked[..., -2])).all(-1)
    return valid


def _every_answer(centres: Int[np.ndarray, "n 6 2"], shapes: Int[np.ndarray, "n 6"]) -> Int[np.ndarray, "n kinds 6"]:
    named = ANSWERS.index("square") + shapes
    ranked = np.argsort(_squared_distances(centres), axis=-1)
    nearest, farthest = (np.take_along_axis(named, ranked[..., rank], axis=1) for rank in (1, -1))
    left, top = (np.where(centres[..., axis] < SIDE / 2, ANSWERS.index("yes"), ANSWERS.index("no")) for axis in (0, 1))
    count = ANSWERS.index("1") - 1 + (shapes[:, :, None] == shapes[:, None]).sum(-1)
    return np.stack([named, left, top, nearest, farthest, count], axis=1)


def sort_of_clevr(n: int = 1000, seed: int = 0, split: str = "all") -> SortOfClevr:
    """Generate `n` scenes, each with ten non-relational questions and then ten relational ones.

    `split` is "train", "validation", "test" or "all". The first three share no scene, whatever the seed.
    """
    rng = seeded("sort_of_clevr", n, seed, split)

    def draw(rows: Int[np.ndarray, " m"]) -> tuple[Int[np.ndarray, "m 6 3"], Bool[np.ndarray, " m"]]:
        centres = rng.integers(_HALF, SIDE - _HALF, (len(rows), MAX_OBJECTS, 2), np.int16)
        return np.dstack([centres, rng.integers(2, size=centres.shape[:2], dtype=np.int16)]), _valid(centres)

    by_colour = draw_until(n, draw, split).astype(int)
    per_half = len(QUESTIONS) // 2 * len(COLOURS)
    asked = (np.argsort(rng.random((n, 2, per_half)))[..., :_ASKED] + [[0], [per_half]]).reshape(n, -1)
    answers = np.take_along_axis(_every_answer(by_colour[..., :2], by_colour[..., 2]).reshape(n, -1), asked, axis=1)
    one_hot = np.eye(len(COLOURS), dtype=np.float32)
    questions = np.dstack([one_hot[asked % len(COLOURS)], one_hot[asked // len(COLOURS)]])

    colour = np.argsort(rng.random((n, MAX_OBJECTS)), axis=1)
    objects = np.take_along_axis(by_colour, colour[..., None], axis=1)
    centres, shape, rgb = objects[..., :2], objects[..., 2], np.array(list(COLOURS.values()), np.uint8)[colour]
    radius = np.hypot(*np.mgrid[-_HALF : _HALF + 1, -_HALF : _HALF + 1])
    masks = stamp(SIDE, np.stack([np.ones_like(radius, bool), radius <= _HALF]), shape, centres - _HALF)
    slots = np.dstack([to_unit_range(centres, SIDE - 1), to_unit_range(shape, 1), to_unit_range(rgb, 255)])
    factors = {"x": centres[..., 0], "y": centres[..., 1], "shape": shape, "colour": colour}
    return SortOfClevr(
        images=paint(masks, rgb),
        masks=masks,
        slots=slots,
        factors={name: values.astype(np.float32) for name, values in factors.items()},
        questions=questions,
        answers=answers,
    )
