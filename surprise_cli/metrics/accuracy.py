"""How well lists find held-out items. A user with nothing held out has no score."""

from collections.abc import Iterable, Iterator

import numpy as np

from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.base import ListMetric, Metric
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.findings import RANDOM, Evidence


def discounts(places: np.ndarray) -> np.ndarray:
    """1 / log2(rank + 1), for places that count from 0."""
    return (1 / np.log2(np.arange(places.max(initial=0) + 1) + 2))[places]


def recall(listed: Ragged, hits: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Each list's hits over its `relevant` count; NaN where that is none."""
    return listed.sums(hits) / np.where(relevant > 0, relevant, np.nan)


def _hits_so_far(context: MetricContext) -> np.ndarray:
    """For each listed item: the hits in its list, down to and including it."""
    running = np.concatenate([[0], np.cumsum(context.hits)])
    return running[1:] - np.repeat(running[context.listed.starts[:-1]], context.listed.lengths)


def _if_held_out(context: MetricContext, values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(context.relevant), np.nan, values)


class Accuracy(ListMetric):
    bounds = 0, 1
    needs_held_out = True
    reads_space = False
    superlative = "is the most accurate"

    def obstacle(self, context: MetricContext) -> str:
        assert context.held_out
        users = context.lists.distinct_users
        matched = context.held_out.ratings.known.lengths[users].sum() / max(context.held_out.counts[users].sum(), 1)
        return (
            ""
            if matched >= 0.25
            else f"Only {matched:.0%} of the held-out items are in the catalogue. Do the ids match?"
        )

    def cautions(self, evidence: Evidence) -> Iterator[str]:
        if phrase := self.no_better_than_random(evidence):
            yield f"The lists are {phrase}. Surprise is worth little without accuracy."

    def no_better_than_random(self, evidence: Evidence) -> str:
        """A phrase, if it is not significantly above that of random lists."""
        gain = evidence.gaps.get(RANDOM)
        if gain is None or not gain.tested or gain.ci_low > 0:
            return ""
        own, random = evidence.estimates[self.column].mean, evidence.yardsticks[RANDOM].mean
        finding = "less accurate than" if gain.ci_high < 0 else "not shown to be more accurate than"
        return f"{finding} random lists ({self.column} {own:.3f} against {random:.3f}, over {gain.users:,} users)"


class Precision(Accuracy):
    """hits / k, where k is the length of the system's longest list."""

    name = "precision"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return _if_held_out(context, context.listed.sums(context.hits) / context.cut_off)


class Recall(Accuracy):
    """hits / held-out items."""

    name = "recall"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return recall(context.listed, context.hits, context.relevant)


class HitRate(Accuracy):
    """1 if the list holds a held-out item, and else 0."""

    name = "hit-rate"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return _if_held_out(context, context.listed.sums(context.hits) > 0)


class Mrr(Accuracy):
    """1 / the rank of the first hit, or 0 with none (Voorhees 1999)."""

    name = "mrr"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        is_first_hit = context.hits & (_hits_so_far(context) == 1)
        return _if_held_out(context, context.listed.sums(is_first_hit / (context.lists.places + 1)))


class Map(Accuracy):
    """sum(the precision at each hit) / held-out items, as in TREC."""

    name = "map"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        precisions = _hits_so_far(context) / (context.lists.places + 1)
        return context.listed.sums(context.hits * precisions) / context.relevant


class Ndcg(Accuracy):
    """sum(hit / log2(rank + 1)) over the most that the user's held-out items allow (Järvelin & Kekäläinen 2002)."""

    name = "ndcg"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        gains = context.listed.sums(context.hits * discounts(context.lists.places))
        return gains / ideal_dcg(context.relevant, context.cut_off)


def main_accuracy(metrics: Iterable[Metric]) -> Accuracy | None:
    """Of those that were measured, the one that speaks for accuracy."""
    measured = list(metrics)
    return next((each for each in (Ndcg(), Recall(), Precision(), Map(), Mrr(), HitRate()) if each in measured), None)


def ideal_dcg(relevant: np.ndarray, cut_off: int) -> np.ndarray:
    """The DCG of a list that puts every relevant item first; NaN where there is none."""
    by_count = np.append(np.nan, np.cumsum(discounts(np.arange(cut_off))))
    return by_count[np.nan_to_num(relevant).clip(0, cut_off).astype(int)]
