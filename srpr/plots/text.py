"""Text for notebooks: the package's own source, and sentences whose numbers are computed."""

import inspect
from html import escape
from textwrap import dedent
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown


def source(*parts: Any) -> Markdown:
    """The source of some functions or classes, so that what a notebook shows cannot drift from what runs."""
    return Markdown("```python\n" + "\n".join(dedent(inspect.getsource(part)) for part in parts) + "```")


def say(*paragraphs: str) -> Markdown:
    """Paragraphs of Markdown."""
    return Markdown("\n\n".join(paragraphs))


def table(frame: pd.DataFrame, caption: str, digits: int = 1) -> HTML:
    """A table, and under it a caption that says where its numbers come from."""
    note = escape(caption).replace("\n", "<br>")
    return HTML(frame.to_html(float_format=f"{{:.{digits}f}}".format, na_rep="", border=0) + f"<small>{note}</small>")
