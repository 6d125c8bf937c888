"""The scenes that each stage reads. The last few sets stay in memory, since a sweep reads them again and again."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from srpr.data.tasks import TaskScenes, generate
from srpr.data.user_data import Split
from srpr.runs.slots import load_slots
from srpr.runs.store import Run
from srpr.settings import Stage1, Stage2
from srpr.training.curriculum import Examples, examples


class Inputs(NamedTuple):
    """Some scenes, and the same scenes as one encoder reads them."""

    scenes: TaskScenes
    examples: Examples


class StageInputs(NamedTuple):
    """What a stage trains on, and what it is scored on, by the prefix of the metrics: "" is the test set."""

    train: Inputs
    held_out: dict[str, Inputs]


def _encoded(scenes: TaskScenes, encoder: str, slots: Run | None, width: int | None = None) -> Inputs:
    return Inputs(replace(scenes, masks=None), examples(scenes, encoder, slots and load_slots(slots), width))


@lru_cache(maxsize=3)  # one stage 1 and the two tasks that it transfers to
def _generated(task: str, n: int, n_test: int, seed: int, encoder: str, slots: Run | None) -> StageInputs:
    train = _encoded(generate(task, n, seed, "train"), encoder, slots)
    width, splits = train.examples.questions.shape[-1], {"validation_": "validation", "": "test"}
    scored = {prefix: generate(task, n_test, 0, split) for prefix, split in splits.items()}  # the same for all seeds
    return StageInputs(train, {prefix: _encoded(scenes, encoder, slots, width) for prefix, scenes in scored.items()})


def stage_inputs(settings: Stage1 | Stage2, given: Split | None, slots: Run | None) -> StageInputs:
    """The user's scenes if there are any, or else the generated ones. `slots` is the pretraining run, if any."""
    encoder, recipe = (settings.source if isinstance(settings, Stage2) else settings).encoder, settings.recipe
    if not given:
        arguments = (settings.task, recipe.scenes, recipe.test_scenes, settings.seed, encoder, slots)
        if settings.task == "sort_of_clevr":  # the largest set, and read only once: make room, and do not keep it
            _generated.cache_clear()
            return _generated.__wrapped__(*arguments)
        return _generated(*arguments)
    train = _encoded(given.train, encoder, slots)
    return StageInputs(train, {"": _encoded(given.test, encoder, slots, train.examples.questions.shape[-1])})
