"""The folder in which JAX keeps what it has compiled, for all of srpr's processes.

JAX runs whatever it finds there, so the folder is the user's own, and never part of an output folder.
"""

import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
from jax.experimental.compilation_cache import compilation_cache

from srpr.store.places import cache_folder, shrink_caches

_UNREADABLE = r"Error reading persistent compilation cache entry for '([\w.-]+)'"


def _remove_or_show(folder: Path, show: Callable[..., None], message: Warning | str, *args: Any, **kwargs: Any) -> None:
    """JAX compiles a program again if its entry was cut short, but it never writes over that entry. It only warns."""
    unreadable = re.match(_UNREADABLE, str(message))
    if not unreadable:
        show(message, *args, **kwargs)
        return
    for entry in folder.glob(f"{unreadable[1]}-*"):  # the warning names the function, but not its shapes
        entry.unlink(missing_ok=True)


def keep_compiled() -> None:
    """Have JAX use the folder for the rest of this process, unless the user has given it another."""
    if jax.config.jax_compilation_cache_dir is not None or not (folder := cache_folder("compiled")):  # pyright: ignore
        return
    shrink_caches()
    warnings.filterwarnings("always", _UNREADABLE)
    warnings.showwarning = partial(_remove_or_show, folder, warnings.showwarning)
    compilation_cache.set_cache_dir(str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # even the smallest loads faster
    compilation_cache.reset_cache()  # JAX may have decided already that it has no cache
