"""Measurements over time: each list against what its user knew, and the catalogue that existed, just then."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.store import Store
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.evaluation.audit import bubble_metrics
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.context import Past
from surprise_cli.metrics.over_time import OVER_TIME
from surprise_cli.metrics.surprise import SURPRISE, NormalisedSurprise
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.yardsticks import YARDSTICKS


@dataclass(frozen=True)
class Log:
    """Timed lists, with the histories and the arrivals that they are scored against."""

    lists: Lists
    periods: np.ndarray  # The number of each list's period.
    history: Ratings
    arrivals: np.ndarray
    start_of: Callable[[int], float] = float  # From a period's number to the time at which it begins.
    held_out: Callable[[int], HeldOut | None] = lambda period: None

    @cached_property
    def at_start(self) -> Ratings:
        """Everyone's histories as the log began: a feedback loop would bend interests that were learnt later.

        That is when a tenth of the listed users had had a list, so that a stray early one does not set it.
        """
        return self.history.before(np.nanquantile(self._first_served, 0.1, method="lower"))

    @cached_property
    def _first_served(self) -> np.ndarray:
        return self._time_served(np.ones(len(self.lists), bool), np.fmin)

    def _time_served(self, rows: np.ndarray, reduce: np.ufunc) -> np.ndarray:
        """For each user, the earliest or the latest time among these lists; NaN with none."""
        times = np.full(len(self.history.users), np.nan)
        reduce.at(times, self.lists.users[rows], np.asarray(self.lists.times)[rows])
        return times

    def chosen(self, users: np.ndarray, since: Any, until: Any) -> Ragged:
        """The items that each of these users first chose between two times, which may be one for each."""
        assert self.history.first_times is not None
        rated = self.history.known.take(users)
        times = self.history.first_times[self.history.known.entries(users)]
        since, until = (np.repeat(np.broadcast_to(time, len(users)), rated.lengths) for time in (since, until))
        return rated.keep((since <= times) & (times < until))

    def past(self, number: int, lists: Lists, known: Ragged) -> Past:
        """Peers, and the most popular items, are those of the time of the period's last list."""
        is_before = self.periods == self.periods[self.periods < number].max(initial=self.periods.min() - 1)
        before = self.lists.where(is_before)
        sizes = len(self.history.users), len(self.history.items)
        served = Ragged.of_distinct(before.users[before.items.owners], before.items.values, *sizes)
        last_served = self._time_served(is_before, np.fmax)[lists.users]
        has_grown = self.chosen(lists.users, last_served, lists.times).lengths > 0
        return Past(self.history.before(np.asarray(lists.times).max()), known, served.take(lists.users), has_grown)

    def frozen(self, number: int, lists: Lists) -> Past:
        """With each user's history as it was at their first list."""
        first_served = self._first_served[lists.users]
        since = self.chosen(lists.users, first_served, self.start_of(number + 1))
        return Past(self.at_start, self.chosen(lists.users, -np.inf, first_served), chosen_since=since)


@dataclass(frozen=True)
class PeriodMeasurements:
    system: Measurements
    yardsticks: dict[str, Measurements]


# By the number of the period, in order. Only periods with a score are here.
type Timeline = dict[int, PeriodMeasurements]


def watched(context: Context) -> tuple[Metric, ...]:
    """What is tracked unasked."""
    return NormalisedSurprise(), *bubble_metrics(context, None), *OVER_TIME


def arrivals_of(dataset: Dataset) -> np.ndarray:
    """The items file's date, else the first rating. An item with neither has always been there."""
    arrivals = np.full(len(dataset.catalogue), np.nan)
    np.fmin.at(arrivals, dataset.ratings.known.values, dataset.ratings.require_times("drift"))
    if dataset.items.arrivals is not None:
        arrivals = np.where(np.isnan(dataset.items.arrivals), arrivals, dataset.items.arrivals)
    return np.nan_to_num(arrivals, nan=-np.inf)


def score_timeline(context: Context, log: Log, plan: Plan, new_only: bool = False) -> tuple[Timeline, Counter[str]]:
    """Also returns counts of what was left out."""
    numbers = np.unique(log.periods).tolist()
    found = context.each(lambda number: _score_period(context, log, number, plan, new_only), numbers, "periods")
    timeline = {number: measured for number, (measured, _) in zip(numbers, found, strict=True) if measured}
    if not timeline:
        raise DataError(
            "No list can be scored: no listed user has a rating from before their list. Check both files' times."
        )
    return timeline, sum((counts for _, counts in found), Counter())


def rescorer(
    context: Context, log: Log, timeline: Timeline, plan: Plan, new_only: bool = False
) -> Callable[[int], Measurements] | None:
    """From a period to its measurements in the space of its own time. None if all periods have the same space."""
    assert log.lists.times is not None and log.history.first_times is not None
    is_from_history = not plan.spec.model.content and log.history is context.ratings
    if not is_from_history or log.history.first_times.max() < log.lists.times.min():
        return None
    plan = plan.where(lambda metric: metric.worsening and metric.reads_space)

    @cache
    def rescored(number: int) -> Measurements:
        lists = log.lists.where(log.periods == number)
        assert lists.times is not None
        past = replace(context.dataset, ratings=log.history.before(lists.times.max()))
        then = context.derive(past, {"ratings"}, None, min_ratings=1)
        then.spaces.store = Store()  # A matrix for each period would only fill the disk.
        lists = lists.moved(log.history, then.ratings)
        arrivals = log.arrivals[log.history.items.find(then.ratings.items)]
        own = Log(lists, np.full(len(lists), number), then.ratings, arrivals)
        found = _score_period(then, own, number, plan, new_only, yardsticks=False)[0] if len(lists) else None
        return (found or timeline[number]).system

    return rescored


def pooled_timeline(runs: Sequence[Timeline]) -> Timeline:
    """Each user's mean over seeds, in each period."""
    pooled = {}
    for number in sorted(set().union(*runs)):
        present = [run[number] for run in runs if number in run]
        yardsticks = {
            name: Measurements.pooled([each.yardsticks[name] for each in present]) for name in present[0].yardsticks
        }
        pooled[number] = PeriodMeasurements(Measurements.pooled([each.system for each in present]), yardsticks)
    return pooled


def _score_period(
    context: Context, log: Log, number: int, plan: Plan, new_only: bool, yardsticks: bool = True
) -> tuple[PeriodMeasurements | None, Counter[str]]:
    lists = log.lists.where(log.periods == number)
    known = log.chosen(lists.users, -np.inf, lists.times)
    counts = Counter(lists_with_no_earlier_history=int(np.count_nonzero(known.lengths == 0)))
    if new_only:
        is_known = lists.items.found_in(known)
        lists = lists.without(is_known)
        counts["known_items_left_out"] = int(is_known.sum())
        counts["lists_with_no_new_item"] = int(np.count_nonzero(lists.items.lengths == 0))
    rows = np.flatnonzero((known.lengths > 0) & (lists.items.lengths > 0))
    if not len(rows):
        return None, counts
    lists = lists.take(rows)
    assert lists.times is not None

    past = log.past(number, lists, known.take(rows))
    availability = Availability(log.arrivals, lists.times)
    beside = _yardstick_lists(context, lists, past, availability) if yardsticks else {}
    primitive = beside["popular"] if any(metric.needs_primitive for metric in plan.metrics) else None
    plan = replace(plan, past=past, frozen=log.frozen(number, lists), availability=availability)
    plan = replace(plan, held_out=log.held_out(number), primitive=primitive)
    system = measure(context, lists, plan)
    system = replace(system, rows=system.rows.assign(catalogue=availability.sizes()))
    counts["listed_items_before_their_arrival"] = int(
        (log.arrivals[lists.items.values] > lists.times[lists.items.owners]).sum()
    )
    counts += system.counts
    if not system.estimate(SURPRISE).users:
        return None, counts
    scored = {name: measure(context, each, plan.for_yardstick(name)) for name, each in beside.items()}
    return PeriodMeasurements(system, scored), counts


def _yardstick_lists(context: Context, lists: Lists, past: Past, availability: Availability) -> dict[str, Lists]:
    """One for each of the lists, as long, and out of the same items."""
    then = context.spaces.of(replace(context.dataset, ratings=past.ratings))
    training = Training(then, None, context.options.seed)
    request = Request(lists.users, int(lists.items.lengths.max()), None, availability, past.known, ties_allowed=True)
    return {each.name: each.list_maker(training)(request).top(lists.items.lengths) for each in YARDSTICKS}
