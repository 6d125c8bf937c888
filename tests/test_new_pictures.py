"""A trained model reads new files as it read its training files: after `run`, after `load` and after `export`."""

import json
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import srpr
from srpr import LabelledScenes, SrprError, Task, load_scenes

SIDE = 36
N = 20
WHITE = (255, 255, 255)
LABELS = np.arange(N) % 2
CLASSES = ("blue", "red")


def drawings(height=SIDE, width=SIDE, seed=0, n=N):
    """Transparent pictures, each with one square in the colour of its class, and a green one."""
    rng = np.random.default_rng(seed)
    images = np.zeros((n, height, width, 4), np.uint8)
    box = min(height, width) // 5
    for row, image in enumerate(images):
        for top, colour in ((1, (200, 0, 0) if row % 2 else (0, 0, 200)), (height // 2, (0, 150, 0))):
            y, x = top + rng.integers(height // 2 - box - 2), 1 + rng.integers(width - box - 2)
            image[y : y + box, x : x + box] = (*colour, 255)
    return images


def on(colour, images):
    return np.where(images[..., 3:] > 0, images[..., :3], colour).astype(np.uint8)


def saved(folder, images, classes=CLASSES):
    """In class folders, or flat without `classes`. Gives the paths in the images' order."""
    paths = [folder / (classes[row % 2] if classes else "") / f"{row:02}.png" for row in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


@pytest.fixture
def train(tmp_path):
    def run(benchmark, encoder="cnn", **options):
        tasks = benchmark if isinstance(benchmark, Task | tuple | str) else Task("mine", benchmark)
        experiment = srpr.Experiment(encoder=encoder, benchmark=tasks, profile="smoke")
        return srpr.run(experiment, out=tmp_path / "out", **options)

    return run


@pytest.fixture
def forms(tmp_path):
    """A result as it is, as its folder opens, and as its export opens."""
    numbers = count()

    def of(result):
        exported = result.export(tmp_path / f"export-{next(numbers)}")
        return result, srpr.load(result.runs[-1].folder), srpr.load(exported)

    return of


def assert_reads_as(result, data, images):
    assert np.array_equal(result.probabilities(data), result.probabilities(images))


def test_transparent_files_get_the_trainings_background_in_whatever_holds_them(tmp_path, train, forms):
    paths = saved(tmp_path / "set", drawings())
    result = train(load_scenes(tmp_path / "set", background="white"))
    white = on(WHITE, drawings())
    assert not np.allclose(result.probabilities(white), result.probabilities(on(0, drawings())))
    for form in forms(result):
        pictures = [Image.fromarray(image) for image in drawings()]
        series = pd.Series(map(str, paths), index=range(7, 7 + N))
        for data in (paths, iter(paths), series, pictures, drawings(), list(zip(pictures, LABELS, strict=True))):
            assert_reads_as(form, data, white)
        assert sorted(form.predict((tmp_path / "set").glob("*/*.png"))) == sorted(form.predict(white))
        assert np.array_equal(form.examples(tmp_path / "set").inputs, np.concatenate([white[::2], white[1::2]]))
        with pytest.raises(SrprError, match=r"laid on black.*background=\(255, 255, 255\)"):
            form.predict(load_scenes(paths))
    assert str(tmp_path) not in (tmp_path / "export-0" / "run.json").read_text()


def test_a_model_of_opaque_pictures_lays_new_ones_on_their_plain_background_or_refuses(tmp_path, train, forms):
    paths = saved(tmp_path / "new", drawings(seed=1))
    grey = (200, 200, 200)
    for form in forms(train(LabelledScenes(images=on(grey, drawings()), labels=LABELS))):
        assert_reads_as(form, paths, on(grey, drawings(seed=1)))
    noise = np.random.default_rng(0).integers(256, size=(N, SIDE, SIDE, 3))
    with pytest.raises(SrprError, match="00.png is transparent.*no plain background.*background="):
        train(LabelledScenes(images=noise, labels=LABELS)).predict(paths)


def test_other_proportions_are_refused_unless_the_training_had_a_frame(tmp_path, train, forms):
    saved(tmp_path / "set", on(WHITE, drawings()))
    wide = saved(tmp_path / "wide", on(WHITE, drawings(SIDE, 48)))
    large = saved(tmp_path / "large", on(WHITE, drawings(72, 72)))
    for form in forms(train(tmp_path / "set")):
        assert_reads_as(form, large, load_scenes(large, size=SIDE).images)
        with pytest.raises(SrprError, match=r"00.png is 36×48.*size=\(36, 36\)"):
            form.predict(wide)
    for form in forms(train(load_scenes(tmp_path / "set", size=(SIDE, SIDE)))):
        assert_reads_as(form, wide, load_scenes(wide, size=(SIDE, SIDE), background="white").images)


def test_a_side_that_was_rounded_gets_no_black_column(tmp_path, train, forms):
    saved(tmp_path / "set", on(WHITE, drawings(128, 85)))
    scenes = load_scenes(tmp_path / "set", size=64)
    for form in forms(train(scenes)):
        assert np.array_equal(form.examples(tmp_path / "set").inputs, scenes.images)


@pytest.mark.parametrize("times", [1, 2])
def test_objects_in_a_wider_canvas_keep_their_scale(tmp_path, train, forms, times):
    saved(tmp_path / "set", on(WHITE, drawings(times * SIDE, times * SIDE)))
    result = train(load_scenes(tmp_path / "set", size=SIDE if times > 1 else None), "components")
    wide = saved(tmp_path / "wide", on(WHITE, drawings(times * SIDE, times * 54, seed=1)))
    arrays = load_scenes(wide, size=54).images
    for form in forms(result):
        assert_reads_as(form, wide, arrays)
    assert np.array_equal(result.segment(wide).places, result.slots.segment(arrays).places)


def test_a_folder_with_a_validation_split_is_scored_on_that(tmp_path, train, forms):
    saved(tmp_path / "set/train", on(WHITE, drawings()))
    held_out = on(WHITE, drawings(seed=1, n=7))
    saved(tmp_path / "set/val", held_out)
    result = train(tmp_path / "set")
    expected = round(100 * np.mean(result.predict(held_out) == LABELS[:7]), 2)
    for form in forms(result):
        assert form.evaluate(tmp_path / "set")["accuracy"] == result.metrics["accuracy"] == expected


def test_classes_that_were_said_to_be_meant_are_meant_in_new_folders(tmp_path, train, forms):
    paths = saved(tmp_path / "set", on(WHITE, drawings()), classes=("some", "none"))
    scenes = load_scenes(tmp_path / "set", classes=("some", "none"))
    for form in forms(train(scenes)):
        assert_reads_as(form, tmp_path / "set", scenes.images)
        assert_reads_as(form, paths[0].parent, scenes.images[N // 2 :])
        assert form.evaluate(tmp_path / "set") == form.evaluate(scenes)


def test_a_strips_panels_are_numbered_as_they_lie(tmp_path, train, forms):
    panels = on(WHITE, drawings(n=4 * N)).reshape(N, 4, SIDE, SIDE, 3)
    paths = saved(tmp_path / "set", [np.hstack(row) for row in panels], classes=None)
    (tmp_path / "set/labels.csv").write_text("".join(f"{path.name},{row % 4}\n" for row, path in enumerate(paths)))
    eight = saved(tmp_path / "eight", [np.hstack([*panels[0], *panels[1]])], classes=None)
    for size in (None, (SIDE, SIDE)):
        scenes = load_scenes(tmp_path / "set", size, panels=4)
        for form in forms(train(scenes)):
            assert_reads_as(form, tmp_path / "set", panels)
            assert form.evaluate(tmp_path / "set") == form.evaluate(scenes)
            with pytest.raises(SrprError, match="Cut into 4, its panels are 36×72.*panels=4"):
                form.predict(eight)
    assert form.probabilities(load_scenes(eight, panels=8)).shape == (1, 8)


def test_each_stage_keeps_its_own_preprocessing_through_slices(tmp_path, train, forms):
    first = saved(tmp_path / "first", drawings())
    second = saved(tmp_path / "second", drawings(72, 72, seed=1))
    tasks = (
        Task("first", load_scenes(tmp_path / "first", background="white")[np.arange(N) > 0]),
        Task("second", load_scenes(tmp_path / "second", SIDE, "yellow")[1:].with_classes(CLASSES[::-1])),
    )
    for form in forms(train(tasks)):
        assert_reads_as(form.stage1, first, on(WHITE, drawings()))
        assert_reads_as(form, second, load_scenes(second, SIDE, "yellow").images)


def test_a_tasks_test_path_is_read_as_its_training_scenes_were(tmp_path):
    saved(tmp_path / "train", drawings(72, 72))
    saved(tmp_path / "test", drawings(72, 72, seed=1))
    scenes = load_scenes(tmp_path / "train", SIDE, "white")
    task = Task("mine", scenes, tmp_path / "test", more_tests={"again": tmp_path / "test"})
    expected = load_scenes(tmp_path / "test", SIDE, "white").images
    assert np.array_equal(task.test.images, expected) and np.array_equal(task.more_tests["again"].images, expected)
    with pytest.raises(SrprError, match="laid on black"):
        Task("mine", scenes, load_scenes(tmp_path / "test", SIDE))


def test_two_readings_that_give_one_run_each_keep_their_own(tmp_path, train, forms):
    strips = [np.hstack(row) for row in on(WHITE, drawings(n=4 * N)).reshape(N, 4, SIDE, SIDE, 3)]
    paths = saved(tmp_path / "set", strips, classes=None)
    (tmp_path / "a.csv").write_text("".join(f"set/{path.name},3\n" for path in paths))
    by_argument = train(load_scenes(tmp_path / "set", panels=4, answer="last"))
    by_table = train(load_scenes(tmp_path / "a.csv", panels=4))
    assert by_argument.runs == by_table.runs
    for form in forms(by_table):
        with pytest.raises(SrprError, match="no labels"):
            form.evaluate(tmp_path / "set")
    for form in forms(by_argument)[::2]:
        assert form.evaluate(tmp_path / "set") == by_table.evaluate(tmp_path / "a.csv")


def test_a_run_without_the_record_fits_files_in_a_black_frame(tmp_path, train):
    saved(tmp_path / "set", on(WHITE, drawings()))
    folder = train(tmp_path / "set").runs[0].folder
    record = json.loads((folder / "run.json").read_text())
    record["shapes"]["preprocessing"]["size"] = "large"
    (folder / "run.json").write_text(json.dumps(record))
    wide = saved(tmp_path / "wide", drawings(SIDE, 48))
    with pytest.raises(SrprError, match="run.json is damaged"):
        srpr.load(folder).predict(wide)
    del record["shapes"]["preprocessing"]
    (folder / "run.json").write_text(json.dumps(record))
    assert_reads_as(srpr.load(folder), wide, load_scenes(wide, size=(SIDE, SIDE)).images)


@pytest.mark.slow
def test_pretrained_slots_read_files_as_they_did_in_pretraining(tmp_path):
    paths = saved(tmp_path / "set", drawings(72, 72))
    slots = srpr.pretrain(load_scenes(paths, SIDE, "white"), steps=2, out=tmp_path / "out")
    expected = slots.segment(load_scenes(paths[:3], SIDE, "white").images)
    assert np.array_equal(slots.segment(paths[:3]).reconstruction, expected.reconstruction)


KINDS = {  # a suffix, and the mode in which it is saved
    "png": ("RGBA", "LA", "P", "RGB", "L"),
    "jpg": ("RGB", "CMYK", "L"),
    "tif": ("RGBA", "CMYK"),
    "gif": ("P",),
    "webp": ("RGBA",),
    "bmp": ("RGB",),
}


def drawn_case(rng, folder):
    """Training files of some kind and layout, and arguments for `load_scenes` that bring them to one size."""

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    size, shapes = one_of(
        (None, [(SIDE, SIDE)]),
        (SIDE, [(50, 50)]),
        (SIDE, [(50, 50), (81, 80)]),
        ((SIDE, SIDE), [(40, 64)]),
        ((SIDE, SIDE), [(40, 64), (70, 45), (SIDE, SIDE)]),
    )
    options = {"size": size, "background": one_of(None, "white", (90, 90, 0))}
    layout = one_of("folders", "table", "archive", "strips")
    if layout == "archive":
        folder.mkdir()
        np.savez(folder / "a.npz", images=drawings(*shapes[0]) / one_of(1, 255), labels=LABELS)
        return folder / "a.npz", options
    suffix = one_of(*KINDS)
    mode = one_of(*KINDS[suffix])
    exif = Image.Exif()
    exif[0x0112] = one_of(1, 3) if layout == "strips" else one_of(1, 3, 6)
    rows = []
    for row in range(N):
        images = drawings(*shapes[row % len(shapes)], seed=row, n=4)
        images[..., :3] |= 64  # so that no ink is black in grey
        path = folder / ("" if layout == "strips" else ("none", "some")[row % 2]) / f"{row}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.hstack(images) if layout == "strips" else images[row % 2]).convert(mode).save(
            path, exif=exif
        )
        rows.append(f"{path.relative_to(folder)};{row};{('нет', 'да')[row % 2]}\n")
    if layout == "table":
        (folder / "a.csv").write_text("".join(["файл;вес;класс\n", *rows]), encoding="cp1251")
        return folder / "a.csv", options | {"columns": ("файл", "класс"), "encoding": "cp1251"}
    return folder, options | ({"panels": 4, "answer": "last"} if layout == "strips" else {"classes": ("some", "none")})


@pytest.mark.parametrize("seed", range(16))
def test_a_training_file_gives_the_same_logits_by_path_as_in_training(tmp_path, train, forms, seed):
    path, options = drawn_case(np.random.default_rng(seed), tmp_path / "set")
    scenes = load_scenes(path, **options)
    result = train(scenes)
    in_training = result.probabilities(scenes)
    assert np.ptp(in_training, axis=0).max() > 1e-4
    for form in forms(result):
        assert np.array_equal(form.examples(path).inputs, result.examples(scenes).inputs)
        assert form.evaluate(path) == result.evaluate(scenes)
        for source in [path] if scenes.files is None else [path, scenes.files]:
            by_path = form.probabilities(source)
            if scenes.panels:  # training shuffled them
                assert np.allclose(by_path[:, -1], in_training[np.arange(N), scenes.labels], atol=1e-5)
            else:
                assert np.array_equal(by_path, in_training)


@pytest.mark.parametrize("given", [np.asarray, lambda images: [Image.fromarray(image) for image in images]])
def test_white_arrays_with_a_transparent_corner_are_predicted_as_they_were_trained_on(train, forms, given):
    images = np.concatenate([on(WHITE, drawings()), np.full((N, SIDE, SIDE, 1), 255, np.uint8)], axis=-1)
    images[:, -8:, -8:, 3] = 0
    result = train(LabelledScenes(images=given(images), labels=LABELS))
    expected = result.probabilities(on((0, 0, 0), images))
    for form in forms(result):
        np.testing.assert_array_equal(form.probabilities(given(images)), expected)
