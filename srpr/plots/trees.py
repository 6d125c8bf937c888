"""One PrediNet taken apart: its relation weights, one of its trees, and what pruning does to them all."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from srpr.analysis.sparsity import MAX_ALPHA, Ancillary
from srpr.analysis.trees import AncillaryTree
from srpr.plots.style import PALETTE, panels

_STYLES = ("-", "--", ":", "-.")


def weight_maps(weights: Mapping[str, Float[np.ndarray, "features relations"]]) -> Figure:
    """A heat map a matrix, with each relation divided by its largest weight."""
    figure, axes = panels(len(weights), 1, (8, 0.7 + 1.7 * len(weights)), sharex=True)
    for axis, (title, weight) in zip(axes[:, 0], weights.items(), strict=True):
        axis.imshow((weight / np.abs(weight).max(0).clip(1e-30)).T, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
        axis.set(title=title, ylabel="relation", yticks=range(0, weight.shape[1], 2))
    axes[-1, 0].set_xlabel("feature (the last two are x and y)")
    figure.colorbar(axes[0, 0].images[0], ax=axes, label="weight ÷ the relation's largest", shrink=0.7)
    return figure


def pair_names(features: int) -> list[str]:
    """Names for a tree's inputs: the features of object a, then those of object b."""
    return [f"{side}.{name}" for side in "ab" for name in (*(f"f{i}" for i in range(features - 2)), "x", "y")]


def drawn_tree(tree: AncillaryTree, alpha: float, names: Sequence[str], title: str = "") -> Figure:
    """The tree pruned at `alpha`. A leaf shows the relation's value, in standard deviations from its mean."""
    figure, ((axis,),) = panels(1, 1, (9, 3.2))
    draw_tree(axis, tree, alpha, names, title)
    return figure


def draw_tree(axis: Axes, tree: AncillaryTree, alpha: float, names: Sequence[str], title: str) -> None:
    """`drawn_tree`, on axes of your own."""
    nodes, leaves = tree.tree.tree_, []

    def place(node: int, depth: int) -> float:
        if tree.points[node] <= alpha:
            x, text, colour = len(leaves), f"{nodes.value[node, 0, 0]:+.1f}", "0.92"
            leaves.append(node)
        else:
            below = [place(side[node], depth + 1) for side in (nodes.children_left, nodes.children_right)]
            x, text, colour = sum(below) / 2, f"{names[nodes.feature[node]]} ≤ {nodes.threshold[node]:.2f}", "white"
            axis.plot([below[0], x, below[1]], [-depth - 1, -depth, -depth - 1], color="0.6", linewidth=1)
        axis.plot(x, -depth)
        axis.text(x, -depth, text, ha="center", va="center", fontsize=8, bbox={"boxstyle": "round", "fc": colour})
        return x

    place(0, 0)
    axis.margins(0.08, 0.12)
    axis.set_axis_off()
    axis.set_title(f"{title}Pruned at α = {alpha:g}; left is yes")


def nodes_against_alpha(models: Mapping[str, Ancillary], colour: str = PALETTE[0]) -> Figure:
    """The paper's Figure 2: trees shrink as α grows. Tree complexity is the mean height of a curve."""
    figure, ((axis,),) = panels(1, 1, (6.5, 3.4))
    alphas = np.linspace(0, MAX_ALPHA, 301)
    for (name, model), style in zip(models.items(), _STYLES, strict=False):
        label = f"{name}: complexity {model.measures()['tree_complexity']:.1f}"
        axis.plot(alphas, model.nodes(alphas), style, color=colour, label=label)
    axis.set(xlabel="pruning strength α", ylabel="nodes a tree, mean over trees", yscale="log", xlim=(0, MAX_ALPHA))
    axis.legend()
    return figure


def accuracy_against_alpha(models: Mapping[str, Ancillary], colour: str = PALETTE[0]) -> Figure:
    """The paper's Figure 7: what is lost to the trees (ΔBR), and what is then lost to pruning (the sparsity gap)."""
    figure, (axes,) = panels(1, len(models), (1 + 3.2 * len(models), 3.6), sharey=True)
    for axis, (name, model) in zip(axes, models.items(), strict=True):
        curve: pd.DataFrame = model.pruning
        alphas, accuracy, measures = curve["alpha"], curve["accuracy"], model.measures()
        axis.axhline(model.accuracy, color="black", linewidth=1, label="the network")
        axis.plot(alphas, accuracy, "o-", color=colour, markersize=3, label="its trees")
        axis.fill_between(alphas, accuracy[0], model.accuracy, color="0.87", label="ΔBR is this height")
        axis.fill_between(alphas, accuracy, accuracy[0], color=colour, alpha=0.2, label="the gap is this mean height")
        axis.axhline(50, color="0.5", linestyle=":", label="chance")
        title = f"{name}\nΔBR {measures['delta_br']:.1f}, gap {measures['sparsity_gap']:.1f}"
        axis.set(title=title, xlabel="pruning strength α", xlim=(0, MAX_ALPHA), ylim=(45, 101))
        axis.set_xticks(alphas[::5])
    axes[0].set_ylabel("test accuracy (%)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure
