"""Set up the tests: srpr's annotated shapes are checked, and nbval runs each notebook with its default parameters."""

import os
import tempfile
from pathlib import Path

from jaxtyping import install_import_hook
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell

from tests import shapes
from tests.exercises import exercises_of

if shapes.HOOK_WORKS:
    install_import_hook("srpr", f"{shapes.__name__}.checked")

# The notebooks and the tests compile the same few programs again and again.
SCRATCH = tempfile.TemporaryDirectory(prefix="srpr-tests-")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(SCRATCH.name) / "compiled"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
os.environ["XDG_CACHE_HOME"] = str(Path(SCRATCH.name) / "cache")
os.environ["SRPR_NO_PROGRESS"] = "1"
# Run after a notebook's last cell. It has trained nothing, and what its exercise trains gets a few steps.
BEFORE_THE_EXERCISE = "assert not study.store.runs()\nstudy = srpr.Study('smoke', seed, out)"


def exercise_after(last):
    """A further cell for nbval, with the notebook's "Try this"."""
    cell = new_code_cell("\n".join([BEFORE_THE_EXERCISE, *exercises_of(last.parent.nb)]))
    options = last.options | {"check": False}
    return IPyNbCell.from_parent(last.parent, name="Try this", cell_num=last.cell_num + 1, cell=cell, options=options)


def pytest_collection_modifyitems(items):
    cells = [item for item in items if isinstance(item, IPyNbCell)]
    for item in cells:
        if "parameters" in item.cell.metadata.get("tags", ()):
            item.cell.source += f"\nout = {str(Path(SCRATCH.name) / item.path.stem)!r}"
    for last in {item.parent: item for item in cells}.values():
        items.insert(items.index(last) + 1, exercise_after(last))


def pytest_unconfigure():
    SCRATCH.cleanup()
