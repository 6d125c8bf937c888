"""The cues' scores, against odds worked out by hand from the tasks' definitions."""

import math

import numpy as np
import pytest

import srpr
from srpr.beyond.analysis.shortcuts import CueRule, cue_answers, cue_use, shortcut_rows

TRAIN = 4000
MAJORITY_OF_FIVE = sum(math.comb(5, k) * max(k, 5 - k) for k in range(6)) / (5 * 2**5)
ODDS = {
    ("between_columns", "question_alone"): 1 / 2,
    ("between_columns", "outer_two_same"): 1,
    ("between_columns", "colour_alone"): 1 - 1 / 2 * 1 / 3,  # a third of the different pairs share a colour
    ("between_columns", "shape_alone"): 1 - 1 / 2 * 1 / 3,
    ("column_patterns", "identical_pairs"): 1 - 1 / 2 * 2 / 4,  # two of the four wrong patterns have one pair too
    ("column_patterns", "outer_two_same"): (7 / 8 + 3 / 4 + 3 / 4) / 3,
    ("row_matching", "identical_pairs"): 1 - 1 / 2 * 6 / 20,
    ("row_matching", "outer_two_same"): 1 - 1 / 2 * 8 / 20,
    ("row_patterns", "identical_pairs"): (1 + 1 + 3 * 3 / 4) / 5,
    ("row_patterns", "outer_two_same"): (2 * 7 / 8 + 3 * 3 / 4) / 5,
    ("soc_nonrelational", "shapes_alone"): (1 + 1 / 2 + 1 / 2) / 3,
    ("soc_relational", "question_alone"): (1 / 2 + 1 / 2 + math.comb(5, 2) / 2**5) / 3,
    ("soc_relational", "shapes_alone"): (1 + 2 * MAJORITY_OF_FIVE) / 3,
    ("soc_colours_nonrelational", "shapes_alone"): (1 + 1 / 2 + 1 / 2) / 3,
    ("soc_colours_relational", "shapes_alone"): 1 / 5,
}


@pytest.fixture(scope="module")
def scores():
    return {(row["task"], row["cue"]): row["accuracy"] for row in shortcut_rows(TRAIN, 2000)}


@pytest.mark.parametrize(("task", "cue"), ODDS)
def test_a_cue_scores_what_the_odds_say(scores, task, cue):
    assert scores[task, cue] == pytest.approx(100 * ODDS[task, cue], abs=2.5)


def test_a_rule_gives_the_commonest_answer_and_guesses_blind_on_a_new_value():
    rule = CueRule.fit(np.array([0, 0, 0, 1, 1]), np.zeros((5, 1), int), np.array([[4], [4], [2], [2], [2]]))
    assert rule(np.array([0, 1, 9]), np.zeros((3, 1), int)).tolist() == [[4], [2], [2]]
    with pytest.raises(srpr.SrprError, match="question 1"):
        rule(np.array([0]), np.array([[1]]))


def test_a_follower_of_the_cue_is_told_from_a_solver():
    scenes = srpr.relations_game("column_patterns", n=300)
    labels = scenes.labels[:, None]
    cue = cue_answers("column_patterns", scenes, TRAIN)["outer_two_same"]
    assert cue.shape == (300, 1)
    assert cue_use(cue, cue, labels)[:3] == (100, 0, 100)
    assert cue_use(labels, cue, labels)[:3] == (100, 100, 0)


def test_a_wrong_answer_need_not_be_the_cues():
    use = cue_use(model=np.array([0, 1, 2, 0]), cue=np.array([0, 1, 1, 1]), labels=np.zeros(4, int))
    assert use == pytest.approx((100, 100 / 3, 100 / 3, 3))


def test_a_cue_that_never_misleads_tests_nothing():
    assert math.isnan(cue_use(np.ones(3), np.ones(3), np.ones(3)).follows_cue)


@pytest.mark.usefixtures("unchecked_shapes")
def test_answers_of_other_shapes_are_refused():
    with pytest.raises(srpr.SrprError, match="one shape"):
        cue_use(np.ones(3), np.ones((3, 1)), np.ones((3, 1)))
