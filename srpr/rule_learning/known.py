"""Scenes whose objects are known from their `factors` or `slots`: the facts about them, and new arrangements."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from srpr.checks.errors import SrprError
from srpr.core.clevr_scenes import COLOURS, SHAPES, SortOfClevr
from srpr.core.scenes import Scenes
from srpr.rule_learning.facts import Facts, facts_of

_FEW_VALUES = 8  # of a factor, for each to have a word of its own
_CODES = ("colour", "color", "shape")  # factors whose whole numbers are names, and have no order

AnyScenes = TypeVar("AnyScenes", bound=Scenes)
Values = Float[np.ndarray, "n objects"]


def known_facts(scenes: Scenes, training: Scenes) -> Facts:
    """What is true of some scenes' objects, in words and on scales that are taken from the training scenes."""
    factors = _factors(scenes)
    seen = {name: values[_present(training)] for name, values in _factors(training).items()}
    places = np.stack([_place(scenes, factors.pop(axis, None), seen.get(axis)) for axis in "xy"], axis=-1)
    places[~_present(scenes)] = np.nan

    kinds, same, ranks, links = {}, {}, {}, {}
    for name, values in factors.items():
        used = np.unique(seen[name])
        is_whole = (used == used.round()).all()
        if len(used) <= _FEW_VALUES:
            kinds[name] = _words(scenes, name, values)
        if len(used) <= _FEW_VALUES or is_whole:
            same[name] = values[:, :, None] == values[:, None]
        if len(used) > 1 and not (is_whole and name in _CODES):
            share = _percent(values, used)
            ranks |= {f"highest-{name}": share, f"lowest-{name}": -share}
            links[f"has a greater {name} than"] = values[:, :, None] > values[:, None]
            kinds.setdefault(name, np.where(values > np.median(seen[name]), f"high-{name}", f"low-{name}"))
    facts = facts_of(places, np.ones(places.shape[:2]), kinds)
    return replace(facts, same=same, ranks=facts.ranks | ranks, links=facts.links | links)


def with_rearranged(scenes: AnyScenes) -> AnyScenes:
    """Some scenes and then, if their objects can be moved, the same again with the objects' places shuffled.

    A task's own scenes may never tell two rules apart. If only the ends of a column ever match, then "the ends match"
    and "some two objects match" always agree.
    """
    factors, count = scenes.factors or {}, len(scenes)
    if not {"x", "y"} <= set(factors):
        return scenes
    present = _present(scenes)
    can_move_pixels = scenes.masks is not None and all(_is_in_pixels(scenes, factors[axis][present]) for axis in "xy")
    if scenes.images is not None and not can_move_pixels:
        return scenes
    lots = np.where(present, np.random.default_rng(0).random(present.shape), np.inf)
    givers = np.take_along_axis(lots.argsort(1), (~present).argsort(1, kind="stable").argsort(1), axis=1)
    both = scenes[np.tile(np.arange(count), 2)]
    assert both.factors is not None
    for axis in "xy":
        both.factors[axis][count:] = np.take_along_axis(factors[axis], givers, axis=1)
    if both.slots is not None:
        for column in np.moveaxis(both.slots[count:], -1, 0):
            if any(_rise_together(column[present], factors[axis][present]) for axis in "xy"):
                column[:] = np.take_along_axis(column, givers, axis=1)
    if both.masks is not None:
        shifts = np.stack([both.factors[axis][count:] - factors[axis] for axis in "yx"], -1).round().astype(int)
        for image, mask, shift in zip(both.images[count:], both.masks[count:], shifts, strict=True):
            _move(image, mask, shift)
    return both


def _rise_together(one: Float[np.ndarray, " m"], other: Float[np.ndarray, " m"]) -> bool:
    return bool(np.allclose(_percent(one, one), _percent(other, other), atol=0.01))


def _move(
    image: UInt8[np.ndarray, "height width 3"],
    mask: UInt8[np.ndarray, "height width"],
    shifts: Int[np.ndarray, "objects 2"],
) -> None:
    """Shift each object down and across, in place, and paint the background's colour where it was."""
    starts = np.argwhere(mask)
    colours, numbers = image[mask > 0], mask[mask > 0]
    ends = (starts + shifts[numbers - 1]).clip(0, np.array(mask.shape) - 1)
    image[mask > 0] = np.median(image[mask == 0], axis=0) if not mask.all() else 0
    mask[:] = 0
    image[*ends.T], mask[*ends.T] = colours, numbers


def _factors(scenes: Scenes) -> dict[str, Values]:
    """The named factors or, failing those, each column of the slots."""
    if scenes.factors:
        return {name.replace("_", " "): values for name, values in scenes.factors.items()}
    assert scenes.slots is not None
    return {f"feature {number}": values for number, values in enumerate(np.moveaxis(scenes.slots, -1, 0))}


def _words(scenes: Scenes, name: str, values: Values) -> np.ndarray:
    names = {"colour": list(COLOURS), "shape": SHAPES} if isinstance(scenes, SortOfClevr) else {}
    return np.array(names[name])[values.astype(int)] if name in names else np.char.mod(f"{name} %g", values)


def _percent(values: Float[np.ndarray, "*shape"], seen: Float[np.ndarray, " seen"]) -> Float[np.ndarray, "*shape"]:
    return 100 * (values - seen.min()) / (np.ptp(seen) or 1)


def _place(scenes: Scenes, values: Values | None, seen: Float[np.ndarray, " seen"] | None) -> Values:
    """An x or a y, in percent of the picture if it is in pixels, and otherwise of the range that was seen."""
    if values is None or seen is None:
        return np.zeros(_present(scenes).shape)
    return 100 * values / max(scenes.images.shape[1:3]) if _is_in_pixels(scenes, seen) else _percent(values, seen)


def _is_in_pixels(scenes: Scenes, places: Float[np.ndarray, " seen"]) -> bool:
    return scenes.images is not None and bool(places.min() >= 0 and 1 < places.max() <= max(scenes.images.shape[1:3]))


def _present(scenes: Scenes) -> Bool[np.ndarray, "n objects"]:
    counts = {values.shape[1] for values in _factors(scenes).values()}
    if len(counts | ({scenes.slots.shape[1]} if scenes.slots is not None else set())) > 1:
        raise SrprError("Every factor must have one column for each object, as the slots have one row.")
    if scenes.slots is not None:
        return np.asarray(scenes.slots.any(-1))
    (objects,) = counts
    if scenes.masks is None:
        return np.ones((len(scenes), objects), bool)
    if scenes.masks.max() > objects:
        raise SrprError(f"The factors describe {objects} objects, and the masks {scenes.masks.max()}.")
    return np.stack([(scenes.masks == number + 1).any((1, 2)) for number in range(objects)], axis=1)
