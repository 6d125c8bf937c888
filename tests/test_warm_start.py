"""Slot Attention that starts from another run's weights, and is scored on a weighted sample of pixels."""

import shutil

import equinox as eqx
import jax
import numpy as np
import pytest

import srpr
from srpr.core.pretraining import SampledLoss, pixel_chances
from srpr.data.tasks import generate
from srpr.experiments import loading
from srpr.experiments.slots import SHIPPED, load_slots, slot_run
from srpr.models import Training
from srpr.parts.pretraining import untrained_slots
from srpr.settings import pretraining
from srpr.settings.pretrainings import WARM
from srpr.store.runs import Store

GAME = WARM["relations_game"]


def test_pixel_chances_by_hand():
    colours = np.array([[1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]], np.float32)
    standing_out = np.array([9, 1, 1, 1]) / 12  # the mean is a quarter, so the squares are 9/16 and 1/16
    np.testing.assert_allclose(pixel_chances(colours), 1 / 8 + standing_out / 2, rtol=1e-5)
    np.testing.assert_allclose(pixel_chances(np.zeros((4, 3), np.float32)), 1 / 4)


def test_the_sampled_loss_is_the_plain_mean_on_average():
    model = untrained_slots(GAME)
    model = eqx.tree_at(lambda model: model.slot_attention.log_sigma, model, np.full(32, -30, np.float32))
    image = generate("free", 1, 0, "train").images[0]
    slots = model(image, np.zeros(model.slot_shape, np.float32))[-1].slots
    error = model.decoder(slots).image().T - image.reshape(-1, 3) / 255
    training = Training(jax.random.key(0), np.zeros((), np.float32))
    estimate, _ = eqx.filter_jit(SampledLoss(pixels=96))(model, np.stack([image] * 100), training)
    assert float(estimate) == pytest.approx(float(np.mean((2 * error) ** 2)), rel=0.03)


def test_a_start_follows_the_seed_and_the_sizes():
    assert GAME.changed(seed=3).start == pretraining("cpu", "relations_game", 3)
    assert GAME.changed(slots=4, held=0.5).start == pretraining("cpu", "relations_game", 0).changed(slots=4)


@pytest.mark.parametrize(("held", "stays_still"), [(1.0, True), (0.5, False)])
@pytest.mark.slow
def test_only_the_decoder_learns_while_the_start_is_held(tmp_path, held, stays_still):
    settings = GAME.changed(seed=1, scenes=20, held=held, schedule=GAME.schedule.changed(steps=4, batch_size=2))
    trained = load_slots(slot_run("faithful", settings, Store(tmp_path)))
    start = srpr.pretrained("relations_game", seed=1)
    assert eqx.tree_equal(trained.features, start.features) == stays_still
    assert eqx.tree_equal(trained.slot_attention, start.slot_attention) == stays_still
    assert not eqx.tree_equal(trained.decoder, untrained_slots(settings).decoder)


def test_a_run_on_shipped_slots_opens_when_they_no_longer_ship(tmp_path, monkeypatch):
    few = {"steps": 4, "scenes": 50, "test_scenes": 20}
    experiment = srpr.Experiment(encoder="sa", reasoner="slot_predinet", benchmark="between_columns", recipe=few)
    result = srpr.run(experiment, tmp_path)
    assert result.pretraining.folder.is_relative_to(SHIPPED.root)
    scenes = generate("between_columns", 20, 0, "test")
    answers = result.predict(scenes)
    moved = shutil.move(tmp_path / "store", tmp_path / "elsewhere")
    monkeypatch.setattr(loading, "SHIPPED", Store(tmp_path / "a later release"))
    opened = srpr.load(moved / result.runs[0].folder.name)
    assert (opened.predict(scenes) == answers).all()


def test_the_warm_started_weights_are_loaded_by_their_profile():
    warm = srpr.pretrained("sort_of_clevr", seed=2, profile="faithful")
    stored = load_slots(SHIPPED.at(pretraining("faithful", "sort_of_clevr", 2)))
    assert eqx.tree_equal(warm, stored)


def test_the_released_weights_from_a_random_start_still_load():
    (released,) = [run for run in SHIPPED.runs() if run.folder.name.endswith("sort_of_clevr-seed2-c095a97f7a76")]
    loaded = srpr.pretrained("sort_of_clevr", seed=2, profile="faithful", random_start=True)
    assert eqx.tree_equal(loaded, load_slots(released))


def test_only_the_replication_has_a_random_start():
    with pytest.raises(srpr.SrprError, match="faithful"):
        srpr.pretrained("sort_of_clevr", random_start=True)


def test_the_relations_game_has_eight_independent_pretrainings():
    models = [srpr.pretrained("relations_game", seed=seed, profile="faithful") for seed in range(8)]
    filters = np.stack([model.features.convolution.filters.ravel() for model in models])
    assert np.abs(np.corrcoef(filters) - np.eye(8)).max() < 0.2
