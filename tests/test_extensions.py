"""Each extension does what it says, and leaves the plain models as they were."""

from dataclasses import replace
from itertools import combinations

import equinox as eqx
import jax
import numpy as np
import pandas as pd
import pytest

import srpr
from srpr.beyond.analysis.rules import Rule, named_properties
from srpr.beyond.extensions import BEST, EXTENSIONS
from srpr.beyond.extensions.better_slots import BestOfDraws
from srpr.beyond.extensions.relation_mask import RelationMask
from srpr.beyond.extensions.views import each_line, each_turn, views
from srpr.beyond.extensions.weak_supervision import Guide
from srpr.core.batching import in_batches
from srpr.core.priors import Training
from srpr.data.tasks import generate
from srpr.experiments.inputs import Reading
from srpr.experiments.slots import quality
from srpr.parts.build import build_network

SLOTS = {"encoder": "sa", "reasoner": "slot_predinet"}
ROWS = srpr.relations_game("row_matching", n=50)


def network(**switches):
    settings = srpr.Experiment(encoder="gt", reasoner="slot_predinet", **switches).stage1()
    return build_network(settings, ROWS.slots, 1)


def outputs(model, slots):
    return in_batches(eqx.Partial(type(model).relations, model), slots, np.ones((len(slots), 1, 1)), size=50)


def test_each_switch_is_off_by_default_and_names_another_run():
    assert srpr.Experiment(**SLOTS).extensions == ()
    digests = {srpr.Experiment(**SLOTS, **{name: True}).digest for name in (*EXTENSIONS, "best")}
    assert len(digests | {srpr.Experiment(**SLOTS).digest}) == len(EXTENSIONS) + 2
    assert srpr.Experiment(best=True).digest == srpr.Experiment(**SLOTS, **dict.fromkeys(BEST, True)).digest


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"bypass": True}, "bypass needs the encoder 'sa', not 'cnn'"),
        ({"best": True, "benchmark": "soc"}, "fits neither"),
        ({"best": True, "bypass": True}, "fits neither"),
        ({"encoder": "gt", "reasoner": "mha", "weak_supervision": True}, "not mha"),
        ({"missing": 0.1}, "needs encoder"),
        ({"encoder": "gt", "missing": 2}, "missing 2"),
        ({"null_slot": "maybe"}, "null_slot 'maybe'"),
    ],
)
def test_an_extension_that_does_not_fit_is_refused(fields, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.Experiment(**fields)


@pytest.mark.slow
def test_extensions_combine_train_and_load_again(tmp_path):
    switches = dict.fromkeys(("null_slot", "bypass", "weak_supervision", "relation_mask", "truth_values"), True)
    experiment = srpr.Experiment(**SLOTS, **switches, profile="smoke", attention="gumbel", penalty="l1", strength=0.1)
    result, test = srpr.run(experiment, tmp_path), generate("column_patterns", 20, 0, "test")
    assert result.as_scored.evaluate(test)["accuracy"] == result.metrics["accuracy"]
    assert result.model.encoder(result.examples(test).inputs[0]).shape == (6 + 25 + 1, 34)
    assert np.ptp(result.model.reasoner.reasoner.logits) > 0
    with pytest.raises(srpr.SrprError, match="needs true masks"):
        srpr.run(experiment, tmp_path, data=(replace(ROWS, masks=None), None))


def test_a_null_slot_is_one_more_object_of_zeros():
    plain, extended = (network(null_slot=on).encoder(ROWS.slots[0]) for on in (False, True))
    assert np.array_equal(extended[:6], plain) and extended.shape == (7, 34) and not extended[6].any()


def test_the_mask_shuts_fully_and_its_cost_is_the_share_of_open_gates():
    mask = RelationMask(lambda objects, training: np.ones(3), 3)
    mask = eqx.tree_at(lambda m: m.logits, mask, np.array([-4.0, -1.0, 4.0]))
    assert mask(None)[0] == 0 and mask(None)[2] == 1
    sampled = jax.vmap(lambda key: mask.gates(Training(key, 0.5)))(jax.random.split(jax.random.key(0), 5000))
    assert abs(mask.open_share() - (sampled > 0).mean()) < 0.01


def test_the_views_put_each_pair_of_a_line_at_the_ends_once():
    cells = np.array([(x, y) for y in (-0.7, 0, 0.7) for x in (-0.7, 0, 0.7)])
    seen = views(cells, np.ones(9, bool), (each_line, each_turn))
    ends = sorted(tuple(np.flatnonzero(shown & (row != 0))) for row, shown in zip(seen.row, seen.shown, strict=True))
    assert ends == [pair for pair in combinations(range(9), 2) if (cells[pair[0]] == cells[pair[1]]).any()]


def test_turning_or_sliding_a_scene_only_reorders_the_spatial_outputs():
    model, turned, slid = network(spatial_bias=True), ROWS.slots.copy(), ROWS.slots.copy()
    turned[..., :2] = ROWS.slots[..., 1::-1]
    slid[..., 1] = np.minimum(ROWS.slots[..., 1], 0)  # the bottom row moves to the middle
    plain, turned, slid = (outputs(model, slots).reshape(50, 2, 3, -1) for slots in (ROWS.slots, turned, slid))
    np.testing.assert_allclose(turned, plain[:, ::-1], atol=1e-5)
    np.testing.assert_allclose(slid[:, 1, 1], plain[:, 1, 2], atol=1e-5)
    assert not np.allclose(plain[:, 1, 0], plain[:, 1, 2], atol=1e-3)


def test_the_guide_is_content_with_relations_that_report_the_factors():
    many = ROWS[np.arange(2500) % 50]  # of which ROWS are the labelled share
    guide, model, key = Guide(many, many.slots, None), network(), jax.random.key(0)
    exact = np.linalg.lstsq(np.asarray(model.encoder(ROWS.slots)).reshape(-1, 34), guide.factors.reshape(-1, 8), 1e-5)[
        0
    ]
    taught = eqx.tree_at(lambda m: m.reasoner.relations.weight, model, exact)
    assert guide(taught, key) < 1e-4 < 1 < guide(model, key)


def test_objects_go_missing_at_the_stated_rate():
    scenes = srpr.relations_game("row_matching", n=1000)
    inputs = Reading.of(srpr.Experiment(encoder="gt", missing=0.3).stage1(), None).examples(scenes, None).inputs
    kept = inputs.any(-1)
    assert kept.mean() == pytest.approx(0.7, abs=0.02) and np.array_equal(inputs[kept], scenes.slots[kept])


@pytest.mark.parametrize(("dataset", "task"), [("relations_game", "row_matching"), ("sort_of_clevr", "sort_of_clevr")])
def test_the_shipped_better_slots_find_every_object(tmp_path, dataset, task):
    model = srpr.Study("quick", out=tmp_path).slots(dataset, "better")
    assert quality(model, generate(task, 200, 1, "test"))["all_found"] >= 0.98


def test_the_kept_draw_is_one_that_plain_slot_attention_makes():
    plain, image = srpr.pretrained("relations_game"), ROWS.images[0]
    noise = BestOfDraws(plain).first_noise(1, 0)[0]
    kept, each = eqx.filter_jit(lambda m: (BestOfDraws(m)(image, noise), jax.vmap(m, (None, 0))(image, noise)))(plain)
    assert np.abs(each[-1].slots - kept[-1].slots).max((1, 2)).min() < 1e-3


def test_named_properties_decide_row_matching():
    facts = named_properties(ROWS, (each_line, each_turn))
    same = facts["top and bottom have the same colour"] & facts["top and bottom have the same shape"]
    rows = same.to_numpy().reshape(50, 2, 3, 3)[:, 1]  # scene, rows of the grid, turn
    assert np.array_equal((rows[:, 0] == rows[:, 2]).all(-1), ROWS.labels)


def test_a_rule_prints_what_it_computes():
    facts = pd.DataFrame({"it is red": [True, True, False, False], "it is noise": [True, False, True, False]})
    rule = Rule(facts, np.array([1, 0.99, 0, 0.02]))
    assert str(rule) == "if it is red:\n    0.99\nelse:\n    0.01" and rule(facts).tolist() == [
        0.995,
        0.995,
        0.01,
        0.01,
    ]
