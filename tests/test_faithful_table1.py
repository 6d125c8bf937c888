"""The rows behind the replication's Table 1 are current, and show what the manual and notebook 06 say of them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import srpr
from srpr.core.network import TaskMLP
from srpr.core.schedule import course
from srpr.data.tasks import BENCHMARKS, TASKS
from srpr.experiments.slots import SHIPPED
from srpr.reports.claims import Evidence
from srpr.reports.table1 import MODELS, summarise
from srpr.settings import PROFILES, Stage2, pretraining
from tests.committed import digests, numbers_in, rows_of, words_of
from tests.notebooks import claims, notebook

SEEDS = PROFILES["faithful"].seeds
ALL_FOUND = {"sort_of_clevr": 0.8, "column_patterns": 0.9, "row_matching": 0.45}


@pytest.mark.parametrize("task", ALL_FOUND)
@pytest.mark.parametrize("seed", SEEDS)
def test_each_seeds_slots_ship_and_find_the_objects(task, seed):
    settings = pretraining("faithful", TASKS[task].dataset.name, seed)
    assert SHIPPED.at(settings).finished and settings.start.seed == seed
    row = rows_of("segmentation").set_index(["scenes", "seed"]).loc[task, seed]
    assert row["settings"] == settings.digest and row["all_found"] >= ALL_FOUND[task]


def test_the_oracle_needs_more_than_table_3s_units():
    scores = rows_of("oracle").pivot(index="seed", columns="units", values="accuracy")
    assert tuple(scores.index) == SEEDS and scores[16].max() < scores[64].min()


def test_the_random_starts_are_current_and_ship():
    rows = rows_of("random_starts")
    assert len(rows) == len(rows_of("segmentation"))
    for row in rows.itertuples():
        settings = pretraining("faithful", TASKS[row.scenes].dataset.name, row.seed, "random_start")
        assert row.settings == settings.digest and SHIPPED.at(settings).finished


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


@pytest.mark.parametrize(("wider", "cause"), [(97, "tuned recipe"), (99, "tuned recipe; wider")])
def test_a_variant_of_the_tuned_recipe_gets_no_credit_for_the_tuning(wider, cause):
    table1 = notebook("06_table1")
    model = {"encoder": "cnn", "reasoner": "relation_net", "stage1_accuracy": 99, "control_accuracy": 50}
    row = pd.DataFrame([model | {"benchmark": "soc_nonrelational"}])  # the paper has 100
    cells = summarise(row.assign(accuracy=70), table1.paper)
    changed = [row.assign(accuracy=96, change="tuned recipe"), row.assign(accuracy=wider, change="wider (tuned)")]
    tried = table1.distances(cells, pd.concat(changed))
    assert [table1.possible_cause(cell, tried) for cell in cells.itertuples()] == [cause]


def test_one_plain_recipe_trains_every_model_on_both_datasets_in_both_stages():
    steps = {}
    for (encoder, reasoner), benchmark in product(MODELS, BENCHMARKS):
        experiment = srpr.Experiment(encoder=encoder, reasoner=reasoner, benchmark=benchmark, profile="faithful")
        for stage in filter(None, [experiment.stage1(), experiment.stage2()]):
            recipe = stage.recipe
            assert (recipe.optimiser, recipe.batch_size, recipe.weight_decay, recipe.plateau) == ("adam", 32, 0, None)
            assert set(course(recipe, []).rates(np.arange(recipe.steps))) == {np.float32(0.0004)}
            assert not recipe.standardised and not recipe.easy_start
            assert recipe.raw_inputs == isinstance(stage, Stage2)
            steps.setdefault((type(stage), stage.task), set()).add(recipe.steps)
    assert all(len(of_task) == 1 for of_task in steps.values())


def test_a_plain_stage_2_is_a_bare_task_mlp_and_opens_as_it_was_scored(tmp_path):
    short = {"steps": 4, "scenes": 50, "test_scenes": 20}
    experiment = srpr.Experiment(
        encoder="gt", reasoner="slot_predinet", profile="faithful", recipe=short, transfer=short
    )
    result = srpr.run(experiment, tmp_path)
    opened = srpr.load(result.runs[-1].folder)
    assert type(opened.model.head) is TaskMLP
    assert opened.evaluate(srpr.relations_game("column_patterns", 20))["accuracy"] == result.metrics["accuracy"]


def test_each_row_of_a_reading_is_what_its_experiment_would_run():
    table1 = notebook("06_table1")
    readings = rows_of("readings")
    assert set(readings["reading"]) == set(table1.READINGS)
    for reading, rows in readings.groupby("reading"):
        seeds = table1.WIDTH_SEEDS if reading in table1.WIDTHS else SEEDS
        current = {
            srpr.Experiment(**{"profile": "faithful"} | fields, seed=seed).digest
            for fields, seed in product(table1.READINGS[reading], seeds)
        }
        assert set(rows["settings"]) == current, reading


def test_the_tuned_rows_are_whole_and_are_the_released_table():
    tuned = rows_of("readings").query("reading == 'tuned'")
    assert summarise(tuned, srpr.reference("paper_table1"))["seeds"].tolist() == [len(SEEDS)] * 35
    first = tuned.query("encoder == 'cnn' and reasoner == 'predinet' and benchmark == 'bc_cp' and seed == 0")
    assert first[["settings", "accuracy"]].to_numpy().tolist() == [["d941f1dc21d8", 97.65]]  # as 8b5d429 has it
    assert tuned[["stage1_live_units", "live_units"]].min(axis=None, skipna=False) > 0


def test_the_manual_gives_both_seeds_of_each_width_and_the_widest_stays_at_chance():
    table1 = notebook("06_table1")
    readings = rows_of("readings")
    for reading, width in table1.WIDTHS.items():
        rows = readings.loc[readings["reading"] == reading].sort_values("seed")
        assert tuple(rows["seed"]) == table1.WIDTH_SEEDS
        first, second = (", ".join(map("{:.1f}".format, rows[name])) for name in ("stage1_accuracy", "accuracy"))
        assert f"| {width} | {first} | {second} |" in words_of("docs/table1.md")
    assert (readings.query("reading == 'full_width'")["stage1_accuracy"] == 50).all()


def test_the_colour_questions_are_current_and_whole():
    reasoners = notebook("06_table1_evidence").ON_COLOURS
    planned = [{"encoder": "gt", "reasoner": reasoner, "benchmark": "soc_colours"} for reasoner in reasoners]
    assert set(rows_of("colour_questions")["settings"]) == digests(planned, profile="tuned")


def test_the_papers_figure_lies_between_our_two_by_hand():
    model = {"encoder": "cnn", "reasoner": "relation_net", "stage1_accuracy": 99, "control_accuracy": 50}
    rows = pd.DataFrame(model | {"benchmark": ["bc_cp", "bc_rm", "soc_relational"]})  # the paper has 53, 52 and 80
    table1 = notebook("06_table1")
    plain, tuned = (summarise(rows.assign(accuracy=ours), table1.paper) for ours in ([50, 60, 85], [70, 70, 75]))
    assert table1.lies_between(plain, tuned) == 1  # at 50, BC→CP is at chance, as the paper's 53 is
    above_chance = summarise(rows.assign(accuracy=[70, 60, 85]), table1.paper)
    assert table1.lies_between(above_chance, summarise(rows.assign(accuracy=[50, 70, 75]), table1.paper)) == 2


def test_the_manual_says_how_far_a_second_training_moves_the_scores():
    again = rows_of("table1_again")
    both = rows_of("table1").merge(again, on=["settings", "benchmark"])
    assert len(both) == len(again) == len(rows_of("table1"))
    moves = (both["accuracy_x"] - both["accuracy_y"]).abs()
    table1 = notebook("06_table1")
    agreeing = table1.tally(summarise(again, table1.paper))["agrees"].sum()
    figures = {str(len(both)), f"{moves.median():.1f}", f"{moves.max():.1f}", str(agreeing)}
    assert figures <= numbers_in("docs/table1.md", "table1_again.csv")


def test_a_second_training_keeps_c1_and_leaves_one_part_of_c4_unclear():
    first, second = (Evidence("faithful", {"table1": rows_of(name)}) for name in ("table1", "table1_again"))
    assert claims()[1].finding(second).verdict == "holds"
    part = "GT − SA, RelationNet, Relations Game"
    parts = [claims()[4].parts(training) for training in (first, second)]
    verdicts = parts[1]["verdict"].copy()
    assert verdicts.pop(part) == "unclear" and set(verdicts) == {"holds"}
    leads = {f"{of_training.at[part, 'effect']:.1f}" for of_training in parts}
    assert leads <= numbers_in("docs/table1.md", "in both trainings")
