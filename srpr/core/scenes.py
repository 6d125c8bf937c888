"""Scenes: the images of a dataset (Appendix C), with their labels and the truth about their objects."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from srpr.checks.arrays import as_array, as_numbers, check_length, check_whole, listed
from srpr.checks.errors import SrprError, check_choice
from srpr.checks.labels import as_classes, as_labels, as_names, renumbered
from srpr.checks.limits import MAX_TASKS, check_count
from srpr.checks.pixels import as_images, has_panels, shows_background
from srpr.checks.preprocessing import Preprocessing
from srpr.core.quiz import Quiz

SPLIT_NAMES = ("train", "validation", "test")
MAX_OBJECTS = 6  # in a generated scene. A user's may hold more
_MASK_VALUES = 256  # a mask is bytes: the background, and up to 255 objects
_PAINTED_AT_ONCE = 256  # scenes, because an index takes eight bytes a pixel
_NOT_GIVEN: Any = None  # the default of a field whose readers may take it for an array


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Scenes:
    """Images and, where it is known, the truth about the objects in them.

    Each field may be an array of any library, a list or a Series. It becomes a checked NumPy array here, once.
    Object k is the pixels where `masks == k`, row k - 1 of `slots`, and column k - 1 of each factor.
    The rows of absent objects are zero, and come last.

    Args:
        images: an array or Pillow images: grey, RGB or RGBA. With five axes, the second counts each scene's panels.
            None where `slots` alone describe the scenes.
        masks: each pixel's object, or 0 for the background.
        slots: a vector for each object.
        factors: by name, a number for each object, for probes to read.
        files: the path that each scene was read from.
        splits: "train", "validation" or "test" for each scene, where its file or folder says so. A Task keeps to it.
        preprocessing: how `load_scenes` read them. A model that is trained on them reads new pictures alike.
    """

    images: UInt8[np.ndarray, "n *panels height width 3"] = _NOT_GIVEN
    masks: UInt8[np.ndarray, "n height width"] | None = None
    slots: Float[np.ndarray, "n objects features"] | None = None
    factors: dict[str, Float[np.ndarray, "n objects"]] | None = None
    files: np.ndarray | None = None  # (n,), of Path
    splits: np.ndarray | None = None  # (n,), of str
    preprocessing: Preprocessing | None = None

    def __post_init__(self) -> None:
        if self.images is None and self.slots is None:
            raise SrprError("Scenes need images, or slots that describe their objects.")
        if self.images is not None:
            given = listed(self.images)
            self._set(images=as_images(given))
            if self.preprocessing is None and shows_background(given):
                self._set(preprocessing=Preprocessing(has_background=True))  # so that new pictures lie on black too
        if self.panels and not (self.masks is None and self.slots is None):
            raise SrprError("Scenes with panels take neither masks nor slots. Leave them out.")
        if self.slots is not None:
            slots = as_numbers("slots", self.slots, ("n", "objects", "features"))
            self._set(slots=slots)
            check_count(len(slots))
            check_length("slots", slots, len(self))
        if self.masks is not None:
            self._set(masks=self._checked_masks(as_array("masks", self.masks)))
        if self.factors is not None:
            self._set(factors={name: self._checked_factor(name, values) for name, values in self.factors.items()})
        if self.files is not None:
            files = np.array([Path(file) for file in self.files], object)
            check_length("files", files, len(self))
            self._set(files=files)
        if self.splits is not None:
            self._set(splits=self._checked_splits(as_array("splits", self.splits).astype(str)))

    def _set(self, **values: Any) -> None:
        """Store fields while the scenes are being made. After that they are frozen."""
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _checked_masks(self, masks: np.ndarray) -> UInt8[np.ndarray, "n height width"]:
        if self.images is None:
            raise SrprError("These scenes have masks, but no images.")
        if masks.shape != self.images.shape[:3]:
            raise SrprError(f"The masks must have the images' shape, {self.images.shape[:3]}, not {masks.shape}.")
        if masks.dtype != np.uint8:
            check_whole("masks", masks, _MASK_VALUES)
        return masks.astype(np.uint8, copy=False)

    def _checked_factor(self, name: str, values: np.ndarray) -> Float[np.ndarray, "n objects"]:
        factor = as_numbers(f"factors {name!r}", values, ("n", "objects"))
        check_length(f"factors {name!r}", factor, len(self))
        return factor

    def _checked_splits(self, splits: np.ndarray) -> np.ndarray:
        check_length("splits", splits, len(self))
        for name in np.unique(splits).tolist():
            check_choice("split", name, SPLIT_NAMES)
        return splits

    @property
    def panels(self) -> int | None:
        """How many panels each scene has, or None where a scene is one picture."""
        return self.content.shape[1] if has_panels(self.content) else None

    @property
    def pictures(self) -> UInt8[np.ndarray, "pictures height width 3"]:
        """The images in one row. Where scenes have panels, those of the first come first."""
        return self.images.reshape(-1, *self.images.shape[2:]) if self.panels else self.images

    def split(self, name: str) -> Self:
        """The scenes that their file or folder puts in one split. There may be none.

        Args:
            name: "train", "validation" or "test".
        """
        check_choice("split", name, SPLIT_NAMES)
        if self.splits is None:
            raise SrprError("These scenes came with no split of their own. A Task holds some out for you.")
        part = self[self.splits == name]
        part._set(splits=None)
        return part

    @property
    def content(self) -> UInt8[np.ndarray, "n *panels height width 3"] | Float[np.ndarray, "n objects features"]:
        """What makes a scene the one that it is: its image, or its slots where there are no images."""
        if self.images is None and self.slots is not None:
            return self.slots
        return self.images

    def __len__(self) -> int:
        return len(self.content)

    def __repr__(self) -> str:
        first, second = self.content.shape[-2:] if self.images is None else self.images.shape[-3:-1]
        each = f"{first} vectors of {second} numbers" if self.images is None else f"{first}×{second}"
        if self.panels:
            each = f"{self.panels} panels of {each}"
        return f"{type(self).__name__}({len(self):,} scenes of {each})"

    def __getitem__(self, rows: slice | Int[np.ndarray, " m"] | Bool[np.ndarray, " n"]) -> Self:
        """The same kind of dataset, cut down to some of its scenes. Nothing is checked again."""
        if not isinstance(rows, slice):
            rows = np.asarray(rows) if np.size(rows) else np.zeros(0, int)
            if rows.ndim != 1:
                raise TypeError("Select scenes with a slice or an array: data[i : i + 1], or data.images[i].")
        cut = copy(self)
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                cut._set(**{field.name: value[rows]})
            elif isinstance(value, dict):
                cut._set(**{field.name: {name: factor[rows] for name, factor in value.items()}})
        return cut


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LabelledScenes(Scenes):
    """Scenes with one question each, whose answer is one of some classes. The other arguments are those of `Scenes`.

    Args:
        labels: words, whole numbers, booleans or one-hot rows. They are stored as numbers into `classes`.
            Where the scenes have panels, a label is the number of the right one, from 0.
        tasks: which question each scene asks, as a number. Without it, they all ask question 0.
        classes: the names of the classes. Without it, words are sorted, and numbers are their own names.
    """

    labels: Int[np.ndarray, " n"]
    tasks: Int[np.ndarray, " n"] = _NOT_GIVEN
    classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        n = len(self)
        if self.panels:
            labels = as_classes(f"labels of scenes with {self.panels} panels", self.labels, n, self.panels)
            classes = as_names(range(self.panels))
        else:
            labels, classes = as_labels(self.labels, n, self.classes)
        tasks = np.zeros(n, int) if self.tasks is None else as_classes("tasks", self.tasks, n, MAX_TASKS)
        self._set(labels=labels, tasks=tasks, classes=classes)

    def quiz(self, width: int | None = None) -> Quiz:
        """Each scene's one question, which is its task as a one-hot row, and its answer.

        Args:
            width: how many tasks the model knows. The default is as many as these scenes ask.
        """
        asked = int(self.tasks.max()) + 1
        if width and asked > width:
            raise SrprError(f"These scenes ask {asked} different tasks, but the model knows {width}.")
        questions = np.eye(width or asked, dtype=np.float32)[self.tasks, None]
        return Quiz(questions, self.labels[:, None].astype(np.int32), self.classes, self.tasks[:, None], {})

    def with_classes(self, names: Iterable[str]) -> Self:
        """The same scenes, with their labels as numbers into other names, such as those of the training scenes.

        Args:
            names: must hold the name of each class that a scene here belongs to.
        """
        classes = as_names(names)
        if self.panels and classes != self.classes:
            raise SrprError("The labels of scenes with panels are the panels' numbers, and take no other names.")
        changed = copy(self)
        changed._set(labels=renumbered(self.labels, self.classes, classes), classes=classes)
        return changed


def to_unit_range(values: Float[np.ndarray, "*shape"], top: float) -> Float[np.ndarray, "*shape"]:
    """Map 0..top to -1..1."""
    return values.astype(np.float32) * np.float32(2 / top) - 1


def paint(
    masks: UInt8[np.ndarray, "n height width"], colours: UInt8[np.ndarray, "n objects 3"]
) -> UInt8[np.ndarray, "n height width 3"]:
    """Fill each object's pixels with its colour, on black."""
    palettes = np.pad(colours, ((0, 0), (1, 0), (0, 0)))
    images = np.empty((*masks.shape, 3), np.uint8)
    for start in range(0, len(masks), _PAINTED_AT_ONCE):
        piece = slice(start, start + _PAINTED_AT_ONCE)
        offsets = palettes.shape[1] * np.arange(len(masks[piece]))[:, None, None]
        palettes[piece].reshape(-1, 3).take(masks[piece] + offsets, axis=0, out=images[piece], mode="clip")
    return images


def stamp(
    side: int,
    sprites: Bool[np.ndarray, "kinds box box"],
    kinds: Int[np.ndarray, "n objects"],
    corners: Int[np.ndarray, "n objects 2"],
) -> UInt8[np.ndarray, "n side side"]:
    """Masks with each object's sprite at its top-left (x, y) corner. A kind of -1 is no object."""
    masks = np.zeros((len(kinds), side, side), np.uint8)
    starts = (np.arange(len(kinds))[:, None] * side + corners[..., 1]) * side + corners[..., 0]
    for kind, sprite in enumerate(sprites):
        scene, index = np.nonzero(kinds == kind)
        y, x = np.nonzero(sprite)
        masks.reshape(-1)[starts[scene, index, None] + y * side + x] = index[:, None] + 1
    return masks
