"""A bound on the compiled programs that one process keeps. This is no part of the paper.

JAX keeps each program that it has compiled. Every kernel in one holds a few memory maps, and XLA crashes when they
reach Linux's limit of 65,530.
"""

import jax
from jax.extend.backend import get_backend

MOST_KERNELS = 8000  # about 16,000 maps, or the programs of some twenty curricula
_MOST_OF_ONE = 1000  # one program counts for no more, so a very large model is not compiled anew at every check


def limit_programs() -> None:
    """Have JAX forget its compiled programs if they have grown too many. One that is needed again is compiled again."""
    modules = [module for program in get_backend().live_executables() for module in program.hlo_modules()]
    kernels = sum(min(len(module.computations()), _MOST_OF_ONE) for module in modules)
    if kernels > MOST_KERNELS:
        jax.clear_caches()
