"""The search for a rule that sorts pictures into classes. The best is that which says the labels in the fewest bits."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import gammaln

from srpr.rule_learning.terms import TERMS, Count, Summary

_TERM_BITS = 8  # to name the plainest term, and the side of its threshold
_REUSE_BITS = 2  # to name a term that the rule already reads
_MARGIN_WEIGHT = 2  # how much a narrow gap around the threshold counts against a condition
_DOUBT_BITS = 4  # a rule may be this much longer than the bare labels, and still go on to cross-validation
_BLUR = 3  # grains, added to a term's range, so that a gap between values that look the same is narrow
_LINEAR = 3  # grains. Beyond that, values are compared by their ratio
_BEAM = 3  # conditions that are followed up at each step
_VALUES_AT_ONCE = 200_000
_BITS = np.array([term.bits for term in TERMS]) + _TERM_BITS
_PLAINEST_FIRST = np.argsort(_BITS, kind="stable")
_GRAINS = np.array([term.unit.grain for term in TERMS], np.float32)

Table = Float[np.ndarray, "n terms"]
Labels = Int[np.ndarray, " n"]


@dataclass(frozen=True)
class Condition:
    """If a term is at most, or at least, a threshold, then the answer is this. A missing value meets no condition."""

    column: int
    at_most: bool
    threshold: float
    answer: int

    def holds(self, table: Table) -> Bool[np.ndarray, " n"]:
        values = table[:, self.column]
        return values <= self.threshold if self.at_most else values >= self.threshold


@dataclass(frozen=True)
class Decisions:
    """Conditions, of which the first that holds gives the answer."""

    conditions: tuple[Condition, ...]
    otherwise: int
    bits: float = 0

    @property
    def terms(self) -> tuple[Count | Summary, ...]:
        return tuple(dict.fromkeys(TERMS[condition.column] for condition in self.conditions))

    def answers(self, table: Table) -> Labels:
        answers = np.full(len(table), self.otherwise)
        for condition in reversed(self.conditions):
            answers[condition.holds(table)] = condition.answer
        return answers


def label_bits(counts: Int[np.ndarray, "classes *groups"]) -> Float[np.ndarray, "*groups"]:
    """The bits that say the labels of a group with so many in each class.

    They name the commonest class, then which labels are exceptions, by Krichevsky and Trofimov's code, and then the
    class of each exception.
    """
    total, commonest = counts.sum(0), counts.max(0)
    exceptions = total - commonest
    steps = np.arange(total.max() + 1)
    of_total = (gammaln(steps + 1) / np.log(2)).astype(np.float32)
    of_part = ((gammaln(steps + 1 / 2) - gammaln(1 / 2)) / np.log(2)).astype(np.float32)
    bits = of_total[total] - of_part[commonest] - of_part[exceptions]
    if len(counts) > 2:
        bits = bits + (1 + exceptions) * np.log2(len(counts) - 1)
    return np.asarray(bits)


def search_decisions(table: Table, labels: Labels, max_terms: int) -> Decisions:
    """The shortest rule that a beam search finds, a condition at a time. It has none if none saves bits."""
    classes = max(2, int(labels.max()) + 1)
    candidates = _distinct_columns(table)
    in_each_class = np.bincount(labels, minlength=classes)
    best = Decisions((), int(in_each_class.argmax()), float(label_bits(in_each_class)) + _DOUBT_BITS)
    beam = [((), np.arange(len(labels)), 0.0)]  # the conditions so far, the rows that they leave, and their bits
    for _ in range(max_terms + classes - 1):
        followers = []
        for conditions, rows, spent in beam:
            used = sorted({condition.column for condition in conditions})
            columns = candidates if len(used) < max_terms else np.array(used)
            term_bits = np.where(np.isin(columns, used), _REUSE_BITS, _BITS[columns])
            affordable = spent + term_bits < best.bits
            if not affordable.any():
                continue
            for condition, bits in _best_conditions(table, labels, rows, columns[affordable], term_bits[affordable]):
                left = rows[~condition.holds(table)[rows]]
                counts = np.bincount(labels[left], minlength=classes)
                total = spent + bits + float(label_bits(counts))
                followers.append((Decisions((*conditions, condition), int(counts.argmax()), total), left, spent + bits))
        followers.sort(key=lambda follower: follower[0].bits)
        telling = [rule for rule, _, _ in followers if rule.conditions[-1].answer != rule.otherwise]
        best = min([best, *telling], key=lambda rule: rule.bits)
        unfinished = [(rule.conditions, left, spent) for rule, left, spent in followers if np.ptp(labels[left]) > 0]
        beam = unfinished[:_BEAM]
    return best


def _distinct_columns(table: Table) -> Int[np.ndarray, " some"]:
    """The terms that vary over these pictures. Of several that are equal in them all, it gives only the plainest."""
    varies = np.fmax.reduce(table) > np.fmin.reduce(table)
    plainest = {}
    for column in _PLAINEST_FIRST[varies[_PLAINEST_FIRST]]:
        plainest.setdefault(table[:, column].tobytes(), column)
    return np.array(list(plainest.values()), int)


def _best_conditions(
    table: Table,
    labels: Labels,
    rows: Int[np.ndarray, " left"],
    columns: Int[np.ndarray, " some"],
    term_bits: Float[np.ndarray, " some"],
) -> list[tuple[Condition, float]]:
    """The few conditions that best split some rows, each with the bits for itself and for the labels that it takes."""
    is_class = np.arange(labels.max() + 1)[:, None] == labels[rows]
    found = []
    for piece in np.array_split(np.arange(len(columns)), 1 + len(columns) * len(rows) // _VALUES_AT_ONCE):
        values = table[np.ix_(rows, columns[piece])].T
        for sign in (1, -1):
            order = np.argsort(sign * values)  # missing values come last
            ranked = np.take_along_axis(sign * values, order, 1)
            taken = is_class[:, order[:, :-1]].cumsum(-1)  # (classes, terms, cuts)
            scaled = np.arcsinh(ranked / (_LINEAR * _GRAINS[columns[piece], None]))
            own_bits = term_bits[piece, None] + _threshold_bits(scaled) + label_bits(taken)
            total = own_bits + label_bits(is_class.sum(1)[:, None, None] - taken)
            for term in np.argsort(total.min(1), kind="stable")[:_BEAM]:
                cut = total[term].argmin()
                if np.isfinite(total[term, cut]):
                    column = int(columns[piece[term]])
                    low, high = ranked[term, cut : cut + 2].tolist()
                    threshold = sign * _round_number_between(low, high, _LINEAR * _GRAINS[column])
                    condition = Condition(column, sign == 1, threshold, int(taken[:, term, cut].argmax()))
                    found.append((total[term, cut], condition, float(own_bits[term, cut])))
    found.sort(key=lambda entry: entry[0])
    return [(condition, bits) for _, condition, bits in found[: 2 * _BEAM]]


def _threshold_bits(ranked: Float[np.ndarray, "terms n"]) -> Float[np.ndarray, "terms cuts"]:
    """The bits that place a threshold in each gap between sorted values. A wide gap is cheap."""
    gaps = np.diff(ranked)
    span = np.nansum(gaps, axis=1, keepdims=True) + _BLUR / _LINEAR
    with np.errstate(divide="ignore"):
        return -_MARGIN_WEIGHT * np.log2(np.where(gaps > 1e-4, gaps, 0) / span)


def _round_number_between(low: float, high: float, scale: float) -> float:
    """A number of few digits, near the middle of a gap."""
    ends = np.arcsinh(np.array([low, high], float) / scale)
    first, middle, last = scale * np.sinh(np.interp([0.4, 0.5, 0.6], [0, 1], ends))
    return next(rounded for digits in count() if first <= (rounded := round(float(middle), digits)) <= last)
