"""A space serves blocks of distances. Whether they come from a matrix or from vectors is hidden here."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from surprise_cli.core.memo import Lazy, Memo
from surprise_cli.core.store import Arrays, Store
from surprise_cli.core.threads import blocks, even_blocks, parallel_map
from surprise_cli.data.ragged import Ragged, run_starts, stable_order
from surprise_cli.data.vectors import Matrix
from surprise_cli.space.pairwise import PairwiseKernel
from surprise_cli.space.surprise_updates import lower_by_overlaps, lower_by_rows

# Arguments: the vectors, and whether to reverse the distance.
type PairwiseFactory = Callable[[Matrix, bool], PairwiseKernel]

# The items of one batch, without a matrix. Sparse vectors are dear to gather and cheap to compare.
_DENSE_BATCH = 2048
_SPARSE_BATCH = 32_768


class ItemRows(NamedTuple):
    """Part of the distances from some `items` to some `others`.

    dist(items[entries[e]], others[n]) is `table[rows[e], columns[n]]`. The entries of one item lie together, in order.
    """

    table: np.ndarray
    entries: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


class Space:
    """dist(i, j) is always how surprising item i is to someone who knows item j."""

    def __init__(self, size: int, symmetric: bool, label: str = "", key: str = "", store: Store | None = None) -> None:
        self.size = size
        self.symmetric = symmetric
        self.label = label
        self.key = key
        self._store = store or Store()
        self._derived = Memo()

    def derived(self, kind: str, build: Callable[[], Arrays]) -> Arrays:
        """Arrays that depend on this space alone, built once."""
        return self._derived.get(kind, lambda: self._store.arrays(kind, self.label, self.key, build))

    def tiles(self, known: np.ndarray, reverse: bool = False) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Parts of the table [a, i] = dist(i, known[a]), or of dist(known[a], i), with their places."""
        raise NotImplementedError

    def lower_surprise(self, surprise: np.ndarray, learnt: Ragged) -> None:
        """Lower surprise[u, i] to dist(i, j) for each item j in learnt[u]. Negative entries stay."""
        raise NotImplementedError

    def among(self, items: np.ndarray) -> np.ndarray:
        """[j, i] = dist(items[i], items[j])"""
        raise NotImplementedError

    def batches(self, listed: Ragged, other_starts: np.ndarray) -> list[slice]:
        """Ranges of lists to give `visit_rows` together. The items that list n meets begin at `other_starts[n]`."""
        return blocks(len(listed), len(listed))

    def rows(self, known: np.ndarray, reverse: bool = False) -> np.ndarray:
        """The whole table that `tiles` gives in parts."""
        out = np.empty((len(known), self.size), np.float32)
        for rows, columns, tile in self.tiles(known, reverse):
            out[rows, columns] = tile
        return out

    def visit_rows(self, items: np.ndarray, others: np.ndarray, visit: Callable[[ItemRows], None]) -> None:
        """Show `visit`, on several threads, each item's distances to the others.

        An item that many lists hold has its row made once, and read while it is in the processor's cache.
        """
        entries = stable_order(items)
        is_new = run_starts(items[entries])
        distinct = items[entries[is_new]]
        rows = np.cumsum(is_new, dtype=np.int32) - 1
        starts = np.append(np.flatnonzero(is_new), len(items))

        def show(part: slice) -> None:
            table, places = self._rows_from(distinct[part])
            own = slice(starts[part.start], starts[part.stop])
            visit(ItemRows(table, entries[own], places[rows[own] - part.start], others.view(np.uint32)))

        at_once = int(np.clip(2**21 // self.size, 8, 256))
        parallel_map(show, blocks(len(distinct), at_once), "rows of distances")

    def _rows_from(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A table, and the row of it that holds dist(item, every j) for each item."""
        return self.rows(items, reverse=True), np.arange(len(items), dtype=np.int32)


class MatrixSpace(Space):
    """Holds every distance."""

    def __init__(self, matrix: np.ndarray, symmetric: bool, label: str = "", key: str = "", store: Store | None = None):
        """`matrix[j, i]` is dist(i, j): what one known item does to the catalogue lies together."""
        super().__init__(len(matrix), symmetric, label, key, store)
        self.matrix = np.ascontiguousarray(matrix, np.float32)

    def tiles(self, known: np.ndarray, reverse: bool = False) -> Iterator[tuple[slice, slice, np.ndarray]]:
        turned = reverse and not self.symmetric
        for rows in blocks(len(known), 64):
            tile = self.matrix[:, known[rows]].T if turned else self.matrix[known[rows]]
            yield rows, slice(0, self.size), np.ascontiguousarray(tile)

    def lower_surprise(self, surprise: np.ndarray, learnt: Ragged) -> None:
        lower_by_rows(surprise, self.matrix, learnt)

    def among(self, items: np.ndarray) -> np.ndarray:
        return self.matrix.take(items[:, None] * np.int64(self.size) + items)

    def _rows_from(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self.matrix, items) if self.symmetric else super()._rows_from(items)


class StreamedSpace(Space):
    """Works each block out from the vectors when it is asked for."""

    def __init__(
        self,
        vectors: Lazy[Matrix],
        factory: PairwiseFactory,
        size: int,
        symmetric: bool,
        label: str = "",
        key: str = "",
        store: Store | None = None,
    ) -> None:
        super().__init__(size, symmetric, label, key, store)
        self._vectors = vectors
        self._factory = factory
        self._kernels = Memo()

    def pairwise(self, reverse: bool = False) -> PairwiseKernel:
        """What works out the blocks; with `reverse`, those of dist(j, i)."""
        reverse = reverse and not self.symmetric
        return self._kernels.get(reverse, lambda: self._factory(self._vectors.get(), reverse))

    def _of_only(self, items: np.ndarray) -> StreamedSpace:
        return StreamedSpace(Lazy.of(self._vectors.get()[items]), self._factory, len(items), self.symmetric)

    def tiles(self, known: np.ndarray, reverse: bool = False) -> Iterator[tuple[slice, slice, np.ndarray]]:
        pairwise = self.pairwise(reverse)
        for rows in even_blocks(len(known), pairwise.rows):
            for columns in blocks(self.size, pairwise.columns):
                yield rows, columns, pairwise.block(known[rows], columns)

    def lower_surprise(self, surprise: np.ndarray, learnt: Ragged) -> None:
        if overlaps := self.pairwise().overlaps:
            is_rare = overlaps.is_rare(learnt.values)
            lower_by_overlaps(surprise, overlaps, learnt.keep(is_rare))
            learnt = learnt.keep(~is_rare)
        known, places = np.unique(learnt.values, return_inverse=True)
        for rows, columns, tile in self.tiles(known):
            if columns.start == 0:
                in_tile = Ragged(learnt.starts, (places - rows.start).astype(np.int32))
                in_tile = in_tile.keep((places >= rows.start) & (places < rows.stop))
            lower_by_rows(surprise, tile, in_tile, columns.start)

    def among(self, items: np.ndarray) -> np.ndarray:
        return self._of_only(items).rows(np.arange(len(items)))

    def batches(self, listed: Ragged, other_starts: np.ndarray) -> list[slice]:
        """Every listed item of a batch meets all of its others; unless whole rows of the catalogue cost less."""
        size = _DENSE_BATCH if isinstance(self._vectors.get(), np.ndarray) else _SPARSE_BATCH
        distinct = np.count_nonzero(np.bincount(listed.values))
        if distinct * self.size <= len(listed.values) * size:
            return super().batches(listed, other_starts)
        numbers = (listed.starts[:-1] + other_starts) // size
        edges = [*np.flatnonzero(run_starts(numbers)), len(listed)]
        return [slice(start, stop) for start, stop in itertools.pairwise(edges)]

    def visit_rows(self, items: np.ndarray, others: np.ndarray, visit: Callable[[ItemRows], None]) -> None:
        is_involved = np.zeros(self.size, bool)
        is_involved[items] = True
        is_involved[others] = True
        involved = np.flatnonzero(is_involved)
        if 2 * len(involved) > self.size:
            return super().visit_rows(items, others, visit)
        places = np.empty(self.size, np.int32)
        places[involved] = np.arange(len(involved))
        return Space.visit_rows(self._of_only(involved), places[items], places[others], visit)

    def matrix(self) -> np.ndarray:
        """Every distance, laid out for `MatrixSpace`."""
        out = np.empty((self.size, self.size), np.float32)

        def fill(part: slice) -> None:
            for rows, columns, tile in self.tiles(np.arange(part.start, part.stop)):
                out[part][rows, columns] = tile

        parallel_map(fill, blocks(self.size, self.pairwise().rows), f"distances in {self.label}")
        return out
