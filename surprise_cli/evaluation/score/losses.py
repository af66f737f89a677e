"""How much worse a system is than its baseline, as a gate must know it: with an upper end that can be trusted."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from surprise_cli.core.seeds import draws
from surprise_cli.core.statistics import NORMAL_QUANTILE, Estimate, with_error
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.options import Margin

_HALVES = 40  # Random halves of the users, for the error of a measure that has no value for each.
_MISSES = 0.1  # The chance that a harmless change is still inconclusive, with as many users as are advised.


@dataclass(frozen=True)
class Loss:
    """Of one measure, over all the users or over one `group`."""

    measure: str
    estimate: Estimate  # Positive for worse.
    allowed: float
    margin: Margin
    is_unchanged: bool  # The lists are the same, so nothing is left to chance.
    allowance: float = 0.0  # What the interval allows for large losses that too few users had to be seen.
    group: str = ""
    in_baseline: int = 0  # The users of the group that the baseline has a value for.
    share: float = 1.0  # Of the users, that are in the group.

    @property
    def bounded(self) -> Estimate:
        """With an upper end that allows for the variance that a greater loss would bring, as Wilson (1927) does."""
        reach = self.allowance + math.hypot(self.allowance, self.estimate.margin)
        return self.estimate._replace(ci_high=self.estimate.mean + reach)

    @property
    def is_within(self) -> bool:
        return self.is_unchanged or self.bounded.ci_high <= self.allowed

    def growth_needed(self, checks: int, is_undecided: bool) -> float:
        """How many times as many users would let a harmless change pass this check, as one of so many.

        If it is undecided with that many already, the loss lies near the margin, and they must tell on which side.
        """
        growth = self._growth(self.allowed, checks)
        return self._growth(abs(self.allowed - self.estimate.mean), checks) if is_undecided and growth <= 1 else growth

    def _growth(self, room: float, checks: int) -> float:
        """The interval shrinks with the root of the users, and its allowance for rare losses with their number."""
        reach = self.estimate.margin * (1 + ndtri(1 - _MISSES / checks) / NORMAL_QUANTILE)
        return ((reach + math.sqrt(reach**2 + 8 * self.allowance * room)) / (2 * room)) ** 2 if room else math.inf

    def no_surer_than(self, whole: Loss) -> Loss:
        """A small group's own spread is no guide to how many users it needs."""
        margin = np.fmax(self.estimate.margin, whole.estimate.margin / math.sqrt(self.share))
        mean = np.nan_to_num(self.estimate.mean)
        estimate = self.estimate._replace(mean=mean, ci_high=mean + margin)
        return replace(self, estimate=estimate, allowance=max(self.allowance, whole.allowance / self.share))


def loss_of(new: Measurements, old: Measurements, measure: str, margin: Margin, unpaired: bool) -> Loss:
    sign = -1 if new.metrics[measure].higher_is_better else 1
    is_unchanged = _are_same(new, old)
    if measure in new.totals:
        change, baseline = _change_in_total(new, old, measure, unpaired)
        return Loss(measure, change.scaled(sign), margin.of(baseline), margin, is_unchanged)
    allowed = margin.of(old.estimate(measure).mean)
    estimate = new.compare(old, measure, unpaired).scaled(sign)
    if unpaired or is_unchanged or not estimate.tested:
        return Loss(measure, estimate, allowed, margin, is_unchanged)
    # A change may break a few users' lists outright. Such a loss is as large as those seen, or as users are apart.
    losses = (sign * (new.by_user[measure] - old.by_user[measure])).clip(lower=0)
    size = max((losses**2).sum() / losses.sum() if losses.any() else 0, 2 * old.by_user[measure].std())
    return Loss(measure, estimate, allowed, margin, False, NORMAL_QUANTILE**2 * size / (2 * estimate.users))


def _are_same(new: Measurements, old: Measurements) -> bool:
    """Narrowness also sees items that the lists have lost as unknown, so the values must agree too."""
    sides = [(each.lists.users, each.lists.items.starts, each.lists.items.values) for each in (new, old)]
    return (
        all(map(np.array_equal, *sides, strict=True)) and new.by_user.equals(old.by_user) and new.totals == old.totals
    )


def _change_in_total(new: Measurements, old: Measurements, measure: str, unpaired: bool) -> tuple[Estimate, float]:
    """Over everyone served; with the baseline's value, which the change is from.

    A random half of the users varies about the whole as the whole does about the truth.
    """
    sides = [each.evaluated[measure] for each in (new, old)]
    context = sides[0].context

    def lots(users: np.ndarray, purpose: str) -> np.ndarray:
        return draws(context.ratings.users.hashes[users], context.seed, purpose)

    users = [np.unique(side.users) for side in sides]
    fewest = min(map(len, users))
    if unpaired:  # Coverage and its like grow with the users, so the arms are cut to one size.
        users = [each[np.argsort(lots(each, "equal arms"))[:fewest]] for each in users]

    def values(chosen: list[np.ndarray]) -> np.ndarray:
        if not all(map(len, chosen)):
            return np.full(2, np.nan)
        return np.array([side.among(pd.Index(each)).values.value for side, each in zip(sides, chosen, strict=True)])

    halves = np.array([values([each[lots(each, f"half {n}") % 2 == 0] for each in users]) for n in range(_HALVES)])
    variance = pd.Series(halves[:, 0] - halves[:, 1]).var()
    after, before = values(users)
    return with_error(fewest, after - before, variance, _HALVES - 1), float(before)
