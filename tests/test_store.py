"""A finished run is loaded, an unfinished one resumes, and a bad file is never used silently."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

import srpr
from srpr.experiments import slots
from srpr.reports import tables
from srpr.settings import pretraining
from srpr.store import runs as store
from srpr.store.files import load_weights, save_weights
from srpr.store.runs import Checkpoints, Store

EXPERIMENT = srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke", recipe={"steps": 150})


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return srpr.run(EXPERIMENT, out=tmp_path_factory.mktemp("finished"))


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished.runs[0].folder.parent, tmp_path / "store")
    return Store(tmp_path / "store")


def interrupt_once(monkeypatch):
    """Stop at the second chunk, after a checkpoint. Returns the steps that get recorded."""
    steps, record = [], Checkpoints.record

    def record_then_stop(self, state, curve, total):
        record(self, state, curve, total)
        steps.append(curve[-1]["step"])
        if len(steps) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(store, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Checkpoints, "record", record_then_stop)
    return steps


def test_a_finished_run_is_loaded(finished, copy):
    before = files(copy.root)
    again = srpr.run(EXPERIMENT, out=copy.root.parent)
    assert again.metrics == finished.metrics and files(copy.root) == before


def test_predictions_give_the_recorded_accuracy(finished):
    test = srpr.relations_game("column_patterns", n=20, split="test")
    assert 100 * (finished.predict(test) == test.labels).mean() == pytest.approx(finished.metrics["accuracy"])
    with pytest.raises(srpr.SrprError, match="5 different tasks"):
        finished.predict(srpr.relations_game("row_patterns", n=20))


def test_an_interrupted_run_ends_as_an_unbroken_one(finished, tmp_path, monkeypatch):
    steps = interrupt_once(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        srpr.run(EXPERIMENT, out=tmp_path)
    assert Store(tmp_path / "store").at(EXPERIMENT.stage1()).progress() == (100, 150)
    resumed = srpr.run(EXPERIMENT, out=tmp_path)
    assert steps[:3] == [50, 100, 150] and resumed.curves.equals(finished.curves)
    jax.tree.map(np.testing.assert_array_equal, resumed.model, finished.model)


@pytest.mark.slow
def test_interrupted_pretraining_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    settings = pretraining("smoke", "relations_game", 0)
    settings = settings.changed(schedule=settings.schedule.changed(steps=150))
    unbroken = slots.slot_run("smoke", settings, Store(tmp_path / "unbroken"))
    steps = interrupt_once(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        slots.slot_run("smoke", settings, Store(tmp_path))
    resumed = slots.slot_run("smoke", settings, Store(tmp_path))
    assert steps == [50, 100, 150] and list(slots.snapshots(resumed)) == steps
    jax.tree.map(np.testing.assert_array_equal, slots.load_slots(resumed), slots.load_slots(unbroken))


def test_two_callers_train_a_run_once(tmp_path):
    calls = []

    def train(_journal):
        calls.append(1)
        return store.Outcome(np.ones(3), [{"step": 1}], {})

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: Store(tmp_path).fetch(EXPERIMENT.stage1(), train), range(4)))
    assert calls == [1] and all(run.finished for run in runs)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("weights.safetensors", lambda content: content[:-40]),
        ("weights.safetensors", lambda content: content[:-1] + bytes([content[-1] ^ 1])),
        ("run.json", lambda content: content[:50]),
        ("run.json", lambda content: b"[]"),
    ],
)
def test_a_damaged_file_is_named(copy, name, damage):
    path = copy.at(EXPERIMENT.stage1()).folder / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(srpr.SrprError, match=f"{name} is damaged"):
        srpr.run(EXPERIMENT, out=copy.root.parent)


def test_a_newer_store_is_refused(copy):
    (copy.root / "format").write_text(f"{store.FORMAT + 1}\n")
    with pytest.raises(srpr.SrprError, match="Upgrade srpr"):
        srpr.run(EXPERIMENT, out=copy.root.parent)


def test_weights_load_by_name_and_shape_and_settings(tmp_path):
    path, by_column = tmp_path / "weights.safetensors", np.asfortranarray(np.arange(6.0, dtype="f").reshape(2, 3))
    save_weights(path, {"a": by_column}, {"digest": "abc"})
    np.testing.assert_array_equal(load_weights(path, {"a": by_column}, "abc")[0]["a"], by_column)
    for like in ({"b": by_column}, {"a": by_column.T}):
        with pytest.raises(srpr.SrprError, match="another architecture: a is"):
            load_weights(path, like)
    with pytest.raises(srpr.SrprError, match="other settings"):
        load_weights(path, {"a": by_column}, "xyz")


def test_a_row_replaces_the_one_with_its_key(tmp_path):
    row = {"profile": "smoke", "scenes": "free", "settings": "0123456789e4", "fg_ari": 0.5}
    rows = [row | {"seed": seed} for seed in (1, 0)]
    tables.record(tmp_path, "segmentation", rows)
    tables.record(tmp_path, "segmentation", [rows[0] | {"fg_ari": 0.75}])
    assert tables.read(tmp_path / "segmentation.csv").to_dict("records") == [rows[1], rows[0] | {"fg_ari": 0.75}]
