"""From pictures to the table of terms that a search reads."""

import hashlib
from contextlib import suppress
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from jaxtyping import Float, UInt8

from srpr.checks.errors import SrprError
from srpr.rule_learning.matches import mismatches_of
from srpr.rule_learning.measures import Measured, measure
from srpr.rule_learning.objects import Object, Picture, find_groupings, find_objects, without_frame
from srpr.rule_learning.odd_one import oddness
from srpr.rule_learning.terms import values_of

_KEPT_BYTES = 64_000_000  # of the latest rows, about 1,100, since cross-validation reads each picture many times

Scene = UInt8[np.ndarray, "*panels height width 3"]
Scenes = UInt8[np.ndarray, "n *panels height width 3"]


def measured(picture: Picture, by_colour: bool) -> Measured:
    """Find a picture's objects, and measure them."""
    inner = without_frame(picture)
    objects = find_objects(inner, "parts") if by_colour else _without_patches(find_groupings(inner))
    if not objects:
        raise SrprError("it has no objects: nothing in it stands out from the background. Leave it out.")
    return measure(objects, *inner.shape[:2])


def _without_patches(groupings: dict[str, list[Object]]) -> list[Object]:
    parts = groupings.get("parts", [])
    return parts if parts and min(found.solid for found in parts) < 1 else groupings["figures"]


def table_of(scenes: Scenes, by_colour: bool) -> Float[np.ndarray, "n *panels columns"]:
    """A row for each picture, or for each panel of each problem."""
    table = np.empty(0)
    for number, scene in enumerate(scenes):
        try:
            row = _row_of(scene, by_colour)
        except SrprError as error:
            which = f"A panel of problem {number}" if scene.ndim == 4 else f"Picture {number}"
            raise SrprError(f"{which}, counting from 0, cannot be read, as {error}") from None
        if number == 0:
            table = np.empty((len(scenes), *row.shape), row.dtype)
        table[number] = row
    return table


def tables_of(scenes: Scenes) -> dict[bool, Float[np.ndarray, "n *panels columns"]]:
    """The table for each value of `by_colour` that is worth trying.

    A blot of several colours may be one striped object, or several that touch. Only the labels can tell which.
    """
    tables = {False: table_of(scenes, by_colour=False)}
    groupings = (find_groupings(without_frame(picture)) for picture in scenes.reshape(-1, *scenes.shape[-3:]))
    if any(found.get("parts") is not _without_patches(found) for found in groupings):
        with suppress(SrprError):  # a fine pattern has too many patches for each to be an object
            tables[True] = table_of(scenes, by_colour=True)
    return tables


def _content(scene: Scene, by_colour: bool) -> tuple[bytes, tuple[int, ...], bool]:
    return hashlib.sha256(scene.tobytes()).digest(), scene.shape, by_colour


@cached(LRUCache(_KEPT_BYTES, getsizeof=lambda row: row.nbytes), key=_content, lock=Lock())
def _row_of(scene: Scene, by_colour: bool) -> Float[np.ndarray, "*panels columns"]:
    if scene.ndim == 3:
        return values_of(measured(scene, by_colour))
    panels = [measured(panel, by_colour) for panel in scene]
    return oddness(np.array([values_of(panel) for panel in panels]), mismatches_of(panels))
