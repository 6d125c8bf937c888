"""Slots on a frozen network's features, and notebook 18."""

import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.metrics import jaccard_score

import srpr
from srpr.beyond.feature_slots import consensus
from srpr.core.segmentation import fg_ari
from srpr.experiments import backbone as on_backbone
from srpr.models import FeatureSlots
from tests.notebooks import notebook

PATCH = 4
EMBEDDING = np.random.default_rng(0).normal(size=(3, 40))


def embedded(images):
    """A grid of 40 features, which are waves over each patch's mean colour."""
    n, height, width, _ = images.shape
    colours = images.reshape(n, height // PATCH, PATCH, width // PATCH, PATCH, 3).mean((2, 4))
    return np.sin(colours / 100 @ EMBEDDING)


def quarters(n, seed):
    """Pictures of 24×32 pixels, each cut into four rectangles of random colours, and which is where."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:24, :32]
    masks = np.array([2 * (y >= rng.integers(7, 18)) + (x >= rng.integers(7, 26)) for _ in range(n)])
    images = np.array([rng.integers(256, size=(4, 3))[mask] for mask in masks])
    return images.astype(np.uint8), (masks + 1).astype(np.uint8)


BACKBONE = srpr.Frozen(embedded, name="waves")
TRAIN, _ = quarters(200, seed=0)
TEST, TRUTH = quarters(30, seed=1)


def pretrain(out, **changes):
    return srpr.pretrain(TRAIN, **{"backbone": BACKBONE, "slots": 4, "steps": 100, "out": out} | changes)


@pytest.fixture(scope="module")
def slots(tmp_path_factory):
    return pretrain(tmp_path_factory.mktemp("slots"), steps=1500)


def test_training_finds_the_regions_of_new_pictures(slots):
    found = slots.segment(TEST)
    assert found.masks.shape == (30, 4, 24, 32) and found.attention.shape == (30, 4, 6, 8)
    np.testing.assert_allclose(found.masks.sum(1), 1, atol=1e-5)
    control = slots.untrained.segment(TEST, found.cells)
    assert fg_ari(TRUTH, found.masks).mean() > max(0.8, fg_ari(TRUTH, control.masks).mean() + 0.1)
    assert (slots.run.folder / "found.png").exists() and "4 slots on waves" in repr(slots)


def test_a_pictures_masks_do_not_depend_on_the_others_and_any_size_will_do(slots):
    np.testing.assert_allclose(slots.segment(TEST[3:4]).masks[0], slots.segment(TEST[:5]).masks[3], atol=1e-4)
    assert slots.segment(TEST[:1].repeat(2, axis=1)).masks.shape == (1, 4, 48, 32)


def test_the_cells_are_blended_principal_components(slots):
    pca = PCA(32, svd_solver="full").fit(embedded(TRAIN).reshape(-1, 40))
    x = pca.transform(embedded(TEST[:1]).reshape(-1, 40))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    blended = softmax(x @ x.T / 0.2, axis=1) @ x
    blended /= np.linalg.norm(blended, axis=1, keepdims=True)
    cells = slots.cells(TEST[:1]).reshape(-1, 32)
    np.testing.assert_allclose(cells @ cells.T / 32, blended @ blended.T, atol=1e-3)  # an axis may have either sign


def test_the_loss_is_a_gaussian_mixtures(slots):
    model, cells, key = slots.model.autoencoder, jax.numpy.asarray(slots.cells(TEST[:1])[0]), jax.random.key(0)
    chosen = jax.numpy.array([0, 17, 47])
    log_shares, drawn = map(np.asarray, model.redraw(model(cells, key)[-1].slots, cells.shape, chosen))
    noise = multivariate_normal(np.zeros(32), 32 / (2 * 8))
    likelihoods = (np.exp(log_shares) * noise.pdf(drawn - np.asarray(cells.reshape(-1, 32)[chosen]))).sum(0)
    expected = -np.log(likelihoods / noise.pdf(np.zeros(32))).mean() / 8
    assert float(model.loss(cells, chosen, key)) == pytest.approx(expected, rel=1e-3)


def test_the_consensus_undoes_each_draws_order():
    rng = np.random.default_rng(0)
    vectors, attention = rng.normal(size=(5, 3)), np.eye(5).repeat(4, axis=1)
    orders = np.array([np.arange(5), *(rng.permutation(5) for _ in range(6))])
    mean_slots, mean_attention = consensus(vectors[orders], attention[orders])
    np.testing.assert_allclose(mean_slots, vectors)
    np.testing.assert_allclose(mean_attention, attention)


def test_masks_follow_an_edge_within_a_cell_and_otherwise_the_cells():
    maps = np.array([[[1.0, 1, 0, 0]], [[0, 0, 1, 1]]])
    image = np.zeros((10, 40, 3), np.uint8)
    assert FeatureSlots.to_pixels(maps, image).argmax(0)[5].tolist() == [0] * 20 + [1] * 20
    image[:, 22:] = 255
    assert FeatureSlots.to_pixels(maps, image).argmax(0)[5].tolist() == [0] * 22 + [1] * 18


def test_an_interrupted_run_ends_the_same_and_a_finished_one_is_loaded(tmp_path, interrupted, monkeypatch):
    whole = pretrain(tmp_path / "whole")
    with interrupted():
        pretrain(tmp_path / "cut")
    assert len(list(tmp_path.glob("cut/store/*/checkpoint.safetensors"))) == 1
    resumed = pretrain(tmp_path / "cut")
    for ours, theirs in zip(jax.tree.leaves(resumed.model), jax.tree.leaves(whole.model), strict=True):
        np.testing.assert_array_equal(ours, theirs)

    monkeypatch.setattr(on_backbone, "fit", None)
    assert pretrain(tmp_path / "cut").run == resumed.run
    assert len(srpr.list_runs(tmp_path / "cut")) == 1


def test_another_backbone_of_the_same_name_is_another_run_and_may_come_in_parts(tmp_path, monkeypatch):
    first = pretrain(tmp_path)
    monkeypatch.setattr(on_backbone, "_BYTES_AT_ONCE", 600_000)
    second = pretrain(tmp_path, backbone=srpr.Frozen(lambda images: -embedded(images), name="waves"))
    assert second.run != first.run
    sample = -embedded(TRAIN[::3]).mean((0, 1, 2))
    np.testing.assert_allclose(second.model.reduction.centre, sample, atol=1e-5)


def test_a_backbone_is_known_by_every_picture_and_may_not_change_under_its_slots(tmp_path):
    scales = {"of_one": 1.0, "of_all": 1.0}

    def scaled(images):
        is_the_one = (images == TRAIN[101]).all((1, 2, 3))[:, None, None, None]
        return embedded(images) * np.where(is_the_one, scales["of_one"], scales["of_all"])

    backbone = srpr.Frozen(scaled)
    first = pretrain(tmp_path, backbone=backbone)
    scales["of_one"] = 2.0
    second = pretrain(tmp_path, backbone=backbone)
    assert second.run != first.run
    scales["of_all"] = -1.0
    with pytest.raises(srpr.SrprError, match="no longer computes"):
        second.segment(TEST)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone": embedded}, "A backbone is srpr.Frozen"),
        ({"backbone": srpr.Frozen(lambda images: embedded(images)[:, 0])}, "gives a grid"),
        ({"backbone": srpr.Frozen(lambda images: np.zeros((len(images), 384, 16, 16)))}, "channels come first"),
        ({"backbone": srpr.Frozen(lambda images: embedded(images) * np.nan)}, "NaN"),
        ({"slots": 49}, "49 slots need a grid of 49"),
        ({"kind": "paper"}, "Leave them out"),
        ({"object_size": 5}, "Leave them out"),
    ],
)
def test_what_does_not_suit_is_refused_before_any_run_starts(tmp_path, unchecked_shapes, changes, message):
    with pytest.raises(srpr.SrprError, match=message):
        pretrain(tmp_path, **changes)
    assert not list(tmp_path.glob("store/*"))


def test_they_are_an_encoder_that_loads_again_and_never_meets_its_own_pictures_in_a_test(slots, tmp_path):
    def labelled(images):
        return srpr.LabelledScenes(images=images, labels=np.arange(len(images)) % 2)

    task = srpr.Task("halves", labelled(TRAIN[:20]), labelled(TEST))
    experiment = srpr.Experiment(encoder=slots, reasoner="slot_predinet", benchmark=task, profile="smoke")
    result = srpr.run(experiment, tmp_path)
    objects = result.examples(task.test).inputs
    assert objects.shape == (30, 4, 34)
    np.testing.assert_allclose(objects[..., :32], slots.segment(TEST).slots, atol=1e-5)
    loaded = srpr.load(result.runs[0].folder, slots)
    np.testing.assert_array_equal(loaded.probabilities(TEST), result.probabilities(TEST))
    exported = result.export(tmp_path / "far" / "away")
    np.testing.assert_array_equal(srpr.load(exported, BACKBONE).probabilities(TEST), result.probabilities(TEST))
    assert {path.suffix for path in exported.rglob("*") if path.is_file()} == {".json", ".csv", ".safetensors"}
    with pytest.raises(srpr.SrprError, match="no longer computes"):
        srpr.load(exported, srpr.Frozen(lambda images: embedded(images[..., ::-1]), name="waves"))

    leaky = srpr.Task("leaky", labelled(TEST), labelled(TRAIN[:20]))
    with pytest.raises(srpr.SrprError, match="pretrained on 20 of the test scenes"):
        srpr.run(experiment.changed(benchmark=leaky), tmp_path)


@pytest.fixture(scope="module")
def cells_of_18():
    return notebook("18_photographs")


@pytest.mark.slow  # and so run where the photographs extra is installed
def test_the_real_dinov2_gives_what_the_transformers_library_gives(cells_of_18):
    backbone, note = cells_of_18.chosen_backbone("")
    if str(backbone) != "dinov2":
        pytest.skip(note)
    y, x = np.mgrid[:224, :224]
    image = np.stack([x, y, (x // 28 + y // 56) % 2 * 200], axis=-1).astype(np.uint8)
    keys = backbone.outputs(image[None])[0]
    # From transformers 5.27.1: the last block's key projection of its first norm, on `hidden_states[11]`.
    expected = [[2.0151, -0.4063, -0.4685], [1.9910, -1.6898, -1.5525], [3.7684, -1.3740, -1.2881]]
    assert keys.shape == (16, 16, 384)
    np.testing.assert_allclose(keys[[0, 5, 15], [0, 11, 3]][:, [0, 200, 383]], expected, atol=2e-3)


def test_without_the_extra_or_the_hub_the_notebook_says_so_and_has_a_stand_in(cells_of_18, monkeypatch, tmp_path):
    def unreachable(*names):
        raise ConnectionError

    for hub, reason in ((None, "extra is not installed"), (SimpleNamespace(hf_hub_download=unreachable), "downloaded")):
        monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
        backbone, note = cells_of_18.chosen_backbone("")
        assert "stand-in" in note and reason in note
        assert backbone.outputs(np.zeros((2, 224, 224, 3), np.uint8)).shape == (2, 16, 16, 3)
    with pytest.raises(srpr.SrprError, match="There is no .*model.safetensors"):
        cells_of_18.chosen_backbone(tmp_path)


def test_mbo_is_each_objects_best_jaccard_index(cells_of_18):
    rng = np.random.default_rng(0)
    truth, masks = rng.choice([0, 1, 4], (3, 6, 6)), rng.random((3, 5, 6, 6))
    expected = [
        np.mean([max(jaccard_score(objects == i, owners == k, average="micro") for k in range(5)) for i in (1, 4)])
        for objects, owners in zip(truth, masks.argmax(1), strict=True)
    ]
    np.testing.assert_allclose(cells_of_18.mbo(truth, masks), expected)


def test_a_test_photograph_with_no_object_is_left_out_and_one_with_no_mask_is_refused(cells_of_18, tmp_path):
    files = {"train/a.jpg": 90, "test/b.jpg": 90, "test/c.jpg": 90, "test_masks/b.png": 0, "test_masks/c.png": 1}
    for name, value in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (224, 224), value).save(tmp_path / name)
    train, names, test, truth = cells_of_18.read_coco(tmp_path)
    assert (len(train), names.tolist(), test.shape, truth.shape) == (1, ["c.jpg"], (1, 224, 224, 3), (1, 224, 224))
    (tmp_path / "test_masks" / "c.png").unlink()
    with pytest.raises(srpr.SrprError, match="a PNG in test_masks"):
        cells_of_18.read_coco(tmp_path)


def test_the_committed_means_and_the_manuals_are_those_of_the_committed_photographs():
    measures = ["fg_ari", "mbo"]
    each = srpr.reference("each_photograph")
    rows = srpr.reference("photographs").set_index(["model", "seed"]).sort_index()
    pd.testing.assert_frame_equal(each.groupby(["model", "seed"])[measures].mean(), rows[measures], atol=1e-5)

    manual = (Path(__file__).parents[1] / "docs" / "photographs.md").read_text(encoding="utf-8")
    scores = each.groupby(["model", "photograph"])[measures].mean()
    for shown in (
        *map(scores.loc.__getitem__, ["slots", "ward", "untrained"]),
        scores.loc["slots"] - scores.loc["ward"],
    ):
        assert " | ".join(f"{shown[name].mean():.3f} ± {shown[name].sem():.3f}" for name in measures) in manual


def test_notebook_18_takes_a_folder_of_photographs_as_it_comes(cells_of_18, tmp_path):
    Image.new("RGB", (3000, 1000), "red").save(tmp_path / "wide.jpg")
    Image.new("L", (50, 90), 128).save(tmp_path / "small grey.png")
    clear = Image.new("RGBA", (300, 300))
    clear.paste("blue", (100, 100, 200, 200))
    clear.save(tmp_path / "transparent.png")
    grey, transparent, wide = cells_of_18.photographs_in(tmp_path)
    assert wide.shape == (85, 256, 3) and (grey == 128).all() and (transparent[0] == 255).all()
    views = cells_of_18.views_of([Image.fromarray(each) for each in (grey, transparent, wide)], crops=1, seed=0)
    assert views.shape == (6, 224, 224, 3)


def test_notebook_18s_backbone_reads_pictures_of_any_size(cells_of_18):
    assert cells_of_18.patch_colours(TEST).shape == (30, 16, 16, 3)
