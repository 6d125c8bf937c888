"""A table of runs, summarised over seeds."""

import unicodedata
from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from srpr.beyond.analysis.effects import Effect
from srpr.checks.errors import SrprError, check_choice

COLUMNS = ("mean", "low", "high", "seeds")
SHIPPED_RUN = "shipped_run"  # the column that is True in a row from a shipped run. Most tables lack it
_SHIPPED_MARK = r"\textsuperscript{\dag}"
_SHIPPED_NOTE = "rests on runs that ship with srpr"
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"  # those that LaTeX has a command for
_SYMBOLS = {
    "≥": "geq",
    "≤": "leq",
    "≠": "neq",
    "≈": "approx",
    "±": "pm",
    "×": "times",
    "·": "cdot",
    "∞": "infty",
    "→": "rightarrow",
    "←": "leftarrow",
    "↔": "leftrightarrow",
    "ℓ": "ell",
}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, LaTeX would read either of these two as an option
    "*": "{*}",
    "−": "$-$",
    "°": r"$^\circ$",
}
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}
_READ_AS_THEY_ARE = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿŒœŁłČčŠšŽž–—‘’“”"


def summary(table: pd.DataFrame, by: str | Sequence[str] = (), measure: str = "accuracy") -> pd.DataFrame:
    """One row for each group: the `mean` over seeds, its 95% t interval from `low` to `high`, and the `seeds`.

    Rows that share a group and a seed are averaged first, so they do not narrow the interval. One seed gives none.
    If any row is from a shipped run, the column `shipped_run` marks the groups that rest on one.

    Args:
        table: As `srpr.run_many` returns it, or any table with a `seed` column.
        by: The columns that name a group.
        measure: The column to summarise.
    """
    columns = [by] if isinstance(by, str) else list(by)
    for column in [*columns, measure, "seed"]:
        check_choice("column", column, table.columns)
    if not pd.api.types.is_numeric_dtype(table[measure]):
        raise SrprError(f"The column {measure!r} does not hold numbers.")
    groups = table.groupby(columns, dropna=False, sort=False) if columns else [((), table)]
    rows = []
    shipped = []
    for names, group in groups:
        effect = Effect(measure, pd.Series(group.groupby("seed")[measure].mean()))
        seeds = int(effect.by_seed.count())
        low, high = effect.interval if seeds > 1 else (np.nan, np.nan)
        rows.append([*cast(tuple, names), effect.by_seed.mean(), low, high, seeds])
        shipped.append(SHIPPED_RUN in group and bool(group[SHIPPED_RUN].isin([True]).any()))
    summarised = pd.DataFrame(rows, columns=pd.Index([*columns, *COLUMNS]))
    if any(shipped):
        summarised[SHIPPED_RUN] = shipped
    return summarised


def _typeset(character: str) -> str:
    """One character, for LaTeX with no package. One that its fonts lack is given by its number."""
    if character in _LATEX:
        return _LATEX[character]
    if character in _SYMBOLS:
        return f"$\\{_SYMBOLS[character]}$"
    if character in _GREEK:
        letter = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{letter.title() if character.isupper() else letter}$"
    if (character.isascii() and character.isprintable()) or character in _READ_AS_THEY_ARE:
        return character
    kind, _, plain = unicodedata.decomposition(character).partition(" ")
    if kind in _SCRIPTS and " " not in plain:
        return f"\\{_SCRIPTS[kind]}{{{_typeset(chr(int(plain, 16)))}}}"
    return rf"\texttt{{U+{ord(character):04X}}}"


def _escaped(value: object) -> str:
    text = "" if value is None or value is np.nan else " ".join(str(value).split())
    return "".join(map(_typeset, unicodedata.normalize("NFC", text)))


def to_latex(summarised: pd.DataFrame, digits: int = 1) -> str:
    """A summary as a `tabular` that needs no package. A dagger marks a mean that rests on a shipped run.

    Args:
        summarised: What `summary` returned.
        digits: How many to show after the point.
    """
    for column in COLUMNS:
        check_choice("column", column, summarised.columns)
    names = [column for column in summarised.columns if column not in (*COLUMNS, SHIPPED_RUN)]
    lines = [[*map(_escaped, names), "mean", r"95\% interval", "seeds"]]
    for row in summarised.to_dict("records"):
        interval = "--" if pd.isna(row["low"]) else f"$[{row['low']:.{digits}f}, {row['high']:.{digits}f}]$"
        labels = [_escaped(row[name]) for name in names]
        mark = _SHIPPED_MARK if row.get(SHIPPED_RUN) is True else ""
        lines.append([*labels, f"${row['mean']:.{digits}f}${mark}", interval, str(row["seeds"])])
    header, *body = (" & ".join(line) + r" \\" for line in lines)
    start = rf"\begin{{tabular}}{{{'l' * len(names)}rrr}}"
    note = rf"\multicolumn{{{len(lines[0])}}}{{l}}{{{_SHIPPED_MARK} {_SHIPPED_NOTE}}} \\"
    notes = [note] if any(_SHIPPED_MARK in line for line in body) else []
    return "\n".join([start, r"\hline", header, r"\hline", *body, r"\hline", *notes, r"\end{tabular}", ""])
