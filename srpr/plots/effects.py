"""Effects as dots and intervals."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from srpr.beyond.analysis.effects import Effect
from srpr.plots.style import WIDEST, panels

_LONGEST_LINE = 44  # characters of a name. More would leave the bars no room
_COLOURS = {"holds": "#009e73", "unclear": "0.45", "fails": "#d55e00"}
_AGAINST_ZERO = {"holds": "above 0", "unclear": "includes 0", "fails": "below 0"}
_AGAINST_A_BAND = {"holds": "inside the band", "unclear": "partly inside", "fails": "outside the band"}


def _key(effects: Sequence[Effect]) -> dict[str, Artist]:
    """What the marks and the colours mean."""
    key: dict[str, Artist] = {"one seed": Line2D([], [], marker=".", linestyle="", color="black", markersize=4)}
    key["mean and interval:"] = Line2D([], [], marker="|", color="black", markersize=8)
    for effect in sorted(effects, key=lambda effect: list(_COLOURS).index(effect.verdict)):
        words = _AGAINST_A_BAND if effect.margin else _AGAINST_ZERO
        key[words[effect.verdict]] = Line2D([], [], color=_COLOURS[effect.verdict], linewidth=3)
    if any(effect.margin for effect in effects):
        key["the band"] = Patch(color="0.9")
    return key


def intervals(effects: Sequence[Effect], unit: str, aside: Sequence[Effect] = ()) -> Figure:
    """One dot per seed, the mean and its 95% interval. Effects `aside` are for context, and are drawn thin."""
    shown = [*effects, *aside]
    figure, ((axis,),) = panels(1, 1, (WIDEST, 1.15 + 0.33 * len(shown)))
    axis.axvline(0, color="black", linewidth=0.8)
    for y, effect in enumerate(shown):
        colour = _COLOURS[effect.verdict]
        decides = y < len(effects)
        if effect.margin:
            axis.barh(y, 2 * effect.margin, left=-effect.margin, height=0.8, color="0.9")
        if np.isfinite(effect.interval).all():
            axis.plot(effect.interval, (y, y), color=colour, linewidth=3 if decides else 1, solid_capstyle="butt")
        axis.plot(effect.mean, y, "|", color=colour, markersize=12, mew=2)
        axis.plot(effect.by_seed, np.full(len(effect.by_seed), y + 0.25), ".", color="black", markersize=4)
    axis.set_yticks(range(len(shown)), [fill(effect.name, _LONGEST_LINE) for effect in shown])
    axis.set(xlabel=unit, ylim=(len(shown) - 0.4, -0.6))
    axis.use_sticky_edges = False
    key = _key(shown)
    figure.legend(key.values(), key, loc="outside upper right", ncols=min(len(key), 5), columnspacing=1)
    return figure
