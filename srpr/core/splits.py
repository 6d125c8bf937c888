"""Seeding the generators of Appendix C, and keeping their training, validation and test scenes apart.

A hash of a scene's content decides its split, so no seed can put a test scene among the training scenes.
"""

import zlib
from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Int, UInt64

from srpr.checks.arrays import is_whole
from srpr.checks.errors import SrprError, check_choice
from srpr.checks.limits import check_size

_PARTS = 10  # a scene's hash puts it in one of these
SPLITS = {"all": range(_PARTS), "train": range(8), "validation": range(8, 9), "test": range(9, 10)}
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
_FOLD = np.uint64(29)  # bits, by which the high ones are shifted onto the low ones


def seeded(name: str, n: int, seed: int, split: str, side: int = 1) -> np.random.Generator:
    """Check a generator's arguments, and give it a random stream of its own.

    Args:
        name: the generator's. Each name has its own stream.
        n: how many scenes it is asked for.
        seed: the user's seed.
        split: "train", "validation", "test" or "all".
        side: of its square images, in pixels, so that a request for too many bytes is refused.
    """
    check_choice("split", split, SPLITS)
    for what, value, least in (("n", n, 1), ("seed", seed, 0)):
        if not is_whole(value, least):
            raise SrprError(f"{what} must be a whole number, {least} or more, not {value!r}.")
    check_size(n, side, side)
    return np.random.default_rng([seed, zlib.crc32(f"{name}/{split}".encode())])


def content_hash(content: Int[np.ndarray, "n *rest"]) -> UInt64[np.ndarray, " n"]:
    """A well-mixed hash of each row, the same on every platform."""
    state = np.zeros(len(content), np.uint64)
    for column in content.reshape(len(content), -1).T.astype(np.uint64):
        state = (state ^ column) * _SCRAMBLER + np.uint64(1)
        state ^= state >> _FOLD
    return state


def in_split(content: Int[np.ndarray, "n *rest"], split: str) -> Bool[np.ndarray, " n"]:
    """Which scenes belong to `split`: eight tenths are for training, one for validation, one for test."""
    part = content_hash(content) % np.uint64(_PARTS)
    return np.isin(part, SPLITS[split])


def draw_until(
    n: int,
    draw: Callable[[Int[np.ndarray, " m"]], tuple[Int[np.ndarray, "m *rest"], Bool[np.ndarray, " m"]]],
    split: str,
) -> Int[np.ndarray, "n *rest"]:
    """Redraw each row until it is valid and in `split`. `draw(rows)` gives (content, valid).

    A row keeps its number through the redraws, so whatever was fixed for it, such as its label, stays balanced.
    """
    pending = np.arange(n)
    found, valid = draw(pending)
    pending = pending[~(valid & in_split(found, split))]
    while len(pending):
        found[pending], valid = draw(pending)
        pending = pending[~(valid & in_split(found[pending], split))]
    return found
