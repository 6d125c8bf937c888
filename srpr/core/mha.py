"""Table 1's baseline, MHA + MLP (section 3.1), which has no explicit relations.

It is self-attention over the objects, their mean, and an MLP. Read `SelfAttentionMLP.by_the_equation` first.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.core.layers import MLP, Linear
from srpr.core.padding import NEVER, Mask, count, masked
from srpr.core.priors import Training

_ROLES = 3  # each object makes a query, a key and a value


class SelfAttentionMLP(eqx.Module):
    """Multi-head attention (MHA), and then an MLP.

    The attention needs no output projection: the mean that follows is linear, so the MLP's first layer serves as one.

    Args:
        features: The width of an object.
        heads: How many attention heads there are.
        key_size: The width of a query, a key and a value, in each head.
        outputs: The width of the MLP's hidden layer, and of its output.
        key: Draws the first weights.
    """

    project: Linear
    mlp: MLP
    heads: int = eqx.field(static=True)

    def __init__(self, features: int, heads: int, key_size: int, outputs: int, *, key: PRNGKeyArray) -> None:
        for_projection, for_mlp = jax.random.split(key)
        self.project = Linear(features, _ROLES * heads * key_size, key=for_projection)
        self.mlp = MLP([heads * key_size, outputs, outputs], key=for_mlp)
        self.heads = heads

    def by_the_equation(self, objects: Float[Array, "objects features"]) -> Float[Array, " outputs"]:
        """What a call returns, written as the equation is: each head's z is the mean of softmax(qkᵀ / √d) v."""
        projected = self.project(objects).reshape(len(objects), _ROLES, -1, self.heads)
        z = []
        for head in range(self.heads):
            q, k, v = jnp.unstack(projected[..., head], axis=1)
            d = k.shape[-1]
            attention = jax.nn.softmax(q @ k.T / d**0.5, axis=-1)
            z.append((attention @ v).mean(0))
        return self.mlp(jnp.stack(z, axis=-1).ravel())

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " outputs"]:
        """`by_the_equation` for all heads at once. It averages the attention first, and so mixes the values once."""
        projected = self.project.on_many(masked(objects, mask)).reshape(len(objects), _ROLES, -1, self.heads)
        q = projected[:, 0]  # (objects, d, heads): a CPU is fastest with the heads last
        k = projected[:, 1]
        v = projected[:, 2]
        d = k.shape[1]
        scores = (q[:, None] * k[None]).sum(2) / d**0.5
        if mask is None:
            received = jax.nn.softmax(scores, axis=1).mean(0)  # by each object, in each head
        else:
            real = jnp.asarray(mask, bool)[:, None]
            attention = jax.nn.softmax(jnp.where(real, scores, NEVER), axis=1)
            received = (real[:, None] * attention).sum(0) / count(objects, mask)
        z = (received[:, None] * v).sum(0)
        return self.mlp(z.ravel())
