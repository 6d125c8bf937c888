"""The forms of loss that `srpr.fit` takes, and what it says of the others."""

import jax
import numpy as np
import pytest

import srpr

X = np.random.default_rng(0).normal(size=(20, 2)).astype(np.float32)
Y = X @ np.float32([1, -2])
START = np.zeros(2, np.float32)


def error(weight, x, y):
    return ((x @ weight - y) ** 2).mean()


def fitted(loss, data, **changes):
    return srpr.fit(START, loss, data, steps=50, learning_rate=0.2, **changes)[0]


@pytest.fixture(scope="module")
def from_whole_batches():
    return fitted(lambda weight, batch: error(weight, *batch), (X, Y))


@pytest.mark.parametrize(
    ("loss", "data"),
    [
        (error, (X, Y)),
        (error, {"y": Y, "x": X}),
        (lambda weight, x, y, training: error(weight, x, y) + 0 * training.progress, [X, Y]),
        (lambda weight, x, y, zeros, scale=1.0: scale * error(weight, x, y + zeros), (X, Y, 0 * Y)),
        (lambda weight, data, now: error(weight, data[0], data[1]) + 0 * now.progress, (X, Y)),
    ],
)
def test_every_form_of_a_loss_gives_the_same_weights(loss, data, from_whole_batches):
    np.testing.assert_allclose(from_whole_batches, [1, -2], atol=0.2)
    np.testing.assert_allclose(fitted(loss, data), from_whole_batches, rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "data"),
    [
        (error, X),
        (error, (X, Y, Y)),
        (error, {"inputs": X, "y": Y}),
        (lambda weight: weight.sum(), X),
        (lambda weight, batch: None, X),
        ("mse", (X, Y)),
    ],
)
def test_a_loss_that_does_not_fit_its_batches_is_refused(loss, data, unchecked_shapes):
    with pytest.raises(srpr.SrprError, match="loss"):
        fitted(loss, data)


@pytest.mark.parametrize("seed", [-1, 1.5, "0", None, jax.random.key(0)])
def test_a_bad_seed_is_refused(seed, unchecked_shapes):
    with pytest.raises(srpr.SrprError, match="A seed is a whole number"):
        fitted(error, (X, Y), seed=seed)
