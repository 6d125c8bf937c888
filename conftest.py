"""Set up the tests: shapes are checked, compiled programs are kept, and slow tests run only when they are asked for.

nbval runs each notebook with its default parameters, and then its "Try this", which counts as slow.
"""

import os
import tempfile
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell

from tests import shapes
from tests.exercises import exercises_of

shapes.check_on_import("srpr")

# What is costly to make, and cannot go stale, is kept between runs. All else goes into a folder that is then deleted.
KEPT = Path(os.environ.get("SRPR_TEST_CACHE") or Path(__file__).parent / ".test_cache").resolve()
SCRATCH = tempfile.TemporaryDirectory(prefix="srpr-tests-")
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(KEPT / "compiled")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["MPLCONFIGDIR"] = str(KEPT / "matplotlib")  # its list of fonts
os.environ["XDG_CACHE_HOME"] = str(Path(SCRATCH.name) / "cache")
os.environ["SRPR_NO_PROGRESS"] = "1"
# One process may read a compiled program while another still writes it. JAX then warns, and compiles it again.
HALF_WRITTEN = "ignore:Error reading persistent compilation cache entry"
os.environ["PYTHONWARNINGS"] = HALF_WRITTEN  # for the notebooks' kernels
# Run after a notebook's last cell. It has trained nothing, and what its exercise trains gets a few steps.
BEFORE_THE_EXERCISE = "assert not study.store.runs()\nstudy = srpr.Study('smoke', seed, out)"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow tests too")
    parser.addoption("--only-slow", action="store_true", help="run what a bare tests/run.sh leaves out")


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", HALF_WRITTEN)


def exercise_after(last):
    """A further cell for nbval, with the notebook's "Try this"."""
    cell = new_code_cell("\n".join([BEFORE_THE_EXERCISE, *exercises_of(last.parent.nb)]))
    options = last.options | {"check": False}
    item = IPyNbCell.from_parent(last.parent, name="Try this", cell_num=last.cell_num + 1, cell=cell, options=options)
    item.add_marker(pytest.mark.slow)
    return item


def prepare_notebooks(items):
    """Give each notebook an empty output folder, and add its exercise."""
    cells = [item for item in items if isinstance(item, IPyNbCell)]
    for item in cells:
        if "parameters" in item.cell.metadata.get("tags", ()):
            item.cell.source += f"\nout = {str(Path(SCRATCH.name) / item.path.stem)!r}"
    for last in {item.parent: item for item in cells}.values():
        items.insert(items.index(last) + 1, exercise_after(last))


def is_wanted(item, config):
    """A slow test runs if an option asks for it, if its file is named, or if `-k` or `-m` chooses it."""
    slow = item.get_closest_marker("slow") is not None
    if config.option.only_slow:
        return slow or isinstance(item, IPyNbCell)  # an exercise needs the cells before it
    if not slow or config.option.slow or config.option.keyword or config.option.markexpr:
        return True
    named = [config.invocation_params.dir / argument.partition("::")[0] for argument in config.args]
    return item.path.resolve() in [path.resolve() for path in named]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    prepare_notebooks(items)
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item, config)])
    items[:] = [item for item in items if is_wanted(item, config)]


def pytest_unconfigure():
    SCRATCH.cleanup()
