"""The PrediNet (Shanahan et al., 2020) and the paper's Slot PrediNet (section 2.1).

Each head attends to two objects, e_a and e_b, and reports the relations r = Wᵀ(e_a − e_b). The two models differ only
in how a head scores the objects: `SceneScores` is the original, and `SlotScores` makes the Slot PrediNet. Read
`PrediNet.by_the_equation` first.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from srpr.checks.errors import check_choice
from srpr.core.layers import POSITION, Linear
from srpr.core.padding import NEVER, Mask, masked
from srpr.core.priors import BY_COLUMN, Rule, Training, attend, gumbel

MAPS_PER_HEAD = 2  # a head has one attention map for each object that it compares


class SceneScores(eqx.Module):
    """PrediNet's scores: each query is made from the whole scene, flattened.

    Args:
        objects: How many objects a scene has.
        features: The width of an object.
        maps: How many attention maps to score for: two for each head.
        key_size: The width of a query and of a key.
        key: Draws the first weights.
    """

    queries: Linear
    keys: Linear

    def __init__(self, objects: int, features: int, maps: int, key_size: int, *, key: PRNGKeyArray) -> None:
        for_queries, for_keys = jax.random.split(key)
        self.queries = Linear(objects * features, maps * key_size, bias=False, gain=1 / key_size, key=for_queries)
        self.keys = Linear(features, key_size, bias=False, key=for_keys)

    def __call__(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects maps"]:
        keys = self.keys.on_many(objects)
        key_size = keys.shape[-1]
        whole_scene = objects.ravel()
        queries = self.queries(whole_scene).reshape(key_size, -1)  # one column per map
        return keys @ queries


class SlotScores(eqx.Module):
    """Slot PrediNet's scores: each slot makes its own queries, and scores them against its own key.

    It takes any number of objects, in any order.

    Args:
        features: The width of an object.
        maps: How many attention maps to score for: two for each head.
        key_size: The width of a query and of a key.
        key: Draws the first weights.
    """

    queries: Linear
    keys: Linear

    def __init__(self, features: int, maps: int, key_size: int, *, key: PRNGKeyArray) -> None:
        for_queries, for_keys = jax.random.split(key)
        self.queries = Linear(features, maps * key_size, gain=1 / key_size, key=for_queries)
        self.keys = Linear(features, key_size, key=for_keys)

    def __call__(self, objects: Float[Array, "objects features"]) -> Float[Array, "objects maps"]:
        keys = self.keys.on_many(objects)
        queries = self.queries.on_many(objects).reshape(*keys.shape, -1)  # (objects, key_size, maps)
        return (queries * keys[:, :, None]).sum(1)


class PrediNet(eqx.Module):
    """Each head selects two objects, and reports their differences along shared directions, and their positions.

    Args:
        scores: What scores the objects. It makes two attention maps for each head.
        features: The width of an object. Its last two features stand for its position.
        relations: How many differences each head reports.
        rule: "softmax", "sparsemax", "gumbel", or a function that turns a vector of scores into attention.
        positions: Whether each head also reports the last two features of its two objects.
        expects_training: If this is set, a call without a `Training` is taken for a test, and skips the gradient of
            Gumbel attention. srpr's runs set it.
        key: Draws the first weights.
    """

    scores: SceneScores | SlotScores
    relations: Linear
    rule: Rule = eqx.field(static=True)
    positions: bool = eqx.field(static=True)
    expects_training: bool = eqx.field(static=True)

    def __init__(
        self,
        scores: SceneScores | SlotScores,
        features: int,
        relations: int,
        rule: Rule = "softmax",
        *,
        positions: bool = True,
        expects_training: bool = False,
        key: PRNGKeyArray,
    ) -> None:
        if not callable(rule):
            check_choice("attention rule", rule, BY_COLUMN)
        self.scores = scores
        self.rule = rule
        self.positions = positions
        self.expects_training = expects_training
        self.relations = Linear(features, relations, bias=False, key=key)

    @property
    def relation_weights(self) -> Float[Array, "features relations"]:
        """The matrix that all heads share."""
        return self.relations.weight

    def _maps(
        self, objects: Float[Array, "objects features"], training: Training | None, mask: Mask
    ) -> Float[Array, "objects maps"]:
        keeps_gradient = self.rule == "gumbel" and training is None and not self.expects_training
        scores = masked(self.scores(objects), mask, NEVER)
        return masked(attend(gumbel if keeps_gradient else self.rule, scores, training), mask)

    def attention(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, "heads 2 objects"]:
        """Each head's two attention maps.

        Args:
            objects: One scene's.
            training: Given during training, and left out at test.
            mask: True on the real objects, if some rows are padding.
        """
        maps = self._maps(masked(objects, mask), training, mask).T
        return maps.reshape(-1, MAPS_PER_HEAD, len(objects))

    def by_the_equation(
        self, objects: Float[Array, "objects features"], training: Training | None = None
    ) -> Float[Array, " outputs"]:
        """What a call returns, written as the paper writes it: r = Wᵀ(e_a − e_b), for each head."""
        outputs = []
        for a, b in self.attention(objects, training):
            e_a = a @ objects
            e_b = b @ objects
            r = self.relation_weights.T @ (e_a - e_b)
            outputs.append(r)
            if self.positions:
                outputs += [e_a[-POSITION:], e_b[-POSITION:]]
        return jnp.concatenate(outputs)

    def __call__(
        self, objects: Float[Array, "objects features"], training: Training | None = None, *, mask: Mask = None
    ) -> Float[Array, " outputs"]:
        """`by_the_equation` for all heads at once, as r = Wᵀe_a − Wᵀe_b.

        Applying W before the attention leaves 10 numbers of each object to mix, in place of its 34 features.
        """
        objects = masked(objects, mask)
        projected = self.relations.on_many(objects)
        values = jnp.concatenate([projected, objects[:, -POSITION:]], axis=-1)
        mixed = values.T @ self._maps(objects, training, mask)
        selected = mixed.T.reshape(-1, MAPS_PER_HEAD, values.shape[1])
        a = selected[:, 0]
        b = selected[:, 1]
        r = a[:, :-POSITION] - b[:, :-POSITION]
        if not self.positions:
            return r.ravel()
        return jnp.concatenate([r, a[:, -POSITION:], b[:, -POSITION:]], axis=-1).ravel()
