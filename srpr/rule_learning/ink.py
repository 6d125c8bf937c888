"""Telling a picture's ink from its background, which may be plain, shaded, noisy or faintly ruled."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, UInt8
from numpy.polynomial.legendre import legvander

from srpr.checks.errors import SrprError

FAINTEST = 16  # of 255: the least difference between two colours that counts
_STEPS = 128  # along a picture's longer side. Small distances are counted in these, so that its size does not matter
_PLAIN = 0.8  # the share of a plain picture's edge that has one colour, to within
_ROUNDING = 4  # levels
_SAMPLES = 32  # along each side, to which a shaded background is fitted
_DEGREE = 4  # of that polynomial
_RIDGE = 1e-3  # holds at zero the terms that no sample settles
_STRONG = 64  # levels of contrast, which the background's own texture never has
_TEXTURE_MARGIN = 1.4  # ink has this many times the contrast of the background's texture
_GRAINY = 20  # levels of texture, above which the picture is smoothed
_SMOOTHING = 0.7  # steps
_HALO = 0.3  # beside strong ink, a pixel with less than this share of its contrast is blur
_HALO_STEPS = 4
_PALE = 24  # levels of contrast. The space within a line is filled with paint if it has that many, in
_PAINTED = 0.85  # this share of its pixels
_PURE = 0.9  # a pixel with this share of its neighbours' contrast is not mixed with the background
_SMUDGE = (
    64  # square steps. A blot that is smaller, and as faint as blur beside the strongest ink, comes of compression
)
_SPECK = 4  # square steps. Anything smaller is dirt, unless all the blots are small

Picture = UInt8[np.ndarray, "height width 3"]
Levels = UInt8[np.ndarray, "height width"]
Mask = Bool[np.ndarray, "down across"]


class Blot(NamedTuple):
    """A connected piece of ink, cut out of its picture with a margin of one pixel."""

    ink: Mask
    pixels: UInt8[np.ndarray, "down across 3"]
    pure: Mask  # the pixels whose colour is not mixed with the background's
    corner: tuple[int, int]  # the x and y of the cut's top left, in the picture
    step: float  # in pixels, and at least one


def blots_of(picture: Picture, most: int) -> list[Blot]:
    """The connected pieces of a picture's ink, but for dirt. It refuses a picture with more than `most`."""
    step = max(1.0, max(picture.shape[:2]) / _STEPS)
    picture, contrast = _against_background(picture, step)
    ink = with_margin(_ink(contrast, step).view(np.uint8))
    picture, contrast = with_margin(picture), with_margin(contrast)
    pure = contrast >= np.float32(_PURE) * cv2.dilate(contrast, window(step))
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(ink, connectivity=8)
    is_strong = np.bincount(numbers[contrast > _HALO * int(contrast.max())], minlength=len(boxes))[1:] > 0
    kept = 1 + np.flatnonzero(_is_no_dirt(boxes[1:], is_strong, step))  # number 0 is the background
    check_count(len(kept), most)
    blots = []
    for number in kept:
        left, top, width, height = boxes[number, :4].tolist()
        cut = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
        blots.append(Blot(numbers[cut] == number, picture[cut], pure[cut], (left - 2, top - 2), step))
    return blots


def check_count(count: int, most: int) -> None:
    """Refuse a crowded picture."""
    if count > most:
        raise SrprError(
            f"it has too many objects: {count}, where a rule can read {most}. "
            "For photographs, textures or crowds, train a network with srpr.run."
        )


def edge_of(picture: np.ndarray) -> np.ndarray:
    """A picture's outermost pixels, in one row."""
    return np.concatenate([picture[0], picture[-1], picture[1:-1, 0], picture[1:-1, -1]])


def strongest_channel(picture: Picture) -> Levels:
    """The greatest of each pixel's red, green and blue."""
    red, green, blue = cv2.split(picture)
    return np.maximum(np.maximum(red, green), blue)


def window(reach: float) -> UInt8[np.ndarray, "side side"]:
    """The square of pixels that lie within some reach of one."""
    return np.ones((2 * round(reach) + 1,) * 2, np.uint8)


def with_margin(picture: np.ndarray, margin: int = 1) -> np.ndarray:
    """A picture with zeros all round it."""
    return cv2.copyMakeBorder(picture, margin, margin, margin, margin, cv2.BORDER_CONSTANT)


def _against_background(picture: Picture, step: float) -> tuple[Picture, Levels]:
    """The picture, smoothed if it is grainy, and how much each of its pixels differs from the background."""
    background = _background(picture)
    contrast = strongest_channel(cv2.absdiff(picture, background))
    if max(_texture(contrast, step), np.median(edge_of(contrast))) <= FAINTEST:
        return picture, contrast
    if _texture(contrast, step) > _GRAINY:
        picture = cv2.GaussianBlur(picture, (0, 0), _SMOOTHING * step)
        contrast = strongest_channel(cv2.absdiff(picture, background))
    unevenness = cv2.blur(picture.astype(np.float32) - background, window(_HALO_STEPS * step).shape)
    if np.median(edge_of(contrast)) > FAINTEST or np.median(np.abs(edge_of(unevenness)).max(1)) > FAINTEST / 2:
        raise SrprError("its background is not plain. For photographs or textures, train a network with srpr.run.")
    return picture, contrast


def _background(picture: Picture) -> Picture:
    """What the picture would be without its objects."""
    edge = edge_of(picture)
    colour = np.sort(edge, axis=0, kind="stable")[len(edge) // 2]
    if (strongest_channel(cv2.absdiff(edge[None], np.tile(colour, (1, len(edge), 1)))) <= _ROUNDING).mean() < _PLAIN:
        return _shading(picture)
    return np.tile(colour, (*picture.shape[:2], 1))


def _shading(picture: Picture) -> Picture:
    """A polynomial that is fitted to the picture's edge, and then again and again to all the pixels that it fits."""
    down, across = (legvander(np.linspace(-1, 1, side), _DEGREE) for side in picture.shape[:2])
    rows, columns = (np.linspace(0, side - 1, _SAMPLES).round().astype(int) for side in picture.shape[:2])
    samples = picture[np.ix_(rows, columns)].reshape(-1, 3).astype(float)
    terms = np.kron(down[rows], across[columns])
    degrees = np.add.outer(range(_DEGREE + 1), range(_DEGREE + 1)).ravel()
    on_edge = np.pad(np.zeros((_SAMPLES - 2,) * 2, bool), 1, constant_values=True).ravel()

    fits = on_edge
    weights = np.zeros((len(degrees), 3))
    for degree in (2, 2, 2, _DEGREE, _DEGREE, _DEGREE):
        trusted = fits if degree == _DEGREE else fits & on_edge
        used = terms[trusted] * (degrees <= degree)
        weights = np.linalg.solve(used.T @ used + _RIDGE * np.eye(len(degrees)), used.T @ samples[trusted])
        misses = np.abs(samples - terms @ weights).max(1)
        fits = misses <= max(FAINTEST / 2, 2.5 * np.median(misses[on_edge]))
    channels = [down @ channel.reshape(_DEGREE + 1, -1) @ across.T for channel in weights.T]
    return np.dstack(channels).clip(0, 255).round().astype(np.uint8)


def _texture(contrast: Levels, step: float) -> int:
    """The contrast that the background itself reaches, on at least two sides of the picture, away from strong ink."""
    faint = contrast * (cv2.dilate(contrast, window(2 * step)) < _STRONG)
    return sorted(int(side.max()) for side in (faint[0], faint[-1], faint[:, 0], faint[:, -1]))[-2]


def _ink(contrast: Levels, step: float) -> Mask:
    """The pixels that stand out, less the blur around strong ink. Pale paint inside a dark line is no blur."""
    least = max(FAINTEST, _TEXTURE_MARGIN * _texture(contrast, step))
    stands_out = contrast >= least
    ink = stands_out & (contrast > np.float32(_HALO) * cv2.dilate(contrast, window(_HALO_STEPS * step)))
    if (ink == stands_out).all():
        return ink
    _, spaces = cv2.connectedComponents((~ink).view(np.uint8), connectivity=4)  # space 0 is the ink
    painted = np.bincount(spaces.ravel(), (contrast >= max(least, _PALE)).ravel())
    return ink | (painted > _PAINTED * np.bincount(spaces.ravel()))[spaces.astype(int)]


def _is_no_dirt(boxes: np.ndarray, is_strong: Bool[np.ndarray, " blots"], step: float) -> Bool[np.ndarray, " blots"]:
    areas = boxes[:, cv2.CC_STAT_AREA]
    lengths = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
    is_speck = (areas < _SPECK * step**2) & (lengths < min(_SPECK * step, lengths.max(initial=0) / _SPECK))
    return (areas >= np.where(is_strong, _SPECK, _SMUDGE * step**2)) & ~is_speck
