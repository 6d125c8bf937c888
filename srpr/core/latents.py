"""What slots hold (Appendix A.1 and Table 2).

`collect` pairs slots with their objects' true factors, and `read_out` sees how well boosted trees read each factor from
a slot, and from which of its dimensions. The paper collects 20,000 slots.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import pairwise_distances_argmin, r2_score
from threadpoolctl import threadpool_limits

from srpr.checks.errors import SrprError
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.contours import match_by_contour
from srpr.core.convolution import RGB
from srpr.core.layers import POSITION
from srpr.core.scenes import Scenes
from srpr.core.segmentation import FOUND_OVERLAP, all_found, fg_ari, match_by_overlap

MATCHINGS = ("contour", "overlap")
FACTORS = ("x", "y", "shape", "colour", "object_size")
_SHUFFLED = 1000  # held-out slots on which importances are measured
_LEAST_IMPORTANCE = 1e-12  # a shuffle may lower the error by luck
_BOOSTING = {"max_iter": 100, "learning_rate": 0.2, "max_bins": 63, "early_stopping": False, "random_state": 0}


class Labelled(NamedTuple):
    """Matched slots. A factor is a few numbers: a shape's bits, a colour's channels, or just one."""

    slots: Float[np.ndarray, "m slot_width"]
    factors: dict[str, Float[np.ndarray, "m numbers"]]
    right: Float[np.ndarray, " m"]  # whether matching by overlap gives the slot the same object

    def rows(self, which: slice | np.ndarray) -> "Labelled":
        """Some of the slots, with their factors."""
        factors = {name: values[which] for name, values in self.factors.items()}
        return Labelled(self.slots[which], factors, self.right[which])

    @property
    def positions(self) -> Float[np.ndarray, "m 2"]:
        """The (x, y) of each slot's object."""
        return np.hstack([self.factors["x"], self.factors["y"]])


def true_centres(scenes: Scenes) -> Float[np.ndarray, "n 6 2"]:
    """The objects' (x, y) in pixels, and NaN where there is none."""
    assert scenes.factors is not None and scenes.slots is not None
    present = scenes.slots.any(-1, keepdims=True)
    centres = np.dstack([scenes.factors["x"], scenes.factors["y"]])
    return np.where(present, centres, np.nan)


def label(
    model: SlotAutoencoder, scenes: Scenes, seed: int = 0, judge: bool = False
) -> tuple[dict[str, Labelled], dict[str, float]]:
    """The slots that each matching keeps and, if `judge`, the model's FG-ARI and share of scenes with all found."""
    assert scenes.masks is not None and scenes.slots is not None and scenes.factors is not None
    found = model.segment(scenes.images, seed, by_row=True)
    chosen, overlaps = match_by_overlap(scenes.masks, found.masks)

    def by_overlap(least: float) -> Int[np.ndarray, "n slots"]:
        """Each slot's object, or -1 unless their overlap is above `least`."""
        objects = np.full(found.slots.shape[:2], -1)
        scene, matched = np.nonzero(overlaps > least)
        objects[scene, chosen[scene, matched]] = matched
        return objects

    _, shape, colour = np.split(scenes.slots, [POSITION, -RGB], axis=-1)
    factors = {name: values[..., None] for name, values in scenes.factors.items()} | {"shape": shape, "colour": colour}
    matchings = {
        "contour": match_by_contour(found.attention, true_centres(scenes), scenes.images.shape[1]),
        "overlap": by_overlap(FOUND_OVERLAP),
    }
    assigned = by_overlap(0)
    labelled = {}
    for matching, objects in matchings.items():
        scene, slot = np.nonzero(objects >= 0)
        truth = {name: values[scene, objects[scene, slot]] for name, values in factors.items()}
        is_right = objects == assigned
        labelled[matching] = Labelled(found.slots[scene, slot], truth, is_right[scene, slot])
    measures = {"fg_ari": fg_ari, "all_found": all_found} if judge else {}
    return labelled, {name: float(measure(scenes.masks, found.masks).mean()) for name, measure in measures.items()}


def collect(model: SlotAutoencoder, batches: Iterable[Scenes], n: int) -> dict[str, Labelled]:
    """`n` matched slots under each matching, from as many batches of scenes as that takes."""
    parts: dict[str, list[Labelled]] = {matching: [] for matching in MATCHINGS}
    for seed, scenes in enumerate(batches):
        labelled, _ = label(model, scenes, seed)
        for matching in MATCHINGS:
            parts[matching].append(labelled[matching])
        counts = [sum(len(part.slots) for part in own) for own in parts.values()]
        if min(counts) >= n:
            return {matching: _joined(own).rows(slice(n)) for matching, own in parts.items()}
    raise SrprError(f"Fewer than {n:,} slots could be matched to objects. Has this Slot Attention been trained?")


def _joined(parts: list[Labelled]) -> Labelled:
    slots, factors, right = zip(*parts, strict=True)
    by_name = {name: np.concatenate([part[name] for part in factors]) for name in factors[0]}
    return Labelled(np.concatenate(slots), by_name, np.concatenate(right))


class Readout(NamedTuple):
    """Held-out accuracy in percent, for each factor, and each latent's share of the importance for it."""

    accuracy: pd.Series
    importance: pd.DataFrame


def _score(train: Labelled, test: Labelled, factor: str, guess: Float[np.ndarray, "m numbers"]) -> float:
    """In percent: R² for x and y, and otherwise how often the class nearest to the guess is the true one."""
    truth = test.factors[factor]
    if factor in ("x", "y"):
        return 100 * float(r2_score(truth, guess))
    classes = np.unique(train.factors[factor], axis=0)
    nearest = classes[pairwise_distances_argmin(guess, classes)]
    return 100 * float((nearest == truth).all(1).mean())


def _each_latent_swapped(slots: Float[np.ndarray, "m latents"]) -> Float[np.ndarray, "latents m latents"]:
    """A copy of the slots for each latent, in which that latent comes from another slot."""
    others = np.random.default_rng(0).permutation(slots)
    is_swapped = np.eye(slots.shape[1], dtype=bool)[:, None]
    return np.where(is_swapped, others, slots)


def _boost(train: Labelled, test: Labelled, factor: str) -> tuple[float, Float[np.ndarray, " latents"]]:
    """A factor's score, and each latent's importance: the rise in squared error when it is swapped, as a share."""
    trees = [HistGradientBoostingRegressor(**_BOOSTING).fit(train.slots, number) for number in train.factors[factor].T]

    def predict(slots: Float[np.ndarray, "*batch latents"]) -> Float[np.ndarray, "*batch numbers"]:
        rows = slots.reshape(-1, slots.shape[-1])
        return np.stack([tree.predict(rows) for tree in trees], axis=-1).reshape(*slots.shape[:-1], -1)

    guess = predict(test.slots)
    truth = test.factors[factor][:_SHUFFLED]
    error = ((guess[:_SHUFFLED] - truth) ** 2).mean()
    swapped = _each_latent_swapped(test.slots[:_SHUFFLED])
    swapped_errors = ((predict(swapped) - truth) ** 2).mean((1, 2))
    rise = np.maximum(swapped_errors - error, _LEAST_IMPORTANCE)
    return _score(train, test, factor, guess), rise / rise.sum()


def read_out(train: Labelled, test: Labelled) -> Readout:
    """Fit boosted trees for each factor on `train`, and see on `test` how well they read it, and from which latents."""
    factors = [factor for factor in FACTORS if factor in train.factors]
    # Each fit rewrites the process's warning filters and restores them, so fits on several threads would lose them.
    with threadpool_limits(1, "openmp"):
        scores, importances = zip(*(_boost(train, test, factor) for factor in factors), strict=True)
    return Readout(pd.Series(scores, factors), pd.DataFrame(np.transpose(importances), columns=pd.Index(factors)))


def position_latents(importance: pd.DataFrame) -> list[int]:
    """The latent that matters most for x, and the other one that matters most for y."""
    for_x = int(importance["x"].to_numpy().argmax())
    is_taken = np.arange(len(importance)) == for_x
    for_y = int(np.where(is_taken, -1, importance["y"]).argmax())
    return [for_x, for_y]


def linear_position(train: Labelled, test: Labelled, latents: Iterable[int]) -> float:
    """The held-out R², in percent, of a linear map from some latents to (x, y)."""
    columns = list(latents)
    linear_map = LinearRegression().fit(train.slots[:, columns], train.positions)
    return 100 * float(linear_map.score(test.slots[:, columns], test.positions))
