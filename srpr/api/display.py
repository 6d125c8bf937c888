"""Text, tables and figures for a notebook."""

from srpr.plots.effects import intervals
from srpr.plots.latents import hinton, manifolds, matching
from srpr.plots.overview import architecture
from srpr.plots.scenes import by_owner, gallery, spotlight
from srpr.plots.slots import decomposition, learning, objects_found, over_training, pair_table
from srpr.plots.style import captioned, panels
from srpr.plots.text import say, source, table
from srpr.plots.trees import accuracy_against_alpha, drawn_tree, nodes_against_alpha, pair_names, weight_maps

__all__ = [name for name in dir() if not name.startswith("_")]  # pyright: ignore[reportUnsupportedDunderAll]
