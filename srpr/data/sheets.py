"""The one reader of tables: a CSV file as the text of its cells, whether srpr, a spreadsheet or a hand saved it."""

import csv
from io import StringIO
from pathlib import Path

from bs4 import UnicodeDammit

from srpr.errors import SrprError

Rows = dict[int, list[str]]  # the cells of each row, by the number that a spreadsheet shows beside it
_SEPARATORS = ";\t|,"  # the comma is last, so that it loses a tie: it may be a decimal mark
_LINES_TRIED = 100
_END = "end"  # a line that is put after the last. An unclosed quotation swallows it


def read_text(path: Path) -> str:
    """A file in any of the encodings that spreadsheets write.

    Args:
        path: in UTF-8, in Windows-1252, or in UTF-16 with its byte-order mark.
    """
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise SrprError('It is not text in an encoding that srpr knows. Save it as "CSV UTF-8".')
    return text


def read_rows(path: Path) -> tuple[Rows, str]:
    """The rows that are not empty, all of one length and without outer spaces, and the character between their cells.

    Args:
        path: a table with commas, semicolons, tabs or bars.
    """
    lines = StringIO(read_text(path), newline=None).readlines()
    try:
        separator = max(_SEPARATORS, key=lambda tried: _rows_divided(lines[:_LINES_TRIED], tried))
        rows = list(csv.reader([*lines, _END], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise SrprError(f"It is not a well-formed table ({error}).") from error
    if rows.pop() != [_END]:
        raise SrprError(f"Row {len(rows) + 1} opens a quotation mark that is never closed.")
    width = max(map(len, rows), default=0)
    padded = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
    return {number: row for number, row in enumerate(padded, start=1) if any(row)}, separator


def _rows_divided(lines: list[str], separator: str) -> int:
    return sum(len(cells) > 1 for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True))
