"""The runner on a real SLURM: the one that tests/slurm_node.sh starts, and never a cluster that happens to be there."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.notebook_stubs import TRAIN, WAIT, wait_until, write_notebook

PARTITION = os.environ.get("SRPR_TEST_PARTITION", "")
RUN = [sys.executable, "-m", "srpr", "run", "--profile", "smoke", "--no-site"]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PARTITION, reason="no test SLURM is running: start one with tests/slurm_node.sh"),
]


def run(*arguments):
    return subprocess.run([*RUN, *map(str, arguments)], capture_output=True, text=True, check=False)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_slurm_gives_the_same_tables_as_local_workers(tmp_path):
    found = []
    for name, where in (("local", ()), ("slurm", ("--slurm", PARTITION))):
        done = run("--all", "--out", tmp_path / name, *where)
        assert done.returncode == 0, done.stderr
        paths = (tmp_path / name).glob("*.csv")
        found.append({path.name: pd.read_csv(path).drop(columns="seconds", errors="ignore") for path in paths})
    assert found[0].keys() == found[1].keys() and len(found[0]["table1.csv"]) == 35
    for name, table in found[0].items():
        pd.testing.assert_frame_equal(table, found[1][name], check_exact=True)


def pre_empt():
    slurm("srun", "--partition=urgent", "--cpus-per-task=2", "true")


def let_its_time_run_out():
    """submitit has SLURM warn the job 90 seconds before its limit of three minutes."""


@pytest.mark.parametrize("interrupt", [pre_empt, let_its_time_run_out])
def test_an_interrupted_job_is_requeued_and_carries_on(tmp_path, interrupt):
    write_notebook(tmp_path / "20_waits.ipynb", TRAIN, WAIT)
    minutes = "60" if interrupt is pre_empt else "3"
    options = ["--notebooks", tmp_path, "--out", tmp_path, "--slurm", PARTITION, "--slurm-time", minutes]
    with subprocess.Popen([*RUN, *options]) as runner:
        try:
            wait_until((tmp_path / "pid").exists)
            kernel = (tmp_path / "pid").read_text()
            trained = {path: path.stat().st_mtime_ns for path in tmp_path.glob("store/*/run.json")}
            job = slurm("squeue", "--noheader", "--format=%i")
            interrupt()
            wait_until(lambda: slurm("squeue", "--noheader", "--format=%T", "--jobs", job) == "PENDING", seconds=300)
            slurm("scontrol", "update", f"JobId={job}", "StartTime=now")  # skip SLURM's two-minute pause
            wait_until(lambda: (tmp_path / "pid").read_text() != kernel, seconds=300)
        finally:
            (tmp_path / "go").touch()
    assert runner.returncode == 0 and len(trained) == 2
    assert trained == {path: path.stat().st_mtime_ns for path in tmp_path.glob("store/*/run.json")}


def test_a_failure_drops_the_jobs_that_wait_for_it(tmp_path):
    write_notebook(tmp_path / "03_first.ipynb", "1 / 0")
    write_notebook(tmp_path / "06_second.ipynb", runs="once", waits_for=["03"])
    done = run("--notebooks", tmp_path, "--out", tmp_path, "--slurm", PARTITION)
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr and "06_second was skipped" in done.stderr


def test_an_unknown_partition_is_refused(tmp_path):
    done = run("--out", tmp_path, "--slurm", "nowhere")
    assert done.returncode == 2 and "debug, urgent" in done.stderr
