"""From labels as people have them, as words, numbers, booleans or one-hot rows, to numbers into a tuple of names."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from jaxtyping import Int, Shaped
from numpy.typing import ArrayLike

from srpr.checks.arrays import as_array, check_length, check_whole, is_one_hot
from srpr.checks.errors import SrprError
from srpr.checks.limits import MAX_CLASSES

Numbers = Int[np.ndarray, " n"]
Classes = tuple[str, ...]
Place = Callable[[int], str]  # where a scene's label came from, for messages
_FEWEST_CLASSES = 2
_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.0+|,00?)?")  # as a CSV spells one. "007" is a name
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+0[0-9]")  # as numpy.savetxt and some spreadsheets do
_DIGITS = re.compile(r"[-+]?\d+(\.0+)?")
_NO_LABEL = re.compile(r"na|n/a|#n/a|<na>|nan|none|null|unlabell?ed|[-–—?]|#[a-z/0]+[!?]")  # the last is as #REF! is
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?\w+>|&nbsp;|\*\*")  # that a terminal, a web page or Markdown leaves
_MARKS_OF_NO_LABEL = (99, 255, 999, 9999)  # where every other label has one digit
_IF_MEANT = "Mend it or, if it is meant, name all the classes in classes=."
_SPLIT_WORDS = {
    "train": "train|training",
    "validation": "val|valid|validation|dev|eval",
    "test": "test|testing|holdout",
}


def split_named(word: str) -> str | None:
    """The split that a word such as "val", "Test", "training_set" or "train2017" stands for, if it stands for one."""
    for split, spellings in _SPLIT_WORDS.items():
        if re.fullmatch(rf"({spellings})([_ -]?(set|data|images|\d+))?", word, re.IGNORECASE):
            return split
    return None


def splits_named(names: Collection[str]) -> dict[str, str]:
    """The split of each name, if they are all splits' names, or differ only in one, as seg_train and seg_test do."""
    plain = {name: split for name in names if (split := split_named(name))}
    if len(plain) == len(names):
        return plain
    found = {name: split for name in names if (split := split_in(name))}
    rests = {tuple(word for word in words_of(name) if not split_named(word)) for name in names}
    return found if len(found) == len(names) and len(rests) == 1 and len(set(found.values())) > 1 else {}


def split_in(name: str) -> str | None:
    """The split that one of the words of a name stands for, if any does."""
    return next(filter(None, map(split_named, words_of(name))), None)


def words_of(name: str) -> list[str]:
    """The words of a name such as seg_train or SegTrain2, in small letters."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower())


def as_classes(name: str, values: ArrayLike, n: int, classes: int) -> Numbers:
    """Numbers below `classes` for `n` scenes, from an array of shape N or N×1, or from one-hot rows."""
    column = _one_each(name, as_array(name, values), n)
    check_whole(name, column, classes)
    return column.astype(int, copy=False)


def as_labels(
    values: ArrayLike, n: int, classes: Iterable[str | int] = (), place: Place = "scene {}".format
) -> tuple[Numbers, Classes]:
    """Each scene's class number, and the names of the classes. A label that looks like a slip is refused.

    Args:
        values: one label for each scene. Words are numbered in alphabetical order, and numbers from 0 stay as they are.
        n: how many scenes there are.
        classes: the names, if they are already chosen. Then numbers point into them, and words must be among them.
        place: names a scene in a message.
    """
    array = as_array("labels", values)
    column = _one_each("labels", array, n)
    names = as_names(classes)
    # Classes that are only called "0", "1", ... bind nothing, so new labels on old scenes may bring more.
    are_chosen = names != as_names(range(len(names)))

    if column.dtype.kind in "OSUT":
        numbers, words = _number_words(column, place)
        if are_chosen:
            return renumbered(numbers, words, names), names
        if not all(_WHOLE_NUMBER.fullmatch(word) or _SCIENTIFIC.fullmatch(word) for word in words):
            _check_words(numbers, words, place)
            return numbers, words
        column = np.array([float(word.replace(",", ".")) for word in words])[numbers]

    column = _whole(column, place)
    if are_chosen:
        return _into_chosen(column, names, are_numbers=not any(isinstance(name, str) for name in classes)), names
    columns = array.shape[1] if array.ndim == 2 else 1
    return _number_numbers(column, max(_FEWEST_CLASSES, len(names), columns), place)


def as_names(classes: Iterable[str | int]) -> Classes:
    """The names of some classes, as a tuple of different strings."""
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise SrprError(f"The classes must be a list of names, not {classes!r}.")
    names = tuple(str(_as_text(name)) for name in classes)
    if len(names) > MAX_CLASSES:
        raise SrprError(f"There are {len(names):,} different labels: the limit is {MAX_CLASSES:,} classes.")
    if len(set(names)) != len(names):
        raise SrprError(f"The classes must all have different names: {', '.join(names)}.")
    return names


def renumbered(numbers: Numbers, old: Classes, new: Classes) -> Numbers:
    """Numbers into the `old` names, as numbers into the `new` ones, which must hold each name that is in use."""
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


def _as_text(word: Any) -> Any:
    """NumPy may hold a word as bytes, and a Mac stores an accent apart from its letter."""
    text = word.decode(errors="replace") if isinstance(word, bytes) else word
    return unicodedata.normalize("NFC", text) if isinstance(text, str) else text


def _number_words(column: Shaped[np.ndarray, " n"], place: Place) -> tuple[Numbers, Classes]:
    words = [_as_text(word) for word in column.tolist()]
    for scene, word in enumerate(words):
        if not isinstance(word, str) or not word.strip() or "\n" in word:
            rule = "Every scene needs one: all whole numbers, or all words on one line"
            raise SrprError(f"The label of {place(scene)} is {word!r:.60}. {rule}.")
    names, numbers = np.unique(words, return_inverse=True)
    return numbers, as_names(names.tolist())


def _check_words(numbers: Numbers, words: Classes, place: Place) -> None:
    """Refuse a word that would become a class by accident: a gap, a second spelling, or a slip among numbers."""
    is_number = np.array([bool(_DIGITS.fullmatch(word)) for word in words])
    mostly_numbers = is_number[numbers].mean() >= 1 / 2
    first_scenes = np.unique(numbers, return_index=True)[1]
    spellings: dict[str, str] = {}
    for scene in sorted(first_scenes.tolist()):
        word = words[numbers[scene]]
        plain = _plain(word)
        found = f"The label of {place(scene)} is {word!r}"
        if _NO_LABEL.fullmatch(plain):
            raise SrprError(f"{found}, which usually means that there is none. {_IF_MEANT}")
        earlier = spellings.setdefault(plain, word)
        if earlier != word:
            raise SrprError(f"{found}, and an earlier one is {earlier!r}. {_IF_MEANT}")
        if mostly_numbers and not _DIGITS.fullmatch(word):
            raise SrprError(f"{found}, but most labels are whole numbers. {_IF_MEANT}")


def without_slips(word: str) -> str:
    """A word without what nobody means to type: wide letters, unseen characters, further spaces and a last stop."""
    seen = [letter for letter in unicodedata.normalize("NFKC", word) if unicodedata.category(letter) != "Cf"]
    return " ".join("".join(seen).split()).rstrip(".,;")


def _plain(word: str) -> str:
    """A word without what a hand varies: slips, markup, capitals, the joins and leading zeros."""
    plain = re.sub(r"(?<=\w)[_-](?=\w)", " ", without_slips(_MARKUP.sub("", word)).casefold())
    return str(int(plain)) if plain.isdecimal() else plain


def _whole(column: Shaped[np.ndarray, " n"], place: Place) -> Numbers:
    if column.dtype.kind not in "biuf":
        raise SrprError(f"The labels must be words or whole numbers, not {column.dtype}.")
    whole = np.isfinite(column) & (column == np.floor(column))
    if not whole.all():
        scene = int(whole.argmin())
        raise SrprError(f"The label of {place(scene)} is {column[scene]}. Labels must be words or whole numbers.")
    return column.astype(int, copy=False)


def _into_chosen(column: Numbers, names: Classes, are_numbers: bool) -> Numbers:
    """Numbers point into the names, unless they are the names, as in `classes=(-1, 0, 1)`."""
    values, numbers = np.unique(column, return_inverse=True)
    spelled = as_names(values.tolist())
    can_point = values[0] >= 0 and values[-1] < len(names)
    if set(spelled) <= set(names) and (are_numbers or not can_point):
        return renumbered(numbers, spelled, names)
    return as_classes("labels", column, len(column), len(names))


def _number_numbers(column: Numbers, fewest: int, place: Place) -> tuple[Numbers, Classes]:
    values, numbers = np.unique(column, return_inverse=True)
    mark = _mark_of_no_label(values.tolist())
    if mark is not None and mark not in range(fewest):
        scene = int(np.argmax(column == mark))
        raise SrprError(f"The label of {place(scene)} is {mark}, which usually means that there is none. {_IF_MEANT}")
    if values[0] >= 0 and values[-1] < MAX_CLASSES:
        return column, as_names(range(max(fewest, values[-1] + 1)))
    return numbers, as_names(values.tolist())  # such as -1 and 1, which are names and no places


def _mark_of_no_label(values: list[int]) -> int | None:
    """The number, if any, that stands apart from some sorted labels in the way that marks an unlabelled scene."""
    if values[0] < 0 and not set(values) <= {-1, 1}:
        return values[0]
    if len(values) > _FEWEST_CLASSES and values[-1] in _MARKS_OF_NO_LABEL and len(str(values[-2])) == 1:
        return values[-1]
    return None
