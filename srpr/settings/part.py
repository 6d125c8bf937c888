"""What srpr knows of a part. Each kind of part has a table of these, and a name is only a key into it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from srpr.settings import Recipe


@dataclass(frozen=True, kw_only=True)
class Part:
    """An attention rule or a penalty, for which `build` is the function itself; or the base of the other kinds."""

    title: str  # as tables show it
    build: Callable[..., Any]
    sizes: tuple[str, ...] = ()  # the settings of the recipe that it reads
    revision: int = 1  # raise it when the maths changes, which renames the runs that used it


@dataclass(frozen=True, kw_only=True)
class EncoderPart(Part):
    """`build(settings, inputs, key)` gives a module that turns one of `inputs` into a row for each object.

    Its inputs are images, unless `srpr.experiments.steps` has a frozen step for it.
    """

    defaults: dict[str, Any] = field(default_factory=dict)  # of its sizes, where they are not Table 3's
    position: Callable[[Recipe], int] | None = None  # where x and y stand in an input's row, if it has such rows


@dataclass(frozen=True, kw_only=True)
class ReasonerPart(Part):
    """`build(settings, objects, features, asked, key)` gives a module that turns objects into a vector.

    `asked` is the width of a question if the reasoner is to see the questions, and otherwise 0.
    """

    selects: bool = False  # whether it has heads that select objects, and so takes attention rules and penalties
    takes_penalty: bool = False  # whether it has `relation_weights`, though no such heads
    needs_places: bool = False  # whether the last two features must be true places, and an absent object all zeros
    pairwise: bool = False  # whether its cost grows with the square of the number of objects
    takes_question: bool = False  # whether question="in_g" applies
