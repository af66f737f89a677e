"""One system's values for each list and each user, and what they come to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError
from surprise_cli.core.statistics import UNTESTED, Estimate, at_equal, holm, of_everyone
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import Lists
from surprise_cli.metrics.base import PSEUDO, SHARED, Metric, Values
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.surprise import SURPRISE, summary_of_surprise


@dataclass(frozen=True)
class Evaluated:
    """What one metric's `evaluate` gave for a system's lists, before it is pooled."""

    metric: Metric
    context: MetricContext
    users: np.ndarray  # Of each of the context's lists, by the audit's own positions.
    parts: Any

    @cached_property
    def values(self) -> Values:
        if not len(self.users):
            return Values(np.empty(0))
        pooled = self.metric.pool(self.parts, self.context)
        if isinstance(pooled, Values):
            return pooled
        value = np.asarray(pooled, float)
        if value.shape not in ((), self.users.shape):
            lists = f"{len(self.users):,} lists"
            raise DataError(f"Metric '{self.metric.name}' must give one number, or one for each of the {lists}.")
        return Values(value if value.ndim else float(value))

    @property
    def is_of_system(self) -> bool:
        return not np.ndim(self.values.value)

    def among(self, users: pd.Index) -> Evaluated:
        """A measure of the whole system, over these users' lists alone."""
        rows = np.flatnonzero(np.isin(self.users, users))
        context = self.context.take(rows)
        if self.metric.by_block:
            return Evaluated(self.metric, context, self.users[rows], self.parts[rows])
        return Evaluated(self.metric, context, self.users[rows], self.metric.evaluate(context) if len(rows) else None)

    def columns(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those for the per-user file, and those that only serve intervals and tests."""
        values, name = self.values, self.metric.column
        shown = dict(values.columns) | ({} if self.is_of_system else {name: values.value})
        hidden: dict[str, Any] = {}
        if values.pseudo_values is not None:
            hidden[name if self.is_of_system else name + PSEUDO] = values.pseudo_values
            hidden[name + SHARED] = np.full(len(self.users), values.shared_variance)
        return shown, hidden


@dataclass(frozen=True)
class Measurements:
    """Both tables have a row for each list, and are indexed by its user's position."""

    lists: Lists
    evaluated: dict[str, Evaluated]  # By column.
    rows: pd.DataFrame  # The per-user file, less the ids.
    pseudo_values: pd.DataFrame  # They stand in for a measure that has no value for each list, or beside it.
    totals: dict[str, float]  # The measures that have one number for the system, and no interval.
    counts: Counter[str]

    @classmethod
    def of(cls, lists: Lists, evaluated: Iterable[Evaluated], counts: Counter[str]) -> Measurements:
        by_column = {each.metric.column: each for each in evaluated}
        rows: dict[str, Any] = {} if lists.times is None else {"timestamp": lists.times}
        pseudo_values: dict[str, Any] = {}
        totals = {}
        for name, each in by_column.items():
            for table, columns in zip((rows, pseudo_values), each.columns(), strict=True):
                table |= {key: aligned(column, each.users, lists.users) for key, column in columns.items()}
            if name not in rows and name not in pseudo_values:
                totals[name] = float(each.values.value)
            counts = counts + Counter(each.values.counts)
        tables = pd.DataFrame(rows, index=lists.users), pd.DataFrame(pseudo_values, index=lists.users)
        return cls(lists, by_column, *tables, totals, counts)

    @classmethod
    def pooled(cls, runs: Sequence[Measurements]) -> Measurements:
        """Each user's mean over seeds and folds, so that the user stays the unit. The lists are the first run's."""
        first = runs[0]
        if len(runs) == 1:
            return first
        means = pd.concat([run.by_user for run in runs]).groupby(level=0).mean()
        rows = means.assign(**first.rows.select_dtypes("str").iloc[0])[list(first.rows)]
        totals = {name: float(np.mean([run.totals[name] for run in runs])) for name in first.totals}
        counts = sum((run.counts for run in runs), Counter())
        return replace(first, rows=rows, pseudo_values=means[list(first.pseudo_values)], totals=totals, counts=counts)

    @property
    def metrics(self) -> dict[str, Metric]:
        """By column."""
        return {name: each.metric for name, each in self.evaluated.items()}

    @property
    def measures(self) -> tuple[str, ...]:
        """The columns that get intervals and tests."""
        return tuple(name for name in self.evaluated if name in self.by_user)

    @property
    def limits(self) -> str:
        """The name of those behind normalised surprise."""
        return str(self.rows.limits.iloc[0])

    @property
    def items(self) -> np.ndarray:
        """What normalised surprise found for each listed item."""
        return self.evaluated[SURPRISE].parts

    @cached_property
    def by_user(self) -> pd.DataFrame:
        """A user with several lists counts once."""
        table = self.rows.select_dtypes(["number", "bool"]).assign(**self.pseudo_values)
        return table if table.index.is_unique else table.groupby(level=0).mean()

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """By column. Those of `totals` have no interval."""
        totals = {name: UNTESTED._replace(users=len(self.by_user), mean=total) for name, total in self.totals.items()}
        return {name: totals.get(name) or metric.estimate(self.by_user) for name, metric in self.metrics.items()}

    def estimate(self, name: str) -> Estimate:
        """NaN if it was not measured."""
        return self.estimates.get(name, UNTESTED)

    def compare(self, other: Measurements, name: str, unpaired: bool = False) -> Estimate:
        """This system less the other. A measure of the whole system is of everyone that each serves."""
        if name not in self.measures or name not in other.measures:
            return UNTESTED._replace(mean=self.estimate(name).mean - other.estimate(name).mean)
        sides = self.by_user, other.by_user
        if self.evaluated[name].is_of_system:
            return of_everyone(pd.concat([side[name] for side in sides], axis=1), [1, -1])
        if not unpaired:
            return self.evaluated[name].metric.compare(*sides)
        both = pd.concat(sides)
        return at_equal(both.history_size.to_numpy(), both[name].to_numpy(float), np.arange(len(both)) < len(sides[0]))

    def among(self, users: pd.Index) -> Measurements:
        """Of some of the users. Measures of the whole system are taken afresh, over their lists alone."""
        is_kept = np.isin(self.lists.users, users)
        afresh = [each.among(users) for each in self.evaluated.values() if each.is_of_system]
        fresh = Measurements.of(self.lists.where(is_kept), [each for each in afresh if len(each.users)], Counter())
        pseudo_values = self.pseudo_values[is_kept].assign(**fresh.pseudo_values)
        totals = dict.fromkeys(self.totals, np.nan) | fresh.totals
        evaluated = self.evaluated | fresh.evaluated
        return Measurements(fresh.lists, evaluated, self.rows[is_kept], pseudo_values, totals, Counter())

    def summary(self) -> dict[str, Any]:
        """A row of a table. `mean` is normalised surprise, and every other measure has its interval and its users."""
        row: dict[str, Any] = {"users": len(self.by_user)}
        measures = list(self.measures)
        if SURPRISE in measures:
            measures.remove(SURPRISE)
            row = summary_of_surprise(self.estimate(SURPRISE), self.by_user, self.limits)
        for name in measures:
            found = self.estimate(name)
            row |= found.columns(name) | {f"{name}_users": found.users}
        return row | self.totals


def aligned(column: Any, users: np.ndarray, wanted: np.ndarray) -> Any:
    """From a value for each list of `users`, which may have been measured elsewhere, to one for each of `wanted`."""
    if not np.ndim(column) or np.array_equal(users, wanted):
        return column
    return pd.Series(column, users, float).groupby(level=0).mean().reindex(wanted).to_numpy()


def with_ids(table: pd.DataFrame, users: Ids) -> pd.DataFrame:
    """From an index of positions to a first column of ids."""
    named = table.reset_index(drop=True)
    named.insert(0, "user_id", users.column(table.index.to_numpy()))
    return named


def paired_tests(
    systems: Mapping[str, Measurements], pairs: Iterable[tuple[str, str]], unpaired: bool = False
) -> pd.DataFrame:
    """A row for each pair and measure: first less second. `p_holm` is corrected for that measure's pairs."""
    rows = [
        (measure, first, second, *systems[first].compare(systems[second], measure, unpaired))
        for first, second in pairs
        for measure in systems[first].measures
        if measure in systems[second].measures
    ]
    tests = pd.DataFrame(rows, columns=["measure", "first", "second", "users", "difference", "ci_low", "ci_high", "p"])
    tests["p_holm"] = tests.groupby("measure").p.transform(holm)
    return tests


def one_row_a_pair(tests: pd.DataFrame) -> pd.DataFrame:
    """Normalised surprise under the plain names, and every other measure under its own prefix."""
    table = tests[tests.measure == SURPRISE].drop(columns="measure").reset_index(drop=True)
    for measure, rows in tests[tests.measure != SURPRISE].groupby("measure", sort=False):
        own = rows.drop(columns="measure").set_index(["first", "second"]).add_prefix(f"{measure}_")
        table = table.join(own, on=["first", "second"])
    return table
