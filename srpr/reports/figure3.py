"""The paper's Figure 3, for any runs. Colour is the model, the marker is the attention rule, and a dot is a seed."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from srpr.checks.errors import SrprError, check_choice
from srpr.plots.style import WIDEST, panels, plain_text
from srpr.reports.figures import CHANCE_LINE, COLOURS, add_legend
from srpr.reports.scales import NOISE, ONE_FEATURE, untrained_name
from srpr.reports.table1 import CHANCE, benchmarks_in_order, column_title, models_in_order, named

MEASURES = {
    "accuracy": "test accuracy (%)",
    "delta_br": "ΔBR (points)",
    "feature_entropy": "feature entropy (nats)",
    "tree_complexity": "tree complexity (nodes)",
    "sparsity_gap": "sparsity gap (points)",
}
FIGURE_3 = ("accuracy", "delta_br", "feature_entropy", "tree_complexity")  # the paper's four measures
_LABELS = MEASURES | {"delta_hard": "loss from hard attention\n(points)"}
_PENALTIES = {"none": "none", "l1": "L1", "entropy": "entropy"}
_MARKERS = {"softmax": "o", "sparsemax": "s", "gumbel": "^"}
_OTHER_MARKERS = "DvP*X"
_RULES_WIDTH = 0.78  # of the room for one penalty setting, which its attention rules share
_RING = {"marker": "o", "linestyle": "", "markerfacecolor": "none", "color": "black", "markersize": 8}
_SCALE_LINES = {
    "untrained": {"color": "0.25", "linestyle": "--", "linewidth": 0.9},
    ONE_FEATURE: {"color": "#6a3d9a", "linestyle": "-.", "linewidth": 0.9},
    NOISE: {"color": "#8b1a1a", "linestyle": "-", "linewidth": 0.9},
}

Setting = tuple[str, float]  # a penalty and its strength


def _together(rows: pd.DataFrame, ringed: pd.DataFrame | None) -> pd.DataFrame:
    """Both sets of rows with their models' names, and a column that says which are ringed."""
    shared = rows.attrs.get("shared", {})  # the settings that do not vary in a table from `run_many`
    rows = rows.assign(**shared, is_ringed=False)
    if ringed is not None and not ringed.empty:
        rows = pd.concat([rows, ringed.assign(is_ringed=True)])
    return named(rows.reset_index(drop=True)).astype({"strength": float})


def _settings(rows: pd.DataFrame) -> list[Setting]:
    """The penalty settings that the rows have, each penalty from its weakest to its strongest."""
    penalties = list(dict.fromkeys([*_PENALTIES, *sorted(rows["penalty"])]))
    found = set(zip(rows["penalty"], rows["strength"], strict=True))
    return sorted(found, key=lambda setting: (penalties.index(setting[0]), setting[1]))


def _placed(rows: pd.DataFrame, settings: list[Setting], rules: list[str]) -> pd.DataFrame:
    """The rows with an x: the place of the penalty setting, and around it those of that setting's attention rules."""
    places = np.array([settings.index(setting) for setting in zip(rows["penalty"], rows["strength"], strict=True)])
    ranks = rows["attention"].map(rules.index).groupby(places).rank(method="dense")
    counts = np.asarray(ranks.groupby(places).transform("max"))
    from_middle = ranks - (counts + 1) / 2
    return rows.assign(x=places + from_middle * _RULES_WIDTH / len(rules))


def _dots(axis: Axes, rows: pd.DataFrame, measure: str, markers: Mapping[str, str], colour: str) -> None:
    """A dot for each row, or a ring if it is ringed."""
    for rule, marker in markers.items():
        own = rows.loc[(rows["attention"] == rule) & ~rows["is_ringed"]]
        axis.plot(own["x"], own[measure], marker, color=colour, markersize=4.5, markeredgewidth=0, alpha=0.75)
    rings = rows.loc[rows["is_ringed"]]
    axis.plot(rings["x"], rings[measure], **_RING)


def _scale_of(scales: pd.DataFrame | None, model: tuple[str, str], measure: str) -> dict[str, float]:
    """The levels that give one measure of one model a scale, by the keys of `_SCALE_LINES`."""
    if scales is None or measure not in scales:
        return {}
    names = {"untrained": untrained_name(*model), ONE_FEATURE: ONE_FEATURE, NOISE: NOISE}
    return {kind: scales.at[name, measure] for kind, name in names.items() if name in scales.index}


def by_prior(
    rows: pd.DataFrame,
    benchmark: str,
    measures: Sequence[str] = tuple(MEASURES),
    ringed: pd.DataFrame | None = None,
    scales: pd.DataFrame | None = None,
) -> Figure:
    """A column of panels for each model or variant, and a row for each measure.

    Args:
        rows: Of the sweep, or from `run_many(..., sparsity=True)`, with any models and priors.
        benchmark: Whose rows to draw.
        measures: Columns of the rows.
        ringed: Other rows, to set over them as rings.
        scales: What `tree_scales` returns, to draw as levels.
    """
    rows = _together(rows, ringed)
    if benchmark not in set(rows["benchmark"]):
        raise SrprError(f"No row is of {benchmark!r}. These rows have {', '.join(benchmarks_in_order(rows))}.")
    for measure in measures:
        check_choice("measure", measure, list(rows.select_dtypes("number").columns))
    rows = rows.loc[rows["benchmark"] == benchmark]
    if rows.duplicated(["model", "attention", "penalty", "strength", "seed", "is_ringed"]).any():
        raise SrprError("Some rows differ in more than their model, prior and seed. Draw one such setting at a time.")
    models = models_in_order(rows)
    rules = [rule for rule in _MARKERS if rule in set(rows["attention"])]
    custom = sorted(set(rows["attention"]) - set(rules))
    markers = {rule: _MARKERS[rule] for rule in rules} | dict(zip(custom, cycle(_OTHER_MARKERS), strict=False))

    width = max(WIDEST, 0.6 + max(3, 0.45 * len(_settings(rows))) * len(models))
    figure, axes = panels(len(measures), len(models), (width, 1.4 + 1.7 * len(measures)), sharex="col", sharey="row")
    legend = {rule: Line2D([], [], marker=marker, linestyle="", color="0.4") for rule, marker in markers.items()}
    if rows["is_ringed"].to_numpy().any():
        legend["this run"] = Line2D([], [], **_RING)
    legend["mean over seeds"] = Line2D([], [], marker="_", linestyle="", color="black", markersize=9)
    for column, (name, model) in zip(axes.T, models.items(), strict=True):
        settings = _settings(rows.loc[rows["model"] == name])
        own = _placed(rows.loc[rows["model"] == name], settings, list(markers))
        for axis, measure in zip(column, measures, strict=True):
            for shaded in range(1, len(settings), 2):
                axis.axvspan(shaded - 0.5, shaded + 0.5, color="0.95", linewidth=0)
            _dots(axis, own, measure, markers, COLOURS[model])
            axis.plot(own.loc[~own["is_ringed"]].groupby("x")[measure].mean(), "_", color="black", markersize=7)
            if measure == "accuracy" and benchmark in CHANCE:
                legend["chance"] = axis.axhline(CHANCE[benchmark], **CHANCE_LINE)
            for kind, level in _scale_of(scales, model, measure).items():
                legend[kind] = axis.axhline(level, **_SCALE_LINES[kind])
        column[0].set_title(plain_text(f"{name}, {column_title(benchmark)}"), loc="left")
        ticks = [kind if kind == "none" else f"{_PENALTIES.get(kind, kind)}\n{size:g}" for kind, size in settings]
        column[-1].set_xticks(range(len(settings)), ticks, parse_math=False)
        column[-1].set(xlabel="penalty and strength", xlim=(-0.5, len(settings) - 0.5))
    for axis, measure in zip(axes[:, 0], measures, strict=True):
        axis.set_ylabel(_LABELS.get(measure, measure))
    add_legend(figure, legend, per_row=4)
    return figure
