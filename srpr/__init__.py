"""The companion to *Sparse Relational Reasoning with Object-Centric Representations* (Spies et al., 2022).

Names load when first used, so that the command line and the data generators start without JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from srpr.analysis.dci import dci
    from srpr.data.files import load_relations_game
    from srpr.data.relations_game import relations_game
    from srpr.data.scenes import LabelledScenes
    from srpr.data.sort_of_clevr import sort_of_clevr
    from srpr.errors import SrprError
    from srpr.models.attention import sparsemax
    from srpr.runs.explorer import explore
    from srpr.runs.result import Result, run
    from srpr.runs.slots import pretrained
    from srpr.runs.sparsity import ancillary
    from srpr.runs.study import Study
    from srpr.runs.tables import reference
    from srpr.settings import Experiment

__all__ = [
    "Experiment",
    "LabelledScenes",
    "Result",
    "SrprError",
    "Study",
    "ancillary",
    "dci",
    "explore",
    "load_relations_game",
    "pretrained",
    "reference",
    "relations_game",
    "run",
    "sort_of_clevr",
    "sparsemax",
]
_HOMES = {
    "Experiment": "settings",
    "LabelledScenes": "data.scenes",
    "Result": "runs.result",
    "SrprError": "errors",
    "Study": "runs.study",
    "ancillary": "runs.sparsity",
    "dci": "analysis.dci",
    "explore": "runs.explorer",
    "load_relations_game": "data.files",
    "pretrained": "runs.slots",
    "reference": "runs.tables",
    "relations_game": "data.relations_game",
    "run": "runs.result",
    "sort_of_clevr": "data.sort_of_clevr",
    "sparsemax": "models.attention",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'srpr' has no attribute {name!r}")
    return getattr(import_module(f"srpr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
