"""Carrying out a plan: check it, say what it took when it was recorded, follow the workers, and report."""

import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import papermill
from filelock import FileLock, Timeout

from srpr import machine
from srpr.checks.errors import SrprError
from srpr.experiments.shipped import SHIPPED_PROFILE
from srpr.jobs.execute import PARAMETERS, for_papermill, outcome_file
from srpr.jobs.local import LocalWorkers
from srpr.jobs.plan import Job
from srpr.jobs.slurm import Cluster, SlurmWorkers, check_cluster
from srpr.jobs.times import WHOLE, duration, longest_first, recorded_times
from srpr.reports import tables
from srpr.reports.rows import authors_column_patterns, of_an_earlier_recipe
from srpr.store.files import write
from srpr.store.runs import Store

_NOT_RECORDED = "no time has been recorded"
_SHORT_PROFILES = ("smoke", "quick")
_LEAST_FREE = 20e6  # bytes; with less, a disk counts as full
_POLL_SECONDS = 0.2
_TERMINAL_SECONDS = 2  # between progress lines
_LOG_SECONDS = 30  # the same, when the output is not a terminal


def _check_parameters(notebook: Path) -> None:
    """papermill would only warn about a parameter that the notebook does not have."""
    try:
        declared = papermill.inspect_notebook(for_papermill(notebook))
    except Exception as error:  # nbformat and papermill have many ways to say that a file is no notebook
        raise SrprError(f"Cannot read {notebook} as a notebook: {error}") from error
    for name in PARAMETERS:
        if name not in declared:
            raise SrprError(
                f"{notebook.name} has no parameter {name!r}. Its parameters: {', '.join(declared) or 'none'}."
            )


def _check_output_folder(out: Path, store: Store, profile: str) -> None:
    """A file that a person has touched would otherwise fail a job only after its training."""
    store.check()
    for run in store.runs() + store.for_shipped.runs():
        run.check()
    for name in tables.KEYS:
        rows = tables.read(tables.table_path(out, name))
        if profile == "faithful" and of_an_earlier_recipe(name, rows).any():
            raise SrprError(
                f"{out} has rows that an earlier release trained by another recipe, and new ones would be mixed with "
                "them. Move its CSV files elsewhere, and keep its store. Or choose another --out."
            )


def _disk_is_full(out: Path) -> bool:
    return shutil.disk_usage(next(path for path in (out, *out.parents) if path.exists())).free < _LEAST_FREE


def _announce(jobs: Sequence[Job], workers: int, cluster: Cluster | None, backend: str | None) -> None:
    profile = jobs[0].profile
    local = "1 worker" if workers == 1 else f"{workers} workers"
    where = f"SLURM partition {cluster.partition}" if cluster else local
    times = recorded_times(profile, jobs[0].shipped)
    print(f"The {profile} profile as a whole: {str(times.get(WHOLE, _NOT_RECORDED)).strip()}.")
    if profile not in _SHORT_PROFILES:
        print("For a first look in minutes, stop this with Ctrl-C and use --profile quick.")
    print("Times were recorded with nothing stored. They are no estimate for this machine.")
    print(f"\n{len(jobs)} jobs on {where}, into {jobs[0].out}")
    width = len(" ".join({str(job.seed) for job in jobs}))  # of the longest list of seeds
    for notebook in sorted({job.notebook for job in jobs}):
        seeds = " ".join(str(job.seed) for job in jobs if job.notebook == notebook)
        print(f"  {notebook.stem:<24} seeds {seeds:<{width}}  {times.get(notebook.stem, _NOT_RECORDED)}")
    if jobs[0].shipped:
        print(f"Where srpr ships a trained run, it is scored and not trained. Those runs are of {SHIPPED_PROFILE}.")
    if profile == "paper" and backend == "cpu":
        print("Warning: JAX found no GPU, and the paper profile is far too large for a CPU. Ctrl-C stops it.")
    sys.stdout.flush()


def _training(store: Store) -> str:
    """How many of the store's runs are finished, and the step that each of the others has reached."""
    runs = store.runs()
    steps = [(run.folder.name.rpartition("-")[0], run.progress()) for run in runs if not run.finished]
    reached = "".join(f" | {name} {at[0]}/{at[1]}" for name, at in steps if at)
    return f"{len(runs) - len(steps)} runs stored{reached}"


def _problem(job: Job, failed: set[str]) -> str:
    """What went wrong with a job that has ended, or nothing."""
    outcome = outcome_file(job.out, job.name)
    if outcome.exists():
        problem = outcome.read_text(encoding="utf-8")
        return problem and f"{job.name} failed {problem}"
    if blocked := sorted(failed.intersection(job.after)):
        return f"{job.name} was skipped, because it needs {blocked[0]}."
    if _disk_is_full(job.out):
        return f"{job.name} failed, and the disk of {job.out} is full."
    return f"{job.name} was killed before it ended. See {job.out / 'logs'}"


def _follow(pool: LocalWorkers | SlurmWorkers, jobs: Sequence[Job], store: Store) -> list[str]:
    succeeded: set[str] = set()
    problems: dict[str, str] = {}
    terminal = sys.stdout.isatty()
    clear = "\r\033[K" if terminal else ""
    started = shown = time.monotonic()
    while len(succeeded) + len(problems) < len(jobs):
        time.sleep(_POLL_SECONDS)
        for job in pool.poll(succeeded, set(problems)):
            if problem := _problem(job, set(problems)):
                problems[job.name] = problem
            else:
                succeeded.add(job.name)
            print(f"{clear}[{duration(time.monotonic() - started):>7}] {problem or f'{job.name} done'}", flush=True)
        if time.monotonic() - shown >= (_TERMINAL_SECONDS if terminal else _LOG_SECONDS):
            shown = time.monotonic()
            line = f"{len(succeeded) + len(problems)}/{len(jobs)} jobs, {_training(store)}"
            line = line[: shutil.get_terminal_size().columns - 1] if terminal else line + "\n"
            print(clear + line, end="", flush=True)
    print(clear, end="")
    return list(problems.values())


def run_jobs(jobs: Sequence[Job], workers: int | None = None, cluster: Cluster | None = None) -> list[str]:
    """Execute the jobs, here or on a SLURM partition. Returns a message for each that did not succeed."""
    out = jobs[0].out
    store = Store(out / "store")
    _check_output_folder(out, store, jobs[0].profile)
    for notebook in {job.notebook for job in jobs}:
        _check_parameters(notebook)
    authors_column_patterns()
    if _disk_is_full(out):
        raise SrprError(f"The disk of {out} is full. Free some space, or choose another --out.")
    if cluster:
        check_cluster(cluster.partition)
    backend = None if cluster else machine.workers_backend()
    workers = len(jobs) if cluster else workers or machine.default_workers(backend)
    store.check_writable()
    write(out / "logs" / "command", " ".join(sys.argv) + "\n")
    try:
        lock = FileLock(out / "logs" / "lock").acquire(timeout=0)
    except Timeout:
        raise SrprError(f"Another srpr run is using {out}. Wait for it, or choose another --out.") from None
    with lock:
        for job in jobs:
            outcome_file(out, job.name).unlink(missing_ok=True)
        _announce(jobs, workers, cluster, backend)
        pool = SlurmWorkers(jobs, cluster) if cluster else LocalWorkers(longest_first(jobs), workers)
        try:
            return _follow(pool, jobs, store)
        finally:
            pool.stop()
