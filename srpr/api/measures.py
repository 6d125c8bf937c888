"""Measures of slots, of relations and of differences between runs."""

from srpr.analysis.contours import find_blob
from srpr.analysis.effects import Effect, seed_means, weakest
from srpr.analysis.latents import FACTORS, collect, label, linear_position, position_latents, read_out, true_centres
from srpr.analysis.probes import matched_slots, probe, same_shape_probe
from srpr.analysis.rules import Rule, named_properties
from srpr.analysis.segmentation import all_found, fg_ari
from srpr.analysis.shortcuts import CueRule, shortcut_rows
from srpr.analysis.sparsity import MAX_ALPHA, large_share, observe
from srpr.analysis.trees import AncillaryTree
from srpr.experiments.slots import quality
from srpr.experiments.sparsity import refitted_delta_br, relation_weights
from srpr.models.slots.matching import FOUND_OVERLAP, match_by_overlap

__all__ = [
    "AncillaryTree",
    "CueRule",
    "Effect",
    "FACTORS",
    "FOUND_OVERLAP",
    "MAX_ALPHA",
    "Rule",
    "all_found",
    "collect",
    "fg_ari",
    "find_blob",
    "label",
    "large_share",
    "linear_position",
    "match_by_overlap",
    "matched_slots",
    "named_properties",
    "observe",
    "position_latents",
    "probe",
    "quality",
    "read_out",
    "refitted_delta_br",
    "relation_weights",
    "same_shape_probe",
    "seed_means",
    "shortcut_rows",
    "true_centres",
    "weakest",
]
