"""The Relations Game (Appendix C.1): which objects go in which cells of the grid, and what the label is.

The paper's four tasks are Between Columns, Column Patterns, Row Matching and Row Patterns. Each has a function here
that draws scenes with given labels, and `relations_game` turns them into images. The game's other tasks, from
Shanahan et al. (2020), are not in the paper.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from jaxtyping import Bool, Int

from srpr.checks.errors import SrprError, check_choice
from srpr.core import loose
from srpr.core.free_scenes import free_scenes, with_repeats
from srpr.core.grid import draw_cells, ground_truth
from srpr.core.scenes import MAX_OBJECTS, LabelledScenes
from srpr.core.shapes import OBJECT_SETS, ObjectSet
from srpr.core.splits import draw_until, seeded

PerScene = Int[np.ndarray, " n"]
Cells = Int[np.ndarray, "n 9"]  # an object's number, or -1 for an empty cell
Drawn = tuple[Cells, Bool[np.ndarray, " n"]]  # and whether each scene came out as its label says
Draw = Callable[[PerScene], Drawn]  # draws the scenes of some rows
Sampler = Callable[[PerScene, PerScene, ObjectSet, np.random.Generator], Draw]  # from labels and questions

PATTERNS = ("AAA", "AAB", "ABA", "ABB", "ABC")
ASKED = {"column_patterns": ("ABA", "AAB", "ABB"), "row_patterns": PATTERNS}

LAYOUTS = ("grid", "loose")

_OTHERS_MATCH = 0.5  # the chance that two distractors are identical, in `occurs` and `xoccurs`
_LETTERS = np.array([["ABC".index(letter) for letter in pattern] for pattern in PATTERNS])
_ROWS = np.arange(9).reshape(3, 3)
_COLUMNS = _ROWS.T
_LINES = np.concatenate([_ROWS, _COLUMNS, [[0, 4, 8], [2, 4, 6]]])


def _place(*groups: tuple[Int[np.ndarray, "... _objects"], Int[np.ndarray, "n _objects"]]) -> Cells:
    """Put each (cells, objects) group on an empty grid."""
    cells = np.full((len(groups[0][1]), 9), -1)
    for where, objects in groups:
        cells[np.arange(len(cells))[:, None], where] = objects
    return cells


def _triples(
    patterns: PerScene, objects: ObjectSet, rng: np.random.Generator
) -> tuple[Int[np.ndarray, "n 3"], Bool[np.ndarray, " n"]]:
    """Three objects in each pattern, and whether C really differs from both A and B."""
    a = rng.integers(len(objects), size=len(patterns))
    b = objects.different(a, rng)
    c = objects.different(np.where(rng.random(len(a)) < 0.5, a, b), rng)
    return np.take_along_axis(np.stack([a, b, c], axis=1), _LETTERS[patterns], axis=1), (c != a) & (c != b)


def _other_unless(labels: PerScene, patterns: PerScene, rng: np.random.Generator) -> PerScene:
    """The same pattern where the label is true, and any of the other four where it is false."""
    return (patterns + (1 - labels) * rng.integers(1, len(PATTERNS), len(labels))) % len(PATTERNS)


def _between(
    lines: Int[np.ndarray, "lines 3"],
    scattered_share: float,
    labels: PerScene,
    _tasks: PerScene,
    objects: ObjectSet,
    rng: np.random.Generator,
) -> Draw:
    """Three objects on one of the `lines`, and the label says whether the outer two are identical.

    In `scattered_share` of the false scenes, the three lie in any cells instead.
    """
    scattered = (labels == 0) & (rng.random(len(labels)) < scattered_share)

    def draw(rows: PerScene) -> Drawn:
        three = rng.integers(len(objects), size=(len(rows), 3))
        last = np.where(labels[rows], three[:, 0], objects.different(three[:, 0], rng))
        three[:, 2] = np.where(scattered[rows], three[:, 2], last)
        anywhere = np.argsort(rng.random((len(rows), 9)), axis=1)[:, :3]
        cells = _place((np.where(scattered[rows, None], anywhere, rng.choice(lines, len(rows))), three))
        along = cells[:, _LINES]
        holds = ((along >= 0).all(-1) & (along[..., 0] == along[..., 2])).any(-1)
        return cells, holds == labels[rows]

    return draw


def _patterns(
    lines: Int[np.ndarray, "lines 3"],
    asked: tuple[str, ...],
    labels: PerScene,
    tasks: PerScene,
    objects: ObjectSet,
    rng: np.random.Generator,
) -> Draw:
    """Three objects on one of the `lines`, and the label says whether they show the pattern that is asked about."""
    shown = _other_unless(labels, np.array([PATTERNS.index(pattern) for pattern in asked])[tasks], rng)

    def draw(rows: PerScene) -> Drawn:
        three, valid = _triples(shown[rows], objects, rng)
        return _place((rng.choice(lines, len(rows)), three)), valid

    return draw


def _row_matching(labels: PerScene, _tasks: PerScene, objects: ObjectSet, rng: np.random.Generator) -> Draw:
    """Three objects in the top row and three in the bottom one. The label says whether both show one pattern."""
    top_patterns = rng.integers(len(PATTERNS), size=len(labels))
    bottom_patterns = _other_unless(labels, top_patterns, rng)

    def draw(rows: PerScene) -> Drawn:
        top, top_valid = _triples(top_patterns[rows], objects, rng)
        bottom, bottom_valid = _triples(bottom_patterns[rows], objects, rng)
        return _place((_ROWS[0], top), (_ROWS[2], bottom)), top_valid & bottom_valid

    return draw


def _same(labels: PerScene, _tasks: PerScene, objects: ObjectSet, rng: np.random.Generator) -> Draw:
    """Two objects in any cells, and the label says whether they are identical."""

    def draw(rows: PerScene) -> Drawn:
        first = rng.integers(len(objects), size=len(rows))
        second = np.where(labels[rows], first, objects.different(first, rng))
        anywhere = np.argsort(rng.random((len(rows), 9)), axis=1)[:, :2]
        return _place((anywhere, np.stack([first, second], axis=1))), np.ones(len(rows), bool)

    return draw


def _occurs(
    copies_if_true: tuple[int, ...],
    copies_if_false: tuple[int, ...],
    labels: PerScene,
    _tasks: PerScene,
    objects: ObjectSet,
    rng: np.random.Generator,
) -> Draw:
    """The bottom row holds some copies of the top object. Its others often match, so that not just any pair will do."""
    n = len(labels)
    copies = np.where(labels, rng.choice(copies_if_true, n), rng.choice(copies_if_false, n))
    others_match = rng.random(n) < _OTHERS_MATCH

    def draw(rows: PerScene) -> Drawn:
        top = rng.integers(len(objects), size=len(rows))
        others = np.stack([objects.different(top, rng) for _ in range(3)], axis=1)
        others[:, 1] = np.where(others_match[rows], others[:, 2], others[:, 1])
        bottom = np.where(np.arange(3) < copies[rows, None], top[:, None], others)
        top_cell = rng.choice(_ROWS[0], (len(rows), 1))
        return _place((top_cell, top[:, None]), (_ROWS[2], rng.permuted(bottom, axis=1))), np.ones(len(rows), bool)

    return draw


def _grid(_labels: PerScene, _tasks: PerScene, objects: ObjectSet, rng: np.random.Generator) -> Draw:
    """Three to six objects in any cells, with no label."""

    def draw(rows: PerScene) -> Drawn:
        shapes, colours = (with_repeats(len(rows), len(kinds), rng) for kinds in (objects.shapes, objects.colours))
        shown = np.arange(MAX_OBJECTS) < rng.choice((3, 4, 5, 6, 6, 6), (len(rows), 1))
        anywhere = np.argsort(rng.random((len(rows), 9)), axis=1)[:, :MAX_OBJECTS]
        return _place((anywhere, np.where(shown, shapes * len(objects.colours) + colours, -1))), shown[:, 0]

    return draw


LABELLED_TASKS: dict[str, Sampler] = {
    "between": partial(_between, _LINES, 0.25),
    "between_columns": partial(_between, _COLUMNS, 0.0),
    "column_patterns": partial(_patterns, _COLUMNS, ASKED["column_patterns"]),
    "row_matching": _row_matching,
    "row_patterns": partial(_patterns, _ROWS[[0, 2]], ASKED["row_patterns"]),
    "same": _same,
    "occurs": partial(_occurs, (1, 1, 1, 1, 2, 2, 3), (0,)),
    "xoccurs": partial(_occurs, (1,), (0, 0, 0, 0, 2, 2, 2, 3)),
}


def relations_game(
    task: str, n: int = 1000, seed: int = 0, objects: str = "pentominoes", split: str = "test", layout: str = "grid"
) -> LabelledScenes:
    """Generate `n` scenes of a task, with labels balanced within each of its questions.

    Args:
        task: Its name. `free` scenes, and `grid` scenes of objects in random cells, are for pretraining: their
            labels are all zero.
        n: How many scenes.
        seed: Decides which.
        objects: "pentominoes", "hexominoes" or "stripes". Scenes of stripes have no true slots, because a slot holds
            one colour and a striped square has two.
        split: "train", "validation", "test" or "all". The first three share no scene, whatever the task or seed.
            The default is "test", so ask for "train" to train on.
        layout: "grid" is the game's own, in 36×36 pixels. "loose" moves the same scenes off the grid, in 48×48.
    """
    check_choice("task", task, (*LABELLED_TASKS, "free", "grid"))
    check_choice("layout", layout, LAYOUTS)
    if (task, layout) == ("free", "loose"):
        raise SrprError("The objects of `free` scenes are at any pixel already, so they take no layout.")
    check_choice("object set", objects, OBJECT_SETS)
    rng = seeded(f"{task}/{objects}", n, seed, split)
    object_set = OBJECT_SETS[objects]
    if task == "free":
        return free_scenes(n, object_set, split, rng)
    questions = len(ASKED[task]) if task in ASKED else 1
    tasks, labels = np.divmod(rng.permutation(n) % (2 * questions), 2)
    labels *= task != "grid"
    cells = draw_until(n, (_grid if task == "grid" else LABELLED_TASKS[task])(labels, tasks, object_set, rng), split)
    blocks = np.concatenate([object_set.blocks(), np.zeros((1, 3, 3, 3), np.uint8)])[cells]
    masks, slots, factors = ground_truth(blocks, rng)
    if object_set.striped:
        slots = None
    images = draw_cells(blocks)
    scenes = LabelledScenes(images=images, masks=masks, slots=slots, factors=factors, labels=labels, tasks=tasks)
    return loose.loosened(scenes, rng) if layout == "loose" else scenes
