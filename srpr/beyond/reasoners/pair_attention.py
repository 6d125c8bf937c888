"""`pair_attention`: each object attends to the others by their distance and likeness, and a question picks one."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.beyond.reasoners.objects import Objects
from srpr.core.layers import MLP, Linear
from srpr.core.padding import NEVER, Mask, masked
from srpr.core.priors import Training

WIDTH = 64
_HEADS = 8
_LIKENESSES = 8
_SHARPNESS = 20  # multiplies the heads' scores, so that small steps of the weights can make attention hard


class PairAttention(eqx.Module):
    """A relation that sees distance. Nothing in it says which object to look for: each head learns that.

    Args:
        features: The width of an object. Its last two features are its place.
        question_width: If this is set, a question weighs the objects, and the output has one row for each question.
            Otherwise the output is their mean.
        width: Of an object's description, and of the output. It is a multiple of 8.
        key: Draws the first weights.
    """

    embed: MLP
    compare: Linear
    scores: Linear
    values: Linear
    describe: MLP
    question: Linear | None

    def __init__(self, features: int, question_width: int = 0, width: int = WIDTH, *, key: PRNGKeyArray) -> None:
        keys = jax.random.split(key, 6)
        self.embed = MLP([features, width, width], key=keys[0])
        self.compare = Linear(features - 2, _LIKENESSES, bias=False, key=keys[1])
        self.scores = Linear(1 + _LIKENESSES, _HEADS, bias=False, gain=1 / _SHARPNESS, key=keys[2])
        self.values = Linear(width, width // 2, key=keys[3])
        self.describe = MLP([width + width // 2 + _LIKENESSES, width, width], key=keys[4])
        self.question = Linear(question_width, width, bias=False, key=keys[5]) if question_width else None

    def __call__(
        self,
        objects: Float[Array, "objects features"],
        training: Training | None = None,
        questions: Float[Array, "questions question_width"] | None = None,
        *,
        mask: Mask = None,
    ) -> Float[Array, "*questions width"]:
        scene = Objects.of(objects, mask)
        pairs = scene.pairs()[:, :, None]
        own = self.embed(masked(objects, mask))

        projected = self.compare(scene.looks)
        likeness = jnp.exp(-jnp.abs(projected[:, None] - projected))
        distance = jnp.sqrt(((scene.places[:, None] - scene.places) ** 2).sum(-1, keepdims=True) + 1e-6)
        scores = _SHARPNESS * self.scores(jnp.concatenate([distance, likeness], axis=-1))
        attention = pairs * jax.nn.softmax(jnp.where(pairs, scores, NEVER), axis=1)

        values = self.values(own).reshape(len(objects), -1, _HEADS)
        attended = (attention[:, :, None] * values).sum(1).reshape(len(objects), -1)
        described = self.describe(jnp.concatenate([own, attended, (pairs * likeness).sum(1)], axis=-1))
        if self.question is None or questions is None:
            return scene.mean(described)
        picked = jax.nn.softmax(jnp.where(scene.present, self.question(questions) @ own.T, NEVER))
        return picked @ described
