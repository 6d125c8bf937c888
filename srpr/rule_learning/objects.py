"""Finding the objects in a picture with a plain background. They may be outlined or solid, touching or nested."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy import ndimage

from srpr.checks.errors import SrprError
from srpr.rule_learning.silhouettes import Silhouette, silhouette_of

MAX_OBJECTS = 40
_SPECK = 4  # pixels. Anything smaller is dirt
_FAINTEST = 16  # of 255: the least difference between two colours that counts
_NOISE_MARGIN = 4  # ink differs from the background by this many times as much as a usual pixel of the edge does
_HALO = 0.3  # beside strong ink, a pixel with less than this share of its contrast is blur
_HALO_WINDOW = np.ones((9, 9), np.uint8)
_SMUDGE = 64  # pixels. A blot that is smaller, and as faint as blur beside the strongest ink, comes of compression
_PURE = 0.9  # a pixel with this share of its neighbours' contrast is not mixed with the background
_ROOMY = 1.4  # pixels from its walls, that a hole must reach to be the inside of an object
_SURROUNDED = 2 / 3  # the share of an object's border that another must hold, to contain it
_AGAINST_FRAME = 0.25  # the most of a frame's inner side that objects of its colour may touch
_THICKEST_FRAME = 1 / 8  # of the picture
_NEIGHBOURS = np.ones((3, 3), np.uint8)

Picture = UInt8[np.ndarray, "height width 3"]
Mask = Bool[np.ndarray, "down across"]


@dataclass(frozen=True)
class Object:
    """One object, with all that it encloses filled in. Places are (x, y), in pixels from the top left."""

    outline: Int[np.ndarray, "points 2"]
    centre: Float[np.ndarray, " 2"]
    area: float
    colour: Float[np.ndarray, " 3"]  # red, green and blue, from 0 to 1
    inked: float  # the share of its area that is not background
    silhouette: Silhouette
    pixels: UInt8[np.ndarray, "down across 3"]  # a box of the picture that holds it
    mask: Mask  # which of those pixels are its own


def without_frame(picture: Picture) -> UInt8[np.ndarray, "inner_height inner_width 3"]:
    """The picture, less any frame: rings of one colour at its edge, which end together on all sides."""
    inner = picture
    for _ in range(int(_THICKEST_FRAME * min(picture.shape[:2])) + 1):
        like_corner = np.abs(_edge(inner).astype(int) - picture[0, 0]).max(1) < _FAINTEST
        if not like_corner.all():
            return inner if like_corner.mean() < _AGAINST_FRAME else picture
        inner = inner[1:-1, 1:-1]
    return picture


def find_objects(picture: Picture, by_colour: bool = False) -> list[Object]:
    """The objects of a picture that has no frame, largest first.

    Each region that a line encloses is an object, and so is each solid blot.

    Args:
        picture: RGB bytes.
        by_colour: whether a blot of several colours is several objects that touch, or one with a pattern.
    """
    ink, contrast = _ink(picture)
    pure = contrast >= np.float32(_PURE) * cv2.dilate(contrast, _NEIGHBOURS)
    _, blots, boxes, _ = cv2.connectedComponentsWithStats(ink.astype(np.uint8), connectivity=8)
    areas = boxes[:, cv2.CC_STAT_AREA]
    is_strong = np.bincount(blots[contrast > _HALO * int(contrast.max())], minlength=len(boxes)) > 0
    numbers = 1 + np.flatnonzero((areas >= np.where(is_strong, _SPECK, _SMUDGE))[1:])  # blot 0 is the background
    _check_count(len(numbers))
    objects = []
    for number in numbers:
        left, top, width, height = boxes[number, :4]
        box = np.s_[top : top + height, left : left + width]
        blot = np.pad(blots[box] == number, 1)
        pixels = np.pad(picture[box], ((1, 1), (1, 1), (0, 0)))
        corner = np.array([left - 1, top - 1])
        objects += _objects_of_blot(blot, pixels, np.pad(pure[box], 1), corner, by_colour)
    _check_count(len(objects))
    return sorted(objects, key=lambda found: -found.area)


def has_patches(picture: Picture) -> bool:
    """Whether some blot has several patches of flat colour. If none has, `by_colour` changes nothing."""
    ink, _ = _ink(picture)
    flat = ink & _is_flat(picture)
    _, blots = cv2.connectedComponents(ink.astype(np.uint8), connectivity=8)
    _, patches = cv2.connectedComponents(flat.astype(np.uint8), connectivity=4)
    large = flat & (np.bincount(patches.ravel()) >= _SPECK)[patches.astype(int)]
    return len(np.unique(patches[large])) > len(np.unique(blots[large]))


def _is_flat(picture: Picture) -> Mask:
    return _strongest_channel(cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _NEIGHBOURS)) < 2 * _FAINTEST


def _check_count(count: int) -> None:
    if count == 0:
        raise SrprError("it has no objects: nothing in it stands out from the background. Leave it out.")
    if count > MAX_OBJECTS:
        raise SrprError(
            f"it has too many objects: {count}, where a rule can read {MAX_OBJECTS}. "
            "For photographs, textures or crowds, train a network with srpr.run."
        )


def _edge(picture: UInt8[np.ndarray, "height width *channels"]) -> UInt8[np.ndarray, "pixels *channels"]:
    return np.concatenate([picture[0], picture[-1], picture[1:-1, 0], picture[1:-1, -1]])


def _strongest_channel(picture: Picture) -> UInt8[np.ndarray, "height width"]:
    return np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2])


def _ink(picture: Picture) -> tuple[Mask, UInt8[np.ndarray, "height width"]]:
    """The pixels that are not background, and how much each pixel differs from it."""
    background = np.median(_edge(picture), axis=0).round()
    contrast = _strongest_channel(cv2.absdiff(picture, np.array([*background, 0.0])))
    noise = np.median(_edge(contrast))
    if noise > _FAINTEST:
        raise SrprError("its background is not plain. For photographs or gradients, train a network with srpr.run.")
    ink = contrast >= max(_FAINTEST, _NOISE_MARGIN * noise)
    ink &= contrast > np.float32(_HALO) * cv2.dilate(contrast, _HALO_WINDOW)
    return ink, contrast


def _objects_of_blot(
    blot: Mask, pixels: UInt8[np.ndarray, "down across 3"], pure: Mask, corner: Int[np.ndarray, " 2"], by_colour: bool
) -> list[Object]:
    """The objects in one connected piece of ink. Each grows from a core, which is a hole or a patch of one colour."""
    whole = _filled(blot)
    holes = whole & ~blot
    room = _depth(holes)
    is_outlined = room.max() >= _depth(blot).max()
    if is_outlined:
        cores = _regions(holes, room >= _ROOMY)
    elif by_colour:
        cores = _regions(blot & _is_flat(pixels), blot)
    else:
        cores = []
    parts = _shared_out(whole if is_outlined else blot, cores) if len(cores) > 1 else [whole]

    objects = []
    for part in parts:
        mask = _with_contents(part, parts)
        own_ink = part & blot & pure if (part & blot & pure).any() else part
        average = np.median if is_outlined else np.mean  # a line may run along another's; a blot may have a pattern
        colour = average(pixels[own_ink], axis=0) / 255
        outline = max(_outlines(mask), key=len).reshape(-1, 2)
        centre = np.argwhere(mask).mean(0)[::-1]
        inked = float(blot[mask].mean())
        area, silhouette = float(mask.sum()), silhouette_of(mask)
        objects.append(Object(outline + corner, centre + corner, area, colour, inked, silhouette, pixels, mask))
    return objects


def _outlines(mask: Mask) -> list[np.ndarray]:
    return list(cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _filled(mask: Mask) -> Mask:
    canvas = np.zeros(mask.shape, np.uint8)
    cv2.drawContours(canvas, _outlines(mask), -1, 1, cv2.FILLED)
    return canvas > 0


def _depth(mask: Mask) -> Float[np.ndarray, "down across"]:
    """Each pixel's distance from the outside of the mask."""
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def _regions(mask: Mask, wanted: Mask) -> list[Mask]:
    """The connected regions of a mask that are no specks, and hold a wanted pixel."""
    _, regions = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    areas = np.bincount(regions.ravel())
    numbers = [number for number in np.unique(regions[mask & wanted]) if areas[number] >= _SPECK]
    _check_count(max(1, len(numbers)))
    return [regions == number for number in numbers]


def _shared_out(mask: Mask, cores: list[Mask]) -> list[Mask]:
    """Give each pixel of the mask to the nearest core."""
    nearest = np.argmin([ndimage.distance_transform_edt(~core) for core in cores], axis=0)  # pyright: ignore
    return [mask & (nearest == number) for number in range(len(cores))]


def _with_contents(part: Mask, parts: list[Mask]) -> Mask:
    """A part, with those that it surrounds. One that touches its wall from within is not surrounded all the way."""
    mask = part.copy()
    for other in parts:
        if other is not part:
            border = (cv2.dilate(other.astype(np.uint8), _NEIGHBOURS) > 0) & ~_filled(other)
            if part[border].mean() > _SURROUNDED:
                mask |= other
    return _filled(mask)
