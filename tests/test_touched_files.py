"""Tables and stores that a person has touched give the clean rows, or are refused by name before any job starts."""

import errno
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

import srpr
from srpr.jobs.cli import main
from srpr.reports import tables
from srpr.reports.claims import by_seed
from srpr.reports.table1 import summarise
from srpr.store.places import REFERENCE
from srpr.store.runs import Store
from tests.notebook_stubs import write_notebook
from tests.released.stores import unpacked

RESAVED = Path(__file__).parents[2] / "shared" / "data" / "resaved"
CLEAN = """profile,seed,encoder,reasoner,benchmark,settings,accuracy
cpu,0,gt,predinet,bc_cp,0123456789e1,87.98
cpu,1,gt,predinet,bc_cp,00000000000a,90.5
"""
HEADER, _, BODY = CLEAN.partition("\n")
NEW = {"profile": "cpu", "seed": 2, "encoder": "gt", "reasoner": "predinet", "benchmark": "bc_cp", "accuracy": 1.5}
HARMLESS = {
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "trailing commas": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty rows and columns": ",,\n" + CLEAN.replace("\n", ",,\n\n"),
    "padding": CLEAN.replace(",", " , "),
    "capitals in the header": HEADER.title() + "\n" + BODY,
    "seeds with decimals": CLEAN.replace(",gt", ".00,gt"),
    "rows pasted twice": CLEAN + BODY,
}
HARMFUL = {
    "line 3 has 'seed' in a column that line 1 does not name": "My results\n\n" + CLEAN,
    "its first line should name the columns": BODY,
    "line 2 has '87,98' as its accuracy": CLEAN.replace("87.98", '"87,98"'),
    "line 3 has '90.5%' as its accuracy": CLEAN.replace("90.5", "90.5%"),
    "line 3 has 'n/a' as its accuracy": CLEAN.replace("90.5", "n/a"),
    "line 2 has '98' in a column": CLEAN.replace("87.98", "87,98"),
    "decimal mark is unclear": CLEAN.replace(",", ";").replace("87.98", "1,234"),
    "line 2 has 'GT ' as its encoder": CLEAN.replace("0,gt", "0,GT "),
    "line 2 has 'CPU' as its profile": CLEAN.replace("cpu", "CPU"),
    "line 2 has 'cpu.' as its profile, which srpr spells 'cpu'": CLEAN.replace("cpu", "cpu."),
    "line 2 has 'ｇｔ' as its encoder, which srpr spells 'gt'": CLEAN.replace("gt", "ｇｔ"),
    "line 3 has 'Mine.' as its reasoner": CLEAN.replace("predinet", "Mine", 1).replace("predinet", "Mine."),
    "line 3 has '１' as its seed": CLEAN.replace("cpu,1", "cpu,１"),
    "line 3 has 'n/a' as its seed": CLEAN.replace("cpu,1", "cpu,n/a"),
    "line 4 has no seed": CLEAN + "mean,,,,,,89.24\n",
    "line 3 has the same profile": CLEAN.replace("cpu,1", "cpu,0"),
    "two columns are named 'seed'": CLEAN.replace("settings", "seed"),
    "its column 'accuracy' has been deleted or renamed": CLEAN.replace("accuracy", "score"),
    "line 3 has no accuracy": CLEAN.replace("90.5", ""),
    "line 2 has '1.23E+09' as its settings: a spreadsheet": CLEAN.replace("0123456789e1", "1.23E+09"),
    "line 2 has '1234567890' as its settings: a spreadsheet": CLEAN.replace("0123456789e1", "1234567890"),
    "Row 2 opens a quotation mark": CLEAN.replace("87.98", '"87.98'),
}


def saved(folder, text):
    path = folder / "table1.csv"
    folder.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def run_a_stub(out):
    write_notebook(out / "20_mine.ipynb")
    return main(["run", "--profile", "smoke", "--no-site", "--notebooks", str(out), "--out", str(out)])


@pytest.mark.parametrize("text", HARMLESS.values(), ids=HARMLESS)
def test_a_resaved_table_gives_the_clean_rows_before_and_after_a_merge(tmp_path, text):
    clean = saved(tmp_path / "clean", CLEAN)
    resaved = saved(tmp_path, text)
    pd.testing.assert_frame_equal(tables.read(resaved), tables.read(clean))
    for path in (clean, resaved):
        tables.record(path.parent, "table1", [NEW])
    pd.testing.assert_frame_equal(tables.read(resaved), tables.read(clean))
    assert tables.read(resaved)["accuracy"].tolist() == [87.98, 90.5, 1.5]


@pytest.mark.parametrize(("message", "text"), HARMFUL.items(), ids=HARMFUL)
def test_a_table_that_would_be_misread_stops_the_command_before_any_job(tmp_path, capsys, message, text):
    path = saved(tmp_path, text)
    assert run_a_stub(tmp_path) == 2
    error = capsys.readouterr().err
    assert str(path) in error and message in error
    assert path.read_bytes() == text.encode() and not (tmp_path / "notebooks").exists()


@pytest.mark.parametrize("text", HARMFUL.values(), ids=HARMFUL)
def test_a_merge_never_loses_a_cell(tmp_path, text):
    path = saved(tmp_path, text)
    try:
        tables.record(tmp_path, "table1", [NEW])
    except srpr.SrprError:
        assert path.read_bytes() == text.encode()
    else:
        assert all(line in path.read_text(encoding="utf-8") for line in text.splitlines())


@pytest.mark.skipif(not RESAVED.exists(), reason=f"there are no resaved tables in {RESAVED}")
@pytest.mark.parametrize("name", ["semicolons", "trailing_commas", "title_row", "decimal_commas", "case_and_space"])
def test_the_resaved_samples(tmp_path, name):
    clean = tables.read(Path(shutil.copyfile(RESAVED / "clean.csv", tmp_path / "table1.csv")))
    path = Path(shutil.copyfile(RESAVED / f"{name}.csv", tmp_path / "table1.csv"))
    if name in ("semicolons", "trailing_commas"):
        pd.testing.assert_frame_equal(tables.read(path), clean)
    else:
        with pytest.raises(srpr.SrprError, match=r"table1.csv: line \d"):
            tables.read(path)


def test_a_column_that_was_given_a_title_is_still_that_column(tmp_path):
    path = saved(tmp_path, f"{HEADER.replace('accuracy', 'Control Accuracy')},accuracy\n" + BODY.replace("\n", ",1\n"))
    tables.record(tmp_path, "table1", [NEW | {"control_accuracy": 2}])
    assert tables.read(path)["control_accuracy"].tolist() == [87.98, 90.5, 2]


def test_a_deleted_column_is_named_where_it_is_needed(tmp_path):
    rows = tables.read(saved(tmp_path, CLEAN))
    with pytest.raises(srpr.SrprError, match="no column 'stage1_accuracy'. Was it deleted"):
        summarise(rows, srpr.reference("paper_table1"))
    with pytest.raises(srpr.SrprError, match="no column 'seconds'. Was it deleted"):
        by_seed(rows, "seconds", encoder="gt")


def test_capitals_are_a_users_own_class_unless_the_store_says_otherwise(tmp_path):
    path = saved(tmp_path, CLEAN.replace("0,gt,predinet", "0,gt,PrediNet"))
    assert tables.read(path)["reasoner"].tolist() == ["PrediNet", "predinet"]
    (tmp_path / "store" / "gt-predinet-between_columns-to-column_patterns-seed0-0123456789e1").mkdir(parents=True)
    with pytest.raises(srpr.SrprError, match="line 2 has 'PrediNet' as its reasoner, which srpr spells 'predinet'"):
        tables.read(path)


def test_a_persons_notes_and_digits_outlast_the_same_run_being_recorded_again(tmp_path):
    lines = zip(CLEAN.splitlines(), ("Notes,lr", '"odd, is it?",0.123456789', "None,"), strict=True)
    path = saved(tmp_path, "".join(f"{line},{notes}\n" for line, notes in lines))
    tables.record(tmp_path, "table1", [NEW | {"seed": 0, "settings": "0123456789e1"}])
    assert tables.read(path)["notes"].tolist() == ["odd, is it?", "None"]
    assert '1.5,"odd, is it?",0.123456789' in path.read_text()
    tables.record(tmp_path, "table1", [NEW | {"seed": 0, "settings": "another_run"}])
    assert "odd" not in path.read_text()


@pytest.mark.parametrize("keys", [(), ("share",)])
def test_a_users_table_may_hold_anything(tmp_path, keys):
    rows = [{"share": 1 / 3, "Width": 8, "g": "64,64", "encoder": "GT"}, {"share": 1, "Width": "auto", "g": "90%"}]
    for _ in range(2):
        tables.record(tmp_path, "mine", rows, keys)
    table = tables.read(tmp_path / "mine.csv")
    assert table[["share", "Width", "g"]].values.tolist() == [[0.333333, "8", "64,64"], [1, "auto", "90%"]]


@pytest.mark.parametrize("path", sorted(REFERENCE.rglob("*.csv")), ids=lambda path: str(path.relative_to(REFERENCE)))
def test_a_committed_table_is_read_as_pandas_reads_it(path):
    plain = pd.read_csv(path, dtype={"settings": str, "code": str}).drop(columns="variant", errors="ignore")
    plain = plain.fillna({"code": ""})  # a row of srpr's own parts has no version
    pd.testing.assert_frame_equal(tables.read(path)[plain.columns], plain)


@pytest.fixture
def store(tmp_path):
    """The two stages of one of the first release's experiments."""
    second = unpacked("f28c92c", tmp_path / "released")["true objects"]["folder"]
    for run in srpr.load(second).runs:
        shutil.copytree(run.folder, tmp_path / "store" / run.folder.name)
    shutil.copy(second.parent / "format", tmp_path / "store")
    return Store(tmp_path / "store")


@pytest.mark.parametrize("stage", [0, 1])
@pytest.mark.parametrize(
    "change",
    [
        {"metrics": {}},
        {"metrics": {"loss": 1}},
        {"metrics": {"accuracy": "90%"}},
        {"shapes": None},
        {"shapes": {"question": 1}},
        {"settings": None},
        {"seconds": None},
    ],
    ids=str,
)
def test_an_edited_record_is_named_before_any_job(store, capsys, stage, change):
    run = store.runs()[stage]
    (run.folder / "run.json").write_text(json.dumps(run.record | change))
    assert run_a_stub(store.root.parent) == 2
    error = capsys.readouterr().err
    assert f"{run.folder / 'run.json'} is damaged" in error and next(iter(change)) in error


@pytest.mark.parametrize("text", ["step,loss\n", "step,loss\n50,1,\n", "step;loss\n50;0,5\n"])
def test_a_curve_that_would_be_misread_is_named(store, text):
    run = store.runs()[0]
    (run.folder / "curve.csv").write_text(text)
    with pytest.raises(srpr.SrprError, match="curve.csv is damaged"):
        run.check()


@pytest.mark.parametrize("text", ["null", "7", '["a", "b"]', "[1, 0]", "{}", ""])
def test_damaged_progress_counts_as_none(store, text):
    run = store.runs()[0]
    (run.folder / "progress.json").write_text(text)
    assert run.progress() is None


def test_a_new_run_in_a_read_only_store_is_refused(store, capsys, monkeypatch):
    def refuse(_lock):  # permissions do not stop root, as whom the tests may run
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(FileLock, "_acquire", refuse)
    with pytest.raises(srpr.SrprError, match="Cannot write .*store.*Read-only"):
        srpr.run(srpr.Experiment(profile="smoke"), store.root.parent)
    assert run_a_stub(store.root.parent) == 2 and "Cannot write" in capsys.readouterr().err
