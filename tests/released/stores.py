"""The output folders that `make_stores.py` wrote with each release's code."""

import json
import shutil
from pathlib import Path


def unpacked(release, folder):
    """Put a release's output folder at `folder`, and return what is expected of each of its cases."""
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.zip"), folder)
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    return {name: case | {"folder": folder / case["folder"]} for name, case in expected.items()}
