"""The sparsity priors of section 2.2.1.

Object sparsity replaces the softmax by which a PrediNet's head selects objects, with `sparsemax` or `gumbel`. Any
function from a vector of scores to a vector of weights will do: `PrediNet(..., rule=function)`. One that
has a parameter named `training` is given a `Training` while the model learns, and None at test.

Feature sparsity adds a penalty on the PrediNet's relation weights to the loss, `l1` or `entropy`. Any function from
that matrix to a number will do: `AnswerLoss(strength, penalty=function)`, in `loss.py`.
"""

import inspect
from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

Rule = str | Callable[..., Array]  # a name, or a function of scores over the last axis
Penalty = Callable[..., Float[Array, ""]]  # of the relation weights, which are (features, relations)
_SURELY_ZERO = -2  # sparsemax gives nothing to a logit that is 1 or more below the largest
_FEW_SCORES = 64  # up to which comparing each with each beats sorting
_FIRST_TEMPERATURE = 2
_LAST_TEMPERATURE = 0.5
_TINY = 1e-12  # keeps the logarithm of a zero weight finite


class Training(eqx.Module):
    """What a model is told during training, and not at test.

    Args:
        key: For whatever the model draws at random.
        progress: The share of the steps that are done, from 0 to 1.
    """

    key: PRNGKeyArray
    progress: Float[Array, ""]


def _support(z: Float[Array, "scores *maps"]) -> Bool[Array, "scores *maps"]:
    """Which logits get some attention: those that the larger ones exceed by less than 1 in total."""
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


def _gumbel_by_column(scores: Float[Array, "objects maps"], training: Training | None) -> Float[Array, "objects maps"]:
    """`gumbel` for a caller that always passes `training` while it learns, and so needs no gradient without it."""
    return (gumbel(scores.T, training) if training else _best(scores.T)).T


# The rules that have a name. Each is given a column of scores for each map, the layout that is fastest on a CPU.
BY_COLUMN = {
    "softmax": lambda scores, training: jax.nn.softmax(scores, axis=0),
    "sparsemax": lambda scores, training: sparsemax(scores, axis=0),
    "gumbel": _gumbel_by_column,
}


def attend(rule: Rule, scores: Float[Array, "objects maps"], training: Training | None) -> Float[Array, "objects maps"]:
    """Apply a rule to each column. A function with a parameter named `training` gets a key for each."""
    if isinstance(rule, str):
        return BY_COLUMN[rule](scores, training)
    if "training" not in inspect.signature(rule).parameters:
        return jax.vmap(rule, in_axes=1, out_axes=1)(scores)
    if training is None:
        return jax.vmap(lambda column: rule(column, training=None), in_axes=1, out_axes=1)(scores)

    def one_map(column: Float[Array, " objects"], key: PRNGKeyArray) -> Float[Array, " objects"]:
        return rule(column, training=Training(key, training.progress))

    keys = jax.random.split(training.key, scores.shape[1])
    return jax.vmap(one_map, in_axes=(1, 0), out_axes=1)(scores, keys)


def l1(weight: Float[Array, "features relations"]) -> Float[Array, ""]:
    """The mean absolute weight."""
    return jnp.abs(weight).mean()


def entropy(weight: Float[Array, "features relations"]) -> Float[Array, ""]:
    """How evenly a relation shares its absolute weight among the features, in nats. It is the mean over relations."""
    magnitude = jnp.abs(weight) + _TINY
    share = magnitude / magnitude.sum(0)
    return -(share * jnp.log(share)).sum(0).mean()
