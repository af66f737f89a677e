"""A search for the least surprising sequence, for long lists.

A long list at its cheapest takes in many clusters. Their inner arcs nearly all lie on the catalogue's minimum spanning
tree, which is the same for every user. A knapsack over that tree finds exactly the cheapest k items that use only its
edges and arcs from the known items.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.kernels import greater, lean_kernel, lesser, subroutine
from surprise_cli.core.store import Arrays
from surprise_cli.space.graph import Graph
from surprise_cli.space.neighbours import neighbours
from surprise_cli.space.spaces import Space

_EDGES = 2**19  # About how many of the listed arcs the tree is chosen from.
_FEWEST_EDGES_AN_ITEM = 3


class SpanningForest(NamedTuple):
    """The items in depth-first order. Arcs that the neighbour lists do not hold are infinite."""

    items: np.ndarray
    depths: np.ndarray  # 1 for the top of a tree.
    down: np.ndarray  # dist(the item, the one above it)
    up: np.ndarray  # dist(the one above it, the item)


def spanning_forest(space: Space) -> SpanningForest:
    return SpanningForest(**space.derived("forests", lambda: _span(space)))


def _span(space: Space) -> Arrays:
    from scipy.sparse import csgraph

    size = space.size
    width = max(_EDGES // size, _FEWEST_EDGES_AN_ITEM)
    parents = Graph(*(side[:, :width] for side in neighbours(space)[0]))
    starts = np.arange(size + 1, dtype=np.int32) * parents.items.shape[1]
    lengths = parents.distances.ravel().astype(float) + 1e-300  # SciPy takes 0 for no edge.
    edges = csgraph.minimum_spanning_tree(sp.csr_array((lengths, parents.items.flatten(), starts), (size, size)))

    # One search from an extra vertex, which lies above the first item of each tree, orders them all.
    _, tops = np.unique(csgraph.connected_components(edges, directed=False)[1], return_index=True)
    tails, heads = edges.nonzero()
    tails = np.append(tails, np.full(len(tops), size))
    heads = np.append(heads, tops)
    joined = sp.csr_matrix((np.ones(len(tails)), (tails, heads)), (size + 1, size + 1))
    order, above = csgraph.depth_first_order(joined, size, directed=False)
    depths = csgraph.dijkstra(joined, directed=False, indices=size)

    items = order[1:]
    is_top = above[items] == size
    above = np.where(is_top, items, above[items])  # No item lists itself.
    down = _listed_distances(parents, items, above)
    up = _listed_distances(parents, above, items)
    if space.symmetric:
        down = up = np.minimum(down, up)
    return {"items": items, "depths": depths[items].astype(np.int32), "down": down, "up": up}


def _listed_distances(parents: Graph, items: np.ndarray, known: np.ndarray) -> np.ndarray:
    is_match = parents.items[items] == known[:, None]
    return parents.distances[items].min(axis=1, where=is_match, initial=np.inf)


# Entry t of a subtree's table is the least that t of its items cost, when its top item is:
_ENTRY = np.dtype(
    [
        ("out", np.float64),  # left out;
        ("owing", np.float64),  # taken, with its arc still to be paid for from above;
        ("paid", np.float64),  # taken, and paid for.
    ]
)
# An item on the path from the top of the forest: its place in the forest's order, and where its table lies.
_STEP = np.dtype([("place", np.int64), ("start", np.int64), ("stop", np.int64)])


def cheapest_subtrees(forest: SpanningForest, surprise: np.ndarray, k: int) -> np.ndarray:
    """For t up to k, a total that some sequence of t items does not exceed. Closed items have infinite `surprise`."""
    deepest = int(forest.depths.max())
    # The tables of one path lie end to end. None has more entries than twice its items.
    tables = np.empty(min(2 * len(surprise) + 1, (k + 1) * (deepest + 1)), _ENTRY)
    path = np.empty(deepest + 1, _STEP)
    tables[0] = 0, np.inf, np.inf
    path[0] = -1, 0, 1
    _fill_tables(surprise[forest.items], forest.depths, forest.down, forest.up, path, tables, np.empty((3, k + 1)))
    return tables["out"][: k + 1]


@lean_kernel
def _fill_tables(
    surprise: np.ndarray,
    depths: np.ndarray,
    down: np.ndarray,
    up: np.ndarray,
    path: np.ndarray,
    tables: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Walk the forest. On the way back up, fold each finished subtree into the item above it."""
    depth = 0
    for place in range(len(depths) + 1):
        next_depth = depths[place] if place < len(depths) else 1
        while depth >= next_depth:
            child = path[depth]
            depth -= 1
            _fold(tables, path[depth], child, down[child.place], up[child.place], scratch)
        if place == len(depths):
            break
        depth += 1
        step = path[depth]
        step.place = place
        step.start = path[depth - 1].stop
        step.stop = step.start + 2
        without = tables[step.start]
        without.out = 0
        without.owing = without.paid = np.inf
        alone = tables[step.start + 1]
        alone.out = np.inf
        alone.owing = 0 if surprise[place] < np.inf else np.inf
        alone.paid = surprise[place]


@subroutine
def _fold(tables: np.ndarray, parent: Any, child: Any, down: float, up: float, scratch: np.ndarray) -> None:
    # What t items of the child's subtree cost: alone; if they may hang from the parent; with the parent hung from them.
    apart = scratch[0]
    hanging = scratch[1]
    supporting = scratch[2]
    offered = child.stop - child.start
    for t in range(offered):
        entry = tables[child.start + t]
        apart[t] = lesser(entry.out, entry.paid)
        hanging[t] = lesser(apart[t], entry.owing + down)
        supporting[t] = entry.paid + up

    held = parent.stop - parent.start
    merged = lesser(held + offered - 1, len(apart))
    for t in range(merged - 1, -1, -1):
        out = owing = paid = np.inf
        last = np.uint64(parent.start + t)  # Unsigned indices need no check for negative ones.
        for share in range(np.uint64(greater(t - held + 1, 0)), np.uint64(lesser(t + 1, offered))):
            rest = tables[last - share]
            out = lesser(out, rest.out + apart[share])
            owing = lesser(owing, rest.owing + hanging[share])
            paid = lesser(paid, lesser(rest.paid + hanging[share], rest.owing + supporting[share]))
        entry = tables[last]
        entry.out = out
        entry.owing = owing
        entry.paid = paid
    parent.stop = parent.start + merged
