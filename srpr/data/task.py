"""A task: its scenes, generated or given, and what else is known of it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from srpr.data.user_data import Source, Split, TaskScenes, checked_split, read
from srpr.errors import SrprError

SAMPLE_SCENES = 64  # generated scenes that stand for their generator
_LONGEST_NAME = 80


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A family of tasks whose scenes look alike, and so may share one pretrained Slot Attention."""

    name: str
    shape: tuple[int, int]  # of its images
    pretrained_on: str = ""  # the task whose images it learns from. Without one, each task pretrains on its own
    judged_on: tuple[str, ...] = ()  # the tasks on which its slots are scored
    grid_scenes: str | None = None  # if its objects lie on the 3×3 grid, unlabelled scenes that do so too
    unlabelled: str = ""  # the task whose images `local_sa` learns from. They may have another shape


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """Something to learn, in one stage of an experiment. Give it `train` or `generate`.

    Args:
        name: What folders and tables call it.
        train: Scenes, or a path that `srpr.load_scenes` can read.
        test: The same. Without it, about a fifth of `train` is held out.
        generate: A function `(n, seed, split)` that makes scenes. `split` is "train", "validation" or "test".
        easy: A function that marks the scenes which the recipe's `easy_start` favours.
        columns: Groups of questions that each get a column of their own in a table, in place of the whole.
        dataset: The family that it belongs to, if it is one of srpr's.
        answers: How many answers it has, for building a model without its scenes.
        revision: Raise it when its scenes change, which renames the runs that used it.
    """

    name: str
    train: Source | None = None
    test: Source | None = None
    _: KW_ONLY
    generate: Callable[[int, int, str], TaskScenes] | None = None
    easy: Callable[[Any], Bool[np.ndarray, " n"]] | None = None
    columns: tuple[str, ...] = ()
    dataset: Dataset | None = None
    answers: int = 2
    revision: int = 1
    given: Split | None = field(init=False, default=None)  # a user's scenes, read and checked

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isprintable() or not 0 < len(self.name) <= _LONGEST_NAME:
            raise SrprError(f'A task needs a short name first, as in Task("mine", train=scenes), not {self.name!r}.')
        if self.train is None and (self.generate is None or self.test is not None):
            raise SrprError(f"The task {self.name} needs scenes to train on: give it `train`, or else `generate`.")
        if self.train is None:
            return
        train = read(self.train, self.name)
        test = None if self.test is None else read(self.test, self.name)
        if self.generate and not self.is_own:
            wanted = type(self.generate(1, 0, "train"))
            if not isinstance(train, wanted):
                raise SrprError(f"The data for {self.name} must be {wanted.__name__}, not {type(train).__name__}.")
        object.__setattr__(self, "given", checked_split(train, test, self.name))

    def __repr__(self) -> str:
        return f"Task({self.name!r}: {self.given or 'generated scenes'})"

    @property
    def is_own(self) -> bool:
        """Whether a user declared it."""
        return self.dataset is None

    @cached_property
    def sample(self) -> TaskScenes:
        """Some training scenes, which show the shapes of all."""
        return self.given.train if self.given else self._generated(SAMPLE_SCENES, 0, "train")

    @cached_property
    def fingerprint(self) -> str | None:
        """A hash of a user's scenes, so that other data never finds their runs. Our own generators have none."""
        if self.given:
            return self.given.fingerprint()
        if not self.is_own:
            return None
        return Split(self.sample, self._generated(SAMPLE_SCENES, 0, "test")).fingerprint()

    def scenes(self, n: int, n_test: int, seed: int) -> Split:
        """The given scenes, or else `n` new ones to train on. Those that are held out are the same for every seed."""
        if self.given:
            return self.given
        train = self._generated(n, seed, "train")
        split = Split(train, self._generated(n_test, 0, "test"), self._generated(n_test, 0, "validation"))
        return checked_split(train, split.test, self.name, split.validation) if self.is_own else split

    def some_rows(self, among: int, n: int) -> Int[np.ndarray, " n"]:
        """Up to `n` rows that stand for `among` of its scenes. A user's may be sorted by class, so theirs are drawn."""
        if self.given and n < among:
            return np.random.default_rng(0).permutation(among)[:n]
        return np.arange(min(n, among))

    def _generated(self, n: int, seed: int, split: str) -> TaskScenes:
        assert self.generate
        return read(self.generate(n, seed, split), self.name)
