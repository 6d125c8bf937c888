"""Tidy CSV files, to which rows are added by key. A file that cannot be read whole is never rewritten.

Rows are merged as text, so a row that is not replaced keeps every cell as it was.
"""

import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from srpr.errors import SrprError
from srpr.store.edits import check_hashes, check_measure, check_names, check_numbers
from srpr.store.files import write
from srpr.store.sheet import check_distinct, read_sheet, refusal

Row = dict[str, Any]
VARIANT = "variant"  # the column that says how a row's experiment differs from the plain one. It may be empty
SHIPPED_RUN = "shipped_run"  # the column that is True in a row from a shipped run. Most tables lack it
_HASH = "settings"
_STEP = "step"
_ALWAYS_TEXT = (_HASH, VARIANT)
_FLOAT_FORMAT = "%.6g"
_NEEDLESS_DECIMALS = r"^(\d+)\.0+$"  # as in a seed of 2.0


class Layout(NamedTuple):
    """What is known of a table."""

    keys: tuple[str, ...] = ()  # the columns that name a row. With none, only a row's exact copy replaces it
    defaults: Mapping[str, Any] = {}  # for keys that a file may lack, or leave empty


def _text(value: Any) -> str:
    """A value as the file holds it, so that 1/3 matches the 0.333333 that it was saved as."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return _FLOAT_FORMAT % value if isinstance(value, float | np.floating) else str(value)


def _typed(sheet: pd.DataFrame) -> pd.DataFrame:
    """The numbers, truth values and names that some cells spell. Only an empty cell is missing."""
    text = io.StringIO(sheet.map(str.strip).to_csv(index=False))
    table = pd.read_csv(text, dtype=dict.fromkeys(_ALWAYS_TEXT, str), keep_default_na=False, na_values=[""])
    return table.set_axis(sheet.index)


def _with_defaults(sheet: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    defaults = {name: _text(default) for name, default in layout.defaults.items()}
    filled = {name: sheet[name].replace("", text) if name in sheet else text for name, text in defaults.items()}
    return sheet.assign(**filled)


def _plain_name(name: str) -> str:
    return name.lower().replace(" ", "_")


def _respelled(sheet: pd.DataFrame, names: Iterable[str], path: Path) -> pd.DataFrame:
    """A column whose name differs from one of `names` only in its capitals and spaces is that column."""
    spellings = {_plain_name(name): name for name in names if name not in sheet}
    sheet = sheet.rename(columns=lambda name: spellings.get(_plain_name(name), name))
    check_distinct(sheet.columns, path)
    return sheet


def _existing(path: Path, layout: Layout, columns: Iterable[str] = ()) -> pd.DataFrame:
    """The file's cells, once it is known that its keys tell its rows apart. An exact copy of a row counts once."""
    sheet = read_sheet(path) if path.exists() else pd.DataFrame()
    if sheet.columns.empty or not layout.keys:
        return sheet
    sheet = _with_defaults(_respelled(sheet, [*layout.keys, *columns], path), layout)
    for key in layout.keys:
        if key not in sheet:
            raise refusal(path, f"its first line should name the columns, and has no {key!r}")
    table = _typed(sheet).drop_duplicates()
    clashing = table.index[table.duplicated(list(layout.keys))]
    if not clashing.empty:
        raise refusal(path, f"line {clashing[0]} has the same {', '.join(layout.keys)} as an earlier line")
    return sheet.loc[table.index]


def _check(sheet: pd.DataFrame, layout: Layout, path: Path) -> None:
    for key in layout.keys:
        empty = [line for line, cell in sheet[key].items() if not cell.strip()]
        if empty and key not in layout.defaults:
            raise refusal(path, f"line {empty[0]} has no {key}")
    for name, cells in sheet.items():
        if name not in _ALWAYS_TEXT:
            check_numbers(cells, name in layout.keys, path)
    check_names(sheet, layout.keys, path)
    check_measure(sheet, path)
    if _HASH in sheet:
        check_hashes(pd.Series(sheet[_HASH]), path)


def read_table(path: Path, layout: Layout) -> pd.DataFrame:
    """A table, or an empty one if the file is absent.

    One that is read with keys is srpr's own: its columns are in lower case, and its cells are checked.
    """
    sheet = _existing(path, layout)
    if sheet.columns.empty:
        return pd.DataFrame()
    if layout.keys:
        sheet = _respelled(sheet, map(_plain_name, sheet.columns), path)
        _check(sheet, layout, path)
        sheet = sheet.assign(**{key: sheet[key].replace(_NEEDLESS_DECIMALS, r"\1", regex=True) for key in layout.keys})
    return _typed(sheet).fillna(dict(layout.defaults)).reset_index(drop=True)


def _superseded(table: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """The rows that a later one replaces: it has their key, or is the same run under the name of its variant."""
    replaced = table.duplicated(list(keys), keep="last")
    if VARIANT in keys and _HASH in table:
        same_run = table.duplicated([*(key for key in keys if key != VARIANT), _HASH], keep="last")
        replaced |= same_run & table[_HASH].notna()
    return replaced


def _with_notes(sheet: pd.DataFrame, table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A run that is recorded again keeps its cells in any column that the new row lacks, such as a person's notes."""
    if not keys or _HASH not in table:
        return sheet
    run = table.groupby(list(dict.fromkeys([*keys, _HASH])), dropna=False).ngroup()
    return sheet.where(sheet.notna(), sheet.groupby(run).transform("first"))


def _of_a_replaced_curve(table: pd.DataFrame, keys: Sequence[str], first_new: int) -> pd.Series:
    """The old points of each curve that has new ones. A run that stops at another step has its points elsewhere."""
    curve = table.groupby([key for key in keys if key != _STEP], dropna=False).ngroup()
    is_new = table.index >= first_new
    return curve.isin(curve.loc[is_new]) & ~is_new


def merge_rows(path: Path, rows: pd.DataFrame, layout: Layout, whole_curves: bool = False) -> None:
    """Add rows to a table, in place of any with the same key. The order of writers leaves no trace.

    With `whole_curves`, rows that have a step in their key are all the points of their curves.
    """
    if rows.empty:
        return
    if layout.keys and VARIANT not in layout.keys:
        rows = rows.drop(columns=VARIANT, errors="ignore")  # this table's own keys say what was changed
    new = _with_defaults(rows.map(_text).rename(columns=lambda name: str(name).strip()), layout)
    missing = [key for key in layout.keys if key not in new]
    if missing:
        raise SrprError(f"A row of {path.name} needs the column {missing[0]!r}.")
    old = _existing(path, layout, new.columns)
    if SHIPPED_RUN in old and SHIPPED_RUN not in new:  # or the row that is replaced would hand its mark on, as a note
        new[SHIPPED_RUN] = ""
    sheet = pd.concat([old, new], ignore_index=True)
    table = _typed(sheet.fillna(""))
    sheet = _with_notes(sheet, table, layout.keys)
    if whole_curves and _STEP in layout.keys:
        table = table.loc[~_of_a_replaced_curve(table, layout.keys, first_new=len(old))]
    table = table.loc[~_superseded(table, layout.keys or list(table.columns))]
    if layout.keys:
        table = table.sort_values(list(layout.keys), key=_sortable)
    write(path, sheet.loc[table.index].to_csv(index=False))


def _sortable(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_numeric_dtype(column) else column.fillna("").astype(str)
