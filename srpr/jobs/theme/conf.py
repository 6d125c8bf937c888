"""Sphinx's settings for the site. `srpr.jobs.site` gathers the pages."""

import re
from html import escape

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
nb_render_image_options = {"scale": 100, "alt": "The figure that the code above draws"}  # a scale links to the file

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


def setup(app: Sphinx) -> None:
    """Have the browser draw the equations itself."""
    app.add_html_math_renderer("mathml", (_write_equation, None), (_write_equation, None))
