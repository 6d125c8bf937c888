"""The paper's way of pairing slots with objects (Appendix A.1): one small contour in the slot's attention."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int

from srpr.core.convolution import cell_centres
from srpr.core.sizes import STRIDE

MAX_AREA = 0.3  # of the image; a larger contour is taken for background
_BLUR = 1.5  # pixels; without it, stray pixels in a big map count as contours
_MARGIN = 0.25  # of the map's peak: how far above its neighbourhood's mean a pixel must be
_WHITE = 255


class Blob(NamedTuple):
    """A slot's one contour, and its centroid, as (x, y) in pixels."""

    contour: Int[np.ndarray, "points 2"]
    centroid: Float[np.ndarray, " 2"]


def stretched(attention: Float[np.ndarray, "cells_down cells_across"], side: int) -> Float[np.ndarray, "side side"]:
    """A map at the image's resolution. Each cell of a small map lands on the middle of the pixels that it saw."""
    attention = np.ascontiguousarray(attention, np.float32)
    if len(attention) == side:
        return attention
    first = cell_centres(side)[0, 0, 0]
    onto = np.array([[STRIDE, 0, first], [0, STRIDE, first]])
    return cv2.warpAffine(attention, onto, (side, side), flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def find_blob(attention: Float[np.ndarray, "cells_down cells_across"], side: int) -> Blob | None:
    """The map's contour under an adaptive threshold, if there is exactly one and it is small."""
    smooth = cv2.GaussianBlur(stretched(attention, side), (0, 0), _BLUR)
    if not smooth.max() > 0:
        return None
    grey = np.rint(_WHITE * (smooth / smooth.max())).astype(np.uint8)

    reach = side // 2  # of a pixel's neighbourhood
    window = 2 * reach + 1
    # Reflected, since OpenCV's own padding repeats the edge, which would sink a blob that lies on it.
    padded = np.pad(grey, reach, mode="reflect")
    bright = cv2.adaptiveThreshold(padded, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, window, -_WHITE * _MARGIN)
    bright = np.ascontiguousarray(bright[reach:-reach, reach:-reach])

    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if len(contours) != 1:
        return None
    filled = cv2.drawContours(bright, contours, 0, (1,), cv2.FILLED)
    moments = cv2.moments(filled, binaryImage=True)
    area = moments["m00"]
    if area >= MAX_AREA * side**2:
        return None
    centroid = np.array([moments["m10"], moments["m01"]]) / area
    return Blob(contours[0].reshape(-1, 2), centroid)


def match_by_contour(
    attention: Float[np.ndarray, "n slots cells_down cells_across"],
    centres: Float[np.ndarray, "n objects 2"],
    side: int,
) -> Int[np.ndarray, "n slots"]:
    """For each slot, the object nearest to its contour's centroid, or -1 if it is discarded.

    `centres` are the objects' (x, y) in pixels, and NaN where there is no object.
    """
    objects = np.full(attention.shape[:2], -1)
    for scene, slot in np.ndindex(objects.shape):
        if blob := find_blob(attention[scene, slot], side):
            squared_distances = ((centres[scene] - blob.centroid) ** 2).sum(-1)
            objects[scene, slot] = np.nanargmin(squared_distances)
    return objects
