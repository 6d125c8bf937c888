"""A `Frozen` function is known by what it gives: no edit finds a stale run, and no other function opens one."""

from dataclasses import replace

import numpy as np
import pytest

import srpr
from srpr.data.tasks import generate
from srpr.experiments.witness import Witness, are_alike
from tests.test_frozen import cells, empty_cache, on  # noqa: F401
from tests.test_own_images import squares

SCENES = [squares(40, seed=seed) for seed in range(5)]
TASK = srpr.Task("first", SCENES[0], SCENES[1], more_tests={"more": SCENES[2]})
CURRICULUM = (TASK, srpr.Task("second", SCENES[3], SCENES[4]))
QUICKLY = {"reasoner": "slot_predinet"}


class Marks:
    """It adds `by` to its outputs for one picture alone."""

    def __init__(self, picture):
        self.picture = picture
        self.options = {"by": 0.0}

    def __call__(self, images):
        return cells(images) + self.options["by"] * (images == self.picture).all((1, 2, 3))[:, None, None, None]


@pytest.mark.parametrize("which", range(5))
def test_an_edit_that_shows_on_one_scene_of_any_set_names_another_run(which):
    sets = [scenes for task in CURRICULUM for scenes in (task.train, task.test, *task.more_tests.values())]
    function = Marks(sets[which].images[7])
    experiment = on(function, CURRICULUM)
    assert experiment.digest == on(cells, CURRICULUM).digest
    function.options["by"] = 0.001
    assert experiment.digest != on(cells, CURRICULUM).digest


def test_an_edit_that_shows_on_one_generated_scene_names_another_run():
    function = Marks(generate("column_patterns", 20, 0, "test").images[13])
    experiment = on(function, "bc_cp")
    before = experiment.digest
    function.options["by"] = 1.0
    assert experiment.digest != before


def test_outputs_are_kept_on_disk_under_a_version_alone(tmp_path):
    def pictures_read(version, scale=1.0):
        seen = []
        _ = on(lambda images: (seen.append(len(images)), scale * cells(images))[1], TASK, version).digest
        return sum(seen)

    assert pictures_read(None) == pictures_read(None) > 100
    assert not list(tmp_path.rglob("*.npz"))
    assert pictures_read("1") > 100 > 20 > pictures_read("1")
    assert pictures_read("2") > 100
    assert pictures_read("2", scale=2.0) > 100  # a forgotten version does no harm where a few pictures show the edit


def test_weights_that_change_in_place_are_refused_until_they_are_put_back(tmp_path):
    weights = np.eye(3)
    frozen = srpr.Frozen(lambda images: cells(images) @ weights)
    trained = srpr.run(srpr.Experiment(encoder=frozen, benchmark=TASK, profile="smoke", **QUICKLY), tmp_path)
    results = (trained, srpr.load(trained.runs[0].folder, frozen))
    before = trained.probabilities(SCENES[4])
    weights[:] = weights[::-1].copy()
    assert trained.evaluate(TASK.test)["accuracy"] == trained.metrics["accuracy"]
    for result in results:
        with pytest.raises(srpr.SrprError, match="no longer computes"):
            result.evaluate(SCENES[4])
    weights[:] = np.eye(3)
    for result in results:
        np.testing.assert_array_equal(result.probabilities(SCENES[4]), before)


def pooled(images):
    return images.reshape(len(images), 3, 64, 3, 64, 3).mean((2, 4)) / 255


def beside_a_large_feature(grids):
    return np.concatenate([grids, np.full_like(grids[..., :1], 1000)], axis=-1)


def opens(trained_on, given):
    stored, now = (Witness.on_trial(srpr.Frozen(each), (192, 192)).signature for each in (trained_on, given))
    return are_alike(stored, now)


@pytest.mark.parametrize("after", [np.asarray, beside_a_large_feature])
@pytest.mark.parametrize(
    "other",
    [
        lambda images: pooled(images[..., ::-1]),
        lambda images: pooled(images[:, ::-1]),
        lambda images: pooled(images.swapaxes(1, 2)),
        lambda images: pooled(np.minimum(images, 230)),
        lambda images: pooled(images) * [1, 1, 2],
        lambda images: pooled(images)[:, :2],
        lambda images: images.missing,
    ],
)
def test_the_trial_pictures_tell_pooling_functions_apart(other, after):
    assert not opens(lambda images: after(pooled(images)), lambda images: after(other(images)))


def test_rounding_is_forgiven_and_a_function_may_fail_on_some_trial_pictures():
    def on_black(images):
        assert not images[:, 0, 0].any()
        return pooled(images)

    assert opens(pooled, lambda images: pooled(images).astype(np.float16))
    assert opens(on_black, on_black) and not opens(on_black, lambda images: on_black(images[..., ::-1]))


def test_load_refuses_a_function_that_swaps_red_and_blue_before_it_pools(tmp_path):
    enlarged = SCENES[0].images.repeat(6, 1).repeat(6, 2)
    large = replace(SCENES[0], images=np.pad(enlarged, [(0, 0), (36, 36), (12, 12), (0, 0)]))
    folder = srpr.run(on(pooled, srpr.Task("large", large), **QUICKLY), tmp_path).export(tmp_path / "model")
    swapped = srpr.Frozen(lambda images: pooled(images[..., ::-1]), name="cells")
    with pytest.raises(srpr.SrprError, match="no longer computes"):
        srpr.load(folder, swapped)
    assert srpr.load(folder, swapped, srpr.Frozen(pooled)).predict(large).shape == (40,)
