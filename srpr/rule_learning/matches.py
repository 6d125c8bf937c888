"""Terms between panels: each object looks at one object of another panel, and reads how much they differ."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from jaxtyping import Float

from srpr.rule_learning.facts import Facts
from srpr.rule_learning.measures import COMPARISONS, DEGREES, LENGTH, PERCENT, Measure, Measured, OfPairs, Unit, compare
from srpr.rule_learning.terms import SINGLES, SUBJECTS, subject_bits, subjects_of

DIFFERENCES = COMPARISONS | {
    "layout": Measure("difference in offset from the middle of its panel's objects, against", LENGTH, 1),
    "bearing": Measure("difference in direction from the middle of its panel's objects, against", DEGREES, 2),
    "relative_size": Measure("difference in size, as a share of its panel's largest, from", PERCENT, 2),
}
# How an object finds its counterpart. With no measure named, it goes by the one that it will read.
COUNTERPARTS = {
    "": "its best match",
    "distance": "the object nearest to its place",
    "any_way": "the object most like it in shape, however turned or mirrored,",
    "hue": "the object most like it in hue",
    "size": "the object most like it in size",
}
_COUNTERPART_BITS = 2


@dataclass(frozen=True)
class Match:
    """How much some objects differ, on average, from their counterparts among the same objects of another panel."""

    subject: str
    counterpart: str
    name: str  # of the measure
    gives = "measure"

    @property
    def unit(self) -> Unit:
        return DIFFERENCES[self.name].unit

    @property
    def bits(self) -> float:
        counterpart_bits = _COUNTERPART_BITS if self.counterpart else 0
        return subject_bits(self.subject) + counterpart_bits + DIFFERENCES[self.name].bits

    def differences(self, facts: Facts) -> Float[np.ndarray, "n panels"]:
        """Between each panel and each of its problem's."""
        return facts.numbers["matches"][..., _COLUMNS[self]]

    def values(self, facts: Facts) -> Float[np.ndarray, " n"]:
        """Each panel's mean difference from the others."""
        return self.differences(facts).sum(1) / (facts.numbers["matches"].shape[1] - 1)


_ALL = [Match(subject, by, name) for subject in SUBJECTS for by in COUNTERPARTS for name in DIFFERENCES]
_NEEDED = np.array([not (match.counterpart and match.subject in SINGLES) for match in _ALL])  # one has no choice
MATCHES = [match for match, needed in zip(_ALL, _NEEDED, strict=True) if needed]
_COLUMNS = {match: column for column, match in enumerate(MATCHES)}


def differences_of(panels: list[Measured]) -> OfPairs:
    """The `DIFFERENCES` between any two of the objects of some panels, which are numbered straight through."""
    offsets = np.concatenate([panel.own["right_of_middle"] + 1j * panel.own["below_middle"] for panel in panels])
    shares = np.concatenate([panel.own["relative_size"] for panel in panels])
    return compare([found for panel in panels for found in panel.objects], panels[0].pixel) | {
        "layout": np.abs(offsets[:, None] - offsets),
        "bearing": np.abs(np.angle(offsets[:, None] * offsets.conj(), deg=True)),
        "relative_size": np.abs(shares[:, None] - shares),
    }


def mismatches_of(panels: list[Measured]) -> Float[np.ndarray, "panels panels matches"]:
    """How much each two panels differ, by each of `MATCHES`. It is NaN where either lacks the objects spoken of."""
    if not all(panel.objects for panel in panels):
        return np.full((len(panels), len(panels), len(MATCHES)), np.nan, np.float32)
    compared = differences_of(panels)
    differences = np.array([compared[name] for name in DIFFERENCES])
    owner = np.repeat(np.arange(len(panels)), [len(panel.objects) for panel in panels])
    subjects = [np.array(list(subjects_of(panel).values())) for panel in panels]
    measures = np.arange(len(DIFFERENCES))
    guides = np.array([np.full_like(measures, list(DIFFERENCES).index(by)) if by else measures for by in COUNTERPARTS])

    mismatches = np.zeros((len(panels), len(panels), len(MATCHES)), np.float32)
    for here, there in permutations(range(len(panels)), 2):
        between = differences[:, owner == here][:, :, owner == there]  # (measures, here, there)
        allowed = np.where(subjects[there][:, None, None], between, np.inf)  # (subjects, measures, here, there)
        counterparts = allowed.argmin(-1)[:, guides]  # (subjects, counterparts, measures, here)
        read = between[measures[:, None], np.arange(between.shape[1]), counterparts]
        lookers = subjects[here].sum(1)
        lookers = np.where((lookers > 0) & subjects[there].any(1), lookers, np.nan)
        means = np.einsum("scmk,sk->scm", read, subjects[here]) / lookers[:, None, None]
        mismatches[here, there] = means.ravel()[_NEEDED]
    return (mismatches + mismatches.swapaxes(0, 1)) / 2
