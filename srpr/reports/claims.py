"""How a claim is judged: the rows that it reads, the comparison's effects, and the verdict that follows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import inf
from typing import Any, NamedTuple, Self

import pandas as pd
from IPython.display import HTML
from matplotlib.figure import Figure

from srpr.beyond.analysis.effects import Effect, seed_means, weakest
from srpr.plots.effects import intervals
from srpr.plots.text import table
from srpr.reports import tables
from srpr.reports.scales import SWEPT
from srpr.reports.study import Study, rows_of
from srpr.reports.table1 import CURRICULA, STUCK_BELOW
from srpr.store.tables import Row

ACCURACY = "points of accuracy"
_NEGLIGIBLE = 2  # points of accuracy
_TABLES = ("table1", "readings", "misses", "sweeps", "slots", "extensions", "tree_scales")


def by_seed(rows: pd.DataFrame, measure: str, **which: Any) -> pd.Series:
    """Each seed's `measure`, in the rows whose columns have these values.

    A tuple of values is averaged over. A seed counts only if it has them all, so that seeds stay comparable.
    """
    if rows.empty:
        return pd.Series(dtype=float)
    choices = [value if isinstance(value, tuple) else (value,) for value in which.values()]
    parts = [seed_means(rows, measure, **dict(zip(which, values, strict=True))) for values in product(*choices)]
    return pd.Series(pd.concat(parts, axis=1).mean(axis=1, skipna=False)).dropna()


@dataclass(frozen=True)
class Evidence:
    """One profile's results. A table that it lacks is empty.

    Args:
        profile: Whose they are.
        tables: By name.
        captions: By name, where each table comes from.
        positions: Whether the sweep is read for the PrediNets that report positions, as Table 1's do.
    """

    profile: str
    tables: Mapping[str, pd.DataFrame]
    captions: Mapping[str, str] = field(default_factory=dict)
    positions: bool = True

    @classmethod
    def of(cls, study: Study, profile: str) -> Self:
        """A profile's rows: the study's own if it has enough of them, and otherwise the committed ones."""
        found, captions = {}, {}
        for name in _TABLES:
            found[name], captions[name] = rows_of(study, name, profile, whole=True)
        return cls(profile, found, captions)

    def __getitem__(self, name: str) -> pd.DataFrame:
        """A table's plain rows. Runs with positions and runs without are never given together."""
        rows = tables.plain(self.tables.get(name, pd.DataFrame()))
        if name != "sweeps":
            return rows
        has_positions = rows["positions"] if "positions" in rows else pd.Series(True, rows.index)
        return rows.loc[has_positions == self.positions]

    def without_positions(self) -> Self:
        """The same, but for the sweep's PrediNets that report their relations alone."""
        return replace(self, positions=False)

    def without_stuck_runs(self) -> Self:
        """The same, less the runs that never learned a curriculum's stage 1, as far as their tables tell."""
        kept = dict(self.tables)
        for name, rows in self.tables.items():
            if "stage1_accuracy" in rows:
                kept[name] = rows.loc[~rows["benchmark"].isin(CURRICULA) | (rows["stage1_accuracy"] >= STUCK_BELOW)]
        return replace(self, tables=kept)

    def sweep_runs(self, benchmark: str = "bc_cp") -> pd.DataFrame:
        """The sweep's rows for one curriculum, of the CNN PrediNet and the SA Slot PrediNet."""
        rows = self["sweeps"]
        if rows.empty:
            return pd.DataFrame(columns=pd.Index([*tables.KEYS["sweeps"], "validation_accuracy"]))
        is_swept = pd.MultiIndex.from_frame(rows.loc[:, ["encoder", "reasoner"]]).isin(SWEPT)
        return rows.loc[is_swept & (rows["benchmark"] == benchmark)]

    def swept(
        self,
        measure: str,
        encoders: str | tuple[str, ...],
        attention: str = "softmax",
        penalty: str = "none",
        benchmark: str = "bc_cp",
        highest: str = "strength",
        up_to: float = inf,
    ) -> pd.Series:
        """Each seed's `measure` under one prior, averaged over the encoders.

        Where a model has several strengths of the penalty, it takes the one at which the column `highest` is highest.
        Strengths above `up_to` are left out.
        """
        rows = self.sweep_runs(benchmark)
        if measure not in rows:
            return pd.Series(dtype=float)
        rows = rows.loc[(rows["attention"] == attention) & (rows["penalty"] == penalty) & (rows["strength"] <= up_to)]
        score = rows.groupby(["encoder", "strength"])[highest].transform("mean")
        is_chosen = score == score.groupby(rows["encoder"]).transform("max")
        return by_seed(rows.loc[is_chosen], measure, encoder=encoders)


class Finding(NamedTuple):
    """What a comparison finds.

    Args:
        effects: The parts that decide the verdict.
        unit: Of the effects.
        aside: Other effects, for context.
        lacks: What these models lack that the claim needs, if anything. The claim is then not tested.
    """

    effects: Sequence[Effect]
    unit: str = ACCURACY
    aside: Sequence[Effect] = ()
    lacks: str = ""

    @property
    def why_not_tested(self) -> str:
        """It is empty if the claim was tested."""
        fewest = min(len(effect.independent) for effect in self.effects)
        if fewest == 0:
            return "the runs that it needs have not been made"
        return self.lacks or ("one seed gives no interval" if fewest == 1 else "")

    @property
    def deciding(self) -> Effect:
        """Of the parts with the worst verdict, the one whose mean favours the claim least."""
        return weakest(sorted(self.effects, key=lambda part: -abs(part.mean) if part.margin else part.mean))

    @property
    def verdict(self) -> str:
        """That of its deciding part, or "not tested". An unclear gain in accuracy is "absent" if it is negligible."""
        if self.why_not_tested:
            return "not tested"
        part = self.deciding
        is_negligible = self.unit == ACCURACY and max(map(abs, part.interval)) < _NEGLIGIBLE
        return "absent" if part.verdict == "unclear" and is_negligible else part.verdict


def _measured(effects: Iterable[Effect], label: str = "") -> list[Effect]:
    return [effect._replace(name=label + effect.name) for effect in effects if len(effect.independent)]


def _numbers(effect: Effect | None) -> Row:
    """An effect with its interval, as far as its seeds give them."""
    if effect is None or not len(effect.independent):
        return {"effect": None, "low": None, "high": None, "seeds": 0}
    seeds = len(effect.independent)
    low, high = effect.interval if seeds > 1 else (None, None)
    return {"effect": effect.mean, "low": low, "high": high, "seeds": seeds}


@dataclass(frozen=True)
class Claim:
    """One of the paper's claims, and how it is tested.

    Args:
        number: Its place in the paper's order.
        text: What the paper says, in our words.
        compare: The comparison.
        table: The table that this mainly reads.
        filter: Which of its rows, in words.
        pooling: What is averaged before the seeds are compared, in words.
        confidence: Of its intervals.
        section: Of the paper.
    """

    number: int
    text: str
    compare: Callable[[Evidence], Finding]
    table: str
    filter: str
    pooling: str
    confidence: float = 0.95
    section: str = ""

    def finding(self, evidence: Evidence) -> Finding:
        """What the comparison finds, with intervals of this claim's confidence."""
        found = self.compare(evidence)
        effects = [effect._replace(confidence=self.confidence) for effect in found.effects]
        aside = [effect._replace(confidence=self.confidence) for effect in found.aside]
        return found._replace(effects=effects, aside=aside)

    def row(self, evidence: Evidence) -> Row:
        """Its row of claims.csv: the verdict, its weakest part, and that part without the stuck runs."""
        found = self.finding(evidence)
        deciding = found.deciding if all(len(effect.independent) for effect in found.effects) else None
        row = {"profile": evidence.profile, "number": self.number, "claim": f"C{self.number}", "text": self.text}
        row |= {"section": self.section, "verdict": found.verdict, "why_not_tested": found.why_not_tested}
        row |= {"unit": found.unit, "comparison": deciding and deciding.name, "margin": deciding and deciding.margin}
        row |= _numbers(deciding) | {"confidence": self.confidence}
        row |= {"table": self.table, "filter": self.filter, "pooling": self.pooling}
        row["uncorrected_verdict"] = self.compare(evidence).verdict

        learned = self.finding(evidence.without_stuck_runs())
        same_part = next((part for part in learned.effects if part.name == row["comparison"]), None)
        row["learned_verdict"] = learned.verdict
        row |= {f"learned_{name}": value for name, value in _numbers(same_part).items()}
        if self.table == "sweeps":
            row["verdict_without_positions"] = self.finding(evidence.without_positions()).verdict
        return row

    def context(self, evidence: Evidence) -> list[Effect]:
        """The effects that decide nothing: those aside, and the claim's parts without stuck runs or positions."""
        found = self.finding(evidence)
        learned = zip(found.effects, self.finding(evidence.without_stuck_runs()).effects, strict=True)
        with_fewer_seeds = [new for old, new in learned if new.by_seed.count() < old.by_seed.count()]
        without = self.finding(evidence.without_positions()).effects if self.table == "sweeps" else []
        varied = _measured(with_fewer_seeds, "no stuck runs: ") + _measured(without, "no positions: ")
        return _measured(found.aside) + varied

    def parts(self, evidence: Evidence) -> pd.DataFrame:
        """Each deciding part's numbers and verdict, with the independent seeds that would settle an unclear one."""
        parts = {}
        for effect in _measured(self.finding(evidence).effects):
            needed = (effect.seeds_to_settle or "over 10,000") if effect.verdict == "unclear" else ""
            parts[effect.name] = _numbers(effect) | {"verdict": effect.verdict, "seeds to settle it": needed}
        return pd.DataFrame.from_dict(parts, orient="index")

    def report(self, evidence: Evidence) -> HTML:
        """A table of the deciding parts and their context, with the verdict in its caption."""
        found = self.finding(evidence)
        context = pd.DataFrame.from_dict({part.name: _numbers(part) for part in self.context(evidence)}, orient="index")
        effects = pd.concat({"decides": self.parts(evidence).astype(object), "context": context})
        verdict = ", as ".join(filter(None, [found.verdict, found.why_not_tested]))
        averaged = "" if self.pooling == "nothing" else f" Averaged: {self.pooling}."
        method = f"In {found.unit}. Runs: {self.filter}.{averaged} {evidence.captions[self.table]}"
        return table(effects, f"Verdict on C{self.number}: {verdict}.\n{method}", digits=2)

    def figure(self, evidences: Sequence[Evidence]) -> Figure | None:
        """The deciding effects in thick bars, and their context in thin ones. It is None if nothing was measured."""
        thick = []
        thin = []
        for evidence in evidences:
            label = f"{evidence.profile}: " if len(evidences) > 1 else ""
            thick += _measured(self.finding(evidence).effects, label)
            thin += _measured(self.context(evidence), label)
        return intervals(thick, self.finding(evidences[0]).unit, thin) if thick or thin else None
