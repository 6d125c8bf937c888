"""Figures as files for a paper."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from srpr.checks.errors import SrprError, check_choice

FORMATS = ("png", "pdf", "svg")
_REAL_FONTS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none"}  # TrueType, which publishers accept; and text as text
_DPI = 130


def as_file(figure: Figure, format: str, dpi: int = _DPI) -> bytes:
    """A figure as the bytes of a file. In a PDF or an SVG, its text can be selected and searched."""
    check_choice("figure format", format, FORMATS)
    file = io.BytesIO()
    metadata = {"Description": figure.get_supxlabel()} if format == "png" else None  # the site reads the caption
    with matplotlib.rc_context(_REAL_FONTS):
        figure.savefig(file, format=format, dpi=dpi, metadata=metadata)
    return file.getvalue()


def save_figure(figure: Figure, path: str | PathLike[str]) -> Path:
    """Write a figure, and return where.

    Args:
        figure: Any Matplotlib figure.
        path: Ends in .pdf, .svg or .png. Its folder is made if need be.
    """
    target = Path(path).expanduser()
    content = as_file(figure, target.suffix.lower().removeprefix("."))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    except OSError as error:
        raise SrprError(f"Cannot write {target}: {error.strerror}.") from error
    return target
