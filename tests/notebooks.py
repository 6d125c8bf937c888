"""The notebooks' own grids and functions, for tests that run them on rows of their own."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from scripts import notebook_cells

OUT = Path(tempfile.mkdtemp(prefix="srpr-notebooks-"))  # it stays empty, so they read the committed rows
atexit.register(shutil.rmtree, OUT)


@cache
def notebook(name, profile="quick"):
    return notebook_cells.definitions(name, OUT, profile=profile)


@cache
def claims():
    return notebook_cells.claims(OUT)
