"""A task MLP whose units have died, and the standardising that keeps them alive."""

import equinox as eqx
import jax
import numpy as np
import pytest

import srpr
from srpr.core.curriculum import example_batches
from srpr.core.loss import AnswerLoss, Examples
from srpr.core.scoring import live_units
from srpr.models import Network, TaskMLP, Training

RNG = np.random.default_rng(0)
RELATIONS = (5 + RNG.normal(size=(40, 3))).astype(np.float32)
DATA = Examples(RELATIONS, np.zeros((40, 1, 1), np.float32), RNG.integers(2, size=(40, 1)))


def with_first_layer(weight):
    mlp = TaskMLP(3, 1, [4, 2], key=jax.random.key(0))
    mlp = eqx.tree_at(lambda mlp: mlp.relations.weight, mlp, np.asarray(weight, np.float32))
    return Network(eqx.nn.Identity(), Unchanged(), mlp)


class Unchanged(eqx.Module):
    def __call__(self, objects, training):
        return objects


def test_live_units_by_hand():
    signs = [1, -1, -1, 1]  # every relation is above zero, so the middle two units are never on
    assert live_units(with_first_layer([signs] * 3), DATA) == 2


def test_standardising_folds_into_the_first_layer():
    mlp = with_first_layer(RNG.normal(size=(3, 4))).head
    mlp = eqx.tree_at(lambda mlp: mlp.relations.bias, mlp, np.arange(4, dtype=np.float32))
    added = RELATIONS @ mlp.relations.weight
    by_hand = (added - added.mean(0)) / added.std(0) + np.arange(4)
    np.testing.assert_allclose(mlp.standardised(RELATIONS).relations(RELATIONS), by_hand, atol=1e-4)


@pytest.mark.parametrize("standardised", [False, True])
def test_only_standardising_lets_a_gradient_through_dead_units(standardised):
    dead = with_first_layer(-RNG.uniform(1, 2, (3, 4)))
    assert live_units(dead, DATA) == 0
    training = Training(jax.random.key(0), np.zeros((), np.float32))
    gradient, _ = eqx.filter_grad(AnswerLoss(standardised=standardised), has_aux=True)(dead, DATA, training)
    assert np.any(gradient.head.relations.weight) == standardised


def test_a_standardised_run_keeps_its_sizes_and_records_its_live_units(tmp_path):
    rule = {"check_every": 50, "least_steps": 1000, "least_gain": 1, "least_accuracy": 90}
    plain = srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke")
    checked = {"steps": 100, "plateau": rule}
    result = srpr.run(plain.changed(recipe=checked | {"standardised": True}, transfer=checked), tmp_path)
    shapes = [jax.tree.map(np.shape, model) for model in (result.model, srpr.run(plain, tmp_path).model)]
    assert eqx.tree_equal(*shapes)
    assert result.metrics["stage1_live_units"] == 8 and 0 < result.metrics["live_units"] <= 8
    assert result.curves["live_units"].count() == 4


@pytest.mark.parametrize(("change", "cause"), [({"piece": 2}, "in pieces"), ({"batch_size": 1}, "one scene")])
def test_a_batch_too_small_to_standardise_is_refused(change, cause):
    with pytest.raises(srpr.SrprError, match=cause):
        srpr.Experiment(profile="smoke", recipe={"standardised": True} | change)


def test_a_sampled_question_keeps_its_scene_and_its_answer():
    answers = np.arange(50).reshape(10, 5)  # scene 3's are 15 to 19
    data = Examples(np.arange(10), answers[..., None].astype(np.float32), answers)
    batches = example_batches(data, RNG, np.zeros(4, np.float32), 100, questions=2)
    assert batches.answers.shape == (4, 100, 2) and set(batches.answers.ravel()) == set(range(50))
    assert (batches.questions[..., 0] == batches.answers).all()
    assert (batches.answers // 5 == batches.inputs[..., None]).all()
