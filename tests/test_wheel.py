"""A wheel carries all that a run needs. tests/install.sh goes further, in clean environments."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.link_checks import broken_links
from tests.notebook_stubs import SRPR

ROOT = Path(__file__).parents[1]
USE = """import srpr
srpr.pretrained("sort_of_clevr", size="big")
print(len(srpr.reference("claims")), srpr.__file__)"""


@pytest.mark.slow
def test_an_unpacked_wheel_works_from_any_folder(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    installed, work = tmp_path / "site packages", tmp_path / "my work"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed)
    work.mkdir()

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.run(command, cwd=work, env=environment, check=True, capture_output=True, text=True).stdout

    assert run(sys.executable, "-c", USE).startswith(f"17 {installed}")
    run(*SRPR, "init", "notebooks")
    assert len(list(work.glob("notebooks/*.ipynb"))) == len(list(ROOT.glob("notebooks/*.ipynb")))
    run(*SRPR, "run", "--profile", "smoke", "--only", "01")
    assert (work / "outputs" / "smoke" / "site" / "01_data.html").exists()
    assert (work / "outputs" / "smoke" / "site" / "manual-api.html").exists()
    assert broken_links(work / "outputs" / "smoke" / "notebooks") == []
