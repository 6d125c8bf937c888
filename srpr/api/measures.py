"""Measures of slots, of relations and of differences between runs."""

from srpr.beyond.analysis.effects import Effect, seed_means, weakest
from srpr.beyond.analysis.probes import matched_slots, probe, same_shape_probe
from srpr.beyond.analysis.rules import Rule, named_properties
from srpr.beyond.analysis.shortcuts import CueRule, shortcut_rows
from srpr.core.contours import find_blob
from srpr.core.latents import FACTORS, collect, label, linear_position, position_latents, read_out, true_centres
from srpr.core.segmentation import FOUND_OVERLAP, all_found, fg_ari, match_by_overlap
from srpr.core.sparsity import MAX_ALPHA, large_share, observe
from srpr.core.trees import AncillaryTree
from srpr.experiments.slots import quality
from srpr.experiments.sparsity import refitted_delta_br, relation_weights

__all__ = [name for name in dir() if not name.startswith("_")]  # pyright: ignore[reportUnsupportedDunderAll]
