"""`srpr bench`: our training step beside the PyTorch peer's, taking turns on one core."""

import argparse
import time
from pathlib import Path
from statistics import median

import jax
import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from benchmarks.cases import Case, case
from benchmarks.peer import Trainer
from srpr import machine
from srpr.core.loop import CHUNK, fit


def check_same_loss(timed: Case, peer: Trainer) -> None:
    """Both sides must get the same loss, and the same size of gradient, from the same weights and batch."""
    theirs = [float(value) for value in peer.gradient(jax.tree.leaves(timed.batch()))]
    np.testing.assert_allclose(theirs, timed.gradient(), rtol=2e-3, err_msg="The peer computes another loss.")


def take_turns(timed: Case, optimiser: str, peers: dict[str, Trainer], rounds: int) -> dict[str, list[float]]:
    """Seconds for each side's chunks of steps, drawing batches included. Our first chunk includes compilation."""
    times: dict[str, list[float]] = {name: [] for name in ("ours", *peers)}
    rng, since = np.random.default_rng(0), time.perf_counter()

    def peers_turn(_model: object, _step: int) -> dict[str, float]:
        nonlocal since
        times["ours"].append(time.perf_counter() - since)
        for name, peer in peers.items():
            start = time.perf_counter()
            peer.steps(jax.tree.leaves(timed.batches(rng, np.ones(CHUNK), timed.schedule.batch_size)))
            times[name].append(time.perf_counter() - start)
        since = time.perf_counter()
        return {}

    schedule = timed.schedule.changed(steps=CHUNK * (rounds + 1), optimiser=optimiser)
    fit(timed.model, timed.loss, timed.our_batches(), schedule, 0, watch=peers_turn)
    return times


def matmul_rate(repeats: int = 20, size: int = 768) -> float:
    """One core's best float32 matrix-multiply rate, in floating-point operations per second."""
    matrix = np.ones((size, size), np.float32)
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            _ = matrix @ matrix
            times.append(time.perf_counter() - start)
    operations = 2 * size**3  # a multiplication and an addition for each term
    return operations / min(times)


def compare(name: str, rounds: int, compiled: bool) -> dict[str, object]:
    """One row of benchmarks.csv. Times are a step's, as the median over turns."""
    timed, peers, first_call = case(name), {}, {}
    for kind in ("eager", "compiled")[: 1 + compiled]:
        peers[kind] = Trainer(timed.model, timed.schedule.learning_rate / 10, compiled=kind == "compiled")
        start = time.perf_counter()
        peers[kind].gradient(jax.tree.leaves(timed.batch()))
        first_call[kind] = time.perf_counter() - start
        check_same_loss(timed, peers[kind])
    times = take_turns(timed, "adam", peers, rounds)
    step = {side: median(chunks[1:]) / CHUNK for side, chunks in times.items()}
    best, rate = min(peers, key=step.__getitem__), matmul_rate()
    return {
        "case": name,
        "seconds": step["ours"],
        "peer": f"torch {torch.__version__} {best}",
        "peer_seconds": step[best],
        "speed_up": step[best] / step["ours"],
        "share_of_limit": timed.matmul_flops() / step["ours"] / rate,
        "cpu": machine.cpu(),
        "limit_gflops": rate / 1e9,
        "batch_size": timed.schedule.batch_size,
        "peer_eager_seconds": step["eager"],
        "peer_compiled_seconds": step.get("compiled"),
        "compile_seconds": times["ours"][0] - CHUNK * step["ours"],
        "peer_compile_seconds": first_call.get("compiled"),
        "soap_seconds": median(take_turns(timed, "soap", {}, 3)["ours"][1:]) / CHUNK,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("out", type=Path)
    parser.add_argument("rounds", type=int)
    parser.add_argument("peers", choices=("eager", "both"))
    parser.add_argument("cases", nargs="+")
    args, rows = parser.parse_args(), []
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # as XLA does
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.cases:
        rows.append(row := compare(name, args.rounds, args.peers == "both"))
        pd.DataFrame(rows).to_csv(args.out / "benchmarks.csv", index=False, float_format="%.4g")
        print(
            f"{name:<15} {1000 * row['seconds']:6.2f} ms a step, {row['peer']} {1000 * row['peer_seconds']:6.2f} ms: "
            f"{row['speed_up']:.2f} times as fast, at {row['share_of_limit']:.0%} of the matrix-multiply rate",
            flush=True,
        )
    print(f"Written to {args.out / 'benchmarks.csv'}")
