"""The rule learner, on pictures drawn here whose objects and rules are known."""

import pickle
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
from srpr.rule_learning.decisions import Condition, label_bits
from srpr.rule_learning.learner import RuleLearner
from srpr.rule_learning.matches import MATCHES, Match, mismatches_of
from srpr.rule_learning.objects import find_objects, without_frame
from srpr.rule_learning.silhouettes import TURNS, unlikeness
from srpr.rule_learning.tables import measured, table_of
from srpr.rule_learning.terms import TERMS, Count, Reading, Summary, values_of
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
    scene = measured(STYLES[style], by_colour=False)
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
    scene = measured(draw([(DISC, 35, 50, 25, RED), (DISC, x, 50, 8, BLUE)], line=line), by_colour=True)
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
    values = dict(zip(TERMS, values_of(measured(draw(things), by_colour=False)), strict=True))
    by_hand = {
        Count("all"): 3,
        Count("copied"): 2,
        Count("blue", share=True): 200 / 3,
        Count("all", "colour"): 2,
        Count("all", "shape"): 1,
        Summary("all", "greatest", Reading("pair", "distance", "nearest")): 40,
        Summary("all", "mean", Reading("pair", "distance", "farthest")): (40 + 50 + 50) / 3,
        Summary("copied", "mean", Reading("pair", "distance", "alike")): 50,
        Summary("all", "least", Reading("pair", "gap", "least")): 30 - 8 - 4,
        Summary("red", "least", Reading("pair", "right", "nearest")): -30,
        Summary("largest", "mean", Reading("own", "angle")): 90,
        Summary("largest", "mean", Reading("own", "off_line")): 30 * 40 / 50,
        Summary("largest", "mean", Reading("own", "off_halfway")): 25,
        Summary("all", "spread", Reading("own", "second")): 10,
        Summary("all", "greatest", Reading("count", "colour")): 1,
    }
    assert {term: values[term] for term in by_hand} == pytest.approx(by_hand, abs=0.01)
    assert np.isnan(values[Summary("inner", "mean", Reading("own", "x"))])


def test_matches_between_panels():
    first = measured(draw([(DISC, 20, 20, 9, RED), (DISC, 80, 20, 9, BLUE)]), by_colour=False)
    second = measured(draw([(DISC, 20, 30, 9, BLUE), (DISC, 80, 30, 9, RED)]), by_colour=False)
    values = dict(zip(MATCHES, mismatches_of([first, second])[0, 1], strict=True))
    assert values[Match("all", "", "distance")] == pytest.approx(10)
    assert values[Match("all", "hue", "distance")] == pytest.approx(np.hypot(60, 10))
    assert values[Match("all", "", "layout")] == pytest.approx(0, abs=1e-4)


def test_label_bits_are_those_of_guessing_each_label_in_turn():
    chances = [1 / 2, 1.5 / 2, 0.5 / 3]  # of the labels 0, 0, 1, with half a count added to each class
    assert label_bits(np.array([2, 1])) == pytest.approx(-np.log2(chances).sum())


def test_no_two_terms_or_conditions_read_alike():
    names = [name_of(term) for term in [*TERMS, *MATCHES]]
    clauses = [clause_of(Condition(column, True, 2.5, 0)) for column in range(len(TERMS))]
    assert len(set(names)) == len(names)
    assert len(set(clauses)) == len(clauses)


@pytest.fixture(scope="module")
def learner():
    images, labels = examples(same_shape, 20)
    return RuleLearner().fit(images, np.array(["differ", "same"])[labels])


def test_a_rule_from_20_pictures(learner):
    images, labels = examples(same_shape, 30, seed=1)
    assert learner.predict(images).tolist() == [["differ", "same"][label] for label in labels]
    assert learner.rule_.terms == ("the number of different shapes",)
    assert str(learner.rule_) == (
        'The answer is "same" if the number of different shapes is at most 1; otherwise it is "differ".'
    )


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
        x = rng.uniform(20, 40) + 40 * (not left)
        return draw([(DISC, x, rng.uniform(20, 80), rng.uniform(5, 8) + 8 * large, RED)])

    images, labels = examples(large_and_left, 100)
    learner = RuleLearner().fit(images[:60], labels[:60])
    assert len(learner.rule_.terms) == 2
    assert learner.score(images[60:], labels[60:]) == 1
    assert len(RuleLearner(max_terms=1).fit(images[:60], labels[:60]).rule_.terms) <= 1


def test_the_labels_decide_whether_patches_of_colour_are_objects():
    def blue_inside(rng, label):
        x, y = rng.uniform(35, 65, 2)
        inner, outer = rng.permutation([RED, GREEN, BLUE])[:2].tolist()
        shapes = rng.permutation(2)[[0, 0] if label else [0, 1]]
        large, small = ([SQUARE, DISC][shape] for shape in shapes)
        return draw([(large, x, y, rng.uniform(24, 30), outer), (small, x, y, rng.uniform(9, 14), inner)])

    images, labels = examples(blue_inside, 40)
    learner = RuleLearner().fit(images[:20], labels[:20])
    assert "Each patch of one colour counts as an object" in str(learner.rule_)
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
    values = values_of(measured(draw(things), by_colour=False))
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
    assert clone(RuleLearner(max_terms=2)).get_params() == {"max_terms": 2}
    assert cross_val_score(RuleLearner(), images, labels, cv=2).tolist() == [1, 1]
    assert learning_curve(RuleLearner(), images, labels, train_sizes=[12], cv=2)[2].tolist() == [[1, 1]]
    assert pickle.dumps(learner)  # so that n_jobs can send it
    with pytest.raises(NotFittedError):
        RuleLearner().predict(images)


def test_a_picture_that_is_changed_in_place_is_measured_again():
    pictures = draw(THREE)[None]
    assert table_of(pictures, by_colour=False)[0, TERMS.index(Count("all"))] == 3
    pictures[:, 60:] = 255
    assert table_of(pictures, by_colour=False)[0, TERMS.index(Count("all"))] == 2


GOOD = draw(THREE)
CROWD = draw([(DISC, x, y, 3, RED) for x in range(10, 100, 10) for y in range(10, 100, 10)])
STATIC = np.random.default_rng(0).integers(0, 256, GOOD.shape, dtype=np.uint8)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        ([GOOD, draw([])], [0, 1], "Picture 1, .* no objects"),
        ([[GOOD, draw([])]], [0], "panel of problem 0, .* no objects"),
        ([GOOD, CROWD], [0, 1], "too many objects: 81"),
        ([GOOD, STATIC], [0, 1], "background is not plain"),
        ([GOOD, GOOD], ["cat", "cat"], 'one class, "cat"'),
        ([GOOD, GOOD], [0, 1, 1], "2 scenes"),
        ([GOOD, GOOD], [0.5, 1], "fractions"),
        ([GOOD, GOOD], ["cat", None], "missing"),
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
    with pytest.raises(srpr.SrprError, match="learned from single pictures"):
        learner.predict([[GOOD, GOOD]])


def test_it_needs_no_jax():
    code = "import sys, srpr.rule_learning.learner; assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_gives_the_committed_scores():
    manual = (Path(__file__).parents[1] / "docs" / "rules.md").read_text(encoding="utf-8")
    rows = srpr.reference("learned_rules").query("model == 'rule'")
    svrt, cvr = (rows[rows["dataset"] == dataset] for dataset in ("svrt", "cvr"))
    same = svrt["problem"].str[-2:].astype(int).isin([1, 5, 6, 7, 13, 16, 17, 19, 20, 21, 22])
    unopened = cvr["problem"].isin(sorted(set(cvr["problem"]))[2::3])
    for group in (svrt[same], svrt[~same], cvr, cvr[unopened], cvr[~unopened]):
        for _, some in group.groupby("examples"):
            draws = some.groupby("seed")["accuracy"].mean()
            spread = f" ({draws.min():.1f} to {draws.max():.1f})" if len(draws) > 1 else ""
            assert f"| {draws.mean():.1f}{spread} |" in manual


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
def test_other_peoples_pictures_need_no_setting_changed():
    train, test = (srpr.load_scenes(AUTHORS / "kandinsky_closeby" / part, size=128) for part in ("train", "test"))
    assert RuleLearner().fit(train.images, train.labels).score(test.images, test.labels) >= 0.95
    between = srpr.load_scenes(AUTHORS / "mini_between_hexos.npz")
    learner = RuleLearner().fit(between.images[:40], between.labels[:40])
    assert learner.score(between.images[40:140], between.labels[40:140]) >= 0.95
