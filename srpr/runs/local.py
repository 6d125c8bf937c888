"""Local workers: one fresh process for each job, on a core of its own."""

import os
import subprocess
import sys
from collections.abc import Sequence

import psutil

from srpr import machine
from srpr.runs.plan import Job

ONE_THREAD: dict[str, str] = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC"), "1"
)


class LocalWorkers:
    """Starts jobs in the order given, as their dependencies succeed and cores fall free."""

    def __init__(self, jobs: Sequence[Job], workers: int) -> None:
        self.waiting, self.free = list(jobs), list(range(workers))
        self.running: dict[Job, tuple[subprocess.Popen, int]] = {}
        self.cores = machine.cores() if workers >= len(machine.cores()) else []  # fewer may go wherever there is room

    def poll(self, succeeded: set[str], failed: set[str]) -> list[Job]:
        """Start what can start, and return the jobs that have ended or never will start."""
        ended = [job for job, (process, _) in self.running.items() if process.poll() is not None]
        self.free += [self.running.pop(job)[1] for job in ended]
        if ended:
            return ended
        for job in list(self.waiting):
            if failed.intersection(job.after):
                ended.append(job)
                self.waiting.remove(job)
            elif self.free and succeeded.issuperset(job.after):
                self._start(job, self.free.pop())
                self.waiting.remove(job)
        return ended

    def _start(self, job: Job, worker: int) -> None:
        core = self.cores[worker % len(self.cores)] if self.cores else ""
        arguments = (job.notebook, job.name, job.profile, job.seed, job.out, os.getpid(), core)
        defaults = {
            "JAX_COMPILATION_CACHE_DIR": str(job.out / ".compiled"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.2",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # so that workers can share a GPU
        }
        with (job.out / "logs" / f"{job.name}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "srpr.runs.execute", *map(str, arguments)],
                env=defaults | dict(os.environ) | ONE_THREAD,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C goes to the runner alone, which then calls `stop`
            )
        self.running[job] = process, worker

    def stop(self) -> None:
        """Kill every worker and its kernel. Their runs carry on from the last checkpoint."""
        for process, _ in self.running.values():
            try:
                for member in (*psutil.Process(process.pid).children(recursive=True), process):
                    member.kill()
            except psutil.NoSuchProcess:
                process.kill()
            process.wait()
