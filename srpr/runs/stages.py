"""Each stage of a curriculum as a run in the store: get its scenes, train, score, and load it back."""

from dataclasses import replace
from functools import cache

import jax
import numpy as np
from jaxtyping import Bool

from srpr.data.sort_of_clevr import QUESTIONS, SortOfClevr
from srpr.data.tasks import TaskScenes, best_guess, generate, question_width
from srpr.data.user_data import Split
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.build import build_head, build_network
from srpr.models.network import Network
from srpr.runs.store import Checkpoints, Outcome, Run
from srpr.settings import Stage1, Stage2
from srpr.training.curriculum import correct, evaluation_size, examples, train_network, transfer


@cache
def _held_out(task: str, n: int) -> dict[str, TaskScenes]:
    """Every model and seed is scored on the same scenes."""
    return {"validation_": generate(task, n, 0, "validation"), "": generate(task, n, 0, "test")}


def _scenes(settings: Stage1 | Stage2, given: Split | None) -> tuple[TaskScenes, dict[str, TaskScenes]]:
    """The training scenes, and those to score on by the prefix of their metrics."""
    if given:
        return given.train, {"": given.test}
    recipe = settings.recipe
    return generate(settings.task, recipe.scenes, settings.seed, "train"), _held_out(settings.task, recipe.test_scenes)


def scores(right: Bool[np.ndarray, "n questions"], scenes: TaskScenes, prefix: str = "") -> dict[str, float]:
    """Accuracy in percent; on Sort-of-CLEVR also for each half and each kind of question."""
    groups = {"": np.ones_like(right)}
    if isinstance(scenes, SortOfClevr):
        kinds = scenes.kinds
        groups |= {"nonrelational_": kinds < 3, "relational_": kinds >= 3}
        groups |= {f"{kind}_": kinds == index for index, kind in enumerate(QUESTIONS)}
    return {f"{prefix}{name}accuracy": round(100 * float(right[g].mean()), 2) for name, g in groups.items() if g.any()}


def train_stage1(settings: Stage1, given: Split | None, slots: SlotAutoencoder | None, journal: Checkpoints) -> Outcome:
    """Train and score a whole network. Sort-of-CLEVR's control is the best guess from the question alone."""
    train, held_out = _scenes(settings, given)
    network, curve = train_network(settings, train, slots, journal)
    width, metrics = question_width(train), {}
    for prefix, scenes in held_out.items():
        data = examples(scenes, settings.encoder, slots, width)
        metrics |= scores(correct(network, data, evaluation_size(settings)), scenes, prefix)
    if isinstance(train, SortOfClevr) and isinstance(test := held_out[""], SortOfClevr):
        metrics |= scores(best_guess(train, test) == test.answers, test, "control_")
    inputs = examples(train[:1], settings.encoder, slots).inputs
    return Outcome(network, curve, metrics, {"scene": inputs.shape[1:], "question": width})


def train_stage2(
    settings: Stage2, given: Split | None, slots: SlotAutoencoder | None, source: Network, journal: Checkpoints
) -> Outcome:
    """Train and score a new task MLP on `source`, and another on the same network untrained, as the control."""
    first, (train, held_out) = settings.source, _scenes(settings, given)
    data = examples(train, first.encoder, slots)
    width, size = data.questions.shape[-1], evaluation_size(first)
    control, _ = transfer(settings, build_network(first, data.inputs, width), data)
    network, curve = transfer(settings, source, data, journal)
    metrics = {}
    for prefix, scenes in held_out.items():
        scored = examples(scenes, first.encoder, slots, width)
        metrics |= scores(correct(network, scored, size), scenes, prefix)
        metrics |= scores(correct(control, scored, size), scenes, f"{prefix}control_")
    outputs = jax.eval_shape(source.relations, data.inputs[0], data.questions[0]).shape[0]
    return Outcome(network.head, curve, metrics, {"relations": outputs, "question": width})


def load_stage1(run: Run) -> Network:
    """The network of a finished stage 1."""
    record = run.record
    scene, width = np.zeros((1, *record["shapes"]["scene"]), np.uint8), record["shapes"]["question"]
    return run.load(build_network(Stage1(**record["settings"]), scene, width))


def load_stage2(run: Run, source: Network) -> Network:
    """`source`, with the task MLP of a finished stage 2."""
    record = run.record
    relations, width = np.zeros((1, record["shapes"]["relations"])), record["shapes"]["question"]
    return replace(source, head=run.load(build_head(Stage2(**record["settings"]), relations, width)))
