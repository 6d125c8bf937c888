"""Stage 1 cuts a CNN's patches with NumPy, which changes nothing but the time."""

from functools import partial

import jax
import numpy as np
import pytest

import srpr
from srpr.core.convolution import cut_patches, patches
from srpr.core.curriculum import example_batches, first_stage, with_patches_cut
from srpr.core.loss import AnswerLoss, Examples
from srpr.core.schedule import Schedule
from srpr.models import CNNEncoder, Network, PrediNet, SlotScores, TaskMLP

SCHEDULE = Schedule(steps=5, batch_size=8, learning_rate=3e-3, warmup=1, optimiser="adam")


def network_for(side):
    key = jax.random.key(0)
    reasoner = PrediNet(SlotScores(34, 4, 4, key=key), 34, 8, key=key)
    return Network(CNNEncoder(side, key=key), reasoner, TaskMLP(24, 1, (8, 2), key=key))


@pytest.fixture(scope="module")
def data():
    scenes = srpr.relations_game("between_columns", 40, split="train")
    return Examples.of(scenes, scenes.images)


@pytest.mark.parametrize(("shape", "kernel", "stride"), [((36, 36), 12, 6), ((23, 40), 5, 3), ((9, 7), 7, 1)])
def test_both_ways_cut_the_same_patches(shape, kernel, stride):
    images = np.random.default_rng(0).integers(256, size=(2, 3, *shape, 3), dtype=np.uint8)
    cut = cut_patches(images, kernel, stride)
    np.testing.assert_array_equal(cut[1, 2], jax.jit(patches, static_argnums=(1, 2))(images[1, 2], kernel, stride))


def test_they_train_to_the_same_weights_and_a_custom_loss_still_gets_images(data):
    def custom_loss(model, batch, training):
        assert batch.inputs.shape == (8, 36, 36, 3)
        return AnswerLoss()(model, batch, training)

    on_patches, _ = first_stage(network_for(36), data, SCHEDULE)
    on_images, _ = first_stage(network_for(36), data, SCHEDULE, loss=custom_loss)
    jax.tree.map(np.testing.assert_array_equal, on_patches, on_images)


def test_only_batches_that_stay_small_are_cut(data):
    batches = partial(example_batches, data)
    drawn = with_patches_cut(batches, network_for(36), 64)(np.random.default_rng(0), np.zeros(2), 64)
    assert drawn.inputs.shape == (2, 64, 25, 432)
    assert with_patches_cut(batches, network_for(256), 64) is batches


def test_patches_start_at_a_multiple_of_64_bytes_which_jax_reads_in_place():
    for scenes in range(1, 9):
        assert cut_patches(np.ones((scenes, 36, 36, 3), np.uint8)).ctypes.data % 64 == 0
