"""scripts/refresh.py, on a copy of the committed results and pages."""

import shutil

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from scripts import refresh
from scripts.refresh import Passage
from srpr.errors import SrprError
from srpr.paper import tables
from srpr.store.places import REFERENCE

PAGE = "# One\n\nA first.\n\n## Two\n\nOther words.\n\nA second.\n\n| old |\n\n## Three\n\nThe third.\n"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("results", "docs"):
        shutil.copytree(REFERENCE.parent / folder, tmp_path / folder)
    shutil.copy(REFERENCE.parent / "README.md", tmp_path)
    monkeypatch.setattr(refresh, "CHECKOUT", tmp_path)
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


def test_the_committed_text_is_fresh(checkout, capsys):
    before = contents(checkout)
    refresh.refresh(["text"])
    assert contents(checkout) == before
    assert capsys.readouterr().out == ""


def test_new_rows_reach_the_verdicts_the_readme_and_the_manual(checkout):
    faithful = checkout / "results" / "faithful"
    tuned_rows = pd.read_csv(checkout / "results" / "table1.csv", dtype=str)
    tuned_rows.assign(profile="faithful").to_csv(faithful / "table1.csv", index=False)
    (faithful / "colour_questions.csv").unlink()
    tables.reference("claims", "faithful").assign(verdict="fails").to_csv(faithful / "claims.csv", index=False)
    refresh.refresh(["text"])

    first_claim = tables.reference("claims", "faithful").iloc[0]
    assert first_claim["effect"] == tables.reference("claims").at[0, "effect"]
    readme = " ".join((checkout / "README.md").read_text(encoding="utf-8").split())
    assert f"learned slots change transfer accuracy by {first_claim['effect']:+.1f} points" in readme
    assert "central claims we confirm 2, contradict none" in readme  # C1 from these rows, and C5 from the sweep
    assert "The `faithful` profile has all 35 cells, with 4 seeds each." in readme
    assert "Relations Game** | holds | holds |" in (checkout / "docs" / "beyond.md").read_text(encoding="utf-8")
    manual = (checkout / "docs" / "table1.md").read_text(encoding="utf-8")
    replication, tuned = [block for block in manual.split("\n\n") if "Non-relational | Relational |" in block]
    assert replication == tuned
    assert "have not been run yet" in manual
    assert "| shape questions |" not in manual


@pytest.mark.parametrize(("table", "under_it"), [(None, "| old |\n\n"), ("| new |", "| new |\n\n"), ("", "")])
def test_a_passage_replaces_its_own_block_alone(table, under_it):
    changed = refresh.with_passage(PAGE, Passage("page.md", "## Two", "A", "A new one.", table))
    assert changed == PAGE.replace("A second.\n\n| old |\n\n", f"A new one.\n\n{under_it}")


@pytest.mark.parametrize("heading", ["## Two", "## Four"])
def test_a_passage_is_not_looked_for_under_another_heading(heading):
    with pytest.raises(SrprError, match=f"page.md has nothing that starts with 'The' under '{heading}'"):
        refresh.with_passage(PAGE, Passage("page.md", heading, "The", "The new one."))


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
