"""How well slots' masks agree with the true objects.

Section 3.1 says that Slot Attention often misses an object, and `all_found` measures how often.
"""

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8
from scipy.optimize import linear_sum_assignment

from srpr.core.scenes import MAX_OBJECTS

FOUND_OVERLAP = 0.5  # an object counts as found above this

TrueMasks = UInt8[np.ndarray, "n height width"]
SlotMasks = Float[np.ndarray, "n slots height width"]


def match_by_overlap(
    truth: TrueMasks, masks: SlotMasks
) -> tuple[Int[np.ndarray, "n objects"], Float[np.ndarray, "n objects"]]:
    """Give each object a different slot, for the greatest total overlap. Returns the slots and the overlaps.

    Overlap is intersection over union, on object pixels only. An absent object has an overlap of NaN. Where there are
    too few slots, an object that gets none has an overlap of 0. There are at least six columns.
    """
    most = max(MAX_OBJECTS, int(truth.max(initial=0)))
    slots = np.zeros((len(truth), most), int)
    overlaps = np.zeros((len(truth), most))
    for scene, (true_mask, slot_masks) in enumerate(zip(truth, masks, strict=True)):
        on_object = true_mask > 0
        object_of_pixel = true_mask[on_object] - 1
        slot_of_pixel = slot_masks[:, on_object].argmax(0)
        intersection = np.zeros((most, len(slot_masks)))
        np.add.at(intersection, (object_of_pixel, slot_of_pixel), 1)
        union = intersection.sum(1, keepdims=True) + intersection.sum(0) - intersection
        overlap = intersection / np.maximum(1, union)

        objects, chosen = linear_sum_assignment(overlap, maximize=True)
        slots[scene, objects] = chosen
        overlaps[scene, objects] = overlap[objects, chosen]
        is_absent = ~intersection.any(1)
        overlaps[scene, is_absent] = np.nan
    return slots, overlaps


def _pairs_within(groups: Int[np.ndarray, " pixels"]) -> int:
    """How many pairs of pixels lie in one group."""
    sizes = np.bincount(groups)
    return int((sizes * (sizes - 1) // 2).sum())


def _adjusted_rand_index(objects: Int[np.ndarray, " pixels"], slots: Int[np.ndarray, " pixels"]) -> float:
    """scikit-learn's gives the same, but checking its arguments takes it longer than finding the objects does."""
    pairs = len(objects) * (len(objects) - 1) // 2
    in_one_object = _pairs_within(objects)
    in_one_slot = _pairs_within(slots)
    in_both = _pairs_within(objects * (slots.max(initial=0) + 1) + slots)
    if in_both == in_one_object == in_one_slot:
        return 1.0
    by_chance = in_one_object * in_one_slot / pairs
    at_most = (in_one_object + in_one_slot) / 2
    return (in_both - by_chance) / (at_most - by_chance)


def fg_ari(truth: TrueMasks, masks: SlotMasks) -> Float[np.ndarray, " n"]:
    """Each scene's foreground adjusted Rand index (FG-ARI), which is over object pixels. 1 is perfect, 0 is chance."""
    scores = []
    for true_mask, slot_masks in zip(truth, masks, strict=True):
        on_object = true_mask > 0
        scores.append(_adjusted_rand_index(true_mask[on_object].astype(int), slot_masks[:, on_object].argmax(0)))
    return np.array(scores)


def all_found(truth: TrueMasks, masks: SlotMasks) -> Bool[np.ndarray, " n"]:
    """Whether every object has a slot of its own, with an overlap above one half.

    A slot that holds two objects of one size has an overlap of a half with each, and so finds neither.
    """
    _, overlaps = match_by_overlap(truth, masks)
    is_missed = overlaps <= FOUND_OVERLAP  # an absent object's NaN is no miss
    return np.asarray(~is_missed.any(1))
