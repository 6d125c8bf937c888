"""A user's images, of any size and any classes: through tasks, pretraining and prediction."""

import warnings
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import srpr
from srpr.core.convolution import Convolution
from srpr.core.segmentation import all_found
from srpr.experiments import slots as slot_runs
from srpr.plots.scenes import by_owner
from tests.conftest import AUTHORS

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}
# The smoke profile's task MLP has 8 units, which die on most seeds.
LEARNS = {"steps": 300, "batch_size": 16, "learning_rate": 0.002, "warmup": 20, "head": (32,)}


def squares(n=120, seed=0, height=20, width=28):
    """One square on white, labelled with its colour."""
    rng = np.random.default_rng(seed)
    names = rng.choice(list(COLOURS), n)
    images = np.full((n, height, width, 3), 255, np.uint8)
    images[:, 0, :4] = rng.integers(200, 256, (n, 4, 3))  # so that no two are the same
    for image, name in zip(images, names, strict=True):
        top, left = rng.integers(1, (height - 6, width - 6))
        image[top : top + 6, left : left + 6] = COLOURS[name]
    return srpr.LabelledScenes(images=images, labels=names)


def run(out, task, **fields):
    return srpr.run(srpr.Experiment(benchmark=task, profile="smoke", **fields), out)


@pytest.mark.parametrize(("shape", "kernel", "stride"), [((20, 33), 7, 3), ((31, 9), 9, 4), ((8, 8), 2, 1)])
def test_the_convolution_of_any_size_is_the_librarys(shape, kernel, stride):
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    layer = Convolution(kernel, stride, 5, key=jax.random.key(0))
    filters = layer.filters.reshape(5, kernel, kernel, 3)
    layout = {"dimension_numbers": ("NHWC", "OHWI", "NHWC")}
    expected = jax.lax.conv_general_dilated(
        image[None] / np.float32(255), filters, (stride,) * 2, [(1, 2)] * 2, **layout
    )
    np.testing.assert_allclose(layer(jnp.asarray(image)), jax.nn.relu(expected).reshape(-1, 5), atol=1e-5)


def test_words_on_wide_images_are_learned_and_predicted(tmp_path):
    result = run(tmp_path, srpr.Task("colour", train=squares(300)), reasoner="relation_net", recipe=LEARNS)
    assert result.classes == ("blue", "green", "red")
    assert result.metrics["accuracy"] > 90 and result.metrics["control_accuracy"] < 50
    new = squares(40, seed=1)
    assert (result.predict(new.images / 255) == new.labels).mean() > 0.9
    no_blue = new[new.labels > 0]
    renumbered = srpr.LabelledScenes(images=no_blue.images, labels=np.array(new.classes)[no_blue.labels])
    assert renumbered.classes == ("green", "red") and result.evaluate(renumbered) == result.evaluate(no_blue)
    assert "stage 1, colour: your scenes" in repr(result)
    with pytest.raises(srpr.SrprError, match=r"images of shape \(n, 20, 28, 3\)"):
        result.predict(squares(height=28).images)


def test_vectors_need_no_images(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(200, 9, 3)).astype(np.float32)
    scenes = srpr.LabelledScenes(slots=vectors, labels=vectors[..., 0].sum(1) > 0)
    task = srpr.Task("sum", train=scenes)
    with pytest.raises(srpr.SrprError, match='no images. Use encoder="gt"'):
        run(tmp_path, task)
    result = run(tmp_path, task, encoder="gt", reasoner="slot_predinet")
    assert (result.predict(vectors) == result.predict(scenes)).all()
    assert srpr.explore(result).image.value
    with pytest.raises(srpr.SrprError, match=r"slots of shape \(n, 9, 3\)"):
        result.predict(vectors[..., :2])
    with pytest.raises(srpr.SrprError, match="not the scenes that this model learned"):
        srpr.ancillary(result, data=scenes[:150])


def test_scenes_that_cannot_be_learned_or_scored_are_refused():
    scenes = squares()
    asks = [replace(scenes[:60], tasks=2 * (np.arange(60) % 2)), replace(scenes[60:], tasks=np.ones(60, int))]
    with pytest.raises(srpr.SrprError, match="no training scene asks: number 1"):
        srpr.Task("t", *asks)
    with pytest.raises(srpr.SrprError, match="all of one class"):
        srpr.Task("t", scenes[scenes.labels == 1])
    with pytest.raises(srpr.SrprError, match=r"\(20, 28, 3\) in training, but \(22, 28, 3\)"):
        srpr.Task("t", scenes, squares(height=22))
    with pytest.raises(srpr.SrprError, match="short name first"):
        srpr.Task(scenes)
    assert "90 scenes to train on, and 30 to test; 10 copies" in repr(srpr.Task("t", scenes[:100], scenes[90:]))


@pytest.mark.slow
def test_a_slot_encoder_pretrains_on_the_tasks_training_images_alone(tmp_path):
    train = squares()
    first, second = (
        run(tmp_path, srpr.Task("colour", train, squares(20, seed)), encoder="sa", recipe={"slots": 4, "slot_width": 8})
        for seed in (1, 2)
    )
    assert first.pretraining == second.pretraining and first.runs != second.runs
    assert first.pretraining.record["settings"]["data"] == slot_runs.images_fingerprint(train.images)
    assert first.slots.segment(train.images[:2]).slots.shape == (2, 4, 8)
    assert first.evaluate(squares(20, 1))["accuracy"] == first.metrics["accuracy"]


@pytest.mark.slow
def test_pretraining_resumes_is_stored_and_serves_an_experiment(tmp_path, interrupted):
    scenes = squares()
    options = {"slots": 3, "object_size": 6, "steps": 150, "kind": "paper"}
    unbroken = srpr.pretrain(scenes, out=tmp_path / "a", **options)
    assert unbroken.run.curve["loss"].iloc[-1] < unbroken.run.curve["loss"].iloc[0] / 2
    assert (unbroken.run.folder / "found.png").read_bytes().startswith(b"\x89PNG")

    with interrupted():
        srpr.pretrain(scenes.images, out=tmp_path / "b", **options)
    resumed = srpr.pretrain(scenes.images / 255, out=tmp_path / "b", **options)
    found = resumed.segment(scenes.images[:5])
    assert found.masks.shape == (5, 3, 20, 28) and (found.masks == unbroken.segment(scenes.images[:5]).masks).all()

    result = run(tmp_path / "c", srpr.Task("colour", scenes, squares(20, 1)), encoder=resumed, reasoner="slot_predinet")
    assert (result.slots.segment(scenes.images[:5]).slots == found.slots).all()
    assert (srpr.load(result.runs[0].folder).predict(scenes.images) == result.predict(scenes)).all()
    with pytest.raises(srpr.SrprError, match=r"read images of \(20, 28\), not \(36, 36\)"):
        srpr.Experiment(encoder=resumed)
    with pytest.raises(srpr.SrprError, match="what srpr.pretrain returned"):
        srpr.Experiment(encoder=resumed.model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slots": 0}, "slots 0"),
        ({"slots": 10**6}, "up to 64"),
        ({"steps": 0}, "steps 0"),
        ({"object_size": -1}, "object_size -1"),
        ({"object_size": 21}, "21 pixels does not fit"),
        ({"kind": "sprite"}, "kind 'sprite'"),
    ],
)
@pytest.mark.parametrize("kind", ["local", "paper"])
def test_bad_pretraining_is_refused_at_once(tmp_path, kind, options, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.pretrain(squares(), out=tmp_path, **{"kind": kind} | options)
    assert not list(tmp_path.iterdir())


def test_a_scenes_slots_do_not_depend_on_its_row():
    model = srpr.pretrained("relations_game")
    images = srpr.relations_game("row_matching", n=30).images
    order = np.random.default_rng(0).permutation(30)
    found = model.segment(images)
    np.testing.assert_allclose(model.segment(images[order] / 255).slots, found.slots[order], atol=1e-4)
    assert np.abs(model.segment(images, seed=1).slots - found.slots).max() > 0.1


def test_answers_do_not_depend_on_the_order_of_scenes(tmp_path):
    result = run(tmp_path, "between_columns", encoder="sa", reasoner="slot_predinet")
    test = srpr.relations_game("between_columns", n=20, split="test")
    np.testing.assert_allclose(result.examples(test[::-1]).inputs[::-1], result.examples(test).inputs, atol=1e-4)
    assert result.as_scored.evaluate(test)["accuracy"] == result.metrics["accuracy"]


def test_slots_say_when_they_cannot_redraw():
    model = srpr.pretrained("sort_of_clevr")
    images = srpr.sort_of_clevr(n=20).images
    with warnings.catch_warnings(action="error"):
        model.segment(images)
        srpr.pretrained("relations_game").segment(srpr.relations_game("row_matching", 20, objects="hexominoes").images)
    with pytest.warns(srpr.SrprWarning, match="cannot redraw.*srpr.pretrain"):
        model.segment(np.where(images.any(-1, keepdims=True), images, 255))
    with pytest.warns(srpr.SrprWarning, match="cannot redraw"):
        model.segment(images[..., ::-1])


def test_slots_that_cannot_redraw_their_own_pictures_warn_each_time(tmp_path):
    paths = [tmp_path / "flat" / f"{number:02}.png" for number in range(40)]
    paths[0].parent.mkdir()
    images = np.random.default_rng(0).integers(256, size=(40, 8, 8, 3), dtype=np.uint8)
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    folders = set()
    for source in (images, tmp_path / "flat", paths):  # the first trains, and the others find it
        with pytest.warns(srpr.SrprWarning, match="cannot redraw their own images"):
            folders.add(srpr.pretrain(source, kind="paper", steps=50, out=tmp_path).run.folder)
    assert len(folders) == 1


def test_a_result_too_large_to_hold_is_refused_at_once():
    images = np.broadcast_to(srpr.sort_of_clevr(n=1).images, (100_000, 75, 75, 3))
    with pytest.raises(srpr.SrprError, match="a part at a time"):
        srpr.pretrained("sort_of_clevr").segment(images)


@pytest.mark.parametrize(("objects", "slots", "found"), [(9, 9, True), (9, 4, False), (2, 4, True), (3, 12, True)])
def test_any_number_of_objects_and_of_slots(objects, slots, found):
    truth = np.arange(objects + 1, dtype=np.uint8).repeat(2).reshape(1, -1, 2)
    masks = np.moveaxis(np.eye(slots)[(slots - truth.astype(int)) % slots], -1, 1)
    assert all_found(truth, masks).tolist() == [found]
    assert by_owner(np.dstack([truth[0]] * 3), masks[0].argmax(0)).shape == (objects + 1, 2, 3)


@pytest.mark.slow
def test_a_folder_of_pictures_goes_to_a_test_accuracy(tmp_path):
    folder = AUTHORS / "kandinsky_closeby"
    if not folder.exists():
        pytest.skip(f"the sample pictures are not in {AUTHORS}")
    train, test = (srpr.load_scenes(folder / part, size=48) for part in ("train", "test"))
    result = run(tmp_path, srpr.Task("closeby", train=train, test=test))
    assert result.metrics["accuracy"] == 100 * (result.predict(test.images) == test.labels).mean()
    assert result.metrics["control_accuracy"] == 50


def test_a_between_file_is_not_scored_as_column_patterns(authors_files, monkeypatch):
    from srpr.reports.rows import AUTHORS_FILE, authors_column_patterns

    monkeypatch.setenv(AUTHORS_FILE, str(authors_files[0]))
    with pytest.raises(srpr.SrprError, match="not a 3task_col_patts file"):
        authors_column_patterns()
