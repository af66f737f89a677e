"""The tight minimum for one user: the cheapest sequence that can be found, and a proven floor under it."""

import numpy as np

from surprise_cli.core.kernels import lean_kernel
from surprise_cli.metrics.limits.beam import beam_search
from surprise_cli.metrics.limits.exchanges import LOWER, exchange
from surprise_cli.metrics.limits.floor import Moats
from surprise_cli.metrics.limits.primitives import LONGEST_SHORT_LIST, TOLERANCE, Limit
from surprise_cli.metrics.limits.restarts import restart_pool
from surprise_cli.metrics.limits.subtrees import cheapest_subtrees, spanning_forest
from surprise_cli.space.graph import Graph
from surprise_cli.space.neighbours import neighbours
from surprise_cli.space.spaces import Space

_POOL = 64
_MOAT_STEPS = 1_500_000
_LEVELS = 11
_FIRST_STRIDE = 0.3


class MinimumSearch:
    """For one user, from their row of item surprises, negative where closed, and what each step of greedy paid."""

    def __init__(self, arcs: Arcs, row: np.ndarray, greedy_steps: np.ndarray) -> None:
        self.space = arcs.space
        self.k = len(greedy_steps)
        self.surprise = np.where(row >= 0, row, np.float32(np.inf))
        self._arcs = arcs
        self._greedy_steps = greedy_steps
        self._nearest_parent = _nearest_open(self.surprise, arcs.parents, arcs.first_parents)
        self.cheapest = np.minimum(self.surprise, self._nearest_parent)  # The least that each item can ever pay.
        self._moats = Moats(self.surprise, self.cheapest, arcs.parents, self.k)
        self._floor = 0.0
        self._best_level = 0.0

    def run(self, most: float) -> Limit:
        """`most` is about the maximum, against which the gap is judged."""
        greedy = self._greedy_steps.sum()
        is_prim = self.space.symmetric and self.k == np.count_nonzero(self.surprise < np.inf)
        if greedy == 0 or self.k == 1 or is_prim:
            return Limit(greedy, greedy)

        is_short = self.k <= LONGEST_SHORT_LIST
        found, dear_step = self._search_by_restarts() if is_short else self._search_by_subtrees()
        enough = found - TOLERANCE * (most - found)
        self._grow_to(0.0)
        if is_short:
            self._search_levels(found / self.k, max(dear_step, found / self.k), enough)
        elif self._floor < enough:
            self._grow_to(dear_step)
        return Limit(found, min(found, self._floor))

    def bases(self) -> np.ndarray:
        """After `run`: a sequence in which item i pays d holds at least bases[i] + d."""
        self._moats.floor(self._best_level, self._moats.work + _MOAT_STEPS)
        return self._moats.bases()

    def _search_by_restarts(self) -> tuple[float, float]:
        """The least total found, and the first step of the best restart."""
        k = self.k
        arcs = self._arcs
        dearest_step = self._greedy_steps.max()
        nearest_child = self._nearest_parent
        if not self.space.symmetric:
            nearest_child = _nearest_open(self.surprise, arcs.children, arcs.first_children)
        promise = self.surprise + nearest_child + arcs.middle_children(k)
        # A start can only help if it brings some item nearer than the dearest step that greedy took.
        promise[nearest_child >= dearest_step] = np.inf
        pool = restart_pool(self.surprise, promise, k, dearest_step, arcs.children, _POOL)

        alone = self.surprise[pool]
        table = self.space.among(pool)
        found = min(self._greedy_steps.sum(), exchange(alone, table, np.arange(k), LOWER))
        if alone[0] < found / 2:  # One dear entry to one cluster leaves nothing to assemble.
            found = min(found, exchange(alone, table, beam_search(alone, table, k, found / k), LOWER))
        return found, float(alone[0])

    def _search_by_subtrees(self) -> tuple[float, float]:
        """The least total found, and the going price of one more item."""
        totals = cheapest_subtrees(spanning_forest(self.space), self.surprise, self.k)
        totals[1:] = np.minimum(totals[1:], self._greedy_steps.cumsum())
        # The steepest way up to the total, over enough steps that one dear entry does not decide it.
        shorter = np.arange(self.k - max(self.k // 8, 1) + 1)
        slopes = (totals[-1] - totals[shorter]) / (self.k - shorter)
        return totals[-1], slopes.max()

    def _grow_to(self, level: float) -> float:
        """Any level gives a true floor. Returns this one's, and keeps the highest."""
        floor = self._moats.floor(level, _MOAT_STEPS)
        if floor > self._floor:
            self._floor = floor
            self._best_level = level
        return floor

    def _search_levels(self, mean_step: float, dearest_step: float, enough: float) -> None:
        """Try the mean step, a stride towards the dearest, and then ever shorter strides either side of the best."""
        best_share = 0.0
        best_floor = -np.inf
        for trial in range(_LEVELS):
            if self._floor >= enough or (trial and self._moats.work > _MOAT_STEPS / 4):
                break
            if trial < 2:
                share = trial * _FIRST_STRIDE
            else:
                share = best_share - (-1) ** trial * _FIRST_STRIDE / 2 ** (trial // 2)
            if share < 0:
                share *= mean_step / dearest_step  # So that the level stays above 0.
            floor = self._grow_to(mean_step + share * (dearest_step - mean_step))
            if floor > best_floor:
                best_floor = floor
                best_share = share


class Arcs:
    """A space's neighbour lists, with copies of the columns that every search reads from end to end."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.parents, self.children = neighbours(space)
        self.first_parents = _column(self.parents, 0)
        self.first_children = self.first_parents if space.symmetric else _column(self.children, 0)
        self._middles: dict[int, np.ndarray] = {}

    def middle_children(self, k: int) -> np.ndarray:
        """About the mean step of a list of k that starts from each item."""
        if k not in self._middles:
            self._middles[k] = _column(self.children, min(k, self.children.width - 1) // 2).distances
        return self._middles[k]


def _column(graph: Graph, number: int) -> Graph:
    return Graph(graph.items[:, number].copy(), graph.distances[:, number].copy())


def _nearest_open(surprise: np.ndarray, graph: Graph, first: Graph) -> np.ndarray:
    """Each open item's distance to its nearest open neighbour, or at least a floor under it."""
    nearest = first.distances.copy()
    _pass_closed(surprise, first.items, graph.items, graph.distances, nearest)
    return nearest


@lean_kernel
def _pass_closed(
    surprise: np.ndarray, first: np.ndarray, items: np.ndarray, distances: np.ndarray, nearest: np.ndarray
) -> None:
    for i in range(len(surprise)):
        if surprise[i] == np.inf:
            nearest[i] = np.inf
        elif surprise[first[i]] == np.inf:
            for arc in range(items.shape[1]):
                nearest[i] = distances[i, arc]
                if surprise[items[i, arc]] < np.inf:
                    break
