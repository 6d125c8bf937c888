"""Reading a model with views out as rules: small trees over named properties, in place of its truth values."""

from itertools import combinations

import jax
import numpy as np
import pandas as pd
from jaxtyping import Float
from sklearn.tree import DecisionTreeRegressor

from srpr.beyond.extensions.views import LINES, Move, views
from srpr.core.layers import POSITION
from srpr.core.scenes import Scenes

PLACES = ("top", "middle", "bottom")
ALPHA = 0.005  # a split must explain this share of a truth value's variance
_LEAST_VARIANCE = 0.01  # a truth value that hardly moves is a constant


def named_properties(scenes: Scenes, moves: tuple[Move, ...]) -> pd.DataFrame:
    """A row for each view of each scene: what is true of the objects in its three places, by the ground truth."""
    assert scenes.slots is not None and scenes.factors is not None
    positions = scenes.slots[..., :POSITION]
    seen = jax.vmap(lambda xy, present: views(xy, present, moves))(positions, scenes.slots.any(-1))
    is_at = {place: np.asarray(seen.shown & (seen.row == row)) for place, row in zip(PLACES, LINES, strict=True)}
    is_filled = {place: is_at[place].any(-1) for place in PLACES}
    object_at = {place: is_at[place].argmax(-1) for place in PLACES}

    facts = {f"there is a {place} object": is_filled[place] for place in PLACES}
    for first, second in combinations(PLACES, 2):
        both_filled = is_filled[first] & is_filled[second]
        for factor in ("colour", "shape"):
            of_first = np.take_along_axis(scenes.factors[factor], object_at[first], axis=1)
            of_second = np.take_along_axis(scenes.factors[factor], object_at[second], axis=1)
            facts[f"{first} and {second} have the same {factor}"] = both_filled & (of_first == of_second)
    return pd.DataFrame({name: values.ravel() for name, values in facts.items()})


class Rule:
    """A pruned tree that imitates one truth value."""

    def __init__(self, properties: pd.DataFrame, values: Float[np.ndarray, " rows"]) -> None:
        self.names = list(properties.columns)
        alpha = ALPHA * max(float(np.var(values)), _LEAST_VARIANCE)
        self.tree = DecisionTreeRegressor(ccp_alpha=alpha, random_state=0).fit(properties, values)

    def __call__(self, properties: pd.DataFrame) -> Float[np.ndarray, " rows"]:
        return self.tree.predict(properties)

    def __str__(self) -> str:
        nodes = self.tree.tree_

        def lines(node: int, depth: int) -> list[str]:
            indent = "    " * depth
            if nodes.children_left[node] < 0:
                return [f"{indent}{nodes.value[node, 0, 0]:.2f}"]
            yes = lines(nodes.children_right[node], depth + 1)
            no = lines(nodes.children_left[node], depth + 1)
            return [f"{indent}if {self.names[nodes.feature[node]]}:", *yes, f"{indent}else:", *no]

        return "\n".join(lines(0, 0))
