"""scripts/publish.py, on a copy of the committed results."""

import shutil

import pandas as pd
import pytest

from scripts import publish
from srpr.checks.errors import SrprError
from srpr.experiments.shipped import TRAINED
from srpr.reports import tables
from srpr.settings import pretraining
from srpr.store.files import write
from srpr.store.places import REFERENCE
from srpr.store.runs import Run, Store

CELL = {"encoder": "cnn", "reasoner": "predinet", "benchmark": "bc_cp", "seed": 0}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    (root / "results").mkdir(parents=True)
    for name in ("table1.csv", "claims.csv"):
        shutil.copy(REFERENCE / name, root / "results")
    monkeypatch.setattr(tables, "REFERENCE_FOLDERS", {"cpu": root / "results", "faithful": root / "results/faithful"})
    monkeypatch.setattr(publish, "SHIPPED", Store(root / "weights"))
    return root


def record(out, profile, **values):
    tables.record(out, "table1", [CELL | {"profile": profile, "accuracy": 50.0} | values])


def test_faithful_rows_go_to_their_own_folder_in_parts(checkout, tmp_path):
    before = {path: path.read_bytes() for path in checkout.glob("results/*.csv")}
    record(tmp_path / "first", "faithful")
    record(tmp_path / "first", "smoke")
    tables.record(tmp_path / "first", "claims", [{"number": 1, "profile": "cpu"}, {"number": 2, "profile": "faithful"}])
    tables.record(tmp_path / "first", "mine", [{"profile": "faithful"}])
    tables.record(tmp_path / "first", "shortcuts", [{"profile": "faithful", "task": "occurs", "cue": "colour"}])
    record(tmp_path / "second", "faithful", seed=1)
    publish.publish(tmp_path / "first")
    publish.publish(tmp_path / "second")
    rows = tables.reference("table1", "faithful")
    assert rows[["profile", "seed"]].values.tolist() == [["faithful", 0], ["faithful", 1]]
    assert tables.reference("claims", "faithful")["number"].tolist() == [2]
    assert tables.reference_names("faithful") == ["claims", "table1"]
    assert tables.reference("shortcuts").to_dict("records") == [{"task": "occurs", "cue": "colour"}]
    assert before == {path: path.read_bytes() for path in before}


def test_a_curve_of_another_length_replaces_all_of_the_committed_one(checkout, tmp_path):
    run = {"profile": "faithful", "encoder": "cnn", "reasoner": "predinet", "task": "between_columns", "accuracy": 50}
    first = [run | {"seed": seed, "step": step} for seed in (0, 1) for step in (4, 8)]
    second = [run | {"seed": 0, "step": step} for step in (3, 6)]
    for name, rows in (("first", first), ("second", second)):
        tables.record(tmp_path / name, "curves", rows)
        publish.publish(tmp_path / name)
    points = tables.reference("curves", "faithful")[["seed", "step"]]
    assert points.values.tolist() == [[0, 3], [0, 6], [1, 4], [1, 8]]


def test_a_variant_joins_the_committed_rows_and_replaces_none(checkout, tmp_path):
    before = tables.reference("table1")
    record(tmp_path, "cpu", variant="steps=4", settings="0123456789ab")
    publish.publish(tmp_path)
    after = tables.reference("table1")
    pd.testing.assert_frame_equal(tables.plain(after).reset_index(drop=True), before, check_like=True)
    assert after.loc[after["variant"] == "steps=4", "accuracy"].tolist() == [50]


def test_finished_small_slots_join_the_shipped_ones_and_replace_none(checkout, tmp_path):
    record(tmp_path, "faithful")
    store = Store(tmp_path / "store")
    small = pretraining("faithful", "relations_game", 0)
    sprites = pretraining("cpu", "relations_game", 0)
    released = pretraining("faithful", "sort_of_clevr", 0)
    for settings in (small, sprites, released, pretraining("faithful", "relations_game", 0, "big")):
        write(store.at(settings).folder / "run.json", "new")
    write(store.at(pretraining("faithful", "relations_game", 1)).folder / "progress.json", "[1, 2]")
    older = Run(publish.SHIPPED.root / f"{small.label}-0123456789ab")
    committed = dict.fromkeys([older, publish.SHIPPED.at(sprites), publish.SHIPPED.at(released)], "committed")
    for run, text in committed.items():
        write(run.folder / "run.json", text)
    publish.publish(tmp_path)
    shipped = {run: (run.folder / "run.json").read_text() for run in publish.SHIPPED.runs()}
    assert shipped == {publish.SHIPPED.at(small): "new"} | committed


@pytest.mark.parametrize("profiles", [(), ("quick",), ("cpu", "faithful")])
def test_a_folder_of_no_clear_profile_is_refused(checkout, tmp_path, profiles):
    for profile in profiles:
        record(tmp_path, profile)
    with pytest.raises(SrprError, match="rows of one profile"):
        publish.publish(tmp_path)


def test_only_a_whole_quick_store_is_shipped_and_its_runs_are_marked(tmp_path):
    store = Store(tmp_path / "store")
    trained = Store(tmp_path / "trained")
    write(trained.root / "older-seed0-0123456789ab" / "run.json", "{}")
    with pytest.raises(SrprError, match="lacks .*Train all of quick"):
        publish.publish_runs(store, trained)
    assert len(trained.runs()) == 1

    for run in TRAINED.runs():
        run.copy_to(store.root / run.folder.name, shipped=False)
    publish.publish_runs(store, trained)
    assert [run.record for run in trained.runs()] == [run.record for run in TRAINED.runs()]
