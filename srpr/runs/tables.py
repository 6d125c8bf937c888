"""The tidy CSV files of an output folder, and of the reference results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from srpr.errors import SrprError, check_choice
from srpr.runs.files import write
from srpr.runs.places import REFERENCE

Row = dict[str, Any]
CELL = ("profile", "encoder", "reasoner", "benchmark", "seed")
KEYS = {  # the columns that name a row of each table
    "table1": CELL,
    "curves": ("profile", "encoder", "reasoner", "task", "seed", "step"),
    "question_kinds": (*CELL, "question", "kind"),
    "held_out": (*CELL, "objects"),
    "follow_ups": ("change", *CELL),
    "search": (*CELL, "learning_rate"),
    "sweeps": (*CELL, "attention", "penalty", "strength"),
    "strengths": (*CELL, "penalty", "strength"),
    "segmentation": ("profile", "scenes", "seed"),
    "probes": ("profile", "scenes", "seed", "factor"),
    "slots": ("profile", "size", "dataset", "matching", "seed"),
    "misses": (*CELL, "missing"),
    "claims": ("number",),
    "extensions": ("extension", *CELL),
    "choices": ("extensions", *CELL),
    "better_slots": ("profile", "scenes", "seed"),
    "rules": CELL,
}


def read(path: Path) -> pd.DataFrame:
    """A table, or an empty one if the file is absent."""
    try:
        table = pd.read_csv(path, dtype={"settings": str}, encoding="utf-8-sig") if path.exists() else pd.DataFrame()
        missing = [key for key in KEYS.get(path.stem, ()) if key not in table] if path.exists() else []
        if missing:
            raise ValueError(f"it has no column {missing[0]!r}")
    except ValueError as error:
        raise SrprError(
            f"Cannot read {path}: {error}. Delete it, and the next run rebuilds it from the store."
        ) from error
    return table


def reference(name: str) -> pd.DataFrame:
    """One of the committed results: "table1", "paper_table1", and so on."""
    check_choice("table", name, sorted(path.stem for path in REFERENCE.glob("*.csv")))
    return read(REFERENCE / f"{name}.csv")


def covers(name: str, rows: pd.DataFrame) -> bool:
    """Whether `rows` have every experiment of the reference table, and enough seeds for an interval."""
    keys = [key for key in KEYS[name] if key not in ("profile", "seed")]
    wanted, found = (table.groupby(keys)["seed"].nunique() for table in (reference(name), rows))
    return bool((found.reindex(wanted.index, fill_value=0) >= wanted.clip(upper=2)).all())


def merge(path: Path, rows: pd.DataFrame) -> None:
    """Add rows to a table, in place of any with the same key. The order of writers leaves no trace."""
    if not rows.empty:
        keys = list(KEYS[path.stem])
        table = pd.concat([read(path), rows]).drop_duplicates(keys, keep="last").sort_values(keys)
        write(path, table.to_csv(index=False, float_format="%.6g"))


def record(out: Path, name: str, rows: Iterable[Row]) -> None:
    """`merge` into a table of an output folder, which other workers may be writing too."""
    check_choice("table", name, KEYS)
    new = pd.DataFrame(list(rows))
    with FileLock(out / "store" / "locks" / name):
        merge(out / f"{name}.csv", new)
