"""The search for rules that pick the odd one out: the few terms on which the right panel best stands apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float, Int
from scipy.special import softmax

from srpr.rule_learning.columns import Readable, columns_of
from srpr.rule_learning.facts import Facts
from srpr.rule_learning.matches import MATCHES, Match
from srpr.rule_learning.terms import TERM_BITS
from srpr.rule_learning.thresholds import LINEAR

_WEIGHTS = np.array([1, 2, 4, -1, -2, -4], np.float32)
_CLUE_BITS = 8  # to name the plainest term, and its weight
_STATEMENT_BITS = 3  # for a statement's weight
_LEVEL_BITS = 1  # "the panel with the most" costs this much more than "the panel that differs"
_FORMS = ("count", "all are", "more", "some some", "every some", "every every")
_LONGEST_STATEMENT = 15  # bits
_KEPT = 30  # rules of each length
_MATCH_GRAINS = np.array([match.unit.grain for match in MATCHES], np.float32)
_MATCH_BITS = np.array([match.bits for match in MATCHES]) + _CLUE_BITS

Labels = Int[np.ndarray, " n"]
Scores = Float[np.ndarray, "*problems panels columns"]


def _apart(differences: Float[np.ndarray, "*problems panels panels columns"]) -> Scores:
    """The logarithm of a ratio: a panel's mean difference from the others, over theirs from each other."""
    others = differences.shape[-2] - 1
    from_others = differences.sum(-2)
    among_others = np.maximum(from_others.sum(-2, keepdims=True) - 2 * from_others, 0)
    return np.nan_to_num(np.log1p(from_others / others) - np.log1p(among_others / max(1, others * (others - 1))))


def _oddness(grains: Scores) -> tuple[Scores, Scores]:
    """How far each panel's values, in grains, stand apart, and how high. A value that a panel lacks gives 0 to all."""
    scaled = np.arcsinh(grains / LINEAR)
    level = (scaled - scaled.mean(-2, keepdims=True)) / (scaled.std(-2, keepdims=True) + 1 / LINEAR)
    return _apart(np.abs(grains[..., None, :] - grains[..., None, :, :])), np.nan_to_num(level)


@dataclass(frozen=True)
class Clue:
    """A term, the way in which the odd panel stands out in it, and how much that counts."""

    term: Readable | Match
    way: Literal["apart", "most", "least"]
    weight: float

    def scores(self, facts: Facts, panels: int) -> Float[np.ndarray, "n panels"]:
        if isinstance(self.term, Match):
            differences = self.term.differences(facts) / self.term.unit.grain
            return self.weight * _apart(differences.reshape(-1, panels, panels, 1))[..., 0]
        apart, level = _oddness(self.term.values(facts).reshape(-1, panels, 1) / self.term.unit.grain)
        return self.weight * {"apart": apart, "most": level, "least": -level}[self.way][..., 0]


@dataclass(frozen=True)
class OddOne:
    """Clues, whose weighted sum is highest for the odd panel. Its facts have a row for each panel of each problem."""

    clues: tuple[Clue, ...]
    bits: float

    @property
    def terms(self) -> tuple[Readable | Match, ...]:
        return tuple(dict.fromkeys(clue.term for clue in self.clues))

    def scores(self, facts: Facts) -> Float[np.ndarray, "n panels"]:
        panels = facts.numbers["matches"].shape[1]
        return sum((clue.scores(facts, panels) for clue in self.clues), np.zeros((len(facts) // panels, panels)))

    def chances(self, facts: Facts) -> Float[np.ndarray, "n panels"]:
        return softmax(self.scores(facts), axis=1)

    def answers(self, facts: Facts) -> Labels:
        """A tie is broken by a lot drawn from what the panels show, so that their order never helps."""
        scores = self.scores(facts)
        lots = np.nansum(facts.numbers["terms"], axis=1, dtype=float).reshape(scores.shape) % 1
        return np.lexsort((lots, scores.round(4)))[:, -1]


class OddSearch:
    """How each panel of some problems stands out in each column: apart in a term or a match, or high in a term."""

    def __init__(self, facts: Facts, only: Sequence[Readable | Match] | None, most_bits: float) -> None:
        read = None if only is None else [term for term in only if not isinstance(term, Match)]
        self.facts, self.columns = facts, columns_of(facts, read, _FORMS, min(most_bits, _LONGEST_STATEMENT))
        matches = facts.numbers["matches"] / _MATCH_GRAINS
        panels = matches.shape[1]
        grains = np.ascontiguousarray(self.columns.values.T / self.columns.grains, np.float32)
        apart, level = _oddness(grains.reshape(len(facts) // panels, panels, -1))
        self.table = np.concatenate([apart, _apart(matches.reshape(-1, panels, *matches.shape[1:])), level], axis=-1)
        bits = self.columns.bits + np.where(self.columns.gives == "m", _CLUE_BITS - TERM_BITS, _STATEMENT_BITS)
        self.bits = np.tile(np.concatenate([bits, _MATCH_BITS, bits + _LEVEL_BITS]), (len(_WEIGHTS), 1))
        self.bits[_WEIGHTS < 0, : len(bits) + len(MATCHES)] = np.inf  # the odd one never stands apart least

    def rules(self, labels: Labels, max_terms: int) -> list[OddOne]:
        """The best rules, and last the one that guesses. It adds the clue that saves the most bits, while one does."""
        guess = OddOne((), len(labels) * np.log2(self.table.shape[1]))
        best, spent, bits, rules = OddOne((), np.inf), 0.0, self.bits.copy(), []
        while len(best.clues) < max_terms and spent + bits.min() < best.bits:
            totals = spent + bits
            for panels, label, so_far in zip(self.table, labels, best.scores(self.facts), strict=True):
                totals += _answer_bits(panels, label, so_far)
            ways = [
                (int(totals[:, column].argmin()), int(column))
                for column in np.argsort(totals.min(0), kind="stable")[:_KEPT]
            ]
            longer = [OddOne((*best.clues, self._clue(*way)), float(totals[way])) for way in ways]
            rules += longer
            if longer[0].bits >= best.bits:
                break
            best, spent = longer[0], spent + bits[ways[0]]
            bits[:, ways[0][1]] = np.inf
        return [*sorted(rules, key=lambda rule: rule.bits), guess]

    def luck(self, rule: OddOne, labels: Labels, shuffles: int) -> float:
        """How often some clue names panels that were drawn by lot in as few bits as a rule names the right ones."""
        problems, panels, _ = self.table.shape
        nothing, usable = np.zeros(panels), self.bits < rule.bits
        bits = np.array([_answer_bits(rows, label, nothing)[usable] for rows in self.table for label in range(panels)])
        lots = np.eye(panels, dtype=np.float32)[np.random.default_rng(0).integers(panels, size=(shuffles, problems))]
        allowed = (rule.bits - self.bits[usable] + 1e-3).astype(np.float32)
        return float((lots.reshape(shuffles, -1) @ bits <= allowed).any(1).mean())

    def _clue(self, row: int, column: int) -> Clue:
        weight, terms = float(_WEIGHTS[row]), len(self.columns.bits)
        if column < terms + len(MATCHES):
            return Clue(self.columns[column] if column < terms else MATCHES[column - terms], "apart", weight)
        return Clue(self.columns[column - terms - len(MATCHES)], "most" if weight > 0 else "least", abs(weight))


def _answer_bits(
    panels: Float[np.ndarray, "panels columns"], label: int | np.integer, so_far: Float[np.ndarray, " panels"]
) -> Float[np.ndarray, "weights columns"]:
    """The bits that name one panel under a softmax of the scores, with each column added at each weight."""
    leads = np.multiply.outer(_WEIGHTS, panels - panels[label]) + (so_far - so_far[label]).astype(np.float32)[:, None]
    return np.log2(np.exp(np.minimum(leads, 50)).sum(1))  # more would overflow
