"""What the generated scenes are made of."""

from srpr.core.relations_game import ASKED
from srpr.core.shapes import OBJECT_SETS, ObjectSet
from srpr.core.sort_of_clevr import QUESTIONS, best_guess
from srpr.core.splits import in_split
from srpr.data.tasks import BENCHMARKS, generate

__all__ = [name for name in dir() if not name.startswith("_")]  # pyright: ignore[reportUnsupportedDunderAll]
