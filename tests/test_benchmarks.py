"""The benchmarks compare like with like. No time is asserted here."""

import nbformat
import psutil
import pytest

from benchmarks.cases import case
from benchmarks.run_all import timed
from benchmarks.side_by_side import cold_job
from srpr.jobs.cli import BENCH_CASES


@pytest.mark.parametrize("name", BENCH_CASES)
def test_the_peer_computes_the_same_loss(name):
    pytest.importorskip("torch", reason='the peer needs PyTorch: pip install ".[bench]"')
    from benchmarks.compare import check_same_loss
    from benchmarks.peer import Trainer

    timed = case(name)
    peer = Trainer(timed.model, 1e-3, compiled=False)
    check_same_loss(timed, peer)
    for weight in peer.weights:
        weight.data *= 1.5
    with pytest.raises(AssertionError, match="another loss"):
        check_same_loss(timed, peer)


def test_flops_are_counted_forward_and_backward():
    timed = case("slot_predinet")
    per_slot = 34 * (128 + 4 + 8) + 32 * 10  # queries, keys and relations; then the selection
    products = 3 * (6 * per_slot + 192 * 8 + 8 * 2) + 2 * (6 * 14 * 34 + 8)  # the inputs need no gradient
    assert timed.matmul_flops() == 2 * products * timed.schedule.batch_size


@pytest.mark.slow
def test_side_by_side_counts_the_memory_of_a_checkouts_workers(tmp_path):
    (tmp_path / "srpr").mkdir()
    (tmp_path / "srpr" / "__init__.py").touch()
    (tmp_path / "srpr" / "__main__.py").write_text(
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', f'b\"x\" * {sys.argv[-1]}'], check=True)"
    )
    held = psutil.Process().memory_info().rss + 200_000_000  # a child's peak starts at its parent's size
    assert cold_job(tmp_path, [str(held)])["gigabytes of the largest process"] >= held / 1e9
    with pytest.raises(SystemExit, match="failed"):
        cold_job(tmp_path, ["nothing"])


@pytest.mark.slow
def test_run_all_gives_a_notebook_its_own_folder_and_caches_and_stops_at_an_error(tmp_path):
    parameters = nbformat.v4.new_code_cell('out = ""', metadata={"tags": ["parameters"]})
    code = f"import os\nassert {str(tmp_path)!r} in out and {str(tmp_path)!r} in os.environ['XDG_CACHE_HOME']"
    code += "\nassert 'JAX_COMPILATION_CACHE_DIR' not in os.environ"
    for name, last in {"cold": code, "broken": "1 / 0"}.items():
        cells = [parameters, nbformat.v4.new_code_cell(last)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / f"{name}.ipynb")
    assert timed(tmp_path / "cold.ipynb", tmp_path).keys() == {"seconds", "processor seconds"}
    with pytest.raises(Exception, match="ZeroDivisionError"):
        timed(tmp_path / "broken.ipynb", tmp_path)
