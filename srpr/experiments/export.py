"""A trained model as one folder, which opens on any machine and holds nothing of the pictures that it learned from."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from srpr.checks.errors import SrprError
from srpr.store.files import write
from srpr.store.runs import Run

NEEDED = "needed"  # the folder, within an exported run's, for the runs that it builds on
_KEPT = ("weights.safetensors", "curve.csv", "run.json")  # of each run. The last marks it as finished
_UNFINISHED = ".*.tmp"  # what a write leaves if its process is killed
_PRIVATE = ("snapshot-*.npz", "found.png", "checksums.npy")  # what a pretraining keeps of its pictures


def _is_a_copy(path: Path, content: bytes) -> bool:
    """Whether a file holds all of `content`, or its start. A record may have had its notes changed since."""
    found = path.read_bytes() if path.is_file() else None
    if found and path.name == "run.json" and json.loads(content)["digest"].encode() in found:
        return True
    return found is not None and content.startswith(found)


def _is_free(target: Path, contents: dict[Path, bytes]) -> bool:
    """Whether the folder is empty or holds the start of this very export, so that nothing of a user's is replaced."""
    if begun := [path for path in contents if path.exists()]:
        return all(_is_a_copy(path, contents[path]) for path in begun)
    return not target.is_file() and all(path.is_dir() or path.match(_UNFINISHED) for path in target.rglob("*"))


def export(runs: Sequence[Run], folder: str | PathLike[str]) -> Path:
    """Copy the last of these runs into a new folder, and the runs that it builds on into that folder's `needed`."""
    target = Path(folder).expanduser().resolve()
    homes = [*(target / NEEDED / run.folder.name for run in runs[:-1]), target]
    contents = {}
    for run, home in zip(runs, homes, strict=True):
        if not all((run.folder / name).is_file() for name in _KEPT):
            raise SrprError(f"{run.folder} has lost some of its files. Delete it, and train the model again.")
        contents |= {home / name: (run.folder / name).read_bytes() for name in _KEPT}
    if not _is_free(target, contents):
        raise SrprError(f"{target} is in use. Export to a new folder.")

    leftovers = [left for path in contents for left in path.parent.glob(f".{path.name}{_UNFINISHED}")]
    leftovers += [left for home in homes[:-1] for pattern in _PRIVATE for left in home.glob(pattern)]
    for leftover in leftovers:
        leftover.unlink()
    for path, content in contents.items():
        write(path, content)
    return target
