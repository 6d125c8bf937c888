"""What the runner asks of SLURM, and how it reads the answers. Small scripts stand in for SLURM's commands."""

import os
from pathlib import Path

import pytest

from srpr.jobs import slurm
from srpr.jobs.cli import main
from srpr.jobs.execute import outcome_file
from srpr.jobs.plan import Job
from srpr.jobs.slurm import Cluster, SlurmWorkers
from srpr.store.files import write
from tests.notebook_stubs import write_notebook

pytest.importorskip("submitit")
COMMANDS = {
    # The real sinfo refuses --all beside --partition.
    "sinfo": 'case "$*" in *--all*--partition*) exit 1;; *%l*) cat "$here/limit";; *) echo short;; esac',
    "sbatch": 'cp "$1" "$here/request"; echo "Submitted batch job 7"',
    "squeue": 'cat "$here/queue"',
    "scancel": "",
    "srun": "",
}


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The folder of the scripts. They answer from its files `limit` and `queue`, and leave the last `request`."""
    folder = tmp_path / "bin"
    for name, body in COMMANDS.items():
        write(folder / name, f'#!/bin/sh\nhere=$(dirname "$0")\n{body}\n')
        (folder / name).chmod(0o755)
    write(folder / "limit", "infinite\n")
    write(folder / "queue", "")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_POLL_SECONDS", 0)
    return folder


@pytest.fixture
def job(tmp_path):
    return Job(Path("20_mine.ipynb"), "smoke", 0, tmp_path)


@pytest.mark.parametrize(("limit", "minutes"), [("infinite", 240), ("30:00", 30), ("1:30:00", 90), ("2-00:00:00", 240)])
def test_a_job_asks_for_no_more_than_the_partition_allows_and_sends_no_wckey(cluster, job, limit, minutes):
    write(cluster / "limit", f"{limit}\n")
    SlurmWorkers([job], Cluster("short")).poll(set(), set())
    request = (cluster / "request").read_text()
    assert f"#SBATCH --time={minutes}\n" in request
    assert not any(option in request for option in ("--wckey", "--account", "--qos"))


def test_the_command_line_sets_the_request_and_a_job_with_no_outcome_was_killed(cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(slurm, "_OUTCOME_SECONDS", 0.5)
    write_notebook(tmp_path / "20_mine.ipynb")
    options = {"time": "45", "account": "lab", "qos": "long", "wckey": "ours"}
    flags = [f"--slurm-{name}={value}" for name, value in options.items()]
    assert (
        main(["run", "--seeds=0", "--no-site", f"--notebooks={tmp_path}", f"--out={tmp_path}", "--slurm=short", *flags])
        == 1
    )
    assert "20_mine-seed0 was killed" in capsys.readouterr().err
    request = (cluster / "request").read_text()
    assert all(f"#SBATCH --{name}={value}\n" in request for name, value in options.items())


def test_each_reason_for_a_wait_is_shown_once(cluster, job, capsys):
    pool = SlurmWorkers([job], Cluster("short"))
    for line in ["PENDING Dependency", "RUNNING Prolog", *["PENDING QOSMaxWallDurationPerJobLimit"] * 2]:
        write(cluster / "queue", f"8 PENDING Nodes required for job are DOWN\n7 {line}\n")
        assert pool.poll(set(), set()) == []
    (shown,) = capsys.readouterr().out.strip().splitlines()
    assert "20_mine-seed0 is waiting" in shown and "QOSMaxWallDuration" in shown and "--slurm-time" in shown


def test_an_outcome_that_shows_late_is_waited_for(cluster, job):
    pool = SlurmWorkers([job], Cluster("short"))
    assert pool.poll(set(), set()) == pool.poll(set(), set()) == []
    write(outcome_file(job.out, job.name), "")
    assert pool.poll(set(), set()) == [job]


def test_a_dropped_job_follows_its_failed_dependency_at_once(cluster, job):
    second = Job(Path("21_next.ipynb"), "smoke", 0, job.out, after=(job.name,))
    pool = SlurmWorkers([job, second], Cluster("short"))
    write(outcome_file(job.out, job.name), "in cell [1]")
    assert pool.poll(set(), set()) == [job]
    assert pool.poll(set(), {job.name}) == [second]
