"""The two stages: train a whole network on one task, then a new task MLP on another, with the rest frozen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from srpr.data.user_data import TaskScenes
from srpr.models.attention import Training
from srpr.models.batching import in_batches
from srpr.models.build import build_head, build_network
from srpr.models.extensions.base import LossTerm
from srpr.models.network import EachPanel, Network, TaskMLP, TransferHead, by_picture, by_scene
from srpr.models.parts import penalty_function, penalty_of, reads_outputs
from srpr.models.slots.autoencoder import SlotAutoencoder
from srpr.settings import Recipe, Stage1, Stage2
from srpr.settings.own import OwnPart
from srpr.training.loop import Curve, Journal, Loss, StableLoss, fit
from srpr.training.schedule import VALIDATION

Watch = Callable[[Any, int], dict[str, float]]
LIVE_UNITS = "live_units"
_STANDARDISED_ON = 1000  # scenes


class Examples(NamedTuple):
    """A dataset as a network reads it."""

    inputs: Shaped[np.ndarray, "n *scene"]
    questions: Float[np.ndarray, "n questions question_width"]
    answers: Int[np.ndarray, "n questions"]


def examples(scenes: TaskScenes, encoder: str, slots: SlotAutoencoder | None, width: int | None = None) -> Examples:
    """Scenes for a network outside any run: the true properties for "gt", or else what `slots` find, or the pixels."""
    if encoder == "gt":
        inputs = cast(np.ndarray, scenes.slots)
    else:
        inputs = slots.objects(scenes.pictures, by_row=True) if slots else scenes.pictures
    quiz = scenes.quiz(width)
    return Examples(by_scene(inputs, scenes.panels), quiz.questions, quiz.answers)


class AnswerLoss(StableLoss):
    """Cross-entropy, plus a penalty, plus any `terms` that extensions add.

    The strength is an array, so that another one needs no recompiling.
    """

    strength: Float[np.ndarray, ""] = eqx.field(default=0.0, converter=lambda value: np.asarray(value, np.float32))
    penalty: str | OwnPart = "none"
    terms: tuple[LossTerm, ...] = ()
    standardised: bool = False  # whether the task MLP's first layer is standardised over the batch

    def __call__(self, model: Network, batch: Examples, training: Training) -> tuple[Float[Array, ""], dict]:
        inputs = jnp.asarray(batch.inputs)
        questions = jnp.asarray(batch.questions)
        keys = jax.random.split(training.key, len(inputs))

        def on_each_scene(function: Callable[..., Array]) -> Array:
            def on_one_scene(scene: Array, asked: Array, key: PRNGKeyArray) -> Array:
                return function(scene, asked, Training(key, training.progress))

            return jax.vmap(on_one_scene)(inputs, questions, keys)

        cost = penalty_function(self.penalty)
        outputs = None
        if self.standardised or (cost and reads_outputs(cost)):
            outputs = on_each_scene(model.for_head)
            head = cast(TaskMLP, model.head).standardised(outputs) if self.standardised else model.head
            logits = jax.vmap(head)(outputs, questions)
        else:
            logits = on_each_scene(model)
        loss = optax.softmax_cross_entropy(logits, jax.nn.one_hot(batch.answers, logits.shape[-1])).mean()
        if cost:
            pictures, outputs = jax.tree.map(partial(by_picture, has_panels=model.chooses), (inputs, outputs))
            loss += self.strength * penalty_of(cost, model, pictures, outputs)
        for term in self.terms:
            loss += term(model, training)
        return loss, {"accuracy": 100 * (logits.argmax(-1) == batch.answers).mean()}


def example_batches(
    data: Examples,
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
    easy: Int[np.ndarray, " m"] | None = None,
    easy_start: float = 0.0,
    questions: int | None = None,
) -> Examples:
    """Random batches. For the first half of `easy_start` they hold only `easy` rows, which then fade out.

    With `questions`, each scene is asked that many of its questions, drawn at random.
    """
    rows = rng.integers(len(data.inputs), size=(len(progress), size))
    if easy is not None and len(easy) and progress[0] < easy_start:
        is_easy = rng.random(rows.shape) < 2 - 2 * progress[:, None] / easy_start
        rows = np.where(is_easy, rng.choice(easy, rows.shape), rows)
    if questions is None:
        return Examples._make(array.take(rows, axis=0) for array in data)
    asked = (rows[..., None], rng.integers(data.answers.shape[1], size=(*rows.shape, questions)))
    return Examples._make([data.inputs.take(rows, axis=0), data.questions[asked], data.answers[asked]])


def validator(recipe: Recipe, validation: Examples | None, size: int = 100) -> Watch | None:
    """What adds the validation accuracy and the live units to the curve, if the recipe trains until level."""
    rule = recipe.plateau
    if rule is None or validation is None:
        return None

    def watch(model: Network, step: int) -> dict[str, float]:
        if step % rule.check_every:
            return {}
        head, read = _head_and_its_inputs(model, validation, size)
        accuracy = 100 * float(correct(head, read, size).mean())
        return {VALIDATION: accuracy, LIVE_UNITS: live_units(head, read, size)}

    return watch


def train_network(
    settings: Stage1,
    data: Examples,
    easy: Int[np.ndarray, " m"] | None = None,
    journal: Journal | None = None,
    watch: Watch | None = None,
    loss: Loss | None = None,
    answers: int | None = None,
    chooses: bool = False,
) -> tuple[Network, Curve]:
    """Stage 1: encoder, reasoner and task MLP learn together.

    `easy` lists the rows to start on. `answers` and `chooses` are those of `build_network`.
    """
    network = build_network(settings, data.inputs, data.questions.shape[-1], answers, chooses)
    recipe = settings.recipe
    batches = partial(example_batches, data, easy=easy, easy_start=recipe.easy_start, questions=recipe.questions)
    loss = loss or AnswerLoss(settings.strength, settings.penalty, standardised=recipe.standardised)

    def for_use(network: Network) -> Network:
        """Outside training there is no batch to standardise over, so some training scenes stand in for it."""
        if not recipe.standardised:
            return network
        some = Examples._make(array[:_STANDARDISED_ON] for array in data)
        outputs = relations(network, some, evaluation_size(settings))
        return replace(network, head=cast(TaskMLP, network.head).standardised(outputs))

    def watch_for_use(network: Network, step: int) -> dict[str, float]:
        is_due = recipe.plateau is None or step % recipe.plateau.check_every == 0
        return watch(for_use(network), step) if watch and is_due else {}

    network, curve = fit(network, loss, batches, recipe, settings.seed, journal, watch_for_use)
    return for_use(network), curve


def relations(
    network: Network, data: Examples, size: int = 100, chooses: bool | None = None
) -> Float[np.ndarray, "n ... outputs"]:
    """The reasoner's output for each scene, or for each panel. `chooses` is for scenes of another task than its own."""
    chooses = network.chooses if chooses is None else chooses
    panels = data.inputs.shape[1] if chooses else None
    questions = data.questions.repeat(panels, axis=0) if panels else data.questions
    of_picture = eqx.Partial(Network.relations, replace(network, head=None))
    return by_scene(in_batches(of_picture, by_picture(data.inputs, chooses), questions, size=size), panels)


def transfer(
    settings: Stage2,
    network: Network,
    data: Examples,
    journal: Journal | None = None,
    validation: Examples | None = None,
    answers: int | None = None,
    chooses: bool = False,
) -> tuple[Network, Curve]:
    """Stage 2. The frozen outputs are computed once, and only the new task MLP is handed to the optimiser."""

    def frozen(some: Examples) -> Examples:
        return some._replace(inputs=relations(network, some, evaluation_size(settings.source), chooses))

    train = frozen(data)
    head = build_head(settings, train.inputs, data.questions.shape[-1], answers, chooses)
    watch = validator(settings.recipe, validation and frozen(validation), size=1000)
    head, curve = fit(
        head, AnswerLoss(), partial(example_batches, train), settings.recipe, settings.seed, journal, watch
    )
    return replace(network, head=head), curve


def evaluation_size(settings: Stage1) -> int:
    """How many scenes to evaluate at a time: about as much memory as a training step takes."""
    return min(100, 4 * settings.recipe.batch_size)


def _head_and_its_inputs(
    network: Network | TransferHead | EachPanel, data: Examples, size: int
) -> tuple[Any, Examples]:
    """A network is applied in two parts, so that the tasks share a program, and so do the reasoners."""
    if not isinstance(network, Network):
        return network, data
    return network.head, data._replace(inputs=relations(network, data, size))


def answer_logits(network: Network, data: Examples, size: int = 100) -> Float[np.ndarray, "n questions answers"]:
    """The network's score for each answer to each question."""
    head, read = _head_and_its_inputs(network, data, size)
    return in_batches(head, *read[:2], size=size)


def predict(network: Network, data: Examples, size: int = 100) -> Int[np.ndarray, "n questions"]:
    """The network's answer to each question."""
    return answer_logits(network, data, size).argmax(-1)


def live_units(network: Network, data: Examples, size: int = 100) -> int:
    """How many units of the task MLP's first layer are on for some question. With none, no gradient gets through."""
    head, read = _head_and_its_inputs(network, data, size)
    hidden = in_batches(head.hidden, *read[:2], size=size)
    return int(hidden.any(axis=(0, 1)).sum())


def correct(network: Network, data: Examples, size: int = 100) -> Bool[np.ndarray, "n questions"]:
    """Which questions the network gets right."""
    return predict(network, data, size) == data.answers
