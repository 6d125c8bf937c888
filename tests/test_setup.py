"""Set-up compiles nothing, and says why it stops."""

import os
import shutil
import subprocess
from pathlib import Path

from scripts.check_lock import targets
from srpr.store.files import write

ROOT = Path(__file__).parents[1]
# A Python that lacks srpr's dependencies, and whose pip finds no wheel.
PYTHON = """#!/bin/sh
case "$*" in
    *has_dependencies*) exit 1;;
    "-m venv"*) mkdir -p "$3/bin" && cp "$0" "$3/bin/python";;
    "-m pip"*) echo "$*" >&2; exit 1;;
esac
"""


def test_a_missing_wheel_stops_the_set_up_with_the_reason(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("run_all.sh", "requirements.lock"):
        shutil.copy(ROOT / name, tmp_path)
    write(tmp_path / "bin" / "python", PYTHON)
    (tmp_path / "bin" / "python").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([tmp_path / "run_all.sh"], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "--only-binary :all:" in done.stderr and "docs/platforms.md" in done.stderr
    assert not (tmp_path / ".venv" / "installed.lock").exists()


def test_the_lock_is_checked_for_every_row_of_the_manual():
    first_section, _, _ = (ROOT / "docs" / "platforms.md").read_text().partition("\n## ")
    rows = [line for line in first_section.splitlines() if line.startswith("| ")]
    assert rows[2:]
    for row in rows[2:]:
        assert any(target.name in row and target.python in row for target in targets())
    assert "3.11" in {target.python for target in targets()}
