"""`load_scenes`: a user's pictures, from wherever they are kept."""

import hashlib
from collections.abc import Iterable, Sequence
from os import PathLike
from typing import Any

import numpy as np
from jaxtyping import Int, UInt8

from srpr.data.archives import loading, open_archive
from srpr.data.files import read_archive
from srpr.data.folders import list_folder
from srpr.data.label_table import TABLE_SUFFIXES, Entry, list_table
from srpr.data.labels import Classes, Numbers, as_classes, as_labels, as_names
from srpr.data.pictures import Size, as_colour, check_requested, is_whole, read_pictures
from srpr.data.pixels import FEWEST_PANELS, Colour
from srpr.data.scenes import LabelledScenes, Scenes
from srpr.errors import SrprError

_MOST_PANELS = 64
_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")


def load_scenes(
    path: str | PathLike[str] | Iterable[str | PathLike[str]],
    size: Size = None,
    background: str | Colour | None = None,
    *,
    classes: Sequence[str | int] = (),
    columns: tuple[str, str] | None = None,
    panels: int | None = None,
    answer: str | int | None = None,
) -> Any:
    """Read pictures, as `LabelledScenes` where they have labels and otherwise as `Scenes`. None is left out.

    Args:
        path: a folder, a table of files and labels, an .npz file, one picture, or a list of pictures.
        size: resizes each picture so that its longer side has this many pixels. A (height, width) fits pictures
            of any proportions in that frame. Without it they keep their size, which must be the same for all.
        background: shows where a picture is transparent, and around it in a frame. A name, or (red, green, blue).
            Without it that is black, and a picture whose ink would vanish there is refused.
        classes: the names of all the classes, in the order that you want. It says that a label such as "NA" is meant.
        columns: the headings of the files and of the labels, for a table that has other columns.
        panels: cuts each picture into this many panels, from left to right. `size` is then a panel's.
        answer: which panel of every picture is the right one: "first", "last", or its number from 0.
    """
    check_requested(size)
    colour = None if background is None else as_colour(background)
    right_panel = _right_panel(panels, answer)
    if columns is not None and (len(columns) != 2 or not all(isinstance(name, str) for name in columns)):
        raise SrprError(f'columns must be two headings, such as ("file", "label"), not {columns!r}.')

    if isinstance(path, Iterable) and not isinstance(path, str | bytes):
        return _read(_listed(path), size, colour, classes, panels, right_panel)
    with loading(path) as found:  # pyright: ignore[reportArgumentType]
        found.stat()  # an absent path is named as that, whatever it ends in
        suffix = found.suffix.lower()
        if found.is_dir():
            entries = list_folder(found, columns, as_names(classes))
        elif suffix in (*TABLE_SUFFIXES, ".txt"):
            entries = list_table(found, columns)
        elif suffix in _SPREADSHEETS:
            raise SrprError("Save the spreadsheet as CSV first.")
        elif suffix == ".npz":
            if panels:
                raise SrprError("panels= cuts pictures. An .npz holds panels as (n, panels, height, width, 3).")
            with open_archive(found) as archive:
                return read_archive(archive, size, colour, classes)
        else:
            entries = [Entry(found)]
        return _read(entries, size, colour, classes, panels, right_panel)


def _right_panel(panels: int | None, answer: str | int | None) -> int | None:
    if panels is not None and not is_whole(panels, FEWEST_PANELS, _MOST_PANELS):
        raise SrprError(f"panels must be a whole number from {FEWEST_PANELS} to {_MOST_PANELS}, not {panels!r}.")
    if answer is None:
        return None
    if panels is None:
        raise SrprError("answer= names a panel. Say how many each picture has, as in panels=4.")
    number = {"first": 0, "last": panels - 1}.get(answer) if isinstance(answer, str) else answer
    if not is_whole(number, 0, panels - 1):
        raise SrprError(f'answer must be "first", "last" or a number from 0 to {panels - 1}, not {answer!r}.')
    return number


def _listed(paths: Iterable[str | PathLike[str]]) -> list[Entry]:
    entries = []
    for path in paths:
        with loading(path) as file:
            entries.append(Entry(file))
    if not entries:
        raise SrprError("The list of pictures is empty.")
    return entries


def _read(
    entries: list[Entry],
    size: Size,
    background: Colour | None,
    classes: Sequence[str | int],
    panels: int | None,
    right_panel: int | None,
) -> Scenes:
    files = [entry.file for entry in entries]
    splits = [entry.split for entry in entries] if entries[0].split else None
    labels, names = _labels(entries, classes, panels, right_panel)  # before the slow part
    images, digests = read_pictures(files, size, background, panels)
    fields: dict[str, Any] = {"images": images, "files": files, "splits": splits}
    if labels is None:
        return Scenes(**fields)
    _check_one_label_each(entries, labels, digests)
    if panels:
        labels = _shuffle_panels(images, labels, digests)
    return LabelledScenes(labels=labels, classes=names, **fields)


def _labels(
    entries: list[Entry], classes: Sequence[str | int], panels: int | None, right_panel: int | None
) -> tuple[Numbers | None, Classes]:
    n = len(entries)
    if entries[0].label is None:
        if len(classes):
            raise SrprError("classes= names labels, but these pictures have none. Put each class in a folder.")
        return None if right_panel is None else np.full(n, right_panel), ()
    if right_panel is not None:
        raise SrprError(f"answer= gives every label, but a folder or table gives one too: {entries[0].label!r}.")
    words = [entry.label or "" for entry in entries]
    labels, names = as_labels(words, n, classes, place=lambda scene: _place(entries[scene]))
    if panels and names != as_names(range(len(names))):
        raise SrprError(f"With panels, a label is the right panel's number from 0, and not {names[0]!r}.")
    return as_classes("labels", labels, n, panels) if panels else labels, names


def _place(entry: Entry) -> str:
    return entry.row or str(entry.file)


def _check_one_label_each(entries: list[Entry], labels: Numbers, digests: list[bytes]) -> None:
    first_seen: dict[bytes, int] = {}
    for scene, digest in enumerate(digests):
        earlier = first_seen.setdefault(digest, scene)
        if labels[earlier] != labels[scene]:
            one, other = (f"{entries[row].label!r} in {_place(entries[row])}" for row in (earlier, scene))
            raise SrprError(f"The same picture is {one}, and {other}. Remove one of them.")


def _shuffle_panels(
    images: UInt8[np.ndarray, "n panels height width 3"], answers: Int[np.ndarray, " n"], digests: list[bytes]
) -> Int[np.ndarray, " n"]:
    """Shuffle each scene's panels in place, and give the right panel's new number.

    A picture's own pixels decide its order, so it loads alike wherever it lies, and its copies stay copies.
    """
    moved = np.empty_like(answers)
    for scene, digest in enumerate(digests):
        lots = [hashlib.sha256(digest + bytes([panel])).digest() for panel in range(images.shape[1])]
        order = sorted(range(len(lots)), key=lots.__getitem__)
        images[scene] = images[scene, order]
        moved[scene] = order.index(answers[scene])
    return moved
