"""`RuleLearner`: a scikit-learn classifier that learns a rule from a few pictures, and says it in a sentence."""

import math
import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Self

import numpy as np
from jaxtyping import Int, Shaped
from numpy.typing import ArrayLike
from scipy.stats import binom
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from srpr.checks.arrays import as_array, check_length, check_whole, pieces_of
from srpr.checks.errors import SrprError, SrprWarning
from srpr.checks.pixels import FEWEST_PANELS, check_numbers, check_shape, full_scale, has_panels, to_bytes
from srpr.rule_learning.decisions import Decisions, search_decisions
from srpr.rule_learning.odd_one import OddOne, search_odd_one
from srpr.rule_learning.tables import Scenes, table_of, tables_of
from srpr.rule_learning.words import name_of, sentence_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOLDS = 10
_LUCK = 0.025  # a rule is kept only if guessing would do as well on held-out examples less often than this
_CERTAIN = 1e-6  # below this, the remaining folds are not tried

Labels = Int[np.ndarray, " n"]
Tables = dict[bool, np.ndarray]  # by whether each patch of colour is an object


@dataclass(frozen=True, repr=False)
class Rule:
    """What was learned. It prints as a sentence."""

    sentence: str
    terms: tuple[str, ...]  # the name of each number that it reads. There are none if no rule was found
    steps: Decisions | OddOne
    by_colour: bool

    def __repr__(self) -> str:
        return self.sentence


class RuleLearner(ClassifierMixin, BaseEstimator):
    """Learns a short rule from pictures of objects on a plain background.

    It finds the objects, takes a fixed list of measures, and picks the few terms that say the labels in the fewest
    bits. Where such rules do no better than chance under cross-validation, it warns, `rule_` says that it found none,
    and it guesses.

    Args:
        max_terms: how many different numbers the rule may read from a picture.

    Attributes:
        rule_: prints as a sentence. `rule_.terms` names the numbers that it reads.
        classes_: the labels, or the panels' numbers.
    """

    def __init__(self, max_terms: int = 3) -> None:
        self.max_terms = max_terms

    def fit(self, images: ArrayLike, labels: ArrayLike) -> Self:
        """Learn a rule.

        Args:
            images: (n, height, width, 3), or (n, height, width) if grey. With panels, (n, panels, height, width, 3).
            labels: each picture's class, as a number or a word. With panels, the odd one's number, from 0.
        """
        if isinstance(self.max_terms, bool) or not isinstance(self.max_terms, Integral) or self.max_terms < 1:
            raise SrprError(f"max_terms must be a whole number from 1 up, not {self.max_terms!r}.")
        scenes = _as_scenes(images)
        classes, answers = _as_answers(labels, scenes)
        tables = tables_of(scenes)

        held_out, beats_chance = self._cross_validate(tables, answers)
        steps, by_colour = self._search(tables, answers, np.arange(len(answers)))
        if beats_chance and steps.terms:
            terms = tuple(name_of(term).rstrip(",") for term in steps.terms)
            rule = Rule(sentence_of(steps, classes.tolist(), by_colour), terms, steps, by_colour)
        else:
            guess = OddOne(()) if has_panels(scenes) else Decisions((), int(np.bincount(answers).argmax()))
            sentence = (
                f"No rule was found. Under cross-validation the best rules got {held_out} of {len(answers)} examples "
                "right, which could be chance. More examples may help, unless the rule needs a measure that it lacks."
            )
            rule = Rule(sentence, (), guess, by_colour=False)
            warnings.warn(sentence, SrprWarning, stacklevel=2)
        self.classes_ = classes
        self.rule_ = rule
        return self

    def predict(self, images: ArrayLike) -> Shaped[np.ndarray, " n"]:
        """Each picture's class, or the number of each problem's odd panel.

        Args:
            images: as for `fit`, of any size.
        """
        scenes = self._like_training(_as_scenes(images))
        answers = self.rule_.steps.answers(table_of(scenes, self.rule_.by_colour))
        return answers if has_panels(scenes) else self.classes_[answers]

    def picture(self, image: ArrayLike) -> "Figure":
        """A figure of the objects and partners that decided one answer, with the numbers that they read.

        Args:
            image: one picture, or the panels of one problem.
        """
        # Importing it restyles Matplotlib, so that waits until a figure is wanted.
        from srpr.rule_learning.picture import draw_decisions, draw_objects, draw_odd_one

        scene = self._like_training(_as_scenes(as_array("image", image)[None]))[0]
        steps, by_colour = self.rule_.steps, self.rule_.by_colour
        if not self.rule_.terms:
            return draw_objects(scene.reshape(-1, *scene.shape[-3:]))
        if isinstance(steps, OddOne):
            return draw_odd_one(scene, steps, by_colour)
        return draw_decisions(scene, steps, by_colour, self.classes_.tolist())

    def _like_training(self, scenes: Scenes) -> Scenes:
        check_is_fitted(self)
        wants_panels = isinstance(self.rule_.steps, OddOne)
        if wants_panels != has_panels(scenes):
            wanted = "problems of several panels" if wants_panels else "single pictures"
            raise SrprError(
                f"This rule was learned from {wanted}, but the images have shape {scenes.shape}. "
                "predict takes several scenes, such as images[:1], and picture takes one, such as images[0]."
            )
        return scenes

    def _search(self, tables: Tables, answers: Labels, rows: Int[np.ndarray, " m"]) -> tuple[Decisions | OddOne, bool]:
        """The shortest rule for some examples, and the value of `by_colour` that gave it."""
        search = search_odd_one if tables[False].ndim == 3 else search_decisions
        found = [(search(table[rows], answers[rows], self.max_terms), key) for key, table in tables.items()]
        return min(found, key=lambda entry: entry[0].bits)

    def _cross_validate(self, tables: Tables, answers: Labels) -> tuple[int, bool]:
        """How many held-out examples the whole search gets right, and whether that is more than chance."""
        count = len(answers)
        folds = np.empty(count, int)
        folds[np.argsort(answers, kind="stable")] = np.arange(count) % _FOLDS  # each class is dealt out evenly
        guesses = np.zeros(count, int)
        right, luck = 0, 1.0
        for fold in range(min(_FOLDS, count) if count > 1 else 0):
            steps, by_colour = self._search(tables, answers, np.flatnonzero(folds != fold))
            guesses[folds == fold] = steps.answers(tables[by_colour][folds == fold])
            tried = folds <= fold
            right = int((guesses == answers)[tried].sum())
            if isinstance(steps, OddOne):
                luck = float(binom.sf(right - 1, tried.sum(), 1 / tables[False].shape[1]))
            else:
                luck = _luck(guesses[tried], answers[tried])
            if luck < _CERTAIN:
                break
        return right, luck < _LUCK


def _luck(guesses: Labels, answers: Labels) -> float:
    """The chance that guesses in the same proportions, made blind, would be right as often."""
    right = (guesses == answers).sum()
    if right <= np.bincount(answers).max():  # always saying the commonest class does as well
        return 1.0
    classes = max(guesses.max(), answers.max()) + 1
    agreement = np.bincount(guesses, minlength=classes) @ np.bincount(answers, minlength=classes) / len(answers) ** 2
    return float(binom.sf(right - 1, len(answers), agreement))


def _as_scenes(images: ArrayLike) -> Scenes:
    """RGB bytes, as `as_pixels` and `as_panels` give. They may be larger than a network could take."""
    array = as_array("images", images)
    counts = array.shape[:2] if has_panels(array) else array.shape[:1]
    if has_panels(array) and counts[-1] < FEWEST_PANELS:
        raise SrprError(f"Images of shape {array.shape} have too few panels to choose from. Leave out that axis.")
    pictures = array.reshape(math.prod(counts), *array.shape[len(counts) :])
    check_shape(pictures.shape)
    check_numbers(pictures.dtype)
    if pictures.size == 0:
        raise SrprError(f"Images of shape {array.shape} have no pixels.")
    top = full_scale(pictures.dtype, float(pictures.min()), float(pictures.max()))
    pixels = np.empty((*pictures.shape[:3], 3), np.uint8)
    for piece in pieces_of(pictures):
        pixels[piece] = to_bytes(pictures[piece], top)
    return pixels.reshape(*counts, *pixels.shape[1:])


def _as_answers(labels: ArrayLike, scenes: Scenes) -> tuple[np.ndarray, Labels]:
    """The classes, and each label as a number into them."""
    array = as_array("labels", labels)
    check_length("labels", array, len(scenes))
    if array.size != len(scenes):
        raise SrprError(f"Give one label for each scene, not shape {array.shape}. If one-hot, pass labels.argmax(1).")
    array = array.ravel()
    if has_panels(scenes):
        check_whole("labels, which are panels' numbers,", array, scenes.shape[1])
        return np.arange(scenes.shape[1]), array.astype(int)
    if array.dtype == object and not all(isinstance(label, str) for label in array):
        raise SrprError("Some labels are missing, or are not of the same kind as the others.")
    if array.dtype.kind == "f" and not (np.isfinite(array) & (array == np.round(array))).all():
        raise SrprError("The labels must be classes, as whole numbers or words, but some are fractions or missing.")
    classes, answers = np.unique(array, return_inverse=True)
    if len(classes) == 1:
        raise SrprError(f'All the pictures are of one class, "{classes[0]}". A rule needs examples of two or more.')
    return classes, answers
