"""Statements of logic about a scene's objects. Each is a form, with nouns and relations in its slots.

A form's function takes all that may fill each slot at once, as 0s and 1s: nouns as (scenes, nouns, objects), and
relations as (scenes, relations, objects, objects). It gives one value for each scene and each way to fill the slots.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal, cast

import numpy as np
from jaxtyping import Float, Shaped

from srpr.rule_learning.facts import Facts
from srpr.rule_learning.measures import COUNT, LENGTH, Unit
from srpr.rule_learning.phrases import Noun, Phrase, Relation

_EXPECTED_BITS = 2.5
_PAIRS_AT_ONCE = 20_000  # of objects, over all the scenes of a batch

Nouns = Float[np.ndarray, "n _nouns k"]
Relations = Float[np.ndarray, "n _relations k k"]
Values = Shaped[np.ndarray, "n *slots"]


def _count(_: Facts, xs: Nouns) -> Values:
    return xs.sum(-1)


def _all_are(_: Facts, xs: Nouns, ys: Nouns) -> Values:
    return xs @ (1 - ys).mT == 0


def _compare(how: np.ufunc, _: Facts, xs: Nouns, ys: Nouns) -> Values:
    return how(xs.sum(-1)[:, :, None], ys.sum(-1)[:, None])


def _related(x: str, y: str, facts: Facts, relations: Relations, xs: Nouns, ys: Nouns) -> Values:
    """Whether "some" or "every" X is related to "some" or "every" other Y, or "how many" are."""
    partners = relations @ ys.mT[:, None]
    passes = partners > 0 if y == "some" else partners == facts.pairs[:, None] @ ys.mT[:, None]
    if x == "every":
        return xs[:, None] @ (~passes).astype(np.float32) == 0
    count = xs[:, None] @ passes.astype(np.float32)
    return count > 0 if x == "some" else count


def _kinds(_: Facts, same: Relations, xs: Nouns) -> Values:
    """An object starts a new kind, unless it is the same as an earlier one."""
    return (xs[:, None] * (xs[:, None] @ np.triu(same) == 0)).sum(-1)


def _largest_group(_: Facts, same: Relations, xs: Nouns) -> Values:
    return (xs[:, None] * (1 + xs[:, None] @ same)).max(-1)


def _pairs(_: Facts, relations: Relations, xs: Nouns) -> Values:
    return (xs[:, None] * (xs[:, None] @ np.triu(relations))).sum(-1)


def _two_pairs(_: Facts, firsts: Relations, seconds: Relations) -> Values:
    """Whether two pairs share no object. It counts all ways to take two, less those that share one object or both."""
    ways = firsts.sum((2, 3))[:, :, None] * seconds.sum((2, 3))[:, None] / 4
    sharing = firsts.sum(-1) @ seconds.sum(-1).mT  # which counts a pair that is in both twice
    return ways - sharing + np.einsum("naij,nbij->nab", firsts, seconds) / 2 > 0


def _among(how: np.ufunc, values: Float[np.ndarray, "..."], chosen: Shaped[np.ndarray, "..."]) -> Values:
    """The least or greatest along the last axis, of the chosen values. It is NaN if none is chosen."""
    return how.reduce(np.moveaxis(np.where(chosen, values, np.nan), -1, 0).copy())


def _near(how: np.ufunc, between: str, facts: Facts, provisos: Relations, xs: Nouns, ys: Nouns) -> Values:
    """The least or greatest, over the Xs, of the distance to the nearest Y."""
    lengths = (facts.gaps if between == "edges" else facts.distances)[:, None, None]
    nearest = _among(np.fmin, lengths, provisos[:, :, None] * ys[:, None, :, None])
    lengths = _among(how, np.where(np.isnan(nearest), np.inf, nearest)[:, :, None], xs[:, None, :, None])
    return np.where(np.isinf(lengths), np.nan, lengths)


def _least_width(sign: int, facts: Facts, xs: Nouns) -> Values:
    """The width of the narrowest X. With a sign of -1, it is that of the widest, negated."""
    return _among(np.fmin, sign * facts.ranks.get("widest", facts.ranks["largest"])[:, None], xs)


def _from_middle(facts: Facts, xs: Nouns) -> Shaped[np.ndarray, "n nouns k"]:
    """Each X's offset from the middle of the Xs, as a complex number."""
    points = np.nan_to_num(facts.places) @ np.array([1, 1j], np.complex64)
    return xs * (points[:, None] - xs @ points[..., None] / np.maximum(xs.sum(-1, keepdims=True), 1))


def _off_line(facts: Facts, xs: Nouns) -> Values:
    """How far the Xs stray from the line that fits them best. It takes three."""
    offsets = _from_middle(facts, xs)
    direction = np.exp(0.5j * np.angle((offsets**2).sum(-1, keepdims=True)))
    return np.where(xs.sum(-1) >= 3, np.abs((offsets / direction).imag).max(-1), np.nan)


def _off_symmetry(sign: int, facts: Facts, xs: Nouns) -> Values:
    """How far the mirror images of the Xs' places lie from those places. A sign of -1 mirrors left and right."""
    offsets = _from_middle(facts, xs)
    misses = _among(np.fmin, np.abs(offsets[..., None] - sign * offsets[:, :, None].conj()), xs[:, :, None])
    return np.where(xs.sum(-1) >= 2, _among(np.fmax, misses, xs), np.nan)


def _off_between(facts: Facts, xs: Nouns, ys: Nouns) -> Values:
    """The least detour that a walk from one Y to another needs, to pass an X."""
    distances = np.where(facts.pairs, facts.distances, np.nan)
    detours = distances[:, :, :, None] + distances[:, :, None] - distances[:, None]  # (scenes, X, Y, Y)
    least = np.stack(
        [_among(np.fmin, _among(np.fmin, detours, y[:, None, None]), y[:, None]) for y in ys.swapaxes(0, 1)]
    )
    return _among(np.fmin, least.swapaxes(0, 1)[:, None], xs[:, :, None])


def _off_hub(facts: Facts, xs: Nouns, ys: Nouns) -> Values:
    """The least, over the Xs, of the range of its distances to the Ys. It takes two."""
    distances, others = facts.distances[:, None], facts.pairs[:, None] * ys[:, :, None]
    ranges = _among(np.fmax, distances, others) - _among(np.fmin, distances, others)
    return _among(np.fmin, np.where(others.sum(-1) >= 2, ranges, np.nan)[:, None], xs[:, :, None])


@dataclass(frozen=True)
class Form:
    """A pattern of statement. It gives a truth, or a count or a length for a rule to test."""

    words: str  # with the fields that `words.py` fills
    function: Callable[..., Values]
    slots: tuple[str, ...]
    gives: Literal["truth", "count", "length"]
    bits: float
    mutual: str = ""  # the words, if its two nouns are one and no verb links them
    elaborate: int = 1  # how many of its slots may hold a phrase that is not among the plainest

    def costs(self, slots: Sequence[Sequence[Phrase]]) -> Float[np.ndarray, "*slots"]:
        """The bits of each way to fill its slots with these phrases. They are infinite for what nobody would say."""
        bits = self.bits + reduce(np.add.outer, [np.array([each.bits for each in slot]) for slot in slots])
        if len(slots) == 3:
            relations, xs, ys = cast(tuple[Sequence[Relation], Sequence[Noun], Sequence[Noun]], slots)
            # After one superlative, such as "the highest object", a second is expected.
            is_expected = np.outer([x.rank != "" for x in xs], [y.rank != "" and not y.properties for y in ys])
            bits -= is_expected * (np.array([y.bits for y in ys]) - _EXPECTED_BITS)
            says_of = [
                bool(each.same or each.different) and (each.link != "" or self.gives == "length") for each in relations
            ]
            bits[np.ix_(says_of, range(len(xs)), [y.rank != "" for y in ys])] = (
                np.inf
            )  # "the highest of the same shape"
        return bits

    def values(self, facts: Facts, slots: Sequence[Sequence[Phrase]]) -> Values:
        """Its value in each scene, for each way to fill its slots with these phrases."""
        filled = [np.stack([phrase.of(facts) for phrase in slot], axis=1) for slot in slots]
        step = max(1, _PAIRS_AT_ONCE // facts.places.shape[1] ** 2)
        batches = [slice(start, start + step) for start in range(0, len(facts), step)]
        values = [self.function(facts[rows], *(each[rows].astype(np.float32) for each in filled)) for rows in batches]
        return np.concatenate(values)


_WITH_SOME, _WITH_EVERY = ("relation", "noun", "noun"), ("simple relation", "noun", "sort")
_NEAR = ("proviso", "noun", "noun")
_CENTRES, _EDGES = " (centres within {limit})", " (edges within {limit})"
# fmt: off
FORMS = {
    "count": Form("there {be} {amount} {x_or_xs}", _count, ("sort",), "count", 2),
    "all are": Form("{every_x} is {being_y}", _all_are, ("noun", "property"), "truth", 3.2, elaborate=2),
    "more": Form("there are more {xs} than {ys}", partial(_compare, np.greater), ("sort", "sort"), "truth", 4),
    "as many": Form("there are as many {xs} as {ys}", partial(_compare, np.equal), ("sort", "sort"), "truth", 5),
    "kinds": Form("the {xs} have {amount} {attributes}", _kinds, ("attribute", "sort"), "count", 4.5),
    "group": Form("{amount} {xs} have {shared}", _largest_group, ("sameness", "sort"), "count", 4.5),
    "pairs": Form("there {be} {amount} {pairs} of {xs} with {shared}", _pairs, ("likeness", "sort"), "count", 6),
    "two pairs": Form(
        "two objects have {shared}, while two others have {also_shared}", _two_pairs, ("likeness",) * 2, "truth", 5.5
    ),
    "some some": Form(
        "{an_x} {verb} {a_y}{tail}", partial(_related, "some", "some"), _WITH_SOME, "truth", 2.5,
        mutual="{two_xs} have {shared}", elaborate=2,
    ),
    "every some": Form("{every_x} {verb} {a_y}{tail}", partial(_related, "every", "some"), _WITH_SOME, "truth", 4.5),
    "some every": Form("{an_x} {verb} {every_y}{tail}", partial(_related, "some", "every"), _WITH_EVERY, "truth", 4.5),
    "every every": Form(
        "{every_x} {verb} {every_y}{tail}", partial(_related, "every", "every"), _WITH_EVERY, "truth", 4,
        mutual="all the {xs} have {shared}",
    ),
    "how many": Form(
        "{amount} {x_or_xs} {verbs} {a_y}{tail}", partial(_related, "how many", "some"),
        ("simple relation", "sort", "noun"), "count", 5, elaborate=0,
    ),
    "near": Form(
        "{an_x} is near {a_y}{of}" + _CENTRES, partial(_near, np.fmin, "centres"), _NEAR, "length", 3.5,
        mutual="{two_xs}{of} are near each other" + _CENTRES,
    ),
    "close": Form("{an_x} is close to {a_y}{of}" + _EDGES, partial(_near, np.fmin, "edges"), _NEAR, "length", 4.5),
    "all near": Form("{every_x} is near {a_y}{of}" + _CENTRES, partial(_near, np.fmax, "centres"), _NEAR, "length", 6),
    "wide": Form("{an_x} is at least {limit} across", partial(_least_width, -1), ("sort",), "length", 5.5),
    "narrow": Form("{an_x} is at most {limit} across", partial(_least_width, 1), ("sort",), "length", 6),
    "line": Form("the {xs} lie in a line (to within {limit})", _off_line, ("sort",), "length", 4.5),
    "between": Form(
        "{an_x} lies between two {ys} (a detour of at most {limit})", _off_between, ("noun", "sort"), "length", 5.5,
        mutual="three {xs} lie in a line (a detour of at most {limit})", elaborate=0,
    ),
    "hub": Form(
        "{an_x} is equally far from {every_y} (to within {limit})", _off_hub, ("noun", "sort"), "length", 6, elaborate=0
    ),
    "mirror": Form(
        "the {xs} are placed symmetrically, left to right (to within {limit})", partial(_off_symmetry, -1), ("sort",),
        "length", 6.5,
    ),
    "lake": Form(
        "the {xs} are placed symmetrically, top to bottom (to within {limit})", partial(_off_symmetry, 1), ("sort",),
        "length", 7,
    ),
}
# fmt: on


@dataclass(frozen=True)
class Statement:
    """One of the `FORMS`, with a phrase in each of its slots."""

    form: str
    phrases: tuple[Phrase, ...]

    @property
    def gives(self) -> str:
        return FORMS[self.form].gives

    @property
    def unit(self) -> Unit:
        return LENGTH if self.gives == "length" else COUNT

    @property
    def bits(self) -> float:
        return FORMS[self.form].costs([[phrase] for phrase in self.phrases]).item()

    def values(self, facts: Facts) -> Float[np.ndarray, " n"]:
        return FORMS[self.form].values(facts, [[phrase] for phrase in self.phrases]).ravel().astype(np.float32)
