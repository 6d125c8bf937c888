"""Loose scenes, the game's further tasks, and the tetrominoes and sprites, each read back from its pixels."""

import zlib
from collections import Counter

import numpy as np
import pytest
from scipy.ndimage import binary_dilation, find_objects, label

import srpr
from srpr.data.paper_tasks import easy_row_matching
from srpr.data.splits import checksums
from srpr.data.tasks import generate


def cells_of(image):
    """The bytes of each occupied cell, by its row and column."""
    blocks = {(r, c): image[12 * r : 12 * r + 12, 12 * c : 12 * c + 12] for r, c in np.ndindex(3, 3)}
    return {place: block.tobytes() for place, block in blocks.items() if block.any()}


def cut_outs(image, mask):
    return [(image[box] * (mask[box] == k + 1)[..., None]).tobytes() for k, box in enumerate(find_objects(mask))]


@pytest.mark.parametrize("objects", ["pentominoes", "hexominoes", "stripes"])
@pytest.mark.parametrize("task", ["same", "occurs", "xoccurs"])
def test_the_further_tasks_are_labelled_as_their_pixels_say(task, objects):
    scenes = srpr.relations_game(task, 200, objects=objects)
    assert scenes.labels.sum() == 100
    for image, truth in zip(scenes.images, scenes.labels, strict=True):
        cells = cells_of(image)
        first, *others = cells.values()
        copies = others.count(first)
        assert truth == (copies >= 1 if task == "occurs" else copies == 1)
        assert len(cells) == 2 if task == "same" else [row for row, _ in cells] == [0, 2, 2, 2]


def test_an_identical_pair_does_not_settle_occurs():
    scenes = srpr.relations_game("occurs", 400)
    has_a_pair = np.array([len(set(cells_of(image).values())) < 4 for image in scenes.images])
    assert has_a_pair[scenes.labels == 0].mean() > 0.4


@pytest.mark.parametrize(("task", "objects"), [("row_matching", "pentominoes"), ("between", "stripes")])
def test_loose_scenes_hold_the_grids_objects_apart_and_in_the_same_arrangement(task, objects):
    on_grid, loose = (srpr.relations_game(task, 100, 3, objects, layout=layout) for layout in ("grid", "loose"))
    assert loose.images.shape == (100, 48, 48, 3) and (loose.labels == on_grid.labels).all()
    assert (loose.images.any(-1) == (loose.masks > 0)).all()
    for i in range(100):
        assert cut_outs(loose.images[i], loose.masks[i]) == cut_outs(on_grid.images[i], on_grid.masks[i])
        assert label(loose.masks[i], np.ones((3, 3)))[1] == loose.masks[i].max()
    count = loose.masks[0].max()
    for axis in "xy":
        shifts = (loose.factors[axis] - 13 * (on_grid.factors[axis] // 12))[:, :count]
        assert np.ptp(shifts, axis=1).max() == 2 and np.ptp(shifts) == 13


def test_a_loose_scenes_true_slots_say_where_its_objects_are():
    on_grid, loose = (srpr.relations_game("row_matching", 50, layout=layout) for layout in ("grid", "loose"))
    for mask, slots in zip(loose.masks, loose.slots, strict=True):
        for number, (x, y) in enumerate(np.rint((slots[:, :2] + 1) * 47 / 2).astype(int), start=1):
            assert (mask[y - 4 : y + 5, x - 4 : x + 5] == number).sum() == 45
    assert (easy_row_matching(loose) == easy_row_matching(on_grid)).all()


@pytest.mark.parametrize(
    ("task", "layout", "message"), [("same", "lose", "layout 'lose'"), ("free", "loose", "any pixel")]
)
def test_a_bad_layout_is_refused(task, layout, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.relations_game(task, 2, layout=layout)


def test_tetrominoes_are_three_whole_pieces_of_19_shapes_that_sometimes_touch():
    scenes = srpr.tetrominoes(300)
    assert scenes.images.shape == (300, 35, 35, 3) and (scenes.images.any(-1) == (scenes.masks > 0)).all()
    shapes = Counter()
    touching = 0
    for mask in scenes.masks:
        assert np.bincount(mask.ravel())[1:].tolist() == [100] * 3
        shapes.update(str((mask[box] == k + 1)[::5, ::5]) for k, box in enumerate(find_objects(mask)))
        touching += (mask[binary_dilation(mask == 1)] > 1).any()
    assert len(shapes) == 19 and touching > 30


def test_sprites_are_flat_shapes_on_a_plain_grey():
    scenes = srpr.sprites(100)
    assert scenes.images.shape == (100, 64, 64, 3) and set(scenes.masks.max((1, 2))) == {2, 3, 4, 5}
    for image, mask in zip(scenes.images, scenes.masks, strict=True):
        assert len(np.unique(image[mask == 0])) == 1
        assert all(len(np.unique(image[mask == number], axis=0)) == 1 for number in np.unique(mask))


@pytest.mark.parametrize("generator", [srpr.tetrominoes, srpr.sprites])
def test_the_generators_repeat_and_keep_their_splits_apart(generator):
    train, again, test = (generator(200, 1, split) for split in ("train", "train", "test"))
    assert (train.images == again.images).all() and not np.isin(checksums(test), checksums(train)).any()


@pytest.mark.parametrize(
    ("task", "checksum"),
    [
        ("sprites", 130631722),
        ("tetrominoes", 998449943),
        ("loose", 3139977008),
        ("sort_of_clevr", 1259770969),
        ("free", 3502330728),
    ],
)
def test_every_allowed_library_draws_the_pixels_that_the_shipped_slots_learned_from(task, checksum):
    assert zlib.crc32(generate(task, 20, 0, "train").images.tobytes()) == checksum
