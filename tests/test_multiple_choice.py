"""One network scores each panel, and a softmax chooses."""

import warnings
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image
from scipy.special import log_softmax, softmax

import srpr
from srpr import LabelledScenes, SrprError, Task
from srpr.api.training import untrained
from srpr.core.loss import AnswerLoss
from srpr.core.priors import Training
from srpr.experiments.explorer import Inside
from srpr.models import TaskMLP
from srpr.parts.tables import REASONERS


def problems(n, split, panels=3):
    """One panel has two identical objects, and the others have two that differ."""
    pairs = srpr.relations_game("same", 2 * n * panels, split=split)
    labels = np.arange(n) % panels
    images = pairs.images[pairs.labels == 0][: n * panels].reshape(n, panels, 36, 36, 3)
    images[np.arange(n), labels] = pairs.images[pairs.labels == 1][:n]
    return LabelledScenes(images=images, labels=labels)


TASK = Task("twins", problems(60, "train"), problems(30, "test"))
ROWS = srpr.Frozen(lambda images: images.reshape(len(images), 9, -1)[..., ::20] / 255, name="rows")


class Mean(eqx.Module):
    def __init__(self, objects, features, *, key):
        pass

    def __call__(self, objects, training=None):
        return objects.mean(0)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    return lambda **fields: srpr.run(srpr.Experiment(**({"benchmark": TASK, "profile": "smoke"} | fields)), out)


@pytest.fixture(scope="module")
def predinet(run):
    return run(encoder="components", reasoner="slot_predinet", recipe={"heads": 2, "relations": 2})


@pytest.fixture(scope="module")
def pair_net(run):
    recipe = {"steps": 150, "batch_size": 16, "standardised": True}
    return run(encoder="components", reasoner="pair_net", recipe=recipe, penalty="l1", strength=0.01)


@pytest.mark.parametrize(
    "model",
    [
        *({"encoder": "components", "reasoner": name} for name in REASONERS),
        *({"encoder": encoder, "reasoner": "slot_predinet"} for encoder in ("cnn", "sa", "local_sa", ROWS)),
        {"encoder": "cnn", "reasoner": Mean},
        {"encoder": "components", "reasoner": "relation_net", "question": "in_g"},
        {"encoder": "sa", "reasoner": "slot_predinet", "bypass": True, "attention": "gumbel"},
        {"encoder": ROWS, "reasoner": "predinet", "penalty": lambda outputs: (outputs**2).mean(), "strength": 1},
    ],
    ids=lambda model: " ".join(str(getattr(value, "__name__", value)) for value in model.values()),
)
@pytest.mark.slow
def test_shuffling_the_panels_shuffles_their_scores(run, model):
    result = run(**model)
    order = np.random.default_rng(0).permuted(np.tile(np.arange(3), (30, 1)), axis=1)
    rows = np.arange(30)[:, None]
    scores = result.probabilities(TASK.test.images)
    assert scores.shape == (30, 3) and np.ptp(scores, axis=1).max() > 1e-4
    np.testing.assert_allclose(result.probabilities(TASK.test.images[rows, order]), scores[rows, order], atol=1e-6)
    assert result.evaluate(TASK.test)["accuracy"] == result.metrics["accuracy"]


def test_the_loss_is_a_softmax_over_each_pictures_own_score(predinet):
    data = predinet.examples(TASK.test[:6])
    scorer = replace(predinet.model, head=predinet.model.head.scorer)
    scores = np.array([[scorer(panel, jnp.ones((1, 1))).item() for panel in panels] for panels in jnp.array(data[0])])
    loss, _ = AnswerLoss()(predinet.model, data, Training(jax.random.key(0), jnp.ones(())))
    assert loss == pytest.approx(-log_softmax(scores, axis=1)[np.arange(6), TASK.test.labels[:6]].mean(), abs=1e-5)
    np.testing.assert_allclose(predinet.probabilities(TASK.test[:6]), softmax(scores, axis=1), atol=1e-5)


def test_a_model_learns_to_choose_and_takes_any_number_of_panels(pair_net):
    assert pair_net.metrics["accuracy"] > 90 and pair_net.metrics["control_accuracy"] == pytest.approx(33.33)
    assert pair_net.evaluate(problems(20, "test", panels=5))["accuracy"] > 85
    assert untrained(pair_net, steps=100, batch_size=16, warmup=1).evaluate(TASK.test)["accuracy"] > 60


def test_an_exported_model_reads_a_strip(pair_net, tmp_path):
    loaded = srpr.load(pair_net.export(tmp_path / "model"))
    Image.fromarray(np.hstack(TASK.test.images[1])).save(tmp_path / "strip.png")
    np.testing.assert_array_equal(loaded.probabilities(tmp_path / "strip.png"), pair_net.probabilities(TASK.test[1:2]))
    assert loaded.predict(tmp_path / "strip.png").tolist() == [1]


@pytest.mark.parametrize("order", [1, -1])
def test_a_curriculum_may_mix_panels_with_single_pictures(run, order):
    stages = (Task("pairs", srpr.relations_game("same", 60, split="validation")), TASK)[::order]
    result = run(encoder="components", reasoner="pair_net", benchmark=stages)
    loaded = srpr.load(result.runs[-1].folder)
    assert loaded.evaluate(result.tasks[1].test)["accuracy"] == result.metrics["accuracy"]
    assert loaded.stage1.evaluate(result.tasks[0].test)["accuracy"] == result.metrics["stage1_accuracy"]


def test_training_until_level_counts_the_live_units(run):
    plateau = {"check_every": 50, "least_steps": 50, "least_gain": 1, "least_accuracy": 0}
    result = run(encoder="components", reasoner="pair_net", recipe={"steps": 50, "plateau": plateau})
    assert 0 < result.metrics["live_units"] <= 8


@pytest.mark.slow
def test_the_trees_stand_in_on_every_panel(predinet, pair_net):
    for result, rows in ((predinet, 90), (pair_net, 90)):  # a panel has one pair
        trees = srpr.ancillary(result)
        assert trees.accuracy == pytest.approx(result.metrics["accuracy"], abs=0.01)
        assert len(trees.test.pairs) == rows and np.isfinite(list(trees.measures().values())).all()
    assert srpr.rules(pair_net).accuracy > 90
    with warnings.catch_warnings(action="ignore", category=srpr.SrprWarning):  # a short run may follow no rule
        assert srpr.rules(predinet).model_accuracy == pytest.approx(predinet.metrics["accuracy"], abs=0.01)


def test_the_explorer_shows_each_panel_with_its_problems_answer(predinet):
    inside = Inside(predinet)
    view = inside.view(5, 1, 0)
    assert inside.counts == (21, 2, 2) and np.array_equal(view.image, inside.scenes.images[1, 2])
    assert view.answer == f"panel {predinet.predict(inside.scenes)[1] + 1}"
    assert view.truth == f"panel {inside.scenes.labels[1] + 1}"
    assert inside.picture("twins", 5, 1, 0).startswith(b"\x89PNG")


def test_a_network_by_hand_is_looked_into(run):
    result = run(encoder="cnn", reasoner="slot_predinet")
    assert srpr.ancillary(result.model, TASK, scenes=3).accuracy == pytest.approx(result.metrics["accuracy"], abs=0.01)
    assert Inside(result.model, 3, TASK).view(4, 0, 0).regions.shape == (25, 5, 5)
    with pytest.raises(SrprError, match="EachPanel"):
        srpr.ancillary(replace(result.model, head=TaskMLP(192, 1, [4, 3], key=jax.random.key(0))), TASK)


def test_a_test_problem_in_another_order_is_not_trained_on():
    images = np.concatenate([TASK.train.images, TASK.test.images[:4, ::-1]])
    task = Task("leaky", LabelledScenes(images=images, labels=np.arange(64) % 3), TASK.test)
    assert task.given.copies == 4


@pytest.mark.slow
def test_slots_that_saw_a_test_panel_are_refused(run, tmp_path):
    slots = srpr.pretrain(TASK.test, steps=4, out=tmp_path)
    with pytest.raises(SrprError, match="pretrained on 90 of the test scenes"):
        run(encoder=slots, reasoner="pair_net")


def test_what_does_not_fit_is_refused(run, pair_net):
    single = srpr.relations_game("same", 20)
    with pytest.raises(SrprError, match="chooses among panels"):
        pair_net.predict(single.images)
    with pytest.raises(SrprError, match="these have 3 panels"):
        run(encoder="cnn", reasoner="predinet", benchmark="same").predict(TASK.test.images)
    with pytest.raises(SrprError, match="panels do not all have the same shape"):
        pair_net.predict([[single.images[0], single.images[1, :30]]])
    with pytest.raises(SrprError, match="3 panels, and some held-out scenes have none"):
        Task("mixed", TASK.train, TASK.test, more_tests={"single": single})
    with pytest.raises(SrprError, match="always number 2"):
        Task("unshuffled", replace(TASK.train, labels=np.full(60, 2)))
    with pytest.raises(SrprError, match="same is about one picture"):
        srpr.run(srpr.Experiment(benchmark="same", profile="smoke"), data=TASK.train)
    with pytest.raises(SrprError, match="no ground-truth slots"):
        run(encoder="gt", reasoner="predinet")
