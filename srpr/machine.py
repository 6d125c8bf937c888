"""What this machine is, and how it computes."""

import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jax
from joblib import cpu_count

from srpr.checks.errors import SrprError


@contextmanager
def pinned_arithmetic() -> Iterator[None]:
    """Fix the JAX options that would give one run other numbers. Outside it, the user's own choices hold."""
    with (
        jax.enable_x64(False),
        jax.default_matmul_precision("highest"),  # a GPU would otherwise multiply in TF32
        jax.default_prng_impl("threefry2x32"),
        jax.threefry_partitionable(True),
    ):
        yield


def workers_backend() -> str:
    """What JAX will run on in a worker. Another process asks, since this one would then hold on to a GPU."""
    command = [sys.executable, "-c", "import jax; print(jax.default_backend())"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SrprError(f"JAX cannot start here:\n{done.stderr.strip()}")
    return done.stdout.split()[-1]


def default_workers(backend: str | None = None) -> int:
    """One for each core that a container's quota allows, or one on a GPU. The default backend is this process's."""
    return cpu_count() if (backend or jax.default_backend()) == "cpu" else 1


@cache
def cpu() -> str:
    """The processor's name."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor() or platform.machine()


def description() -> dict[str, object]:
    """The hardware, the versions and the arithmetic in force, as each run records them."""
    versions = {name: version(name) for name in ("jax", "equinox", "optax", "numpy")}
    hardware = {"cpu": cpu(), "cores": cpu_count(), "device": jax.devices()[0].device_kind}
    precision = {"floats": jax.dtypes.canonicalize_dtype(float).name, "matmul": jax.default_matmul_precision.value}
    return {"hardware": hardware, "versions": {"python": platform.python_version(), **versions}, "precision": precision}
