"""Listing the pictures and labels in a table, as a spreadsheet, a program or a hand leaves one."""

import json
import os
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from srpr.checks.errors import SrprError
from srpr.checks.labels import split_named, splits_named
from srpr.checks.preprocessing import Preprocessing
from srpr.data.pictures import has_picture_suffix
from srpr.data.sheets import NotText, Rows, read_rows, read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")
_LABEL_HEADINGS = ("label", "labels", "class", "classes", "category", "target", "y")
_FILE_HEADING = re.compile(r"(file|image|picture|path|name)[a-z_ ]*")
_REMARK_HEADING = re.compile(r"id|index|#|unnamed: 0|notes?|comments?|remarks?")  # these say nothing of the task
_MOST_LONE_LABELS = 20  # more than this, all different, are captions or measurements


class Entry(NamedTuple):
    """One picture that a table, a folder or a dataset lists. One that is in memory has no file."""

    file: Any
    label: Any = None
    split: str | None = None
    row: str = ""  # such as "row 4 of labels.csv", for messages


def names_pictures(path: Path) -> bool:
    """Whether a table that lies in a folder is about its pictures."""
    if path.stem.lower() in ("metadata", "labels"):
        return True
    return any(has_picture_suffix(word) for word in re.findall(r"\.\w+", read_text(path, errors="replace")))


def list_table(path: Path, how: Preprocessing) -> list[Entry]:
    """Each picture with its label, and its split if the table gives one. File names start from the table's folder."""
    try:
        is_json = path.suffix.lower() == ".jsonl"
        table = _json_rows(path, how.encoding) if is_json else read_rows(path, True, how.encoding)[0]
    except NotText as error:
        raise SrprError(f'{error} Or name its encoding, as in srpr.load_scenes(path, encoding="cp1252").') from None
    table = {line: [cell.strip() for cell in cells] for line, cells in table.items()}
    first_line, file_column = _first_picture(table)
    rows = {line: cells for line, cells in table.items() if line >= first_line}
    above = {line: cells for line, cells in table.items() if line < first_line}
    not_titles = [cells for cells in above.values() if sum(map(bool, cells)) > 1]
    headings = [cell.lower() for cell in not_titles[-1]] if not_titles else [""] * len(rows[first_line])

    split_column = _split_column(rows, headings)
    if how.columns and (not how.shape or how.columns[1].lower() in headings):  # a model's new table may have others
        file_column, label_column = (_column_headed(name, headings) for name in how.columns)
    else:
        label_column = _label_column(rows, headings, taken=(file_column, split_column))
    _check_no_row_is_above(above, rows, file_column, label_column)

    entries = []
    for line, cells in rows.items():
        file = _picture(path.parent, line, cells[file_column])
        split = None if split_column is None else _split(line, cells[split_column])
        entries.append(Entry(file, cells[label_column], split, f"row {line} of {path.name}"))
    return _with_splits_of_folders(entries) if split_column is None else entries


def _json_rows(path: Path, encoding: str | None) -> Rows:
    """A file with one JSON object on each line, under its keys as row 0."""
    text = read_text(path, encoding)
    lines = {number: line for number, line in enumerate(text.split("\n"), start=1) if line.strip()}
    records = {}
    for number, line in lines.items():
        try:
            records[number] = {key: str(value) for key, value in json.loads(line).items()}
        except (ValueError, AttributeError):
            raise SrprError(f"Row {number} is not a JSON object.") from None
    keys = list(dict.fromkeys(key for record in records.values() for key in record))
    return {0: keys} | {number: [record.get(key, "") for key in keys] for number, record in records.items()}


def _first_picture(table: Rows) -> tuple[int, int]:
    """The row and the column of the first cell that names a picture."""
    for line, cells in table.items():
        for column, cell in enumerate(cells):
            if has_picture_suffix(cell):
                return line, column
    raise SrprError("No cell in it is the name of a picture, with its suffix, such as images/0001.png.")


def _column_headed(name: str, headings: list[str]) -> int:
    if headings.count(name.lower()) != 1:
        raise SrprError(f"It needs one column headed {name!r}. Its headings are: {', '.join(filter(None, headings))}.")
    return headings.index(name.lower())


def _split_column(rows: Rows, headings: list[str]) -> int | None:
    """The column that is headed "split", or else one that holds only the names of several splits."""
    if "split" in headings:
        return headings.index("split")
    for column, heading in enumerate(headings):
        splits = {split_named(cell) for cell in {cells[column] for cells in rows.values()}}
        if heading not in _LABEL_HEADINGS and None not in splits and len(splits) > 1:
            return column
    return None


def _label_column(rows: Rows, headings: list[str], taken: tuple[int, int | None]) -> int:
    """The only column that is left. Row numbers and notes do not count, beside one that is headed as the labels."""
    filled = sorted({column for cells in rows.values() for column, cell in enumerate(cells) if cell})
    left = [column for column in filled if column not in taken]
    if not left:
        raise SrprError("It needs two columns, file and label, with commas, semicolons or tabs between them.")
    if any(headings[column] in _LABEL_HEADINGS for column in left):
        left = [column for column in left if not _REMARK_HEADING.fullmatch(headings[column] or "?")]
        left = [column for column in left if column > 0 or headings[column]]  # pandas leaves its index unheaded
    for column in left[1:]:
        if not headings[column]:
            line = next(line for line, cells in rows.items() if cells[column])
            raise SrprError(f"Row {line} has a cell under no heading: {rows[line][column]!r}.")
    way_out = 'Name the two to read, as in columns=("file", "label"), or delete the others.'
    if len(left) > 1:
        names = ", ".join(headings[column] or "one with no heading" for column in filled)
        raise SrprError(f"More than one column could hold the pictures or the labels: {names}. {way_out}")
    labels = {cells[left[0]] for cells in rows.values()}
    if headings[left[0]] not in _LABEL_HEADINGS and len(labels) == len(rows) > _MOST_LONE_LABELS:
        raise SrprError(f'No two pictures share a label, such as {min(labels)!r}. If that is meant, head them "label".')
    return left[0]


def _check_no_row_is_above(above: Rows, rows: Rows, file_column: int, label_column: int) -> None:
    """A first row whose picture is misnamed would pass for a title or for the headings."""
    labels = {cells[label_column] for cells in rows.values()}
    for line, cells in above.items():
        file = cells[file_column]
        label = cells[label_column]
        is_heading = _FILE_HEADING.fullmatch(file.lower()) and label.lower() in _LABEL_HEADINGS  # "y" may be both
        if label and label in labels and not is_heading:
            raise SrprError(f"Row {line} has a label, but {file!r} is not a picture's name.")


def _picture(folder: Path, line: int, name: str) -> Path:
    """The file that a cell names. A Mac and a spreadsheet store an accent differently."""
    if not has_picture_suffix(name):
        raise SrprError(f"Row {line} has {name!r} where a picture's name should be.")
    relative = name.replace("\\", "/")
    for spelling in (relative, unicodedata.normalize("NFC", relative), unicodedata.normalize("NFD", relative)):
        if (folder / spelling).is_file():
            return folder / spelling
    raise SrprError(f"Row {line} names {name}, but {folder / relative} is missing.")


def _split(line: int, cell: str) -> str:
    split = split_named(cell)
    if split is None:
        raise SrprError(f"Row {line} has {cell!r} as its split. Write train, validation or test.")
    return split


def _with_splits_of_folders(entries: list[Entry]) -> list[Entry]:
    """A table of train/0.png and test/0.png gives its split too, unless those folders are named after the labels."""
    homes = [entry.file.parent.absolute() for entry in entries]
    shared = Path(os.path.commonpath(homes))
    below = [home.relative_to(shared).parts for home in homes]
    outermost = splits_named({names[0] for names in below if names})
    splits = []
    for entry, names in zip(entries, below, strict=True):
        named = [split_named(name) or outermost.get(name) for name in names if name != entry.label]
        splits.append(next(filter(None, named), None))
    if len(set(splits) - {None}) < 2:
        return entries
    if None in splits:
        row = entries[splits.index(None)].row
        raise SrprError(f'Its pictures lie in the folders of splits, but not that of {row}. Add a column "split".')
    return [entry._replace(split=split) for entry, split in zip(entries, splits, strict=True)]
