"""The one reader of tables: a CSV file as the text of its cells, whether srpr, a spreadsheet or a hand saved it."""

import codecs
import csv
from io import StringIO
from pathlib import Path

from srpr.checks.errors import SrprError

Rows = dict[int, list[str]]  # the cells of each row, by the number that a spreadsheet shows beside it
_SEPARATORS = ";\t,|"  # the earlier wins a tie, since a comma may be a decimal mark
_LINES_TRIED = 100
_END = "end"  # a line that is put after the last. An unclosed quotation swallows it
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class NotText(SrprError):
    """A file is not in the encoding in which it was read."""


def read_text(path: Path, encoding: str | None = None, errors: str = "strict") -> str:
    """A file's text, with `\\n` at the end of each line. Without an `encoding` or a byte-order mark, it is UTF-8."""
    with path.open("rb") as file:
        start = file.read(len(codecs.BOM_UTF8))
    marked = [name for mark, name in _MARKS.items() if start.startswith(mark)]
    chosen = marked[0] if marked else encoding or "utf-8"
    try:
        text = path.read_text(chosen, errors)
        if "\0" in text and errors == "strict":
            raise UnicodeError
    except (LookupError, TypeError):
        raise SrprError(f'encoding must be a name that Python knows, such as "cp1251", not {encoding!r}.') from None
    except UnicodeError:
        raise NotText(f'It is not text in {chosen}. Save it as "CSV UTF-8".') from None
    return text


def read_rows(path: Path, may_have_title: bool = False, encoding: str | None = None) -> tuple[Rows, str]:
    """The rows that are not empty, all of one length, and the character between their cells.

    Args:
        path: a table with commas, semicolons, tabs or bars.
        may_have_title: then the separator is the one that divides most rows, and otherwise the first row's commonest.
        encoding: that of a table which is not in Unicode.
    """
    lines = StringIO(read_text(path, encoding)).readlines()
    try:
        separator = _separator(lines, may_have_title)
        rows = list(csv.reader([*lines, _END], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise SrprError(f"It is not a well-formed table ({error}).") from error
    if rows.pop() != [_END]:
        raise SrprError(f"Row {len(rows) + 1} opens a quotation mark that is never closed.")
    width = max(map(len, rows), default=0)
    padded = [row + [""] * (width - len(row)) for row in rows]
    return {number: row for number, row in enumerate(padded, start=1) if "".join(row).strip()}, separator


def _separator(lines: list[str], may_have_title: bool) -> str:
    filled = [line for line in lines if line.strip()]
    scores = {}
    for separator in _SEPARATORS:
        tried = filled[:_LINES_TRIED] if may_have_title else filled[:1]
        gaps = [len(cells) - 1 for cells in csv.reader(tried, delimiter=separator, skipinitialspace=True)]
        scores[separator] = sum(map(bool, gaps)) if may_have_title else sum(gaps)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","
