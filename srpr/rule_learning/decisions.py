"""The search for rules that sort scenes into classes. The best is that which says the labels in the fewest bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.rule_learning.columns import Readable, columns_of
from srpr.rule_learning.conditions import Amount, Condition, Decisions, Join, Step, Test
from srpr.rule_learning.facts import Facts
from srpr.rule_learning.thresholds import Rows, best_thresholds, label_bits, split_bits, threshold_bits

_AMOUNT_BITS = {Amount("at least", 1): 1, Amount("even"): 4}
_AMOUNT_BITS |= {Amount("exactly", number): 3 + number / 4 for number in range(1, 13)}
_AMOUNT_BITS |= {Amount("at least", number): 2.7 + number / 4 for number in range(2, 13)}
_AMOUNTS = list(_AMOUNT_BITS)
_JOIN_BITS = {"and": 2.5, "or": 2.5, "xor": 3.5}
_DENIAL_BITS = 0.5
_CLOSE = 6  # bits. A rule that is this much longer than the best has under 2% of its probability
_PLAINEST = 200  # tests that are tried in pairs, whatever they do alone
_PROMISING = 300  # tests that are tried in pairs, because they split the labels best
_KEPT = 100  # of the tests, and of the pairs
_BEAM = 2  # conditions of each length that are made longer
_AGAINST_SHUFFLES = 30_000  # of the plainest tests

Labels = Int[np.ndarray, " n"]
Target = Bool[np.ndarray, " n"]


@dataclass(frozen=True)
class Candidate:
    """A condition, the bits that say it, and the examples in which it holds."""

    condition: Condition
    bits: float
    truth: Bool[np.ndarray, " n"]

    def __invert__(self) -> "Candidate":
        return Candidate(~self.condition, self.bits + _DENIAL_BITS, ~self.truth)

    def joined(self, word: str, other: "Candidate") -> "Candidate":
        truth = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}[word](self.truth, other.truth)
        return Candidate(Join(word, self.condition, other.condition), self.bits + other.bits + _JOIN_BITS[word], truth)  # pyright: ignore


class Search:
    """The truth of every test in some examples, and the conditions that can be built from them."""

    def __init__(self, facts: Facts, only: Sequence[Readable] | None, most_bits: float) -> None:
        most_bits = min(most_bits, len(facts) + _CLOSE / 2)  # the bare labels take about a bit each
        self.columns = columns = columns_of(facts, only, most_bits=most_bits)
        is_truth, counts = np.flatnonzero(columns.gives == "t"), np.flatnonzero(columns.gives == "c")
        parts = [((columns.values > 0)[is_truth], columns.bits[is_truth], is_truth, np.zeros_like(is_truth))]
        values = columns.values[counts]
        for number, (amount, bits) in enumerate(_AMOUNT_BITS.items()):
            truths = amount.holds(values)
            varies = truths.any(1) & ~truths.all(1)
            parts.append(
                (truths[varies], columns.bits[counts[varies]] + bits, counts[varies], np.full(varies.sum(), number))
            )
        truths, self.bits, self.sources, self.amounts = map(np.concatenate, zip(*parts, strict=True))
        self.truths = truths.astype(np.float32)
        measured = np.flatnonzero((columns.gives == "l") | (columns.gives == "m"))
        measured = measured[np.argsort(columns.bits[measured], kind="stable")]
        self.measured = measured[_distinct(np.nan_to_num(columns.values[measured], nan=-1))]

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
        """How often, once the labels are shuffled, some test says them in as few bits as a rule's first step."""
        first = rule.steps[0]
        ranked = np.sort(self.columns.values[self.measured])
        cut_bits = self.columns.bits[self.measured, None] + threshold_bits(ranked, self.columns.grains[self.measured])
        bits = np.concatenate([self.bits, cut_bits.ravel()])
        plainest = np.argsort(bits)[: min(_AGAINST_SHUFFLES, (bits < first.bits).sum())]
        tests, (column, cut) = (
            plainest[plainest < len(self.bits)],
            np.divmod(plainest[plainest >= len(self.bits)] - len(self.bits), cut_bits.shape[1]),
        )
        below = self.columns.values[self.measured[column]] <= ranked[column, cut, None]
        truths, bits = (
            np.concatenate([self.truths[tests], below]),
            np.concatenate([self.bits[tests], cut_bits[column, cut]]),
        )
        # Each test may get so many wrong, and a shuffle is lucky if the test or its denial keeps within that.
        allowed = np.searchsorted(_error_bits(len(labels)), first.bits - bits + 1e-6)[:, None] - 1
        targets = np.random.default_rng(0).permuted(np.tile(labels == first.answer, (shuffles, 1)), axis=1)
        leads = np.abs((2 * truths - 1) @ (2 * targets.T - 1).astype(np.float32))  # right answers, less wrong ones
        lucky = (leads >= (len(labels) - 2 * allowed).astype(np.float32)).any(0)
        return float(lucky.mean()) * (1 if rule.classes == 2 else rule.classes)

    def _steps(self, labels: Labels, answer: int, rows: Rows, max_terms: int) -> list[Step]:
        """The best conditions for one class in some rows: single tests, pairs of them, and then longer ones."""
        target = labels[rows] == answer
        error_bits = _error_bits(len(rows))

        def total(each: Candidate) -> float:
            return each.bits + error_bits[(each.truth[rows] != target).sum()]

        def promise(each: Candidate) -> float:
            return each.bits + float(split_bits((each.truth[rows] & target).sum(), each.truth[rows].sum(), target))

        found, shortlist = self._tests(rows, target)
        pairs = _pairs(shortlist, rows, target) if max_terms > 1 and shortlist else []
        newest = found + pairs
        found = found + pairs
        for length in range(1, max_terms):
            budget = min(map(total, found), default=0) + _CLOSE
            beam = sorted((each for each in newest if len(each.condition.tests) == length), key=promise)[:_BEAM]
            for each, word in product(beam, ("and", "or")):
                inside = each.truth[rows] == (word == "and")  # the rows that a further test decides
                left = budget - each.bits - _JOIN_BITS[word] - error_bits[(each.truth[rows] != target)[~inside].sum()]
                if 0 < target[inside].sum() < inside.sum() and left > 0:
                    further, _ = self._tests(rows[inside], target[inside], left, kept=_KEPT // 10)
                    longer = [each.joined(word, test) for test in further]
                    newest, found = newest + longer, found + longer
        steps = [Step(each.condition, answer, float(total(each))) for each in sorted(found, key=total)]
        return [step for step in steps if np.isfinite(step.bits)]

    def _tests(
        self, rows: Rows, target: Target, most_bits: float = np.inf, kept: int = _KEPT
    ) -> tuple[list[Candidate], list[Candidate]]:
        """The tests or denials that best say a class in some rows, and the tests that are worth trying in pairs."""
        weights = np.zeros((self.truths.shape[1], 2), np.float32)
        weights[rows] = np.stack([target, np.ones(len(rows))], axis=1)
        ones, taken = (self.truths @ weights).astype(np.int32).T
        errors = target.sum() + taken - 2 * ones
        totals = self.bits + _error_bits(len(rows))[np.minimum(errors, len(rows) - errors)]
        best = [self._candidate(number) for number in _least(totals, kept)]
        shortlist = []
        if kept == _KEPT:
            for scores, count in ((self.bits, _PLAINEST), (self.bits + split_bits(ones, taken, target), _PROMISING)):
                numbers = _least(scores, 10 * count)
                shortlist += numbers[_distinct(self.truths[np.ix_(numbers, rows)])][:count].tolist()

        affordable = self.measured[self.columns.bits[self.measured] < most_bits]
        thresholds = [
            Candidate(test, bits, test.amount.holds(self.columns.values[column]))
            for test, bits, column in best_thresholds(self.columns, affordable, rows, target)
        ]
        best = [each if (each.truth[rows] == target).mean() >= 0.5 else ~each for each in best + thresholds]
        return best, [self._candidate(number) for number in dict.fromkeys(shortlist)] + thresholds

    def _candidate(self, number: int) -> Candidate:
        test = Test(self.columns[self.sources[number]], _AMOUNTS[self.amounts[number]])
        return Candidate(test, float(self.bits[number]), self.truths[number] > 0)


def _pairs(tests: list[Candidate], rows: Rows, target: Target) -> list[Candidate]:
    """The best joins of two tests. A condition's gain is how many of the class it takes, less how many others."""
    truths = np.array([test.truth[rows] for test in tests], np.float32)
    signs = np.where(target, 1, -1).astype(np.float32)
    firsts, seconds = np.triu_indices(len(tests), 1)
    both = ((truths * signs) @ truths.T)[firsts, seconds].astype(np.int32)
    alone, whole = (truths @ signs).astype(np.int32), int(signs.sum())
    first, second = alone[firsts] - both, alone[seconds] - both  # where only that one holds
    neither = whole - first - second - both
    gains = {  # by the word, and whether each test is denied
        ("and", 0, 0): both, ("and", 0, 1): first, ("and", 1, 0): second, ("and", 1, 1): neither,
        ("or", 0, 0): whole - neither, ("or", 0, 1): whole - second,
        ("or", 1, 0): whole - first, ("or", 1, 1): whole - both,
        ("xor", 0, 0): first + second, ("xor", 0, 1): both + neither,
    }  # fmt: skip
    bits = np.array([test.bits for test in tests], np.float32)
    pair_bits, error_bits = bits[firsts] + bits[seconds], _error_bits(len(rows))
    totals = [pair_bits + error_bits[target.sum() - gain] + _JOIN_BITS[word] for (word, _, _), gain in gains.items()]
    joins = []
    for way, pair in zip(*np.divmod(_least(np.concatenate(totals), _KEPT), len(firsts)), strict=True):
        word, *denials = list(gains)[way]
        one, other = (
            ~tests[ends[pair]] if denied else tests[ends[pair]]
            for ends, denied in zip((firsts, seconds), denials, strict=True)
        )
        joins.append(one.joined(word, other))
    return joins


def _error_bits(n: int) -> Float[np.ndarray, " errors"]:
    """The bits that say which of n answers are wrong, for each number of them. A rule must get at least half right."""
    errors = np.arange(n + 1)
    return np.where(errors <= n / 2, label_bits(errors, n), np.inf).astype(np.float32)


def _least(values: Float[np.ndarray, " m"], count: int) -> Int[np.ndarray, " count"]:
    """Where the least values are, in order. Of equal ones, the earlier comes first."""
    limit = np.partition(values, count)[count] if count < len(values) else np.inf
    places = np.flatnonzero(values <= limit)
    return places[np.argsort(values[places], kind="stable")][:count]


def _distinct(values: Float[np.ndarray, "m n"]) -> Int[np.ndarray, " some"]:
    """The first of each set of equal rows, in their order."""
    digests = (values * np.random.default_rng(0).random(values.shape[1])).sum(1)
    return np.sort(np.unique(digests, return_index=True)[1])
