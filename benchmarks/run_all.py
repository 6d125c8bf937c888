"""How long Run All takes, notebook by notebook: `python -m benchmarks.run_all`, on an idle Linux or macOS.

The notebooks run one after another with their default parameters, as a reader runs them: each in a new kernel, which
may use every core. The caches start empty, so name one notebook to see it with nothing compiled or encoded.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import pandas as pd
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from srpr import machine
from srpr.store.places import NOTEBOOKS, output_folder


def _processor_seconds() -> float:
    """Of all the kernels that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(path: Path, scratch: Path) -> dict[str, float]:
    """Time a notebook from its kernel's start to its last cell's end. Its caches and outputs go to `scratch`."""
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += f"\nout = {str(scratch / path.stem)!r}"
    environment = os.environ | {"XDG_CACHE_HOME": str(scratch / "cache")}
    environment.pop("JAX_COMPILATION_CACHE_DIR", None)
    this_interpreter = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    used = _processor_seconds()
    started = time.monotonic()
    ended = []
    client = NotebookClient(notebook, km=this_interpreter)
    client.on_notebook_complete = lambda notebook: ended.append(time.monotonic())
    client.execute(cleanup_kc=True, env=environment)
    return {"seconds": ended[0] - started, "processor seconds": _processor_seconds() - used}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", default=["??"], metavar="NN", help="the notebooks to run (default: all)")
    paths = sorted(path for number in parser.parse_args().numbers for path in NOTEBOOKS.glob(f"{number}_*.ipynb"))
    if not paths:
        sys.exit("No notebook has such a number.")
    with tempfile.TemporaryDirectory() as scratch:
        table = pd.DataFrame({path.stem: timed(path, Path(scratch)) for path in paths}).T
    table = pd.concat([table, table.agg(["mean", "max"])]).rename_axis("notebook").assign(cpu=machine.cpu())
    folder = output_folder(None, "bench")
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "run_all.csv", float_format="%.1f")
    print(table.round(1).to_string())
