"""Shapes apart from their place and size, and how unlike two are at every turn and in a mirror."""

import cv2
import numpy as np
from jaxtyping import Bool, Float

from srpr.rule_learning.ink import with_margin

RINGS = 12
ANGLES = 64
TURNS = 128  # at which two silhouettes are compared
_REACH = 2.2  # of the outer ring, in root-mean-square radii. A disc ends at 1.4, and a thin bar at 1.7
_BLUR = 0.08  # in the same unit, so that a copy at another size is blurred alike
_RADII = _REACH * (np.arange(RINGS) + 0.5) / RINGS
_DIRECTIONS = 2 * np.pi * np.arange(ANGLES) / ANGLES
_ACROSS = np.outer(_RADII, np.cos(_DIRECTIONS))
_DOWN = np.outer(_RADII, np.sin(_DIRECTIONS))

Silhouette = Float[np.ndarray, "rings angles"]


def silhouette_of(mask: Bool[np.ndarray, "down across"]) -> Silhouette:
    """A mask, sampled on rings around its centre. Each sample is weighted by its area, and the whole has length 1."""
    moments = cv2.moments(mask.astype(np.uint8))
    area = moments["m00"]
    radius = np.sqrt((moments["mu20"] + moments["mu02"]) / area + 1 / 6)  # a pixel's own extent is the sixth
    margin = int(3 * _BLUR * radius) + 2
    blurred = cv2.GaussianBlur(with_margin(mask.astype(np.float32), margin), (0, 0), _BLUR * radius)
    x = margin + moments["m10"] / area + radius * _ACROSS
    y = margin + moments["m01"] / area + radius * _DOWN
    samples = cv2.remap(blurred, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)
    weighted = samples * np.sqrt(_RADII)[:, None]
    return weighted / max(float(np.linalg.norm(weighted)), 1e-9)


def unlikeness(
    silhouettes: Float[np.ndarray, "k rings angles"],
    mirrored: bool,
    others: Float[np.ndarray, "m rings angles"] | None = None,
) -> Float[np.ndarray, "k m turns"]:
    """How unlike each pair is, from 0 for the same shape to 1 for no overlap, as one of them turns a full circle.

    Turning shifts a silhouette along its angles, so one Fourier transform gives the overlap at every turn.

    Args:
        silhouettes: of some objects.
        mirrored: whether one of the pair is first turned upside down, as in a lake. Half a turn from there is its
            image in an upright mirror.
        others: what they are compared with, if not with each other.
    """
    spectra = np.fft.rfft(silhouettes)
    against = spectra if others is None else np.fft.rfft(others)
    products = np.einsum("irf,jrf->ijf", spectra, against if mirrored else against.conj())
    products[..., -1] /= 2  # the highest frequency counts twice, once there are more turns than angles
    overlap = np.fft.irfft(products, TURNS) * (TURNS / ANGLES)
    return np.sqrt(np.maximum(1 - overlap, 0))
