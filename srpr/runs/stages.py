"""Each stage of a curriculum as a run in the store: train, score, and load it back."""

from dataclasses import replace

import jax
import numpy as np
from jaxtyping import Bool

from srpr.data.sort_of_clevr import QUESTIONS, SortOfClevr
from srpr.data.tasks import TaskScenes, best_guess, easy_row_matching, generate
from srpr.models.build import build_head, build_network
from srpr.models.convolution import map_side
from srpr.models.encoders import FEATURES
from srpr.models.network import Network
from srpr.models.own import fingerprint
from srpr.models.slot_attention import SLOTS
from srpr.runs.inputs import Reading, StageInputs
from srpr.runs.store import Checkpoints, Outcome, Run
from srpr.settings import Stage1, Stage2
from srpr.training.curriculum import AnswerLoss, correct, evaluation_size, train_network, transfer
from srpr.training.extended_loss import ExtendedLoss, Guide

_controls: dict[Stage2, dict[str, float]] = {}  # an untrained network is the same under every penalty


def scores(right: Bool[np.ndarray, "n questions"], scenes: TaskScenes, prefix: str = "") -> dict[str, float]:
    """Accuracy in percent; on Sort-of-CLEVR also for each half and each kind of question."""
    groups = {"": np.ones_like(right)}
    if isinstance(scenes, SortOfClevr):
        kinds = scenes.kinds
        groups |= {"nonrelational_": kinds < 3, "relational_": kinds >= 3}
        groups |= {f"{kind}_": kinds == index for index, kind in enumerate(QUESTIONS)}
    return {f"{prefix}{name}accuracy": round(100 * float(right[g].mean()), 2) for name, g in groups.items() if g.any()}


def _scored(network: Network, first: Stage1, inputs: StageInputs, label: str = "") -> dict[str, float]:
    metrics = {}
    for prefix, (scenes, data) in inputs.held_out.items():
        metrics |= scores(correct(network, data, evaluation_size(first)), scenes, prefix + label)
    return metrics


def train_stage1(settings: Stage1, inputs: StageInputs, journal: Checkpoints, slots: Run | None = None) -> Outcome:
    """Train and score a whole network. Sort-of-CLEVR's control is the best guess from the question alone."""
    (train, data), test = inputs.train, inputs.held_out[""].scenes
    eased = settings.recipe.easy_start and settings.task == "row_matching"
    easy, loss = np.flatnonzero(easy_row_matching(train)) if eased else None, None
    if settings.extensions:
        guided = "weak_supervision" in settings.extensions
        guide = Guide(train, data.inputs, Reading.of(settings, slots).slots()) if guided else None
        loss = ExtendedLoss(AnswerLoss(settings.strength, settings.penalty), guide)
    network, curve = train_network(settings, data, easy, journal, loss=loss)
    metrics = _scored(network, settings, inputs)
    if isinstance(train, SortOfClevr) and isinstance(test, SortOfClevr):
        metrics |= scores(best_guess(train, test) == test.answers, test, "control_")
    return Outcome(network, curve, metrics, {"scene": data.inputs.shape[1:], "question": data.questions.shape[-1]})


def train_stage2(settings: Stage2, inputs: StageInputs, source: Network, journal: Checkpoints) -> Outcome:
    """Train and score a new task MLP on `source`, and another on the same network untrained, as the control."""
    first, data = settings.source, inputs.train.examples
    width, plain = data.questions.shape[-1], settings.changed(source=first.changed(penalty="none", strength=0.0))
    if plain not in _controls:
        control, _ = transfer(settings, build_network(first, data.inputs, width), data)
        _controls[plain] = _scored(control, first, inputs, "control_")
    network, curve = transfer(settings, source, data, journal)
    outputs = jax.eval_shape(source.relations, data.inputs[0], data.questions[0]).shape[0]
    metrics = _scored(network, first, inputs) | _controls[plain]
    return Outcome(network.head, curve, metrics, {"relations": outputs, "question": width})


def with_own_code(settings: Stage1) -> Stage1:
    """The settings, with the fingerprint of any part that is the user's own. A faulty part is refused here."""
    if isinstance(settings.encoder, str) and isinstance(settings.reasoner, str):
        return settings
    scene = generate(settings.task, 1, 0, "train")
    blank = np.zeros_like(Reading.of(settings, None).examples(scene, None).inputs)
    if settings.encoder == "sa":
        cells = map_side(blank.shape[1]) ** 2 * ("bypass" in settings.extensions)
        blank = np.zeros((1, SLOTS + cells, FEATURES), np.float32)
    return settings.changed(code=fingerprint(build_network(settings, blank, 1), blank[0]))


def load_stage1(run: Run, settings: Stage1 | None = None) -> Network:
    """The network of a finished stage 1. One with a user's own part needs the `settings` that hold its class."""
    record = run.record
    scene, width = np.zeros((1, *record["shapes"]["scene"]), np.uint8), record["shapes"]["question"]
    return run.load(build_network(settings or Stage1(**record["settings"]), scene, width))


def load_stage2(run: Run, source: Network) -> Network:
    """`source`, with the task MLP of a finished stage 2."""
    record = run.record
    relations, width = np.zeros((1, record["shapes"]["relations"])), record["shapes"]["question"]
    return replace(source, head=run.load(build_head(Stage2(**record["settings"]), relations, width)))
