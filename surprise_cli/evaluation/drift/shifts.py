"""Tests of change: the last period against earlier ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import Estimate, estimate, partly_paired
from surprise_cli.evaluation.drift.timeline import Timeline
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.metrics.base import Metric

FALSE_ALARMS = 0.04  # The chance that a steady system is said to have worsened, over all the tests together.
WINDOW = 3  # The last period is compared with each run of up to so many earlier ones.

# From a period's number to its measurements in a space that is made from only the ratings of its time.
type Rescore = Callable[[int], Measurements]


@dataclass(frozen=True)
class Shift:
    """One measure in the last period, against some earlier periods."""

    metric: Metric
    earlier: tuple[int, ...]
    change: Estimate
    significant: bool  # With the number of comparisons allowed for.
    rescored: Estimate | None = None  # The same change, with each period in the space of its own time.

    @property
    def measure(self) -> str:
        return self.metric.column

    @property
    def sign(self) -> int:
        """That of a change for the worse."""
        return -1 if self.metric.higher_is_better else 1

    @property
    def worse_by(self) -> float:
        """As much of the worsening as both ways of measuring show."""
        changes = [self.change] if self.rescored is None else [self.change, self.rescored]
        return min(self.sign * change.mean for change in changes)

    def worse_than(self, allowed: float) -> bool:
        return self.significant and self.worse_by > allowed


def users_by_periods(timeline: Timeline, column: str, yardstick: str | None = None) -> pd.DataFrame:
    measured = {number: each.yardsticks[yardstick] if yardstick else each.system for number, each in timeline.items()}
    return pd.DataFrame({number: each.by_user[column] for number, each in measured.items()})


def change_since(table: pd.DataFrame, earlier: tuple[int, ...], until: int | None = None) -> Estimate:
    """From each user's mean over the earlier periods to the last period, or to another."""
    return partly_paired(table[list(earlier)].mean(axis=1), table[table.columns[-1] if until is None else until])


def worst_shift(
    table: pd.DataFrame, metric: Metric, measures_tested: int, least: float = 0, rescore: Rescore | None = None
) -> Shift:
    """The greatest significant worsening; with none, the change since the first period.

    In a space made from all the ratings, a recommender that is merely refitted seems to narrow: its later lists come
    from more of the very ratings that say what is alike. So a worsening of more than `least` is put to `rescore`.
    """
    *earlier, last = table.columns.tolist()
    windows = [tuple(earlier[max(end - WINDOW, 0) : end]) for end in range(1, len(earlier) + 1)]
    one_sided = FALSE_ALARMS / measures_tested / len(windows)
    shifts = []
    for window in windows:
        change = change_since(table, window)
        shifts.append(Shift(metric, window, change, bool(change.p / 2 < one_sided and abs(change.mean) > 1e-9)))
    worsened = sorted((shift for shift in shifts if shift.worse_than(0)), key=lambda shift: -shift.worse_by)
    if not worsened or rescore is None:
        return (worsened or shifts)[0]

    checked: list[Shift] = []
    for shift in worsened:
        if shift.worse_by <= max([least, *(each.worse_by for each in checked)]):
            break  # Rescoring can only lessen it.
        rescored = pd.DataFrame({number: rescore(number).by_user[metric.column] for number in (*shift.earlier, last)})
        checked.append(replace(shift, rescored=change_since(rescored, shift.earlier)))
    standing = [shift for shift in checked if shift.worse_by > least]
    return max(standing, key=lambda shift: shift.worse_by) if standing else (checked or worsened)[0]


def trend(table: pd.DataFrame) -> Estimate:
    """The mean of the users' own least-squares slopes, a period."""
    y = table.to_numpy()
    y = y[(~np.isnan(y)).sum(axis=1) > 1]
    x = np.where(np.isnan(y), np.nan, table.columns.to_numpy(float))
    x -= np.nanmean(x, axis=1, keepdims=True)
    return estimate(np.nansum(x * y, axis=1) / np.nansum(x * x, axis=1))


def onset(table: pd.DataFrame, shift: Shift) -> tuple[int, bool]:
    """The period of a step that makes half of the worsening, and True; or else the half-way period, and False."""
    later = [number for number in table.columns if number > shift.earlier[-1]]
    changes = [change_since(table, shift.earlier, number).mean for number in later]
    worsening = shift.sign * np.nan_to_num(changes)
    lasting = np.minimum.accumulate(worsening[::-1])[::-1]  # A blip that was undone is no beginning.
    steps = np.flatnonzero(np.diff(lasting, prepend=0) > shift.worse_by / 2)
    if len(steps):
        return later[steps[-1]], True  # Of two, the earlier is that of a young log's growth.
    return later[np.argmax(lasting > lasting[-1] / 2)], False


def share_of_limits(timeline: Timeline, shift: Shift) -> float:
    """The part of a change that is due to the limits: the last lists under their own, less under earlier ones."""
    tables = {name: users_by_periods(timeline, name) for name in ("surprise", "surprise_min", "surprise_max")}
    before = pd.DataFrame({name: table[list(shift.earlier)].mean(axis=1) for name, table in tables.items()}).dropna()
    after = pd.DataFrame({name: table.iloc[:, -1] for name, table in tables.items()}).dropna()
    if shift.change.users:
        before, after = before.align(after, join="inner")
    else:
        before, after = before.mean().to_frame().T, after.mean().to_frame().T

    def placed(limits: pd.DataFrame) -> pd.Series:
        return ((after.surprise - limits.surprise_min) / (limits.surprise_max - limits.surprise_min)).clip(0, 1)

    return float((placed(after) - placed(before)).mean())
