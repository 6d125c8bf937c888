"""Reading picture files into one array of bytes, at the size that is asked for."""

import hashlib
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import ExifTags, Image, ImageColor, ImageFile, ImageOps

from srpr.data.limits import CHANNELS, MAX_SIDE, check_size
from srpr.data.pixels import BLACK, BRIGHTEST, Colour, check_ink, full_scale
from srpr.errors import SrprError
from srpr.progress import progress_bar

Size = int | tuple[int, int] | None
_UNOPENED_SUFFIXES = (".heic", ".heif", ".jxl", ".svg", ".dng", ".cr2", ".nef", ".dcm")  # pictures all the same
_SIXTEEN_BITS = 2**16 - 1
_TWELVE_BITS_AS_A_BYTE = 16
_TURNS = {  # by EXIF's orientation: what brings the picture upright
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@cache
def _formats() -> list[str]:
    """All that Pillow opens itself. It would hand EPS to another program."""
    Image.init()
    return [name for name in Image.OPEN if name != "EPS"]


@cache
def _suffixes() -> tuple[str, ...]:
    opened = [suffix for suffix, name in Image.registered_extensions().items() if name in _formats()]
    return (*opened, *_UNOPENED_SUFFIXES)


def has_picture_suffix(name: str) -> bool:
    """Whether a file's name says that it is a picture.

    Args:
        name: the file's.
    """
    return name.lower().endswith(_suffixes())


def as_colour(background: str | Colour) -> Colour:
    """A colour as three bytes.

    Args:
        background: a name such as "white", a code such as "#ffffff", or (red, green, blue) from 0 to 255.
    """
    problem = SrprError(f'background must be a colour, such as "white" or (255, 255, 255), not {background!r}.')
    try:
        values = ImageColor.getrgb(background) if isinstance(background, str) else background
        red, green, blue = values  # pyright: ignore[reportAssignmentType]
    except (ValueError, TypeError):
        raise problem from None
    if not all(is_whole(value, 0, BRIGHTEST) for value in values):
        raise problem
    return int(red), int(green), int(blue)


def check_requested(size: Size) -> None:
    """Refuse a size that pictures cannot be given.

    Args:
        size: None, the longer side, or (height, width).
    """
    sides = size if isinstance(size, tuple) and len(size) == 2 else (size,)
    if size is not None and not all(is_whole(side, 1, MAX_SIDE) for side in sides):
        raise SrprError(f"size must be a whole number from 1 to {MAX_SIDE}, or a (height, width), not {size!r}.")


def shape_at(height: int, width: int, size: Size) -> tuple[int, int]:
    """The height and width that a picture has after `resized`.

    Args:
        height: the picture's own.
        width: the picture's own.
        size: None, the longer side, or (height, width).
    """
    if size is None:
        return height, width
    if isinstance(size, tuple):
        return size
    scale = size / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))


def resized(picture: Image.Image, size: Size, background: Colour | None) -> UInt8[np.ndarray, "height width 3"]:
    """A picture's pixels, in its own proportions.

    Args:
        picture: in RGB.
        size: None, the longer side, or a (height, width) to fit it in.
        background: fills what the picture leaves of a (height, width).
    """
    height, width = shape_at(picture.height, picture.width, size)
    if isinstance(size, tuple):
        return np.asarray(ImageOps.pad(picture, (width, height), Image.Resampling.BILINEAR, background or BLACK))
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))


def read_pictures(
    paths: Sequence[Path], size: Size, background: Colour | None, panels: int | None = None
) -> tuple[UInt8[np.ndarray, "n *panels height width 3"], list[bytes]]:
    """The pictures, and a hash of each one's pixels before resizing. Only one is ever held at its full size.

    Args:
        paths: one or more files.
        size: None, the longer side, or a (height, width) to fit each in.
        background: what shows through where a picture is transparent.
        panels: how many each picture is cut into.
    """
    first = _cut(_read(paths[0], background), panels, paths[0])[0]
    height, width = shape_at(first.height, first.width, size)
    check_size(len(paths) * (panels or 1), height, width)
    images = np.empty((len(paths), panels or 1, height, width, CHANNELS), np.uint8)
    digests = []
    with progress_bar("Reading", len(paths), "picture") as bar:
        for row, path in enumerate(paths):
            picture = _read(path, background)
            parts = _cut(picture, panels, path)
            if shape_at(parts[0].height, parts[0].width, size) != (height, width):
                raise SrprError(
                    f"The pictures have mixed sizes: {path} is {parts[0].height}×{parts[0].width}, but {paths[0]} is "
                    f"{first.height}×{first.width}. Pass size=(height, width) to fit them all in one frame."
                )
            images[row] = [resized(part, size, background) for part in parts]
            digests.append(hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).digest())
            bar.update()
    if all((image == (background or BLACK)).all() for image in images):
        raise SrprError('Every picture is all background. If they are transparent, try background="grey".')
    return images if panels else images[:, 0], digests


def _cut(strip: Image.Image, panels: int | None, path: Path) -> list[Image.Image]:
    if panels is None:
        return [strip]
    width, left_over = divmod(strip.width, panels)
    if left_over or strip.width <= strip.height:
        raise SrprError(f"{path} is {strip.height}×{strip.width}, which is no row of {panels} panels of equal size.")
    return [strip.crop((left, 0, left + width, strip.height)) for left in range(0, strip.width, width)]


def _read(path: Path, background: Colour | None) -> Image.Image:
    """A picture in RGB, the way up that its camera meant, laid on the background."""
    try:
        with Image.open(path, formats=_formats()) as opened:
            if getattr(opened, "is_animated", False) and opened.format not in ("MPO", "PSD"):  # previews, and layers
                raise SrprError("It has several frames. Save each as a picture of its own.")
            picture = _in_bytes(opened)
            turn = _TURNS.get(opened.getexif().get(ExifTags.Base.Orientation, 1))
        if picture.mode == "RGBA":
            if background is None:
                check_ink(np.asarray(picture))
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, background or BLACK), picture)
    except SrprError as error:
        raise SrprError(f"The picture {path} would be misread. {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise SrprError(f"The picture {path} cannot be opened: {error.strerror}.") from error
    except Image.DecompressionBombError as error:
        raise SrprError(f"The picture {path} is too large to open. Shrink it first. {error}") from error
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        way_out = "Save it as PNG or JPEG, or move it away"
        raise SrprError(f"{path} is damaged, or is no picture that Pillow opens ({error}). {way_out}.") from error
    return (picture if turn is None else picture.transpose(turn)).convert("RGB")


def _in_bytes(picture: ImageFile.ImageFile) -> Image.Image:
    """In RGB, or in RGBA if it can be transparent. Pillow's own conversion would clip a deep grey, and not scale it."""
    is_deep = picture.mode.startswith("I") or any(";16" in str(tile[-1]) for tile in picture.tile)
    if picture.mode.startswith(("I", "F")):
        grey = np.asarray(picture)
        top = _SIXTEEN_BITS if is_deep else full_scale(grey.dtype, grey.min(), grey.max())
        if is_deep and not 0 <= grey.min() <= grey.max() <= top:
            raise SrprError(f"Its values run from {grey.min()} to {grey.max()}. Scale them to 0..255.")
        opacity = np.where(grey == picture.info.get("transparency", np.nan), 0, BRIGHTEST)
        converted = Image.fromarray(np.dstack([np.rint(grey * (BRIGHTEST / top)), opacity]).astype(np.uint8))
    else:
        converted = picture
    converted = converted.convert("RGBA" if converted.has_transparency_data else "RGB")
    if is_deep and np.asarray(converted)[..., :CHANNELS].max() <= _TWELVE_BITS_AS_A_BYTE:
        raise SrprError("It has 16 bits, but uses 12 at most, and so is nearly black. Scale it to the whole range.")
    return converted


def is_whole(value: object, least: int, most: int) -> bool:
    """Whether an argument is a whole number within bounds.

    Args:
        value: as the user gave it.
        least: the lower bound.
        most: the upper bound.
    """
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and least <= int(value) <= most
