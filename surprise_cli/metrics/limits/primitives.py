"""Steps that several of the searches share."""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import lean_kernel, lesser

# Work stops once a limit is proven to within this share of the range, or its budget of steps is spent.
TOLERANCE = 0.002
# Up to here, searches whose cost grows as k squared or faster pay their way.
LONGEST_SHORT_LIST = 16
_MOST_INSERTED = 128


class Limit(NamedTuple):
    found: float  # Some sequence does at least this well.
    proven: float  # None goes beyond this.


def smallest(keys: np.ndarray, count: int) -> np.ndarray:
    """Positions of up to `count` smallest finite float32 keys, in rising order; ties go to the lower position."""
    if count > _MOST_INSERTED:
        return _smallest_by_sorting(keys, count)
    best = np.empty(count, np.int32)
    return best[: _insert_smallest(keys, best)]


def _smallest_by_sorting(keys: np.ndarray, count: int) -> np.ndarray:
    last = np.partition(keys, count - 1)[count - 1] if count < len(keys) else np.inf
    below = np.flatnonzero(keys < last)
    tied = np.flatnonzero(keys == last) if last < np.inf else below[:0]
    # A key's bits above its position: one sort of integers orders both. Those of negative floats run backwards.
    bits = keys[below].view(np.int32).astype(np.int64)
    packed = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) << 32 | below
    packed.sort()
    return np.concatenate([packed, tied[: count - len(below)]]).astype(np.int32)


@lean_kernel
def _insert_smallest(keys: np.ndarray, best: np.ndarray) -> int:
    count = len(best)
    held = 0
    worst = np.inf if count else -np.inf
    for i in range(len(keys)):
        if keys[i] < worst:
            place = lesser(held, count - 1)
            held = place + 1
            while place and keys[best[place - 1]] > keys[i]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = i
            if held == count:
                worst = keys[best[count - 1]]
    return held
