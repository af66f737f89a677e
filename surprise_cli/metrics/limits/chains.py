"""A ceiling over the most surprise, for pools whose items all dull one another."""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.metrics.limits.ranking import smallest


@kernel
def chain_ceiling(surprise: np.ndarray, table: np.ndarray, outside: float, k: int, judges: int) -> float:
    """No k items hold more than this; those beyond the pool add at most `outside` each.

    Order the pool by how much each item dulls its first `judges` items; any order gives a true ceiling.
    In any sequence, an item pays no more than
    its distance to the most dulling item before it. Those *leaders* form a chain in that order, and
    the best chain is a longest path. The items between two leaders need only differ from each other.
    """
    pool = len(surprise)
    dulling = np.zeros(pool)
    for j in range(pool):
        for i in range(min(judges, pool)):
            dulling[j] -= min(surprise[i], table[j, i] if i != j else np.inf)
    order = smallest(dulling, pool)
    # best[n, t]: the most that t items can hold, the last leader being order[n].
    best, losses, highest = np.full((pool, k + 1), -np.inf), np.empty(pool), k * outside
    for n in range(pool):
        j, row = order[n], best[n]
        for t in range(1, k + 1):
            row[t] = surprise[j] + (t - 1) * outside
        for earlier in range(n):
            paid, before = min(surprise[j], table[order[earlier], j]), best[earlier]
            for t in range(2, k + 1):
                row[t] = max(row[t], before[t - 1] + paid)
            losses[earlier] = -max(outside, min(surprise[order[earlier]], table[j, order[earlier]]))
        followers = smallest(losses[:n], k)
        for t in range(k, 1, -1):
            added = 0.0
            for count in range(1, t):
                added += -losses[followers[count - 1]] if count <= len(followers) else outside
                row[t] = max(row[t], row[t - count] + added)
        highest = max(highest, row[k])
    return highest
