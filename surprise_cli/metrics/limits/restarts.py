"""A search for the least surprising sequence.

Greedy never pays one dear step to enter a tight cluster. So every promising item is tried as a
forced first step, then the best of them as a second, and so on while that helps.
"""

import numpy as np

from surprise_cli.core.kernels import kernel, lean_kernel
from surprise_cli.metrics.limits.ranking import nearest_open, smallest

_STEPS = 400_000  # Restarts times k squared.
_SHORTLIST = 96


@kernel
def search(
    surprise: np.ndarray, k: int, dearest_step: float, children: np.ndarray, distances: np.ndarray, pool_size: int
) -> np.ndarray:
    """The cheapest sequence found, followed by other items that the best restarts used."""
    size, best = len(surprise), np.empty(k, np.int32)
    keys, free = np.empty(size), np.empty(size, np.bool_)
    for i in range(size):
        free[i] = surprise[i] >= 0
        keys[i] = surprise[i] if free[i] else np.inf
    cheap, trial, cursors = smallest(keys, k), np.empty(k, np.int32), np.empty(k, np.int32)
    least = _complete(surprise, free, cheap, children, distances, best, cursors, np.int64(0), np.inf)

    # A start can only help if it brings some item nearer than the dearest step that greedy took.
    nearest, count = nearest_open(surprise, children, distances), 0
    for i in range(size):
        useful = nearest[i] < dearest_step
        keys[i] = surprise[i] + nearest[i] + distances[i, min(k, distances.shape[1] - 1) // 2] if useful else np.inf
        count += useful
    most = max(_STEPS // (k * k), 16)
    starts = smallest(keys, most) if count > most else np.flatnonzero(keys < np.inf).astype(np.int32)

    ceiling = least + dearest_step  # A start that falls just short may still combine with another.
    for forced in range(1, k):
        costs, before = np.empty(len(starts)), least
        for n in range(len(starts)):
            costs[n], trial[forced - 1] = np.inf, starts[n]
            if _is_new(trial, forced - 1):
                costs[n] = _complete(surprise, free, cheap, children, distances, trial, cursors, forced, ceiling)
                if costs[n] < least:
                    least = costs[n]
                    for step in range(k):
                        best[step] = trial[step]
        if forced == 1:
            shortlist = smallest(costs, min(_SHORTLIST, most // 2))
            for n in range(len(shortlist)):
                shortlist[n] = starts[shortlist[n]]
            starts = shortlist
        if least >= before:
            break
        trial[forced - 1] = best[forced - 1]

    pool, pooled, fresh = np.empty(max(pool_size, k), np.int32), 0, free.copy()
    for n in range(-1, len(starts)):
        if n >= 0:
            trial[0] = starts[n]
            _complete(surprise, free, cheap, children, distances, trial, cursors, np.int64(1), np.inf)
        for item in trial if n >= 0 else best:
            if fresh[item] and pooled < len(pool):
                pool[pooled], fresh[item] = item, False
                pooled += 1
    return pool[:pooled]


@lean_kernel
def _is_new(sequence: np.ndarray, place: int) -> bool:
    repeats = 0
    for step in range(place):
        repeats += sequence[step] == sequence[place]
    return repeats == 0


@lean_kernel
def _complete(
    surprise: np.ndarray,
    free: np.ndarray,
    cheap: np.ndarray,
    children: np.ndarray,
    distances: np.ndarray,
    sequence: np.ndarray,
    cursors: np.ndarray,
    forced: int,
    ceiling: float,
) -> float:
    """Keep the first `forced` items and go on greedily along the neighbour lists; give up at `ceiling`."""
    total, next_cheap, width, taken = 0.0, 0, children.shape[1], 0
    while taken < len(sequence) and total < ceiling:
        if taken >= forced:
            while not free[cheap[next_cheap]]:
                next_cheap += 1
            sequence[taken] = cheap[next_cheap]
        price = surprise[sequence[taken]]
        for earlier in range(taken if taken >= forced else 0):
            parent, a = sequence[earlier], cursors[earlier]
            while a < width and distances[parent, a] < price:
                if free[children[parent, a]]:
                    sequence[taken], price = children[parent, a], distances[parent, a]
                    break
                a += 1
            cursors[earlier] = a
        total += price
        free[sequence[taken]], cursors[taken] = False, 0
        taken += 1
    for step in range(taken):
        free[sequence[step]] = True
    return total if total < ceiling else np.inf
