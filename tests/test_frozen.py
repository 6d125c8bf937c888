"""A user's frozen function as the encoder, and slots on scenes that they do not suit."""

import numpy as np
import pytest
from PIL import Image

import srpr
from srpr.data.tasks import with_data
from srpr.experiments import resolve
from tests.test_local_slots import dots
from tests.test_own_images import LEARNS, squares


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def cells(images):
    """The mean colour of each cell of 4×4 pixels."""
    n, height, width, _ = images.shape
    return images.reshape(n, height // 4, 4, width // 4, 4, 3).mean((2, 4)) / 255


def on(function, task=None, version=None, **fields):
    task = task or srpr.Task("colour", squares(300))
    return srpr.Experiment(encoder=srpr.Frozen(function, "cells", version), benchmark=task, profile="smoke", **fields)


def test_a_frozen_grid_is_learned_from_once_and_travels(tmp_path):
    seen = []

    def counted(images):
        seen.append(len(images))
        return cells(images)

    shifted = squares(30, seed=2)
    experiment = on(counted, srpr.Task("colour", squares(300), more_tests={"other": shifted}), recipe=LEARNS)
    result = srpr.run(experiment.changed(reasoner="slot_predinet"), tmp_path)
    assert result.metrics["accuracy"] > 90 and 330 < sum(seen) < 400
    assert result.metrics["other_accuracy"] == result.evaluate(shifted)["accuracy"]
    objects = result.examples(shifted).inputs
    np.testing.assert_allclose(objects[..., :3], cells(shifted.images).reshape(30, 35, 3), atol=1e-6)
    assert objects[0, 0, 3:].tolist() == [-1, -1] and objects[0, 6, 3:].tolist() == [1, -1]

    folder = result.export(tmp_path / "model")
    opened = srpr.load(folder, srpr.Frozen(cells, name="cells"))
    Image.fromarray(shifted.images[0].repeat(3, 0).repeat(3, 1)).save(tmp_path / "new.png")
    assert opened.predict(tmp_path / "new.png").tolist() == [shifted.labels[0]]
    chances = opened.probabilities([tmp_path / "new.png"] * 2)
    assert chances.shape == (2, 3) and chances.sum(1) == pytest.approx(1) and chances[0].argmax() == shifted.labels[0]
    with pytest.raises(srpr.SrprError, match="Frozen function, cells"):
        srpr.load(folder)
    with pytest.raises(srpr.SrprError, match="no longer computes"):
        srpr.load(folder, srpr.Frozen(lambda images: 1 - cells(images), name="cells"))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda images: images.missing, "AttributeError"),
        (lambda images: images.mean((1, 2)), r"its shape is \(4, 3\)"),
        (lambda images: cells(images)[:1], "for 4 images"),
        (lambda images: cells(images) * np.nan, "NaN"),
        (lambda images: np.random.default_rng().random((len(images), 2, 2)), "other outputs for the same image"),
    ],
)
def test_a_faulty_function_is_refused_on_a_few_scenes(tmp_path, function, message):
    seen = []
    with pytest.raises(srpr.SrprError, match=message):
        srpr.run(on(lambda images: (seen.append(len(images)), function(images))[1]), tmp_path / "out")
    assert sum(seen) < 10 and not (tmp_path / "out").exists()


def on_white(scenes, rows):
    images = scenes.images.copy()
    images[rows] = np.where(images[rows].any(-1, keepdims=True), images[rows], 255)
    return srpr.LabelledScenes(images=images, labels=scenes.labels)


@pytest.mark.slow
def test_shipped_slots_serve_their_own_kind_of_scene_alone(tmp_path):
    experiment = srpr.Experiment(encoder="sa", reasoner="slot_predinet", benchmark="between_columns")
    black = srpr.relations_game("between_columns", 200, split="test")
    later_ones_white = on_white(black, np.s_[150:])
    for scenes, is_pretrained_anew in ((black, False), (later_ones_white, True)):
        (first,) = resolve.plan(experiment, with_data(experiment.tasks, scenes)).stages
        assert bool(first.pretraining.data) == is_pretrained_anew

    result = srpr.run(experiment, tmp_path, shipped=True)
    assert result.evaluate(srpr.relations_game("between_columns", 100, objects="stripes"))
    for _ in range(2):
        with pytest.raises(srpr.SrprError, match="cannot redraw these images"):
            result.evaluate(later_ones_white)


def test_scenes_at_twice_the_resolution_are_refused(tmp_path):
    experiment = srpr.Experiment(encoder="components", reasoner="pair_net", benchmark="loose_same", profile="smoke")
    result = srpr.run(experiment, tmp_path)
    images = srpr.relations_game("same", 20, layout="loose").images
    assert result.predict(np.pad(images, ((0, 0), (0, 48), (0, 48), (0, 0)))).shape == (20,)
    with pytest.raises(srpr.SrprError, match=r"Resize the images.*size=\(48, 48\)"):
        result.predict(images.repeat(2, 1).repeat(2, 2))


@pytest.mark.parametrize("encoder", ["components", "local_sa"])
def test_there_is_a_slot_for_each_object_of_the_fullest_test_scene(encoder):
    task = srpr.Task("dots", dots(3, 0), dots(3, 1), more_tests={"crowded": dots(12, 2)})
    assert srpr.Experiment(encoder=encoder, reasoner="pair_net", benchmark=task).stage1().recipe.slots == 12
