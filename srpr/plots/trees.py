"""One PrediNet taken apart: its relation weights, one of its trees, and what pruning does to them all."""

from collections.abc import Mapping, Sequence
from itertools import count, cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from srpr.core.sparsity import MAX_ALPHA, Ancillary
from srpr.core.trees import AncillaryTree
from srpr.plots.style import PALETTE, WIDEST, panels

_STYLES = ("-", "--", ":", "-.")
_TINY = 1e-30  # keeps a relation of zeros from being divided by zero
_PATH_FILL = "#ffe2a8"
_SCALE_COLOURS = ("0.25", "#6a3d9a", "#8b1a1a")
_ALPHAS_DRAWN = 301


class Node(NamedTuple):
    """A node of a pruned tree, with all that hangs from it."""

    text: str  # its test or, for a leaf, the relation's value
    on_path: bool
    children: tuple["Node", ...]  # for yes and for no. A leaf has none


def weight_maps(weights: Mapping[str, Float[np.ndarray, "features relations"]]) -> Figure:
    """A heat map a matrix, with each relation divided by its largest weight."""
    figure, axes = panels(len(weights), 1, (WIDEST, 0.7 + 1.5 * len(weights)), sharex=True)
    for axis, (title, weight) in zip(axes[:, 0], weights.items(), strict=True):
        largest = np.abs(weight).max(0).clip(_TINY)
        features, relations = weight.shape
        from_one = (0.5, features + 0.5, relations + 0.5, 0.5)
        axis.imshow((weight / largest).T, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", extent=from_one)
        axis.set(title=title, ylabel="relation", yticks=range(1, relations + 1))
    axes[-1, 0].set_xlabel("feature (a head also passes on the last two)")
    figure.colorbar(axes[0, 0].images[0], ax=axes, label="weight ÷ the relation's largest", shrink=0.7)
    return figure


def pair_names(features: int, places: bool = True) -> list[str]:
    """Names for a tree's inputs: the features of object a, from f1, then those of object b.

    Args:
        features: The width of an object.
        places: Whether its last two features are its x and y. On `gt` they are not: they are learned like the rest.
    """
    names = [f"f{number}" for number in range(1, features + 1)]
    if places:
        names[-2:] = ["x", "y"]
    return [f"{side}.{name}" for side in "ab" for name in names]


def pruned(
    tree: AncillaryTree, alpha: float, names: Sequence[str], pair: Float[np.ndarray, " features"] | None = None
) -> Node:
    """The root of the tree pruned at `alpha`. With `pair`, the nodes that those two objects pass through are marked."""
    nodes = tree.tree.tree_

    def grow(node: int, on_path: bool) -> Node:
        if tree.points[node] <= alpha:
            return Node(f"{nodes.value[node, 0, 0]:+z.1f}", on_path, ())
        feature = nodes.feature[node]
        threshold = nodes.threshold[node]
        says_yes = pair is not None and float(pair[feature]) <= float(threshold)
        yes = grow(nodes.children_left[node], on_path and says_yes)
        no = grow(nodes.children_right[node], on_path and not says_yes)
        return Node(f"{names[feature]} ≤ {threshold:z.2f}", on_path, (yes, no))

    return grow(0, pair is not None)


def drawn_tree(tree: AncillaryTree, alpha: float, names: Sequence[str], title: str = "") -> Figure:
    """The tree pruned at `alpha`. A leaf shows the relation's value, in standard deviations from its mean."""
    figure, ((axis,),) = panels(1, 1, (WIDEST, 3.2))
    draw_tree(axis, pruned(tree, alpha, names))
    axis.set_title(f"{title}Pruned at α = {alpha:g}; left is yes")
    return figure


def draw_tree(axis: Axes, root: Node) -> None:
    """A pruned tree, with yes to the left, and any path through it in colour."""
    leaf_places = count()

    def place(node: Node, depth: int) -> float:
        below = [place(child, depth + 1) for child in node.children]
        x = float(np.mean(below)) if below else next(leaf_places)
        for child, child_x in zip(node.children, below, strict=True):
            look = {"color": PALETTE[1], "linewidth": 2.5} if child.on_path else {"color": "0.6", "linewidth": 1}
            axis.plot([x, child_x], [-depth, -depth - 1], **look)  # pyright: ignore[reportArgumentType]
        plain_fill = "white" if node.children else "0.92"
        box = {"boxstyle": "round", "facecolor": _PATH_FILL if node.on_path else plain_fill}
        axis.plot(x, -depth)  # text alone does not widen the axes
        axis.text(x, -depth, node.text, ha="center", va="center", fontsize=8, bbox=box)
        return x

    place(root, 0)
    axis.margins(0.08, 0.12)
    axis.set_axis_off()


def nodes_against_alpha(
    models: Mapping[str, Ancillary],
    colour: str = PALETTE[0],
    scales: Mapping[str, Sequence[AncillaryTree]] | None = None,
) -> Figure:
    """After the paper's Figure 2: trees shrink as α grows. Tree complexity is the mean height of a curve.

    Args:
        models: The trees of each model, by name.
        colour: Of the models' curves.
        scales: Other sets of trees, whose thin curves give the models' a scale.
    """
    figure, ((axis,),) = panels(1, 1, (WIDEST, 3.8))
    alphas = np.linspace(0, MAX_ALPHA, _ALPHAS_DRAWN)
    for (name, model), style in zip(models.items(), _STYLES, strict=False):
        label = f"{name}: complexity {model.measures()['tree_complexity']:.1f}"
        axis.plot(alphas, model.nodes(alphas), style, color=colour, label=label)
    for (name, trees), scale_colour in zip((scales or {}).items(), cycle(_SCALE_COLOURS), strict=False):
        nodes = np.mean([tree.nodes(alphas) for tree in trees], axis=0)
        complexity = np.mean([tree.complexity(MAX_ALPHA) for tree in trees])
        axis.plot(alphas, nodes, color=scale_colour, linewidth=0.8, label=f"{name}: complexity {complexity:.1f}")
    axis.set(xlabel="pruning strength α", ylabel="nodes per tree, mean over trees", yscale="log", xlim=(0, MAX_ALPHA))
    axis.legend()
    return figure


def accuracy_against_alpha(models: Mapping[str, Ancillary], colour: str = PALETTE[0]) -> Figure:
    """After the paper's Figure 7: what is lost to the trees (ΔBR), and then to pruning (the sparsity gap)."""
    figure, (axes,) = panels(1, len(models), (max(WIDEST, 1 + 2 * len(models)), 3.6), sharey=True)
    for axis, (name, model) in zip(axes, models.items(), strict=True):
        curve: pd.DataFrame = model.pruning
        alphas = curve["alpha"]
        accuracy = curve["accuracy"]
        measures = model.measures()
        axis.axhline(model.accuracy, color="black", linewidth=1, label="the network")
        axis.plot(alphas, accuracy, "o-", color=colour, markersize=3, label="its trees")
        axis.fill_between(alphas, accuracy[0], model.accuracy, color="0.87", label="ΔBR is this height")
        axis.fill_between(alphas, accuracy, accuracy[0], color=colour, alpha=0.2, label="the gap is this mean height")
        axis.axhline(50, color="0.5", linestyle=":", label="chance")
        title = f"{name}\nΔBR {measures['delta_br']:.1f}, gap {measures['sparsity_gap']:.1f}"
        axis.set(title=title, xlabel="pruning strength α", xlim=(0, MAX_ALPHA), ylim=(45, 101))
        axis.set_xticks(alphas[::5])
    axes[0].set_ylabel("test accuracy (%)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
