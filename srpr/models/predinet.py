"""PrediNet (Shanahan et al., 2020) and the paper's Slot PrediNet, which differ only in how they score objects."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.models.attention import Training, attend
from srpr.models.layers import Linear


class SceneScores(eqx.Module):
    """PrediNet's scores: each query is made from the whole scene, flattened."""

    queries: Linear
    keys: Linear

    def __init__(self, objects: int, features: int, maps: int, key_size: int, *, key: PRNGKeyArray) -> None:
        first, second = jax.random.split(key)
        self.queries = Linear(objects * features, maps * key_size, bias=False, gain=1 / key_size, key=first)
        self.keys = Linear(features, key_size, bias=False, key=second)

    def __call__(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects maps"]:
        keys = self.keys.on_many(objects)
        return keys @ self.queries(objects.ravel()).reshape(keys.shape[-1], -1)


class SlotScores(eqx.Module):
    """Slot PrediNet's scores: each slot makes its own queries, and scores them against its own key."""

    queries: Linear
    keys: Linear

    def __init__(self, features: int, maps: int, key_size: int, *, key: PRNGKeyArray) -> None:
        first, second = jax.random.split(key)
        self.queries = Linear(features, maps * key_size, gain=1 / key_size, key=first)
        self.keys = Linear(features, key_size, key=second)

    def __call__(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects maps"]:
        keys = self.keys.on_many(objects)
        queries = self.queries.on_many(objects).reshape(*keys.shape, -1)
        return (queries * keys[:, :, None]).sum(1)


class PrediNet(eqx.Module):
    """Each head selects two objects, and reports their differences along shared directions, and where they are."""

    scores: SceneScores | SlotScores
    relations: Linear
    rule: str = eqx.field(static=True)

    def __init__(
        self,
        scores: SceneScores | SlotScores,
        features: int,
        relations: int,
        rule: str = "softmax",
        *,
        key: PRNGKeyArray,
    ) -> None:
        self.scores, self.rule = scores, rule
        self.relations = Linear(features, relations, bias=False, key=key)

    def attention(
        self, objects: Float[Array, "objects features"], training: Training | None = None
    ) -> Float[Array, "heads 2 objects"]:
        """Each head's two attention maps."""
        return attend(self.rule, self.scores(objects), training).T.reshape(-1, 2, len(objects))

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None
    ) -> Float[Array, " outputs"]:
        # Projecting before selecting gives the same result, and leaves 10 features to mix in place of 34.
        values = jnp.concatenate([self.relations.on_many(objects), objects[:, -2:]], axis=-1)
        selected = (values.T @ attend(self.rule, self.scores(objects), training)).T.reshape(-1, 2, values.shape[1])
        first, second = selected[:, 0], selected[:, 1]
        return jnp.concatenate([first[:, :-2] - second[:, :-2], first[:, -2:], second[:, -2:]], axis=-1).ravel()
