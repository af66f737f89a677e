"""Cosine distances in the `audience` space, from a short list of each item's nearest neighbours.

Comparing two audiences takes as long as they are large, which is too long for a request. But surprise is a distance
to the *nearest* known item, so far distances seldom matter. Each item keeps its nearest neighbours, and every other
item counts as lying at its *horizon*: the distance of the first neighbour that it does not keep.
"""

import numpy as np

from surprise_cli.core.kernels import kernel, lean_kernel
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import offsets
from surprise_cli.data.ratings import Ratings
from surprise_cli.rerankers.distances.table import DistanceSource, DistanceTable, filled_table
from surprise_cli.space.distances import Cosine

NEIGHBOURS = 64
# In a large catalogue only the most chosen items keep so many, which bounds the memory.
_MOST_CHOSEN = 50_000
_TAIL_NEIGHBOURS = 16
_UNRELATED = 0.5  # The distance between items that nobody chose together.
_ITEMS_AT_ONCE = 1024
_EMPTY = -1


class NeighbourDistances(DistanceSource):
    """Holds each item's neighbours, their distances and its horizon, and nothing about any user."""

    kind = "neighbours"

    @classmethod
    def of(cls, ratings: Ratings, shrink: float, wanted: np.ndarray | None = None) -> NeighbourDistances:
        """With `wanted`, only those items can be candidates."""
        size = len(ratings.items)
        widths = np.full(size, _TAIL_NEIGHBOURS)
        widths[np.argsort(-ratings.popularity, kind="stable")[:_MOST_CHOSEN]] = NEIGHBOURS
        if wanted is not None:
            widths[np.bincount(wanted, minlength=size) == 0] = 0
        starts = offsets(widths)
        neighbours = np.empty(starts[-1], np.int32)
        distances = np.empty(starts[-1], np.float32)
        horizons = np.empty(size, np.float32)
        choosers = ratings.matrix(binary=True).tocsc()
        by_item = choosers.indptr.astype(np.int64), choosers.indices.astype(np.int32)
        by_user = ratings.known.starts, ratings.known.values
        scales = 1 / np.sqrt(ratings.popularity + shrink)

        def fill(items: slice) -> None:
            _find(items.start, items.stop, *by_item, *by_user, scales, starts, neighbours, distances, horizons)

        parallel_map(fill, blocks(size, _ITEMS_AT_ONCE), "neighbours for re-ranking")
        return cls(Cosine(), {"starts": starts, "neighbours": neighbours, "distances": distances, "horizons": horizons})

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        kept = self.arrays
        values = _look_up(kept["starts"], kept["neighbours"], kept["distances"], kept["horizons"], history, items)
        return filled_table(values)


@kernel
def _find(
    first: int,
    last: int,
    chooser_starts: np.ndarray,
    choosers: np.ndarray,
    known_starts: np.ndarray,
    known: np.ndarray,
    scales: np.ndarray,
    starts: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    horizons: np.ndarray,
) -> None:
    """Fill the rows of a range of items. Only items that share a user are visited, never the whole catalogue."""
    together = np.zeros(len(scales), np.int32)
    met = np.empty(len(scales) + 1, np.int32)
    for item in range(first, last):
        width = starts[item + 1] - starts[item]
        horizons[item] = _UNRELATED
        if width == 0:
            continue
        count = 0
        for user in choosers[chooser_starts[item] : chooser_starts[item + 1]]:
            for other in known[known_starts[user] : known_starts[user + 1]]:
                met[count] = other
                count += together[other] == 0
                together[other] += 1
        found = np.empty(count, np.float32)
        for n in range(count):
            cosine = 1.0 if met[n] == item else together[met[n]] * scales[item] * scales[met[n]]
            found[n] = max(1 - cosine, 0) / 2
            together[met[n]] = 0
        if count > width:
            horizons[item] = np.partition(found, width)[width]

        # The item is its own nearest neighbour, and pads a row that is not full.
        neighbours[starts[item] : starts[item + 1]] = item
        distances[starts[item] : starts[item + 1]] = 0
        entry = starts[item]
        for n in range(count):
            if found[n] < horizons[item]:
                neighbours[entry] = met[n]
                distances[entry] = found[n]
                entry += 1


@kernel
def _look_up(
    starts: np.ndarray,
    neighbours: np.ndarray,
    distances: np.ndarray,
    horizons: np.ndarray,
    history: np.ndarray,
    items: np.ndarray,
) -> np.ndarray:
    """The table for one list: each candidate's horizon, but for the rows of its neighbours."""
    involved = np.concatenate((history, items))
    rows = len(involved)
    values = np.empty((rows + 1, len(items)), np.float32)  # The spare row takes the neighbours that are not involved.
    own_horizons = horizons[items]
    for row in range(rows):
        for column in range(len(items)):
            values[row, column] = own_horizons[column]

    slot_items, slot_rows = _hashed(involved)
    entries, entry_starts = _likely_entries(starts[items], starts[items + 1], neighbours, slot_items)
    found = distances[entries]
    for column in range(len(items)):
        for n in range(entry_starts[column], entry_starts[column + 1]):
            values[slot_rows[_slot_of(neighbours[entries[n]], slot_items)], column] = found[n]
    for row in range(rows):
        first_row = slot_rows[_slot_of(involved[row], slot_items)]
        if first_row != row:  # A candidate that is known, or listed twice.
            for column in range(len(items)):
                values[row, column] = values[first_row, column]
    return values[:rows]


@kernel
def _hashed(involved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash table from items to their first rows, with most of its slots empty. Those name the spare row."""
    slots = 1024
    while slots < 16 * len(involved):
        slots *= 2
    slot_items = np.full(slots, _EMPTY, np.int32)
    slot_rows = np.full(slots, len(involved), np.uint32)
    for row in range(len(involved)):
        slot = _slot_of(involved[row], slot_items)
        if slot_items[slot] == _EMPTY:
            slot_items[slot] = involved[row]
            slot_rows[slot] = row
    return slot_items, slot_rows


@lean_kernel
def _slot_of(item: int, slot_items: np.ndarray) -> np.uint32:
    """The slot that holds the item, or else the empty one where it belongs."""
    mask = len(slot_items) - 1
    slot = np.uint32(item & mask)
    while slot_items[slot] != item and slot_items[slot] != _EMPTY:
        slot = np.uint32((slot + 1) & mask)
    return slot


@kernel
def _likely_entries(
    firsts: np.ndarray, lasts: np.ndarray, neighbours: np.ndarray, slot_items: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each range, the entries whose neighbour's slot is in use; and where each range's begin.

    Most are not, and sifting them out takes no branch, which the processor would often guess wrongly.
    """
    entries = np.empty((lasts - firsts).sum() + 1, np.uint32)
    # A spare sum of each range's first entry makes the processor fetch them all from memory at once.
    for first in firsts:
        entries[-1] += neighbours[first]
    mask = len(slot_items) - 1
    entry_starts = np.zeros(len(firsts) + 1, np.uint64)
    count = np.uint64(0)
    for n in range(len(firsts)):
        for entry in range(np.uint64(firsts[n]), np.uint64(lasts[n])):
            entries[count] = entry
            count += np.uint64(slot_items[np.uint32(neighbours[entry] & mask)] != _EMPTY)
        entry_starts[n + 1] = count
    return entries[:count], entry_starts
