"""The folder in which JAX keeps what it has compiled, for all of srpr's processes.

JAX runs whatever it finds there, so the folder is the user's own, and never part of an output folder.
"""

import warnings

import jax
from jax.experimental.compilation_cache import compilation_cache

from srpr.store.places import cache_folder, shrink_caches


def keep_compiled() -> None:
    """Have JAX use the folder for the rest of this process, unless the user has given it another."""
    if jax.config.jax_compilation_cache_dir is not None or not (folder := cache_folder("compiled")):  # pyright: ignore
        return
    shrink_caches()
    # An entry that was cut short, or that another process is still writing, is only compiled again.
    warnings.filterwarnings("ignore", "Error reading persistent compilation cache entry")
    compilation_cache.set_cache_dir(str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # even the smallest loads faster
    compilation_cache.reset_cache()  # JAX may have decided already that it has no cache
