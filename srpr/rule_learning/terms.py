"""Terms, which each give one number for a picture: some objects take a reading, and their readings are summed up."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.rule_learning.measures import COUNT, OWN, PAIRS, PERCENT, RELATIONS, TRIPLES, Measure, Measured, Unit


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
    "reddest": Choice("the reddest other object", "red", greatest=True, bits=4),
    "greenest": Choice("the greenest other object", "green", greatest=True, bits=4),
    "bluest": Choice("the bluest other object", "blue", greatest=True, bits=4),
}
# Who takes a reading: all the objects, one that stands out, those that have a relation or lack it, or a sort.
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
SORTS = {  # by one of an object's own measures, and the percentage of it that an object needs
    "red": ("red objects", 25),
    "green": ("green objects", 25),
    "blue": ("blue objects", 25),
    "yellow": ("yellow objects", 40),
    "round": ("round objects", 75),
    "boxy": ("rectangular objects", 85),
    "triangular": ("triangular objects", 75),
}
SUBJECTS = ["all", *SINGLES, *GROUPS, *SORTS]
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


@dataclass(frozen=True)
class Summary:
    """The least, greatest, mean or spread of some objects' readings."""

    subject: str
    summary: str
    reading: Reading

    @property
    def unit(self) -> Unit:
        return self.reading.measure.unit

    @property
    def bits(self) -> float:
        return subject_bits(self.subject) + _SUMMARY_BITS[self.summary] + self.reading.bits


@dataclass(frozen=True)
class Count:
    """How many objects there are in a group, what share they are of all, or how many kinds a relation makes."""

    subject: str
    kinds: str = ""
    share: bool = False

    @property
    def unit(self) -> Unit:
        return PERCENT if self.share else COUNT

    @property
    def bits(self) -> float:
        """Counts are few, and so they are cheaper than any summary."""
        if self.share:
            return 1
        return -2 if self == Count("all") else -1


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
    *((sort, summary) for sort in SORTS for summary in ("least", "greatest")),
]
TERMS: list[Count | Summary] = [
    Count("all"),
    *(Count(subject) for subject in GROUPS | SORTS),
    *(Count(subject, share=True) for subject in GROUPS | SORTS),
    *(Count("all", kinds) for kinds in KINDS),
    *(Summary(subject, summary, reading) for subject, summary in _SUMMARIES for reading in READINGS),
]


def subjects_of(scene: Measured) -> dict[str, Bool[np.ndarray, " k"]]:
    """Which objects each of `SUBJECTS` speaks of."""
    subjects = {"all": np.ones(len(scene.objects), bool)}
    for name, choice in SINGLES.items():
        values = -scene.own[choice.measure] if choice.greatest else scene.own[choice.measure]
        subjects[name] = values <= values.min() + _TIE
    for name, (_, relation, has_it) in GROUPS.items():
        subjects[name] = scene.relations[relation].any(1) == has_it
    for name, (_, needed) in SORTS.items():
        subjects[name] = scene.own[name] >= needed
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
    count = len(scene.objects)
    in_groups = np.array([subjects[subject].sum() for subject in GROUPS | SORTS])
    # An object starts a new kind, unless it is related to an earlier one.
    kinds = [(~np.tril(scene.relations[name]).any(1)).sum() for name in KINDS]
    readings = np.ascontiguousarray(readings_of(scene).T)
    summaries = [_summed_up(readings[subjects[subject]], summary) for subject, summary in _SUMMARIES]
    return np.concatenate([[count], in_groups, 100 * in_groups / count, kinds, *summaries], dtype=np.float32)


def _summed_up(readings: Float[np.ndarray, "some readings"], summary: str) -> Float[np.ndarray, " readings"]:
    needed = 2 if summary == "spread" else 1
    if len(readings) < needed:
        return np.full(len(READINGS), np.nan)
    return {"least": np.min, "greatest": np.max, "mean": np.mean, "spread": np.ptp}[summary](readings, axis=0)
