"""Reading pictures, from files or from memory, one at a time into one array of bytes."""

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from srpr.checks.errors import SrprError
from srpr.checks.limits import MAX_SIDE, check_size
from srpr.checks.pixels import BLACK, is_transparent, laid_on, upright
from srpr.checks.preprocessing import Preprocessing
from srpr.progress import progress_bar

_NOT_DECODED = ("EPS", "HDF5", "BUFR", "GRIB", "MPEG")  # Pillow knows these, but would hand them to another program
_UNOPENED_SUFFIXES = (".heic", ".heif", ".jxl", ".svg", ".dng", ".cr2", ".nef", ".dcm")  # pictures all the same
_FROM_ARRAYS = "and pass its arrays to srpr.LabelledScenes(images=, labels=)"
_WAYS_IN = {
    (".xlsx", ".xls", ".ods", ".numbers"): "Save the spreadsheet as CSV first",
    (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"): "Unpack it, and pass the folder",
    (".json", ".xml", ".yaml", ".yml"): "Write its files and labels to a CSV, with the columns file and label",
    (".parquet", ".arrow", ".feather"): "Read it with pandas or datasets, and pass its (Pillow image, label) pairs",
    (".h5", ".hdf5", ".hdf"): f"Read it with h5py, {_FROM_ARRAYS}",
    (".npy",): f"Read it with np.load, {_FROM_ARRAYS}",
    (".npz",): "Pass it on its own, by its path",
}


class Read(NamedTuple):
    """Some images, a hash of each one's pixels before resizing, and how they were read."""

    images: UInt8[np.ndarray, "n *panels height width 3"]
    digests: list[bytes]
    preprocessing: Preprocessing


@cache
def _formats() -> list[str]:
    Image.init()
    return [name for name in Image.OPEN if name not in _NOT_DECODED]


@cache
def _suffixes() -> tuple[str, ...]:
    opened = [suffix for suffix, name in Image.registered_extensions().items() if name in _formats()]
    return (*opened, *_UNOPENED_SUFFIXES)


def has_picture_suffix(name: str) -> bool:
    """Whether a file's name says that it is a picture."""
    return name.lower().endswith(_suffixes())


def read_pictures(pictures: Iterable[Any], n: int, how: Preprocessing, max_side: int | None = MAX_SIDE) -> Read:
    """Read `n` pictures, each a `Path`, a Pillow image or an array. Only one is ever held at its full size."""
    images = np.empty(0, np.uint8)
    digests = []
    sources = []
    has_background = how.background is not None
    with progress_bar("Reading", n, "picture") as bar:
        for row, given in enumerate(pictures):
            name = given if isinstance(given, Path) else f"Picture {row}"
            try:
                picture = _opened(given) if isinstance(given, Path) else upright(given)
                opaque = laid_on(picture, how.background)
                parts = _cut(opaque, how.panels)
                shape = (parts[0].height, parts[0].width)
                if is_transparent(picture) or how.is_padded(*shape):
                    _check_background_is_known(how)
                    has_background = True
                fitted = np.stack([how.fitted(part) for part in parts])
            except SrprError as error:
                raise _naming(name, str(error)) from None
            if row == 0:
                check_size(n * len(parts), *fitted.shape[1:3], max_side=max_side)
                images = np.empty((n, *fitted.shape), np.uint8)
            if fitted.shape != images.shape[1:]:
                raise SrprError(
                    f"The pictures have mixed sizes. {name} is {shape[0]}×{shape[1]}, but the first is "
                    f"{sources[0][0]}×{sources[0][1]}. To fit them in a frame, give load_scenes size=(height, width)."
                )
            images[row] = fitted
            digests.append(hashlib.sha256(repr(opaque.size).encode() + opaque.tobytes()).digest())
            sources.append(shape)
            bar.update()
    if has_background and how.shape is None and all((image == (how.background or BLACK)).all() for image in images):
        raise SrprError('Every picture is all background. If they are transparent, try background="grey".')
    sources.sort(key=lambda shape: (shape[1] / shape[0], shape))
    found = replace(how, sources=(sources[0], sources[-1]), has_background=has_background)
    return Read(images if how.panels else images[:, 0], digests, found)


def _naming(picture: Path | str, problem: str) -> SrprError:
    """A problem that starts with "It" gets the picture as its subject."""
    subject, _, rest = problem.partition(" ")
    return SrprError(f"{picture} {rest}" if subject == "It" else f"{picture}: {problem}")


def _check_background_is_known(how: Preprocessing) -> None:
    if how.shape and not how.has_background:
        raise SrprError(
            "It is transparent, or does not fill its frame, and the training pictures have no plain background to "
            "put there. Choose one with background=."
        )


def _cut(strip: Image.Image, panels: int | None) -> list[Image.Image]:
    if panels is None:
        return [strip]
    width, left_over = divmod(strip.width, panels)
    if left_over or strip.width <= strip.height:
        raise SrprError(f"It is {strip.height}×{strip.width}, which is no row of {panels} panels of equal size.")
    return [strip.crop((left, 0, left + width, strip.height)) for left in range(0, strip.width, width)]


def _opened(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=_formats()) as opened:
            if getattr(opened, "is_animated", False) and opened.format not in ("MPO", "PSD"):  # previews, and layers
                raise SrprError("It has several frames. Save each as a picture of its own.")
            return upright(opened)
    except SrprError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise SrprError(f"It cannot be opened: {error.strerror}.") from error
    except Image.DecompressionBombError as error:
        raise SrprError(f"It is too large to open. Shrink it first. {error}") from error
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        raise SrprError(_why_unread(path.suffix.lower(), error)) from error


def _why_unread(suffix: str, error: Exception) -> str:
    if suffix in _UNOPENED_SUFFIXES:
        return f"Pillow does not open {suffix} files. Save it as PNG or JPEG, or move it away."
    if not suffix or has_picture_suffix(suffix):
        return f"It is damaged, or is no picture that Pillow opens ({error}). Save it as PNG or JPEG, or move it away."
    ways = [way for suffixes, way in _WAYS_IN.items() if suffix in suffixes]
    way_in = ways[0] if ways else f"If it holds your data, read it with its own library, {_FROM_ARRAYS}"
    return f"It is a {suffix} file, and no picture that Pillow opens. {way_in}."
