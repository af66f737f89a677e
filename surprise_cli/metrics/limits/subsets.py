"""Exact limits of a small pool. An item's surprise depends only on the set before it, not on its order."""

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel, lesser


def subset_limits(surprise: np.ndarray, table: np.ndarray, k: int) -> tuple[float, float]:
    """The least and the most that k items hold, in 2^n n steps. table[j, i] = dist(i, j)."""
    subsets = 1 << len(surprise)
    sizes = np.bitwise_count(np.arange(subsets))
    after = np.empty((subsets, len(surprise)), np.float32)
    after[0] = surprise
    least = np.zeros(subsets)
    most = np.zeros(subsets)
    _fill_subsets(table, np.flatnonzero(sizes <= k)[1:], after, least, most)
    return float(least[sizes == k].min()), float(most[sizes == k].max())


@lean_kernel
def _fill_subsets(
    table: np.ndarray, subsets: np.ndarray, after: np.ndarray, least: np.ndarray, most: np.ndarray
) -> None:
    """A subset is a mask of bits, and after[subset, i] is item i's surprise once it is known."""
    for subset in subsets:
        least[subset] = np.inf
        last = 0
        for i in range(len(table)):
            if subset >> i & 1:
                last = i
                rest = subset ^ (1 << i)
                least[subset] = lesser(least[subset], least[rest] + after[rest, i])
                most[subset] = greater(most[subset], most[rest] + after[rest, i])
        for i in range(len(table)):
            after[subset, i] = lesser(after[subset ^ (1 << last), i], table[last, i])
