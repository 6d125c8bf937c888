"""The named numbers that a rule may read: of one object, of a pair, and of three. They are given, and not learned."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree

from srpr.rule_learning.objects import Object, touching
from srpr.rule_learning.silhouettes import TURNS, unlikeness

SAME = 3  # grains. Two objects that differ by less are the same in that respect

OfEach = dict[str, Float[np.ndarray, " k"]]
OfPairs = dict[str, Float[np.ndarray, "k k"]]
Companions = dict[str, Int[np.ndarray, "2 k"]]  # the two others that each object reads a triple with
Relations = dict[str, Bool[np.ndarray, "k k"]]


@dataclass(frozen=True)
class Unit:
    """How a number is written, and its grain: the least difference in it that one could see."""

    suffix: str
    grain: float
    note: str = ""


LENGTH = Unit("% of the picture", 1.0)
PERCENT = Unit("%", 3.0)
DEGREES = Unit("°", 4.0)
LIKENESS = Unit("", 4.0, "A difference in shape runs from 0 to 100, and one under 12 is hard to see.")
COUNT = Unit("", 0.3)


@dataclass(frozen=True)
class Measure:
    """A number's name in a sentence, and how many bits more than the plainest measure it costs a rule to use."""

    words: str
    unit: Unit
    bits: float = 0


OWN = {
    "x": Measure("distance from the left edge", LENGTH),
    "y": Measure("distance from the top edge", LENGTH),
    "size": Measure("size (the root of its area)", LENGTH),
    "length": Measure("length", LENGTH, 1),
    "relative_size": Measure("size, as a share of the largest object's,", PERCENT, 1),
    "off_centre": Measure("distance from the centre of the picture", LENGTH, 1),
    "off_middle": Measure("distance from the middle of all the objects", LENGTH, 1),
    "right_of_middle": Measure("offset to the right of the middle of all the objects", LENGTH, 2),
    "below_middle": Measure("offset below the middle of all the objects", LENGTH, 2),
    "brightness": Measure("brightness", PERCENT, 1),
    "round": Measure("roundness (the share that it fills of a circle around it)", PERCENT, 1),
    "convex": Measure("convexity (the share that it fills of a band around it)", PERCENT, 2),
    "stout": Measure("breadth, as a share of its length,", PERCENT, 2),
    "upright": Measure("height, as a share of its height and width together,", PERCENT, 2),
    "high_centre": Measure("share of its height that lies above its centre", PERCENT, 2),
    "left_centre": Measure("share of its width that lies left of its centre", PERCENT, 2),
    "lopsided": Measure("difference from its own mirror image", LIKENESS, 2),
    "asymmetric": Measure("difference from its own mirror image, however turned,", LIKENESS, 2),
}
# Of two objects, which may be in different panels.
COMPARISONS = {
    "distance": Measure("distance from", LENGTH),
    "across": Measure("horizontal distance from", LENGTH, 1),
    "down": Measure("vertical distance from", LENGTH, 1),
    "size": Measure("difference in size from", PERCENT),
    "colour": Measure("difference in colour from", PERCENT),
    "hue": Measure("difference in hue from", DEGREES, 0.5),
    "shape": Measure("difference in shape from", LIKENESS),
    "turned": Measure("difference in shape, however turned, from", LIKENESS, 0.5),
    "any_way": Measure("difference in shape, however turned or mirrored, from", LIKENESS, 0.5),
    "mirrored": Measure("difference in shape from the mirror image of", LIKENESS, 1),
    "upside_down": Measure("difference in shape from the upside-down reflection of", LIKENESS, 2),
    "reflected": Measure("difference in shape, however turned, from the mirror image of", LIKENESS, 2),
    "turn": Measure("angle of turn from", DEGREES, 2),
    "outline": Measure("difference in shape or size from", LIKENESS, 0.5),
    "looks": Measure("difference in shape, size or colour from", LIKENESS, 0.5),
}
PAIRS = COMPARISONS | {
    "gap": Measure("gap to", LENGTH),
    "right": Measure("offset to the right of", LENGTH, 1),
    "below": Measure("offset below", LENGTH, 1),
    "larger": Measure("excess in size over", PERCENT, 1),
    "slope": Measure("angle above or below the horizontal, as seen from", DEGREES, 2),
}
TRIPLES = {
    "off_line": Measure("least distance from a line through two others", LENGTH, 1),
    "off_halfway": Measure("least distance from a point halfway between two others", LENGTH, 1),
    "angle": Measure("angle between its two nearest neighbours", DEGREES, 1),
    "bend": Measure("angle out of line with its two nearest neighbours", DEGREES, 1),
    "uneven": Measure("difference in distance to its two nearest neighbours", LENGTH, 1),
    "second": Measure("distance from its second nearest neighbour", LENGTH, 1),
}
# What one object may be to others. Each ends "the number of others that".
RELATIONS = {
    "touches": "it touches",
    "cluster": "it is joined to by a chain of touches",
    "inside": "it lies inside",
    "contains": "it contains",
    "shape": "have its shape",
    "any_way": "have its shape, however turned or mirrored,",
    "size": "have its size",
    "colour": "have its colour",
    "hue": "have its hue",
    "looks": "are copies of it",
    "down": "are level with it",
    "across": "are straight above or below it",
}


@dataclass(frozen=True)
class Measured:
    """A picture's objects, and all their measures. In a pair, the row looks at the column."""

    objects: list[Object]
    pixel: float  # its length, in percent of the picture's longer side
    own: OfEach  # of `OWN` and `TRIPLES`
    pairs: OfPairs
    relations: Relations
    companions: Companions


def measure(objects: list[Object], height: int, width: int) -> Measured:
    """Measure the objects of a picture of this size."""
    pixel = 100 / max(height, width)
    if not objects:
        own, pairs = dict.fromkeys(OWN | TRIPLES, np.empty(0)), dict.fromkeys(PAIRS, np.empty((0, 0)))
        return Measured([], pixel, own, pairs, dict.fromkeys(RELATIONS, np.empty((0, 0), bool)), {})
    places = pixel * np.array([found.centre for found in objects])
    centre = pixel * (np.array([width, height]) - 1) / 2
    gaps = _gaps(objects)
    pairs = compare(objects, pixel) | _layout(places) | {"gap": pixel * gaps}
    pairs["larger"] = pairs["size"] * np.sign([[a.area - b.area for b in objects] for a in objects])

    appearances = [_appearance(found) for found in objects]
    own = {name: np.array([appearance[name] for appearance in appearances]) for name in appearances[0]}
    triples, companions = _triples(places, pairs["distance"])
    own |= _whereabouts(places, centre) | triples
    own["size"] = pixel * np.sqrt([found.area for found in objects])
    own["length"] = pixel * np.array([found.length for found in objects])
    own["relative_size"] = 100 * own["size"] / own["size"].max()
    own["lopsided"] = pairs["mirrored"].diagonal()
    own["asymmetric"] = pairs["reflected"].diagonal()
    return Measured(
        objects, pixel, own, pairs, _relations(objects, pairs, touching(gaps, max(height, width))), companions
    )


def compare(objects: list[Object], pixel: float) -> OfPairs:
    """The `COMPARISONS` of each pair. `pixel` is the length of one, in percent of the picture."""
    places = pixel * np.array([found.centre for found in objects])
    offsets = np.abs(places[:, None] - places)
    size = percent_apart(np.sqrt([found.area for found in objects]))
    length = percent_apart(np.array([found.length for found in objects]))
    colours = np.array([found.colour for found in objects])
    colour = 100 * np.abs(colours[:, None] - colours).max(-1)
    hues = 360 * np.array([colorsys.rgb_to_hsv(*found.colour)[0] for found in objects])
    silhouettes = np.array([found.silhouette for found in objects])
    turned = 100 * unlikeness(silhouettes, mirrored=False)
    mirrored = 100 * unlikeness(silhouettes, mirrored=True)
    outline = np.max([turned[..., 0], size, length], axis=0)
    return {
        "distance": np.linalg.norm(offsets, axis=-1),
        "across": offsets[..., 0],
        "down": offsets[..., 1],
        "size": size,
        "colour": colour,
        "hue": _short_way_round(hues[:, None] - hues),
        "shape": turned[..., 0],
        "turned": turned.min(-1),
        "any_way": np.minimum(turned.min(-1), mirrored.min(-1)),
        "mirrored": mirrored[..., TURNS // 2],
        "upside_down": mirrored[..., 0],
        "reflected": mirrored.min(-1),
        "turn": _short_way_round(turned.argmin(-1) * 360 / TURNS),
        "outline": outline,
        "looks": np.maximum(outline, colour),
    }


def percent_apart(sizes: Float[np.ndarray, " k"]) -> Float[np.ndarray, "k k"]:
    """By how much each two sizes differ, in percent of the greater."""
    return 100 * np.abs(sizes[:, None] - sizes) / np.maximum(sizes[:, None], sizes)


def _short_way_round(degrees: Float[np.ndarray, "k k"]) -> Float[np.ndarray, "k k"]:
    return np.abs((degrees + 180) % 360 - 180)


def _appearance(found: Object) -> dict[str, float]:
    """What an object looks like, in percent."""
    pixel_corners = np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]])
    points = (found.outline[:, None] + pixel_corners).reshape(-1, 1, 2).astype(np.float32)
    hull = cv2.convexHull(points)
    breadth, length = sorted(cv2.minAreaRect(hull)[1])
    start = found.outline.min(0) - 0.5
    width, height = found.outline.max(0) + 0.5 - start
    shares = {
        "brightness": found.colour.mean(),
        "round": found.area / (np.pi * found.length**2 / 4),
        "convex": found.area / cv2.contourArea(hull),
        "stout": breadth / length,
        "upright": height / (height + width),
        "high_centre": (found.centre[1] - start[1]) / height,
        "left_centre": (found.centre[0] - start[0]) / width,
    }
    return {name: 100 * float(share) for name, share in shares.items()}


def _whereabouts(places: Float[np.ndarray, "k 2"], centre: Float[np.ndarray, " 2"]) -> OfEach:
    from_middle = places - places.mean(0)
    return {
        "x": places[:, 0],
        "y": places[:, 1],
        "off_centre": np.linalg.norm(places - centre, axis=1),
        "off_middle": np.linalg.norm(from_middle, axis=1),
        "right_of_middle": from_middle[:, 0],
        "below_middle": from_middle[:, 1],
    }


def _layout(places: Float[np.ndarray, "k 2"]) -> OfPairs:
    right, below = np.moveaxis(places[:, None] - places, -1, 0)
    return {
        "right": right,
        "below": below,
        "slope": np.degrees(np.arctan2(np.abs(below), np.abs(right))),
    }


def _gaps(objects: list[Object]) -> Float[np.ndarray, "k k"]:
    """The least distance between each pair's outlines, in pixels."""
    gaps = np.zeros((len(objects), len(objects)))
    for row, found in enumerate(objects[:-1]):
        later = [other.outline for other in objects[row + 1 :]]
        starts = np.cumsum([0, *map(len, later[:-1])])
        distances = np.asarray(KDTree(found.outline, balanced_tree=False).query(np.concatenate(later))[0])
        gaps[row, row + 1 :] = np.minimum.reduceat(distances, starts)
    return gaps + gaps.T


def _triples(places: Float[np.ndarray, "k 2"], distances: Float[np.ndarray, "k k"]) -> tuple[OfEach, Companions]:
    count = len(places)
    if count < 3:
        return {name: np.full(count, np.nan) for name in TRIPLES}, {}
    points = places[:, 0] + 1j * places[:, 1]
    towards = points - points[:, None]  # from the row to the column, as a complex number
    products = towards[:, :, None] * towards[:, None, :].conj()  # its angle lies between the two directions
    angle = np.abs(np.angle(products, deg=True))
    further = distances[:, None, :] - distances[:, :, None]
    off_line = np.abs(products.imag) / np.maximum(distances, LENGTH.grain)
    off_halfway = np.abs(towards[:, :, None] + towards[:, None, :]) / 2

    differ = ~np.eye(count, dtype=bool)
    all_differ = differ[:, :, None] & differ[:, None, :] & differ
    two_nearest = np.where(differ, distances, np.inf).argsort(1, kind="stable").T[:2]

    def two_with_least(values: Float[np.ndarray, "k k k"]) -> Int[np.ndarray, "2 k"]:
        return np.array(np.divmod(np.where(all_differ, values, np.inf).reshape(count, -1).argmin(1), count))

    triples = {  # a value for every three objects, and the two others that each one looks at
        "off_line": (off_line, two_with_least(off_line)),
        "off_halfway": (off_halfway, two_with_least(off_halfway)),
        "angle": (angle, two_nearest),
        "bend": (np.minimum(angle, 180 - angle), two_nearest),
        "uneven": (further, two_nearest),
        "second": (further + distances[:, :, None], two_nearest),
    }
    read = {name: values[np.arange(count), *others] for name, (values, others) in triples.items()}
    return read, {name: others for name, (_, others) in triples.items()}


def _relations(objects: list[Object], pairs: OfPairs, meet: Bool[np.ndarray, "k k"]) -> Relations:
    inside = np.array([[_lies_inside(inner, outer) for outer in objects] for inner in objects])
    touches = meet & ~inside & ~inside.T
    joined = np.linalg.matrix_power(touches | np.eye(len(objects), dtype=bool), len(objects))
    relations = {"touches": touches, "cluster": joined, "inside": inside, "contains": inside.T}
    for name in RELATIONS.keys() & COMPARISONS.keys():
        grains = SAME + 1 if name == "any_way" else SAME  # turning or resizing a shape changes its pixels
        relations[name] = pairs[name] < grains * COMPARISONS[name].unit.grain
    others = ~np.eye(len(objects), dtype=bool)
    return {name: relations[name] & others for name in RELATIONS}


def _lies_inside(inner: Object, outer: Object) -> bool:
    """Objects are nested or apart, so any one point tells."""
    point = inner.outline[0].tolist()
    return inner.area < outer.area and cv2.pointPolygonTest(outer.outline.astype(np.int32), point, False) >= 0
