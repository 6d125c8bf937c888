"""A PrediNet in words: what each head attends to, what is lost without it, and its trees on named properties."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from srpr.beyond.analysis.properties import NamedObjects
from srpr.core.sparsity import Heads
from srpr.core.trees import AncillaryTree

SPARED_POINTS = 2  # of accuracy, which leaving out heads and outputs may cost in all
EXPLAINED = 0.8  # the share of an output's variance for which a tree has to account
_ABOVE_CHANCE = 0.2  # by how much more often a description must fit the chosen object than it fits any
_USUALLY = 0.9  # shares of the scenes
_SOMETIMES = 0.1
_SHOWN_HEADS = 3
_SHOWN_TESTS = 3
_INDENT = "    "

Kept = Bool[np.ndarray, "heads outputs"]


class Watched(NamedTuple):
    """What a PrediNet did on some scenes whose objects are known."""

    objects: NamedObjects
    owners: Int[np.ndarray, "n parts"]  # the object that each row of the encoder stands for, or -1
    attention: Float[np.ndarray, "n heads 2 parts"]
    heads: Heads
    score: Callable[[Float[np.ndarray, "n outputs"]], float]  # from the reasoner's outputs to an accuracy in percent

    def chosen(self) -> Int[np.ndarray, "n heads 2"]:
        """The object that gets the most of each map's attention, over all its parts, or -1 if empty parts do."""
        is_of = self.owners[..., None] == np.arange(-1, self.objects.present.shape[1])
        return (self.attention @ is_of[:, None].astype(np.float32)).argmax(-1) - 1

    def accuracy_with(self, outputs: Float[np.ndarray, "n heads outputs"]) -> float:
        return self.score(outputs.reshape(len(outputs), -1).astype(np.float32))


def _attends_to(objects: NamedObjects, chosen: Int[np.ndarray, " n"]) -> str:
    """The description that fits the chosen object most often, beyond how often it fits any, and how often."""
    is_object = chosen >= 0
    if (nothing := 1 - is_object.mean()) >= _USUALLY:
        return f"no object ({nothing:.0%})"
    found = "no one kind of object"
    best = _ABOVE_CHANCE
    for text, fits in objects.descriptions().items():
        is_fit = fits[np.arange(len(chosen)), chosen] & is_object
        gain = is_fit[is_object].mean() - fits.sum() / objects.present.sum()
        if gain > best:
            found = f"{text} ({is_fit.mean():.0%})"
            best = gain
    return f"{found}, or none ({nothing:.0%})" if nothing >= _SOMETIMES else found


def _needed(train: Watched) -> Kept:
    """Leave out one head after another, the least missed first, and then single outputs, while the accuracy holds."""
    outputs = train.heads.outputs
    means = outputs.mean(0)
    least = train.accuracy_with(outputs) - SPARED_POINTS

    def accuracy(kept: Kept) -> float:
        return train.accuracy_with(np.where(kept, outputs, means))

    def thinned(kept: Kept, groups: list[Kept]) -> Kept:
        for group in sorted(groups, key=lambda group, before=kept: -accuracy(before & ~group)):
            if accuracy(kept & ~group) >= least:
                kept = kept & ~group
        return kept

    heads, each = means.shape
    kept = thinned(np.ones((heads, each), bool), list(np.eye(heads, dtype=bool)[..., None].repeat(each, -1)))
    return thinned(kept, list(np.eye(heads * each, dtype=bool).reshape(-1, heads, each)[kept.ravel()]))


class NamedTree:
    """The smallest pruned tree on named facts that accounts for 80% of an output's variance, or the whole tree."""

    def __init__(self, facts: pd.DataFrame, values: Float[np.ndarray, " n"]) -> None:
        self.names = list(facts.columns)
        self.is_yes_or_no = [dtype == np.bool_ for dtype in facts.dtypes]
        self.tree = AncillaryTree(facts.to_numpy(np.float32), values)
        alphas = np.unique(self.tree.points)
        errors = ((self.tree.predict(facts.to_numpy(np.float32), alphas) - values[:, None]) ** 2).mean(0)
        self.alpha = alphas[errors <= (1 - EXPLAINED) * values.var()].max(initial=0)
        self.tests = int((self.tree.points > self.alpha).sum())

    def __call__(self, facts: pd.DataFrame) -> Float[np.ndarray, " n"]:
        return self.tree.predict(facts.to_numpy(np.float32), np.array([self.alpha]))[:, 0]

    def lines(self, most: int | None = None) -> list[str]:
        """Nested rules, of up to `most` tests. A leaf is in standard deviations from the output's mean."""
        nodes = self.tree.tree.tree_
        standing = np.flatnonzero(self.tree.points > self.alpha)
        shown = standing[np.argsort(-self.tree.points[standing], kind="stable")][:most]

        def below(node: int) -> list[str]:
            if node not in shown:
                return [f"{nodes.value[node, 0, 0]:+z.1f}" + (", and more tests" if node in standing else "")]
            feature = nodes.feature[node]
            test = "" if self.is_yes_or_no[feature] else f" is over {nodes.threshold[node]:z.3g}"
            return [
                f"if {self.names[feature]}{test}:",
                *(_INDENT + line for line in below(nodes.children_right[node])),
                "else:",
                *(_INDENT + line for line in below(nodes.children_left[node])),
            ]

        return below(0)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


class HeadRules:
    """A PrediNet's heads, read on the scenes' named properties. Print it to read it.

    Heads and outputs that the task MLP can do without are left out. Each of the others gets a tree, on the properties
    of the two true objects to which its head attends most. All is chosen on training scenes, and scored on test scenes.
    The printed words count heads and relations from 1, as every figure does. The attributes are indexed from 0.

    Attributes:
        heads: A row for each head: what `a` and `b` attend to, the points of accuracy `lost` without it, how many of
            its `outputs` are needed, and the `tests` in their trees.
        trees: By head and output, the tree of each output that is needed.
        length: How long the reading is: the tests in all those trees.
        explained: The share of those outputs' variance for which their trees account, on average.
        accuracy: The model's, with the trees in place of the whole reasoner.
        model_accuracy: The model's own.
        problem: Why there is nothing to read, or None.
    """

    def __init__(self, train: Watched, test: Watched) -> None:
        self.problem: str | None = None
        self._relations = train.heads.relation_values.shape[-1]
        fitted_on = train.chosen()
        tested_on = test.chosen()
        outputs = test.heads.outputs
        means = np.broadcast_to(train.heads.outputs.mean(0), outputs.shape)
        self.model_accuracy = test.accuracy_with(outputs)

        def lost_without(*place: int) -> float:
            without = outputs.copy()
            without[:, *place] = means[:, *place]
            return self.model_accuracy - test.accuracy_with(without)

        self.trees: dict[tuple[int, int], NamedTree] = {}
        self._lost: dict[tuple[int, int], float] = {}
        guessed = means.copy()
        rows = []
        needed = _needed(train)
        for head, is_needed in enumerate(needed):
            facts = train.objects.facts(fitted_on[:, head])
            test_facts = test.objects.facts(tested_on[:, head])
            tests = 0
            for output in np.flatnonzero(is_needed).tolist():
                tree = self.trees[head, output] = NamedTree(facts, train.heads.outputs[:, head, output])
                self._lost[head, output] = lost_without(head, output)
                guessed[:, head, output] = tree(test_facts)
                tests += tree.tests
            a, b = (_attends_to(test.objects, chosen) for chosen in tested_on[:, head].T)
            rows.append({"a": a, "b": b, "lost": lost_without(head), "outputs": int(is_needed.sum()), "tests": tests})

        self.heads = pd.DataFrame(rows).rename_axis("head")
        self.length = sum(tree.tests for tree in self.trees.values())
        self.accuracy = test.accuracy_with(guessed)
        errors = ((guessed - outputs) ** 2).mean(0)[needed] / outputs.var(0)[needed].clip(np.finfo(np.float32).tiny)
        self.explained = float(1 - errors.mean()) if needed.any() else 0.0

    def _output_name(self, output: int) -> str:
        """After its relations, a head passes on the last two features of a and of b, which may or may not be places."""
        if output < self._relations:
            return f"relation {output + 1}"
        side, feature = divmod(output - self._relations, 2)
        return f"{'ab'[side]}'s {('last feature but one', 'last feature')[feature]}"

    def _of_head(self, head: int) -> list[str]:
        row = self.heads.loc[head]
        output = max((output for each, output in self.trees if each == head), key=lambda out: self._lost[head, out])
        tree = self.trees[head, output]
        return [
            f"Head {head + 1}: a is {row['a']}; b is {row['b']}. Without it, {row['lost']:z.1f} points are lost.",
            f"Its most missed output, {self._output_name(output)}, takes {tree.tests} tests:",
            *(_INDENT + line for line in tree.lines(_SHOWN_TESTS)),
        ]

    def __repr__(self) -> str:
        if self.problem:
            return self.problem
        needed = self.heads.query("outputs > 0").sort_values("lost", ascending=False)
        lines = [
            f"The model needs {len(self.trees)} outputs of {len(needed)} of its {len(self.heads)} heads. Their trees "
            f"take {self.length} tests, and account for {self.explained:.0%} of their variance.",
            f"With the trees in the reasoner's place it scores {self.accuracy:.1f}%, where it had "
            f"{self.model_accuracy:.1f}%.",
        ]
        for head in needed.index[:_SHOWN_HEADS]:
            lines += ["", *self._of_head(head)]
        return "\n".join(lines)
