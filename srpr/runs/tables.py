"""The tidy CSV files of an output folder, and of the reference results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from srpr.errors import SrprError, check_choice
from srpr.runs.files import write
from srpr.runs.places import REFERENCE
from srpr.runs.result import Result
from srpr.settings import Experiment

Row = dict[str, Any]
_CELL = ("profile", "encoder", "reasoner", "benchmark", "seed")
KEYS = {  # the columns that name a row of each table
    "table1": _CELL,
    "curves": ("profile", "encoder", "reasoner", "task", "seed", "step"),
    "question_kinds": (*_CELL, "question"),
    "held_out": (*_CELL, "objects"),
    "follow_ups": ("change", *_CELL),
    "search": (*_CELL, "learning_rate"),
    "segmentation": ("profile", "scenes", "seed"),
    "probes": ("profile", "scenes", "seed", "factor"),
}
_CURVE_POINTS = 20


def read(path: Path) -> pd.DataFrame:
    """A table, or an empty one if the file is absent."""
    try:
        table = pd.read_csv(path, dtype={"settings": str}, encoding="utf-8-sig") if path.exists() else pd.DataFrame()
        missing = [key for key in KEYS.get(path.stem, ()) if key not in table] if path.exists() else []
        if missing:
            raise ValueError(f"it has no column {missing[0]!r}")
    except ValueError as error:
        raise SrprError(f"Cannot read {path}: {error}. Delete it, and the next run rebuilds it from the store.") from error
    return table


def reference(name: str) -> pd.DataFrame:
    """One of the committed results: "table1", "paper_table1", and so on."""
    check_choice("table", name, sorted(path.stem for path in REFERENCE.glob("*.csv")))
    return read(REFERENCE / f"{name}.csv")


def record(folder: Path, name: str, rows: Iterable[Row]) -> None:
    """Add rows to `folder/name.csv`, in place of any with the same key. The order of writers leaves no trace."""
    check_choice("table", name, KEYS)
    path, keys, new = folder / f"{name}.csv", list(KEYS[name]), pd.DataFrame(list(rows))
    if new.empty:
        return
    with FileLock(folder / "store" / "locks" / path.name):
        table = pd.concat([read(path), new]).drop_duplicates(keys, keep="last").sort_values(keys)
        write(path, table.to_csv(index=False, float_format="%.6g"))


def identity(experiment: Experiment) -> Row:
    """The columns that say which experiment a row is from."""
    return {name: getattr(experiment, name) for name in _CELL} | {"settings": experiment.digest}


def table1_rows(result: Result) -> list[Row]:
    """The cells of Table 1 that a result fills: one, or Sort-of-CLEVR's two."""
    e, metrics = result.experiment, result.metrics
    halves = {f"soc_{half}": f"{half}_" for half in ("nonrelational", "relational")}
    return [
        identity(e)
        | {
            "benchmark": column,
            "accuracy": metrics[f"{half}accuracy"],
            "stage1_accuracy": metrics[f"{half or 'stage1_'}accuracy"],
            "control_accuracy": metrics[f"control_{half}accuracy"],
            "seconds": result.seconds,
        }
        for column, half in (halves if e.benchmark == "soc" else {e.benchmark: ""}).items()
    ]


def curve_rows(result: Result) -> list[Row]:
    """Stage 1's training accuracy, averaged over each twentieth of its steps."""
    settings, curve = result.experiment.stage1(), result.runs[0].curve
    parts = curve.groupby(curve.index * _CURVE_POINTS // len(curve)).agg({"step": "max", "accuracy": "mean"})
    which = {name: getattr(settings, name) for name in ("encoder", "reasoner", "task", "seed")}
    return [
        {"profile": result.experiment.profile, **which, "step": int(step), "accuracy": round(accuracy, 1)}
        for step, accuracy in zip(parts["step"], parts["accuracy"], strict=True)
    ]
