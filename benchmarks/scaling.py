"""Cold start, two workers against one, and ten times the scenes: `python -m benchmarks.scaling`, on an idle Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import pandas as pd

from srpr import machine
from srpr.store.places import output_folder
from srpr.workers import ONE_THREAD
from srpr.workers import cores as available_cores

_ROUNDS = 2
_WORKER = """
import json, os, resource, sys
os.sched_setaffinity(0, {int(sys.argv[1])})
import srpr
result = srpr.run(srpr.Experiment(profile=sys.argv[4], recipe=json.loads(sys.argv[2])), out=sys.argv[3])
print(result.metrics["accuracy"], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def cold_run(core: int, profile: str = "cpu", **recipe: int) -> dict[str, float]:
    """CNN PrediNet's BC→CP in a new process on one core, with nothing stored or compiled."""
    environment = dict(os.environ) | ONE_THREAD | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "-c", _WORKER, str(core), json.dumps(recipe), out, profile]
        accuracy, megabytes = map(float, subprocess.check_output(command, env=environment).split())
        return {"seconds": time.perf_counter() - start, "accuracy": accuracy, "megabytes": megabytes}


def at_once(cores: Sequence[int]) -> list[dict[str, float]]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(cold_run, cores))


if __name__ == "__main__":
    cores = available_cores()[:2]
    if len(cores) < 2:
        sys.exit("This benchmark needs two cores.")
    alone, together = [], []
    for turn in range(_ROUNDS):
        alone.append(cold_run(cores[turn % 2]))
        together += at_once(cores)
    one, two = (median(run["seconds"] for run in runs) for runs in (alone, together))
    few, many = (cold_run(cores[0], steps=steps, scenes=50 * steps) for steps in (400, 4000))
    quick = cold_run(cores[0], "quick")
    measures = {
        "cold start: seconds": one,
        "cold start: accuracy": alone[0]["accuracy"],
        "two workers: throughput over one worker's": 2 * one / two,
        "ten times the scenes and steps: ratio of time": many["seconds"] / few["seconds"],
        "ten times the scenes and steps: ratio of peak memory": many["megabytes"] / few["megabytes"],
        "cold start, quick profile: seconds": quick["seconds"],
        "cold start, quick profile: accuracy": quick["accuracy"],
    }
    table = pd.DataFrame({"measure": list(measures), "value": list(measures.values()), "cpu": machine.cpu()})
    (out := output_folder(None, "bench")).mkdir(parents=True, exist_ok=True)
    table.to_csv(out / "scaling.csv", index=False, float_format="%.4g")
    print(table.to_string(index=False))
