"""A whole model, as in the paper's Figure 1: scene → encoder → objects → reasoner → relations → task MLP → answers.

Read `Network` and `TaskMLP` first. `EachPanel` is not the paper's: it lets a network answer a multiple-choice
question, whose candidate pictures are called panels.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray, Shaped

from srpr.core.encoders import Standardise
from srpr.core.layers import MLP, Linear
from srpr.core.priors import Training

_LEAST_VARIANCE = 1e-8


def layers_of(part: Any, kind: str) -> list[Any]:
    """An "encoder" or a "reasoner", then the one that it wraps, and so on down to the plain one."""
    if not hasattr(part, kind):
        return [part]
    return [part, *layers_of(getattr(part, kind), kind)]


def relation_weights_of(reasoner: Any) -> Float[Array, "features relations"] | None:
    """The weights that a penalty acts on: those of the reasoner, or of the one that it wraps."""
    for layer in layers_of(reasoner, "reasoner"):
        if hasattr(layer, "relation_weights"):
            return layer.relation_weights
    return None


class TaskMLP(eqx.Module):
    """The small MLP that gives the answers' logits, from the reasoner's output with the question appended.

    The first layer is split in two, so that a scene's output is multiplied once for all its questions.

    Args:
        inputs: The width of the reasoner's output.
        question_width: The width of a question. A task that asks only one has a width of 1.
        sizes: The widths of the hidden layers, and then the number of answers. Table 3 has (8, 2) and (16, 10).
        key: Draws the first weights.
    """

    relations: Linear
    question: Linear
    rest: MLP

    def __init__(self, inputs: int, question_width: int, sizes: Sequence[int], *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 3)
        self.relations = Linear(inputs, sizes[0], key=keys[0])
        # Among many questions, each must start out switching on different units, or all get one average answer.
        gain = 3 * question_width if question_width > 10 else 1
        self.question = Linear(question_width, sizes[0], bias=False, gain=gain, key=keys[1])
        self.rest = MLP(sizes, key=keys[2])

    def hidden(
        self, relations: Float[Array, "*questions inputs"], questions: Float[Array, "questions question_width"]
    ) -> Float[Array, "questions units"]:
        """The first hidden layer."""
        return jax.nn.relu(self.relations(relations) + self.question(questions))

    def __call__(
        self,
        relations: Float[Array, "*questions inputs"],
        questions: Float[Array, "questions question_width"],
        training: Training | None = None,
    ) -> Float[Array, "questions answers"]:
        return self.rest(self.hidden(relations, questions))

    def standardised(self, relations: Float[ArrayLike, "*examples inputs"]) -> "TaskMLP":
        """A copy whose first layer has, on these relations, a mean of 0 and a variance of 1 in each unit.

        A unit dies when its input is below zero on every scene. A step that shifts all scenes alike can do that,
        and standardising takes any such shift away. The copy has the same sizes, since the change folds into them.
        """
        layer = self.relations
        added = jnp.reshape(relations, (-1, len(layer.weight))) @ layer.weight
        scale = jax.lax.rsqrt(added.var(0) + _LEAST_VARIANCE)
        weight = layer.weight * scale
        bias = cast(Array, layer.bias) - added.mean(0) * scale
        return eqx.tree_at(lambda mlp: (mlp.relations.weight, mlp.relations.bias), self, (weight, bias))

    def on_standardised(self, relations: Float[np.ndarray, "*examples inputs"]) -> "TransferHead":
        """This MLP behind a fixed layer that standardises inputs like these, as stage 2 trains it."""
        return TransferHead(Standardise(relations), self)


class TransferHead(eqx.Module):
    """Stage 2's task MLP. Standardising its frozen inputs eases training, and adds nothing that it could not learn."""

    standardise: Standardise
    mlp: TaskMLP

    def __call__(
        self,
        relations: Float[Array, " inputs"],
        questions: Float[Array, "questions question_width"],
        training: Training | None = None,
    ) -> Float[Array, "questions answers"]:
        return self.mlp(self.standardise(relations), questions)

    def hidden(
        self, relations: Float[Array, " inputs"], questions: Float[Array, "questions question_width"]
    ) -> Float[Array, "questions units"]:
        """The first hidden layer."""
        return self.mlp.hidden(self.standardise(relations), questions)


class EachPanel(eqx.Module):
    """The task MLP for multiple choice. One scorer gives each panel a score, and the scores are the answers' logits.

    Args:
        scorer: A task MLP with one output.
    """

    scorer: TaskMLP | TransferHead

    def __call__(
        self,
        relations: Float[Array, "panels ..."],
        questions: Float[Array, "questions question_width"],
        training: Training | None = None,
    ) -> Float[Array, "questions panels"]:
        scores = jax.vmap(self.scorer, (0, None))(relations, questions)
        return scores.squeeze(-1).T

    def hidden(
        self, relations: Float[Array, "panels ..."], questions: Float[Array, "questions question_width"]
    ) -> Float[Array, "questions units"]:
        """The first hidden layer, with each unit at its highest over the panels."""
        return jax.vmap(self.scorer.hidden, (0, None))(relations, questions).max(0)

    def standardised(self, relations: Float[ArrayLike, "*examples inputs"]) -> "EachPanel":
        """A copy whose scorer is standardised over all these panels."""
        return EachPanel(cast(TaskMLP, self.scorer).standardised(relations))

    def on_standardised(self, relations: Float[np.ndarray, "*examples inputs"]) -> "EachPanel":
        """A copy whose scorer reads standardised inputs, as stage 2 trains it."""
        return EachPanel(cast(TaskMLP, self.scorer).on_standardised(relations))


class Network(eqx.Module):
    """An encoder, a reasoner and a task MLP. Like every module here it takes one scene: use `jax.vmap` for a batch.

    Args:
        encoder: Turns a scene into a row for each object.
        reasoner: Turns those rows into one vector. It is called as `reasoner(objects, training)`.
        head: The task MLP. With an `EachPanel`, a scene is several panels, and the answer is the number of one.
        asks_reasoner: Whether the reasoner is handed the questions as well.
        code: A fingerprint of any custom parts. Without it, JAX would reuse what it compiled before they were edited.
    """

    encoder: Callable[..., Float[Array, "objects features"]]
    reasoner: Callable[..., Float[Array, "*questions outputs"]]
    head: Callable[..., Float[Array, "questions answers"]]
    asks_reasoner: bool = eqx.field(static=True, default=False)
    code: str | None = eqx.field(static=True, default=None)

    @property
    def chooses(self) -> bool:
        """Whether it chooses among panels."""
        return isinstance(self.head, EachPanel)

    def relations(
        self,
        scene: Shaped[Array, "*scene"],
        questions: Float[Array, "questions question_width"],
        training: Training | None = None,
        mask: Bool[Array, " objects"] | None = None,
    ) -> Float[Array, "*questions outputs"]:
        """What the task MLP reads of one picture. A `mask` is False for the objects that are only padding."""
        objects = self.encoder(scene)
        asked = (questions,) if self.asks_reasoner else ()
        if mask is None:
            return self.reasoner(objects, training, *asked)
        return self.reasoner(objects, training, *asked, mask=mask)

    def for_head(
        self,
        scene: Shaped[Array, "*scene"],
        questions: Float[Array, "questions question_width"],
        training: Training | None = None,
        mask: Bool[Array, "*panels objects"] | None = None,
    ) -> Float[Array, "... outputs"]:
        """The `relations` of a scene's picture, or of each of its panels."""
        if not self.chooses:
            return self.relations(scene, questions, training, mask)

        def of_panel(panel: Array, key: PRNGKeyArray | None, mask: Array | None) -> Array:
            return self.relations(panel, questions, training and replace(training, key=key), mask)

        keys = training and jax.random.split(training.key, len(scene))
        return jax.vmap(of_panel)(scene, keys, mask)

    def __call__(
        self,
        scene: Shaped[Array, "*scene"],
        questions: Float[Array, "questions question_width"],
        training: Training | None = None,
        mask: Bool[Array, "*panels objects"] | None = None,
    ) -> Float[Array, "questions answers"]:
        return self.head(self.for_head(scene, questions, training, mask), questions)


def by_picture(array: Any, has_panels: bool) -> Any:
    """An array with a row for each scene, as one with a row for each picture."""
    return array.reshape(-1, *array.shape[2:]) if has_panels else array


def by_scene(array: Any, panels: int | None) -> Any:
    """The way back: an array with a row for each picture, as one with a row for each scene."""
    return array.reshape(-1, panels, *array.shape[1:]) if panels else array
