"""Looking into a `Network` that no run made. Its weights are set by hand here, so the right reading is known."""

from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import srpr
from srpr.core.sparsity import observe
from srpr.experiments.explorer import Inside
from srpr.experiments.subject import subject_of
from srpr.models import CNNEncoder, Network, PairNet, PrediNet, SlotScores, TaskMLP

KEY = jax.random.key(0)


def scenes(n=500, labelled_by_rule=True):
    """Three objects of (size, weight, x, y), and padding. Label 1: the leftmost is larger than the topmost."""
    rng = np.random.default_rng(0)
    slots = np.zeros((n, 5, 4), np.float32)
    slots[:, :3] = rng.uniform(-1, -0.01, (n, 3, 4))
    slots[:, :3, 0] = rng.integers(1, 3, (n, 3))
    size = slots[..., 0]
    labels = size[np.arange(n), slots[..., 2].argmin(1)] > size[np.arange(n), slots[..., 3].argmin(1)]
    factors = dict(zip(("size", "weight", "x", "y"), np.moveaxis(slots, -1, 0), strict=True))
    return srpr.LabelledScenes(slots=slots, factors=factors, labels=labels if labelled_by_rule else rng.random(n) < 0.5)


def as_they_are(objects):
    return objects


def planted_scores(objects):
    """Head 0 takes the heaviest object, which padding is, twice. Head 1 takes the leftmost and the topmost."""
    return 1e4 * jnp.stack([objects[:, 1], objects[:, 1], -objects[:, 2], -objects[:, 3]], axis=1)


def planted_head(outputs, questions):
    return jnp.array([[0.5, outputs[2]]])  # head 1's first relation


def planted():
    reasoner = PrediNet(planted_scores, 4, 2, positions=False, key=KEY)
    reasoner = eqx.tree_at(lambda net: net.relations.weight, reasoner, jnp.eye(4, 2))  # of size, and of weight
    return Network(as_they_are, reasoner, planted_head)


def test_the_heads_are_read_in_the_words_of_the_scenes():
    rules = srpr.rules(planted(), scenes())
    assert rules.heads.to_numpy().tolist() == [["no object"] * 2, ["the leftmost object", "the highest object"]]
    assert rules.accuracy == rules.agreement == rules.model_accuracy == 100
    assert "the leftmost object" in rules.questions["rule"].item() and "weight" not in str(rules)


def test_slots_need_no_factors():
    named = scenes()
    rules = srpr.rules(planted(), srpr.LabelledScenes(slots=named.slots, labels=named.labels))
    assert rules.accuracy == 100 and "feature 0" in str(rules) and rules.heads is None


def test_a_pair_net_that_is_no_better_than_a_guess_has_no_rule():
    pair_net = Network(as_they_are, PairNet(4, side=2, key=KEY), TaskMLP(10, 1, [4, 2], key=KEY))
    with pytest.warns(srpr.SrprWarning, match="no better than a blind guess"):
        assert str(srpr.rules(pair_net, scenes(labelled_by_rule=False))).startswith("There is no rule")


def test_a_relation_on_a_property_with_no_name_is_not_given_another():
    named = scenes()
    slots = named.slots[:, :2] * [1, 0, 1, 1]
    data = srpr.LabelledScenes(
        slots=slots, factors={"shape": named.slots[:, :2, 1]}, labels=slots[:, 0, 0] == slots[:, 1, 0]
    )
    reasoner = eqx.tree_at(lambda net: net.compare.weight, PairNet(4, 1, 2, key=KEY), jnp.array([[9.0], [0]]))
    network = Network(as_they_are, reasoner, lambda outputs, questions: jnp.array([[0.1, outputs.sum()]]))
    with pytest.warns(srpr.SrprWarning, match="No short rule about shape"):
        assert srpr.rules(network, data).model_accuracy == 100


def test_padding_counts_once_in_a_peak():
    peaks = observe(planted(), scenes(10).slots).peaks
    assert peaks[:, 0] == pytest.approx(1)  # and not the half that each of its two rows gets


def test_ancillary_and_the_explorer_take_a_network_and_agree():
    task = srpr.Task("larger", train=scenes())
    trees = srpr.ancillary(planted(), task)
    inside = Inside(planted(), data=task)
    assert trees.accuracy == 100 and trees.measures()["delta_br"] == 0
    assert np.array_equal(inside.tree(1, 1).points, trees.trees[1][1].points)
    assert inside.view(0, 1, 0).answer == inside.view(0, 1, 0).truth
    assert srpr.explore(planted(), task).image.value


def test_only_appended_places_are_called_x_and_y():
    of_the_last = eqx.tree_at(lambda net: net.reasoner.relations.weight, planted(), jnp.eye(4)[:, 2:])
    assert Inside(of_the_last, data=scenes()).view(0, 1, 1).tree.text.split()[0] in ("a.f4", "b.f4")


def test_a_network_of_images_is_given_images_and_each_patch_its_object():
    game = srpr.relations_game("between_columns", 60)
    reasoner = PrediNet(SlotScores(34, 2, 2, key=KEY), 34, 1, key=KEY)
    subject = subject_of(Network(CNNEncoder(36, 2, key=KEY), reasoner, TaskMLP(5, 1, [4, 2], key=KEY)), game)
    in_each_cell = game.masks.reshape(60, 3, 12, 3, 12).max((2, 4)).reshape(60, 9).astype(int)
    assert (subject.owners(game, game.images, parts=9) == in_each_cell - 1).all()


def test_what_cannot_be_read_is_refused(unchecked_shapes):
    with pytest.raises(srpr.SrprError, match="comes with no scenes"):
        srpr.ancillary(planted())
    with pytest.raises(srpr.SrprError, match="cannot read these scenes"):
        srpr.ancillary(planted(), srpr.relations_game("same", 40))
    with pytest.raises(srpr.SrprError, match="one column for each object"):
        srpr.rules(planted(), replace(scenes(), factors={"size": np.ones((500, 2))}))
