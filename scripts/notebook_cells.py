"""A notebook's grids and functions, without its experiments: the cells that are tagged `definitions`."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import nbformat

from srpr.store.places import NOTEBOOKS


def definitions(name: str, out: Path, **parameters: Any) -> SimpleNamespace:
    """All that those cells define, given an output folder and any other parameters of the notebook."""
    names: dict[str, Any] = {}
    for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4).cells:
        tags = cell.metadata.get("tags", ())
        if "parameters" in tags or "definitions" in tags:
            exec(cell.source, names)
        if "parameters" in tags:
            names |= {"out": out} | parameters
    return SimpleNamespace(**names)


def claims(out: Path) -> dict[int, Any]:
    """The paper's 17 claims by number, from the two notebooks that judge them."""
    defined = vars(definitions("11_claims", out)) | vars(definitions("11_more_claims", out))
    return {number: defined[f"C{number}"] for number in range(1, 18)}
