"""`components`: objects are the connected regions that stand out from the background. It learns nothing."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from srpr.beyond.local.found import Held, ObjectFinder, Outlined
from srpr.beyond.local.frames import Frames
from srpr.beyond.local.looks import Reader
from srpr.beyond.local.seeds import Picture


class Components(ObjectFinder):
    """The regions of an image, read as `local_sa` reads its slots, but through a fixed random map.

    Args:
        slots: How many regions an image may have.
        width: How many numbers an object's looks take.
        object_size: Roughly how wide an object is, in pixels. Looks are read within about that distance of its centre.
    """

    reader: Reader

    def __init__(self, slots: int, width: int, object_size: float) -> None:
        self.reader = Reader(width, key=jax.random.key(0))
        self.slot_shape = (slots, width)
        self.object_size = object_size

    def find(self, picture: Picture, regions: Outlined) -> Held:
        numbers, centres, _, _ = regions
        frames = Frames.around(centres, self.object_size, numbers.shape)
        own_numbers = 1 + np.arange(len(centres))[:, None, None]
        held = (frames.cut(numbers) == own_numbers).astype(jnp.float32)
        pixels = [frames.cut(plane) for plane in picture.colours]
        frames, looks = self.reader(frames, held, pixels, self.object_size)
        return Held(frames, held, looks, held.any((1, 2)))

    def redraw(self, picture: Picture, held: Held) -> Float[Array, "3 height width"]:
        """What the regions hold, on the plain background."""
        kept = held.frames.total(held.pixels, picture.salient.shape) > 0
        return jnp.where(kept, picture.colours, picture.background[:, None, None])
