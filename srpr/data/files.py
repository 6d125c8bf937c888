"""Reading scenes from an .npz file: one of the Relations Game's authors', or a user's own."""

from os import PathLike
from typing import Any

import numpy as np
from jaxtyping import UInt8

from srpr.checks.arrays import pieces_of
from srpr.checks.errors import SrprError
from srpr.checks.labels import split_named
from srpr.checks.limits import CHANNELS
from srpr.checks.preprocessing import Preprocessing
from srpr.core.grid import SIDE, draw_cells, ground_truth, one_colour_each, read_cells
from srpr.core.scenes import MAX_OBJECTS, LabelledScenes
from srpr.data.archives import Archive, loading, open_archive

Part = dict[str, str]  # the arrays of one split: by field of the scenes, its key in the file
_FIELDS = ("images", "labels", "tasks", "slots", "masks")
_OTHER_KEYS = ("classes", "split", "test_images", "test_labels")
_GAME_IMAGE = (SIDE, SIDE, CHANNELS)


def load_relations_game(path: str | PathLike[str]) -> LabelledScenes:
    """Read a file in the authors' format, with masks and true slots if its objects are on the grid.

    Args:
        path: an .npz file with `images` of 36×36, `labels` and, optionally, `tasks`.
    """
    with loading(path) as file, open_archive(file) as archive:
        shape = archive.header("images").shape
        if shape[1:] != _GAME_IMAGE:
            raise SrprError(f"images has shape {shape}, not (N, {SIDE}, {SIDE}, 3). load_scenes reads any size.")
        archive.header("labels")
        return LabelledScenes(**read_archive(archive, Preprocessing()))


def read_archive(archive: Archive, how: Preprocessing) -> dict[str, Any]:
    """The fields of the scenes in an open .npz file. An array may be named after its split, as `test_images` is."""
    if how.panels and not how.shape:
        raise SrprError("panels= cuts pictures. An .npz holds panels as (n, panels, height, width, 3).")
    if "questions" in archive.keys and "labels" not in archive.keys:
        raise SrprError("It has questions and no labels. If it is Sort-of-CLEVR, use load_sort_of_clevr.")
    parts = _parts(archive)
    keys = {field: [part[field] for part in parts.values()] for field in next(iter(parts.values()))}
    if how.size and not how.shape and "masks" in keys:
        raise SrprError("It has masks, which would not fit resized images. Leave out size.")

    fields: dict[str, Any] = {field: _joined(archive, keys[field]) for field in keys if field != "images"}
    fields["splits"] = _splits(archive, parts)
    if "images" in keys:
        fields["images"], fields["preprocessing"] = archive.images(keys["images"], how)
    if "labels" not in keys:
        return fields
    fields["classes"] = how.classes or (archive.array("classes").tolist() if "classes" in archive.keys else ())
    is_bare = "slots" not in keys and "masks" not in keys
    return fields | _ground_truth(fields["images"]) if is_bare and fields["images"].shape[1:] == _GAME_IMAGE else fields


def _parts(archive: Archive) -> dict[str, Part]:
    """The file's arrays by split. Those that name no split are for training."""
    parts: dict[str, Part] = {}
    for key in archive.keys:
        words = key.split("_")
        fields = [word for word in words if word in _FIELDS]
        splits = [split_named(word) for word in words if word not in _FIELDS] or ["train"]
        if len(fields) == 1 and len(splits) == 1 and splits[0]:
            parts.setdefault(splits[0], {}).setdefault(fields[0], key)
    taken = [key for part in parts.values() for key in part.values()]
    archive.check_keys(dict.fromkeys([*_FIELDS, *_OTHER_KEYS, *taken]))
    doubled = [key for key in _FIELDS if key in archive.keys and key not in taken]
    if doubled:
        raise SrprError(f"It has both {doubled[0]} and {parts['train'][doubled[0]]}. Keep one of them.")

    present = {field for part in parts.values() for field in part}
    needed = present | (set() if "slots" in present else {"images"})
    if "tasks" in present or "classes" in archive.keys:
        needed.add("labels")
    for split, part in (parts or {"train": {}}).items():
        for field in sorted(needed - set(part)):
            name = field if split == "train" else f"{split}_{field}"
            raise SrprError(f"It has no array named {name!r}, only: {', '.join(archive.keys)}.")
    return parts


def _joined(archive: Archive, keys: list[str]) -> np.ndarray:
    arrays = [archive.array(key) for key in keys]
    if len({(array.shape[1:], array.dtype.kind in "SU") for array in arrays}) > 1:
        raise SrprError(f"{' and '.join(keys)} must be alike in shape, and all words or all numbers.")
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


def _splits(archive: Archive, parts: dict[str, Part]) -> np.ndarray | list[str] | None:
    """Each scene's split, by the array `split` or by the names of the others."""
    is_whole = list(parts) == ["train"]
    if "split" in archive.keys:
        if not is_whole:
            raise SrprError("It has an array named split, and arrays that are named after splits. Keep one of them.")
        return [split_named(word) or word for word in archive.array("split").astype(str).ravel().tolist()]
    if is_whole:
        return None
    counts = []
    for part in parts.values():
        lengths = {key: archive.header(key).shape[0] for key in part.values()}
        if len(set(lengths.values())) > 1:
            raise SrprError(f"The arrays of one split differ in length: {lengths}.")
        counts.append(min(lengths.values()))
    return np.repeat(list(parts), counts)


def _ground_truth(images: UInt8[np.ndarray, "n 36 36 3"]) -> dict[str, Any]:
    """Read masks and slots off the pixels, if every image is at most six objects on the grid."""
    blocks = read_cells(images)
    pieces = list(pieces_of(images))
    on_grid = all(np.array_equal(draw_cells(blocks[piece]), images[piece]) for piece in pieces)
    if not on_grid or blocks.any((2, 3, 4)).sum(1).max() > MAX_OBJECTS:
        return {}
    masks, slots, factors = ground_truth(blocks, np.random.default_rng(0))
    if not all(one_colour_each(blocks[piece]) for piece in pieces):
        slots = None
    return {"masks": masks, "slots": slots, "factors": factors}
