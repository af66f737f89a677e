"""Each item's nearest others. They are exact, because proofs about the limits rest on them."""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.space.spaces import Space

# Long lists see past dense clusters, and so prove more; large catalogues can afford only short ones.
_ENTRIES, _FEWEST, _MOST = 2**22, 24, 512
_NOTHING = np.iinfo(np.int64).max


class Graph(NamedTuple):
    """Row i holds its nearest items, and their distances, in rising order."""

    items: np.ndarray
    distances: np.ndarray


def neighbours(space: Space) -> tuple[Graph, Graph]:
    """For each i: the items j of least dist(i, j), its *parents*; and of least dist(j, i), its *children*."""

    def build() -> Arrays:
        sides = [nearest_items(space, _width(space.size))]
        if not space.symmetric:
            sides.append(nearest_items(space, _width(space.size), reverse=False))
        return {
            "items": np.stack([side.items for side in sides]),
            "distances": np.stack([side.distances for side in sides]),
        }

    stored = space.derived("neighbours", build)
    parents, children = (Graph(stored["items"][side], stored["distances"][side]) for side in (0, -1))
    return parents, children


def neighbour_bytes(size: int) -> int:
    """What `neighbours` holds for a symmetric space of so many items."""
    return 8 * size * _width(size)


def _width(size: int) -> int:
    return int(np.clip(_ENTRIES // size, _FEWEST, _MOST))


def nearest_items(space: Space, count: int, reverse: bool = True) -> Graph:
    """For each i, the `count` others of least dist(i, j); or with `reverse` false, of least dist(j, i)."""
    width = min(count, space.size - 1)
    # A distance's bits above its item's position: one sort of integers orders both, ties included.
    keys = np.empty((space.size, width), np.int64)

    def fill(part: slice) -> None:
        known = np.arange(part.start, part.stop)
        held, worst = np.zeros(len(known), np.int64), np.full(len(known), np.iinfo(np.int32).max, np.int32)
        buffer = np.full((len(known), 2 * width + min(space.size, 4096)), _NOTHING)
        for rows, columns, tile in space.tiles(known, reverse):
            for piece in blocks(tile.shape[1], 4096):
                bits = np.ascontiguousarray(tile[:, piece]).view(np.int32)
                _offer(bits, known[rows], columns.start + piece.start, buffer[rows], held[rows], worst[rows])
                if held[rows].max() > 2 * width:
                    crowded = buffer[rows, : held[rows].max()]
                    crowded.partition(width, axis=1)
                    worst[rows], crowded[:, width:] = crowded[:, width] >> 32, _NOTHING
                    held[rows] = np.minimum(held[rows], width)
        keys[part] = np.sort(buffer[:, : 2 * width], axis=1)[:, :width]

    parallel_map(fill, blocks(space.size if width else 0, 192), f"neighbours in {space.label}")
    return Graph(keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32))


@kernel
def _offer(
    bits: np.ndarray, owners: np.ndarray, offset: int, buffer: np.ndarray, held: np.ndarray, worst: np.ndarray
) -> None:
    for a in range(len(bits)):
        row, limit, count, nearer = bits[a], worst[a], held[a], False
        for c in range(len(row)):  # Most tiles of a large catalogue hold nothing new, and this vectorises.
            nearer |= row[c] < limit
        for c in range(len(row) if nearer else 0):
            if row[c] < limit and offset + c != owners[a]:
                buffer[a, count] = (np.int64(row[c]) << 32) | (offset + c)
                count += 1
        held[a] = count
