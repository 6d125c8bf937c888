"""Object sparsity: the rules that turn a head's scores into attention over objects."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from srpr.models.part import Part

Rule = str | Callable[..., Array]  # a name, or a function of scores over the last axis
_SURELY_ZERO = -2  # sparsemax gives nothing to a logit that is 1 or more below the largest
_FEW_SCORES = 64  # up to which comparing each with each beats sorting
_FIRST_TEMPERATURE = 2
_LAST_TEMPERATURE = 0.5


class Training(eqx.Module):
    """What a model is told during training, and not at test.

    Args:
        key: For whatever the model draws at random.
        progress: The share of the steps that are done, from 0 to 1.
    """

    key: PRNGKeyArray
    progress: Float[Array, ""]


def _support(z: Float[Array, "scores *maps"]) -> Bool[Array, "scores *maps"]:
    """A logit is in the support if the larger ones lead it by less than 1 in all."""
    if len(z) <= _FEW_SCORES:
        return jax.nn.relu(z[:, None] - z).sum(0) < 1
    falling = -jnp.sort(-jnp.moveaxis(z, 0, -1), stable=False)
    leads = falling.cumsum(-1) - jnp.arange(1, len(z) + 1) * falling
    return z >= jnp.where(leads < 1, falling, 0).min(-1)


def sparsemax(logits: Float[ArrayLike, "*shape"], axis: int = -1) -> Float[Array, "*shape"]:
    """The nearest probability vector to `logits`, along `axis` (Martins and Astudillo, 2016).

    The result is max(logits - τ, 0), where τ makes it sum to 1. The logits above τ are called the support.

    Args:
        logits: The scores. They may include minus infinity.
        axis: The axis along which the result sums to 1.
    """
    z = jnp.moveaxis(jnp.asarray(logits, float), axis, 0)
    z = z - jax.lax.stop_gradient(z.max(0))
    z = jnp.maximum(z, _SURELY_ZERO)  # so that minus infinity gives no NaN
    support = _support(jax.lax.stop_gradient(z)).astype(z.dtype)
    tau = ((support * z).sum(0) - 1) / support.sum(0)
    return jnp.moveaxis(jax.nn.relu(support * (z - tau)), 0, axis)


def _best(logits: Float[Array, "*batch n"]) -> Float[Array, "*batch n"]:
    return jax.nn.one_hot(logits.argmax(-1), logits.shape[-1])


def gumbel(logits: Float[Array, "*batch n"], training: Training | None = None) -> Float[Array, "*batch n"]:
    """All the attention on one object (Jang et al., 2017): the best one at test, and a sampled one in training.

    The gradient is that of a softmax whose temperature falls from 2 to 0.5 over training. Without
    `training` nothing is sampled and the temperature is 1, so a loop that passes none still learns.

    Args:
        logits: The scores, with the objects on the last axis.
        training: Given during training, and left out at test.
    """
    temperature = 1
    if training:
        logits = logits + jax.random.gumbel(training.key, logits.shape)
        temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** training.progress
    soft = jax.nn.softmax(logits / temperature)
    hard = _best(logits)
    return hard + (soft - jax.lax.stop_gradient(soft))  # the value of `hard`, with the gradient of `soft`


def _gumbel_in_a_run(scores: Float[Array, "objects maps"], training: Training | None) -> Float[Array, "objects maps"]:
    """A run always passes `training` while it learns, so at test it needs no softmax."""
    return (gumbel(scores.T, training) if training else _best(scores.T)).T


# Each is given a column of scores for each map, which is the layout that a CPU handles fastest.
RULES = {
    "softmax": Part(title="softmax", build=lambda scores, training: jax.nn.softmax(scores, axis=0)),
    "sparsemax": Part(title="sparsemax", build=lambda scores, training: sparsemax(scores, axis=0)),
    "gumbel": Part(title="Gumbel", build=_gumbel_in_a_run),
}


def attend(rule: Rule, scores: Float[Array, "objects maps"], training: Training | None) -> Float[Array, "objects maps"]:
    """Apply a rule to each column. A function with a parameter named `training` gets a key for each."""
    if isinstance(rule, str):
        return RULES[rule].build(scores, training)
    if "training" not in inspect.signature(rule).parameters:
        return jax.vmap(rule, in_axes=1, out_axes=1)(scores)
    if training is None:
        return jax.vmap(lambda column: rule(column, training=None), in_axes=1, out_axes=1)(scores)

    def one_map(column: Float[Array, " objects"], key: PRNGKeyArray) -> Float[Array, " objects"]:
        return rule(column, training=Training(key, training.progress))

    keys = jax.random.split(training.key, scores.shape[1])
    return jax.vmap(one_map, in_axes=(1, 0), out_axes=1)(scores, keys)


@dataclass(frozen=True)
class OverLastAxis:
    """Any rule, in the one form in which a user's reasoner is handed it."""

    rule: Rule

    def __call__(
        self, scores: Float[Array, "*maps objects"], training: Training | None = None
    ) -> Float[Array, "*maps objects"]:
        columns = scores.reshape(-1, scores.shape[-1]).T
        return attend(self.rule, columns, training).T.reshape(scores.shape)
