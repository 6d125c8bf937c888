"""The folder in which JAX keeps what it has compiled, for all of srpr's processes.

JAX runs whatever it finds there, so the folder is the user's own, and never part of an output folder.
"""

import time
from contextlib import suppress
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from srpr.store.places import cache_folder

_KEPT_SECONDS = 30 * 24 * 3600


def _is_whole(entry: Path) -> bool:
    from jax._src.compilation_cache import decompress_executable  # JAX has no public way to check an entry

    try:
        decompress_executable(entry.read_bytes())
    except Exception:  # each compressor that JAX may use has an error of its own
        return False
    return True


def _tidy(folder: Path) -> None:
    """Remove old entries, and any that were cut short: JAX cannot read those, and never writes over them."""
    stamp = folder / "checked"
    last_checked = stamp.stat().st_mtime if stamp.exists() else 0
    stamp.touch()
    for entry in folder.glob("*-cache"):
        try:
            written = entry.stat().st_mtime
        except FileNotFoundError:  # another process is tidying too
            continue
        is_old = time.time() - written > _KEPT_SECONDS
        if is_old or (written >= last_checked and not _is_whole(entry)):
            entry.unlink(missing_ok=True)


def tidied_folder() -> Path | None:
    """The folder, if there is a home to write in."""
    folder = cache_folder("compiled")
    if folder:
        with suppress(OSError):
            _tidy(folder)
    return folder


def keep_compiled() -> None:
    """Have JAX use the folder for the rest of this process, unless the user has given it another."""
    if jax.config.jax_compilation_cache_dir is not None or not (folder := tidied_folder()):  # pyright: ignore
        return
    compilation_cache.set_cache_dir(str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # even the smallest loads faster
    compilation_cache.reset_cache()  # JAX may have decided already that it has no cache
