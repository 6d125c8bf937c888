"""A notebook's metadata decides its jobs."""

from pathlib import Path

import pytest

import srpr
from srpr.jobs.plan import plan, scheduling_of
from srpr.store.places import NOTEBOOKS
from tests.notebook_stubs import write_notebook


def waits(folder, profile="cpu", only=None):
    jobs = plan(folder, profile, [0, 1], only, Path(), everything=not only)
    return {job.name: set(job.after) for job in jobs}


def numbers(folder, only=None, **options):
    return {int(job.number) for job in plan(folder, "quick", None, only, Path(), **options)}


def test_only_the_papers_notebooks_run_unless_the_others_are_asked_for():
    assert numbers(NOTEBOOKS) == set(range(12))
    assert numbers(NOTEBOOKS, everything=True) == set(range(20))
    assert numbers(NOTEBOOKS, ["3", "14"]) == {3, 14}
    jobs = plan(NOTEBOOKS, "faithful", None, None, Path())
    assert {name for job in jobs for name in job.after} <= {job.name for job in jobs}


def test_a_users_own_notebook_runs_whatever_its_number(tmp_path):
    write_notebook(tmp_path / "14_your_images.ipynb")
    with pytest.raises(srpr.SrprError, match="--all or --only"):
        numbers(tmp_path)
    write_notebook(tmp_path / "13_mine.ipynb")
    write_notebook(tmp_path / "20_mine.ipynb")
    assert numbers(tmp_path) == {13, 20}


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_each_of_our_notebooks_says_how_it_runs(path):
    assert '"srpr": {' in path.read_text(encoding="utf-8")
    numbers = {other.name[:2] for other in NOTEBOOKS.glob("*.ipynb")}
    assert set(scheduling_of(path).waits_for) <= numbers


def test_the_metadata_decides_and_not_the_name(tmp_path):
    write_notebook(tmp_path / "06_table1.ipynb", runs="each_seed_first_last", slots_from="30")
    write_notebook(tmp_path / "01_summary.ipynb", runs="once", waits_for=["06", "99"])
    write_notebook(tmp_path / "30_slots.ipynb", runs="each_seed")
    assert waits(tmp_path) == {
        "30_slots-seed0": set(),
        "30_slots-seed1": set(),
        "06_table1-seed1": {"30_slots-seed1"},
        "06_table1-seed0": {"30_slots-seed0", "06_table1-seed1"},
        "01_summary": {"06_table1-seed0", "06_table1-seed1"},
    }
    assert waits(tmp_path, "quick")["06_table1-seed1"] == set()  # it takes the shipped slots


def test_a_notebook_that_says_nothing_runs_for_each_seed_whatever_its_name(tmp_path):
    for name in ("02_slot_attention", "03_predinet", "13_your_own_model"):
        write_notebook(tmp_path / f"{name}.ipynb")
    assert list(waits(tmp_path).values()) == [set()] * 6


def test_a_number_that_two_notebooks_share_is_waited_for_as_both(tmp_path):
    write_notebook(tmp_path / "11_claims.ipynb", runs="once", waits_for=["11"])
    write_notebook(tmp_path / "11_more_claims.ipynb", runs="once")
    write_notebook(tmp_path / "12_after.ipynb", runs="once", waits_for=["11"])
    both = {"11_claims", "11_more_claims"}
    assert waits(tmp_path) == {"11_more_claims": set(), "11_claims": {"11_more_claims"}, "12_after": both}


def test_a_notebook_and_its_copy_both_run(tmp_path):
    for name in ("20_mine", "20_mine-Copy1"):
        write_notebook(tmp_path / f"{name}.ipynb")
    expected = {"20_mine-seed0", "20_mine-seed1", "20_mine-Copy1-seed0", "20_mine-Copy1-seed1"}
    assert waits(tmp_path).keys() == waits(tmp_path, only=["20"]).keys() == expected
    write_notebook(tmp_path / "20_mine-seed0.ipynb", runs="once")
    with pytest.raises(srpr.SrprError, match="20_mine-seed0.ipynb and .*20_mine.ipynb would both"):
        waits(tmp_path)


@pytest.mark.parametrize(
    ("scheduling", "message"),
    [
        ({"runs": "twice"}, "srpr.runs: .*'once'"),
        ({"wait_for": ["03"]}, "srpr.wait_for"),
        ({"waits_for": [3]}, "srpr.waits_for"),
        ({"waits_for": ["21"]}, "21_other"),
    ],
)
def test_wrong_metadata_is_refused_with_the_notebooks_name(tmp_path, scheduling, message):
    write_notebook(tmp_path / "20_mine.ipynb", **scheduling)
    write_notebook(tmp_path / "21_other.ipynb", waits_for=["20"])
    with pytest.raises(srpr.SrprError, match=f"20_mine.ipynb.*{message}"):
        waits(tmp_path)


def test_only_the_replications_sweep_has_eight_seeds_and_each_has_its_own_pretraining():
    jobs = {job.name: job for job in plan(NOTEBOOKS, "faithful", None, ["02", "08", "09"], Path())}
    assert sum(name.startswith("02") for name in jobs) == 4
    assert len(jobs["09_sweep_results"].after) == 8
    assert jobs["08_sparsity_sweep-seed1"].after == ("02_slot_attention-seed1",)
    assert jobs["08_sparsity_sweep-seed5"].after == ()  # it pretrains its slots itself
    assert srpr.Experiment(encoder="sa", profile="faithful", seed=5).stage1().pretraining.seed == 5
    assert len(plan(NOTEBOOKS, "faithful", [0, 5], ["08"], Path())) == 2
    assert len(plan(NOTEBOOKS, "cpu", None, ["08"], Path())) == 4
    assert srpr.Experiment(encoder="sa", profile="cpu", seed=9).stage1().pretraining.seed == 9
