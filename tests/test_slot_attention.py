"""The algorithm, its decoders, the measures of a segmentation, and the quality of the shipped weights."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import srpr
from srpr.beyond.analysis.probes import Matched, matched_slots, probe, same_shape_probe
from srpr.core.pretraining import image_batches
from srpr.core.segmentation import all_found, fg_ari, match_by_overlap
from srpr.core.slot_attention import GRU, Pixels, SlotAttention
from srpr.data.tasks import generate
from srpr.experiments.slots import JUDGED_ON, SHIPPED, quality
from srpr.parts.pretraining import untrained_slots
from srpr.settings import PROFILES, pretraining
from srpr.settings.profiles import SHIPPED_SEEDS

KEY, RNG = jax.random.key(0), np.random.default_rng(0)
INPUTS, NOISE = (RNG.normal(size=(n, 32)).astype(np.float32) for n in (25, 6))
bind = eqx.filter_jit(lambda model, inputs, noise: model(inputs, noise)[-1])


def test_slots_follow_their_noise_and_ignore_the_order_of_inputs():
    model, slots, cells = SlotAttention(64, key=KEY), [3, 0, 5, 1, 2, 4], np.arange(25)[::-1]
    plain, shuffled = bind(model, INPUTS, NOISE), bind(model, INPUTS[cells], NOISE[slots])
    np.testing.assert_allclose(shuffled.slots, np.asarray(plain.slots)[slots], atol=1e-4)
    np.testing.assert_allclose(plain.attention.sum(0), 1, atol=1e-5)


def test_the_gru_is_equinoxs():
    ours = GRU(key=KEY)
    weights = (ours.from_input.weight.T, ours.from_state.weight.T, jnp.zeros(96), jnp.zeros(32))
    theirs = eqx.tree_at(
        lambda c: (c.weight_ih, c.weight_hh, c.bias, c.bias_n), eqx.nn.GRUCell(32, 32, key=KEY), weights
    )
    np.testing.assert_allclose(ours(INPUTS[:6], NOISE), jax.vmap(theirs)(INPUTS[:6], NOISE), atol=1e-5)


def test_damping_changes_no_value_and_the_first_slots_still_learn():
    gradient = jax.jit(jax.value_and_grad(lambda model, share: (model(INPUTS, NOISE, share)[-1].slots ** 2).sum()))
    (whole, full), (damped, less) = (gradient(SlotAttention(64, key=KEY), share) for share in (1.0, 0.5))
    assert whole == damped and np.abs(full.log_sigma).min() > 0
    np.testing.assert_allclose(less.mu, full.mu / 4, rtol=1e-3, atol=1e-6)  # damped twice on the way back


def test_the_sprite_loss_pixel_by_pixel():
    decoder, image = (
        untrained_slots(pretraining("cpu", "relations_game", 0)).decoder,
        generate("free", 1, 0, "all").images,
    )
    pixels = Pixels._make(part[0] for part in image_batches(image, 2, RNG, np.ones(1), 1)[2])
    pixels, terms = pixels._replace(colours=pixels.colours[0]), decoder.terms
    logits, colours = map(np.float64, decoder.paste(NOISE, np.arange(36.0), np.arange(36.0)))
    surprise, areas, shared = 0, np.zeros(6), 0
    for y in pixels.rows.astype(int):
        for x in pixels.columns.astype(int):
            odds, colour = np.exp(logits[:, 36 * y + x]), image[0, y, x] / 255
            fits = odds / (1 + odds.sum()) * np.exp(-((colours - colour) ** 2).sum(1) / 2 / terms.colour_noise**2)
            surprise -= 4 * np.log(fits.sum() + terms.outliers if colour.any() else 1 / (1 + odds.sum()))
            shares = colour.any() * fits / (fits.sum() + terms.outliers)
            areas += 4 * shares
            shared += 4 * (np.outer(shares, shares) * (1 - np.eye(6))).sum()
    expected = surprise + terms.slot_cost * np.sqrt(0.25 + areas).sum() + terms.overlap_cost * shared
    assert decoder.loss(NOISE, pixels, jnp.ones(())) == pytest.approx(expected / 100, rel=1e-4)


@pytest.mark.parametrize(
    ("owners", "ari", "found"),
    [
        ([5, 0, 3, 3, 1, 1], 1, True),  # what happens to the background does not count
        ([0, 0, 2, 2, 2, 2], 0, False),  # one slot holds both objects
        ([0, 0, 1, 2, 3, 3], 4 / 7, False),  # one object is cut in half
    ],
)
def test_measures_on_drawn_masks(owners, ari, found):
    truth, masks = np.uint8([[[0, 0, 1, 1, 2, 2]]]), np.eye(6)[owners].T[None, :, None]
    assert fg_ari(truth, masks) == pytest.approx([ari]) and all_found(truth, masks).tolist() == [found]
    assert np.isnan(match_by_overlap(truth, masks)[1][0, 2:]).all()


def test_one_object_scenes():
    truth, masks = np.uint8([[[0, 1, 1]]]), np.eye(6)[[0, 4, 4]].T[None, :, None]
    assert fg_ari(truth, masks) == 1 and match_by_overlap(truth, masks)[0][0, 0] == 4


def test_probes_read_what_is_planted_and_nothing_else():
    def planted():
        shape, colour, x = RNG.integers(4, size=(3, 800))
        slots = np.column_stack([np.eye(4)[shape], x, RNG.normal(size=800)])
        return Matched(slots, {"shape": shape, "colour": colour, "x": x})

    train, test = planted(), planted()
    assert min(probe(train, test, "shape"), probe(train, test, "x"), same_shape_probe(train, test)) > 97
    assert probe(train, test, "colour") < 32
    assert same_shape_probe(*(m._replace(slots=m.slots[:, 4:]) for m in (train, test))) < 56


@pytest.mark.parametrize(("dataset", "side", "cells"), [("relations_game", 36, 5), ("sort_of_clevr", 75, 12)])
def test_segment(dataset, side, cells):
    model, images = srpr.pretrained(dataset), generate(JUDGED_ON[dataset][0], 3, 0, "test").images
    found = model.segment(images)
    assert [part.shape for part in found[:3]] == [(3, 6, 32), (3, 6, side, side), (3, 6, cells, cells)]
    np.testing.assert_allclose(found.masks.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(model.objects(images)[..., :32], found.slots, atol=1e-3)
    assert np.array_equal(model.segment(images[:2]).slots, found.slots[:2])
    for wrong, cause in ((images[0], "shape"), (images / 100, "Scale them")):
        with pytest.raises(srpr.SrprError, match=cause):
            model.segment(wrong)


@pytest.mark.parametrize(
    ("dataset", "task", "least"),
    [
        ("relations_game", "free", 0.90),
        ("relations_game", "column_patterns", 0.85),
        ("relations_game", "row_matching", 0.85),
        ("sort_of_clevr", "sort_of_clevr", 0.90),
    ],
)
def test_shipped_models_find_objects(dataset, task, least):
    assert quality(srpr.pretrained(dataset), generate(task, 500, 9, "test"))["fg_ari"] >= least


def test_shipped_slots_carry_shape():
    def objects(dataset, task, n):
        return [matched_slots(srpr.pretrained(dataset), generate(task, n, 9, split)) for split in ("train", "test")]

    clevr = objects("sort_of_clevr", "sort_of_clevr", 1000)
    assert min(probe(*clevr, "shape"), probe(*clevr, "colour")) >= 90
    assert same_shape_probe(*objects("relations_game", "column_patterns", 1500)) >= 85


@pytest.mark.parametrize("dataset", JUDGED_ON)
def test_the_default_seed_is_the_best_on_validation_scenes(dataset):
    runs = [SHIPPED.at(pretraining("cpu", dataset, seed)) for seed in PROFILES["cpu"].seeds]
    means = [np.mean([run.record["metrics"][f"validation_fg_ari_{t}"] for t in JUDGED_ON[dataset]]) for run in runs]
    assert SHIPPED_SEEDS[dataset] == np.argmax(means)
    assert all((run.folder / "weights.safetensors").stat().st_size < 2**20 for run in runs)


@pytest.mark.parametrize(
    ("objects", "slots", "side"), [(0, 3, 4), (1, 1, 4), (1, 4, 6), (6, 1, 6), (6, 7, 2), (6, 7, 30)]
)
def test_fg_ari_is_scikit_learns_adjusted_rand_index_on_the_objects_pixels(objects, slots, side):
    rng = np.random.default_rng(0)
    truth = rng.integers(objects + 1, size=(10, side, side), dtype=np.uint8)
    masks = rng.random((10, slots, side, side), np.float32)
    owners = masks.argmax(1)
    expected = [adjusted_rand_score(true[true > 0], owner[true > 0]) for true, owner in zip(truth, owners, strict=True)]
    assert fg_ari(truth, masks) == pytest.approx(expected, abs=1e-12)
