"""Reading the arrays of an .npz file a piece at a time. Nothing is unpickled."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from math import prod
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from srpr.checks.arrays import PIECE_VALUES
from srpr.checks.errors import SrprError
from srpr.checks.limits import CHANNELS, MAX_BYTES, MAX_SCENES, check_size
from srpr.checks.pixels import AXES_WITH_PANELS, WITH_ALPHA, check_numbers, check_shape, full_scale, scaled
from srpr.checks.preprocessing import Preprocessing
from srpr.data.pictures import read_pictures

_KEYS_SHOWN = 9


class Header(NamedTuple):
    """What an .npy file says of its array before the values."""

    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype


@contextmanager
def loading(path: str | PathLike[str]) -> Iterator[Path]:
    """Give the path with `~` expanded, and name it in any error that reading it raises."""
    if not isinstance(path, str | PathLike):
        raise SrprError(f"Give the path of a file or a folder, not a {type(path).__name__}.")
    try:
        yield Path(path).expanduser()
    except SrprError as error:
        raise SrprError(f"Cannot load {path}. {error}") from None
    except OSError as error:
        raise SrprError(f"Cannot load {error.filename or path}. {error.strerror or error}.") from error


@contextmanager
def open_archive(path: Path) -> Iterator["Archive"]:
    """Open an .npz file, and refuse it if it turns out to be damaged."""
    try:
        with zipfile.ZipFile(path) as file:
            yield Archive(file)
    except SrprError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise SrprError(f"It is damaged, or not an .npz file ({error}).") from error


class Archive:
    """An open .npz file."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self.file = file
        self.keys = [name.removesuffix(".npy") for name in file.namelist()]

    def check_keys(self, known: Collection[str]) -> None:
        """Refuse an array that the reader would not look at, since it may be a misspelling, or hold a split."""
        unknown = [key for key in self.keys if key not in known]
        if unknown:
            raise SrprError(
                f"It has arrays that srpr does not know: {', '.join(unknown)}. Rename or remove them, or make the "
                f"scenes from the arrays yourself. Those that it knows include: {', '.join(list(known)[:_KEYS_SHOWN])}."
            )

    def header(self, key: str) -> Header:
        """An array's shape and type, without reading it."""
        with self._open(key) as stream:
            return _read_header(key, stream)

    def array(self, key: str) -> np.ndarray:
        """A whole array."""
        header = self.header(key)
        if prod(header.shape) * header.dtype.itemsize > MAX_BYTES:
            raise SrprError(f"{key} has shape {header.shape}, which is past the limit of {MAX_BYTES:,} bytes.")
        with self._open(key) as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)

    def images(
        self, keys: Sequence[str], how: Preprocessing
    ) -> tuple[UInt8[np.ndarray, "n *panels height width 3"], Preprocessing]:
        """Arrays of images, end to end, as bytes. The authors' largest is 7.8 GB as stored, and an eighth as bytes."""
        shapes = [self.header(key).shape for key in keys]
        if len({shape[1:] for shape in shapes}) > 1:
            raise SrprError(f"The images in {' and '.join(keys)} do not all have the same shape.")
        panels = shapes[0][1:2] if len(shapes[0]) == AXES_WITH_PANELS else ()
        one_image = shapes[0][1 + len(panels) :]
        n = sum(shape[0] for shape in shapes) * prod(panels)
        check_shape((n, *one_image))
        each = chain.from_iterable(self._images(key, one_image) for key in keys)
        if how.size is None and one_image[2:] != (WITH_ALPHA,):  # then there is nothing for Pillow to do
            check_size(n, *one_image[:2])
            images = np.fromiter(each, np.dtype((np.uint8, (*one_image[:2], CHANNELS))), n)
        else:
            images, _, how = read_pictures(map(Image.fromarray, each), n, replace(how, panels=None))
        return images.reshape(-1, *panels, *images.shape[1:]), how

    def _images(self, key: str, one_image: tuple[int, ...]) -> Iterator[UInt8[np.ndarray, "height width channels"]]:
        """An array is read twice, since the range of all its values says how to scale each."""
        dtype = self.header(key).dtype
        check_numbers(dtype)
        ranges = np.array([(piece.min(), piece.max()) for piece in self._pieces(key)])
        top = full_scale(dtype, ranges.min(), ranges.max())
        for piece in self._pieces(key):
            yield from scaled(piece.reshape(-1, *one_image), top)

    def _open(self, key: str) -> IO[bytes]:
        if f"{key}.npy" not in self.file.namelist():
            raise SrprError(f"It has no array named {key!r}, only: {', '.join(self.keys)}.")
        return self.file.open(f"{key}.npy")

    def _pieces(self, key: str) -> Iterator[np.ndarray]:
        """An array's rows, a few at a time. In Fortran order they are interleaved, and come all at once."""
        with self._open(key) as stream:
            shape, by_column, dtype = _read_header(key, stream)
            rows = shape[0] if by_column else max(1, PIECE_VALUES // prod(shape[1:]))
            for start in range(0, shape[0], rows):
                part = (min(rows, shape[0] - start), *shape[1:])
                values = np.frombuffer(stream.read(prod(part) * dtype.itemsize), dtype)
                yield values.reshape(part, order="F" if by_column else "C")


def _read_header(key: str, stream: IO[bytes]) -> Header:
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    header = Header(*read(stream))
    if header.dtype.hasobject:
        raise SrprError(f"{key} holds pickled Python objects, which are not safe to load. Save words as dtype=str.")
    if not header.shape or not 0 < header.shape[0] <= MAX_SCENES or 0 in header.shape:
        raise SrprError(f"{key} has shape {header.shape}, but a file must hold from 1 to {MAX_SCENES:,} scenes.")
    return header
