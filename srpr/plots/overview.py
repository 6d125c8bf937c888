"""The architecture at a glance, after the paper's Figure 1, drawn from a real scene."""

import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from srpr.plots.style import WIDEST, panels


def _draw_slots(axis: Axes, pictures: Float[np.ndarray, "slots height width 3"]) -> None:
    """One under another, with a white line between each two."""
    framed = np.pad(pictures, ((0, 0), (1, 1), (0, 0), (0, 0)), constant_values=1)
    height = framed.shape[1]
    numbers = np.arange(len(pictures))
    axis.imshow(np.concatenate(framed))
    axis.set(title="→ slots", ylabel="slot", xticks=[])
    axis.set_yticks(height * (numbers + 0.5), [str(number + 1) for number in numbers])


def _draw_matrix(axis: Axes, matrix: Float[np.ndarray, "rows columns"], meaning: str) -> None:
    """Its rows and columns are numbered from 1, and a colour bar says what the colours mean."""
    rows, columns = matrix.shape
    largest = np.abs(matrix).max()
    has_both_signs = matrix.min() < 0
    image = axis.imshow(
        matrix,
        cmap="RdBu_r" if has_both_signs else "Blues",
        vmin=-largest if has_both_signs else 0,
        vmax=largest,
        aspect="auto",
        extent=(0.5, columns + 0.5, rows + 0.5, 0.5),
    )
    axis.locator_params(integer=True)
    axis.figure.colorbar(image, ax=axis, location="bottom", label=meaning, aspect=10)


def architecture(
    image: UInt8[np.ndarray, "height width 3"],
    slot_pictures: Float[np.ndarray, "slots height width 3"],
    attention: Float[np.ndarray, "2 slots"],
    relation_weights: Float[np.ndarray, "features relations"],
    outputs: Float[np.ndarray, "heads width"],
    answer: str,
) -> Figure:
    """One forward pass, in reading order, with the two places where sparsity can be imposed.

    Args:
        image: The scene.
        slot_pictures: What each slot draws.
        attention: One head's two attention maps.
        relation_weights: The matrix that all heads share.
        outputs: What each head reports.
        answer: The words under the task MLP.
    """
    figure, axes = panels(2, 3, (WIDEST, 7))
    scene, slots, picks, compares, reports, answers = axes.flat
    scene.imshow(image)
    scene.set(title="scene", xlabel="x (pixels)", ylabel="y (pixels)")
    _draw_slots(slots, slot_pictures)

    _draw_matrix(picks, np.asarray(attention).T, "attention (object sparsity)")
    picks.set(title="→ a head picks two", xlabel="attention map", ylabel="slot")
    picks.set_xticks([1, 2], ["a", "b"])
    _draw_matrix(compares, np.asarray(relation_weights), "weight (feature sparsity)")
    compares.set(title="→ and compares them", xlabel="relation", ylabel="feature")
    _draw_matrix(reports, np.asarray(outputs), "value")
    reports.set(title="→ all heads' outputs", xlabel="relations, then positions", ylabel="head")

    answers.set(title="→ task MLP", xticks=[], yticks=[], frame_on=False)
    answers.text(0.5, 0.5, answer, ha="center", va="center", bbox={"boxstyle": "round", "facecolor": "0.93"})
    return figure
