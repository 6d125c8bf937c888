"""Sphinx's settings for the site. `srpr.jobs.site` gathers the pages."""

import re
from html import escape
from pathlib import Path
from textwrap import indent
from typing import Any

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = "srpr"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"  # of `backticks` in a docstring
smartquotes = False  # which would turn an option's -- into a dash
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 60
python_use_unqualified_type_names = True
napoleon_custom_sections = ["Returns"]  # as plain text, or the words before a colon would be taken for a type

myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_disable_syntax = ["html_block", "html_inline"]  # so that a name such as <b> stays text
myst_heading_anchors = 4
myst_url_schemes = ["http", "https", "mailto", "data"]
nb_execution_mode = "off"
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"
nb_merge_streams = True
nb_render_markdown_format = "myst"

html_theme = "furo"
html_title = "Sparse relational reasoning"
html_static_path = ["site.css", "fit.js"]
html_css_files = ["site.css"]
html_js_files = ["fit.js"]
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # a page that was opened from disk may not read the others
html_math_renderer = "mathml"  # MathJax would come from the network

_FUNCTION = re.compile("<mi>(ln|log|exp)</mi>")  # the converter leaves no room between such a name and its argument
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")  # in Markdown, with its words as the group
_PLAINER = {  # in a signature
    r"~[\w.]*Array \|( [~\w.]+ \|)+ complex": "ArrayLike",  # JAX's
    r"(~[\w.]*Buffer \| )?~[\w.]*_SupportsArray.*?_NestedSequence\[[a-z |]+\]": "ArrayLike",  # NumPy's
    r"~[\w.]*Annotated\[(\w+), [^\]]*\]": r"\1",  # pydantic's bounds
    "<factory>": "...",  # a dataclass's default, which Sphinx cannot parse
}


def _write_equation(page: HTML5Translator, node: nodes.Element) -> None:
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    latex = node.astext()
    try:
        html = convert(latex.replace("<", r"\lt ").replace(">", r"\gt "), display=display)
    except Exception:  # the converter has an error class for each mistake, and no base class
        html = f"<code>{escape(latex)}</code>"
    html = _FUNCTION.sub(r'<mo lspace="0.17em" rspace="0.17em">\1</mo>', html)
    page.body.append(f'<span class="equation {display}">{html}</span>')
    raise nodes.SkipNode


def _describe_figures(_app: Sphinx, page: nodes.document) -> None:
    """Link each figure to its file, and name a notebook's figures by their sections."""
    for number, image in enumerate(page.findall(nodes.image), start=1):
        if not image["uri"].startswith("data:"):
            image["scale"] = 100  # which makes the link
        section = image.parent
        while section.parent and not isinstance(section, nodes.section):
            section = section.parent
        image.setdefault("alt", f"Picture {number} of this page, under “{section[0].astext()}”")


def _plainer_signature(*details: Any) -> tuple[str, str] | None:
    *_, signature, returns = details
    for pattern, plain in _PLAINER.items():
        signature = signature and re.sub(pattern, plain, signature)
    return (signature, returns) if signature else None


def _add_example(app: Sphinx, _kind: str, name: str, _named: Any, _options: Any, lines: list[str]) -> None:
    """Put under a top-level name what the manual's page of examples has for it."""
    page = Path(app.srcdir, "manual-examples.md").read_text(encoding="utf-8")
    heading = re.escape(name.removeprefix("srpr."))
    if section := re.search(rf"^## {heading}\n(.*?)```python\n(.*?)```", page, re.M | re.S):
        words = _LINK.sub(r"\1", section[1])
        lines += f"\n.. rubric:: Example\n{words}\n.. code-block:: python\n\n{indent(section[2], '   ')}".split("\n")


def setup(app: Sphinx) -> None:
    """Have the browser draw the equations itself, describe the figures, tidy the signatures, and add the examples."""
    app.connect("autodoc-process-docstring", _add_example)
    app.connect("autodoc-process-signature", _plainer_signature)
    app.connect("doctree-read", _describe_figures)
    app.add_html_math_renderer("mathml", (_write_equation, None), (_write_equation, None))
