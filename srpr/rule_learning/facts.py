"""`Facts`: the plain table of objects that the search reads. They may come from pixels, or be known beforehand."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

LEVEL = 3  # percent of the picture. Objects whose centres differ by less are in one row, or in one column
_TIE = 0.25  # percent of the picture. Two lengths that differ by less are equal
_LARGER = 1.05  # times the other's size

OfPairs = Bool[np.ndarray, "n k k"]  # the row is the subject, and the column is the object


@dataclass(frozen=True)
class Facts:
    """What is true of the objects of n scenes. Each has k places for objects, of which some may be empty.

    Lengths are in percent of the picture's longer side.
    """

    places: Float[np.ndarray, "n k 2"]  # rightwards and downwards. An empty place is NaN
    ranks: dict[str, Float[np.ndarray, "n k"]]  # by a superlative, such as "largest", which the greatest value earns
    kinds: dict[str, Shaped[np.ndarray, "n k"]]  # by an attribute, such as "colour": each object's word, or ""
    same: dict[str, OfPairs]  # by an attribute: which objects share it
    links: dict[str, OfPairs]  # by a verb, such as "touches"
    gaps: Float[np.ndarray, "n k k"]  # between the objects' edges
    numbers: dict[str, Float[np.ndarray, "n ..."]] = field(default_factory=dict)  # "terms" and "matches", from pixels

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice | Int[np.ndarray, " m"]) -> Self:
        tables = {name: table for name, table in vars(self).items() if isinstance(table, dict)}
        some = {name: {key: values[rows] for key, values in table.items()} for name, table in tables.items()}
        return replace(self, places=self.places[rows], gaps=self.gaps[rows], **some)

    @cached_property
    def present(self) -> Bool[np.ndarray, "n k"]:
        return ~np.isnan(self.places[..., 0])

    @cached_property
    def pairs(self) -> OfPairs:
        """Every two different objects."""
        return self.present[:, :, None] & self.present[:, None] & ~np.eye(self.places.shape[1], dtype=bool)

    @cached_property
    def distances(self) -> Float[np.ndarray, "n k k"]:
        return np.linalg.norm(self.places[:, :, None] - self.places[:, None], axis=-1)


def facts_of(
    places: Float[np.ndarray, "n k 2"], sizes: Float[np.ndarray, "n k"], kinds: dict[str, Shaped[np.ndarray, "n k"]]
) -> Facts:
    """The facts that follow from objects' places, sizes and words.

    Args:
        places: each object's x and y, in percent of the picture. They are NaN where a scene has fewer objects.
        sizes: the root of each object's area, in the same unit.
        kinds: for each attribute, each object's word. A "shape" is said as a noun, and any other as an adjective.
    """
    places = places.astype(np.float32)
    x, y = np.moveaxis(places, -1, 0)
    left, above = x[:, None] - x[:, :, None], y[:, None] - y[:, :, None]
    distances = np.hypot(left, above)
    to_others = np.where(np.eye(x.shape[1], dtype=bool), np.nan, distances)
    nearest, farthest = np.fmin.reduce(to_others, axis=1), np.fmax.reduce(to_others, axis=1)
    larger = sizes[:, :, None] > _LARGER * sizes[:, None]
    links = {
        "is left of": left > _TIE,
        "is above": above > _TIE,
        "is larger than": larger,
        "is right of": left < -_TIE,
        "is below": above < -_TIE,
        "is smaller than": larger.mT,
        "is in the same row as": np.abs(above) < LEVEL,
        "is in the same column as": np.abs(left) < LEVEL,
        "is straight above": (np.abs(left) < LEVEL) & (above > _TIE),
        "is the nearest to": to_others <= nearest[:, None] + _TIE,
        "is the farthest from": to_others >= farthest[:, None] - _TIE,
    }
    ranks = {"largest": sizes, "smallest": -sizes, "leftmost": -x, "rightmost": x, "highest": -y, "lowest": y}
    ranks |= {"middle": -np.nansum(distances, axis=1), "outermost": farthest}
    same = {attribute: words[:, :, None] == words[:, None] for attribute, words in kinds.items()}
    halves = {
        "side": np.where(x < 50, "in the left half", "in the right half"),
        "height": np.where(y < 50, "in the top half", "in the bottom half"),
    }
    return Facts(places, ranks, kinds | halves, same, links, gaps=distances)


def foremost(values: Float[np.ndarray, "n k"], among: Bool[np.ndarray, "n k"]) -> Bool[np.ndarray, "n k"]:
    """Which of some objects have the greatest value. Those that tie share the place, so their order never counts."""
    values = np.where(among, values, np.nan)
    return values >= np.fmax.reduce(values, axis=1, keepdims=True) - _TIE
