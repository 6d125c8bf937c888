"""Terms, which each give one number for a picture: some objects take a reading, and their readings are summed up."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.rule_learning.facts import Facts
from srpr.rule_learning.measures import COUNT, OWN, PAIRS, RELATIONS, TRIPLES, Measure, Measured, Unit


@dataclass(frozen=True)
class Choice:
    """A way to pick one object: that with the least of a measure, or the greatest."""

    words: str
    measure: str
    greatest: bool = False
    bits: float = 0


# Whom an object looks at. With no measure named, it picks by the one that it will read.
PARTNERS = {
    "least": Choice("any other", ""),
    "greatest": Choice("any other", "", greatest=True, bits=1),
    "nearest": Choice("its nearest neighbour", "distance", bits=2),
    "adjacent": Choice("the object whose edge is nearest", "gap", bits=3),
    "farthest": Choice("the object farthest from it", "distance", greatest=True, bits=3),
    "alike": Choice("the object most like it", "looks", bits=2),
    "same_shape": Choice("the object most like it in shape, however turned or mirrored,", "any_way", bits=3),
    "same_colour": Choice("the object most like it in colour", "colour", bits=3),
    "same_size": Choice("the object most like it in size", "size", bits=3),
    "largest": Choice("the largest other object", "larger", bits=3),
}
# Who takes a reading: all the objects, one that stands out, or those that have a relation or lack it.
SINGLES = {
    "largest": Choice("the largest object", "size", greatest=True, bits=1),
    "smallest": Choice("the smallest object", "size", bits=1),
    "leftmost": Choice("the leftmost object", "x", bits=3),
    "rightmost": Choice("the rightmost object", "x", greatest=True, bits=3),
    "highest": Choice("the highest object", "y", bits=3),
    "lowest": Choice("the lowest object", "y", greatest=True, bits=3),
    "middle": Choice("the middlemost object", "off_middle", bits=3),
    "outlying": Choice("the most outlying object", "off_middle", greatest=True, bits=3),
}
GROUPS = {
    "touching": ("objects that touch another", "touches", True),
    "apart": ("objects that touch no other", "touches", False),
    "inner": ("objects that lie inside another", "inside", True),
    "outer": ("objects that lie inside no other", "inside", False),
    "holding": ("objects that contain another", "contains", True),
    "empty": ("objects that contain no other", "contains", False),
    "copied": ("objects that have a copy", "looks", True),
    "unique": ("objects that have no copy", "looks", False),
}
SUBJECTS = ["all", *SINGLES, *GROUPS]
TERM_BITS = 10  # for the plainest. A statement is easier to check, so a plain one costs fewer
_GROUP_BITS = 3
_TIE = 0.25  # percent of the picture. Objects that tie for a single's place share it, so that their order never counts
_SUMMARY_BITS = {"least": 0, "greatest": 0, "mean": 0.5, "spread": 1}
# The relations that sort objects into kinds, which can be counted.
KINDS = {
    "cluster": "separate clusters of touching objects",
    "shape": "different shapes",
    "any_way": "different shapes, however turned or mirrored,",
    "size": "different sizes",
    "colour": "different colours",
    "hue": "different hues",
    "looks": "different kinds of object",
    "down": "rows",
    "across": "columns",
}


@dataclass(frozen=True)
class Reading:
    """The one number that an object reads: its own, one between it and a partner, or a count of related objects."""

    kind: str  # "own", "pair" or "count"
    name: str  # of the measure or the relation
    partner: str = ""

    @property
    def measure(self) -> Measure:
        if self.kind == "count":
            return Measure(f"number of others that {RELATIONS[self.name]}", COUNT, 1)
        return (PAIRS if self.kind == "pair" else OWN | TRIPLES)[self.name]

    @property
    def bits(self) -> float:
        return self.measure.bits + (PARTNERS[self.partner].bits if self.partner else 0)


class Term:
    """One number for a picture, which is read from its row of `TERMS`."""

    gives = "measure"
    unit: Unit
    bits: float

    def values(self, facts: Facts) -> Float[np.ndarray, " n"]:
        return facts.numbers["terms"][:, _COLUMNS[self]]


@dataclass(frozen=True)
class Summary(Term):
    """The least, greatest, mean or spread of some objects' readings."""

    subject: str
    summary: str
    reading: Reading

    @property
    def unit(self) -> Unit:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.reading.measure.unit

    @property
    def bits(self) -> float:  # pyright: ignore[reportIncompatibleVariableOverride]
        return TERM_BITS + subject_bits(self.subject) + _SUMMARY_BITS[self.summary] + self.reading.bits


@dataclass(frozen=True)
class Count(Term):
    """How many objects there are in a group, or how many kinds a relation makes. Counts are few, and so are cheap."""

    subject: str
    kinds: str = ""
    unit = COUNT
    bits = TERM_BITS - 1


def subject_bits(subject: str) -> float:
    """What it costs a rule to speak of these objects, and not of all."""
    if subject in SINGLES:
        return SINGLES[subject].bits
    return 0 if subject == "all" else _GROUP_BITS


READINGS = [
    *(Reading("own", name) for name in OWN | TRIPLES),
    *(Reading("count", name) for name in RELATIONS),
    *(Reading("pair", name, partner) for name in PAIRS for partner in PARTNERS),
]
_SUMMARIES = [
    *(("all", summary) for summary in _SUMMARY_BITS),
    *((single, "mean") for single in SINGLES),
    *((group, summary) for group in GROUPS for summary in ("mean", "spread")),
]
TERMS: list[Term] = [
    *(Count(subject) for subject in GROUPS),
    *(Count("all", kinds) for kinds in KINDS),
    *(Summary(subject, summary, reading) for subject, summary in _SUMMARIES for reading in READINGS),
]
_COLUMNS = {term: column for column, term in enumerate(TERMS)}


def subjects_of(scene: Measured) -> dict[str, Bool[np.ndarray, " k"]]:
    """Which objects each of `SUBJECTS` speaks of."""
    subjects = {"all": np.ones(len(scene.objects), bool)}
    for name, choice in SINGLES.items():
        values = -scene.own[choice.measure] if choice.greatest else scene.own[choice.measure]
        subjects[name] = values <= values.min(initial=np.inf) + _TIE
    for name, (_, relation, has_it) in GROUPS.items():
        subjects[name] = scene.relations[relation].any(1) == has_it
    return subjects


def partners_of(scene: Measured) -> Int[np.ndarray, "measures partners k"]:
    """The other object that each one looks at, to read each of `PAIRS`, by each of `PARTNERS`."""
    count = len(scene.objects)
    never_itself = np.diag(np.full(count, np.inf))
    pairs = np.array([scene.pairs[name] for name in PAIRS])
    partners = np.empty((len(PAIRS), len(PARTNERS), count), int)
    for column, choice in enumerate(PARTNERS.values()):
        values = (scene.own | scene.pairs)[choice.measure] if choice.measure else pairs
        partners[:, column] = (never_itself + (-values if choice.greatest else values)).argmin(-1)
    return partners


def readings_of(scene: Measured) -> Float[np.ndarray, "readings k"]:
    """What each object reads, for each of `READINGS`. It is NaN where there are too few others to look at."""
    count = len(scene.objects)
    own = [scene.own[name] for name in OWN | TRIPLES]
    counts = [scene.relations[name].sum(1) for name in RELATIONS]
    pairs = np.array([scene.pairs[name] for name in PAIRS])
    seen = pairs[np.arange(len(PAIRS))[:, None, None], np.arange(count), partners_of(scene)]
    if count == 1:
        seen[:] = np.nan
    return np.concatenate([own, counts, seen.reshape(-1, count)])


def values_of(scene: Measured) -> Float[np.ndarray, " terms"]:
    """A picture's number for each of `TERMS`. It is NaN where the picture lacks the objects that a term speaks of."""
    subjects = subjects_of(scene)
    in_groups = [subjects[subject].sum() for subject in GROUPS]
    # An object starts a new kind, unless it is related to an earlier one.
    kinds = [(~np.tril(scene.relations[name]).any(1)).sum() for name in KINDS]
    readings = np.ascontiguousarray(readings_of(scene).T, np.float32) if scene.objects else np.empty(0)
    summaries = [_summed_up(readings[subjects[subject]], summary) for subject, summary in _SUMMARIES]
    return np.concatenate([in_groups, kinds, *summaries], dtype=np.float32)


def _summed_up(readings: Float[np.ndarray, "some *readings"], summary: str) -> Float[np.ndarray, " all_readings"]:
    needed = 2 if summary == "spread" else 1
    if len(readings) < needed:
        return np.full(len(READINGS), np.nan)
    return {"least": np.min, "greatest": np.max, "mean": np.mean, "spread": np.ptp}[summary](readings, axis=0)
