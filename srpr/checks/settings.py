"""What all settings share: they are frozen, and checked when they are made."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from srpr.checks.errors import SrprError

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(ge=0, le=1)]
Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class Settings(BaseModel):
    """A field that is at its default stays out of a run's hash, so adding one renames no run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def changed(self, **changes: Any) -> Self:
        """A copy with some fields replaced, checked like any other."""
        return type(self)(**(dict(self) | changes))


def explained(error: ValidationError) -> SrprError:
    """The first problem that pydantic found, as one sentence."""
    problem = error.errors()[0]
    cause = problem.get("ctx", {}).get("error")
    if cause:
        return SrprError(str(cause))
    name = ".".join(str(part) for part in problem["loc"] if part != "bool")  # a switch may also be a dict
    return SrprError(f"Bad {name} {problem['input']!r}: {problem['msg'].lower()}.")
