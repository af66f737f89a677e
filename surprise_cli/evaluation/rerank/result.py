"""The result of `rerank`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from surprise_cli.core.errors import ConfigError
from surprise_cli.core.statistics import Estimate
from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.rerank.comparison import Comparison, before_and_after
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.surprise import SURPRISE
from surprise_cli.rerankers.serving import Reranker


@dataclass(frozen=True)
class Reranking:
    """The result of `rerank`. `summary`, `gain` and `reranker` are worked out when they are first read.

    Attributes:
        lists: `user_id, item_id, rank, score`, where the score only repeats the new order.
        by: The method.
        weight: As given, or as found for the budget.
        max_loss: The budget, if one set the weight.
        top_n: How many places of each list are judged.
        loss: The relative loss of NDCG, with its 95% interval; None with nothing held out.
        is_cross_validated: Whether anything was tuned on the held-out ratings. If so, `loss`, `gain` and `summary`
            come from re-ranking each fifth of those users by what the other four fifths teach.
        cautions: What limits the trust that the figures deserve.
        frontiers: If a sweep was asked for, a row for each method and weight, with every measure.
        left_out: Counts of what was left out or flagged.

    Example:
        >>> import surprise_cli
        >>> ratings = {"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]}
        >>> surprise_cli.rerank(ratings, {"ann": ["b", "c"]}, weight=1, top_n=1).gain.mean
        1.0
    """

    lists: pd.DataFrame
    by: str
    weight: float
    max_loss: float | None
    top_n: int
    loss: Estimate | None
    is_cross_validated: bool
    cautions: tuple[str, ...]
    frontiers: pd.DataFrame | None
    left_out: dict[str, int]
    _comparison: Comparison = field(repr=False)
    _judged: Lists = field(repr=False)
    _reranker: Callable[[], Reranker] = field(repr=False)
    _curves: Callable[[], pd.DataFrame] | None = field(repr=False)

    @property
    def sweep(self) -> pd.DataFrame | None:
        """The rows of `frontiers` for this method."""
        if self.frontiers is None:
            return None
        return self.frontiers[self.frontiers.by == self.by]

    @property
    def limits(self) -> str:
        """Those behind normalised surprise. In a large catalogue they are greedy, to save time."""
        return self._comparison.limits

    @property
    def sampled_users(self) -> int | None:
        """How many users surprise, depth and diversity are measured on; None if that is all of them."""
        sampled = len(self._comparison.sample)
        return sampled if sampled < len(self._comparison.base.distinct_users) else None

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each measure: `users, before, after, change`, and the change's `ci_low, ci_high, p`."""
        return before_and_after(self._comparison.measure(self._comparison.base), self._comparison.measure(self._judged))

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """Those of `summary`."""
        return self._comparison.plan.metrics

    @property
    def gain(self) -> Estimate:
        """The change in normalised surprise, with its 95% interval."""
        return self.change(SURPRISE)

    def change(self, measure: str) -> Estimate:
        """After less before, for any measure of `summary`."""
        row = self.summary.set_index("measure").loc[measure]
        return Estimate(int(row.users), float(row.change), float(row.ci_low), float(row.ci_high), float(row.p))

    @cached_property
    def reranker(self) -> Reranker:
        """What made `lists`, for single requests and for saving."""
        return self._reranker()

    def curves(self) -> pd.DataFrame:
        """Each user's curve, prime, sweet spot and flag."""
        if self._curves is None:
            raise ConfigError("Only re-ranking by curiosity fits curves.")
        return self._curves()
