"""pyproject.toml declares all that srpr and its notebooks import, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NAMED_ONLY = {"furo", "myst-nb", "ipykernel", "jupyterlab"}  # in Sphinx's settings, or in a command
# The lock leaves out most extras, and Python knows whose a module is only once that is installed.
NAMED_OTHERWISE = {"skimage": ["scikit-image"]}


def name_of(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_modules():
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "srpr").rglob("*.py")]
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        sources += [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_what_is_imported_is_declared_and_what_is_required_is_used():
    modules = set(imported_modules())
    assert not [module for module in modules if module.startswith("jax._src")]
    libraries = {module.partition(".")[0] for module in modules} - {"srpr", *sys.stdlib_module_names}
    providers = packages_distributions() | NAMED_OTHERWISE
    imported = {name_of(providers.get(library, [library])[0]) for library in libraries}
    required = set(map(name_of, PROJECT["dependencies"]))
    optional = {
        name_of(line) for extra, lines in PROJECT["optional-dependencies"].items() for line in lines if extra != "test"
    }
    assert (imported - required - optional, required - imported - NAMED_ONLY) == (set(), set())


def test_the_lock_pins_every_dependency_and_holds_no_address():
    lock = (ROOT / "requirements.lock").read_text(encoding="utf-8")
    pinned = {name_of(line) for line in lock.splitlines() if "==" in line}
    assert set(map(name_of, PROJECT["dependencies"])) <= pinned
    assert "://" not in lock and "index-url" not in lock
