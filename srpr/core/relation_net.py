"""The RelationNet (Santoro et al., 2017) of section 2.1.

One MLP, g, reads every ordered pair of objects, and another, f, reads the sum of its outputs. Read
`RelationNet.by_the_equation` first.
"""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from srpr.checks.errors import SrprError
from srpr.core.layers import MLP, Linear
from srpr.core.padding import Mask, count, masked
from srpr.core.priors import Training

MAX_ACTIVATIONS = 2**18  # in one layer of g for one scene; larger sets of pairs are taken in chunks


class RelationNet(eqx.Module):
    """f(Σ g(a, b) / n), over every ordered pair of n objects.

    The division is ours, and eases training. Table 3 has g = (2000,) * 4 and f = (2000, 1000, 500, 100).

    Args:
        features: The width of an object.
        g: The widths of g's layers, of which there are at least two.
        f: The widths of f's layers. The last is the width of the output.
        question_width: If this is set, g sees the question too, and the output has one row for each question.
        key: Draws the first weights.
    """

    first: Linear
    second: Linear
    question: Linear | None
    g: MLP
    f: MLP

    def __init__(
        self, features: int, g: Sequence[int], f: Sequence[int], question_width: int = 0, *, key: PRNGKeyArray
    ) -> None:
        if len(g) < 2:
            raise SrprError(f"A RelationNet needs two or more layers of `g`, not {tuple(g)}.")
        keys = jax.random.split(key, 5)
        # g's first layer, split by input so that it runs once per object instead of once per pair
        self.first = Linear(features, g[0], key=keys[0])
        self.second = Linear(features, g[0], bias=False, key=keys[1])
        self.question = None
        if question_width:
            self.question = Linear(question_width, g[0], bias=False, gain=question_width, key=keys[2])
        self.g = MLP(g, key=keys[3])
        self.f = MLP([g[-1], *f], key=keys[4])

    def by_the_equation(self, objects: Float[Array, "objects features"]) -> Float[Array, " outputs"]:
        """What a call without questions returns, written as the equation is: r = f(Σ g([a, b]) / n)."""

        def g(a: Float[Array, " features"], b: Float[Array, " features"]) -> Float[Array, " width"]:
            hidden = jax.nn.relu(self.first(a) + self.second(b))  # one layer on [a, b], in its two halves
            return jax.nn.relu(self.g(hidden))

        total = jnp.stack([g(a, b) for a in objects for b in objects]).sum(0)
        return jax.nn.relu(self.f(total / len(objects)))

    def __call__(
        self,
        objects: Float[Array, "objects features"],
        training: Training | None = None,
        questions: Float[Array, "questions question_width"] | None = None,
        *,
        mask: Mask = None,
    ) -> Float[Array, "*questions outputs"]:
        """`by_the_equation`, with g's first layer applied to each object, and not to each pair."""
        objects = masked(objects, mask)
        as_first = self.first(objects)
        as_second = self.second(objects)
        if self.question is None or questions is None:
            total = self._sum_over_pairs(as_first, as_second, mask)
        else:
            asked = self.question(questions)
            total = jax.vmap(lambda question: self._sum_over_pairs(as_first + question, as_second, mask))(asked)
        return jax.nn.relu(self.f(total / count(objects, mask)))

    def _sum_over_pairs(
        self, first: Float[Array, "n width"], second: Float[Array, "n width"], mask: Mask
    ) -> Float[Array, " out"]:
        """Σ g over all pairs, from what each object adds to g's first layer as a pair's first and as its second."""

        def with_every_second(firsts: Float[Array, "m width"], real: Bool[Array, " m"] | None) -> Float[Array, " out"]:
            pairs = jax.nn.relu(firsts[:, None] + second).reshape(-1, second.shape[-1])
            for layer in self.g.layers:
                pairs = jax.nn.relu(layer.on_many(pairs))
            both_real = None if real is None else jnp.outer(real, jnp.asarray(mask)).ravel()
            return masked(pairs, both_real).sum(0)

        real = None if mask is None else jnp.asarray(mask, bool)
        if len(first) * second.size <= MAX_ACTIVATIONS:
            return with_every_second(first, real)
        # To save memory, take one first object at a time, and compute its pairs again for the gradient.
        one_at_a_time = jax.tree.map(lambda rows: rows[:, None], (first, real))
        return jax.lax.map(jax.checkpoint(lambda one: with_every_second(*one)), one_at_a_time).sum(0)
