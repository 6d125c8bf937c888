"""Scenes made from arrays as people have them."""

import time
import tracemalloc
from dataclasses import replace
from functools import partial

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import srpr
from srpr import LabelledScenes, SrprError
from srpr.checks.pixels import as_pixels
from srpr.core.clevr_scenes import SortOfClevr
from srpr.data.splits import checksums, held_out

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(256, size=(12, 5, 7, 3), dtype=np.uint8)
GREY = IMAGES[..., 0]
LABELS = np.arange(12) % 3
WORDS = np.array(["dog", "ant", "cat"])[LABELS]
VECTORS = RNG.standard_normal((12, 9, 4))


def series(values):
    return pd.Series(list(values), index=range(100, 100 - len(values), -1))


@pytest.mark.parametrize("holder", [jnp.asarray, np.ndarray.tolist, list, series])
def test_every_field_moves_when_scenes_are_cut(holder):
    fields = {"images": IMAGES, "masks": GREY, "slots": VECTORS, "labels": LABELS, "tasks": LABELS[::-1]}
    scenes = LabelledScenes(factors={"x": holder(VECTORS[..., 0])}, **{name: holder(a) for name, a in fields.items()})
    for rows in (slice(8), slice(8, None), np.array([7, 0, 3]), LABELS == 1):
        cut = scenes[rows]
        for name, array in fields.items():
            assert type(getattr(cut, name)) is np.ndarray
            np.testing.assert_allclose(getattr(cut, name), array[rows], rtol=1e-6)
        np.testing.assert_allclose(cut.factors["x"], VECTORS[rows, :, 0], rtol=1e-6)
    assert scenes[holder(np.array([5, 1]))].labels.tolist() == [2, 1]
    assert len(scenes[[]]) == 0


@pytest.mark.parametrize(
    "form",
    [
        IMAGES.astype(np.int64),
        IMAGES.astype(float),
        IMAGES / 255,
        IMAGES / 255 * (1 + 1e-6),
        (IMAGES / 255).astype(np.float16),
        np.concatenate([IMAGES, np.full((12, 5, 7, 1), 255, np.uint8)], axis=-1),
        [Image.fromarray(image) for image in IMAGES],
    ],
)
def test_each_form_gives_the_same_pixels(form):
    pixels = as_pixels(form)
    assert pixels.dtype == np.uint8 and np.array_equal(pixels, IMAGES)


def test_grey_and_booleans_become_colour():
    assert np.array_equal(as_pixels(GREY), np.stack([GREY] * 3, -1))
    assert np.array_equal(as_pixels(GREY[..., None]), as_pixels(GREY))
    assert np.array_equal(as_pixels(IMAGES > 99), np.where(IMAGES > 99, 255, 0))


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (IMAGES / 255 * 2, "floats that reach 2"),
        (IMAGES / 255 * 4, "floats that reach 4"),
        (IMAGES / 127.5 - 1, "run from -1 to 1"),
        (IMAGES % 2, "all 0 or 1"),
        (IMAGES.astype(int) % 2, "all 0 or 1"),
        (IMAGES.astype(np.uint16) * 257, "0..255"),
        (np.where(IMAGES == 7, np.nan, 0.5), "NaN"),
        (np.eye(4)[None, ..., None] * [0, 0, 0, 1], "Black ink"),
        (IMAGES[0], r"image\[None\]"),
        (np.moveaxis(IMAGES, -1, 1), "channels come first"),
        ([IMAGES[0], IMAGES[1, :3]], "same shape"),
        (IMAGES[:0], "no images"),
        ("pictures/", "an array or a list"),
        (np.broadcast_to(0.5, (2, 257, 10, 3)), "256 pixels a side"),
        (np.broadcast_to(0.5, (50_000, 256, 256, 3)), "8 GB"),
        (np.broadcast_to(0.5, (10**9, 8, 8, 3)), "1,000,000 scenes"),
    ],
)
def test_images_that_would_be_misread_are_refused(images, cause):
    with pytest.raises(SrprError, match=cause):
        as_pixels(images)


@pytest.mark.parametrize(
    ("labels", "numbers", "classes"),
    [
        (["dog", "ant", "dog"], [1, 0, 1], ("ant", "dog")),
        (pd.Series(["dog", "ant", "dog"], dtype="category"), [1, 0, 1], ("ant", "dog")),
        (np.array([b"dog", b"ant", b"dog"]), [1, 0, 1], ("ant", "dog")),
        ([True, False, True], [1, 0, 1], ("0", "1")),
        ([0, 0, 0], [0, 0, 0], ("0", "1")),
        ([3.0, 0.0, 1.0], [3, 0, 1], ("0", "1", "2", "3")),
        ([[1], [0], [1]], [1, 0, 1], ("0", "1")),
        (np.eye(3)[[1, 0, 1]], [1, 0, 1], ("0", "1", "2")),
        ([1, -1, 1], [1, 0, 1], ("-1", "1")),
        (["1,00", "0E+00", "2.000e+00"], [1, 0, 2], ("0", "1", "2")),
        (["10", "2", "0"], [10, 2, 0], tuple(map(str, range(11)))),
    ],
)
def test_labels_become_numbers_into_classes(labels, numbers, classes):
    scenes = LabelledScenes(images=IMAGES[:3], labels=labels)
    assert (scenes.labels.tolist(), scenes.classes, scenes.tasks.tolist()) == (numbers, classes, [0, 0, 0])
    again = replace(scenes, masks=None)
    assert (again.labels.tolist(), again.classes) == (numbers, classes)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"labels": LABELS[:5]}, "12 scenes, but the labels"),
        ({"labels": LABELS / 2}, "scene 1 is 0.5"),
        ({"labels": ["a"] * 11 + [None]}, "scene 11 is None"),
        ({"labels": ["a"] * 11 + [np.nan]}, "scene 11 is 'nan'"),
        ({"labels": pd.Series([1] * 11 + [None], dtype="Int64")}, "scene 11"),
        ({"labels": LABELS, "classes": ("no", "yes")}, "from 0 to 1"),
        ({"labels": WORDS, "classes": ("ant", "cat")}, "'dog' is not one of"),
        ({"tasks": -LABELS}, "tasks must be whole numbers"),
        ({"slots": np.where(np.arange(12)[:, None, None] == 4, np.nan, VECTORS)}, "NaN.*scene 4"),
        ({"slots": VECTORS[:, 0]}, "n, objects, features"),
        ({"slots": VECTORS[:5]}, "12 scenes, but the slots"),
        ({"masks": GREY[:, :2]}, "images' shape"),
        ({"images": None}, "need images, or slots"),
    ],
)
def test_a_bad_field_is_named(fields, cause):
    with pytest.raises(SrprError, match=cause):
        LabelledScenes(**({"images": IMAGES, "labels": LABELS} | fields))


@pytest.mark.parametrize(
    "labels",
    [
        ["cat", "dog", "Cat"],
        ["cat", "dog", "cat."],
        ["top left", "top", "top_left"],
        ["cat", "dog", "NA"],
        ["cat", "dog", "None"],
        ["0", "1", "01"],
        ["0", "1", "O"],
        ["0", "1", "-1"],
        [0, 1, -1],
        [0, 1, -100],
        [0, 1, 255],
    ],
    ids=str,
)
def test_a_label_that_looks_like_a_slip_is_refused_unless_it_is_named(labels):
    with pytest.raises(SrprError, match=f"scene 2 is '?{labels[2]}.*classes="):
        LabelledScenes(images=IMAGES[:3], labels=labels)
    meant = LabelledScenes(images=IMAGES[:3], labels=labels, classes=labels[::-1])
    assert meant.labels.tolist() == replace(meant, masks=None).labels.tolist() == [2, 1, 0]
    assert LabelledScenes(images=IMAGES[:2], labels=labels[:2], classes=labels[::-1]).labels.tolist() == [2, 1]


@pytest.mark.parametrize("generate", [partial(srpr.relations_game, "same"), srpr.sort_of_clevr, srpr.tetrominoes])
def test_a_generator_gives_test_scenes_unless_told_otherwise(generate):
    assert np.array_equal(generate(n=20).images, generate(n=20, split="test").images)


def test_no_default_scene_is_a_training_scene():
    trained_on = {image.tobytes() for image in srpr.relations_game("same", n=20_000, split="train").images}
    assert not any(image.tobytes() in trained_on for image in srpr.relations_game("same", n=2000).images)


def test_cutting_keeps_the_classes_and_copies_no_images():
    scenes = LabelledScenes(images=IMAGES, labels=WORDS)
    for other in (scenes[:1], replace(scenes[:1], tasks=[1])):
        assert other.classes == ("ant", "cat", "dog") and other.labels.tolist() == [2]
        assert np.shares_memory(other.images, IMAGES)


def test_bytes_are_not_read_through():
    images = np.broadcast_to(np.uint8(9), (40_000, 256, 256, 3))
    started = time.process_time()
    replace(LabelledScenes(images=images, labels=np.zeros(len(images), int)), masks=None)
    assert time.process_time() - started < 0.5


def test_converting_takes_little_more_memory_than_its_result():
    images = np.broadcast_to(0.5, (4000, 64, 64, 3))
    tracemalloc.start()
    pixels = as_pixels(images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * pixels.nbytes


def test_generated_scenes_take_new_labels():
    scenes = srpr.relations_game("between", n=12)
    assert replace(scenes, labels=LABELS).classes == ("0", "1", "2")
    assert replace(scenes, labels=WORDS).classes == ("ant", "cat", "dog")


def test_scenes_take_the_classes_of_others():
    test = LabelledScenes(images=IMAGES[:2], labels=["dog", "cat"]).with_classes(("ant", "cat", "dog"))
    assert (test.labels.tolist(), test.classes) == ([2, 1], ("ant", "cat", "dog"))
    assert test.with_classes(["dog", "cat"]).labels.tolist() == [0, 1]
    with pytest.raises(SrprError, match="'dog' is not one of: ant, cat"):
        test.with_classes(("ant", "cat"))


def test_vectors_need_no_images():
    scenes = LabelledScenes(slots=VECTORS, labels=WORDS)
    assert scenes.images is None and len(scenes) == 12
    assert repr(scenes[:5]) == "LabelledScenes(5 scenes of 9 vectors of 4 numbers)"
    many = LabelledScenes(slots=np.tile(RNG.random((500, 2, 2)), (2, 1, 1)), labels=np.zeros(1000))
    test = held_out(many)
    assert np.array_equal(test[:500], test[500:]) and test.mean() == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("fields", [{"images": IMAGES}, {"slots": VECTORS}])
def test_checksums_count_shared_scenes(fields):
    scenes = LabelledScenes(labels=LABELS, **fields)
    assert np.isin(checksums(scenes[5:]), checksums(scenes[:8])).tolist() == [True] * 3 + [False] * 4


def test_a_generator_refuses_too_many_scenes_at_once():
    with pytest.raises(SrprError, match="1,000,000 scenes"):
        srpr.relations_game("between", n=10**9)
    with pytest.raises(SrprError, match="8 GB"):
        srpr.sort_of_clevr(n=10**6)


def test_sort_of_clevr_checks_its_questions_and_answers():
    clevr = srpr.sort_of_clevr(n=3)
    listed = SortOfClevr(images=clevr.images, questions=jnp.asarray(clevr.questions), answers=clevr.answers.tolist())
    assert listed[1:].describe(0, 12) == clevr.describe(1, 12)
    for changes, cause in [
        ({"questions": clevr.questions[..., :11]}, "12 wide, not 11.*load_sort_of_clevr"),
        ({"questions": np.pad(clevr.questions, ((0, 0), (0, 0), (0, 6)))}, "12 wide, not 18"),
        ({"questions": clevr.questions * 0}, "one-hot"),
        ({"answers": clevr.answers + 10}, "from 0 to 9"),
        ({"answers": clevr.answers[:, :10]}, "questions' shape"),
    ]:
        with pytest.raises(SrprError, match=cause):
            replace(clevr, **changes)
