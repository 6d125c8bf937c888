"""scripts/refresh.py, on a copy of the committed results."""

import shutil

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from scripts import refresh
from srpr.checks.errors import SrprError
from srpr.reports import tables
from srpr.store.places import REFERENCE


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(REFERENCE, tmp_path / "results")
    monkeypatch.setitem(tables.REFERENCE_FOLDERS, "cpu", tmp_path / "results")
    monkeypatch.setitem(tables.REFERENCE_FOLDERS, "faithful", tmp_path / "results" / "faithful")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def saved(path, sources):
    """A notebook whose cells have these ids and sources, and a stale output each."""
    cells = [new_code_cell("profile = out = 'mine'", metadata={"tags": ["parameters"]}, execution_count=1)]
    for count, (name, code) in enumerate(sources.items(), start=2):
        stale = new_output("execute_result", {"text/markdown": "stale"}, execution_count=count)
        cells.append(new_code_cell(code, id=name, execution_count=count, outputs=[stale]))
    nbformat.write(new_notebook(cells=cells), path)
    return path


def outputs_of(path):
    return {cell.id: cell.outputs[0] for cell in nbformat.read(path, as_version=4).cells if cell.outputs}


def test_the_committed_verdicts_are_fresh(checkout, capsys):
    before = contents(checkout)
    refresh.refresh(["claims"])
    assert contents(checkout) == before
    assert capsys.readouterr().out == ""


def test_new_rows_reach_the_verdicts(checkout):
    faithful = checkout / "results" / "faithful"
    tuned_rows = pd.read_csv(checkout / "results" / "table1.csv", dtype=str)
    tuned_rows.assign(profile="faithful").to_csv(faithful / "table1.csv", index=False)
    tables.reference("claims", "faithful").assign(verdict="fails").to_csv(faithful / "claims.csv", index=False)
    refresh.refresh(["claims"])

    first_claim = tables.reference("claims", "faithful").iloc[0]
    assert (
        first_claim[["effect", "verdict"]].tolist() == tables.reference("claims").loc[0, ["effect", "verdict"]].tolist()
    )
    assert first_claim["verdict"] != "fails"


def test_a_notebook_gets_the_outputs_of_its_default_parameters(tmp_path):
    path = saved(tmp_path / "mine.ipynb", {"read": "profile", "where": f"out == {str(tmp_path)!r}"})
    refresh.execute_again(path, tmp_path)
    assert outputs_of(path) == {
        "read": new_output("execute_result", {"text/plain": "'mine'"}, execution_count=2),
        "where": new_output("execute_result", {"text/plain": "True"}, execution_count=3),
    }


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("print('careful')", "'second' of mine.ipynb printed or warned:\ncareful"),
        ("import os; os.makedirs(f'{out}/store/new-seed0-hash')", "mine.ipynb trained new-seed0-hash. Ship that"),
    ],
)
def test_a_cell_that_prints_or_trains_leaves_its_notebook_as_it_was(tmp_path, code, message):
    path = saved(tmp_path / "mine.ipynb", {"first": "1", "second": code})
    before = path.read_bytes()
    with pytest.raises(SrprError, match=message):
        refresh.execute_again(path, tmp_path)
    assert path.read_bytes() == before
