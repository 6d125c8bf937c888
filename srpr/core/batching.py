"""Applying a module that takes one scene to a whole dataset, in bounded memory and with one compilation.

This is no part of the paper.
"""

from collections.abc import Callable

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PyTree, Shaped

from srpr.core.programs import limit_programs


@eqx.filter_jit
def _apply(function: Callable[..., PyTree], *batch: Shaped[np.ndarray, "batch ..."]) -> PyTree:
    return jax.vmap(function)(*batch)


def in_batches(function: Callable[..., PyTree], *arrays: Shaped[np.ndarray, "n ..."], size: int = 100) -> PyTree:
    """`vmap(function)(*arrays)`, as NumPy. The last batch is padded, so a row's result never depends on `n`."""
    limit_programs()
    n = len(arrays[0])
    results = None
    for start in range(0, n, size):
        rows = np.arange(start, start + size)
        batch = [array.take(rows, axis=0, mode="clip") for array in arrays]
        with jax.default_matmul_precision("highest"):  # as in training. A GPU would otherwise multiply in TF32
            outputs = jax.device_get(_apply(function, *batch))
        if results is None:
            results = jax.tree.map(lambda output: np.empty((n, *output.shape[1:]), output.dtype), outputs)
        for result, output in zip(jax.tree.leaves(results), jax.tree.leaves(outputs), strict=True):
            result[start : start + size] = output[: n - start]
    return results
