"""The `quick` job from cold, in this checkout and in another: `python -m benchmarks.side_by_side OTHER`, on Linux.

Both run in this Python environment, and take turns. Each figure is the median over the rounds.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from srpr import machine
from srpr.store.places import output_folder

_HERE = Path(__file__).resolve().parents[1]
_KILOBYTES_A_GIGABYTE = 1e9 / 1024
_IDLE = 0.1  # of one core. With more of other work than this, the clock says little


def _busy_seconds() -> float:
    """The processor time that the whole machine has spent."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def cold_job(checkout: Path, options: list[str]) -> dict[str, float]:
    """Measure a checkout's `srpr run --profile quick`, with nothing stored, compiled or encoded."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"PYTHONPATH": str(checkout), "XDG_CACHE_HOME": f"{scratch}/cache"}
        environment.pop("JAX_COMPILATION_CACHE_DIR", None)
        command = [sys.executable, "-m", "srpr", "run", "--profile=quick", f"--out={scratch}/out", *options]
        started = time.monotonic()
        busy_before = _busy_seconds()
        with subprocess.Popen(command, cwd=checkout, env=environment) as job:
            _, status, usage = os.wait4(job.pid, 0)  # the usage covers its workers and their kernels
        seconds = time.monotonic() - started
        busy = _busy_seconds() - busy_before
    if status:
        sys.exit(f"The job failed in {checkout}.")
    processor_seconds = usage.ru_utime + usage.ru_stime
    return {
        "seconds by the clock": seconds,
        "seconds of processor time": processor_seconds,
        "gigabytes of the largest process": usage.ru_maxrss / _KILOBYTES_A_GIGABYTE,
        "cores that other work took": max(0, busy - processor_seconds) / seconds,
    }


def side_by_side(other: Path, options: list[str], rounds: int) -> pd.DataFrame:
    """A row for each measure, with both checkouts' medians and their ratio."""
    turns = [("other", other), ("this", _HERE)]
    measured: dict[str, list[dict[str, float]]] = {"this": [], "other": []}
    for _ in range(rounds):
        for name, checkout in turns:
            measured[name].append(cold_job(checkout, options))
        turns.reverse()  # so that neither always goes first
    table = pd.DataFrame({name: pd.DataFrame(rows).median() for name, rows in measured.items()})
    return table.assign(ratio=table["this"] / table["other"]).rename_axis("measure")


def main() -> None:
    """Print the table, and write it to outputs/bench/side_by_side.csv."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="another checkout of srpr")
    parser.add_argument("--only", nargs="+", metavar="NN", help="notebook numbers that both have, such as 03 06")
    parser.add_argument("--shipped", action="store_true", help="score the shipped runs, in place of training")
    parser.add_argument("--jobs", type=int, metavar="N", help="workers (default: one a core)")
    parser.add_argument("--rounds", type=int, default=1, metavar="N", help="turns that each side gets (default: 1)")
    args = parser.parse_args()
    if not (args.other / "srpr" / "__main__.py").is_file():
        parser.error(f"{args.other} is no checkout of srpr. `git worktree add FOLDER COMMIT` makes one.")
    options = ["--only", *args.only] if args.only else []
    if args.shipped:
        options.append("--shipped")
    if args.jobs:
        options.append(f"--jobs={args.jobs}")

    table = side_by_side(args.other.resolve(), options, max(1, args.rounds))
    print(f"\n{table.round(2).to_string()}")
    if table.loc["cores that other work took", ["this", "other"]].max() > _IDLE:
        print("Other work shared this machine, so compare the processor time and the memory alone.")
    folder = output_folder(None, "bench")
    folder.mkdir(parents=True, exist_ok=True)
    table.assign(options=" ".join(options), cpu=machine.cpu()).to_csv(folder / "side_by_side.csv", float_format="%.4g")


if __name__ == "__main__":
    main()
