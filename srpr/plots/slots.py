"""What Slot Attention does with a scene, and how that changes as it learns."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from jaxtyping import Float, UInt8
from matplotlib.figure import Figure

from srpr.beyond.local.found import FoundObjects, ObjectFinder
from srpr.core.autoencoder import Segmentation
from srpr.plots.scenes import HEAT, OWNER_COLOURS, by_owner, gallery
from srpr.plots.style import WIDEST, panels

_OWNER = "A pixel's owner is the slot with the largest share of it."

_FADED = 235  # the grey of a pixel that another slot owns


def decomposition(
    images: UInt8[np.ndarray, "n height width 3"], found: Segmentation | FoundObjects, labels: list[str]
) -> Figure:
    """A row a scene: the image, its reconstruction, who owns each pixel, and what each slot draws."""
    shares = found.attention if isinstance(found, FoundObjects) else found.masks  # the former leaves out the background
    rows = {}
    for label, image, masks, redrawn in zip(labels, images, shares, found.reconstruction, strict=True):
        owners = by_owner(image, masks.argmax(0)) * (masks.sum(0) > 0)[..., None]
        rows[label] = [image, redrawn, owners, *(masks[..., None] * redrawn).clip(0, 1)]
    slots = [f"slot {slot + 1}" for slot in range(found.masks.shape[1])]
    titles = ["image", "redrawn", "owner", *slots]
    figure = gallery(
        rows, titles, key=f"{_OWNER} Each slot has the colour of its title, and under that is what it draws."
    )
    for axis, colour in zip(figure.axes[len(titles) - len(slots) : len(titles)], cycle(OWNER_COLOURS), strict=False):
        axis.title.set(color=tuple(colour), fontweight="bold", fontsize=8)
    return figure


def cut_outs(images: UInt8[np.ndarray, "n height width 3"], masks: Float[np.ndarray, "n slots height width"]) -> Figure:
    """A row an image: the image, who owns each pixel, and the pixels that each slot owns."""
    slots = range(masks.shape[1])
    rows = {}
    for number, (image, owners) in enumerate(zip(images, masks.argmax(1), strict=True), start=1):
        owned = [np.where(owners[..., None] == slot, image, _FADED) for slot in slots]
        rows[f"image {number}"] = [image, by_owner(image, owners, everywhere=True), *owned]
    key = f"{_OWNER} Each owner has a colour, and under each slot are the pixels that it owns."
    return gallery(rows, ["image", "owner", *(f"slot {slot + 1}" for slot in slots)], key=key)


def over_training(snapshots: Mapping[int, Mapping[str, np.ndarray]], scene: int = 0) -> Figure:
    """One scene at each snapshot of pretraining."""
    image, shots = next(iter(snapshots.values()))["images"][scene], snapshots.values()
    rows = {
        "redrawn": [image, *(shot["redrawn"][scene] for shot in shots)],
        "owner": [image, *(by_owner(image, shot["slots"][scene]) for shot in shots)],
    }
    key = f"Columns are steps of training. {_OWNER} Each slot has its own colour."
    return gallery(rows, ["image", *(f"{step:,}" for step in snapshots)], key=key)


def learning(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """The loss beside the two measures that matter, for each dataset."""
    figure, (axes,) = panels(1, 3, (WIDEST, 2.8), sharex=True)
    labels = {"loss": "training loss", "fg_ari": "validation FG-ARI", "all_found": "share of scenes with all found"}
    for axis, (measure, label) in zip(axes, labels.items(), strict=True):
        for name, curve in curves.items():
            known = curve.dropna(subset=measure)
            axis.plot(known["step"], known[measure], "-" if measure == "loss" else "o-", label=name, markersize=3)
        axis.set(xscale="log", xlabel="steps", ylabel=label, ylim=(0, None if measure == "loss" else 1.02))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(curves))
    return figure


def objects_found(images: UInt8[np.ndarray, "n height width 3"], models: Mapping[str, ObjectFinder]) -> Figure:
    """Some images, and under them the pixels that each slot of each model holds, in a colour of its own."""
    rows: dict[str, np.ndarray] = {"image": images}
    for name, model in models.items():
        attention = model.segment(images).attention
        rows[name] = by_owner(images, attention.argmax(1)) * attention.sum(1)[..., None]
    return gallery(rows, key="Under each image, the pixels that one slot holds have one colour.")


def pair_table(image: UInt8[np.ndarray, "height width 3"], places: np.ndarray, relation: np.ndarray) -> Figure:
    """A scene with its objects numbered at their (x, y) `places`, beside a relation between each two of them."""
    figure, ((scene, table),) = panels(1, 2, (6.4, 2.9))
    scene.imshow(image)
    scene.set(xticks=[], yticks=[])
    disc = {"boxstyle": "circle,pad=0.1", "facecolor": "white"}
    numbers = range(1, len(places) + 1)
    for number, (x, y) in zip(numbers, places, strict=True):
        scene.annotate(str(number), (x, y), (0, 20), textcoords="offset points", ha="center", va="center", bbox=disc)
    edges = (0.5, len(places) + 0.5)
    figure.colorbar(table.imshow(relation, HEAT, vmin=0, vmax=1, extent=(*edges, *edges[::-1])), label="relation")
    table.set(xticks=numbers, yticks=numbers, xlabel="object b", ylabel="object a")
    table.grid(False)
    return figure
