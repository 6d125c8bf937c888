"""How pictures become a model's images. Scenes carry this record, and a run stores it for new pictures."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from srpr.checks.errors import SrprError
from srpr.checks.pixels import BLACK, Colour

Shape = tuple[int, int]  # a height and a width
Size = int | Shape | None  # the longer side, a frame to fit in, or the picture's own size
_ARGUMENTS = ("size", "background", "classes", "columns", "encoding", "panels", "answer")
_ALIKE = 1.05  # proportions that differ by less than this factor are the same
_SAMPLED = 32  # images, in which a plain background is looked for
_NOISE = 16  # levels of 255, by which a plain background may vary


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """The arguments of `load_scenes`, and what it found. It holds no picture and no path.

    Args:
        sources: the shapes of the narrowest and the widest picture, or panel, before they were resized.
        has_background: whether a background was given, or else black was put behind or around some picture.
        shape: that of a model's images. It is set once the record is for reading new pictures like those.
        keeps_scale: whether that model takes any canvas, so that only the size of its objects matters.
    """

    size: Size = None
    background: Colour | None = None
    classes: tuple[int | str, ...] = ()
    columns: tuple[str, str] | None = None
    encoding: str | None = None
    panels: int | None = None
    answer: int | None = None
    sources: tuple[Shape, Shape] | None = None
    has_background: bool = False
    shape: Shape | None = None
    keeps_scale: bool = False

    def __str__(self) -> str:
        given = [f", {name}={getattr(self, name)!r}" for name in _ARGUMENTS if getattr(self, name) not in (None, ())]
        return f"srpr.load_scenes(pictures{''.join(given)})"

    def like(self, images: UInt8[np.ndarray, "n *panels height width 3"], keeps_scale: bool = False) -> Self:
        """The record for reading more pictures like these images. If they showed no background, it is their own."""
        shape = images.shape[-3:-1]
        panels = images.shape[1] if images.ndim > 4 else None
        sources = self.sources or (shape, shape)
        record = replace(self, shape=shape, panels=panels, sources=sources, keeps_scale=keeps_scale)
        if self.has_background or self.background:
            return replace(record, has_background=True)
        if (ground := _plain_background(images)) is None:
            return record
        return replace(record, background=None if ground == BLACK else ground, has_background=True)

    def check_background(self, other: Self | None) -> None:
        """Refuse other scenes that were laid on black for want of a `background`, where these have another."""
        if other and other.has_background and other.background is None and self.background:
            raise SrprError(
                f"These scenes were laid on black, and the training pictures on {self.background}. Pass their path "
                f"in their place, or load them with background={self.background}."
            )

    def size_for(self, height: int, width: int) -> Size:
        """The size that a picture is given. One that a model would see unlike its training's is refused."""
        if self.shape is None or self.sources is None:
            return self.size
        if (height, width) == self.shape:
            return None
        narrowest, widest = (source[1] / source[0] for source in self.sources)
        if self.panels and not narrowest / _ALIKE <= width / height <= widest * _ALIKE:
            trained = "×".join(map(str, self.sources[0]))
            raise SrprError(f"Cut into {self.panels}, its panels are {height}×{width}. The training's were {trained}.")
        if self.keeps_scale:
            source, other = self.sources
            if self.size is None or source != other or source == (height, width):
                return self.size
            scale = min(self.shape[0] / source[0], self.shape[1] / source[1])
            return round(scale * max(height, width))
        if isinstance(self.size, tuple):
            return self.size
        if shape_at(height, width, max(self.shape)) != self.shape:
            raise SrprError(
                f"It is {height}×{width}, and the model reads the proportions of {self.shape[0]}×{self.shape[1]}. "
                f"Crop it, or fit it in that frame with size={self.shape} and a background."
            )
        return max(self.shape)

    def fitted(self, picture: Image.Image) -> UInt8[np.ndarray, "height width 3"]:
        """The pixels of an RGB picture, at its size."""
        size = self.size_for(picture.height, picture.width)
        height, width = shape_at(picture.height, picture.width, size)
        if isinstance(size, tuple):
            return np.asarray(
                ImageOps.pad(picture, (width, height), Image.Resampling.BILINEAR, self.background or BLACK)
            )
        return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))

    def is_padded(self, height: int, width: int) -> bool:
        """Whether a picture leaves part of its frame to the background."""
        frame = self.size_for(height, width)
        return isinstance(frame, tuple) and shape_at(height, width, max(frame)) != frame


def shape_at(height: int, width: int, size: Size) -> Shape:
    """The height and width that a picture has at a size."""
    if size is None:
        return height, width
    if isinstance(size, tuple):
        return size
    scale = size / max(height, width)
    return max(1, round(height * scale)), max(1, round(width * scale))


def _plain_background(images: UInt8[np.ndarray, "n *panels height width 3"]) -> Colour | None:
    """The colour that fills most of some images, and most of their top and left edges, if there is one."""
    some = images[:: max(1, len(images) // _SAMPLED)].astype(np.int16)
    red, green, blue = np.median(some.reshape(-1, 3), axis=0).astype(int).tolist()
    is_ground = np.abs(some - np.array([red, green, blue], np.int16)).max(-1) < _NOISE
    shares = (is_ground.mean(), is_ground[..., 0, :].mean(), is_ground[..., 0].mean())
    return (red, green, blue) if min(shares) > 1 / 2 else None
