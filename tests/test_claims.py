"""The comparisons behind the claims, on made-up results whose effects are known."""

import pandas as pd
import pytest

import srpr
from srpr.reports.claims import Evidence
from srpr.reports.sweep_rows import sweep_identity
from srpr.reports.table1 import COLUMNS, CURRICULA
from tests.notebooks import claims, notebook

CLAIMS = claims()
SWEEP = notebook("08_sparsity_sweep")
EACH_PRIOR_ALONE = [
    fields | {"recipe": recipe}
    for encoder, strengths in SWEEP.FAITHFUL_STRENGTHS.items()
    for fields in SWEEP.each_prior_alone(encoder, strengths)
    for recipe in ({}, {"positions": False})
]
SEEDS = range(4)
WOBBLE = (0.97, 0.99, 1.01, 1.03)  # each seed's factor on a planted effect, whose mean is 1


def evidence(profile="faithful", **rows):
    return Evidence(profile, {name: pd.DataFrame(made) for name, made in rows.items()})


def judged(number, given):
    """The verdict, and the mean of each deciding part."""
    finding = CLAIMS[number].finding(given)
    return finding.verdict, [round(effect.mean, 2) for effect in finding.effects]


def table1(leads):
    """Each model scores 70, plus its lead."""
    return [
        {"encoder": encoder, "reasoner": reasoner, "benchmark": column, "seed": seed, "stage1_accuracy": 99}
        | {"accuracy": 70 + lead * WOBBLE[seed], "control_accuracy": 50}
        for (encoder, reasoner), lead in leads.items()
        for column in COLUMNS
        for seed in SEEDS
    ]


def swept(*planted):
    """Each prior alone, with positions and without, in which the rows that match a pattern have some measures moved."""
    rows = []
    for fields in EACH_PRIOR_ALONE:
        for seed in SEEDS:
            row = {name: value for name, value in fields.items() if name != "recipe"}
            row |= {"seed": seed, "positions": not fields["recipe"], "variant": "", "stage1_accuracy": 99}
            row |= {"accuracy": 80 + seed, "validation_accuracy": 80, "large_weights": 0.2, "sparsity_gap": 1}
            row |= {"tree_complexity": 10, "feature_entropy": 2, "delta_br": 8, "delta_hard": 5}
            for pattern, moves in planted:
                if pattern.items() <= row.items():
                    row |= {measure: row[measure] + move * WOBBLE[seed] for measure, move in moves.items()}
            rows.append(row)
    return rows


L1 = {"penalty": "l1"}
PREDINETS = {("cnn", "predinet"): 10, ("gt", "slot_predinet"): 14, ("sa", "slot_predinet"): 4}


@pytest.mark.parametrize("number", CLAIMS)
def test_a_claim_with_no_rows_is_not_tested(number):
    row = CLAIMS[number].row(evidence())
    assert (row["verdict"], row["seeds"]) == ("not tested", 0)
    assert CLAIMS[number].figure([evidence()]) is None


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
@pytest.mark.slow
def test_any_part_of_the_results_can_be_judged(share, tmp_path):
    whole = Evidence.of(srpr.Study("quick", 0, tmp_path), "cpu")
    sampled = {name: rows.sample(frac=share, random_state=0) for name, rows in whole.tables.items()}
    part = Evidence("cpu", sampled, whole.captions)
    for claim in CLAIMS.values():
        row = claim.row(part)
        assert row["verdict"] == "not tested" or row["seeds"] > 1
        assert f"C{claim.number}: {row['verdict']}" in claim.report(part).data


def test_the_encoders_are_compared_with_the_right_sign():
    leads = PREDINETS | {("gt", "relation_net"): 9, ("sa", "relation_net"): 5}
    given = evidence(table1=table1(leads))
    assert judged(1, given) == ("holds", [6, 6, 6])
    assert judged(4, given) == ("holds", [10, 10, 4, 4])
    assert [effect.mean for effect in CLAIMS[4].finding(given).aside] == pytest.approx([10] * 3 + [4] * 3)
    assert CLAIMS[4].row(given)["effect"] == pytest.approx(4)  # the least favourable part
    for reasoner in ("slot_predinet", "relation_net"):
        assert judged(4, evidence(table1=table1(leads | {("sa", reasoner): 20})))[0] == "fails"


@pytest.mark.parametrize(("before", "expected"), [(0.5, ("holds", [1.5])), (2, ("unclear", [0]))])
def test_slots_are_credited_only_with_the_simplicity_that_training_adds(before, expected):
    untrained = {"untrained CNN PrediNet": 12 + before, "untrained SA Slot PrediNet": 12}
    scales = [{"seed": 0, "relation": name, "tree_complexity": nodes} for name, nodes in untrained.items()]
    rows = swept(({"encoder": "sa"}, {"tree_complexity": -2}))
    assert judged(7, evidence(sweeps=rows, tree_scales=scales)) == expected
    assert CLAIMS[7].row(evidence(sweeps=rows))["verdict"] == "not tested"


@pytest.mark.parametrize(("spread", "verdict"), [(1, "absent"), (2, "unclear")])
def test_a_gain_is_absent_only_if_its_interval_lies_within_two_points(spread, verdict):
    moves = [(L1 | {"seed": seed}, {"accuracy": spread * (-1) ** seed}) for seed in SEEDS]  # ±1.84 for a spread of 1
    assert judged(8, evidence(sweeps=swept(*moves)))[0] == verdict


def test_a_seed_counts_only_with_all_its_cells_and_one_seed_is_no_test():
    rows = pd.DataFrame(table1(PREDINETS))
    lacking = rows.drop(rows.query("seed == 3 and encoder == 'sa' and benchmark == 'rm_rp'").index)
    assert CLAIMS[1].parts(evidence(table1=lacking))["seeds"].tolist() == [4, 4, 3]
    assert CLAIMS[4].parts(evidence(table1=lacking))["seeds"].tolist() == [3, 4]
    assert judged(1, evidence(table1=rows.query("seed == 0")))[0] == "not tested"


@pytest.mark.parametrize(("cnn_drop", "expected"), [(4, ("holds", [10, 6])), (12, ("fails", [10, -2]))])
def test_misses_must_cost_the_slots_more_than_the_same_scenes_cost_the_cnn(cnn_drop, expected):
    rows = [
        {"encoder": "sa", "benchmark": benchmark, "seed": seed, "found_accuracy": 80, "cnn_found_accuracy": 90}
        | {"missed_accuracy": 80 - 10 * WOBBLE[seed], "cnn_missed_accuracy": 90 - cnn_drop * WOBBLE[seed]}
        for benchmark in CURRICULA
        for seed in SEEDS
    ]
    assert judged(2, evidence(misses=rows)) == expected
    without_the_cnn = pd.DataFrame(rows).drop(columns=["cnn_found_accuracy", "cnn_missed_accuracy"])
    assert CLAIMS[2].row(evidence(misses=without_the_cnn))["verdict"] == "not tested"


def test_a_low_score_on_sort_of_clevr_is_no_stuck_stage_1():
    rows = pd.DataFrame(table1(PREDINETS)).assign(stage1_accuracy=55)
    assert set(evidence(table1=rows).without_stuck_runs()["table1"]["benchmark"]) == set(COLUMNS) - set(CURRICULA)


@pytest.mark.parametrize(("in_g", "verdict"), [(5, "holds"), (-5, "fails")])
def test_the_relation_nets_are_compared_under_each_placement_of_the_question(in_g, verdict):
    def leading_by(lead):
        return pd.DataFrame(table1({("sa", "relation_net"): lead, ("cnn", "relation_net"): 0}))

    readings = pd.concat([leading_by(in_g).assign(reading="in_g"), leading_by(-30).assign(reading="wide_head")])
    assert judged(3, evidence(table1=leading_by(20), readings=readings)) == (verdict, [20, 20, in_g])
    assert CLAIMS[3].row(evidence(table1=leading_by(20)))["verdict"] == "not tested"


@pytest.mark.parametrize(
    ("number", "pattern", "moves", "expected"),
    [
        (5, L1, {"tree_complexity": -2, "feature_entropy": -1}, ("holds", [2, 1])),
        (5, L1, {"tree_complexity": -2, "feature_entropy": 1}, ("fails", [2, -1])),
        (6, L1, {"tree_complexity": -2, "feature_entropy": -1}, ("holds", [2, 1, 2, 1])),
        (6, L1, {"tree_complexity": -2, "feature_entropy": -1, "large_weights": 0.1}, ("not tested", [2, 1, 2, 1])),
        (8, L1, {"accuracy": 3}, ("holds", [3])),
        (8, L1 | {"positions": False}, {"accuracy": 3}, ("absent", [0])),
        (9, L1 | {"encoder": "cnn"}, {"accuracy": 3}, ("holds", [3])),
        (10, L1, {"delta_br": 3}, ("fails", [-3])),
        (11, {"attention": "gumbel"}, {"accuracy": 1}, ("holds", [1, 1, 0, 0])),
        (11, {"attention": "gumbel", "encoder": "sa"}, {"accuracy": -3}, ("fails", [0, -3, 0, 0])),
        (12, {"attention": "gumbel", "encoder": "cnn"}, {"accuracy": 3}, ("holds", [3])),
        (13, L1, {"accuracy": 5, "sparsity_gap": 2}, ("holds", [1, 1])),
    ],
)
def test_a_planted_effect_of_sparsity_comes_back(number, pattern, moves, expected):
    assert judged(number, evidence(sweeps=swept((pattern, moves)))) == expected


def test_runs_without_positions_have_their_own_verdict_and_variants_none():
    rows = swept((L1 | {"positions": False}, {"accuracy": 3}))
    rows += [row | {"variant": "heads=8"} for row in swept((L1, {"accuracy": -40}))]
    row = CLAIMS[8].row(evidence(sweeps=rows))
    assert (row["effect"], row["verdict_without_positions"]) == (0, "holds")
    readings = (evidence(sweeps=rows), evidence(sweeps=rows).without_positions())
    gains = [gain.mean for reading in readings for gain in CLAIMS[8].finding(reading).aside[:2]]
    assert gains == pytest.approx([0, 0, 3, 3])


def test_an_interval_by_hand_is_wider_for_a_lesser_claim():
    given = evidence(sweeps=swept((L1, {"tree_complexity": -2, "feature_entropy": -1, "delta_br": -2, "accuracy": -3})))
    # The wobble's standard error is 0.0129. So an interval is ±4.1% of its effect at t = 3.182, and ±10.3% at t = 7.94.
    central, transfer, lesser = (CLAIMS[number].row(given) for number in (5, 8, 10))
    assert (central["verdict"], central["seeds"], transfer["verdict"]) == ("holds", 4, "fails")
    assert CLAIMS[5].finding(given).effects[0].interval == pytest.approx([1.92, 2.08], abs=0.005)
    assert [central["low"], central["high"]] == pytest.approx([0.96, 1.04], abs=0.005)
    assert [transfer["low"], transfer["high"]] == pytest.approx([-3.12, -2.88], abs=0.005)
    assert [lesser["low"], lesser["high"]] == pytest.approx([1.795, 2.205], abs=0.005)
    assert CLAIMS[1].row(given)["why_not_tested"] == "the runs that it needs have not been made"
    assert [number for number, claim in CLAIMS.items() if claim.confidence == 0.95] == [1, 4, 5, 8, 11]


def test_the_gap_is_not_said_to_follow_accuracy_because_two_models_differ():
    between = ({"encoder": "cnn"}, {"accuracy": 20, "sparsity_gap": 9})
    within = (L1, {"accuracy": 1, "sparsity_gap": -1})
    assert judged(13, evidence(sweeps=swept(between, within))) == ("fails", [-1, -1])


def test_l1s_strength_is_chosen_on_validation_scenes():
    rows = swept((L1, {"accuracy": 9}))
    rows += [
        row | {"strength": 0.01}
        for row in swept((L1, {"accuracy": 1, "validation_accuracy": 1}))
        if L1.items() <= row.items()
    ]
    assert judged(8, evidence(sweeps=rows)) == ("holds", [1])


def test_an_effect_is_given_with_and_without_the_runs_that_never_learned():
    hard = {"attention": "gumbel", "encoder": "cnn", "positions": True}
    given = evidence(
        sweeps=swept((hard, {"accuracy": 3}), (hard | {"seed": 0}, {"accuracy": -33, "stage1_accuracy": -49}))
    )
    row = CLAIMS[12].row(given)
    assert (row["verdict"], row["seeds"]) == ("unclear", 4)
    assert (row["learned_verdict"], row["learned_seeds"]) == ("holds", 3)
    assert [len(each.tables["sweeps"]) for each in (given, given.without_stuck_runs())] == [80, 79]
    labels = [label.get_text() for label in CLAIMS[12].figure([given]).axes[0].get_yticklabels()]
    assert any("no stuck runs" in label for label in labels)


def slots(linear_top=98, big_lead=(0.1, 0.02)):
    rows = []
    for dataset in ("relations_game", "sort_of_clevr"):
        for matching, lead in zip(("contour", "overlap"), big_lead, strict=True):
            model = {"dataset": dataset, "matching": matching, "x": 98, "y": 100, "linear_top": linear_top}
            rows += [model | {"size": "small", "seed": seed, "disentanglement": 0.5} for seed in SEEDS]
            rows.append(model | {"size": "big", "seed": 0, "disentanglement": 0.5 + lead})
    return rows


def test_the_slots_are_judged_on_linearity_and_on_disentanglement():
    assert judged(14, evidence(slots=slots())) == ("holds", [-1, -1])
    assert judged(14, evidence(slots=slots(linear_top=80))) == ("fails", [-19, -19])
    assert judged(15, evidence(slots=slots())) == ("holds", [8])
    assert judged(15, evidence(slots=slots(big_lead=(-0.1, -0.2)))) == ("not tested", [10])


def remedied(extension, benchmark):
    """A remedy that adds 10 points, and 4 to the control."""
    return [
        {"extension": extension, "encoder": encoder, "reasoner": "slot_predinet", "benchmark": benchmark, "seed": seed}
        | {"baseline": 70, "accuracy": 70 + 10 * WOBBLE[seed], "control_accuracy": 54}
        for encoder in ("gt", "sa")
        for seed in SEEDS
    ]


@pytest.mark.parametrize(
    ("profile", "deficit", "verdict"),
    [("faithful", 10, "holds"), ("faithful", 1, "not tested"), ("cpu", 10, "not tested")],
)
def test_a_null_slot_is_judged_only_under_table3s_task_mlp_and_with_a_deficit(profile, deficit, verdict):
    cells = table1({("gt", "slot_predinet"): 0, ("gt", "relation_net"): deficit})
    given = evidence(profile, table1=cells, extensions=remedied("null_slot", "soc_nonrelational"))
    assert judged(16, given) == (verdict, [10])


def test_a_spatial_bias_is_credited_only_with_what_the_control_does_not_gain():
    cells = table1({("gt", "slot_predinet"): 0, ("cnn", "predinet"): 6})
    assert judged(17, evidence(table1=cells, extensions=remedied("spatial_bias", "bc_rm"))) == ("holds", [6])


@pytest.mark.parametrize(("seed", "runs"), [(0, 2 * (3 * 3 * 3 + 2 + 4)), (4, 2 * (5 + 2 + 4))])
def test_a_seed_of_the_replication_has_its_groups_once_and_shares_table1s_runs(seed, runs):
    """For each model: the whole sweep or else each prior alone, two more doses, and four doses without positions."""
    grid = notebook("08_sparsity_sweep", "faithful").replication(seed)
    rows = pd.DataFrame(sweep_identity(srpr.Experiment(**fields, profile="faithful")) for fields in grid)
    assert rows["settings"].nunique() == len(rows) == runs
    assert set(rows["variant"]) == {""}
    assert srpr.Experiment(profile="faithful").digest in set(rows["settings"])
    assert len(notebook("08_sparsity_sweep", "cpu").grid) == 90


def test_the_lead_without_positions_is_read_from_its_reading_alone():
    without = pd.DataFrame(table1({("cnn", "predinet"): 2, ("sa", "slot_predinet"): 0})).assign(reading="no_positions")
    tuned = pd.DataFrame(table1({("cnn", "predinet"): 30, ("sa", "slot_predinet"): 0})).assign(reading="tuned")
    aside = CLAIMS[1].finding(evidence(table1=table1(PREDINETS), readings=pd.concat([without, tuned]))).aside
    assert [effect.mean for effect in aside] == pytest.approx([2, 2, 2])


def test_a_dose_above_the_sweeps_strength_enters_only_the_claim_about_transfer():
    moves = {"accuracy": 7, "validation_accuracy": 7, "tree_complexity": 3, "feature_entropy": 3}
    stronger = [row | {"strength": 10.0} for row in swept((L1, moves)) if L1.items() <= row.items()]
    given = evidence(sweeps=swept((L1, {"tree_complexity": -2, "feature_entropy": -1})) + stronger)
    assert judged(5, given) == ("holds", [2, 1])
    assert judged(8, given) == ("holds", [7])


def test_the_harder_tests_are_scored_at_the_strength_that_validation_chose():
    rows = pd.DataFrame(swept((L1, {"validation_accuracy": 1}))).assign(few_accuracy=60.0, unseen_accuracy=70.0)
    rows.loc[rows["penalty"] == "l1", ["few_accuracy", "unseen_accuracy"]] += [3, -1]
    weaker = rows.loc[rows["penalty"] == "l1"].assign(strength=0.1, validation_accuracy=80, few_accuracy=99)
    aside = CLAIMS[8].finding(evidence(sweeps=pd.concat([rows, weaker], ignore_index=True))).aside
    assert [effect.mean for effect in aside[2:4]] == pytest.approx([3, -1])
