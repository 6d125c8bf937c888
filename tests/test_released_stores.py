"""Whatever a release stored still opens, whole, and predicts as it did."""

import csv
import json
import re
import shutil
from functools import cache

import jax
import numpy as np
import pandas as pd
import pytest

import srpr
from srpr.reports import tables
from tests.released.cases import CASES, RELEASES
from tests.released.stores import unpacked

TOLERANCE = 0.02  # of the range of a probability over the scenes. Another processor adds in another order
LEAST_RANGE = 2e-4  # so that the tolerance is well above the rounding of the stored numbers
EVERY_CASE = [(release, name) for release, cases in CASES.items() for name in cases]
ON_OUR_PARTS = [(release, name) for release, name in EVERY_CASE if CASES[release][name].is_all_ours]
ABSOLUTE_PATH = re.compile(rb"/(tmp|home|work|root|usr|Users)/")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Given a release, its output folder and what is expected of its cases."""

    @cache
    def folder_of(release):
        out = tmp_path_factory.mktemp(release)
        return out, unpacked(release, out)

    return folder_of


@pytest.mark.parametrize(("release", "name"), EVERY_CASE)
def test_a_run_opens_and_predicts_as_it_did(released, release, name):
    out, cases = released(release)
    case = CASES[release][name]
    expected = cases[name]
    result = srpr.load(expected["folder"], *case.code(out))
    if release == RELEASES[0]:
        result = result.as_scored  # that release always drew Slot Attention's first slots by row
    assert result.metrics.items() >= expected["metrics"].items()
    assert expected["classes"] in (None, list(result.classes))
    assert result.stage1.curves["step"].iloc[-1] == result.stages[0].recipe.steps

    probabilities = np.array(expected["probabilities"])
    spread = np.ptp(probabilities, axis=0).max()
    assert spread > LEAST_RANGE
    np.testing.assert_allclose(result.probabilities(case.scenes()), probabilities, rtol=0, atol=TOLERANCE * spread)


@pytest.mark.parametrize(("release", "name"), ON_OUR_PARTS)
def test_an_experiment_on_our_own_parts_still_names_its_stored_run(released, release, name):
    _, cases = released(release)
    record = json.loads((cases[name]["folder"] / "run.json").read_text(encoding="utf-8"))
    assert CASES[release][name].experiment({}).digest == record["digest"]


@pytest.mark.parametrize("release", ["f28c92c", "8b5d429"])
def test_a_run_of_a_users_own_parts_keeps_its_name_and_its_score(released, release):
    out, cases = released(release)
    case = CASES[release]["own parts"]
    experiment = case.experiment(case.own(out))
    result = srpr.load(cases["own parts"]["folder"], *case.code(out)).stage1
    record = result.runs[0].record
    assert experiment.stage1().changed(code=record["settings"]["code"]).digest == record["digest"]
    test = srpr.relations_game(record["settings"]["task"], n=20, split="test")
    assert result.evaluate(test)["accuracy"] == record["metrics"]["accuracy"]
    if record["versions"]["jax"] == jax.__version__:  # another version may trace another program
        assert cases["own parts"]["folder"].name.endswith(experiment.digest)


def test_a_run_on_a_users_scenes_finds_them_as_they_were_split(released):
    out, cases = released("19a7322")
    result = srpr.load(cases["own scenes"]["folder"], CASES["19a7322"]["own scenes"].own(out)["benchmark"])
    task = result.last_task()
    assert f"{len(task.train)} to train on and {len(task.test)} to test" in result.sources[0]
    assert result.evaluate(task.test)["accuracy"] == result.metrics["accuracy"]
    assert srpr.ancillary(result).accuracy == pytest.approx(result.metrics["accuracy"], abs=0.01)


@pytest.mark.parametrize("release", RELEASES)
def test_every_run_is_listed(released, release):
    out, _ = released(release)
    assert set(srpr.list_runs(out)["folder"]) == {str(path.parent) for path in out.glob("store/*/run.json")}


def assert_same_cells(rows, path):
    """Compare a table with its file, as the standard library reads that."""
    with path.open(encoding="utf-8", newline="") as file:
        written = list(csv.DictReader(file))
    assert len(rows) == len(written) > 0, path.name
    for row, cells in zip(rows.to_dict("records"), written, strict=True):
        for column, text in cells.items():
            value = row[column]
            if not text:
                assert value == "" or pd.isna(value), (path.name, column)
            elif isinstance(value, str | bool):
                assert str(value) == text, (path.name, column)
            else:
                assert value == pytest.approx(float(text), rel=1e-5), (path.name, column)


@pytest.mark.parametrize("release", RELEASES)
def test_every_table_is_read_whole_and_takes_its_rows_again(released, release, tmp_path):
    out, _ = released(release)
    paths = [path for path in out.rglob("*.csv") if path.name != "curve.csv"]
    theirs = [path for path in paths if path.parent == out or path.stem in tables.KEYS]
    assert {"table1", "curves", "sweeps", "slots", "claims"} <= {path.stem for path in theirs}
    for number, path in enumerate(theirs):
        copy = tmp_path / str(number) / path.name
        copy.parent.mkdir()
        shutil.copy(path, copy)
        rows = tables.read(copy)
        assert_same_cells(rows, path)
        tables.merge(copy, rows)
        assert len(tables.read(copy)) == len(rows), path.name


@pytest.mark.parametrize("release", RELEASES)
def test_the_files_name_no_folder_of_the_machine_that_wrote_them(release, tmp_path):
    unpacked(release, tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and ABSOLUTE_PATH.search(path.read_bytes())]
