"""The rows behind the replication's Table 1 are current, and show what the manual and notebook 06 say of them."""

import pandas as pd
import pytest

import srpr
from srpr.data.tasks import TASKS
from srpr.experiments.slots import SHIPPED
from srpr.reports.table1 import MODELS, STUCK_BELOW, summarise
from srpr.settings import PROFILES, pretraining
from tests.committed import digests, rows_of
from tests.notebooks import notebook

SEEDS = PROFILES["faithful"].seeds
ALL_FOUND = {"sort_of_clevr": 0.8, "column_patterns": 0.9, "row_matching": 0.45}


@pytest.mark.parametrize("task", ALL_FOUND)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_seeds_slots_ship_and_find_the_objects(task, seed):
    settings = pretraining("faithful", TASKS[task].dataset.name, seed)
    assert SHIPPED.at(settings).finished and settings.start.seed == seed
    row = rows_of("segmentation").set_index(["scenes", "seed"]).loc[task, seed]
    assert row["settings"] == settings.digest and row["all_found"] >= ALL_FOUND[task]


def test_the_remedies_are_current_and_whole():
    planned = notebook("06_table1_evidence").remedies
    assert set(rows_of("remedies")["settings"]) == digests(planned, (0, 1))


def test_the_profile_takes_the_remedy_that_is_best_on_validation_scenes():
    tried = rows_of("remedies")
    best = tried.groupby(["standardised", "batch_size"])["validation_accuracy"].mean().idxmax()
    recipe = PROFILES["faithful"].recipe("gt", "relation_net", "row_matching")
    assert (recipe.standardised, recipe.batch_size) == best
    assert tried.query("standardised")["live_units"].min() > 0


def test_the_oracle_needs_more_than_table_3s_units():
    scores = rows_of("oracle").pivot(index="seed", columns="units", values="accuracy")
    assert tuple(scores.index) == SEEDS and scores[16].max() < scores[64].min()


def test_both_readings_are_current_and_whole():
    readings = notebook("04_relation_net").READINGS
    cells = [{"encoder": encoder, "reasoner": reasoner, "benchmark": "soc"} for encoder, reasoner in MODELS]
    relation_nets = [cell for cell in cells if cell["reasoner"] == "relation_net"]
    for reading, run_on in {"wide_head": cells, "in_g": relation_nets}.items():
        rows = rows_of("readings").query("reading == @reading")
        assert set(rows["settings"]) == digests([cell | readings[reading] for cell in run_on])
        assert len(rows) == 2 * len(SEEDS) * len(run_on)


def test_the_runs_with_no_remedy_are_current_and_stay_at_chance():
    rows = rows_of("dead_runs")
    assert set(rows["settings"]) == digests(notebook("06_table1").without_remedies)
    assert rows["stage1_accuracy"].max() < STUCK_BELOW


def test_the_random_starts_are_current_and_ship():
    rows = rows_of("random_starts")
    assert len(rows) == len(rows_of("segmentation"))
    for row in rows.itertuples():
        settings = pretraining("faithful", TASKS[row.scenes].dataset.name, row.seed, "random_start")
        assert row.settings == settings.digest and SHIPPED.at(settings).finished


def test_only_the_models_on_learned_slots_ever_fail_to_pass_counting():
    counting = srpr.reference("shortcuts").query("task == 'row_matching'")["accuracy"].max()
    rows = rows_of("table1").query("benchmark == 'rm_rp'")
    assert set(rows.loc[rows["stage1_accuracy"] < counting + 3, "encoder"]) == {"sa"}


def test_a_model_on_slots_that_leaves_the_plateau_scores_over_90_where_they_find_every_object():
    rows = rows_of("stops")
    assert set(rows["settings"]) == digests(notebook("11_more_claims").on_row_matching)
    learned = rows.loc[rows["found_accuracy"] > STUCK_BELOW]
    assert len(learned) == 8 and learned["found_accuracy"].min() > 90
    assert (learned["found_accuracy"] > learned["missed_accuracy"] + 8).all()


@pytest.mark.parametrize(
    ("ours", "changed", "causes"),
    [
        ((99, 79), (100, 80), ["", ""]),
        ((90, 70), (99, 79), ["wider", "wider"]),
        ((90, 70), (100, 74), ["wider", "unexplained"]),  # under half of the second gap closes
        ((90, 70), (100, 95), ["unexplained", "unexplained"]),  # it overshoots the second, so it fits neither
        ((90, 70), (93, 73), ["unexplained", "unexplained"]),
    ],
)
def test_a_cells_possible_cause_by_hand(ours, changed, causes):
    table1 = notebook("06_table1")
    model = {"encoder": "cnn", "reasoner": "relation_net", "stage1_accuracy": 99, "control_accuracy": 50}
    halves = pd.DataFrame(model | {"benchmark": ["soc_nonrelational", "soc_relational"]})  # the paper has 100 and 80
    cells = summarise(halves.assign(accuracy=ours), table1.paper)
    tried = table1.distances(cells, halves.assign(accuracy=changed, change="wider"))
    assert [table1.possible_cause(cell, tried) for cell in cells.itertuples()] == causes


def test_no_task_mlp_has_died():
    for name in ("table1", "readings", "colour_questions", "extensions"):
        assert rows_of(name)[["stage1_live_units", "live_units"]].min(axis=None, skipna=False) > 0


def test_an_easy_start_takes_the_slot_predinet_off_the_plateau_but_not_past_counting():
    pushed = notebook("06_table1_evidence").pushed
    rows = rows_of("follow_ups")
    assert rows["settings"].tolist() == [srpr.Experiment(**pushed, profile="faithful", seed=s).digest for s in SEEDS]
    counting = srpr.reference("shortcuts").query("task == 'row_matching'")["accuracy"].max()
    assert rows["accuracy"].between(STUCK_BELOW, counting).all()
    plain = rows_of("table1").query("encoder == 'sa' and reasoner == 'slot_predinet' and benchmark == 'rm_rp'")
    assert (plain["stage1_accuracy"] < STUCK_BELOW).sum() == 3


def test_the_baseline_stays_within_3_points_of_the_relation_net_on_the_same_slots():
    means = rows_of("table1").query("encoder == 'sa'").pivot_table("accuracy", "benchmark", "reasoner")
    assert (means["mha"] - means["relation_net"]).abs().max() < 3
