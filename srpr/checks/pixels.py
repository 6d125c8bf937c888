"""The one way in which a picture, whether an array or a Pillow image, becomes the RGB bytes that srpr reads."""

from collections.abc import Mapping
from math import prod
from os import PathLike
from typing import Any

import cv2
import numpy as np
from jaxtyping import Shaped, UInt8
from PIL import ExifTags, Image, ImageOps

from srpr.checks.arrays import as_array, is_sequence, listed, pieces_of
from srpr.checks.errors import SrprError
from srpr.checks.limits import CHANNELS, MAX_SIDE, check_size

Colour = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)
BRIGHTEST = 255
FEWEST_PANELS = 2
WITH_ALPHA = 4  # channels
AXES_WITH_PANELS = 5
_CHANNEL_COUNTS = (1, CHANNELS, WITH_ALPHA)
_ROUNDING = 1e-3  # how far arithmetic may have carried a float past the end of its range
_DARK = 32  # below this is nearly black. Floats that peak between 1 and this were more likely normalised
_SIXTEEN_BITS = 2**16 - 1
_TWELVE_BITS_AS_A_BYTE = 16


def as_images(
    images: Any, background: Colour | None = None, max_side: int | None = MAX_SIDE
) -> UInt8[np.ndarray, "n *panels height width 3"]:
    """Images as RGB bytes. An array that already has that form is not copied.

    Args:
        images: Pillow images of any mode, a dataset of (image, label) pairs, or an array of shape (n, height, width),
            with or without a last axis of 1, 3 or 4 channels. With five axes, the second counts each scene's panels.
            An array holds whole numbers from 0 to 255, floats from 0 to 1 or from 0 to 255, or booleans.
        background: what shows through where they are transparent. None is black, unless that would hide their ink.
        max_side: the longest side that is allowed, if there is a limit.
    """
    images = listed(images)
    if is_sequence(images) and any(_is_no_array(images[row]) for row in range(len(images))):
        images = [_item_as_array(images[row], background) for row in range(len(images))]
    values = as_array("images or panels", images)
    counts = values.shape[:2] if has_panels(values) else values.shape[:1]
    if has_panels(values) and counts[1] < FEWEST_PANELS:
        raise SrprError(f"Images of shape {values.shape} have too few panels to choose from. Leave out that axis.")
    pictures = values.reshape(prod(counts), *values.shape[2:]) if has_panels(values) else values
    check_numbers(pictures.dtype)
    check_shape(pictures.shape)
    check_size(*pictures.shape[:3], max_side=max_side)

    if pictures.dtype == np.uint8 and pictures.shape[3:] == (CHANNELS,):
        if not any(picture.max() > 1 for picture in pictures):  # the first almost always settles it
            full_scale(pictures.dtype, 0, pictures.max())
        return values
    top = full_scale(pictures.dtype, pictures.min(), pictures.max())
    pixels = np.empty((*pictures.shape[:3], CHANNELS), np.uint8)
    for piece in pieces_of(pictures):
        some = scaled(pictures[piece], top)
        if some.shape[-1] == WITH_ALPHA:
            some = [np.asarray(laid_on(Image.fromarray(image), background)) for image in some]
        pixels[piece] = some
    return pixels.reshape(*counts, *pixels.shape[1:])


def shows_background(images: Any) -> bool:
    """Whether some `listed` images, in any form that `as_images` takes, are transparent anywhere."""
    if hasattr(images, "shape") and images.shape[-1] != WITH_ALPHA:
        return False
    white = (BRIGHTEST, BRIGHTEST, BRIGHTEST)
    return not np.array_equal(as_images(images, BLACK), as_images(images, white))


def as_pixels(images: Any) -> UInt8[np.ndarray, "n height width 3"]:
    """Single pictures as RGB bytes. They may be anything that `as_images` takes, but for panels."""
    pixels = as_images(images)
    if has_panels(pixels):
        raise SrprError(f"These scenes have {pixels.shape[1]} panels each. Pass single pictures, as scenes.pictures.")
    return pixels


def has_panels(images: np.ndarray) -> bool:
    """Whether each scene of an array is several pictures."""
    return images.ndim == AXES_WITH_PANELS


def unpaired(item: Any) -> tuple[Any, Any]:
    """The picture and the label of a dataset's item, which is a pair or a dict. Anything else has the label None."""
    if isinstance(item, Mapping):
        keys = [key for key in ("image", "img") if key in item]
        if not keys:
            raise SrprError(f'An item that is a dict needs the key "image". This has: {", ".join(map(str, item))}.')
        return item[keys[0]], item.get("label", item.get("labels"))
    is_pair = isinstance(item, tuple | list) and len(item) == 2 and is_picture(item[0])
    if is_pair and (isinstance(item[1], str) or not is_picture(item[1])):
        return item[0], item[1]
    return item, None


def is_picture(value: Any) -> bool:
    """Whether it is a Pillow image, a path, or an array that could be a picture."""
    return isinstance(value, Image.Image | str | PathLike) or getattr(value, "ndim", 0) >= 2


def _is_no_array(item: Any) -> bool:
    """Whether it is a Pillow image, a row of them, or a dataset's item, which NumPy alone would misread."""
    parts = item if isinstance(item, list | tuple) else [item]
    return any(isinstance(part, Image.Image) for part in parts) or unpaired(item)[0] is not item


def _item_as_array(item: Any, background: Colour | None) -> np.ndarray | list:
    picture, _ = unpaired(item)
    if isinstance(picture, list | tuple):
        return [_item_as_array(panel, background) for panel in picture]
    return np.asarray(laid_on(upright(picture), background))


def upright(picture: Any) -> Image.Image:
    """A Pillow image or one picture's array, as Pillow converts it to RGB or RGBA, and turned as its EXIF data says."""
    if isinstance(picture, list | tuple) and any(map(is_picture, picture)):
        raise SrprError("It holds more than a picture and a label, such as a mask. Pass (picture, label) pairs.")
    if not isinstance(picture, Image.Image):
        return _from_array(np.asarray(picture))
    converted = _in_bytes(picture)
    bare = Image.frombytes(converted.mode, converted.size, converted.tobytes())  # a faulty tag could not be rewritten
    bare.getexif()[ExifTags.Base.Orientation] = picture.getexif().get(ExifTags.Base.Orientation, 1)
    ImageOps.exif_transpose(bare, in_place=True)
    return bare


def _from_array(values: np.ndarray) -> Image.Image:
    check_numbers(values.dtype)
    if values.ndim == 3 and values.shape[0] in _CHANNEL_COUNTS and values.shape[-1] not in _CHANNEL_COUNTS:
        values = np.moveaxis(values, 0, -1)  # as torchvision's tensors are
    if values.ndim < 2 or values.shape[2:] not in [(), *zip(_CHANNEL_COUNTS)]:
        raise SrprError(f"A picture has shape (height, width), with or without 1, 3 or 4 channels, not {values.shape}.")
    return Image.fromarray(scaled(values[None], full_scale(values.dtype, values.min(), values.max()))[0])


def _in_bytes(picture: Image.Image) -> Image.Image:
    """In RGB, or in RGBA if it can be transparent. Pillow's own conversion would clip a deep grey, and not scale it."""
    is_deep = ";16" in picture.mode or any(";16" in str(tile[-1]) for tile in getattr(picture, "tile", ()))
    if picture.mode.startswith(("I", "F")):
        grey = np.asarray(picture)
        is_deep |= picture.mode == "I" and grey.max() > BRIGHTEST
        top = _SIXTEEN_BITS if is_deep else full_scale(grey.dtype, grey.min(), grey.max())
        if is_deep and not 0 <= grey.min() <= grey.max() <= top:
            raise SrprError(f"Its values run from {grey.min()} to {grey.max()}. Scale them to 0..255.")
        opacity = np.where(grey == picture.info.get("transparency", np.nan), 0, BRIGHTEST)
        picture = Image.fromarray(np.dstack([np.rint(grey * (BRIGHTEST / top)), opacity]).astype(np.uint8))
    converted = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    if is_deep and np.asarray(converted)[..., :CHANNELS].max() <= _TWELVE_BITS_AS_A_BYTE:
        raise SrprError("It has 16 bits, but uses 12 at most, and so is nearly black. Scale it to the whole range.")
    return converted


def is_transparent(picture: Image.Image) -> bool:
    """Whether anything would show through a picture that is in RGB or RGBA."""
    return picture.mode == "RGBA" and picture.getchannel("A").getextrema() != (BRIGHTEST, BRIGHTEST)


def laid_on(picture: Image.Image, background: Colour | None) -> Image.Image:
    """An RGB or RGBA picture in RGB, on a background. None is black, unless that would hide its ink."""
    if is_transparent(picture):
        if background is None:
            _check_ink(np.asarray(picture))
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, background or BLACK), picture)
    return picture.convert("RGB")


def _check_ink(image: UInt8[np.ndarray, "height width 4"]) -> None:
    """Refuse a transparent image in which black ink borders on nothing, and so would be lost on black."""
    opacity = image[..., CHANNELS]
    is_clear = opacity <= opacity.max() / 2
    is_black_ink = ~is_clear & (image[..., :CHANNELS].max(-1) < _DARK)
    borders_on_nothing = cv2.dilate(is_clear.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    if (is_black_ink & borders_on_nothing).any():
        raise SrprError(
            "Black ink on a transparent ground would vanish on black. Choose what lies behind it, "
            'as srpr.load_scenes(pictures, background="white") does.'
        )


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not that of several images, and say what it looks like."""
    wanted = f"The images must have shape (n, height, width, 3), or (n, height, width) if grey, not {shape}."
    if shape[:1] == (0,):
        raise SrprError("There are no images.")
    if len(shape) == 3 and shape[-1] in (CHANNELS, WITH_ALPHA):
        raise SrprError(f"{wanted} If this is one colour image, pass image[None].")
    if len(shape) not in (3, 4):
        raise SrprError(wanted)
    if len(shape) == 4 and shape[-1] not in _CHANNEL_COUNTS:
        panels = f" If each scene is {shape[1]} grey panels, pass images[..., None]." if shape[1] > 1 else ""
        first = " If the channels come first, pass np.moveaxis(images, -3, -1)." if shape[1] in _CHANNEL_COUNTS else ""
        raise SrprError(wanted + panels + first)


def check_numbers(dtype: np.dtype) -> None:
    """Refuse images of anything but real numbers or booleans."""
    if dtype.kind not in "biuf":
        raise SrprError(f"The images must hold numbers, not {dtype}. To read files, use srpr.load_scenes.")


def full_scale(dtype: np.dtype, lowest: float, highest: float) -> int:
    """The value that stands for full brightness in images with this range: 1 or 255. Any other range is refused."""
    if not np.isfinite([lowest, highest]).all():
        raise SrprError("The images hold NaN or infinite values.")
    if lowest < -_ROUNDING or highest > BRIGHTEST + _ROUNDING:
        raise SrprError(f"The images must lie in 0..255 or 0..1, but run from {lowest:g} to {highest:g}.")
    if dtype.kind in "iu":
        if highest == 1:
            raise SrprError("The images are whole numbers, all 0 or 1, which is nearly black. Multiply them by 255.")
        return BRIGHTEST
    if highest <= 1 + _ROUNDING:
        return 1
    if highest < _DARK:
        raise SrprError(f"The images are floats that reach {highest:g}. Scale them to 0..1, or to 0..255.")
    return BRIGHTEST


def scaled(values: Shaped[np.ndarray, "n height width *axis"], top: int) -> UInt8[np.ndarray, "n height width bands"]:
    """Grey, RGB or RGBA images in which `top` is full brightness, as RGB or RGBA bytes."""
    levels = values.reshape(*values.shape[:3], -1).astype(np.float32) * (BRIGHTEST / top)
    return np.broadcast_to(np.rint(levels).astype(np.uint8), (*values.shape[:3], max(CHANNELS, levels.shape[-1])))
