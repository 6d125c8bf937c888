"""What the tests of the committed results share."""

import re

import nbformat

import srpr
from srpr.settings import PROFILES
from srpr.store.places import REFERENCE


def rows_of(name):
    return srpr.reference(name, "faithful")


def digests(planned, seeds=PROFILES["faithful"].seeds, profile="faithful"):
    return {srpr.Experiment(**fields, profile=profile, seed=seed).digest for fields in planned for seed in seeds}


def text_of(page):
    """A page of the manual, or the prose of a notebook."""
    path = REFERENCE.parent / page
    if path.suffix != ".ipynb":
        return path.read_text(encoding="utf-8")
    return "\n\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "markdown")


def numbers_in(page, subject):
    """The numbers in the one paragraph or list item of a page that mentions `subject`, outside its links' targets."""
    paragraphs = (" ".join(part.split()) for part in re.split(r"\n\n|\n(?=- )", text_of(page)))
    (paragraph,) = (paragraph for paragraph in paragraphs if subject in paragraph)
    return set(re.findall(r"(?<![\w.])\d+(?:\.\d+)?", re.sub(r"\]\([^)]*\)", "", paragraph)))


def words_of(page):
    """A page's text, without its line breaks."""
    return " ".join((REFERENCE.parent / page).read_text(encoding="utf-8").split())
