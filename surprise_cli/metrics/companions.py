"""Accuracy, novelty, diversity and coverage: what surprise is read beside."""

import numpy as np

from surprise_cli.metrics.case import Case, Metric
from surprise_cli.metrics.sequences import steps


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

    def evaluate(self, case: Case) -> np.ndarray:
        return case.listed.sums(case.hits) / case.relevant


class Ndcg(_Accuracy):
    """sum(hit / log2(rank + 1)) over the most that the user's held-out items allow (Järvelin & Kekäläinen 2002).

    The cut-off is the system's longest list, so a short list gains nothing by being short.
    """

    name = "ndcg"

    def evaluate(self, case: Case) -> np.ndarray:
        places = case.listed.places if case.lists.served_places is None else case.lists.served_places
        cut_off = places.max() + 1
        ideal = np.append(np.nan, np.cumsum(discounts(np.arange(cut_off))))
        return (
            case.listed.sums(case.hits * discounts(places))
            / ideal[np.nan_to_num(case.relevant).clip(0, cut_off).astype(int)]
        )


class Novelty(Metric):
    """mean(-log2(share of users who rated the item)) (Zhou et al. 2010). An unrated item counts as rated once."""

    name = "novelty"

    def evaluate(self, case: Case) -> np.ndarray:
        ratings = case.atlas.dataset.ratings
        bits = np.log2(np.count_nonzero(ratings.known.lengths) / np.maximum(ratings.popularity, 1))
        return case.listed.means(bits[case.listed.values])


class Diversity(Metric):
    """The mean distance between two items of a list (Ziegler et al. 2005). A list of one has no score."""

    name = "diversity"

    def evaluate(self, case: Case) -> np.ndarray:
        return case.listed.means(
            steps(case.atlas.space(case.geometry), case.listed, np.zeros(len(case.listed.values))).spread
        )


class Coverage(Metric):
    """The share of the catalogue that is in anyone's list: one number for the system."""

    name = "coverage"

    def evaluate(self, case: Case) -> float:
        return np.count_nonzero(np.bincount(case.listed.values)) / case.atlas.size
