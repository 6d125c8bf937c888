"""The training loop, which the paper does not describe. It knows only a model, a loss and a source of batches."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from math import gcd
from typing import Any, NamedTuple, Protocol, TypeVar

import equinox as eqx
import jax
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from srpr.checks.errors import SrprError, check_choice
from srpr.checks.settings import explained
from srpr.core import optimiser
from srpr.core.priors import Training
from srpr.core.programs import limit_programs
from srpr.core.schedule import VALIDATION, Curve, Schedule, best_check, course

Model = TypeVar("Model")
Loss = Callable[[Any, PyTree, Training], tuple[Float[Array, ""], dict[str, Float[Array, ""]]]]
# (rng, the share of training done at each step, batch size) -> arrays of shape (steps, batch, ...)
Batches = Callable[[np.random.Generator, Float[np.ndarray, " steps"], int], PyTree]
Watch = Callable[[Any, int], dict[str, float]]  # (model, step) -> more measures for the curve

CHUNK = 50  # steps in one compiled call, in one row of the curve, and between two refreshes of SOAP
_USUAL = Schedule(steps=1000, batch_size=64, learning_rate=3e-3, warmup=100, optimiser="adam")
_WARMUP_PARTS = 10  # without a schedule, the learning rate rises over one step in this many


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


def _advance(inputs: tuple, state: State) -> tuple[State, dict[str, Array], list[Array | None]]:
    """Take a chunk of steps. Every number that a sweep varies is an array, so one compilation serves it all."""
    (structure, fixed, loss, pieces), decay, per_step = inputs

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
    """Each compiled call reuses the memory of the weights that it is given."""
    return jax.device_put([np.array(weight) for weight in weights])


def check_weights(model: Any) -> None:
    """Refuse weights that the optimiser and checkpoints cannot hold."""
    for path, leaf in jax.tree.leaves_with_path(model):
        if eqx.is_inexact_array(leaf) and leaf.dtype not in (np.float32, np.float64):
            raise SrprError(
                f"The weight {jax.tree_util.keystr(path).lstrip('.')} is {leaf.dtype}, and srpr trains float32. "
                "Keep it in float32, and convert it where it is used."
            )


def _as_schedule(schedule: Schedule | Mapping[str, Any] | None, changes: dict[str, Any]) -> Schedule:
    if not isinstance(schedule, Schedule):
        changes = dict(schedule or {}) | changes
        schedule = None
    for name in changes:
        check_choice("setting of the schedule", name, Schedule.model_fields)
    try:
        changed = (schedule or _USUAL).changed(**changes)
    except ValidationError as error:
        raise explained(error) from None
    if schedule is None and "warmup" not in changes:
        return changed.changed(warmup=max(1, changed.steps // _WARMUP_PARTS))
    return changed


def _random_rows(arrays: PyTree, rng: np.random.Generator, progress: Float[np.ndarray, " steps"], size: int) -> PyTree:
    rows = rng.integers(len(jax.tree.leaves(arrays)[0]), size=(len(progress), size))
    return jax.tree.map(lambda array: array[rows], arrays)


def _as_batches(data: Batches | PyTree) -> Batches:
    if callable(data):
        return data
    arrays = jax.tree.map(np.asarray, data)
    shapes = [array.shape for array in jax.tree.leaves(arrays)]
    lengths = {shape[0] if shape else 0 for shape in shapes}
    if len(lengths) != 1 or 0 in lengths:
        raise SrprError(f"Give arrays with a row for each example, as in (images, labels), not shapes {shapes[:4]}.")
    return partial(_random_rows, arrays)


def _call(loss: Callable[..., Any], model: Any, batch: PyTree, training: Training) -> Any:
    """Call a loss in the form that its parameters ask for: with the batch whole, or with each of its parts."""
    parameters = inspect.signature(loss).parameters
    named = {"training": training} if "training" in parameters else {}
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    for_data = [name for name in required[1:] if name not in named]
    if len(for_data) <= 1:
        return loss(model, batch, **named)
    has_parts = isinstance(batch, tuple | list) or (isinstance(batch, Mapping) and set(batch) == set(for_data))
    if len(for_data) == 2 and not named:  # the last may be `training` under another name, and only a trial can tell
        try:
            return loss(model, batch, training)
        except Exception:
            if not has_parts:
                raise
    if isinstance(batch, Mapping):
        return loss(model, **batch, **named)
    parts = batch if has_parts else [batch]
    return loss(model, *parts, **named)


def _as_loss(loss: Callable[..., Any]) -> Loss:
    """Any loss, as `loss(model, batch, training) -> (value, measures)`."""

    def in_full(model: Any, batch: PyTree, training: Training) -> tuple[Array, dict[str, Array]]:
        try:
            found = _call(loss, model, batch, training)
        except Exception as error:  # whatever the user's code raises
            raise SrprError(
                f"The loss failed with {type(error).__name__}: {error}. It is called as loss(model, batch) or as "
                f"loss(model, *batch), and this batch has the shapes {jax.tree.map(np.shape, batch)}."
            ) from error
        value, measures = found if isinstance(found, tuple) else (found, {})
        if value is None or np.ndim(value):
            given = "None" if value is None else f"shape {np.shape(value)}"
            raise SrprError(f"A loss is one number for the whole batch, not {given}. Take its mean, and return it.")
        return value, measures

    return in_full


class StableLoss(eqx.Module):
    """A `Loss` whose fields say all that it computes, so that its compiled step can be used again."""


_shared_advance = eqx.filter_jit(_advance, donate="all-except-first")


def _compiled_advance(structure: Any, fixed: Any, loss: Callable[..., Any], pieces: int) -> Callable[..., tuple]:
    """`_advance` for one model and loss. A plain function may have changed, so its program lasts for one `fit`."""
    limit_programs()
    is_stable = isinstance(loss, StableLoss)
    subject = (structure, fixed, loss if is_stable else _as_loss(loss), pieces)
    take_steps = _shared_advance if is_stable else _advance

    def advance(decay: Array | None, per_step: tuple, state: State) -> tuple:
        return take_steps((subject, decay, per_step), state)

    return advance if is_stable else jax.jit(advance, donate_argnames="state")


def _check_seed(seed: Any) -> None:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SrprError(f"A seed is a whole number from 0 up, not {seed!r}.")


def _check_finite(losses: Float[np.ndarray, " steps"], first: int) -> None:
    if np.isfinite(losses).all():
        return
    row = int(np.isfinite(losses).argmin())
    step = first + row + 1
    advice = "Try a lower learning rate."
    if step == 1:
        advice = "The first weights give that, so look in the data and the model for a NaN, a log(0) or a 0/0."
    if step == 2:
        advice = (
            "The first gradient did that. A square root or a norm has none at zero, so add a small number inside it. "
            "If there is no such thing, try a lower learning rate."
        )
    raise SrprError(f"The loss turned {losses[row]} by step {first + len(losses)}, first at step {step}. {advice}")


def fit(
    model: Model,
    loss: Callable[..., Any],
    batches: Batches | PyTree,
    schedule: Schedule | Mapping[str, Any] | None = None,
    seed: int = 0,
    journal: Journal | None = None,
    watch: Callable[[Model, int], dict[str, float]] | None = None,
    **changes: Any,
) -> tuple[Model, Curve]:
    """Train the float arrays of a model, and return it with its learning curve, which has a row for each 50 steps.

    Args:
        model: Any Equinox module. It is left as it is.
        loss: `loss(model, batch)`, or `loss(model, images, labels)` with the batch's parts. It gives a number, or that
            and a dict of other measures for the curve. With a further parameter, `training`, it also gets a random
            `key` and the `progress` of training.
        batches: Arrays with a row for each example, such as `(images, labels)`. A batch has random rows of them, in
            the same form. Or a function `(rng, progress, size)` that draws the batches for several steps.
        schedule: The optimiser, its learning rates, the batch size and the number of steps. The default is 1,000 steps
            of Adam on batches of 64, at a rate of 0.003 that rises at first and falls at the end.
        seed: Decides the batches, and the keys in `training`.
        journal: Keeps checkpoints, from which an interrupted run carries on.
        watch: Takes the model and the step after each 50 steps, and returns more measures for the curve.
        changes: To the schedule, such as `steps=500, batch_size=32, learning_rate=0.01`.
    """
    check_weights(model)
    _check_seed(seed)
    schedule = _as_schedule(schedule, changes)
    batches = _as_batches(batches)
    trained, fixed = eqx.partition(model, eqx.is_inexact_array)
    weights, structure = jax.tree.flatten(trained)
    keeps_best = bool(schedule.plateau and schedule.plateau.keeps_best)
    first_state = optimiser.start(weights, rotate=schedule.optimiser == "soap")
    state = State(_copied(weights), first_state, _copied(weights) if keeps_best else None)
    curve: Curve = []
    if journal:
        state, curve = journal.restore(state)
    decay = np.asarray(schedule.weight_decay, np.float32) if schedule.weight_decay else None
    piece_size = gcd(schedule.batch_size, schedule.piece or schedule.batch_size)
    advance = _compiled_advance(structure, fixed, loss, pieces=schedule.batch_size // piece_size)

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
            state, measures, seen = advance(decay, per_step, state)

            done = first + len(steps)
            row = {"step": done} | {name: float(np.mean(np.asarray(values))) for name, values in measures.items()}
            _check_finite(np.asarray(measures["loss"]), first)
            if schedule.optimiser == "soap":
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
