"""Lowering users' rows of surprise to the distances from items that they learn. Negative entries stay."""

import numpy as np

from surprise_cli.core.kernels import lean_kernel, lesser
from surprise_cli.core.simd import WIDTH, aligned, if_less, load, store
from surprise_cli.data.ragged import Ragged
from surprise_cli.space.pairwise import Overlaps

_STRIPE = 1024  # Columns at a time: many users then share rows that are still in the processor's cache.
_REREAD = 12  # Once the average row is read so often, it pays to copy each narrow strip of the table together.


def lower_by_rows(surprise: np.ndarray, table: np.ndarray, rows: Ragged, offset: int = 0) -> None:
    """Lower surprise[u, offset + i] to table[r, i] for each r in rows[u]."""
    # As integers the floats' bits order the same way, and their minima are quicker.
    arrays = surprise.view(np.int32), table.view(np.int32), rows.starts
    if len(rows.values) >= _REREAD * len(table) and table.shape[1] >= WIDTH:
        _lower_in_strips(*arrays, rows.values.view(np.uint32), offset, aligned(len(table), np.int32))
    else:
        stripe = table.shape[1] if len(rows.values) <= len(surprise) else _STRIPE
        _lower(*arrays, rows.values, offset, stripe)


def lower_by_overlaps(surprise: np.ndarray, overlaps: Overlaps, learnt: Ragged) -> None:
    """Lower surprise[u, i] to dist(i, j) for each j in learnt[u], working out only the pairs that share a feature."""
    for u in np.flatnonzero(learnt.lengths):
        np.minimum(surprise[u], np.float32(overlaps.farthest), out=surprise[u])
    owners = learnt.owners
    row_of = np.full(len(overlaps.counts), -1, np.int32)
    for known in overlaps.batches(np.unique(learnt.values)):
        row_of[known] = np.arange(len(known))
        _lower_some(surprise, *overlaps.rows(known, overlaps.counts[known].max()), owners, row_of[learnt.values])
        row_of[known] = -1


@lean_kernel
def _lower(
    surprise: np.ndarray, table: np.ndarray, starts: np.ndarray, rows: np.ndarray, offset: int, stripe: int
) -> None:
    width = table.shape[1]
    for left in range(0, width, stripe):
        columns = range(np.uint64(left), np.uint64(lesser(left + stripe, width)))
        for u in range(len(surprise)):
            last = starts[u + 1] - 1
            for n in range(starts[u], last + 1, 4):  # Four rows a pass; the last repeats to make them up.
                a = rows[n]
                b = rows[lesser(n + 1, last)]
                c = rows[lesser(n + 2, last)]
                d = rows[lesser(n + 3, last)]
                for i in columns:
                    least = lesser(lesser(table[a, i], table[b, i]), lesser(table[c, i], table[d, i]))
                    surprise[u, np.uint64(offset) + i] = lesser(surprise[u, np.uint64(offset) + i], least)


@lean_kernel
def _lower_in_strips(
    surprise: np.ndarray, table: np.ndarray, starts: np.ndarray, rows: np.ndarray, offset: int, strip: np.ndarray
) -> None:
    width = table.shape[1]
    for start in range(0, width, WIDTH):
        left = lesser(start, width - WIDTH)  # The last strip overlaps the one before.
        for row in range(len(table)):
            store(strip, row, 0, load(table, row, left))
        for u in range(len(surprise)):
            least = load(surprise, u, offset + left)
            for n in range(np.uint64(starts[u]), np.uint64(starts[u + 1])):
                distances = load(strip, rows[n], 0)
                least = if_less(distances, least, distances, least)
            store(surprise, u, offset + left, least)


@lean_kernel
def _lower_some(
    surprise: np.ndarray, items: np.ndarray, distances: np.ndarray, users: np.ndarray, rows: np.ndarray
) -> None:
    for e in range(len(users)):
        if rows[e] >= 0:
            least = surprise[users[e]]
            for n in range(items.shape[1]):
                least[items[rows[e], n]] = lesser(least[items[rows[e], n]], distances[rows[e], n])
