"""What a slot holds: small models that try to read an object's properties from it, scored on unseen scenes."""

import warnings
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.scenes import Scenes
from srpr.core.segmentation import match_by_overlap

_OPTIONS = {"hidden_layer_sizes": (128,), "learning_rate_init": 0.01, "max_iter": 40, "random_state": 0}


class Matched(NamedTuple):
    """A slot and the true factors for every object of some scenes, found or not."""

    slots: Float[np.ndarray, "objects slot_width"]
    factors: dict[str, Float[np.ndarray, " objects"]]


def matched_slots(model: SlotAutoencoder, scenes: Scenes) -> Matched:
    """Pair every object with a slot by overlap. A missed object keeps its poor match, so misses lower the scores."""
    assert scenes.masks is not None and scenes.factors is not None
    found = model.segment(scenes.images, by_row=True)
    chosen, overlaps = match_by_overlap(scenes.masks, found.masks)
    present = ~np.isnan(overlaps)
    slots = np.take_along_axis(found.slots, chosen[..., None], axis=1)
    return Matched(slots[present], {name: values[present] for name, values in scenes.factors.items()})


def _fit(model: BaseEstimator, inputs: Float[np.ndarray, "n features"], targets: np.ndarray) -> Pipeline:
    with warnings.catch_warnings(), threadpool_limits(1):  # threads only slow products this small
        warnings.simplefilter("ignore", ConvergenceWarning)  # the number of passes is fixed on purpose
        return make_pipeline(StandardScaler(), model).fit(inputs, targets)


def probe(train: Matched, test: Matched, factor: str) -> float:
    """How well a one-layer MLP reads a factor, in percent: R² for x and y, and accuracy for a class."""
    known = train.factors[factor]
    truth = test.factors[factor]
    if factor in ("x", "y"):
        mean = known.mean()
        spread = known.std()
        model = _fit(MLPRegressor(**_OPTIONS), train.slots, (known - mean) / spread)
        return 100 * float(model.score(test.slots, (truth - mean) / spread))
    model = _fit(MLPClassifier(**_OPTIONS), train.slots, known.astype(int))
    return 100 * float(model.score(test.slots, truth.astype(int)))


def shape_pairs(objects: Matched) -> tuple[Int[np.ndarray, "pairs 2"], Int[np.ndarray, " pairs"]]:
    """Pairs of objects of one colour, and whether their shapes agree. Exactly half do."""
    rng = np.random.default_rng(0)
    shape = objects.factors["shape"]
    colour = objects.factors["colour"]
    pairs = []
    for first in range(len(shape)):
        others = np.flatnonzero((colour == colour[first]) & (np.arange(len(shape)) != first))
        alike = others[shape[others] == shape[first]]
        unlike = others[shape[others] != shape[first]]
        if len(alike) and len(unlike):
            pairs += [(first, rng.choice(alike)), (first, rng.choice(unlike))]
    indices = np.array(pairs, int).reshape(-1, 2)
    return indices, (shape[indices[:, 0]] == shape[indices[:, 1]]).astype(int)


def same_shape_probe(train: Matched, test: Matched) -> float:
    """Accuracy at telling, from the difference of their slots, whether two objects of one colour share a shape."""

    def differences(objects: Matched) -> tuple[Float[np.ndarray, "pairs slot_width"], Int[np.ndarray, " pairs"]]:
        pairs, same = shape_pairs(objects)
        return objects.slots[pairs[:, 0]] - objects.slots[pairs[:, 1]], same

    model = _fit(MLPClassifier(**_OPTIONS), *differences(train))
    return 100 * float(model.score(*differences(test)))
