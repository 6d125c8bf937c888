"""The optimiser's step for `local_sa`'s weights has the same bits in a worker, on one thread, and in a notebook."""

import os
import subprocess
import sys

STEP = """import hashlib, jax, numpy as np
from srpr.core import optimiser
rng = np.random.default_rng(0)
weights = [rng.normal(size=shape).astype(np.float32) for shape in [(128, 128), (128, 169), (169, 21), (32, 507)]]
bases = [[rng.normal(size=(side, side)).astype(np.float32) for side in weight.shape] for weight in weights]
state = optimiser.start(weights, rotate=True)._replace(bases=bases)
with jax.default_matmul_precision("highest"):
    found = jax.jit(optimiser.step)(weights, weights, state, 0.01, 0.0)
print([hashlib.sha256(np.asarray(leaf).tobytes()).hexdigest() for leaf in jax.tree.leaves(found)])"""


def test_one_thread_and_two_rotate_a_gradient_alike():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    one, two = (
        subprocess.check_output([sys.executable, "-c", STEP], env=environment | {"PJRT_NPROC": threads})
        for threads in "12"
    )
    assert one and one == two
