"""Interruptions, full disks and diverging losses: each gets a clear message, and no finished run is lost."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

import srpr
from srpr.jobs.cli import main
from srpr.store.runs import Store
from tests.notebook_stubs import SRPR, wait_until, write_notebook

FIELDS = {"encoder": "gt", "reasoner": "slot_predinet", "profile": "smoke"}
LONG = FIELDS | {"recipe": {"steps": 400}}
# A shell's background jobs ignore Ctrl-C, and hand that down.
HEED = "import os, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
AS_AT_A_TERMINAL = [sys.executable, "-c", HEED]
# Checkpoints after each chunk, and slowly until there is a file named `go`, so that a signal lands in mid-run.
TRAIN_SLOWLY = f"""import pathlib, time, srpr
from srpr.store import runs as store
store.CHECKPOINT_SECONDS, save = 0, store.save_weights
store.save_weights = lambda *given: (save(*given), pathlib.Path(out, "go").exists() or time.sleep(2))
srpr.run(srpr.Experiment(**{LONG}), out)"""


@pytest.mark.slow
def test_ctrl_c_then_kill_9_then_the_same_command_gives_the_unbroken_numbers(tmp_path):
    write_notebook(tmp_path / "20_long.ipynb", TRAIN_SLOWLY)
    options = ["--profile", "smoke", "--no-site", "--notebooks", tmp_path, "--out", tmp_path]
    command = [*AS_AT_A_TERMINAL, *SRPR, "run", *options]
    run = Store(tmp_path / "store").at(srpr.Experiment(**LONG).stage1())
    for stop, step, status in ((signal.SIGINT, 100, 130), (signal.SIGKILL, 200, -9)):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as runner:
            try:
                wait_until(lambda step=step: (run.progress() or [0])[0] >= step)
                family = psutil.Process(runner.pid).children(recursive=True)
                # From Python 3.14 on, a progress bar's lock also starts one of Python's own helpers.
                worker_and_kernel = [p for p in family if "resource_tracker" not in " ".join(p.cmdline())]
            finally:
                runner.send_signal(stop)
            assert ("carries on" in runner.stderr.read()) == (stop == signal.SIGINT)
        assert runner.returncode == status and len(worker_and_kernel) == 2 and not run.finished
        wait_until(lambda left=family: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in left))
    (tmp_path / "go").touch()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    resumed, unbroken = (srpr.run(srpr.Experiment(**LONG), out) for out in (tmp_path, tmp_path / "unbroken"))
    assert resumed.metrics == unbroken.metrics and resumed.curves.equals(unbroken.curves)


def test_a_disk_that_fills_keeps_finished_runs_and_leaves_no_half_file(tmp_path, monkeypatch):
    def no_space(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def files():
        return {path: path.read_bytes() for path in tmp_path.glob("store/*-seed*/*") if path.name != "progress.json"}

    srpr.run(srpr.Experiment(**FIELDS), tmp_path)
    before, second = files(), srpr.Experiment(**FIELDS, benchmark="bc_rm")
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_space)
        with pytest.raises(srpr.SrprError, match="weights.safetensors: No space left on device"):
            srpr.run(second, tmp_path)
    assert files() == before and srpr.run(second, tmp_path).runs[1].finished


def test_a_full_disk_is_refused_before_any_work(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=0))
    assert main(["run", "--profile", "smoke", "--out", str(tmp_path / "new")]) == 2
    assert "is full" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_run_whose_loss_turns_nan_is_never_finished(tmp_path):
    experiment = srpr.Experiment(**FIELDS, recipe={"learning_rate": 1e30})
    for _ in range(2):
        with pytest.raises(srpr.SrprError, match="loss turned nan.*lower learning rate"):
            srpr.run(experiment, tmp_path)
    assert not Store(tmp_path / "store").at(experiment.stage1()).finished


@pytest.mark.parametrize("name", ["curve.csv", "checkpoint.safetensors"])
def test_a_damaged_curve_or_checkpoint_is_named(tmp_path, name):
    first = srpr.run(srpr.Experiment(**FIELDS), tmp_path).runs[0]
    (first.folder / name).write_bytes(b"\0" * 100)
    if name != "curve.csv":
        (first.folder / "run.json").unlink()
    with pytest.raises(srpr.SrprError, match=f"{name} is damaged"):
        assert srpr.run(srpr.Experiment(**FIELDS), tmp_path).curves.empty
