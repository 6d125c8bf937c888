"""A task: its scenes, generated or given, and what else is known of it."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from srpr.checks.errors import SrprError
from srpr.data.user_data import DIGITS, Source, Split, TaskScenes, kept_apart, owned, read, split_of
from srpr.settings.schema import Recipe

SAMPLE_SCENES = 64  # generated scenes that stand for their generator
_LONGEST_NAME = 80
_TAKEN = ("validation", "control", "stage1", "relational", "nonrelational")  # these start the names of other metrics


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

    It keeps a read-only copy of its scenes, as `train` and `test`. No copy of a test scene is left in `train`.

    Args:
        name: What folders and tables call it.
        train: Scenes, or a path that `srpr.load_scenes` can read. If their file splits them, the task keeps to that.
        test: The same. A path is read as `train` was. Without it, a fifth of each class is held out.
        more_tests: Further test scenes by name. `{"larger": scenes}` adds `larger_accuracy` to the metrics.
        generate: A function `(n, seed, split)` that makes scenes. `split` is "train", "validation" or "test".
        easy: A function that marks the scenes which the recipe's `easy_start` favours.
        columns: Groups of questions that each get a column of their own in a table, in place of the whole.
        dataset: The family that it belongs to, if it is one of srpr's.
        answers: How many answers it has, for building a model without its scenes.
        revision: For one of srpr's: raise it when its scenes change, which renames the runs that used it.
    """

    name: str
    train: Source | None = None
    test: Source | None = None
    _: KW_ONLY
    more_tests: Mapping[str, Source] = field(default_factory=dict)
    generate: Callable[[int, int, str], TaskScenes] | None = None
    easy: Callable[[Any], Bool[np.ndarray, " n"]] | None = None
    columns: tuple[str, ...] = ()
    dataset: Dataset | None = None
    answers: int = 2
    revision: int = 1
    given: Split | None = field(init=False, default=None)  # its scenes, unless they are yet to be generated

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isprintable() or not 0 < len(self.name) <= _LONGEST_NAME:
            raise SrprError(f'A task needs a short name first, as in Task("mine", train=scenes), not {self.name!r}.')
        if self.train is None and (self.generate is None or self.test is not None):
            raise SrprError(f"The task {self.name} needs scenes to train on: give it `train`, or else `generate`.")
        train = None if self.train is None else read(self.train, self.name)
        self._set(more_tests=self._read_more_tests(train))
        if train is None:
            return
        test = None if self.test is None else read(self.test, self.name, like=train)
        if self.generate and not self.is_own:
            wanted = type(self.generate(1, 0, "train"))
            if not isinstance(train, wanted):
                raise SrprError(f"The data for {self.name} must be {wanted.__name__}, not {type(train).__name__}.")
            if train.panels:
                raise SrprError(f'{self.name} is about one picture. Give scenes with panels a Task("mine", scenes).')
        given = split_of(self.name, train, test, more_tests=self.more_tests)
        self._set(given=given, train=given.train, test=given.test, more_tests=given.more_tests)

    def _set(self, **values: Any) -> None:
        """Store fields while the task is being made. After that they are frozen."""
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _read_more_tests(self, train: TaskScenes | None) -> dict[str, TaskScenes]:
        if not isinstance(self.more_tests, Mapping):
            raise SrprError('`more_tests` gives each set of scenes a name, as in more_tests={"larger": scenes}.')
        for name in self.more_tests:
            if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]*", name) or name.split("_")[0] in _TAKEN:
                raise SrprError(f"{name!r} cannot name a test. Use a word or two, other than: {', '.join(_TAKEN)}.")
        tests = {name: owned(read(source, self.name, like=train)) for name, source in self.more_tests.items()}
        _check_metrics_differ(tests)
        return tests

    def __repr__(self) -> str:
        return f"Task({self.name!r}: {self.given or 'generated scenes'})"

    @property
    def is_own(self) -> bool:
        """Whether a user declared it."""
        return self.dataset is None

    @property
    def is_ours(self) -> bool:
        """Whether srpr's generators make all its scenes, so that its name alone identifies them."""
        return not self.is_own and self.given is None

    @cached_property
    def sample(self) -> TaskScenes:
        """Some training scenes, which show the shapes of all."""
        if self.given:
            return self.given.train
        sample = self._generated(SAMPLE_SCENES, 0, "train")
        if self.is_own:
            self._check_generator(sample)
        return sample

    def _check_generator(self, sample: TaskScenes) -> None:
        advice = 'Start it with np.random.default_rng([seed, ["train", "validation", "test"].index(split)]).'
        if not np.array_equal(sample.content, self._generated(SAMPLE_SCENES, 0, "train").content):
            raise SrprError(f"The generator of {self.name} gives other scenes each time for the same seed. {advice}")
        if np.array_equal(sample.content, self._generated(SAMPLE_SCENES, 0, "test").content):
            raise SrprError(f"The generator of {self.name} ignores `split`: it tests on its training scenes. {advice}")

    @cached_property
    def _hashed(self) -> Split:
        """The given scenes. Until `settled` has run a user's generator, a few of its scenes stand for it."""
        return self.given or Split(self.sample, self._generated(SAMPLE_SCENES, 0, "test"))

    @property
    def fingerprint(self) -> str | None:
        """A hash of all that a user gave it, so that other data never finds their runs. Our own tasks have none."""
        if self.is_ours:
            return None
        easy = self.easy_rows(self.sample).tobytes() if self.is_own else b""
        return hashlib.sha256(self._hashed.fingerprint.encode() + easy).hexdigest()[:DIGITS]

    def is_behind(self, data: str | None) -> bool:
        """Whether a run that recorded this fingerprint read this task's scenes."""
        if self.is_ours:
            return data is None
        return data in (self.fingerprint, self._hashed.short_fingerprint)

    def easy_rows(self, scenes: TaskScenes) -> Int[np.ndarray, " m"]:
        """Those of the scenes that `easy` marks."""
        marked = np.asarray(self.easy(scenes)) if self.easy else np.zeros(len(scenes), bool)
        if marked.shape != (len(scenes),):
            raise SrprError(f"`easy` must mark each of {len(scenes):,} scenes, and gave the shape {marked.shape}.")
        return np.flatnonzero(marked)

    def scenes(self, n: int, n_test: int, seed: int, validates: bool = True) -> Split:
        """The given scenes, or else `n` new ones to train on. Those that are held out are the same for every seed.

        Unless it `validates`, srpr's own generators make no validation scenes. The others are the same either way.
        """
        if self.given:
            return self.given
        train = self._generated(n, seed, "train")
        test = self._generated(n_test, 0, "test")
        validation = self._generated(n_test, 0, "validation") if validates or self.is_own else None
        if self.is_own:
            return split_of(self.name, train, test, validation, self.more_tests)
        return Split(train, test, validation)

    def on(self, split: Split) -> Self:
        """The same task, on exactly these scenes."""
        if split is self.given:
            return self
        task = copy(self)
        task._set(given=split, sample=split.train, _hashed=split)
        if self.train is not None:
            task._set(train=split.train, test=split.test)
        return task

    def some_rows(self, among: int, n: int) -> Int[np.ndarray, " n"]:
        """Up to `n` rows that stand for `among` of its scenes. A user's may be sorted by class, so theirs are drawn."""
        if self.given and n < among:
            return np.random.default_rng(0).permutation(among)[:n]
        return np.arange(min(n, among))

    def _generated(self, n: int, seed: int, split: str) -> TaskScenes:
        assert self.generate
        return read(self.generate(n, seed, split), self.name)


def _check_metrics_differ(tests: dict[str, TaskScenes]) -> None:
    """Refuse names such as "size" and "size_control", of which one test's score would overwrite the other's."""
    owners: dict[str, str] = {}
    for name, scenes in tests.items():
        groups = ["", *(f"{group}_" for group in scenes.quiz().groups)]
        for test, control, group in product(("", name), ("", "control_"), groups):
            metric = f"{test}_{control}{group}accuracy".removeprefix("_")
            if owners.setdefault(metric, test) != test:
                raise SrprError(f"Two of the tests would each have a score named {metric}. Rename the test {name!r}.")


class Amount(NamedTuple):
    """How many scenes a stage takes, and whether it needs some for validation."""

    train: int
    test: int
    validates: bool

    @classmethod
    def of(cls, recipe: Recipe) -> "Amount":
        return cls(recipe.scenes, recipe.test_scenes, validates=recipe.plateau is not None)


def settled(tasks: Sequence[Task], amounts: Sequence[Amount], seed: int) -> tuple[Task, ...]:
    """Each stage's task on the very scenes that the stage reads. No stage trains on a scene that any is scored on.

    srpr's generators keep their splits apart by themselves, so their scenes are made only when they are needed.
    """
    if all(task.is_ours for task in tasks):
        return tuple(tasks)
    whole = [task.scenes(amount.train, amount.test, seed) for task, amount in zip(tasks, amounts, strict=True)]
    splits = kept_apart(whole) if len(whole) > 1 else whole
    for stage, amount in enumerate(amounts):
        if amount.validates and splits[stage].validation is None:
            splits[stage] = splits[stage].with_validation()
            splits = kept_apart(splits)

    found = []
    for task, amount, before, split in zip(tasks, amounts, whole, splits, strict=True):
        if task.is_ours and split is before:
            found.append(task)
            continue
        if task.given:
            split = split.at_most(amount.train, amount.test, seed)
        split.check(task.name)
        found.append(task.on(split))
    return tuple(found)
