"""How a user's own encoder, reasoner, attention rule, penalty or extension is named in settings and tables."""

import hashlib
import inspect
import re
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from srpr.checks.settings import Settings

_LONGEST_NAME = 40
_PLAIN = bool | int | float | str | tuple | None  # values whose text says all that there is to say of them


class OwnPart(Settings):
    """A part that a user wrote. Only its names are stored; `Stage1.code` stands for what it computes."""

    name: str  # in ASCII, for folders and for the hash
    title: str = ""  # as tables show it, with any options. It stays out of the hash
    sizes: dict[str, Any] = {}  # of the recipe's, those that it is handed
    is_frozen: bool = False  # whether it is a `Frozen` function, which runs before training and is never traced
    fingerprint: str | None = None  # of what such a function gives for the scenes of every stage
    witness: Any = Field(default=None, exclude=True, repr=False)  # a `Witness`, which notices if it changes afterwards
    build: Any = Field(default=None, exclude=True, repr=False)

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.title or self.name

    @property
    def has_its_options(self) -> bool:
        """Whether its code has the options in its stored title. Those of a function are too many to compare."""
        if not self.title or inspect.isfunction(self.build):
            return True
        return self.title.partition("(")[2] == _title(self.build).partition("(")[2]

    @classmethod
    def named(cls, title: str, taken: Collection[str], **fields: Any) -> "OwnPart":
        """A part that has a name of its own."""
        name = re.sub(r"\W", "", title, flags=re.ASCII)[:_LONGEST_NAME]
        if not name or name in taken:
            name = f"own_{name}"
        return cls(name=name, title=f"own_{title}" if title in taken else title, **fields)

    @classmethod
    def of(cls, part: Any, taken: Collection[str]) -> "OwnPart":
        """Name a class, a function or an instance. `taken` are the names of srpr's own parts of that kind."""
        plain_name = _name(part)
        name = re.sub(r"\W", "", plain_name, flags=re.ASCII)[:_LONGEST_NAME]
        if not hasattr(getattr(part, "func", part), "__name__") and not isinstance(part, Settings):
            name = ""
        if not name or name in taken:
            name = f"own_{name}"
        title = _title(part)
        return cls(name=name, title=f"own_{title}" if title in taken else title, build=part)


def name_of(part: str | OwnPart) -> str:
    """The name that goes into a folder's."""
    return part if isinstance(part, str) else part.name


def _name(part: Any) -> str:
    plain = getattr(part, "func", part)
    return getattr(plain, "__name__", type(plain).__name__)


def _title(part: Any) -> str:
    """Such as `Pooled(width=8)`. Two parts that differ in a plain option get different titles."""
    name = _name(part)
    shown = []
    if isinstance(part, partial):
        shown = [*map(_text, part.args), *_assignments(part.keywords)]
    elif inspect.isfunction(part):
        shown = _assignments(_plain(_defaults(part) | dict(inspect.getclosurevars(part).nonlocals)))
        if part.__name__ == "<lambda>":
            code = part.__code__
            content = (code.co_code, code.co_names, [c for c in code.co_consts if isinstance(c, _PLAIN)])
            name = "lambda_" + _short_hash(repr((content, part.__defaults__)).encode())
    elif not inspect.isclass(part) and not hasattr(part, "__name__"):
        shown = _assignments(_plain(getattr(part, "__dict__", {})))
    return f"{name}({', '.join(shown)})" if shown else name


def _defaults(function: Any) -> dict[str, Any]:
    """As in `def rule(scores, t=t)`, which is how a loop gives each function an option of its own."""
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not None}


def _is_array(value: Any) -> bool:
    """Of NumPy or JAX, or a NumPy scalar. A JAX key is none."""
    return isinstance(getattr(value, "dtype", None), np.dtype) and not inspect.isclass(value)


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if isinstance(value, _PLAIN) or _is_array(value)}


def _assignments(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_text(value)}" for name, value in values.items()]


def _text(value: Any) -> str:
    """An option's value. An array of several numbers is shown by a few digits of its hash."""
    if _is_array(value):
        array = np.asarray(value)
        return repr(array.item()) if array.ndim == 0 else f"array_{_short_hash(array.tobytes())}"
    if isinstance(value, _PLAIN | list | dict):
        return repr(value)
    return _title(value) if isinstance(value, partial) or _name(value) == "<lambda>" else _name(value)


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:4]
