"""The most surprising sequence, and a proven ceiling over it, by branch and bound.

Only a pool of the most surprising items is searched. Any other item is allowed to add `outside`,
the surprise of the best of them, and to cost the rest nothing.
"""

import numpy as np

from surprise_cli.core.kernels import kernel


@kernel
def ceiling(
    surprise: np.ndarray,
    table: np.ndarray,
    outside: float,
    k: int,
    symmetric: bool,
    found: float,
    bound: float,
    tolerance: float,
    budget: int,
) -> tuple[float, float]:
    """The best total found, from `found` up, and a total that none exceeds, from `bound` down.

    `surprise` is the pool's, in falling order, and table[j, i] = dist(i, j) within it. The margin
    allowed over the best total is halved until it reaches `tolerance` or the `budget` of work is spent.
    """
    nearest = np.full(len(surprise), np.inf)
    for j in range(len(surprise)):
        for i in range(len(surprise)):
            nearest[i] = min(nearest[i], table[j, i] if i != j else np.inf)
    margin = bound - found
    while bound - found > tolerance and margin > tolerance and budget > 0:
        margin = min(margin, bound - found) / 2
        margin = margin if margin > max(tolerance, 1e-4 * bound) else tolerance
        found, proven, budget = _explore(surprise, table, nearest, outside, k, symmetric, found, margin, budget)
        bound = min(bound, proven) if budget > 0 else bound
    return found, max(found, bound)


@kernel
def _explore(
    surprise: np.ndarray,
    table: np.ndarray,
    nearest: np.ndarray,
    outside: float,
    k: int,
    symmetric: bool,
    found: float,
    margin: float,
    budget: int,
) -> tuple[float, float, int]:
    """Depth first, cutting what cannot beat `found` by `margin`. Returns it, the highest cut, and the budget left."""
    pool = len(surprise)
    # For each depth: the items still open, most surprising first, and their places one depth up.
    items, before = np.empty((k + 1, pool), np.int32), np.empty((k + 1, pool), np.int32)
    values, total = np.empty((k + 1, pool)), np.zeros(k + 1)
    sizes, tried = np.zeros(k + 1, np.int64), np.zeros(k + 1, np.int64)
    for i in range(pool):
        items[0, i], values[0, i] = i, surprise[i]
    sizes[0], depth, proven = pool, 0, 0.0
    while depth >= 0 and budget > 0:
        place = tried[depth]
        if place == sizes[depth]:
            proven = max(proven, total[depth] + (k - depth) * outside)
            depth -= 1
            continue
        tried[depth] += 1
        item, paid = items[depth, place], values[depth, place]
        if depth:
            # Two neighbours in a sequence are tried only in the better order; if equal, in the first.
            last = tried[depth - 1] - 1
            kept = values[depth - 1, last] + paid
            swapped = values[depth - 1, before[depth, place]] + min(
                values[depth - 1, last], table[item, items[depth - 1, last]]
            )
            if (
                before[depth, place] < last
                if symmetric
                else (swapped > kept or (swapped == kept and before[depth, place] < last))
            ):
                continue
        # Under a symmetric distance, that rule means that no step pays more than the one before.
        cap, left = paid if symmetric else np.inf, k - depth - 1
        hope, counted = total[depth] + paid, 0
        for other in range(sizes[depth]):
            if counted == left:
                break
            if other > place or (other < place and nearest[items[depth, other]] <= cap):
                hope, counted = hope + min(values[depth, other], cap), counted + 1
        hope += (left - counted) * outside
        budget -= k
        if left == 0 or hope <= found + margin:
            found = max(found, hope) if left == 0 else found
            proven = max(proven, hope, total[depth] + (k - depth) * outside)
            depth -= 1  # Later items pay less still.
            continue
        size = 0
        for other in range(sizes[depth]):
            value = min(values[depth, other], table[item, items[depth, other]])
            if other == place or value < outside or (other < place and nearest[items[depth, other]] > cap):
                continue
            to = size
            while to and values[depth + 1, to - 1] < value:
                items[depth + 1, to], values[depth + 1, to] = (items[depth + 1, to - 1], values[depth + 1, to - 1])
                before[depth + 1, to] = before[depth + 1, to - 1]
                to -= 1
            items[depth + 1, to], values[depth + 1, to], before[depth + 1, to] = (items[depth, other], value, other)
            budget -= 1 + size - to
            size += 1
        depth += 1
        sizes[depth], tried[depth], total[depth] = size, 0, total[depth - 1] + paid
    return found, proven, budget
