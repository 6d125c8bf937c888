"""`srpr.run_many`: a grid of experiments in, a table out."""

import json
import pickle
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

import pandas as pd

from srpr import machine
from srpr.beyond.analysis.summary import SHIPPED_RUN
from srpr.beyond.reasoners.pair_net import PairNet
from srpr.checks.errors import SrprError
from srpr.experiments import resolve
from srpr.experiments.describe import varied_settings
from srpr.experiments.experiment import Experiment
from srpr.experiments.grid_worker import Order, Report, cause, measures_of
from srpr.experiments.own_code import untrained_reasoner
from srpr.experiments.result import metrics_of, warn_if_poor
from srpr.experiments.running import store_of
from srpr.experiments.sending import packed
from srpr.progress import NO_BARS, progress_bar
from srpr.store.places import output_folder
from srpr.store.runs import Run, Store
from srpr.workers import start_worker, stop_worker

_POLL_SECONDS = 0.3
_WORKER = "srpr.experiments.grid_worker"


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


def _check_measurable(listed: list[Experiment], stages: list[resolve.Stages]) -> None:
    """Refuse a reasoner in which `srpr.ancillary` would find no relations, once it had been trained."""
    one_of_each = {(first.reasoner, first.extensions, first.code): row for row, (first, *_) in enumerate(stages)}
    for row in one_of_each.values():
        reasoner = untrained_reasoner(stages[row][0], listed[row].tasks[0])
        if not isinstance(reasoner, PairNet) and not callable(getattr(reasoner, "attention", None)):
            raise SrprError(
                "sparsity=True measures predinet, slot_predinet, pair_net, or a reasoner of your own with an "
                f"`attention` method. experiments[{row}] has {type(reasoner).__name__}: run it in a call without."
            )


def _steps(runs: Iterable[Run]) -> str:
    """How far each run that is under way has come."""
    progress = [run.progress() for run in runs if not run.finished]
    return ", ".join(f"step {at[0]:,} of {at[1]:,}" for at in progress if at)


def _unsendable(orders: list[Order]) -> dict[int, Report]:
    """A report on each experiment that cannot be put down a pipe."""
    reports = {}
    for order in orders:
        try:
            packed(order)
        except Exception as error:  # whatever a user's objects raise
            reports[order.row] = {"not_sent": cause(error)}
    return reports


def _report_in(folder: Path, order: Order) -> Report:
    path = folder / f"{order.row}.json"
    if path.exists():
        return json.loads(path.read_bytes())
    if (folder / "unreadable").exists():
        return {"not_sent": (folder / "unreadable").read_text(encoding="utf-8")}
    return {"failed": "Its worker was killed, or could not start"}


def _in_workers(orders: list[Order], runs: set[Run], out: Path, workers: int, sparsity: bool) -> dict[int, Report]:
    """What came of each order, by its row. `runs` are those whose steps the bar shows."""
    message = pickle.dumps(sys.path) + packed(orders)
    (out / "logs").mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="run_many-", dir=out / "logs"))
    logs = [folder / f"worker{number}.log" for number in range(workers)]
    processes = []
    try:
        for number, log in enumerate(logs):
            arguments = [out, folder, sparsity]
            processes.append(start_worker(_WORKER, arguments, log, number, workers, {NO_BARS: "1"}))
        for process in processes:
            with suppress(BrokenPipeError):  # it has died, and its log says why
                process.stdin.write(message)
                process.stdin.close()
        with progress_bar("experiments", len(orders), "experiment") as bar:
            while any(process.poll() is None for process in processes):
                time.sleep(_POLL_SECONDS)
                bar.set_postfix_str(_steps(runs), refresh=False)
                bar.update(len(list(folder.glob("*.json"))) - bar.n)
                bar.refresh()
    finally:
        for process in processes:
            stop_worker(process)

    reports = {order.row: _report_in(folder, order) for order in orders}
    failed = [report for report in reports.values() if "failed" in report]
    for report in failed:
        report["failed"] = f"{report['failed'].rstrip('.')}. See {folder}"
    if not failed:
        for log in logs:
            print(log.read_text(encoding="utf-8", errors="replace"), end="", file=sys.stderr)  # their warnings
        shutil.rmtree(folder)
    return reports


def _send(orders: list[Order], runs: set[Run], out: Path, jobs: int, sparsity: bool) -> dict[int, Report]:
    """Reports on the orders that workers have done. The others are left for this process."""

    def workers_for(orders: list[Order]) -> int:
        return min(jobs, len({order.digests[0] for order in orders}))

    if workers_for(orders) < 2:
        return {}
    reports = _unsendable(orders)
    sent = [order for order in orders if order.row not in reports]
    if workers_for(sent) > 1:
        reports |= _in_workers(sent, runs, out, workers_for(sent), sparsity)
    causes = [report["not_sent"] for report in reports.values() if "not_sent" in report]
    if causes:
        said = f"{len(causes)} of the experiments cannot be sent to workers, and so run here, one at a time"
        print(f"{said}: {causes[0].rstrip('.')}.", file=sys.stderr)
    return {row: report for row, report in reports.items() if "not_sent" not in report}


def _run_here(orders: list[Order], out: Path, sparsity: bool, shipped: bool) -> dict[int, Report]:
    reports: dict[int, Report] = {}
    if not orders:
        return reports
    with progress_bar("experiments", len(orders), "experiment") as bar:
        for order in orders:
            try:
                reports[order.row] = {"measures": measures_of(order.experiment, out, sparsity, shipped)}
            except Exception as error:  # whatever a user's part raises; the other experiments go on
                reports[order.row] = {"failed": cause(error), "error": error}
            bar.update()
    return reports


def _check_reports(reports: dict[int, Report]) -> None:
    failed = sorted(row for row, report in reports.items() if "failed" in report)
    if failed:
        first = reports[failed[0]]
        raise SrprError(
            f"{len(failed)} of {len(reports)} experiments did not finish. {first['failed'].rstrip('.')}. "
            f"That was experiments[{failed[0]}]. The others are stored, and the same call carries on from them."
        ) from first.get("error")


def _shared_settings(experiment: Experiment, varied: pd.DataFrame) -> dict[str, str | float]:
    """The model, the benchmark and the priors, where all the experiments agree with this one."""
    settings = {
        "encoder": str(experiment.encoder),
        "reasoner": str(experiment.reasoner),
        "benchmark": experiment.benchmark_name,
        "attention": str(experiment.attention),
        "penalty": str(experiment.penalty),
        "strength": experiment.strength,
    }
    return {name: value for name, value in settings.items() if name not in varied}


def run_many(
    experiments: Iterable[Experiment],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    shipped: bool = False,
    sparsity: bool = False,
) -> pd.DataFrame:
    """Run some experiments, or find them in the store. If it is stopped, the same call carries on.

    Args:
        experiments: They may use classes and functions of your own, from a notebook too.
        out: The output folder. The default is `outputs/<profile>`, for the first one's profile.
        jobs: How many worker processes. The default is one for each core, or one on a GPU. With 1, it runs here.
        shipped: As in `srpr.run`. The table then says in `shipped_run` which rows rest on a shipped run.
        sparsity: Whether to add the measures of `srpr.ancillary`. The table then has a column for each of the
            encoder, reasoner, benchmark, attention, penalty and strength, also for those that do not vary.

    Returns:
        One row for each experiment, in order: the settings that vary among them, the `seed`, the metrics, and the
        `folder` that `srpr.load` opens. Stage 1's `learning_rate` and its number of `parameters` show whether a
        comparison is fair. Those of the six settings above that do not vary are in its `attrs["shared"]`.
    """
    listed = _checked(experiments, jobs)
    folder = output_folder(out, listed[0].profile)
    store = Store(folder / "store")
    store.check()
    stages = [resolve.plan(experiment, experiment.tasks).stages for experiment in listed]
    if sparsity:
        _check_measurable(listed, stages)
    stores = [store_of(experiment, own[0], store, shipped) for experiment, own in zip(listed, stages, strict=True)]
    runs = [[home.at(stage) for stage in own] for home, own in zip(stores, stages, strict=True)]
    is_shipped = [shipped and home != store for home in stores]
    orders = [
        Order(row, experiment, [stage.digest for stage in stages[row]])
        for row, experiment in enumerate(listed)
        if sparsity or is_shipped[row] or not all(stored.finished for stored in runs[row])
    ]
    to_train = [order for order in orders if not is_shipped[order.row]]  # scoring is too little work for a worker
    every_run = {stored for own in runs for stored in own}
    if not all(stored.finished for stored in every_run):
        store.check_writable()
    reports = _send(to_train, every_run, folder, jobs or machine.default_workers(), sparsity)
    here = _run_here([order for order in orders if order.row not in reports], folder, sparsity, shipped)
    reports |= here
    _check_reports(reports)
    for row in sorted(set(range(len(listed))) - here.keys()):  # `run` has warned of the others
        pretraining = stages[row][0].pretraining
        slots = [stores[row].at(pretraining)] if pretraining else []
        warn_if_poor([stored for stored in (*slots, *runs[row]) if stored.finished])

    measures = {row: report["measures"] for row, report in reports.items()}
    rows = [metrics_of(own) | measures.get(row, {}) | {"folder": str(own[-1].folder)} for row, own in enumerate(runs)]
    varied = varied_settings(listed)
    shared = _shared_settings(listed[0], varied)
    table = pd.concat([varied.assign(**shared) if sparsity else varied, pd.DataFrame(rows)], axis=1)
    table["learning_rate"] = [first.recipe.learning_rate for first, *_ in stages]
    table["parameters"] = [first.parameters for first, *_ in runs]
    if shipped:
        table[SHIPPED_RUN] = [home != store for home in stores]
    table.attrs["shared"] = shared
    return table
