"""`local_sa` and `components` find every object of many, tiny, outlined or framed ones, or refuse the pictures."""

import io
import tracemalloc

import cv2
import jax
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import srpr
from srpr.data.regions import has_plain_background, salience
from srpr.experiments import local
from srpr.models import Components, LocalSlots

SIDE = 64
RED = (220, 30, 30)
BLACK = (0, 0, 0)


def drawn(*shapes):
    """A white picture, and its masks. Each shape is a function that draws on a canvas in a colour."""
    image = np.full((SIDE, SIDE, 3), 255, np.uint8)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for number, (shape, colour) in enumerate(shapes, start=1):
        shape(image, colour)
        shape(mask, number)
    return image, mask


def square(x, y, side, line=-1):
    return lambda canvas, colour: cv2.rectangle(canvas, (x, y), (x + side - 1, y + side - 1), colour, line)


def ring(x, y, radius, line=1):
    return lambda canvas, colour: cv2.circle(canvas, (x, y), radius, colour, line)


def stroke(*points):
    return lambda canvas, colour: cv2.polylines(canvas, [np.array(points)], False, colour)


def framed(picture, width, colour=BLACK):
    image, mask = picture
    inside = image[width:-width, width:-width]
    return cv2.copyMakeBorder(inside, *4 * [width], cv2.BORDER_CONSTANT, value=colour), mask


TWO = drawn((square(10, 10, 20), RED), (square(36, 34, 20), BLACK))
RULED = TWO[0].copy()
RULED[0] = RULED[:, -1] = 0
# Pictures that share a set share their slots, and so one compiled program.
SETS = {
    "twelve objects, in one picture of many": [
        *30 * [drawn((square(4, 4, 8), RED), (square(30, 40, 8), RED))],
        drawn(*((square(3 + 15 * (k % 4), 5 + 18 * (k // 4), 8), RED) for k in range(12))),
    ],
    "tiny beside large, and frames": [
        drawn((square(4, 4, 20), RED), (square(36, 36, 20), RED), (square(26, 10, 3), RED)),
        drawn((square(4, 4, 20), RED), (square(25, 10, 2), BLACK), (square(50, 50, 3), RED), (square(55, 50, 3), RED)),
        framed(TWO, 1),
        framed(TWO, 4, (0, 0, 200)),
        (RULED, TWO[1]),
    ],
    "one large among many small": [
        drawn((square(4, 4, 20), RED), *((square(3 + 10 * (k % 6), 36 + 12 * (k // 6), 6), RED) for k in range(12))),
    ],
    "outlines": [
        drawn((ring(16, 16, 10), BLACK), (ring(45, 42, 13), BLACK)),
        drawn((ring(30, 30, 14), BLACK), (ring(30, 30, 5), BLACK)),
        drawn((ring(18, 18, 12, line=2), RED), (square(36, 36, 22, line=1), BLACK), (square(50, 5, 8), RED)),
        drawn((stroke((5, 5), (25, 25)), BLACK), (stroke((30, 55), (42, 33), (55, 55)), BLACK)),
    ],
}


def finders(images):
    settings = local.on_given("images", images, len(images), 1, 0, slots=local.slots_for([images]))
    size = settings.local.object_size
    return LocalSlots(settings, key=jax.random.key(0)), Components(settings.slots, settings.slot_width, size)


@pytest.mark.parametrize("name", SETS)
def test_each_object_is_held_whole_by_one_slot(name):
    images, masks = map(np.stack, zip(*SETS[name], strict=True))
    for finder in finders(images):
        found = finder.segment(images)
        assert found.presence.sum(1).tolist() == masks.max((1, 2)).tolist()
        for held, mask in zip(found.attention, masks, strict=True):
            for number in range(1, mask.max() + 1):
                assert (held == (mask == number)).all((1, 2)).any()


def test_the_specks_of_a_jpeg_are_no_objects():
    file = io.BytesIO()
    Image.fromarray(drawn((ring(16, 16, 10, -1), BLACK), (ring(45, 42, 10, -1), BLACK))[0]).save(
        file, "jpeg", quality=40
    )
    images = np.asarray(Image.open(file))[None]
    assert cv2.connectedComponents(salience(images).salient[0].view(np.uint8))[0] > 8
    assert Components(8, 32, 18.0).segment(images).presence.sum() == 2


def backgrounds():
    y, x = np.indices((SIDE, SIDE)) / SIDE
    clouds = gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE)), 4)
    return {
        "ramp": 255 * x,
        "vignette": 250 - 150 * np.hypot(x - 0.5, y - 0.5),
        "clouds": 128 + 45 * clouds / clouds.std(),
    }


@pytest.mark.parametrize("name", backgrounds())
def test_a_background_that_is_not_plain_is_refused(name):
    grey = backgrounds()[name].clip(0, 255).astype(np.uint8)
    images = np.where(TWO[1][..., None] > 0, TWO[0], grey[..., None])[None]
    for attempt in (lambda: local.slots_for([images]), lambda: Components(8, 32, 20.0).objects(images)):
        with pytest.raises(srpr.SrprError, match='one plain colour.*encoder="cnn"'):
            attempt()


def test_noise_and_crowded_scenes_are_plain():
    noisy = (0.8 * TWO[0] + np.random.default_rng(0).normal(0, 15, TWO[0].shape)).clip(0, 255).astype(np.uint8)
    crowded = srpr.relations_game("row_matching", 300, objects="hexominoes").images
    assert all(map(has_plain_background, [noisy, *crowded, *srpr.tetrominoes(200).images]))


def test_more_objects_than_there_can_be_slots_are_refused():
    image, _ = drawn(*((square(3 + 6 * (k % 9), 3 + 6 * (k // 9), 3), RED) for k in range(70)))
    with pytest.raises(srpr.SrprError, match="more than 64 objects"):
        local.slots_for([image[None]])


def test_segmenting_takes_about_the_memory_of_its_result():
    images = np.tile(TWO[0], (900, 1, 1, 1))
    finder = Components(2, 32, 20.0)
    finder.segment(images[:1])
    tracemalloc.start()
    found = finder.segment(images)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * sum(array.nbytes for array in found)
