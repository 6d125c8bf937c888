"""Table 1's summary and figures: agreement both ways, the shortcuts' scores, and rows that the paper lacks."""

import equinox as eqx
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import srpr
from srpr.checks.errors import SrprError
from srpr.jobs.plan import plan
from srpr.jobs.runner import run_jobs
from srpr.plots.style import as_png
from srpr.plots.text import table
from srpr.reports import tables
from srpr.reports.figure3 import by_prior
from srpr.reports.figures import learning_curves
from srpr.reports.rows import table1_rows
from srpr.reports.scales import NOISE, ONE_FEATURE, made_up_trees, measured, tree_scales
from srpr.reports.study import rows_of
from srpr.reports.table1 import as_text, grid, named, summarise
from srpr.store.places import NOTEBOOKS
from tests.notebooks import notebook

TABLE_1 = notebook("06_table1")
CHECKS = notebook("06_table1_evidence")
PAPER = srpr.reference("paper_table1")
CELL = {"encoder": "cnn", "reasoner": "predinet", "benchmark": "bc_cp"}
RUN = CELL | {"profile": "quick", "seed": 0, "accuracy": 87.0, "stage1_accuracy": 99.0, "control_accuracy": 60.0}
OTHERS = [
    RUN | {"variant": "attention=sparsemax", "accuracy": 58.0},
    RUN | {"reasoner": "Mine$", "accuracy": 71.0},
    RUN | {"encoder": "gt", "reasoner": "mha", "accuracy": 72.0},
    RUN | {"benchmark": "occurs", "accuracy": 12.0, "control_accuracy": None},
]
OTHER_MODELS = ["CNN PrediNet (attention=sparsemax)", "CNN Mine$", "GT MHA + MLP"]


def drawn(axis, marker):
    """The points that an axis shows with one marker."""
    return sorted(tuple(xy) for line in axis.lines if line.get_marker() == marker for xy in line.get_xydata().tolist())


@pytest.mark.parametrize(
    ("accuracy", "sd", "agreement"),
    [(83, 1, "agrees"), (77, 1, "agrees"), (83.1, 1, "above"), (76.9, 1, "below"), (90, 5, "agrees"), (91, 5, "above")],
)
def test_the_tolerance_is_the_same_both_ways(accuracy, sd, agreement):
    cells = summarise(pd.DataFrame([RUN | {"accuracy": accuracy}]), pd.DataFrame([CELL | {"mean": 80, "sd": sd}]))
    assert cells["agreement"].tolist() == [agreement]
    assert cells["reached"].tolist() == [agreement != "below"]
    assert ("↑" in as_text(cells).iat[0, 0]) == (agreement == "above")


def test_table2_is_counted_both_ways():
    table2 = notebook("10_slot_latents")
    model = {"size": "small", "dataset": "sort_of_clevr"}
    ours = pd.DataFrame([model | {"matching": "contour", "x": 95, "y": 96, "shape": 85, "colour": 84}])
    theirs = pd.DataFrame([model | dict.fromkeys(table2.MEASURES, 90)])
    assert table2.tally(ours, theirs) == {"agrees": 2, "above": 1, "below": 1}
    assert table2.beside_the_paper(ours, theirs)["x"].tolist() == ["95 (90)"]


def test_other_rows_leave_the_papers_cells_as_they_were():
    plain = srpr.reference("table1").drop(columns="variant")  # as the release wrote it
    rows = pd.concat([plain, pd.DataFrame(OTHERS)])
    before = summarise(plain, PAPER)
    cells = summarise(rows, PAPER)
    assert cells["seeds"].sum() == len(rows)
    pd.testing.assert_frame_equal(TABLE_1.tally(cells), TABLE_1.tally(before))
    assert cells["reached"].sum() == before["reached"].sum()
    assert sum(not cell.reached for cell in cells.itertuples()) == TABLE_1.tally(before)["below"].sum()

    text = as_text(cells)
    pd.testing.assert_frame_equal(text.loc[as_text(before).index, as_text(before).columns], as_text(before))
    assert text.loc[OTHER_MODELS, "BC→CP"].str.strip().tolist() == ["58.0 ‡", "71.0", "72.0"]
    assert text.loc["CNN PrediNet", "occurs"].strip() == "12.0"
    assert grid(cells, cells["mean"]).index[1:3].tolist() == ["CNN PrediNet", OTHER_MODELS[0]]


@pytest.mark.parametrize("row", OTHERS)
def test_a_row_that_the_paper_lacks_is_shown_even_alone(row):
    rows = pd.DataFrame([row])
    cells = summarise(rows, PAPER)
    assert as_text(cells).shape == (1, 1)
    assert cells["agreement"].isna().all()
    figure = TABLE_1.beside_the_paper(rows)
    assert [point for axis in figure.axes for point in drawn(axis, "o")] == [(row["accuracy"], 0)]
    assert figure.axes[0].get_xlim()[0] < row["accuracy"]
    assert as_png(figure)


def test_two_runs_that_differ_in_attention_are_two_rows(tmp_path):
    study = srpr.Study("smoke", 0, tmp_path)
    model = {"encoder": "gt", "reasoner": "slot_predinet"}
    cells = study.cells([study.run(**model), study.run(**model, attention="sparsemax")])
    assert cells["model"].tolist() == ["GT Slot PrediNet", "GT Slot PrediNet (attention=sparsemax)"]
    assert cells["seeds"].tolist() == [1, 1]


def test_a_run_leaves_no_point_of_its_earlier_curve(tmp_path):
    study = srpr.Study("smoke", 0, tmp_path)
    result = study.run(encoder="gt", reasoner="slot_predinet")
    study.record_cells(result)
    curve = study.own_rows("curves")
    study.record("curves", curve.assign(step=curve["step"] + 1000))
    assert len(study.own_rows("curves")) == 2 * len(curve)
    study.record_cells(result)
    pd.testing.assert_frame_equal(study.own_rows("curves"), curve)


def test_each_variant_model_and_task_has_a_curve_of_its_own():
    plain = {"encoder": "cnn", "reasoner": "predinet", "task": "between_columns", "seed": 0}
    runs = [plain, plain | {"variant": "steps=4"}, plain | {"reasoner": "Mine"}, plain | {"task": "occurs"}]
    figure = learning_curves(pd.DataFrame([run | {"step": step, "accuracy": 70} for run in runs for step in (2, 4)]))
    curves = [[line for line in axis.lines if list(line.get_xdata()) == [2, 4]] for axis in figure.axes]
    assert list(map(len, curves)) == [3, 0, 0, 1]
    assert len({(line.get_color(), line.get_linestyle()) for line in curves[0]}) == 3


def test_a_sweep_is_drawn_with_any_strength_rule_and_model_and_pools_none():
    run = RUN | {"attention": "softmax", "penalty": "none", "strength": 0, "delta_hard": 1.0, "tree_complexity": 9.0}
    changes = [
        {},
        {"penalty": "l1", "strength": 0.1, "delta_hard": 2.0},
        {"attention": "entmax", "penalty": "mine", "strength": 5, "delta_hard": 3.0},
        {"positions": False, "delta_hard": 4.0},
        {"variant": "heads=8", "delta_hard": 5.0},
        {"encoder": "gt", "reasoner": "slot_predinet", "delta_hard": 6.0},
    ]
    rows = pd.DataFrame([run | change for change in changes])
    figure = by_prior(rows, "bc_cp", ["delta_hard"])
    means = {axis.get_title("left"): [y for _, y in drawn(axis, "_")] for axis in figure.axes}
    assert means == {
        "CNN PrediNet, BC→CP": [1, 2, 3],
        "CNN PrediNet (heads=8), BC→CP": [5],
        "CNN PrediNet (positions=False), BC→CP": [4],
        "GT Slot PrediNet, BC→CP": [6],
    }
    ticks = [[label.get_text() for label in axis.get_xticklabels()] for axis in figure.axes]
    assert ticks == [["none", "L1\n0.1", "mine\n5"], ["none"], ["none"], ["none"]]  # no model has an empty column
    assert "hard attention" in figure.axes[0].get_ylabel()
    assert named(rows)["model"].nunique() == 4
    with pytest.raises(SrprError, match="bc_cp"):
        by_prior(rows, "rm_rp", ["delta_hard"])


def test_a_table_from_run_many_goes_straight_into_figure_3(tmp_path):
    def group_lasso(outputs):
        return ((outputs**2).mean(axis=(0, 2)) + 1e-8).mean() ** 0.5

    plain = srpr.Experiment(encoder="gt", reasoner="slot_predinet", profile="smoke")
    table = srpr.run_many([plain, plain.changed(penalty=group_lasso, strength=0.1)], tmp_path, jobs=1, sparsity=True)
    axes = by_prior(table, "bc_cp").axes
    assert [label.get_text() for label in axes[-1].get_xticklabels()] == ["none", "group_lasso\n0.1"]
    assert [y for _, y in drawn(axes[1], "o")] == table["delta_br"].tolist()
    with pytest.raises(SrprError, match="differ in more than"):
        by_prior(pd.concat([table.assign(heads=heads) for heads in (2, 8)]), "bc_cp")


def test_the_scales_run_from_one_feature_to_the_ceiling_at_noise():
    scales = measured(made_up_trees(300))
    assert scales.loc[NOISE, "tree_complexity"] == pytest.approx(1 + 2 / 0.15, abs=0.01)
    assert scales["feature_entropy"].is_monotonic_increasing
    assert scales.loc[ONE_FEATURE, "tree_complexity"] < 12


def test_an_untrained_model_is_a_level_in_its_own_panels(tmp_path):
    scales = tree_scales(srpr.Study("smoke", 0, tmp_path), [("cnn", "predinet")])
    level = scales.loc["untrained CNN PrediNet", "tree_complexity"]
    figure = by_prior(srpr.reference("sweeps"), "bc_cp", ["tree_complexity"], scales=scales)
    assert [any(list(line.get_ydata()) == [level] * 2 for line in axis.lines) for axis in figure.axes] == [True, False]


SHORTCUTS = pd.DataFrame(
    [("column_patterns", "question_alone", 50), ("column_patterns", "identical_pairs", 75)],
    columns=["task", "cue", "accuracy"],
)


def test_a_score_is_near_a_shortcut_within_three_points_and_chance_is_none():
    near = [score for score in (50, 71, 72, 78, 79) if CHECKS.near_a_shortcut([score], "bc_cp", SHORTCUTS)]
    assert near == [72, 78]
    assert CHECKS.near_a_shortcut(range(50, 101), "bc_cp", SHORTCUTS) == pytest.approx(7 / 51)


def test_a_model_near_a_shortcut_relies_on_it_only_if_it_follows_it():
    use = CELL | {"task": "column_patterns", "cue": "identical_pairs", "accuracy": 75, "disagreeing": 1000}
    runs = [{"follows_cue": 95}, {"follows_cue": 25}, {"follows_cue": 60, "accuracy": 85}]
    rows = pd.DataFrame([use | run | {"seed": seed} for seed, run in enumerate(runs)])
    tests = CHECKS.shortcut_tests(rows, SHORTCUTS)
    assert dict(zip(tests["seed"], tests["relies_on_it"], strict=True)) == {0: True, 1: False}


def test_a_profiles_rows_are_never_anothers(tmp_path, monkeypatch):
    monkeypatch.setitem(tables.REFERENCE_FOLDERS, "faithful", tmp_path / "none")
    study = srpr.Study("faithful", 0, tmp_path)
    assert rows_of(study, "table1", "faithful")[0].empty
    study.record("table1", [row | {"profile": "faithful"} for row in (RUN, OTHERS[0])])
    rows, caption = rows_of(study, "table1", "faithful", whole=True)
    assert rows["accuracy"].tolist() == [87]
    assert caption == "faithful profile, seed 0; computed in this run"
    assert set(rows_of(study, "table1", "cpu")[0]["profile"]) == {"cpu"}


def test_both_readings_stand_beside_the_paper():
    cell = {"encoder": "gt", "reasoner": "slot_predinet"}  # the paper has 81
    shapes = pd.DataFrame([cell | {"benchmark": "soc_relational", "accuracy": 91}])
    coloured = pd.DataFrame([cell | {"benchmark": "soc_colours_relational", "accuracy": 30}])
    readings = pd.DataFrame(cell | {"reading": "tuned", "benchmark": ["soc_relational", "bc_cp"], "accuracy": 95})
    compared = CHECKS.under_each_reading(shapes, readings, coloured)
    assert compared.to_dict("records") == [{"the paper": 81, "plain": 91, "tuned": 95, "colour questions": 30}]


def test_chance_against_chance_is_no_agreement_and_the_order_is_counted():
    ours = {"mha": 51, "slot_predinet": 55, "relation_net": 60}  # the paper has 50, 53 and 49
    cell = {"encoder": "sa", "benchmark": "bc_rm"}
    rows = pd.DataFrame([RUN | cell | {"reasoner": name, "accuracy": score} for name, score in ours.items()])
    counted = TABLE_1.tally(summarise(rows, PAPER)).loc["BC→RM"]
    assert counted.to_dict() == pytest.approx(
        {"agrees": 1, "both at chance": 1, "above": 1, "below": 0, "rank correlation": -0.5}
    )


def test_the_oracle_is_handed_the_true_answers():
    scenes = srpr.sort_of_clevr(200)
    known = CHECKS.every_answer(scenes).reshape(200, 6, 6, 10).argmax(-1)
    colours, kinds = scenes.questions[..., :6].argmax(-1), scenes.questions[..., 6:].argmax(-1)
    assert (known[np.arange(200)[:, None], kinds, colours] == scenes.answers).all()


def test_two_versions_of_a_class_keep_a_row_each(tmp_path):
    def reasoner(scale):
        class Mine(eqx.Module):
            def __init__(self, objects, features, *, key):
                pass

            def __call__(self, objects, training=None):
                return scale * objects.sum(0)

        return Mine

    study = srpr.Study("smoke", 0, tmp_path)
    results = [study.run(encoder="gt", reasoner=reasoner(scale), benchmark="same") for scale in (1.0, -2.0)]
    for result in results * 2:
        study.record_cells(result)
    for cells in (study.cells(results), summarise(study.own_rows("table1"), PAPER)):
        assert set(cells["model"]) == {f"GT Mine (code {result.stages[0].code[:6]})" for result in results}
        assert cells["seeds"].tolist() == [1, 1]


def test_a_shipped_run_stays_marked_whoever_ran_it(tmp_path):
    result = srpr.run(srpr.Experiment(encoder="gt", reasoner="slot_predinet"), tmp_path, shipped=True)
    study = srpr.Study("quick", 0, tmp_path, shipped=True)
    study.record("mine", table1_rows(result))
    study.record_cells(result)
    captions = [study.caption, *(study.table(name)[1] for name in ("mine", "table1", "curves"))]
    assert set(captions) == {"quick profile, seed 0; shipped runs, scored in this run"}


def test_a_figure_is_given_no_caption_that_may_be_false(tmp_path):
    study = srpr.Study("quick", 0, tmp_path)
    rows, caption = study.table("table1")
    assert study.save(srpr.plot_summary(rows, x="encoder"), "plain").get_supxlabel() == ""
    assert "seeds 0, 1, 2, 3" in study.save(srpr.plot_summary(rows, x="encoder"), "mine", caption).get_supxlabel()


def test_a_released_faithful_sweep_is_not_averaged_with_todays(tmp_path):
    today = srpr.reference("sweeps", "faithful").query("seed == 0")
    released = today.drop(columns="pretraining").assign(seed=11)  # so its hashes are not those of today's seed 11
    study = srpr.Study("faithful", 0, tmp_path)
    study.record("sweeps", released)
    assert rows_of(study, "sweeps", "faithful")[1].endswith("read from results/")
    study.record("sweeps", today)
    assert set(rows_of(study, "sweeps", "faithful")[0]["seed"]) == {0}
    assert set(study.own_rows("sweeps")["seed"]) == {0, 11}


def test_the_replication_will_not_start_among_the_rows_of_its_released_recipe(tmp_path):
    released = srpr.reference("readings", "faithful").query("reading == 'tuned'").drop(columns="reading")
    srpr.Study("faithful", 0, tmp_path).record("table1", released)
    before = (tmp_path / "table1.csv").read_bytes()
    with pytest.raises(srpr.SrprError, match="another recipe"):
        run_jobs(plan(NOTEBOOKS, "faithful", [0], ["03"], tmp_path))
    assert (tmp_path / "table1.csv").read_bytes() == before


def test_a_table_has_a_line_above_each_group():
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1), ("c", 1), ("c", 2)], names=["letter", "number"])
    page = BeautifulSoup(table(pd.DataFrame({"x": range(5)}, index), "").data, "html.parser")
    assert [row.has_attr("style") for row in page.select("tbody tr")] == [True, False, True, True, False]
