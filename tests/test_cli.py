"""The command line, as a user meets it."""

import os
import signal
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest

from srpr.jobs.cli import main
from srpr.jobs.links import copy_notebooks
from srpr.jobs.plan import plan
from srpr.jobs.times import WHOLE, duration, longest_first, recorded_times
from srpr.store.places import NOTEBOOKS, REFERENCE, output_folder
from tests.link_checks import broken_links
from tests.notebook_stubs import PARAMETERS, SRPR, TRAIN, WAIT, wait_until, write_notebook


@pytest.fixture
def srpr(capsys):
    """The command, in this process, which has already imported all that it needs."""

    def call(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(arguments, status, *capsys.readouterr())

    return call


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "fast"], "smoke"),
        (["--seeds", "-1"], "0 or more"),
        (["--seeds", "x"], "0 or more"),
        (["--only", "42"], "00, 01, 02"),
        (["--only", "03", "--all"], "not allowed with"),
        (["--jobs", "0"], "1 or more"),
        (["--steps", "3"], "--seeds"),
        (["--slurm-qos", "long"], "need --slurm"),
        (["--out", __file__], "is a file"),
        (["--out", REFERENCE], "srpr's own files"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(srpr, tmp_path, arguments, message):
    done = srpr("run", "--out", tmp_path, *arguments)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_program_exits_with_the_commands_status_and_no_traceback(tmp_path):
    done = subprocess.run([*SRPR, "run", "--out", tmp_path, "--only", "42"], capture_output=True, text=True)
    assert done.returncode == 2 and "00, 01, 02" in done.stderr and "Traceback" not in done.stderr


def test_a_bare_run_is_the_replication_and_first_says_how_long_that_took(srpr, tmp_path):
    write_notebook(tmp_path / "20_mine.ipynb", runs="once")
    write_notebook(tmp_path / "12_beyond.ipynb", "1 / 0")
    done = srpr("run", "--notebooks", tmp_path, "--no-site")
    first, second, *_ = done.stdout.splitlines()
    assert done.returncode == 0 and "--profile quick" in second
    assert "faithful" in first and duration(recorded_times("faithful")[WHOLE].seconds) in first
    out = tmp_path / "outputs" / "faithful"
    assert [path.name for path in out.glob("notebooks/*.ipynb")] == ["20_mine.ipynb"]
    assert not (out / "site").exists() and "Site:" not in done.stdout


def test_a_notebook_that_lacks_a_parameter_is_refused(srpr, tmp_path):
    write_notebook(tmp_path / "20_mine.ipynb", parameters="profile = ''\nsead = 0\nout = ''")
    done = srpr("run", "--notebooks", tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 2 and "no parameter 'seed'. Its parameters: profile, sead, out" in done.stderr


@pytest.mark.slow
def test_a_failure_is_named_and_finished_runs_are_kept(srpr, tmp_path):
    notebooks, out = tmp_path / "my notebooks", tmp_path / "résultats {1} $(x)"
    write_notebook(notebooks / "03_first.ipynb", TRAIN, "ratio = 1 / 0")
    write_notebook(notebooks / "06_second.ipynb", runs="once", waits_for=["03"])
    command = ("run", "--profile", "smoke", "--no-site", "--notebooks", notebooks, "--out", out)
    done = srpr(*command)
    assert done.returncode == 1
    assert "03_first-seed0 failed in cell [4] (ratio = 1 / 0): ZeroDivisionError: division by zero" in done.stderr
    assert "06_second was skipped" in done.stderr
    assert "2 of 2 started runs are finished" in srpr("status", "--out", out).stdout

    kept = {path: path.stat().st_mtime_ns for path in out.glob("store/*/weights.safetensors")}
    write_notebook(notebooks / "03_first.ipynb", TRAIN)
    assert srpr(*command).returncode == 0 and (out / "notebooks" / "06_second.ipynb").exists()
    assert (out / "notebooks" / "manual" / "api.md").exists()
    assert all("../site/" in target for _, target in broken_links(out / "notebooks"))  # which was not built
    assert len(kept) == 2 and kept == {
        path: path.stat().st_mtime_ns for path in out.glob("store/*/weights.safetensors")
    }


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_one_command_a_folder_and_nothing_left_behind(srpr, tmp_path, stop):
    write_notebook(tmp_path / "20_waits.ipynb", WAIT)
    arguments = ["run", "--profile", "smoke", "--notebooks", str(tmp_path), "--out", str(tmp_path)]
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary), "JUPYTER_RUNTIME_DIR": str(temporary)}
    with subprocess.Popen([*SRPR, *arguments], stdout=subprocess.DEVNULL, env=environment) as runner:
        try:
            wait_until((tmp_path / "pid").exists)
            family = psutil.Process(runner.pid).children(recursive=True)
            assert list(temporary.rglob("*.json"))  # the kernel's files
            assert "Another srpr run" in srpr(*arguments).stderr
        finally:
            runner.send_signal(stop)
    assert len(family) == 2
    wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family))
    assert not list(temporary.iterdir())


def test_init_copies_the_notebooks_and_overwrites_none(srpr, tmp_path):
    assert srpr("init", tmp_path).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} == {"manual", *(path.name for path in NOTEBOOKS.glob("*.ipynb"))}
    assert "](manual/" in (tmp_path / "13_your_own_model.ipynb").read_text(encoding="utf-8")
    assert broken_links(tmp_path) == []
    assert "Nothing was copied" in srpr("init", tmp_path).stderr


def test_copies_of_the_notebooks_write_beside_themselves(tmp_path, monkeypatch):
    copy_notebooks(tmp_path / "mine")
    in_checkout = NOTEBOOKS.parent / "outputs" / "quick"
    for folder, expected in [(tmp_path / "mine", tmp_path / "mine/outputs/quick"), (NOTEBOOKS, in_checkout)]:
        monkeypatch.chdir(folder)  # as Jupyter does
        assert output_folder("", "quick") == expected
        monkeypatch.chdir(tmp_path)
        assert output_folder(None, "quick", notebooks=folder) == expected


def test_jobs_wait_for_what_they_read():
    jobs = {job.name: job.after for job in plan(NOTEBOOKS, "cpu", [2, 5], ["2", "03", "06"], Path())}
    per_seed = [f"{name}-seed{seed}" for name in ("02_slot_attention", "03_predinet") for seed in (2, 5)]
    assert list(jobs) == [*per_seed, "06_table1-seed5", "06_table1-seed2", "06_table1_evidence"]
    assert jobs["03_predinet-seed5"] == jobs["06_table1-seed5"] == ("02_slot_attention-seed5",)
    assert jobs["06_table1-seed2"] == (*per_seed, "06_table1-seed5")


def test_the_first_seed_gathers_the_others_and_what_waits_for_them_comes_last(tmp_path):
    write_notebook(tmp_path / "11_claims.ipynb", runs="each_seed_first_last", waits_for=["12"])
    write_notebook(tmp_path / "12_beyond.ipynb", runs="each_seed_first_last")
    jobs = {job.name: set(job.after) for job in plan(tmp_path, "quick", [0, 1], ["11", "12"], Path())}
    assert jobs["12_beyond-seed0"] == {"12_beyond-seed1"} and not jobs["12_beyond-seed1"] | jobs["11_claims-seed1"]
    assert jobs["11_claims-seed0"] == jobs.keys() - {"11_claims-seed0"}


def test_the_times_are_those_that_were_recorded():
    recorded = pd.read_csv(REFERENCE / "whole_job.csv").set_index("name")
    for shipped, column in [(False, "trained"), (True, "shipped")]:
        times = recorded_times("quick", shipped)
        assert times["03_predinet"] == (recorded.at["03_predinet", column], "one seed", recorded["cpu"].iloc[0])
        assert times[WHOLE].seconds == recorded.at["seconds", column]
    rows = pd.read_csv(REFERENCE / "table1.csv").drop_duplicates("settings").query("reasoner == 'mha'")
    assert recorded_times("cpu")["05_attention_baseline"].seconds == round(rows["seconds"].sum())
    assert recorded_times("paper") == recorded_times("smoke") == {}
    assert [duration(seconds) for seconds in (40, 600, 9000)] == ["40 s", "10 min", "2.5 h"]


def test_a_short_job_goes_first_if_a_long_one_waits_for_it(tmp_path):
    write_notebook(tmp_path / "05_attention_baseline.ipynb", runs="once")
    write_notebook(tmp_path / "21_short.ipynb", runs="once")
    write_notebook(tmp_path / "04_relation_net.ipynb", runs="once", waits_for=["21"])
    assert [job.number for job in longest_first(plan(tmp_path, "quick", None, None, tmp_path))] == ["21", "04", "05"]


def test_a_site_that_fails_to_build_loses_nothing(tmp_path, monkeypatch, capsys):
    write_notebook(tmp_path / "03_predinet.ipynb")
    write_notebook(tmp_path / "20_mine.ipynb")
    earlier = tmp_path / "outputs" / "quick" / "site" / "index.html"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("the site of an earlier run")
    monkeypatch.setattr("srpr.jobs.site._THEME", tmp_path / "no settings")
    assert main(["run", "--profile=quick", f"--notebooks={tmp_path}"]) == 1
    printed, errors = capsys.readouterr()
    assert "The site was not built, and all else is kept" in errors and "Traceback" not in errors
    assert earlier.read_text() == "the site of an earlier run"
    assert len(list(tmp_path.glob("outputs/quick/notebooks/*-seed0.ipynb"))) == 2
    assert str(recorded_times("quick")["03_predinet"]) in printed
    assert "no time has been recorded" in printed.partition("20_mine")[2].splitlines()[0]


@pytest.mark.slow
def test_only_the_flag_lets_a_notebook_take_shipped_runs(srpr, tmp_path):
    say = "import pathlib\npathlib.Path(out, 'said').write_text(f'{profile} {shipped}')"
    write_notebook(tmp_path / "20_new.ipynb", say, parameters=f"{PARAMETERS}\nshipped = True")
    write_notebook(tmp_path / "21_released.ipynb", "assert 'shipped' not in dir()")
    for options, said in [(["--shipped"], "quick True"), (["--profile", "quick"], "quick False")]:
        assert srpr("run", *options, "--no-site", "--notebooks", tmp_path, "--out", tmp_path / "out").returncode == 0
        assert (tmp_path / "out" / "said").read_text() == said


def test_the_paper_profile_warns_on_a_cpu_before_it_starts(srpr, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    write_notebook(tmp_path / "02_nothing.ipynb")
    printed = srpr("run", "--profile=paper", "--seeds=0", "--no-site", "--notebooks", tmp_path).stdout
    assert "too large for a CPU" in printed.partition("no GPU")[2].partition("done")[0]
