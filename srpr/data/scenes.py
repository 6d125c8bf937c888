"""The containers that every generator and loader returns."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

MAX_OBJECTS = 6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scenes:
    """Images and, where it is known, the truth about the objects in them.

    Object k is the pixels where `masks == k`, row k - 1 of `slots`, and column k - 1 of each factor.
    The rows of absent objects are zero, and come last.
    """

    images: UInt8[np.ndarray, "n height width 3"]
    masks: UInt8[np.ndarray, "n height width"] | None = None
    slots: Float[np.ndarray, "n 6 features"] | None = None
    factors: dict[str, Float[np.ndarray, "n 6"]] | None = None

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        height, width = self.images.shape[1:3]
        return f"{type(self).__name__}({len(self):,} scenes of {height}×{width})"

    def __getitem__(self, rows: slice | Int[np.ndarray, " m"] | Bool[np.ndarray, " n"]) -> Self:
        """The same kind of dataset, cut down to some of its scenes."""
        if isinstance(rows, int | np.integer):
            raise TypeError("Select scenes with a slice or an array: data[i : i + 1], or data.images[i].")
        cut = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                cut[field.name] = value[rows]
            elif isinstance(value, dict):
                cut[field.name] = {name: factor[rows] for name, factor in value.items()}
        return replace(self, **cut)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LabelledScenes(Scenes):
    """Scenes with one yes-or-no question each: does the relation named by `tasks` hold?"""

    labels: Int[np.ndarray, " n"]
    tasks: Int[np.ndarray, " n"]


def to_unit_range(values: Float[np.ndarray, "*shape"], top: float) -> Float[np.ndarray, "*shape"]:
    """Map 0..top to -1..1."""
    return values.astype(np.float32) * np.float32(2 / top) - 1


def paint(
    masks: UInt8[np.ndarray, "n height width"], colours: UInt8[np.ndarray, "n 6 3"]
) -> UInt8[np.ndarray, "n height width 3"]:
    """Fill each object's pixels with its colour, on black."""
    palettes = np.pad(colours, ((0, 0), (1, 0), (0, 0)))
    images = np.empty((*masks.shape, 3), np.uint8)
    for start in range(0, len(masks), 256):  # in pieces, because an index takes eight bytes a pixel
        piece = slice(start, start + 256)
        offsets = (MAX_OBJECTS + 1) * np.arange(len(masks[piece]))[:, None, None]
        palettes[piece].reshape(-1, 3).take(masks[piece] + offsets, axis=0, out=images[piece], mode="clip")
    return images


def stamp(
    side: int,
    sprites: Bool[np.ndarray, "kinds box box"],
    kinds: Int[np.ndarray, "n 6"],
    corners: Int[np.ndarray, "n 6 2"],
) -> UInt8[np.ndarray, "n side side"]:
    """Masks with each object's sprite at its top-left (x, y) corner. A kind of -1 is no object."""
    masks = np.zeros((len(kinds), side, side), np.uint8)
    starts = (np.arange(len(kinds))[:, None] * side + corners[..., 1]) * side + corners[..., 0]
    for kind, sprite in enumerate(sprites):
        scene, index = np.nonzero(kinds == kind)
        y, x = np.nonzero(sprite)
        masks.reshape(-1)[starts[scene, index, None] + y * side + x] = index[:, None] + 1
    return masks
