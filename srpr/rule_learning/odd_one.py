"""The search for a rule that picks the odd one out: the few terms on which the right panel best stands apart."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from srpr.rule_learning.matches import MATCHES, Match
from srpr.rule_learning.terms import TERMS, Count, Summary

_WEIGHTS = (1, 2, 4)
_CLUE_BITS = 8  # to name the plainest term, and its weight
_DOUBT_BITS = 1  # a rule may be this much longer than the bare labels, and still go on to cross-validation
_LEVEL_BITS = 1  # "the panel with the most" costs this much more than "the panel that differs"
_LINEAR = 3  # grains. Beyond that, values are compared by their ratio
# A table has a column for how far a panel stands apart on each term and match, and one for its level on each term.
_COLUMNS = [*TERMS, *MATCHES, *TERMS]
_APART = len(TERMS) + len(MATCHES)
_GRAINS = np.array([term.unit.grain for term in _COLUMNS[:_APART]], np.float32)
_BITS = np.array([term.bits for term in _COLUMNS], float) + _CLUE_BITS
_BITS[_APART:] += _LEVEL_BITS

Table = Float[np.ndarray, "n panels columns"]


@dataclass(frozen=True)
class Clue:
    """A column of the table, and how much it counts towards a panel's being the odd one."""

    column: int
    weight: float

    @property
    def term(self) -> Count | Summary | Match:
        return _COLUMNS[self.column]

    @property
    def way(self) -> Literal["apart", "most", "least"]:
        if self.column < _APART:
            return "apart"
        return "most" if self.weight > 0 else "least"


@dataclass(frozen=True)
class OddOne:
    """Clues, whose weighted sum is highest for the odd panel."""

    clues: tuple[Clue, ...]
    bits: float = 0

    @property
    def terms(self) -> tuple[Count | Summary | Match, ...]:
        return tuple(dict.fromkeys(clue.term for clue in self.clues))

    def scores(self, table: Table) -> Float[np.ndarray, "n panels"]:
        return sum((clue.weight * table[..., clue.column] for clue in self.clues), np.zeros(table.shape[:2]))

    def answers(self, table: Table) -> Int[np.ndarray, " n"]:
        """A tie is broken by a lot drawn from what the panels show, so that their order never helps."""
        lots = table.sum(-1, dtype=float) % 1
        return np.lexsort((lots, self.scores(table).round(4)))[:, -1]


def oddness(
    values: Float[np.ndarray, "panels terms"], mismatches: Float[np.ndarray, "panels panels matches"]
) -> Float[np.ndarray, "panels columns"]:
    """One problem's rows of the table. A term that some panel lacks gives 0 to all.

    A panel stands apart by the logarithm of a ratio: its mean difference from the others, over theirs from each other.
    """
    others = len(values) - 1
    differences = np.concatenate([np.abs(values[:, None] - values), mismatches], -1) / _GRAINS
    from_others = differences.sum(1)
    among_others = np.maximum(differences.sum((0, 1)) - 2 * from_others, 0)
    apart = np.log1p(from_others / others) - np.log1p(among_others / max(1, others * (others - 1)))

    scaled = np.arcsinh(values / (_LINEAR * _GRAINS[: len(TERMS)]))
    level = (scaled - scaled.mean(0)) / (scaled.std(0) + 1 / _LINEAR)
    return np.nan_to_num(np.concatenate([apart, level], -1)).astype(np.float16)  # which halves a large table


def search_odd_one(table: Table, labels: Int[np.ndarray, " n"], max_terms: int) -> OddOne:
    """Add the clue that saves the most bits in naming the odd panels, while one does."""
    best = OddOne((), len(labels) * np.log2(table.shape[1]) + _DOUBT_BITS)
    spent = 0.0
    for _ in range(max_terms):
        if spent + _BITS.min() >= best.bits:
            break
        weights = [*_WEIGHTS, *(-weight for weight in _WEIGHTS)]
        bits = _answer_bits(table, labels, best.scores(table), weights) + _BITS + spent
        bits[len(_WEIGHTS) :, :_APART] = np.inf  # the odd one is never that which stands apart least
        bits[:, [clue.column for clue in best.clues]] = np.inf
        column, row = np.unravel_index(bits.T.argmin(), bits.T.shape)
        if bits[row, column] >= best.bits:
            break
        best = OddOne((*best.clues, Clue(int(column), weights[row])), float(bits[row, column]))
        spent += _BITS[column]
    return best


def _answer_bits(
    table: Table, labels: Int[np.ndarray, " n"], scores: Float[np.ndarray, "n panels"], weights: list[int]
) -> Float[np.ndarray, "weights columns"]:
    """The bits that name the right panels under a softmax of the scores, with each column added at each weight."""
    bits = np.zeros((len(weights), table.shape[-1]))
    for panels, label, so_far in zip(table, labels, scores.astype(np.float32), strict=True):
        leads = np.multiply.outer(np.array(weights, np.float32), panels.astype(np.float32) - panels[label])
        leads += (so_far - so_far[label])[:, None]
        bits += np.log2(np.exp(np.minimum(leads, 50)).sum(1))  # more would overflow
    return bits
