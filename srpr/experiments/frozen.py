"""`srpr.Frozen`: a user's function from images to objects, which runs once, before training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from jaxtyping import ArrayLike, Float, Int

from srpr.checks.errors import SrprError
from srpr.core.autoencoder import Images
from srpr.core.layers import coordinates
from srpr.data.user_data import fingerprint_of
from srpr.progress import progress_bar
from srpr.store.encoded import encoded_once

_TRIED = 4  # images
_AT_ONCE = 64  # images
_ROUNDING = 0.02  # of the largest output. Half precision on another batch size may differ by nearly this
_WANTED = "(n, objects, width), or a grid of (n, down, across, width)"


@dataclass(frozen=True, eq=False)
class Frozen:
    """Any frozen network, from any library, as the `encoder` of an `Experiment` or the `backbone` of `pretrain`.

    A run is known by what the function gives for all its scenes, so any edit that changes an output makes a new run.

    Args:
        function: Takes a NumPy array of bytes, (n, height, width, 3). It gives (n, objects, width), or a grid of
            (n, down, across, width). Each cell of a grid becomes an object, with its x and y appended.
        name: What folders and tables call it. The default is the function's.
        version: With one, its outputs are kept on disk for later runs and other processes. Change it whenever you
            change the function. Without one, each call of `srpr.run` or `srpr.pretrain` works them out again.
    """

    function: Callable[[Images], ArrayLike]
    name: str = ""
    version: str | int | None = None

    def __post_init__(self) -> None:
        has_labels = isinstance(self.name, str) and isinstance(self.version, str | int | None)
        if not callable(self.function) or not has_labels or not self.name.isprintable():
            raise SrprError('Frozen takes a function of images, as in Frozen(function, name="dinov2", version="1").')

    def __str__(self) -> str:
        return self.name or getattr(self.function, "__name__", type(self.function).__name__)

    def objects(self, images: Images) -> Float[np.ndarray, "n objects features"]:
        """What a reasoner reads of each image."""
        return self._in_parts(images, self.as_objects)

    def outputs(self, images: Images) -> Float[np.ndarray, "n *objects features"]:
        """What the function gives for each image. A grid stays a grid."""
        return self._in_parts(images, np.asarray)

    @staticmethod
    def as_objects(outputs: Float[np.ndarray, "n *cells width"]) -> Float[np.ndarray, "n objects features"]:
        """The cells of a grid in a row, each with its x and y. Objects stay as they are."""
        if outputs.ndim == 3:
            return outputs
        n, down, across, width = outputs.shape
        places = np.broadcast_to(np.asarray(coordinates(down, across), np.float32), (n, down * across, 2))
        return np.concatenate([outputs.reshape(n, -1, width), places], axis=-1)

    def read_once(self, read: Callable[[Images], np.ndarray], images: Images) -> np.ndarray:
        """`read(images)`, which is `objects` or `outputs`, after a trial on a few. Under a version, it is kept."""
        some = images[spread_rows(len(images), _TRIED)]
        tried = read(some)
        again = read(some[: _TRIED // 2])
        before = tried[: len(again)]
        if again.shape != before.shape or np.abs(again - before).max() > _ROUNDING * np.abs(tried).max():
            raise SrprError(
                f"{self} gives other outputs for the same image, from one call or batch to the next. Turn off its "
                "dropout and batch statistics, as `model.eval()` does, and pad its output to one shape."
            )
        if self.version in (None, ""):
            return read(images)
        return encoded_once(partial(read, images), None, (str(self), self.version, fingerprint_of([images, tried])))

    def _in_parts(self, images: Images, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        first = finish(self._checked(images[:_AT_ONCE]))
        if len(images) <= _AT_ONCE:
            return first
        objects = np.empty((len(images), *first.shape[1:]), np.float32)
        objects[:_AT_ONCE] = first
        with progress_bar(str(self), len(images), "image", _AT_ONCE) as bar:
            for start in range(_AT_ONCE, len(images), _AT_ONCE):
                found = finish(self._checked(images[start : start + _AT_ONCE]))
                if found.shape[1:] != first.shape[1:]:
                    shapes = f"{first.shape[1:]} for some images, and {found.shape[1:]} for others"
                    raise SrprError(f"{self} gives the shape {shapes}. Pad its output with rows of zeros.")
                objects[start : start + _AT_ONCE] = found
                bar.update(len(found))
        return objects

    def _checked(self, images: Images) -> Float[np.ndarray, "n *objects features"]:
        try:
            outputs = np.array(self.function(images.copy()), np.float32)
        except Exception as error:  # whatever the user's code raises
            raise SrprError(
                f"{self} failed on images of shape {images.shape} with {type(error).__name__}: {error}. "
                f"It is given bytes, and must give an array of {_WANTED}."
            ) from error
        if outputs.ndim not in (3, 4) or len(outputs) != len(images) or not outputs.size:
            raise SrprError(f"{self} must give {_WANTED}, but for {len(images)} images its shape is {outputs.shape}.")
        if not np.isfinite(outputs).all():
            raise SrprError(f"{self} gave a NaN or an infinity, which nothing can learn from. Mend the function.")
        return outputs


def spread_rows(n: int, most: int) -> Int[np.ndarray, " few"]:
    """Up to `most` of `n` rows, from the first to the last."""
    return np.linspace(0, n - 1, min(n, most)).astype(int)
