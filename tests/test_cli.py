"""The command line, as a user meets it."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from srpr.jobs.costs import Forecast, duration
from srpr.jobs.plan import plan
from srpr.store.places import NOTEBOOKS, REFERENCE
from srpr.store.runs import Store
from tests.link_checks import broken_links
from tests.notebook_stubs import PARAMETERS, SRPR, TRAIN, WAIT, wait_until, write_notebook


def srpr(*arguments):
    return subprocess.run([*SRPR, *map(str, arguments)], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--profile", "fast"], "smoke"),
        (["--seeds", "-1"], "0 or more"),
        (["--seeds", "x"], "0 or more"),
        (["--only", "42"], "00, 01, 02"),
        (["--jobs", "0"], "1 or more"),
        (["--steps", "3"], "--seeds"),
        (["--slurm-qos", "long"], "need --slurm"),
        (["--out", __file__], "is a file"),
        (["--out", REFERENCE], "srpr's own files"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(tmp_path, arguments, message):
    done = srpr("run", "--out", tmp_path, *arguments)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_notebook_that_lacks_a_parameter_is_refused(tmp_path):
    write_notebook(tmp_path / "20_mine.ipynb", parameters="profile = ''\nsead = 0\nout = ''")
    done = srpr("run", "--notebooks", tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 2 and "no parameter 'seed'. Its parameters: profile, sead, out" in done.stderr


def test_a_failure_is_named_and_finished_runs_are_kept(tmp_path):
    notebooks, out = tmp_path / "my notebooks", tmp_path / "résultats {1} $(x)"
    write_notebook(notebooks / "03_first.ipynb", TRAIN, "ratio = 1 / 0")
    write_notebook(notebooks / "06_second.ipynb", runs="once", waits_for=["03"])
    command = ("run", "--profile", "smoke", "--notebooks", notebooks, "--out", out)
    done = srpr(*command)
    assert done.returncode == 1
    assert "03_first-seed0 failed in cell [4] (ratio = 1 / 0): ZeroDivisionError: division by zero" in done.stderr
    assert "06_second was skipped" in done.stderr
    assert "2 of 2 started runs are finished" in srpr("status", "--out", out).stdout

    kept = {path: path.stat().st_mtime_ns for path in out.glob("store/*/weights.safetensors")}
    write_notebook(notebooks / "03_first.ipynb", TRAIN)
    assert srpr(*command).returncode == 0 and (out / "notebooks" / "06_second.ipynb").exists()
    assert (out / "notebooks" / "manual" / "api.md").exists() and broken_links(out / "notebooks") == []
    assert len(kept) == 2 and kept == {
        path: path.stat().st_mtime_ns for path in out.glob("store/*/weights.safetensors")
    }


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_one_command_a_folder_and_nothing_left_behind(tmp_path, stop):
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


def test_init_copies_the_notebooks_and_overwrites_none(tmp_path):
    assert srpr("init", tmp_path).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} == {"manual", *(path.name for path in NOTEBOOKS.glob("*.ipynb"))}
    assert "](manual/" in (tmp_path / "13_your_own_model.ipynb").read_text(encoding="utf-8")
    assert broken_links(tmp_path) == []
    assert "Nothing was copied" in srpr("init", tmp_path).stderr


def test_jobs_wait_for_what_they_read():
    jobs = {job.name: job.after for job in plan(NOTEBOOKS, "cpu", [2, 5], ["2", "03", "06"], Path())}
    per_seed = [f"{name}-seed{seed}" for name in ("02_slot_attention", "03_predinet") for seed in (2, 5)]
    assert list(jobs) == [*per_seed, "06_table1"]
    assert jobs["03_predinet-seed5"] == ("02_slot_attention-seed5",) and jobs["06_table1"] == tuple(per_seed)


def test_the_first_seed_gathers_the_others_and_the_claims_wait_for_the_extensions():
    jobs = {job.name: set(job.after) for job in plan(NOTEBOOKS, "quick", [0, 1], ["11", "12"], Path())}
    assert jobs["12_beyond-seed0"] == {"12_beyond-seed1"} and not jobs["12_beyond-seed1"] | jobs["11_claims-seed1"]
    assert jobs["11_claims-seed0"] == jobs.keys() - {"11_claims-seed0"}


def test_the_forecast_plays_the_schedule_through(tmp_path):
    jobs = plan(NOTEBOOKS, "cpu", [0], ["02", "03", "05"], tmp_path)
    forecast = Forecast(jobs, Store(tmp_path), pace=0.003)
    slots, predinet, mha = map(forecast.job_seconds, jobs)
    assert forecast.seconds(1) == pytest.approx(slots + predinet + mha)
    assert forecast.seconds(2) == pytest.approx(slots + max(predinet, mha))
    assert [duration(seconds) for seconds in (40, 600, 9000, 864_000)] == ["40 s", "10 min", "2 h", "10 days"]


def test_the_forecast_follows_the_machines_pace_and_shipped_runs_cost_no_training(tmp_path):
    def forecast(pace=0.003, shipped=False):
        return Forecast(plan(NOTEBOOKS, "quick", None, None, tmp_path, shipped), Store(tmp_path), pace)

    assert forecast(pace=0.006).seconds(2) == pytest.approx(2 * forecast().seconds(2))
    assert forecast().every_run() and not forecast(shipped=True).every_run()


def test_a_short_job_goes_first_if_a_long_one_waits_for_it(tmp_path):
    write_notebook(tmp_path / "20_middling.ipynb", runs="once", grid="attention_baseline")
    write_notebook(tmp_path / "21_short.ipynb", runs="once")
    write_notebook(tmp_path / "22_long.ipynb", runs="once", grid="relation_net", waits_for=["21"])
    forecast = Forecast(plan(tmp_path, "quick", None, None, tmp_path), Store(tmp_path), 0.003)
    assert [job.number for job in forecast.in_order()] == ["21", "22", "20"]


def test_only_the_flag_lets_a_notebook_take_shipped_runs(tmp_path):
    say = "import pathlib\npathlib.Path(out, 'said').write_text(f'{profile} {shipped}')"
    write_notebook(tmp_path / "20_new.ipynb", say, parameters=f"{PARAMETERS}\nshipped = True")
    write_notebook(tmp_path / "21_released.ipynb", "assert 'shipped' not in dir()")
    for options, said in [(["--shipped"], "quick True"), (["--profile", "quick"], "quick False")]:
        assert srpr("run", *options, "--notebooks", tmp_path, "--out", tmp_path / "out").returncode == 0
        assert (tmp_path / "out" / "said").read_text() == said


def test_the_paper_profile_warns_on_a_cpu_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    write_notebook(tmp_path / "02_nothing.ipynb", grid="slot_attention")
    printed = srpr("run", "--profile", "paper", "--seeds", 0, "--notebooks", tmp_path, "--out", tmp_path).stdout
    assert "days here" in printed.partition("no GPU")[2].partition("done")[0]
