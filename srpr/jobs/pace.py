"""How fast this machine trains, from a few real steps. `python -m srpr.jobs.pace` takes them."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np

from srpr.errors import SrprError
from srpr.experiments.experiment import Experiment
from srpr.experiments.inputs import stage_inputs
from srpr.machine import pinned_arithmetic
from srpr.store.compiled import keep_compiled
from srpr.store.files import write
from srpr.store.places import cache_folder
from srpr.training.curriculum import train_network
from srpr.training.loop import CHUNK
from srpr.workers import ONE_THREAD

_CHUNKS = 5
_SCENES = 100
_REMEMBERED_SECONDS = 24 * 3600


def _step_seconds() -> float:
    """The model is the one that notebook 03 trains first, so what is compiled here serves again."""
    settings = Experiment(profile="quick", recipe={"steps": _CHUNKS * CHUNK, "scenes": _SCENES}).stage1()
    data = stage_inputs(settings, None, None).train.examples
    ends = []

    def note_the_time(_model: object, _step: int) -> dict[str, float]:
        ends.append(time.process_time())
        return {}

    with pinned_arithmetic():
        train_network(settings, data, watch=note_the_time)
    return float(np.median(np.diff(ends))) / CHUNK


def measured_pace() -> float:
    """The seconds that one CPU core takes for a step of the CNN PrediNet, in a process like a worker's."""
    command = [sys.executable, "-m", "srpr.jobs.pace"]
    environment = os.environ | ONE_THREAD | {"JAX_PLATFORMS": "cpu"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SrprError(f"JAX cannot train here:\n{done.stderr.strip()}")
    return float(done.stdout.split()[-1])


def pace() -> float:
    """`measured_pace`, which takes a few seconds, and so is remembered for a day."""
    folder = cache_folder("pace")
    if folder is None:
        return measured_pace()
    path = folder / "step_seconds"
    with suppress(OSError, ValueError):
        if time.time() - path.stat().st_mtime < _REMEMBERED_SECONDS:
            return float(path.read_text())
    seconds = measured_pace()
    with suppress(SrprError):
        write(path, str(seconds), durable=False)
    return seconds


if __name__ == "__main__":
    keep_compiled()
    print(_step_seconds())
