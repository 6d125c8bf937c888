"""The run store: one folder per run, named by a hash of its settings. docs/formats.md describes the files."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import pandas as pd
from pydantic import NonNegativeInt, PositiveInt, TypeAdapter

from srpr import machine
from srpr.checks.errors import SrprError
from srpr.core.loop import State
from srpr.core.schedule import Curve
from srpr.progress import progress_bar
from srpr.settings import RunSettings
from srpr.store.files import Tree, load_weights, locked, read_weights, save_weights, write
from srpr.store.records import check_record

FORMAT = 1
_PROGRESS_SECONDS = 1  # between two reports of a run's step
CHECKPOINT_SECONDS = 20.0
_PROGRESS = TypeAdapter(tuple[NonNegativeInt, PositiveInt])


class Outcome(NamedTuple):
    """What training hands to the store. `shapes` is whatever else is needed to rebuild the model."""

    model: Any
    curve: Curve
    metrics: dict[str, float]
    shapes: dict[str, Any] | None = None


@dataclass(frozen=True)
class Run:
    """One run's folder. `run.json` is written last, so the run is finished once that exists."""

    folder: Path

    @property
    def finished(self) -> bool:
        return (self.folder / "run.json").exists()

    @property
    def record(self) -> dict[str, Any]:
        """Settings, metrics, seconds, versions and hardware."""
        path = self.folder / "run.json"
        try:
            record = json.loads(path.read_text(encoding="utf-8-sig"))
            _check_format(record["format"], path)
            check_record(record)
        except SrprError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(path, error) from error
        return record

    @property
    def shipped(self) -> bool:
        """Whether it is one of the trained runs that ship with srpr, or a copy of one."""
        return self.finished and self.record.get("shipped", False)

    @property
    def curve(self) -> pd.DataFrame:
        """The mean loss, and any other measure, over each chunk of steps."""
        path = self.folder / "curve.csv"
        try:
            curve = pd.read_csv(path).astype(float).astype({"step": int})
            if curve.empty or not isinstance(curve.index, pd.RangeIndex):
                raise ValueError("it has no rows, or rows that are longer than its header")
        except (OSError, ValueError, KeyError) as error:
            raise _damaged(path, error) from error
        return curve

    @property
    def parameters(self) -> int:
        """How many numbers its file of weights holds."""
        arrays, _ = read_weights(self.folder / "weights.safetensors")
        return sum(array.size for array in arrays.values())

    def progress(self) -> tuple[int, int] | None:
        """Steps done and steps in all, if the run has started and not finished.

        Nothing rests on this file, and training writes it anew, so a damaged one counts as absent.
        """
        try:
            return _PROGRESS.validate_json((self.folder / "progress.json").read_bytes())
        except (OSError, ValueError):
            return None

    def check(self) -> None:
        """Refuse a finished run whose record or curve is damaged. Its weights are checked when they are loaded."""
        if self.finished:
            _ = self.record, self.curve

    def copy_to(self, folder: Path, **changes: Any) -> None:
        """Copy a finished run, with some fields of its record changed."""
        record = self.record | changes
        for path in sorted(self.folder.iterdir()):
            if path.is_file() and path.name != "run.json":
                write(folder / path.name, path.read_bytes())
        _write_record(Run(folder), record)

    def load(self, like: Tree) -> Tree:
        """The trained weights, in a model shaped like `like`."""
        trained, fixed = eqx.partition(like, eqx.is_inexact_array)
        weights, _ = load_weights(self.folder / "weights.safetensors", trained, self.record["digest"])
        return eqx.combine(weights, fixed)


class Checkpoints:
    """The training loop's journal: progress in a file and on a bar, and a checkpoint now and then."""

    def __init__(self, folder: Path, digest: str) -> None:
        self.folder = folder
        self.digest = digest
        self.path = folder / "checkpoint.safetensors"
        self.started = time.monotonic()
        self.saved = self.started
        self.reported = -math.inf
        self.bar: Any = None
        self.reached: list[tuple[float, float]] = []  # the step and the time at the end of each chunk

    @property
    def seconds(self) -> float:
        """Time spent on this run, before an interruption too."""
        return time.monotonic() - self.started

    @property
    def step_seconds(self) -> float | None:
        """The time that a step takes, without the first chunk, which compiles. One chunk alone tells nothing."""
        if len(self.reached) < 2:
            return None
        first_step, first_time = self.reached[0]
        last_step, last_time = self.reached[-1]
        return round((last_time - first_time) / (last_step - first_step), 6)

    def restore(self, state: State) -> tuple[State, Curve]:
        if not self.path.exists():
            return state, []
        state, notes = load_weights(self.path, state, self.digest)
        self.started -= notes["seconds"]
        return state, notes["curve"]

    def record(self, state: State, curve: Curve, steps: int) -> None:
        done = curve[-1]["step"]
        self.reached.append((done, time.monotonic()))
        checkpoint_is_due = time.monotonic() - self.saved >= CHECKPOINT_SECONDS
        if checkpoint_is_due or time.monotonic() - self.reported >= _PROGRESS_SECONDS:
            write(self.folder / "progress.json", json.dumps([done, steps]), durable=False)
            self.reported = time.monotonic()
        if self.bar is None:
            label, _, _ = self.folder.name.rpartition("-")
            self.bar = progress_bar(label, steps, "step", int(done))
        self.bar.total = steps
        self.bar.update(done - self.bar.n)
        if checkpoint_is_due:
            save_weights(self.path, state, {"digest": self.digest, "curve": curve, "seconds": self.seconds})
            self.saved = time.monotonic()


def _damaged(path: Path, error: Exception) -> SrprError:
    return SrprError(f"{path} is damaged ({error!r}). Delete its folder to train it again.")


def _check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise SrprError(f"{path} has format {found}, and this srpr reads up to {FORMAT}. Upgrade srpr to open it.")


@dataclass(frozen=True)
class Store:
    """A folder of runs. Any number of processes may share it."""

    root: Path

    def check(self) -> None:
        """Refuse a store that a newer srpr wrote."""
        path = self.root / "format"
        if path.exists():
            text = path.read_text(errors="replace").strip()
            if not text.isdecimal():
                raise SrprError(f"{path} is damaged: it should hold the store's format number, such as {FORMAT}.")
            _check_format(int(text), path)

    def check_writable(self) -> None:
        """Refuse a store in which no run could be trained."""
        with locked(self.root / "locks" / ".writable"):
            pass

    def at(self, settings: RunSettings) -> Run:
        """Where the run with these settings is, or will be."""
        return Run(self.root / f"{settings.label}-{settings.digest}")

    def runs(self) -> list[Run]:
        """Every run that has been started."""
        return [Run(folder) for folder in sorted(self.root.glob("*-seed*")) if folder.is_dir()]

    @property
    def for_shipped(self) -> "Store":
        """The store within this one for copies of shipped runs, and for whatever is trained on top of them."""
        return Store(self.root / "shipped")

    def adopt(self, run: Run, settings: RunSettings, **changes: Any) -> Run:
        """A copy of another store's finished run, so that this store can be opened without that one.

        Args:
            run: What to copy, unless this store has a finished run with its settings.
            settings: Those of the run.
            changes: Fields of the copy's record that differ from the original's.
        """
        self.check()
        copy = self.at(settings)
        if not copy.finished:
            run.copy_to(copy.folder, **changes)
        return copy

    def fetch(self, settings: RunSettings, train: Callable[[Checkpoints], Outcome]) -> Run:
        """The finished run, trained first if need be. If another process is training it, wait for that."""
        self.check()
        run = self.at(settings)
        if run.finished:
            return run
        if not (self.root / "format").exists():
            write(self.root / "format", f"{FORMAT}\n")
        with locked(self.root / "locks" / settings.digest):
            if not run.finished:
                journal = Checkpoints(run.folder, settings.digest)
                try:
                    with machine.pinned_arithmetic():
                        _finish(run, settings, train(journal), journal)
                finally:
                    if journal.bar is not None:
                        journal.bar.close()
        return run


def _write_record(run: Run, record: dict[str, Any]) -> None:
    write(run.folder / "run.json", json.dumps(record, indent=1) + "\n")


def _finish(run: Run, settings: RunSettings, outcome: Outcome, journal: Checkpoints) -> None:
    identity = {"format": FORMAT, "digest": settings.digest, "settings": settings.model_dump(mode="json")}
    save_weights(run.folder / "weights.safetensors", eqx.filter(outcome.model, eqx.is_inexact_array), identity)
    write(run.folder / "curve.csv", pd.DataFrame(outcome.curve).to_csv(index=False, float_format="%.5g"))
    results = {"metrics": outcome.metrics, "shapes": outcome.shapes, "seconds": round(journal.seconds, 1)}
    _write_record(run, identity | results | {"step_seconds": journal.step_seconds} | machine.description())
    for leftover in (journal.path, run.folder / "progress.json", *run.folder.glob(".*.tmp")):
        leftover.unlink(missing_ok=True)
