"""What `drift` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.statistics import UNTESTED, estimate, holm
from surprise_cli.data.dataset import Dataset
from surprise_cli.evaluation.drift.shifts import Track, users_by_periods
from surprise_cli.evaluation.drift.timeline import PeriodMeasurements, Timeline
from surprise_cli.evaluation.drift.verdict import DriftVerdict
from surprise_cli.evaluation.gates import Gate
from surprise_cli.evaluation.measurements import Measurements, with_ids
from surprise_cli.evaluation.segments import segments_of
from surprise_cli.io.reader import Reading
from surprise_cli.metrics.surprise import SURPRISE
from surprise_cli.space.spec import SpaceSpec


@dataclass(frozen=True, eq=False)
class Drift:
    """The result of `drift`. Its tables are DataFrames, and are made when first asked for.

    Attributes:
        verdict: Print it for plain words; see also its `outcome`, `alarms`, `episodes`, `worsened` and `began`.
        cautions: Reasons to doubt the verdict, such as a period whose lists were empty.
        periods: A row for each period that has measured: the measures, their changes, and the yardsticks.
        users: A row for each user and period.
        changes: From each user's first period to their last, the greatest fall in surprise first.
        segments: For each segment of users and each measure, its last value and its change.
        gate: The `checks` of `max_drop`, the `obstacles` to trusting them, and whether they `passed`.
        left_out: Counts of what was left out or flagged.
        readings: How each input was read.
    """

    verdict: DriftVerdict
    left_out: dict[str, int]
    timeline: Timeline = field(repr=False)
    name: Callable[[int], str] = field(repr=False)  # Of a period, from its number.
    spec: SpaceSpec = field(repr=False)
    dataset: Dataset = field(repr=False)
    gate: Gate = field(default_factory=Gate)
    cautions: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = field(default=(), repr=False)
    _attributes: pd.DataFrame | None = field(default=None, repr=False)

    @cached_property
    def periods(self) -> pd.DataFrame:
        measured = list(self.timeline.values())
        rows = map(_period_row, measured, [None, *measured[:-1]], strict=False)
        return pd.DataFrame(
            [{"period": self.name(number)} | row for number, row in zip(self.timeline, rows, strict=True)]
        )

    @cached_property
    def users(self) -> pd.DataFrame:
        tables = []
        for number, measured in self.timeline.items():
            own = measured.system.by_user
            hidden = ["timestamp", "exact", "beyond_limits", *measured.system.pseudo_values]
            table = own.drop(columns=hidden, errors="ignore").assign(
                random=measured.yardsticks["random"].by_user[SURPRISE], history=own.history_size, limits=self.limits
            )
            table.insert(0, "period", self.name(number))
            tables.append(table)
        return with_ids(pd.concat(tables), self.dataset.ratings.users)

    @property
    def last(self) -> Measurements:
        return list(self.timeline.values())[-1].system

    @property
    def limits(self) -> str:
        return self.last.limits

    @cached_property
    def changes(self) -> pd.DataFrame:
        by_user = self.users.dropna(subset=SURPRISE).groupby("user_id", sort=False)
        first, last = by_user.first(), by_user.last()
        ends = {
            "first_period": first.period,
            "last_period": last.period,
            "first": first[SURPRISE],
            "last": last[SURPRISE],
        }
        table = pd.DataFrame(ends | {"change": last[SURPRISE] - first[SURPRISE]})
        for measure, shift in self.verdict.shifts.items():
            if measure in first and measure != SURPRISE and shift.metric.worsening:
                table[f"{measure}_change"] = last[measure] - first[measure]
        return table[first.period != last.period].sort_values("change", kind="stable").reset_index()

    @cached_property
    def segments(self) -> pd.DataFrame:
        """Each change is over the periods that the verdict compares; `p_holm` is corrected for every test here."""
        sizes = users_by_periods(self.timeline, "history_size").ffill(axis=1).iloc[:, -1]
        last = list(self.timeline)[-1]
        compared = {last}.union(*(shift.earlier for shift in self.verdict.shifts.values()))
        rows = []
        for attribute, segment, inside in segments_of(sizes, self._attributes):
            own = {number: self.timeline[number].system.among(sizes.index[inside]) for number in sorted(compared)}
            for measure, shift in self.verdict.shifts.items():
                if shift.change.tested:
                    change = Track.of(own, measure).change(shift.earlier, last)
                    rows.append((attribute, segment, measure, *own[last].estimate(measure)[:4], *change[1:]))
        names = ["attribute", "segment", "measure", "users", "mean", "ci_low", "ci_high"]
        table = pd.DataFrame(rows, columns=[*names, "change", "change_low", "change_high", "p"])
        return table.assign(p_holm=holm(table.p))


def _period_row(measured: PeriodMeasurements, before: PeriodMeasurements | None) -> dict[str, Any]:
    system = measured.system
    users = system.by_user
    own = system.estimate(SURPRISE)

    def step(measure: str) -> Any:
        return Track.of({0: before.system, 1: system}, measure).change((0,), 1) if before else UNTESTED

    row = {"users": own.users, "surprise": users.surprise.mean(), SURPRISE: own.mean}
    row |= {"ci_low": own.ci_low, "ci_high": own.ci_high} | estimate(users.surprise).columns("surprise")
    change = step(SURPRISE)
    row |= {"paired_users": change.users} | change.columns("change")
    for name in ("random", "popular"):
        row |= measured.yardsticks[name].estimate(SURPRISE).columns(name)
    row |= {"history": users.history_size.mean(), "catalogue": users.catalogue.mean()}
    row |= {"limits": system.limits}
    for measure in system.measures[1:]:
        metric, found = system.metrics[measure], system.estimate(measure)
        row |= found.columns(measure) | {f"{measure}_users": found.users} | step(measure).columns(f"{measure}_change")
        row |= {
            metric.yardstick_column(name): each.estimate(measure).mean for name, each in measured.yardsticks.items()
        }
    row |= {name: users[name].mean() for name in ("surprise_min", "surprise_max", "list_length", "already_known")}
    return row | {"distinct_items": len(np.unique(system.lists.items.values))} | system.totals
