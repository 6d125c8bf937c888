"""Each stage of a curriculum as a run in the store: train, score, and load it back."""

from dataclasses import replace
from typing import Any

import numpy as np

from srpr.core.loss import Examples
from srpr.core.network import Network, by_picture, by_scene
from srpr.core.scoring import LIVE_UNITS, live_units, predict, scenes_at_once, validator
from srpr.data.task import SAMPLE_SCENES, Task
from srpr.data.user_data import preprocessing_like
from srpr.experiments import new_pictures
from srpr.experiments.inputs import Reading, StageInputs, stage_inputs
from srpr.experiments.own_code import signatures
from srpr.parts.build import build_network, new_task_mlp
from srpr.parts.lookup import extensions_of
from srpr.parts.stages import loss_of, output_width, train_network, transfer
from srpr.settings import Stage1, Stage2
from srpr.store.runs import Checkpoints, Outcome, Run

_controls: dict[Stage2, dict[str, float]] = {}  # an untrained network is the same under every penalty


def _scored(network: Network, first: Stage1, inputs: StageInputs, label: str = "") -> dict[str, float]:
    metrics = {}
    for prefix, (scenes, data) in inputs.held_out.items():
        metrics |= scenes.quiz().scores(predict(network, data, scenes_at_once(first.recipe)), prefix + label)
    return metrics


def scores(network: Network, settings: Stage1 | Stage2, task: Task, slots: Run | None) -> dict[str, float]:
    """A trained network's accuracies on its stage's test scenes."""
    few = settings.recipe.changed(scenes=SAMPLE_SCENES)  # the test scenes do not depend on the training scenes
    inputs = stage_inputs(settings.changed(recipe=few), task, slots, first=1)
    return _scored(network, settings.source if isinstance(settings, Stage2) else settings, inputs)


def _validation(settings: Stage1 | Stage2, inputs: StageInputs) -> Examples | None:
    return inputs.held_out["validation_"].examples if settings.recipe.plateau else None


def _live_units(network: Network, first: Stage1, stage: Stage1 | Stage2, inputs: StageInputs) -> dict[str, float]:
    """Those of the trained network, if its stage checked them as it went."""
    validation = _validation(stage, inputs)
    return {LIVE_UNITS: live_units(network, validation, scenes_at_once(first.recipe))} if validation else {}


def _shapes(task: Task, inputs: StageInputs) -> dict[str, Any]:
    """What is needed to rebuild a task MLP and to read its answers; and how many scenes went where."""
    images = inputs.train.scenes.pictures
    return {
        "image": None if images is None else images.shape[1:3],
        new_pictures.KEY: new_pictures.as_record(preprocessing_like(inputs.train.scenes)),
        "panels": inputs.train.scenes.panels,
        "question": inputs.train.examples.questions.shape[-1],
        "answers": inputs.train.scenes.quiz().answer_names,
        "train_scenes": len(inputs.train.scenes),
        "test_scenes": len(inputs.held_out[""].scenes),
        "generated": task.train is None,
        "copies": task.given.copies if task.given else 0,
        "more_tests": list(task.more_tests),
    }


def _best_guesses(inputs: StageInputs) -> dict[str, float]:
    """What the question alone scores on each set of test scenes."""
    trained_on = inputs.train.scenes.quiz()
    metrics = {}
    for prefix, (scenes, _) in inputs.held_out.items():
        if prefix != "validation_":
            test = scenes.quiz()
            metrics |= test.scores(trained_on.best_guess(test), prefix + "control_")
    return metrics


def train_stage1(settings: Stage1, task: Task, slots: Run | None, journal: Checkpoints) -> Outcome:
    """Train and score a whole network. Its control is the best guess from the question alone."""
    inputs = stage_inputs(settings, task, slots)
    train, data = inputs.train
    chooses = bool(train.panels)
    shapes = _shapes(task, inputs) | {"scene": by_picture(data.inputs, chooses).shape[1:]}
    easy = task.easy_rows(train) if settings.recipe.easy_start and task.easy else None
    frozen = Reading.of(settings, slots).slots() if settings.extensions else None
    terms = [extension.loss_term(train, data.inputs, frozen) for extension in extensions_of(settings)]
    loss = loss_of(settings, tuple(term for term in terms if term))
    watch = validator(settings.recipe, _validation(settings, inputs), scenes_at_once(settings.recipe))
    network, curve = train_network(settings, data, easy, journal, watch, loss, len(shapes["answers"]), chooses)

    if settings.own_parts:
        shapes["signatures"] = signatures(settings, network, shapes)
    control = _best_guesses(inputs)
    metrics = _scored(network, settings, inputs) | control | _live_units(network, settings, settings, inputs)
    return Outcome(network, curve, metrics, shapes)


def train_stage2(settings: Stage2, task: Task, slots: Run | None, source: Network, journal: Checkpoints) -> Outcome:
    """Train and score a new task MLP on `source`, and another on the same network untrained, as the control."""
    first = settings.source
    inputs = stage_inputs(settings, task, slots)
    data = inputs.train.examples
    shapes = _shapes(task, inputs)
    chooses = bool(shapes["panels"])
    options = {"validation": _validation(settings, inputs), "answers": len(shapes["answers"]), "chooses": chooses}

    unpenalised = settings.changed(source=first.changed(penalty="none", strength=0.0))
    if unpenalised not in _controls:
        untrained = build_network(first, data.inputs, shapes["question"], options["answers"], chooses)
        control, _ = transfer(settings, untrained, data, **options)
        _controls[unpenalised] = _scored(control, first, inputs, "control_")

    network, curve = transfer(settings, source, data, journal, **options)
    shapes["relations"] = output_width(source, data, chooses)
    metrics = _scored(network, first, inputs) | _controls[unpenalised] | _live_units(network, first, settings, inputs)
    return Outcome(network.head, curve, metrics, shapes)


def _answers(shapes: dict[str, Any]) -> int | None:
    """A record that does not name its answers has as many as its task."""
    return len(shapes["answers"]) if "answers" in shapes else None


def load_stage1(run: Run, settings: Stage1 | None = None) -> Network:
    """The network of a finished stage 1. One with a user's own part needs the `settings` that hold its class."""
    record = run.record
    shapes = record["shapes"]
    panels = shapes.get("panels")
    scene = by_scene(np.zeros((panels or 1, *shapes["scene"]), np.uint8), panels)
    settings = settings or Stage1(**record["settings"])
    return run.load(build_network(settings, scene, shapes["question"], _answers(shapes), bool(panels)))


def load_stage2(run: Run, source: Network) -> Network:
    """`source`, with the task MLP of a finished stage 2."""
    record = run.record
    shapes = record["shapes"]
    width = shapes["relations"]
    chooses = bool(shapes.get("panels"))
    settings = Stage2(**record["settings"])
    head = new_task_mlp(settings, width, shapes["question"], _answers(shapes), chooses)
    if not settings.recipe.raw_inputs:
        head = head.on_standardised(np.zeros((1, width)))
    return replace(source, head=run.load(head))
