"""The two stages: train a whole network on one task, then a new task MLP on another, with the rest frozen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, Shaped

from srpr.data import tasks
from srpr.data.tasks import TaskScenes
from srpr.errors import SrprError
from srpr.models.attention import Training
from srpr.models.autoencoder import SlotAutoencoder
from srpr.models.batching import in_batches
from srpr.models.build import build_head, build_network
from srpr.models.network import Network, layers_of
from srpr.models.penalties import PENALTIES
from srpr.settings import Stage1, Stage2
from srpr.training.loop import Curve, Journal, Loss, fit


class Examples(NamedTuple):
    """A dataset as a network reads it."""

    inputs: Shaped[np.ndarray, "n *scene"]
    questions: Float[np.ndarray, "n questions width"]
    answers: Int[np.ndarray, "n questions"]


def examples(scenes: TaskScenes, encoder: str, slots: SlotAutoencoder | None, width: int | None = None) -> Examples:
    """What `encoder` reads of the scenes: pixels, true properties, or what the frozen Slot Attention finds."""
    inputs = slots.objects(scenes.images) if slots else scenes.slots if encoder == "gt" else scenes.images
    if inputs is None:
        raise SrprError('These scenes have no ground-truth slots. Use encoder="cnn" or "sa".')
    return Examples(inputs, tasks.questions(scenes, width or tasks.question_width(scenes)), tasks.answers(scenes))


class AnswerLoss(eqx.Module):
    """Cross-entropy, plus a penalty on the relation weights. The strength is an array, so it needs no recompiling."""

    strength: Float[np.ndarray, ""] = eqx.field(default=0.0, converter=lambda value: np.asarray(value, np.float32))
    penalty: str = eqx.field(default="none", static=True)

    def __call__(self, model: Network, batch: Examples, training: Training) -> tuple[Float[Array, ""], dict]:
        each = Training(jax.random.split(training.key, len(batch.inputs)), training.progress)
        logits = jax.vmap(lambda x, q, key: model(x, q, replace(each, key=key)))(*batch[:2], each.key)
        loss = optax.softmax_cross_entropy(logits, jax.nn.one_hot(batch.answers, logits.shape[-1])).mean()
        if self.penalty != "none":
            loss += self.strength * PENALTIES[self.penalty](layers_of(model.reasoner, "reasoner")[-1].relations.weight)
        return loss, {"accuracy": 100 * (logits.argmax(-1) == batch.answers).mean()}


def example_batches(
    data: Examples,
    rng: np.random.Generator,
    progress: Float[np.ndarray, " steps"],
    size: int,
    easy: Int[np.ndarray, " m"] | None = None,
    easy_start: float = 0.0,
) -> Examples:
    """Random batches. For the first half of `easy_start` they hold only `easy` rows, which then fade out."""
    rows = rng.integers(len(data.inputs), size=(len(progress), size))
    if easy is not None and len(easy) and progress[0] < easy_start:
        is_easy = rng.random(rows.shape) < 2 - 2 * progress[:, None] / easy_start
        rows = np.where(is_easy, rng.choice(easy, rows.shape), rows)
    return Examples._make(array.take(rows, axis=0) for array in data)


def train_network(
    settings: Stage1,
    data: Examples,
    easy: Int[np.ndarray, " m"] | None = None,
    journal: Journal | None = None,
    watch: Callable[[Network, int], dict[str, float]] | None = None,
    loss: Loss | None = None,
) -> tuple[Network, Curve]:
    """Stage 1: encoder, reasoner and task MLP learn together. `easy` lists the rows to start on."""
    recipe, network = settings.recipe, build_network(settings, data.inputs, data.questions.shape[-1])
    batches = partial(example_batches, data, easy=easy, easy_start=recipe.easy_start)
    loss = loss or AnswerLoss(settings.strength, settings.penalty)
    return fit(network, loss, batches, recipe, settings.seed, journal, watch)


def relations(network: Network, data: Examples, size: int = 100) -> Float[np.ndarray, "n outputs"]:
    """The reasoner's output for each scene."""
    return in_batches(eqx.Partial(Network.relations, replace(network, head=None)), *data[:2], size=size)


def transfer(
    settings: Stage2, network: Network, data: Examples, journal: Journal | None = None
) -> tuple[Network, Curve]:
    """Stage 2. The frozen outputs are computed once, and only the new task MLP is handed to the optimiser."""
    frozen = data._replace(inputs=relations(network, data, evaluation_size(settings.source)))
    head = build_head(settings, frozen.inputs, data.questions.shape[-1])
    head, curve = fit(head, AnswerLoss(), partial(example_batches, frozen), settings.recipe, settings.seed, journal)
    return replace(network, head=head), curve


def evaluation_size(settings: Stage1) -> int:
    """How many scenes to evaluate at a time: about as much memory as a training step takes."""
    return min(100, 4 * settings.recipe.batch_size)


def predict(network: Network, data: Examples, size: int = 100) -> Int[np.ndarray, "n questions"]:
    """The network's answer to each question."""
    return in_batches(network, *data[:2], size=size).argmax(-1)


def correct(network: Network, data: Examples, size: int = 100) -> Bool[np.ndarray, "n questions"]:
    """Which questions the network gets right."""
    return predict(network, data, size) == data.answers
