"""The one reader of tables: a CSV file as the text of its cells, whether srpr, a spreadsheet or a hand saved it."""

import csv
from io import StringIO
from pathlib import Path

from bs4 import UnicodeDammit

from srpr.errors import SrprError

Rows = dict[int, list[str]]  # the cells of each row, by the number that a spreadsheet shows beside it
_SEPARATORS = ";\t,|"  # the earlier wins a tie, since a comma may be a decimal mark
_LINES_TRIED = 100
_END = "end"  # a line that is put after the last. An unclosed quotation swallows it


def read_text(path: Path) -> str:
    """A file in any of the encodings that spreadsheets write, with `\\n` at the end of each line.

    Args:
        path: in UTF-8, in Windows-1252, or in UTF-16 with its byte-order mark.
    """
    data = path.read_bytes() or b"\n"  # the decoder complains of an empty file
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text or decoded.contains_replacement_characters:
        raise SrprError('It is not text in an encoding that srpr knows. Save it as "CSV UTF-8".')
    return StringIO(text, newline=None).read()


def read_rows(path: Path, may_have_title: bool = False) -> tuple[Rows, str]:
    """The rows that are not empty, all of one length, and the character between their cells.

    Args:
        path: a table with commas, semicolons, tabs or bars.
        may_have_title: then the separator is the one that divides most rows, and otherwise the first row's commonest.
    """
    lines = StringIO(read_text(path)).readlines()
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
