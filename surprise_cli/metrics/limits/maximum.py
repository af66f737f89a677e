"""The tight maximum for one user: the most surprising sequence that can be found, and a proven ceiling over it."""

import math

import numpy as np

from surprise_cli.metrics.limits.branching import branch_and_bound
from surprise_cli.metrics.limits.ceiling import chain_ceiling
from surprise_cli.metrics.limits.cliques import clique_caps
from surprise_cli.metrics.limits.exchanges import RAISE, exchange
from surprise_cli.metrics.limits.primitives import LONGEST_SHORT_LIST, TOLERANCE, Limit, smallest
from surprise_cli.space.spaces import Space

LARGEST_POOL = 1024
_SEARCHED_POOL = 64
_BRANCH_STEPS = 120_000


def tight_maximum(space: Space, row: np.ndarray, greedy_steps: np.ndarray, least: float) -> Limit:
    """From a user's row of item surprises, negative where closed, and what each step of greedy paid.

    `least` is about the minimum, against which the gap is judged.
    """
    k = len(greedy_steps)
    greedy = greedy_steps.sum()
    tolerance = TOLERANCE * (greedy - least)
    size = clique_pool(space.size, k)
    if k > LONGEST_SHORT_LIST:
        return _bound_by_cliques(space, row, greedy_steps, size, tolerance)
    limit = search_pool(space, row, k, greedy, _SEARCHED_POOL, tolerance, _BRANCH_STEPS)
    # In a large catalogue, a gap that is left is mostly due to the items outside that pool.
    if size >= 4 * _SEARCHED_POOL and limit.proven - limit.found > 2 * tolerance:
        proven = min(limit.proven, _bound_by_cliques(space, row, greedy_steps, size, tolerance).proven)
        limit = Limit(limit.found, max(limit.found, proven))
    return limit


def clique_pool(size: int, k: int) -> int:
    """How many of so many items to sort into cliques: their table should cost a fraction of greedy's 2k rows."""
    return min(max(2 * k, math.isqrt(k * size // 4)), LARGEST_POOL)


def _bound_by_cliques(space: Space, row: np.ndarray, greedy_steps: np.ndarray, size: int, tolerance: float) -> Limit:
    k = len(greedy_steps)
    found = greedy_steps.sum()
    ranked = _most_surprising(row, size + k)
    caps = row[ranked]
    proven = caps[:k].sum(dtype=float)
    if proven - found <= tolerance / 4:
        return Limit(found, max(found, proven))

    # An item that offers less than greedy's last step will not be among the highest caps.
    size = min(size, max(int(np.count_nonzero(caps > greedy_steps[-1])), k))
    alone = caps[:size]
    table = space.among(ranked[:size])
    if not space.symmetric:  # Otherwise exchanges all but never improve on greedy.
        if k <= size:
            found = max(found, exchange(alone, table, np.arange(k)[::-1], RAISE))
        table = np.maximum(table, table.T)
    last_step = caps[size:].max(initial=greedy_steps[-1])
    caps[:size] = clique_caps(alone, table, last_step)
    return Limit(found, max(found, np.sort(caps)[-k:].sum(dtype=float)))


def search_pool(space: Space, row: np.ndarray, k: int, found: float, size: int, tolerance: float, steps: int) -> Limit:
    """Search the `size` most surprising items, for at most so many steps of branch and bound."""
    ranked = _most_surprising(row, size + 1)
    pool = ranked[:size]
    outside = float(row[ranked[size]]) if len(ranked) > size else 0.0
    alone = row[pool]
    proven = alone[:k].sum(dtype=float)
    if proven - found <= tolerance / 4:
        return Limit(found, max(found, proven))
    table = space.among(pool)
    found = max(found, exchange(alone, table, np.arange(k)[::-1], RAISE))
    for judges in (size, k, k // 2):
        if proven - found > 4 * tolerance:
            proven = min(proven, chain_ceiling(alone, table, outside, k, judges))
    return branch_and_bound(alone, table, outside, k, space.symmetric, Limit(found, proven), tolerance, steps)


def _most_surprising(row: np.ndarray, count: int) -> np.ndarray:
    ranked = smallest(-row, count)
    return ranked[row[ranked] >= 0]
