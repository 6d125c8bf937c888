"""The replication's sweep is whole and current, its settings follow their rules, and the prose on it stays true."""

import pandas as pd
import pytest

import srpr
from srpr.reports.claims import Evidence
from srpr.reports.sweep_rows import sweep_identity
from srpr.settings import PROFILES
from tests.committed import digests, rows_of, words_of
from tests.notebooks import claims, notebook

FAITHFUL = PROFILES["faithful"]
SWEEP = notebook("08_sparsity_sweep", "faithful")
FAITHFUL_STRENGTHS = SWEEP.FAITHFUL_STRENGTHS


def test_the_sweep_has_each_of_its_120_rows():
    with_positions = [fields for fields in SWEEP.grid if not fields["recipe"]]
    experiments = []
    for seed in FAITHFUL.sweep_seeds:
        grid = SWEEP.grid if seed in FAITHFUL.seeds else with_positions
        experiments += [srpr.Experiment(**fields, seed=seed, profile="faithful") for fields in grid]
    planned = pd.DataFrame(map(sweep_identity, experiments))
    rows = rows_of("sweeps")
    assert len(rows.merge(planned)) == len(rows) == 120
    assert rows.notna().all(axis=None)


def test_the_runs_behind_the_claims_are_current_and_whole():
    more = notebook("11_more_claims", "faithful")
    remedied = [plain | {name: True} for name, plain in more.remedies]
    assert set(rows_of("misses")["settings"]) == digests(more.on_curricula)
    assert set(rows_of("extensions")["settings"]) == digests(remedied)
    assert set(rows_of("strengths")["settings"]) == digests(SWEEP.strength_trials, [0])
    assert set(rows_of("refits")["settings"]) == digests(SWEEP.baselines, [0])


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


@pytest.mark.parametrize(("encoder", "positions"), FAITHFUL_STRENGTHS)
def test_each_models_entropy_penalty_is_the_nearest_to_its_l1(encoder, positions):
    tried = rows_of("strengths").query("encoder == @encoder and positions == @positions")
    shares = tried.set_index(["penalty", "strength"])["large_weights"]
    chosen = FAITHFUL_STRENGTHS[encoder, positions]
    assert chosen["entropy"] == (shares["entropy"] - shares["l1", chosen["l1"]]).abs().idxmin()


def test_the_manual_gives_the_largest_move_of_delta_br_on_a_refit():
    largest_moves = SWEEP.refit_moves(rows_of("refits")).groupby("scenes")["move"].max()
    assert f" {largest_moves[FAITHFUL.tree_scenes]:.1f} points" in words_of("docs/sparsity.md")


@pytest.mark.parametrize("number", [1, 4, 5, 8, 11])
def test_each_part_of_a_central_claim_is_settled_or_has_the_seeds_that_it_would_take(number, tmp_path):
    parts = claims()[number].parts(Evidence.of(srpr.Study("quick", 0, tmp_path), "faithful"))
    assert set(parts["seeds"]) == {4 if number < 5 else 8}
    unclear = parts.loc[parts["verdict"] == "unclear"]
    assert (unclear["seeds to settle it"] > unclear["clusters"]).all()


@pytest.mark.parametrize("profile", ["quick", "faithful"])
def test_notebook_07_takes_apart_runs_of_the_sweep(profile):
    shown = digests(notebook("07_measuring_sparsity", profile).priors.values(), [0], profile)
    assert shown < digests(notebook("08_sparsity_sweep", profile).grid, [0], profile)


def test_the_entropy_penalty_thins_each_model_more_than_l1_does_as_notebook_11_says():
    shares = rows_of("sweeps").pivot_table(index=["encoder", "positions"], columns="penalty", values="large_weights")
    assert (shares["l1"] - shares["entropy"]).min() > 0.03
    assert (shares["l1"] < shares["none"] / 2).all()


def test_the_verdicts_are_those_that_notebook_11_and_the_manual_put_into_words():
    verdicts = rows_of("claims").set_index("number")
    assert verdicts.loc[[1, 4, 5, 8, 11], "verdict"].tolist() == ["holds", "holds", "holds", "unclear", "unclear"]
    lesser = verdicts.loc[verdicts["confidence"] > 0.95]
    assert lesser.loc[[12, 6, 15], "verdict"].tolist() == ["fails", "not tested", "not tested"]
    assert (lesser["verdict"] == "unclear").sum() == 9
    assert lesser.loc[[2, 17, 3, 14], "uncorrected_verdict"].tolist() == ["holds", "holds", "fails", "fails"]
    assert verdicts.loc[[5, 8, 12], "verdict_without_positions"].tolist() == ["holds", "unclear", "unclear"]
    assert verdicts.at[8, "learned_verdict"] == "unclear"


def test_the_cautions_beside_the_verdicts_are_true():
    evidence = Evidence.of(SWEEP.study, "faithful")
    effects = {}
    for number in (1, 4, 7, 8, 11, 12):
        claim = claims()[number]
        effects[number] = {
            effect.name: effect for effect in (*claim.finding(evidence).effects, *claim.context(evidence))
        }

    assert effects[1]["no positions: CNN − SA, BC→CP"].verdict == "unclear"
    assert effects[1]["the fall in that lead without positions"].verdict == "unclear"
    whole, two = (
        effects[4][f"GT − SA, Slot PrediNet, {name}"].mean for name in ("Relations Game", "mean of those two")
    )
    assert two < whole / 2
    assert effects[4]["GT − SA, RelationNet, BC→CP"].verdict == "fails"
    relational = evidence["table1"].query("benchmark == 'soc_relational'").groupby(["encoder", "reasoner"])["accuracy"]
    assert relational.mean().max() < srpr.reference("shortcuts").query("task == 'soc_relational'")["accuracy"].max()
    assert effects[7]["CNN − SA, before training"].mean > effects[7]["CNN − SA, after training"].mean / 2
    assert effects[8]["no positions: L1 at 0.1 − none"].mean < effects[8]["L1 at 0.1 − none"].mean
    for rule in ("gumbel", "sparsemax"):
        assert (effects[11][f"{rule} − softmax, CNN PrediNet"].by_seed < 0).all()
    assert effects[12]["no positions: gumbel − softmax"].mean > 0
