"""Intervals and tests. The user is the unit throughout, and NaN values are left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

SIGNIFICANT = 0.05
NORMAL_QUANTILE = 1.96
_PRIOR_PAIRS = 4
_MOST_BINS = 20


class Estimate(NamedTuple):
    """A mean with its 95% t interval, and the two-sided p of its being 0."""

    users: int
    mean: float
    ci_low: float
    ci_high: float
    p: float

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.ci_low, f"{name}_high": self.ci_high}

    def clipped(self, low: float, high: float) -> Estimate:
        ci_low, ci_high = np.clip([self.ci_low, self.ci_high], low, high).tolist()
        return self._replace(ci_low=ci_low, ci_high=ci_high)

    @property
    def margin(self) -> float:
        return self.ci_high - self.mean

    def scaled(self, factor: float) -> Estimate:
        low, high = sorted([factor * self.ci_low + 0.0, factor * self.ci_high + 0.0])  # Adding 0.0 unsigns a zero.
        return self._replace(mean=factor * self.mean + 0.0, ci_low=low, ci_high=high)

    @property
    def tested(self) -> bool:
        return not np.isnan(self.ci_low)

    def text(self, form: str = ".3f") -> str:
        """Such as `0.412 [0.401, 0.423]`."""
        if np.isnan(self.mean):
            return ""
        interval = f" [{self.ci_low:{form}}, {self.ci_high:{form}}]" if self.tested else ""
        return f"{self.mean:{form}}{interval}"


UNTESTED = Estimate(0, np.nan, np.nan, np.nan, np.nan)


class _Mean(NamedTuple):
    """An estimate before it has an interval."""

    value: float
    variance: float
    freedom: float

    @classmethod
    def of(cls, values: np.ndarray) -> _Mean:
        return cls(values.mean(), values.var(ddof=1) / len(values), len(values) - 1)

    def estimate(self, users: int) -> Estimate:
        error = np.sqrt(self.variance)
        margin = stdtrit(self.freedom, 0.975) * error
        p = 2 * stdtr(self.freedom, -abs(self.value) / error) if error > 1e-12 else float(abs(self.value) <= 1e-9)
        return Estimate(users, float(self.value), float(self.value - margin), float(self.value + margin), float(p))


def _weighted_sum(means: Sequence[_Mean], weights: Sequence[float]) -> _Mean:
    """Of independent means, with Satterthwaite's degrees of freedom."""
    values, variances, freedoms = np.array(means).T
    variances = variances * np.square(weights)
    freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum() if variances.sum() > 1e-100 else 1
    return _Mean(values @ weights, variances.sum(), freedom)


def _present(values: np.ndarray | pd.Series) -> np.ndarray:
    values = np.asarray(values, float)
    return values[~np.isnan(values)]


def estimate(values: np.ndarray | pd.Series) -> Estimate:
    x = _present(values)
    if len(x) < 2:
        return Estimate(len(x), float(x[0]) if len(x) else np.nan, np.nan, np.nan, np.nan)
    return _Mean.of(x).estimate(len(x))


def unpaired(before: np.ndarray | pd.Series, after: np.ndarray | pd.Series) -> Estimate:
    """The second mean less the first, by Welch's test. `users`, which counts pairs, is 0."""
    sides = [_present(before), _present(after)]
    if min(map(len, sides)) < 2:
        return UNTESTED
    return _weighted_sum([_Mean.of(side) for side in sides], [-1, 1]).estimate(0)


def partly_paired(before: pd.Series, after: pd.Series) -> Estimate:
    """The change, from the users on both sides and from those on one only. `users` counts the former.

    The paired and the unpaired estimates are independent, and are weighted by their precision (after Bhoj 1978).
    """
    first, second = (side.to_numpy(float) for side in before.align(after))
    differences = _present(second - first)
    if len(differences) < 2:
        return unpaired(first, second)
    paired = _Mean.of(differences)
    singles = [_present(first[np.isnan(second)]), _present(second[np.isnan(first)])]
    if min(map(len, singles)) < 2:
        return paired.estimate(len(differences))
    rest = _weighted_sum([_Mean.of(side) for side in singles], [-1, 1])

    # A few users can agree closely by chance, so the weights rest on variances that all the users inform.
    spreads = np.array([np.nanvar(first, ddof=1), np.nanvar(second, ddof=1)])
    squares = paired.freedom * differences.var(ddof=1) + _PRIOR_PAIRS * spreads.sum()
    paired_variance = squares / (paired.freedom + _PRIOR_PAIRS) / len(differences)
    rest_variance = (spreads / [len(side) for side in singles]).sum()
    weight = rest_variance / (rest_variance + paired_variance) if rest_variance else 0.5
    return _weighted_sum([paired, rest], [weight, 1 - weight]).estimate(len(differences))


def with_error(users: int, value: float, variance: float, freedom: float) -> Estimate:
    return _Mean(value, variance, freedom).estimate(users)


def of_everyone(table: pd.DataFrame, weights: Sequence[float]) -> Estimate:
    """A weighted sum of the columns' means, each over all the users that it has. `users` is those of the smallest.

    A user who is in several columns pulls on each, so their pulls are added up before they are squared.
    """
    values = table.to_numpy(float)
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    if counts.min() < 2:
        return UNTESTED
    means = np.nanmean(values, axis=0)
    pulls = np.nan_to_num((values - means) / np.sqrt(counts * (counts - 1.0))) @ weights
    return with_error(int(counts.min()), means @ weights, pulls @ pulls, counts.min() - 1)


def at_equal(sizes: np.ndarray, values: np.ndarray, inside: np.ndarray) -> Estimate:
    """The mean of those inside less that of the rest, among users of like `sizes`. `users` is the smaller side's.

    That is a regression with a term for each bin of sizes, and White's (1980) variance. It is 0 if the bins alone tell
    who is inside.
    """
    present = ~np.isnan(values)
    values, inside = values[present], inside[present]
    users = int(min(inside.sum(), (~inside).sum()))
    if users < 2:
        return UNTESTED._replace(users=users)
    count = int(np.clip(len(values) // _MOST_BINS, 1, _MOST_BINS))
    bins = np.ceil(pd.Series(sizes[present]).rank(pct=True) * count).to_numpy(int)
    members = np.maximum(np.bincount(bins), 1)
    side, value = (each - (np.bincount(bins, each) / members)[bins] for each in (inside, values))
    if not side.any():
        return UNTESTED._replace(users=users, mean=0.0)
    gap = side @ value / (side @ side)
    pulls = side * (value - gap * side) / (side @ side)
    return with_error(users, gap, pulls @ pulls * len(values) / (len(values) - count - 1), users - 1)


def holm(p: np.ndarray | pd.Series) -> np.ndarray:
    """Holm's correction for the number of tests. A NaN stays, and is not counted."""
    p = np.asarray(p, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected


def rank_correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Spearman's rho between each row of the first and the same row of the second."""
    absent = np.isnan(first) | np.isnan(second)
    a, b = (pd.DataFrame(np.where(absent, np.nan, side)).rank(axis=1) for side in (first, second))
    a, b = (ranks.sub(ranks.mean(axis=1), axis=0).fillna(0).to_numpy() for ranks in (a, b))
    scale = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
    return (a * b).sum(axis=1) / np.where(scale > 0, scale, np.nan)


def box(values: np.ndarray | pd.Series) -> dict[str, float]:
    """A box plot's numbers: whiskers reach 1.5 IQR at most, and the notch is 1.57 IQR / sqrt(n)."""
    values = _present(values)
    if not len(values):
        return dict.fromkeys(["whisker_low", "q1", "median", "q3", "whisker_high", "notch"], np.nan)
    q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75])
    near = values[np.abs(values - (q1 + q3) / 2) <= 2 * (q3 - q1) + 1e-12]
    notch = 1.57 * (q3 - q1) / np.sqrt(len(values))
    return {"whisker_low": near.min(), "q1": q1, "median": median, "q3": q3, "whisker_high": near.max(), "notch": notch}
