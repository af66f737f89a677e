"""Cosine distances in the `audience` space, from a short list of each item's nearest neighbours.

Comparing two audiences takes as long as they are large, which is too long for a request. But surprise is a distance
to the *nearest* known item, so far distances seldom matter. Each item keeps its nearest neighbours, and every other
item counts as lying at its *horizon*: the distance of the first neighbour that it does not keep.
"""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import offsets
from surprise_cli.data.ratings import Ratings
from surprise_cli.rerankers.distances.table import Distances, DistanceTable, filled_table
from surprise_cli.space.distances import Cosine

NEIGHBOURS = 64
# In a large catalogue only the most chosen items keep so many, which bounds the memory.
_MOST_CHOSEN = 50_000
_TAIL_NEIGHBOURS = 16
_UNRELATED = 0.5  # The distance between items that nobody chose together.
_ITEMS_AT_ONCE = 1024


class NeighbourDistances(Distances):
    """Holds each item's neighbours, their distances and its horizon, and nothing about any user."""

    kind = "neighbours"

    @classmethod
    def of(cls, ratings: Ratings, shrink: float, wanted: np.ndarray | None = None) -> "NeighbourDistances":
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

    # A hash table from items to rows, so roomy that a second probe is rare. An empty slot names the spare row.
    slots = 1024
    while slots < 16 * rows:
        slots *= 2
    mask = np.uint32(slots - 1)
    slot_items = np.full(slots, -1, np.int32)
    slot_rows = np.full(slots, rows, np.uint32)
    first_rows = np.empty(rows, np.uint32)
    for row in range(rows):
        slot = _slot_of(involved[row], slot_items, mask)
        if slot_items[slot] < 0:
            slot_items[slot] = involved[row]
            slot_rows[slot] = row
        first_rows[row] = slot_rows[slot]

    firsts = starts[items].astype(np.uint64)
    lasts = starts[items + 1].astype(np.uint64)
    found = np.empty(np.int64((lasts - firsts).sum()) + 1, np.uint32)
    # A spare sum of each row's first entry makes the processor fetch all the rows from memory at once.
    for column in range(len(items)):
        found[-1] += neighbours[firsts[column]]
    found_until = np.empty(len(items), np.uint64)
    count = np.uint64(0)
    for column in range(len(items)):
        for entry in range(firsts[column], lasts[column]):
            # Few neighbours are involved, so first list those whose slot is in use; a branch would often be mistaken.
            found[count] = entry
            count += np.uint64(slot_items[np.uint32(neighbours[entry]) & mask] >= 0)
        found_until[column] = count
    found_distances = distances[found[:count]]
    n = np.uint64(0)
    for column in range(len(items)):
        while n < found_until[column]:
            values[slot_rows[_slot_of(neighbours[found[n]], slot_items, mask)], column] = found_distances[n]
            n += np.uint64(1)
    for row in range(rows):
        if first_rows[row] != row:  # A candidate that is known, or listed twice.
            values[row] = values[first_rows[row]]
    return values[:rows]


@kernel
def _slot_of(item: int, slot_items: np.ndarray, mask: np.uint32) -> np.uint32:
    """The slot that holds the item, or else the empty one where it belongs."""
    slot = np.uint32(np.uint32(item) & mask)
    # One test for "neither empty nor this item": as two, the processor would guess wrongly half the time.
    while (slot_items[slot] ^ item) * np.int64(slot_items[slot] + 1) != 0:
        slot = np.uint32((slot + np.uint32(1)) & mask)
    return slot
