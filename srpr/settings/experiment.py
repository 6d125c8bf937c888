"""An experiment as a user names it, and the runs that it stands for."""

import re
from collections.abc import Callable
from typing import Any, Literal, Self, get_args

from pydantic import NonNegativeFloat, ValidationError, model_validator

from srpr.errors import SrprError, check_choice
from srpr.settings import extensions
from srpr.settings.profiles import PROFILES, pretraining
from srpr.settings.schema import (
    Attention,
    Encoder,
    Extension,
    OwnPart,
    Penalty,
    Question,
    Reasoner,
    Recipe,
    Seed,
    Settings,
    Share,
    Stage1,
    Stage2,
    dataset_of,
)

BENCHMARKS = {
    "bc_cp": ("between_columns", "column_patterns"),
    "bc_rm": ("between_columns", "row_matching"),
    "rm_rp": ("row_matching", "row_patterns"),
    "soc": ("sort_of_clevr",),
}
MODELS = (  # Table 1's rows
    ("sa", "mha"),
    ("cnn", "predinet"),
    ("gt", "slot_predinet"),
    ("sa", "slot_predinet"),
    ("cnn", "relation_net"),
    ("gt", "relation_net"),
    ("sa", "relation_net"),
)


def _own(build: Callable[..., Any]) -> OwnPart:
    name = re.sub(r"\W", "", getattr(getattr(build, "func", build), "__name__", ""), flags=re.ASCII)[:40]
    return OwnPart(name=f"own_{name}" if name in ("", *get_args(Encoder), *get_args(Reasoner)) else name, build=build)


class Experiment(Settings):
    """One model on one benchmark. `recipe` replaces parts of the profile's stage-1 `Recipe`, like `{"steps": 500}`.

    `encoder` and `reasoner` may be classes of your own: see docs/extending.md. The switches are in docs/beyond.md.
    """

    encoder: Encoder | OwnPart = "cnn"
    reasoner: Reasoner | OwnPart = "predinet"
    benchmark: Literal["bc_cp", "bc_rm", "rm_rp", "soc"] = "bc_cp"
    seed: Seed = 0
    profile: str = "quick"
    attention: Attention = "softmax"
    penalty: Penalty = "none"
    strength: NonNegativeFloat = 0.0
    question: Question = "after"
    recipe: dict[str, Any] = {}
    missing: Share = 0.0
    null_slot: bool = False
    bypass: bool = False
    weak_supervision: bool = False
    relation_mask: bool = False
    spatial_bias: bool = False
    recursion: bool = False
    better_slots: bool = False
    truth_values: bool = False
    best: bool = False

    def __init__(self, **fields: Any) -> None:
        if fields.get("best"):
            fields = {"encoder": "sa", "reasoner": "slot_predinet"} | fields
        for name, value in fields.items():
            check_choice("setting", name, type(self).model_fields)
            annotation = {"encoder": Encoder, "reasoner": Reasoner}.get(name, type(self).model_fields[name].annotation)
            if name in ("encoder", "reasoner") and (callable(value) or isinstance(value, OwnPart)):
                fields[name] = _own(value) if callable(value) else value
            elif choices := [choice for choice in get_args(annotation) if isinstance(choice, str)]:
                check_choice(name, value, choices)
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem.get("ctx", {}).get("error")
            name = ".".join(map(str, problem["loc"]))
            raise SrprError(str(cause or f"Bad {name} {problem['input']!r}: {problem['msg'].lower()}.")) from None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_choice("profile", self.profile, PROFILES)
        for name in self.recipe:
            check_choice("recipe setting", name, Recipe.model_fields)
        if (self.attention, self.penalty) != ("softmax", "none") and self.reasoner not in ("predinet", "slot_predinet"):
            raise SrprError(f"Attention rules and penalties are for predinet and slot_predinet, not {self.reasoner}.")
        if (self.penalty == "none") != (self.strength == 0):
            raise SrprError('Give both a penalty ("l1" or "entropy") and a strength above zero, or neither.')
        if self.question == "in_g" and (self.reasoner, self.benchmark) != ("relation_net", "soc"):
            raise SrprError('question="in_g" needs reasoner="relation_net" and benchmark="soc".')
        if self.missing and (self.encoder != "gt" or self.weak_supervision):
            raise SrprError('missing removes true objects. It needs encoder="gt", and no weak_supervision.')
        extensions.check(self.extensions, self.encoder, self.reasoner, self.benchmark, self.question)
        self.stage1()
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def extensions(self) -> tuple[Extension, ...]:
        """The extensions that are on, by name."""
        chosen: list[Extension] = [name for name in extensions.EXTENSIONS if getattr(self, name)]
        return extensions.completed([*chosen, *extensions.BEST * self.best])

    def stage1(self, data: str | None = None) -> Stage1:
        """The first run. Curricula that start with the same task share it."""
        task, profile = BENCHMARKS[self.benchmark][0], PROFILES[self.profile]
        recipe = profile.recipe(str(self.encoder), str(self.reasoner), task).changed(**self.recipe)
        kind = "better" if "better_slots" in self.extensions else "small"
        shared = ("encoder", "reasoner", "seed", "attention", "penalty", "strength", "question", "missing")
        return Stage1(
            **{name: getattr(self, name) for name in shared},
            task=task,
            recipe=recipe.changed(easy_start=0.0) if data else recipe,  # only generated scenes are known to be easy
            pretraining=pretraining(self.profile, dataset_of(task), self.seed, kind) if self.encoder == "sa" else None,
            data=data,
            extensions=self.extensions,
        )

    def stage2(self, source: Stage1 | None = None, data: str | None = None) -> Stage2 | None:
        """The second run. Sort-of-CLEVR has none."""
        if self.benchmark == "soc":
            return None
        task, recipe = BENCHMARKS[self.benchmark][1], PROFILES[self.profile].transfer
        return Stage2(source=source or self.stage1(), task=task, recipe=recipe, seed=self.seed, data=data)

    @property
    def digest(self) -> str:
        """The hash of the last run, on generated data and with srpr's own parts. Result rows carry it."""
        return (self.stage2() or self.stage1()).digest
