"""Re-ranking towards each user's prime (Abbas & Niu 2019)."""

from collections.abc import Sequence

import numpy as np

from surprise_cli.core.memo import footprint
from surprise_cli.core.store import Arrays
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.base import Pools, RerankMethod
from surprise_cli.rerankers.batch import falling_scores
from surprise_cli.rerankers.candidates import Candidates
from surprise_cli.rerankers.curiosity.model import CuriosityModel, CuriositySettings
from surprise_cli.rerankers.curiosity.stimulus import Objective

_MILLION = 1_000_000


class ByCuriosity(RerankMethod, CuriositySettings):
    """Sorts by (1 - weight) base rank + weight rank of the distance to the user's prime."""

    name = "curiosity"
    default_weight = 0.03
    reads_space = False
    reads_scores = False
    reads_topics = True
    reads_times = True

    def model(self, training: Training) -> CuriosityModel:
        spaces = training.spaces
        key = spaces.identity, self, training.seed
        return spaces.models.get(
            key, lambda: CuriosityModel.of(spaces.dataset, self, training.seed, spaces.store), footprint
        )

    def prepare(self, training: Training) -> Arrays:
        return self.model(training).objective.arrays()

    def order(self, candidates: Candidates, weight: float, length: int) -> np.ndarray:
        """The model of a population of one."""
        assert candidates.times is not None, "a batch goes through `order_all`"
        by_time = np.argsort(candidates.times, kind="stable")
        history = Ragged.of(np.array([len(by_time)]), candidates.history[by_time])
        objective = Objective.from_arrays(candidates.state)
        model = CuriosityModel(objective, self.forgetting, history, candidates.times[by_time])
        listed = Ragged.of(np.array([len(candidates.items)]), candidates.items)
        gaps = model.gaps(Lists(np.zeros(1, int), listed))
        return _blended_order(listed, listed.ranks(gaps), weight)

    def order_all(self, batch: Pools, weights: Sequence[float]) -> list[np.ndarray]:
        pools = Lists(batch.lists.users, batch.lists.items).top(batch.pool)
        ranks = pools.items.ranks(self.model(batch.training).gaps(pools))
        places = pools.items.places
        is_kept = places < (batch.length or batch.pool)
        return [places[_blended_order(pools.items, ranks, weight)[is_kept]] for weight in weights]


def by_gaps(lists: Lists, gaps: np.ndarray, weight: float, pool: int) -> Lists:
    """The same for any gaps, such as those of a model that forgets nothing. Only the first `pool` items move."""
    ranks = lists.items.ranks(np.where(lists.items.places < pool, gaps, np.inf))
    return lists.reordered(_blended_order(lists.items, ranks, weight), falling_scores(lists.items))


def _blended_order(listed: Ragged, gap_ranks: np.ndarray, weight: float) -> np.ndarray:
    """Entries that sort each list by (1 - weight) base rank + weight rank of gap. Ties keep the base order."""
    share = np.int64(round(weight * _MILLION))  # In whole millionths, so that equal blends tie exactly.
    return listed.order(listed.places * (_MILLION - share) + gap_ranks * share)
