"""`srpr.run_many`: a grid of experiments in, a table out."""

import os
import pickle
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

from srpr import machine
from srpr.errors import SrprError
from srpr.experiments import resolve
from srpr.experiments.describe import varied_settings
from srpr.experiments.experiment import Experiment
from srpr.experiments.result import metrics_of
from srpr.experiments.running import run, store_of
from srpr.experiments.sending import packed
from srpr.progress import NO_BARS, progress_bar
from srpr.store.places import output_folder
from srpr.store.runs import Run, Store
from srpr.store.tables import SHIPPED_RUN
from srpr.workers import start_worker, stop_worker

_POLL_SECONDS = 0.3


def _checked(experiments: Iterable[Experiment], jobs: int | None) -> list[Experiment]:
    if isinstance(experiments, Experiment | str) or not isinstance(experiments, Iterable):
        raise SrprError("run_many takes a list of Experiments. srpr.run takes one.")
    listed = list(experiments)
    if not listed:
        raise SrprError("run_many was given no experiments.")
    for experiment in listed:
        if not isinstance(experiment, Experiment):
            raise SrprError(f"run_many takes Experiments, not {type(experiment).__name__}.")
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise SrprError(f"jobs must be a whole number, 1 or more, not {jobs!r}.")
    return listed


def _steps(runs: Iterable[Run]) -> str:
    """How far each run that is under way has come."""
    progress = [run.progress() for run in runs if not run.finished]
    return ", ".join(f"step {at[0]:,} of {at[1]:,}" for at in progress if at)


def _in_parallel(groups: dict[str, list[Experiment]], waiting: list[list[Run]], out: Path, workers: int) -> None:
    try:
        message = pickle.dumps(sys.path) + packed(groups)
    except Exception as error:  # whatever a user's objects raise
        raise SrprError(f"These experiments cannot be sent to workers ({error}). Run them with jobs=1.") from error
    failures = [out / "logs" / f"{digest}.failed" for digest in groups]
    for failure in failures:
        failure.unlink(missing_ok=True)
    logs = [out / "logs" / f"run_many-{os.getpid()}-{number}.log" for number in range(workers)]
    processes = []
    try:
        for number, log in enumerate(logs):
            processes.append(start_worker("srpr.experiments.grid_worker", [out], log, number, workers, {NO_BARS: "1"}))
        for process in processes:
            with suppress(BrokenPipeError):  # it has died, and its log says why
                process.stdin.write(message)
                process.stdin.close()
        with progress_bar("experiments", len(waiting), "experiment") as bar:
            while any(process.poll() is None for process in processes):
                time.sleep(_POLL_SECONDS)
                bar.set_postfix_str(_steps({run for runs in waiting for run in runs}), refresh=False)
                bar.update(sum(runs[-1].finished for runs in waiting) - bar.n)
                bar.refresh()
    finally:
        for process in processes:
            stop_worker(process)

    unfinished = sum(not runs[-1].finished for runs in waiting)
    if unfinished:
        causes = [failure.read_text(encoding="utf-8") for failure in failures if failure.exists()]
        last_lines = logs[0].read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1:]
        cause = [*causes, *last_lines, "A worker was killed."][0]
        raise SrprError(
            f"{unfinished} of {len(waiting)} experiments did not finish. {cause.rstrip('.')}. "
            f"The others are stored, and the same call carries on from them. See {out / 'logs'}."
        )
    for log in logs:
        print(log.read_text(encoding="utf-8", errors="replace"), end="", file=sys.stderr)  # their warnings
        log.unlink()


def run_many(
    experiments: Iterable[Experiment],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    shipped: bool = False,
) -> pd.DataFrame:
    """Run some experiments, or find them in the store. If it is stopped, the same call carries on.

    Args:
        experiments: They may use classes and functions of your own, from a notebook too.
        out: The output folder. The default is `outputs/<profile>`, for the first one's profile.
        jobs: How many worker processes. The default is one for each core, or one on a GPU. With 1, it runs here.
        shipped: As in `srpr.run`. The table then says in `shipped_run` which rows rest on a shipped run.

    Returns:
        One row for each experiment, in order: the settings that vary among them, the `seed`, the metrics, and the
        `folder` that `srpr.load` opens.
    """
    listed = _checked(experiments, jobs)
    folder = output_folder(out, listed[0].profile)
    store = Store(folder / "store")
    store.check()
    stages = [resolve.stages(experiment, experiment.tasks, store) for experiment in listed]
    stores = [store_of(experiment, own[0], store, shipped) for experiment, own in zip(listed, stages, strict=True)]
    runs = [[home.at(stage) for stage in own] for home, own in zip(stores, stages, strict=True)]
    for experiment, home in zip(listed, stores, strict=True):
        if shipped and home != store:  # scoring is too little work for a worker
            run(experiment, folder, shipped=True)

    groups: dict[str, list[Experiment]] = defaultdict(list)
    waiting = []
    for experiment, own_stages, own_runs in zip(listed, stages, runs, strict=True):
        if not all(stored.finished for stored in own_runs):
            groups[own_stages[0].digest].append(experiment)
            waiting.append(own_runs)
    workers = min(jobs or machine.default_workers(), len(groups))
    if workers > 1:
        _in_parallel(dict(groups), waiting, folder, workers)
    elif groups:
        with progress_bar("experiments", len(waiting), "experiment") as bar:
            for experiment in (experiment for group in groups.values() for experiment in group):
                run(experiment, folder)
                bar.update()

    results = pd.DataFrame([metrics_of(own) | {"folder": str(own[-1].folder)} for own in runs])
    if shipped:
        results[SHIPPED_RUN] = [home != store for home in stores]
    return pd.concat([varied_settings(listed), results], axis=1)
