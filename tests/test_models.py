"""Each fast form against a naive one, and the invariances that the reasoners promise."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import srpr
from srpr.core import relation_net
from srpr.core.batching import in_batches
from srpr.core.convolution import Convolution
from srpr.core.encoders import CNNEncoder
from srpr.core.mha import SelfAttentionMLP
from srpr.core.network import TaskMLP
from srpr.core.predinet import PrediNet, SceneScores, SlotScores
from srpr.core.priors import Training, entropy, gumbel, l1
from srpr.core.relation_net import RelationNet

KEY = jax.random.key(0)
OBJECTS = np.random.default_rng(0).normal(size=(6, 34)).astype(np.float32)
SET_REASONERS = {
    **{
        f"slot_predinet-{rule}": PrediNet(SlotScores(34, 32, 4, key=KEY), 34, 8, rule, key=KEY)
        for rule in ("softmax", "sparsemax", "gumbel")
    },
    "relation_net": RelationNet(34, (16, 16, 16), (16, 10), key=KEY),
    "mha": SelfAttentionMLP(34, 16, 4, 24, key=KEY),
}
call = eqx.filter_jit(lambda model, *inputs: model(*inputs))


def close(first, second):
    np.testing.assert_allclose(first, second, atol=2e-4, rtol=1e-4)


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


@pytest.mark.parametrize("name", SET_REASONERS)
@given(order=st.permutations(range(6)))
def test_set_reasoners_ignore_order(name, order):
    expected = call(SET_REASONERS[name], OBJECTS)
    assert np.ptp(expected) > 0.1
    close(call(SET_REASONERS[name], OBJECTS[order]), expected)


@pytest.mark.parametrize(("side", "cells"), [(36, 25), (75, 144)])
def test_the_convolution_is_a_convolution(side, cells):
    image, ours = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8), Convolution(key=KEY)
    kernel = ours.filters.reshape(32, 12, 12, 3)
    layout = ("NHWC", "OHWI", "NHWC")
    theirs = jax.lax.conv_general_dilated(
        image[None] / np.float32(255), kernel, (6, 6), [(1, 2)] * 2, None, None, layout
    )
    close(call(ours, image), jax.nn.relu(theirs).reshape(cells, 32))


def test_pooling_adds_neighbouring_cells():
    image = srpr.relations_game("row_matching", n=1).images[0]
    fine, coarse = (np.asarray(call(CNNEncoder(36, pool, key=KEY), image)) for pool in (1, 2))
    close(coarse[0], [*fine[[0, 1, 5, 6], :32].sum(0) / 2, -1, -1])
    close(coarse[2], [*fine[[4, 9], :32].sum(0) / 2, 1, -1])


@pytest.mark.parametrize("per_slot", [False, True])
def test_predinet_head_by_head(per_slot):
    scores = SlotScores(34, 32, 4, key=KEY) if per_slot else SceneScores(6, 34, 32, 4, key=KEY)
    model, expected = PrediNet(scores, 34, 8, key=KEY), []
    keys = np.asarray(scores.keys(OBJECTS))
    queries = np.asarray(scores.queries(OBJECTS if per_slot else np.tile(OBJECTS.ravel(), (6, 1))))
    queries = queries.reshape(6, 4, 32).mT.reshape(6, 16, 2, 4)
    for head in range(16):
        a, b = (softmax([queries[n, head, side] @ keys[n] for n in range(6)]) @ OBJECTS for side in (0, 1))
        expected += [*(a - b) @ np.asarray(model.relations.weight), *a[-2:], *b[-2:]]
    close(call(model, OBJECTS), expected)


@pytest.mark.parametrize(
    ("model", "more"),
    [
        (PrediNet(SceneScores(3, 34, 4, 4, key=KEY), 34, 8, key=KEY), ()),
        (PrediNet(SlotScores(34, 8, 4, key=KEY), 34, 8, "gumbel", positions=False, key=KEY), (Training(KEY, 0.5),)),
        (RelationNet(34, (16, 16), (16, 10), key=KEY), ()),
        (SelfAttentionMLP(34, 2, 4, 24, key=KEY), ()),
    ],
    ids=["predinet", "slot_predinet", "relation_net", "mha"],
)
def test_a_call_gives_the_value_and_the_gradient_of_the_equation(model, more):
    def with_gradient(form):
        def total(model):
            outputs = form(model, OBJECTS[:3], *more)
            return (outputs**2).sum(), outputs

        return jax.jit(jax.grad(total, has_aux=True))(shifted)

    shifted = jax.tree.map(lambda weight: np.asarray(weight) + 0.02, model)  # so that no bias is zero
    fast = with_gradient(type(model).__call__)
    plain = with_gradient(type(model).by_the_equation)
    assert np.ptp(fast[1]) > 0.1
    jax.tree.map(close, fast, plain)


@pytest.mark.parametrize("limit", [10**9, 1], ids=["whole", "in chunks"])
@pytest.mark.parametrize("asked", [False, True])
def test_relation_net_pair_by_pair(monkeypatch, limit, asked):
    monkeypatch.setattr(relation_net, "MAX_ACTIVATIONS", limit)
    model, question = RelationNet(34, (16, 16, 16), (16, 10), 3 * asked, key=KEY), np.float32([0, 1, 0][: 3 * asked])

    def naive(m):
        weight = jnp.concatenate([layer.weight for layer in (m.first, m.second, m.question) if layer])
        pairs = np.array([[*a, *b, *question] for a in OBJECTS for b in OBJECTS])
        return jax.nn.relu(m.f(jax.nn.relu(m.g(jax.nn.relu(pairs @ weight + m.first.bias))).sum(0) / 6)).sum()

    def fast(m):
        return m(OBJECTS, None, question[None] if asked else None).sum()

    ours, theirs = (jax.jit(jax.value_and_grad(f))(model) for f in (fast, naive))
    assert ours[0] > 0
    jax.tree.map(close, ours, theirs)


def test_self_attention_against_jax():
    model = SET_REASONERS["mha"]
    q, k, v = model.project(OBJECTS).reshape(6, 3, 4, 16).transpose(1, 0, 3, 2)
    close(call(model, OBJECTS), model.mlp(jax.nn.dot_product_attention(q, k, v).mean(0).T.ravel()))


def test_the_task_mlp_reads_the_concatenation():
    head, questions = TaskMLP(34, 3, (8, 2), key=KEY), np.eye(3, dtype=np.float32)
    weight = np.concatenate([head.relations.weight, head.question.weight])
    hidden = np.maximum(0, np.hstack([np.tile(OBJECTS[0], (3, 1)), questions]) @ weight + head.relations.bias)
    close(head(OBJECTS[0], questions), head.rest(hidden))


def test_sparsemax_by_hand():
    assert srpr.sparsemax([[-1, 0, 1], [0.5, 0, -2]]).tolist() == [[0, 0, 1], [0.75, 0.25, 0]]
    assert srpr.sparsemax([[0.5], [0], [-np.inf]], axis=0).tolist() == [[0.75], [0.25], [0]]


@given(st.lists(st.integers(-300, 300), min_size=5, max_size=5))
def test_sparsemax_is_the_projection_onto_the_simplex(hundredths):
    logits = np.float32(hundredths) / 100
    close(call(srpr.sparsemax, logits), call(optax.projections.projection_simplex, logits))


@pytest.mark.parametrize("scores", [65, 4096])
def test_sparsemax_of_many_scores_is_that_projection_too_and_compares_no_pairs(scores):
    logits = np.random.default_rng(0).normal(0, 0.3, (2, scores)).astype(np.float32)
    logits[1] = logits[1].round(1)  # with many ties
    logits[0, 0] = -np.inf
    weights = np.arange(scores) / scores

    def with_gradient(rule):
        return jax.jit(jax.vmap(jax.value_and_grad(lambda row: rule(row) @ weights)))(logits)

    theirs = with_gradient(lambda row: optax.projections.projection_simplex(jnp.maximum(row, -9)))
    jax.tree.map(close, with_gradient(srpr.sparsemax), theirs)
    assert f"{scores},{scores}" not in str(jax.make_jaxpr(srpr.sparsemax)(logits))


def test_sparsemax_gradient_by_hand():
    close(jax.jacobian(srpr.sparsemax)(jnp.array([0.5, 0, -2])), [[0.5, -0.5, 0], [-0.5, 0.5, 0], [0, 0, 0]])


def test_gumbel_samples_in_training_and_takes_the_best_at_test():
    logits, training = jnp.log(jnp.tile(jnp.array([0.7, 0.2, 0.1]), (4000, 1))), Training(KEY, jnp.array(0.5))
    drawn = np.asarray(gumbel(logits, training))
    assert set(drawn.ravel()) == {0, 1} and drawn.mean(0) == pytest.approx([0.7, 0.2, 0.1], abs=0.03)
    soft = np.asarray(jax.nn.softmax(logits + jax.random.gumbel(KEY, logits.shape)))  # half way, the temperature is 1
    close(jax.grad(lambda z: gumbel(z, training)[:, 0].sum())(logits), soft[:, :1] * ([1, 0, 0] - soft))
    assert gumbel(logits[0]).tolist() == [1, 0, 0]


def test_gumbel_attention_learns_in_a_loop_that_passes_no_training():
    """The first position that the head reports is to be that of the object with the largest first feature."""
    scenes = np.random.default_rng(0).normal(size=(64, 4, 3)).astype(np.float32)
    wanted = scenes[np.arange(64), scenes[..., 0].argmax(1), 1]
    model = PrediNet(SlotScores(3, 2, 4, key=KEY), 3, 1, "gumbel", key=KEY)

    def error(model):
        return ((jax.vmap(model)(scenes)[:, 1] - wanted) ** 2).mean()

    def step(model, _):
        value, gradient = jax.value_and_grad(error)(model)
        return jax.tree.map(lambda weight, slope: weight - 0.1 * slope, model, gradient), value

    trained, errors = jax.lax.scan(step, model, length=300)
    assert errors[-1] < errors[0] / 3
    assert set(np.ravel(eqx.filter_jit(trained.attention)(scenes[0]))) == {0, 1}


def test_penalties_by_hand():
    weight = jnp.array([[2.0, 0], [-2, 0], [0, -4]])
    close(l1(weight), 8 / 6)
    close(entropy(weight), np.log(2) / 2)


def test_batching_changes_no_row():
    rows = np.arange(14, dtype=np.float32).reshape(7, 2)
    assert in_batches(jnp.sum, rows, size=3).tolist() == rows.sum(1).tolist()
