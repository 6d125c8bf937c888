"""Many experiments in one call, their summary, and finding them again."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import InitVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import srpr
from srpr.experiments import grids
from srpr.experiments.sending import packed
from srpr.store.files import locked
from tests.notebook_stubs import wait_until
from tests.test_identity import Mine

GT = {"encoder": "gt", "reasoner": "slot_predinet", "profile": "smoke"}

NOTEBOOK = """
import equinox as eqx, jax, srpr, sys

class Base(eqx.Module):
    linear: eqx.nn.Linear
    def __init__(self, objects, features, *, key):
        self.linear = eqx.nn.Linear(features, WIDTH, key=key)
    def __call__(self, objects, training):
        return self.linear(objects.sum(0))

class Summed(Base):
    def __call__(self, objects, training):
        return jax.nn.tanh(super().__call__(objects, training))

class Cut(eqx.Module):
    reasoner: eqx.Module
    kept: int = eqx.field(static=True, default=2)
    def __call__(self, objects, training):
        return self.reasoner(objects, training)[: self.kept]

class Cutting(srpr.Extension):
    def reasoner(self, reasoner, outputs, key):
        return Cut(reasoner), 2

WIDTH = 3
shared = {"encoder": "gt", "reasoner": Summed, "benchmark": "between", "profile": "smoke", "extensions": [Cutting]}
grid = [srpr.Experiment(**shared, seed=seed) for seed in (0, 1)]
doomed = srpr.Experiment(**shared, recipe={"learning_rate": 1e30})
try:
    srpr.run_many([doomed, *grid], sys.argv[1], jobs=2)
except srpr.SrprError as error:
    print(error)
srpr.experiments.grids.measures_of = srpr.experiments.grids.start_worker = None  # so that nothing can be trained here
print(srpr.run_many(grid, sys.argv[1], jobs=2)["seed"].tolist())
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("grid")


@pytest.fixture(scope="module")
def table(out):
    recipes = ({}, {"heads": 2, "relations": 3, "positions": False})
    grid = [srpr.Experiment(**GT, recipe=recipe, seed=seed) for recipe in recipes for seed in (0, 1)]
    return srpr.run_many(grid, out, jobs=1)


def test_a_row_has_the_settings_that_vary_and_the_metrics(table, out):
    assert table[["heads", "positions", "seed"]].to_numpy().tolist() == [[16, 1, 0], [16, 1, 1], [2, 0, 0], [2, 0, 1]]
    assert "encoder" not in table
    priors = {"attention": "softmax", "penalty": "none", "strength": 0}
    assert table.attrs["shared"] == {"encoder": "gt", "reasoner": "slot_predinet", "benchmark": "bc_cp"} | priors
    assert table["accuracy"][1] == srpr.run(srpr.Experiment(**GT, seed=1), out).metrics["accuracy"]


def test_a_stored_run_is_listed_and_opens_as_its_experiment(table, out):
    runs = srpr.list_runs(out)
    assert runs["stage"].value_counts().to_dict() == {"stage 1": 4, "stage 2": 4}
    assert set(runs.query("stage == 'stage 2' and heads == 2")["folder"]) == set(table["folder"][2:])
    opened = srpr.load(table["folder"][3])
    assert (opened.experiment.profile, opened.experiment.benchmark) == ("smoke", "bc_cp")
    assert srpr.run(opened.experiment, out).runs == opened.runs
    assert opened.model.reasoner(np.zeros((6, 34), np.float32)).shape == (2 * 3,)
    assert srpr.load(opened.runs[0].folder).metrics["accuracy"] == opened.metrics["stage1_accuracy"]
    assert [len(head) for head in srpr.ancillary(opened).trees] == [3, 3]
    with pytest.raises(srpr.SrprError, match="no run.json"):
        srpr.load(out)


@pytest.mark.slow
def test_workers_take_a_notebooks_classes_and_one_failure_loses_nothing(tmp_path):
    done = subprocess.run([sys.executable, "-c", NOTEBOOK, tmp_path], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "1 of 3 experiments did not finish. SrprError: The loss turned" in done.stdout
    assert done.stdout.endswith("[0, 1]\n")


MODULE = """
import equinox as eqx

class Scaled(eqx.Module):
    linear: eqx.nn.Linear
    def __init__(self, objects, features, *, key):
        self.linear = eqx.nn.Linear(features, 2, key=key)
    def __call__(self, objects, training):
        return 2.0 * self.linear(objects.sum(0))
"""
ONE_STAGE = GT | {"benchmark": "between"}


@pytest.mark.slow
def test_a_module_that_was_edited_and_not_reloaded_runs_in_the_caller(tmp_path, monkeypatch, capsys):
    (tmp_path / "edited_later.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    reasoner = __import__("edited_later").Scaled
    (tmp_path / "edited_later.py").write_text(MODULE.replace("2.0", "-30.0"))
    grid = [srpr.Experiment(**ONE_STAGE | {"reasoner": reasoner}, seed=seed) for seed in (0, 1)]
    table = srpr.run_many(grid, tmp_path / "out", jobs=2)
    assert "2 of the experiments cannot be sent to workers, and so run here" in capsys.readouterr().err
    assert set(srpr.list_runs(tmp_path / "out")["folder"]) == set(table["folder"])  # and no other model
    assert [folder.rpartition("-")[2] for folder in table["folder"]] == [experiment.digest for experiment in grid]


@pytest.mark.parametrize("fault", ["packing", "unpacking"])
@pytest.mark.slow
def test_what_cannot_be_sent_runs_in_the_caller(tmp_path, capsys, fault):
    class Penalty:
        def __call__(self, weights):
            return jnp.abs(weights).sum()

        def __reduce__(self):
            return (int, (threading.Lock() if fault == "packing" else "no number",))

    grid = [srpr.Experiment(**ONE_STAGE, penalty=Penalty(), strength=0.1, seed=seed) for seed in (0, 1)]
    assert srpr.run_many(grid, tmp_path, jobs=2)["seed"].tolist() == [0, 1]
    assert "2 of the experiments cannot be sent" in capsys.readouterr().err


def test_a_notebooks_class_arrives_with_its_post_init():
    class Doubled(eqx.Module):
        value: float
        times: InitVar[int] = 2

        def __post_init__(self, times):
            self.value = times * self.value

    code = "import pickle, sys; sent = pickle.load(sys.stdin.buffer); print(sent(3.0).value, sent(3.0, 5).value)"
    done = subprocess.run([sys.executable, "-c", code], input=packed(Doubled), capture_output=True)
    assert done.stdout == b"6.0 15.0\n", done.stderr


@pytest.mark.slow
def test_a_notebooks_init_var_and_custom_vjp_train_as_they_do_in_one_process(tmp_path):
    @jax.custom_vjp
    def backwards(values):
        return values

    backwards.defvjp(lambda values: (values, None), lambda _, gradient: (-gradient,))

    class Reversed(Mine):
        def __call__(self, objects, training):
            return backwards(super().__call__(objects, training))

    class Generated(eqx.Module):
        objects: InitVar[int]
        features: InitVar[int]
        key: InitVar[jax.Array]
        weight: jax.Array | None = None

        def __post_init__(self, objects, features, key):
            self.weight = jax.random.normal(key, (features, 4))

        def __call__(self, objects, training):
            return objects.sum(0) @ self.weight

    grid = [srpr.Experiment(**ONE_STAGE | {"reasoner": reasoner}) for reasoner in (Reversed, Generated)]
    table = srpr.run_many(grid, tmp_path / "many", jobs=2)
    assert set(srpr.list_runs(tmp_path / "many")["folder"]) == set(table["folder"])
    for experiment, folder in zip(grid, table["folder"], strict=True):
        alone = srpr.run(experiment, tmp_path / "one").model.reasoner.weight
        np.testing.assert_allclose(srpr.load(folder, Reversed, Generated).model.reasoner.weight, alone, atol=1e-6)

    backwards.defvjp(lambda values: (values, None), lambda _, gradient: (gradient / 2,))
    assert not table["folder"][0].endswith(grid[0].digest)


@pytest.mark.slow
def test_a_second_call_on_one_folder_waits_for_the_first(tmp_path):
    grid = [srpr.Experiment(**ONE_STAGE, seed=seed) for seed in (0, 1)]
    locks = tmp_path / "store" / "locks"
    with ThreadPoolExecutor() as pool:
        with locked(locks / grid[0].digest), locked(locks / grid[1].digest):  # so that neither call is ahead
            calls = [pool.submit(srpr.run_many, grid, tmp_path, jobs=2) for _ in range(2)]
            wait_until(lambda: len(list(tmp_path.glob("logs/*/*.taken"))) == 4 or any(call.done() for call in calls))
        first, second = (call.result() for call in calls)
    pd.testing.assert_frame_equal(first, second)
    assert len(srpr.list_runs(tmp_path)) == 2 and not list(tmp_path.glob("logs/*"))


def test_with_one_job_the_others_finish_before_a_failure_is_raised(tmp_path):
    doomed = srpr.Experiment(**ONE_STAGE, recipe={"learning_rate": 1e30})
    with pytest.raises(srpr.SrprError, match=r"1 of 2 experiments did not finish.*experiments\[0\]"):
        srpr.run_many([doomed, srpr.Experiment(**ONE_STAGE)], tmp_path, jobs=1)
    assert len(srpr.list_runs(tmp_path)) == 1


def test_a_stored_row_that_is_no_better_than_its_control_is_warned_of(tmp_path, monkeypatch):
    grid = [srpr.Experiment(**ONE_STAGE)]
    srpr.run_many(grid, tmp_path)
    monkeypatch.setattr("srpr.experiments.result._TRIAL_STEPS", 0)  # so that a few steps count as an attempt
    with pytest.warns(srpr.SrprWarning, match="no better than its control"):
        srpr.run_many(grid, tmp_path)


@pytest.mark.slow
def test_the_table_carries_the_sparsity_measures_under_the_priors_own_names(tmp_path, monkeypatch):
    def squares(weights):
        return (weights**2).sum()

    small = ONE_STAGE | {"recipe": {"heads": 2, "relations": 2}, "strength": 0.1}
    grid = [srpr.Experiment(**small, penalty=penalty) for penalty in ("l1", squares)]
    with monkeypatch.context() as patch:
        patch.setattr(grids, "measures_of", None)  # so that only workers can measure
        table = srpr.run_many(grid, tmp_path, jobs=2, sparsity=True)
    settings = table[["encoder", "reasoner", "benchmark", "attention", "penalty", "strength"]]
    assert settings.iloc[1].tolist() == ["gt", "slot_predinet", "between", "softmax", "squares", 0.1]
    measures = srpr.ancillary(srpr.run(grid[1], tmp_path)).measures()
    assert table.iloc[1][list(measures)].tolist() == pytest.approx(list(measures.values()))
    pd.testing.assert_frame_equal(srpr.run_many(grid, tmp_path, jobs=1, sparsity=True), table)


class HidingTheHeads(srpr.Extension):
    def reasoner(self, reasoner, outputs, key):
        return eqx.Partial(type(reasoner).__call__, reasoner), outputs


def test_sparsity_is_refused_before_any_training_where_there_are_no_heads(tmp_path):
    for headless in ({"reasoner": "mha"}, {"reasoner": Mine}, {"extensions": [HidingTheHeads]}):
        grid = [srpr.Experiment(**ONE_STAGE | fields) for fields in ({}, headless, {"reasoner": "pair_net"})]
        with pytest.raises(srpr.SrprError, match=r"`attention` method. experiments\[1\]"):
            srpr.run_many(grid, tmp_path / "out", sparsity=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: srpr.run_many([]), "no experiments"),
        (lambda: srpr.run_many(srpr.Experiment()), "a list of Experiments"),
        (lambda: srpr.run_many([srpr.Experiment()], jobs=0), "1 or more"),
        (lambda: srpr.run("folder"), "srpr.load opens a folder"),
        (lambda: srpr.run(srpr.Experiment(), srpr.relations_game("between", n=4)), "data="),
        (lambda: srpr.summary(ROWS, by=["rules"]), "column 'rules'"),
    ],
)
def test_a_wrong_call_says_what_is_wanted(call, message):
    with pytest.raises(srpr.SrprError, match=message):
        call()


ROWS = pd.DataFrame({"rule": ["a_1 & $"] * 4 + ["[b]"], "seed": [0, 1, 2, 2, 0], "accuracy": [1.0, 2, 2, 4, 7]})


def test_the_summary_by_hand():
    first, second = srpr.summary(ROWS, by="rule").to_dict("records")
    half = 4.302653 / 3**0.5  # seeds of 1, 2 and 3; Student's t for two degrees of freedom
    assert [first[name] for name in ("mean", "low", "high", "seeds")] == pytest.approx([2, 2 - half, 2 + half, 3])
    assert (second["mean"], second["seeds"]) == (7, 1) and np.isnan(second["low"])
    assert srpr.summary(ROWS)["seeds"].tolist() == [3]


def test_the_latex_keeps_a_users_text_as_text():
    latex = srpr.to_latex(srpr.summary(ROWS, by=["rule"]))
    assert r"a\_1 \& \$ & $2.0$ & $[-0.5, 4.5]$ & 3 \\" in latex and r"{[}b] & $7.0$ & -- & 1 \\" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    latex = srpr.to_latex(srpr.summary(ROWS.assign(**{"BC→CP #": "100% ~^\\{é}"}), by=["rule", "BC→CP #"]))
    (tmp_path / "t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, check=True)


def test_numbers_are_joined_in_a_curve_on_their_own_axis():
    rows = pd.DataFrame({"scenes": [1000, 30, 100] * 2, "seed": [0, 0, 0, 1, 1, 1], "accuracy": [9, 1, 4, 7, 3, 6]})
    (axis,) = srpr.plot_summary(rows, x="scenes").axes
    (curve,) = [line for line in axis.lines if line.get_linestyle() == "-"]
    assert curve.get_xydata().tolist() == [[30, 2], [100, 5], [1000, 8]] and axis.get_xscale() == "log"


def test_a_figure_keeps_its_text_as_text(tmp_path):
    figure = srpr.plot_summary(ROWS, x="rule")
    pdf = srpr.save_figure(figure, tmp_path / "new" / "a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    srpr.Study("smoke", out=tmp_path).save(figure, "b", "a caption", formats=["svg"])
    assert ">a_1 &amp; $</text>" in (tmp_path / "figures" / "b.svg").read_text()
    with pytest.raises(srpr.SrprError, match="png, pdf, svg"):
        srpr.save_figure(figure, tmp_path / "a.doc")


def test_a_variant_gets_a_row_of_its_own_and_leaves_the_cell(table, out):
    study = srpr.Study("smoke", out=out)
    plain = srpr.load(table["folder"][0])
    smaller = srpr.load(table["folder"][2])
    scenes = srpr.relations_game("column_patterns", n=60)
    others = [smaller, srpr.run(plain.experiment, out, data=(None, scenes)), study.run(**GT, transfer={"steps": 5})]
    for result in (plain, *others, plain):
        study.record_cells(result)
    rows = study.table("table1")[0].set_index("variant")
    assert rows.loc["", "settings"] == plain.experiment.digest and len(rows) == 4
    assert {"heads=2, positions=False, relations=3", "transfer_steps=5"} < set(rows.index)
    assert len(study.cells([plain, smaller])) == 2


def test_a_key_that_is_a_fraction_is_one_row(tmp_path):
    study = srpr.Study("smoke", out=tmp_path)
    cell = {"encoder": "gt", "reasoner": "predinet", "benchmark": "bc_cp", "missing": 1 / 3}
    for accuracy in (50.0, 60.0):
        study.record("misses", [cell | {"accuracy": accuracy}])
    assert study.table("misses")[0]["accuracy"].tolist() == [60]


def test_a_user_names_a_table(tmp_path):
    study = srpr.Study("smoke", out=tmp_path)
    for _ in range(2):
        study.record("ablation", [{"rate": 1 / 3, "accuracy": 50.5}, {"rate": 0.2, "accuracy": 60.5}])
    study.record("ablation", pd.DataFrame({"rate": [0.2], "accuracy": [70.5]}), by=["rate"])
    assert study.table("ablation")[0]["accuracy"].tolist() == [70.5, 50.5]
    with pytest.raises(srpr.SrprError, match="table's name"):
        study.record("../ablation", [{"rate": 1}])


def test_the_table_shows_each_models_learning_rate_and_size(tmp_path):
    experiments = [
        srpr.Experiment(
            encoder="gt", reasoner="slot_predinet", benchmark="between_columns", profile="smoke", recipe=recipe
        )
        for recipe in ({"heads": 1}, {"heads": 1, "learning_rate": 0.001})
    ]
    table = srpr.run_many(experiments, tmp_path, jobs=1)
    assert table["learning_rate"].tolist() == [0.008, 0.001]
    encoder, queries, keys, relations = 15 * 34, 35 * 2 * 4, 35 * 4, 34 * 8  # with their biases, if they have any
    task_mlp = 13 * 8 + 8 + 9 * 2
    assert table["parameters"].tolist() == [encoder + queries + keys + relations + task_mlp] * 2
