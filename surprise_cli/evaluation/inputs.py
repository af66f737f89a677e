"""From the lists and metrics that a caller names to what can be scored, with an account of the rest."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.errors import DataError
from surprise_cli.data.lists import ListFile, Lists, Matched, one_system
from surprise_cli.evaluation.audit import longest_lists
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measuring import Plan, require_held_out
from surprise_cli.evaluation.options import JobOptions, ListOptions
from surprise_cli.evaluation.recommending import lists_alongside
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.base import Metric
from surprise_cli.recommenders.base import Recommender
from surprise_cli.rerankers.algorithm import ALGORITHMS

log = logging.getLogger(__name__)


def announce(counts: Mapping[str, int], prefix: str = "") -> dict[str, int]:
    """Say what was left out or flagged, and return the counts that are not 0."""
    kept = {what: int(count) for what, count in counts.items() if count}
    for what, count in kept.items():
        log.warning("%s%s: %s", prefix, spoken(what), f"{count:,}")
    return kept


def read_segments(context: Context, source: Any) -> pd.DataFrame | None:
    return None if source is None else context.reader.user_attributes(source, context.ratings)


def parse_metrics(context: Context, names: Any) -> list[Metric]:
    metrics = METRICS.sweep(names)
    require_held_out(metrics, context.held_out is not None, "Give --held-out")
    return metrics


def read_one_system(context: Context, source: Any, system: str | None = None) -> ListFile:
    return one_system(list(context.reader.systems(source).values()), system)


def match(context: Context, file: ListFile, options: ListOptions) -> Matched:
    matched = file.match(context.ratings, options.drop_unknown, options.top_n)
    if not options.new_only:
        return matched
    lists = matched.lists
    is_known = lists.items.found_in(context.ratings.known.take(lists.users))
    if is_known.all():
        raise DataError(
            f"{file.source}: every listed item is already known to its user, so there is no new one to score."
        )
    lists = lists.without(is_known)
    matched.left_out["known_items_left_out"] = int(is_known.sum())
    matched.left_out["lists_with_no_new_item"] = int(np.count_nonzero(lists.items.lengths == 0))
    return replace(matched, lists=lists.where(lists.items.lengths > 0))


def as_served(context: Context, file: ListFile, options: ListOptions) -> Lists:
    """The lists with whatever `match` drops as unknown, by the positions of `context.widest`."""
    ratings = context.widest.ratings
    lists = file.as_served(ratings, options.top_n)
    if options.new_only:
        named = lists.items.values >= 0
        is_known = np.zeros(len(named), bool)
        is_known[named] = lists.items.keep(named).found_in(ratings.known.take(lists.users))
        lists = lists.keep(~is_known)
    return lists


def plan_for(context: Context, metrics: Sequence[Metric], systems: Iterable[Lists], options: JobOptions) -> Plan:
    primitive = options.primitive  # An algorithm, or a source of lists.
    held_out = context.held_out
    if held_out is not None and options.new_only:
        held_out = held_out.new_to(context.ratings)
    plan = Plan(context.options.spec, tuple(dict.fromkeys(metrics)), held_out)
    if not any(metric.needs_primitive for metric in metrics):
        return plan
    if _is_algorithm(primitive):
        lengths = longest_lists(context, systems)
        return replace(plan, primitive=lists_alongside(context, ALGORITHMS.parse(primitive), plan.spec, lengths))
    file = read_one_system(context, primitive)
    return replace(plan, primitive=file.match(context.ratings, options.drop_unknown).lists)


def _is_algorithm(source: Any) -> bool:
    if isinstance(source, str):
        return not Path(source).exists()
    return isinstance(source, Recommender) or (isinstance(source, Mapping) and isinstance(source.get("name"), str))
