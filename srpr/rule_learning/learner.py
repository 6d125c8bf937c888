"""`RuleLearner`: a scikit-learn classifier that learns a rule from a few pictures, and says it in a sentence."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Float, Int, Shaped
from numpy.typing import ArrayLike
from scipy.stats import entropy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from srpr.checks.arrays import as_array
from srpr.checks.errors import SrprError, SrprWarning
from srpr.checks.labels import as_classes, as_labels
from srpr.checks.pixels import has_panels
from srpr.data.loaders import read_pixels
from srpr.rule_learning.decisions import Labels
from srpr.rule_learning.facts import Facts
from srpr.rule_learning.rules import find, searched_rows, weigh
from srpr.rule_learning.tables import Concepts, Pictures, Scene, objects_taken, scenes_of, table_of
from srpr.rule_learning.variations import made_up, originals
from srpr.rule_learning.vocabulary import vocabulary_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROBES = 48  # made-up pictures
_UNUSUAL_BITS = 5  # that a rule must save, to group the objects in a less usual way
_FEWEST_BITS = 8  # that any rule takes
_RIVAL = 1 / 20  # of the likeliest rule's probability, that a rival needs
_GROUPING_NOTES = {
    "parts": "Outlines that touch count as separate objects.",
    "figures": "Shapes that are joined or nested count as one object.",
}


class RuleLearner(ClassifierMixin, BaseEstimator):
    """Learns a short rule from pictures of objects on a plain background.

    It finds the objects, and picks the few statements or measured terms that say the labels in the fewest bits. Where
    shuffled labels are often said in as few, it warns, `rule_` says that it found no rule, and it guesses.

    Args:
        max_terms: how many statements or numbers the rule may read, to tell one class.
        concepts: your own tests, by their names. A function of one object is named by an adjective, such as "striped",
            and one of two objects by a verb, such as "points at". An object has a `centre`, `area`, `length`,
            `colour`, `outline`, and the `pixels` of a box around it, with the `mask` of those that are its own.

    Attributes:
        rule_: prints as a sentence, which also names any rival that is nearly as likely. `rule_.terms` names what it
            reads, and `rule_.probability` is how likely it is, given the examples.
        rivals_: other rules that fit about as well but would sometimes answer otherwise, from the likeliest.
        classes_: the labels, or the panels' numbers.
    """

    def __init__(self, max_terms: int = 3, concepts: Concepts | None = None) -> None:
        self.max_terms = max_terms
        self.concepts = concepts

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:  # noqa: N803
        """Learn a rule.

        Args:
            X: scenes, Pillow images, paths, a folder, or an array of (n, height, width, 3), or of (n, height, width)
                if grey. With panels, it is (n, panels, height, width, 3).
            y: each picture's class, as a number or a word. With panels, the odd one's number, from 0. It may be left
                out if X has labels.
        """
        self._check_parameters()
        pictures, given = read_pixels(X)
        classes, answers = _as_answers(given if y is None else y, pictures)
        panels = pictures.shape[1] if has_panels(pictures) else 0
        each, concepts = panels or 1, dict(self.concepts or {})
        groupings = scenes_of(pictures)
        kept = originals(next(iter(groupings.values())), answers)
        searched = kept[searched_rows(answers[kept], each)]

        def chosen(grouping: str, rows: Int[np.ndarray, " some"]) -> list[Scene]:
            return [groupings[grouping][row * each + panel] for row in rows for panel in range(each)]

        # Only the labels can tell what counts as one object, so each grouping is tried.
        tried = []
        for grouping in groupings:
            to_beat = tried[-1][0].bits - _UNUSUAL_BITS if tried else np.inf
            if to_beat > _FEWEST_BITS:
                scenes = chosen(grouping, searched)
                vocabulary = vocabulary_of([scene.measured for scene in scenes], searched.repeat(each))
                facts = table_of(scenes, vocabulary, concepts, panels)
                found = find(facts, answers[searched], self.max_terms, most_bits=to_beat)
                tried += [(found, facts, vocabulary, grouping)] if found.bits < to_beat else []
        found, facts, vocabulary, grouping = tried[-1]
        if len(searched) < len(kept):
            shortlist = found.rules
            del found, tried  # each search holds the truth of every statement, which is most of the memory
            facts = table_of(chosen(grouping, kept), vocabulary, concepts, panels)
            found = find(facts, answers[kept], self.max_terms, shortlist)

        probes = table_of(made_up(chosen(grouping, searched), _PROBES // each * each), vocabulary, concepts, panels)
        notes = vocabulary.notes | ({"": _GROUPING_NOTES[grouping]} if grouping in _GROUPING_NOTES else {})
        self._rules = weigh(found, facts, answers[kept], classes.tolist(), probes, notes)
        self._grouping, self._vocabulary, self._concepts, self._has_panels = grouping, vocabulary, concepts, panels > 0
        self.classes_ = classes
        self.rule_, *others = self._rules
        likeliest = max(rule.probability for rule in self._rules if rule.terms or rule is self.rule_)
        self.rivals_ = [rule for rule in others if rule.terms and rule.probability >= _RIVAL * likeliest]
        if not self.rule_.terms:
            warnings.warn(str(self.rule_), SrprWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Shaped[np.ndarray, " n"]:  # noqa: N803
        """What `rule_` answers: each picture's class, or the number of each problem's odd panel.

        Args:
            X: as for `fit`, of any size.
        """
        _, facts = self._read(X)
        answers = self.rule_.answers(facts)
        return answers if self._has_panels else self.classes_[answers]

    def predict_proba(self, X: Any) -> Float[np.ndarray, "n classes"]:  # noqa: N803
        """Each class's probability, over the rules that fit the examples.

        Where the rivals together outvote `rule_`, its answer and theirs come out even, with its answer just ahead.

        Args:
            X: as for `fit`, of any size.
        """
        _, facts = self._read(X)
        chances = self._votes(facts) if self.rule_.terms else self.rule_.chances(facts)
        chances[np.arange(len(chances)), self.rule_.answers(facts)] = chances.max(1) + 1e-9
        return chances / chances.sum(1, keepdims=True)

    def most_doubtful(self, pictures: Any) -> Int[np.ndarray, " n"]:
        """The numbers of some pictures, from the one on which the rules disagree most, whose label would settle most.

        Args:
            pictures: as for `fit`, with no labels.
        """
        _, facts = self._read(pictures)
        return np.argsort(-entropy(self._votes(facts), axis=1), kind="stable")

    def score(self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:  # noqa: N803
        """The share of some pictures that `rule_` gets right. The arguments are those of `fit`, and their weights."""
        pictures, given = read_pixels(X)
        return float(super().score(pictures, _labels(given if y is None else y), sample_weight))

    def picture(self, image: Any) -> "Figure":
        """A figure of the objects that decided one answer.

        Args:
            image: one picture, or the panels of one problem.
        """
        # Importing it restyles Matplotlib, so that waits until a figure is wanted.
        from srpr.rule_learning.picture import draw

        pictures, _ = read_pixels([image])
        scenes, facts = self._read(pictures)
        panels = pictures.reshape(-1, *pictures.shape[-3:])
        return draw(panels, [scene.measured for scene in scenes], facts, self.rule_.steps, self.classes_.tolist())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def _check_parameters(self) -> None:
        if isinstance(self.max_terms, bool) or not isinstance(self.max_terms, Integral) or self.max_terms < 1:
            raise SrprError(f"max_terms must be a whole number from 1 up, not {self.max_terms!r}.")
        if not isinstance(self.concepts, Mapping | None):
            raise SrprError('concepts must be a dict of names and functions, such as {"striped": is_striped}.')
        for name, concept in (self.concepts or {}).items():
            if not (isinstance(name, str) and name.strip() and callable(concept) and objects_taken(concept) in (1, 2)):
                raise SrprError(f"The concept {name!r} must be named in words, and be a function of one object or two.")

    def _read(self, data: Any) -> tuple[list[Scene], Facts]:
        check_is_fitted(self)
        pictures, _ = read_pixels(data)
        if self._has_panels != has_panels(pictures):
            wanted = "problems of several panels" if self._has_panels else "single pictures"
            raise SrprError(
                f"This rule was learned from {wanted}, but the images have shape {pictures.shape}. "
                "predict takes several scenes, such as images[:1], and picture takes one, such as images[0]."
            )
        scenes = scenes_of(pictures, [self._grouping])[self._grouping]
        return scenes, table_of(scenes, self._vocabulary, self._concepts, pictures.shape[1] * self._has_panels)

    def _votes(self, facts: Facts) -> Float[np.ndarray, "n classes"]:
        return np.sum([rule.probability * rule.chances(facts) for rule in self._rules], axis=0)


def _labels(labels: ArrayLike | None) -> np.ndarray:
    if labels is None:
        raise SrprError("This requires y to be passed, but the target y is None, and the pictures have no labels.")
    return as_array("labels", labels)


def _as_answers(labels: ArrayLike | None, pictures: Pictures) -> tuple[np.ndarray, Labels]:
    """The classes, and each label as a number into them."""
    array = _labels(labels)
    if has_panels(pictures):
        panels = pictures.shape[1]
        return np.arange(panels), as_classes("labels, which are panels' numbers,", array, len(pictures), panels)
    numbers, _ = as_labels(array, len(pictures))
    if array.size != len(pictures):
        raise SrprError(f"Give one label for each scene, not shape {array.shape}. If one-hot, pass labels.argmax(1).")
    _, firsts, answers = np.unique(numbers, return_index=True, return_inverse=True)
    if len(firsts) == 1:
        raise SrprError(f'All the pictures are of one class, "{array.flat[0]}". A rule needs examples of two or more.')
    order = np.argsort(array.ravel()[firsts])
    return array.ravel()[firsts][order], np.argsort(order)[answers]
