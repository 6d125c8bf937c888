"""The one way in which images of any kind become the bytes that srpr reads."""

from typing import Any

import cv2
import numpy as np
from jaxtyping import Shaped, UInt8
from numpy.typing import ArrayLike

from srpr.data.arrays import as_array, pieces_of
from srpr.data.limits import CHANNELS, check_size
from srpr.errors import SrprError

Colour = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)
BRIGHTEST = 255
FEWEST_PANELS = 2
AXES_WITH_PANELS = 5
_GREY = 1  # channels
_WITH_ALPHA = 4  # channels
_ROUNDING = 1e-3  # how far arithmetic may have carried a float past the end of its range
_DARK = 32  # below this is nearly black. Floats that peak between 1 and this were more likely normalised


def as_pixels(images: ArrayLike) -> UInt8[np.ndarray, "n height width 3"]:
    """Images as RGB bytes. An array that already has that form is returned as it is.

    Args:
        images: an array or a list, of shape (n, height, width), with or without a last axis of 1, 3 or 4 channels.
            The values are whole numbers from 0 to 255, floats from 0 to 1 or from 0 to 255, or booleans.
            A fourth channel is opacity, and the images are laid on black. Ink that would vanish there is refused.
    """
    values = as_array("images", images)
    check_shape(values.shape)
    check_size(*values.shape[:3])
    if values.dtype == np.uint8 and values.shape[3:] == (CHANNELS,):
        _check_brightness(values)
        return values
    check_numbers(values.dtype)
    top = full_scale(values.dtype, values.min(), values.max())
    pixels = np.empty((*values.shape[:3], CHANNELS), np.uint8)
    for piece in pieces_of(values):
        pixels[piece] = to_bytes(values[piece], top)
    return pixels


def has_panels(images: Any) -> bool:
    """Whether each scene is several pictures. A list is judged by its first entry, so that it is not copied.

    Args:
        images: an array, or lists of arrays.
    """
    axes = 0
    while isinstance(images, list | tuple) and len(images):
        images = images[0]
        axes += 1
    return axes + np.ndim(images) == AXES_WITH_PANELS


def as_panels(images: ArrayLike) -> UInt8[np.ndarray, "n panels height width 3"]:
    """Scenes of several panels each, as RGB bytes.

    Args:
        images: of shape (n, panels, height, width, channels), with values that `as_pixels` takes.
    """
    values = as_array("panels", images)
    n, panels = values.shape[:2]
    if panels < FEWEST_PANELS:
        raise SrprError(f"Images of shape {values.shape} have too few panels to choose from. Leave out that axis.")
    pixels = as_pixels(values.reshape(n * panels, *values.shape[2:]))
    return pixels.reshape(n, panels, *pixels.shape[1:])


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not that of several images, and say what it looks like.

    Args:
        shape: of the whole array.
    """
    wanted = f"The images must have shape (n, height, width, 3), or (n, height, width) if grey, not {shape}."
    if shape[:1] == (0,):
        raise SrprError("There are no images.")
    if len(shape) == 3 and shape[-1] in (CHANNELS, _WITH_ALPHA):
        raise SrprError(f"{wanted} If this is one colour image, pass image[None].")
    if len(shape) not in (3, 4):
        raise SrprError(wanted)
    channels = (_GREY, CHANNELS, _WITH_ALPHA)
    if len(shape) == 4 and shape[-1] not in channels:
        advice = " If the channels come first, pass np.moveaxis(images, 1, -1)." if shape[1] in channels else ""
        raise SrprError(wanted + advice)


def check_numbers(dtype: np.dtype) -> None:
    """Refuse images of anything but real numbers or booleans.

    Args:
        dtype: the images'.
    """
    if dtype.kind not in "biuf":
        raise SrprError(f"The images must hold numbers, not {dtype}. To read files, use load_scenes.")


def full_scale(dtype: np.dtype, lowest: float, highest: float) -> int:
    """The value that stands for full brightness: 1 or 255. A range that fits neither is refused.

    Args:
        dtype: the images'.
        lowest: the least value in all the images.
        highest: the greatest.
    """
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


def to_bytes(
    values: Shaped[np.ndarray, "n height width *channels"], top: int, background: Colour | None = None
) -> UInt8[np.ndarray, "n height width 3"]:
    """Convert some images whose shape and range have been checked.

    Args:
        values: grey, RGB or RGBA.
        top: the value that stands for full brightness.
        background: what shows through where they are transparent. None is black, unless that would hide their ink.
    """
    scaled = values.reshape(*values.shape[:3], -1).astype(np.float32) * (BRIGHTEST / top)
    if scaled.shape[-1] == _WITH_ALPHA:
        if background is None:
            for image in scaled:
                check_ink(image)
        opacity = scaled[..., CHANNELS:] / BRIGHTEST
        scaled = opacity * scaled[..., :CHANNELS] + (1 - opacity) * np.array(background or BLACK, np.float32)
    return np.broadcast_to(np.rint(scaled).astype(np.uint8), (*values.shape[:3], CHANNELS))


def check_ink(image: Shaped[np.ndarray, "height width 4"]) -> None:
    """Refuse a transparent image in which black ink borders on nothing, and so would be lost on black.

    Args:
        image: RGBA, from 0 to 255.
    """
    opacity = image[..., CHANNELS]
    is_clear = opacity <= opacity.max() / 2
    if not is_clear.any():
        return
    is_black_ink = ~is_clear & (image[..., :CHANNELS].max(-1) < _DARK)
    borders_on_nothing = cv2.dilate(is_clear.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    if (is_black_ink & borders_on_nothing).any():
        raise SrprError(
            "Black ink on a transparent ground would vanish on black. Choose what lies behind it, "
            'as load_scenes(path, background="white") does.'
        )


def _check_brightness(images: UInt8[np.ndarray, "n height width 3"]) -> None:
    """The first image almost always settles it, so this does not read them all."""
    if not any(image.max() > 1 for image in images):
        full_scale(images.dtype, 0, images.max())
