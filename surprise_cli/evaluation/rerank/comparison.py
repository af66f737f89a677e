"""What re-ranking did to lists: each measure before and after, on the same users."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.executor import Executor
from surprise_cli.core.statistics import UNTESTED, Estimate, estimate
from surprise_cli.data.lists import Lists
from surprise_cli.data.sampling import SampleSize, sample_users
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.measuring import Plan, evaluate
from surprise_cli.metrics import BUBBLE_METRICS
from surprise_cli.metrics.accuracy import Ndcg, Recall
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.beyond_accuracy import Coverage, Diversity
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.limits import Greedy
from surprise_cli.metrics.surprise import SURPRISE, NormalisedSurprise
from surprise_cli.space.spec import SpaceSpec

NDCG = Ndcg().column  # What a budget is set in.
# Limits take a pass over the catalogue for each user, and tight ones another for each item.
LARGE_CATALOGUE = 20_000
_MOST_SAMPLED = 2000
_FEWEST_SAMPLED = 40


class Kept(Metric):
    """The share of a list that its base list also held."""

    name = "kept"
    bounds = 0, 1
    needs_primitive = True
    reads_space = False

    def evaluate(self, context: MetricContext) -> np.ndarray:
        assert context.primitive is not None
        return context.listed.means(context.listed.found_in(context.primitive))


@dataclass(frozen=True)
class Comparison:
    """Measures new lists beside their base lists. What needs distances is measured on a sample of the users."""

    context: Context
    spec: SpaceSpec
    base: Lists
    sample: np.ndarray
    further: tuple[Metric, ...]  # Beside accuracy, the share kept, surprise and coverage.

    @classmethod
    def of(cls, context: Context, base: Lists, users: SampleSize | None, metrics: list[Metric]) -> Comparison:
        """By default the sample shrinks as the catalogue grows, so that measuring takes seconds."""
        size = context.spaces.size
        # The work is small, and may be asked for after a cluster has been let go.
        local = replace(context, executor=Executor())
        if size > LARGE_CATALOGUE:
            local = replace(local, options=context.options.model_copy(update={"limits": Greedy()}))
        if users is None:
            users = max(min(_MOST_SAMPLED * 10_000 // size, _MOST_SAMPLED), _FEWEST_SAMPLED)
        sample = sample_users(context.ratings.users, base.distinct_users, users, context.options.seed)
        return cls(local, context.options.spec, base, sample, (*BUBBLE_METRICS, Diversity(), *metrics))

    @property
    def limits(self) -> str:
        return self.context.options.limits.name

    @property
    def plan(self) -> Plan:
        accuracy = [Ndcg(), Recall()] if self.context.held_out else []
        metrics = dict.fromkeys([*accuracy, Kept(), NormalisedSurprise(), *self.further, Coverage()])
        return Plan(self.spec, tuple(metrics), self.context.held_out, self.base)

    def measure(self, lists: Lists) -> Measurements:
        context, plan = self.context, self.plan
        # A list may hold only items that the space does not have, as curiosity can re-rank those.
        lists = lists.where(np.isin(lists.users, self.base.users))
        has_unknown = context.ratings.known.lengths[lists.users] < context.spaces.size
        sampled = lists.where(np.isin(lists.users, self.sample) & has_unknown)
        evaluated = evaluate(context, lists, plan.where(lambda metric: not metric.reads_space))
        evaluated |= evaluate(context, sampled, plan.where(lambda metric: metric.reads_space))
        return Measurements.of(lists, [evaluated[metric] for metric in plan.metrics], Counter())


def relative_loss(before: np.ndarray | pd.Series, after: np.ndarray | pd.Series) -> Estimate:
    """1 - mean(after) / mean(before), over the same users, with an interval by the delta method."""
    is_present = ~np.isnan(before + after)
    before = np.asarray(before)[is_present]
    after = np.asarray(after)[is_present]
    if not before.any():
        return UNTESTED
    ratio = after.mean() / before.mean()
    return estimate(1 - ratio + (ratio * before - after) / before.mean())


def before_and_after(before: Measurements, after: Measurements) -> pd.DataFrame:
    """A row for each measure, over the users who have it both times, with the 95% interval of its change."""
    rows: list[dict[str, Any]] = []
    for name in before.evaluated:
        row = {"measure": name, "users": len(before.by_user)}
        if name in before.totals:
            row |= {"before": before.totals[name], "after": after.totals[name]}
        else:
            both = pd.DataFrame({"before": before.by_user[name], "after": after.by_user[name]}).dropna()
            row |= {"users": len(both), **both.mean()}
        change = after.compare(before, name)
        rows.append(row | {"change": change.mean, "ci_low": change.ci_low, "ci_high": change.ci_high, "p": change.p})
    return pd.DataFrame(rows)


def frontier_row(before: Measurements, after: Measurements) -> dict[str, float]:
    """The measures of the new lists; and the gain in normalised surprise, for any relative loss of NDCG."""
    row = after.compare(before, SURPRISE).columns("gain")
    if NDCG in before.by_user:
        row |= relative_loss(*before.by_user[NDCG].align(after.by_user[NDCG])).columns("loss")
    for name in after.measures:
        row |= after.estimate(name).columns(name)
    return row | after.totals
