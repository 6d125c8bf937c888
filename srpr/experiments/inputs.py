"""The scenes that each stage reads. The last few sets stay in memory, since a sweep reads them again and again."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from jaxtyping import Shaped

from srpr.data.scenes import Scenes
from srpr.data.task import Task
from srpr.data.tasks import TASKS
from srpr.data.user_data import TaskScenes
from srpr.experiments.slots import load_slots
from srpr.models.extensions.base import Extension
from srpr.models.local.components import Components
from srpr.models.parts import encoder_part, extensions_of
from srpr.models.slots.autoencoder import SlotAutoencoder
from srpr.settings import Stage1, Stage2
from srpr.settings.own import name_of
from srpr.store.encoded import encoded_once
from srpr.store.runs import Run
from srpr.training.curriculum import Examples, inputs_of

_KEPT_BYTES = 700e6  # holds one stage 1 and the two tasks that it transfers to
_LEAST_ON_DISK = 1000  # scenes; fewer are encoded in a moment
_VALIDATION_SHARE = 0.1  # of a user's training scenes, where the recipe needs some


class Inputs(NamedTuple):
    """Some scenes, and the same scenes as one encoder reads them."""

    scenes: TaskScenes
    examples: Examples


class StageInputs(NamedTuple):
    """What a stage trains on, and what it is scored on, by the prefix of the metrics: "" is the test set."""

    train: Inputs
    held_out: dict[str, Inputs]


class Reading(NamedTuple):
    """All that decides what a network is shown of a scene.

    Runs on srpr's tasks draw Slot Attention's first slots `by_row`, which their hashes stand for.
    """

    encoder: str
    pretraining: Run | None
    extensions: tuple[Extension, ...]
    missing: float
    by_row: bool
    regions: tuple[int, int, float] | None = None  # the arguments of `Components`, if that is the encoder

    @classmethod
    def of(cls, settings: Stage1, pretraining: Run | None) -> "Reading":
        reads = encoder_part(settings.encoder).reads
        encoder = name_of(settings.encoder) if reads == "properties" else "pixels"
        extensions = tuple(extension for extension in extensions_of(settings) if extension.changes_inputs)
        reading = cls(encoder, pretraining, extensions, settings.missing, by_row=not settings.own_task)
        recipe = settings.recipe
        if reads == "regions":
            return reading._replace(regions=(recipe.slots, recipe.slot_width, recipe.size("object_size")))
        return reading

    def extended(self, model: SlotAutoencoder) -> SlotAutoencoder:
        """A Slot Attention as the extensions change it."""
        for extension in self.extensions:
            model = extension.slots(model)
        return model

    def slots(self) -> Any:
        """The frozen model that finds the objects, if there is one: a `SlotAutoencoder` or an `ObjectFinder`."""
        if self.regions:
            return Components(*self.regions)
        return self.pretraining and self.extended(load_slots(self.pretraining))

    def inputs(self, scenes: Scenes, slots: SlotAutoencoder | None) -> Shaped[np.ndarray, "n *scene"]:
        """The scenes as the network reads them."""
        inputs = inputs_of(scenes, self.encoder, slots, self.by_row)
        if slots and scenes.images is not None:
            for extension in self.extensions:
                inputs = extension.inputs(inputs, slots, scenes.images)
        if self.missing:
            kept = np.random.default_rng(0).random((*inputs.shape[:2], 1)) >= self.missing
            inputs = inputs * kept
        return inputs

    @property
    def is_ours(self) -> bool:
        """Whether no code of a user's has a part in it."""
        return all(type(extension).__module__.startswith("srpr.") for extension in self.extensions)

    def examples(self, scenes: TaskScenes, slots: SlotAutoencoder | None, width: int | None = None) -> Examples:
        """The same, with the questions and their answers."""
        quiz = scenes.quiz(width)
        return Examples(self.inputs(scenes, slots), quiz.questions, quiz.answers)


def _read(
    task: Task, n: int, n_test: int, seed: int, validates: bool, reading: Reading, first: int | None
) -> StageInputs:
    train, test, validation = task.scenes(n, n_test, seed)
    if validates and validation is None:
        order = np.random.default_rng(0).permutation(len(train))
        kept_back = max(1, int(_VALIDATION_SHARE * len(train)))
        validation = train[order[:kept_back]]
        train = train[order[kept_back:]]
    slots = reading.slots()
    if slots and task.fingerprint and train.images is not None:
        slots.warn_if_foreign(train.images)
    width = train.quiz().questions.shape[-1]
    if first:
        train = train[np.arange(min(first, len(train)))]  # a copy, where a slice would keep all the rest in memory
        validation = None

    def encoded(scenes: TaskScenes, *generated_with: object) -> Inputs:
        encode = partial(reading.inputs, scenes, slots)
        if slots and reading.is_ours and not task.fingerprint and len(scenes) >= _LEAST_ON_DISK:
            slots_hash = reading.pretraining and reading.pretraining.record["digest"]
            described = (task.name, generated_with, len(scenes), slots_hash, reading._replace(pretraining=None))
            inputs = encoded_once(encode, slots, described)
        else:
            inputs = encode()
        quiz = scenes.quiz(width)
        kept = scenes if reading.extensions else replace(scenes, masks=None)
        return Inputs(kept, Examples(inputs, quiz.questions, quiz.answers))

    held_out = {"validation_": validation, "": test}
    scored_on = {prefix: encoded(scenes, prefix) for prefix, scenes in held_out.items() if scenes}
    return StageInputs(encoded(train, "train", n, seed), scored_on)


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
    reading = Reading.of(settings.source if isinstance(settings, Stage2) else settings, slots)
    arguments = (task, recipe.scenes, recipe.test_scenes, settings.seed, recipe.plateau is not None, reading, first)
    if task.given:
        return _read(*arguments)
    if arguments in _kept:
        return _kept[arguments]
    _make_room(task, recipe.scenes + 2 * recipe.test_scenes)
    inputs = _read(*arguments)
    if _bytes(inputs) <= _KEPT_BYTES:
        _kept[arguments] = inputs
    return inputs
