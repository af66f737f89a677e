"""The sweep: what each method gains for what it loses, with most points where the losses are small."""

import logging
from collections.abc import Iterator
from typing import Any

import pandas as pd

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.data.lists import ListFile
from surprise_cli.data.sampling import SampleSize
from surprise_cli.evaluation.options import RerankJobOptions
from surprise_cli.evaluation.rerank.comparison import LARGE_CATALOGUE, Comparison, frontier_row
from surprise_cli.evaluation.rerank.workload import Workload
from surprise_cli.metrics.base import Metric
from surprise_cli.rerankers import METHODS, budget

log = logging.getLogger(__name__)
_NDCG_LOSSES = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2)
_SHARES_REPLACED = (0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6)
_USERS_IF_LARGE = 1000


def frontiers(workload: Workload, file: ListFile, options: RerankJobOptions, metrics: list[Metric]) -> pd.DataFrame:
    """A row for each method and weight: first the method in use, then each built-in one that the data allows."""
    top_n = workload.batch.top_n
    if workload.context.held_out is None and workload.batch.lists.items.lengths.max() <= top_n:
        raise ConfigError(f"A sweep needs held-out ratings, or lists longer than the top {top_n} that it judges.")
    rows = list(_frontier(workload, options.users, metrics))
    for name in METHODS.members:
        method = options.configured(METHODS.parse(name))
        if name == options.by.name or (method.reads_topics and not workload.context.read.items.topics):
            continue
        try:
            rows += list(_frontier(Workload.of(workload.context, file, method, options), options.users, metrics))
        except DataError as fault:
            log.warning("the sweep leaves out '%s'. %s", name, fault)
    return pd.DataFrame(rows)


def _frontier(workload: Workload, users: SampleSize | None, metrics: list[Metric]) -> Iterator[dict[str, Any]]:
    is_large = workload.context.spaces.size > LARGE_CATALOGUE
    tuner = workload.tuner(_USERS_IF_LARGE if is_large else budget.MOST_USERS)
    if not len(tuner.base):
        raise DataError("A sweep needs listed users who have held-out ratings, and there are none. Do the ids match?")
    tuner.learn()
    losses = _NDCG_LOSSES if workload.context.held_out else _SHARES_REPLACED
    base = workload.measurable(tuner.examples.batch.lists)
    comparison = Comparison.of(workload.context, base, users, metrics)
    before = comparison.measure(base)
    batch = workload.batch
    for weight in sorted({0.0, *tuner.weights_for(losses), 1.0}):
        after = comparison.measure(workload.measurable(tuner.lists([weight] * budget.FOLDS))) if weight else before
        labels = {"by": batch.method.label, "weight": weight, "top_n": batch.top_n, "limits": comparison.limits}
        yield labels | frontier_row(before, after)
