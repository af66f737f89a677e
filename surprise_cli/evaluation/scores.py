"""From one system's lists to a value for each list, each user and the system."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.evaluation.limits import limits_of
from surprise_cli.evaluation.statistics import Estimate, estimate
from surprise_cli.metrics.base import Jackknife, Metric, MetricContext, MetricValue, Past
from surprise_cli.metrics.surprise import surprise_columns
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator

SURPRISE = "normalised_surprise"
DEPTH = "bubble_depth"
HOMOGENEITY = "homogeneity"
THREE_MEASURES = (SURPRISE, DEPTH, HOMOGENEITY)
PSEUDO = "_pseudo"
SHARED = "_shared_variance"
_NORMAL_QUANTILE = 1.96
_SHARES = (HOMOGENEITY, "precision", "recall", "hit_rate", "mrr", "map", "ndcg")
_PLAIN_MEANS = ("surprise", "normalised_low", "normalised_high", "normalised_greedy", "exact", "already_known")


@dataclass(frozen=True)
class Measurement:
    """What to measure lists by, and against."""

    spec: SpaceSpec
    metrics: tuple[Metric, ...] = ()
    held_out: HeldOut | None = None
    primitive: Lists | None = None  # What some metrics count as obvious.
    past: Past | None = None  # These two are for lists that were made at different times.
    availability: Availability | None = None


class ItemSurprise(NamedTuple):
    """For each listed item."""

    alone: np.ndarray  # Against the history alone.
    paid: np.ndarray  # When it is met, the items above it having become known. A list's sum is Eq. 35.
    nearest_known: np.ndarray
    nearest_earlier: np.ndarray  # The item above it that lowers it to `paid`, or -1.

    @property
    def nearest(self) -> np.ndarray:
        """The item that holds it down, from the list or from the history."""
        return np.where(self.nearest_earlier >= 0, self.nearest_earlier, self.nearest_known)


@dataclass(frozen=True)
class Scores:
    """One system's results. Both tables are indexed by the user's position."""

    rows: pd.DataFrame  # One for each list: the per-user file, less the ids.
    pseudo_values: pd.DataFrame  # Likewise. They stand in for a metric that has no value for each list, or beside it.
    totals: dict[str, float]  # The metrics that have one value for the system and no more.
    measures: tuple[str, ...]  # The columns of `by_user` that get intervals and tests.
    counts: Counter[str]
    lists: Lists
    items: ItemSurprise | None = None

    @cached_property
    def by_user(self) -> pd.DataFrame:
        """A user with several lists counts once."""
        table = self.rows.select_dtypes(["number", "bool"]).assign(**self.pseudo_values)
        return table if table.index.is_unique else table.groupby(level=0).mean()

    def estimate(self, measure: str) -> Estimate:
        return estimate_of(self.by_user, measure)

    def summary(self) -> dict[str, Any]:
        """A row of a table. `mean` is normalised surprise, and every other measure has its interval and its users."""
        row: dict[str, Any] = {"users": len(self.by_user)}
        if SURPRISE in self.measures:
            row = self.estimate(SURPRISE)._asdict()
            del row["p"]
            row |= {"sd": self.by_user[SURPRISE].std(), "limits": self.rows.limits.iloc[0]}
        row |= {name: self.by_user[name].mean() for name in _PLAIN_MEANS if name in self.by_user}
        for measure in self.measures:
            if measure != SURPRISE:
                found = self.estimate(measure)
                row |= found.columns(measure) | {f"{measure}_users": found.users}
        return row | self.totals

    def with_depth(self, name: str, by_user: pd.DataFrame) -> Scores:
        """With the bubble depth of another `by_user` as a further measure."""
        aligned = by_user.reindex(index=self.rows.index, columns=[DEPTH, DEPTH + PSEUDO, DEPTH + SHARED])
        rows = self.rows.assign(**{name: aligned[DEPTH].to_numpy()})
        for_interval = {name + suffix: aligned[DEPTH + suffix].to_numpy() for suffix in (PSEUDO, SHARED)}
        pseudo_values = self.pseudo_values.assign(**for_interval)
        return replace(self, rows=rows, pseudo_values=pseudo_values, measures=(*self.measures, name))

    @classmethod
    def pooled(cls, runs: Sequence[Scores]) -> Scores:
        """Each user's mean over seeds and folds, so that the user stays the unit. The lists are the first run's."""
        first = runs[0]
        if len(runs) == 1:
            return first
        means = pd.concat([run.by_user for run in runs]).groupby(level=0).mean()
        rows = means.drop(columns=list(first.pseudo_values)).assign(**first.rows.select_dtypes("str").iloc[0])
        totals = {name: float(np.mean([run.totals[name] for run in runs])) for name in first.totals}
        counts = sum((run.counts for run in runs), Counter())
        return replace(
            first,
            rows=rows[list(first.rows)],
            pseudo_values=means[list(first.pseudo_values)],
            totals=totals,
            counts=counts,
        )


def estimate_of(by_user: pd.DataFrame, measure: str) -> Estimate:
    found = estimate(by_user[measure] if measure in by_user else np.empty(0))
    if measure + PSEUDO in by_user and found.tested:
        pulls = estimate(by_user[measure + PSEUDO])
        margin = max(found.ci_high - found.mean, pulls.ci_high - pulls.mean)
        margin = float(np.hypot(margin, _NORMAL_QUANTILE * np.sqrt(by_user[measure + SHARED].mean())))
        found = found._replace(ci_low=found.mean - margin, ci_high=found.mean + margin)
    return found.clipped(*_range_of(measure))


def _range_of(measure: str) -> tuple[float, float]:
    if measure.endswith("_depth"):
        return -1, 1
    return (0, 1) if measure in _SHARES else (-np.inf, np.inf)


def require_held_out(metrics: Sequence[Metric], available: bool, remedy: str) -> None:
    for metric in metrics:
        if metric.reads_held_out and not available:
            other = f", or ask for {{name: {metric.name}, relevance: similarity}}" if metric.needs_primitive else ""
            raise ConfigError(f"metric '{metric.name}' needs held-out ratings. {remedy}{other}.")


def score_lists(evaluator: Evaluator, lists: Lists, how: Measurement) -> Scores:
    """Normalised surprise and the metrics, for lists in the order of their users. All those users have a history."""
    counts: Counter[str] = Counter()
    if how.past is None:
        knows_all = evaluator.ratings.known.lengths[lists.users] == evaluator.spaces.size
        if knows_all.all():
            raise DataError("Every listed user already knows the whole catalogue, so no list can surprise.")
        counts["users_with_no_unknown_item"] = int(knows_all.sum())
        lists = lists.where(~knows_all)
    known = how.past.known if how.past else evaluator.ratings.known.take(lists.users)
    limits, possible = limits_of(evaluator, how.spec, known, lists.items.lengths, how.availability)
    values, items = _measured(evaluator, lists, how, with_surprise=True)
    assert items is not None

    method = evaluator.options.limits
    columns: dict[str, Any] = {} if lists.times is None else {"timestamp": lists.times}
    columns |= surprise_columns(lists.items.sums(items.paid), limits, method.certified)
    for name in columns:
        if name.startswith("normalised"):
            columns[name] = np.where(possible > 0, columns[name], np.nan)
    is_first = lists.items.firsts()
    is_known = lists.items.found_in(known)
    columns |= {"list_length": lists.items.lengths, "limits": method.name, "history_size": known.lengths}
    columns["already_known"] = lists.items.means(is_known)
    counts["empty_lists"] = int((lists.items.lengths == 0).sum())
    counts["lists_with_no_unknown_item"] = int((possible == 0).sum()) - counts["empty_lists"]
    counts["lists_whose_limits_coincide"] = int((np.isnan(columns[SURPRISE]) & (possible > 0)).sum())
    counts["listed_items_already_known"] = int((is_known & is_first).sum())
    counts["listed_items_repeated"] = int((~is_first).sum())
    counts["lists_beyond_limits"] = int(columns["beyond_limits"].sum())
    return _assembled(lists, columns, values, (SURPRISE,), counts, items)


def score_metrics(evaluator: Evaluator, lists: Lists, how: Measurement) -> Scores:
    """The metrics alone, without the cost of limits."""
    return _assembled(lists, {}, metric_values(evaluator, lists, how), (), Counter(), None)


def metric_values(evaluator: Evaluator, lists: Lists, how: Measurement) -> dict[str, MetricValue]:
    return _measured(evaluator, lists, how, with_surprise=False)[0]


def _assembled(
    lists: Lists,
    columns: dict[str, Any],
    values: dict[str, MetricValue],
    measures: tuple[str, ...],
    counts: Counter[str],
    items: ItemSurprise | None,
) -> Scores:
    pseudo_values = {}
    totals = {}
    for name, value in values.items():
        if isinstance(value, Jackknife) and np.ndim(value.value):
            columns[name] = value.value
            pseudo_values[name + PSEUDO] = value.pseudo_values
            pseudo_values[name + SHARED] = np.full(len(lists), value.shared_variance)
        elif isinstance(value, Jackknife):
            pseudo_values[name] = value.pseudo_values
        elif isinstance(value, np.ndarray):
            columns[name] = value
        else:
            totals[name] = value
    measures += tuple(name for name in values if name not in totals)
    rows = pd.DataFrame(columns, index=lists.users)
    return Scores(rows, pd.DataFrame(pseudo_values, index=lists.users), totals, measures, counts, lists, items)


def _measured(
    evaluator: Evaluator, lists: Lists, how: Measurement, with_surprise: bool
) -> tuple[dict[str, MetricValue], ItemSurprise | None]:
    task = lists, how, evaluator.options.seed, with_surprise
    return evaluator.executor.map(_measure, evaluator.spaces, [task])[0]


def _measure(
    spaces: SpaceCache, lists: Lists, how: Measurement, seed: int, with_surprise: bool
) -> tuple[dict[str, MetricValue], ItemSurprise | None]:
    primitive = None if how.primitive is None else _beside(how.primitive, lists)
    context = MetricContext(spaces, how.spec, lists, how.held_out, primitive, seed, how.past)
    values = {metric.column: _checked(metric, metric.evaluate(context), len(lists)) for metric in how.metrics}
    if not with_surprise:
        return values, None
    history, earlier = context.to_history, context.to_list
    is_lowered = earlier.least < history.least
    paid = np.minimum(history.least, earlier.least)
    return values, ItemSurprise(history.least, paid, history.nearest, np.where(is_lowered, earlier.nearest, -1))


def _checked(metric: Metric, value: Any, lists: int) -> MetricValue:
    if isinstance(value, Jackknife):
        return value
    values = np.asarray(value, float)
    if values.shape not in ((), (lists,)):
        raise DataError(f"Metric '{metric.name}' must give one number, or one for each of the {lists:,} lists.")
    return values if values.ndim else float(values)


def _beside(primitive: Lists, lists: Lists) -> Ragged:
    """The primitive model's list for each of the lists, cut to the same length."""
    rows = np.minimum(np.searchsorted(primitive.users, lists.users), len(primitive) - 1)
    if (missing := primitive.users[rows] != lists.users).any():
        raise DataError(f"The primitive model has no list for {len(np.unique(lists.users[missing])):,} of the users.")
    return primitive.take(rows).top(lists.items.lengths).items
