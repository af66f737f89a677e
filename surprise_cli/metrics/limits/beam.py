"""A beam search of a small pool, for a cheap sequence that takes in several clusters.

`surprise` is the pool's, and table[j, i] = dist(i, j) within it. A *state* is the pool's surprise after some steps,
negative for the items that they took.
"""

import numpy as np

from surprise_cli.core.kernels import lean_kernel, lean_regrouping_kernel, lesser
from surprise_cli.core.seeds import scramble
from surprise_cli.metrics.limits.primitives import smallest

_WIDTH = 32
_TAKEN = -np.finfo(np.float32).tiny  # Negative, yet nothing in a sum.


def beam_search(surprise: np.ndarray, table: np.ndarray, k: int, level: float) -> np.ndarray:
    """A cheap sequence. Its beginnings are ranked by their total, and by how far they bring others under `level`."""
    pool = len(surprise)
    item_hashes = scramble(np.arange(pool, dtype=np.uint64))
    # The beam after each step: its states, their totals, a hash of each one's items, and the choice that made it.
    states = np.empty((k + 1, _WIDTH, pool), np.float32)
    totals = np.zeros((k + 1, _WIDTH))
    hashes = np.zeros((k + 1, _WIDTH), np.uint64)
    origins = np.empty((k + 1, _WIDTH), np.int32)
    states[0, 0] = surprise
    kept = 1
    capped = np.minimum(table, np.float32(level))
    for step in range(k):
        outlook = min(1.0, (k - step - 1) / 2)
        ranks = np.empty(kept * pool, np.float32)
        _rank_choices(states[step, :kept], totals[step], capped, outlook, ranks)
        kept = _advance(smallest(ranks, 3 * _WIDTH), step, table, item_hashes, states, totals, hashes, origins)

    sequence = np.empty(k, np.int32)
    state = 0
    for step in range(k, 0, -1):
        state, sequence[step - 1] = divmod(int(origins[step, state]), pool)
    return sequence


@lean_regrouping_kernel
def _rank_choices(
    states: np.ndarray, totals: np.ndarray, capped: np.ndarray, outlook: float, ranks: np.ndarray
) -> None:
    """Choice s * pool + j is to take item j in state s."""
    pool = len(capped)
    for s in range(len(states)):
        for j in range(pool):
            left = np.float32(0)
            for i in range(pool):
                left += lesser(states[s, i], capped[j, i])
            ranks[s * pool + j] = totals[s] + states[s, j] + outlook * left if states[s, j] >= 0 else np.inf


@lean_kernel
def _advance(
    choices: np.ndarray,
    step: int,
    table: np.ndarray,
    item_hashes: np.ndarray,
    states: np.ndarray,
    totals: np.ndarray,
    hashes: np.ndarray,
    origins: np.ndarray,
) -> int:
    """Fill the beam after `step` from the best choices, and return its size."""
    pool = len(table)
    after = step + 1
    kept = 0
    for n in range(len(choices)):
        s = choices[n] // pool
        j = choices[n] % pool
        hashed = hashes[step, s] ^ item_hashes[j]
        is_repeat = False  # The same items in a worse order.
        for earlier in range(kept):
            is_repeat |= hashes[after, earlier] == hashed
        if kept < _WIDTH and not is_repeat:
            for i in range(pool):
                states[after, kept, i] = lesser(states[step, s, i], table[j, i])
            states[after, kept, j] = _TAKEN
            totals[after, kept] = totals[step, s] + states[step, s, j]
            hashes[after, kept] = hashed
            origins[after, kept] = choices[n]
            kept += 1
    return kept
