"""Fit, map, reduce: the one way from a system's lists to their `Measurements`.

Each measure fits what all users share, once. Each block of lists is evaluated against that on the executor, with no
sight of the others. Each measure then pools its blocks.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.core.threads import blocks
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.limits import limits_of
from surprise_cli.evaluation.measurements import Evaluated, Measurements
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.context import MetricContext, Past
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec

LISTS_A_BLOCK = 65_536  # The same on every executor, so that none rounds differently.


@dataclass(frozen=True)
class Plan:
    """What to measure lists by, and against."""

    spec: SpaceSpec
    metrics: tuple[Metric, ...]
    held_out: HeldOut | None = None
    primitive: Lists | None = None  # What some metrics count as obvious.
    past: Past | None = None  # These three are for lists that were made at different times.
    frozen: Past | None = None  # As things stood before the first lists, for the measures of interests.
    availability: Availability | None = None

    def where(self, keeps: Callable[[Metric], object]) -> Plan:
        return replace(self, metrics=tuple(filter(keeps, self.metrics)))

    def for_yardstick(self, name: str) -> Plan:
        return self.where(lambda metric: name in metric.yardsticks)


def require_held_out(metrics: Sequence[Metric], available: bool, remedy: str) -> None:
    for metric in metrics:
        if metric.reads_held_out and not available:
            other = f", or ask for {{name: {metric.name}, relevance: similarity}}" if metric.needs_primitive else ""
            raise ConfigError(f"metric '{metric.name}' needs held-out ratings. {remedy}{other}.")


def measure(context: Context, lists: Lists, plan: Plan, served: Lists | None = None) -> Measurements:
    """For lists in the order of their users, all of whom have a history.

    `served` is the same users' lists before any item was dropped, by the positions of `context.widest`.
    """
    counts: Counter[str] = Counter()
    if plan.past is None and any(metric.needs_limits for metric in plan.metrics):
        knows_all = context.ratings.known.lengths[lists.users] == context.spaces.size
        if knows_all.all():
            raise DataError("Every listed user already knows the whole catalogue, so no list can surprise.")
        counts["users_with_no_unknown_item"] = int(knows_all.sum())
        lists = lists.where(~knows_all)
    return Measurements.of(lists, evaluate(context, lists, plan, served).values(), counts)


def evaluate(context: Context, lists: Lists, plan: Plan, served: Lists | None = None) -> dict[Metric, Evaluated]:
    """The same without the tables, in the order of the plan."""
    evaluated = _in_blocks(
        context, lists, plan.where(lambda metric: not (metric.other_model or metric.sees_every_item))
    )
    if of_all := plan.where(lambda metric: metric.sees_every_item).metrics:
        wide = context.widest
        moves = wide.ratings.items.find(context.ratings.items)
        served = lists.translated(items=moves) if served is None else served.where(np.isin(served.users, lists.users))
        past = plan.frozen and plan.frozen.over(wide.ratings.items)
        evaluated |= _in_blocks(wide, served, Plan(plan.spec, of_all, past=past))
    for metric in plan.metrics:
        if metric.other_model:
            other = context.in_model(metric.other_model)
            moved = lists.moved(context.ratings, other.ratings)  # Less the items that it cannot represent.
            found = _in_blocks(other, moved, Plan(other.options.spec, (metric,)))[metric]
            evaluated[metric] = replace(found, users=context.ratings.users.find(other.ratings.users)[moved.users])
    return {metric: evaluated[metric] for metric in plan.metrics}


def _in_blocks(context: Context, lists: Lists, plan: Plan) -> dict[Metric, Evaluated]:
    primitive = None if plan.primitive is None else _beside(plan.primitive, lists)
    cut_off = int(lists.places.max(initial=0)) + 1
    seed = context.options.seed
    whole = MetricContext(context.spaces, plan.spec, lists, plan.held_out, primitive, seed, plan.past, cut_off)
    if not len(lists):
        return {metric: Evaluated(metric, whole, lists.users, None) for metric in plan.metrics}
    whole = replace(whole, fitted={metric.column: metric.fit(whole) for metric in plan.metrics})
    limits = None
    if any(metric.needs_limits for metric in plan.metrics):
        limits = limits_of(context, plan.spec, whole.known, lists.items.lengths, plan.availability)

    by_block = [metric for metric in plan.metrics if metric.by_block]
    rest = [metric for metric in plan.metrics if not metric.by_block]
    tasks = ((whole.take(block), by_block) for block in blocks(len(lists), LISTS_A_BLOCK))
    found, *parts = context.executor.map(_evaluate, context.spaces, chain([(whole, rest)], tasks))
    found |= {metric: np.concatenate([part[metric] for part in parts]) for metric in by_block}

    # A result outlives its job, and must not keep the matrices alive.
    kept = replace(whole, spaces=SpaceCache(context.dataset, memory=context.spaces.memory), limits=limits)
    return {metric: Evaluated(metric, kept, lists.users, found[metric]) for metric in plan.metrics}


def _evaluate(_: SpaceCache, block: MetricContext, metrics: list[Metric]) -> dict[Metric, Any]:
    return {metric: metric.evaluate(block) for metric in metrics}


def _beside(primitive: Lists, lists: Lists) -> Ragged:
    """The primitive model's list for each of the lists, cut to the same length."""
    # A user's n-th list has the primitive model's n-th beside it, if there are so many.
    nth = np.arange(len(lists)) - np.searchsorted(lists.users, lists.users)
    first, end = (np.searchsorted(primitive.users, lists.users, side) for side in ("left", "right"))
    rows = np.minimum(first + nth, end - 1)
    if (missing := first == end).any():
        raise DataError(f"The primitive model has no list for {len(np.unique(lists.users[missing])):,} of the users.")
    return primitive.take(rows).top(lists.items.lengths).items
