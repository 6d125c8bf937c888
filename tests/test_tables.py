"""Users' text stays text in a CSV and in LaTeX, and a shipped run stays marked."""

import csv
import shutil
import subprocess

import pandas as pd
import pytest

import srpr
from srpr.reports import tables
from srpr.store.tables import Layout, merge_rows, read_table

ODD_NAMES = ["=1+1", "+x", "-x", "@x", "'=1+1", "'tis", "1.1", "1.10", "1", "1.0", "007", "NA", "True", "a;b|c"]
RUNS = pd.DataFrame({"task": list("aabb"), "seed": [0, 1, 0, 1], "accuracy": [50.0, 60, 70, 80]})


@pytest.mark.parametrize("column", ["benchmark", "version"])
def test_each_name_keeps_its_row_and_reads_back_the_same(tmp_path, column):
    layout = Layout((column,))
    for _ in range(2):
        for score, name in enumerate(ODD_NAMES):
            merge_rows(tmp_path / "a.csv", pd.DataFrame([{column: name, "=score": -score}]), layout)
    table = read_table(tmp_path / "a.csv", layout)
    assert dict(table.values.tolist()) == {name: -score for score, name in enumerate(ODD_NAMES)}
    assert list(table) == [column, "=score"]
    heading, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert not any(cell.startswith(tuple("=+-@")) for cell in [*heading, *(row[0] for row in rows)])


def test_a_task_that_is_named_as_a_number_is_text(tmp_path):
    merge_rows(tmp_path / "a.csv", pd.DataFrame({"benchmark": ["1.1", "1.10"]}), Layout())
    assert read_table(tmp_path / "a.csv", Layout())["benchmark"].tolist() == ["1.1", "1.10"]


def test_a_table_with_unmarked_names_opens_and_its_rows_are_replaced(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("benchmark,score\n=1+1,1\n=2,2\n1.10,3\n")
    merge_rows(path, pd.DataFrame({"benchmark": ["=1+1", "1.10"], "score": [4, 5]}), Layout(("benchmark",)))
    assert path.read_text().splitlines() == ["benchmark,score", "'1.10,5", "'=1+1,4", "'=2,2"]


def test_a_key_that_the_file_lacks_is_its_default_text(tmp_path):
    (tmp_path / "a.csv").write_text("seed\n0\n")
    assert read_table(tmp_path / "a.csv", Layout(("seed", "code"), {"code": ""}))["code"].tolist() == [""]


def test_other_separators_within_cells_divide_nothing(tmp_path):
    for rows in (pd.DataFrame({"note": ["a;b", "64,64"]}), pd.DataFrame({"P(a|b)": ["a|b;c"], "n": [1]})):
        path = tmp_path / f"{rows.shape[1]}.csv"
        merge_rows(path, rows, Layout())
        assert read_table(path, Layout()).values.tolist() == rows.values.tolist()


def test_a_shipped_run_stays_marked():
    means = srpr.summary(RUNS.assign(shipped_run=[None, None, True, False]), by="task")
    assert means["shipped_run"].tolist() == [False, True]
    lines = srpr.to_latex(means).splitlines()
    assert [r"\dag" in line for line in lines if line.startswith(("a &", "b &"))] == [False, True]
    assert "ship with srpr" in lines[-2] and "{lrrr}" in lines[0]
    assert "ship" not in srpr.to_latex(srpr.summary(RUNS.assign(shipped_run=False), by="task"))


@pytest.mark.parametrize(
    ("name", "typeset"),
    [
        ("β≥2", r"$\beta$$\geq$2"),
        ("λ Λ", r"$\lambda$ $\Lambda$"),
        ("R²", r"R\textsuperscript{2}"),
        ("carre\u0301", "carré"),
        ("猫", r"\texttt{U+732B}"),
    ],
)
def test_latex_gets_only_what_it_can_typeset(name, typeset):
    assert f"\n{typeset} & " in srpr.to_latex(srpr.summary(RUNS.assign(task=name), by="task"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")
def test_any_character_compiles(tmp_path):
    codes = [*range(0x500), *range(0x2000, 0x2300), 0x732B, 0x1F600]
    names = ["".join(map(chr, codes[start : start + 40])) for start in range(0, len(codes), 40)]
    runs = pd.DataFrame({"task": names, "seed": 0, "accuracy": 50.0, "shipped_run": True})
    page = r"\documentclass{article}\begin{document}" + srpr.to_latex(srpr.summary(runs, "task")) + r"\end{document}"
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "page.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_a_table_of_results_that_a_spreadsheet_saved_in_windows_1252_opens(tmp_path):
    rows = tables.reference("table1")[:2].assign(note="déjà vu ± 1")
    rows.to_csv(tmp_path / "table1.csv", index=False, encoding="cp1252")
    assert tables.read(tmp_path / "table1.csv")["note"].tolist() == ["déjà vu ± 1"] * 2
