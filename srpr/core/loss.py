"""What a network minimises: the cross-entropy of its answers, plus the penalty of section 2.2.1.

loss = cross-entropy + strength × penalty(relation weights)
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, Shaped

from srpr.checks.errors import SrprError
from srpr.core.clevr_scenes import SortOfClevr
from srpr.core.loop import StableLoss
from srpr.core.network import Network, TaskMLP, by_picture, relation_weights_of
from srpr.core.priors import Penalty, Training
from srpr.core.scenes import LabelledScenes

LossTerm = Callable[[Network, Training], Float[Array, ""]]


class Examples(NamedTuple):
    """A dataset as a network reads it. `inputs` are images, true slots or learned slots, to suit its encoder."""

    inputs: Shaped[np.ndarray, "n *scene"]
    questions: Float[np.ndarray, "n questions question_width"]
    answers: Int[np.ndarray, "n questions"]

    @classmethod
    def of(cls, scenes: LabelledScenes | SortOfClevr, inputs: Shaped[np.ndarray, "n *scene"]) -> "Examples":
        """These scenes' questions and answers, with their `inputs`, such as `scenes.images` or `scenes.slots`."""
        quiz = scenes.quiz()
        return cls(inputs, quiz.questions, quiz.answers)


class AnswerLoss(StableLoss):
    """The loss of a `Network` on a batch of `Examples`.

    Args:
        strength: What the penalty is multiplied by. It is kept as an array, so that another needs no recompiling.
        penalty: A function of the relation weights, such as `l1`. One with a parameter named `outputs` is also
            given the heads' outputs.
        terms: Further functions of the network and of `Training`, whose values are added.
        standardised: Whether the task MLP's first layer is standardised over the batch, which the paper does not do.
    """

    strength: Float[np.ndarray, ""] = eqx.field(default=0.0, converter=lambda value: np.asarray(value, np.float32))
    penalty: Penalty | None = eqx.field(default=None, static=True)
    terms: tuple[LossTerm, ...] = ()
    standardised: bool = False

    def __call__(self, model: Network, batch: Examples, training: Training) -> tuple[Float[Array, ""], dict]:
        """The loss, and the batch's accuracy for the learning curve."""
        inputs = jnp.asarray(batch.inputs)
        questions = jnp.asarray(batch.questions)
        keys = jax.random.split(training.key, len(inputs))

        def on_each_scene(function: Callable[..., Array]) -> Array:
            def on_one_scene(scene: Array, asked: Array, key: PRNGKeyArray) -> Array:
                return function(scene, asked, Training(key, training.progress))

            return jax.vmap(on_one_scene)(inputs, questions, keys)

        outputs = None
        if self.standardised or (self.penalty and reads_outputs(self.penalty)):
            outputs = on_each_scene(model.for_head)
            head = cast(TaskMLP, model.head).standardised(outputs) if self.standardised else model.head
            logits = jax.vmap(head)(outputs, questions)
        else:
            logits = on_each_scene(model)
        loss = optax.softmax_cross_entropy(logits, jax.nn.one_hot(batch.answers, logits.shape[-1])).mean()
        if self.penalty:
            pictures, outputs = jax.tree.map(partial(by_picture, has_panels=model.chooses), (inputs, outputs))
            loss += self.strength * penalty_of(self.penalty, model, pictures, outputs)
        for term in self.terms:
            loss += term(model, training)
        return loss, {"accuracy": 100 * (logits.argmax(-1) == batch.answers).mean()}


def reads_outputs(penalty: Penalty) -> bool:
    """Whether a penalty asks for the heads' outputs, by having a parameter of that name."""
    return "outputs" in inspect.signature(penalty).parameters


def reads_weights(penalty: Penalty) -> bool:
    """Whether a penalty takes the relation weights. All do, but those whose first parameter is `outputs`."""
    return next(iter(inspect.signature(penalty).parameters), None) != "outputs"


def penalty_of(penalty: Penalty, network: Network, scenes: Array, outputs: Array | None) -> Array:
    """What a penalty makes of the relation weights, of the reasoner's `outputs` on some `scenes`, or of both."""
    arguments = []
    if reads_weights(penalty):
        weights = relation_weights_of(network.reasoner)
        if weights is None:
            raise SrprError("A penalty needs a reasoner that has `relation_weights`, as a PrediNet does.")
        arguments.append(weights)
    if outputs is None or not reads_outputs(penalty):
        return penalty(*arguments)
    return penalty(*arguments, outputs=_by_head(network, scenes[0], outputs))


def _by_head(
    network: Network, scene: Array, outputs: Float[Array, "scenes outputs"]
) -> Float[Array, "scenes heads outputs_of_a_head"]:
    attention = getattr(network.reasoner, "attention", None)
    if not callable(attention):
        raise SrprError("A penalty on `outputs` needs a reasoner whose `attention` method shows its heads.")
    maps = jax.eval_shape(lambda: attention(network.encoder(scene)))
    return outputs.reshape(len(outputs), maps.shape[0], -1)
