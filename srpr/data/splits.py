"""Telling a user's scenes apart, and holding some of them out."""

import hashlib
import zlib

import numpy as np
from jaxtyping import Bool, Int, UInt64

from srpr.core.scenes import LabelledScenes, Scenes
from srpr.core.splits import content_hash

_CHECKSUM_BYTES = 8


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
