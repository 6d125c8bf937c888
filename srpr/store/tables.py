"""Tidy CSV files, to which rows are added by key. A file that cannot be read whole is never rewritten.

Rows are merged as text, so a row that is not replaced keeps every cell as it was.
"""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from srpr.beyond.analysis.summary import SHIPPED_RUN
from srpr.checks.errors import SrprError
from srpr.checks.labels import without_slips
from srpr.data.sheets import NotText, Rows, read_rows
from srpr.data.tasks import BENCHMARKS
from srpr.parts.tables import TABLES
from srpr.settings import PROFILES
from srpr.store.files import write

Row = dict[str, Any]
VARIANT = "variant"  # the column that says how a row's experiment differs from the plain one. It may be empty
_HASH = "settings"
_STEP = "step"
_OUR_NAMES = {"profile": PROFILES, "benchmark": BENCHMARKS, **TABLES}  # by column
_NAME_COLUMNS = ("profile", "encoder", "reasoner", "benchmark", "task", VARIANT)  # text, even if they spell a number
_NUMBER_KEYS = ("seed", _STEP, "strength", "learning_rate", "missing")  # other keys may mix names with numbers
_FLOAT_FORMAT = "%.6g"
_TEXT_MARK = "'"  # before a cell, it keeps a spreadsheet from taking it for a formula or a number
_FORMULA = re.compile(r"\s*[=+@-]")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)", re.ASCII)
_LIKE_A_NUMBER = re.compile(r"[-+−(']?\d[\d.,'\s]*([eE][-+]?\d+)?[%)]?")  # as a spreadsheet may format one
_DECIMAL = re.compile(r"\s*[-+]?\d+([.,])\d+([eE][-+]?\d+)?\s*")
_NEEDLESS_DECIMALS = r"^(\d+)\.0+$"  # as in a seed of 2.0
_WHOLE_HASH = re.compile(r"[0-9a-f]{12}")


class Layout(NamedTuple):
    """What is known of a table."""

    keys: tuple[str, ...] = ()  # the columns that name a row. With none, only a row's exact copy replaces it
    defaults: Mapping[str, Any] = {}  # for keys that a file may lack, or leave empty
    measure: str | None = None  # the column that each row is there to give; without it, a row still counts as a seed


def _text(value: Any) -> str:
    """A value as the file holds it, so that 1/3 matches the 0.333333 that it was saved as."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return _FLOAT_FORMAT % value if isinstance(value, float | np.floating) else str(value)


def _needs_mark(text: str, is_name: bool) -> bool:
    """Whether a spreadsheet would run some text as a formula, or would change a name as it does 1.10 to 1.1."""
    bare = text.lstrip(_TEXT_MARK)
    if _NUMBER.fullmatch(bare):
        return is_name and _text(float(bare)) != bare
    return bool(_FORMULA.match(bare))


def _cell(value: Any, is_name: bool = False) -> str:
    text = _text(value)
    return _TEXT_MARK + text if _needs_mark(text, is_name and isinstance(value, str)) else text


def _unmarked(cell: Any) -> Any:
    is_marked = isinstance(cell, str) and cell.startswith(_TEXT_MARK) and _needs_mark(cell, is_name=True)
    return cell.removeprefix(_TEXT_MARK) if is_marked else cell


def _typed(sheet: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The numbers, truth values and names that some cells spell. Only an empty cell is missing."""
    text = io.StringIO(sheet.map(str.strip).to_csv(index=False))
    text_keys = [name for name, default in layout.defaults.items() if isinstance(default, str)]
    always_text: Any = dict.fromkeys([_HASH, *_NAME_COLUMNS, *text_keys], str)
    table = pd.read_csv(text, dtype=always_text, keep_default_na=False, na_values=[""], skip_blank_lines=False)
    for name, cells in table.items():
        if not pd.api.types.is_numeric_dtype(cells):
            table[name] = cells.map(_unmarked).astype(cells.dtype)
    return table.set_axis(sheet.index)


def _refusal(path: Path, problem: str) -> SrprError:
    return SrprError(f"Cannot read {path}: {problem}. Mend it, or move it away: a run records its rows again.")


def _rows(path: Path) -> tuple[Rows, str]:
    """Format 1 lets a table of results be in Windows-1252, as a spreadsheet saves it."""
    try:
        return read_rows(path)
    except NotText:
        return read_rows(path, encoding="cp1252")


def _sheet(path: Path) -> pd.DataFrame:
    """The cells as text, under the names in the first line. The index holds each row's line number."""
    try:
        rows, separator = _rows(path) if path.exists() else ({}, ",")
    except (SrprError, OSError) as error:
        raise _refusal(path, str(error).rstrip(".")) from error
    if not rows:
        return pd.DataFrame()
    header = min(rows)
    names = [_unmarked(name.strip()) for name in rows.pop(header)]
    for line, cells in rows.items():
        stray = [cell for name, cell in zip(names, cells, strict=True) if cell.strip() and not name]
        if stray:
            problem = f"line {line} has {stray[0]!r} in a column that line {header} does not name"
            raise _refusal(path, f"{problem}. The column names must come first, with no title above them")
    sheet = pd.DataFrame(list(rows.values()), index=pd.Index(rows), columns=pd.Index(names), dtype=object)
    sheet = _respelled(sheet.drop(columns="", errors="ignore"), (), path)
    return sheet if separator == "," else _with_decimal_points(sheet, path)


def _with_decimal_points(sheet: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A spreadsheet that separates cells with something else may write 87,98 for 87.98."""
    by_mark = {match[1]: match[0] for match in map(_DECIMAL.fullmatch, sheet.to_numpy().ravel()) if match}
    if len(by_mark) > 1:
        raise _refusal(path, f"it has both {by_mark[',']!r} and {by_mark['.']!r}, so its decimal mark is unclear")
    return sheet.map(lambda cell: cell.replace(",", ".") if _DECIMAL.fullmatch(cell) else cell)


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
    if sheet.columns.has_duplicates:
        raise _refusal(path, f"two columns are named {sheet.columns[sheet.columns.duplicated()][0]!r}")
    return sheet


def _existing(path: Path, layout: Layout, columns: Iterable[str] = ()) -> pd.DataFrame:
    """The file's cells, once it is known that its keys tell its rows apart. An exact copy of a row counts once."""
    sheet = _sheet(path)
    if sheet.columns.empty or not layout.keys:
        return sheet
    sheet = _with_defaults(_respelled(sheet, [*layout.keys, *columns], path), layout)
    for key in layout.keys:
        if key not in sheet:
            raise _refusal(path, f"its first line should name the columns, and has no {key!r}")
    table = _typed(sheet, layout).drop_duplicates()
    clashing = table.index[table.duplicated(list(layout.keys))]
    if not clashing.empty:
        raise _refusal(path, f"line {clashing[0]} has the same {', '.join(layout.keys)} as an earlier line")
    return sheet.loc[table.index]


def _check(sheet: pd.DataFrame, layout: Layout, path: Path) -> None:
    """Refuse, by its line, an edit that would make one of srpr's own tables say something else."""
    if layout.measure and layout.measure not in sheet:
        raise _refusal(path, f"its column {layout.measure!r} has been deleted or renamed")
    for name, cells in sheet.items():
        is_key = name in layout.keys
        may_mix = is_key and name not in _NUMBER_KEYS
        spoiled = _spoiled_numbers(cells, may_mix) if name not in (_HASH, *_NAME_COLUMNS) else set()
        retyped = _retyped_names(cells) if is_key else {}
        for line, padded in cells.items():
            cell = padded.strip()
            found = f"line {line} has {padded!r} as its {name}"
            if not cell and (name == layout.measure or is_key) and name not in layout.defaults:
                raise _refusal(path, f"line {line} has no {name}")
            if cell in spoiled:
                raise _refusal(path, f"{found}, where a number such as 1234.5 belongs")
            if name == _HASH and _LIKE_A_NUMBER.fullmatch(cell) and not _WHOLE_HASH.fullmatch(cell):
                raise _refusal(path, f"{found}: a spreadsheet has made a run's hash a number. Import it as text")
            if cell in retyped and not _is_a_users_name(sheet.loc[line], str(name), path):
                raise _refusal(path, f"{found}, which srpr spells {retyped[cell]!r}")


def _spoiled_numbers(cells: pd.Series, may_mix: bool) -> set[str]:
    """A column that is mostly numbers must hold nothing else, unless it may mix names with numbers."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    others = [cell for cell in filled if not _NUMBER.fullmatch(cell)]
    words = [cell for cell in others if cell != _unmarked(cell) or not _LIKE_A_NUMBER.fullmatch(cell)]
    most_words = 0 if may_mix else len(filled) / 2
    return set(others) if len(words) <= most_words else set()


def _retyped_names(cells: pd.Series) -> dict[str, str]:
    """The names that are other spellings of one of srpr's, or of one in the same column, each with that one."""
    names = set(cells.str.strip())
    ours = _OUR_NAMES.get(str(cells.name), ())
    meant = {}
    for name in names:
        plain = without_slips(name)
        if plain.lower() in ours:
            meant[name] = plain.lower()
        elif plain in names:
            meant[name] = plain
    return {name: other for name, other in meant.items() if other != name}


def _is_a_users_name(row: pd.Series, column: str, path: Path) -> bool:
    """A user's own class may be called GT. But srpr makes no slips, and a run's folder spells the names it used."""
    name = str(row[column])
    if column == "profile" or name != without_slips(name):
        return False
    runs = (path.parent / "store").glob("*-seed*")
    return not any(name.lower() in run.name.split("-") for run in runs if run.name.endswith(f"-{row.get(_HASH)}"))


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
        for key in set(layout.keys) - set(_NAME_COLUMNS):
            sheet[key] = sheet[key].replace(_NEEDLESS_DECIMALS, r"\1", regex=True)
    return _typed(sheet, layout).fillna(dict(layout.defaults)).reset_index(drop=True)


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
    new = _with_defaults(_as_cells(rows, layout), layout)
    missing = [key for key in layout.keys if key not in new]
    if missing:
        raise SrprError(f"A row of {path.name} needs the column {missing[0]!r}.")
    old = _existing(path, layout, new.columns)
    if SHIPPED_RUN in old and SHIPPED_RUN not in new:  # or the row that is replaced would hand its mark on, as a note
        new[SHIPPED_RUN] = ""
    sheet = pd.concat([old, new], ignore_index=True)
    table = _typed(sheet.fillna(""), layout)
    sheet = _with_notes(sheet, table, layout.keys)
    if whole_curves and _STEP in layout.keys:
        table = table.loc[~_of_a_replaced_curve(table, layout.keys, first_new=len(old))]
    table = table.loc[~_superseded(table, layout.keys or list(table.columns))]
    if layout.keys:
        table = table.sort_values(list(layout.keys), key=_sortable)
    kept = sheet.loc[table.index].fillna("").map(lambda cell: cell if cell.startswith(_TEXT_MARK) else _cell(cell))
    write(path, kept.rename(columns=_cell).to_csv(index=False))


def _as_cells(rows: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    names = {*layout.keys, *_NAME_COLUMNS} - {_HASH}
    cells = {str(name).strip(): [_cell(value, name in names) for value in values] for name, values in rows.items()}
    return pd.DataFrame(cells, dtype=object)


def _sortable(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_numeric_dtype(column) else column.fillna("").astype(str)
