"""What a user chooses for an experiment. `Experiment` checks them, and `resolve` makes runs of them."""

from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, NonNegativeFloat, create_model

from srpr.beyond.extensions import BEST, EXTENSIONS, completed
from srpr.checks.errors import check_choice
from srpr.checks.settings import Seed, Settings, Share
from srpr.data.task import Task
from srpr.data.tasks import benchmark_name, tasks_of
from srpr.experiments.slots import Pretrained
from srpr.settings.own import OwnPart
from srpr.settings.schema import Question

NO_PENALTY = "none"

if TYPE_CHECKING:
    _Switches = Settings
else:  # a field for each extension in the table, which takes True or a dict of its options
    _Switches = create_model("Switches", __base__=Settings, **dict.fromkeys(EXTENSIONS, (bool | dict[str, Any], False)))


class Choices(_Switches):
    """The fields of an `Experiment`, which describes each."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    encoder: str | OwnPart | Pretrained = "cnn"
    reasoner: str | OwnPart = "predinet"
    benchmark: Any = "bc_cp"
    seed: Seed = 0
    profile: str = "quick"
    attention: str | OwnPart = "softmax"
    penalty: str | OwnPart = NO_PENALTY
    strength: NonNegativeFloat = 0.0
    question: Question = "after"
    recipe: dict[str, Any] = {}
    transfer: dict[str, Any] = {}
    pretraining: dict[str, Any] = {}
    missing: Share = 0.0
    best: bool = False
    own_extensions: tuple[OwnPart, ...] = ()

    @property
    def stored_encoder(self) -> str | OwnPart:
        """The encoder in a run's settings. Slots that were pretrained beforehand are stored as its pretraining."""
        return self.encoder.as_encoder if isinstance(self.encoder, Pretrained) else self.encoder

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The task of each stage."""
        return tasks_of(self.benchmark)

    @property
    def benchmark_name(self) -> str:
        """What tables call the benchmark."""
        return benchmark_name(self.tasks)

    @property
    def extensions(self) -> tuple[str, ...]:
        """Those of srpr's extensions that are on, by name."""
        chosen = [name for name in EXTENSIONS if getattr(self, name)]
        if self.best:
            chosen += BEST
        for own in self.own_extensions:
            chosen += getattr(own.build, "brings", ())
        return completed(chosen)

    @property
    def options(self) -> dict[str, dict[str, Any]]:
        """By extension, the options that are not at their defaults."""
        made = {own.name: own.build for own in self.own_extensions if own.build}
        for name in EXTENSIONS:
            given = getattr(self, name)
            if not isinstance(given, dict):
                continue
            for option in given:
                check_choice(f"option of {name}", option, EXTENSIONS[name].model_fields)
            made[name] = EXTENSIONS[name](**given)
        changed = {name: extension.model_dump(mode="json", exclude_defaults=True) for name, extension in made.items()}
        return {name: options for name, options in changed.items() if options}
