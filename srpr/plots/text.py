"""Text for notebooks: the package's own source, and sentences whose numbers are computed."""

import inspect
import re
from html import escape
from textwrap import dedent
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown


def source(*parts: Any) -> Markdown:
    """The source of some functions or classes, so that what a notebook shows cannot drift from what runs."""
    code = "\n".join(dedent(inspect.getsource(part)) for part in parts)
    return Markdown(f"<div>\n\n```python\n{code}```\n\n</div>")  # without the div, JupyterLab breaks lines in mid-word


def say(*paragraphs: str) -> Markdown:
    """Paragraphs of Markdown."""
    return Markdown("\n\n".join(paragraphs))


def table(frame: pd.DataFrame, caption: str, digits: int = 1) -> HTML:
    """A table, and under it a caption that says where its numbers come from."""
    note = escape(caption).replace("\n", "<br>")
    html = frame.to_html(float_format=f"{{:.{digits}f}}".format, na_rep="", border=0)
    if frame.index.nlevels > 1:  # a row that spells out all its names starts a group, and gets a line above it
        all_names = rf"(?=(\s*<th[ >].*</th>){{{frame.index.nlevels}}}\s*<td)"
        html = re.sub(f"<tr>{all_names}", '<tr style="border-top: 1px solid #888a">', html)
    return HTML(f"{html}<small>{note}</small>")
