"""A trained model as one folder, which opens on any machine."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from srpr.checks.errors import SrprError
from srpr.store.runs import Run

NEEDED = "needed"  # the folder, within an exported run's, for the runs that it builds on


def export(runs: Sequence[Run], folder: str | PathLike[str]) -> Path:
    """Copy the last of these runs into a new folder, and the runs that it builds on into that folder's `needed`."""
    target = Path(folder).expanduser().resolve()
    *earlier, last = runs
    if Run(target).finished and Run(target).record == last.record:
        return target
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise SrprError(f"{target} is in use. Export to a new folder.")
    for run in earlier:
        run.copy_to(target / NEEDED / run.folder.name)
    last.copy_to(target)
    return target
