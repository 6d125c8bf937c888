"""The generator, against a naive second implementation that reads the pixels and the questions' words."""

import math
import re

import numpy as np
import pytest

import srpr
from srpr.core.sort_of_clevr import best_guess

RGB = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "grey": (128, 128, 128),
    "yellow": (255, 255, 0),
}


def look(image):
    objects = {}
    for name, rgb in RGB.items():
        ys, xs = np.nonzero((image == rgb).all(-1))
        objects[name] = (xs.mean(), ys.mean()), {121: "square", 81: "circle"}[len(xs)]  # overlap would change the area
    return objects


def answer(objects, question):
    colour = re.search("|".join(RGB), question).group()
    (x, y), shape = objects[colour]
    others = sorted((math.dist((x, y), at), kind) for name, (at, kind) in objects.items() if name != colour)
    assert others[0][0] < others[1][0] and others[-2][0] < others[-1][0]
    for word, reply in {
        "nearest": others[0][1],
        "farthest": others[-1][1],
        "How many": str(1 + sum(kind == shape for _, kind in others)),
        "left": "yes" if x < 37.5 else "no",
        "top": "yes" if y < 37.5 else "no",
    }.items():
        if word in question:
            return reply
    return shape


@pytest.fixture(scope="module")
def data():
    return srpr.sort_of_clevr(n=400)


def test_every_answer_agrees_with_the_naive_version(data):
    for i, image in enumerate(data.images):
        objects, asked = look(image), [data.describe(i, j) for j in range(20)]
        assert [answer(objects, question) for question, _ in asked] == [given for _, given in asked]
        assert len(set(asked)) == 20


def test_ten_questions_of_each_half(data):
    assert (data.questions.shape, data.answers.shape) == ((400, 20, 12), (400, 20))
    assert (data.kinds[:, :10] < 3).all() and (data.kinds[:, 10:] >= 3).all()
    assert set(data.answers.ravel()) == set(range(10))


def test_masks_and_slots_describe_the_pixels(data):
    for image, mask, slots in zip(data.images[:50], data.masks, data.slots, strict=False):
        assert np.array_equal(mask > 0, image.any(-1))
        for k, slot in enumerate(slots, start=1):
            ys, xs = np.nonzero(mask == k)
            expected = [xs.mean() / 37 - 1, ys.mean() / 37 - 1, 1 if len(xs) == 81 else -1]
            np.testing.assert_allclose(slot, [*expected, *(image[ys[0], xs[0]] / 127.5 - 1)], atol=1e-5)


def test_a_scene_belongs_to_one_split():
    from srpr.core.splits import in_split

    for split in ("train", "validation", "test"):
        scenes = [look(image).values() for image in srpr.sort_of_clevr(n=40, split=split).images]
        content = np.array([[(*at, shape == "circle") for at, shape in scene] for scene in scenes], int)
        assert in_split(content, split).all()
        assert sum(in_split(content, other) for other in ("train", "validation", "test")).tolist() == [1] * 40


def test_the_seed_decides_the_scenes(data):
    again = srpr.sort_of_clevr(n=400)
    assert np.array_equal(again.images, data.images) and np.array_equal(again.questions, data.questions)
    assert not np.array_equal(srpr.sort_of_clevr(n=400, seed=1).images, data.images)


def test_the_blind_guess_scores_what_the_odds_say(data):
    right = best_guess(srpr.sort_of_clevr(n=1000, seed=1), data) == data.answers
    assert right[data.kinds < 5].mean() == pytest.approx(1 / 2, abs=0.03)
    assert right[data.kinds == 5].mean() == pytest.approx(math.comb(5, 2) / 2**5, abs=0.05)


@pytest.fixture(scope="module")
def colours():
    return srpr.sort_of_clevr(n=200, questions="colours")


def colour_answer(objects, question):
    colour = re.search("|".join(RGB), question).group()
    (x, y), shape = objects[colour]
    others = sorted(
        (10 * (x - u) ** 2 + 11 * (y - v) ** 2, name) for name, ((u, v), _) in objects.items() if name != colour
    )
    for word, reply in {
        "nearest": others[0][1],
        "farthest": others[-1][1],
        "left": "yes" if x < 37 else "no",
        "bottom": "yes" if y > 37 else "no",
    }.items():
        if word in question:
            return reply
    return shape


def test_every_colour_answer_agrees_with_the_naive_version(colours):
    for i, image in enumerate(colours.images):
        objects = look(image)
        asked = [colours.describe(i, j) for j in range(30)]
        assert [colour_answer(objects, question) for question, _ in asked] == [given for _, given in asked]
        assert len(set(asked)) == 30
    assert set(colours.answers.ravel()) == set(range(10))


def test_the_colour_variant_has_sixteen_places_and_no_ties(colours):
    places = {at for image in colours.images[:50] for at, _ in look(image).values()}
    assert places == {(x, y) for x in (8, 25, 44, 65) for y in (8, 25, 44, 65)}
    for x, y in places:
        assert len({10 * (x - u) ** 2 + 11 * (y - v) ** 2 for u, v in places}) == 16


def test_the_colour_variant_has_the_same_slots(colours):
    test_masks_and_slots_describe_the_pixels(colours)


def test_scenes_say_what_they_ask(data, colours):
    assert isinstance(colours[:2], type(data)) and colours.questions.shape == (200, 30, 11)
    assert colours[:2].kind_names == ("shape", "bottom", "left", "nearest", "farthest")
    assert colours.relational.sum(1).tolist() == [12] * 200
    assert np.array_equal(data.relational, data.kinds >= 3)
    assert len(data.answer_names) == len(colours.answer_names) == 10


def test_a_colour_scene_belongs_to_one_split():
    from srpr.core.splits import in_split

    for split in ("train", "validation", "test"):
        scenes = [look(image).values() for image in srpr.sort_of_clevr(20, 3, split, "colours").images]
        assert in_split(
            np.array([[(*at, shape == "circle") for at, shape in scene] for scene in scenes], int), split
        ).all()


def test_unknown_questions_are_named():
    with pytest.raises(srpr.SrprError, match="shapes, colours"):
        srpr.sort_of_clevr(questions="sizes")
