"""The scenes that each stage reads. The last few sets stay in memory, since a sweep reads them again and again."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from srpr.data.tasks import TaskScenes, generate
from srpr.data.user_data import Split
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.extensions.better_slots import improved
from srpr.models.extensions.bypass import with_cells
from srpr.runs.slots import load_slots
from srpr.runs.store import Run
from srpr.settings import Stage1, Stage2
from srpr.training.curriculum import Examples, examples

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
    """All that decides what a network is shown of a scene."""

    encoder: str
    pretraining: Run | None
    extensions: frozenset[str]
    missing: float

    @classmethod
    def of(cls, settings: Stage1, pretraining: Run | None) -> "Reading":
        extensions = frozenset({"bypass", "better_slots", "weak_supervision"}.intersection(settings.extensions))
        return cls("gt" if settings.encoder == "gt" else "pixels", pretraining, extensions, settings.missing)

    def slots(self) -> SlotAutoencoder | None:
        """The frozen Slot Attention, if there is one."""
        model = self.pretraining and load_slots(self.pretraining)
        return improved(model) if model and "better_slots" in self.extensions else model

    def examples(self, scenes: TaskScenes, slots: SlotAutoencoder | None, width: int | None = None) -> Examples:
        """The scenes as the network reads them."""
        data = examples(scenes, self.encoder, slots, width)
        if slots and "bypass" in self.extensions:
            data = data._replace(inputs=with_cells(data.inputs, slots, scenes.images))
        if self.missing:
            kept = np.random.default_rng(0).random((*data.inputs.shape[:2], 1)) >= self.missing
            data = data._replace(inputs=data.inputs * kept)
        return data


def _read(reading: Reading, train: TaskScenes, held_out: dict[str, TaskScenes]) -> StageInputs:
    slots = reading.slots()

    def encoded(scenes: TaskScenes, width: int | None = None) -> Inputs:
        kept = scenes if "weak_supervision" in reading.extensions else replace(scenes, masks=None)
        return Inputs(kept, reading.examples(scenes, slots, width))

    first = encoded(train)
    width = first.examples.questions.shape[-1]
    return StageInputs(first, {prefix: encoded(scenes, width) for prefix, scenes in held_out.items()})


def _bytes(inputs: StageInputs) -> int:
    parts = (inputs.train, *inputs.held_out.values())
    return sum({id(array): array.nbytes for part in parts for array in (part.scenes.images, *part.examples)}.values())


@cached(LRUCache(_KEPT_BYTES, _bytes))
def _generated(task: str, n: int, n_test: int, seed: int, reading: Reading) -> StageInputs:
    splits = {"validation_": "validation", "": "test"}
    scored = {prefix: generate(task, n_test, 0, split) for prefix, split in splits.items()}  # the same for all seeds
    return _read(reading, generate(task, n, seed, "train"), scored)


def stage_inputs(settings: Stage1 | Stage2, given: Split | None, slots: Run | None) -> StageInputs:
    """The user's scenes if there are any, or else the generated ones. `slots` is the pretraining run, if any."""
    reading, recipe = Reading.of(settings.source if isinstance(settings, Stage2) else settings, slots), settings.recipe
    if given:
        return _read(reading, given.train, {"": given.test})
    return _generated(settings.task, recipe.scenes, recipe.test_scenes, settings.seed, reading)
