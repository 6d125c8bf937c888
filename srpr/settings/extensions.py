"""Which extensions go together, and which make `best`. docs/beyond.md describes them."""

from collections.abc import Iterable
from typing import Any, get_args

from srpr.errors import SrprError
from srpr.settings.schema import Extension

EXTENSIONS: tuple[Extension, ...] = get_args(Extension)
BEST: tuple[Extension, ...] = ("spatial_bias", "recursion", "better_slots")
_BRINGS: dict[Extension, Extension] = {"spatial_bias": "truth_values", "recursion": "truth_values"}
_ENCODERS: dict[str, tuple[str, ...]] = dict.fromkeys(("bypass", "better_slots"), ("sa",))
_ENCODERS |= dict.fromkeys(("weak_supervision", "spatial_bias", "recursion"), ("sa", "gt"))


def completed(chosen: Iterable[Extension]) -> tuple[Extension, ...]:
    """The chosen extensions and those that they bring with them, in one order."""
    names = {name for given in chosen for name in (given, _BRINGS.get(given))}
    return tuple(name for name in EXTENSIONS if name in names)


def check(names: Iterable[Extension], encoder: Any, reasoner: Any, benchmark: str, question: str) -> None:
    """Refuse an extension on a model or a benchmark that it does not fit."""
    for name in names:
        if name in _ENCODERS and encoder not in _ENCODERS[name]:
            raise SrprError(f"{name} needs the encoder {' or '.join(map(repr, _ENCODERS[name]))}, not {encoder!r}.")
        if name == "weak_supervision" and reasoner not in ("predinet", "slot_predinet"):
            raise SrprError(f"weak_supervision guides the relations of predinet or slot_predinet, not {reasoner}.")
        if name in ("spatial_bias", "recursion") and (benchmark == "soc" or "bypass" in names):
            raise SrprError(f"{name} moves slots about the Relations Game's grid. It fits neither soc nor bypass.")
        if name in ("relation_mask", "truth_values") and question == "in_g":
            raise SrprError(f'{name} needs question="after".')
