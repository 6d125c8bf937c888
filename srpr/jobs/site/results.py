"""The pages of verdicts and of tables. The reference results and this run's are never mixed."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from srpr.jobs.site.markdown import scrolling
from srpr.paper import table1, table2, tables
from srpr.paper.claims import CENTRAL, CLAIMS
from srpr.paper.claims.claim import NOT_TESTED
from srpr.paper.sentences import seed_count
from srpr.paper.story import REPLICATION, TUNED
from srpr.paper.study import Study, provenance
from srpr.paper.words import remedy_in_words

REFERENCES = {REPLICATION: "Replication", TUNED: "Tuned recipes"}


class Verdict(NamedTuple):
    """A claim's verdict on one set of results, and what it rests on."""

    source: str
    word: str
    grounds: str


class Judged(NamedTuple):
    """A claim with its verdicts."""

    number: int
    text: str
    is_central: bool
    verdicts: list[Verdict]


class Shown(NamedTuple):
    """One table on the page."""

    heading: str
    is_own: bool
    html: Markup
    source: str


def _grounds(row: dict[str, Any]) -> str:
    if row["verdict"] == NOT_TESTED:
        reason = row.get("why_not_tested")
        return f"{reason[0].upper()}{reason[1:]}." if isinstance(reason, str) and reason else ""
    comparison = f"{row['comparison']}: " if isinstance(row.get("comparison"), str) else ""
    interval = f"from {row['low']:+.2f} to {row['high']:+.2f}"
    return f"{comparison}{row['effect']:+.2f} ({row['unit']}), {interval}, over {seed_count([int(row['seeds'])])}."


def judged_claims(own: pd.DataFrame | None = None) -> list[Judged]:
    """Every claim, with the verdict of each reference profile and then of these rows."""
    sources = {heading: tables.reference("claims", profile) for profile, heading in REFERENCES.items()}
    if own is not None:
        sources["This run"] = own
    verdicts: dict[int, list[Verdict]] = {number: [] for number in CLAIMS}
    for source, rows in sources.items():
        for row in rows.to_dict("records"):
            if row["number"] in verdicts:
                verdicts[row["number"]].append(Verdict(source, row["verdict"], _grounds(row)))
    return [Judged(number, claim.text, number in CENTRAL, verdicts[number]) for number, claim in CLAIMS.items()]


def claims_page(study: Study) -> dict[str, Any]:
    """The verdicts, with this run's if it has judged the claims on its own profile."""
    own = study.own_rows("claims")
    return {"claims": judged_claims(own), "has_own": not own.empty}


def _table1(rows: pd.DataFrame) -> pd.DataFrame:
    return table1.as_text(table1.summarise(rows, tables.reference("paper_table1")))


def _table2(rows: pd.DataFrame) -> pd.DataFrame:
    cells = table2.beside_the_paper(rows, tables.reference("paper_table2"))
    names = [
        f"{table2.DATASETS.get(dataset, dataset)}, {size}, by {matching}" for size, dataset, matching in cells.index
    ]
    return cells.set_axis(names).rename(columns={"object_size": "size"})


def _extensions(rows: pd.DataFrame) -> pd.DataFrame:
    rows = table1.named(rows)
    rows["name"] = rows["extension"].map(remedy_in_words) + ", " + rows["model"]
    means = pd.DataFrame(rows.groupby(["name", "column"])[["accuracy", "baseline"]].mean())
    text = means["accuracy"].map("{:.1f}".format) + means["baseline"].map(" ({:.1f})".format)
    columns = [table1.column_title(benchmark) for benchmark in table1.benchmarks_in_order(rows)]
    return pd.DataFrame(text.unstack()).reindex(columns=columns).rename_axis(index=None, columns=None)


class _Table(NamedTuple):
    title: str
    note: str
    lay_out: Callable[[pd.DataFrame], pd.DataFrame]


_TABLES = {
    "table1": _Table("Table 1. Test accuracy in percent", table1.LEGEND, _table1),
    "slots": _Table(
        "Table 2. What the slots hold",
        "Each row names the dataset, the size of Slot Attention, and how slots are matched to objects. Completeness "
        "and disentanglement run from 0 to 1. The other columns say, in percent, how well a property can be read from "
        "a slot. The paper's figures are in brackets.",
        _table2,
    ),
    "extensions": _Table(
        "The paper's proposed remedies",
        "Test accuracy in percent with each remedy, and in brackets without it. The best combination is handed the "
        "game's grid, so its scores are not comparable with the paper's.",
        _extensions,
    ),
}


def _unbroken(cell: str) -> str:
    """A cell that may go on to a second line only before its bracket."""
    return re.sub(r" (?!\()", "\N{NO-BREAK SPACE}", cell.strip())


def _shown(table: _Table, rows: pd.DataFrame, heading: str, is_own: bool) -> Shown:
    cells = table.lay_out(rows).fillna("").map(_unbroken)
    html = cells.to_html(border=0, justify="left")
    return Shown(heading, is_own, scrolling(html), provenance(rows, computed=is_own))


def table_sections(study: Study) -> list[tuple[_Table, list[Shown]]]:
    """Each table, from this run if it has rows of it, and from each reference profile that has."""
    sections = []
    for name, table in _TABLES.items():
        own = study.own_rows(name)
        versions = [] if own.empty else [_shown(table, own, "This run", is_own=True)]
        for profile, heading in REFERENCES.items():
            if name in tables.reference_names(profile):
                versions.append(_shown(table, tables.reference(name, profile), heading, is_own=False))
        sections.append((table, versions))
    return sections
