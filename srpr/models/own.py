"""A user's own encoder or reasoner: made trainable, checked, and fingerprinted by what it computes."""

import hashlib
import re
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, Shaped

from srpr.errors import SrprError
from srpr.models.attention import Training
from srpr.models.network import Network
from srpr.settings.schema import OwnPart


class Own(eqx.Module):
    """Its float arrays are weights. Anything else in it, such as an activation function, stays fixed."""

    weights: Any
    restore: Callable[[Any], Callable[..., Array]] = eqx.field(static=True)

    def __init__(self, module: Callable[..., Array]) -> None:
        self.weights, rest = eqx.partition(module, eqx.is_inexact_array)
        self.restore = lambda weights: eqx.combine(weights, rest)

    def __call__(self, *arguments: Any) -> Array:
        return self.restore(self.weights)(*arguments)


def build_own(
    part: OwnPart, sizes: tuple[int, ...], arguments: tuple[Any, ...], axes: int, key: PRNGKeyArray
) -> tuple[Own, tuple[int, ...]]:
    """`part.build(*sizes, key=key)`, and the shape of its output on `arguments`, which must have that many axes."""
    if part.build is None:
        raise SrprError(f"This run used a class of your own, {part}. Pass it to srpr.Experiment to open the run.")
    try:
        module = Own(part.build(*sizes, key=key))
        shape = jax.eval_shape(lambda *given: module(*given), *arguments).shape
    except Exception as error:
        form = ["{}(objects, features, key=key)(objects, training)", "{}(side, key=key)(image)"][axes - 1]
        raise SrprError(f"{form.format(part)} failed with {type(error).__name__}: {error}") from error
    if len(shape) != axes:
        raise SrprError(f"{part} must return {['a vector', 'a row for each object'][axes - 1]}, not shape {shape}.")
    return module, shape


def fingerprint(network: Network, scene: Shaped[np.ndarray, "*scene"]) -> str:
    """A hash of the first weights, and of the traced programs for testing and for the gradient.

    So an edit to any helper or constant that the model uses counts, and an edit to a comment does not.
    """

    def programs(model: Network, training: Training) -> tuple[Array, Network]:
        def outputs(model: Network, training: Training | None = None) -> Array:
            return model.reasoner(model.encoder(jnp.asarray(scene)), training).sum()

        return outputs(model), jax.grad(outputs)(model, training)

    traced = jax.make_jaxpr(programs)(network, Training(jax.random.key(0), jnp.zeros(())))
    digest = hashlib.sha256(re.sub(r" at 0x[0-9a-f]+", "", str(traced)).encode())
    for array in (*traced.consts, *jax.tree.leaves(network)):
        is_key = jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
        digest.update(np.asarray(jax.random.key_data(array) if is_key else array).tobytes())
    return digest.hexdigest()[:16]
