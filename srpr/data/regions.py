"""What can be told of an image with no learning: its background, what stands out, and which pixels hang together."""

from math import ceil
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy.ndimage import uniform_filter1d

from srpr.checks.arrays import pieces_of

_LEAST_CONTRAST = 20  # a distance between colours, in levels of 255
_NOISE_MULTIPLE = 3  # of the border's usual distance from the background, which a salient pixel must pass too
_WIDEST_FRAME = 0.1  # of an image's shorter side
_FRAME_CONTRAST = 40  # levels by which a frame differs from the paper
_NEARLY_WHOLE = 0.9  # the share of a row or a column that stands out, if it is part of a frame
_SMOOTHED_OVER = 5  # pixels of the border, which takes away noise and leaves a gradient
_MOST_UNEVEN = 15  # levels by which a plain border's pixels usually differ from its colour, once smoothed
_MOST_DOUBTFUL = 0.15  # the share of a plain image's pixels that are about as salient as not
_MOST_SALIENT = 0.85  # and the share that are salient
_SPARSE = 0.4  # a line fills less than this share of the square of its size, and less still if it is thick
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

Colours = Float[np.ndarray, "n 3"]


class Salience(NamedTuple):
    """Each image's background colour, from 0 to 1, and the pixels that stand out from it."""

    background: Float[np.ndarray, "n 3"]
    salient: Bool[np.ndarray, "n height width"]


def _squared_distances(pixels: np.ndarray, colour: Float[np.ndarray, "*#shape 3"]) -> Float[np.ndarray, "*shape"]:
    differences = pixels - colour
    return np.einsum("...c,...c->...", differences, differences)


def _border(images: UInt8[np.ndarray, "n height width 3"]) -> UInt8[np.ndarray, "n pixels 3"]:
    return np.concatenate([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]], axis=1)


def _colour_and_contrast(border: UInt8[np.ndarray, "n pixels 3"]) -> tuple[Colours, Float[np.ndarray, " n"]]:
    """The border's median colour, and the distance from it at which a pixel stands out."""
    colour = np.median(border, axis=1).astype(np.float32)
    noise = np.sqrt(np.median(_squared_distances(border, colour[:, None]), axis=1))
    return colour, np.maximum(_LEAST_CONTRAST, _NOISE_MULTIPLE * noise)


def _against_border(
    images: UInt8[np.ndarray, "n height width 3"], border: UInt8[np.ndarray, "n pixels 3"]
) -> tuple[Colours, Bool[np.ndarray, "n height width"]]:
    colour, contrast = _colour_and_contrast(border)
    return colour, _squared_distances(images, colour[:, None, None]) > contrast[:, None, None] ** 2


def _within_frame(image: UInt8[np.ndarray, "height width 3"]) -> tuple[slice, slice]:
    """The rows and columns inside a frame: the lines along any edges that stand out from the colour further in."""
    depth = ceil(_WIDEST_FRAME * min(image.shape[:2]))
    inner = image[None, depth:-depth, depth:-depth]
    if not inner.size:
        return np.s_[:, :]
    salient = _squared_distances(image, np.median(_border(inner)[0], axis=0)) > _FRAME_CONTRAST**2
    if salient.mean() > 0.5:  # that colour is an object's, and not the paper's
        return np.s_[:, :]

    def between(is_frame: Bool[np.ndarray, " lines"]) -> slice:
        before = int(is_frame[:depth].cumprod().sum())
        after = int(is_frame[::-1][:depth].cumprod().sum())
        return slice(before, len(is_frame) - after)

    return between(salient.mean(1) > _NEARLY_WHOLE), between(salient.mean(0) > _NEARLY_WHOLE)


def _may_be_framed(salient: Bool[np.ndarray, "n height width"]) -> Bool[np.ndarray, " n"]:
    """A frame is taken for the background, or hides all contrast as if it were noise, or stands out itself."""
    share = salient.mean((1, 2))
    has_salient_edge = salient[:, [0, -1]].all(2).any(-1) | salient[:, :, [0, -1]].all(1).any(-1)
    return (share > 0.5) | (share == 0) | has_salient_edge


def salience(images: UInt8[np.ndarray, "n height width 3"]) -> Salience:
    """Take the median of an image's border, inside any frame, for its background, and all that differs for salient."""
    background = np.empty((len(images), 3), np.float32)
    salient = np.empty(images.shape[:3], bool)
    for piece in pieces_of(images):
        background[piece], salient[piece] = _against_border(images[piece], _border(images[piece]))
    for number in np.flatnonzero(_may_be_framed(salient)):
        within = _within_frame(images[number])
        picture = images[number][within][None]
        salient[number] = False
        (background[number],), (salient[number][within],) = _against_border(picture, _border(picture))
    return Salience(background / 255, salient)


def has_plain_background(image: UInt8[np.ndarray, "height width 3"]) -> bool:
    """False of a gradient or a photograph, in which `salience` tells nothing."""
    picture = image[_within_frame(image)][None]
    border = _border(picture)
    (colour,), (contrast,) = _colour_and_contrast(border)
    smoothed = uniform_filter1d(border[0].astype(np.float32), _SMOOTHED_OVER, axis=0)
    is_even = np.median(_squared_distances(smoothed, colour)) < _MOST_UNEVEN**2
    salience = np.sqrt(_squared_distances(picture, colour)) / contrast  # a pixel is salient above 1
    is_doubtful = np.abs(salience - 1) < 1 / _NOISE_MULTIPLE
    return bool(is_even and is_doubtful.mean() < _MOST_DOUBTFUL and (salience > 1).mean() < _MOST_SALIENT)


class Regions(NamedTuple):
    """The connected regions of some images, image by image, and the largest first.

    In each image, `numbers` is 1 on the first region, 2 on the second, and so on. The other fields have an entry for
    each region.
    """

    numbers: Int[np.ndarray, "n height width"]
    image: Int[np.ndarray, " regions"]
    areas: Int[np.ndarray, " regions"]
    centres: Float[np.ndarray, "regions 2"]  # x and y, in pixels
    sizes: Float[np.ndarray, " regions"]  # the side of the square whose pixels lie as far from their centre
    contrasts: Float[np.ndarray, " regions"]  # the mean distance from the background's colour, in levels of 255
    is_line: Bool[np.ndarray, " regions"]  # an outline or a stroke

    @property
    def ranks(self) -> Int[np.ndarray, " regions"]:
        """Each region's place in its image, from 0."""
        return _ranks(self.image)

    def only(self, kept: Bool[np.ndarray, " regions"]) -> "Regions":
        """Some of the regions, numbered anew."""
        n = len(self.numbers)
        renumbered = np.zeros((n, self.numbers.max(initial=0) + 1), np.int32)
        renumbered[self.image[kept], self.ranks[kept] + 1] = _ranks(self.image[kept]) + 1
        numbers = np.take_along_axis(renumbered, self.numbers.reshape(n, -1), axis=1).reshape(self.numbers.shape)
        return Regions(numbers, *(field[kept] for field in self[1:]))


def _ranks(image: Int[np.ndarray, " regions"]) -> Int[np.ndarray, " regions"]:
    return np.arange(len(image)) - np.searchsorted(image, image)


def _means(groups: Int[np.ndarray, " pixels"], values: np.ndarray) -> Float[np.ndarray, " groups"]:
    return np.bincount(groups, values) / np.bincount(groups)


def _squared_sizes(
    groups: Int[np.ndarray, " pixels"], x: Int[np.ndarray, " pixels"], y: Int[np.ndarray, " pixels"]
) -> Float[np.ndarray, " groups"]:
    variances = [_means(groups, place**2) - _means(groups, place) ** 2 for place in (x, y)]
    return 6 * (variances[0] + variances[1]) + 1


def connected_regions(images: UInt8[np.ndarray, "n height width 3"], seen: Salience) -> Regions:
    """Join salient pixels that share a side. Where they make up a line, it is enough that they share a corner."""
    apart = np.pad(seen.salient, ((0, 0), (0, 1), (0, 0)))  # so that the images can be stacked, and labelled at once
    stack = apart.reshape(-1, apart.shape[2]).view(np.uint8)
    pixels = np.flatnonzero(stack)
    image, y, x = np.unravel_index(pixels, apart.shape)

    def labelled(connectivity: int) -> Int[np.ndarray, " pixels"]:
        _, labels = cv2.connectedComponents(stack, connectivity=connectivity)
        return labels.ravel()[pixels].astype(int) - 1  # label 0 is the background

    by_sides = labelled(4)
    by_corners = labelled(8)

    rim_shares = 1 - _means(by_corners, cv2.erode(stack, CROSS).ravel()[pixels])
    is_sparse = np.bincount(by_corners) < _SPARSE * rim_shares * _squared_sizes(by_corners, x, y)
    on_line = is_sparse[by_corners]
    labels = np.where(on_line, len(pixels) + by_corners, by_sides)
    groups = (np.bincount(labels) > 0).cumsum()[labels] - 1  # the same, with no gaps in their numbering

    areas = np.bincount(groups)
    owners = _means(groups, image).astype(int)
    order = np.lexsort([-areas, owners])
    numbers = np.zeros(seen.salient.shape, np.int32)
    numbers[image, y, x] = (_ranks(owners[order]) + 1)[np.argsort(order)][groups]

    centres = np.stack([_means(groups, x), _means(groups, y)], axis=1)
    sizes = np.sqrt(_squared_sizes(groups, x, y))
    contrasts = _means(groups, np.sqrt(_squared_distances(images[image, y, x], 255 * seen.background[image])))
    fields = (owners, areas, centres, sizes, contrasts, _means(groups, on_line) > 0)
    return Regions(numbers, *(field[order] for field in fields))
