import pandas as pd
import pytest

from srpr.beyond.analysis.effects import Effect, seed_means, weakest


def effect(*values, margin=None):
    return Effect("an effect", pd.Series(values, dtype=float), margin)


def test_the_interval_by_hand():
    half = 3.1824 * (5 / 3) ** 0.5 / 2  # t for three degrees of freedom, times s / √n
    assert effect(1, 2, 3, 4).interval == pytest.approx((2.5 - half, 2.5 + half), abs=1e-3)
    assert effect(1, 2, None, 3, 4).interval == effect(1, 2, 3, 4).interval


@pytest.mark.parametrize(
    ("values", "margin", "verdict"),
    [
        ((1, 2, 3, 4), None, "holds"),
        ((-1, -2, -3, -4), None, "fails"),
        ((0, 1, 2, 3), None, "unclear"),
        ((0, 0, 0), None, "unclear"),
        ((100,), None, "unclear"),
        ((-1, -1.1, -0.9), 2, "holds"),
        ((1, 2, 3, 4), 2, "unclear"),
        ((5, 5.1, 4.9), 2, "fails"),
        ((-5, -5.1, -4.9), 2, "fails"),
    ],
)
def test_verdicts(values, margin, verdict):
    assert effect(*values, margin=margin).verdict == verdict


def test_a_claim_is_as_weak_as_its_weakest_part():
    holds, unclear, fails = effect(1, 1.1), effect(-1, 1), effect(-1, -1.1)
    assert weakest([holds, unclear]) is unclear and weakest([unclear, fails, holds]) is fails


def test_seed_means_pair_by_seed_and_not_by_order():
    rows = pd.DataFrame({"seed": [0, 1, 1, 0, 0], "model": list("aabbc"), "score": [1, 10, 30, 2, 4]})
    assert (seed_means(rows, "score", model=["b", "c"]) - seed_means(rows, "score", model="a")).tolist() == [2, 20]


def test_seeds_that_share_a_pretraining_count_as_one():
    clustered = effect(0, 1, 2, 3, 2, 3, 4, 5)._replace(clusters=pd.Series([0, 1, 2, 3] * 2))
    assert clustered.interval == pytest.approx(effect(1, 2, 3, 4).interval)


def test_a_corrected_interval_by_hand_and_within_its_bound():
    half = 5.841 * (5 / 3) ** 0.5 / 2  # t for three degrees of freedom at 99%
    assert effect(1, 2, 3, 4)._replace(confidence=0.99).interval == pytest.approx((2.5 - half, 2.5 + half), abs=1e-3)
    assert effect(0.2, 0.9, 1)._replace(bound=1).interval[1] == 1


def test_the_seeds_to_settle_by_hand():
    # With s = 2, half an interval is 2.306 × 2 / 3 = 1.54 on 9 seeds, and 2.262 × 2 / √10 = 1.43 on 10.
    assert effect(-0.5, 1.5, 3.5).seeds_to_settle == 10
    assert effect(-1.5, 0.5, 2.5, margin=2).seeds_to_settle == 10
    assert effect(-2, 0, 2).seeds_to_settle is None
    assert effect(1).seeds_to_settle is None
