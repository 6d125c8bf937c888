"""One head of a PrediNet on one scene: what is asked, where the head looks, and one relation's tree."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from srpr.plots.scenes import Picture, spotlight
from srpr.plots.style import PALETTE, WIDEST, fitted
from srpr.plots.trees import Node, draw_tree

ALPHA = 0.02
SIDES = ("a", "b")
HOW_TO_READ = (
    "A head picks two vectors, a and b, and a relation is one number that compares them. The tree imitates that "
    "number. In it, b.f16 would be feature 16 of the vector that b attends to most. Its x and y are named only where "
    "the encoder appends them: on true objects, every feature is a learned mix. A leaf gives the relation in standard "
    "deviations from its mean. The tree is pruned at "
    f"α = {ALPHA:g}, which keeps only the tests that explain, on average, over {ALPHA:.0%} of the relation's variance."
)
PICTURES_KEY = (
    "Orange marks where a part lies, or where the head looks most. A black background is drawn grey. "
    "Everything is counted from 1."
)
_MOST_PARTS = 6  # that get a picture of their own
_BAR_WIDTH = 0.4
_PALE = 176  # the grey that stands in for a black background


@dataclass(frozen=True, kw_only=True)
class HeadView:
    """All that an explorer shows for one scene, one head and one relation."""

    image: UInt8[np.ndarray, "height width 3"] | None
    question: str
    answer: str  # the model's
    truth: str
    noun: str  # what the head chooses among, such as "slot"
    part_names: list[str]
    regions: Float[np.ndarray, "parts down across"] | None  # where each part lies in the image, if that is known
    attention: Float[np.ndarray, "2 parts"]
    tree: Node
    value: float  # the network's own for the relation, in the units of a leaf

    def most_attended(self) -> list[int]:
        """The parts that get the most attention from either side, in their own order."""
        return sorted(np.argsort(-self.attention.max(0))[:_MOST_PARTS].tolist())

    @property
    def scene(self) -> Picture | None:
        """The image. A black background is made pale, since a dark object would not show on it."""
        if self.image is None or np.median(self.image, axis=(0, 1)).any():
            return self.image
        return np.where(self.image.any(-1, keepdims=True), self.image, np.uint8(_PALE))

    def lit(self, weights: Float[np.ndarray, " parts"]) -> Picture | None:
        """The scene, lit where the parts with the largest weights lie, if their places are known."""
        if self.image is None or self.regions is None:
            return None
        return spotlight(self.image, np.tensordot(weights / weights.max(), self.regions, 1))

    @property
    def outcome(self) -> str:
        """The model's answer beside the true one."""
        judged = "which is right" if self.answer == self.truth else f"but the truth is “{self.truth}”"
        return f"The model answers “{self.answer}”, {judged}."

    @property
    def values(self) -> str:
        """What the tree gives for this scene, beside what the network gives."""
        node = self.tree
        while node.children:
            node = next(child for child in node.children if child.on_path)
        return f"The tree gives {node.text}, and the network {self.value:+z.1f}."


def _show(axis: Axes, title: str, picture: Picture | None) -> None:
    if picture is not None:
        axis.imshow(picture)
        axis.set_title(title)


def _draw_attention(axis: Axes, view: HeadView) -> None:
    places = 1 + np.arange(len(view.part_names))
    shifts = (-_BAR_WIDTH / 2, _BAR_WIDTH / 2)
    for shift, side, weights, colour in zip(shifts, SIDES, view.attention, PALETTE, strict=False):
        axis.bar(places + shift, weights, _BAR_WIDTH, color=colour, label=side)
    axis.set(xlabel=view.noun, ylabel="share of attention", ylim=(0, 1))
    axis.locator_params(axis="x", integer=True)
    axis.legend(loc="upper left", bbox_to_anchor=(1, 1))


def head_figure(view: HeadView, title: str) -> Figure:
    """The question, the parts of the scene, the head's attention, and the scene's path through the tree."""
    figure = Figure(figsize=(WIDEST, 7.8))
    lines = [fitted(line, WIDEST) for line in (title, f"{view.question} {view.outcome}")]
    figure.suptitle("\n".join(lines), fontsize=9)
    figure.supxlabel(fitted(f"{PICTURES_KEY} {HOW_TO_READ}", WIDEST), x=0.01, ha="left", fontsize=9, color="0.3")
    top, middle, bottom = np.ravel(figure.subfigures(3, 1, height_ratios=(1, 1, 2)))  # pyright: ignore

    scene_axis, *part_axes = top.subplots(1, 1 + _MOST_PARTS)
    *side_axes, bars_axis = middle.subplots(1, len(SIDES) + 1, width_ratios=(1, 1, 3))
    for axis in (scene_axis, *part_axes, *side_axes):
        axis.set_axis_off()
    _show(scene_axis, "scene", view.scene)
    one_part = np.eye(len(view.part_names))
    for axis, part in zip(part_axes, view.most_attended(), strict=False):
        _show(axis, view.part_names[part].replace(" (", "\n("), view.lit(one_part[part]))
    for axis, side, weights in zip(side_axes, SIDES, view.attention, strict=True):
        _show(axis, f"where {side} looks", view.lit(weights))
    _draw_attention(bars_axis, view)

    tree_axis = bottom.subplots()
    draw_tree(tree_axis, view.tree)
    tree_axis.set_title(f"The relation's tree, with this scene's path in orange. Left is yes.\n{view.values}")
    return figure
