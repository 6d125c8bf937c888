"""Turning whatever holds a field of some scenes into a checked NumPy array. `name` is the field's, for messages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from jaxtyping import Shaped
from numpy.typing import ArrayLike
from PIL import Image

from srpr.checks.errors import SrprError

PIECE_VALUES = 1_000_000  # converted at a time, so that no large array is ever held at a wider type


def listed(data: Any) -> Any:
    """An iterator, a Series of objects or one Pillow image as a list, and any other library's array as NumPy's."""
    if isinstance(data, Image.Image):
        return [data]
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        return array.tolist() if array.dtype.kind in "OUT" else array
    return list(data) if isinstance(data, Iterable) and not hasattr(data, "__getitem__") else data


def is_sequence(data: Any) -> bool:
    """Whether it is a list, or a dataset whose items are taken by their numbers. Arrays and text are not."""
    has_items = hasattr(data, "__getitem__") and hasattr(data, "__len__")
    return has_items and not isinstance(data, np.ndarray | str | bytes | Mapping)


def as_array(name: str, values: ArrayLike) -> np.ndarray:
    """A NumPy array from an array of any library, a list or a pandas Series. A NumPy array is not copied."""
    try:
        array = np.asarray(values)
        if array.dtype == object:  # a Series or a list may hold arrays, or numbers as Python objects
            entries = array.tolist()
            has_words = any(isinstance(entry, str) for entry in array.flat)
            array = array if has_words else np.asarray(entries)
    except ValueError as error:
        raise SrprError(f"The {name} do not all have the same shape.") from error
    if array.ndim == 0:
        raise SrprError(f"The {name} must be an array or a list, with an entry for each scene, not {values!r:.60}.")
    return array


def as_numbers(name: str, values: ArrayLike, axes: tuple[str, ...]) -> np.ndarray:
    """An array of finite numbers, whose `axes` are named after what they count."""
    array = as_array(name, values)
    if array.ndim != len(axes) or array.size == 0:
        raise SrprError(f"The {name} must have shape ({', '.join(axes)}), not {array.shape}.")
    if array.dtype.kind not in "biuf":
        raise SrprError(f"The {name} must hold numbers, not {array.dtype}.")
    finite = np.isfinite(array).reshape(len(array), -1).all(1)
    if not finite.all():
        raise SrprError(f"The {name} hold NaN or infinite values, first in scene {finite.argmin()}.")
    return array.astype(np.float32) if array.dtype == bool else array


def is_whole(value: object, least: float = -np.inf, most: float = np.inf) -> bool:
    """Whether it is one whole number, of Python's or NumPy's, within these limits. True and False are not."""
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and least <= int(value) <= most


def check_whole(name: str, values: Shaped[np.ndarray, "*shape"], count: int) -> None:
    """Refuse anything but the numbers 0 to `count` - 1."""
    if values.dtype.kind not in "biuf":
        raise SrprError(f"The {name} must hold numbers, not {values.dtype}.")
    for piece in pieces_of(values):
        some = values[piece]
        right = (some >= 0) & (some < count) & (some == np.floor(some))
        if not right.all():
            raise SrprError(f"The {name} must be whole numbers from 0 to {count - 1}, but one is {some[~right][0]}.")


def check_length(name: str, values: Shaped[np.ndarray, "m *rest"], n: int) -> None:
    """Refuse a field that has not one entry for each of `n` scenes."""
    if len(values) != n:
        raise SrprError(f"There are {n} scenes, but the {name} have shape {values.shape}.")


def is_one_hot(rows: Shaped[np.ndarray, "*batch width"]) -> bool:
    """Whether each row, along the last axis, is all zeros but for a single one."""
    ones = rows == 1
    return bool((ones | (rows == 0)).all() and (np.count_nonzero(ones, axis=-1) == 1).all())


def pieces_of(values: Shaped[np.ndarray, "n *rest"]) -> Iterator[slice]:
    """Slices that go through an array a few scenes at a time."""
    rows = max(1, PIECE_VALUES // max(1, values[:1].size))
    for start in range(0, len(values), rows):
        yield slice(start, start + rows)
