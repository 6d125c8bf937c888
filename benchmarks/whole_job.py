"""The whole `quick` job from cold, by notebook and by phase: `python -m benchmarks.whole_job`, on an idle Linux.

It runs the job twice, first training and then with shipped runs, while py-spy samples the notebooks' kernels.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from srpr import machine
from srpr.jobs.links import without_seed
from srpr.store.places import output_folder

_SAMPLES_A_SECOND = 5
_KILOBYTES_A_GIGABYTE = 1e9 / 1024
_PHASES = {  # a sample belongs to the first phase that has a frame with one of these in its name
    "imports": ["<frozen importlib"],
    "compiling": ["cache_miss (", "eval_shape (", "make_jaxpr"],
    "generating scenes": ["Task.scenes (", "generate (", "relations_game (", "sort_of_clevr ("],
    "finding objects": ["objects (", "segment (", "encoded_once ("],
    "stage 2's steps": ["second_stage (srpr/core/curriculum.py);fit ("],
    "stage 1's and pretraining's steps": ["fit (srpr/"],
    "applying trained networks": ["in_batches ("],
    "trees": ["core/trees.py"],
    "probes and boosting": ["analysis/probes.py", "read_out ("],
    "figures": ["matplotlib/"],
    "waiting for another worker": ["filelock/"],
}


def phase_of(stack: str) -> str:
    """The phase of one of py-spy's stacks."""
    return next((phase for phase, marks in _PHASES.items() if any(mark in stack for mark in marks)), "the rest")


def phase_shares(samples: str) -> dict[str, float]:
    """Each phase's share of the kernels' time, from py-spy's raw output."""
    counts: Counter[str] = Counter()
    for line in samples.splitlines():
        stack, _, count = line.rpartition(" ")
        if "ipykernel_launcher" in stack and "MainThread" in stack:
            counts[phase_of(stack)] += int(count)
    return {phase: count / counts.total() for phase, count in counts.most_common()}


def _peak_gigabytes(process: psutil.Process) -> float:
    """The most memory that any of its living descendants has held."""
    peaks = [0.0]
    with suppress(psutil.NoSuchProcess, OSError):
        for child in process.children(recursive=True):
            lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            peaks += [int(line.split()[1]) / _KILOBYTES_A_GIGABYTE for line in lines if line.startswith("VmHWM")]
    return max(peaks)


def _notebook_seconds(out: Path) -> dict[str, float]:
    executed = {path.stem: json.loads(path.read_bytes()) for path in sorted(out.glob("notebooks/*.ipynb"))}
    return {without_seed(stem): notebook["metadata"]["papermill"]["duration"] for stem, notebook in executed.items()}


def cold_job(out: Path, *options: str) -> dict[tuple[str, str], float]:
    """Run `quick` with nothing stored, compiled or encoded, and measure it."""
    shutil.rmtree(out, ignore_errors=True)
    samples = out.with_suffix(".samples")
    sampling = ["--subprocesses", "--nonblocking", "--idle", "--threads", "--nolineno", f"--rate={_SAMPLES_A_SECOND}"]
    job = [sys.executable, "-m", "srpr", "run", "--profile=quick", f"--out={out}", *options]
    peak = 0.0
    with tempfile.TemporaryDirectory() as cache:
        started = time.monotonic()
        runner = psutil.Popen(job, env=os.environ | {"XDG_CACHE_HOME": cache})
        spy = ["py-spy", "record", *sampling, "--format=raw", f"--output={samples}", f"--pid={runner.pid}"]
        with subprocess.Popen(spy, stdout=subprocess.DEVNULL):
            while runner.poll() is None:
                peak = max(peak, _peak_gigabytes(runner))
                time.sleep(1)
            seconds = time.monotonic() - started
    if runner.returncode:
        sys.exit("The job failed.")
    notebooks = _notebook_seconds(out)
    phases = phase_shares(samples.read_text())
    measures = {("job", "seconds"): seconds, ("job", "gigabytes of the largest worker"): peak}
    measures |= {("notebook", name): own for name, own in notebooks.items()}
    return measures | {("phase", name): share * sum(notebooks.values()) for name, share in phases.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], metavar="NN", help="notebook numbers, such as 03 06")
    only = parser.parse_args().only
    options = ["--only", *only] if only else []
    if not shutil.which("py-spy"):
        sys.exit('This benchmark needs py-spy: pip install -e ".[bench]"')
    folder = output_folder(None, "bench")
    folder.mkdir(parents=True, exist_ok=True)
    columns = {}
    for name, more in {"trained": [], "shipped": ["--shipped"]}.items():
        columns[name] = cold_job(folder / name, *options, *more)
    table = pd.DataFrame(columns).rename_axis(["kind", "name"]).assign(cpu=machine.cpu())
    table.to_csv(folder / "whole_job.csv", float_format="%.4g")
    print(table.to_string())
