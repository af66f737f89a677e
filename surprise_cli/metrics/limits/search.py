"""Tight limits for one user: the best sequences that can be found, and proof of how far off they can be."""

from typing import NamedTuple

import numpy as np

from surprise_cli.metrics.limits import branching, moats, restarts
from surprise_cli.metrics.limits.chains import chain_ceiling
from surprise_cli.metrics.limits.improving import beam, polish
from surprise_cli.metrics.limits.ranking import nearest_open, smallest
from surprise_cli.space.neighbours import neighbours
from surprise_cli.space.spaces import Space

LONGEST_SEARCHED = 256
_LONGEST_BEAM = 32
# Work stops once a limit is proven to within this share of the range, or its budget of steps is spent.
_TOLERANCE = 0.002
_MOAT_STEPS, _BRANCH_STEPS = 1_500_000, 120_000


class Limit(NamedTuple):
    found: float  # Some sequence holds this.
    proven: float  # None goes beyond this.


class Search:
    """Holds working memory: one for each thread."""

    def __init__(self, space: Space, longest: int) -> None:
        self.space = space
        self.parents, self.children = neighbours(space)
        self.moats = moats.workspace(space.size, min(longest, LONGEST_SEARCHED))

    def cheapest(self, surprise: np.ndarray) -> np.ndarray:
        """The least that each item can ever pay; infinite if it is closed."""
        return np.where(surprise >= 0, np.minimum(surprise, nearest_open(surprise, *self.parents)), np.inf)

    def least(
        self, surprise: np.ndarray, greedy_steps: np.ndarray, most: float, base: np.ndarray | None = None
    ) -> Limit:
        k, found = len(greedy_steps), greedy_steps.sum()
        if found == 0 or k == 1 or (self.space.symmetric and k == np.count_nonzero(surprise >= 0)):
            return Limit(found, found)  # Over all the items, greedy is Prim's algorithm.
        if k > LONGEST_SEARCHED:
            return Limit(found, min(found, np.sort(self.cheapest(surprise))[:k].sum()))
        pool = restarts.search(surprise, k, greedy_steps.max(), *self.children, max(64, 2 * k))
        alone, table = surprise[pool], self.space.among(pool)
        found = min(found, polish(alone, table, np.arange(k, dtype=np.int32), 1))
        if k <= _LONGEST_BEAM and alone[0] < found / 2:  # One dear entry to one cluster leaves nothing to assemble.
            found = min(found, polish(alone, table, beam(alone, table, k, found / k), 1))
        dearest, tolerance = max(float(alone[0]), found / k), _TOLERANCE * (most - found)
        base = np.empty(0) if base is None else base
        proven = moats.floor(surprise, k, *self.parents, found, dearest, tolerance, _MOAT_STEPS, self.moats, base)
        return Limit(found, min(found, proven))

    def most(self, surprise: np.ndarray, greedy_steps: np.ndarray, least: float) -> Limit:
        k, found = len(greedy_steps), greedy_steps.sum()
        if k > LONGEST_SEARCHED:
            return Limit(found, max(found, np.sort(surprise)[-k:].sum(dtype=float)))
        return self.branch(surprise, k, found, max(64, 2 * k), _TOLERANCE * (found - least), _BRANCH_STEPS)

    def branch(self, surprise: np.ndarray, k: int, found: float, size: int, tolerance: float, steps: int) -> Limit:
        """Search the `size` most surprising items."""
        pool = smallest(np.negative(surprise, dtype=float), size + 1)
        pool = pool[surprise[pool] >= 0]
        pool, outside = pool[:size], float(surprise[pool[size]]) if len(pool) > size else 0.0
        alone = surprise[pool]
        proven = alone[:k].sum(dtype=float)
        if proven - found <= tolerance / 4:
            return Limit(found, max(found, proven))
        table = self.space.among(pool)
        found = max(found, polish(alone, table, np.arange(k - 1, -1, -1, dtype=np.int32), -1))
        for judges in (size, k, k // 2):
            if proven - found > 4 * tolerance:
                proven = min(proven, chain_ceiling(alone, table, outside, k, judges))
        return Limit(
            *branching.ceiling(alone, table, outside, k, self.space.symmetric, found, proven, tolerance, steps)
        )
