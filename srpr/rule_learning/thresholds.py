"""Thresholds on lengths and terms. One that lies in a wide gap between the examples' values costs few bits."""

from itertools import count

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import gammaln

from srpr.rule_learning.columns import Columns
from srpr.rule_learning.conditions import Amount, Test

_MARGIN_WEIGHT = 2  # how much a narrow gap around the threshold counts against a test
_BLUR = 3  # grains, added to a term's range, so that a gap between values that look the same is narrow
LINEAR = 3  # grains. Beyond that, values are compared by their ratio
_KEPT = 40  # thresholds, in each direction

Rows = Int[np.ndarray, " rows"]


def label_bits(ones: Int[np.ndarray, "..."] | int, total: Int[np.ndarray, "..."] | int) -> Float[np.ndarray, "..."]:
    """The bits that say which of some labels are 1, by Krichevsky and Trofimov's code."""
    steps = np.arange(np.max(total, initial=0) + 1)
    of_total = (gammaln(steps + 1) / np.log(2)).astype(np.float32)
    of_part = ((gammaln(steps + 1 / 2) - gammaln(1 / 2)) / np.log(2)).astype(np.float32)
    return np.asarray(of_total[total] - of_part[ones] - of_part[total - ones])


def error_bits(n: int) -> Float[np.ndarray, " errors"]:
    """The bits that say which of n answers are wrong, for each number of them. A rule must get at least half right."""
    errors = np.arange(n + 1)
    return np.where(errors <= n / 2, label_bits(errors, n), np.inf).astype(np.float32)


def split_bits(ones: np.ndarray, taken: np.ndarray, target: Bool[np.ndarray, " rows"]) -> Float[np.ndarray, "..."]:
    """The bits that say some labels, once a test has taken so many of them, of which so many are 1."""
    return label_bits(ones, taken) + label_bits(int(target.sum()) - ones, len(target) - taken)


def threshold_bits(ranked: Float[np.ndarray, "m n"], grains: Float[np.ndarray, " m"]) -> Float[np.ndarray, "m cuts"]:
    """The bits that place a threshold in each gap between sorted values."""
    gaps = np.diff(np.arcsinh(ranked / (LINEAR * grains[:, None].astype(np.float32))))
    span = np.nansum(gaps, axis=1, keepdims=True) + _BLUR / LINEAR
    with np.errstate(divide="ignore"):
        return -_MARGIN_WEIGHT * np.log2(np.where(gaps > 1e-4, gaps, 0) / span)


def best_thresholds(
    columns: Columns, chosen: Int[np.ndarray, " m"], rows: Rows, target: Bool[np.ndarray, " rows"]
) -> list[tuple[Test, float, int]]:
    """The tests of some columns that best split a class from the rest in some rows, each with its bits and column."""
    values = columns.values[np.ix_(chosen, rows)]
    order = np.argsort(values)  # missing values come last
    ranked = np.take_along_axis(values, order, 1)
    bits = columns.bits[chosen, None].astype(np.float32) + threshold_bits(ranked, columns.grains[chosen])
    is_known = ~np.isnan(ranked)
    ones, taken = (target[order] & is_known).cumsum(1, dtype=np.int32), is_known.cumsum(1, dtype=np.int32)
    sides = {"at most": (ones, taken), "at least": (ones[:, -1:] - ones, taken[:, -1:] - taken)}
    found = []
    for way, side in sides.items():
        totals = bits + split_bits(*side, target)[:, :-1]
        if way == "at least":  # a statement's length is always a tolerance
            totals[columns.gives[chosen] == "l"] = np.inf
        for row in np.argsort(totals.min(1), kind="stable")[:_KEPT]:
            cut, column = totals[row].argmin(), int(chosen[row])
            if np.isfinite(totals[row, cut]):
                low, high = ranked[row, cut : cut + 2].tolist()
                number = _round_number_between(low, high, LINEAR * float(columns.grains[column]))
                amount = Amount(way, number, slack=min(number - low, high - number))  # pyright: ignore
                found.append((Test(columns[column], amount), float(bits[row, cut]), column))
    return found


def _round_number_between(low: float, high: float, scale: float) -> float:
    """A number of few digits, near the middle of a gap."""
    ends = np.arcsinh(np.array([low, high], float) / scale)
    first, middle, last = scale * np.sinh(np.interp([0.4, 0.5, 0.6], [0, 1], ends))
    return next(rounded for digits in count() if first <= (rounded := round(float(middle), digits)) <= last)
