"""The generators, against labels worked out from the pixels alone."""

from collections import Counter

import numpy as np
import pytest

import srpr
from srpr.core.shapes import OBJECT_SETS
from srpr.data.paper_tasks import easy_row_matching
from tests.conftest import AUTHORS

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
GRID_TASKS = ["between", "between_columns", "column_patterns", "row_matching", "row_patterns"]
TASKS = [*GRID_TASKS, "free"]


def cells(image):
    squares = [image[y : y + 12, x : x + 12] for y in (0, 12, 24) for x in (0, 12, 24)]
    return [square.tobytes() if square.any() else None for square in squares]


def pattern(three):
    return "".join("ABC"[list(dict.fromkeys(three)).index(thing)] for thing in three)


def label_from_pixels(task, image, question):
    grid = cells(image)
    full = {line: [grid[i] for i in line] for line in LINES if all(grid[i] for i in line)}
    assert sum(map(bool, grid)) == (6 if task == "row_matching" else 3)
    if task == "between":
        return any(a == c for a, _, c in full.values())
    if task == "row_matching":
        return pattern(full[0, 1, 2]) == pattern(full[6, 7, 8])
    ((line, three),) = full.items()
    if task == "row_patterns":
        assert line in (LINES[0], LINES[2])
        return pattern(three) == ["AAA", "AAB", "ABA", "ABB", "ABC"][question]
    assert line in LINES[3:6]
    return three[0] == three[2] if task == "between_columns" else pattern(three) == ["ABA", "AAB", "ABB"][question]


def assert_labels_follow_from_pixels(task, data):
    worked_out = [label_from_pixels(task, image, t) for image, t in zip(data.images, data.tasks, strict=True)]
    assert worked_out == data.labels.tolist()


@pytest.mark.parametrize("objects", OBJECT_SETS)
@pytest.mark.parametrize("task", GRID_TASKS)
def test_labels_follow_from_pixels_and_are_balanced(task, objects):
    data = srpr.relations_game(task, n=600, objects=objects)
    assert_labels_follow_from_pixels(task, data)
    assert all(data.labels[data.tasks == t].mean() == 0.5 for t in set(data.tasks))


def test_the_authors_labels_follow_from_pixels(authors_files):
    for task, path in zip(("between", "column_patterns"), authors_files, strict=True):
        data = srpr.load_relations_game(path)
        assert len(data) == 5000
        assert_labels_follow_from_pixels(task, data)


def test_our_hexominoes_are_the_authors(authors_files):
    def objects(data):
        return {cell for image in data.images for cell in cells(image)}

    ours = objects(srpr.relations_game("row_matching", n=6000, objects="hexominoes"))
    assert len(ours) == 48 * 25 + 1
    assert objects(srpr.load_relations_game(authors_files[0])) <= ours


@pytest.fixture(scope="module", params=["between", "3task_col_patts"])
def authors_stripes(request):
    path = AUTHORS / f"mini_{request.param}_stripes.npz"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return srpr.load_relations_game(path)


def test_our_stripes_are_the_authors(authors_stripes):
    def objects(data):
        return {cell for image in data.images for cell in cells(image)} - {None}

    ours = objects(srpr.relations_game("row_matching", n=3000, objects="stripes"))
    assert len(ours) == len(OBJECT_SETS["stripes"]) == 625
    assert ours == objects(authors_stripes)


@pytest.mark.parametrize("authors_stripes", ["3task_col_patts"], indirect=True)
def test_different_stripes_share_a_colour_as_often_as_the_authors(authors_stripes):
    def share_of_near_misses(data):
        first_two = [[cell for cell in cells(image) if cell][:2] for image in data.images]
        bars = np.array(
            [[np.frombuffer(cell, np.uint8).reshape(12, 12, 3)[5, [2, 5]] for cell in two] for two in first_two]
        )
        same_bars = (bars[:, 0] == bars[:, 1]).all(-1).sum(-1)
        return np.mean(same_bars[same_bars < 2] == 1)

    ours = srpr.relations_game("column_patterns", n=5000, objects="stripes")
    assert share_of_near_misses(ours) == pytest.approx(share_of_near_misses(authors_stripes), abs=0.02)


def test_the_authors_stripes_have_masks_and_no_slots(authors_stripes):
    assert authors_stripes.slots is None
    assert np.array_equal(authors_stripes.masks > 0, authors_stripes.images.any(-1))


def test_there_are_37_pentominoes_in_25_colours():
    pentominoes = OBJECT_SETS["pentominoes"]
    assert pentominoes.shapes.sum((1, 2)).tolist() == [5] * 37
    assert len({block.tobytes() for block in pentominoes.blocks()}) == 925


def test_no_single_feature_tells_different_objects_apart():
    first = np.arange(925).repeat(10)
    second = OBJECT_SETS["pentominoes"].different(first, np.random.default_rng(0))
    kinds = Counter(zip(first // 25 == second // 25, first % 25 == second % 25, strict=True))
    assert (True, True) not in kinds
    assert [count / len(first) for count in kinds.values()] == pytest.approx([1 / 3] * 3, abs=0.02)


@pytest.mark.parametrize("objects", ["pentominoes", "stripes"])
@pytest.mark.parametrize("task", TASKS)
def test_masks_cover_exactly_the_objects(task, objects):
    data = srpr.relations_game(task, n=100, objects=objects)
    assert (data.images.dtype, data.images.shape, data.masks.dtype) == (np.uint8, (100, 36, 36, 3), np.uint8)
    assert np.array_equal(data.masks > 0, data.images.any(-1))
    if objects == "stripes":
        assert data.slots is None
    else:
        assert np.array_equal(data.slots.any(-1), np.arange(6) < data.masks.max((1, 2))[:, None])


@pytest.mark.parametrize("task", TASKS)
def test_slots_redraw_the_image(task):
    data = srpr.relations_game(task, n=40)
    for image, mask, slots, sizes in zip(data.images, data.masks, data.slots, data.factors["object_size"], strict=True):
        redrawn, owners = np.zeros_like(image), np.zeros_like(mask)
        for k in range(mask.max()):
            size = int(sizes[k])
            x, y = np.rint((slots[k, :2] + 1) * 17.5 - (size - 1) / 2).astype(int)
            lit = np.kron(slots[k, 2:11].reshape(3, 3) > 0, np.ones((size // 3, size // 3))) > 0
            assert not owners[y : y + size, x : x + size].any()
            redrawn[y : y + size, x : x + size][lit] = np.rint((slots[k, 11:] + 1) * 127.5)
            owners[y : y + size, x : x + size][lit] = k + 1
        assert np.array_equal(redrawn, image) and np.array_equal(owners, mask)


def test_slots_come_in_no_fixed_order():
    top = srpr.relations_game("column_patterns", n=900).slots[:, :3, 1].argmin(1)
    assert np.bincount(top) / 900 == pytest.approx([1 / 3] * 3, abs=0.06)


@pytest.mark.parametrize("objects", ["pentominoes", "stripes"])
def test_splits_share_no_scene_across_tasks_and_seeds(objects):
    seen = []
    for seed, split in enumerate(("train", "validation", "test")):
        scenes = [srpr.relations_game(task, 1000, seed, objects, split) for task in TASKS]
        seen.append({image.tobytes() for data in scenes for image in data.images})
    assert len(set.union(*seen)) == sum(map(len, seen))


@pytest.mark.parametrize("task", TASKS)
def test_the_seed_decides_the_scenes(task):
    first, again, other = (srpr.relations_game(task, n=20, seed=seed) for seed in (3, 3, 4))
    assert np.array_equal(first.images, again.images) and np.array_equal(first.slots, again.slots)
    assert not np.array_equal(first.images, other.images)


def test_easy_scenes_have_a_row_of_three_alike():
    data = srpr.relations_game("row_matching", n=300)
    expected = ["AAA" in (pattern(grid[:3]), pattern(grid[6:])) for grid in map(cells, data.images)]
    assert easy_row_matching(data).tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "rows"}, "row_matching"),
        ({"objects": "cubes"}, "hexominoes"),
        ({"split": "dev"}, "validation"),
        ({"n": 0}, "n must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.relations_game(**({"task": "between"} | arguments))


def test_grid_scenes_fill_any_cells_and_ask_nothing():
    data = srpr.relations_game("grid", n=300)
    filled = data.images.reshape(300, 3, 12, 3, 12, 3).any((2, 4, 5))
    assert set(filled.sum((1, 2))) == {3, 4, 5, 6} and np.ptp(filled.mean(0)) < 0.15 and not data.labels.any()
