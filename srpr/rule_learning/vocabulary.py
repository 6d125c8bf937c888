"""The colours, shapes and sizes that recur in some pictures, and words for them. Those with no word get a letter."""

import colorsys
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from jaxtyping import Float, Int

from srpr.rule_learning.measures import Measured
from srpr.rule_learning.objects import Object
from srpr.rule_learning.shapes import Silhouettes, named_shapes, nearest_shapes, unlike, within

_HUES = {
    15: "red",
    44: "orange",
    70: "yellow",
    168: "green",
    195: "cyan",
    255: "blue",
    295: "purple",
}  # up to, in degrees
_HUES |= {318: "magenta", 343: "pink", 361: "red"}
_WHEN_DARK = {"orange": "brown", "yellow": "olive", "cyan": "teal", "magenta": "purple", "pink": "purple"}
_WHEN_PALE = {"red": "pink", "magenta": "pink"}
_ONE_COLOUR = 0.15  # the most by which a channel of an object's colour differs from that of its kind
_ONE_SHAPE = 0.13  # the most by which an object's silhouette is unlike that of its kind
_NEARLY_SHAPE = 0.17  # a kind that is as little unlike a named shape takes its name
_RECURS = 0.04  # the share of the objects that a kind needs, and it needs three
_MOSTLY = 0.7  # the share of the objects that must be of recurring shapes, for shapes to have names
_STUDIED = 400  # objects
_COMPARED = 64  # objects of no named shape
_SIZES_VARY = 1.3  # the largest over the smallest
_TWO_SIZES = 0.8  # the share of their variance that a split must explain. Of evenly spread sizes it explains 0.75
_ASKEW = 8  # degrees, that a square may be turned and still be upright, or a diamond


@dataclass(frozen=True)
class Vocabulary:
    """The kinds of object in some pictures."""

    colours: Float[np.ndarray, "colours 3"]
    shades: tuple[str, ...]  # a name for each colour that shares its word with another, and otherwise ""
    silhouettes: Silhouettes  # the named shapes, and then any that were learned
    shapes: tuple[str, ...]
    has_diamonds: bool  # whether a square on its corner is another shape
    size: str  # the measure that best parts the large from the small
    large: float  # the least size of a large object. It is infinite unless there are two clear sizes
    notes: dict[str, str]  # that explain a word

    def kinds_of(self, scene: Measured) -> dict[str, list[str]]:
        """Each object's word for each attribute, or "" if it has none."""
        kinds = {"colour": [], "shade": [], "fill": []}
        for found in scene.objects:
            distances = np.abs(self.colours - found.colour).max(1)
            known = int(distances.argmin()) if distances.min(initial=1) < _ONE_COLOUR else None
            kinds["colour"].append(colour_word(found.colour if known is None else self.colours[known]))
            kinds["shade"].append("" if known is None else self.shades[known])
            kinds["fill"].append("solid" if found.solid > 0.85 else "outlined" if found.solid < 0.15 else "patterned")
        shapes, turns = nearest_shapes(scene.objects, self.silhouettes, self.shapes, _ONE_SHAPE)
        is_diamond = self.has_diamonds & (np.abs(turns % 90 - 45) < 45 / 2)
        kinds["shape"] = [
            "diamond" if word == "square" and is_on_corner else word
            for word, is_on_corner in zip(shapes, is_diamond, strict=True)
        ]
        kinds["size"] = ["large" if size >= self.large else "small" for size in scene.own[self.size]]
        return kinds


def vocabulary_of(scenes: list[Measured], numbers: Int[np.ndarray, " n"]) -> Vocabulary:
    """Learn the kinds of object in some pictures. Their numbers are for the notes."""
    everywhere = [
        (int(number), found) for number, scene in zip(numbers, scenes, strict=True) for found in scene.objects
    ]
    studied = everywhere[:: 1 + len(everywhere) // _STUDIED]
    objects = [found for _, found in studied]
    fewest = max(3, _RECURS * len(objects))

    rgb = np.array([found.colour for found in objects]).reshape(-1, 3)
    groups = _groups(np.abs(rgb[:, None] - rgb).max(-1) < _ONE_COLOUR, fewest)
    colours = np.array([np.median(rgb[members], axis=0) for _, members in groups]).reshape(-1, 3)

    silhouettes, shapes, notes = _shapes(studied, fewest)
    words, turns = nearest_shapes(objects, silhouettes, shapes, _ONE_SHAPE)
    if sum(count for word, count in Counter(words).items() if word and count >= fewest) < _MOSTLY * len(objects):
        shapes = ("",) * len(shapes)  # most have a shape of their own, and any likeness to a named one is chance
    askew = np.abs((turns[np.array(words, str) == "square"] + 45 / 2) % 45 - 45 / 2)
    has_diamonds = bool((askew < _ASKEW).sum() > 0.9 * len(askew))

    sizes = {name: np.concatenate([scene.own[name] for scene in scenes]) for name in ("size", "length")}
    explained, large, size = max((*_best_split(values), name) for name, values in sizes.items())
    large = large if explained > _TWO_SIZES else np.inf
    measure = "across" if size == "length" else "in the root of its area"
    notes |= dict.fromkeys([" large ", " small "], f"A large object is at least {large:.3g}% of the picture {measure}.")
    return Vocabulary(colours, _shades(colours), silhouettes, shapes, has_diamonds, size, large, notes)


def colour_word(colour: Float[np.ndarray, " 3"]) -> str:
    """The everyday word for a colour, whose channels run from 0 to 1."""
    hue, saturation, value = colorsys.rgb_to_hsv(*colour)
    if saturation * value < 0.13:
        return "black" if value < 0.25 else "white" if value > 0.85 else "grey"
    word = list(_HUES.values())[bisect(list(_HUES), 360 * hue)]
    if value < 0.67:
        return _WHEN_DARK.get(word, word)
    return _WHEN_PALE.get(word, word) if saturation < 0.45 else word


def _shapes(studied: list[tuple[int, Object]], fewest: float) -> tuple[Silhouettes, tuple[str, ...], dict[str, str]]:
    """The named shapes and those others that recur, with their names, and notes that point to one of each other."""
    silhouettes, names = named_shapes()
    words, _ = nearest_shapes([found for _, found in studied], silhouettes, names, _ONE_SHAPE)
    unnamed = [pair for pair, word in zip(studied, words, strict=True) if not word][:_COMPARED]
    if not unnamed:
        return silhouettes, names, {}
    objects = [found for _, found in unnamed]
    own = np.array([found.silhouette for found in objects])
    least = np.minimum(unlike(objects, own), unlike(objects, own[..., ::-1])).min(-1)
    alike = least < within(_ONE_SHAPE, objects)
    numbers = np.array([number for number, _ in unnamed])
    alike &= (numbers[:, None] != numbers) | np.eye(len(numbers), dtype=bool)  # twins in one picture make no kind
    notes, letters, learned = {}, iter(ascii_uppercase), {}
    for leader, _ in _groups(alike, max(3, fewest * len(unnamed) / words.count("")))[: len(ascii_uppercase)]:
        number, found = unnamed[leader]
        (name,), _ = nearest_shapes([found], silhouettes, names, _NEARLY_SHAPE)
        if not name:
            name = f"shape {next(letters)}"
            notes[name] = (
                f"The object at x={found.centre[0]:.0f}, y={found.centre[1]:.0f} in picture {number} has {name}."
            )
        learned[leader] = name
    both_ways = [objects[leader].silhouette[:, ::way] for way in (1, -1) for leader in learned]  # as is, and mirrored
    return np.array([*silhouettes, *both_ways]), (*names, *learned.values(), *learned.values()), notes


def _shades(colours: Float[np.ndarray, "colours 3"]) -> tuple[str, ...]:
    words = np.array([colour_word(colour) for colour in colours])
    shades = []
    for colour, word in zip(colours, words, strict=True):
        kin = colours[words == word]
        if len(kin) == 2 and np.ptp(kin.mean(1)) > _ONE_COLOUR / 2:
            shades.append(f"{'light' if colour.mean() > kin.mean() else 'dark'} {word}")
        else:
            shades.append(
                f"{word} (#{(255 * colour).round().astype(np.uint8).tobytes().hex()})" if len(kin) > 1 else ""
            )
    return tuple(shades)


def _groups(alike: np.ndarray, fewest: float) -> list[tuple[int, np.ndarray]]:
    """Take the object that most others are like, with those others, while they are enough. It gives their numbers."""
    groups, left = [], np.ones(len(alike), bool)
    while (support := left * (alike & left).sum(1)).max(initial=0) >= fewest:
        leader = int(support.argmax())
        groups.append((leader, np.flatnonzero(alike[leader] & left)))
        left &= ~alike[leader]
    return groups


def _best_split(sizes: Float[np.ndarray, " m"]) -> tuple[float, float]:
    """Otsu's threshold on the sizes' logarithms, after the share of their variance that it explains."""
    if len(sizes) < 2 or sizes.max() < _SIZES_VARY * sizes.min():
        return 0, np.inf
    logs = np.sort(np.log(sizes))
    below = np.arange(1, len(logs))
    explained = (logs - logs.mean()).cumsum()[:-1] ** 2 / (below * (len(logs) - below)) / logs.var()
    return float(explained.max()), float(np.exp(logs[explained.argmax() :][:2].mean()))
