"""A first look at some unlabelled images, which settles the two things that `local_sa` does not learn.

One is the size of an object. The other is whether a change of colour marks a new object, as where flat shapes overlap,
or not, as where each object has several colours. It also counts the objects, for the default number of slots.
"""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from srpr.beyond.local.found import check_backgrounds, most_certain_objects, object_regions, seeds_in, spread_over
from srpr.beyond.local.seeds import COLOUR_TOLERANCE, colour_distance
from srpr.checks.arrays import pieces_of
from srpr.core.autoencoder import Images
from srpr.data.regions import CROSS, Salience, connected_regions, salience
from srpr.settings.schema import Local

SURVEYED = 200  # images
LEAST_OBJECT_SIZE = 3  # pixels
_SPECK = 0.05  # a region with less than this share of the usual area is noise
_MIXED = 0.15  # a region is of mixed colours if more than this share of its inside is unlike its median
_FEWEST_PLAIN = 0.1  # the share of regions of one colour, below which objects themselves are of several
_CLUMP = 1.5  # mixed regions are clumps of objects if they have this many times the area of the plain ones
_LARGE = 0.9  # the quantile of the objects' sizes that is taken
_ABOVE_USUAL = 1.4  # how much larger than the median, or the hint, an object of several colours may be
_ROUGH = 1.7  # a hint this many times larger or smaller than the measured size overrules it
_NEARLY_ALL = 0.995  # of the salient pixels
_FULLEST = 20  # images, in which objects that touch are counted


class _Measured(NamedTuple):
    """One entry for each connected region of the images."""

    area: np.ndarray
    size: np.ndarray  # the side of the square whose pixels lie as far from their centre
    mixed: np.ndarray


def _is_mixed(inside: Float[np.ndarray, "pixels 3"], background: Float[np.ndarray, " 3"]) -> bool:
    if not len(inside):
        return False
    distances = colour_distance(list(inside.T[:, None]), np.median(inside, axis=0), background)  # pyright: ignore
    return bool(np.mean(distances > COLOUR_TOLERANCE**2) > _MIXED)


def _measured(images: Images, seen: Salience, most: int) -> _Measured | None:
    """The largest regions of each image, but for specks. None, if the images are blank."""
    regions = connected_regions(images, seen)
    regions = regions.only(regions.ranks < most)
    if not len(regions.areas):
        return None
    inside: list[Bool[np.ndarray, "height width"]] = [cv2.erode(one.view(np.uint8), CROSS) > 0 for one in seen.salient]
    mixed = []
    for image, rank in zip(regions.image, regions.ranks, strict=True):
        pixels = images[image][inside[image] & (regions.numbers[image] == rank + 1)]
        mixed.append(_is_mixed(pixels / 255, seen.background[image]))
    every = _Measured(regions.areas, regions.sizes, np.array(mixed))
    usual_area = np.quantile(every.area, 0.25, weights=every.area, method="inverted_cdf")
    return _Measured._make(column[every.area >= _SPECK * usual_area] for column in every)


def _place_is_enough(images: Images, seen: Salience, slots: int, size: float) -> bool:
    """Whether seeds that ignore colour find the regions: nearly every pixel's nearest seed is its region's own."""
    right = 0
    for numbers, places in zip(
        connected_regions(images, seen).numbers, seeds_in(images, slots, size, False), strict=True
    ):
        if not len(places):
            continue
        nearest = cdist(np.argwhere(numbers), places).argmin(1)
        overlaps = np.zeros((int(numbers.max()) + 1, len(places)), int)  # pixels, by region and by seed
        np.add.at(overlaps, (numbers[numbers > 0], nearest), 1)
        right += overlaps[linear_sum_assignment(overlaps, maximize=True)].sum()
    return bool(right >= _NEARLY_ALL * seen.salient.sum())


def surveyed(images: Images) -> UInt8[np.ndarray, "few height width 3"]:
    """A few of the images, from all through them."""
    return spread_over(images, SURVEYED)


class _Kind(NamedTuple):
    """What the objects of some images are like."""

    size: float
    are_clumps: bool  # whether objects of one colour each touch or overlap
    are_many_coloured: bool


def _kind(regions: _Measured, hint: float | None) -> _Kind:
    plain = ~regions.mixed
    are_clumps = False
    if regions.mixed.any() and plain.mean() >= _FEWEST_PLAIN:
        are_clumps = bool(np.median(regions.area[regions.mixed]) > _CLUMP * np.median(regions.area[plain]))

    are_many_coloured = not are_clumps and bool(regions.mixed.mean() > _MIXED)
    single = plain if are_clumps else np.ones_like(plain)
    sizes = regions.size[single]
    size = float(np.quantile(sizes, _LARGE))
    by_area = float(np.quantile(sizes, _LARGE, weights=regions.area[single], method="inverted_cdf"))
    if by_area > _ROUGH * size:  # a few large objects among many small ones, which would not fit their frames
        size = by_area
    if are_many_coloured:  # colour cannot tell which regions are clumps, so the largest are taken for such
        size = min(size, _ABOVE_USUAL * (hint or float(np.median(sizes))))
    size = max(LEAST_OBJECT_SIZE, round(2 * size) / 2)
    if hint and not hint / _ROUGH <= size <= hint * _ROUGH:
        size = hint
    return _Kind(size, are_clumps, are_many_coloured)


def survey(images: Images, slots: int, hint: float | None = None) -> Local:
    """Measure the objects of a few of the images. A `hint` at their size holds only if they seem quite another."""
    images = surveyed(images)
    check_backgrounds(images)
    seen = salience(images)
    regions = _measured(images, seen, slots)
    if regions is None:
        return Local(object_size=hint or LEAST_OBJECT_SIZE, by_colour=False)
    size, are_clumps, are_many_coloured = _kind(regions, hint)
    if are_clumps or are_many_coloured:
        return Local(object_size=size, by_colour=are_clumps)
    return Local(object_size=size, by_colour=not _place_is_enough(images, seen, slots, size))


def most_objects(images: Images, limit: int, hint: float | None = None) -> int:
    """How many objects the fullest of all the images has. Past `limit`, only the certain ones are counted."""
    some = surveyed(images)
    check_backgrounds(some)
    seen = salience(some)
    measured = _measured(some, seen, limit)
    kind = _kind(measured, hint) if measured else _Kind(hint or LEAST_OBJECT_SIZE, False, False)

    most = 0
    areas = np.zeros(len(images), int)
    for piece in pieces_of(images):
        seen = salience(images[piece])
        most = max(most, int(object_regions(images[piece], seen, kind.size).numbers.max()))
        areas[piece] = seen.salient.sum((1, 2))
    if not kind.are_clumps:
        return most
    fullest = images[np.argsort(-areas)[:_FULLEST]]
    places = seeds_in(fullest, 2 * limit, kind.size, True)
    return max(most, min(limit, max(map(len, places))), most_certain_objects(fullest, places, kind.size))
