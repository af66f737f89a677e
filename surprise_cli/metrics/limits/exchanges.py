"""Improving a sequence by exchanges of one item, within a small pool."""

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel, lesser

LOWER = 1
RAISE = -1
_STEPS = 2_000_000  # Exchanges tried, times k, times the pool.


def exchange(surprise: np.ndarray, table: np.ndarray, sequence: np.ndarray, sign: int) -> float:
    """Take one item out and put the best one in at the best place, while that helps. Returns the total.

    `surprise` is the pool's, table[j, i] = dist(i, j) within it, and `sign` is LOWER or RAISE.
    """
    k = len(sequence)
    pool = len(surprise)
    before = np.empty((k, pool), np.float32)
    before[0] = surprise
    tries = max(_STEPS // (k * pool), 1)
    return _exchange(table, table.T.copy(), sequence.astype(np.int32), sign, tries, before, np.empty(pool))


@lean_kernel
def _exchange(
    table: np.ndarray,
    transposed: np.ndarray,
    sequence: np.ndarray,
    sign: int,
    tries: int,
    before: np.ndarray,
    dulling: np.ndarray,
) -> float:
    """before[step, i] is what item i would pay at that step, and dulling[i] what it would cost the later steps."""
    k, pool = before.shape
    last = k - 1
    total = sign * np.inf
    idle = 0
    for attempt in range(tries):
        out = attempt % k
        item = sequence[out]
        for step in range(out, last):
            sequence[step] = sequence[step + 1]

        rest = 0.0
        for i in range(pool):
            dulling[i] = 0.0
        for step in range(last):
            taken = sequence[step]
            rest += before[step, taken]
            dulling[taken] = np.nan  # It is already in, and NaN loses every comparison.
            for i in range(pool):
                before[step + 1, i] = lesser(before[step, i], table[taken, i])

        to_beat = total - sign * 1e-7 * (rest + 1e-30)
        place = out
        idle += 1
        for step in range(last, -1, -1):
            if step < last:
                taken = sequence[step]
                paid = before[step, taken]
                for i in range(pool):
                    dulling[i] += greater(paid - transposed[taken, i], np.float32(0))
            for i in range(pool):
                changed = rest + before[step, i] - dulling[i]
                if sign * changed < sign * to_beat:
                    total = to_beat = changed
                    item = i
                    place = step
                    idle = 0

        for step in range(last, place, -1):
            sequence[step] = sequence[step - 1]
        sequence[place] = item
        if idle == k:
            break
    return total
