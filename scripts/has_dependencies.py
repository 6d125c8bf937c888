"""Exit with 0 if this interpreter meets pyproject.toml's dependencies, and those of the extras named."""

import sys
import tomllib
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
lines = project["dependencies"] + [line for extra in sys.argv[1:] for line in project["optional-dependencies"][extra]]
try:
    from packaging.requirements import Requirement  # Matplotlib needs it too, so without it the answer is no

    sys.exit(not all(needed.specifier.contains(version(needed.name), True) for needed in map(Requirement, lines)))
except (ImportError, PackageNotFoundError):
    sys.exit(1)
