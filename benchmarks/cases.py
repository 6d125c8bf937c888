"""The training steps that the benchmarks time, at the cpu profile's sizes."""

from collections.abc import Iterator
from functools import partial
from math import prod
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.extend.core import Jaxpr, jaxprs_in_params

from srpr.core.curriculum import example_batches, with_patches_cut
from srpr.core.loop import Batches, Loss
from srpr.core.loss import AnswerLoss, Examples
from srpr.core.network import Network
from srpr.core.pretraining import image_batches, reconstruction_loss
from srpr.core.priors import Training
from srpr.data.tasks import generate
from srpr.experiments.experiment import Experiment
from srpr.parts.build import build_network
from srpr.parts.pretraining import untrained_slots
from srpr.settings import Pretraining, Schedule, pretraining

_SCENES = 10_000
_ENCODERS = {"predinet": "cnn", "slot_predinet": "gt", "relation_net": "cnn"}


class Case(NamedTuple):
    """The arguments of `fit`."""

    model: Any
    loss: Loss
    batches: Batches
    schedule: Schedule

    def our_batches(self) -> Batches:
        """The same batches, as srpr's own training prepares them."""
        if not isinstance(self.model, Network):
            return self.batches
        return with_patches_cut(self.batches, self.model, self.schedule.batch_size)

    def batch(self) -> Any:
        """One batch, always the same."""
        return jax.tree.map(
            lambda x: x[0], self.batches(np.random.default_rng(0), np.ones(1), self.schedule.batch_size)
        )

    def with_gradient(self, model: Any, batch: Any) -> tuple[jax.Array, Any]:
        """The loss as it stands late in training, and its gradient."""
        late = Training(jax.random.key(0), jnp.ones(()))
        return jax.value_and_grad(lambda m: self.loss(m, batch, late)[0])(model)

    def gradient(self) -> tuple[float, float]:
        """The loss on `batch`, and the norm of its gradient."""
        loss, gradient = jax.jit(self.with_gradient)(self.model, self.batch())
        return float(loss), float(optax.tree.norm(gradient))

    def matmul_flops(self) -> int:
        """The floating-point operations of one step's matrix products, forward and backward."""
        return sum(_matmul_flops(jax.jit(self.with_gradient).trace(self.model, self.batch()).jaxpr.jaxpr))


def _matmul_flops(jaxpr: Jaxpr) -> Iterator[int]:
    for equation in jaxpr.eqns:
        if equation.primitive.name == "dot_general":
            summed = [equation.invars[0].aval.shape[axis] for axis in equation.params["dimension_numbers"][0][0]]
            yield 2 * prod(equation.outvars[0].aval.shape) * prod(summed)
        for inner in jaxprs_in_params(equation.params):
            yield from _matmul_flops(inner)


def slot_case(settings: Pretraining) -> Case:
    """A step of pretraining on the Relations Game."""
    batches = partial(image_batches, generate("free", _SCENES, 0, "train").images, settings.pixel_stride)
    return Case(untrained_slots(settings), reconstruction_loss, batches, settings.schedule)


def reasoner_case(reasoner: str, **recipe: object) -> Case:
    """A step of stage 1 on Between Columns."""
    settings = Experiment(encoder=_ENCODERS[reasoner], reasoner=reasoner, profile="cpu", recipe=recipe).stage1()
    scenes = generate(settings.task, _SCENES, 0, "train")
    data = Examples.of(scenes, scenes.slots if settings.encoder == "gt" else scenes.images)
    return Case(build_network(settings, data.inputs, 1), AnswerLoss(), partial(example_batches, data), settings.recipe)


def case(name: str) -> Case:
    """One of `srpr bench`'s cases."""
    return slot_case(pretraining("cpu", "relations_game", 0)) if name == "slot_attention" else reasoner_case(name)
