"""A padded and masked scene gives what the scene alone does, whatever the padding holds."""

import equinox as eqx
import jax
import numpy as np
import pytest

import srpr
from srpr import models
from srpr.core import relation_net

KEY = jax.random.key(0)
OBJECTS = np.random.default_rng(0).normal(size=(3, 7)).astype(np.float32)
MASK = np.array([False, True, True, False, True])
PADDED = np.full((5, 7), np.nan, np.float32)
PADDED[MASK] = OBJECTS
QUESTIONS = np.eye(2, dtype=np.float32)


def predinet(rule="softmax"):
    return models.PrediNet(models.SlotScores(7, 4, 3, key=KEY), 7, 2, rule, key=KEY)


REASONERS = {
    "softmax": predinet,
    "sparsemax": lambda: predinet("sparsemax"),
    "gumbel": lambda: predinet("gumbel"),
    "a rule of one's own": lambda: predinet(jax.nn.sigmoid),
    "wrapped": lambda: models.TruthValues(models.RelationMask(predinet(), 12), 12, key=KEY),
    "relation_net": lambda: models.RelationNet(7, (8, 8), (8,), key=KEY),
    "mha": lambda: models.SelfAttentionMLP(7, 2, 3, 8, key=KEY),
    "pair_net": lambda: models.PairNet(7, 2, 2, key=KEY),
    "pair_attention": lambda: models.PairAttention(7, width=16, key=KEY),
    "abstractor": lambda: models.Abstractor(7, 8, 1, key=KEY),
}


def close(first, second):
    np.testing.assert_allclose(first, second, atol=2e-4, rtol=1e-4)


def assert_padding_changes_nothing(model, *more):
    @eqx.filter_jit
    @eqx.filter_grad(has_aux=True)
    def gradient(model, objects, **mask):
        outputs = model(objects, *more, **mask)
        return (outputs**2).sum(), outputs

    plain = gradient(model, OBJECTS)
    assert np.ptp(plain[1]) > 1e-3
    jax.tree.map(close, gradient(model, PADDED, mask=MASK), plain)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient(model, PADDED, mask=MASK & False)))


@pytest.mark.parametrize("name", REASONERS)
def test_a_reasoner_has_the_same_outputs_and_gradient(name):
    assert_padding_changes_nothing(REASONERS[name]())


def test_so_has_a_relation_net_that_is_asked_questions_and_works_in_chunks(monkeypatch):
    monkeypatch.setattr(relation_net, "MAX_ACTIVATIONS", 1)
    assert_padding_changes_nothing(models.RelationNet(7, (8, 8), (8,), 2, key=KEY), None, QUESTIONS)


def test_reasoners_of_a_fixed_size_give_padding_nothing():
    corelnet = eqx.filter_jit(models.CoRelNet(7))
    table = np.zeros((5, 5))
    table[np.ix_(MASK, MASK)] = corelnet(OBJECTS).reshape(3, 3)
    close(corelnet(PADDED, mask=MASK), table.ravel())

    whole_scene = models.PrediNet(models.SceneScores(5, 7, 4, 3, key=KEY), 7, 2, key=KEY)
    maps = np.asarray(eqx.filter_jit(whole_scene.attention)(PADDED, mask=MASK))
    assert not maps[..., ~MASK].any()
    close(maps.sum(-1), 1)


def test_slot_attention_takes_inputs_of_any_width_and_a_mask():
    model = eqx.filter_jit(models.SlotAttention(8, width=4, iterations=2, features=7, key=KEY))
    noise = OBJECTS[:2, :4]
    plain = model(OBJECTS, noise)[-1]
    padded = model(PADDED, noise, mask=MASK)[-1]
    close(padded.slots, plain.slots)
    close(padded.attention[:, MASK], plain.attention)
    assert plain.slots.shape == (2, 4) and not padded.attention[:, ~MASK].any()
    assert np.isfinite(model(PADDED, noise, mask=MASK & False)[-1].slots).all()


def test_other_widths_and_masks_are_refused_with_the_way_out(unchecked_shapes):
    with pytest.raises(srpr.SrprError, match="features=7"):
        models.SlotAttention(key=KEY)(OBJECTS, np.zeros((2, 32)))
    with pytest.raises(srpr.SrprError, match="each of the 3 rows"):
        predinet()(OBJECTS, mask=MASK)
