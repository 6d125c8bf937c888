"""The scenes that each stage reads. The last few sets stay in memory, since a sweep reads them again and again."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from jaxtyping import Shaped

from srpr.beyond.extensions.base import Extension
from srpr.checks.errors import SrprError
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.loss import Examples
from srpr.core.network import by_scene
from srpr.core.scenes import Scenes
from srpr.data.task import Amount, Task, settled
from srpr.data.tasks import TASKS
from srpr.data.user_data import TaskScenes, fingerprint_of
from srpr.experiments.steps import Step, step_of
from srpr.parts.lookup import extensions_of
from srpr.settings import Stage1, Stage2
from srpr.store.encoded import encoded_once
from srpr.store.runs import Run

_KEPT_BYTES = 700e6  # holds one stage 1 and the two tasks that it transfers to


class Inputs(NamedTuple):
    """Some scenes, and the same scenes as one encoder reads them."""

    scenes: TaskScenes
    examples: Examples


class StageInputs(NamedTuple):
    """What a stage trains on, and what it is scored on, by the prefix of the metrics: "" is the test set."""

    train: Inputs
    held_out: dict[str, Inputs]


class Reading(NamedTuple):
    """All that decides what a network is shown of a scene: its frozen step, and what extensions make of that.

    Runs on srpr's tasks draw Slot Attention's first slots `by_row`, which their hashes stand for.
    """

    step: Step
    sizes: tuple
    pretraining: Run | None
    extensions: tuple[Extension, ...]
    missing: float
    by_row: bool

    @classmethod
    def of(cls, settings: Stage1, pretraining: Run | None) -> "Reading":
        step = step_of(settings.encoder)
        extensions = tuple(extension for extension in extensions_of(settings) if extension.changes_inputs)
        return cls(step, step.sizes(settings.recipe), pretraining, extensions, settings.missing, not settings.own_task)

    def extended(self, model: SlotAutoencoder) -> SlotAutoencoder:
        """A Slot Attention as the extensions change it."""
        for extension in self.extensions:
            model = extension.slots(model)
        return model

    def slots(self) -> Any:
        """The frozen model that finds the objects, if there is one: a `SlotAutoencoder` or an `ObjectFinder`."""
        model = self.step.model(self.sizes, self.pretraining)
        return model and self.extended(model)

    def inputs(self, scenes: Scenes, slots: SlotAutoencoder | None) -> Shaped[np.ndarray, "n *scene"]:
        """The scenes as the network reads them. Each panel goes through the step on its own."""
        inputs = self.step.encode(slots, scenes, self.by_row)
        if slots and scenes.images is not None:
            for extension in self.extensions:
                inputs = extension.inputs(inputs, slots, scenes.pictures)
        if self.missing:
            kept = np.random.default_rng(0).random((*inputs.shape[:2], 1)) >= self.missing
            inputs = inputs * kept
        return by_scene(inputs, scenes.panels)

    def cached_inputs(self, scenes: Scenes, slots: SlotAutoencoder | None) -> Shaped[np.ndarray, "n *scene"]:
        """The same, from the disk if the same images have gone through the same step before."""
        encode = partial(self.inputs, scenes, slots)
        if len(scenes) * (scenes.panels or 1) < self.step.cached_from or not self.is_ours:
            return encode()
        slots_hash = self.pretraining and self.pretraining.record["digest"]
        described = (fingerprint_of([scenes.images]), slots_hash, self._replace(pretraining=None))
        return encoded_once(encode, slots, described)

    @property
    def is_ours(self) -> bool:
        """Whether no extension of a user's has a part in it."""
        return all(type(extension).__module__.startswith("srpr.") for extension in self.extensions)

    def examples(self, scenes: TaskScenes, slots: SlotAutoencoder | None, width: int | None = None) -> Examples:
        """The same, with the questions and their answers."""
        quiz = scenes.quiz(width)
        return Examples(self.inputs(scenes, slots), quiz.questions, quiz.answers)


def _read(task: Task, n: int, n_test: int, seed: int, reading: Reading, first: int | None) -> StageInputs:
    split = task.scenes(n, n_test, seed, validates=not first)
    slots = reading.slots()
    width = split.train.quiz().questions.shape[-1]
    if first:
        rows = np.arange(min(first, len(split.train)))  # for a copy, where a slice would keep all the rest in memory
        split = replace(split, train=split.train[rows], validation=None)

    def encoded(scenes: TaskScenes) -> Inputs:
        quiz = scenes.quiz(width)
        examples = Examples(reading.cached_inputs(scenes, slots), quiz.questions, quiz.answers)
        keeps_masks = reading.extensions or task.given or first
        return Inputs(scenes if keeps_masks else replace(scenes, masks=None), examples)

    scored_on = {prefix: encoded(scenes) for prefix, scenes in split.held_out.items()}
    return StageInputs(encoded(split.train), scored_on)


def _bytes(inputs: StageInputs) -> int:
    parts = (inputs.train, *inputs.held_out.values())
    arrays = [array for part in parts for array in (part.scenes.images, *part.examples) if array is not None]
    return sum({id(array): array.nbytes for array in arrays}.values())


_kept: LRUCache[tuple, StageInputs] = LRUCache(_KEPT_BYTES, _bytes)


def _make_room(task: Task, scenes: int) -> None:
    """Let go of older sets before a new one is made, so that the memory never holds both."""
    needed = scenes * task.sample.content[0].nbytes
    while _kept and _kept.currsize + needed > _KEPT_BYTES:
        _kept.popitem()


def _as_read(task: Task, settings: Stage1 | Stage2) -> Task:
    """A user's task, on the scenes that a stage takes of it."""
    (task,) = settled([task], [Amount.of(settings.recipe)], settings.seed)
    if not task.is_behind(settings.data):
        raise SrprError(f"These are not the scenes that this stage reads of {task.name}. A Result has them as `tasks`.")
    return task


def stage_inputs(
    settings: Stage1 | Stage2, given: Task | None, slots: Run | None, first: int | None = None
) -> StageInputs:
    """What a stage reads.

    Args:
        settings: The stage's.
        given: Its task. The default is the one that it names.
        slots: The pretraining run, if it has one.
        first: For a stage that is trained already. Only so many training scenes are read, and no validation scenes.
    """
    task = given or TASKS[settings.task]
    recipe = settings.recipe
    if not task.is_behind(settings.data):
        task = _as_read(task, settings)
    reading = Reading.of(settings.source if isinstance(settings, Stage2) else settings, slots)
    arguments = (task, recipe.scenes, recipe.test_scenes, settings.seed, reading, first)
    if not task.is_ours:
        return _read(*arguments)
    if arguments in _kept:
        return _kept[arguments]
    _make_room(task, recipe.scenes + 2 * recipe.test_scenes)
    inputs = _read(*arguments)
    if _bytes(inputs) <= _KEPT_BYTES:
        _kept[arguments] = inputs
    return inputs
