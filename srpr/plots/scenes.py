"""Grids of scenes, and ways to draw masks and attention over them."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8
from matplotlib.colors import TABLEAU_COLORS, to_rgb
from matplotlib.figure import Figure

from srpr.data.pixels import BRIGHTEST
from srpr.plots.style import PALETTE, panels, plain_text

Picture = Shaped[np.ndarray, "height width *channels"]
_MORE_COLOURS = tuple(TABLEAU_COLORS.values())  # for more slots than the palette has colours
_CAPTION_INCHES = 0.2
_TITLE_INCHES = 0.25
_UNLIT = 0.25  # the brightness of a pixel that the spotlight misses
_GLOW = 0.45  # that of a black pixel on which it shines fully


def gallery(
    rows: Mapping[str, Sequence[Picture] | np.ndarray],
    titles: Sequence[str] = (),
    captions: Mapping[str, Sequence[str]] | None = None,
    inches: float = 0.95,
) -> Figure:
    """Labelled rows of pictures. `titles` head the columns, and `captions` go under a row's pictures.

    A picture with no colour axis is a heat map from 0 to 1.
    """
    columns = max(len(row) for row in rows.values())
    row_height = inches + (_CAPTION_INCHES if captions else 0)
    height = len(rows) * row_height + 0.3 + (_TITLE_INCHES if titles else 0)
    figure, axes = panels(len(rows), columns, (columns * inches + 1.3, height))
    figure.set_layout_engine("compressed")  # the usual layout can push the titles of square pictures off the top
    for line, (label, pictures) in zip(axes, rows.items(), strict=True):
        for column, axis in enumerate(line):
            axis.set(xticks=[], yticks=[], frame_on=False)
            if column < len(pictures):
                is_heat_map = pictures[column].ndim == 2
                limits = {"vmin": 0, "vmax": 1} if is_heat_map else {}
                axis.imshow(pictures[column], **limits)
        line[0].set_ylabel(plain_text(str(label)), rotation=0, ha="right", va="center")
        for axis, caption in zip(line, (captions or {}).get(label, ()), strict=False):
            axis.set_xlabel(caption, fontsize=8, labelpad=2)
    for axis, title in zip(axes[0], titles, strict=False):
        axis.set_title(title, fontsize=8)
    return figure


def foreground(images: UInt8[np.ndarray, "*n height width 3"]) -> Bool[np.ndarray, "*n height width"]:
    """The pixels that differ from the image's median colour, which is its background if that is plain and large."""
    background = np.median(images, axis=(-3, -2), keepdims=True)
    return np.asarray((images != background).any(-1))


def by_owner(
    images: UInt8[np.ndarray, "*n height width 3"], owners: Int[np.ndarray, "*n height width"]
) -> Float[np.ndarray, "*n height width 3"]:
    """Paint each pixel of the foreground in the colour of the slot, or object, that owns it."""
    colours = np.array([to_rgb(colour) for colour in (*PALETTE, *_MORE_COLOURS)])
    return colours[owners % len(colours)] * foreground(images)[..., None]


def spotlight(
    image: UInt8[np.ndarray, "height width 3"], weights: Float[np.ndarray, "rows columns"]
) -> Float[np.ndarray, "height width 3"]:
    """An image lit where `weights`, from 0 to 1, are high. A coarse map is stretched over it."""
    height, width = image.shape[:2]
    rows = np.arange(height) * weights.shape[0] // height
    columns = np.arange(width) * weights.shape[1] // width
    light = weights[rows[:, None], columns, None].clip(0, 1)
    brightness = _UNLIT + (1 - _UNLIT) * light
    is_black = ~image.any(-1, keepdims=True)
    return brightness * image / BRIGHTEST + _GLOW * light * is_black
