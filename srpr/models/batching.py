"""Applying a one-example model to a whole dataset, in bounded memory and with one compilation."""

from collections.abc import Callable

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PyTree, Shaped


@eqx.filter_jit
def _apply(function: Callable[..., PyTree], *batch: Shaped[np.ndarray, "batch *rest"]) -> PyTree:
    return jax.vmap(function)(*batch)


def in_batches(function: Callable[..., PyTree], *arrays: Shaped[np.ndarray, "n *rest"], size: int = 100) -> PyTree:
    """`vmap(function)(*arrays)`, as NumPy. The last batch is padded, so a row's result never depends on `n`."""
    n, results = len(arrays[0]), []
    for start in range(0, n, size):
        rows = np.arange(start, start + size)
        results.append(jax.device_get(_apply(function, *(a.take(rows, axis=0, mode="clip") for a in arrays))))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:n], *results)
