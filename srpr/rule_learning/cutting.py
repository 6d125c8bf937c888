"""Cutting a connected piece of ink into the shapes that touch in it. Each grows from a core: a hole, or a colour."""

import cv2
import numpy as np
from jaxtyping import Float, Int

from srpr.rule_learning.ink import FAINTEST, Blot, Mask, strongest_channel, window

ALIKE = 3 * FAINTEST  # of 255: pixels of one paint differ by less, despite noise and compression
_SMALLEST_CORE = 4  # square steps
_ROOMY = 1.4  # steps from its walls, that a hole must reach to be the inside of an object
_THICKEST_BORDER = 2.5  # steps from its middle to its side
_LONG = 16  # a border's area is this many times the square of that distance. A disc's is 3, and a triangle's 5
_NECK = 1.4  # two shapes that touch are both this many times as thick as the neck between them
_NECKS_TRIED = 14
_DENT = 0.15  # the deepest in a convex shape, as a share of its thickness, beyond
_RAGGED = 1.5  # pixels
_SURROUNDED = 2 / 3  # the share of an object's border that another must hold, to contain it
_HEMMED_IN = 0.55  # a stripe or a tile shares more of its border with its like
_FEWEST_STRIPES = 3  # that are hemmed in, for a pattern


def outline_of(mask: Mask) -> Int[np.ndarray, "points 2"]:
    """The x and y of the pixels around a mask's largest piece."""
    return max(_outlines(mask), key=len).reshape(-1, 2)


def filled(mask: Mask) -> Mask:
    """A mask, with all that it encloses."""
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), _outlines(mask), -1, 1, cv2.FILLED) > 0


def depth_of(mask: Mask) -> Float[np.ndarray, "down across"]:
    """Each pixel's distance from the outside of a mask."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def rooms_of(blot: Blot, holes: Mask) -> list[Mask]:
    """The regions that a blot's lines enclose, but for the cracks between lines."""
    return _regions(holes, depth_of(holes) >= _ROOMY * blot.step, _SMALLEST_CORE)


def patches_of(blot: Blot) -> list[Mask]:
    """A solid blot's stretches of one colour, but for a border that is drawn around them."""
    smooth = cv2.blur(blot.pixels, window(blot.step - 1).shape)
    is_flat = strongest_channel(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, window(blot.step))) < 2 * FAINTEST
    free = blot.ink.copy()
    patches = []
    for core in sorted(_regions(free & is_flat, free, _SMALLEST_CORE * blot.step**2), key=np.sum, reverse=True):
        if free[core].mean() > 0.5:
            colour = cv2.mean(smooth, core.view(np.uint8))
            is_alike = strongest_channel(cv2.absdiff(smooth, np.array(colour))) < ALIKE
            patch = max(_regions(free & (is_alike | core), core, 1), key=np.sum)
            free &= ~patch
            patches.append(patch)
    return [patch for patch in patches if not _is_border(patch, blot.step)]


def shared_out(mask: Mask, cores: list[Mask]) -> list[Mask]:
    """Give each pixel of a mask to the nearest core."""
    if len(cores) < 2:
        return [mask]
    nearest = np.argmin([depth_of(~core) for core in cores], axis=0)
    return [mask & (nearest == number) for number in range(len(cores))]


def cut_at_necks(mask: Mask) -> list[Mask]:
    """The convex shapes of one colour that touch to make a mask, or else the mask itself."""
    if _is_convex(mask):
        return [mask]
    depth = depth_of(mask)
    necks = np.geomspace(1, depth.max() / _NECK, _NECKS_TRIED)
    cores = max((_regions(depth > neck, depth > _NECK * neck + 1, 1) for neck in necks), key=len)
    parts = shared_out(mask, cores)
    return parts if all(map(_is_convex, parts)) else [mask]


def is_pattern(parts: list[Mask]) -> bool:
    """Whether some parts are stripes or tiles, which lie along each other. Objects touch at a few points."""
    if len(parts) <= _FEWEST_STRIPES:
        return False
    whole = np.any(parts, axis=0)
    shares = np.array([whole[_around(part)].mean() for part in parts])
    are_hemmed_in = (shares > _HEMMED_IN) & (shares < 1)  # at 1, a part lies within another
    are_slices = shares.min() > _HEMMED_IN / 2 and _is_convex(whole)
    return bool(are_hemmed_in.sum() >= _FEWEST_STRIPES or are_slices)


def with_contents(part: Mask, parts: list[Mask]) -> Mask:
    """A part, with those that it surrounds. One that touches its wall from within is not surrounded all the way."""
    mask = part.copy()
    for other in parts:
        if other is not part and part[_around(other)].mean() > _SURROUNDED:
            mask |= other
    return filled(mask)


def _outlines(mask: Mask) -> list[np.ndarray]:
    return list(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _around(mask: Mask) -> Mask:
    return (cv2.dilate(mask.view(np.uint8), window(1)) > 0) & ~filled(mask)


def _regions(mask: Mask, wanted: Mask, least_area: float) -> list[Mask]:
    """The connected regions of a mask that are large enough, and hold a wanted pixel."""
    count, numbers = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    is_wanted = np.bincount(numbers[mask & wanted], minlength=count) > 0
    return [numbers == number for number in np.flatnonzero(is_wanted & (np.bincount(numbers.ravel()) >= least_area))]


def _is_border(patch: Mask, step: float) -> bool:
    thickness = depth_of(patch).max()
    return bool(thickness <= _THICKEST_BORDER * step and patch.sum() > _LONG * thickness**2)


def _is_convex(mask: Mask) -> bool:
    hull = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), cv2.convexHull(outline_of(mask)), 1) > 0
    depth = depth_of(hull)
    return bool(depth[~filled(mask)].max() <= _RAGGED + _DENT * depth.max())
