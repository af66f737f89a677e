"""A search for the least surprising sequence, for short lists.

Greedy never pays one dear step to enter a tight cluster. So every promising item is tried as a
forced first step, then the best of them as a second, and so on while that helps.
"""

import numpy as np

from surprise_cli.core.kernels import lean_kernel
from surprise_cli.metrics.limits.primitives import smallest
from surprise_cli.space.graph import Graph

_STEPS = 400_000  # Restarts times k squared.
_SHORTLIST = 96


def restart_pool(
    surprise: np.ndarray, promise: np.ndarray, k: int, dearest_step: float, children: Graph, size: int
) -> np.ndarray:
    """The cheapest sequence found, followed by other items that the best restarts used: up to `size` in all.

    `surprise` is infinite for closed items. Those of least `promise` are tried first, and infinite ones never.
    """
    is_free = surprise < np.inf
    cheap = smallest(surprise, k)
    cursors = np.empty(k, np.int32)

    def complete(prefix: np.ndarray, starts: np.ndarray, ceiling: float) -> tuple[np.ndarray, np.ndarray]:
        sequences = np.empty((len(starts), k), np.int32)
        sequences[:, : len(prefix)] = prefix
        sequences[:, len(prefix)] = starts
        costs = np.empty(len(starts), np.float32)
        _complete(surprise, is_free, cheap, *children, sequences, len(prefix) + 1, ceiling, cursors, costs)
        return sequences, costs

    sequences, costs = complete(cheap[:0], cheap[:1], np.inf)
    best = sequences[0]
    least = float(costs[0])
    ceiling = least + dearest_step  # A start that falls just short may still combine with another.

    most_starts = max(_STEPS // k**2, 16)
    starts = np.flatnonzero(promise < np.inf)
    if len(starts) > most_starts:
        starts = smallest(promise, most_starts)
    sequences, costs = complete(best[:0], starts, ceiling)
    shortlist = sequences[smallest(costs, min(_SHORTLIST, most_starts // 2))]

    for forced in range(1, k):
        if costs.min(initial=np.inf) >= least:
            break
        best = sequences[costs.argmin()]
        least = float(costs.min())
        sequences, costs = complete(best[:forced], shortlist[:, 0], ceiling)

    distinct = dict.fromkeys(best.tolist() + shortlist.ravel().tolist())
    return np.array(list(distinct)[:size], np.int32)


@lean_kernel
def _complete(
    surprise: np.ndarray,
    is_free: np.ndarray,
    cheap: np.ndarray,
    children: np.ndarray,
    distances: np.ndarray,
    sequences: np.ndarray,
    forced: int,
    ceiling: float,
    cursors: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Keep the first `forced` items of each sequence, and go on greedily along the neighbour lists.

    One that reaches `ceiling`, or that repeats a forced item, costs infinity.
    """
    k = sequences.shape[1]
    width = children.shape[1]
    for n in range(len(sequences)):
        total = 0.0
        next_cheap = 0
        taken = 0
        while taken < k and total < ceiling:
            if taken < forced:
                item = sequences[n, taken]
                price = surprise[item] if is_free[item] else np.float32(np.inf)
            else:
                while not is_free[cheap[next_cheap]]:
                    next_cheap += 1
                item = cheap[next_cheap]
                price = surprise[item]
                for earlier in range(taken):
                    parent = sequences[n, earlier]
                    arc = cursors[earlier]
                    while arc < width and distances[parent, arc] < price:
                        if is_free[children[parent, arc]]:
                            item = children[parent, arc]
                            price = distances[parent, arc]
                            break
                        arc += 1
                    cursors[earlier] = arc
            total += np.float64(price)
            sequences[n, taken] = item
            is_free[item] = False
            cursors[taken] = 0
            taken += 1
        for step in range(taken):
            is_free[sequences[n, step]] = True
        costs[n] = total if total < ceiling else np.inf
