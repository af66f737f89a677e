"""A space serves blocks of distances. Whether they come from a matrix or from vectors is hidden here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.core.memo import Memo
from surprise_cli.core.store import Arrays, Store
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.space.pairwise import PairwiseKernel

# Arguments: some items (None for all), and whether to reverse the distance.
PairwiseFactory = Callable[[np.ndarray | None, bool], PairwiseKernel]


class Pairs(NamedTuple):
    """dist(items[i], known[j]) is `table[rows[j], columns[i]]`."""

    table: np.ndarray
    columns: np.ndarray
    rows: np.ndarray


class Space:
    """dist(i, j) is always how surprising item i is to someone who knows item j."""

    def __init__(self, size: int, symmetric: bool, label: str = "", key: str = "", store: Store | None = None) -> None:
        self.size, self.symmetric, self.label, self.key = size, symmetric, label, key
        self._store, self._derived = store or Store(), Memo()

    def derived(self, kind: str, build: Callable[[], Arrays]) -> Arrays:
        """Arrays that depend on this space alone, built once."""
        return self._derived.get(kind, lambda: self._store.arrays(kind, self.label, self.key, build))

    def tiles(self, known: np.ndarray, reverse: bool = False) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Parts of the table [a, i] = dist(i, known[a]), or of dist(known[a], i), with their places."""
        raise NotImplementedError

    def lower_surprise(self, surprise: np.ndarray, learnt: Ragged) -> None:
        """Lower surprise[u, i] to dist(i, j) for each item j in learnt[u]. Negative entries stay."""
        raise NotImplementedError

    def pairs(self, items: np.ndarray, known: np.ndarray) -> Pairs:
        raise NotImplementedError

    def batches(self, *groups: Ragged) -> list[slice]:
        """Ranges of users whose items `pairs` can take at once."""
        raise NotImplementedError

    def rows(self, known: np.ndarray, reverse: bool = False) -> np.ndarray:
        out = np.empty((len(known), self.size), np.float32)
        for rows, columns, tile in self.tiles(known, reverse):
            out[rows, columns] = tile
        return out

    def among(self, items: np.ndarray) -> np.ndarray:
        """[j, i] = dist(items[i], items[j])"""
        table, columns, rows = self.pairs(items, items)
        return table[rows[:, None], columns]


class MatrixSpace(Space):
    def __init__(self, matrix: np.ndarray, symmetric: bool, label: str = "", key: str = "", store: Store | None = None):
        """`matrix[j, i]` is dist(i, j): what one known item does to the catalogue lies together."""
        super().__init__(len(matrix), symmetric, label, key, store)
        self.matrix = np.ascontiguousarray(matrix, np.float32)

    def tiles(self, known: np.ndarray, reverse: bool = False) -> Iterator[tuple[slice, slice, np.ndarray]]:
        for rows in blocks(len(known), 64):
            turned = reverse and not self.symmetric
            tile = self.matrix[:, known[rows]].T if turned else self.matrix[known[rows]]
            yield rows, slice(0, self.size), np.ascontiguousarray(tile)

    def lower_surprise(self, surprise: np.ndarray, learnt: Ragged) -> None:
        _lower(surprise.view(np.int32), self.matrix.view(np.int32), learnt.starts, learnt.values, 0)

    def pairs(self, items: np.ndarray, known: np.ndarray) -> Pairs:
        return Pairs(self.matrix, items, known)

    def batches(self, *groups: Ragged) -> list[slice]:
        return blocks(len(groups[0]), 1024)


class StreamedSpace(Space):
    """Works each block out from the vectors when it is asked for."""

    def __init__(
        self,
        factory: PairwiseFactory,
        size: int,
        symmetric: bool,
        label: str = "",
        key: str = "",
        store: Store | None = None,
    ) -> None:
        super().__init__(size, symmetric, label, key, store)
        self._factory, self._kernels = factory, Memo()

    def _pairwise(self, reverse: bool = False) -> PairwiseKernel:
        reverse = reverse and not self.symmetric
        return self._kernels.get(reverse, lambda: self._factory(None, reverse))

    def tiles(self, known: np.ndarray, reverse: bool = False) -> Iterator[tuple[slice, slice, np.ndarray]]:
        pairwise = self._pairwise(reverse)
        for rows in _even_blocks(len(known), pairwise.rows):
            for columns in blocks(self.size, pairwise.columns):
                yield rows, columns, pairwise.block(known[rows], columns)

    def lower_surprise(self, surprise: np.ndarray, learnt: Ragged) -> None:
        known, places = np.unique(learnt.values, return_inverse=True)
        for rows, columns, tile in self.tiles(known):
            if columns.start == 0:
                local = Ragged(learnt.starts, (places - rows.start).astype(np.int32))
                local = local.keep((places >= rows.start) & (places < rows.stop))
            _lower(surprise.view(np.int32), tile.view(np.int32), local.starts, local.values, columns.start)

    def pairs(self, items: np.ndarray, known: np.ndarray) -> Pairs:
        involved, places = np.unique(np.concatenate([items, known]), return_inverse=True)
        subjects, columns = np.unique(places[: len(items)], return_inverse=True)
        part = StreamedSpace(lambda _, reverse: self._factory(involved, reverse), len(involved), self.symmetric)
        table = np.ascontiguousarray(part.rows(subjects, reverse=True).T)
        return Pairs(table, columns.astype(np.int32), places[len(items) :].astype(np.int32))

    def batches(self, *groups: Ragged) -> list[slice]:
        edges = np.flatnonzero(np.diff(sum(group.starts[:-1] for group in groups) // 768, prepend=-1))
        return [slice(start, stop) for start, stop in zip(edges, [*edges[1:], len(groups[0])], strict=True)]

    def matrix(self) -> np.ndarray:
        """Every distance, laid out for `MatrixSpace`."""
        out = np.empty((self.size, self.size), np.float32)

        def fill(part: slice) -> None:
            for rows, columns, tile in self.tiles(np.arange(part.start, part.stop)):
                out[part][rows, columns] = tile

        parallel_map(fill, blocks(self.size, self._pairwise().rows), self.label)
        return out


def _even_blocks(total: int, most: int) -> list[slice]:
    return blocks(total, -(-total // max(-(-total // most), 1)))


_STRIPE = 1024  # Columns at a time: many users then share rows that are still in the processor's cache.


@kernel
def _lower(surprise: np.ndarray, table: np.ndarray, starts: np.ndarray, rows: np.ndarray, offset: int) -> None:
    """On the floats' bits as integers, which order the same way and vectorise."""
    width = table.shape[1]
    stripe = width if len(rows) <= len(surprise) else _STRIPE
    for left in range(0, width, stripe):
        right = min(left + stripe, width)
        for u in range(len(surprise)):
            least, n, stop = surprise[u, offset + left : offset + right], starts[u], starts[u + 1]
            while n + 4 <= stop:
                a, b = table[rows[n], left:right], table[rows[n + 1], left:right]
                c, d = table[rows[n + 2], left:right], table[rows[n + 3], left:right]
                for i in range(len(least)):
                    least[i] = min(least[i], min(a[i], b[i]), min(c[i], d[i]))
                n += 4
            for row in rows[n:stop]:
                a = table[row, left:right]
                for i in range(len(least)):
                    least[i] = min(least[i], a[i])
