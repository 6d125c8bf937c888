"""The same jobs on a SLURM cluster, through submitit. The output folder must be on a disk that the nodes share."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from srpr.checks.errors import SrprError, check_choice
from srpr.jobs.execute import execute, outcome_file
from srpr.jobs.plan import Job
from srpr.workers import ONE_THREAD

_MINUTES = 240  # a job that needs longer is requeued, and carries on from its checkpoints
_REQUEUES = 1000
_POLL_SECONDS = 5
_OUTCOME_SECONDS = 60  # NFS may remember for this long that a file was absent
_UNREMARKABLE = ("None", "Dependency")  # of SLURM's reasons for a wait
_TIME_LIMIT = re.compile(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+")  # as sinfo prints one: [[days-]hours:]minutes:seconds
_MINUTES_IN = (24 * 60, 60, 1)  # each of its groups


@dataclass(frozen=True)
class Cluster:
    """Where to submit the jobs. What is None is left out of the request, but for the time."""

    partition: str
    minutes: int | None = None
    account: str | None = None
    qos: str | None = None
    wckey: str | None = None


def _ask(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SrprError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _partition_has(partition: str, field: str) -> str:
    return _ask("sinfo", "--noheader", f"--partition={partition}", f"--format={field}")


def check_cluster(partition: str) -> None:
    """Refuse to start without submitit, without SLURM, or with a partition that it does not have."""
    if not find_spec("submitit"):
        raise SrprError('--slurm needs submitit. In the checkout, run: pip install ".[slurm]"')
    if not shutil.which("sbatch"):
        raise SrprError("--slurm needs SLURM, but there is no sbatch on the PATH.")
    check_choice("partition", partition, dict.fromkeys(_ask("sinfo", "--all", "--noheader", "--format=%R").split()))


def _minutes_allowed(partition: str) -> int:
    """The usual time, or the partition's limit if that is shorter. A job that asks for more may wait for ever."""
    limit = _TIME_LIMIT.search(_partition_has(partition, "%l"))
    if not limit:  # it is "infinite"
        return _MINUTES
    minutes = sum(int(count) * size for count, size in zip(limit.groups("0"), _MINUTES_IN, strict=True))
    return min(minutes, _MINUTES)


@dataclass(frozen=True)
class _Task:
    job: Job

    def __call__(self) -> None:
        job = self.job
        os.environ.update(ONE_THREAD)
        if not execute(job.notebook, job.name, job.profile, job.seed, job.out, job.shipped):
            raise SrprError(f"{job.name} failed.")  # a non-zero exit, so that SLURM drops the jobs that wait for it

    def checkpoint(self) -> Any:
        """submitit calls this on pre-emption or at the time limit. The store holds all the state."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def _has_outcome(job: Job) -> bool:
    outcome = outcome_file(job.out, job.name)
    with suppress(OSError):  # only a folder's owner may do this
        outcome.parent.chmod(outcome.parent.stat().st_mode)  # it makes NFS look again, as in submitit
    return outcome.exists()


class SlurmWorkers:
    """Submits every job at once, and leaves their order to SLURM's dependencies."""

    def __init__(self, jobs: Sequence[Job], cluster: Cluster) -> None:
        self.unsent = list(jobs)
        self.cluster = cluster
        self.minutes = cluster.minutes or _minutes_allowed(cluster.partition)
        self.ids: dict[str, str] = {}
        self.queued: list[Job] = []
        self.left_at: dict[Job, float] = {}  # when each was first missed from the queue
        self.reasons: set[str] = set()  # for a wait, that have been shown
        self.asked = -float("inf")

    def _submit(self, job: Job) -> None:
        from submitit import SlurmExecutor
        from submitit.core.utils import FailedJobError

        options: dict[str, str | bool] = {"requeue": True}
        if job.after:
            options["dependency"] = "afterok:" + ":".join(self.ids[name] for name in job.after)
            options["kill-on-invalid-dep"] = "yes"
        heavy = job.profile == "paper"
        if heavy and "gpu" in _partition_has(self.cluster.partition, "%G"):
            options["gres"] = "gpu:1"
        executor = SlurmExecutor(job.out / "logs" / "slurm", max_num_timeout=_REQUEUES)
        executor.update_parameters(
            job_name=job.name,
            partition=self.cluster.partition,
            time=self.minutes,
            account=self.cluster.account,
            qos=self.cluster.qos,
            wckey=self.cluster.wckey,  # submitit would otherwise send its own name, which some clusters refuse
            cpus_per_task=1,
            mem="16G" if heavy else "3G",
            additional_parameters=options,
        )
        try:
            self.ids[job.name] = executor.submit(_Task(job)).job_id
        except FailedJobError as error:
            raise SrprError(f"SLURM refused {job.name}: {error}") from error
        self.queued.append(job)

    def _say_why_it_waits(self, job: Job, state: str, reason: str) -> None:
        if state != "PENDING" or reason in _UNREMARKABLE or reason in self.reasons:
            return
        self.reasons.add(reason)
        advice = f" It asks for {self.minutes} minutes, and --slurm-time asks for fewer."
        is_about_time = "TimeLimit" in reason or "WallDuration" in reason
        print(f"\n{job.name} is waiting. SLURM's reason: {reason}.{advice if is_about_time else ''}", flush=True)

    def _has_ended(self, job: Job, succeeded: set[str], failed: set[str]) -> bool:
        """Whether a job that has left the queue can be reported. A dropped one follows the one that it waited for."""
        if _has_outcome(job):
            return True
        if not (succeeded | failed).issuperset(job.after):
            return False
        waited = time.monotonic() - self.left_at.setdefault(job, time.monotonic())
        return bool(failed.intersection(job.after)) or waited >= _OUTCOME_SECONDS

    def poll(self, succeeded: set[str], failed: set[str]) -> list[Job]:
        """The jobs that have left the queue. The queue is asked directly, since not every cluster keeps accounts."""
        while self.unsent:
            self._submit(self.unsent.pop(0))
        if time.monotonic() - self.asked < _POLL_SECONDS:
            return []
        self.asked = time.monotonic()
        try:
            lines = _ask("squeue", "--me", "--all", "--noheader", "--format=%i %T %r").splitlines()
        except SrprError:  # a busy controller is no reason to cancel days of work
            return []
        queue = {number: (state, reason) for number, state, reason in (line.split(maxsplit=2) for line in lines)}
        ended = []
        for job in self.queued:
            if self.ids[job.name] in queue:
                self._say_why_it_waits(job, *queue[self.ids[job.name]])
            elif self._has_ended(job, succeeded, failed):
                ended.append(job)
        self.queued = [job for job in self.queued if job not in ended]
        return ended

    def stop(self) -> None:
        """Cancel whatever is still queued or running."""
        if self.queued:
            subprocess.run(["scancel", *(self.ids[job.name] for job in self.queued)], check=False)
