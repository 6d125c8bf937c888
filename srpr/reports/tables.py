"""The tables of an output folder, and the reference results, which have the same form."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from srpr.beyond.analysis.summary import SHIPPED_RUN
from srpr.checks.errors import SrprError, check_choice
from srpr.reports.table1 import CODE
from srpr.store.files import locked
from srpr.store.places import REFERENCE
from srpr.store.tables import VARIANT, Layout, Row, merge_rows, read_table

CELL = ("profile", "encoder", "reasoner", "benchmark", "seed")
KEYS = {  # the columns that name a row of each table
    "table1": (*CELL, VARIANT, CODE),
    "curves": ("profile", "encoder", "reasoner", "task", "seed", VARIANT, CODE, "step"),
    "question_kinds": (*CELL, VARIANT, CODE, "question", "kind"),
    "held_out": (*CELL, VARIANT, CODE, "objects"),
    "cue_use": (*CELL, VARIANT, CODE, "task", "cue"),
    "colour_questions": (*CELL, VARIANT),
    "readings": (*CELL, "reading"),
    "oracle": ("profile", "units", "seed"),
    "shortcuts": ("task", "cue"),
    "follow_ups": ("change", *CELL),
    "search": (*CELL, "learning_rate"),
    "sweeps": (*CELL, VARIANT, CODE, "positions", "attention", "penalty", "strength"),
    "strengths": (*CELL, "positions", "penalty", "strength"),
    "refits": (*CELL, "positions", "scenes", "refit"),
    "tree_scales": ("profile", "relation", "seed"),
    "equal_work": CELL,
    "segmentation": ("profile", "scenes", "seed"),
    "random_starts": ("profile", "scenes", "seed"),
    "probes": ("profile", "scenes", "seed", "factor"),
    "slots": ("profile", "size", "dataset", "matching", "seed"),
    "misses": (*CELL, VARIANT, "missing"),
    "peaks": ("profile", "seed", "step"),
    "claims": ("number",),
    "extensions": ("extension", *CELL, VARIANT),
    "choices": ("extensions", *CELL),
    "better_slots": ("profile", "scenes", "seed"),
    "rules": CELL,
    "general": ("profile", "encoder", "reasoner", "benchmark", "layout", "objects", "seed"),
    "discovery": ("profile", "model", "dataset", "seed"),
    "art": ("profile", "task", "encoder", "reasoner", "seed"),
    "art_sparsity": ("profile", "task", "reasoner", "prior", "seed"),
    "learned_rules": ("dataset", "problem", "model", "examples", "seed"),
    "photographs": ("profile", "model", "seed"),
    "each_photograph": ("profile", "model", "seed", "photograph"),
}
_MEASURES = dict.fromkeys(KEYS, "accuracy") | {  # the column that each table's rows are there to give
    **dict.fromkeys(["better_slots", "discovery", "random_starts", "segmentation"], "fg_ari"),
    **dict.fromkeys(["each_photograph", "photographs"], "fg_ari"),
    **dict.fromkeys(["probes", "search"], "score"),
    **dict.fromkeys(["claims", "peaks", "shortcuts", "tree_scales"]),
    "choices": "validation_accuracy",
    "refits": "delta_br",
    "rules": "rules_accuracy",
    "slots": "disentanglement",
    "strengths": "large_weights",
}
_DEFAULTS = {VARIANT: "", CODE: "", "positions": True}
REFERENCE_FOLDERS = {"cpu": REFERENCE, "faithful": REFERENCE / "faithful"}


def _layout(name: str, keys: Sequence[str] = ()) -> Layout:
    keys = KEYS.get(name, keys)
    defaults = {key: default for key, default in _DEFAULTS.items() if key in keys}
    return Layout(tuple(keys), defaults, _MEASURES.get(name))


def table_path(out: Path, name: str) -> Path:
    """The file of a table, which a user may have named."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,59}", name):
        raise SrprError(f"A table's name is made of letters, digits, spaces, '_', '.' and '-', and {name!r} is not.")
    return out / f"{name}.csv"


def read(path: Path) -> pd.DataFrame:
    """A table, or an empty one if the file is absent."""
    return read_table(path, _layout(path.stem))


def reference_names(profile: str) -> list[str]:
    """The tables that are committed for a profile."""
    folder = REFERENCE_FOLDERS.get(profile)
    return sorted(path.stem for path in folder.glob("*.csv")) if folder else []


def reference(name: str, profile: str = "cpu") -> pd.DataFrame:
    """One of the committed results.

    Args:
        name: "table1", "sweeps", "paper_table1", and so on. docs/formats.md lists them.
        profile: "faithful" is the replication, and "cpu" has short runs.
    """
    check_choice("profile with reference results", profile, REFERENCE_FOLDERS)
    check_choice("table", name, reference_names(profile))
    return read(REFERENCE_FOLDERS[profile] / f"{name}.csv")


def plain(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that are no variant."""
    return rows.loc[rows[VARIANT] == ""] if VARIANT in rows else rows


def is_shipped(rows: pd.DataFrame) -> pd.Series:
    """Whether each row rests on a shipped run."""
    marks = rows.loc[:, SHIPPED_RUN] if SHIPPED_RUN in rows else pd.Series(False, rows.index)
    return marks.isin([True])


def covers(name: str, rows: pd.DataFrame, profile: str = "cpu") -> bool:
    """Whether `rows` have every experiment of the reference table, and enough seeds for an interval."""
    keys = [key for key in KEYS[name] if key not in ("profile", "seed")]
    wanted, found = (table.groupby(keys)["seed"].nunique() for table in (reference(name, profile), rows))
    return bool((found.reindex(wanted.index, fill_value=0) >= wanted.clip(upper=2)).all())


def merge(path: Path, rows: pd.DataFrame) -> None:
    """Add rows to a table, in place of any with the same key. A curve replaces all of the old curve."""
    merge_rows(path, rows, _layout(path.stem), whole_curves=True)


def record(out: Path, name: str, rows: Iterable[Row], keys: Sequence[str] = (), whole_curves: bool = False) -> None:
    """Add rows to a table of an output folder, which other workers may be writing too. `keys` are for a user's."""
    path = table_path(out, name)
    new = pd.DataFrame(list(rows))
    with locked(out / "store" / "locks" / name):
        merge_rows(path, new, _layout(name, keys), whole_curves)
