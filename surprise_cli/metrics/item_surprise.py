"""The surprise of single items: against a history, and as a list is walked (Lima 2019, Eq. 11 and 35)."""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import lean_kernel, lesser
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.space.spaces import ItemRows, Space

CLOSED = np.float32(-1)  # In a row of surprises: an item that is known, or not on offer.


def catalogue_surprise(space: Space, known: Ragged) -> np.ndarray:
    """S(i) = min dist(i, j) over the known j, as users by items; known items are CLOSED."""
    surprise = np.full((len(known), space.size), np.inf, np.float32)
    space.lower_surprise(surprise, known)
    surprise[known.owners, known.values] = CLOSED
    return surprise


class Nearest(NamedTuple):
    """For each listed item, against some other items."""

    least: np.ndarray  # The distance to the nearest of them; infinite if there is none.
    nearest: np.ndarray  # That item, or -1.
    mean: np.ndarray  # The mean distance to all of them.


def nearest_known(space: Space, known: Ragged, listed: Ragged) -> Nearest:
    """Each listed item against its user's history, which is the same row of `known`. `least` is Eq. 11."""
    return _nearest(space, listed, known, only_earlier=False)


def nearest_earlier(space: Space, listed: Ragged) -> Nearest:
    """Each listed item against those above it in its list. `mean` is over the whole list, less the item itself."""
    return _nearest(space, listed, listed, only_earlier=True)


def _nearest(space: Space, listed: Ragged, others: Ragged, only_earlier: bool) -> Nearest:
    count = len(listed.values)
    least = np.empty(count, np.float32)
    nearest = np.empty(count, np.int32)
    totals = np.empty(count)

    def fill(batch: slice) -> None:
        part = listed.take(batch)
        met = others.take(batch)
        first = np.repeat(met.starts[:-1], part.lengths)
        last = np.repeat(met.starts[1:], part.lengths)
        searched = np.arange(len(part.values)) if only_earlier else last
        span = listed.span(batch)

        def visit(rows: ItemRows) -> None:
            _scan(*rows, met.values, first, searched, last, least[span], nearest[span], totals[span])

        space.visit_rows(part.values, met.values, visit)

    parallel_map(fill, space.batches(listed, others.starts[:-1]), "listed items")
    sizes = np.repeat(others.lengths - int(only_earlier), listed.lengths)
    return Nearest(least, nearest, totals / np.where(sizes > 0, sizes, np.nan))


@lean_kernel
def _scan(
    table: np.ndarray,
    entries: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    others: np.ndarray,
    first: np.ndarray,
    searched: np.ndarray,
    last: np.ndarray,
    least: np.ndarray,
    nearest: np.ndarray,
    totals: np.ndarray,
) -> None:
    """For each entry: the nearest of others[first:searched], and the sum of its distances to others[first:last]."""
    for e in range(len(entries)):
        entry = entries[e]
        row = rows[e]
        best = np.float32(np.inf)
        found = np.int64(-1)
        total = 0.0
        for n in range(np.uint64(first[entry]), np.uint64(searched[entry])):
            distance = table[row, columns[n]]
            total += distance
            found = np.int64(n) if distance < best else found
            best = lesser(best, distance)
        for n in range(np.uint64(searched[entry]), np.uint64(last[entry])):
            total += table[row, columns[n]]
        least[entry] = best
        nearest[entry] = others[found] if found >= 0 else -1
        totals[entry] = total
