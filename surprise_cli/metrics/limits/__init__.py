"""The least and the most surprise that k unknown items can hold (Lima 2019, Eq. 45-46)."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from surprise_cli.core.components import Component
from surprise_cli.core.families import Family
from surprise_cli.core.memo import Lazy
from surprise_cli.core.threads import progress
from surprise_cli.metrics.limits.exact import EXACT_WITHIN, exact_maximum, exact_minimum
from surprise_cli.metrics.limits.greedy import greedy_steps
from surprise_cli.metrics.limits.maximum import clique_pool, tight_maximum
from surprise_cli.metrics.limits.minimum import Arcs, MinimumSearch
from surprise_cli.metrics.limits.primitives import Limit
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

    def working_bytes(self, size: int, k: int) -> int:
        """About the most that one thread needs beside its users' rows, among so many items and for lists of k."""
        return 0

    def find(self, space: Space, surprise: np.ndarray, lengths: np.ndarray) -> Range:
        """From each user's row of item surprises. No length may exceed the user's open items."""
        raise NotImplementedError


class ListLimits(NamedTuple):
    """The limits for each of some lists."""

    method: Limits
    range: Range
    lengths: np.ndarray  # That they are for: each list's own, cut to the items on offer.


class Greedy(Limits):
    """The dissertation's estimates (Eq. 48-49). The minimum can be several times too high."""

    name = "greedy"
    certified = False

    def find(self, space: Space, surprise: np.ndarray, lengths: np.ndarray) -> Range:
        low_steps, high_steps = greedy_steps(space, surprise, lengths)
        least = low_steps.sum(axis=1)
        most = high_steps.sum(axis=1)
        return Range(least, np.zeros(len(least)), most, np.full(len(most), np.inf), least, most)


class Tight(Limits):
    """A search that is never worse than greedy, with proven bounds on the other side."""

    name = "tight"
    small_pool: ClassVar[int] = 12

    def prepare(self, space: Space) -> None:
        neighbours(space)

    def working_bytes(self, size: int, k: int) -> int:
        # Some rows of the catalogue; the moats; and a pool's table, with the indices that gather it.
        return 64 * size + 2 * 10**6 + 16 * clique_pool(size, k) ** 2

    def find(self, space: Space, surprise: np.ndarray, lengths: np.ndarray) -> Range:
        low_steps, high_steps = greedy_steps(space, surprise, lengths)
        arcs = Lazy(lambda: Arcs(space))
        minima = np.zeros((len(lengths), 2))
        maxima = np.zeros((len(lengths), 2))
        for u in progress(np.flatnonzero(lengths), "searches"):
            k = lengths[u]
            minima[u], maxima[u] = self._for_one(space, arcs, surprise[u], low_steps[u, :k], high_steps[u, :k])
        greedy_least = low_steps.sum(axis=1)
        greedy_most = high_steps.sum(axis=1)
        # Sums taken in another order may differ from greedy's in the last digit.
        least, floor = np.minimum(minima.T, greedy_least)
        most, ceiling = np.maximum(maxima.T, greedy_most)
        return Range(least, floor, most, ceiling, greedy_least, greedy_most)

    def _for_one(
        self, space: Space, arcs: Lazy[Arcs], row: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[Limit, Limit]:
        """`low` and `high` are what greedy's steps paid towards each limit."""
        if np.count_nonzero(row >= 0) > self.small_pool:
            return self._search(MinimumSearch(arcs.get(), row, low), row, high)
        pool = np.flatnonzero(row >= 0)
        least, most = subset_limits(row[pool], space.among(pool), len(low))
        return Limit(least, least), Limit(most, most)

    def _search(self, search: MinimumSearch, row: np.ndarray, high: np.ndarray) -> tuple[Limit, Limit]:
        least = search.run(high.sum())
        return least, tight_maximum(search.space, row, high, least.found)


class Exact(Tight):
    """The true limits, where they can be proven within `seconds` for a user; else as tight."""

    name = "exact"
    small_pool = 17

    seconds: float = Field(2, gt=0, le=86_400)

    def _search(self, search: MinimumSearch, row: np.ndarray, high: np.ndarray) -> tuple[Limit, Limit]:
        least, most = super()._search(search, row, high)
        most = exact_maximum(search.space, row, search.k, most, self.seconds / 4)
        if least.found - least.proven > EXACT_WITHIN * most.found:
            least = exact_minimum(search, least, self.seconds * 3 / 4)
        return least, most


LIMITS: Family[Limits] = Family("limits", Limits, Tight, Greedy, Exact)
