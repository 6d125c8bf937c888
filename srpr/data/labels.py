"""From labels as people have them, as words, numbers, booleans or one-hot rows, to numbers into a tuple of names."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from jaxtyping import Int, Shaped
from numpy.typing import ArrayLike

from srpr.data.arrays import as_array, check_length, check_whole, is_one_hot
from srpr.data.limits import MAX_CLASSES
from srpr.errors import SrprError

Numbers = Int[np.ndarray, " n"]
Classes = tuple[str, ...]
_FEWEST_CLASSES = 2
_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.0+)?")  # as a CSV spells one. "007" is a name


def as_classes(name: str, values: ArrayLike, n: int, classes: int) -> Numbers:
    """Class numbers from an array of shape N or N×1, or from one-hot rows.

    Args:
        name: the field's, for messages.
        values: one entry for each scene.
        n: how many scenes there are.
        classes: how many different numbers are allowed.
    """
    column = _one_each(name, as_array(name, values), n)
    check_whole(name, column, classes)
    return column.astype(int, copy=False)


def as_labels(values: ArrayLike, n: int, classes: Iterable[str] = ()) -> tuple[Numbers, Classes]:
    """Each scene's class number, and the names of the classes.

    Args:
        values: one label for each scene. Words are numbered in alphabetical order, and numbers from 0 stay as they are.
        n: how many scenes there are.
        classes: the names, if they are already chosen. Then numbers point into them, and words must be among them.
    """
    array = as_array("labels", values)
    column = _one_each("labels", array, n)
    names = as_names(classes)
    is_words = column.dtype.kind in "OSUT"
    if names != _numerals(len(names)):
        if is_words:
            return renumbered(*_number_words(column), names), names
        return as_classes("labels", column, n, len(names)), names

    # Classes that are only called "0", "1", ... bind nothing, so new labels on old scenes may bring more.
    if is_words:
        numbers, words = _number_words(column)
        if not all(_WHOLE_NUMBER.fullmatch(word) for word in words):
            return numbers, words
        column = np.array(words, float)[numbers]
    columns = array.shape[1] if array.ndim == 2 else 1
    return _number_numbers(column, max(_FEWEST_CLASSES, len(names), columns))


def as_names(classes: Iterable[str | int]) -> Classes:
    """The names of some classes, as a tuple of different strings.

    Args:
        classes: in the order of their numbers.
    """
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise SrprError(f"The classes must be a list of names, not {classes!r}.")
    names = tuple(str(_decoded(name)) for name in classes)
    _check_count(len(names))
    if len(set(names)) != len(names):
        raise SrprError(f"The classes must all have different names: {', '.join(names)}.")
    return names


def renumbered(numbers: Numbers, old: Classes, new: Classes) -> Numbers:
    """The same labels, as numbers into other names.

    Args:
        numbers: into `old`.
        old: their names now.
        new: must hold each name that is in use.
    """
    new_numbers = np.zeros(len(old), int)
    for number in np.unique(numbers):
        if old[number] not in new:
            raise SrprError(f"The class {old[number]!r} is not one of: {', '.join(new)}.")
        new_numbers[number] = new.index(old[number])
    return new_numbers[numbers]


def _one_each(name: str, values: Shaped[np.ndarray, "n *rest"], n: int) -> Shaped[np.ndarray, " n"]:
    check_length(name, values, n)
    if values.shape[1:] in ((), (1,)):
        return values.reshape(n)
    if values.ndim != 2:
        raise SrprError(f"The {name} have shape {values.shape}, not N, N×1 or one-hot.")
    if values.dtype.kind not in "biuf" or not is_one_hot(values):
        raise SrprError(f"The {name} have {values.shape[1]} columns, but their rows are not one-hot.")
    return values.argmax(1)


def _decoded(word: Any) -> Any:
    """NumPy may hold words as bytes."""
    return word.decode(errors="replace") if isinstance(word, bytes) else word


def _number_words(column: Shaped[np.ndarray, " n"]) -> tuple[Numbers, Classes]:
    words = [_decoded(word) for word in column.tolist()]
    for scene, word in enumerate(words):
        if not isinstance(word, str) or word.strip() in ("", "nan"):  # NumPy spells out a NaN in a list of words
            raise SrprError(f"The label of scene {scene} is {word!r}. Labels must be all words or all whole numbers.")
    names, numbers = np.unique(words, return_inverse=True)
    return numbers, as_names(names.tolist())


def _number_numbers(column: Shaped[np.ndarray, " n"], fewest: int) -> tuple[Numbers, Classes]:
    if column.dtype.kind not in "biuf":
        raise SrprError(f"The labels must be words or whole numbers, not {column.dtype}.")
    whole = np.isfinite(column) & (column == np.floor(column))
    if not whole.all():
        scene = whole.argmin()
        raise SrprError(f"The label of scene {scene} is {column[scene]}. Labels must be words or whole numbers.")
    column = column.astype(int, copy=False)
    if column.min() >= 0 and column.max() < MAX_CLASSES:
        return column, as_names(_numerals(max(fewest, column.max() + 1)))
    names, numbers = np.unique(column, return_inverse=True)  # such as -1 and 1, which are names and no places
    return numbers, as_names(names.tolist())


def _numerals(count: int) -> Classes:
    return tuple(str(number) for number in range(count))


def _check_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise SrprError(f"There are {classes:,} different labels: the limit is {MAX_CLASSES:,} classes.")
