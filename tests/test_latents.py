"""Appendix A: the big feature map, both matchings, the boosted read-out and DCI."""

import sys
import warnings

import jax
import numpy as np
import pytest

import srpr
from srpr.core.autoencoder import Segmentation
from srpr.core.contours import find_blob, match_by_contour
from srpr.core.latents import Labelled, collect, label, linear_position, position_latents, read_out
from srpr.core.slot_attention import DenseFeatureMap, positions
from srpr.data.tasks import generate
from srpr.experiments.slots import quality
from srpr.plots.latents import hinton
from srpr.plots.style import as_png

EYE = np.eye(5)


@pytest.mark.parametrize(
    ("importance", "expected"),
    [
        (EYE, (1, 1)),
        (np.ones((5, 5)), (0, 0)),
        (np.vstack([EYE, EYE]), (1, 0.699)),
        (np.hstack([EYE, EYE]), (0.699, 1)),
        (np.vstack([EYE, 0 * EYE]), (1, 1)),  # a dead latent has no weight
        ([[3, 3], [0, 2]], (0.25, 1 - 5 / 8 * 0.971)),  # rows of mass 6 and 2; columns of mass 3 and 5
    ],
)
def test_dci_by_hand(importance, expected):
    found = srpr.dci(importance)
    assert (found.disentanglement, found.completeness) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("bad", [np.ones(3), -EYE, 0 * EYE, np.nan * EYE])
def test_dci_refuses_what_is_no_importance_matrix(bad):
    with pytest.raises(srpr.SrprError, match="importances must"):
        srpr.dci(bad)


def drawn(*boxes, side=36, floor=0.0):
    attention = np.full((side, side), floor)
    for x, y, size in boxes:
        attention[y : y + size, x : x + size] = 1
    return attention


@pytest.mark.parametrize(
    ("attention", "centroid"),
    [
        (drawn((10, 20, 9)), (14, 24)),
        (drawn((10, 20, 9), floor=1 / 6) / 1000, (14, 24)),  # faint, and over a shared background
        (drawn((0, 27, 9)), (4, 31)),  # in a corner
        (drawn((7, 3, 1)), (7, 3)),  # a contour that encloses nothing
        (drawn((3, 1, 1), side=5), (22.5, 10.5)),  # the middle of the pixels that this cell's kernel covers
        (drawn((2, 2, 6), (20, 20, 6)), None),
        (drawn((0, 0, 1), (3, 3, 1), side=5), None),
        (1 - drawn((2, 2, 6), (20, 20, 6)), None),  # the background
        (drawn((4, 4, 24)), None),
        (drawn(floor=1), None),
        (drawn(), None),
    ],
)
def test_contours_on_drawn_masks(attention, centroid):
    blob = find_blob(attention, 36)
    if centroid is None:
        assert blob is None
    else:  # the threshold follows the local mean, so a blurred edge may move by part of a pixel
        assert tuple(blob.centroid) == pytest.approx(centroid, abs=0.25)


def test_a_slot_gets_the_nearest_object_that_exists():
    attention = np.array([[drawn((0, 0, 6)), drawn((26, 26, 6)), drawn()]])
    centres = np.array([[(30, 30), (9, 9), (np.nan, np.nan)]])
    assert match_by_contour(attention, centres, 36).tolist() == [[1, 0, -1]]


class Oracle:
    """Its slots hold the true x, and its masks are the true ones in reverse. Its attention may be shifted a slot."""

    def __init__(self, scenes, shift=0):
        self.scenes, self.shift = scenes, shift

    def segment(self, _images, _seed, by_row):
        masks = 1.0 * (self.scenes.masks[:, None] == np.arange(6, 0, -1)[:, None, None])
        return Segmentation(self.scenes.factors["x"][:, ::-1, None], masks, np.roll(masks, self.shift, 1), None)


def test_both_matchings_agree_on_true_masks_and_wrong_matches_are_counted():
    scenes = srpr.sort_of_clevr(10)
    labelled, measures = label(Oracle(scenes), scenes, judge=True)
    assert measures == {"fg_ari": 1, "all_found": 1}
    for slots in labelled.values():
        assert len(slots.slots) == 60 and slots.right.all() and np.array_equal(slots.slots, slots.factors["x"])
    assert not label(Oracle(scenes, shift=1), scenes)[0]["contour"].right.any()
    assert len(collect(Oracle(scenes), [scenes] * 3, 100)["contour"].slots) == 100
    with pytest.raises(srpr.SrprError, match="Fewer than 100"):
        collect(Oracle(scenes), [scenes], 100)


def test_planted_factors_are_found_and_noise_is_not():
    rng = np.random.default_rng(0)
    slots = rng.normal(size=(1500, 6))
    factors = {
        "x": slots[:, 4:5],
        "y": -slots[:, 1:2],
        "shape": np.sign(slots[:, 2:4]),
        "colour": rng.integers(2, size=(1500, 1)),
    }
    every = Labelled(slots, factors, np.ones(1500))
    train, test = every.rows(slice(1000)), every.rows(slice(1000, None))
    accuracy, importance = read_out(train, test)
    assert (accuracy[["x", "y", "shape"]] > 95).all() and accuracy["colour"] < 58
    assert position_latents(importance) == [4, 1] and importance["shape"][[2, 3]].sum() > 0.99
    assert linear_position(train, test, [4, 1]) == pytest.approx(100) and linear_position(train, test, [0, 5]) < 2


def test_the_read_out_keeps_the_warning_filters_and_its_figure_raises_no_warning():
    slots = np.random.default_rng(0).normal(size=(60, 32))
    labelled = Labelled(slots, dict.fromkeys(["x", "y", "shape"], 1.0 * (slots[:, :1] > 0)), np.ones(60))
    filters = list(warnings.filters)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # any threads then take turns as often as on busy cores
    try:
        importance = read_out(labelled, labelled).importance
    finally:
        sys.setswitchinterval(usual)
    assert warnings.filters == filters
    assert as_png(hinton({"a model": importance})).startswith(b"\x89PNG")


def test_the_dense_map_is_a_convolution_at_stride_1_and_its_samples_are_its_cells():
    features, image = DenseFeatureMap(1, key=jax.random.key(0)), srpr.relations_game("free", 1).images[0]
    filters = features.convolution.filters.reshape(32, 12, 12, 3).transpose(0, 3, 1, 2)
    seen = jax.lax.conv(image.transpose(2, 0, 1)[None] / np.float32(255), filters, (1, 1), "SAME").reshape(32, -1).T
    expected = features.mlp(features.norm(jax.nn.relu(seen) + features.position(positions(36, 1))))
    np.testing.assert_allclose(jax.jit(lambda: features(image))(), expected, atol=1e-4)
    sampled = jax.jit(lambda corner: features(image, 3, corner))(np.array([2, 1]))
    np.testing.assert_allclose(sampled, expected.reshape(36, 36, -1)[2::3, 1::3].reshape(144, -1), atol=1e-4)


@pytest.mark.parametrize(("dataset", "task"), [("relations_game", "free"), ("sort_of_clevr", "sort_of_clevr")])
def test_the_shipped_big_models_attend_to_every_pixel_and_find_objects(dataset, task):
    model, scenes = srpr.pretrained(dataset, size="big"), generate(task, 40, 0, "test")
    found = model.segment(scenes.images[:2])
    assert found.attention.shape == found.masks.shape and quality(model, scenes)["fg_ari"] > 0.85
    with pytest.raises(srpr.SrprError, match="seed 1. Choose from: 0"):
        srpr.pretrained(dataset, size="big", seed=1)
