"""The most surprising sequence, and a proven ceiling over it, by branch and bound.

Only a pool of the most surprising items is searched. Any other item is allowed to add `outside`,
the surprise of the best of them, and to cost the rest nothing.
"""

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel, lesser
from surprise_cli.metrics.limits.primitives import Limit

# An item that is still open at some depth: what it would pay, and its place among the options one depth up.
_OPTION = np.dtype([("pays", np.float64), ("item", np.int32), ("earlier_place", np.int32)], align=True)
# A depth: what the steps above it paid, how many options it has, and how many of them have been tried.
_DEPTH = np.dtype([("total", np.float64), ("size", np.int64), ("tried", np.int64)], align=True)


def branch_and_bound(
    surprise: np.ndarray,
    table: np.ndarray,
    outside: float,
    k: int,
    symmetric: bool,
    limit: Limit,
    tolerance: float,
    budget: int,
) -> Limit:
    """The same limit, narrowed from both sides.

    `surprise` is the pool's, in falling order, and table[j, i] = dist(i, j) within it. The margin
    allowed over the best total is halved until it reaches `tolerance` or the `budget` of work is spent.
    """
    pool = len(surprise)
    nearest = np.where(np.eye(pool, dtype=bool), np.float32(np.inf), table).min(axis=0)
    options = np.empty((k + 1, pool), _OPTION)
    options["item"][0] = np.arange(pool)
    options["pays"][0] = surprise

    found, proven = limit
    margin = proven - found
    while proven - found > tolerance and margin > tolerance and budget > 0:
        margin = min(margin, proven - found) / 2
        if margin <= max(tolerance, 1e-4 * proven):
            margin = tolerance
        depths = np.zeros(k + 1, _DEPTH)
        found, highest_cut, budget = _explore(
            table, nearest, outside, symmetric, found, margin, budget, options, depths
        )
        if budget > 0:
            proven = min(proven, highest_cut)
    return Limit(found, max(found, proven))


@lean_kernel
def _explore(
    table: np.ndarray,
    nearest: np.ndarray,
    outside: float,
    symmetric: bool,
    found: float,
    margin: float,
    budget: int,
    options: np.ndarray,
    depths: np.ndarray,
) -> tuple[float, float, int]:
    """Depth first, cutting what cannot beat `found` by `margin`. Returns it, the highest cut, and the budget left.

    Each depth's options are in falling order of what they would pay.
    """
    k = len(depths) - 1
    depths[0].size = len(table)
    depth = 0
    highest_cut = 0.0
    while depth >= 0 and budget > 0:
        here = depths[depth]
        rest_outside = here.total + (k - depth) * outside
        place = here.tried
        if place == here.size:
            highest_cut = greater(highest_cut, rest_outside)
            depth -= 1
            continue
        here.tried += 1
        chosen = options[depth, place]

        if depth:
            # Two neighbours in a sequence are tried only in the better order; if equal, in the first.
            last_place = depths[depth - 1].tried - 1
            last = options[depth - 1, last_place]
            kept = last.pays + chosen.pays
            swapped = options[depth - 1, chosen.earlier_place].pays + lesser(last.pays, table[chosen.item, last.item])
            skip = chosen.earlier_place < last_place
            if not symmetric and swapped != kept:
                skip = swapped > kept
            if skip:
                continue

        # Under a symmetric distance, that rule means that no step pays more than the one before.
        cap = chosen.pays if symmetric else np.inf
        steps_left = k - depth - 1
        hope = here.total + chosen.pays
        counted = 0
        for other in range(here.size):
            if counted == steps_left:
                break
            option = options[depth, other]
            if other > place or (other < place and nearest[option.item] <= cap):
                hope += lesser(option.pays, cap)
                counted += 1
        hope += (steps_left - counted) * outside
        budget -= k
        if steps_left == 0:
            found = greater(found, hope)
        if hope <= found + margin:
            highest_cut = greater(highest_cut, greater(hope, rest_outside))
            depth -= 1  # Later options pay less still.
            continue

        size = 0
        for other in range(here.size):
            item = options[depth, other].item
            pays = lesser(options[depth, other].pays, table[chosen.item, item])
            if other == place or pays < outside or (other < place and nearest[item] > cap):
                continue
            slot = size
            while slot and options[depth + 1, slot - 1].pays < pays:
                options[depth + 1, slot] = options[depth + 1, slot - 1]
                slot -= 1
            option = options[depth + 1, slot]
            option.item = item
            option.pays = pays
            option.earlier_place = other
            budget -= 1 + size - slot
            size += 1
        depth += 1
        below = depths[depth]
        below.total = here.total + chosen.pays
        below.size = size
        below.tried = 0
    return found, highest_cut, budget
