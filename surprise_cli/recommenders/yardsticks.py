"""The algorithms that know nothing of a user's taste, against which others are read."""

import numpy as np

from surprise_cli.core.kernels import lean_kernel
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.recommenders.base import Recommender, Scorer, Training


class Popular(Recommender):
    """The most rated items that the user does not know."""

    name = "popular"

    def fit(self, training: Training) -> Scorer:
        counts = training.ratings.popularity.astype(np.float32)
        return lambda users: np.broadcast_to(counts, (len(users), len(counts)))


class Obscure(Recommender):
    """The least rated items that the user does not know."""

    name = "obscure"

    def fit(self, training: Training) -> Scorer:
        counts = -training.ratings.popularity.astype(np.float32)
        return lambda users: np.broadcast_to(counts, (len(users), len(counts)))


class Random(Recommender):
    """Unknown items in a random order, fixed by the seed and the user's id."""

    name = "random"

    def fit(self, training: Training) -> Scorer:
        seeds = draws(training.ratings.users.hashes, training.seed, "random lists")
        hashes = training.ratings.items.hashes

        def score(users: np.ndarray) -> np.ndarray:
            scores = np.empty((len(users), len(hashes)), np.float32)
            _fill_with_noise(seeds[users], hashes, scores)
            return scores

        return score


YARDSTICKS = (Popular(), Random())


@lean_kernel
def _fill_with_noise(users: np.ndarray, items: np.ndarray, out: np.ndarray) -> None:
    for u in range(len(users)):
        seed = users[u]
        for i in range(len(items)):
            # Small values win, where floats lie closest together and ties are rarest.
            out[u, i] = np.float32(np.int64(scramble(seed ^ items[i]) >> np.uint64(1))) * np.float32(-(2.0**-63))
