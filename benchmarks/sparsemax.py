"""`sparsemax` against Optax's, which sorts: `python -m benchmarks.sparsemax`. Each takes a value and a gradient."""

import time
from collections.abc import Callable

import jax
import numpy as np
import optax
import pandas as pd
from jaxtyping import Array, Float

from srpr.models import sparsemax

SCORES = (6, 25, 64, 65, 144, 1024, 2048, 4096)
_VALUES = 2**16  # in a batch, however many scores a row has
_ROUNDS = 7


def milliseconds(rule: Callable[[Array], Array], logits: Float[np.ndarray, "rows scores"]) -> float:
    """The least processor time of a few rounds, after compiling."""
    step = jax.jit(jax.value_and_grad(lambda rows: (jax.vmap(rule)(rows) ** 2).sum()))
    jax.block_until_ready(step(logits))
    times = []
    for _ in range(_ROUNDS):
        start = time.process_time()
        jax.block_until_ready(step(logits))
        times.append(time.process_time() - start)
    return 1000 * min(times)


if __name__ == "__main__":
    rows = []
    for scores in SCORES:
        logits = np.random.default_rng(0).standard_normal((_VALUES // scores, scores), np.float32)
        ours = milliseconds(sparsemax, logits)
        sorting = milliseconds(optax.projections.projection_simplex, logits)
        rows.append({"scores": scores, "srpr, ms": ours, "sorting, ms": sorting, "ratio": ours / sorting})
    print(pd.DataFrame(rows).round(2).to_string(index=False))
