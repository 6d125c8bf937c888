"""The trained runs that ship with srpr are scored afresh, and never pass for the user's own."""

import shutil

import pytest

import srpr
from srpr.experiments import running, shipped
from srpr.experiments.shipped import TRAINED
from srpr.store.runs import Store

FIELDS = {"encoder": "gt", "reasoner": "slot_predinet", "benchmark": "bc_cp"}
EXPERIMENT = srpr.Experiment(**FIELDS, profile="quick")
A_FEW_SCENES = 0.25  # points. Another processor may round a near tie the other way


class TrainingBegan(Exception):
    pass


@pytest.fixture(autouse=True)
def no_stage_1(monkeypatch):
    def refuse(*_):
        raise TrainingBegan

    monkeypatch.setattr(running, "train_stage1", refuse)


def test_the_shipped_runs_are_marked_and_take_under_15_megabytes():
    assert all(run.shipped for run in TRAINED.runs())
    assert sum(path.stat().st_size for path in TRAINED.root.rglob("*") if path.is_file()) < 15e6


@pytest.mark.parametrize("encoder", ["gt", "sa"])
def test_a_shipped_run_is_scored_here_whatever_its_record_says(tmp_path, monkeypatch, encoder):
    experiment = EXPERIMENT.changed(encoder=encoder)
    forged = Store(tmp_path / "forged")
    stages = (experiment.stage1(), experiment.stage2())
    for stage in stages:
        forged.adopt(TRAINED.at(stage), stage, metrics={"accuracy": 1.0})
    monkeypatch.setattr(shipped, "TRAINED", forged)
    result = srpr.run(experiment, tmp_path, shipped=True)
    for stage, run in zip(stages, result.runs, strict=True):
        recorded = TRAINED.at(stage).record["metrics"]["accuracy"]
        assert run.record["metrics"] == {"accuracy": pytest.approx(recorded, abs=A_FEW_SCENES)}
    assert result.shipped and "shipped" in repr(result) and srpr.load(result.runs[-1].folder).shipped


def test_without_the_flag_a_folder_that_took_shipped_runs_still_trains(tmp_path):
    table = srpr.run_many([EXPERIMENT], tmp_path, shipped=True)
    assert table["shipped_run"].tolist() == [True]
    assert srpr.list_runs(tmp_path).empty
    assert srpr.list_runs(tmp_path, shipped=True)["shipped_run"].tolist() == [True, True]
    with pytest.raises(TrainingBegan):
        srpr.run(EXPERIMENT, tmp_path)
    with pytest.raises(srpr.SrprError, match="TrainingBegan"):
        srpr.run_many([EXPERIMENT], tmp_path)


@pytest.mark.parametrize("change", [{"seed": 7}, {"recipe": {"heads": 3}}, {"profile": "cpu", "benchmark": "rm_rp"}])
def test_any_other_experiment_is_trained(tmp_path, change):
    with pytest.raises(TrainingBegan):
        srpr.run(EXPERIMENT.changed(**change), tmp_path, shipped=True)


def test_a_stage_2_on_a_shipped_stage_1_stays_out_of_the_users_store(tmp_path):
    result = srpr.run(
        EXPERIMENT.changed(transfer={"steps": 4, "scenes": 50, "test_scenes": 20}), tmp_path, shipped=True
    )
    assert result.shipped and not result.runs[1].shipped
    assert srpr.list_runs(tmp_path, shipped=True)["shipped_run"].tolist() == [True, True]
    assert srpr.list_runs(tmp_path).empty


def as_if_trained_here(out):
    for stage in (EXPERIMENT.stage1(), EXPERIMENT.stage2()):
        Store(out / "store").adopt(TRAINED.at(stage), stage, shipped=False)


def test_shipped_rows_are_captioned_so_and_give_way_to_the_users_own(tmp_path):
    taking = srpr.Study(out=tmp_path, shipped=True)
    taking.record_cells(taking.run(**FIELDS))
    captions = {taking.caption, taking.table("table1")[1], taking.table("curves")[1]}
    assert captions == {"quick profile, seed 0; shipped runs, scored in this run"}

    training = srpr.Study(out=tmp_path)
    assert training.recorded("table1", {"settings": EXPERIMENT.digest}) is None
    assert training.table("table1")[1].endswith("read from results/")

    as_if_trained_here(tmp_path)
    later = srpr.Study(out=tmp_path, shipped=True)
    later.record_cells(later.run(**FIELDS))
    assert len(training.own_rows("table1")) == 1
    captions = {later.caption, training.table("table1")[1], training.table("curves")[1]}
    assert captions == {"quick profile, seed 0; computed in this run"}


def test_a_shipped_stage_2_is_not_put_on_another_releases_stage_1(tmp_path):
    taken = Store(tmp_path / "store").for_shipped
    copy = taken.adopt(TRAINED.at(EXPERIMENT.stage1()), EXPERIMENT.stage1())
    other_weights = TRAINED.at(EXPERIMENT.changed(benchmark="rm_rp").stage1()).folder / "weights.safetensors"
    shutil.copy(other_weights, copy.folder)
    shipped.take_stages((EXPERIMENT.stage1(), EXPERIMENT.stage2()), EXPERIMENT.tasks, None, taken)
    assert taken.runs() == [copy]


def test_the_parameter_must_be_true_or_false(tmp_path):
    with pytest.raises(srpr.SrprError, match="True or False, not 'False'"):
        srpr.Study(out=tmp_path, shipped="False")
