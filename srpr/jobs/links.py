"""Keeping the links between notebooks, and to the manual, working in a copy of them."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

import nbformat

from srpr.checks.errors import SrprError
from srpr.store.files import write
from srpr.store.places import NOTEBOOKS, NUMBERED, REFERENCE

MANUAL = NOTEBOOKS.parent / "docs"
_MANUAL_COPY = "manual"  # the folder beside some copied notebooks
_SEED = re.compile(r"-seed(\d+)$")
_LINK_TARGET = re.compile(r"(?<=\]\()[^()\s#]+(?=(?:#[^()\s]*)?\))")  # of a Markdown link, without its section

Retarget = Callable[[PurePosixPath], str | None]  # a link's new target, or None to leave it


def without_seed(stem: str) -> str:
    """The name that all seeds of a notebook share."""
    return _SEED.sub("", stem)


def seed_of(stem: str) -> int | None:
    """The seed at the end of a notebook's name, if it has one."""
    found = _SEED.search(stem)
    return int(found[1]) if found else None


def nearest(name: str, stems: Iterable[str], seed: int | None) -> str | None:
    """Among the copies of a notebook, that of this seed, or else that of the first."""
    copies = [stem for stem in stems if without_seed(stem) == name]
    return min(copies, key=lambda stem: (seed_of(stem) != seed, seed_of(stem) or 0), default=None)


def _local_file(url: str) -> PurePosixPath | None:
    """The file that a relative link names."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    is_relative = parts.path and not parts.scheme and not parts.netloc
    return PurePosixPath(unquote(parts.path)) if is_relative else None


def manual_pages() -> list[Path]:
    """The manual, and then the changelog."""
    return [*sorted(MANUAL.glob("*.md")), MANUAL.parent / "CHANGELOG.md"]


def is_in_manual(file: PurePosixPath) -> bool:
    """Whether a link means a page of the manual, in the checkout or in a copy."""
    is_nearby = file.parent.name in ("", "..", MANUAL.name, _MANUAL_COPY)
    return is_nearby and any(page.name == file.name for page in manual_pages())


def reference_file(file: PurePosixPath) -> Path | None:
    """The file in results/ that a link means."""
    path = (MANUAL / file).resolve()
    return path if path.is_relative_to(REFERENCE) and path.is_file() else None


def retargeted(markdown: str, retarget: Retarget) -> str:
    """The text, with each relative link leading to wherever `retarget` says."""

    def replace(found: re.Match[str]) -> str:
        file = _local_file(found[0])
        target = file and retarget(file)
        return quote(target) if target else found[0]

    return _LINK_TARGET.sub(replace, markdown)


def edit_markdown(notebook: nbformat.NotebookNode, edit: Callable[[str], str]) -> None:
    """Change all of a notebook's Markdown, in its cells and in their outputs."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = edit(cell.source)
        for output in cell.get("outputs", ()):
            if "text/markdown" in output.get("data", ()):
                output.data["text/markdown"] = edit(output.data["text/markdown"])


def _relinked(notebook: nbformat.NotebookNode, to_notebook: Retarget) -> str:
    """The notebook's file, with its links leading to the manual's copy and to wherever `to_notebook` says."""

    def retarget(file: PurePosixPath) -> str | None:
        return f"{_MANUAL_COPY}/{file.name}" if is_in_manual(file) else to_notebook(file)

    edit_markdown(notebook, lambda markdown: retargeted(markdown, retarget))
    return nbformat.writes(notebook) + "\n"


def _copy_manual(folder: Path, to_notebook: Retarget) -> None:
    copy = folder / _MANUAL_COPY

    def retarget(file: PurePosixPath) -> str | None:
        if source := reference_file(file):
            name = "-".join(source.relative_to(REFERENCE).parts)
            write(copy / name, source.read_bytes(), durable=False)
            return name
        if is_in_manual(file):
            return file.name
        notebook = to_notebook(file)
        return notebook and f"../{notebook}"

    for page in manual_pages():
        write(copy / page.name, retargeted(page.read_text(encoding="utf-8"), retarget), durable=False)


def copy_notebooks(folder: Path) -> int:
    """Copy srpr's notebooks, and the manual that they link to. Returns how many notebooks there are."""
    notebooks = sorted(NOTEBOOKS.glob("*.ipynb"))
    for name in [*(path.name for path in notebooks), _MANUAL_COPY]:
        if (folder / name).exists():
            raise SrprError(f"{folder} already has {name}. Nothing was copied.")

    def to_notebook(file: PurePosixPath) -> str | None:
        return file.name if file.suffix == ".ipynb" else None

    for path in notebooks:
        write(folder / path.name, _relinked(nbformat.read(path, as_version=4), to_notebook), durable=False)
    _copy_manual(folder, to_notebook)
    return len(notebooks)


def _among_executed(stems: list[str], seed: int | None) -> Retarget:
    """A link leads to an executed copy if there is one, and otherwise to the notebook's page on the site."""

    def to_notebook(file: PurePosixPath) -> str | None:
        if file.suffix != ".ipynb" and file.parent.name != "site":
            return None
        name = without_seed(file.stem)
        if executed := nearest(name, stems, seed):
            return f"{executed}.ipynb"
        return f"../site/{name}.html" if (NOTEBOOKS / f"{name}.ipynb").exists() else None

    return to_notebook


def relink_executed(folder: Path) -> None:
    """Mend the links of the executed notebooks in a folder, whose names have seeds, and put the manual beside them."""
    paths = sorted(folder.glob(NUMBERED))
    stems = [path.stem for path in paths]
    for path in paths:
        try:
            before = path.read_text(encoding="utf-8")
            notebook = nbformat.reads(before, as_version=4)
        except ValueError:  # it was cut short, which its page on the site says
            continue
        if "papermill" not in notebook.metadata:  # somebody's source, and no output of ours
            continue
        after = _relinked(notebook, _among_executed(stems, seed_of(path.stem)))
        if after != before:
            write(path, after, durable=False)
    if paths:
        _copy_manual(folder, _among_executed(stems, None))
