"""The folder in which JAX keeps what it has compiled, for all of srpr's processes.

JAX runs whatever it finds there, so the folder is the user's own, and never part of an output folder.
"""

import logging
import warnings
from contextlib import suppress
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache

from srpr.store.places import cache_folder, shrink_caches

_JAX_LOG = logging.getLogger("jax._src.compilation_cache")


def _make_way(record: logging.LogRecord) -> bool:
    """Remove the entry that JAX says it will write. It has failed to read that one, but would overwrite nothing."""
    if str(record.msg).startswith("Writing") and isinstance(record.args, tuple):
        with suppress(OSError):
            Path(jax.config.jax_compilation_cache_dir, f"{record.args[-1]}-cache").unlink()  # pyright: ignore
    return logging.getLogger("jax").isEnabledFor(record.levelno)


def keep_compiled() -> None:
    """Have JAX use the folder for the rest of this process, unless the user has given it another."""
    # An entry that was cut short, or that another process is still writing, is compiled again and replaced.
    warnings.filterwarnings("ignore", "Error reading persistent compilation cache entry")
    _JAX_LOG.setLevel(logging.DEBUG)
    _JAX_LOG.addFilter(_make_way)
    if jax.config.jax_compilation_cache_dir is not None or not (folder := cache_folder("compiled")):  # pyright: ignore
        return
    shrink_caches()
    compilation_cache.set_cache_dir(str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # even the smallest loads faster
    compilation_cache.reset_cache()  # JAX may have decided already that it has no cache
