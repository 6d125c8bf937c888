"""`load_scenes`: a user's pictures, from wherever they are kept."""

import hashlib
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int, UInt8
from PIL import ImageColor

from srpr.checks.arrays import is_sequence, is_whole, listed
from srpr.checks.errors import SrprError
from srpr.checks.labels import Classes, Numbers, as_classes, as_labels, as_names, renumbered
from srpr.checks.limits import MAX_SIDE
from srpr.checks.pixels import BRIGHTEST, FEWEST_PANELS, Colour, as_images, check_shape, is_picture, unpaired
from srpr.checks.preprocessing import Preprocessing, Size
from srpr.core.scenes import LabelledScenes, Scenes
from srpr.data.archives import loading, open_archive
from srpr.data.files import read_archive
from srpr.data.folders import list_folder
from srpr.data.label_table import TABLE_SUFFIXES, Entry, list_table
from srpr.data.pictures import read_pictures

_MOST_PANELS = 64


def load_scenes(
    path: str | PathLike[str] | Iterable[Any],
    size: Size = None,
    background: str | Colour | None = None,
    *,
    classes: Sequence[str | int] = (),
    columns: tuple[str, str] | None = None,
    encoding: str | None = None,
    panels: int | None = None,
    answer: str | int | None = None,
) -> Any:
    """Read pictures, as `LabelledScenes` where they have labels and otherwise as `Scenes`. None is left out.

    A model that is trained on the scenes remembers these arguments, and reads new pictures by them.

    Args:
        path: a folder, a table of files and labels, an .npz file or one picture. Or many pictures, as paths, Pillow
            images or arrays, or a dataset of (picture, label) pairs.
        size: resizes each picture so that its longer side has this many pixels. A (height, width) fits pictures
            of any proportions in that frame. Without it they keep their size, which must be the same for all.
        background: shows where a picture is transparent, and around it in a frame. A name, or (red, green, blue).
            Without it that is black, and a picture whose ink would vanish there is refused.
        classes: the names of all the classes, in the order that you want. It says that a label such as "NA" is meant.
        columns: the headings of the files and of the labels, for a table that has other columns.
        encoding: that of a table which is not in Unicode, such as "cp1252", "cp1251" or "shift_jis".
        panels: cuts each picture into this many panels, from left to right. `size` is then a panel's.
        answer: which panel of every picture is the right one: "first", "last", or its number from 0.
    """
    if columns is not None and (len(columns) != 2 or not all(isinstance(name, str) for name in columns)):
        raise SrprError(f'columns must be two headings, such as ("file", "label"), not {columns!r}.')
    if panels is not None and not is_whole(panels, FEWEST_PANELS, _MOST_PANELS):
        raise SrprError(f"panels must be a whole number from {FEWEST_PANELS} to {_MOST_PANELS}, not {panels!r}.")
    names = as_names(classes)
    how = Preprocessing(
        size=_as_size(size),
        background=None if background is None else _as_colour(background),
        classes=tuple(map(int, names)) if all(is_whole(name) for name in classes) else names,
        columns=None if columns is None else (columns[0], columns[1]),
        encoding=encoding,
        panels=panels and int(panels),
        answer=None if answer is None else _right_panel(panels, answer),
    )
    return read_scenes(listed(path), how)


def needs_reading(data: Any) -> bool:
    """Whether some `listed` data is a path, or holds paths, Pillow images or a dataset's items. Arrays are not."""
    if not is_sequence(data) or isinstance(data, Scenes):
        return isinstance(data, str | PathLike)
    if not len(data):
        return False
    first = data[0]
    return unpaired(first)[0] is not first or (is_picture(first) and not hasattr(first, "ndim"))


def read_scenes(source: Any, how: Preprocessing, labelled: bool = True) -> Scenes:
    """What `load_scenes` gives. Unless they are to be `labelled`, pictures keep their panels' order, and no labels."""
    return _scenes(_fields(source, how, labelled, MAX_SIDE))


def _scenes(fields: dict[str, Any]) -> Scenes:
    return LabelledScenes(**fields) if "labels" in fields else Scenes(**fields)


def read_pixels(data: Any) -> tuple[UInt8[np.ndarray, "n *panels height width 3"], np.ndarray | None]:
    """Any pictures as RGB bytes, at their own size however large, and their labels if they come with some.

    Args:
        data: scenes, an array, or anything that `load_scenes` reads. Labels are words, unless they are all numbers.
    """
    data = listed(data)
    if not isinstance(data, Scenes) and not needs_reading(data):
        return as_images(data, max_side=None), None
    fields = vars(data) if isinstance(data, Scenes) else _fields(data, Preprocessing(), True, max_side=None)
    if fields["images"] is None:
        raise SrprError("These scenes have no images, only slots.")
    if "labels" not in fields:
        return fields["images"], None
    names = np.array(fields["classes"])
    are_numbers = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in fields["classes"])
    return fields["images"], (names.astype(int) if are_numbers else names)[fields["labels"]]


def _as_size(size: Size) -> Size:
    sides = size if isinstance(size, tuple) and len(size) == 2 else (size,)
    if size is not None and not all(is_whole(side, 1, MAX_SIDE) for side in sides):
        raise SrprError(f"size must be a whole number from 1 to {MAX_SIDE}, or a (height, width), not {size!r}.")
    return (int(size[0]), int(size[1])) if isinstance(size, tuple) else size and int(size)


def _as_colour(background: Any) -> Colour:
    problem = SrprError(f'background must be a colour, such as "white" or (255, 255, 255), not {background!r}.')
    try:
        red, green, blue = ImageColor.getrgb(background) if isinstance(background, str) else background  # pyright: ignore
    except (ValueError, TypeError):
        raise problem from None
    if not all(is_whole(value, 0, BRIGHTEST) for value in (red, green, blue)):
        raise problem
    return int(red), int(green), int(blue)


def _right_panel(panels: int | None, answer: str | int) -> int:
    if panels is None:
        raise SrprError("answer= names a panel. Say how many each picture has, as in panels=4.")
    number = {"first": 0, "last": panels - 1}.get(answer, -1) if isinstance(answer, str) else answer
    if not is_whole(number, 0, panels - 1):
        raise SrprError(f'answer must be "first", "last" or a number from 0 to {panels - 1}, not {answer!r}.')
    return int(number)


def _fields(source: Any, how: Preprocessing, labelled: bool, max_side: int | None) -> dict[str, Any]:
    """The fields of the scenes in a path, or in a sequence of pictures."""
    if isinstance(source, np.ndarray):
        check_shape(source.shape)
    if is_sequence(source) or isinstance(source, np.ndarray):
        if not len(source):
            raise SrprError("The list of pictures is empty.")
        return _read(source, [_entry(source[row], row) for row in range(len(source))], how, labelled, max_side)
    with loading(source) as path:
        path.stat()  # an absent path is named as that, whatever it ends in
        if path.is_dir():
            entries = list_folder(path, how)
        elif path.suffix.lower() in (*TABLE_SUFFIXES, ".txt"):
            entries = list_table(path, how)
        elif path.suffix.lower() == ".npz":
            with open_archive(path) as archive:
                return vars(_scenes(read_archive(archive, how)))
        else:
            entries = [Entry(path)]
        return _read(path, entries, how, labelled, max_side)


def _entry(item: Any, row: int) -> Entry:
    picture, label = unpaired(item)
    file = Path(picture).expanduser() if isinstance(picture, str | PathLike) else None
    return Entry(file, label, row=f"picture {row}")


def _read(
    source: Any, entries: list[Entry], how: Preprocessing, labelled: bool, max_side: int | None
) -> dict[str, Any]:
    labels, names = _labels(source, entries, how) if labelled else (None, ())  # before the slow part
    pictures = (entry.file or unpaired(source[row])[0] for row, entry in enumerate(entries))
    images, digests, found = read_pictures(pictures, len(entries), how, max_side)
    fields: dict[str, Any] = {"images": images, "preprocessing": found}
    if all(entry.file for entry in entries):
        fields["files"] = [entry.file for entry in entries]
    if entries[0].split:
        fields["splits"] = [entry.split for entry in entries]
    if labels is None:
        return fields
    _check_one_label_each(entries, labels, digests)
    return fields | {"labels": _shuffle_panels(images, labels, digests) if how.panels else labels, "classes": names}


def _labels(source: Any, entries: list[Entry], how: Preprocessing) -> tuple[Numbers | None, Classes]:
    """A dataset may name its own classes. New pictures may be labelled otherwise than the training's."""
    n = len(entries)
    if all(entry.label is None for entry in entries):
        if how.classes and not how.shape:
            raise SrprError("classes= names labels, but these pictures have none. Put each class in a folder.")
        return None if how.answer is None else np.full(n, how.answer), ()
    if how.answer is not None and not how.shape:
        raise SrprError(f"answer= gives every label, but a folder or table gives one too: {entries[0].label!r}.")
    given = [np.asarray(entry.label).tolist() for entry in entries]  # a dataset may give tensors
    own = as_names(getattr(source, "classes", ()))
    labels, names = as_labels(given, n, own or how.classes, place=lambda scene: _place(entries[scene]))
    if own and how.classes and not how.shape:
        labels, names = renumbered(labels, names, as_names(how.classes)), as_names(how.classes)
    if how.panels and names != as_names(range(len(names))):
        raise SrprError(f"With panels, a label is the right panel's number from 0, and not {names[0]!r}.")
    return as_classes("labels", labels, n, how.panels) if how.panels else labels, names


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
