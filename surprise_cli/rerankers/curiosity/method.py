"""Re-ranking towards each user's prime (Abbas & Niu 2019)."""

from functools import partial

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.data.lists import Lists
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.base import AtWeight, Method, in_order
from surprise_cli.rerankers.curiosity.model import CuriosityModel, CuriositySettings


class ByCuriosity(Method, CuriositySettings):
    """Sorts by (1 - weight) base rank + weight rank of the distance to the user's prime."""

    name = "curiosity"
    reads_space = False

    def model(self, training: Training) -> CuriosityModel:
        return CuriosityModel.of(training.spaces.dataset, self, training.seed, training.spaces.store)

    def prepare(self, training: Training, candidates: Lists) -> AtWeight:
        return partial(by_gaps, candidates, self.model(training).gaps(candidates), pool=self.pool)


def by_gaps(lists: Lists, gaps: np.ndarray, weight: float, pool: int = defaults.POOL) -> Lists:
    """Sort each list's first `pool` items by (1 - weight) base rank + weight rank of gap. Ties keep the base order."""
    places = lists.items.places
    ranks = lists.items.ranks(gaps if places.max(initial=0) < pool else np.where(places < pool, gaps, np.inf))
    # In whole millionths, so that equal blends tie exactly.
    share = np.int64(round(weight * 1e6))
    return in_order(lists, lists.items.order(places * (1_000_000 - share) + ranks * share))
