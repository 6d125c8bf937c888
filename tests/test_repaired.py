"""The repaired profile's committed rows are current, and show what the manual and notebook 06 say of them."""

import pytest

import srpr
from srpr.data.tasks import TASKS
from srpr.experiments.slots import SHIPPED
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
