"""An effect over seeds, with its t interval, and the verdict that it gives on a claim."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.special import stdtrit

from srpr.checks.errors import SrprError

VERDICTS = ("fails", "unclear", "holds")  # from worst to best
_MOST_SEEDS = 10_000


class Effect(NamedTuple):
    """One value per seed. The claim is that it is above zero or, given a `margin`, that it is within ±margin.

    Args:
        name: What was compared.
        by_seed: The values.
        margin: For a claim that the effect is little.
        clusters: Each seed's pretraining, where several share one. Those seeds are averaged, and count as one.
        confidence: Of the interval.
        bound: The effect cannot lie outside ±bound, and so neither does its interval.
    """

    name: str
    by_seed: pd.Series
    margin: float | None = None
    clusters: pd.Series | None = None
    confidence: float = 0.95
    bound: float = np.inf

    @property
    def independent(self) -> Float[np.ndarray, " clusters"]:
        """The values that the interval rests on: one for each cluster, or else for each seed."""
        values = self.by_seed.dropna()
        if self.clusters is None:
            return values.to_numpy(float)
        return np.asarray(values.groupby(self.clusters).mean(), float)

    @property
    def mean(self) -> float:
        return float(np.mean(self.independent))

    def interval_from(self, n: int) -> tuple[float, float]:
        """The t interval that `n` independent values would give, if they had this mean and this spread."""
        half_width = np.inf
        if len(self.independent) > 1:
            t = stdtrit(n - 1, (1 + self.confidence) / 2)  # the quantile of Student's t
            half_width = float(t * np.std(self.independent, ddof=1) / np.sqrt(n))
        return max(self.mean - half_width, -self.bound), min(self.mean + half_width, self.bound)

    @property
    def interval(self) -> tuple[float, float]:
        """The interval of the mean. It is unbounded if there is only one seed."""
        return self.interval_from(len(self.independent))

    def verdict_on(self, low: float, high: float) -> str:
        """The claim holds if the whole interval agrees with it, and fails if none of it does."""
        least, most = (-self.margin, self.margin) if self.margin else (0, np.inf)
        if least < low and high < most:
            return "holds"
        if high < least or low > most:
            return "fails"
        return "unclear"

    @property
    def verdict(self) -> str:
        """One of "holds", "fails" and "unclear"."""
        return self.verdict_on(*self.interval)

    @property
    def seeds_to_settle(self) -> int | None:
        """How many independent seeds would give a clear verdict at this mean and spread, if 10,000 or fewer would."""

        def is_settled(n: int) -> bool:
            return self.verdict_on(*self.interval_from(n)) != "unclear"

        seeds = range(2, _MOST_SEEDS + 1)
        return seeds[bisect_left(seeds, True, key=is_settled)] if is_settled(_MOST_SEEDS) else None


def weakest(effects: Iterable[Effect]) -> Effect:
    """The first part with the worst verdict. A claim of several parts holds only if each does."""
    return min(effects, key=lambda effect: VERDICTS.index(effect.verdict))


def check_columns(rows: pd.DataFrame, columns: Iterable[str]) -> None:
    """Refuse rows that lack a column which is about to be read."""
    for column in columns:
        if column not in rows:
            found = ", ".join(map(str, rows.columns))
            raise SrprError(f"The rows have no column {column!r}. Was it deleted from their table? They have: {found}.")


def seed_means(rows: pd.DataFrame, measure: str, **which: object) -> pd.Series:
    """Each seed's mean of `measure`, over the rows whose columns have these values, or one of a list of values."""
    check_columns(rows, [measure, *which])
    is_wanted = np.ones(len(rows), bool)
    for column, wanted in which.items():
        choices = wanted if isinstance(wanted, list | tuple) else [wanted]
        is_wanted &= rows[column].isin(choices).to_numpy()
    return pd.Series(rows[measure].loc[is_wanted].groupby(rows["seed"].loc[is_wanted]).mean())
