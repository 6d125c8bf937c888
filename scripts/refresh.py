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
import textwrap
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import pandas as pd
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from PIL import Image

from srpr.errors import SrprError
from srpr.paper import general_tables, sentences, table2
from srpr.paper.claims import CENTRAL, CLAIMS
from srpr.paper.claims.central import judgement
from srpr.paper.claims.evidence import Evidence
from srpr.paper.claims.report import claim_row
from srpr.paper.figures.agreement import ours_against_the_paper
from srpr.paper.levels import CUES
from srpr.paper.readings import both_readings
from srpr.paper.sources import rows_of
from srpr.paper.story import in_brief, replicated_scores
from srpr.paper.study import Study
from srpr.paper.table1 import LEAST_TOLERANCE, as_text, summarise
from srpr.paper.tables import REFERENCE_FOLDERS, reference
from srpr.plots.style import as_png
from srpr.progress import NO_BARS
from srpr.store.files import write
from srpr.store.places import NOTEBOOKS
from srpr.store.runs import Store
from srpr.workers import ONE_THREAD, cores

CHECKOUT = NOTEBOOKS.parent
PROFILE = "quick"  # it has no side experiments, and its Slot Attention is shipped
LINE_WIDTH = 120
LARGEST_NOTEBOOK = 2**20  # bytes


def update(path: Path, content: str | bytes) -> None:
    """Write a file and name it, unless it already has this content."""
    content = content.encode() if isinstance(content, str) else content
    if not path.exists() or path.read_bytes() != content:
        write(path, content)
        print(f"{path}: refreshed")


# Both claims.csv, the README and the manual


class Passage(NamedTuple):
    """A computed paragraph, list or table of a page."""

    page: str
    heading: str
    start: str  # it is the first block under the heading that starts like this
    text: str
    table: str | None = None  # a table that belongs under it, or "" if there is none yet


def with_passage(page: str, passage: Passage) -> str:
    """A page's text, with the passage in place of its old version."""
    blocks = page.rstrip("\n").split("\n\n")
    first = blocks.index(passage.heading) + 1 if passage.heading in blocks else len(blocks)
    for start in range(first, len(blocks)):
        if blocks[start].startswith("#"):
            break
        if blocks[start].startswith(passage.start):
            after = blocks[start + 1 :]
            if passage.table is not None and after and after[0].startswith("|"):
                del after[0]
            return "\n\n".join(filter(None, [*blocks[:start], passage.text, passage.table, *after])) + "\n"
    raise SrprError(f"{passage.page} has nothing that starts with {passage.start!r} under {passage.heading!r}.")


def wrapped(text: str, indent: str = "") -> str:
    """A paragraph in lines of the manual's width. `indent` goes before each line but the first."""
    return textwrap.fill(text, LINE_WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def markdown(table: pd.DataFrame) -> str:
    """A table, with its index as its first columns."""

    def cell(value: Any) -> str:
        text = f"{value:.1f}" if isinstance(value, float) else str(value).strip()
        return "|" if pd.isna(value) or not text else f"{text} |"

    headings = [*table.index.names, *table.columns]
    lines = [headings, ["---"] * len(headings), *table.reset_index().itertuples(index=False)]
    return "\n".join(" ".join(["|", *map(cell, line)]) for line in lines)


def table1_passages(study: Study) -> Iterator[Passage]:
    """Table 1 on both profiles, and its shortcuts."""
    paper = reference("paper_table1")
    agreements = {}
    for profile, heading in {"faithful": "## The replication", "cpu": "## What tuning adds"}.items():
        rows, _ = rows_of(study, "table1", profile)
        agreements[profile] = sentences.table1_agreement(rows, paper)
        yield Passage("docs/table1.md", heading, "|", markdown(as_text(summarise(rows, paper))))
        yield Passage("docs/table1.md", heading, f"The `{profile}` profile has", wrapped(agreements[profile]))

    shortcuts = reference("shortcuts")
    cue_use, _ = rows_of(study, "cue_use", "faithful")
    at_levels = f"{sentences.paper_at_levels(paper, shortcuts)} {sentences.ours_at_levels(cue_use, shortcuts)}"
    by_cue = shortcuts.pivot(index="task", columns="cue", values="accuracy").reindex(columns=list(CUES))
    yield Passage("docs/table1.md", "## Shortcuts", "|", markdown(by_cue.rename(columns=CUES, index="`{}`".format)))
    yield Passage("docs/table1.md", "## Shortcuts", "Of the paper's", wrapped(at_levels))

    rule = f"it is within {LEAST_TOLERANCE} points of the paper's mean, or within twice its standard deviation"
    headlines = {
        "**Table 1.**": f"{agreements['faithful']} A cell agrees when {rule}.",
        "**Shortcuts.**": f"The red levels are what one cue scores without solving the task. {at_levels}",
    }
    for start, text in headlines.items():
        yield Passage("README.md", "## How far the paper comes back", start, wrapped(f"{start} {text}"))


def colour_passage(study: Study) -> Passage:
    """Sort-of-CLEVR under both readings of its questions."""
    colours, _ = rows_of(study, "colour_questions", "faithful")
    said = "The colour questions have not been run yet."
    table = ""
    if not colours.empty:
        shapes, _ = rows_of(study, "table1", "faithful")
        readings = both_readings(shapes, colours, reference("paper_table1"))
        seeds = sentences.seed_count(colours.groupby(["reasoner", "benchmark"]).size())
        said = f"{sentences.nearer_reading(readings)} The colour questions have {seeds}."
        table = markdown(readings)
    start = "**Which reading fits?**"
    return Passage("docs/table1.md", "## The colour questions", start, wrapped(f"{start} {said}"), table)


def table2_passage(study: Study) -> Passage:
    """Table 2 on the faithful profile."""
    slots, _ = rows_of(study, "slots", "faithful")
    said = "The `faithful` slots have not been analysed yet."
    table = ""
    if not slots.empty:
        paper = reference("paper_table2")
        seeds = sentences.seed_count(slots.groupby(["dataset", "matching"]).size())
        said = sentences.table2_agreement(slots, paper)
        said += f" That is under contours, with {seeds}, from `results/faithful/slots.csv`."
        beside = table2.beside_the_paper(slots, paper).droplevel("size")
        table = markdown(beside.rename(index=table2.DATASETS, columns={"object_size": "size"}))
    start = "**Small models only.**"
    return Passage("docs/latents.md", "### The replication", start, wrapped(f"{start} {said}"), table)


def claim_passages(faithful: Evidence, tuned: Evidence) -> Iterator[Passage]:
    """The central claims in words, and every verdict in a table."""
    items = [wrapped(f"- {judgement(number, faithful)}", indent="  ") for number in CENTRAL]
    yield Passage("README.md", "### The paper's claims", "- ", "\n".join(items))

    rows = {}
    for number, claim in CLAIMS.items():
        verdicts = {f"`{evidence.profile}`": claim.compare(evidence).verdict for evidence in (faithful, tuned)}
        rows[f"C{number}"] = {"claim": f"**{claim.text}**" if number in CENTRAL else claim.text} | verdicts
    yield Passage("docs/beyond.md", "## Claims", "|", markdown(pd.DataFrame(rows).T))


def general_passages() -> Iterator[Passage]:
    """The models that are not told the grid."""
    rows = reference("general")
    tables = {
        "### The curricula": general_tables.curricula_table(rows),
        "### The standard tasks": general_tables.standard_table(rows),
        "### Counting pairs": general_tables.counting_shortcuts(),
        "### Finding objects": general_tables.discovery_table(reference("discovery")),
        "### Sort-of-CLEVR": general_tables.sort_of_clevr_table(rows),
    }
    for heading, table in tables.items():
        yield Passage("docs/local.md", heading, "|", markdown(table))
    said = f"{general_tables.curricula_sentence(rows)} {general_tables.standard_sentence(rows)}"
    yield Passage("README.md", "## Beyond the paper", "From pixels", wrapped(said))


def refresh_text(scratch: Path) -> None:
    """Judge the claims again, and rewrite the computed passages. No file changes unless every passage is found."""
    study = Study(PROFILE, 0, scratch)  # its folder has no rows, so it reads the committed ones
    faithful = Evidence.of(study, "faithful")
    tuned = Evidence.of(study, "cpu")
    passages = [*table1_passages(study), colour_passage(study), table2_passage(study), *claim_passages(faithful, tuned)]
    passages.append(Passage("README.md", "# srpr", "**The paper**", wrapped(in_brief(faithful))))
    files = {}
    for passage in [*passages, *general_passages()]:
        path = CHECKOUT / passage.page
        files[path] = with_passage(files.get(path) or path.read_text(encoding="utf-8"), passage)
    for evidence in (faithful, tuned):
        rows = [{"profile": evidence.profile, "seed": 0} | claim_row(claim, evidence) for claim in CLAIMS.values()]
        path = REFERENCE_FOLDERS[evidence.profile] / "claims.csv"
        files[path] = pd.DataFrame(rows).to_csv(index=False, float_format="%.6g")
    for path, text in files.items():
        update(path, text)


# The notebooks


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
    """Execute the notebooks with these numbers, or all, and keep the pictures of Table 1 that notebook 06 draws."""
    paths = sorted(path for number in numbers or ["??"] for path in NOTEBOOKS.glob(f"{number}_*.ipynb"))
    if not paths:
        raise SrprError(f"No notebook has the number {' or '.join(numbers)}.")
    with ThreadPoolExecutor(len(cores())) as pool:
        list(pool.map(lambda path: execute_again(path, scratch / path.stem), paths))
    update(REFERENCE_FOLDERS["faithful"] / "agreement.png", as_png(ours_against_the_paper(replicated_scores())))
    figures = scratch / "06_table1" / "figures"
    if figures.exists():
        for profile, folder in REFERENCE_FOLDERS.items():
            update(folder / "table1.png", (figures / f"table1_{profile}.png").read_bytes())


PARTS = ("text", "notebooks")


def refresh(parts: Sequence[str] = PARTS, numbers: Sequence[str] = ()) -> None:
    """Redo some of the `PARTS`."""
    with tempfile.TemporaryDirectory(prefix="srpr-") as scratch:
        if "text" in parts:
            refresh_text(Path(scratch))
        if "notebooks" in parts:
            refresh_notebooks(Path(scratch), numbers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", metavar="NN", help="the notebooks to execute (default: all)")
    parser.add_argument(
        "--only",
        choices=PARTS,
        help="text: claims.csv, the README and the manual; notebooks: their outputs, and the pictures of Table 1",
    )
    args = parser.parse_args()
    try:
        refresh([args.only] if args.only else PARTS, args.numbers)
    except SrprError as error:
        sys.exit(f"refresh: {error}")
