"""One ancillary tree (section 2.2.2): a regression tree that is fitted once, and every pruned form of it.

Pruning is by minimal cost-complexity (Breiman et al., 1984), whose strength is the α of the paper's Figure 2.
"""

import numpy as np
from jaxtyping import Float
from scipy.special import entr
from sklearn.tree import DecisionTreeRegressor

_GRID = 2**12  # standardised targets are rounded to this fraction, so that rounding noise breaks no tie between splits
_FLOAT32_NOISE = 1e-6  # about the spread that rounding leaves on a constant, as a share of its size


def collapse_points(tree: DecisionTreeRegressor) -> Float[np.ndarray, " nodes"]:
    """For each node, the α from which it no longer splits. A leaf has 0.

    Pruning at α keeps the subtree with the least error + α × leaves. A split therefore stands while the best group of
    splits that hangs from it gains more than α per split, and while its parent stands.
    """
    nodes = tree.tree_
    error = nodes.impurity * nodes.n_node_samples / nodes.n_node_samples[0]
    gains = (error - error[nodes.children_left] - error[nodes.children_right]).tolist()
    splits = np.flatnonzero(nodes.children_left >= 0).tolist()
    left = nodes.children_left.tolist()  # lists are faster than arrays in the loops below
    right = nodes.children_right.tolist()

    points = [0.0] * nodes.node_count
    groups: dict[int, list[tuple[float, int]]] = {}  # under each node: (mean gain, splits), the best last
    for node in reversed(splits):  # children are numbered after their parents
        below = sorted(groups.pop(left[node], []) + groups.pop(right[node], []))
        gain = gains[node]
        count = 1
        while below and below[-1][0] > gain / count:  # the best group below joins if it raises the mean
            group_mean, group_count = below.pop()
            gain += group_mean * group_count
            count += group_count
        points[node] = gain / count
        groups[node] = [*below, (points[node], count)]
    for node in splits:
        for child in (left[node], right[node]):
            points[child] = min(points[child], points[node])
    return np.maximum(points, 0)


class AncillaryTree:
    """A tree that imitates one relation. α is in units of the relation's variance, unless `standardise` is off."""

    def __init__(
        self, inputs: Float[np.ndarray, "n features"], target: Float[np.ndarray, " n"], standardise: bool = True
    ) -> None:
        target = np.asarray(target, np.float64)
        self.mean = target.mean()
        spread = target.std()
        is_constant = spread <= _FLOAT32_NOISE * np.abs(target).max()
        self.scale = spread if standardise and not is_constant else 1.0
        unit = np.zeros_like(target) if is_constant else np.rint((target - self.mean) / spread * _GRID) / _GRID
        self.tree = DecisionTreeRegressor(random_state=0).fit(inputs, unit * (spread / self.scale))
        self.points = collapse_points(self.tree)

    @property
    def splits(self) -> bool:
        """False for a constant relation, whose tree is one node."""
        return len(self.points) > 1

    @property
    def entropy(self) -> float:
        """The entropy of the unpruned tree's feature importances, in nats."""
        return float(entr(np.maximum(self.tree.feature_importances_, 0)).sum())

    def nodes(self, alphas: Float[np.ndarray, " alphas"]) -> Float[np.ndarray, " alphas"]:
        """The size of the tree, pruned at each α."""
        standing = np.count_nonzero(self.points > np.asarray(alphas)[:, None], axis=1)
        return 1 + 2 * standing  # the root, and two children for each split

    def inputs_read(self, alpha: float) -> set[int]:
        """The inputs that the tree still tests when it is pruned at α."""
        return set(self.tree.tree_.feature[self.points > alpha].tolist())

    def complexity(self, top: float) -> float:
        """The mean size over α from 0 to `top`, exactly: each split adds two nodes for as long as it stands."""
        return float(1 + 2 * np.minimum(self.points, top).sum() / top)

    def predict(
        self, inputs: Float[np.ndarray, "n features"], alphas: Float[np.ndarray, " alphas"]
    ) -> Float[np.ndarray, "n alphas"]:
        """The relation, in its own units, as the tree gives it when pruned at each α."""
        nodes = self.tree.tree_
        values = np.repeat(nodes.value[:, 0], len(alphas), axis=1)  # one per node and α
        is_pruned = self.points[:, None] <= np.asarray(alphas)
        level = np.zeros(1, int)  # the nodes at one depth, starting from the root
        while len(parents := level[nodes.children_left[level] >= 0]):  # a pruned node hands its value down
            level = np.concatenate([nodes.children_left[parents], nodes.children_right[parents]])
            parents = np.tile(parents, 2)
            values[level] = np.where(is_pruned[parents], values[parents], values[level])
        in_own_units = (self.mean + self.scale * values).astype(np.float32)
        return in_own_units[self.tree.apply(inputs)]
