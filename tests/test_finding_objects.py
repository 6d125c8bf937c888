"""Finding objects, in drawings whose objects are known."""

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import srpr
from srpr.rule_learning.objects import GROUPINGS, find_groupings, find_objects, touching, without_frame
from tests.conftest import AUTHORS

SIDE = 128
RED, GREEN, BLUE, PINK, BLACK = (220, 40, 40), (40, 170, 60), (40, 70, 220), (255, 192, 203), (0, 0, 0)
DOWN, ACROSS = np.mgrid[:SIDE, :SIDE] / SIDE
FROM_CENTRE = np.hypot(DOWN - 0.5, ACROSS - 0.5)
GROUNDS = {
    "white": np.full((SIDE, SIDE), 255),
    "a gradient": 195 + 60 * ACROSS,
    "a slanting gradient": 255 - 70 * (ACROSS + DOWN),
    "a glow": 255 - 120 * FROM_CENTRE,
    "squared paper": 255 - 35 * ((SIDE * DOWN % 16 == 3) | (SIDE * ACROSS % 16 == 3)),
}
needs_samples = pytest.mark.skipif(not AUTHORS.is_dir(), reason="needs the sample files")


def paper(ground="white"):
    return np.dstack([GROUNDS[ground]] * 3).astype(np.uint8)


def polygon(corners, x, y, radius):
    angles = 2 * np.pi * (np.arange(corners) + 0.5) / corners
    return np.rint(np.stack([x + radius * np.sin(angles), y + radius * np.cos(angles)], 1)).astype(np.int32)


def solid(picture, points, colour):
    cv2.fillPoly(picture, [points], colour, cv2.LINE_AA)


def outlined(picture, points, colour):
    cv2.polylines(picture, [points], True, colour, 1, cv2.LINE_AA)


def thickly_outlined(picture, points, colour):
    cv2.polylines(picture, [points], True, colour, 3)


def bordered(picture, points, colour):
    solid(picture, points, colour)
    cv2.polylines(picture, [points], True, BLACK, 2)


def hatched(picture, points, colour):
    inside = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [points], 1) > 0
    picture[inside & (SIDE * (DOWN + ACROSS) % 8 < 2)] = colour
    outlined(picture, points, colour)


SOLIDITIES = {solid: (0.9, 1), bordered: (0.9, 1), outlined: (0, 0.1), thickly_outlined: (0, 0.1), hatched: (0.1, 0.8)}
THREE = [(4, 36, 36, 30, RED), (40, 92, 50, 19, BLUE), (3, 50, 98, 20, GREEN)]


def drawn(style, things=THREE, ground="white"):
    picture = paper(ground)
    for *shape, colour in things:
        style(picture, polygon(*shape), colour)
    return picture


def enlarged(picture, times, interpolation=cv2.INTER_NEAREST):
    return cv2.resize(picture, None, fx=times, fy=times, interpolation=interpolation)


def with_noise(picture):
    return np.clip(picture + np.random.default_rng(0).normal(0, 12, picture.shape), 0, 255).astype(np.uint8)


def as_jpeg(picture):
    return cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)


def with_dust(picture):
    return np.where(np.random.default_rng(0).random((SIDE, SIDE, 1)) < 0.003, 0, picture).astype(np.uint8)


CHANGES = {
    "noise": with_noise,
    "JPEG": as_jpeg,
    "dust, enlarged": lambda picture: enlarged(with_dust(picture), 3),
    "twice the size": lambda picture: enlarged(picture, 2),
    "smoothly enlarged": lambda picture: enlarged(picture, 4, cv2.INTER_CUBIC),
    "a frame": lambda picture: np.pad(picture, ((3, 3), (3, 3), (0, 0))),
}


@pytest.mark.parametrize("style", SOLIDITIES)
@pytest.mark.parametrize("setting", [*GROUNDS, *CHANGES])
def test_the_same_objects_are_found_however_they_are_drawn(style, setting):
    picture = without_frame(drawn(style, ground=setting) if setting in GROUNDS else CHANGES[setting](drawn(style)))
    least, most = SOLIDITIES[style]
    for grouping in GROUPINGS:
        objects = find_objects(picture, grouping)
        centres = np.array([found.centre for found in objects]) * SIDE / len(picture)
        assert centres == pytest.approx(np.array([thing[1:3] for thing in THREE]), abs=1.5)
        assert [found.colour.argmax() for found in objects] == [0, 2, 1]
        assert all(least <= found.solid <= most for found in objects)


@pytest.mark.parametrize("colour", [PINK, RED])
def test_a_shape_with_a_border_has_the_colour_of_its_paint(colour):
    (found,) = find_objects(drawn(bordered, [(40, 60, 60, 25, colour)]))
    assert 255 * found.colour == pytest.approx(colour, abs=5)
    assert found.solid == 1


@pytest.mark.parametrize("ground", GROUNDS)
def test_a_blank_picture_has_no_objects(ground):
    for picture in (paper(ground), with_noise(paper(ground))):
        assert find_groupings(without_frame(picture)) == {grouping: [] for grouping in GROUPINGS}


def counts_of(picture):
    return [len(objects) for objects in find_groupings(picture).values()]


@pytest.mark.parametrize("times", [1, 2, 4])
@pytest.mark.parametrize(
    ("style", "x", "colour", "counts"),
    [
        (outlined, 79, RED, [1, 2, 1]),
        (outlined, 79, BLUE, [2, 2, 1]),
        (solid, 78, RED, [2, 2, 1]),
        (solid, 78, BLUE, [2, 2, 1]),
        (solid, 42, BLUE, [2, 2, 1]),
        (outlined, 42, RED, [2, 2, 1]),
        (solid, 90, RED, [2, 2, 2]),
    ],
)
def test_touching_and_nested_circles_under_each_grouping(style, x, colour, counts, times):
    picture = drawn(style, [(40, 40, 60, 26, RED), (40, x, 60, 12, colour)])
    assert counts_of(enlarged(picture, times)) == counts


def test_stripes_are_a_pattern_and_dots_belong_to_their_figure():
    striped = paper()
    striped[30:90, 30:90] = np.repeat([RED, BLUE] * 3, 10, axis=0)
    assert counts_of(striped) == [1, 1, 1]
    dotted = drawn(outlined, [(4, 64, 64, 80, RED)])
    for x in range(20, 110, 12):
        for y in range(20, 110, 12):
            cv2.circle(dotted, (x, y), 3, RED, cv2.FILLED)
    assert {name: len(objects) for name, objects in find_groupings(dotted).items()} == {"figures": 1}
    with pytest.raises(srpr.SrprError, match="too many objects: 65"):
        find_objects(dotted)


def test_static_is_refused():
    with pytest.raises(srpr.SrprError, match="background is not plain"):
        find_groupings(np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), dtype=np.uint8))


@pytest.mark.parametrize("times", [1, 2, 4])
@pytest.mark.parametrize(("gap", "touches"), [(0, True), (1, True), (2, False), (5, False)])
def test_touching_does_not_depend_on_the_size_of_the_picture(gap, touches, times):
    picture = paper()
    picture[40:60, 20:40] = RED
    picture[45:65, 40 + gap : 60 + gap] = BLUE
    first, second = find_objects(enlarged(picture, times))
    assert touching(cdist(first.outline, second.outline).min(keepdims=True), SIDE * times).item() == touches


def test_a_line_has_its_length():
    picture = paper()
    picture[30, 20:60] = picture[80, 50:98] = BLACK
    assert [found.length for found in find_objects(picture)] == pytest.approx([48, 40], abs=0.01)


@needs_samples
@pytest.mark.parametrize(
    ("name", "count"),
    [("kandinsky/red-triangle", 6), ("kandinsky/twopairs", 4), ("svrt/01", 2)],
)
def test_other_peoples_pictures_have_as_many_objects_as_their_authors_drew(name, count):
    pictures = np.load(AUTHORS / f"{name}_train.npz")["images"][:40]
    pictures = pictures if pictures.ndim == 4 else np.stack([pictures] * 3, -1)
    assert {len(find_objects(without_frame(picture))) for picture in pictures} == {count}


@needs_samples
@pytest.mark.parametrize("name", ["connected_circles", "connected_squares"])
def test_figures_of_joined_outlines_are_alike_just_where_their_authors_say(name):
    scenes = np.load(AUTHORS / "puebla" / f"{name}_train.npz")
    for picture, label in zip(scenes["images"][:40], scenes["labels"], strict=False):
        first, second = find_objects(picture)
        assert np.allclose(first.silhouette, second.silhouette, atol=0.01) == label
