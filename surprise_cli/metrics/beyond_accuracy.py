"""Popularity, diversity, calibration and coverage."""

import math

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.base import ListMetric, Metric
from surprise_cli.metrics.context import MetricContext


class Novelty(ListMetric):
    """mean(-log2(share of users who rated the item)) (Zhou et al. 2010). An unrated item counts as rated once."""

    name = "novelty"
    reads_space = False

    def evaluate(self, context: MetricContext) -> np.ndarray:
        users = len(context.ratings.with_history)
        bits = np.log2(users / np.maximum(context.ratings.popularity, 1))
        return context.listed.means(bits[context.listed.values])


class AveragePopularity(ListMetric):
    """mean(users who rated the item) (Abdollahpouri et al. 2019)."""

    name = "average-popularity"
    reads_space = False
    higher_is_better = False

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.listed.means(context.ratings.popularity[context.listed.values])


class LongTailShare(ListMetric):
    """The share of a list from outside the most rated `head` of the catalogue (Abdollahpouri et al. 2019).

    An item that ties with the last of the head is in the head.
    """

    name = "long-tail-share"
    bounds = 0, 1
    reads_space = False

    head: float = Field(0.2, gt=0, lt=1)

    def evaluate(self, context: MetricContext) -> np.ndarray:
        popularity = context.ratings.popularity
        head_size = max(math.ceil(self.head * len(popularity) - 1e-9), 1)  # In floating point, 0.07 * 100 exceeds 7.
        least_in_head = np.sort(popularity)[-head_size]
        return context.listed.means(popularity[context.listed.values] < least_in_head)


class Diversity(ListMetric):
    """The mean distance between two items of a list (Ziegler et al. 2005). A list of one has no score."""

    name = "diversity"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.listed.means(context.to_list.mean)


class Calibration(ListMetric):
    """KL(p, (1 - alpha) q + alpha p) in bits, over the topics of the history, p, and of the list, q (Steck 2018).

    Each item shares a weight of 1 among its topics. 0 is a list in the user's own proportions.
    """

    name = "calibration"
    reads_space = False
    higher_is_better = False

    alpha: float = Field(0.01, gt=0, lt=1)

    def evaluate(self, context: MetricContext) -> np.ndarray:
        topics = context.spaces.dataset.items.require_topics("Metric 'calibration'")
        of_item = _rows_summing_to_one(topics.membership)
        history = _rows_summing_to_one(context.known.matrix(context.spaces.size) @ of_item)
        listed = _rows_summing_to_one(context.listed.matrix(context.spaces.size) @ of_item)
        support = Ragged(history.indptr, history.indices)
        p = history.data
        q = listed[support.owners, support.values] if len(p) else p
        divergence = support.sums(p * np.log2(p / ((1 - self.alpha) * q + self.alpha * p)))
        return np.where((support.lengths > 0) & (np.diff(listed.indptr) > 0), divergence, np.nan)


def _rows_summing_to_one(matrix: sp.csr_array) -> sp.csr_array:
    totals = matrix.sum(axis=1)
    return sp.csr_array(sp.diags_array(1 / np.where(totals > 0, totals, 1)) @ matrix)


class Coverage(Metric):
    """The share of the catalogue that is in anyone's list: one number for the system."""

    name = "coverage"
    bounds = 0, 1
    reads_space = False

    def evaluate(self, context: MetricContext) -> float:
        return np.count_nonzero(np.bincount(context.listed.values)) / context.spaces.size


class Gini(Metric):
    """sum((2 r - n - 1) c) / ((n - 1) sum(c)), where c is how often the r-th least listed of all n items is listed.

    One number for the system: 0 if every item is listed equally often, and 1 if only one is (Shani & Gunawardana 2011).
    """

    name = "gini"
    bounds = 0, 1
    reads_space = False
    higher_is_better = False

    def evaluate(self, context: MetricContext) -> float:
        size = context.spaces.size
        counts = np.sort(np.bincount(context.listed.values, minlength=size))
        weights = 2.0 * np.arange(1, size + 1) - size - 1
        return float(weights @ counts / (max(size - 1, 1) * counts.sum()))
