"""Where things are, in a checkout or in an installed package."""

import platform
import time
from contextlib import suppress
from os import PathLike
from pathlib import Path

from platformdirs import user_cache_path

from srpr.checks.errors import SrprError

PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = (PACKAGE / "notebooks").is_dir()  # a wheel carries the notebooks and results inside the package
_ROOT = PACKAGE if _INSTALLED else PACKAGE.parent

NOTEBOOKS = _ROOT / "notebooks"
REFERENCE = _ROOT / "results"
BENCHMARKS = _ROOT / "benchmarks"
WEIGHTS = PACKAGE / "weights"
TRAINED = PACKAGE / "trained"
NUMBERED = "[0-9][0-9]_*.ipynb"  # the notebooks that `srpr run` takes
_OWNER_ONLY = 0o700
CACHE_BYTES = 1e9  # for all of srpr's caches, and for all the machines that share a home
_CACHE_SECONDS = 30 * 24 * 3600


def _home(notebooks: Path) -> Path:
    """Where `outputs/` goes: beside a user's own notebooks, or else in the checkout, or else in the working folder."""
    working_folder = Path.cwd()
    for folder in (notebooks, working_folder):
        if folder != NOTEBOOKS and any(folder.glob(NUMBERED)):
            return folder
    return working_folder if _INSTALLED else _ROOT


def output_folder(out: str | PathLike[str] | None, profile: str, notebooks: Path = NOTEBOOKS) -> Path:
    """`out` as an absolute path. The default is `outputs/<profile>`, for whoever runs the notebooks of that folder."""
    if not isinstance(out, str | PathLike | None):
        raise SrprError(f"`out` is a folder, not {type(out).__name__}. Pass scenes by name, as in data=scenes.")
    folder = Path(out or _home(notebooks) / "outputs" / profile).expanduser().resolve()
    blocker = next(path for path in (folder, *folder.parents) if path.exists())
    if not blocker.is_dir():
        raise SrprError(f"Cannot use {folder} as the output folder: {blocker} is a file.")
    if folder.is_relative_to(REFERENCE) or folder == _ROOT:
        raise SrprError(f"Cannot use {folder} as the output folder: it would overwrite srpr's own files.")
    return folder


def cache_folder(name: str) -> Path | None:
    """A folder for this machine in the user's cache, which only they may open. Without a home, there is none."""
    root = user_cache_path("srpr") / name
    folder = root / platform.node()  # machines with different processors may share a home
    try:
        root.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
    except OSError:
        return None
    return folder


def shrink_caches() -> None:
    """Remove the cached files that are old, and then the oldest of the others until the rest fit."""
    with suppress(OSError):  # another process is removing files too
        files = {path: path.stat() for path in user_cache_path("srpr").glob("*/*/*") if path.is_file()}
        total = 0
        for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
            total += files[path].st_size
            if total > CACHE_BYTES or time.time() - files[path].st_mtime > _CACHE_SECONDS:
                path.unlink(missing_ok=True)
