"""The search for rules that sort scenes into classes. The best is that which says the labels in the fewest bits."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from jaxtyping import Int

from srpr.rule_learning.candidates import JOIN_BITS, Candidate, Target, Tests, best_pairs
from srpr.rule_learning.columns import Readable, columns_of
from srpr.rule_learning.conditions import Decisions, Step
from srpr.rule_learning.facts import Facts
from srpr.rule_learning.thresholds import Rows, error_bits, label_bits, split_bits

_CLOSE = 6  # bits. A rule that is this much longer than the best has under 2% of its probability
_KEPT = 100  # single tests
_BEAM = 2  # conditions of each length that are made longer
_FURTHER = 10  # tests that each of them is joined to

Labels = Int[np.ndarray, " n"]


class Search:
    """The rules that can be built from the tests of some examples."""

    def __init__(self, facts: Facts, only: Sequence[Readable] | None, most_bits: float) -> None:
        most_bits = min(most_bits, len(facts) + _CLOSE / 2)  # the bare labels take about a bit each
        self.tests = Tests(columns_of(facts, only, most_bits=most_bits))

    def rules(self, labels: Labels, max_terms: int) -> list[Decisions]:
        """The best rules, and last the one that always answers the commonest class.

        Each step parts one class from those that are left, and the class that is easiest to part goes first.
        """
        counts = np.bincount(labels)
        present = np.flatnonzero(counts).tolist()
        rows = np.arange(len(labels))
        order = present[::-1]
        if len(present) > 2:
            best = {answer: self._steps(labels, answer, rows, 1)[:1] for answer in present}
            cost = {answer: min([np.inf, *(step.bits for step in steps)]) for answer, steps in best.items()}
            order = sorted(present, key=lambda answer: cost[answer] - label_bits(int(counts[answer]), len(labels)))
        options, unsaid, bare, unsaid_bits = [], order[-1:], 0.0, 0.0
        for answer in order[:-1]:
            steps = self._steps(labels, answer, rows, max_terms)
            without = float(label_bits(int(counts[answer]), len(rows)))
            if steps and (steps[0].bits < without + _CLOSE or not options):
                options.append(steps)
            else:
                unsaid, unsaid_bits = [*unsaid, answer], unsaid_bits + without
            rows, bare = rows[labels[rows] != answer], bare + without
        firsts = [steps[0] for steps in options]
        lists = [(*firsts[:place], step, *firsts[place + 1 :]) for place, steps in enumerate(options) for step in steps]
        otherwise = max(unsaid, key=lambda answer: counts[answer])
        rules = [
            Decisions(steps, otherwise, len(counts), unsaid_bits + sum(step.bits for step in steps))
            for steps in dict.fromkeys(lists)
        ]
        return [*sorted(rules, key=lambda rule: rule.bits), Decisions((), int(counts.argmax()), len(counts), bare)]

    def luck(self, rule: Decisions, labels: Labels, shuffles: int) -> float:
        """How often shuffled labels get as short a first step. Of several classes, any might have come first."""
        first = rule.steps[0]
        return self.tests.luck(labels == first.answer, first.bits, shuffles) * (
            1 if rule.classes == 2 else rule.classes
        )

    def _steps(self, labels: Labels, answer: int, rows: Rows, max_terms: int) -> list[Step]:
        """The best conditions for one class in some rows: single tests, pairs of them, and then longer ones."""
        target, of_errors = labels[rows] == answer, error_bits(len(rows))

        def total(each: Candidate) -> float:
            return float(each.bits + of_errors[(each.truth[rows] != target).sum()])

        def promise(each: Candidate) -> float:
            return each.bits + float(split_bits((each.truth[rows] & target).sum(), each.truth[rows].sum(), target))

        thresholds = self.tests.thresholds(rows, target)
        found = _facing(self.tests.best(rows, target, _KEPT) + thresholds, rows, target)
        if max_terms > 1 and found:
            found += best_pairs(self.tests.worth_pairing(rows, target) + thresholds, rows, target)
        for length in range(1, max_terms):
            budget = min(map(total, found), default=0) + _CLOSE
            beam = sorted((each for each in found if len(each.condition.tests) == length), key=promise)[:_BEAM]
            for each, word in product(beam, ("and", "or")):
                is_open = each.truth[rows] == (word == "and")  # the rows that a further test decides
                errors = (each.truth[rows] != target)[~is_open].sum()
                left = float(budget - each.bits - JOIN_BITS[word] - of_errors[errors])
                if 0 < target[is_open].sum() < is_open.sum() and left > 0:
                    some = rows[is_open], target[is_open]
                    further = self.tests.best(*some, _FURTHER) + self.tests.thresholds(*some, left)
                    found += [each.joined(word, test) for test in _facing(further, *some)]
        steps = [Step(each.condition, answer, total(each)) for each in sorted(found, key=total)]
        return [step for step in steps if np.isfinite(step.bits)]


def _facing(candidates: list[Candidate], rows: Rows, target: Target) -> list[Candidate]:
    """Each test or its denial, whichever agrees more with a class."""
    return [each if (each.truth[rows] == target).mean() >= 0.5 else ~each for each in candidates]
