"""Scenes of several panels, from arrays and from strips."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from srpr import LabelledScenes, SrprError, load_scenes
from tests.conftest import AUTHORS

PANELS = np.random.default_rng(0).integers(256, size=(80, 4, 6, 5, 3), dtype=np.uint8)
ROWS = np.arange(len(PANELS))


@pytest.fixture(scope="module")
def strips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strips")
    for number, panels in enumerate(PANELS):
        Image.fromarray(np.hstack(panels)).save(folder / f"{number:02}.png")
    return folder


@pytest.mark.parametrize("form", [PANELS, PANELS / 255, [list(scene) for scene in PANELS]], ids=type)
def test_a_label_is_a_panels_number(form):
    scenes = LabelledScenes(images=form, labels=ROWS % 2)
    assert np.array_equal(scenes.images, PANELS) and (scenes.panels, scenes.classes) == (4, ("0", "1", "2", "3"))
    assert repr(replace(scenes[:3], labels=[3, 3, 3])) == "LabelledScenes(3 scenes of 4 panels of 6×5)"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"labels": ROWS % 5}, "4 panels.*from 0 to 3, but one is 4"),
        ({"images": [[*scene[:3], scene[3, :4]] for scene in PANELS]}, "panels do not all have the same shape"),
        ({"images": PANELS[:, :1]}, "too few panels"),
        ({"slots": np.ones((80, 2, 2))}, "neither masks nor slots"),
    ],
)
def test_panels_that_cannot_be_chosen_from_are_refused(fields, cause):
    with pytest.raises(SrprError, match=cause):
        LabelledScenes(**({"images": PANELS, "labels": ROWS % 4} | fields))


@pytest.mark.parametrize(("answer", "panel"), [("last", 3), ("first", 0), (2, 2)])
def test_the_label_follows_its_panel_through_the_shuffle(strips, answer, panel):
    scenes = load_scenes(strips, panels=4, answer=answer)
    assert np.array_equal(scenes.images[ROWS, scenes.labels], PANELS[:, panel])
    assert np.array_equal(np.sort(scenes.images, axis=1), np.sort(PANELS, axis=1))
    assert np.bincount(scenes.labels).min() >= 10


def test_a_strip_is_shuffled_alike_wherever_and_at_whatever_size_it_is_loaded(strips):
    scenes = load_scenes(strips, panels=4, answer="last")
    others = load_scenes(scenes.files[::-3], size=3, panels=4, answer="last")
    assert others.images.shape[1:] == (4, 3, 2, 3) and np.array_equal(others.labels, scenes.labels[::-3])


def test_strips_with_no_answer_keep_their_order(strips):
    assert np.array_equal(load_scenes(strips, panels=4).images, PANELS)


def test_a_table_or_an_archive_may_give_the_answers(strips, tmp_path):
    rows = [f"{strips}/{row:02}.png,{row % 4}" for row in ROWS]
    (tmp_path / "answers.csv").write_text("\n".join(rows))
    np.savez(tmp_path / "a.npz", images=PANELS, labels=ROWS % 4)
    for scenes in (load_scenes(tmp_path / "answers.csv", panels=4), load_scenes(tmp_path / "a.npz")):
        assert np.array_equal(scenes.images[ROWS, scenes.labels], PANELS[ROWS, ROWS % 4])
    with pytest.raises(SrprError, match="from 0 to 1, but one is 2"):
        load_scenes(tmp_path / "answers.csv", panels=2)
    with pytest.raises(SrprError, match="answer= gives every label"):
        load_scenes(tmp_path / "answers.csv", panels=4, answer="last")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"panels": 3, "answer": "last"}, "6×20, which is no row of 3 panels of equal size"),
        ({"panels": 4, "answer": 4}, "from 0 to 3, not 4"),
        ({"panels": 4, "answer": "odd"}, "answer must be"),
        ({"panels": 1}, "panels must be"),
        ({"answer": "last"}, "panels=4"),
    ],
)
def test_a_strip_that_cannot_be_cut_is_refused(strips, arguments, cause):
    with pytest.raises(SrprError, match=cause):
        load_scenes(strips, **arguments)


@pytest.mark.skipif(not (AUTHORS / "cvr").exists(), reason="the sample strips are absent")
def test_the_strips_of_cvr():
    scenes = load_scenes(AUTHORS / "cvr" / "task_size", panels=4, answer="last")
    assert [len(scenes.split(name)) for name in ("train", "validation", "test")] == [20, 20, 40]
    for file, panels, label in zip(scenes.files, scenes.images, scenes.labels, strict=True):
        assert np.array_equal(panels[label], np.asarray(Image.open(file))[:, -136:])
