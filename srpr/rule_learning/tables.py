"""From pictures to the table of facts that a search reads."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from jaxtyping import Float, Shaped, UInt8

from srpr.checks.errors import SrprError
from srpr.rule_learning.facts import Facts, facts_of
from srpr.rule_learning.matches import mismatches_of
from srpr.rule_learning.measures import PERCENT, SAME, Measured, measure, percent_apart
from srpr.rule_learning.objects import GROUPINGS, MAX_OBJECTS, Object, Picture, find_groupings, without_frame
from srpr.rule_learning.terms import values_of
from srpr.rule_learning.vocabulary import Vocabulary

_TURNED = 14  # the difference in shape that a turn or a mirror must add, to count as one
_OFTEN = 0.05  # of the pictures
_KEPT = 1000  # of the latest pictures, since cross-validation reads each many times

Pictures = UInt8[np.ndarray, "n *panels height width 3"]
Concepts = Mapping[str, Callable[..., object]]


@dataclass(frozen=True, eq=False)
class Scene:
    """The objects of one picture or panel. They are measured when that is first needed."""

    objects: list[Object]
    height: int
    width: int

    @cached_property
    def measured(self) -> Measured:
        return measure(self.objects, self.height, self.width)

    @cached_property
    def terms(self) -> Float[np.ndarray, " terms"]:
        return values_of(self.measured)


def scenes_of(pictures: Pictures, groupings: Sequence[str] = GROUPINGS) -> dict[str, list[Scene]]:
    """Each picture's or panel's objects, under each of some groupings that can read them all and that adds anything.

    The most usual grouping comes first. That is "parts" where outlines often touch, since they are then meant to.
    """
    found, refused = [], {}
    for number, picture in enumerate(pictures.reshape(-1, *pictures.shape[-3:])):
        try:
            found.append(_groupings(picture))
            groupings = _usable(groupings, found[-1])
        except SrprError as error:
            refused[number // (pictures.shape[1] if pictures.ndim == 5 else 1)] = error
    if refused:
        noun, first = "problem" if pictures.ndim == 5 else "picture", min(refused)
        every = f"{len(refused)} {noun}s cannot be read: {', '.join(map(str, refused))}. " if len(refused) > 1 else ""
        which = "A panel of problem" if pictures.ndim == 5 else "Picture"
        raise SrprError(f"{every}{which} {first}, counting from 0, cannot be read, as {refused[first]}")
    scenes = {}
    for grouping in groupings:
        if (listed := [each[grouping] for each in found]) not in scenes.values():
            scenes[grouping] = listed
    if {"shapes", "parts"} <= scenes.keys() and np.mean([each["shapes"] != each["parts"] for each in found]) > _OFTEN:
        return {"parts": scenes["parts"]} | scenes
    return scenes


def _usable(groupings: Sequence[str], scenes: dict[str, Scene]) -> list[str]:
    usable = [grouping for grouping in groupings if grouping in scenes]
    if not usable:
        raise SrprError(f"it has too many objects, where a rule can read {MAX_OBJECTS}.")
    return usable


@cached(LRUCache(_KEPT), key=lambda picture: (hashlib.sha256(picture.tobytes()).digest(), picture.shape), lock=Lock())
def _groupings(picture: Picture) -> dict[str, Scene]:
    inner = without_frame(picture)
    groupings = find_groupings(inner)
    scenes = {id(objects): Scene(objects, *inner.shape[:2]) for objects in groupings.values()}
    return {grouping: scenes[id(objects)] for grouping, objects in groupings.items()}


@lru_cache(_KEPT // 4)
def _mismatches(panels: tuple[Scene, ...]) -> Float[np.ndarray, "panels panels matches"]:
    return mismatches_of([panel.measured for panel in panels])


def table_of(scenes: Sequence[Scene], vocabulary: Vocabulary, concepts: Concepts, panels: int = 0) -> Facts:
    """All that is true of some scenes. If they are panels, each problem's follow each other."""
    measured = [scene.measured for scene in scenes]
    width = max(1, *(len(scene.objects) for scene in scenes))

    def padded(rows: Sequence, blank: object) -> Shaped[np.ndarray, "n k ..."]:
        arrays = [np.asarray(row, np.array(blank).dtype.type) for row in rows]
        table = np.full((len(rows), *[width] * arrays[0].ndim), blank, np.result_type(*{row.dtype for row in arrays}))
        for into, row in zip(table, arrays, strict=True):
            into[tuple(map(slice, row.shape))] = row
        return table

    def own(name: str) -> Float[np.ndarray, "n k"]:
        return padded([scene.own[name] for scene in measured], np.nan)

    def related(name: str) -> Shaped[np.ndarray, "n k k"]:
        return padded([scene.relations[name] for scene in measured], False)

    words = [vocabulary.kinds_of(scene) for scene in measured]
    kinds = {attribute: padded([each[attribute] for each in words], "") for attribute in words[0]}
    facts = facts_of(np.stack([own("x"), own("y")], axis=-1), own("size"), kinds)
    has_word = kinds["shape"] != ""
    same_shape = np.where(has_word[:, None] & has_word[:, :, None], facts.same["shape"], related("any_way"))
    unturned = padded([each.pairs["shape"] < np.hypot(each.pairs["any_way"], _TURNED) for each in measured], False)
    same = {
        "colour": facts.same["colour"] | related("colour"),
        "shade": related("colour"),
        "shape": same_shape,
        "oriented shape": same_shape & unturned,
        "size": padded([percent_apart(scene.own[vocabulary.size]) < SAME * PERCENT.grain for scene in measured], False),
        "fill": facts.same["fill"],
    }
    verbs = {"touches": "touches", "lies inside": "inside", "contains": "contains", "is identical to": "looks"}
    links, kinds = facts.links | {verb: related(name) for verb, name in verbs.items()}, dict(facts.kinds)
    for name, concept in concepts.items():
        if objects_taken(concept) == 1:
            kinds[f"concept {name}"] = padded(
                [[name * bool(concept(one)) for one in each.objects] for each in scenes], ""
            )
        else:
            holds = [
                [a is not b and bool(concept(a, b)) for a, b in product(each.objects, repeat=2)] for each in scenes
            ]
            square = [np.reshape(row, (len(each.objects),) * 2) for row, each in zip(holds, scenes, strict=True)]
            links[name if name.split()[0].endswith("s") else f"is {name}"] = padded(square, False)
    numbers = {"terms": np.array([scene.terms for scene in scenes])}
    if panels:
        problems = [tuple(scenes[start : start + panels]) for start in range(0, len(scenes), panels)]
        numbers["matches"] = np.concatenate([_mismatches(problem) for problem in problems])
    ranks = facts.ranks | {"widest": own("length"), "narrowest": -own("length")}
    gaps = padded([scene.pairs["gap"] for scene in measured], np.float32(np.nan))
    return replace(facts, ranks=ranks, kinds=kinds, same=same, links=links, gaps=gaps, numbers=numbers)


def objects_taken(concept: Callable[..., object]) -> int:
    """How many arguments a user's function needs."""
    parameters = inspect.signature(concept).parameters.values()
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
