"""Set up the tests: srpr's annotated shapes are checked, and nbval runs each notebook on the smoke profile."""

import os
import tempfile
from pathlib import Path

from jaxtyping import install_import_hook

from tests import shapes
from tests.exercises import exercises_of

if shapes.HOOK_WORKS:
    install_import_hook("srpr", f"{shapes.__name__}.checked")

# The notebooks and the tests compile the same few programs again and again.
SCRATCH = tempfile.TemporaryDirectory(prefix="srpr-tests-")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(SCRATCH.name) / "compiled"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
os.environ["SRPR_NO_PROGRESS"] = "1"
SMOKE = Path(SCRATCH.name) / "smoke"


def pytest_collection_modifyitems(items):
    last_cells = {}
    for item in items:
        if cell := getattr(item, "cell", None):
            last_cells[item.parent] = cell
            if "parameters" in cell.metadata.get("tags", ()):
                cell.source += f"\nprofile, out = 'smoke', {str(SMOKE)!r}"
    for file, cell in last_cells.items():
        cell.source = "\n".join([cell.source, *exercises_of(file.nb)])


def pytest_unconfigure():
    SCRATCH.cleanup()
