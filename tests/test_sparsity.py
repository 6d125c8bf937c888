"""The trees against scikit-learn's own pruning, and the measures on planted cases."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import srpr
from srpr.core.sparsity import ALPHAS, Ancillary, Heads, large_share
from srpr.core.trees import AncillaryTree
from srpr.experiments.sparsity import ancillary, refitted_delta_br, relation_weights
from srpr.reports.sweep_rows import sweep_row


def noisy(seed, n=300):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 5)).astype(np.float32)
    return x, x[:, 0] * x[:, 1] + x[:, 2] + 0.3 * rng.normal(size=n)  # a product makes weak splits above strong ones


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("standardise", [True, False])
def test_walking_the_path_is_refitting_with_ccp_alpha(seed, standardise):
    (x, y), unseen = noisy(seed), noisy(seed + 10)[0]
    tree, alphas = AncillaryTree(x, y, standardise), np.array([0, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.15, 5])
    target = tree.tree.predict(x)  # an unpruned tree gives back its targets
    np.testing.assert_allclose(tree.mean + tree.scale * target, y, atol=1e-3)
    for alpha, nodes, predicted in zip(alphas, tree.nodes(alphas), tree.predict(unseen, alphas).T, strict=True):
        refitted = clone(tree.tree).set_params(ccp_alpha=alpha).fit(x, target)
        assert nodes == refitted.tree_.node_count
        np.testing.assert_allclose(predicted, tree.mean + tree.scale * refitted.predict(unseen), atol=1e-5)


def test_complexity_is_the_integral_along_scikit_learns_path():
    x, y = noisy(0, n=60)
    tree = AncillaryTree(x, y)
    target = tree.tree.predict(x)
    steps = np.unique(np.append(tree.tree.cost_complexity_pruning_path(x, target).ccp_alphas, 0.15).clip(0, 0.15))
    sizes = [
        clone(tree.tree).set_params(ccp_alpha=a).fit(x, target).tree_.node_count for a in (steps[1:] + steps[:-1]) / 2
    ]
    assert tree.complexity(0.15) == pytest.approx(np.diff(steps) @ sizes / 0.15)


def test_one_split_by_hand():
    tree = AncillaryTree(np.float32([[0], [0], [1], [1]]), np.array([3, 3, 7, 7]))
    assert tree.nodes([0, 0.99, 1]).tolist() == [3, 3, 1] and tree.complexity(0.15) == pytest.approx(3)
    assert tree.predict(np.float32([[1]]), [0, 1]).tolist() == [[7, 5]] and tree.entropy == 0


def test_pruning_drops_the_input_that_explains_less():
    inputs = np.array([[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]] * 5, float)
    tree = AncillaryTree(inputs, 3 * inputs[:, 2] + inputs[:, 0])  # they explain 0.9 and 0.1 of the variance
    assert [tree.inputs_read(alpha) for alpha in (0.01, 0.2, 0.95)] == [{0, 2}, {2}, set()]


def planted(relation, standardise=True, features=6):
    """One head that attends to objects 0 and 1 of three. The label is the sign of its first relation."""
    parts = []
    for seed in (0, 1):
        objects = np.random.default_rng(seed).uniform(-1, 1, (2000, 3, features)).astype(np.float32)
        outputs = np.column_stack([relation(*objects.transpose(1, 0, 2)), objects[:, :2, -2:].reshape(-1, 4)])
        parts.append(Heads(objects[:, None, :2], np.ones((2000, 1, 2)), outputs[:, None].astype(np.float32)))
    labels = parts[1].outputs[:, 0, 0] > 0
    return Ancillary(*parts, lambda outputs: 100 * ((outputs[:, 0] > 0) == labels).mean(), standardise)


def one_feature(a, b, _):
    return a[:, 0] - b[:, 0]


def dense(a, b, _):
    return (a - b).sum(1)


def test_a_relation_on_one_feature_is_simpler_than_a_dense_one():
    simple, mixed = planted(one_feature).measures(), planted(dense).measures()
    assert simple["feature_entropy"] == pytest.approx(np.log(2), abs=0.03)
    assert mixed["feature_entropy"] == pytest.approx(np.log(12), abs=0.1)
    assert simple["tree_complexity"] < mixed["tree_complexity"] - 3 and mixed["tree_complexity"] < 1.001 + 2 / 0.15


@pytest.mark.parametrize("relation", [one_feature, dense])
@pytest.mark.parametrize("factor", [1e-5, 37.0])
def test_rescaling_a_relation_changes_no_measure(relation, factor):
    rescaled = planted(lambda *objects: factor * relation(*objects)).measures()
    assert rescaled == pytest.approx(planted(relation).measures(), abs=1e-4, nan_ok=True)


def test_on_raw_targets_a_shrunken_relation_would_look_simple():
    assert planted(lambda *objects: dense(*objects) / 100, standardise=False).measures()["tree_complexity"] < 1.1


def test_delta_br_tells_a_binary_rule_from_a_mix_of_three_objects():
    assert planted(one_feature).measures()["delta_br"] < 3
    assert planted(lambda a, b, c: a[:, 0] - (b[:, 0] + 3 * c[:, 0]) / 2).measures()["delta_br"] > 25


def test_the_sparsity_gap_is_the_mean_loss_to_pruning():
    one_split = planted(lambda a, b, _: np.sign(a[:, 0]))  # no α on the grid removes it
    assert one_split.measures()["sparsity_gap"] == pytest.approx(0)
    trees = planted(dense)
    (tree,), x = trees.trees[0], trees.train.inputs(0)
    refitted = [clone(tree.tree).set_params(ccp_alpha=alpha).fit(x, tree.tree.predict(x)) for alpha in ALPHAS]
    scores = [trees.score(tree.mean + tree.scale * t.predict(trees.test.inputs(0))[:, None]) for t in refitted]
    assert trees.measures()["sparsity_gap"] == pytest.approx(scores[0] - np.mean(scores)) and scores[-1] < scores[0]


@pytest.mark.parametrize("value", [0, 0.1])
def test_a_constant_relation_is_one_node_and_has_no_entropy(value):
    alone = planted(one_feature).measures()
    both = planted(lambda *objects: np.column_stack([one_feature(*objects), np.full(2000, value)])).measures()
    assert both["constant_share"] == 0.5 and both["feature_entropy"] == alone["feature_entropy"]
    assert both["tree_complexity"] == pytest.approx((alone["tree_complexity"] + 1) / 2)


def test_large_weights_are_counted_within_each_relation():
    assert large_share(np.array([[1, 0.002], [-0.5, 0.001], [0.09, 0], [0, 0]])) == 0.5


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    experiment = srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke", attention="gumbel")
    return srpr.run(experiment, tmp_path_factory.mktemp("hard"))


def test_hard_attention_is_exactly_a_binary_relation(hard):
    trees, row = ancillary(hard), sweep_row(hard)
    a, b = trees.test.pairs.transpose(2, 0, 1, 3)
    expected = np.concatenate([(a - b) @ relation_weights(hard), a[..., -2:], b[..., -2:]], axis=-1)
    np.testing.assert_allclose(trees.test.outputs, expected, atol=1e-5)
    assert np.shape(trees.trees) == (16, 8) and trees.accuracy == pytest.approx(hard.metrics["accuracy"])
    assert (row["peak_attention"], row["delta_hard"]) == (1, 0)


def test_the_measures_are_those_of_the_manual_and_of_the_sweep(hard):
    manual = (Path(__file__).parents[1] / "docs" / "sparsity.md").read_text(encoding="utf-8")
    manual = manual.partition("## Measures")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE)))
    measures, row = ancillary(hard).measures(), sweep_row(hard)
    assert len(listed) == 10 and set(measures) == set(listed)
    assert measures == pytest.approx({name: row[name] for name in listed}, abs=1e-4)
    sizes = np.abs(relation_weights(hard))
    assert measures["mean_weight"] == pytest.approx(sizes.sum() / sizes.size)
    assert measures["large_weights"] == np.mean([column > column.max() / 10 for column in sizes.T])


def test_trees_are_refitted_only_on_scenes_that_do_not_overlap(hard):
    assert refitted_delta_br(hard, 25, 2)[:1] == refitted_delta_br(hard, 25, 1)
    with pytest.raises(srpr.SrprError, match="3 sets of 25 scenes are more than the 50 training scenes"):
        refitted_delta_br(hard, 25, 3)


def test_what_cannot_be_measured_is_refused(hard, tmp_path):
    with pytest.raises(srpr.SrprError, match="for predinet and slot_predinet"):
        ancillary(replace(hard, model=replace(hard.model, reasoner=None)))
    data = [None, srpr.relations_game("column_patterns", 60)]
    own = srpr.run(hard.experiment, tmp_path, data)
    opened = srpr.load(own.runs[-1].folder)
    with pytest.raises(srpr.SrprError, match="same `data`"):
        ancillary(opened)
    with pytest.raises(srpr.SrprError, match="not the scenes that this model learned"):
        ancillary(hard, data)
    for trees in (ancillary(own), ancillary(own, data), ancillary(opened, data)):
        assert trees.accuracy == pytest.approx(own.metrics["accuracy"], abs=0.01)
