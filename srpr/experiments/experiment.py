"""An experiment as a user names it."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import ValidationError, model_validator

from srpr.beyond.extensions import EXTENSIONS
from srpr.beyond.extensions.base import Extension
from srpr.beyond.local.found import ObjectFinder
from srpr.checks.errors import SrprError, check_choice
from srpr.checks.settings import explained
from srpr.core.autoencoder import SlotAutoencoder
from srpr.data.tasks import BENCHMARKS, benchmark_name, tasks_of
from srpr.experiments import resolve
from srpr.experiments.choices import NO_PENALTY, Choices
from srpr.experiments.frozen import Frozen
from srpr.experiments.slots import Pretrained
from srpr.parts.tables import TABLES
from srpr.settings import PROFILES, Recipe, Schedule, Stage1, Stage2
from srpr.settings.own import OwnPart


def _as_part(kind: str, value: Any) -> Any:
    """A name from the table of that kind, or a user's code with a name put to it."""
    if isinstance(value, OwnPart) or (kind == "encoder" and isinstance(value, Pretrained)):
        return value
    if isinstance(value, SlotAutoencoder | ObjectFinder):
        raise SrprError(
            'For the shipped slots, use encoder="sa" or "local_sa". For your own, pass what srpr.pretrain returned.'
        )
    names = [NO_PENALTY, *TABLES[kind]] if kind == "penalty" else list(TABLES[kind])
    taken = {NO_PENALTY, *(name for table in TABLES.values() for name in table)}
    if kind == "encoder" and isinstance(value, Frozen):
        return OwnPart.named(str(value), taken, is_frozen=True, build=value)
    if callable(value):
        return OwnPart.of(value, taken)
    check_choice(kind, value, names)
    return value


def _as_benchmark(value: Any) -> Any:
    """One form for each benchmark, so that its short name and its tasks' names are the same experiment."""
    tasks = tasks_of(value)
    if not all(task.is_ours for task in tasks):
        return tasks if len(tasks) == 2 else next(iter(tasks))
    name = benchmark_name(tasks)
    return name if name in BENCHMARKS or len(tasks) == 1 else tuple(task.name for task in tasks)


def _listed_extensions(listed: Iterable[Any]) -> dict[str, Any]:
    """`extensions=[...]` as fields: a switch for each of ours, and the rest together."""
    ours: dict[type, str] = {kind: name for name, kind in EXTENSIONS.items()}
    fields: dict[str, Any] = {}
    own = []
    for given in [listed] if isinstance(listed, str | type | Extension) else listed:
        extension = given() if isinstance(given, type) and issubclass(given, Extension) else given
        if isinstance(extension, str):
            check_choice("extension", extension, EXTENSIONS)
            fields[extension] = True
        elif type(extension) in ours:
            fields[ours[type(extension)]] = extension.model_dump(exclude_defaults=True) or True
        elif isinstance(extension, Extension):
            own.append(OwnPart.of(extension, taken=EXTENSIONS))
        else:
            raise SrprError(f"An extension is a name, or a subclass of srpr.Extension, not {given!r}.")
    return fields | {"own_extensions": tuple(own)}


class Experiment(Choices):
    """One model on one benchmark. Pass it to `srpr.run`, which trains it and returns a `Result`.

    docs/api.md explains the choices, and docs/extending.md gives the forms of your own parts.

    Args:
        encoder: "cnn", "gt", "sa", "local_sa" or "components". Or a class of your own, a `srpr.Frozen`, or what
            `srpr.pretrain` returned.
        reasoner: "predinet", "slot_predinet", "relation_net", "mha", "pair_net", "pair_attention", "corelnet" or
            "abstractor". Or a class of your own.
        benchmark: "bc_cp", "bc_rm", "rm_rp" or "soc". Or a task's name, a `Task`, or a pair of them as a curriculum.
        seed: Decides the first weights, the training scenes and the batches.
        profile: The sizes and steps to start from: "smoke", "quick", "cpu", "faithful", "tuned" or "paper".
        attention: How a head selects objects: "softmax", "sparsemax", "gumbel", or a function of its scores.
        penalty: "none", "l1", "entropy", or a function of the relation weights or of the heads' `outputs`.
        strength: What the penalty is multiplied by.
        question: "in_g" shows the question to a RelationNet's g, or to `pair_attention`.
        recipe: Changes to stage 1 and to the model's sizes, such as `{"steps": 500, "heads": 8}`.
        transfer: Changes to stage 2, such as `{"steps": 1000}`.
        pretraining: Changes to Slot Attention's schedule, such as `{"steps": 2000}`.
        missing: The share of the true objects to remove.
        best: Turns on the three extensions that work best together.
        extensions: A list of names, or of your own subclasses of `srpr.Extension`. Each of ours is also a keyword,
            which takes True or a dict of its options.
    """

    def __init__(self, **fields: Any) -> None:
        for name in fields:
            check_choice("setting", name, [*type(self).model_fields, "extensions"])
        try:
            if "extensions" in fields:
                fields |= _listed_extensions(fields.pop("extensions"))
            if fields.get("best"):
                fields = {"encoder": "sa", "reasoner": "slot_predinet"} | fields
            fields |= {kind: _as_part(kind, fields[kind]) for kind in TABLES if kind in fields}
            if "benchmark" in fields:
                fields["benchmark"] = _as_benchmark(fields["benchmark"])
            fields |= {name: True for name in EXTENSIONS if fields.get(name) == {}}
            super().__init__(**fields)
        except ValidationError as error:
            raise explained(error) from None
        for name in self.extensions:  # so that a switch says whether the model has it, however it was turned on
            vars(self)[name] = getattr(self, name) or True

    def changed(self, **changes: Any) -> Self:
        """A copy with some settings replaced. An extension that only came with another goes with it."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        if "extensions" in changes:
            given = {name: value for name, value in given.items() if name not in EXTENSIONS}
        return type(self)(**(given | changes))

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        check_choice("profile", self.profile, PROFILES)
        for name in self.recipe:
            check_choice("recipe setting", name, Recipe.model_fields)
        for name in self.transfer:
            check_choice(
                "transfer setting", name, [*Schedule.model_fields, "scenes", "test_scenes", "head", "raw_inputs"]
            )
        for name in self.pretraining:
            check_choice("pretraining setting", name, Schedule.model_fields)
        if (self.penalty == NO_PENALTY) != (self.strength == 0):
            raise SrprError('Give both a penalty ("l1" or "entropy") and a strength above zero, or neither.')
        resolve.check(self, self.tasks)
        return self

    def __hash__(self) -> int:
        return hash((str(self.encoder), str(self.reasoner), self.benchmark_name, self.seed, self.profile))

    def stage1(self) -> Stage1:
        """The first run, without the fingerprint of any code of your own. Curricula that start alike share it."""
        return resolve.without_code(self, self.tasks).stages[0]

    def stage2(self) -> Stage2 | None:
        """The second run, if the benchmark has two tasks."""
        _, *later = resolve.without_code(self, self.tasks).stages
        return later[0] if later else None

    @property
    def digest(self) -> str:
        """The hash of the last run. Result rows carry it."""
        return resolve.plan(self, self.tasks).stages[-1].digest
