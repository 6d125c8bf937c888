"""Memory and memory maps of one long session: 150 different `smoke` curricula, and then 1,000 calls of `fit`.

    python -m benchmarks.long_session

It prints the peak of each in every fifth of the work. Both should level off. The maps are Linux's.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import psutil

import srpr

PARTS = 5
MAPS = Path("/proc/self/maps")


def train_curriculum(number: int, out: str) -> None:
    """Each number has other sizes, and so other programs for training, for transfer and for scoring."""
    sizes = {"heads": 1 + number % 10, "relations": 2 + number // 10}
    srpr.run(srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke", recipe=sizes), out)


def fit_line(number: int) -> None:
    """Each number has another width."""
    inputs = np.ones((8, 1 + number), np.float32)
    model = eqx.nn.Linear(inputs.shape[1], "scalar", key=jax.random.key(0))
    srpr.fit(model, lambda model, x, y: ((jax.vmap(model)(x) - y) ** 2).mean(), (inputs, inputs[:, 0]), steps=2)


def report(name: str, work: Callable[[int], None], times: int) -> None:
    """Do the work that many times, and print a line for each part."""
    process = psutil.Process()
    for numbers in np.array_split(np.arange(times), PARTS):
        maps = megabytes = 0
        for number in numbers:
            work(int(number))
            maps = max(maps, len(MAPS.read_text().splitlines()))
            megabytes = max(megabytes, process.memory_info().rss // 10**6)
        print(f"{name} {numbers[0] + 1} to {numbers[-1] + 1}: at most {maps:,} maps and {megabytes:,} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curricula", type=int, default=150)
    parser.add_argument("--fits", type=int, default=1000)
    asked = parser.parse_args()
    warnings.simplefilter("ignore", srpr.SrprWarning)
    with tempfile.TemporaryDirectory() as out:
        report("curricula", partial(train_curriculum, out=out), asked.curricula)
    report("fits", fit_line, asked.fits)


if __name__ == "__main__":
    main()
