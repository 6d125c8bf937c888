"""The replication's sweep is whole and current, its settings follow their rules, and the prose on it stays true."""

import pandas as pd
import pytest

import srpr
from srpr.paper.beyond import explanations_of, removals_of
from srpr.paper.claims.evidence import Evidence
from srpr.paper.claims.report import precision_of_c8
from srpr.paper.side_experiments import EQUAL_WORK
from srpr.paper.sweep import FAITHFUL_STRENGTHS, faithful_baselines, faithful_sweep, strength_trials_of
from srpr.paper.sweep_rows import refit_moves, sweep_identity
from srpr.settings import PROFILES

FAITHFUL = PROFILES["faithful"]


def rows_of(name):
    return srpr.reference(name, "faithful")


def digests(planned, seeds=FAITHFUL.seeds, profile="faithful"):
    return {srpr.Experiment(**fields, profile=profile, seed=seed).digest for fields in planned for seed in seeds}


def test_the_sweep_has_each_of_its_240_rows():
    experiments = [
        srpr.Experiment(**given, seed=s, profile="faithful") for given in faithful_sweep() for s in range(12)
    ]
    planned = pd.DataFrame(map(sweep_identity, experiments))
    rows = rows_of("sweeps")
    assert len(rows.merge(planned)) == len(rows) == 240
    assert rows.notna().all(axis=None)


def test_the_runs_behind_the_claims_are_current_and_whole():
    remedied = [plain | {name: True} for name, plain in explanations_of(FAITHFUL)]
    trials = [digests(strength_trials_of(FAITHFUL, seed), [seed]) for seed in FAITHFUL.sweep_seeds]
    assert set(rows_of("misses")["settings"]) == digests(removals_of(FAITHFUL))
    assert set(rows_of("extensions")["settings"]) == digests(remedied)
    assert set(rows_of("strengths")["settings"]) == set().union(*trials)
    assert set(rows_of("refits")["settings"]) == digests(faithful_baselines(), [0])
    assert set(srpr.reference("equal_work")["settings"]) == digests(EQUAL_WORK, profile="cpu")


@pytest.mark.parametrize(("name", "shared"), [("sweeps", 8), ("misses", 24)])
def test_a_run_that_table1_also_has_scores_the_same_there(name, shared):
    both = rows_of(name).merge(rows_of("table1"), on="settings")
    assert len(both) == shared
    assert both["accuracy_x"].tolist() == both["accuracy_y"].tolist()


def test_l1_is_the_weakest_that_halves_the_large_weights_of_all_four_models():
    tried = rows_of("strengths").query("seed == 0")
    shares = tried.pivot(index=["penalty", "strength"], columns=["encoder", "positions"], values="large_weights")
    halved = (shares.loc["l1"] <= shares.loc["none", 0] / 2).all(axis=1)
    assert {strengths["l1"] for strengths in FAITHFUL_STRENGTHS.values()} == {halved.idxmax()}


def test_the_cnn_predinets_entropy_penalty_is_the_nearest_to_its_l1():
    tried = rows_of("strengths").query("encoder == 'cnn' and positions")
    by_seed = tried.pivot(index=["penalty", "strength"], columns="seed", values="large_weights").dropna()
    shares = by_seed.mean(axis=1)
    distances = (shares["entropy"] - shares["l1"].item()).abs()
    assert FAITHFUL_STRENGTHS["cnn", True]["entropy"] == distances.idxmin()


def test_the_trees_see_the_fewest_scenes_at_which_a_refit_moves_delta_br_by_under_a_point():
    largest_moves = refit_moves(rows_of("refits")).groupby("scenes")["move"].max()
    assert FAITHFUL.tree_scenes == largest_moves.index[largest_moves < 1].min()


def test_each_interval_of_c8_is_narrow_or_has_the_seeds_that_it_would_take(tmp_path):
    precision = precision_of_c8(Evidence.of(srpr.Study("quick", 0, tmp_path), "faithful"))
    assert precision["seeds"].tolist() == [12] * 4
    assert ((precision["width"] <= 3) == (precision["seeds for 3 points"] <= 12)).all()


def test_each_models_two_penalties_thin_its_weights_equally():
    shares = rows_of("sweeps").pivot_table(index=["encoder", "positions"], columns="penalty", values="large_weights")
    assert (shares["l1"] - shares["entropy"]).abs().max() < 0.02


def test_the_verdicts_are_those_that_notebook_11_and_the_manual_put_into_words():
    claims = rows_of("claims").set_index("number")
    assert claims.loc[[1, 4, 5, 8, 11], "verdict"].tolist() == ["holds", "unclear", "holds", "unclear", "unclear"]
    assert claims.loc[[2, 6, 10, 12], "verdict"].tolist() == ["holds", "holds", "unclear", "holds"]
    assert claims.loc[[5, 6, 8, 10], "verdict_without_positions"].tolist() == ["holds", "holds", "unclear", "holds"]
    assert claims.at[8, "learned_verdict"] == "unclear"
