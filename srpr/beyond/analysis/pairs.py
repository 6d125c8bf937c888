"""Looking into a reasoner that applies one relation to every pair: what it did, and that relation as a rule."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Float, Shaped
from sklearn.tree import DecisionTreeRegressor

from srpr.beyond.reasoners.objects import Objects
from srpr.checks.errors import SrprError
from srpr.core.batching import in_batches
from srpr.core.network import Network
from srpr.core.sparsity import Heads

_ALPHA = 0.005  # a split must explain this share of the relation's variance
_MOST_LEAVES = 8
_DECIMALS = 4  # of a difference. What lies beyond is rounding
_AS_WELL = 0.1  # two rules do as well if the shares of the variance that they account for lie this close
_NEARLY_ALL = 0.99
_LEAST_EXPLAINED = 0.5
_INDENT = "    "

Properties = Mapping[str, Float[np.ndarray, "n objects numbers"]]


class Pairs(NamedTuple):
    """Some scenes' objects, and the relation between each two. `counted` marks each pair of real objects once."""

    objects: Float[np.ndarray, "n objects features"]
    relation: Float[np.ndarray, "n objects objects"]
    counted: Bool[np.ndarray, "n objects objects"]

    @property
    def values(self) -> Float[np.ndarray, " pairs"]:
        """The relation on each counted pair."""
        return self.relation[self.counted]

    @property
    def members(self) -> Float[np.ndarray, "pairs 2 features"]:
        """The two objects of each counted pair."""
        scene, first, second = np.nonzero(self.counted)
        return np.stack([self.objects[scene, first], self.objects[scene, second]], axis=1)

    def as_heads(self) -> Heads:
        """The form that ancillary trees are fitted to: one head of one relation, which selects each pair in turn."""
        members = self.members[:, None]
        return Heads(members, np.ones(members.shape[:3]), self.values[:, None, None], relations=1)

    def with_values(self, values: Float[np.ndarray, " pairs"]) -> Float[np.ndarray, "n objects objects"]:
        """`relation`, with other values on the counted pairs, both ways round."""
        one_way = np.zeros_like(self.relation)
        one_way[self.counted] = values
        return one_way + one_way.transpose(0, 2, 1)


def _observe(network: Network, scene: Shaped[Array, "*scene"]) -> Pairs:
    reasoner: Any = network.reasoner
    objects = network.encoder(scene)
    once = np.triu(np.ones((len(objects), len(objects)), bool))
    return Pairs._make([objects, reasoner.relate(objects), Objects.of(objects).pairs() & once])


def observe_pairs(network: Network, scenes: Shaped[np.ndarray, "n *scene"]) -> Pairs:
    """Run a network whose reasoner is a `PairNet` on some scenes, as its encoder reads them."""
    pairs = in_batches(eqx.Partial(_observe, replace(network, head=None)), scenes)
    if not pairs.counted.any():
        raise SrprError("No scene has two objects, so there is no pair to look at.")
    return pairs


def differences(pairs: Pairs, properties: Properties) -> pd.DataFrame:
    """One row per pair: the distance between its two objects, in each named property."""
    scene, first, second = np.nonzero(pairs.counted)
    distances = {
        name: np.linalg.norm(values[scene, first] - values[scene, second], axis=1)
        for name, values in properties.items()
    }
    return pd.DataFrame(distances).round(_DECIMALS)


def _fitted(seen: pd.DataFrame, values: Float[np.ndarray, " pairs"]) -> DecisionTreeRegressor:
    alpha = _ALPHA * float(values.var())
    return DecisionTreeRegressor(ccp_alpha=alpha, max_leaf_nodes=_MOST_LEAVES, random_state=0).fit(seen, values)


def _without_needless_shape(seen: pd.DataFrame, values: Float[np.ndarray, " pairs"]) -> pd.DataFrame:
    """Objects of two sizes differ in outline too, so a rule speaks of shape only where the rest cannot do as well."""
    rest = seen.drop(columns="shape", errors="ignore")
    if rest.empty:
        return seen
    with_shape, without = (_fitted(some, values).score(some, values) for some in (seen, rest))
    return rest if without > with_shape - _AS_WELL else seen


class PairRule:
    """A small tree that imitates the relation from how much two objects differ. Print it to read it.

    Args:
        train: The pairs that it is fitted on.
        test: The pairs that it is judged on.
        train_properties: By name, the numbers that make up each property of each object of `train`.
        test_properties: The same for `test`.
        score: Turns a relation on the counted `test` pairs into the model's accuracy, in percent.

    Attributes:
        accuracy: The model's, with the rule in the relation's place.
        model_accuracy: The model's own.
        explained: The share of the relation's variance on the test pairs for which the rule accounts.
        problem: Why there is no rule to print, or None.
    """

    def __init__(
        self,
        train: Pairs,
        test: Pairs,
        train_properties: Properties,
        test_properties: Properties,
        score: Callable[[Float[np.ndarray, " pairs"]], float],
    ) -> None:
        self._seen = _without_needless_shape(differences(train, train_properties), train.values)
        self.names = list(self._seen.columns)
        self.tree = _fitted(self._seen, train.values)
        unseen = differences(test, test_properties)[self.names]
        self.accuracy = score(self.tree.predict(unseen))
        self.model_accuracy = score(test.values)
        self.explained = float(self.tree.score(unseen, test.values))
        self.problem: str | None = None
        if self.explained < _LEAST_EXPLAINED:
            self.problem = (
                f"No short rule about {', '.join(train_properties)} describes this relation: the best accounts for "
                f"{max(0, self.explained):.0%} of its variance."
            )

    def _lines(self, node: int) -> list[str]:
        nodes = self.tree.tree_
        if nodes.children_left[node] < 0:
            return [f"relation = {nodes.value[node, 0, 0]:.2f}"]
        name = self.names[nodes.feature[node]]
        threshold = nodes.threshold[node]
        says_yes = self.tree.decision_path(self._seen)[:, nodes.children_left[node]].toarray().ravel() > 0
        passes_only_equals = np.mean(self._seen[name][says_yes] == 0) > _NEARLY_ALL
        return [
            f"if {name} is the same:" if passes_only_equals else f"if {name} differs by at most {threshold:.2g}:",
            *(_INDENT + line for line in self._lines(nodes.children_left[node])),
            "else:",
            *(_INDENT + line for line in self._lines(nodes.children_right[node])),
        ]

    def __repr__(self) -> str:
        return self.problem or "\n".join(self._lines(0))
