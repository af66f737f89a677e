"""Item-kNN (Lima 2019, Eq. 34), in its three variants."""

from typing import Any

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import lean_kernel, lesser, subroutine
from surprise_cli.core.simd import WIDTH, aligned, count_if_less, every, if_less, load, store
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.recommenders.base import Recommender, Scorer, Training
from surprise_cli.space.distances import Cosine
from surprise_cli.space.models import Svd
from surprise_cli.space.spec import SpaceSpec

_RADIX_BITS = 11
_COUNTED_AT_ONCE = 64  # A count is capped after so many, which keeps it within a byte.


class Knn(Recommender):
    """Item-kNN on the config's model and distance.

    score(i) = mean(i) + sum(s (r - mean(j))) / sum(s) over the user's `neighbours` rated items j nearest
    to i. s is the similarity times n / (n + shrinkage), where n + 1 users rated both. The user's bias
    cancels. An item whose weights sum to 0 ranks last.
    """

    name = "knn"
    code = "N3"
    if_tied = "It predicts ratings, and these have no values to predict. On implicit feedback, use item-knn or ease."

    neighbours: int = Field(50, ge=1, le=30_000)
    shrinkage: float = Field(100, ge=0)

    def resolved(self, measured: SpaceSpec) -> tuple[Recommender, SpaceSpec | None]:
        return Knn(neighbours=self.neighbours, shrinkage=self.shrinkage), self._reads(measured)

    def _reads(self, measured: SpaceSpec) -> SpaceSpec:
        return measured

    def fit(self, training: Training) -> Scorer:
        ratings = training.ratings
        space = training.space
        co_ratings = training.spaces.co_ratings()
        bounded = bool(training.spec and training.spec.distance.bounded)
        means = np.bincount(ratings.known.values, ratings.values, space.size) / np.maximum(ratings.popularity, 1)

        def score(users: np.ndarray) -> np.ndarray:
            known = ratings.known.take(users)
            residuals = (ratings.values[ratings.known.entries(users)] - means[known.values]).astype(np.float32)
            is_rated = np.bincount(known.values, minlength=space.size) > 0
            rated = np.flatnonzero(is_rated)
            histories = Ragged(known.starts, (np.cumsum(is_rated) - 1).astype(np.uint32)[known.values])
            scores = np.empty((len(users), space.size), np.float32)

            def fill(part: slice) -> None:
                candidates = np.arange(part.start, part.stop)
                distances = space.rows(candidates, reverse=True)
                counts = co_ratings.rows(candidates)
                if len(rated) < space.size:
                    distances = distances.take(rated, axis=1)
                    counts = counts.take(rated, axis=1)
                ranks = _nearness_ranks(distances)
                weights = _weights(distances, counts, bounded, self.shrinkage)
                scores[:, part] = _interpolated(ranks, weights, histories, residuals, self.neighbours, means[part])

            parallel_map(fill, blocks(space.size, WIDTH), f"kNN in {space.label}")
            return scores

        return score


class KnnSvd(Knn):
    """Item-kNN on model `svd`, with the config's distance."""

    name = "knn-svd"
    code = "N1"

    def _reads(self, measured: SpaceSpec) -> SpaceSpec:
        return SpaceSpec(Svd(), measured.distance)


class KnnCosine(Knn):
    """Item-kNN on the config's model, with the cosine distance."""

    name = "knn-cosine"
    code = "N2"

    def _reads(self, measured: SpaceSpec) -> SpaceSpec:
        return SpaceSpec(measured.model, Cosine())


def _nearness_ranks(distances: np.ndarray) -> np.ndarray:
    """From candidates by rated items: each rated item's rank for each candidate, as rated items by lanes."""
    rated = distances.shape[1]
    ranks = aligned(rated, np.int32)
    order = np.empty((2, rated), np.uint32)
    _radix_ranks(distances.view(np.uint32), np.empty(2**_RADIX_BITS, np.uint32), order, ranks)
    return ranks


@lean_kernel
def _radix_ranks(bits: np.ndarray, places: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    """Three passes sort a row by its floats' bits. Each is stable, so ties go to the lower id."""
    rated = bits.shape[1]
    mask = np.uint32(len(places) - 1)
    for c in range(len(bits)):
        for item in range(rated):
            order[0, item] = item
        for digit in range(3):
            shift = np.uint32(digit * _RADIX_BITS)
            for value in range(len(places)):
                places[value] = 0
            for item in range(rated):
                places[bits[c, item] >> shift & mask] += 1
            total = 0
            for value in range(len(places)):
                places[value], total = total, total + places[value]
            for n in range(rated):
                item = order[digit % 2, n]
                value = bits[c, item] >> shift & mask
                order[1 - digit % 2, places[value]] = item
                places[value] += 1
        for n in range(rated):
            ranks[order[1, n], c] = n


def _weights(distances: np.ndarray, counts: np.ndarray, bounded: bool, shrinkage: float) -> np.ndarray:
    """From candidates by rated items: the shrunk similarities, as rated items by lanes."""
    similarities = 1 - distances if bounded else 1 / (1 + distances)
    support = np.maximum(counts - 1, 0)
    weights = aligned(distances.shape[1], np.float32)
    weights[:, : len(distances)] = (similarities * support / (support + np.float32(max(shrinkage, 1e-30)))).T
    return weights


def _interpolated(
    ranks: np.ndarray, weights: np.ndarray, histories: Ragged, residuals: np.ndarray, neighbours: int, means: np.ndarray
) -> np.ndarray:
    """Eq. 34 for one lane of candidates each, as users by candidates.

    A rank is split into two digits, which are bytes if they can be: twice as many then fit a register.
    """
    bits = (len(ranks).bit_length() + 1) // 2
    dtype = np.int8 if bits <= 7 and neighbours + 1 + _COUNTED_AT_ONCE <= 127 else np.int16
    high, low, digits = (aligned(len(ranks), dtype) for _ in range(3))
    high[:] = ranks >> bits
    low[:] = ranks & (1 << bits) - 1
    totals, weighted = np.empty((2, len(histories), WIDTH), np.float32)
    by_user = histories.starts, histories.values, residuals
    _sum_nearest(high, low, bits, weights, *by_user, neighbours, digits, totals, weighted)
    totals = totals[:, : len(means)]
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(totals > 0, means + weighted[:, : len(means)] / totals, -np.inf)


@lean_kernel
def _sum_nearest(
    high: np.ndarray,
    low: np.ndarray,
    bits: int,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    neighbours: int,
    digits: np.ndarray,
    totals: np.ndarray,
    weighted: np.ndarray,
) -> None:
    """For each user: find the rank that cuts off their neighbours, a digit at a time, and sum below it."""
    digit = high.dtype.type
    taken = every(digit(-1))
    left_out = every(digit((1 << bits) - 1))
    nothing = every(np.float32(0))
    for u in range(len(totals)):
        first = np.uint64(starts[u])
        count = starts[u + 1] - starts[u]
        history = range(np.uint64(count))
        cut = every(digit(0))
        if count > neighbours:
            for n in history:
                store(digits, n, 0, load(high, rows[first + n], 0))
            cut = _cut(digits, count, neighbours, bits)
            for n in history:  # The low digit decides only among those whose high digit is the cut's.
                own = load(digits, n, 0)
                if_not_below = if_less(cut, own, left_out, load(low, rows[first + n], 0))
                store(digits, n, 0, if_less(own, cut, taken, if_not_below))
            cut = _cut(digits, count, neighbours, bits)
        else:
            for n in history:
                store(digits, n, 0, taken)

        total = weighted_total = nothing
        for n in history:
            weight = if_less(load(digits, n, 0), cut, load(weights, rows[first + n], 0), nothing)
            total = total + weight
            weighted_total = weighted_total + weight * every(residuals[first + n])
        store(totals, u, 0, total)
        store(weighted, u, 0, weighted_total)


@subroutine
def _cut(digits: np.ndarray, count: int, most: int, bits: int) -> Any:
    """Lane by lane, by bisection: the greatest digit that has no more than `most` of `digits[:count]` below it."""
    digit = digits.dtype.type
    too_many = every(digit(most + 1))
    cut = every(digit(0))
    for bit in range(bits - 1, -1, -1):
        trial = cut + every(digit(1 << bit))
        below = every(digit(0))
        for start in range(0, count, _COUNTED_AT_ONCE):
            for n in range(start, lesser(start + _COUNTED_AT_ONCE, count)):
                below = count_if_less(below, load(digits, n, 0), trial)
            below = if_less(below, too_many, below, too_many)
        cut = if_less(below, too_many, trial, cut)
    return cut
