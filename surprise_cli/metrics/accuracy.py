"""Accuracy, novelty, diversity and coverage: what surprise is read beside."""

import numpy as np

from surprise_cli.metrics.base import Metric, MetricContext
from surprise_cli.metrics.item_surprise import nearest_earlier


def discounts(places: np.ndarray) -> np.ndarray:
    """1 / log2(rank + 1), for places that count from 0."""
    return (1 / np.log2(np.arange(places.max(initial=0) + 1) + 2))[places]


class _Accuracy(Metric):
    @property
    def needs_held_out(self) -> bool:
        return True


class Recall(_Accuracy):
    """hits / held-out items. A user with nothing held out has no score."""

    name = "recall"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.listed.sums(context.hits) / context.relevant


class Ndcg(_Accuracy):
    """sum(hit / log2(rank + 1)) over the most that the user's held-out items allow (Järvelin & Kekäläinen 2002).

    The cut-off is the system's longest list, so a short list gains nothing by being short.
    """

    name = "ndcg"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        places = context.listed.places if context.lists.served_places is None else context.lists.served_places
        cut_off = places.max() + 1
        ideal = np.append(np.nan, np.cumsum(discounts(np.arange(cut_off))))
        return (
            context.listed.sums(context.hits * discounts(places))
            / ideal[np.nan_to_num(context.relevant).clip(0, cut_off).astype(int)]
        )


class Novelty(Metric):
    """mean(-log2(share of users who rated the item)) (Zhou et al. 2010). An unrated item counts as rated once."""

    name = "novelty"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        ratings = context.spaces.dataset.ratings
        bits = np.log2(np.count_nonzero(ratings.known.lengths) / np.maximum(ratings.popularity, 1))
        return context.listed.means(bits[context.listed.values])


class Diversity(Metric):
    """The mean distance between two items of a list (Ziegler et al. 2005). A list of one has no score."""

    name = "diversity"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.listed.means(nearest_earlier(context.spaces.space(context.spec), context.listed).mean)


class Coverage(Metric):
    """The share of the catalogue that is in anyone's list: one number for the system."""

    name = "coverage"

    def evaluate(self, context: MetricContext) -> float:
        return np.count_nonzero(np.bincount(context.listed.values)) / context.spaces.size
