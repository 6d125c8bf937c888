"""The rule learner, on pictures drawn here whose objects and rules are known."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score, learning_curve, train_test_split

import srpr
from benchmarks.drawings import IN_VIEW, ROUGH, Thing
from srpr.rule_learning.conditions import Amount
from srpr.rule_learning.conditions import Test as Check
from srpr.rule_learning.learner import RuleLearner
from srpr.rule_learning.matches import MATCHES, Match, mismatches_of
from srpr.rule_learning.measures import measure
from srpr.rule_learning.objects import find_objects, without_frame
from srpr.rule_learning.silhouettes import TURNS, unlikeness
from srpr.rule_learning.terms import TERMS, Count, Reading, Summary, values_of
from srpr.rule_learning.vocabulary import vocabulary_of
from srpr.rule_learning.words import clause_of, name_of
from tests.conftest import AUTHORS

RED, GREEN, BLUE, BLACK, WHITE = (220, 40, 40), (40, 170, 60), (40, 70, 220), (0, 0, 0), (255, 255, 255)
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.8
DISC = np.array([[np.cos(angle), np.sin(angle)] for angle in np.linspace(0, 2 * np.pi, 40, endpoint=False)])
TRIANGLE = np.array([[0, -1.1], [1, 0.7], [-1, 0.7]])
FLAG = np.array([[-0.7, -1], [1, -0.8], [0.6, -0.1], [-0.1, 0], [-0.1, 1], [-0.7, 1]])  # unlike its mirror image


def draw(things, side=100, line=0, background=WHITE, smooth=False):
    """Things are (shape, x, y, radius, colour), in hundredths of the side. A line of 0 fills them."""
    picture = np.full((side, side, 3), background, np.uint8)
    kind = cv2.LINE_AA if smooth else cv2.LINE_8
    for shape, x, y, radius, colour in things:
        points = [np.rint((shape * radius + [x, y]) * side / 100).astype(np.int32)]
        if line:
            cv2.polylines(picture, points, True, colour, line, kind)
        else:
            cv2.fillPoly(picture, points, colour, kind)
    return picture


def measured(picture):
    inner = without_frame(picture)
    return measure(find_objects(inner, "parts"), *inner.shape[:2])


def places(rng, count):
    """Some cells of a 3×3 grid, with jitter."""
    cells = rng.permutation(9)[:count]
    return 18 + 32 * np.stack(np.divmod(cells, 3), 1) + rng.integers(-4, 5, (count, 2))


def scatter(rng, kinds):
    """A picture of these (shape, colour) pairs."""
    return draw([(shape, *at, 9, colour) for (shape, colour), at in zip(kinds, places(rng, len(kinds)), strict=True)])


def any_kind(rng):
    return [SQUARE, DISC, TRIANGLE][rng.integers(3)], [RED, GREEN, BLUE][rng.integers(3)]


def examples(one, n, seed=0, classes=2):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % classes
    return np.array([one(rng, label) for label in labels]), labels


def same_shape(rng, label):
    shapes = rng.permutation(4)[[0, 0] if label else [0, 1]]
    return scatter(rng, [([SQUARE, DISC, TRIANGLE, FLAG][shape], any_kind(rng)[1]) for shape in shapes])


def odd_colours(n, seed):
    """Three panels share a colour, whatever else differs."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=n)
    problems = []
    for label in labels:
        usual, odd = rng.permutation([RED, GREEN, BLUE])[:2].tolist()
        problems.append([scatter(rng, [(any_kind(rng)[0], odd if panel == label else usual)]) for panel in range(4)])
    return np.array(problems), labels


def as_jpeg(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], cv2.IMREAD_COLOR)


def with_noise(picture):
    return np.clip(picture + np.random.default_rng(0).normal(0, 5, picture.shape), 0, 255).astype(np.uint8)


THREE = [(SQUARE, 25, 25, 18, RED), (DISC, 70, 35, 12, BLUE), (DISC, 40, 75, 8, GREEN)]
STYLES = {
    "solid": draw(THREE),
    "thin lines": draw(THREE, line=1),
    "smooth lines": draw(THREE, line=1, smooth=True),
    "thick and large": draw(THREE, side=600, line=9, smooth=True),
    "tiny": draw(THREE, side=32),
    "on black": draw(THREE, background=BLACK, line=1),
    "on a colour": draw(THREE, background=(200, 180, 90), smooth=True),
    "framed": np.pad(draw(THREE, line=1), ((3, 3), (3, 3), (0, 0))),
    "JPEG": as_jpeg(draw(THREE, smooth=True)),
    "JPEG of lines": as_jpeg(draw(THREE, side=128, line=2, smooth=True)),
    "noisy": with_noise(draw(THREE, background=(128, 128, 128))),
}


@pytest.mark.parametrize("style", STYLES)
def test_the_same_objects_are_found_in_any_style(style):
    scene = measured(STYLES[style])
    assert scene.own["x"] == pytest.approx([25, 70, 40], abs=2)
    assert scene.own["y"] == pytest.approx([25, 35, 75], abs=2)
    sizes = [1.6 * 18, 12 * np.pi**0.5, 8 * np.pi**0.5]
    assert scene.own["size"] == pytest.approx(sizes, abs=2 + 2 * scene.pixel)  # a line is drawn astride the edge
    assert [found.colour.argmax() for found in scene.objects] == [0, 2, 1]


@pytest.mark.parametrize("line", [0, 1, 2])
@pytest.mark.parametrize(
    ("x", "inside", "touches"), [(40, True, False), (51, True, False), (68, False, True), (80, False, False)]
)
def test_nested_and_touching_objects(line, x, inside, touches):
    scene = measured(draw([(DISC, 35, 50, 25, RED), (DISC, x, 50, 8, BLUE)], line=line))
    assert scene.relations["inside"].tolist() == [[False, False], [inside, False]]
    assert scene.relations["touches"][0, 1] == touches
    assert scene.own["size"][0] == pytest.approx(25 * np.pi**0.5, abs=3)


def test_a_background_is_no_frame():
    picture = draw([(SQUARE, 50, 50, 40, RED)])
    assert without_frame(picture).shape == picture.shape


def test_turns_and_mirrors_agree_with_turning_the_picture():
    picture = draw([(FLAG, 50, 50, 30, BLACK)])
    versions = [picture, np.rot90(picture), picture[:, ::-1], picture[::-1]]
    silhouettes = np.array([find_objects(np.ascontiguousarray(version))[0].silhouette for version in versions])
    turned, mirrored = unlikeness(silhouettes, mirrored=False)[0], unlikeness(silhouettes, mirrored=True)[0]
    by_hand = np.sqrt(np.maximum(0, 1 - (silhouettes * silhouettes[0]).sum((1, 2))))
    assert turned[:, 0] == pytest.approx(by_hand, abs=0.01)
    assert turned[1].argmin() in (TURNS // 4, 3 * TURNS // 4)
    assert max(turned[1].min(), mirrored[2, TURNS // 2], mirrored[3, 0]) < 0.02
    assert turned[2].min() > 0.2


def test_terms_against_a_triangle_of_3_4_5():
    things = [(SQUARE, 20, 20, 10, RED), (SQUARE, 50, 20, 5, BLUE), (SQUARE, 20, 60, 5, BLUE)]
    values = dict(zip(TERMS, values_of(measured(draw(things))), strict=True))
    by_hand = {
        Count("copied"): 2,
        Count("all", "colour"): 2,
        Count("all", "shape"): 1,
        Summary("all", "greatest", Reading("pair", "distance", "nearest")): 40,
        Summary("all", "mean", Reading("pair", "distance", "farthest")): (40 + 50 + 50) / 3,
        Summary("copied", "mean", Reading("pair", "distance", "alike")): 50,
        Summary("all", "least", Reading("pair", "gap", "least")): 30 - 8 - 4,
        Summary("largest", "mean", Reading("pair", "right", "nearest")): -30,
        Summary("largest", "mean", Reading("own", "angle")): 90,
        Summary("largest", "mean", Reading("own", "off_line")): 30 * 40 / 50,
        Summary("largest", "mean", Reading("own", "off_halfway")): 25,
        Summary("all", "spread", Reading("own", "second")): 10,
        Summary("all", "greatest", Reading("count", "colour")): 1,
    }
    assert {term: values[term] for term in by_hand} == pytest.approx(by_hand, abs=0.01)
    assert np.isnan(values[Summary("inner", "mean", Reading("own", "x"))])


def test_matches_between_panels():
    first = measured(draw([(DISC, 20, 20, 9, RED), (DISC, 80, 20, 9, BLUE)]))
    second = measured(draw([(DISC, 20, 30, 9, BLUE), (DISC, 80, 30, 9, RED)]))
    values = dict(zip(MATCHES, mismatches_of([first, second])[0, 1], strict=True))
    assert values[Match("all", "", "distance")] == pytest.approx(10)
    assert values[Match("all", "hue", "distance")] == pytest.approx(np.hypot(60, 10))
    assert values[Match("all", "", "layout")] == pytest.approx(0, abs=1e-4)


def test_no_two_terms_or_conditions_read_alike():
    names = [name_of(term) for term in [*TERMS, *MATCHES]]
    clauses = [clause_of(Check(term, Amount("at most", 2.5))) for term in TERMS]
    assert len(set(names)) == len(names)
    assert len(set(clauses)) == len(clauses)


@pytest.fixture(scope="module")
def learner():
    images, labels = examples(same_shape, 20)
    return RuleLearner().fit(images, np.array(["differ", "same"])[labels])


def test_a_rule_from_20_pictures(learner):
    images, labels = examples(same_shape, 30, seed=1)
    assert learner.predict(images).tolist() == [["differ", "same"][label] for label in labels]
    assert learner.rule_.terms == ("whether two objects have the same shape",)
    assert str(learner.rule_) == 'The answer is "same" if two objects have the same shape; otherwise it is "differ".'


def test_a_rule_carries_over_to_another_size_and_style(learner):
    pairs = [[(FLAG, 25, 30, 15, BLACK), (other, 70, 60, 15, BLACK)] for other in (FLAG, DISC)]
    grey = [draw(things, side=300, line=2, smooth=True)[..., 0] / 255 for things in pairs]
    assert learner.predict(grey).tolist() == ["same", "differ"]


def test_several_classes_can_share_one_term():
    images, labels = examples(lambda rng, label: scatter(rng, [any_kind(rng) for _ in range(label + 1)]), 44, classes=4)
    learner = RuleLearner(max_terms=1).fit(images[:24], labels[:24])
    assert learner.rule_.terms == ("the number of objects",)
    assert learner.score(images[24:], labels[24:]) == 1


def test_a_rule_of_two_terms():
    def large_and_left(rng, label):
        large, left = (True, True) if label else [(True, False), (False, True)][rng.integers(2)]
        x = rng.uniform(19, 28) + 20 * (not left)  # always in the left half, so that no one statement says it
        return draw([(DISC, x, rng.uniform(20, 80), rng.uniform(5, 10.5) + 6.5 * large, RED)])

    images, labels = examples(large_and_left, 100)
    learner = RuleLearner().fit(images[:60], labels[:60])
    assert len(learner.rule_.terms) == 2
    assert learner.score(images[60:], labels[60:]) == 1
    assert len(RuleLearner(max_terms=1).fit(images[:60], labels[:60]).rule_.terms) <= 1


def test_nested_patches_of_colour_are_objects():
    def blue_inside(rng, label):
        x, y = rng.uniform(35, 65, 2)
        inner, outer = rng.permutation([RED, GREEN, BLUE])[:2].tolist()
        shapes = rng.permutation(2)[[0, 0] if label else [0, 1]]
        large, small = ([SQUARE, DISC][shape] for shape in shapes)
        return draw([(large, x, y, rng.uniform(24, 30), outer), (small, x, y, rng.uniform(9, 14), inner)])

    images, labels = examples(blue_inside, 40)
    learner = RuleLearner().fit(images[:20], labels[:20])
    assert learner.score(images[20:], labels[20:]) == 1


def test_the_odd_one_out_goes_with_its_panel():
    learner = RuleLearner().fit(*odd_colours(12, seed=0))
    problems, labels = odd_colours(8, seed=1)
    assert learner.predict(problems).tolist() == labels.tolist()
    assert learner.predict(problems[:, ::-1]).tolist() == (3 - labels).tolist()
    assert "difference in colour" in str(learner.rule_)
    figure = learner.picture(problems[0])
    assert f"panel {labels[0]}" in figure.get_suptitle()
    figure.draw_without_rendering()


def test_panels_that_do_not_differ_give_no_rule_though_the_answer_is_always_first():
    rng = np.random.default_rng(0)
    problems = np.array([[scatter(rng, [(DISC, RED)]) for _ in range(4)] for _ in range(16)])
    with pytest.warns(srpr.SrprWarning, match="No rule was found"):
        learner = RuleLearner().fit(problems, np.zeros(16, int))
    assert learner.score(problems, np.zeros(16, int)) < 0.6


def test_labels_by_lot_give_no_rule():
    images, labels = examples(lambda rng, _: scatter(rng, [any_kind(rng) for _ in range(3)]), 21)
    with pytest.warns(srpr.SrprWarning, match="No rule was found"):
        learner = RuleLearner().fit(images, labels)
    assert learner.rule_.terms == ()
    assert "No rule was found" in str(learner.rule_)
    assert set(learner.predict(images)) == {0}
    assert len(learner.picture(images[0]).axes[0].patches) == 3


@pytest.mark.parametrize("n", [2, 3])
def test_too_few_examples_give_no_rule(n):
    with pytest.warns(srpr.SrprWarning, match="No rule was found"):
        RuleLearner().fit(*examples(same_shape, n))


def test_objects_that_tie_for_largest_share_the_place():
    things = [(SQUARE, 20, 20, 10, RED), (SQUARE, 60, 70, 10, BLUE), (SQUARE, 80, 20, 5, BLUE)]
    values = values_of(measured(draw(things)))
    assert values[TERMS.index(Summary("largest", "mean", Reading("own", "x")))] == pytest.approx(40)


def test_the_picture_joins_the_two_objects_that_decided():
    def close(rng, label):
        x, y = rng.integers(12, 30, 2)
        apart = rng.integers(16, 20) if label else rng.integers(40, 55)
        return draw([(DISC, x, y, 6, RED), (DISC, x + apart, y, 6, RED), (DISC, rng.integers(10, 90), 85, 6, RED)])

    images, labels = examples(close, 20)
    figure = RuleLearner().fit(images, labels).picture(images[1])
    assert figure.get_suptitle() == 'The answer is "1"'
    (arrow,) = [note for note in figure.axes[0].texts if note.arrow_patch]
    assert 16 <= np.linalg.norm(arrow.xy - np.array(arrow.xyann)) < 20


def test_it_is_a_scikit_learn_estimator(learner):
    images, labels = examples(same_shape, 24)
    assert clone(RuleLearner(max_terms=2)).get_params() == {"max_terms": 2, "concepts": None}
    assert cross_val_score(RuleLearner(), images, labels, cv=2, scoring="roc_auc").tolist() == [1, 1]
    assert learning_curve(RuleLearner(), images, labels, train_sizes=[12], cv=2)[2].tolist() == [[1, 1]]
    assert pickle.dumps(learner)  # so that n_jobs can send it
    with pytest.raises(NotFittedError):
        RuleLearner().predict(images)


def test_a_picture_that_is_changed_in_place_is_measured_again(learner):
    pictures = draw([(DISC, 25, 25, 9, RED), (DISC, 75, 75, 9, RED)])[None]
    assert learner.predict(pictures).tolist() == ["same"]
    pictures[:, 60:] = 255
    assert learner.predict(pictures).tolist() == ["differ"]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("a red object is left of every blue one", "a red object is left of every blue object"),
        (
            "a red object or a triangle, but not both",
            "either there is a red object or there is a triangle, but not both",
        ),
    ],
)
def test_the_sentence_is_the_rule(rule, words):
    learner = RuleLearner().fit(*IN_VIEW[rule].examples(40, seed=100))
    assert str(learner.rule_) == f'The answer is "1" if {words}; otherwise it is "0".'


def one_of(kind, others):
    """Pictures of some other kinds, one of which is this kind where the label is 1."""

    def picture(rng, label):
        return scatter(rng, [kind] * label + [others[pick] for pick in rng.integers(len(others), size=3 - label)])

    return picture


def test_a_picture_that_lacks_the_thing_is_no_though_it_is_blank_or_new():
    others = [(TRIANGLE, BLUE), (TRIANGLE, GREEN), (SQUARE, RED), (DISC, RED)]
    learner = RuleLearner().fit(*examples(one_of((TRIANGLE, RED), others), 24))
    orange = (245, 140, 30)
    lacking = [draw([]), draw([(DISC, 50, 50, 9, BLUE)]), draw([(TRIANGLE, 50, 50, 9, orange)])]
    assert learner.predict(lacking).tolist() == [0, 0, 0]
    assert len(learner.picture(draw([])).axes) == 1


def test_blank_pictures_can_be_a_class():
    learner = RuleLearner().fit(*examples(lambda rng, label: scatter(rng, [any_kind(rng)] * label), 20))
    assert str(learner.rule_).startswith('The answer is "1" if there is an object;')


@pytest.mark.parametrize(
    ("kind", "others", "words"),
    [
        ((DISC, (245, 140, 30)), [(DISC, RED), (DISC, GREEN), (DISC, BLUE)], "there is an orange object"),
        ((DISC, (120, 170, 255)), [(DISC, RED), (DISC, (20, 30, 150))], "there is a light blue object"),
        ((FLAG, RED), [(DISC, RED), (SQUARE, RED), (TRIANGLE, RED)], "an object of shape A.* in picture"),
    ],
)
def test_colours_and_shapes_that_recur_become_nouns(kind, others, words):
    assert re.search(words, str(RuleLearner().fit(*examples(one_of(kind, others), 20)).rule_))


@pytest.mark.parametrize("radius", [6, 12])
def test_common_shapes_are_named_at_any_turn(radius):
    rng = np.random.default_rng(0)
    for name in ("circle", "square", "triangle", "star", "pentagon", "cross"):
        things = [[Thing(name, "white", radius, 50, 50, turn)] for turn in rng.uniform(0, 6, 6)]
        scenes = [measured(ROUGH.draw(scene, rng)) for scene in things]
        vocabulary = vocabulary_of(scenes, np.arange(6))
        assert {vocabulary.kinds_of(scene)["shape"][0] for scene in scenes} == {name}


def test_outlined_against_solid():
    def filled(rng, label):
        return draw([(any_kind(rng)[0], *rng.uniform(25, 75, 2), rng.uniform(10, 20), BLACK)], line=2 * (1 - label))

    assert '"1" if there is a solid object' in str(RuleLearner().fit(*examples(filled, 12)).rule_)


def test_a_rule_about_touching_holds_at_any_size():
    def squares(rng, label):
        x, y = rng.integers(15, 40, 2)
        return draw(
            [
                (SQUARE, x, y, 10, RED),
                (SQUARE, x + 17 + (0 if label else rng.integers(4, 20)), y + rng.integers(12), 10, BLUE),
            ]
        )

    images, labels = examples(squares, 28)
    learner = RuleLearner().fit(images[:20], labels[:20])
    for times in (2, 4):
        assert learner.score(images[20:].repeat(times, 1).repeat(times, 2), labels[20:]) == 1


def test_lines_of_40_and_48_pixels_are_no_copies():
    picture = draw([])
    picture[10:12, 10:50] = picture[40:42, 10:50] = picture[70:72, 10:58] = 0
    assert measured(picture).relations["looks"].sum(1).tolist() == [0, 1, 1]


def test_it_says_when_two_rules_fit_and_asks_for_the_picture_that_settles_it():
    others = [(SQUARE, BLUE), (SQUARE, GREEN), (DISC, BLUE), (DISC, GREEN)]
    learner = RuleLearner().fit(*examples(one_of((TRIANGLE, RED), others), 20))
    assert "unsure" in str(learner.rule_)
    sentences = " ".join(map(str, learner.rivals_ + [learner.rule_]))
    assert "there is a red object" in sentences
    assert "there is a triangle" in sentences
    assert all(0 < rival.probability <= learner.rule_.probability for rival in learner.rivals_)
    rng = np.random.default_rng(5)
    new = [scatter(rng, [kind, *others[:2]]) for kind in ((TRIANGLE, RED), (DISC, RED), (DISC, BLUE))]
    assert learner.most_doubtful(new)[0] == 1
    chances = learner.predict_proba(new)
    assert chances.max(1)[1] < 0.75 < 0.9 < chances.max(1)[[0, 2]].min()
    assert chances.argmax(1).tolist() == learner.predict(new).tolist()


@pytest.mark.parametrize("copy", [np.copy, as_jpeg, np.fliplr, lambda picture: np.roll(picture, 1, axis=0)])
def test_copies_are_no_evidence(copy):
    images, labels = examples(lambda rng, _: scatter(rng, [any_kind(rng) for _ in range(3)]), 12)
    with pytest.warns(srpr.SrprWarning, match="No rule was found.* 12 different"):
        RuleLearner().fit([*images, *map(copy, images), *images], np.tile(labels, 3))


def test_a_users_concepts_of_one_object_and_of_two():
    def dotted(found):
        return bool((found.pixels[found.mask] == 255).all(1).any())

    def with_a_pinhole(rng, label):
        at = places(rng, 2)
        picture = draw([(SQUARE, *each, 10, RED) for each in at])
        picture[at[0, 1], at[0, 0]] = WHITE if label else RED
        return picture

    learner = RuleLearner(concepts={"dotted": dotted}).fit(*examples(with_a_pinhole, 20))
    assert '"1" if there is a dotted object' in str(learner.rule_)

    def rhymes(one, other):
        return round(one.centre[0]) % 2 == round(other.centre[0]) % 2

    def two_columns(rng, label):
        (x, y), (across, down) = places(rng, 2)
        return draw([(SQUARE, x, y, 5, RED), (SQUARE, across + (across + x + label + 1) % 2, down, 5, RED)])

    learner = RuleLearner(concepts={"rhymes with": rhymes}).fit(*examples(two_columns, 20))
    assert '"1" if an object rhymes with another object' in str(learner.rule_)


def test_scenes_bring_their_labels():
    images, labels = examples(same_shape, 20)
    scenes = srpr.LabelledScenes(images=images, labels=np.array(["differ", "same"])[labels])
    learner = RuleLearner().fit(X=scenes)
    assert learner.classes_.tolist() == ["differ", "same"]
    assert learner.score(scenes) == 1


def test_a_statement_can_pick_the_odd_panel():
    rng = np.random.default_rng(0)
    picture = one_of((TRIANGLE, RED), [(TRIANGLE, BLUE), (SQUARE, RED), (DISC, GREEN), (DISC, RED)])
    labels = rng.integers(4, size=16)
    problems = np.array([[picture(rng, int(panel != odd)) for panel in range(4)] for odd in labels])
    learner = RuleLearner().fit(problems, labels)
    assert learner.rule_.terms == ("the number of red triangles",)
    assert learner.predict_proba(problems).argmax(1).tolist() == labels.tolist()


GOOD = draw(THREE)
CROWD = draw([(DISC, x, y, 3, RED) for x in range(10, 100, 10) for y in range(10, 100, 10)])
STATIC = np.random.default_rng(0).integers(0, 256, GOOD.shape, dtype=np.uint8)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        ([[GOOD, CROWD]], [0], "panel of problem 0, .* too many"),
        ([CROWD, GOOD, CROWD], [0, 1, 0], "2 pictures cannot be read: 0, 2"),
        ([GOOD, GOOD], None, "no labels"),
        ([GOOD] * 3, ["Cat", "cat", "dog"], "Cat"),
        ([GOOD] * 3, [0, 1, -1], "-1"),
        ([GOOD] * 3, [0, 1, np.nan], "scene 2"),
        ([GOOD, CROWD], [0, 1], "too many objects: 81"),
        ([GOOD, STATIC], [0, 1], "background is not plain"),
        ([GOOD, GOOD], ["cat", "cat"], 'one class, "cat"'),
        ([GOOD, GOOD], [0, 1, 1], "2 scenes"),
        ([GOOD, GOOD], [0.5, 1], "whole numbers"),
        ([GOOD, GOOD], ["cat", None], "scene 1 is None"),
        ([GOOD, GOOD], [[0, 1], [1, 0]], "argmax"),
        ([[GOOD, GOOD]], [2], "from 0 to 1"),
        ([[GOOD]], [0], "too few panels"),
        (GOOD, [0], r"image\[None\]"),
        ([GOOD, GOOD[:50]], [0, 1], "same shape"),
    ],
)
def test_bad_examples_are_refused(images, labels, cause):
    with pytest.raises(srpr.SrprError, match=cause):
        RuleLearner().fit(images, labels)


def test_other_mistakes_are_refused(learner):
    with pytest.raises(srpr.SrprError, match="max_terms"):
        RuleLearner(max_terms=0).fit([GOOD, GOOD], [0, 1])
    with pytest.raises(srpr.SrprError, match="one object or two"):
        RuleLearner(concepts={"odd": lambda: True}).fit([GOOD, GOOD], [0, 1])
    with pytest.raises(srpr.SrprError, match="learned from single pictures"):
        learner.predict([[GOOD, GOOD]])


def test_it_needs_no_jax():
    code = "import sys, srpr.rule_learning.learner; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_gives_the_committed_scores():
    manual = (Path(__file__).parents[1] / "docs" / "rules.md").read_text(encoding="utf-8")
    rows = srpr.reference("learned_rules").query("model == 'rule'")
    sets = dict(list(rows.groupby("dataset")))
    svrt, cvr = sets.pop("svrt"), sets.pop("cvr")
    same = svrt["problem"].str[-2:].astype(int).isin([1, 5, 6, 7, 13, 16, 17, 19, 20, 21, 22])
    unopened = cvr["problem"].isin(sorted(set(cvr["problem"]))[2::3])
    for group in (*sets.values(), svrt[same], svrt[~same], cvr, cvr[unopened], cvr[~unopened]):
        for examples, some in group.groupby("examples"):
            by_rule = some.groupby("problem")["accuracy"].mean()
            assert f"| {examples} | {by_rule.mean():.1f} | {by_rule.sem():.1f} |" in manual


@pytest.mark.skipif(not AUTHORS.is_dir(), reason="needs the sample files")
def test_a_rule_of_sameness_holds_for_figures_of_several_parts():
    svrt = srpr.load_scenes(AUTHORS / "svrt" / "01_train.npz")
    learner = RuleLearner().fit(svrt[:20])
    for figures in ("connected_circles", "connected_squares"):
        assert learner.score(srpr.load_scenes(AUTHORS / "puebla" / f"{figures}_train.npz")[:30]) >= 0.9


@pytest.mark.skipif(not AUTHORS.is_dir(), reason="needs the sample files")
def test_committed_rows_repeat():
    rows = srpr.reference("learned_rules").set_index(["model", "problem", "examples", "seed"])
    scenes = srpr.load_scenes(AUTHORS / "cvr" / "task_color_inside_1", panels=4, answer="last")
    pool, test = scenes[scenes.splits != "test"], scenes.split("test")
    train = pool[train_test_split(np.arange(len(pool)), train_size=20, random_state=0)[0]]
    learner = RuleLearner().fit(train.images, train.labels)
    row = rows.loc["rule", "task_color_inside_1", 20, 0]
    assert str(learner.rule_) == row["rule"]
    assert 100 * learner.score(test.images, test.labels) == pytest.approx(row["accuracy"])


@pytest.mark.skipif(not AUTHORS.is_dir(), reason="needs the sample files")
@pytest.mark.slow
def test_other_peoples_pictures_need_no_setting_changed():
    train, test = (srpr.load_scenes(AUTHORS / "kandinsky_closeby" / part, size=128) for part in ("train", "test"))
    assert RuleLearner().fit(train.images, train.labels).score(test.images, test.labels) >= 0.95
    between = srpr.load_scenes(AUTHORS / "mini_between_hexos.npz")
    learner = RuleLearner().fit(between.images[:40], between.labels[:40])
    assert learner.score(between.images[40:140], between.labels[40:140]) >= 0.95
