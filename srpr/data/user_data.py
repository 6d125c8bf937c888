"""A user's scenes: read, split, checked and fingerprinted before any training."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Int

from srpr.checks.arrays import listed
from srpr.checks.errors import SrprError
from srpr.checks.preprocessing import Preprocessing
from srpr.core.clevr_scenes import SortOfClevr
from srpr.core.scenes import LabelledScenes, Scenes
from srpr.data.loaders import needs_reading, read_scenes
from srpr.data.splits import checksums, drawn, held_out, held_out_by_hash

TaskScenes = LabelledScenes | SortOfClevr
Source = TaskScenes | str | PathLike[str]
DIGITS = 16  # of a fingerprint
_VALIDATION_PARTS = 10  # one training scene in this many, where the recipe needs some


def fingerprint_of(arrays: Iterable[np.ndarray | None]) -> str:
    """A hash of the shape and the bytes of each array that is there."""
    digest = hashlib.sha256()
    for array in arrays:
        if array is not None:
            digest.update(repr(array.shape).encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:DIGITS]


def _arrays(scenes: TaskScenes) -> list[np.ndarray | None]:
    """All that a model could read of some scenes."""
    quiz = scenes.quiz()
    return [scenes.images, scenes.slots, quiz.questions, quiz.answers]


@dataclass(frozen=True, eq=False)
class Split:
    """One stage's scenes. `copies` counts those that were left out of training, because they are also held out."""

    train: TaskScenes
    test: TaskScenes
    validation: TaskScenes | None = None
    more_tests: dict[str, TaskScenes] = field(default_factory=dict)
    copies: int = 0
    is_test: Bool[np.ndarray, " n"] | None = None  # if one set was split in two, where each of its scenes went

    def __str__(self) -> str:
        left_out = f"; {self.copies:,} copies of held-out scenes are left out of training" if self.copies else ""
        return f"{len(self.train):,} scenes to train on, and {len(self.test):,} to test{left_out}"

    @property
    def tests(self) -> list[TaskScenes]:
        """Every set of test scenes."""
        return [self.test, *self.more_tests.values()]

    @property
    def held_out(self) -> dict[str, TaskScenes]:
        """What a model is scored on, by the prefix of the metrics: "" is the test set."""
        validation = {"validation_": self.validation} if self.validation else {}
        return validation | {"": self.test} | {f"{name}_": scenes for name, scenes in self.more_tests.items()}

    @cached_property
    def short_fingerprint(self) -> str:
        """A hash of the training and test scenes alone. Some stored runs of format 1 record this one."""
        return fingerprint_of([*_arrays(self.train), *_arrays(self.test)])

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every array of every set, and of the names of the sets, the classes and the factors."""
        names: list[Any] = [self.short_fingerprint, self.train.quiz().answer_names]
        arrays = []
        for prefix, scenes in ({"train_": self.train} | self.held_out).items():
            factors = scenes.factors or {}
            names += [prefix, *factors]
            arrays += [scenes.masks, *factors.values()]
            if prefix not in ("train_", ""):
                arrays += _arrays(scenes)
        return fingerprint_of([np.frombuffer(repr(names).encode(), np.uint8), *arrays])

    def with_validation(self) -> Self:
        """The same, with a tenth of each class of the training scenes set aside."""
        aside = held_out(self.train, _VALIDATION_PARTS)
        if not aside.any():
            raise SrprError("There are too few training scenes to set some aside for the recipe's `plateau`.")
        return replace(self, train=owned(self.train, ~aside), validation=owned(self.train, aside))

    def at_most(self, n: int, n_test: int, seed: int) -> Self:
        """The same, with no more scenes than these. The test scenes are the same for every seed."""
        split = self
        if n < len(self.train):
            split = replace(split, train=owned(self.train, drawn(self.train, n, seed)))
        if n_test < len(self.test):
            split = replace(split, test=owned(self.test, drawn(self.test, n_test, 0)))
        return split

    def by_hash(self) -> "Split | None":
        """The same set, split as it was for the stored runs that record a `short_fingerprint`."""
        if self.is_test is None or len(self.is_test) != len(self.train) + len(self.test):
            return None
        whole = _joined(self.train, self.test)[np.argsort(np.argsort(self.is_test, kind="stable"))]
        is_test = held_out_by_hash(whole)
        return Split(owned(whole, ~is_test), owned(whole, is_test)) if 0 < is_test.sum() < len(whole) else None

    def check(self, task: str) -> None:
        """Refuse scenes that cannot be learned, or whose score would not measure what was learned."""
        if not len(self.train):
            raise SrprError(f"Every training scene for {task} is also a held-out scene. Test on other scenes.")
        trained = self.train.quiz()
        if len(np.unique(trained.answers)) < 2:
            if self.train.panels:
                raise SrprError(
                    f"The right panel in {task} is always number {trained.answers[0, 0]}, so a blind guess is always "
                    "right. Shuffle each scene's panels, as load_scenes(path, panels=, answer=) does."
                )
            raise SrprError(f"The training scenes for {task} are all of one class, so there is nothing to learn.")
        if not isinstance(self.train, LabelledScenes):
            return
        for tested in (scenes.quiz() for scenes in self.tests):
            unasked = np.setdiff1d(tested.kinds, trained.kinds)
            if len(unasked):
                raise SrprError(
                    f"The test scenes for {task} ask a task that no training scene asks: number {unasked[0]}."
                )
            untrained = np.setdiff1d(tested.answers, trained.answers)
            if len(untrained) and not self.train.panels:  # one network scores every panel
                raise SrprError(
                    f"The class {trained.answer_names[untrained[0]]!r} of {task} is tested, but none of the "
                    f"{len(self.train):,} training scenes has it. Train on every class, or leave `test` out, and "
                    "each class is split for you."
                )


def preprocessing_like(scenes: Scenes, keeps_scale: bool = False) -> Preprocessing | None:
    """How to read more pictures like those of some scenes, if they have pictures."""
    return None if scenes.images is None else (scenes.preprocessing or Preprocessing()).like(scenes.images, keeps_scale)


def read(source: Any, task: str, like: TaskScenes | None = None) -> TaskScenes:
    """Scenes that ask questions. Pictures that are yet to be read are read `like` some others, if those are given."""
    scenes = listed(source)
    how = (preprocessing_like(like, keeps_scale=True) if like else None) or Preprocessing()
    if needs_reading(scenes):
        scenes = read_scenes(scenes, how)
    elif isinstance(scenes, Scenes):
        how.check_background(scenes.preprocessing)
    if type(scenes) is Scenes:
        raise SrprError(f"The scenes for {task} have no labels. Put each class in a folder, or list them in a CSV.")
    if not isinstance(scenes, TaskScenes):
        raise SrprError(
            f"The data for {task} must be LabelledScenes, SortOfClevr or a path, not {type(source).__name__}."
        )
    if not len(scenes):
        raise SrprError(f"The data for {task} has no scenes.")
    return scenes


def owned(scenes: TaskScenes, rows: Bool[np.ndarray, " n"] | Int[np.ndarray, " m"] | None = None) -> TaskScenes:
    """A read-only copy of the scenes, or of some of their rows."""
    kept = scenes[np.arange(len(scenes)) if rows is None else rows]
    values = [getattr(kept, each.name) for each in fields(kept)]
    for value in [*values, *(kept.factors or {}).values()]:
        if isinstance(value, np.ndarray):
            value.setflags(write=False)
    return kept


def _joined(first: TaskScenes, second: TaskScenes) -> TaskScenes:
    arrays = [each.name for each in fields(first) if isinstance(getattr(first, each.name), np.ndarray)]
    joined = {name: np.concatenate([getattr(first, name), getattr(second, name)]) for name in arrays}
    if first.factors and second.factors:
        factors = {name: np.concatenate([values, second.factors[name]]) for name, values in first.factors.items()}
        return replace(first, factors=factors, **joined)
    return replace(first, **joined)


def _without_copies(scenes: TaskScenes, others: Sequence[TaskScenes]) -> TaskScenes:
    """Two scenes are copies if they have the same image. Where one has no image, their slots are compared."""
    by_image = [other for other in others if scenes.images is not None and other.images is not None]
    is_copy = _is_among(scenes, by_image)
    by_slots = [Scenes(slots=other.slots) for other in others if other not in by_image and other.slots is not None]
    if by_slots and scenes.slots is not None:
        is_copy |= _is_among(Scenes(slots=scenes.slots), by_slots)
    return owned(scenes, ~is_copy) if is_copy.any() else scenes


def _is_among(scenes: Scenes, others: Sequence[Scenes]) -> Bool[np.ndarray, " n"]:
    if not others:
        return np.zeros(len(scenes), bool)
    return np.isin(checksums(scenes), np.concatenate([checksums(other) for other in others]))


def kept_apart(splits: Sequence[Split]) -> list[Split]:
    """The splits, with no test scene of any in any validation, and no held-out scene of any in any training."""
    tests = [scenes for split in splits for scenes in split.tests]
    validations = [split.validation and _without_copies(split.validation, tests) for split in splits]
    every_held_out = [*tests, *filter(None, validations)]
    found = []
    for split, validation in zip(splits, validations, strict=True):
        train = _without_copies(split.train, every_held_out)
        if train is not split.train or validation is not split.validation:
            copies = split.copies + len(split.train) - len(train)
            split = replace(split, train=train, validation=validation or None, copies=copies)
        found.append(split)
    return found


def _as_their_files_split_them(
    task: str, train: TaskScenes, test: TaskScenes | None
) -> tuple[TaskScenes, TaskScenes | None, TaskScenes | None]:
    """The training, test and validation scenes. A file with no test rows is tested on its validation rows."""
    if test is not None:
        test = _test_rows(task, test)
    if train.splits is None:
        return train, test, None
    training_rows, validation_rows, test_rows = (train.split(name) for name in ("train", "validation", "test"))
    if not training_rows:
        raise SrprError(f'None of the scenes given as `train` for {task} is in its file\'s "train" split.')
    if test and test_rows:
        raise SrprError(
            f"The scenes for {task} have a test split of their own, and `test` is given too. Leave it out, or pass "
            'scenes.split("train") as `train`.'
        )
    if test or test_rows:
        return training_rows, test or test_rows, validation_rows or None
    return training_rows, validation_rows or None, None


def _test_rows(task: str, scenes: TaskScenes) -> TaskScenes:
    if scenes.splits is None:
        return scenes
    rows = scenes.split("test") or scenes.split("validation")
    if not rows:
        raise SrprError(f'The test scenes for {task} are all in their file\'s "train" split. Test on other scenes.')
    return rows


def _in_the_terms_of(train: TaskScenes, scenes: TaskScenes, task: str) -> TaskScenes:
    """A copy of some held-out scenes, with the training scenes' numbers for the classes."""
    if type(scenes) is not type(train):
        raise SrprError(f"The training scenes for {task} are {type(train).__name__}, and so must the test scenes be.")
    if scenes.panels != train.panels:
        counts = f"{train.panels or 'no'} panels, and some held-out scenes have {scenes.panels or 'none'}"
        raise SrprError(f"The training scenes for {task} have {counts}.")
    if isinstance(train, LabelledScenes) and isinstance(scenes, LabelledScenes):
        return owned(scenes.with_classes(train.classes))
    return owned(scenes)


def _check_shapes(train: TaskScenes, test: TaskScenes, task: str) -> None:
    for name in ("images", "slots"):
        first = getattr(train, name)
        second = getattr(test, name)
        if first is not None and second is not None and first.shape[1:] != second.shape[1:]:
            shapes = f"{first.shape[1:]} in training, but {second.shape[1:]} in the test scenes"
            raise SrprError(f"The {name} for {task} have the shape {shapes}.")


def split_of(
    task: str,
    train: TaskScenes,
    test: TaskScenes | None,
    validation: TaskScenes | None = None,
    more_tests: Mapping[str, Any] | None = None,
) -> Split:
    """Read-only scenes that can be learned and scored. Without `test`, a fifth of each class is held out."""
    train, test, validation_rows = _as_their_files_split_them(task, train, test)
    validation = validation or validation_rows
    is_test = np.zeros(len(train), bool)
    if test is None:
        is_test = held_out(train)
        if not is_test.any():
            raise SrprError(f"The data for {task} has too few different scenes to hold a fifth out.")
        test = train[is_test]
    _check_shapes(train, test, task)

    more = {name: _test_rows(task, scenes) for name, scenes in (more_tests or {}).items()}
    whole = Split(
        train=owned(train, ~is_test),
        test=_in_the_terms_of(train, test, task),
        validation=validation and _in_the_terms_of(train, validation, task),
        more_tests={name: _in_the_terms_of(train, scenes, task) for name, scenes in more.items()},
        is_test=is_test if is_test.any() else None,
    )
    (split,) = kept_apart([whole])
    split.check(task)
    return split
