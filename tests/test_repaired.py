"""The repaired profile's committed rows are current, and show what the manual and notebook 06 say of them."""

import pytest

import srpr
from srpr.data.tasks import TASKS
from srpr.experiments.slots import SHIPPED
from srpr.jobs.links import MANUAL
from srpr.paper.table1 import STUCK_BELOW, as_text, summarise
from srpr.settings import PROFILES, pretraining
from tests.notebooks import notebook

SEEDS = PROFILES["repaired"].seeds
ALL_FOUND = {"sort_of_clevr": 0.8, "column_patterns": 0.9, "row_matching": 0.45}


def rows_of(name):
    return srpr.reference(name, "repaired")


@pytest.mark.parametrize("task", ALL_FOUND)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_seeds_slots_ship_and_find_the_objects(task, seed):
    settings = pretraining("repaired", TASKS[task].dataset.name, seed)
    assert SHIPPED.at(settings).finished and settings.start.seed == seed
    row = rows_of("segmentation").set_index(["scenes", "seed"]).loc[task, seed]
    assert row["settings"] == settings.digest and row["all_found"] >= ALL_FOUND[task]


def test_the_remedies_are_current_and_whole():
    planned = notebook("06_table1").remedies
    digests = {srpr.Experiment(**fields, profile="repaired", seed=seed).digest for fields in planned for seed in (0, 1)}
    assert set(rows_of("remedies")["settings"]) == digests


def test_the_profile_takes_the_remedy_that_is_best_on_validation_scenes():
    tried = rows_of("remedies")
    best = tried.groupby(["standardised", "batch_size"])["validation_accuracy"].mean().idxmax()
    recipe = PROFILES["repaired"].recipe("gt", "relation_net", "row_matching")
    assert (recipe.standardised, recipe.batch_size) == best
    assert tried.query("standardised")["live_units"].min() > 0


def test_the_oracle_needs_more_than_table_3s_units():
    scores = rows_of("oracle").pivot(index="seed", columns="units", values="accuracy")
    assert tuple(scores.index) == SEEDS and scores[16].max() < scores[64].min()


def test_each_reading_is_what_notebook_04_would_run():
    readings = notebook("04_relation_net").READINGS
    for row in rows_of("readings").itertuples():
        cell = {"encoder": row.encoder, "reasoner": row.reasoner, "benchmark": "soc", "seed": row.seed}
        assert row.settings == srpr.Experiment(**cell, **readings[row.reading], profile="repaired").digest


@pytest.mark.parametrize("name", ["table1", "held_out", "question_kinds", "cue_use"])
def test_each_row_is_what_the_profile_would_run(name):
    for row in rows_of(name).drop_duplicates("settings").itertuples():
        benchmark = "soc" if row.benchmark.startswith("soc") else row.benchmark
        cell = {"encoder": row.encoder, "reasoner": row.reasoner, "benchmark": benchmark, "seed": row.seed}
        assert row.settings == srpr.Experiment(**cell, profile="repaired").digest


def test_the_sweeps_rows_are_of_notebook_08s_grid_and_every_seed_has_the_same_runs():
    rows = rows_of("sweeps")
    grid = notebook("08_sparsity_sweep", "repaired").grid
    for seed, own in rows.groupby("seed"):
        assert set(own["settings"]) <= {
            srpr.Experiment(**given, profile="repaired", seed=seed).digest for given in grid
        }
    assert set(rows.groupby(["encoder", "positions", "attention", "penalty"]).size()) == {8}


def test_l1_is_still_the_weakest_that_halves_the_large_weights():
    tried = rows_of("strengths")
    shares = tried.pivot(index=["penalty", "strength"], columns=["encoder", "positions"], values="large_weights")
    halved = (shares.loc["l1"] <= shares.loc["none", 0] / 2).all(axis=1)
    assert set(rows_of("sweeps").query("penalty == 'l1'")["strength"]) == {halved.idxmax()}


def test_no_task_mlp_has_died():
    assert rows_of("table1")[["stage1_live_units", "live_units"]].min(axis=None) > 0


def test_an_easy_start_takes_the_slot_predinet_off_the_plateau_but_not_past_counting():
    pushed = notebook("06_table1").pushed
    rows = rows_of("follow_ups")
    assert rows["settings"].tolist() == [srpr.Experiment(**pushed, profile="repaired", seed=s).digest for s in SEEDS]
    counting = srpr.reference("shortcuts").query("task == 'row_matching'")["accuracy"].max()
    assert rows["accuracy"].between(STUCK_BELOW, counting).all()
    plain = rows_of("table1").query("encoder == 'sa' and reasoner == 'slot_predinet' and benchmark == 'rm_rp'")
    assert (plain["stage1_accuracy"] < STUCK_BELOW).sum() == 3


def test_the_manual_repeats_the_cells_that_have_every_seed():
    cells = summarise(rows_of("table1"), srpr.reference("paper_table1"))
    manual = " ".join((MANUAL / "table1.md").read_text(encoding="utf-8").split())
    for model, texts in as_text(cells.loc[cells["seeds"] == len(SEEDS)]).iterrows():
        assert " ".join(" | ".join([model, *texts]).split()) in manual
