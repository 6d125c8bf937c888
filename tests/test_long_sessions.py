"""One process may compile any number of programs. benchmarks/long_session.py is the long form of these tests."""

import gc
import weakref
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import srpr
from srpr.core import programs
from srpr.core.batching import in_batches
from srpr.core.loop import StableLoss

MAPS = Path("/proc/self/maps")
pytestmark = pytest.mark.skipif(not MAPS.exists(), reason="only Linux lists a process's memory maps")


def maps():
    return len(MAPS.read_text().splitlines())


class Squares(StableLoss):
    def __call__(self, weight, batch, training):
        return ((batch @ weight - 1) ** 2).mean(), {}


def train(width):
    return srpr.fit(np.zeros(width, np.float32), Squares(), np.ones((8, width), np.float32), steps=2)[0]


def evaluate(width):
    return in_batches(jax.nn.softmax, np.ones((3, width), np.float32))


@pytest.mark.parametrize("work", [train, evaluate])
def test_maps_level_off_and_a_forgotten_program_gives_the_same_bits(work, monkeypatch):
    first = work(2)
    jax.clear_caches()
    before = maps()
    work(2)
    work(3)
    of_two = maps() - before
    monkeypatch.setattr(programs, "MOST_KERNELS", 1)
    for width in range(4, 12):
        work(width)
    assert maps() - before < 2 * of_two  # ten programs, if they were all kept
    np.testing.assert_array_equal(work(2), first)


def test_a_few_programs_are_kept():
    traces = []

    def noted(row):
        traces.append(row.shape)
        return row + 1

    jax.clear_caches()
    for width in (2, 3, 2, 3):
        in_batches(noted, np.ones((3, width)))
    assert traces == [(2,), (3,)]


def test_a_plain_loss_and_its_program_are_let_go_after_fit():
    def fit_once():
        def loss(weight, batch):
            return jnp.sum((batch @ weight - 1) ** 2)

        srpr.fit(np.zeros(2, np.float32), loss, np.ones((8, 2), np.float32), steps=2)
        return weakref.ref(loss)

    fit_once()
    gc.collect()
    level = maps()
    losses = [fit_once() for _ in range(5)]
    gc.collect()
    assert not any(loss() for loss in losses)
    assert maps() - level < 100  # each program holds about 80
