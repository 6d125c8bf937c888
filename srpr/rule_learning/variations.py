"""Scenes that only repeat others, which are no evidence, and made-up scenes, which tell rival rules apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from srpr.rule_learning.tables import Scene

_SAME_PLACE = 1.5  # percent of the picture
_SAME_COLOUR = 0.07
_SAME_FORM = 0.1  # in the share that an object fills of a circle around it
_ALTERED = 0.25  # the chance that an object of a made-up scene takes another's shape, and so for colour and for place


def originals(scenes: Sequence[Scene], labels: Int[np.ndarray, " n"]) -> Int[np.ndarray, " some"]:
    """The examples that are no copy of an earlier one with their label, even if resaved, nudged or flipped."""
    summaries = np.array([_summary(scene) for scene in scenes]).reshape(len(labels), -1)
    points = np.column_stack([2 * labels, summaries])
    tree, is_copy = KDTree(points), np.zeros(len(labels), bool)
    for number, point in enumerate(points):
        if not is_copy[number]:
            is_copy[[near for near in tree.query_ball_point(point, 1, p=np.inf) if near > number]] = True
    return np.flatnonzero(~is_copy | ~summaries.any(1))  # blank pictures have no way to differ


def _summary(scene: Scene) -> Float[np.ndarray, " numbers"]:
    """Numbers that differ by less than 1 between copies."""
    centre, side = (np.array([scene.width, scene.height]) - 1) / 2, max(scene.height, scene.width)
    rows = []
    for found in scene.objects:
        lengths = 100 * np.array([*np.abs(found.centre - centre), found.area**0.5, found.length]) / side
        forms = np.array([4 * found.area / (np.pi * found.length**2), found.solid / 4])
        rows.append([*lengths / _SAME_PLACE, *found.colour / _SAME_COLOUR, *forms / _SAME_FORM])
    table = np.array(rows or [np.zeros(9)])
    return np.array([2 * len(rows), *table.mean(0), *table.min(0), *table.max(0)])


def made_up(scenes: Sequence[Scene], count: int) -> list[Scene]:
    """Scenes like these, in which some objects have the shape, the colour or the place of an object of any of them."""
    rng = np.random.default_rng(0)
    donors = [found for scene in scenes for found in scene.objects]
    altered = []
    for scene in (scenes[number % len(scenes)] for number in range(count)):
        objects = []
        for found in scene.objects:
            form, paint, place = (
                donors[rng.integers(len(donors))] if rng.random() < _ALTERED else found for _ in range(3)
            )
            shift = np.rint(place.centre - form.centre).astype(form.outline.dtype)
            objects.append(replace(form, outline=form.outline + shift, centre=form.centre + shift, colour=paint.colour))
        altered.append(replace(scene, objects=objects))
    return altered
