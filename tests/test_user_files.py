"""The authors' file format as people really save it, and as it goes wrong."""

import tracemalloc
import zipfile

import numpy as np
import pytest

import srpr
from srpr.data.tasks import tasks_of, with_data
from srpr.data.user_data import Split

DATA = srpr.relations_game("column_patterns", n=30)
CLEAN = {"images": DATA.images.astype(np.int64), "labels": DATA.labels[:, None], "tasks": DATA.tasks[:, None]}
STAGES = ("between_columns", "column_patterns")


def saved(folder, save=np.savez, **changes):
    path = folder / "mes données (1).npz"
    save(path, **{key: value for key, value in (CLEAN | changes).items() if value is not None})
    return path


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"save": np.savez_compressed},
        {"images": DATA.images},
        {"images": DATA.images.astype(">i4")},
        {"images": np.asfortranarray(DATA.images)},
        {"images": DATA.images / np.float32(255)},
        {"images": DATA.images.astype(float)},
        {"labels": DATA.labels},
        {"labels": DATA.labels.astype(bool)},
        {"labels": np.eye(2)[DATA.labels]},
        {"tasks": np.eye(3)[DATA.tasks]},
    ],
)
def test_each_form_gives_the_same_scenes(tmp_path, monkeypatch, changes):
    monkeypatch.setattr("srpr.data.archives.PIECE_VALUES", 7 * 36 * 36 * 3)
    loaded = srpr.load_relations_game(saved(tmp_path, **changes))
    assert loaded.images.dtype == np.uint8 and np.array_equal(loaded.images, DATA.images)
    assert np.array_equal(loaded.labels, DATA.labels) and np.array_equal(loaded.tasks, DATA.tasks)
    assert np.array_equal(loaded.masks > 0, DATA.masks > 0)
    assert np.array_equal(np.sort(loaded.slots, axis=1), np.sort(DATA.slots, axis=1))


def test_tasks_are_optional(tmp_path):
    assert srpr.load_relations_game(saved(tmp_path, tasks=None)).tasks.tolist() == [0] * 30


@pytest.mark.parametrize("key", ["task", "Tasks", "task_ids"])
def test_a_key_that_would_not_be_used_is_refused(tmp_path, key):
    with pytest.raises(srpr.SrprError, match=f"mes données.*does not know: {key}.*tasks"):
        srpr.load_relations_game(saved(tmp_path, tasks=None, **{key: DATA.tasks}))


def test_dark_scenes_at_the_start_do_not_decide_the_range(tmp_path, monkeypatch):
    monkeypatch.setattr("srpr.data.archives.PIECE_VALUES", 1)
    images = DATA.images.astype(float)
    images[0] = images[0] > 0
    assert np.array_equal(srpr.load_relations_game(saved(tmp_path, images=images)).images, images)


def test_images_off_the_grid_load_without_ground_truth(tmp_path):
    path = saved(tmp_path, images=srpr.relations_game("free", n=30).images)
    assert srpr.load_relations_game(path).slots is None
    with pytest.raises(srpr.SrprError, match="no ground-truth slots"):
        srpr.run(srpr.Experiment(encoder="gt"), tmp_path, data=(path, None))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"images": None}, "no array named 'images'"),
        ({"images": DATA.images[:, :30]}, "shape"),
        ({"images": DATA.images[:0]}, "from 1 to"),
        ({"images": np.full(DATA.images.shape, np.nan)}, "NaN"),
        ({"images": CLEAN["images"] * 2}, "0..255"),
        ({"labels": DATA.labels[:-1]}, "30 scenes"),
        ({"labels": DATA.labels + 0.5}, "whole numbers"),
        ({"images": DATA.images / 100}, "floats that reach"),
        ({"images": (DATA.images > 0).astype(int)}, "all 0 or 1"),
        ({"labels": np.ones((30, 2))}, "one-hot"),
        ({"labels": DATA.labels.astype(object)}, "pickled"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, changes, cause):
    with pytest.raises(srpr.SrprError, match=f"mes données.*{cause}"):
        srpr.load_relations_game(saved(tmp_path, **changes))


def test_a_truncated_or_absent_file_is_named(tmp_path):
    path = saved(tmp_path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(srpr.SrprError, match="mes données.*damaged"):
        srpr.load_relations_game(path)
    with pytest.raises(srpr.SrprError, match="nothing.npz.*No such file"):
        srpr.load_relations_game(tmp_path / "nothing.npz")


def test_a_file_past_the_limit_is_refused_from_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("images.npy", "w") as stream:
        header = {"descr": "<i8", "fortran_order": False, "shape": (10**6 + 1, 36, 36, 3)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(srpr.SrprError, match="huge.npz.*1,000,000 scenes"):
        srpr.load_relations_game(tmp_path / "huge.npz")


def test_a_large_file_is_never_in_memory_at_its_own_width(tmp_path):
    rows = np.arange(20_000) % len(DATA)
    np.savez(tmp_path / "large.npz", images=CLEAN["images"][rows], labels=DATA.labels[rows])
    tracemalloc.start()
    loaded = srpr.load_relations_game(tmp_path / "large.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(loaded.images, DATA.images[rows]) and peak < (tmp_path / "large.npz").stat().st_size / 2


def test_a_fifth_is_held_out_and_copies_stay_together():
    data = srpr.relations_game("between", n=1000)[np.arange(2000) % 1000]
    given, generated = with_data(tasks_of(STAGES), {"between_columns": data})
    train, test = given.train, given.test
    assert generated.given is None and len(train) + len(test) == 2000 and 300 < len(test) < 500
    assert not {image.tobytes() for image in train.images} & {image.tobytes() for image in test.images}


def test_the_fingerprint_sees_one_changed_label():
    labels = DATA.labels.copy()
    labels[0] ^= 1
    changed = srpr.LabelledScenes(images=DATA.images, slots=DATA.slots, labels=labels, tasks=DATA.tasks)
    first, second, again = (Split(train, DATA) for train in (DATA, changed, DATA[:]))
    assert first.fingerprint == again.fingerprint != second.fingerprint


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (DATA, "two stages"),
        ({"between": DATA}, "between_columns, column_patterns"),
        ((DATA, srpr.sort_of_clevr(n=2)), "must be LabelledScenes"),
        ((DATA, DATA[:1]), "too few"),
        ((DATA, (DATA[DATA.tasks == 0], DATA[DATA.tasks > 0])), "no training scene"),
        ((DATA, (DATA[:20], DATA)), "Every training scene"),
    ],
)
def test_data_that_cannot_work_is_refused_before_training(tmp_path, data, cause):
    with pytest.raises(srpr.SrprError, match=cause):
        srpr.run(srpr.Experiment(profile="smoke"), out=tmp_path, data=data)
    assert not list(tmp_path.iterdir())
