"""What the paper's figures share: a colour for each model, and a legend. The learning curves are here too."""

import textwrap
import zlib
from collections.abc import Mapping

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from srpr.plots.style import PALETTE, panels, plain_text
from srpr.reports.table1 import CHANCE, MODELS, models_in_order, named, variants

CHANCE_LINE = {"color": "0.5", "linestyle": ":", "linewidth": 1}
_OTHERS = ("tab:brown", "tab:olive", "tab:purple", "tab:gray", "tab:cyan", "tab:red")
_LONGEST_LINE = 32  # characters
_TASKS = {"between_columns": "Between Columns", "row_matching": "Row Matching", "sort_of_clevr": "Sort-of-CLEVR"}
_VARIANT_STYLES = ("--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
_LOWEST_SHOWN = 35  # percent, unless a score is lower


class _Colours(dict[tuple[str, ...], str]):
    """A model that the paper lacks gets a colour outside its palette, which follows from the model's name."""

    def __missing__(self, model: tuple[str, ...]) -> str:
        return str(TABLEAU_COLORS[_OTHERS[zlib.crc32(repr(model).encode()) % len(_OTHERS)]])


COLOURS = _Colours(zip(MODELS, [PALETTE[-1], *PALETTE[:-1]], strict=True))


def add_legend(figure: Figure, entries: Mapping[str, Artist], per_row: int) -> None:
    """A legend above the panels, which reads from left to right."""
    names = list(entries)
    by_column = [name for column in range(per_row) for name in names[column::per_row]]  # as Matplotlib fills it
    handles = [entries[name] for name in by_column]
    labels = [plain_text(name) for name in by_column]
    figure.legend(handles, labels, loc="outside upper center", ncols=min(per_row, len(names)))


def learning_curves(curves: pd.DataFrame) -> Figure:
    """Stage 1's training accuracy, with one line per seed. A variant has its model's colour, in a broken line."""
    curves = named(curves).assign(is_variant=variants(curves) != "")
    tasks = list(dict.fromkeys([*_TASKS, *curves["task"]]))
    figure, (axes,) = panels(1, len(tasks), (0.4 + 2.2 * len(tasks), 3.2), sharey=True)
    varied = dict.fromkeys(curves.loc[curves["is_variant"], "model"])
    styles = {name: _VARIANT_STYLES[number % len(_VARIANT_STYLES)] for number, name in enumerate(varied)}
    legend = {}
    for name, model in models_in_order(curves).items():
        look = {"color": COLOURS[model], "linestyle": styles.get(name, "-"), "alpha": 0.8}
        legend[name] = Line2D([], [], **look)
        for (task, _), run in curves.loc[curves["model"] == name].groupby(["task", "seed"]):
            axes[tasks.index(task)].plot(run["step"], run["accuracy"], **look)
    for axis, task in zip(axes, tasks, strict=True):
        if task in CHANCE:
            axis.axhline(CHANCE[task], **CHANCE_LINE)
        axis.set(title=plain_text(textwrap.fill(_TASKS.get(task, task), _LONGEST_LINE)), xlabel="steps")
        axis.locator_params("x", nbins=3)
    axes[0].set(ylabel="training accuracy (%)", ylim=(min([_LOWEST_SHOWN, *curves["accuracy"]]), 101))
    add_legend(figure, legend | {"chance": Line2D([], [], **CHANCE_LINE)}, per_row=3)
    return figure
