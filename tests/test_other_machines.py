"""Another person's encoding, JAX options and home folder change no result."""

import errno
import fcntl
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import srpr
from srpr import machine
from srpr.core.batching import in_batches
from srpr.store import places
from srpr.store.files import write
from tests.notebook_stubs import write_notebook

FIELDS = {"encoder": "gt", "reasoner": "slot_predinet", "profile": "smoke"}
# After the command, it says whether the process that follows the workers has opened a device.
COMMAND = """import sys, jax._src.xla_bridge, srpr.jobs.cli
status = srpr.jobs.cli.main(sys.argv[1:])
assert jax.config.jax_platforms == "cpu"
print("status", status, "device", jax._src.xla_bridge.backends_are_initialized())"""
COMPILE = """import jax, srpr
jax.jit(lambda x: x - 1)(1.0)  # by now JAX has decided that it has no cache
srpr.Study(out="out")
jax.jit(lambda x: x + 1)(1.0)"""


@pytest.mark.slow
def test_table1_prints_in_latin_1_and_the_command_leaves_the_device_to_its_workers(tmp_path):
    write_notebook(tmp_path / "20_mine.ipynb")
    srpr.Study("quick", out=tmp_path).record("table1", srpr.reference("table1").head(1).assign(profile="quick"))
    options = ["--profile=quick", "--no-site", f"--notebooks={tmp_path}", f"--out={tmp_path}"]
    command = [sys.executable, "-c", COMMAND, "run", *options]
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    printed = subprocess.run(command, env=environment, capture_output=True, encoding="latin-1", check=True).stdout
    assert "CNN PrediNet" in printed and printed.endswith("status 0 device False\n")


@pytest.mark.slow
def test_jax_options_in_the_environment_change_no_number(tmp_path):
    options = {"JAX_ENABLE_X64": "1", "JAX_THREEFRY_PARTITIONABLE": "0", "JAX_DEFAULT_PRNG_IMPL": "rbg"}
    code = f"import srpr, sys; srpr.run(srpr.Experiment(**{FIELDS}), sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, tmp_path / "theirs"], env=os.environ | options, check=True)
    ours, theirs = (srpr.run(srpr.Experiment(**FIELDS), tmp_path / name) for name in ("ours", "theirs"))
    assert ours.metrics == theirs.metrics
    jax.tree.map(np.testing.assert_array_equal, ours.model, theirs.model)
    assert theirs.runs[0].record["precision"] == {"floats": "float32", "matmul": "highest"}


def test_a_trained_model_is_applied_at_full_precision_and_the_users_choice_stays():
    seen = []

    def model(row):
        seen.append(jax.config.jax_default_matmul_precision)
        return row

    with jax.default_matmul_precision("bfloat16"):
        in_batches(model, np.ones((1, 1), np.float32))
        model(None)
    assert seen == ["highest", "bfloat16"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    return tmp_path / "home"


@pytest.mark.slow
def test_what_is_compiled_is_kept_at_home_and_a_truncated_entry_is_passed_over(home, tmp_path):
    def work():
        subprocess.run([sys.executable, "-W", "error", "-c", COMPILE], cwd=tmp_path, check=True)

    work()
    (entry,) = home.rglob("*-cache")
    assert stat.S_IMODE(entry.parents[1].stat().st_mode) == 0o700
    whole = entry.read_bytes()
    places.shrink_caches()
    assert entry.read_bytes() == whole
    entry.write_bytes(whole[: len(whole) // 2])
    work()

    last_year = time.time() - 365 * 24 * 3600
    os.utime(entry, (last_year, last_year))
    places.shrink_caches()
    assert not entry.exists()


def test_srpr_does_without_a_home_that_cannot_be_written(home):
    home.touch()
    assert places.cache_folder("compiled") is None
    places.shrink_caches()


def test_all_the_caches_of_all_the_machines_share_one_bound(home, monkeypatch):
    monkeypatch.setattr(places, "CACHE_BYTES", 250)
    files = []
    for age, (host, name) in enumerate([("a", "encoded"), ("b", "compiled"), ("c", "encoded"), ("a", "compiled")]):
        monkeypatch.setattr("platform.node", lambda host=host: host)
        files.append(places.cache_folder(name) / "entry")
        files[-1].write_bytes(bytes(100))
        os.utime(files[-1], (time.time() - 60 * age,) * 2)
    places.shrink_caches()
    assert [path.exists() for path in files] == [True, True, False, False]


def test_a_container_gets_as_many_workers_as_its_quota_allows(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 2)
    assert machine.default_workers("cpu") == 2


@pytest.mark.parametrize("answer", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_with_no_locks_is_refused_before_any_training(tmp_path, monkeypatch, answer):
    def flock(*_):
        raise OSError(answer, os.strerror(answer))

    monkeypatch.setattr(fcntl, "flock", flock)
    for call in (srpr.run, lambda experiment, out: srpr.run_many([experiment, experiment.changed(seed=1)], out)):
        with pytest.raises(srpr.SrprError, match="no file locks.*another disk"):
            call(srpr.Experiment(**FIELDS), tmp_path)
    assert not list(tmp_path.glob("store/*-seed*"))


def test_ctrl_c_in_a_write_leaves_no_temporary_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "table.csv", "rows")
    assert not list(tmp_path.iterdir())
