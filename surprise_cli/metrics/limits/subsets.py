"""Exact limits of a small pool. An item's surprise depends only on the set before it, not on its order."""

import numpy as np

from surprise_cli.core.kernels import kernel


@kernel
def subset_limits(surprise: np.ndarray, table: np.ndarray, k: int) -> tuple[float, float]:
    """The least and the most that k items hold, in 2^n n steps. table[j, i] = dist(i, j)."""
    pool = len(surprise)
    after, sizes = np.empty((1 << pool, pool), np.float32), np.zeros(1 << pool, np.int8)
    lows, highs, least, most = np.zeros(1 << pool), np.zeros(1 << pool), np.inf, 0.0
    for i in range(pool):
        after[0, i] = surprise[i]
    for subset in range(1, 1 << pool):
        sizes[subset] = sizes[subset & (subset - 1)] + 1
        if sizes[subset] > k:
            continue
        low, high, last = np.inf, 0.0, 0
        for i in range(pool):
            if subset >> i & 1:
                rest, last = subset ^ (1 << i), i
                low, high = min(low, lows[rest] + after[rest, i]), max(high, highs[rest] + after[rest, i])
        for i in range(pool):
            after[subset, i] = min(after[subset ^ (1 << last), i], table[last, i])
        lows[subset], highs[subset] = low, high
        if sizes[subset] == k:
            least, most = min(least, low), max(most, high)
    return least, most
