"""Each item's nearest others. They are exact, because proofs about the limits rest on them."""

import numpy as np

from surprise_cli.core.kernels import lean_kernel
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.space.graph import Graph
from surprise_cli.space.pairwise import Overlaps
from surprise_cli.space.spaces import Space, StreamedSpace

# Long lists see past dense clusters, and so prove more; large catalogues can afford only short ones.
_ENTRIES = 2**22
_FEWEST = 24
_MOST = 512
# A search by clusters pays once the catalogue is so many times as long as a list.
_SEARCHED_FROM = 200
_ROWS = 128
_COLUMNS = 2048
# A key is a distance's bits above its item's position: one sort of integers orders both, ties included.
_NO_KEY = np.iinfo(np.int64).max


def neighbours(space: Space) -> tuple[Graph, Graph]:
    """For each i: the items j of least dist(i, j), its *parents*; and of least dist(j, i), its *children*."""

    def build() -> Arrays:
        parents = nearest_items(space, _width(space.size))
        arrays = {"parents": parents.items, "parent_distances": parents.distances}
        if not space.symmetric:
            children = nearest_items(space, _width(space.size), reverse=False)
            arrays |= {"children": children.items, "child_distances": children.distances}
        return arrays

    stored = space.derived("neighbours", build)
    parents = Graph(stored["parents"], stored["parent_distances"])
    if space.symmetric:
        return parents, parents
    return parents, Graph(stored["children"], stored["child_distances"])


def neighbour_bytes(size: int) -> int:
    """What `neighbours` holds for a symmetric space of so many items."""
    return 8 * size * _width(size)


def _width(size: int) -> int:
    return int(np.clip(_ENTRIES // size, _FEWEST, _MOST))


def nearest_items(space: Space, count: int, reverse: bool = True) -> Graph:
    """For each i, the `count` others of least dist(i, j); or with `reverse` false, of least dist(j, i)."""
    width = min(count, space.size - 1)
    if not width:
        return Graph.blank(space.size, 0)
    label = f"neighbours in {space.label}"
    pairwise = space.pairwise(reverse) if isinstance(space, StreamedSpace) else None
    if pairwise and pairwise.search and space.size >= _SEARCHED_FROM * width:
        return pairwise.search(width, label)

    graph = Graph.blank(space.size, width)
    common = np.arange(space.size)
    if pairwise and (overlaps := pairwise.overlaps):
        is_rare = overlaps.is_rare(common, spare=width + 1)
        batches = overlaps.batches(common[is_rare], spare=width + 1)
        parallel_map(lambda owners: _keep(graph, owners, _overlap_keys(overlaps, owners, width)), batches, label)
        common = common[~is_rare]
    batches = [common[part] for part in blocks(len(common), _ROWS)]
    parallel_map(lambda owners: _keep(graph, owners, _row_keys(space, owners, width, reverse)), batches, label)
    return graph


def _keep(graph: Graph, owners: np.ndarray, keys: np.ndarray) -> None:
    keys.partition(graph.width - 1, axis=1)
    nearest = np.sort(keys[:, : graph.width], axis=1)
    graph.items[owners] = nearest.astype(np.int32)
    graph.distances[owners] = (nearest >> 32).astype(np.int32).view(np.float32)


def _overlap_keys(overlaps: Overlaps, owners: np.ndarray, width: int) -> np.ndarray:
    items, distances = overlaps.rows(owners, overlaps.counts[owners].max() + width + 1)
    keys = distances.view(np.int32).astype(np.int64) << 32 | items
    keys[items == owners[:, None]] = _NO_KEY
    return keys


def _row_keys(space: Space, owners: np.ndarray, width: int, reverse: bool) -> np.ndarray:
    """For each owner, some keys that include its `width` least."""
    keys = np.full((len(owners), 2 * width + _COLUMNS), _NO_KEY)
    held = np.zeros(len(owners), np.int64)
    worst = np.full(len(owners), np.iinfo(np.int32).max, np.int32)
    for rows, columns, tile in space.tiles(owners, reverse):
        for piece in blocks(tile.shape[1], _COLUMNS):
            bits = np.ascontiguousarray(tile[:, piece]).view(np.int32)
            _offer(bits, columns.start + piece.start, owners[rows], keys[rows], held[rows], worst[rows])
            if held[rows].max() > 2 * width:
                crowded = keys[rows, : held[rows].max()]
                crowded.partition(width, axis=1)
                worst[rows] = crowded[:, width] >> 32
                crowded[:, width:] = _NO_KEY
                held[rows] = np.minimum(held[rows], width)
    return keys[:, : 2 * width]


@lean_kernel
def _offer(
    bits: np.ndarray, offset: int, owners: np.ndarray, keys: np.ndarray, held: np.ndarray, worst: np.ndarray
) -> None:
    for a in range(len(bits)):
        limit = worst[a]
        any_nearer = False
        for c in range(bits.shape[1]):  # Most tiles of a large catalogue hold nothing new, and this vectorises.
            any_nearer |= bits[a, c] < limit
        if any_nearer:
            count = held[a]
            for c in range(bits.shape[1]):
                if bits[a, c] < limit and offset + c != owners[a]:
                    keys[a, count] = (np.int64(bits[a, c]) << 32) | (offset + c)
                    count += 1
            held[a] = count
