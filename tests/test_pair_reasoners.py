"""`pair_net` and the reasoners that it is compared with."""

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy.special import softmax

import srpr
from srpr.beyond.found_objects import PlaceLast
from srpr.models import Abstractor, CoRelNet, PairAttention, PairNet

KEY = jax.random.key(0)
SHORT = {"steps": 400, "warmup": 20, "scenes": 3000, "test_scenes": 400}


def some_objects(n=4, features=7):
    return np.random.default_rng(0).uniform(-0.6, 0.6, (n, features)).astype(np.float32)


def test_pair_net_is_a_sum_over_pairs_and_places():
    net = PairNet(7, directions=2, side=3, key=KEY)
    objects = some_objects()
    grid = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])
    centred = objects[:, -2:] - objects[:, -2:].mean(0)
    shares = softmax(-2 * ((centred[:, None] - grid) ** 2).sum(-1), axis=1)
    by_places = np.zeros((9, 9))
    for i, j in np.ndindex(4, 4):
        if i != j:
            relation = np.exp(-np.abs((objects[i, :5] - objects[j, :5]) @ np.asarray(net.relation_weights)).sum())
            by_places += relation * np.outer(shares[i], shares[j])
    assert np.allclose(net(objects), by_places[np.triu_indices(9)], atol=1e-5)


def test_pair_net_ignores_a_shift_of_the_whole_scene():
    net = PairNet(7, key=KEY)
    shift = np.array([0, 0, 0, 0, 0, 0.3, -0.2], np.float32)
    assert net(some_objects()).shape == (325,)
    assert np.allclose(net(some_objects()), net(some_objects() + shift), atol=1e-5)


@pytest.mark.parametrize("kind", [PairNet, PairAttention, Abstractor])
def test_order_and_empty_slots_change_nothing_and_an_empty_scene_has_a_gradient(kind):
    reasoner = eqx.filter_jit(kind(7, key=KEY))
    objects = some_objects()
    shuffled = np.insert(objects[[2, 0, 3, 1]], [0, 2], 0, axis=0)
    assert np.allclose(reasoner(objects), reasoner(shuffled), atol=1e-4)
    gradient = eqx.filter_jit(eqx.filter_grad(lambda net: net(0 * shuffled).sum()))(kind(7, key=KEY))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient))


def test_wide_features_do_not_start_the_relation_at_zero():
    scenes = 30 * np.random.default_rng(0).normal(size=(50, 6, 34)).astype(np.float32)
    relation = PairNet(34, key=KEY).relate(PlaceLast(scenes, position=0)(scenes[0]))
    assert np.median(relation) > 0.01


def test_corelnet_is_the_softmax_of_standardised_inner_products():
    looks = some_objects()[:, :5]
    z = (looks - looks.mean(0)) / np.sqrt(looks.var(0) + 1e-3)
    wanted = np.pad(softmax(z @ z.T, axis=1), (0, 1))
    assert np.allclose(CoRelNet(7)(np.pad(some_objects(), ((0, 1), (0, 0)))), wanted.ravel(), atol=1e-5)


def test_the_abstractor_sees_only_how_looks_compare():
    reasoner = eqx.filter_jit(Abstractor(7, key=KEY))
    shift = np.array([1, 2, 3, 4, 5, 0, 0], np.float32)
    assert np.allclose(reasoner(some_objects()), reasoner(some_objects() + shift), atol=1e-3)


@pytest.mark.parametrize(
    "reasoner", ["slot_predinet", "relation_net", "mha", "pair_attention", "corelnet", "abstractor"]
)
@pytest.mark.slow
def test_each_reasoner_learns_whether_two_objects_are_the_same(reasoner, tmp_path):
    experiment = srpr.Experiment(
        encoder="gt", reasoner=reasoner, benchmark="same", recipe=SHORT | {"steps": 1200, "scenes": 8000}
    )
    assert srpr.run(experiment, tmp_path).metrics["accuracy"] > 90


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("pairs")
    transfer = SHORT | {"steps": 1500, "scenes": 6000}
    plain = srpr.Experiment(encoder="components", reasoner="pair_net", recipe=SHORT, transfer=transfer)
    return lambda **changes: srpr.run(plain.changed(**changes), out)


@pytest.mark.slow
def test_its_relation_transfers_and_reads_as_a_rule_about_colour_and_shape(run):
    result = run()
    rule = srpr.rules(result)
    assert rule.model_accuracy == pytest.approx(result.metrics["accuracy"]) and rule.accuracy > 98
    assert "if colour is the same" in str(rule) and "if shape is the same" in str(rule) and "e-0" not in str(rule)
    assert "pattern" not in str(rule) and "size" not in str(rule)
    assert srpr.load(result.runs[1].folder).experiment.digest == result.experiment.digest


@pytest.mark.slow
def test_it_takes_the_penalties_and_the_tree_measures(run):
    plain, penalised = run(), run(penalty="l1", strength=3.0)
    sizes = [np.abs(result.model.reasoner.relation_weights).mean() for result in (plain, penalised)]
    assert sizes[1] < sizes[0] / 2
    trees = srpr.ancillary(plain)
    assert trees.accuracy == pytest.approx(plain.metrics["accuracy"])
    assert trees.measures()["delta_br"] > 5  # a tree over two objects' features cannot say that they are equal


def test_trees_see_every_class_of_scenes_that_are_sorted_by_class(tmp_path):
    scenes = srpr.relations_game("same", 600)
    task = srpr.Task("sorted", train=scenes[np.argsort(scenes.labels)])
    result = srpr.run(srpr.Experiment(encoder="gt", reasoner="pair_net", benchmark=task, recipe=SHORT), tmp_path)
    assert srpr.rules(result, scenes=150).accuracy > 70


def two_shapes(n, seed):
    """Two discs or squares, each of either of two widths and colours. Label 1 means the same width."""
    rng = np.random.default_rng(seed)
    radii = rng.choice([3, 6], (n, 2))
    images = np.zeros((n, 20, 40, 3), np.uint8)
    y, x = np.indices((20, 40))
    for image, pair in zip(images, radii, strict=True):
        for middle, radius in zip((10, 30), pair, strict=True):
            offsets = [x - middle + rng.integers(-2, 3), y - 10 + rng.integers(-2, 3)]
            image[np.linalg.norm(offsets, ord=rng.choice([2, np.inf]), axis=0) <= radius, rng.integers(2)] = 255
    return srpr.LabelledScenes(images=images, labels=radii[:, 0] == radii[:, 1])


def test_a_relation_that_learned_the_same_size_reads_as_a_rule_about_size(tmp_path):
    task = srpr.Task("same_size", train=two_shapes(600, 0))
    experiment = srpr.Experiment(
        encoder="components", reasoner="pair_net", benchmark=task, recipe={"steps": 400, "warmup": 20}
    )
    rule = srpr.rules(srpr.run(experiment, tmp_path))
    assert str(rule).startswith("if size is the same") and rule.accuracy > 95


def test_trees_need_pairs_or_heads(tmp_path):
    result = srpr.run(srpr.Experiment(encoder="gt", reasoner="mha", profile="smoke"), tmp_path)
    with pytest.raises(srpr.SrprError, match="pair_net"):
        srpr.ancillary(result)
