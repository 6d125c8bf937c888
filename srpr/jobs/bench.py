"""Starting the benchmarks in a process of their own, so that JAX and PyTorch each begin with one thread."""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from srpr.checks.errors import SrprError
from srpr.store.places import BENCHMARKS
from srpr.workers import ONE_THREAD, cores


def bench(cases: Sequence[str], out: Path, rounds: int, compiled: bool) -> int:
    """Run benchmarks/compare.py on one core, and return its exit status."""
    if not find_spec("torch"):
        raise SrprError('srpr bench needs PyTorch for its peer. In the checkout, run: pip install ".[bench]"')
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores()[-1:])
    arguments = [str(out), str(rounds), "both" if compiled else "eager", *cases]
    environment = dict(os.environ) | ONE_THREAD | {"JAX_PLATFORMS": "cpu"}
    command = [sys.executable, "-m", "benchmarks.compare", *arguments]
    return subprocess.run(command, cwd=BENCHMARKS.parent, env=environment, check=False).returncode
