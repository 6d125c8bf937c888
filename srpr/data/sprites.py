"""Scenes after the description of Multi-dSprites (Kabra et al., 2019): flat shapes that overlap, on a grey."""

import cv2
import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.core.scenes import LabelledScenes, paint
from srpr.core.splits import draw_until, seeded
from srpr.data.task import Dataset, Task

SIDE = 64
_FEWEST = 2
_MOST = 5
_MARGIN = 16  # pixels between a sprite's centre and the edge
_SCALES = np.linspace(0.5, 1, 6)
_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_LEVELS = 256  # of a colour's channel
_FRACTION_BITS = 4  # OpenCV takes corners in sixteenths of a pixel


def _outlines() -> list[Float[np.ndarray, "corners 2"]]:
    """A square, an ellipse and a heart at their largest, in pixels from their centres."""
    t = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    square = 11.0 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    ellipse = np.stack([15 * np.cos(t), 8 * np.sin(t)], axis=1)
    heart_y = -13 * np.cos(t) + 5 * np.cos(2 * t) + 2 * np.cos(3 * t) + np.cos(4 * t)
    heart = 0.75 * np.stack([16 * np.sin(t) ** 3, heart_y], axis=1)
    return [square, ellipse, heart]


def _turned(outline: Float[np.ndarray, "corners 2"], angle: float) -> Float[np.ndarray, "corners 2"]:
    return outline @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def sprites(n: int = 1000, seed: int = 0, split: str = "test") -> LabelledScenes:
    """Generate unlabelled 64×64 scenes of two to five squares, ellipses and hearts, with their masks.

    Each sprite has any colour, size and angle. A later one covers an earlier one, and may hide it wholly.

    Args:
        n: How many scenes.
        seed: Decides which.
        split: "train", "validation", "test" or "all". The first three share no scene, whatever the seed.
            srpr's runs never train on the default's.
    """
    rng = seeded("sprites", n, seed, split, side=SIDE)
    outlines = _outlines()
    positions = SIDE - 2 * _MARGIN
    choices = [positions, positions, len(outlines), len(_SCALES), len(_ANGLES), _LEVELS, _LEVELS, _LEVELS]

    def draw(rows: Int[np.ndarray, " m"]) -> tuple[Int[np.ndarray, "m 5 8"], Bool[np.ndarray, " m"]]:
        shown = np.arange(_MOST) < rng.integers(_FEWEST, _MOST, (len(rows), 1), endpoint=True)
        drawn = rng.integers(choices, size=(len(rows), _MOST, len(choices)))
        return np.where(shown[..., None], drawn, -1), np.ones(len(rows), bool)

    content = draw_until(n, draw, split)
    masks = np.zeros((n, SIDE, SIDE), np.uint8)
    for scene, sprite in np.argwhere(content[..., 0] >= 0):
        x, y, shape, scale, angle = content[scene, sprite, :5]
        corners = _SCALES[scale] * _turned(outlines[shape], float(_ANGLES[angle])) + (x + _MARGIN, y + _MARGIN)
        fine = np.rint(corners * 2**_FRACTION_BITS).astype(np.int32)
        cv2.fillPoly(masks[scene], [fine], (int(sprite) + 1,), shift=_FRACTION_BITS)
    images = paint(masks, content[..., 5:].astype(np.uint8))
    greys = rng.integers(_LEVELS, size=(n, 1, 1, 1), dtype=np.uint8)
    np.copyto(images, greys, where=masks[..., None] == 0)
    return LabelledScenes(images=images, masks=masks, labels=np.zeros(n, int))


_DATASET = Dataset(name="sprites", shape=(SIDE, SIDE), unlabelled="sprites")
SPRITES_TASKS = (Task("sprites", generate=sprites, dataset=_DATASET, answers=1),)
