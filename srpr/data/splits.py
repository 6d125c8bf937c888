"""Seeding, and splits that share no scene because a scene's content decides its split."""

import hashlib
import zlib
from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Int, UInt64

from srpr.data.limits import check_size
from srpr.data.scenes import LabelledScenes, Scenes
from srpr.errors import SrprError, check_choice

_PARTS = 10  # a scene's hash puts it in one of these
SPLITS = {"all": range(_PARTS), "train": range(8), "validation": range(8, 9), "test": range(9, 10)}
_CHECKSUM_BYTES = 8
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
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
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


def checksums(scenes: Scenes) -> UInt64[np.ndarray, " n"]:
    """A number for each scene that only its copies share. `np.isin(checksums(test), checksums(train))` finds leaks.

    It has 64 bits, because with 32 two large sets would seem to share a few scenes by chance.

    Args:
        scenes: their images are read, or their slots where they have no images.
    """
    if scenes.panels and len(scenes):  # in another order, they are still the same problem
        return checksums(Scenes(images=scenes.pictures)).reshape(len(scenes), -1).sum(1)
    content = scenes.content
    if scenes.images is None:
        content = content.astype(np.float32) + 0  # adding zero turns -0.0 into 0.0, which has other bytes
    digests = [hashlib.sha256(scene.tobytes()).digest()[:_CHECKSUM_BYTES] for scene in content]
    return np.frombuffer(b"".join(digests), "<u8")


def _classes(scenes: Scenes) -> Int[np.ndarray, " n"]:
    """A number for each pair of a question and its answer. Scenes that ask many questions are all of one class."""
    if not isinstance(scenes, LabelledScenes):
        return np.zeros(len(scenes), int)
    return scenes.tasks.astype(int) * len(scenes.classes) + scenes.labels


def held_out(scenes: Scenes, parts: int = 5) -> Bool[np.ndarray, " n"]:
    """Mark one scene in `parts` of each class, whatever their order. Copies of a scene all fall on the same side.

    Each class has a scene on both sides, unless it has only one, which is not marked.
    """
    distinct, of_scene = np.unique(checksums(scenes), return_inverse=True)  # in the order of their checksums
    classes = np.full(len(distinct), np.iinfo(int).max)
    np.minimum.at(classes, of_scene, _classes(scenes))  # copies may have different labels
    marked = np.zeros(len(distinct), bool)
    for number in np.unique(classes):
        members = np.flatnonzero(classes == number)
        if len(members) > 1:
            marked[members[: max(1, round(len(members) / parts))]] = True
    return marked[of_scene]


def held_out_by_hash(scenes: Scenes) -> Bool[np.ndarray, " n"]:
    """About a fifth of the scenes, whatever their classes. Some stored runs of format 1 were tested on these."""
    sums = np.array([zlib.crc32(scene.tobytes()) for scene in scenes.content])
    return content_hash(sums) % np.uint64(5) == 0


def drawn(scenes: Scenes, n: int, seed: int) -> Int[np.ndarray, " m"]:
    """The rows of up to `n` scenes, with each class in its proportion. A seed's larger draw holds its smaller ones."""
    shuffled = np.random.default_rng(seed).permutation(len(scenes))
    classes = _classes(scenes)[shuffled]
    share_before = np.zeros(len(scenes))  # of each scene's own class
    for number in np.unique(classes):
        members = classes == number
        share_before[members] = np.arange(members.sum()) / members.sum()
    return np.sort(shuffled[np.argsort(share_before, kind="stable")[:n]])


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
