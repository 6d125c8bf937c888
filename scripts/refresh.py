"""Redo all that is computed from results/, the shipped runs or the package's source: `python scripts/refresh.py`.

Run it after scripts/publish.py, or after editing a notebook or the code that one shows. It executes the notebooks with
their default parameters, and names each file that it changes.
"""

import argparse
import base64
import io
import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pandas as pd
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image

from scripts.notebook_cells import claims
from srpr.checks.errors import SrprError
from srpr.machine import default_workers
from srpr.progress import NO_BARS
from srpr.reports.claims import Evidence
from srpr.reports.study import Study
from srpr.reports.tables import REFERENCE_FOLDERS
from srpr.store.files import write
from srpr.store.places import NOTEBOOKS
from srpr.store.runs import Store
from srpr.workers import ONE_THREAD

PROFILE = "quick"  # it has no side experiments, and its Slot Attention is shipped
PICTURES = {  # that the README and the manual show, and the figures of the notebooks that they are
    ("faithful", "agreement.png"): "00_overview/figures/agreement.png",
    ("faithful", "table1.png"): "06_table1/figures/table1_faithful.png",
}
LARGEST_NOTEBOOK = 2**20  # bytes


def update(path: Path, content: str | bytes) -> None:
    """Write a file and name it, unless it already has this content."""
    content = content.encode() if isinstance(content, str) else content
    if not path.exists() or path.read_bytes() != content:
        write(path, content)
        print(f"{path}: refreshed")


def refresh_claims(scratch: Path) -> None:
    """Judge the committed rows again, into each profile's claims.csv."""
    study = Study(PROFILE, 0, scratch)  # its folder has no rows, so it reads the committed ones
    judged = claims(scratch).values()
    for profile, folder in REFERENCE_FOLDERS.items():
        evidence = Evidence.of(study, profile)
        rows = pd.DataFrame([{"profile": profile, "seed": 0} | claim.row(evidence) for claim in judged])
        update(folder / "claims.csv", rows.to_csv(index=False, float_format="%.6g"))


def with_a_palette(encoded_png: str) -> str:
    """A chart in 256 colours. It looks the same, and is a third of the size."""
    chart = Image.open(io.BytesIO(base64.b64decode(encoded_png))).convert("RGB")
    smaller = io.BytesIO()
    chart.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png")
    return base64.b64encode(smaller.getvalue()).decode()


def executed(cells: Sequence[NotebookNode], out: Path) -> list[NotebookNode]:
    """Copies of some code cells, executed with their default parameters in an output folder of their own."""
    copies = [new_code_cell(cell.source) for cell in cells]
    for cell, copy in zip(cells, copies, strict=True):
        if "parameters" in cell.metadata.get("tags", ()):
            copy.source += f"\nout = {str(out)!r}"
    this_interpreter = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(new_notebook(cells=copies), km=this_interpreter, record_timing=False)
    return client.execute(cleanup_kc=True, env=os.environ | ONE_THREAD | {NO_BARS: "1"}).cells


def execute_again(path: Path, out: Path) -> None:
    """Give a notebook the outputs that a reader of a fresh clone gets from Run All."""
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell, done in zip(cells, executed(cells, out), strict=True):
        for output in done.outputs:
            if output.output_type == "stream":
                raise SrprError(f"Cell {cell.id!r} of {path.name} printed or warned:\n{output.text}")
            output.data.pop("application/vnd.jupyter.widget-view+json", None)  # its picture stays
        cell.execution_count = done.execution_count
        cell.outputs = done.outputs
    if trained := Store(out / "store").runs():
        raise SrprError(f"{path.name} trained {trained[0].folder.name}. Ship that run with scripts/publish.py --runs.")
    if len(nbformat.writes(notebook)) >= LARGEST_NOTEBOOK:
        for output in (output for cell in cells for output in cell.outputs if "image/png" in output.data):
            output.data["image/png"] = with_a_palette(output.data["image/png"])
    update(path, nbformat.writes(notebook) + "\n")


def refresh_notebooks(scratch: Path, numbers: Sequence[str] = ()) -> None:
    """Execute the notebooks with these numbers, or all, and keep the `PICTURES` that they draw."""
    paths = sorted(path for number in numbers or ["??"] for path in NOTEBOOKS.glob(f"{number}_*.ipynb"))
    if not paths:
        raise SrprError(f"No notebook has the number {' or '.join(numbers)}.")
    with ThreadPoolExecutor(default_workers()) as pool:
        list(pool.map(lambda path: execute_again(path, scratch / path.stem), paths))
    for (profile, name), figure in PICTURES.items():
        if (scratch / figure).exists():
            update(REFERENCE_FOLDERS[profile] / name, (scratch / figure).read_bytes())


PARTS = ("claims", "notebooks")


def refresh(parts: Sequence[str] = PARTS, numbers: Sequence[str] = ()) -> None:
    """Redo some of the `PARTS`."""
    with tempfile.TemporaryDirectory(prefix="srpr-") as scratch:
        if "claims" in parts:
            refresh_claims(Path(scratch))
        if "notebooks" in parts:
            refresh_notebooks(Path(scratch), numbers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", metavar="NN", help="the notebooks to execute (default: all)")
    parser.add_argument(
        "--only",
        choices=PARTS,
        help="claims: claims.csv; notebooks: their outputs, and the pictures of Table 1",
    )
    args = parser.parse_args()
    try:
        refresh([args.only] if args.only else PARTS, args.numbers)
    except SrprError as error:
        sys.exit(f"refresh: {error}")
