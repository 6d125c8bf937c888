"""The truth of every test in some examples, and the tests and pairs of tests that best say which are of one class."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

from srpr.rule_learning.columns import Columns
from srpr.rule_learning.conditions import Amount, Condition, Join, Test
from srpr.rule_learning.thresholds import Rows, best_thresholds, error_bits, split_bits, threshold_bits

JOIN_BITS = {"and": 2.5, "or": 2.5, "xor": 3.5}
_DENIAL_BITS = 0.5
_AMOUNT_BITS = {Amount("at least", 1): 1, Amount("even"): 4}  # what may be asked of a count
_AMOUNT_BITS |= {Amount("exactly", number): 3 + number / 4 for number in range(1, 13)}
_AMOUNT_BITS |= {Amount("at least", number): 2.7 + number / 4 for number in range(2, 13)}
_AMOUNTS = list(_AMOUNT_BITS)
_PLAINEST = 200  # tests that are tried in pairs, whatever they do alone
_PROMISING = 300  # tests that are tried in pairs, because they split the labels best
_KEPT_PAIRS = 100
_AGAINST_SHUFFLES = 30_000  # of the plainest tests

Target = Bool[np.ndarray, " rows"]  # which of some rows are of the class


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
        join = Join(word, self.condition, other.condition)  # pyright: ignore[reportArgumentType]
        return Candidate(join, self.bits + other.bits + JOIN_BITS[word], truth)


class Tests:
    """A row of truths for each statement, and for each amount of each count. Lengths and terms await a threshold."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        plain, counts = np.flatnonzero(columns.gives == "t"), np.flatnonzero(columns.gives == "c")
        parts = [((columns.values > 0)[plain], columns.bits[plain], plain, np.zeros_like(plain))]
        values = columns.values[counts]
        for number, (amount, bits) in enumerate(_AMOUNT_BITS.items()):
            truths = amount.holds(values)
            varies = truths.any(1) & ~truths.all(1)
            kept = counts[varies]
            parts.append((truths[varies], columns.bits[kept] + bits, kept, np.full_like(kept, number)))
        truths, self.bits, self.sources, self.amounts = map(np.concatenate, zip(*parts, strict=True))
        self.truths = truths.astype(np.float32)
        measured = np.flatnonzero((columns.gives == "l") | (columns.gives == "m"))
        measured = measured[np.argsort(columns.bits[measured], kind="stable")]
        self.measured = measured[_distinct(np.nan_to_num(columns.values[measured], nan=-1))]

    def best(self, rows: Rows, target: Target, count: int) -> list[Candidate]:
        """The tests with no threshold that, as they are or denied, say a class in some rows in the fewest bits."""
        ones, taken = self._counts(rows, target)
        errors = target.sum() + taken - 2 * ones
        totals = self.bits + error_bits(len(rows))[np.minimum(errors, len(rows) - errors)]
        return [self._candidate(number) for number in _least(totals, count)]

    def worth_pairing(self, rows: Rows, target: Target) -> list[Candidate]:
        """The plainest tests, since neither half of an xor tells anything alone, and those that split a class best."""
        chosen = []
        ones, taken = self._counts(rows, target)
        promise = self.bits + split_bits(ones, taken, target)
        for scores, count in ((self.bits, _PLAINEST), (promise, _PROMISING)):
            numbers = _least(scores, 10 * count)
            chosen += numbers[_distinct(self.truths[np.ix_(numbers, rows)])][:count].tolist()
        return [self._candidate(number) for number in dict.fromkeys(chosen)]

    def thresholds(self, rows: Rows, target: Target, most_bits: float = np.inf) -> list[Candidate]:
        """The thresholds on lengths and terms that split a class best."""
        affordable = self.measured[self.columns.bits[self.measured] < most_bits]
        found = best_thresholds(self.columns, affordable, rows, target)
        return [Candidate(test, bits, test.amount.holds(self.columns.values[column])) for test, bits, column in found]

    def luck(self, target: Target, bits: float, shuffles: int) -> float:
        """How often, once the labels are shuffled, some test or its denial says them in so few bits."""
        values = self.columns.values[self.measured]
        ranked = np.sort(values)
        cut_bits = self.columns.bits[self.measured, None] + threshold_bits(ranked, self.columns.grains[self.measured])
        all_bits = np.concatenate([self.bits, cut_bits.ravel()])
        plainest = np.sort(np.argsort(all_bits)[: min(_AGAINST_SHUFFLES, (all_bits < bits).sum())])
        is_cut = plainest >= len(self.bits)
        column, cut = np.divmod(plainest[is_cut] - len(self.bits), cut_bits.shape[1])
        truths = np.concatenate([self.truths[plainest[~is_cut]], values[column] <= ranked[column, cut, None]])

        errors_allowed = np.searchsorted(error_bits(len(target)), bits - all_bits[plainest] + 1e-6) - 1
        shuffled = np.random.default_rng(0).permuted(np.tile(target, (shuffles, 1)), axis=1)
        leads = np.abs((2 * truths - 1) @ (2 * shuffled.T - 1).astype(np.float32))  # right answers, less wrong ones
        leads_needed = (len(target) - 2 * errors_allowed).astype(np.float32)
        return float((leads >= leads_needed[:, None]).any(0).mean())

    def _counts(self, rows: Rows, target: Target) -> Int[np.ndarray, "2 tests"]:
        """In how many rows of the class each test holds, and in how many of all the rows."""
        weights = np.zeros((self.truths.shape[1], 2), np.float32)
        weights[rows] = np.stack([target, np.ones(len(rows))], axis=1)
        return (self.truths @ weights).astype(np.int32).T

    def _candidate(self, number: int) -> Candidate:
        test = Test(self.columns[self.sources[number]], _AMOUNTS[self.amounts[number]])
        return Candidate(test, float(self.bits[number]), self.truths[number] > 0)


def best_pairs(tests: list[Candidate], rows: Rows, target: Target) -> list[Candidate]:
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
    pair_bits, of_errors = bits[firsts] + bits[seconds], error_bits(len(rows))
    totals = [pair_bits + of_errors[target.sum() - gain] + JOIN_BITS[word] for (word, _, _), gain in gains.items()]
    joins = []
    for way, pair in zip(*np.divmod(_least(np.concatenate(totals), _KEPT_PAIRS), len(firsts)), strict=True):
        word, *denials = list(gains)[way]
        one, other = (
            ~tests[ends[pair]] if denied else tests[ends[pair]]
            for ends, denied in zip((firsts, seconds), denials, strict=True)
        )
        joins.append(one.joined(word, other))
    return joins


def _least(values: Float[np.ndarray, " m"], count: int) -> Int[np.ndarray, " count"]:
    """Where the least values are, in order. Of equal ones, the earlier comes first."""
    limit = np.partition(values, count)[count] if count < len(values) else np.inf
    places = np.flatnonzero(values <= limit)
    return places[np.argsort(values[places], kind="stable")][:count]


def _distinct(values: Float[np.ndarray, "m n"]) -> Int[np.ndarray, " some"]:
    """The first of each set of equal rows, in their order."""
    digests = (values * np.random.default_rng(0).random(values.shape[1])).sum(1)
    return np.sort(np.unique(digests, return_index=True)[1])
