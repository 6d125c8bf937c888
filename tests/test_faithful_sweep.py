"""The replication's sweep is whole and current, its settings follow their rules, and the prose on it stays true."""

import pandas as pd
import pytest

import srpr
from srpr.api.measures import Effect
from srpr.reports.claims import Evidence
from srpr.reports.sweep_rows import sweep_identity
from srpr.reports.table1 import STUCK_BELOW
from srpr.settings import PROFILES
from tests.committed import digests, rows_of, words_of
from tests.notebooks import claims, notebook

FAITHFUL = PROFILES["faithful"]
SWEEP = notebook("08_sparsity_sweep", "faithful")
FAITHFUL_STRENGTHS = SWEEP.FAITHFUL_STRENGTHS


def test_the_runs_behind_the_claims_are_current_and_whole():
    more = notebook("11_more_claims", "faithful")
    remedied = [plain | {name: True} for name, plain in more.remedies]
    assert set(rows_of("misses")["settings"]) == digests(more.on_curricula)
    assert set(rows_of("extensions")["settings"]) == digests(remedied)
    assert set(rows_of("strengths")["settings"]) == digests(SWEEP.strength_trials, [0])
    assert set(rows_of("refits")["settings"]) == digests(SWEEP.baselines, [0])


@pytest.mark.parametrize(("name", "shared"), [("sweeps", 24), ("misses", 24)])
def test_a_run_that_table1_also_has_scores_the_same_there(name, shared):
    both = rows_of(name).merge(rows_of("table1"), on="settings")
    assert len(both) == shared
    assert both["accuracy_x"].tolist() == both["accuracy_y"].tolist()


def test_the_manual_gives_the_largest_move_of_delta_br_on_a_refit():
    largest_moves = SWEEP.refit_moves(rows_of("refits")).groupby("scenes")["move"].max()
    assert f" {largest_moves[FAITHFUL.tree_scenes]:.1f} points" in words_of("docs/sparsity.md")


@pytest.mark.parametrize("profile", ["quick", "faithful"])
def test_notebook_07_takes_apart_runs_of_the_sweep(profile):
    shown = digests(notebook("07_measuring_sparsity", profile).priors.values(), [0], profile)
    assert shown < digests(notebook("08_sparsity_sweep", profile).grid, [0], profile)


def test_the_sweep_is_whole_and_current():
    experiments = [
        srpr.Experiment(**fields, seed=seed, profile="faithful")
        for seed in FAITHFUL.sweep_seeds
        for fields in SWEEP.replication(seed)
    ]
    planned = pd.DataFrame(map(sweep_identity, experiments))
    rows = rows_of("sweeps")
    assert len(rows.merge(planned)) == len(rows) == len(planned) == 352
    assert rows.notna().all(axis=None)


def test_l1_is_the_weakest_that_halves_the_large_weights_of_both_models():
    shares = rows_of("strengths").pivot(index=["penalty", "strength"], columns="encoder", values="large_weights")
    halved = (shares.loc["l1"] <= shares.loc["none", 0] / 2).all(axis=1)
    assert {strengths["l1"] for strengths in FAITHFUL_STRENGTHS.values()} == {halved.idxmax()}
    assert notebook("11_claims").SWEEPS_L1 == notebook("11_more_claims").SWEEPS_L1 == halved.idxmax()


@pytest.mark.parametrize("encoder", FAITHFUL_STRENGTHS)
def test_each_models_entropy_penalty_is_the_nearest_to_its_l1(encoder):
    shares = rows_of("strengths").query("encoder == @encoder").set_index(["penalty", "strength"])["large_weights"]
    chosen = FAITHFUL_STRENGTHS[encoder]
    assert chosen["entropy"] == (shares["entropy"] - shares["l1", chosen["l1"]]).abs().idxmin()


@pytest.mark.parametrize("number", [1, 4, 5, 8, 11])
def test_each_part_of_a_central_claim_is_settled_or_lies_within_three_points(number):
    parts = claims()[number].parts(Evidence.of(SWEEP.study, "faithful"))
    assert set(parts["seeds"]) == {4 if number < 5 else 8}
    unclear = parts.loc[parts["verdict"] == "unclear"]
    assert (unclear[["low", "high"]].abs() < 3).all(axis=None)


def test_the_verdicts_are_those_that_notebook_11_and_the_manual_put_into_words():
    verdicts = rows_of("claims").set_index("number")
    assert verdicts.loc[[1, 4, 5, 8, 11], "verdict"].tolist() == ["holds", "holds", "holds", "holds", "unclear"]
    lesser = verdicts.loc[verdicts["confidence"] > 0.95, "verdict"]
    assert lesser.value_counts().to_dict() == {"unclear": 9, "not tested": 3}


def effects_of(number):
    evidence = Evidence.of(SWEEP.study, "faithful")
    claim = claims()[number]
    return {effect.name: effect for effect in (*claim.finding(evidence).effects, *claim.context(evidence))}


def test_the_cautions_beside_the_verdicts_on_encoders_are_true():
    rows = rows_of("table1")
    assert rows.query("encoder == 'sa' and benchmark == 'rm_rp'")["stage1_accuracy"].max() < STUCK_BELOW
    on_slots = rows.query("encoder == 'sa' and reasoner == 'relation_net' and benchmark == 'bc_cp'").set_index("seed")
    learned = on_slots["stage1_accuracy"] >= STUCK_BELOW
    assert learned.sum() == 2 and (effects_of(4)["GT − SA, RelationNet, BC→CP"].by_seed[learned] < 0).all()
    relational = rows.query("benchmark == 'soc_relational'").groupby(["encoder", "reasoner"])["accuracy"]
    assert relational.mean().max() < srpr.reference("shortcuts").query("task == 'soc_relational'")["accuracy"].max()
    trees = effects_of(7)
    assert 0.4 < trees["CNN − SA, before training"].mean / trees["CNN − SA, after training"].mean < 0.6


def test_the_cnns_lead_on_bc_rm_comes_through_its_position_outputs():
    leads = effects_of(1)
    assert leads["no positions: CNN − SA, BC→RM"].mean < leads["CNN − SA, BC→RM"].mean / 5
    cell = "encoder == 'cnn' and reasoner == 'predinet' and benchmark == 'bc_rm'"
    plain = rows_of("table1").query(cell)["accuracy"].mean()
    without = rows_of("readings").query(f"{cell} and reading == 'no_positions'")["accuracy"].mean()
    assert f"falls from {plain:.1f} to {without:.1f}" in words_of("docs/table1.md")


def test_the_gain_from_few_scenes_follows_the_size_of_the_weights_and_not_their_sparsity():
    rows = rows_of("sweeps").query("benchmark == 'bc_cp' and attention == 'softmax' and positions")
    for _, of_model in rows.groupby("encoder"):
        means = of_model.groupby(["penalty", "strength"])[["few_accuracy", "large_weights", "mean_weight"]].mean()
        plain, strongest, entropy = means.loc["none", 0], means.loc["l1", 10], means.loc["entropy"].iloc[0]
        assert means["few_accuracy"].idxmax() == ("l1", 10)
        assert strongest["mean_weight"] < plain["mean_weight"] / 100
        assert strongest["large_weights"] > 0.9 * plain["large_weights"]
        assert entropy["large_weights"] < means.loc["l1", 1]["large_weights"] - 0.03
        assert entropy["mean_weight"] > plain["mean_weight"] / 2
        assert abs(entropy["few_accuracy"] - plain["few_accuracy"]) < 1
    gains = effects_of(8)
    assert gains["with 1,000 scenes in stage 2"].mean > 3 * gains["the best L1 − none"].mean


@pytest.mark.parametrize("benchmark", ["bc_rm", "rm_rp"])
def test_on_the_other_curricula_l1_simplifies_the_trees_and_gives_no_clear_gain(benchmark):
    evidence = Evidence.of(SWEEP.study, "faithful")

    def rise(measure):
        plain, penalised = (
            evidence.swept(measure, ("cnn", "sa"), penalty=name, benchmark=benchmark) for name in ("none", "l1")
        )
        return Effect(measure, penalised - plain)

    assert rise("tree_complexity").interval[1] < 0
    assert rise("accuracy").verdict == "unclear"


def test_the_manual_counts_the_runs_on_slots_that_learn_row_matching():
    learned = rows_of("sweeps").query("benchmark == 'rm_rp' and encoder == 'sa'")["stage1_accuracy"] >= STUCK_BELOW
    assert f"only {learned.sum()} of the {len(learned)} runs on slots" in words_of("docs/sparsity.md")


def test_what_notebook_11_says_of_the_attention_rules_and_of_the_entropy_penalty():
    rules = claims()[11].parts(Evidence.of(SWEEP.study, "faithful"))
    assert (rules["high"] > 2).sum() == 2 and (rules["low"] > -2).all()
    assert all(effect.mean > 0 for effect in effects_of(6).values())
