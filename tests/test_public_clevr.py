"""The public generator's scenes, against its own answers and against OpenCV's drawing of the objects that we read."""

import cv2
import numpy as np
import pytest

import srpr
from srpr import SrprError
from srpr.data.public_clevr import load_sort_of_clevr
from tests.conftest import AUTHORS

SAMPLE = AUTHORS / "sort_of_clevr_white_bgr.npz"
OURS = srpr.sort_of_clevr(n=6)


def public_entries(width):
    """Our scenes as the generator pickles them."""
    entries = []
    for image, questions, answers in zip(OURS.images, OURS.questions, OURS.answers, strict=True):
        white_bgr = np.where(image.any(-1, keepdims=True), image[..., ::-1], 255) / 255
        rows = np.zeros((20, width))
        for row, question in zip(rows, questions, strict=True):
            kind = question[6:].argmax()
            row[:6] = question[:6]
            row[{11: 6, 18: 12}[width] + kind // 3] = 1
            row[width - 3 + kind % 3] = 1
        halves = ((list(rows[10:]), list(answers[10:])), (list(rows[:10]), list(answers[:10])))
        entries.append((white_bgr, *halves) if width == 11 else (white_bgr, ([], []), *halves))
    return entries


def by_colour(scenes):
    return np.take_along_axis(scenes.slots, np.argsort(scenes.factors["colour"])[..., None], axis=1)


def assert_are_ours(scenes, ours):
    for field in ("images", "questions", "answers"):
        assert np.array_equal(getattr(scenes, field), getattr(ours, field))
    assert np.array_equal(by_colour(scenes), by_colour(ours))


@pytest.mark.parametrize("width", [11, 18])
def test_a_list_or_a_pair_comes_back_as_our_scenes(width):
    entries = public_entries(width)
    assert_are_ours(load_sort_of_clevr(entries), OURS)
    assert_are_ours(load_sort_of_clevr(entries[:2]), OURS[:2])
    train, test = load_sort_of_clevr((entries[:4], entries[4:]))
    assert_are_ours(train, OURS[:4])
    assert_are_ours(test, OURS[4:])


def saved(folder, **changes):
    np.savez(
        folder / "a.npz", **({"images": OURS.images, "questions": OURS.questions, "answers": OURS.answers} | changes)
    )
    return folder / "a.npz"


def test_our_own_form_loads_too(tmp_path):
    assert_are_ours(load_sort_of_clevr(saved(tmp_path)), OURS)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"answers": OURS.answers + 10}, "from 0 to 9"),
        ({"questions": OURS.questions[..., :10]}, "10 wide"),
        ({"questions": OURS.questions[..., :11]}, "one-hot"),
        ({"questions": np.broadcast_to(np.eye(18)[[0, 7, 14, 15]].sum(0), (6, 20, 18))}, "ternary"),
        ({"images": OURS.images[:, :64]}, "64×75"),
        ({"images": OURS.images // 2}, "none of Sort-of-CLEVR's colours"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, changes, cause):
    with pytest.raises(SrprError, match=f"a.npz.*{cause}"):
        load_sort_of_clevr(saved(tmp_path, **changes))


@pytest.mark.parametrize(
    ("source", "cause"), [("a.pickle", "unpickles nothing"), ([], "list of scenes"), ([1, 2, 3], "Scene 0 must be")]
)
def test_another_source_is_refused(source, cause):
    with pytest.raises(SrprError, match=cause):
        load_sort_of_clevr(source)


def test_objects_that_cannot_be_read_leave_no_slots(tmp_path):
    images = OURS.images.copy()
    images[2][OURS.masks[2] == 1] = 0
    assert load_sort_of_clevr(saved(tmp_path, images=images)).slots is None


@pytest.fixture(scope="module")
def sample():
    if not SAMPLE.exists():
        pytest.skip(f"{SAMPLE} is absent")
    return load_sort_of_clevr(SAMPLE)


def test_the_samples_slots_redraw_its_images_and_masks(sample):
    for image, mask, slots, colours in zip(
        sample.images, sample.masks, sample.slots, sample.factors["colour"], strict=True
    ):
        redrawn = np.zeros((75, 75, 4), np.uint8)
        for k in np.argsort(colours):
            x, y = np.rint((slots[k, :2] + 1) * 37).astype(int).tolist()
            ink = [*np.rint((slots[k, 3:] + 1) * 127.5).tolist(), int(k) + 1]
            if slots[k, 2] > 0:
                cv2.circle(redrawn, (x, y), 5, ink, -1)
            else:
                cv2.rectangle(redrawn, (x - 5, y - 5), (x + 5, y + 5), ink, -1)
        assert np.array_equal(redrawn, np.dstack([image, mask]))


def test_the_samples_answers_follow_from_its_slots(sample):
    """Nearest and farthest are left out: the generator allows ties."""
    kinds = sample.kinds
    subjects = sample.subjects
    for scene, slots in enumerate(by_colour(sample)[:100]):
        for question, (kind, colour) in enumerate(zip(kinds[scene], subjects[scene], strict=True)):
            x, y, shape = slots[colour, :3]
            expected = {
                "shape": "circle" if shape > 0 else "square",
                "left": "yes" if x < 0.01 else "no",
                "top": "yes" if y < 0.01 else "no",
                "count": str(np.count_nonzero(slots[:, 2] == shape)),
            }.get(sample.kind_names[kind])
            assert expected in (None, sample.describe(scene, question)[1])
