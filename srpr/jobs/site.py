"""The site of a run. Its notebooks and the manual are gathered in one folder, from which Sphinx builds it."""

import io
import pkgutil
import re
import shutil
import sys
import tempfile
import warnings
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook
from sphinx.cmd.build import build_main

from srpr.checks.errors import SrprError
from srpr.jobs.explorer_page import explorer_html
from srpr.jobs.lab import drop_widgets
from srpr.jobs.links import (
    edit_markdown,
    is_in_manual,
    manual_pages,
    nearest,
    reference_file,
    retargeted,
    seed_of,
    without_seed,
)
from srpr.jobs.plan import is_beyond_the_paper
from srpr.reports.study import SMOKE_WARNING, Study
from srpr.store.files import write
from srpr.store.places import NOTEBOOKS, NUMBERED, PACKAGE, REFERENCE

_THEME = Path(__file__).parent / "theme"
_FIRST_IN_MANUAL = ("commands", "api", "extending", "your_images", "models", "profiles")  # the rest go by name
_TITLE = re.compile(r"\A\s*# (.*)\n?")
_SECTION = re.compile(r"(?<=\]\()([^()\s#:]*#)([^()\s]+)(?=\))")  # a relative link's file, and its section
_AROUND_SOURCE = re.compile(r"\A<div>\n\n(```.*```)\n\n</div>\Z", re.S)
_PUNCTUATION = re.compile(r"[^\w-]")
_UNSAFE = re.compile(r"[^\w.-]")  # in the name of a page
_PAPERMILLS_BANNER = "papermill-error-cell-tag"
_GENERATED = "model_config, model_post_init, set_fit_request, set_predict_request, set_score_request"  # by libraries
_WHERE_NEXT = (
    "This page is [a notebook]({}.ipynb). [Commands](manual-commands.md) says how to install srpr and run it, and "
    "[the explorer](explorer.md) looks inside a trained PrediNet.\n"
)
_EXPLORER = "# Inside a PrediNet\n\n```{raw} html\n:file: explorer.html\n```\n"


def _without_paths(text: str, out: Path | str) -> str:
    """Text with short names for this computer's folders."""
    names = {
        str(Path.home()): "~",
        tempfile.gettempdir(): "TMP",
        sys.base_prefix: "PYTHON",
        sys.prefix: "PYTHON",
        str(NOTEBOOKS.parent): ".",
        str(PACKAGE): "srpr",
        str(out): "OUT",
    }
    for folder in sorted(names, key=len, reverse=True):
        if Path(folder).name:  # the root would match every slash
            text = re.sub(rf"(?<![\w./<]){re.escape(folder)}(?![\w-])", names[folder], text)
    return text


def _tidy(notebook: nbformat.NotebookNode, out: Path | str) -> None:
    """Leave out what a page cannot show or should not: widgets, tracebacks, and this computer's folders."""
    notebook.metadata = {"language_info": {"name": "python", "pygments_lexer": "ipython3"}}
    drop_widgets({"type": "notebook", "content": notebook})
    notebook.cells = [cell for cell in notebook.cells if _PAPERMILLS_BANNER not in cell.metadata.get("tags", ())]
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.source = re.sub(r"(?m)^out = .*", 'out = "OUT"', cell.source)
        cell.source = _without_paths(cell.source, out)
        for name, pictures in cell.get("attachments", {}).items():
            for kind, picture in pictures.items():
                cell.source = cell.source.replace(f"attachment:{name}", f"data:{kind};base64,{picture}")
        for output in cell.get("outputs", ()):
            if output.output_type == "error":
                output.traceback = [_without_paths(f"{output.ename}: {output.evalue}", out)]
            elif output.output_type == "stream":
                output.text = _without_paths(output.text, out)
            else:
                texts = {kind: text for kind, text in output.data.items() if kind.startswith("text/")}
                output.data.update({kind: _without_paths(text, out) for kind, text in texts.items()})


def _is_set_up(cell: nbformat.NotebookNode) -> bool:
    """Whether it holds a notebook's parameters, or makes its `Study` and shows that."""
    is_parameters = {"parameters", "injected-parameters"}.intersection(cell.metadata.get("tags", ()))
    return cell.cell_type == "code" and (bool(is_parameters) or cell.source.endswith("\nstudy"))


def _whose(execution: dict) -> str:
    """Whose numbers a notebook shows, from what papermill has noted in it."""
    if not execution:
        return "This notebook was not executed in this run. These are the outputs that were saved with it."
    parameters = execution["parameters"]
    said = f"This run executed this notebook on the {parameters['profile']} profile, with seed {parameters['seed']}."
    if parameters["profile"] == "smoke":
        said += f" It was a {SMOKE_WARNING}."
    if execution.get("exception") or not execution.get("end_time"):
        said += " **It stopped before its end.**"
    return said


def _contents(caption: str, pages: list[str]) -> str:
    return "\n".join(["```{toctree}", f":caption: {caption}", ":maxdepth: 1", "", *pages, "```", ""])


def _group_of(stem: str) -> str:
    """The heading under which the contents list a notebook."""
    notebook = NOTEBOOKS / f"{without_seed(stem)}.ipynb"
    if not notebook.exists() or "_your_" in stem:
        return "Your own work"
    return "Beyond the paper" if is_beyond_the_paper(notebook) else "The paper"


def _reference() -> str:
    """A page with the signature and the docstring of every public name."""
    groups = [f"srpr.api.{module.name}" for module in pkgutil.iter_modules([str(PACKAGE / "api")])]
    lines = ["API reference", "=============", ""]
    for module in ["srpr", "srpr.models", *groups]:
        lines += [module, "-" * len(module), "", f".. automodule:: {module}", "   :members:", "   :imported-members:"]
        lines += [f"   :exclude-members: {_GENERATED}", ""]
    return "\n".join(lines)


class _Sources:
    """The folder that Sphinx reads. It has each executed notebook, and srpr's own copy where there is none."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study = study
        self.folder = folder
        executed = {_UNSAFE.sub("_", path.stem): path for path in (study.out / "notebooks").glob(NUMBERED)}
        self.names = set(map(without_seed, executed))
        saved = {path.stem: path for path in NOTEBOOKS.glob(NUMBERED) if path.stem not in self.names}
        self.notebooks = executed | saved
        self.listed = [self._copy_of(name, study.seed) for name in sorted(self.names | saved.keys())]

    def _copy_of(self, name: str, seed: int | None) -> str:
        return nearest(name, self.notebooks, self.study.seed if seed is None else seed) or ""

    def _target(self, file: PurePosixPath, seed: int | None) -> str | None:
        if file.suffix == ".ipynb" or file.parent.name == "site":
            stem = self._copy_of(without_seed(file.stem), seed)
            return "index.ipynb" if stem == self.listed[0] else stem and f"{stem}.ipynb"
        if is_in_manual(file):
            return f"manual-{file.name}"
        if file.name == "README.md":
            return "index.ipynb"
        if source := reference_file(file):
            name = "-".join(source.relative_to(REFERENCE).parts)
            shutil.copyfile(source, self.folder / name)
            return name
        return None

    def _relinked(self, markdown: str, seed: int | None = None) -> str:
        """Jupyter keeps the capitals and the punctuation in the name of a section, and MyST does not."""
        markdown = _AROUND_SOURCE.sub(r"\1", markdown)  # the site shows HTML as text
        lowered = _SECTION.sub(lambda link: link[1] + _PUNCTUATION.sub("", unquote(link[2]).lower()), markdown)
        return retargeted(lowered, partial(self._target, seed=seed))

    def _note(self, stem: str, execution: dict) -> str:
        copies = sorted(
            (seed_of(other) or 0, other) for other in self.notebooks if without_seed(other) == without_seed(stem)
        )
        links = [f"[Seed {seed}]({other}.ipynb)." for seed, other in copies if other != stem]
        return "\n".join(["", "```{note}", _whose(execution), *links, "```", ""])

    def _page(self, stem: str, is_front: bool = False) -> nbformat.NotebookNode:
        try:
            notebook = nbformat.read(self.notebooks[stem], as_version=4)
        except ValueError:
            return new_notebook(cells=[new_markdown_cell(f"# {stem}\n\nThis file was cut short. Run it again.")])
        execution = notebook.metadata.get("papermill", {})
        _tidy(notebook, execution.get("parameters", {}).get("out", self.study.out))
        first = notebook.cells[0]
        title = _TITLE.match(first.source) if first.cell_type == "markdown" else None
        if title:
            first.source = first.source[title.end() :]
        number = "" if is_front else f"{stem.partition('_')[0]}. "  # by which the prose names a notebook
        heading = number + title[1] if title else without_seed(stem)
        notebook.cells.insert(0, new_markdown_cell(f"# {heading}\n"))
        edit_markdown(notebook, partial(self._relinked, seed=seed_of(stem)))
        if is_front:  # its findings are the replication's, so whatever names this run's profile comes after them
            notebook.cells = [cell for cell in notebook.cells if not _is_set_up(cell)]
            notebook.cells.append(new_markdown_cell(_WHERE_NEXT.format(stem) + self._note(stem, execution)))
        else:
            notebook.cells[0].source += self._note(stem, execution)
        return notebook

    def write(self) -> None:
        """The first notebook is the front page, and lists all the others."""
        pages = {page.stem: page.read_text(encoding="utf-8") for page in manual_pages()}
        for name, text in pages.items():
            write(self.folder / f"manual-{name}.md", self._relinked(text), durable=False)
        write(self.folder / "reference.rst", _reference(), durable=False)
        write(self.folder / "explorer.md", _EXPLORER, durable=False)
        write(self.folder / "explorer.html", _without_paths(explorer_html(self.study), self.study.out), durable=False)
        for stem in self.notebooks:
            notebook = self._page(stem)
            if stem not in self.listed[1:]:
                notebook.metadata |= {"orphan": True, "nosearch": True}
            write(self.folder / f"{stem}.ipynb", nbformat.writes(notebook), durable=False)

        manual = [f"manual-{name}" for name in dict.fromkeys([*_FIRST_IN_MANUAL, *pages]) if name in pages]
        groups: dict[str, list[str]] = {"The paper": [], "Your own work": [], "Beyond the paper": []}
        for stem in self.listed[1:]:
            groups[_group_of(stem)].append(stem)
        groups["The paper"].append("explorer")
        groups["Manual"] = [*manual, "reference"]
        contents = "".join(_contents(caption, listed) for caption, listed in groups.items())
        front = self._page(self.listed[0], is_front=True)
        for cell in front.cells:
            cell.metadata["tags"] = ["hide-input"] if cell.cell_type == "code" else []
        front.cells.append(new_markdown_cell(contents))
        write(self.folder / "index.ipynb", nbformat.writes(front), durable=False)


def build_site(study: Study) -> Path:
    """Write `site/` in the study's folder, and return its front page. If Sphinx fails, an earlier site stays."""
    site = study.out / "site"
    log = study.out / "logs" / "site.log"
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "built")
        source.mkdir()
        sources = _Sources(study, source)
        sources.write()
        options = ["--quiet", "--no-color", f"--conf-dir={_THEME}", f"--doctree-dir={Path(scratch, 'parsed')}"]
        # Sphinx's extensions use what Sphinx has deprecated, which is no reader's concern.
        with redirect_stderr(io.StringIO()) as said, warnings.catch_warnings(action="ignore"):
            status = build_main([*options, str(source), str(built)])
        write(log, said.getvalue(), durable=False)
        if status:
            raise SrprError(f"Sphinx failed: see {log}")
        for name in sources.names:
            (site / f"{name}.html").unlink(missing_ok=True)  # the saved copy that an earlier site showed
        shutil.copytree(built, site, dirs_exist_ok=True)
    return site / "index.html"
