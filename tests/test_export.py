"""An export holds a model's weights and records, nothing of a user's pictures, and never costs a user a file."""

import errno
import json
import os
import shutil

import numpy as np
import pytest

import srpr
from srpr.data.splits import checksums
from tests.test_local_slots import dots

TASK = srpr.Task("dots", dots(3, 0), dots(3, 1))
FILES = ["curve.csv", "run.json", "weights.safetensors"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    experiment = srpr.Experiment(encoder="local_sa", reasoner="pair_net", benchmark=TASK, profile="smoke")
    return srpr.run(experiment, tmp_path_factory.mktemp("out"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_holds_no_picture_and_predicts_the_same(result, tmp_path):
    assert list(result.pretraining.folder.glob("snapshot-*"))
    files = contents(result.export(tmp_path))
    assert sorted(path.name for path in files) == sorted(2 * FILES)
    traces = [*(image.tobytes() for image in TASK.train.images), *(each.tobytes() for each in checksums(TASK.train))]
    assert not any(trace in content for trace in traces for content in files.values())

    opened = srpr.load(tmp_path)
    np.testing.assert_array_equal(opened.probabilities(TASK.test), result.probabilities(TASK.test))
    with pytest.raises(srpr.SrprError, match="keeps no pictures"):
        opened.experiment.encoder.picture()
    with pytest.warns(srpr.SrprWarning, match="see that none is a test scene"):
        _ = opened.experiment.changed(benchmark=TASK).digest


def test_exporting_again_takes_the_pictures_out_of_a_folder_that_has_them(result, tmp_path):
    shutil.copytree(result.runs[0].folder, tmp_path / "old")
    shutil.copytree(result.pretraining.folder, tmp_path / "old" / "needed" / result.pretraining.folder.name)
    assert contents(result.export(tmp_path / "old")) == contents(result.export(tmp_path / "new"))


def test_exporting_again_mends_a_record_whose_notes_have_changed(result, tmp_path):
    before = contents(result.export(tmp_path))
    (tmp_path / "run.json").write_text(json.dumps(result.runs[0].record | {"seconds": 0.0}))
    assert contents(result.export(tmp_path)) == before


@pytest.mark.parametrize("written", range(6))
def test_one_that_met_a_full_disk_completes_and_keeps_a_users_files(result, tmp_path, monkeypatch, written):
    room = iter(range(written))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    folder = tmp_path / "model"
    with monkeypatch.context() as patch, pytest.raises(srpr.SrprError, match="No space left"):
        patch.setattr(os, "fsync", sync)
        result.export(folder)
    (folder / ".run.json.0123abcd.tmp").write_text("{")
    mine = [folder / "found.png", folder / ".notes.1.tmp"] if written else []
    for path in mine:
        path.write_text("mine")
    result.export(folder)
    for path in mine:
        assert path.read_text() == "mine"
        path.unlink()
    assert contents(folder) == contents(result.export(tmp_path / "whole"))


@pytest.mark.parametrize("name", ["notes.txt", "needed/notes.txt", *FILES])
def test_a_folder_with_other_files_is_refused_and_left_as_it_was(result, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(srpr.SrprError, match="in use"):
            result.export(target)
    assert list(contents(tmp_path).values()) == [b"mine"]
