"""How well predicted masks agree with the true objects."""

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

from srpr.data.scenes import MAX_OBJECTS

FOUND_OVERLAP = 0.5  # an object counts as found above this

TrueMasks = UInt8[np.ndarray, "n height width"]
SlotMasks = Float[np.ndarray, "n slots height width"]


def fg_ari(truth: TrueMasks, masks: SlotMasks) -> Float[np.ndarray, " n"]:
    """Each scene's adjusted Rand index over object pixels: 1 is perfect, and 0 is chance."""
    return np.array([adjusted_rand_score(t[t > 0], m[:, t > 0].argmax(0)) for t, m in zip(truth, masks, strict=True)])


def match_by_overlap(truth: TrueMasks, masks: SlotMasks) -> tuple[Int[np.ndarray, "n 6"], Float[np.ndarray, "n 6"]]:
    """Give each object a different slot, for the greatest total overlap. Returns the slots and the overlaps.

    Overlap is intersection over union, on object pixels only. An absent object has an overlap of NaN.
    """
    slots, overlaps = np.zeros((len(truth), MAX_OBJECTS), int), np.zeros((len(truth), MAX_OBJECTS))
    for i, (true, mask) in enumerate(zip(truth, masks, strict=True)):
        both = np.zeros((MAX_OBJECTS, len(mask)))
        np.add.at(both, (true[true > 0] - 1, mask[:, true > 0].argmax(0)), 1)
        overlap = both / np.maximum(1, both.sum(1, keepdims=True) + both.sum(0) - both)
        objects, slots[i] = linear_sum_assignment(overlap, maximize=True)
        overlaps[i] = np.where(both.any(1), overlap[objects, slots[i]], np.nan)
    return slots, overlaps


def all_found(truth: TrueMasks, masks: SlotMasks) -> Bool[np.ndarray, " n"]:
    """Whether every object has a slot of its own, with an overlap above one half.

    A slot that holds two objects of one size has an overlap of a half with each, and so finds neither.
    """
    return np.asarray(~(match_by_overlap(truth, masks)[1] <= FOUND_OVERLAP).any(1))
