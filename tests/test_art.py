"""ART's problems, read back from their pixels and judged by the published rules."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import srpr
from scripts.notebook_cells import definitions
from tests.conftest import AUTHORS
from tests.notebooks import notebook

NOTEBOOK = notebook("19_multiple_choice", "cpu")
GLYPHS = 12
CENTRES = {  # on the canvas of 160, as rows and columns
    "same_different": ([80], [40, 120]),
    "match_to_sample": ([40, 120], [40, 120]),
    "distribution_of_3": ([40, 120], [32, 80, 128]),
    "identity_rules": ([40, 120], [32, 80, 128]),
}


def pattern(row):
    return [list(row).index(glyph) for glyph in row]


IS_RIGHT = {
    "match_to_sample": lambda top, bottom: pattern(top) == pattern(bottom),
    "distribution_of_3": lambda top, bottom: sorted(top) == sorted(bottom) and len(set(top)) == 3,
    "identity_rules": lambda top, bottom: pattern(top) == pattern(bottom) and not set(top) & set(bottom),
}


@pytest.fixture
def squares(tmp_path):
    """Glyphs that their grey tells apart: number k is a square of 10 k."""
    for number in range(GLYPHS):
        glyph = np.pad(np.full((24, 24), 10 * number, np.uint8), 4, constant_values=255)
        Image.fromarray(glyph).save(tmp_path / f"{number:02}.png")
    return tmp_path


def read_back(scenes, task):
    rows, columns = (np.rint(0.8 * np.array(centres)).astype(int) for centres in CENTRES[task])
    return scenes.images[..., rows[:, None], columns, 0] // 10


@pytest.mark.parametrize("task", IS_RIGHT)
@pytest.mark.parametrize("split", ["train", "test"])
def test_only_the_labelled_panel_follows_the_rule(squares, task, split):
    scenes = srpr.art(task, 120, split=split, glyphs=squares)
    seen = read_back(scenes, task)
    right = np.array([[IS_RIGHT[task](*panel) for panel in problem] for problem in seen])
    assert np.array_equal(right, np.eye(scenes.panels, dtype=bool)[scenes.labels])
    assert np.array_equal(seen.reshape(120, -1), scenes.factors["glyph"])
    assert (seen[:, :, 0] == seen[:, :1, 0]).all()  # the candidates share their top row
    assert all(len(np.unique(problem, axis=0)) == scenes.panels for problem in seen)
    assert np.bincount(scenes.labels).min() > 60 / scenes.panels


def test_the_kinds_of_problem_are_balanced(squares):
    pairs = srpr.art("same_different", 40, glyphs=squares)
    first, second = read_back(pairs, "same_different")[:, 0].T
    assert np.array_equal(first == second, np.array(pairs.classes)[pairs.labels] == "same")
    assert pairs.labels.sum() == 20
    for task, patterns in {"match_to_sample": 2, "identity_rules": 3}.items():
        tops = read_back(srpr.art(task, 30, glyphs=squares), task)[:, 0, 0]
        counts = np.unique([pattern(top) for top in tops], axis=0, return_counts=True)[1]
        assert counts.tolist() == [30 // patterns] * patterns


def test_each_glyph_moves_by_up_to_five_pixels_of_the_canvas(squares):
    offsets = []
    for image in srpr.art("match_to_sample", 60, glyphs=squares).pictures:
        centres = cv2.connectedComponentsWithStats((image[..., 0] < 185).astype(np.uint8))[3][1:]
        offsets.append(((centres + 0.5) / 0.8) % 80 - 40)
    assert 4.4 < np.abs(offsets).max() < 5.7 and np.std(offsets, axis=1).mean() > 2


@pytest.mark.parametrize("glyphs", [None, AUTHORS / "art_glyphs"], ids=["ours", "the authors'"])
def test_95_glyphs_are_withheld_whatever_the_seed(glyphs):
    if glyphs and not glyphs.exists():
        pytest.skip("the authors' glyphs are absent")

    def used(split, **seeds):
        return set(srpr.art("same_different", 700, split=split, glyphs=glyphs, **seeds).factors["glyph"].ravel())

    trained_on = used("train")
    assert len(trained_on) == 5 and used("validation", seed=1) == trained_on != used("train", glyph_seed=1)
    assert used("test", seed=2) == set(range(100)) - trained_on


def test_a_seed_repeats_its_problems():
    first, again, other = (srpr.art("identity_rules", 3, seed).images for seed in (0, 0, 1))
    assert first.shape == (3, 4, 128, 128, 3) and np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": "match"}, "match_to_sample"),
        ({"split": "all"}, "split"),
        ({"n": 0}, "n must be"),
        ({"n": 50_000}, "the limit is"),
        ({"glyph_seed": -1}, "glyph_seed"),
        ({"glyphs": "nowhere"}, "nowhere is no folder"),
    ],
)
def test_bad_arguments_are_refused(unchecked_shapes, arguments, cause):
    with pytest.raises(srpr.SrprError, match=cause):
        srpr.art(**({"task": "identity_rules"} | arguments))


def test_glyphs_that_would_give_wrong_answers_are_refused(squares):
    glyph = np.asarray(Image.open(squares / "00.png"))
    for pixels, cause in [(glyph, "the same glyph"), (255 - glyph, "dark ink"), (glyph | 255, "dark ink")]:
        Image.fromarray(pixels).save(squares / "extra.png")
        with pytest.raises(srpr.SrprError, match=cause):
            srpr.art("same_different", glyphs=squares)
    for file in sorted(squares.iterdir())[9:]:
        file.unlink()
    with pytest.raises(srpr.SrprError, match="at least 10 glyphs"):
        srpr.art("same_different", glyphs=squares)


@pytest.mark.parametrize(("task", "expected"), list(zip(CENTRES, [100, 100, 100, 200 / 3], strict=True)))
def test_counting_identical_pairs_scores_what_the_rules_allow(task, expected):
    """In identity_rules, CDC and CDD have the same counts, so only the third of the problems that are AAA is sure."""
    assert NOTEBOOK.best_shortcut(NOTEBOOK.task_of(task, 0, tested=300)) == pytest.approx(expected, abs=5)


def test_blobs_join_the_parts_of_a_glyph_wherever_it_lies():
    image = np.full((128, 128, 3), 255, np.uint8)
    for top, left in [(20, 30), (90, 71)]:
        image[top : top + 3, left : left + 11] = image[top + 8 : top + 11, left : left + 11] = 0
    first, second, *absent = NOTEBOOK.objects_in(image)
    np.testing.assert_allclose(first[:-2], second[:-2], atol=1e-5)
    np.testing.assert_allclose((np.array([first, second])[:, -2:] + 1) * 63.5, [[35, 25], [76, 95]], atol=1e-3)
    assert first[:-2].sum() == pytest.approx(66 / 16, abs=0.01) and not np.any(absent)


def test_the_manual_quotes_the_committed_rows():
    rows = srpr.reference("art")
    assert (rows.groupby(["encoder", "reasoner", "task"])["seed"].nunique() == 4).all()
    page = (Path(__file__).parents[1] / "docs" / "multiple_choice.md").read_text(encoding="utf-8")
    means = rows.groupby(["encoder", "reasoner", "task"])[["accuracy", "control_accuracy"]].mean()
    quoted = re.findall(r"^\| `(\w+)` `(\w+)` \|", page, re.M)
    assert ("blobs", "pair_net") in quoted
    for encoder, reasoner in quoted:
        cells = ["{:.1f} ({:.1f})".format(*means.loc[encoder, reasoner, task]) for task in CENTRES]
        assert f"| `{encoder}` `{reasoner}` | {' | '.join(cells)} |" in page


@pytest.mark.skipif(not (AUTHORS / "art_glyphs").exists(), reason="the authors' glyphs are absent")
@pytest.mark.slow
def test_a_committed_row_repeats(tmp_path):
    defined = definitions("19_multiple_choice", tmp_path, profile="cpu")
    task = defined.task_of("match_to_sample", 1, AUTHORS / "art_glyphs")
    scores = defined.scores(defined.train(task, 1, defined.blobs, "pair_net"), task)
    row = (
        srpr.reference("art").set_index(["task", "encoder", "reasoner", "seed"]).loc[task.name, "blobs", "pair_net", 1]
    )
    assert scores == pytest.approx(row[list(scores)].to_dict(), abs=1)
