"""Store what the latest release offers and computes. Run it with the release's code, never with the code under test:

mkdir /tmp/released && git archive COMMIT | tar -x -C /tmp/released
PYTHONPATH=/tmp/released python tests/released/make.py
"""

import json
from pathlib import Path

import names
import values

import srpr


def write(name, groups):
    """JSON with one entry a line, so that a change is easy to find."""
    blocks = []
    for group, entries in groups.items():
        lines = [f"  {json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries)]
        blocks.append(f"{json.dumps(group)}: {{\n" + ",\n".join(lines) + "\n}")
    Path(__file__).with_name(name).write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    release = Path(srpr.__file__).parents[1]
    print(f"Reading {release}")
    write("names.json", names.released_names(release))
    write("manual.json", names.examples(release))
    parts = {name: measure() for name, measure in values.PARTS.items()}
    write("values.json", {"digests": values.digests(), "scenes": values.scene_checksums(), "parts": parts})
