"""One look for every figure, in Okabe and Ito's colour-blind-safe palette."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from srpr.plots.saving import as_file

matplotlib.style.use(Path(__file__).with_name("srpr.mplstyle"))

PALETTE: list[str] = matplotlib.rcParams["axes.prop_cycle"].by_key()["color"]
WIDEST = 7.0  # inches. On a phone, a wider figure must scroll, or its labels cannot be read
_CHARACTERS_AN_INCH = 14


def plain_text(text: str) -> str:
    """Text that Matplotlib draws as it is, and does not take for mathematics."""
    return text.replace("$", r"\$")


def fitted(text: str, inches: float) -> str:
    """Plain text, in lines that fit a figure of that width."""
    return plain_text(textwrap.fill(text, int(_CHARACTERS_AN_INCH * inches)))


def as_png(figure: Figure) -> bytes:
    """A figure as the bytes of a PNG file, at the size that a notebook shows."""
    return as_file(figure, "png", dpi=100)


def captioned(figure: Figure, caption: str) -> Figure:
    """The figure, with a small line under it that says where its numbers come from."""
    figure.supxlabel(plain_text(caption), x=0.99, ha="right", fontsize=7, color="0.4")
    return figure


class _Shown(Figure):
    """A figure that a notebook shows once, with no pyplot state behind it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """Laying a figure out takes longer than drawing it, so one that is unchanged since it was saved skips that."""
        layout = self.get_layout_engine()
        if not self.stale:
            self.set_layout_engine("none")
        try:
            super().savefig(*arguments, **options)
        finally:
            self.set_layout_engine(layout)
        self.stale = False  # Matplotlib sets it again at any change

    def _repr_png_(self) -> bytes:
        return as_png(self)


def panels(rows: int, columns: int, size: tuple[float, float], **options: object) -> tuple[Figure, np.ndarray]:
    """A figure of `size` inches, and its axes as a two-dimensional array."""
    figure = _Shown(figsize=size)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)  # pyright: ignore
