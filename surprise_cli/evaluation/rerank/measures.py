"""What re-ranking did to lists: each measure before and after, on the same users."""

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surprise_cli.core.executor import Executor
from surprise_cli.data.lists import Lists
from surprise_cli.data.sampling import SampleSize, sample_users
from surprise_cli.evaluation.scores import (
    DEPTH,
    HOMOGENEITY,
    PSEUDO,
    SHARED,
    SURPRISE,
    THREE_MEASURES,
    Measurement,
    estimate_of,
    score_lists,
    score_metrics,
)
from surprise_cli.evaluation.statistics import Estimate, estimate
from surprise_cli.metrics.accuracy import Ndcg, Recall
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.beyond_accuracy import Coverage, Diversity
from surprise_cli.metrics.bubble_depth import BubbleDepth
from surprise_cli.metrics.homogeneity import Homogeneity
from surprise_cli.metrics.limits import Greedy
from surprise_cli.space.spec import SpaceSpec

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator

NDCG = "ndcg"
KEPT = "kept"  # The share of the base list that stays.
COVERAGE = "coverage"
MEASURES = (NDCG, "recall", KEPT, SURPRISE, DEPTH, HOMOGENEITY, "diversity")
# Limits take a pass over the catalogue for each user, and tight ones another for each item.
LARGE_CATALOGUE = 20_000
_MOST_SAMPLED = 2000
_FEWEST_SAMPLED = 40


@dataclass(frozen=True)
class Measured:
    """One set of lists."""

    by_user: pd.DataFrame  # A column for each measure, with NaN for the users that it was not measured on.
    coverage: float

    def columns(self) -> dict[str, float]:
        """Each mean with its interval, for a row of a table."""
        row = {COVERAGE: self.coverage}
        for name in MEASURES:
            if name == KEPT:
                row[name] = self.by_user[name].mean()
            elif name in self.by_user:
                row |= estimate_of(self.by_user, name).columns(name)
        return row


@dataclass(frozen=True)
class Gauge:
    """Measures new lists beside their base lists. What needs distances is measured on a sample of the users."""

    evaluator: Evaluator
    spec: SpaceSpec
    base: Lists
    sample: np.ndarray
    in_space: tuple[Metric, ...] = (BubbleDepth(), Diversity())

    @classmethod
    def of(cls, evaluator: Evaluator, base: Lists, users: SampleSize | None) -> Gauge:
        """By default the sample shrinks as the catalogue grows, so that measuring takes seconds."""
        size = evaluator.spaces.size
        local = copy.copy(evaluator)
        local.executor = Executor()  # The work is small, and may be asked for after a cluster has been let go.
        if size > LARGE_CATALOGUE:
            local.options = evaluator.options.model_copy(update={"limits": Greedy()})
        if users is None:
            users = max(min(_MOST_SAMPLED * 10_000 // size, _MOST_SAMPLED), _FEWEST_SAMPLED)
        sample = sample_users(evaluator.ratings.users, base.distinct_users, users, evaluator.options.seed)
        return cls(local, evaluator.options.spec, base, sample)

    @property
    def limits(self) -> str:
        return self.evaluator.options.limits.name

    def measure(self, lists: Lists) -> Measured:
        held_out = self.evaluator.held_out
        if not len(lists):  # Curiosity can re-rank items that the space does not have.
            return Measured(pd.DataFrame(columns=[KEPT, *THREE_MEASURES], dtype=float), np.nan)
        accuracy = (Ndcg(), Recall()) if held_out else ()
        of_all = Measurement(self.spec, (*accuracy, Homogeneity(), Coverage()), held_out)
        everyone = score_metrics(self.evaluator, lists, of_all)
        by_user = everyone.by_user.assign(**{KEPT: self._kept(lists)}).join(self._in_space(lists))
        return Measured(by_user, everyone.totals[COVERAGE])

    def _in_space(self, lists: Lists) -> pd.DataFrame:
        has_unknown = self.evaluator.ratings.known.lengths[lists.users] < self.evaluator.spaces.size
        sampled = lists.where(np.isin(lists.users, self.sample) & has_unknown)
        if not len(sampled):
            return pd.DataFrame(columns=[SURPRISE, DEPTH], dtype=float)
        scores = score_lists(self.evaluator, sampled, Measurement(self.spec, self.in_space))
        return scores.by_user.filter([*scores.measures, DEPTH + PSEUDO, DEPTH + SHARED])

    def _kept(self, lists: Lists) -> pd.Series:
        if len(lists) != len(self.base):  # A list may hold only items that the space does not have.
            return pd.Series(np.nan, lists.distinct_users)
        shares = lists.items.means(lists.items.found_in(self.base.items))
        return pd.Series(shares, lists.users).groupby(level=0).mean()


def relative_loss(before: np.ndarray | pd.Series, after: np.ndarray | pd.Series) -> Estimate:
    """1 - mean(after) / mean(before), over the same users, with an interval by the delta method."""
    is_present = ~np.isnan(before + after)
    before = np.asarray(before)[is_present]
    after = np.asarray(after)[is_present]
    if not before.any():
        return estimate(np.empty(0))
    ratio = after.mean() / before.mean()
    return estimate(1 - ratio + (ratio * before - after) / before.mean())


def before_and_after(before: Measured, after: Measured) -> pd.DataFrame:
    """A row for each measure, with the 95% interval of its change."""
    rows: list[dict[str, Any]] = []
    for name in MEASURES:
        if name in before.by_user:
            both = pd.DataFrame({"before": before.by_user[name], "after": after.by_user[name]}).dropna()
            change = estimate(both.after - both.before)
            interval = {"change": change.mean, "ci_low": change.ci_low, "ci_high": change.ci_high, "p": change.p}
            rows.append({"measure": name, "users": len(both), **both.mean(), **interval})
    totals = {"before": before.coverage, "after": after.coverage, "change": after.coverage - before.coverage}
    rows.append({"measure": COVERAGE, "users": len(before.by_user), **totals})
    return pd.DataFrame(rows)


def frontier_row(before: Measured, after: Measured) -> dict[str, float]:
    """The measures of the new lists; and the gain in normalised surprise, for any relative loss of NDCG."""
    row = estimate(after.by_user[SURPRISE] - before.by_user[SURPRISE]).columns("gain")
    if NDCG in before.by_user:
        row |= relative_loss(*before.by_user[NDCG].align(after.by_user[NDCG])).columns("loss")
    return row | after.columns()
