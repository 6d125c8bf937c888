"""Local workers: fresh processes, each with one thread and a core of its own, that never outlive their parent."""

import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

ONE_THREAD: dict[str, str] = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC"), "1"
)
_PARENT = "SRPR_WORKER_PARENT"
_CORE = "SRPR_WORKER_CORE"
_SCRATCH = "SRPR_WORKER_SCRATCH"
_WATCH_SECONDS = 1  # between a worker's checks that its parent is alive
_GLIBC = tuple(map(int, re.findall(r"\d+", platform.libc_ver()[1])))
_DEFAULTS = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # so that workers can share a GPU
    # With these, glibc keeps freed memory for the next array. Asking the system for it again costs a fault a page.
    # But it gives back a whole set of scenes, whose hole the next might not fit. Before 2.35, 32 MB is its limit.
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
    "MALLOC_MMAP_THRESHOLD_": str(100 * 2**20 if _GLIBC >= (2, 35) else 32 * 2**20),
}


def cores() -> list[int]:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


class Worker(subprocess.Popen):
    """A worker's process."""

    scratch: str  # the folder for its temporary files, which it cannot remove if it is killed


def start_worker(
    module: str, arguments: Sequence[object], log: Path, number: int, workers: int, defaults: Mapping[str, str]
) -> Worker:
    """Run `python -m module` as a worker, with a pipe for its input.

    Args:
        module: It must call `become_worker` first.
        arguments: For its command line.
        log: The file for all that it prints.
        number: Which of the workers it is, from 0.
        workers: How many there are in all.
        defaults: Environment variables for it, unless the user has set them.
    """
    own = {_PARENT: str(os.getpid())}
    if workers >= len(cores()):  # fewer may go wherever there is room
        own[_CORE] = str(cores()[number % len(cores())])
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as output:
        scratch = tempfile.mkdtemp(prefix="srpr-")
        own |= {"TMPDIR": scratch, _SCRATCH: scratch}
        worker = Worker(
            [sys.executable, "-m", module, *map(str, arguments)],
            env=_DEFAULTS | dict(defaults) | dict(os.environ) | ONE_THREAD | own,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C goes to the parent alone, which then calls `stop_worker`
        )
    worker.scratch = scratch
    return worker


def _kill_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def become_worker() -> None:
    """Keep to this worker's core, and leave no orphan and no temporary file if the parent is killed outright."""
    parent = int(os.environ.pop(_PARENT))
    scratch = os.environ.pop(_SCRATCH)
    core = os.environ.pop(_CORE, None)
    if core and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {int(core)})

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        _kill_descendants(os.getpid())
        shutil.rmtree(scratch, ignore_errors=True)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def stop_worker(process: Worker) -> None:
    """Kill a worker and all that it started, unless it has ended. Its runs carry on from their last checkpoint."""
    if process.poll() is None:
        _kill_descendants(process.pid)
        process.kill()
    process.wait()
    shutil.rmtree(process.scratch, ignore_errors=True)
    if process.stdin:
        with suppress(OSError):
            process.stdin.close()
