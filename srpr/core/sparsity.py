"""The measures of sparsity (section 2.2.2, and Appendix B's sparsity gap).

A tree imitates each relation from the two objects on which its head's attention peaks. `observe` records what the
heads do, and `Ancillary` fits the trees and gives these measures:

- ΔBR is the accuracy that is lost when the unpruned trees take the relations' place.
- Feature entropy is the entropy of a tree's feature importances, as a mean over the trees.
- Tree complexity is the number of nodes in a tree, as a mean over the trees and over prunings from α = 0 to 0.15.
- The sparsity gap is the further accuracy that pruning loses, as a mean over the same α.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import equinox as eqx
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Shaped
from joblib import cpu_count

from srpr.checks.errors import SrprError
from srpr.core.batching import in_batches
from srpr.core.layers import POSITION
from srpr.core.network import Network
from srpr.core.trees import AncillaryTree

MAX_ALPHA = 0.15
ALPHAS = np.linspace(0, MAX_ALPHA, 16)  # the sparsity gap's grid
POSITIONS = 2 * POSITION  # outputs of a head that pass on the last two features of its two objects
_LARGE_WITHIN = 10  # a weight is large if it is within this factor of its relation's largest


class Heads(NamedTuple):
    """What a reasoner's attention heads did on some scenes.

    Args:
        pairs: The two objects to which each head attends most.
        peaks: How much of its attention each of them gets. Identical rows, such as padding, count as one.
        outputs: What each head reports.
        relations: How many of those outputs are relations. Any others are two positions. The default is all but four.
    """

    pairs: Float[np.ndarray, "n heads 2 features"]
    peaks: Float[np.ndarray, "n heads 2"]
    outputs: Float[np.ndarray, "n heads outputs"]
    relations: int | None = None

    @property
    def relation_values(self) -> Float[np.ndarray, "n heads relations"]:
        """The outputs, without the positions."""
        return self.outputs[..., : self.relations or -POSITIONS]

    def inputs(self, head: int) -> Float[np.ndarray, "n 2*features"]:
        """What that head's trees read."""
        return np.asfortranarray(self.pairs[:, head].reshape(len(self.pairs), -1), np.float32)


def _observe(network: Network, scene: Shaped[Array, "*scene"]) -> Heads:
    reasoner: Any = network.reasoner
    objects = network.encoder(scene)
    attention = reasoner.attention(objects)
    if attention.shape[1:] != (2, len(objects)):
        raise SrprError(f"`attention` must have the shape (heads, 2, {len(objects)}), not {attention.shape}.")
    outputs = reasoner(objects, None)
    if outputs.size % len(attention):
        raise SrprError(f"The reasoner's {outputs.size} outputs cannot be shared out among {len(attention)} heads.")
    outputs = outputs.reshape(len(attention), -1)
    pairs = objects[attention.argmax(-1)]
    are_identical = (objects[:, None] == objects).all(-1)
    peaks = (attention @ are_identical).max(-1)
    return Heads._make([pairs, peaks, outputs, None])


def observe(network: Network, scenes: Shaped[np.ndarray, "n *scene"]) -> Heads:
    """Run a network whose reasoner has heads on some scenes, as its encoder reads them, and keep what the heads did."""
    heads = in_batches(eqx.Partial(_observe, replace(network, head=None)), scenes)
    outputs = heads.outputs.shape[-1]
    weights = getattr(network.reasoner, "relation_weights", None)
    relations = outputs if weights is None else weights.shape[1]
    if outputs not in (relations, relations + POSITIONS):
        raise SrprError(f"A head of {relations} relations must have that many outputs or four more, not {outputs}.")
    return heads._replace(relations=relations)


def _attention(network: Network, scene: Shaped[Array, "*scene"]) -> Float[Array, "heads 2 parts"]:
    reasoner: Any = network.reasoner
    return reasoner.attention(network.encoder(scene))


def attention_maps(network: Network, scenes: Shaped[np.ndarray, "n *scene"]) -> Float[np.ndarray, "n heads 2 parts"]:
    """Each head's two maps over the encoder's rows."""
    return in_batches(eqx.Partial(_attention, replace(network, head=None)), scenes)


def large_share(weight: Float[np.ndarray, "features relations"]) -> float:
    """The share of relation weights above a tenth of their relation's largest."""
    size = np.abs(np.asarray(weight))
    return float((size > size.max(0) / _LARGE_WITHIN).mean())


def fit_trees(heads: Heads, standardise: bool = True) -> list[list[AncillaryTree]]:
    """For each head, a tree for each relation. They are fitted on all the cores that this process may use."""
    trees = []
    with ThreadPoolExecutor(cpu_count()) as one_a_core:
        for head in range(heads.pairs.shape[1]):
            tree_for = partial(AncillaryTree, heads.inputs(head), standardise=standardise)
            trees.append(list(one_a_core.map(tree_for, heads.relation_values[:, head].T)))
    return trees


class Ancillary:
    """A tree for each relation of each head, fitted on `train`, and put in the reasoner's place on `test`.

    Args:
        train: What the heads did on the scenes that the trees are fitted on.
        test: What they did on the scenes that the trees are scored on.
        score: Turns the reasoner's outputs on the test scenes into an accuracy in percent.
        standardise: Whether α, the strength of pruning, is in units of each relation's variance.
        weights: The matrix that the relations share, if the reasoner has one.
    """

    def __init__(
        self,
        train: Heads,
        test: Heads,
        score: Callable[[Float[np.ndarray, "n outputs"]], float],
        standardise: bool = True,
        weights: Float[np.ndarray, "features relations"] | None = None,
    ) -> None:
        self.train = train
        self.test = test
        self.score = score
        self.weights = weights
        self.trees = fit_trees(train, standardise)

    @cached_property
    def accuracy(self) -> float:
        """The accuracy of the network itself, with no trees."""
        return self.score(self.test.outputs.reshape(len(self.test.outputs), -1))

    def accuracy_with(self, relations: Float[np.ndarray, "n heads relations"]) -> float:
        """The accuracy with these in place of the relations. Positions pass through from the two chosen vectors."""
        outputs = relations
        if relations.shape[-1] < self.test.outputs.shape[-1]:
            positions = self.test.pairs[..., -POSITION:].reshape(*relations.shape[:2], POSITIONS)
            outputs = np.concatenate([relations, positions], axis=-1)
        return self.score(outputs.reshape(len(relations), -1))

    def nodes(self, alphas: Float[np.ndarray, " alphas"]) -> Float[np.ndarray, " alphas"]:
        """The mean size of a tree, pruned at each α."""
        return np.mean([tree.nodes(alphas) for trees in self.trees for tree in trees], axis=0)

    @cached_property
    def pruning(self) -> pd.DataFrame:
        """At each α of the grid: the mean nodes of a tree, and the accuracy of the model with such trees."""
        guessed = []
        for head, trees in enumerate(self.trees):
            inputs = self.test.inputs(head)
            guessed.append([tree.predict(inputs, ALPHAS) for tree in trees])
        by_alpha = np.array(guessed).transpose(3, 2, 0, 1)  # (alphas, scenes, heads, relations)
        accuracy = [self.accuracy_with(relations) for relations in by_alpha]
        return pd.DataFrame({"alpha": ALPHAS, "nodes": self.nodes(ALPHAS), "accuracy": accuracy})

    def _delta_hard(self) -> float:
        """The accuracy lost when each head takes only its two peak vectors, and projects their difference."""
        differences = self.test.pairs[:, :, 0] - self.test.pairs[:, :, 1]
        if self.weights is not None and len(self.weights) == differences.shape[-1]:
            return self.accuracy - self.accuracy_with(differences @ self.weights)
        return 0.0 if (self.test.peaks == 1).all() else np.nan

    def measures(self) -> dict[str, float]:
        """The paper's four measures, and six that check them. docs/sparsity.md defines each.

        `delta_br` is ΔBR, the deviation from binary relation: the accuracy lost when unpruned trees replace the heads.
        Those that need the relations' weights are NaN for a reasoner that has none.
        """
        trees = [tree for of_head in self.trees for tree in of_head]
        entropies = [tree.entropy for tree in trees if tree.splits]
        accuracies = self.pruning["accuracy"].to_numpy()
        unpruned = accuracies[0]
        return {
            "delta_br": float(self.accuracy - unpruned),
            "feature_entropy": float(np.mean(entropies)) if entropies else 0.0,
            "tree_complexity": float(np.mean([tree.complexity(MAX_ALPHA) for tree in trees])),
            "sparsity_gap": float(unpruned - accuracies.mean()),
            "constant_share": 1 - len(entropies) / len(trees),
            "delta_hard": float(self._delta_hard()),
            "peak_attention": float(self.test.peaks.mean()),
            "large_weights": np.nan if self.weights is None else large_share(self.weights),
            "mean_weight": np.nan if self.weights is None else float(np.abs(self.weights).mean()),
            "mean_feature": float(np.abs(self.test.pairs).mean()),
        }
