"""A trained network with its scenes, as the analyses look into it: a `Result`, or a `Network` trained by hand."""

from abc import ABC, abstractmethod
from functools import cached_property
from math import isqrt
from typing import Any

import equinox as eqx
import numpy as np
from jaxtyping import Float, Int, Shaped

from srpr.checks.errors import SrprError
from srpr.core.batching import in_batches
from srpr.core.loss import Examples
from srpr.core.network import Network, by_picture, by_scene, layers_of
from srpr.data.task import Task
from srpr.data.tasks import UserData
from srpr.data.user_data import TaskScenes
from srpr.experiments.inputs import Inputs, stage_inputs
from srpr.experiments.result import Result
from srpr.settings import PROFILES

_TREE_SCENES = PROFILES["quick"].tree_scenes  # for a network that has no profile
_TEST_SCENES = 1000  # likewise, if its task generates them
_LEAST_SHARE = 0.1  # of an object's pixels that a slot or a patch must cover, to stand for it
_SEGMENTED_AT_ONCE = 100  # scenes


class Subject(ABC):
    """What the trees, the rules and the explorer need to know of a model."""

    network: Network
    name: str  # of its reasoner
    source: str  # where it comes from, for a caption
    task: Task
    classes: tuple[str, ...]
    reads_slots: bool  # whether its encoder reads the scenes' `slots`, and not their images
    tree_scenes: int  # how many training scenes the trees see
    slots: Any = None  # the frozen model that finds its objects, if there is one

    @abstractmethod
    def examples(self, scenes: TaskScenes) -> Examples:
        """Any scenes, as the network reads them. Slots are drawn as in `regions`."""

    @property
    @abstractmethod
    def sets(self) -> tuple[Inputs, Inputs]:
        """The training scenes that trees are fitted on, and the test scenes, each also as the network read them."""

    def pictures(self, examples: Examples) -> Shaped[np.ndarray, "pictures *scene"]:
        """What the encoder reads, with a row for each picture. To the analyses, a panel is a picture like any other."""
        return by_picture(examples.inputs, self.network.chooses)

    def answers(
        self, asked: Examples, outputs: Float[np.ndarray, "pictures outputs"]
    ) -> Int[np.ndarray, "n questions"]:
        """The task MLP's answers, with these in place of the reasoner's outputs."""
        panels = asked.inputs.shape[1] if self.network.chooses else None
        return in_batches(self.network.head, by_scene(outputs, panels), asked.questions, size=1000).argmax(-1)

    def accuracy(self, asked: Examples, outputs: Float[np.ndarray, "pictures outputs"]) -> float:
        """The share of `answers` that are right, in percent."""
        return 100 * float((self.answers(asked, outputs) == asked.answers).mean())

    @property
    def has_heads(self) -> bool:
        """Whether the reasoner says which two objects each of its heads selects."""
        return callable(getattr(self.network.reasoner, "attention", None))

    def check_has_heads(self) -> None:
        """Refuse a reasoner that has no such heads."""
        if not self.has_heads:
            raise SrprError(
                f"Trees are for predinet and slot_predinet, and some for pair_net, not {self.name}. "
                "A reasoner of your own needs an `attention` method: see docs/extending.md."
            )

    def regions(self, scenes: TaskScenes, parts: int) -> Float[np.ndarray, "pictures regions down across"] | None:
        """Where the first of the encoder's `parts` rows lie, if that is known: a slot's mask, or a patch of a map."""
        if scenes.images is None:
            return None
        if self.slots:
            return self.slots.segment(scenes.pictures).masks
        if self.reads_slots:
            return None if scenes.masks is None else 1.0 * (scenes.masks[:, None] == _numbers(scenes)[:, None, None])
        encoder = layers_of(self.network.encoder, "encoder")[-1]
        down, across = getattr(encoder, "map_shape", (isqrt(parts), isqrt(parts)))
        if not hasattr(encoder, "map_shape") and down * across != parts:
            return None
        return np.tile(np.eye(down * across).reshape(-1, down, across), (len(scenes.pictures), 1, 1, 1))

    def owners(self, scenes: TaskScenes, inputs: np.ndarray, parts: int) -> Int[np.ndarray, "n parts"] | None:
        """If it is known, the object that each of the encoder's rows stands for: a column of the factors, or -1."""
        if self.reads_slots:
            owners = np.where(inputs.any(-1), _numbers(scenes) - 1, -1)
        elif scenes.masks is None or self.regions(scenes[:1], parts) is None:
            return None
        else:
            pieces = (scenes[start : start + _SEGMENTED_AT_ONCE] for start in range(0, len(scenes), _SEGMENTED_AT_ONCE))
            owners = np.concatenate([_owners(piece, self.regions(piece, parts)) for piece in pieces])
        return np.pad(owners[:, :parts], ((0, 0), (0, max(0, parts - owners.shape[1]))), constant_values=-1)


def _numbers(scenes: TaskScenes) -> Int[np.ndarray, " objects"]:
    assert scenes.slots is not None
    return 1 + np.arange(scenes.slots.shape[1])


def _owners(
    scenes: TaskScenes, regions: Float[np.ndarray, "n regions down across"] | None
) -> Int[np.ndarray, "n regions"]:
    """The object of which each region covers the largest share."""
    assert scenes.masks is not None and regions is not None
    height, width = scenes.masks.shape[1:]
    rows = np.arange(height) * regions.shape[2] // height
    columns = np.arange(width) * regions.shape[3] // width
    owners = []
    for mask, of_scene in zip(scenes.masks, regions, strict=True):
        y, x = np.nonzero(mask)
        is_on = mask[y, x, None] == np.arange(1, max(1, mask.max()) + 1)
        shares = of_scene[:, rows[y], columns[x]] @ is_on / np.maximum(1, is_on.sum(0))
        owners.append(np.where(shares.max(1) > _LEAST_SHARE, shares.argmax(1), -1))
    return np.array(owners)


def reasoner_name(result: Result) -> str:
    """The reasoner, with any extensions."""
    first = result.stages[0]
    return " with ".join(map(str, (first.reasoner, *first.extensions)))


class _OfRun(Subject):
    """The final model of a run, on its last stage's scenes."""

    def __init__(self, result: Result, data: UserData, scenes: int | None) -> None:
        experiment = result.experiment
        self.result = result
        self.network = result.model
        self.name = reasoner_name(result)
        self.source = f"{experiment.profile} profile, seed {experiment.seed}"
        self.task = result.last_task(data)
        self.classes = result.classes
        self.reads_slots = result.stages[0].encoder == "gt"
        self.tree_scenes = scenes or PROFILES[experiment.profile].tree_scenes
        self.slots = result.slots

    def examples(self, scenes: TaskScenes) -> Examples:
        return self.result.examples(scenes)

    @cached_property
    def sets(self) -> tuple[Inputs, Inputs]:  # pyright: ignore[reportIncompatibleMethodOverride]
        first = None if self.task.given else self.tree_scenes
        inputs = stage_inputs(self.result.stages[-1], self.task, self.result.pretraining, first=first)
        scenes, examples = inputs.train
        rows = self.task.some_rows(len(scenes), self.tree_scenes)
        return Inputs(scenes[rows], Examples._make(array[rows] for array in examples)), inputs.held_out[""]


class _ByHand(Subject):
    """A network that no run stands behind. It reads the scenes' slots if it can, and otherwise their images."""

    def __init__(self, network: Network, data: Any, scenes: int | None) -> None:
        if data is None:
            raise SrprError("A Network comes with no scenes. Pass them after it, as a Task or as labelled scenes.")
        self.network = network
        self.name = type(network.reasoner).__name__
        self.source = "trained by hand"
        self.task = data if isinstance(data, Task) else Task("your scenes", train=data)
        self.tree_scenes = scenes or _TREE_SCENES
        quiz = self.task.sample.quiz()
        self.classes = quiz.answer_names
        self._questions = quiz.questions[0]
        self.reads_slots = self._field_that_fits() == "slots"

    def _field_that_fits(self) -> str:
        if bool(self.task.sample.panels) != self.network.chooses:
            raise SrprError("Scenes with panels go with a Network whose head is an EachPanel, and no others do.")
        failures = []
        for field in ("slots", "images"):
            values = getattr(self.task.sample, field)
            if values is None:
                continue
            try:
                logits = eqx.filter_eval_shape(self.network, values[0], self._questions)
            except Exception as error:  # whatever the user's code raises
                failures.append(f"On their {field}, of shape {values.shape[1:]}: {type(error).__name__}: {error}")
                continue
            if logits.shape[-1] < len(self.classes):
                raise SrprError(f"The network has {logits.shape[-1]} answers, and these scenes {len(self.classes)}.")
            self.classes += tuple(map(str, range(len(self.classes), logits.shape[-1])))
            return field
        raise SrprError("\n".join(["The network cannot read these scenes. Pass the kind that it learned.", *failures]))

    def examples(self, scenes: TaskScenes) -> Examples:
        quiz = scenes.quiz(self._questions.shape[-1])
        return Examples(scenes.slots if self.reads_slots else scenes.images, quiz.questions, quiz.answers)  # pyright: ignore

    @cached_property
    def sets(self) -> tuple[Inputs, Inputs]:  # pyright: ignore[reportIncompatibleMethodOverride]
        split = self.task.scenes(self.tree_scenes, _TEST_SCENES, 0)
        train = split.train[self.task.some_rows(len(split.train), self.tree_scenes)]
        return Inputs(train, self.examples(train)), Inputs(split.test, self.examples(split.test))


def subject_of(model: Result | Network, data: UserData | Task = None, scenes: int | None = None) -> Subject:
    """The arguments are those of `srpr.ancillary`."""
    if scenes is not None and scenes < 1:
        raise SrprError(f"The trees need at least one scene, not {scenes}.")
    if isinstance(model, Result):
        return _OfRun(model, data, scenes)  # pyright: ignore[reportArgumentType]
    if isinstance(model, Network):
        return _ByHand(model, data, scenes)
    raise SrprError(f"This needs a Result, as srpr.run returns it, or a Network, not {type(model).__name__}.")
