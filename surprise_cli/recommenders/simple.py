"""PureSVD, and the two yardsticks."""

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.recommenders.base import Recommender, Scorer, Training, products
from surprise_cli.space.models import Svd


class PureSvd(Recommender):
    """score = r Q q', with Q from a truncated SVD of the ratings (Lima 2019, Eq. 33)."""

    name = "puresvd"
    code = "FP"

    rank: int = Field(100, ge=1, le=4096)

    def fit(self, training: Training) -> Scorer:
        factors, ratings = np.asarray(training.atlas.vectors(Svd(rank=self.rank))), training.ratings
        # Only the rows that are asked for: a slice of a large sparse matrix would copy it all first.
        return lambda users: products(
            ratings.known.take(users).matrix(len(factors), ratings.values[ratings.known.entries(users)])
            @ factors,
            factors,
        )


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
