"""The shapes that have an everyday name, and which of some shapes an object is most like."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from jaxtyping import Float

from srpr.rule_learning.objects import Object
from srpr.rule_learning.silhouettes import TURNS, silhouette_of, unlikeness

_RADIUS = 60  # pixels, at which they are drawn
_COMMON = ("circle", "square", "triangle")
_COARSE = 1.5  # over an object's length in pixels: the unlikeness that its pixels may cause
_RARE = 2 / 3  # of that, which counts against a rare shape, so that a small circle is no hexagon

Silhouettes = Float[np.ndarray, "shapes rings angles"]


def _star(points: int, inner: float = 1, stretch: float = 1) -> np.ndarray:
    """Corners as complex numbers, with every second one drawn in. With none drawn in, it is a regular polygon."""
    corners = np.where(np.arange(points) % 2, inner, 1) * np.exp(2j * np.pi * np.arange(points) / points)
    return np.real(corners) + 1j * np.imag(corners) / stretch


def _box(stretch: float) -> np.ndarray:
    return np.array([1, -1, -1, 1]) + np.array([1j, 1j, -1j, -1j]) / stretch


def _cross(width: float) -> np.ndarray:
    return np.outer([1, 1j, -1, -1j], [1 - width * 1j, 1 + width * 1j, width + width * 1j]).ravel()


_OUTLINES = {
    "circle": [_star(64)],
    "square": [_box(1)],
    "triangle": [
        np.array([-1 + 1j, 1 + 1j, tip + (1 - tall) * 1j]) for tall in (1, 1.35, 1.73, 2, 2.6) for tip in (-1, 0, 1)
    ],
    "rectangle": [_box(stretch) for stretch in (1.45, 1.8, 2.3, 3, 4)],
    "line": [_box(stretch) for stretch in (7, 12, 20, 40)],
    "ellipse": [_star(64, stretch=stretch) for stretch in (1.4, 1.7, 2.1, 2.8)],
    "diamond": [_star(4, stretch=stretch) for stretch in (1.4, 1.8)],
    "pentagon": [_star(5)],
    "hexagon": [_star(6)],
    "star": [_star(2 * points, inner) for points in (4, 5, 6) for inner in (0.38, 0.5)],
    "cross": [_cross(width) for width in (0.2, 0.3, 0.4)],
    "semicircle": [_star(64)[:33]],
}


@cache
def named_shapes() -> tuple[Silhouettes, tuple[str, ...]]:
    """Their silhouettes, and the name of each."""
    silhouettes = []
    for corners in (corners for versions in _OUTLINES.values() for corners in versions):
        points = _RADIUS * (2 + np.stack([np.real(corners), np.imag(corners)], axis=1))
        mask = cv2.fillPoly(np.zeros((4 * _RADIUS,) * 2, np.uint8), [points.round().astype(np.int32)], (1,))
        silhouettes.append(silhouette_of(mask > 0))
    return np.array(silhouettes), tuple(name for name, versions in _OUTLINES.items() for _ in versions)


def unlike(objects: Sequence[Object], silhouettes: Silhouettes) -> Float[np.ndarray, "k shapes turns"]:
    """How unlike each object is to each shape at each turn."""
    own = np.array([found.silhouette for found in objects], np.float32).reshape(-1, *silhouettes.shape[1:])
    return unlikeness(own, mirrored=False, others=silhouettes.astype(np.float32))


def within(limit: float, objects: Sequence[Object]) -> Float[np.ndarray, " k"]:
    """A limit on unlikeness, widened for objects whose pixels are coarse."""
    return np.hypot(limit, _COARSE / np.array([found.length for found in objects]))


def nearest_shapes(
    objects: Sequence[Object], silhouettes: Silhouettes, names: Sequence[str], limit: float
) -> tuple[list[str], Float[np.ndarray, " k"]]:
    """The name of the shape that each object is most like, or "" past a limit, and the degrees that it is turned by."""
    if not any(names):
        return [""] * len(objects), np.zeros(len(objects))
    at_each_turn = unlike(objects, silhouettes)
    least = at_each_turn.min(-1)
    handicaps = _RARE * np.outer(within(0, objects), ~np.isin(names, _COMMON))
    chosen = np.arange(len(objects)), np.hypot(least, handicaps).argmin(1)
    words = np.where(least[chosen] < within(limit, objects), np.array(names)[chosen[1]], "")
    return words.tolist(), at_each_turn[chosen].argmin(-1) * 360 / TURNS
