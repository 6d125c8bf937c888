"""The four Abstract Reasoning Tasks (Webb et al., 2021), in pictures as Mondal, Cohen and Webb (2024) pose them."""

from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Int, UInt8

from srpr.checks.arrays import is_whole
from srpr.checks.errors import SrprError, check_choice
from srpr.checks.limits import CHANNELS, check_size
from srpr.checks.pixels import BRIGHTEST
from srpr.core.scenes import SPLIT_NAMES, LabelledScenes
from srpr.core.splits import seeded
from srpr.data.loaders import load_scenes

SIDE = 128  # pixels, of a finished picture
_CANVAS = 160  # and of that on which the glyphs are laid
_GLYPH = 32
_JITTER = 5
_TRAINING_GLYPHS = 5  # which is also the most that one problem takes
_OWN_GLYPHS = 100
_MOST_MARKS = 3  # in one of our own glyphs
_FINER = 4  # times, at which ours are drawn, so that their edges come out smooth
_BLANK = 200  # a glyph's darkest pixel is darker than this

Glyphs = UInt8[np.ndarray, "glyphs 32 32"]
# Five different glyphs, and which kind of problem to make of them -> each candidate's glyphs, with the right one first
Rule = Callable[[Int[np.ndarray, " 5"], int, np.random.Generator], list[list[int]]]


def _same_different(glyphs: Int[np.ndarray, " 5"], kind: int, rng: np.random.Generator) -> list[list[int]]:
    a, b, *_ = glyphs
    return [[a, a if kind else b]]


def _match_to_sample(glyphs: Int[np.ndarray, " 5"], kind: int, rng: np.random.Generator) -> list[list[int]]:
    a, b, c, d, e = glyphs
    if kind:
        return [[a, a, c, c], [a, a, d, e]]
    return [[a, b, d, e], [a, b, c, c]]


def _distribution_of_3(glyphs: Int[np.ndarray, " 5"], kind: int, rng: np.random.Generator) -> list[list[int]]:
    a, b, c, other, _ = glyphs
    first, second, last = rng.permutation([a, b, c])
    return [[a, b, c, first, second, candidate] for candidate in (last, first, second, other)]


def _identity_rules(glyphs: Int[np.ndarray, " 5"], kind: int, rng: np.random.Generator) -> list[list[int]]:
    a, b, c, d, _ = glyphs
    *shown, last = ([a, b, a, c, d, c], [a, b, b, c, d, d], [a, a, a, c, c, c])[kind]
    wrong = [glyph for glyph in (a, b, c, d) if glyph != last]
    return [[*shown, candidate] for candidate in (last, *wrong)]


class _Design(NamedTuple):
    """A task's rule, how many kinds of problem it has, and where on the canvas its glyphs are centred."""

    rule: Rule
    kinds: int
    rows: tuple[int, ...]
    columns: tuple[int, ...]


_DESIGNS = {
    "same_different": _Design(_same_different, 2, (80,), (40, 120)),
    "match_to_sample": _Design(_match_to_sample, 2, (40, 120), (40, 120)),
    "distribution_of_3": _Design(_distribution_of_3, 1, (40, 120), (32, 80, 128)),
    "identity_rules": _Design(_identity_rules, 3, (40, 120), (32, 80, 128)),
}


def _add_mark(paper: UInt8[np.ndarray, "side side"], rng: np.random.Generator) -> None:
    """A stroke, an outline, a solid or a ring of dots, somewhere on the paper."""
    radius = len(paper) * rng.uniform(0.2, 0.42)
    leeway = 0.42 * len(paper) - radius
    centre = len(paper) / 2 + rng.uniform(-leeway, leeway, 2)
    corners = rng.integers(3, 9)
    angles = 2 * np.pi * (np.arange(corners) + rng.uniform(0, 0.5, corners) + rng.random()) / corners
    reaches = radius * rng.uniform(0.6, 1, corners)
    points = np.rint(centre + (reaches * [np.cos(angles), np.sin(angles)]).T).astype(np.int32)
    width = int(rng.integers(_FINER, 3 * _FINER))
    match rng.choice(["stroke", "outline", "solid", "dots"], p=[0.4, 0.25, 0.25, 0.1]):
        case "stroke":
            cv2.polylines(paper, [rng.permutation(points)[:4]], isClosed=False, color=(0,), thickness=width)
        case "outline":
            cv2.polylines(paper, [points], isClosed=True, color=(0,), thickness=width)
        case "solid":
            cv2.fillPoly(paper, [points], color=(0,))
        case _:
            for x, y in points.tolist():
                cv2.circle(paper, (x, y), 2 * _FINER, color=(0,), thickness=cv2.FILLED)


@cache
def _own_glyphs() -> Glyphs:
    rng = np.random.default_rng(0)
    papers = np.full((_OWN_GLYPHS, _FINER * _GLYPH, _FINER * _GLYPH), BRIGHTEST, np.uint8)
    for paper in papers:
        for _ in range(rng.integers(1, _MOST_MARKS, endpoint=True)):
            _add_mark(paper, rng)
    return np.array([cv2.resize(paper, (_GLYPH, _GLYPH), interpolation=cv2.INTER_AREA) for paper in papers])


def _glyphs_in(folder: str | PathLike[str]) -> Glyphs:
    if not isinstance(folder, str | PathLike) or not Path(folder).expanduser().is_dir():
        raise SrprError(f"`glyphs` is a folder with a picture of each glyph, and {str(folder)[:200]} is no folder.")
    pictures = load_scenes(folder, size=(_GLYPH, _GLYPH), background="white")
    glyphs = np.array([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pictures.images])
    if len(glyphs) < 2 * _TRAINING_GLYPHS:
        raise SrprError(f"ART takes at least {2 * _TRAINING_GLYPHS} glyphs, and {folder} has {len(glyphs)}.")
    seen = {}
    for file, glyph in zip(pictures.files, glyphs, strict=True):
        border = np.concatenate([glyph[0], glyph[-1], glyph[:, 0], glyph[:, -1]])
        if glyph.min() > _BLANK or np.median(border) < _BLANK:
            raise SrprError(f"A glyph is dark ink on white paper, and {file} is not.")
        twin = seen.setdefault(glyph.tobytes(), file)
        if twin != file:
            raise SrprError(f"{twin} and {file} are the same glyph, so some answers would be wrong. Remove one.")
    return glyphs


def _picture(glyphs: Glyphs, corners: Int[np.ndarray, "glyphs 2"]) -> UInt8[np.ndarray, "side side 3"]:
    canvas = np.full((_CANVAS, _CANVAS), BRIGHTEST, np.uint8)
    for glyph, (top, left) in zip(glyphs, corners, strict=True):
        canvas[top : top + _GLYPH, left : left + _GLYPH] = glyph
    resized = cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR_EXACT)
    return cv2.cvtColor(resized, cv2.COLOR_GRAY2RGB)


def art(
    task: str,
    n: int = 480,
    seed: int = 0,
    split: str = "test",
    glyphs: str | PathLike[str] | None = None,
    glyph_seed: int = 0,
) -> LabelledScenes:
    """Generate problems of black glyphs on white, in pictures of 128×128. Only five glyphs are for training.

    A problem has a panel for each candidate answer, and its label is the right one's number. In "same_different" it
    is one picture. `factors["glyph"]` numbers each glyph of a problem in reading order, panel after panel.

    Args:
        task: "same_different", "match_to_sample", "distribution_of_3" or "identity_rules".
        n: How many problems.
        seed: Decides which.
        split: "train" and "validation" use the five glyphs, and "test" all the others, whatever the seed.
        glyphs: A folder with a picture of each glyph, dark on white. The default is 100 that srpr draws.
        glyph_seed: Decides which five are for training. Give every split the same one.
    """
    check_choice("task", task, _DESIGNS)
    check_choice("split", split, SPLIT_NAMES)
    rng = seeded(f"art/{task}", n, seed, split, side=SIDE)
    if not is_whole(glyph_seed, 0):
        raise SrprError(f"glyph_seed must be a whole number, 0 or more, not {glyph_seed!r}.")
    drawn = _own_glyphs() if glyphs is None else _glyphs_in(glyphs)
    shuffled = np.random.default_rng(glyph_seed).permutation(len(drawn))
    usable = shuffled[_TRAINING_GLYPHS:] if split == "test" else shuffled[:_TRAINING_GLYPHS]

    design = _DESIGNS[task]
    kinds = rng.permutation(n) % design.kinds
    chosen = (rng.choice(usable, _TRAINING_GLYPHS, replace=False) for _ in range(n))
    problems = np.array([design.rule(five, int(kind), rng) for five, kind in zip(chosen, kinds, strict=True)])
    panels = problems.shape[1]
    check_size(n * panels, SIDE, SIDE)
    order = rng.permuted(np.tile(np.arange(panels), (n, 1)), axis=1)
    problems = np.take_along_axis(problems, order[..., None], axis=1)

    centres = np.array([(row, column) for row in design.rows for column in design.columns])
    corners = centres - _GLYPH // 2 + rng.integers(-_JITTER, _JITTER, (*problems.shape, 2), endpoint=True)
    images = np.empty((n, panels, SIDE, SIDE, CHANNELS), np.uint8)
    for panel in np.ndindex(n, panels):
        images[panel] = _picture(drawn[problems[panel]], corners[panel])
    factors = {"glyph": problems.reshape(n, -1)}
    if panels == 1:
        return LabelledScenes(images=images[:, 0], factors=factors, labels=kinds, classes=("different", "same"))
    return LabelledScenes(images=images, factors=factors, labels=order.argmin(1))
