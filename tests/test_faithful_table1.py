"""The rows behind the replication's Table 1 are current, and show what the manual and notebook 06 say of them."""

from collections import Counter
from types import SimpleNamespace

import pandas as pd
import pytest

import srpr
from srpr.data.tasks import TASKS
from srpr.experiments.slots import SHIPPED
from srpr.reports.table1 import MODELS, STUCK_BELOW, summarise
from srpr.settings import PROFILES, pretraining
from tests.committed import digests, rows_of, words_of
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
    planned = notebook("06_table1").remedies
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
    planned = [model | {"benchmark": "row_matching"} for model in notebook("06_table1").on_slots]
    assert set(rows["settings"]) == digests(planned)
    learned = rows.loc[rows["found_accuracy"] > STUCK_BELOW]
    assert len(learned) == 8 and learned["found_accuracy"].min() > 90
    assert (learned["found_accuracy"] > learned["missed_accuracy"] + 8).all()


@pytest.mark.parametrize(
    ("column", "agreement", "mean", "paper", "cause"),
    [
        ("Relational", "agrees", 79, 80, ""),
        ("Relational", "below", 70, 90, "task MLP"),  # 81 is over half of the way
        ("Relational", "below", 70, 94, "unexplained"),
        ("BC→RM", "below", 50, 60, "unexplained"),
        ("RM→RP", "above", 90, 58, "untrained"),
        ("RM→RP", "above", 90, 59, "unexplained"),
        ("RM→RP", "above", 57, 50, "unexplained"),  # ours has learned nothing either
    ],
)
def test_a_cells_likeliest_cause_by_hand(column, agreement, mean, paper, cause):
    scores = {"as written": mean, "in_g": float("nan"), "wide_head": 81, "the paper": paper}
    compared = pd.DataFrame([scores], pd.MultiIndex.from_tuples([("model", "Relational")]))
    cell = SimpleNamespace(model="model", column=column, agreement=agreement, mean=mean, paper=paper, control=55)
    assert notebook("06_table1").likeliest_cause(cell, compared) == cause


def test_no_task_mlp_has_died():
    for name in ("table1", "readings", "colour_questions", "extensions"):
        assert rows_of(name)[["stage1_live_units", "live_units"]].min(axis=None, skipna=False) > 0


def test_an_easy_start_takes_the_slot_predinet_off_the_plateau_but_not_past_counting():
    pushed = notebook("06_table1").pushed
    rows = rows_of("follow_ups")
    assert rows["settings"].tolist() == [srpr.Experiment(**pushed, profile="faithful", seed=s).digest for s in SEEDS]
    counting = srpr.reference("shortcuts").query("task == 'row_matching'")["accuracy"].max()
    assert rows["accuracy"].between(STUCK_BELOW, counting).all()
    plain = rows_of("table1").query("encoder == 'sa' and reasoner == 'slot_predinet' and benchmark == 'rm_rp'")
    assert (plain["stage1_accuracy"] < STUCK_BELOW).sum() == 3


def test_the_manual_counts_the_causes_and_names_the_reading_that_fits():
    table1 = notebook("06_table1")
    compared = table1.under_each_reading(rows_of("table1"), rows_of("readings"))
    cells = summarise(rows_of("table1"), table1.paper)
    counts = Counter(table1.likeliest_cause(cell, compared) for cell in cells.itertuples())
    manual = words_of("docs/table1.md")
    for cause in ("task MLP", "untrained", "unexplained"):
        assert f"| {cause} | {counts[cause]} |" in manual
    relation_nets = compared.dropna()
    distances = relation_nets.drop(columns="the paper").sub(relation_nets["the paper"], axis=0).abs().mean()
    assert distances.idxmin() == "in_g"
    assert "from {:.1f} points to {:.1f}".format(*distances[["as written", "in_g"]]) in manual
