"""Statements of logic on tables of known objects: their truth against plain loops, their words, and their search."""

from itertools import combinations, permutations

import numpy as np
import pytest

from srpr.rule_learning.conditions import Amount, Join
from srpr.rule_learning.conditions import Test as Check
from srpr.rule_learning.facts import facts_of
from srpr.rule_learning.phrases import Noun, Property, Relation
from srpr.rule_learning.rules import learn
from srpr.rule_learning.statements import FORMS, Statement
from srpr.rule_learning.thresholds import label_bits
from srpr.rule_learning.words import clause_of

ANY = Noun()
RED = Noun((Property("colour", "red"),))
CROSS = Noun((Property("shape", "cross"),))
RED_CROSS = Noun(RED.properties + CROSS.properties)
NOT_RED = Noun((Property("colour", "red", wanted=False),))
LEFT, COLOUR, SHAPE = Relation("is left of"), Relation(same=("colour",)), Relation(same=("shape",))
TWINS = Relation(same=("shape", "colour"))
OTHER_SHAPE = Relation(different=("shape",))


def scenes(n, seed=0, fewest=0):
    """Their facts, and each as a list of (colour, shape, place), where a place is a complex number."""
    rng = np.random.default_rng(seed)
    places = rng.permuted(np.tile(np.linspace(5, 95, 31), (n, 2, 1)), axis=-1)[..., :6].swapaxes(1, 2)
    places[np.arange(6) >= rng.integers(fewest, 7, (n, 1))] = np.nan
    colours, shapes = rng.choice(["red", "green", "blue"], (n, 6)), rng.choice(["cross", "ring", "box"], (n, 6))
    lists = [
        [(colour, shape, complex(*at)) for colour, shape, at in zip(*rows, strict=True) if not np.isnan(at[0])]
        for rows in zip(colours, shapes, places, strict=True)
    ]
    return facts_of(places, np.ones((n, 6)), {"colour": colours, "shape": shapes}), lists


def reds(scene):
    return [thing for thing in scene if thing[0] == "red"]


def crosses(scene, but=None):
    return [thing for thing in scene if thing[1] == "cross" and thing is not but]


def left(one, other):
    return one[2].real < other[2].real


def apart(one, other):
    return abs(one[2] - other[2])


def least(values):
    return min(values, default=np.nan)


def off_line(things):
    places = np.array([[thing[2].real, thing[2].imag] for thing in things])
    offsets = places - places.mean(0)
    return np.abs(offsets @ np.linalg.svd(offsets)[2][-1]).max()


def off_mirror(things, flip):
    offsets = np.array([thing[2] for thing in things]) - np.mean([thing[2] for thing in things])
    return max(min(abs(flip(one) - other) for other in offsets) for one in offsets)


BY_HAND = {
    "count": ((NOT_RED,), lambda s: len(s) - len(reds(s))),
    "all are": ((CROSS, RED), lambda s: all(thing[0] == "red" for thing in crosses(s))),
    "more": ((RED, CROSS), lambda s: len(reds(s)) > len(crosses(s))),
    "as many": ((RED, CROSS), lambda s: len(reds(s)) == len(crosses(s))),
    "kinds": ((SHAPE, RED), lambda s: len({thing[1] for thing in reds(s)})),
    "group": ((SHAPE, RED), lambda s: max([0, *(sum(a[1] == b[1] for b in reds(s)) for a in reds(s))])),
    "pairs": ((OTHER_SHAPE, RED), lambda s: sum(a[1] != b[1] for a, b in combinations(reds(s), 2))),
    "two pairs": ((TWINS, SHAPE), lambda s: any(a[:2] == b[:2] and c[1] == d[1] for a, b, c, d in permutations(s, 4))),
    "some some": ((LEFT, RED, CROSS), lambda s: any(left(a, b) for a in reds(s) for b in crosses(s))),
    "every some": ((LEFT, RED, CROSS), lambda s: all(any(left(a, b) for b in crosses(s)) for a in reds(s))),
    "some every": ((LEFT, RED, CROSS), lambda s: any(all(left(a, b) for b in crosses(s, a)) for a in reds(s))),
    "every every": ((LEFT, RED, CROSS), lambda s: all(left(a, b) for a in reds(s) for b in crosses(s, a))),
    "how many": ((LEFT, RED, CROSS), lambda s: sum(any(left(a, b) for b in crosses(s)) for a in reds(s))),
    "near": ((OTHER_SHAPE, RED, ANY), lambda s: least(apart(a, b) for a in reds(s) for b in s if a[1] != b[1])),
    "close": ((Relation(), RED, CROSS), lambda s: least(apart(a, b) for a in reds(s) for b in crosses(s, a))),
    "all near": (
        (Relation(), RED, CROSS),
        lambda s: np.max([least(apart(a, b) for b in crosses(s, a)) for a in reds(s)] or [np.nan]),
    ),
    "wide": ((RED,), lambda s: least(-thing[2].imag for thing in reds(s))),  # here a size equals its object's y
    "narrow": ((RED,), lambda s: least(thing[2].imag for thing in reds(s))),
    "line": ((RED,), lambda s: off_line(reds(s)) if len(reds(s)) > 2 else np.nan),
    "between": (
        (RED, CROSS),
        lambda s: least(
            apart(a, b) + apart(a, c) - apart(b, c) for a in reds(s) for b, c in combinations(crosses(s, a), 2)
        ),
    ),
    "hub": (
        (RED, CROSS),
        lambda s: least(np.ptp([apart(a, b) for b in crosses(s, a)]) for a in reds(s) if len(crosses(s, a)) > 1),
    ),
    "mirror": ((RED,), lambda s: off_mirror(reds(s), lambda at: -at.conjugate()) if len(reds(s)) > 1 else np.nan),
    "lake": ((RED,), lambda s: off_mirror(reds(s), np.conjugate) if len(reds(s)) > 1 else np.nan),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_agrees_with_plain_loops(form):
    facts, lists = scenes(150)
    facts = facts_of(facts.places, facts.places[..., 1], facts.kinds)
    phrases, by_hand = BY_HAND[form]
    expected = np.array([by_hand(scene) for scene in lists], float)
    assert np.nanmin(expected) < np.nanmax(expected)
    np.testing.assert_allclose(Statement(form, phrases).values(facts), expected, atol=0.01)


def said(form, *phrases, way="at least", number=1):
    return Check(Statement(form, phrases), Amount(way, number))


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (said("count", RED_CROSS), "there is a red cross"),
        (~said("count", RED_CROSS), "there is no red cross"),
        (said("count", CROSS, way="exactly", number=2), "there are exactly two crosses"),
        (~said("count", NOT_RED, number=3), "there are fewer than three objects that are not red"),
        (~said("count", ANY, way="even"), "there is an odd number of objects"),
        (said("all are", CROSS, RED), "every cross is red"),
        (~said("all are", Noun(rank="largest"), CROSS), "the largest object is not a cross"),
        (said("some every", LEFT, RED, ANY), "a red object is left of every other object"),
        (said("some some", COLOUR & OTHER_SHAPE, ANY, ANY), "two objects have the same colour and different shapes"),
        (~said("some some", SHAPE, RED, RED), "no two red objects have the same shape"),
        (said("every every", COLOUR, CROSS, CROSS), "all the crosses have the same colour"),
        (said("how many", LEFT, ANY, CROSS, way="exactly", number=2), "exactly two objects are left of a cross"),
        (
            said("near", OTHER_SHAPE, ANY, RED_CROSS, way="at most", number=12),
            "a red cross is near an object of another shape (centres within 12% of the picture)",
        ),
        (Join("and", ~said("count", RED), said("count", CROSS)), "there is a cross, and there is no red object"),
    ],
)
def test_words(condition, words):
    assert clause_of(condition) == words


def test_label_bits_are_those_of_guessing_each_label_in_turn():
    chances = [1 / 2, 1.5 / 2, 0.5 / 3]  # of the labels 0, 0, 1, with half a count added to each class
    assert label_bits(1, 3) == pytest.approx(-np.log2(chances).sum())


def ends_match(scene):
    top, *_, bottom = sorted(scene, key=lambda thing: thing[2].imag)
    return top[:2] == bottom[:2]


def test_a_rule_from_many_noisy_labels_is_said_for_the_class_that_has_the_thing():
    facts, lists = scenes(600, fewest=3)
    truth = np.array([not ends_match(scene) for scene in lists])
    noisy = truth ^ (np.random.default_rng(1).random(600) < 0.03)
    rule = learn(facts, noisy.astype(int), ["alike", "unlike"])[0]
    assert str(rule) == (
        'The answer is "alike" if the highest object has the same shape and colour as the lowest object; '
        'otherwise it is "unlike".'
    )
    assert rule.answers(facts).tolist() == truth.tolist()


def test_three_statements_are_joined_only_if_max_terms_allows():
    facts, lists = scenes(200, fewest=3)
    labels = np.array([{"red", "blue"} <= {thing[0] for thing in s} and not crosses(s) for s in lists], int)
    assert learn(facts, labels, "ny")[0].answers(facts).tolist() == labels.tolist()
    assert len(learn(facts, labels, "ny", max_terms=2)[0].terms) <= 2
