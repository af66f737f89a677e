"""Item-kNN (Lima 2019, Eq. 34), in its three variants."""

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import greater, kernel, lean_kernel
from surprise_cli.core.simd import WIDTH, aligned, count_if_less, every, if_less, load, store
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.recommenders.base import Recommender, Scorer, Training
from surprise_cli.space.distances import Cosine
from surprise_cli.space.models import Svd
from surprise_cli.space.spec import SpaceSpec

_RADIX_BITS = 11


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
            rows = (np.cumsum(is_rated) - 1).astype(np.uint32)[known.values]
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
                _interpolate(
                    ranks, weights, known.starts, rows, residuals, self.neighbours, means[part], scores, part.start
                )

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
    ranks = aligned(rated, np.int16 if rated < 2**15 - 1 else np.int32)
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


@kernel
def _interpolate(
    ranks: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    neighbours: int,
    means: np.ndarray,
    out: np.ndarray,
    offset: int,
) -> None:
    """A lane for each candidate: bisect for the rank that cuts off the user's neighbours, then sum below it."""
    rank = ranks.dtype.type
    bits = int(np.log2(greater(len(ranks), 1))) + 1
    sums = np.empty((2, WIDTH), np.float32)
    nothing = every(np.float32(0))
    for u in range(len(out)):
        history = range(np.uint64(starts[u]), np.uint64(starts[u + 1]))
        cut = every(rank(len(ranks)))
        if starts[u + 1] - starts[u] > neighbours:
            cut = every(rank(0))
            for bit in range(bits - 1, -1, -1):
                trial = cut + every(rank(1 << bit))
                below = every(rank(0))
                for n in history:
                    below = count_if_less(below, load(ranks, rows[n], 0), trial)
                cut = if_less(below, every(rank(neighbours + 1)), trial, cut)

        total = weighted = nothing
        for n in history:
            weight = if_less(load(ranks, rows[n], 0), cut, load(weights, rows[n], 0), nothing)
            total = total + weight
            weighted = weighted + weight * every(residuals[n])
        store(sums, 0, 0, total)
        store(sums, 1, 0, weighted)
        scores = out[u, offset:]
        for c in range(len(means)):
            scores[c] = means[c] + sums[1, c] / sums[0, c] if sums[0, c] > 0 else -np.inf
