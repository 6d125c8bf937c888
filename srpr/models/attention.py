"""Object sparsity: the rules that turn a head's scores into attention over objects."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray


class Training(eqx.Module):
    """What a model is told during training, and not at test: a random key, and the share of steps done."""

    key: PRNGKeyArray
    progress: Float[Array, ""]


def sparsemax(logits: Float[ArrayLike, "*shape"], axis: int = -1) -> Float[Array, "*shape"]:
    """The nearest probability vector to `logits`, along `axis` (Martins and Astudillo, 2016).

    The result is max(logits - τ, 0), where τ makes it sum to 1. Comparing all pairs finds the support
    faster than sorting does, for the few dozen objects of a scene.
    """
    z = jnp.moveaxis(jnp.asarray(logits, float), axis, 0)
    z = jnp.maximum(z - jax.lax.stop_gradient(z.max(0)), -2)  # anything that low gets 0, even -inf
    fixed = jax.lax.stop_gradient(z)
    support = (jax.nn.relu(fixed[:, None] - fixed).sum(0) < 1).astype(z.dtype)
    tau = ((support * z).sum(0) - 1) / support.sum(0)
    return jnp.moveaxis(jax.nn.relu(support * (z - tau)), 0, axis)


def gumbel(logits: Float[Array, "*batch n"], training: Training | None = None) -> Float[Array, "*batch n"]:
    """One object only (Jang et al., 2017): the best at test, a sampled one in training.

    The gradient is that of a softmax whose temperature falls from 2 to 0.5 over training.
    """
    if training is None:
        return jax.nn.one_hot(logits.argmax(-1), logits.shape[-1])
    noisy = logits + jax.random.gumbel(training.key, logits.shape)
    soft = jax.nn.softmax(noisy / (2 * 0.25**training.progress))
    return gumbel(noisy) + (soft - jax.lax.stop_gradient(soft))


def attend(rule: str, scores: Float[Array, "objects maps"], training: Training | None) -> Float[Array, "objects maps"]:
    """Apply the rule of that name to each column."""
    if rule == "softmax":
        return jax.nn.softmax(scores, axis=0)
    return sparsemax(scores, axis=0) if rule == "sparsemax" else gumbel(scores.T, training).T
