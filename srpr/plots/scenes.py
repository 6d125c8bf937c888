"""Grids of scenes, and ways to draw masks and attention over them."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped, UInt8
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure

from srpr.plots.style import PALETTE, WIDEST, fitted, panels, plain_text

Picture = Shaped[np.ndarray, "height width *channels"]
_MORE_COLOURS = ("#8c564b", "#9467bd", "#bcbd22", "#d62728", "#17becf", "#e377c2", "#2ca02c", "#393b79", "#ad494a")
OWNER_COLOURS = np.array([to_rgb(colour) for colour in (*PALETTE, *_MORE_COLOURS)])
HEAT = LinearSegmentedColormap.from_list("heat", ["#f2f2f2", "#ffc060", "#ff5a00"])
_CAPTION_INCHES = 0.2  # for each line
_TITLE_INCHES = 0.25
_SCALE_INCHES = 0.6
_LETTER_INCHES = 0.075
_MARGIN_INCHES = 0.25
_SMALLEST_INCHES = 0.5  # of a picture. With more columns than then fit, the figure grows
_NARROWEST = 4  # inches, which a caption needs
_SHADE = 0.4  # by which an object darkens the heat above it
_FULL_CONTRAST = 128  # levels


def gallery(
    rows: Mapping[str, Sequence[Picture] | np.ndarray],
    titles: Sequence[str] = (),
    captions: Mapping[str, Sequence[str]] | None = None,
    inches: float = 0.95,
    key: str = "",
    scale: str = "",
) -> Figure:
    """Labelled rows of pictures. A picture with no colour axis is a heat map from 0 to 1.

    Args:
        rows: The pictures of each row, by its label.
        titles: They head the columns.
        captions: By a row's label, the words under each of its pictures.
        inches: The side of a picture. It is less if the row would be too wide for a phone.
        key: A sentence above the pictures that says how to read them.
        scale: What the heat maps and the pictures from `spotlight` measure. They then get a colour bar.
    """
    columns = max(len(row) for row in rows.values())
    letters = max(len(line) for label in rows for line in str(label).split("\n"))
    margin = _MARGIN_INCHES + _LETTER_INCHES * letters
    inches = max(_SMALLEST_INCHES, min(inches, (WIDEST - margin) / columns))
    width = max(_NARROWEST, margin + columns * inches)
    sentence = fitted(key, width)
    lines = len(sentence.splitlines())
    lines += sum(max(caption.count("\n") + 1 for caption in own) for own in (captions or {}).values())
    height = len(rows) * inches + _CAPTION_INCHES * (1.5 + lines)
    height += (_TITLE_INCHES if titles else 0) + (_SCALE_INCHES if scale else 0)

    figure, axes = panels(len(rows), columns, (width, height))
    figure.set_layout_engine("compressed")  # the usual layout can push the titles of square pictures off the top
    for line, (label, pictures) in zip(axes, rows.items(), strict=True):
        for column, axis in enumerate(line):
            axis.set(xticks=[], yticks=[], frame_on=False)
            if column < len(pictures):
                is_heat_map = pictures[column].ndim == 2
                limits = {"vmin": 0, "vmax": 1, "cmap": HEAT} if is_heat_map else {}
                axis.imshow(pictures[column], **limits)
        line[0].set_ylabel(plain_text(str(label)), rotation=0, ha="right", va="center")
        for axis, caption in zip(line, (captions or {}).get(label, ()), strict=False):
            axis.set_xlabel(plain_text(caption), labelpad=2)
    for axis, title in zip(axes[0], titles, strict=False):
        axis.set_title(title, y=1)  # a given height spares Matplotlib a search for it
    if key:
        figure.suptitle(sentence, fontsize=9)
    if scale:
        figure.colorbar(ScalarMappable(cmap=HEAT), ax=axes, location="bottom", label=scale, shrink=0.5, pad=0.02)
    return figure


def foreground(images: UInt8[np.ndarray, "*n height width 3"]) -> Bool[np.ndarray, "*n height width"]:
    """The pixels that differ from the image's median colour, which is its background if that is plain and large."""
    background = np.median(images, axis=(-3, -2), keepdims=True)
    return np.asarray((images != background).any(-1))


def by_owner(
    images: UInt8[np.ndarray, "*n height width 3"], owners: Int[np.ndarray, "*n height width"], everywhere: bool = False
) -> Float[np.ndarray, "*n height width 3"]:
    """Paint each pixel of the foreground, or `everywhere`, in the colour of the slot, or object, that owns it."""
    return OWNER_COLOURS[owners % len(OWNER_COLOURS)] * (foreground(images) | everywhere)[..., None]


def spotlight(
    image: UInt8[np.ndarray, "height width 3"], weights: Float[np.ndarray, "rows columns"]
) -> Float[np.ndarray, "height width 3"]:
    """`weights` from 0 to 1, as grey to orange, over the shadows of an image's objects. A coarse map is stretched."""
    height, width = image.shape[:2]
    rows = np.arange(height) * weights.shape[0] // height
    columns = np.arange(width) * weights.shape[1] // width
    heat = HEAT(np.asarray(weights, float)[rows[:, None], columns].clip(0, 1))[..., :3]
    contrast = np.abs(image - np.median(image, axis=(0, 1))).max(-1, keepdims=True)
    return heat * (1 - _SHADE * np.minimum(1, contrast / _FULL_CONTRAST))
