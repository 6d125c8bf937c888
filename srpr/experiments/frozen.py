"""`srpr.Frozen`: a user's function from images to objects, which runs once, before training."""

import dis
import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType
from typing import Any

import jax
import numpy as np
from jaxtyping import ArrayLike, Float

from srpr.checks.errors import SrprError
from srpr.core.autoencoder import Images
from srpr.core.layers import coordinates
from srpr.data.user_data import DIGITS, fingerprint_of
from srpr.progress import progress_bar

TRIAL_SCENES = 4
_AT_ONCE = 64  # images
_ROUNDING = 0.02  # of the largest output. Half precision on another batch size may differ by nearly this
_WANTED = "(n, objects, width), or a grid of (n, down, across, width)"


@dataclass(frozen=True, eq=False)
class Frozen:
    """Any frozen network, from any library, as the `encoder` of an `Experiment` or the `backbone` of `pretrain`.

    Args:
        function: Takes a NumPy array of bytes, (n, height, width, 3). It gives (n, objects, width), or a grid of
            (n, down, across, width). Each cell of a grid becomes an object, with its x and y appended.
        name: What folders and tables call it. The default is the function's.
    """

    function: Callable[[Images], ArrayLike]
    name: str = ""

    def __post_init__(self) -> None:
        if not callable(self.function) or not isinstance(self.name, str) or not self.name.isprintable():
            raise SrprError('Frozen takes a function of images, and a name: Frozen(function, name="dinov2").')

    def __str__(self) -> str:
        return self.name or getattr(self.function, "__name__", type(self.function).__name__)

    def objects(self, images: Images) -> Float[np.ndarray, "n objects features"]:
        """What a reasoner reads of each image."""
        return self._in_parts(images, _as_objects)

    def outputs(self, images: Images) -> Float[np.ndarray, "n *objects features"]:
        """What the function gives for each image. A grid stays a grid."""
        return self._in_parts(images, np.asarray)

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

    def fingerprint(self, images: Images) -> str:
        """A hash of the function's code, of the numbers that it holds, and of what it gives for a few of the images."""
        some = images[np.linspace(0, len(images) - 1, TRIAL_SCENES).astype(int)]
        outputs = self.objects(some)
        fewer = self.objects(some[: TRIAL_SCENES // 2])
        again = outputs[: len(fewer)]
        if fewer.shape != again.shape or np.abs(fewer - again).max() > _ROUNDING * np.abs(outputs).max():
            raise SrprError(
                f"{self} gives other outputs for the same image, from one call or batch to the next. Turn off its "
                "dropout and batch statistics, as `model.eval()` does, and pad its output to one shape."
            )
        digest = hashlib.sha256(fingerprint_of([outputs]).encode())
        for content in _contents(self.function, set()):
            digest.update(content)
        return digest.hexdigest()[:DIGITS]


def _as_objects(outputs: Float[np.ndarray, "n *cells width"]) -> Float[np.ndarray, "n objects features"]:
    return outputs if outputs.ndim == 3 else _with_places(outputs)


def _with_places(grid: Float[np.ndarray, "n down across width"]) -> Float[np.ndarray, "n cells width+2"]:
    n, down, across, width = grid.shape
    places = np.broadcast_to(np.asarray(coordinates(down, across), np.float32), (n, down * across, 2))
    return np.concatenate([grid.reshape(n, -1, width), places], axis=-1)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of some code, and of the functions and comprehensions within it."""
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)
        else:
            yield instruction


def _values_read(function: Any, instructions: list[dis.Instruction]) -> list[Any]:
    """The defaults, outer variables and globals of a function, but for those that it changes, such as a counter."""
    changed = {each.argval for each in instructions if each.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    names = [each.argval for each in instructions if each.opname == "LOAD_GLOBAL"]
    values = {name: function.__globals__.get(name) for name in names}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            values[name] = cell.cell_contents
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [*defaults, *(value for name, value in values.items() if name not in changed)]


def _contents(value: Any, seen: set[int]) -> Iterator[bytes]:
    """The code, options and weights that can be reached from a value. A library's own objects stay closed."""
    if isinstance(value, bool | int | float | str | np.generic):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray | jax.Array):
        if isinstance(value.dtype, np.dtype) and not value.dtype.hasobject:
            yield hashlib.sha256(np.asarray(value).tobytes()).digest()
    elif isinstance(value, tuple):
        for item in value:
            yield from _contents(item, seen)
    elif isinstance(value, partial):
        yield from _contents((value.func, value.args, tuple(value.keywords.values())), seen)
    elif inspect.ismethod(value):
        yield from _contents((value.__func__, value.__self__), seen)
    elif inspect.isfunction(value):
        yield from _function_contents(value, seen)
    elif isinstance(value, jax.stages.Wrapped) and hasattr(value, "__wrapped__"):  # a function under `jax.jit`
        yield from _contents(inspect.unwrap(value), seen)
    else:  # of a container or a module, only the weights: the rest may be a record that the function keeps
        weights = [leaf for leaf in jax.tree.leaves(value) if isinstance(leaf, np.ndarray | jax.Array)]
        yield from _contents(tuple(leaf for leaf in weights if jax.numpy.issubdtype(leaf.dtype, np.floating)), seen)


def _function_contents(function: Any, seen: set[int]) -> Iterator[bytes]:
    if id(function) in seen:
        return
    seen.add(id(function))
    instructions = list(_instructions(function.__code__))
    for each in instructions:
        argument = sorted(map(repr, each.argval)) if isinstance(each.argval, frozenset) else each.argval
        yield repr((each.opname, argument)).encode()
    for value in _values_read(function, instructions):
        is_a_librarys = inspect.isfunction(value) and "site-packages" in value.__code__.co_filename
        if not is_a_librarys:
            yield from _contents(value, seen)
