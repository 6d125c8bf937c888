"""One of `run_many`'s workers. Each is sent all the experiments, and takes those that no other has taken."""

import json
import pickle
import sys
import traceback
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from srpr.checks.errors import SrprWarning
from srpr.workers import become_worker

if TYPE_CHECKING:  # JAX is imported only once the worker keeps to its core
    from srpr.experiments.experiment import Experiment

Report = dict[str, Any]  # with one key: "measures" after a success, or else "failed" or "not_sent", with the cause


class Order(NamedTuple):
    """One experiment that is still to be done."""

    row: int
    experiment: "Experiment"
    digests: list[str]  # of its stages, as the caller has them


def cause(error: Exception) -> str:
    """What went wrong, in a line."""
    return f"{type(error).__name__}: {error}"


def measures_of(experiment: "Experiment", out: Path, sparsity: bool, shipped: bool = False) -> dict[str, float]:
    """Run an experiment. Returns what its row needs beside the metrics, which are in the store."""
    from srpr.experiments.running import run
    from srpr.experiments.sparsity import ancillary

    result = run(experiment, out, shipped=shipped)
    return ancillary(result).measures() if sparsity else {}


def _report(order: Order, out: Path, sparsity: bool) -> Report:
    from srpr.experiments import resolve

    try:
        stages = resolve.plan(order.experiment, order.experiment.tasks).stages
    except Exception as error:  # the caller did the same without one, so a user's part has not arrived whole
        return {"not_sent": cause(error)}
    if [stage.digest for stage in stages] != order.digests:
        return {"not_sent": "a worker builds another model from it, as it does if a module was edited and not reloaded"}
    try:
        return {"measures": measures_of(order.experiment, out, sparsity)}
    except Exception as error:  # whatever a user's part raises; the other experiments go on
        traceback.print_exc()
        return {"failed": cause(error)}


def work(orders: list[Order], out: Path, reports: Path, sparsity: bool) -> None:
    """Experiments that share a stage 1 are taken together. `reports` is a folder for this call's workers alone."""
    from srpr.store.files import write

    for first in dict.fromkeys(order.digests[0] for order in orders):
        try:
            (reports / f"{first}.taken").touch(exist_ok=False)
        except FileExistsError:
            continue
        for order in orders:
            if order.digests[0] == first:
                write(reports / f"{order.row}.json", json.dumps(_report(order, out, sparsity)), durable=False)


if __name__ == "__main__":
    become_worker()
    warnings.filterwarnings("ignore", category=SrprWarning, module="srpr$")  # `warn_if_poor`'s, which the caller gives
    out, reports, sparsity = sys.argv[1:]
    # Both messages come down a pipe from the process that started this one. No file is ever unpickled.
    sys.path[:] = pickle.load(sys.stdin.buffer)
    try:
        orders = pickle.load(sys.stdin.buffer)
    except Exception as error:  # whatever making a user's classes raises
        Path(reports, "unreadable").write_text(cause(error), encoding="utf-8")
    else:
        work(orders, Path(out), Path(reports), sparsity == "True")
