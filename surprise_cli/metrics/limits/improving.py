"""Searches of a small pool, for sequences that a greedy rule would not assemble.

Throughout, `surprise` is the pool's, and table[j, i] = dist(i, j) within it.
"""

import numpy as np

from surprise_cli.core.kernels import regrouping_kernel
from surprise_cli.core.seeds import scramble
from surprise_cli.metrics.limits.ranking import smallest

_WIDTH = 32


@regrouping_kernel
def beam(surprise: np.ndarray, table: np.ndarray, k: int, level: float) -> np.ndarray:
    """A cheap sequence. Its beginnings are ranked by their total, less what they bring in under `level`."""
    pool, rate = len(surprise), np.float32(level)
    states, paths = surprise.copy().reshape(1, pool), np.empty((1, k), np.int32)
    totals, sets = np.zeros(1), np.zeros(1, np.uint64)
    for step in range(k):
        ranks, outlook = np.empty(len(states) * pool), min(1.0, (k - step - 1) / 2)
        for s in range(len(states)):
            state = states[s]
            for j in range(pool):
                bargains, row = np.float32(0), table[j]
                for i in range(pool if state[j] >= 0 else 0):
                    saving = rate - (row[i] if row[i] < state[i] else state[i])
                    bargains += saving if (saving > 0) & (state[i] >= 0) & (i != j) else np.float32(0)
                ranks[s * pool + j] = totals[s] + state[j] - outlook * bargains if state[j] >= 0 else np.inf
        new_states, new_paths = np.empty((_WIDTH, pool), np.float32), np.empty((_WIDTH, k), np.int32)
        new_totals, new_sets, kept = np.empty(_WIDTH), np.empty(_WIDTH, np.uint64), 0
        for choice in smallest(ranks, np.int64(3 * _WIDTH)):
            s, j = choice // pool, choice % pool
            new_sets[kept], repeats = sets[s] ^ scramble(np.uint64(j)), 0
            for earlier in range(kept):  # The same items in a worse order.
                repeats += new_sets[earlier] == new_sets[kept]
            if not repeats:
                for i in range(pool):
                    new_states[kept, i] = min(states[s, i], table[j, i])
                for earlier in range(step):
                    new_paths[kept, earlier] = paths[s, earlier]
                new_states[kept, j], new_paths[kept, step], new_totals[kept] = -1, j, totals[s] + states[s, j]
                kept += 1
                if kept == _WIDTH:
                    break
        states, paths, totals, sets = new_states[:kept], new_paths[:kept], new_totals[:kept], new_sets[:kept]
    return paths[0]


@regrouping_kernel
def polish(surprise: np.ndarray, table: np.ndarray, sequence: np.ndarray, sign: int) -> float:
    """Take one item out and put the best one in at the best place, while that helps.

    Lowers the total for sign 1 and raises it for -1. Returns the total.
    """
    k, pool, turned = len(sequence), len(surprise), table.T.copy()
    before, paid, lost = np.empty((k, pool), np.float32), np.empty(k, np.float32), np.empty(pool)
    out, idle, total = 0, 0, sign * np.inf
    while idle < k:
        for step in range(out, k - 1):
            sequence[step], sequence[step + 1] = sequence[step + 1], sequence[step]
        rest = 0.0
        for i in range(pool):
            before[0, i], lost[i] = surprise[i], 0.0
        for step in range(k - 1):
            paid[step] = before[step, sequence[step]]
            rest += paid[step]
            for i in range(pool):
                before[step + 1, i] = min(before[step, i], table[sequence[step], i])
        for step in range(k - 1):
            lost[sequence[step]] = np.nan  # Already in.
        best, item, place = total - sign * 1e-7 * (rest + 1e-30), sequence[k - 1], out
        idle += 1
        for step in range(k - 1, -1, -1):
            for i in range(pool if step < k - 1 else 0):
                lost[i] += max(paid[step] - turned[sequence[step], i], 0.0)
            for i in range(pool):
                if sign * (rest + before[step, i] - lost[i]) < sign * best:
                    total = best = rest + before[step, i] - lost[i]
                    item, place, idle = i, step, 0
        for step in range(k - 1, place, -1):
            sequence[step] = sequence[step - 1]
        sequence[place], out = item, (out + 1) % k
    return total
