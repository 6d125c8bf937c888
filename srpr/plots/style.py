"""One look for every figure, and one colour for each model (Okabe and Ito's colour-blind-safe palette)."""

import io
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from srpr.settings import MODELS

matplotlib.style.use(Path(__file__).with_name("srpr.mplstyle"))

PALETTE: list[str] = matplotlib.rcParams["axes.prop_cycle"].by_key()["color"]
COLOURS = dict(zip(MODELS, [PALETTE[-1], *PALETTE[:-1]], strict=True))


class _Shown(Figure):
    """A figure that a notebook shows once, with no pyplot state behind it."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def panels(rows: int, columns: int, size: tuple[float, float], **options: object) -> tuple[Figure, np.ndarray]:
    """A figure of `size` inches, and its axes as a two-dimensional array."""
    figure = _Shown(figsize=size)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)  # pyright: ignore
