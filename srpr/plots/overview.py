"""The architecture at a glance, after the paper's Figure 1, drawn from a real scene."""

import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.figure import Figure

from srpr.plots.style import panels


def architecture(
    image: UInt8[np.ndarray, "height width 3"],
    slot_pictures: Float[np.ndarray, "slots height width 3"],
    attention: Float[np.ndarray, "2 slots"],
    relation_weights: Float[np.ndarray, "features relations"],
    outputs: Float[np.ndarray, "heads width"],
    answer: str,
) -> Figure:
    """One forward pass, left to right, with the two places where sparsity can be imposed."""
    figure, (axes,) = panels(1, 6, (11, 3.3), width_ratios=[1.5, 0.6, 0.9, 1.3, 1.5, 1.1])
    slots = np.vstack(list(np.pad(slot_pictures, ((0, 0), (1, 1), (0, 0), (0, 0)), constant_values=1)))
    steps = {
        "scene": (image, {}, ""),
        "→ slots": (slots, {}, "Slot\nAttention"),
        "→ a head picks two": (attention.T, {"vmin": 0, "vmax": 1}, "attention:\nOBJECT SPARSITY"),
        "→ and compares them": (np.abs(relation_weights), {"aspect": "auto"}, "relation weights:\nFEATURE SPARSITY"),
        "→ all heads' relations": (outputs, {"cmap": "RdBu", "aspect": "auto"}, "a row a head"),
    }
    for axis, (title, (picture, options, note)) in zip(axes, steps.items(), strict=False):
        axis.imshow(picture, **options)
        axis.set(title=title, xlabel=note, xticks=[], yticks=[], frame_on=False)
    axes[-1].set(title="→ task MLP", xticks=[], yticks=[], frame_on=False)
    axes[-1].text(0.5, 0.5, answer, ha="center", va="center", bbox={"boxstyle": "round", "facecolor": "0.93"})
    return figure
