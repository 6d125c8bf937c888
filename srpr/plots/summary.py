"""Any table of runs as a figure: a dot for each seed, and an interval for each group."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from srpr.beyond.analysis.summary import summary
from srpr.plots.style import PALETTE, panels, plain_text

_GROUP_WIDTH = 0.6  # of the space between two ticks
_DOT_SHIFT = 0.05


def _where(column: pd.Series, value: Any) -> pd.Series:
    """Which cells hold a value, which may be a tuple, or missing."""
    is_missing = value is None or value != value
    return column.isna() if is_missing else column.map(lambda found: found == value)


def plot_summary(table: pd.DataFrame, x: str, colour: str | None = None, measure: str = "accuracy") -> Figure:
    """Each group's seeds, mean and 95% interval. Beside an accuracy stands its control, if the table has that.

    Args:
        table: As `srpr.run_many` returns it.
        x: The column whose values run along the axis.
        colour: A column whose values each get a colour.
        measure: The column to draw.
    """
    groups = summary(table, [x, colour] if colour else [x], measure)
    ticks = list(groups[x].drop_duplicates())
    series = list(groups[colour].drop_duplicates()) if colour else [None]
    control = "control_accuracy" if measure == "accuracy" and "control_accuracy" in table else None
    figure, ((axis,),) = panels(1, 1, (max(5.5, 3 + 0.35 * len(groups)), 3.4))

    legend = {}
    for number, name in enumerate(series):
        ink = PALETTE[number % len(PALETTE)]
        rows = table.loc[_where(pd.Series(table[colour]), name)] if colour else table
        offset = _GROUP_WIDTH * ((number + 0.5) / len(series) - 0.5)
        for tick, value in enumerate(ticks):
            own = rows.loc[_where(pd.Series(rows[x]), value)]
            if own.empty:
                continue
            mean, low, high = summary(own, measure=measure).loc[0, ["mean", "low", "high"]]
            seeds = own.groupby("seed")[measure].mean()
            axis.plot(np.full(len(seeds), tick + offset + _DOT_SHIFT), seeds, ".", color=ink, alpha=0.6)
            axis.vlines(tick + offset, low, high, color=ink)
            axis.plot(tick + offset, mean, "s", color=ink)
            if control:
                axis.plot(tick + offset, own[control].mean(), "x", color="0.3")
        if colour:
            legend[plain_text(f"{colour}: {name}")] = Line2D([], [], marker="s", color=ink)
    legend["one seed"] = Line2D([], [], marker=".", linestyle="", color="0.5")
    legend["mean, 95% interval"] = Line2D([], [], marker="s", color="0.5")
    if control:
        legend["control"] = Line2D([], [], marker="x", linestyle="", color="0.3")

    axis.set_xticks(range(len(ticks)), [plain_text(str(value)) for value in ticks])
    label = "test accuracy (%)" if measure == "accuracy" else plain_text(measure)
    axis.set(xlabel=plain_text(x), ylabel=label, xlim=(-0.5, len(ticks) - 0.5))
    figure.legend(legend.values(), legend.keys(), loc="outside right upper")
    return figure
