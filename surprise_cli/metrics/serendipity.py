"""The earlier metrics of surprise and serendipity, as Lima (2019) gives them in section 2.3."""

from typing import Literal

import numpy as np
import scipy.sparse as sp
from pydantic import Field

from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.base import ListMetric
from surprise_cli.metrics.context import MetricContext
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.space.summary import sample_distances

Relevance = Literal["similarity", "held-out"]


def _obvious(context: MetricContext) -> Ragged:
    assert context.primitive is not None, "a metric that needs the primitive model's lists is given them"
    return context.primitive


class _AgainstPrimitive(ListMetric):
    needs_primitive = True

    relevance: Relevance

    @property
    def reads_held_out(self) -> bool:
        return self.relevance == "held-out"

    def _usefulness(self, context: MetricContext) -> np.ndarray:
        if self.relevance == "similarity":
            return context.similarity
        return np.where(np.isnan(context.relevant)[context.listed.owners], np.nan, context.hits)


def _confidence(lists: Ragged) -> np.ndarray:
    """1 for the first of k items, down to 1 / k."""
    return 1 - lists.places / lists.lengths[lists.owners]


class Murakami(_AgainstPrimitive):
    """mean(max(Pr - Pr*, 0) isrel), Murakami et al. (2008), Eq. 1-2.

    Scores of different systems share no scale, so Pr is (k - rank + 1) / k in the list, and Pr* the
    same in the primitive model's, or 0. isrel is the mean cosine similarity to the history.
    """

    name = "murakami"

    relevance: Relevance = "similarity"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        listed = context.listed
        obvious = _obvious(context).keep(_obvious(context).firsts())
        expected = obvious.matrix(context.spaces.size, _confidence(obvious))[listed.owners, listed.values]
        return listed.means(np.maximum(_confidence(listed) - expected, 0) * self._usefulness(context))


class Ge(_AgainstPrimitive):
    """The mean usefulness of the items that the primitive model does not list, Ge et al. (2010), Eq. 3-4.

    An item is useful if it was held out. A list with no such item scores 0.
    """

    name = "ge"

    relevance: Relevance = "held-out"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        unexpected = ~context.listed.found_in(_obvious(context))
        useful = context.listed.sums(unexpected * self._usefulness(context))
        return useful / np.maximum(context.listed.sums(unexpected), 1)


class Akiyama(ListMetric):
    """mean(|A| / sum of Nab / (Na + Nb - Nab) over pairs of A), Akiyama et al. (2010), Eq. 5-6.

    A is the item's topics. An item with fewer than two has no score, and is left out of the mean.
    """

    name = "akiyama"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        topics = context.spaces.dataset.items.require_topics("Metric 'akiyama'")
        overlaps = sp.triu(topics.membership.T @ topics.membership, 1).tocoo()
        frequencies = topics.membership.sum(axis=0)
        overlaps.data /= frequencies[overlaps.row] + frequencies[overlaps.col] - overlaps.data
        items, places = np.unique(context.listed.values, return_inverse=True)
        flags = topics.membership[items]
        familiarity = (flags @ overlaps.tocsr()).multiply(flags).sum(axis=1)
        rarity = topics.sizes[items] / np.where(familiarity > 0, familiarity, np.nan)
        return context.listed.means(rarity[places])


class Adamopoulos(ListMetric):
    """The share of the list that is not expected, Adamopoulos & Tuzhilin (2011), Eq. 7-8.

    An item is expected if the primitive model lists it, or it lies within `threshold` of a known one.
    By default that is the first percentile of the space's distances.
    """

    name = "adamopoulos"
    needs_primitive = True

    threshold: float | None = Field(None, ge=0)

    def evaluate(self, context: MetricContext) -> np.ndarray:
        threshold = self.threshold
        if threshold is None:
            space = context.space
            stored = space.derived("percentiles", lambda: {"first": np.quantile(sample_distances(space), [0.01])})
            threshold = stored["first"][0]
        is_far = context.to_history.least > np.float32(threshold)
        return context.listed.means(is_far & ~context.listed.found_in(_obvious(context)))


class Zhang(ListMetric):
    """The mean cosine similarity of listed and known items, Zhang et al. (2012), Eq. 9. Lower surprises more."""

    name = "zhang"
    higher_is_better = False

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.listed.means(context.similarity)


class Kaminskas(ListMetric):
    """The mean distance from a listed item to the nearest known one, Kaminskas & Bridge (2014), Eq. 10-11."""

    name = "kaminskas"

    def evaluate(self, context: MetricContext) -> np.ndarray:
        return context.listed.means(context.to_history.least)


def _npmi_gap(both: np.ndarray, first: np.ndarray, second: np.ndarray, users: int) -> np.ndarray:
    """1 - NPMI, so that the nearest item is the most associated."""
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(both * users / (first * second)) / np.log(users / both)
    return 1 - np.select([both == 0, both == users], [-1, 1], npmi)


class KaminskasNpmi(ListMetric):
    """The mean of each listed item's highest NPMI with a known one, Kaminskas & Bridge (2014), Eq. 10 and 12.

    NPMI = ln(p(i, j) / (p(i) p(j))) / -ln p(i, j) over users, and -1 if none rated both. Lower surprises more.
    """

    name = "kaminskas-npmi"
    higher_is_better = False

    def evaluate(self, context: MetricContext) -> np.ndarray:
        gaps = nearest_known(context.spaces.co_ratings(_npmi_gap), context.known, context.listed).least
        return context.listed.means(1 - gaps)
