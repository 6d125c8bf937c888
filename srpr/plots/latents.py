"""Appendix A's figures: which latent holds which factor, and how slots are paired with objects."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from jaxtyping import Float, UInt8
from matplotlib.figure import Figure

from srpr.core.contours import find_blob, stretched
from srpr.core.latents import Labelled
from srpr.plots.style import PALETTE, WIDEST, fitted, panels

_TRUE = "#56b4e9"  # the colour of an object's true centre
_FOUND = "#ff3030"  # and of a slot's contour
_FULL_SQUARE = 170  # the area, in square points, of a latent that has all of a factor's importance


def hinton(importances: Mapping[str, pd.DataFrame]) -> Figure:
    """A square for each latent and factor, whose area is the latent's share of that factor's importance."""
    figure, axes = panels(len(importances), 1, (WIDEST, 0.8 + 1.55 * len(importances)), sharex=True)
    for (axis,), (title, importance) in zip(axes, importances.items(), strict=True):
        latent, factor = np.indices(importance.shape).reshape(2, -1)
        areas = _FULL_SQUARE * importance.to_numpy().ravel()
        axis.scatter(latent + 1, factor, s=areas, marker="s", color=PALETTE[0], linewidths=0)
        axis.set_yticks(range(importance.shape[1]), [name.removeprefix("object_") for name in importance.columns])
        axis.set(title=title, ylim=(importance.shape[1] - 0.4, -0.6), xticks=range(1, len(importance) + 1))
    axes[-1, 0].set_xlabel("latent")
    axes[-1, 0].tick_params("x", labelsize=8)
    in_key = {f"{share:.0%}": _FULL_SQUARE * share for share in (0.1, 0.5, 1)}
    key = {text: axes[0, 0].scatter([], [], s=area, marker="s", c=PALETTE[0]) for text, area in in_key.items()}
    figure.legend(key.values(), key, title="share of a factor's importance", loc="outside upper center", ncols=len(key))
    return figure


def manifolds(slots: Mapping[str, tuple[Labelled, list[int]]], shown: int = 1500) -> Figure:
    """Above, the objects' true positions. Below, their slots in the two latents that matter most for x and y."""
    figure, axes = panels(2, len(slots), (min(WIDEST, 2.6 * len(slots)), 4.4))
    key = "A dot is an object, and its colour is its true position. Below is its slot, in two of the latents."
    figure.suptitle(fitted(key, figure.get_figwidth()), fontsize=9)
    for (true, latent), (title, (labelled, latents)) in zip(axes.T, slots.items(), strict=True):
        some = labelled.rows(slice(shown))
        xy = some.positions
        across, down = ((xy - xy.min(0)) / np.ptp(xy, axis=0)).T
        colours = np.stack([0.95 * across, 0.2 + 0.5 * down, 1 - 0.9 * down], axis=-1)
        true.scatter(*xy.T, c=colours, s=5, linewidths=0)
        true.set(title=title, xlabel="x (pixels)", ylabel="y (pixels)")
        true.invert_yaxis()
        latent.scatter(*some.slots[:, latents].T, c=colours, s=5, linewidths=0)
        latent.set(xlabel=f"latent {latents[0] + 1}", ylabel=f"latent {latents[1] + 1}")
    return figure


def matching(
    scenes: Mapping[
        str,
        tuple[UInt8[np.ndarray, "side side 3"], Float[np.ndarray, "slots down across"], Float[np.ndarray, "6 2"]],
    ],
) -> Figure:
    """A row for each (image, attention, true centres): the centres in blue, and each slot's contour in red."""
    _, first_attention, _ = next(iter(scenes.values()))
    slots = len(first_attention)
    figure, axes = panels(len(scenes), 1 + slots, (WIDEST, 1 + 1.05 * len(scenes)))
    key = (
        "Blue dots are the objects' true centres. Beside a scene is each slot's attention, from none (black) to its "
        "most (white). A slot that is kept has its contour and its centroid in red."
    )
    figure.suptitle(fitted(key, WIDEST), fontsize=9)
    for (first, *rest), (label, (image, attention, centres)) in zip(axes, scenes.items(), strict=True):
        first.imshow(image)
        first.plot(*centres.T, "o", color=_TRUE, markersize=4, markeredgecolor="white", mew=0.5)
        first.set_ylabel(label, rotation=0, ha="right", va="center")
        for slot, (axis, weights) in enumerate(zip(rest, attention, strict=True), start=1):
            axis.imshow(stretched(weights, len(image)), cmap="gray", vmin=0, vmax=1)
            blob = find_blob(weights, len(image))
            axis.set_xlabel(f"{slot}: {'kept' if blob else 'discarded'}", fontsize=8, labelpad=2)
            if blob:
                axis.fill(*blob.contour.T, fill=False, edgecolor=_FOUND, linewidth=1)
                for target in (first, axis):
                    target.plot(*blob.centroid, "+", color=_FOUND, markersize=6)
                first.annotate(str(slot), blob.centroid, (3, 2), textcoords="offset points", color="white", fontsize=7)
    for axis in axes.flat:
        axis.set(xticks=[], yticks=[], frame_on=False)
    return figure
