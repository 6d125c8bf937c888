"""A user's own parts, in the same form as srpr's: built from settings, checked, and fingerprinted."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal
from jaxtyping import Array, Float, PRNGKeyArray, Shaped

from srpr.checks.errors import SrprError
from srpr.core.encoders import Standardise
from srpr.core.layers import POSITION
from srpr.core.network import Network
from srpr.core.priors import Rule, Training, attend
from srpr.settings import Recipe, Stage1
from srpr.settings.own import OwnPart
from srpr.settings.part import EncoderPart, ReasonerPart

Module = Callable[..., Array]
_PASSED_SIZES = ("heads", "relations", "positions", "kernel", "stride", "channels")
_DIGITS = 16


@dataclass(frozen=True)
class OverLastAxis:
    """Any rule, in the one form in which a user's reasoner is handed it."""

    rule: Rule

    def __call__(
        self, scores: Float[Array, "*maps objects"], training: Training | None = None
    ) -> Float[Array, "*maps objects"]:
        columns = scores.reshape(-1, scores.shape[-1]).T
        return attend(self.rule, columns, training).T.reshape(scores.shape)


def code_of(part: OwnPart) -> Any:
    """The user's class, function or instance. A store keeps no code, so a loaded part may lack it."""
    if part.build is None:
        raise SrprError(f"This run used a class of your own, {part}. Pass it to srpr.load, or to srpr.Experiment.")
    return part.build


def _parameters(part: OwnPart) -> set[str]:
    return set(inspect.signature(part.build).parameters) if part.build else set(Recipe.model_fields)


def _some_training() -> Training:
    return Training(jax.random.key(0), jnp.zeros(()))


def _checked(make: Callable[[], Module], calls: Sequence[tuple], form: str, axes: int, wanted: str) -> Module:
    """The module, once each of `calls` has been traced through it and has given an array with that many axes."""
    try:
        module = make()
        leaves = jax.tree.leaves(module, is_leaf=lambda leaf: isinstance(leaf, eqx.nn.StateIndex))
        if any(isinstance(leaf, eqx.nn.StateIndex) for leaf in leaves):
            raise TypeError("it has a layer with state, such as BatchNorm, which srpr cannot train. Use LayerNorm.")
        shapes = [jax.eval_shape(lambda *given: module(*given), *call).shape for call in calls]
    except Exception as error:  # whatever the user's code raises
        raise SrprError(f"{form} failed with {type(error).__name__}: {error}") from error
    for shape in shapes:
        if len(shape) != axes:
            raise SrprError(f"{form} must return {wanted}, not shape {shape}.")
    return module


def own_encoder(part: OwnPart) -> EncoderPart:
    """It is built as `cls(side, key=key)`, where `side` is the height and width if they differ.

    A `Frozen` function has run already, so the network only standardises what it gave.
    """
    if part.is_frozen:
        return EncoderPart(
            title=str(part),
            build=lambda settings, objects, key: Standardise(objects),
            position=lambda recipe: -POSITION,
        )

    def build(settings: Stage1, images: np.ndarray, key: PRNGKeyArray) -> Module:
        code = code_of(part)
        height, width = images.shape[1:3]
        side = height if height == width else (height, width)
        form = f"{part}(side, key=key)(image)"
        return _checked(lambda: code(side, key=key, **part.sizes), [(images[0],)], form, 2, "a row for each object")

    sizes = tuple(name for name in _PASSED_SIZES if name in _parameters(part))
    return EncoderPart(title=str(part), build=build, sizes=sizes)


def own_reasoner(part: OwnPart) -> ReasonerPart:
    """It is built as `cls(objects, features, key=key)`, with `attention=` too if the rule is not the default."""

    def build(settings: Stage1, objects: int, features: int, asked: int, key: PRNGKeyArray) -> Module:
        code = code_of(part)
        options = {}
        if settings.attention != "softmax":
            rule = settings.attention
            options["attention"] = OverLastAxis(code_of(rule) if isinstance(rule, OwnPart) else rule)
        scene = np.zeros((objects, features), np.float32)
        calls = [(scene, None), (scene, _some_training())]
        form = f"{part}(objects, features, {''.join(f'{name}={name}, ' for name in options)}key=key)(objects, training)"
        return _checked(lambda: code(objects, features, key=key, **options, **part.sizes), calls, form, 1, "a vector")

    sizes = tuple(name for name in _PASSED_SIZES if name in _parameters(part))
    return ReasonerPart(title=str(part), build=build, sizes=sizes, selects=True)


def check_function(part: OwnPart, call: Callable[[Any], Array], wanted: tuple[int, ...], form: str) -> None:
    """Refuse a rule or a penalty unless `call(function)` can be traced, and gives an array of the wanted shape."""
    function = code_of(part)
    try:
        shape = jax.eval_shape(lambda: jnp.asarray(call(function))).shape
    except Exception as error:  # whatever the user's code raises
        raise SrprError(f"{part}({form}) failed with {type(error).__name__}: {error}") from error
    if shape != wanted:
        raise SrprError(f"{part}({form}) must return an array of shape {wanted}, not {shape}.")


def _inner_constants(value: Any) -> Iterator[Any]:
    """The arrays within a traced program, such as those of a helper under `jax.jit`. Its text leaves them out."""
    if isinstance(value, ClosedJaxpr):
        yield from value.consts
        value = value.jaxpr
    if isinstance(value, Jaxpr):
        for equation in value.eqns:
            yield from (each.val for each in equation.invars if isinstance(each, Literal) and np.ndim(each.val))
            yield from _inner_constants(list(equation.params.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _inner_constants(item)


def _has_still_matrix(traced: ClosedJaxpr, weights: Network) -> bool:
    """Whether the gradient of a matrix in the encoder or the reasoner is plain zeros, as under `stop_gradient`."""
    filled = [each for each in traced.jaxpr.eqns if each.primitive.name == "broadcast_in_dim"]
    constant = [each.outvars[0] for each in filled if isinstance(each.invars[0], Literal)]
    _, *gradients = traced.jaxpr.outvars
    leaves = jax.tree.leaves((weights.encoder, weights.reasoner))  # the task MLP's gradients follow theirs
    return any(leaf.ndim == 2 and gradient in constant for leaf, gradient in zip(leaves, gradients, strict=False))


def fingerprints(
    network: Network, scene: Shaped[np.ndarray, "*scene"], terms: Sequence[Callable[[Network, Training], Array]] = ()
) -> tuple[str, str, str, str]:
    """A hash of the first weights, and of the traced programs for testing and for the gradient.

    So an edit to any helper or constant that the model uses counts, and an edit to a comment does not. `terms` are
    what the user's parts add to the loss.

    The first hash names new runs. The others name some stored runs of format 1: the second is of the programs' text in
    colour, as JAX prints it in a notebook, and the last two are those two of the outer program alone.
    """
    weights, fixed = eqx.partition(network, eqx.is_inexact_array)

    def programs(weights: Network, training: Training) -> tuple[Array, Network]:
        def outputs(weights: Network, training: Training | None = None) -> Array:
            model = eqx.combine(weights, fixed)
            total = model.reasoner(model.encoder(jnp.asarray(scene)), training).sum()
            return sum((term(model, training) for term in terms), total) if training else total

        return outputs(weights), jax.grad(outputs)(weights, training)

    traced = jax.make_jaxpr(programs)(weights, _some_training())
    outer = b"".join(_as_bytes(array) for array in (*traced.consts, *jax.tree.leaves(weights)))
    inner = b"".join(_as_bytes(array) for array in _inner_constants(traced.jaxpr))
    if _has_still_matrix(traced, weights):  # a run under the shorter hash may have let it decay
        inner += b"still"
    plain, coloured = (re.sub(r" at 0x[0-9a-f]+", "", traced.pretty_print(use_color=on)) for on in (False, True))

    def hashed(text: str, arrays: bytes) -> str:
        return hashlib.sha256(text.encode() + arrays).hexdigest()[:_DIGITS]

    return hashed(plain, outer + inner), hashed(coloured, outer + inner), hashed(plain, outer), hashed(coloured, outer)


def _as_bytes(array: Array) -> bytes:
    is_key = jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
    return np.asarray(jax.random.key_data(array) if is_key else array).tobytes()
