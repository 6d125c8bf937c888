"""An effect over seeds, with its 95% t interval, and the verdict that it gives on a claim."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

VERDICTS = ("fails", "unclear", "holds")


class Effect(NamedTuple):
    """One value a seed. The claim is that it is above zero or, given a `margin`, that it is within ±margin."""

    name: str
    by_seed: pd.Series
    margin: float | None = None

    @property
    def mean(self) -> float:
        return float(np.mean(self.by_seed.dropna().to_numpy()))

    @property
    def interval(self) -> tuple[float, float]:
        """Unbounded if there is only one seed."""
        values = self.by_seed.dropna().to_numpy()
        half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.inf
        return self.mean - float(half), self.mean + float(half)

    @property
    def verdict(self) -> str:
        """It holds if the whole interval agrees with the claim, and fails if none of it does."""
        (low, high), (least, most) = self.interval, (-self.margin, self.margin) if self.margin else (0, np.inf)
        return "holds" if least < low and high < most else "fails" if high < least or low > most else "unclear"


def weakest(effects: Iterable[Effect]) -> Effect:
    """The first part with the worst verdict. A claim of several parts holds only if each does."""
    return min(effects, key=lambda effect: VERDICTS.index(effect.verdict))


def seed_means(rows: pd.DataFrame, measure: str, **which: object) -> pd.Series:
    """Each seed's mean of `measure`, over the rows whose columns have these values, or one of a list of values."""
    for column, wanted in which.items():
        rows = rows.loc[rows[column].isin(wanted if isinstance(wanted, list | tuple) else [wanted])]
    return pd.Series(rows.groupby("seed")[measure].mean())
