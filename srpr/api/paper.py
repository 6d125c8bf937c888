"""What several notebooks share of this paper: its rows, Table 1's layout, Figure 3, and how a claim is judged."""

from srpr.parts.lookup import model_name
from srpr.reports.claims import Claim, Evidence, Finding, by_seed
from srpr.reports.figure3 import FIGURE_3, MEASURES, by_prior
from srpr.reports.figures import COLOURS, learning_curves
from srpr.reports.rows import extension_rows, identity, question_kind_rows, table1_rows
from srpr.reports.scales import NOISE, ONE_FEATURE, measured, scale_trees, tree_scales
from srpr.reports.study import rows_of
from srpr.reports.sweep_rows import sweep_identity, sweep_row
from srpr.reports.table1 import CELL, CHANCE, COLUMNS, CURRICULA, LEGEND, STUCK_BELOW, as_text, grid, named, summarise

__all__ = [name for name in dir() if not name.startswith("_")]  # pyright: ignore[reportUnsupportedDunderAll]
