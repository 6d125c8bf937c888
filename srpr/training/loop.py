"""The one training loop. It knows no model and no task, only a loss and a source of batches."""

from collections.abc import Callable
from math import gcd
from typing import Any, NamedTuple, Protocol, TypeVar

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree
from threadpoolctl import threadpool_limits

from srpr.errors import SrprError
from srpr.models.attention import Training
from srpr.settings import Schedule
from srpr.training import optimiser
from srpr.training.schedule import VALIDATION, Curve, best_check, course

Model = TypeVar("Model")
Loss = Callable[[Any, PyTree, Training], tuple[Float[Array, ""], dict[str, Float[Array, ""]]]]
# (rng, the share of training done at each step, batch size) -> arrays of shape (steps, batch, ...)
Batches = Callable[[np.random.Generator, Float[np.ndarray, " steps"], int], PyTree]

CHUNK = 50  # steps in one dispatch, in one row of the curve, and between two refreshes of the optimiser's bases


class State(NamedTuple):
    """All that is needed to carry on: batches and keys follow from the seed and the step."""

    weights: list[Array]
    optimiser: optimiser.OptimiserState
    best: list[Array] | None = None  # the weights at the best check so far, if the schedule keeps them


class Journal(Protocol):
    """Where a run keeps its progress."""

    def restore(self, state: State) -> tuple[State, Curve]:
        """The last checkpoint, or `state` and an empty curve if there is none."""
        ...

    def record(self, state: State, curve: Curve, steps: int) -> None:
        """Called after every chunk."""
        ...


def _in_pieces(function: Callable[[PyTree, PRNGKeyArray], PyTree], batch: PyTree, key: PRNGKeyArray, n: int) -> PyTree:
    """The mean of `function` over `n` equal pieces of a batch."""
    if n == 1:
        return function(batch, key)
    batches = jax.tree.map(lambda array: array.reshape(n, -1, *array.shape[1:]), batch)
    pieces = (batches, jax.random.split(key, n))
    first_piece = jax.tree.map(lambda array: array[0], pieces)
    zeros = optax.tree.zeros_like(jax.eval_shape(function, *first_piece))

    def add_piece(total: PyTree, piece: tuple) -> tuple[PyTree, None]:
        return optax.tree.add(total, function(*piece)), None

    total, _ = jax.lax.scan(add_piece, zeros, pieces)
    return optax.tree.scale(1 / n, total)


@eqx.filter_jit(donate="all-except-first")
def _advance(inputs: tuple, state: State) -> tuple[State, dict[str, Array], list[Array | None]]:
    """Take a chunk of steps. Every number that a sweep varies is an array, so one compilation serves it all."""
    structure, fixed, loss, pieces, decay, per_step = inputs

    def step(state: State, given: tuple) -> tuple[State, tuple]:
        batch, rate, progress, key = given

        def gradient(batch: PyTree, key: PRNGKeyArray) -> tuple:
            def on_batch(weights: list[Array]) -> tuple:
                model = eqx.combine(structure.unflatten(weights), fixed)
                return loss(model, batch, Training(key, progress))

            return jax.value_and_grad(on_batch, has_aux=True)(state.weights)

        (value, measures), gradients = _in_pieces(gradient, batch, jax.random.wrap_key_data(key), pieces)
        weights, optimiser_state, seen = optimiser.step(state.weights, gradients, state.optimiser, rate, decay)
        return state._replace(weights=weights, optimiser=optimiser_state), ({"loss": value, **measures}, seen)

    state, (measures, seen) = jax.lax.scan(step, state, per_step)
    return state, measures, seen


def _copied(weights: list[Array]) -> list[Array]:
    """Each dispatch reuses the memory of the weights that it is given."""
    return jax.device_put([np.array(weight) for weight in weights])


def fit(
    model: Model,
    loss: Loss,
    batches: Batches,
    schedule: Schedule,
    seed: int,
    journal: Journal | None = None,
    watch: Callable[[Model, int], dict[str, float]] | None = None,
) -> tuple[Model, Curve]:
    """Train the float arrays of a model, and return it with its learning curve.

    Args:
        model: Any Equinox module. It is left as it is.
        loss: Takes the model, a batch and `Training`. It returns the loss, and any other measures by name.
        batches: Draws the batches for a chunk of steps.
        schedule: The optimiser, its learning rates, the batch size and the number of steps.
        seed: Decides the batches, and the keys in `Training`.
        journal: Keeps checkpoints, from which an interrupted run carries on.
        watch: Takes the model and the step after each chunk, and returns more measures for the curve.
    """
    trained, fixed = eqx.partition(model, eqx.is_inexact_array)
    weights, structure = jax.tree.flatten(trained)
    keeps_best = bool(schedule.plateau and schedule.plateau.keeps_best)
    first_state = optimiser.start(weights, rotate=schedule.optimiser == "soap")
    state = State(_copied(weights), first_state, _copied(weights) if keeps_best else None)
    curve: Curve = []
    if journal:
        state, curve = journal.restore(state)
    decay = np.asarray(schedule.weight_decay, np.float32)
    piece_size = gcd(schedule.batch_size, schedule.piece or schedule.batch_size)
    pieces = schedule.batch_size // piece_size

    def with_weights(weights: list[Array]) -> Model:
        return eqx.combine(structure.unflatten(weights), fixed)

    with threadpool_limits(1):  # the last bits of an eigenbasis depend on the number of threads
        plan = course(schedule, curve)
        while CHUNK * len(curve) < plan.end:
            first = CHUNK * len(curve)
            steps = np.arange(first, min(first + CHUNK, plan.end))
            rng = np.random.default_rng([seed, first])
            keys = rng.integers(2**32, size=(len(steps), 2), dtype=np.uint32)  # a JAX key is two such numbers
            progress = plan.progress(steps)
            per_step = (batches(rng, progress, schedule.batch_size), plan.rates(steps), progress, keys)
            state, measures, seen = _advance((structure, fixed, loss, pieces, decay, per_step), state)

            done = first + len(steps)
            row = {"step": done} | {name: float(np.mean(np.asarray(values))) for name, values in measures.items()}
            if not np.isfinite(row["loss"]):
                raise SrprError(f"The loss turned {row['loss']} by step {done}. Try a lower learning rate.")
            state = state._replace(optimiser=optimiser.refresh(state.optimiser, seen))
            if watch:
                row |= watch(with_weights(state.weights), done)
            curve.append(row)
            if VALIDATION in row:
                plan = course(schedule, curve)
            if keeps_best and best_check(curve) is row:
                state = state._replace(best=_copied(state.weights))
            if journal:
                journal.record(state, curve, plan.end)
    ends_with = state.best if state.best and best_check(curve) else state.weights
    return with_weights(ends_with), curve
