"""Finding the objects in a picture. They may be outlined, hatched or solid, and touching or nested."""

from dataclasses import dataclass

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from srpr.rule_learning import cutting
from srpr.rule_learning.ink import FAINTEST, Blot, Mask, Picture, blots_of, check_count, edge_of, strongest_channel
from srpr.rule_learning.silhouettes import Silhouette, silhouette_of

MAX_OBJECTS = 40
# What counts as one object, from the most usual. Only a task's labels can tell which is meant.
GROUPINGS = (
    "shapes",  # solid shapes that touch are several objects, but outlines of one colour that touch are one
    "parts",  # and so is each region that a line encloses
    "figures",  # whatever is joined is one object, with all that lies inside it
)
_MOST_BLOTS = 10 * MAX_OBJECTS  # a figure may have many dots in it
_TOUCHING = 0.01  # of the picture's longer side
_MIDDLE = 0.7  # the share of an object's greatest depth at which its middle begins
_AGAINST_FRAME = 0.25  # the most of a frame's inner side that objects of its colour may touch
_THICKEST_FRAME = 1 / 8  # of the picture


@dataclass(frozen=True)
class Object:
    """One object, with all that it encloses filled in. Places are (x, y), in pixels from the top left."""

    outline: Int[np.ndarray, "points 2"]
    centre: Float[np.ndarray, " 2"]
    area: float
    length: float  # the diameter of the smallest circle around it
    colour: Float[np.ndarray, " 3"]  # red, green and blue, from 0 to 1
    solid: float  # the share of its middle that is inked: 0 for an outline, 1 for a filled shape
    silhouette: Silhouette
    pixels: UInt8[np.ndarray, "down across 3"]  # the box of the picture that it lies in
    mask: Mask  # which of those pixels are its own


def without_frame(picture: Picture) -> UInt8[np.ndarray, "inner_height inner_width 3"]:
    """The picture, less any frame: rings of one colour at its edge, which end together on all sides."""
    height, width = picture.shape[:2]
    is_unlike_corner = strongest_channel(cv2.absdiff(picture, np.array([*picture[0, 0], 0.0]))) >= FAINTEST
    left, top, across, down = cv2.boundingRect(is_unlike_corner.view(np.uint8))
    thickness = min(left, top, width - left - across, height - top - down)
    inner = np.s_[thickness : height - thickness, thickness : width - thickness]
    ends_together = edge_of(is_unlike_corner[inner]).mean() > 1 - _AGAINST_FRAME
    return picture[inner] if ends_together and thickness <= _THICKEST_FRAME * min(height, width) else picture


def find_objects(picture: Picture, grouping: str = "shapes") -> list[Object]:
    """The objects of a picture that has no frame, largest first, under one of the `GROUPINGS`."""
    objects = _all_groupings(picture)[grouping]
    check_count(len(objects), MAX_OBJECTS)
    return objects


def find_groupings(picture: Picture) -> dict[str, list[Object]]:
    """A picture's objects under each of the `GROUPINGS` that is not crowded. Those that agree share one list."""
    groupings = _all_groupings(picture)
    check_count(min(map(len, groupings.values())), MAX_OBJECTS)
    return {name: objects for name, objects in groupings.items() if len(objects) <= MAX_OBJECTS}


def touching(gaps: Float[np.ndarray, "k k"], side: float) -> Bool[np.ndarray, "k k"]:
    """Which objects touch, from the least distances between their outlines and the picture's longer side, in pixels."""
    between_edges = gaps - 1  # an outline runs through the middles of pixels
    return between_edges <= max(_TOUCHING * side, 0.5)  # pixels that share a corner always touch


def _all_groupings(picture: Picture) -> dict[str, list[Object]]:
    of_blots = [_objects_of(blot) for blot in blots_of(np.ascontiguousarray(picture), _MOST_BLOTS)]
    shapes = [found for shapes, _, _ in of_blots for found in shapes]
    parts = [found for _, parts, _ in of_blots for found in parts]
    wholes = [whole for _, _, whole in of_blots]
    figures = [whole for whole in wholes if not any(_encloses(other, whole) for other in wholes)]
    lists: dict[int, list[Object]] = {}  # by their lengths, since each grouping only cuts the objects of another
    for objects in (shapes, parts, figures):
        lists.setdefault(len(objects), sorted(objects, key=lambda found: -found.area))
    return dict(zip(GROUPINGS, (lists[len(shapes)], lists[len(parts)], lists[len(figures)]), strict=True))


def _encloses(outer: Object, inner: Object) -> bool:
    return inner.area < outer.area and cv2.pointPolygonTest(outer.outline, inner.outline[0].tolist(), False) >= 0


def _objects_of(blot: Blot) -> tuple[list[Object], list[Object], Object]:
    """A blot's shapes, its parts, and the whole of it."""
    whole = cutting.filled(blot.ink)
    holes = whole & ~blot.ink
    is_outlined = cutting.depth_of(holes).max() >= cutting.depth_of(blot.ink).max()
    cores = cutting.rooms_of(blot, holes) if is_outlined else cutting.patches_of(blot)
    paint = blot.ink if is_outlined else np.any(cores or [blot.ink & _middle(whole)], axis=0)
    figure = _object(blot, whole, paint, is_outlined)
    if len(cores) > MAX_OBJECTS:  # a fine pattern
        return [figure], [figure], figure
    pieces = cutting.shared_out(whole if is_outlined else blot.ink, cores)
    if cutting.is_pattern(pieces):
        pieces = [whole]
    elif not is_outlined:
        pieces = [shape for piece in pieces for shape in cutting.cut_at_necks(piece)]
    if len(pieces) == 1:
        return [figure], [figure], figure

    parts = [_object(blot, cutting.with_contents(piece, pieces), piece & paint, is_outlined) for piece in pieces]
    has_one_colour = 255 * np.ptp([part.colour for part in parts], axis=0).max() < cutting.ALIKE
    return [figure] if is_outlined and has_one_colour else parts, parts, figure


def _middle(mask: Mask) -> Mask:
    depth = cutting.depth_of(mask)
    return depth >= _MIDDLE * depth.max()


def _object(blot: Blot, mask: Mask, paint: Mask, is_outlined: bool) -> Object:
    """The object that fills a mask, and has the colour of some of a blot's pixels."""
    coloured = next(pixels for pixels in (paint & blot.pure, paint, mask & blot.ink, mask) if pixels.any())
    average = np.median if is_outlined else np.mean  # a line may run along another's; a blot may have a pattern
    outline = cutting.outline_of(mask)
    left, top, width, height = cv2.boundingRect(outline)
    box = np.s_[top : top + height, left : left + width]
    moments = cv2.moments(mask.view(np.uint8))
    return Object(
        outline=outline + np.array(blot.corner, np.int32),
        centre=np.array([moments["m10"], moments["m01"]]) / moments["m00"] + blot.corner,
        area=moments["m00"],
        length=2 * cv2.minEnclosingCircle(outline)[1] + 1,
        colour=average(blot.pixels[coloured], axis=0) / 255,
        solid=float(blot.ink[_middle(mask)].mean()),
        silhouette=silhouette_of(mask),
        pixels=blot.pixels[box].copy(),
        mask=mask[box],
    )
