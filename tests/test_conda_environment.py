"""environment.yml, as conda and micromamba read it."""

from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def test_it_parses_into_lines_for_pip_that_install_the_lock_and_the_checkout():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text(encoding="utf-8"))
    *packages, for_pip = environment["dependencies"]
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    assert "pip" in packages and all(isinstance(line, str) for line in [*packages, *for_pip["pip"]])
    assert {"-r requirements.lock", "-e ."} <= set(for_pip["pip"])
