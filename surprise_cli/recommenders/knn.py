"""Item-kNN (Lima 2019, Eq. 34), in its three variants."""

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.core.simd import WIDTH, aligned, every, if_less, load, store
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.recommenders.base import Recommender, Scorer, Training
from surprise_cli.space.distances import Cosine
from surprise_cli.space.models import Svd
from surprise_cli.space.spec import SpaceSpec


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
        ratings, space, together = training.ratings, training.space, training.spaces.co_ratings()
        bounded = bool(training.spec and training.spec.distance.bounded)
        means = np.bincount(ratings.known.values, ratings.values, space.size) / np.maximum(ratings.popularity, 1)

        def score(users: np.ndarray) -> np.ndarray:
            known = ratings.known.take(users)
            residuals = (ratings.values[ratings.known.entries(users)] - means[known.values]).astype(np.float32)
            is_rated = np.bincount(known.values, minlength=space.size) > 0
            rated, rows = np.flatnonzero(is_rated), (np.cumsum(is_rated, dtype=np.int32) - 1)[known.values]
            whole = np.int16 if len(rated) < 2**15 - 1 else np.int32
            out = np.empty((len(users), space.size), np.float32)

            def fill(part: slice) -> None:
                items = np.arange(part.start, part.stop)
                distances, counts = space.rows(items, reverse=True), together.rows(items)
                ranks, weights = aligned(len(rated), whole), aligned(len(rated), np.float32)
                order = _sort_keys(distances.view(np.int32), rated)
                order.sort(axis=1)
                _lay_out(order, distances, counts, rated, bounded, self.shrinkage, ranks, weights)
                _interpolate(
                    ranks, weights, known.starts, rows, residuals, self.neighbours, means[part], out, part.start
                )

            parallel_map(fill, blocks(space.size, WIDTH), f"kNN in {space.label}")
            return out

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


@kernel
def _sort_keys(bits: np.ndarray, rated: np.ndarray) -> np.ndarray:
    """A distance's bits above its item's place, so that ties go to the lower id."""
    keys = np.empty((len(bits), len(rated)), np.int64)
    for c in range(len(bits)):
        for j in range(len(rated)):
            keys[c, j] = (np.int64(bits[c, np.uint64(rated[j])]) << 32) | j
    return keys


@kernel
def _lay_out(
    order: np.ndarray,
    distances: np.ndarray,
    counts: np.ndarray,
    rated: np.ndarray,
    bounded: bool,
    shrinkage: float,
    ranks: np.ndarray,
    weights: np.ndarray,
) -> None:
    """For each rated item, a row of its nearness rank and its weight for each of the tile's candidates."""
    one, damping = np.float32(1), np.float32(max(shrinkage, 1e-30))
    for c in range(len(order)):
        for place in range(len(rated)):
            ranks[np.uint32(order[c, place]), c] = place
        for j in range(len(rated)):
            distance, support = (
                distances[c, np.uint64(rated[j])],
                max(counts[c, np.uint64(rated[j])] - one, np.float32(0)),
            )
            weights[j, c] = (one - distance if bounded else one / (one + distance)) * support / (support + damping)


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
    """All candidates of the tile at once: bisect for the rank that cuts off the neighbours, then sum below it."""
    whole, sums, bits = (ranks.dtype.type, np.empty((2, WIDTH), np.float32), int(np.log2(max(len(ranks), 1))) + 1)
    none, one, nothing = every(whole(0)), every(whole(1)), every(np.float32(0))
    for u in range(len(out)):
        first, last, cut = starts[u], starts[u + 1], every(whole(len(ranks)))
        if last - first > neighbours:
            cut = none
            for bit in range(bits - 1, -1, -1):
                trial, even, odd = cut + every(whole(1 << bit)), none, none
                for n in range(first, last - 1, 2):  # Two counts, so that neither waits for the other.
                    even = if_less(load(ranks, rows[np.uint64(n)], 0), trial, even + one, even)
                    odd = if_less(load(ranks, rows[np.uint64(n + 1)], 0), trial, odd + one, odd)
                if (last - first) % 2:
                    even = if_less(load(ranks, rows[last - 1], 0), trial, even + one, even)
                cut = if_less(even + odd, every(whole(neighbours + 1)), trial, cut)
        total, weighted = nothing, nothing
        for n in range(np.uint64(first), np.uint64(last)):
            weight = if_less(load(ranks, rows[n], 0), cut, load(weights, rows[n], 0), nothing)
            total, weighted = total + weight, weighted + weight * every(residuals[n])
        store(sums, 0, 0, total)
        store(sums, 1, 0, weighted)
        scores = out[u, offset:]
        for c in range(len(means)):
            scores[c] = means[c] + sums[1, c] / sums[0, c] if sums[0, c] > 0 else -np.inf
