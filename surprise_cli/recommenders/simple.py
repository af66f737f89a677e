"""PureSVD, and the two yardsticks."""

import logging

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.recommenders.base import Recommender, Scorer, Training, products
from surprise_cli.space.models import Svd

log = logging.getLogger(__name__)


class PureSvd(Recommender):
    """score = r Q q', with Q from a truncated SVD of the ratings (Lima 2019, Eq. 33)."""

    name = "puresvd"
    code = "FP"

    rank: int = Field(100, ge=1, le=4096)

    def fit(self, training: Training) -> Scorer:
        factors, ratings = np.asarray(training.spaces.vectors(Svd(rank=self.rank))), training.ratings
        matrix = ratings.matrix()
        if factors.shape[1] < self.rank or self.rank >= min(matrix.shape):
            # The product would return the ratings plus rounding noise, and the noise would order the lists.
            log.warning(
                "puresvd: rank %d rebuilds these ratings exactly, so all unknown items tie. Use a lower `rank`.",
                self.rank,
            )
            return lambda users: matrix[users].toarray()
        return lambda users: products(matrix[users] @ factors, factors)


class Popular(Recommender):
    """The most rated items that the user does not know."""

    name = "popular"

    def fit(self, training: Training) -> Scorer:
        counts = training.ratings.popularity.astype(np.float32)
        return lambda users: np.broadcast_to(counts, (len(users), len(counts)))


class Random(Recommender):
    """Unknown items in a random order, fixed by the seed and the user's id."""

    name = "random"

    def fit(self, training: Training) -> Scorer:
        seeds = draws(training.ratings.users.hashes, training.seed, "random lists")
        return lambda users: _noise(seeds[users], training.ratings.items.hashes)


@kernel
def _noise(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    out = np.empty((len(users), len(items)), np.float32)
    for u in range(len(users)):
        row, seed = out[u], users[u]
        for i in range(len(items)):
            # Small values win, where floats lie closest together and ties are rarest.
            row[i] = np.float32(np.int64(scramble(seed ^ items[i]) >> np.uint64(1))) * np.float32(-(2.0**-63))
    return out
