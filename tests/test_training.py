"""The loop, the optimiser and the curriculum."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import srpr
from srpr.core.curriculum import example_batches
from srpr.core.loop import fit
from srpr.core.loss import Examples
from srpr.core.schedule import course
from srpr.data.tasks import generate
from srpr.parts.build import build_network
from srpr.parts.stages import train_network, transfer
from srpr.settings import Schedule
from tests.examples import examples

RNG = np.random.default_rng(0)
SCHEDULE = Schedule(steps=120, batch_size=8, learning_rate=0.02, warmup=5, optimiser="adam")
X = (RNG.normal(size=(8, 6)) * np.logspace(0, -2, 6) @ np.linalg.qr(RNG.normal(size=(6, 6)))[0]).astype(np.float32)
Y, START = X @ RNG.normal(size=(6, 3)).astype(np.float32), np.zeros((6, 3), np.float32)


def learning_rates(schedule):
    """The rate at each step of a run that goes on to its limit."""
    return course(schedule, []).rates(np.arange(schedule.steps))


def squared_error(weight, batch, _training=None):
    return jnp.mean((batch[0] @ weight - batch[1]) ** 2), {}


def whole_batches(_rng, progress, _size):
    return tuple(np.tile(array, (len(progress), 1, 1)) for array in (X, Y))


def same_bits(first, second):
    pairs = list(zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True))
    return all(np.asarray(a).tobytes() == np.asarray(b).tobytes() for a, b in pairs)


@pytest.mark.parametrize("piece", [None, 2])
def test_the_loop_is_optax_step_by_step(piece):
    schedule = SCHEDULE.changed(weight_decay=0.1, piece=piece)
    rates = jnp.asarray(learning_rates(schedule))
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(lambda step: rates[step], weight_decay=0.1))

    @jax.jit
    def step(weight, state):
        update, state = optimiser.update(jax.grad(lambda w: squared_error(w, (X, Y))[0])(weight), state, weight)
        return weight + update, state

    expected = START, optimiser.init(START)
    for _ in range(schedule.steps):
        expected = step(*expected)
    weight, curve = fit(START, squared_error, whole_batches, schedule, 0)
    np.testing.assert_allclose(weight, expected[0], atol=1e-4)
    assert [row["step"] for row in curve] == [50, 100, 120]


def test_soap_solves_an_ill_conditioned_problem_that_adam_does_not():
    errors = {}
    for optimiser in ("adam", "soap"):
        schedule = SCHEDULE.changed(steps=1500, learning_rate=0.1, optimiser=optimiser)
        weight, _ = fit(START, squared_error, whole_batches, schedule, 0)
        errors[optimiser] = squared_error(weight, (X, Y))[0]
    assert errors["soap"] < errors["adam"] / 100


def test_learning_rates_by_hand():
    ours = SCHEDULE.changed(steps=10, warmup=2, learning_rate=6)
    assert learning_rates(ours).tolist() == pytest.approx([3, 6, 6, 6, 6, 5, 4, 3, 2, 1])
    assert learning_rates(ours.changed(half_life=4))[[4, 8]].tolist() == [3, 1.5]


def test_a_loss_that_turns_nan_stops_the_run():
    with pytest.raises(srpr.SrprError, match="nan by step 50"):
        fit(START + np.nan, squared_error, whole_batches, SCHEDULE, 0)


def test_easy_scenes_come_first_and_then_fade():
    data = Examples(*[np.arange(1000)] * 3)
    drawn = example_batches(data, RNG, np.array([0.05, 0.15, 0.25]), 2000, easy=np.arange(10), easy_start=0.2).inputs
    assert (drawn < 10).mean(1) == pytest.approx([1, 0.5, 0.01], abs=0.04)


def test_stage_2_leaves_encoder_and_reasoner_bit_for_bit():
    experiment = srpr.Experiment(profile="smoke")
    first, scenes = experiment.stage1(), generate("between_columns", 50, 0, "train")
    network, _ = train_network(first, examples(scenes, "cnn", None))
    untrained = build_network(first, scenes.images, 1)
    assert not same_bits(network.encoder, untrained.encoder) and not same_bits(network.reasoner, untrained.reasoner)
    before = jax.tree.map(np.array, (network.encoder, network.reasoner))
    final, _ = transfer(
        experiment.stage2(), network, examples(generate("column_patterns", 50, 0, "train"), "cnn", None)
    )
    assert same_bits((final.encoder, final.reasoner), before)
    assert np.any(final.head.mlp.relations.bias)  # it starts at zero


def test_the_same_seed_gives_the_same_result(tmp_path):
    first, again, other = (
        srpr.run(srpr.Experiment(profile="smoke", seed=seed), out=tmp_path / name)
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert same_bits(first.model, again.model) and first.metrics == again.metrics
    assert not same_bits(first.model, other.model)


@pytest.mark.parametrize("encoder", ["cnn", "gt", "sa"])
@pytest.mark.parametrize("reasoner", ["predinet", "slot_predinet", "relation_net", "mha"])
@pytest.mark.parametrize(("benchmark", "answers"), [("bc_cp", (1, 2)), ("soc", (20, 10))])
def test_any_encoder_fits_any_reasoner(encoder, reasoner, benchmark, answers):
    settings = srpr.Experiment(encoder=encoder, reasoner=reasoner, benchmark=benchmark).stage1()
    data = examples(generate(settings.task, 2, 0, "train"), encoder, None)
    inputs = RNG.normal(size=(2, 6, 34)) if encoder == "sa" else data.inputs
    network = build_network(settings, inputs, data.questions.shape[-1])
    assert jax.eval_shape(lambda x, q: network(x, q), inputs[0], data.questions[0]).shape == answers


@pytest.mark.parametrize(("attention", "penalty"), [("sparsemax", "l1"), ("gumbel", "entropy")])
def test_a_penalty_thins_the_relation_weights(attention, penalty):
    def share_of_large_weights(strength):
        fields = {"attention": attention, "penalty": penalty, "strength": strength}
        recipe = {"steps": 200, "learning_rate": 0.01, "optimiser": "adam"}
        experiment = srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke", recipe=recipe, **fields)
        network, _ = train_network(
            experiment.stage1(), examples(generate("between_columns", 200, 0, "train"), "gt", None)
        )
        weight = np.abs(network.reasoner.relations.weight)
        return (weight > 0.03).mean()

    assert share_of_large_weights(30) < share_of_large_weights(1e-9) / 2


@pytest.mark.slow
def test_the_cnn_predinet_learns_and_transfers(tmp_path):
    metrics = srpr.run(srpr.Experiment(encoder="cnn", reasoner="predinet", benchmark="bc_cp"), out=tmp_path).metrics
    assert metrics["stage1_accuracy"] >= 97 and metrics["accuracy"] >= 84 > metrics["control_accuracy"]


@pytest.mark.slow
def test_training_on_the_authors_files(authors_files, tmp_path):
    experiment = srpr.Experiment(recipe={"steps": 600})
    data = [srpr.load_relations_game(path) for path in authors_files]
    result = srpr.run(experiment, out=tmp_path, data=data)
    assert result.metrics["stage1_accuracy"] > 65 and result.metrics["accuracy"] > 55
    assert (result.predict(data[1]) == data[1].labels).mean() > 0.6
    assert result.runs[-1].record["digest"] != experiment.digest
    assert srpr.run(experiment, out=tmp_path, data=authors_files).runs == result.runs


def test_fit_takes_plain_arrays_and_a_plain_loss_as_it_now_stands():
    inputs = RNG.normal(size=(100, 3)).astype(np.float32)
    target = {"scale": 1.0}

    def loss(weight, batch):
        return jnp.mean((batch["x"] @ weight - target["scale"] * batch["y"]) ** 2)

    for scale in (1.0, -1.0):
        target["scale"] = scale
        weight, curve = fit(jnp.zeros(3), loss, {"x": inputs, "y": inputs[:, 0]}, steps=200, learning_rate=0.05)
        np.testing.assert_allclose(weight, [scale, 0, 0], atol=0.01)
    assert [row["step"] for row in curve] == [50, 100, 150, 200]


@pytest.mark.parametrize(
    ("loss", "data", "changes", "message"),
    [
        (squared_error, (X, Y[:3]), {}, "a row for each example"),
        (squared_error, (X, Y), {"epochs": 3}, "'epochs'.*steps"),
        (lambda weight, batch: batch[0] @ weight, (X, Y), {}, "Take its mean"),
        (lambda weight, batch: jnp.linalg.norm(weight), (X, Y), {}, "first at step 2.*norm"),
    ],
)
def test_fit_says_what_is_wrong(loss, data, changes, message):
    with pytest.raises(srpr.SrprError, match=message):
        fit(START, loss, data, **changes)
