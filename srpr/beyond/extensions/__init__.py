"""The paper's future work. A new extension is a file here, and a line in `EXTENSIONS`."""

from collections.abc import Iterable

from srpr.beyond.extensions.base import Extension
from srpr.beyond.extensions.better_slots import BetterSlots
from srpr.beyond.extensions.bypass import Bypass
from srpr.beyond.extensions.null_slot import NullSlot
from srpr.beyond.extensions.relation_mask import MaskRelations
from srpr.beyond.extensions.truth_values import ReadOutTruthValues
from srpr.beyond.extensions.views import Recursion, SpatialBias
from srpr.beyond.extensions.weak_supervision import WeakSupervision

# Stored runs list their extensions in this order, so add new ones at the end.
EXTENSIONS: dict[str, type[Extension]] = {
    "null_slot": NullSlot,
    "bypass": Bypass,
    "weak_supervision": WeakSupervision,
    "relation_mask": MaskRelations,
    "spatial_bias": SpatialBias,
    "recursion": Recursion,
    "better_slots": BetterSlots,
    "truth_values": ReadOutTruthValues,
}
BEST = ("spatial_bias", "recursion", "better_slots")  # what `best=True` turns on; docs/beyond.md says why


def completed(chosen: Iterable[str]) -> tuple[str, ...]:
    """The chosen extensions and those that they bring with them, in the table's order."""
    names = {name for given in chosen for name in (given, *EXTENSIONS[given].brings)}
    return tuple(name for name in EXTENSIONS if name in names)
