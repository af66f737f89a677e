"""Tests of change: one period against earlier ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import Estimate, estimate, of_everyone, partly_paired
from surprise_cli.evaluation.drift.timeline import Timeline
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.metrics.base import Metric

type Periods = tuple[int, ...]
# From a period's number to its measurements in a space that is made from only the ratings of its time.
type Rescore = Callable[[int], Measurements]


@dataclass(frozen=True)
class Track:
    """One measure over time."""

    metric: Metric
    table: pd.DataFrame  # Users by periods.
    is_of_system: bool = False  # If so, the table holds pseudo-values.

    @classmethod
    def of(cls, periods: dict[int, Measurements], measure: str) -> Track:
        table = pd.DataFrame({number: each.by_user[measure] for number, each in periods.items()})
        evaluated = list(periods.values())[-1].evaluated[measure]
        return cls(evaluated.metric, table, evaluated.is_of_system)

    def change(self, earlier: Periods, until: int) -> Estimate:
        """From the mean of some periods to another. A measure of the whole system is of everyone in each of them."""
        if self.is_of_system:
            return of_everyone(self.table[[*earlier, until]], [*[-1 / len(earlier)] * len(earlier), 1])
        return partly_paired(self.table[list(earlier)].mean(axis=1), self.table[until])


@dataclass(frozen=True)
class Shift:
    """One measure in one period, against some earlier periods."""

    metric: Metric
    earlier: Periods
    change: Estimate
    significant: bool  # With the number of comparisons allowed for.
    is_harmless: bool = False  # Whether the level is still negligible.
    others: tuple[float, ...] = ()  # Other ways of taking the change.
    rescored: Estimate | None = None  # The same change, with each period in the space of its own time.

    @property
    def measure(self) -> str:
        return self.metric.column

    @property
    def sign(self) -> int:
        """That of a change for the worse."""
        return -1 if self.metric.higher_is_better else 1

    @property
    def size(self) -> float:
        """As much of the worsening as shows in both spaces."""
        return min(self.sign * change.mean for change in (self.change, self.rescored or self.change))

    @property
    def worse_by(self) -> float:
        """As much of it as every way of taking it shows."""
        return min([self.size, *(self.sign * change for change in self.others)])

    def worse_than(self, allowed: float) -> bool:
        return self.significant and self.worse_by > allowed and not self.is_harmless

    def excuse(self, allowed: float) -> str:
        """A phrase, if it has clearly worsened by more than is allowed, and yet that is no sign of a bubble."""
        if not (self.metric.worsening and self.significant and self.size > allowed) or self.worse_than(allowed):
            return ""
        if self.is_harmless:
            return f"it is still under {self.metric.negligible:g}"
        return "it came gradually, as a log grew" if self.metric.creeps else "the better level did not last"


def worst_shift(
    track: Track, windows: Sequence[Periods], until: int, chance: float, least: float, rescore: Rescore | None
) -> Shift:
    """The greatest significant worsening; with none, the change since the first window. `chance` is of a false alarm.

    In a space made from all the ratings, a recommender that is merely refitted seems to narrow: its later lists come
    from more of the very ratings that say what is alike. So a worsening of more than `least` is put to `rescore`.
    """
    shifts = []
    for window in windows:
        change = track.change(window, until)
        is_significant = bool(change.p / 2 < chance / len(windows) and abs(change.mean) > 1e-9)
        shift = Shift(
            track.metric, window, change, is_significant, bool(track.table[until].mean() < track.metric.negligible)
        )
        if shift.worse_than(0):
            shift = replace(shift, others=_other_changes(track, shift, until))
        shifts.append(shift)
    worsened = sorted((shift for shift in shifts if shift.worse_than(0)), key=lambda shift: -shift.worse_by)
    if not worsened or rescore is None:
        return (worsened or shifts)[0]

    checked: list[Shift] = []
    for shift in worsened:
        if shift.worse_by <= max([least, *(each.worse_by for each in checked)]):
            break  # Rescoring can only lessen it.
        rescored = Track.of({number: rescore(number) for number in (*shift.earlier, until)}, shift.measure)
        checked.append(replace(shift, rescored=rescored.change(shift.earlier, until)))
    standing = [shift for shift in checked if shift.worse_by > least]
    return max(standing, key=lambda shift: shift.worse_by) if standing else (checked or worsened)[0]


def _other_changes(track: Track, shift: Shift, until: int) -> tuple[float, ...]:
    """Since each earlier period alone, so that one good one sets no standard; and if it creeps, the greatest step."""
    changes = [track.change((number,), until).mean for number in shift.earlier]
    if track.metric.creeps:
        numbers = [number for number in track.table if shift.earlier[-1] <= number <= until]
        steps = [track.change((before,), after).mean for before, after in pairwise(numbers)]
        changes.append(max(np.nan_to_num(steps), key=lambda step: shift.sign * step))
    return tuple(changes)


def users_by_periods(timeline: Timeline, column: str, yardstick: str | None = None) -> pd.DataFrame:
    measured = {number: each.yardsticks[yardstick] if yardstick else each.system for number, each in timeline.items()}
    return pd.DataFrame({number: each.by_user[column] for number, each in measured.items()})


def trend(table: pd.DataFrame) -> Estimate:
    """The mean of the users' own least-squares slopes, a period."""
    y = table.to_numpy()
    y = y[(~np.isnan(y)).sum(axis=1) > 1]
    x = np.where(np.isnan(y), np.nan, table.columns.to_numpy(float))
    x -= np.nanmean(x, axis=1, keepdims=True)
    return estimate(np.nansum(x * y, axis=1) / np.nansum(x * x, axis=1))


def onset(track: Track, shift: Shift) -> tuple[int, bool]:
    """The period of a step that makes half of the worsening, and True; or else the half-way period, and False."""
    later = [number for number in track.table.columns if number > shift.earlier[-1]]
    worsening = shift.sign * np.nan_to_num([track.change(shift.earlier, number).mean for number in later])
    lasting = np.minimum.accumulate(worsening[::-1])[::-1]  # A blip that was undone is no beginning.
    steps = np.flatnonzero(np.diff(lasting, prepend=0) > shift.size / 2)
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
