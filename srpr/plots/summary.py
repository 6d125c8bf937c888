"""Any table of runs as a figure: a dot for each seed, and an interval for each group."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from srpr.beyond.analysis.summary import summary
from srpr.plots.style import PALETTE, panels, plain_text

_GROUP_WIDTH = 0.6  # of the space between two ticks
_PLACE = "place on the axis"  # a column that is added to the table
_LOG_FROM = 10  # times, by which the largest number on the axis passes the smallest


def plot_summary(table: pd.DataFrame, x: str, colour: str | None = None, measure: str = "accuracy") -> Figure:
    """Each group's seeds, mean and 95% interval. Beside an accuracy stands its control, if the table has that.

    Args:
        table: As `srpr.run_many` returns it.
        x: The column whose values run along the axis. If they are numbers, the means are joined in a curve.
        colour: A column whose values each get a colour.
        measure: The column to draw.
    """
    groups = summary(table, [x, colour] if colour else [x], measure)
    has_control = measure == "accuracy" and "control_accuracy" in table
    is_curve = table[x].dtype.kind in "iuf" and all(table[x].notna())
    table = table.assign(**{_PLACE: table[x] if is_curve else table.groupby(x, dropna=False, sort=False).ngroup()})
    series = list(table.groupby(colour, dropna=False, sort=False)) if colour else [(None, table)]
    figure, ((axis,),) = panels(1, 1, (max(5.5, 3 + 0.35 * len(groups)), 3.4))

    legend = {}
    for number, (name, rows) in enumerate(series):
        ink = PALETTE[number % len(PALETTE)]
        offset = 0 if is_curve else _GROUP_WIDTH * ((number + 0.5) / len(series) - 0.5)
        means = summary(rows, _PLACE, measure).sort_values(_PLACE)
        places = means[_PLACE] + offset
        axis.vlines(places, means["low"], means["high"], color=ink)
        axis.plot(places, means["mean"], "s-" if is_curve else "s", color=ink, markerfacecolor="white")
        seeds = pd.Series(rows.groupby([_PLACE, "seed"])[measure].mean())
        axis.plot(seeds.index.get_level_values(_PLACE) + offset, seeds, ".", color=ink, alpha=0.6)
        if has_control:
            axis.plot(places, rows.groupby(_PLACE)["control_accuracy"].mean(), "x", color="0.3")
        if colour:
            legend[plain_text(f"{colour}: {name}")] = Line2D([], [], marker="s", color=ink)
    legend["one seed"] = Line2D([], [], marker=".", linestyle="", color="0.5")
    legend["mean, 95% interval"] = Line2D([], [], marker="s", color="0.5", markerfacecolor="white")
    if has_control:
        legend["control"] = Line2D([], [], marker="x", linestyle="", color="0.3")

    ticks = table.drop_duplicates(_PLACE)
    if not is_curve:
        axis.set_xlim(-0.5, len(ticks) - 0.5)
    elif 0 < _LOG_FROM * min(table[x]) <= max(table[x]):
        axis.set_xscale("log")
        axis.minorticks_off()
    axis.set_xticks(ticks[_PLACE], [plain_text(str(value)) for value in ticks[x]])
    label = "test accuracy (%)" if measure == "accuracy" else plain_text(measure)
    axis.set(xlabel=plain_text(x), ylabel=label)
    figure.legend(legend.values(), legend.keys(), loc="outside right upper")
    return figure
