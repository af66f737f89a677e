"""The least and the most surprise that k unknown items can hold (Lima 2019, Eq. 45-46)."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from surprise_cli.core.components import Component
from surprise_cli.core.families import Family
from surprise_cli.metrics.limits.closing import EXACT_WITHIN, close_least, close_most
from surprise_cli.metrics.limits.greedy import greedy_steps
from surprise_cli.metrics.limits.search import LONGEST_SEARCHED, Limit, Search
from surprise_cli.metrics.limits.subsets import subset_limits
from surprise_cli.space.neighbours import neighbours
from surprise_cli.space.spaces import Space


class Range(NamedTuple):
    """For each user: floor <= true minimum <= least, and most <= true maximum <= ceiling."""

    least: np.ndarray
    floor: np.ndarray
    most: np.ndarray
    ceiling: np.ndarray
    greedy_least: np.ndarray
    greedy_most: np.ndarray

    @property
    def exact(self) -> np.ndarray:
        return np.maximum(self.least - self.floor, self.ceiling - self.most) <= EXACT_WITHIN * self.most


class Limits(Component):
    certified: ClassVar[bool] = True

    def prepare(self, space: Space) -> None:
        """Do, on all threads, the work that every user shares."""

    def find(self, space: Space, surprise: np.ndarray, lengths: np.ndarray) -> Range:
        """From each user's row of item surprises. No length may exceed the user's open items."""
        raise NotImplementedError


class Greedy(Limits):
    """The dissertation's estimates (Eq. 48-49). The minimum can be several times too high."""

    name = "greedy"
    certified = False

    def find(self, space: Space, surprise: np.ndarray, lengths: np.ndarray) -> Range:
        least, most = (steps.sum(axis=1) for steps in greedy_steps(space, surprise, lengths))
        return Range(least, np.zeros(len(least)), most, np.full(len(most), np.inf), least, most)


class Tight(Limits):
    """A search that is never worse than greedy, with proven bounds on the other side."""

    name = "tight"
    small_pool: ClassVar[int] = 12

    def prepare(self, space: Space) -> None:
        neighbours(space)

    def find(self, space: Space, surprise: np.ndarray, lengths: np.ndarray) -> Range:
        low_steps, high_steps = greedy_steps(space, surprise, lengths)
        greedy_least, greedy_most = low_steps.sum(axis=1), high_steps.sum(axis=1)
        limits, search = np.zeros((4, len(lengths))), None
        for u, (row, k) in enumerate(zip(surprise, lengths.tolist(), strict=True)):
            if k and np.count_nonzero(row >= 0) <= self.small_pool:
                pool = np.flatnonzero(row >= 0)
                limits[:, u] = np.repeat(subset_limits(row[pool], space.among(pool), k), 2)
            elif k:
                search = search or Search(space, int(lengths.max()))
                least, most = self._search(search, row, low_steps[u, :k], high_steps[u, :k])
                limits[:, u] = *least, *most
        # Sums taken in another order may differ from greedy's in the last digit.
        lows, highs = np.minimum(limits[:2], greedy_least), np.maximum(limits[2:], greedy_most)
        return Range(lows[0], lows[1], highs[0], highs[1], greedy_least, greedy_most)

    def _search(self, search: Search, surprise: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Limit, Limit]:
        least = search.least(surprise, low, high.sum())
        return least, search.most(surprise, high, least.found)


class Exact(Tight):
    """The true limits, where they can be proven within `seconds` for a user; else as tight."""

    name = "exact"
    small_pool = 17

    seconds: float = Field(2, gt=0, le=86_400)

    def _search(self, search: Search, surprise: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Limit, Limit]:
        k, base = len(low), np.zeros(len(surprise))
        least = search.least(surprise, low, high.sum(), base)
        most = close_most(search, surprise, k, search.most(surprise, high, least.found), self.seconds / 4)
        if least.found - least.proven > EXACT_WITHIN * most.found and k <= LONGEST_SEARCHED:
            least = close_least(search, surprise, k, least, base, self.seconds * 3 / 4)
        return least, most


LIMITS: Family[Limits] = Family("limits", Limits, Tight, Greedy, Exact)
