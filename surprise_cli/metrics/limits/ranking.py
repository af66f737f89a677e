"""Small helpers shared by the searches."""

import numpy as np

from surprise_cli.core.kernels import kernel


@kernel
def smallest(keys: np.ndarray, count: int) -> np.ndarray:
    """Positions of up to `count` smallest finite keys, in rising order; ties go to the lower position."""
    best, held, worst = np.empty(count, np.int32), 0, np.inf if count else -np.inf
    for i in range(len(keys)):
        if keys[i] < worst:
            place = min(held, count - 1)
            held = place + 1
            while place and keys[best[place - 1]] > keys[i]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = i
            if held == count:
                worst = keys[best[count - 1]]
    return best[:held]


@kernel
def nearest_open(surprise: np.ndarray, items: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Each open item's distance to its nearest open neighbour, or at least a floor under it."""
    nearest = np.empty(len(surprise))
    for i in range(len(surprise)):
        nearest[i] = np.inf
        for a in range(items.shape[1] if surprise[i] >= 0 else 0):
            nearest[i] = distances[i, a]
            if surprise[items[i, a]] >= 0:
                break
    return nearest
