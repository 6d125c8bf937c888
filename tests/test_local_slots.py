"""`local_sa` and `components`, mostly on images unlike any that srpr generates."""

import cv2
import jax.numpy as jnp
import numpy as np
import pytest

import srpr
from srpr.beyond.local.frames import Frames
from srpr.beyond.local.survey import survey
from srpr.core.segmentation import all_found, fg_ari
from srpr.data.regions import salience
from srpr.data.tasks import with_data
from srpr.experiments import resolve
from srpr.models import Components

COLOURS = np.array([(220, 30, 30), (30, 180, 40), (240, 200, 0), (150, 0, 200), (10, 10, 10)])
BACKGROUNDS = np.array([(255, 255, 255), (30, 60, 160), (200, 190, 160)])


def badges(n, seed=0, radius=6, two_colours=True):
    """Two or three discs and diamonds on a plain background. Label 1 means three."""
    rng = np.random.default_rng(seed)
    masks = np.zeros((n, 5 * radius, 9 * radius), np.uint8)
    images = BACKGROUNDS[rng.integers(3, size=n)][:, None, None] + 0 * masks[..., None]
    y, x = np.indices(masks.shape[1:])
    for image, mask in zip(images, masks, strict=True):
        for k in range(rng.integers(2, 4)):
            dx = x - 3 * radius * k - rng.integers(radius, 2 * radius - 2)
            dy = y - rng.integers(radius, 4 * radius)
            inside = np.linalg.norm([dx, dy], ord=rng.integers(1, 3), axis=0) <= radius
            left, right = rng.choice(COLOURS, 2, replace=False)
            image[inside] = left
            image[inside & (dx > 0)] = right if two_colours else left
            mask[inside] = k + 1
    return srpr.LabelledScenes(images=images.astype(np.uint8), masks=masks, labels=masks.max((1, 2)) - 2)


@pytest.fixture(scope="module")
def slots(tmp_path_factory):
    return srpr.pretrain(badges(200), steps=150, out=tmp_path_factory.mktemp("local"))


def test_frames_cut_sum_and_compare_as_plain_slices_do():
    rng = np.random.default_rng(0)
    places = np.array([[0.2, 0.4], [5.6, 4.0], [11.0, 8.7]], np.float32)
    frames = Frames.around(jnp.asarray(places), size=3.0, image_shape=(9, 12))
    assert frames.corners.tolist() == [[0, 0], [1, 3], [2, 5]]
    assert np.allclose(frames.places(3.0), places, atol=1e-5)
    plane = rng.random((9, 12), np.float32)
    bids = rng.integers(1, 4, (3, 7, 7)).astype(np.float32)  # with many ties
    laid = np.zeros((3, 9, 12))
    for k, (top, left) in enumerate(frames.corners.tolist()):
        assert (frames.cut(plane)[k] == plane[top : top + 7, left : left + 7]).all()
        laid[k, top : top + 7, left : left + 7] = bids[k]
    assert (frames.each(bids, (9, 12)) == laid).all() and (frames.total(bids, (9, 12)) == laid.sum(0)).all()
    winners = frames.each(frames.winners(bids, (9, 12)), (9, 12))
    assert (winners == (laid.argmax(0) == np.arange(3)[:, None, None]) * laid.any(0)).all()


def test_salience_finds_the_objects_on_any_plain_background_despite_noise():
    scenes = badges(20)
    assert (salience(scenes.images).salient == (scenes.masks > 0)).all()
    noisy = (scenes.images + np.random.default_rng(0).normal(0, 6, scenes.images.shape)).clip(0, 255).astype(np.uint8)
    assert (salience(noisy).salient == (scenes.masks > 0)).mean() > 0.99


def test_the_survey_goes_by_colour_only_where_objects_of_one_colour_crowd():
    assert survey(srpr.tetrominoes(100).images, 8).by_colour
    assert not survey(badges(100).images, 8).by_colour


@pytest.mark.parametrize(("hint", "size"), [(None, 10.5), (7, 10), (8, 10.5), (14, 10.5), (25, 25)])
def test_a_hint_holds_only_where_the_measured_size_is_far_from_it(hint, size):
    """A disc of radius 6 has the spread of a square of side 6√3."""
    assert survey(badges(100).images, 8, hint).object_size == size


def test_objects_of_two_colours_get_one_slot_each_at_their_centroids(slots):
    scenes = badges(60, seed=1)
    found = slots.segment(scenes.images)
    assert found.masks.shape == (60, 8, 30, 54) and (found.masks.sum(1) == 1).all()
    assert (found.presence.sum(1) == 2 + scenes.labels).all() and all_found(scenes.masks, found.masks).all()
    assert fg_ari(scenes.masks, found.masks).mean() > 0.99
    assert not found.looks[found.presence == 0].any() and not found.attention.sum(1)[scenes.masks == 0].any()
    for mask, places in zip(scenes.masks, found.places, strict=True):
        assert np.abs(places - np.argwhere(mask == 1).mean(0)[::-1]).sum(1).min() < 0.5


def test_training_improves_the_redrawing(slots):
    unexplained = slots.run.curve["unexplained"].dropna()
    assert str(slots) == "local_sa" and slots.unexplained < 0.3 and slots.unexplained < unexplained.iloc[0]


def test_looks_depend_on_neither_the_place_nor_the_canvas_nor_the_background(slots):
    image = np.full((1, 30, 54, 3), 255, np.uint8)
    image[0, 3:12, 4:9] = COLOURS[0]
    image[0, 8:12, 9:13] = COLOURS[1]
    other = np.full((1, 41, 23, 3), 90, np.uint8)
    other[0, 30:39, 10:19] = np.where(image[0, 3:12, 4:13].min(-1, keepdims=True) == 255, 90, image[0, 3:12, 4:13])
    here, there = slots.segment(image), slots.segment(other)
    assert np.allclose(here.looks, there.looks, atol=1e-4) and here.presence.sum() == 1
    assert np.allclose(there.places[0, 0] - here.places[0, 0], (6, 27), atol=1e-3)


@pytest.mark.parametrize("shape", [(30, 54), (2, 3)])
def test_a_blank_image_has_no_object(slots, shape):
    blank = np.full((2, *shape, 3), 77, np.uint8)
    found = slots.segment(blank)
    assert not found.presence.any() and not slots.model.objects(blank).any()
    assert np.allclose(found.reconstruction, 77 / 255) and (found.masks.sum(1) == 1).all()


def test_soft_edges_get_no_slots_of_their_own():
    scenes = srpr.sprites(40)
    blurred = np.stack([cv2.GaussianBlur(image, (3, 3), 0.6) for image in scenes.images])
    sharp, soft = (
        srpr.pretrained_local("sprites").segment(images).presence.sum() for images in (scenes.images, blurred)
    )
    assert soft < 1.1 * sharp


@pytest.mark.slow
def test_an_interrupted_pretraining_ends_as_an_unbroken_one(slots, tmp_path, interrupted):
    with interrupted():
        srpr.pretrain(badges(200), steps=150, out=tmp_path)
    resumed = srpr.pretrain(badges(200), steps=150, out=tmp_path)
    assert (resumed.segment(badges(3).images).looks == slots.segment(badges(3).images).looks).all()


def test_they_serve_an_experiment_that_loads_again(slots, tmp_path):
    task = srpr.Task("three", train=badges(300, 2), test=badges(100, 3))
    recipe = {"steps": 300, "warmup": 20}
    result = srpr.run(srpr.Experiment(encoder=slots, reasoner="pair_net", benchmark=task, recipe=recipe), tmp_path)
    assert result.metrics["accuracy"] > 95
    images = badges(10, 4).images
    assert (srpr.load(result.runs[0].folder).predict(images) == result.predict(images)).all()


def test_the_shipped_slots_hold_a_striped_square_whole_and_part_touching_pieces():
    stripes = srpr.relations_game("row_matching", 40, objects="stripes", split="validation")
    assert (fg_ari(stripes.masks, srpr.pretrained_local().segment(stripes.images).masks) == 1).all()
    pieces = srpr.tetrominoes(100, split="validation")
    models = (srpr.pretrained_local("tetrominoes"), Components(8, 32, 15.0))
    ours, regions = (fg_ari(pieces.masks, model.segment(pieces.images).masks).mean() for model in models)
    assert ours > 0.96 and regions < 0.9


def test_components_are_the_regions_from_the_largest_down():
    image = np.zeros((1, 20, 30, 3), np.uint8)
    image[0, 2:5, 2:5] = (255, 0, 0)
    image[0, 5:10, 5:10] = (0, 255, 0)  # it meets the first at a corner only
    image[0, 12:16, 20:24] = (0, 0, 255)
    found = Components(slots=3, width=32, object_size=5.0).segment(image)
    assert found.attention.sum((2, 3)).tolist() == [[25, 16, 9]]
    assert np.allclose(found.places[0], [(7, 7), (21.5, 13.5), (3, 3)], atol=1e-4)
    assert np.allclose(found.looks[0, :, :3], [(-1, 1, -1), (-1, -1, 1), (1, -1, -1)], atol=1e-4)
    with pytest.raises(srpr.SrprError, match="3 objects, and there are only 2 slots"):
        Components(slots=2, width=32, object_size=5.0).segment(image)


def dots(objects, seed):
    images = np.zeros((10, 36, 48, 3), np.uint8)
    for number in range(objects):
        top, left = 12 * (number // 4) + 3, 12 * (number % 4) + 3
        images[:, top : top + 6, left : left + 6] = np.random.default_rng(seed).integers(100, 256, (10, 1, 1, 3))
    return srpr.LabelledScenes(images=images, labels=np.arange(10) % 2)


@pytest.mark.parametrize("encoder", ["components", "local_sa"])
def test_too_few_slots_are_refused_before_any_training(tmp_path, encoder):
    model = {"encoder": encoder, "reasoner": "pair_net", "profile": "smoke", "recipe": {"slots": 4}}
    fuller_later = (srpr.Task("few", dots(3, 0)), srpr.Task("many", dots(5, 1)))
    for benchmark in (fuller_later, "soc"):
        with pytest.raises(srpr.SrprError, match="[56] objects, and there are only 4 slots"):
            srpr.run(srpr.Experiment(**model, benchmark=benchmark), tmp_path / "out")
    with pytest.raises(srpr.SrprError, match=r"srpr.pretrain\(images, slots=5\)"):
        srpr.pretrain(dots(5, 1), slots=4, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_trained_slots_refuse_a_picture_with_more_objects(slots, tmp_path):
    task = srpr.Task("dots", dots(3, 0), dots(3, 1), more_tests={"crowded": dots(9, 2)})
    with pytest.raises(srpr.SrprError, match="9 objects, and there are only 8 slots"):
        srpr.run(srpr.Experiment(encoder=slots, reasoner="pair_net", benchmark=task), tmp_path / "out")
    assert not (tmp_path / "out").exists()

    task = srpr.Task("dots", dots(3, 0), dots(3, 1))
    result = srpr.run(srpr.Experiment(encoder="components", benchmark=task, profile="smoke"), tmp_path)
    assert result.predict(dots(8, 2)).shape == (10,)
    with pytest.raises(srpr.SrprError, match="9 objects, and there are only 8 slots"):
        result.predict(dots(9, 2))


def touching_pairs(pairs, side):
    images = np.zeros((1, 60, 60, 3), np.uint8)
    for number in range(pairs):
        top, left = 3 + 19 * (number // 2), 3 + 30 * (number % 2)
        images[:, top : top + side, left : left + side] = (255, 0, 0)
        images[:, top : top + side, left + side : left + 2 * side] = (0, 255, 0)
    return images


def test_objects_that_touch_count_against_the_slots():
    finder = srpr.pretrained_local("sort_of_clevr")
    assert finder.segment(touching_pairs(4, side=10)).presence.sum() == 8
    for find in (finder.segment, finder.objects):
        with pytest.raises(srpr.SrprError, match="12 objects, and there are only 8 slots"):
            find(touching_pairs(6, side=10))


def test_objects_that_touch_are_counted_before_pretraining(tmp_path):
    apart = touching_pairs(6, side=10) * np.array([1, 0, 0], np.uint8)
    with pytest.raises(srpr.SrprError, match=r"12 objects.*slots=12"):
        srpr.pretrain(np.concatenate([apart, touching_pairs(6, side=10)]), slots=8, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_fuller_scenes_in_one_of_our_tasks_get_slots_of_their_own():
    images = np.pad(dots(12, 0).images, ((0, 0), (6, 6), (0, 0), (0, 0)))
    experiment = srpr.Experiment(encoder="local_sa", reasoner="pair_net", benchmark="loose_same")
    tasks = with_data(experiment.tasks, srpr.LabelledScenes(images=images, labels=np.arange(10) % 2))
    (first,) = resolve.plan(experiment, tasks).stages
    assert first.pretraining.slots == 12 and first.pretraining.data


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"recipe": {"slots": 65}}, "up to 64"),
        ({"recipe": {"slot_width": 4}}, "at least 8"),
        ({"recipe": {"object_size": 1}}, "from 3 to 256"),
        ({"recipe": {"kernel": 5}}, "size `kernel`"),
        ({"bypass": True}, "bypass"),
        ({"attention": "sparsemax"}, "for predinet"),
    ],
)
@pytest.mark.parametrize("encoder", ["local_sa", "components"])
def test_what_does_not_fit_is_refused_at_once(encoder, fields, message):
    with pytest.raises(srpr.SrprError, match=message):
        srpr.Experiment(encoder=encoder, reasoner="pair_net", **fields)
