"""Distances between sparse vectors: work is done only where two supports meet."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.kernels import lean_kernel, lesser
from surprise_cli.space.pairwise import BlockFunction, Expansion, Overlaps, PairwiseKernel

_LARGE = 16_000  # Below so many items, whole rows are cheap.
_TINY = float(np.finfo(float).tiny)


class _Compressed(NamedTuple):
    """Unsigned indices spare the kernels a check for negative ones."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sp.csr_array | sp.csc_array) -> _Compressed:
        return cls(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), np.asarray(matrix.data, float))


def pairwise(block: BlockFunction, size: int, overlaps: Overlaps | None = None) -> PairwiseKernel:
    """Posting lists run over the whole catalogue, so a block is a few whole rows."""
    return PairwiseKernel(block, int(np.clip((1 << 17) // size, 4, 256)), size, overlaps)


class OverlapSums:
    """A block function: over shared features, the sum of of_items[i] times of_known[j], or of their minima.

    With `start`, two vectors, each sum begins at start[0][i] start[1][j].
    """

    def __init__(
        self,
        of_items: sp.csr_array,
        of_known: sp.csr_array,
        minima: bool = False,
        start: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self._size = of_items.shape[0]
        self._postings = _Compressed.of(of_items.tocsc())
        self._rows = _Compressed.of(of_known)
        self._minima = minima
        self._start = start

    def __call__(self, known: np.ndarray, _: slice) -> np.ndarray:
        if self._start:
            of_items, of_known = self._start
            sums = of_known[known, None] * of_items
        else:
            sums = np.zeros((len(known), self._size))
        _add_overlaps(known.astype(np.int64), *self._rows, *self._postings, self._minima, sums)
        return sums

    def pairwise(self, expansion: Expansion, farthest: float | None = None) -> PairwiseKernel:
        """Give `farthest` if no value is negative, and items that share no feature all lie that far apart."""
        overlaps = None if farthest is None or self._size < _LARGE else self._overlaps(expansion, farthest)
        return pairwise(expansion.blocks(self), self._size, overlaps)

    def _overlaps(self, expansion: Expansion, farthest: float) -> Overlaps:
        posted = np.diff(self._postings.starts).astype(np.int64)
        totals = np.concatenate([[0], np.cumsum(posted[self._rows.indices])])
        counts = np.diff(totals[self._rows.starts])

        def rows(known: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
            assert counts[known].max() <= width < self._size
            items = np.empty((len(known), width), np.uint32)
            sums = np.empty(items.shape)
            scratch = np.zeros(self._size)
            _list_overlaps(known.astype(np.int64), *self._rows, *self._postings, self._minima, scratch, items, sums)
            return items, expansion.of_pairs(sums, items, known)

        return Overlaps(farthest, counts, rows)


@lean_kernel
def _add_overlaps(
    known: np.ndarray,
    row_starts: np.ndarray,
    features: np.ndarray,
    row_values: np.ndarray,
    posting_starts: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    minima: bool,
    sums: np.ndarray,
) -> None:
    for a in range(len(known)):
        for entry in range(row_starts[known[a]], row_starts[known[a] + 1]):
            value = row_values[entry]
            for p in range(posting_starts[features[entry]], posting_starts[features[entry] + 1]):
                sums[a, items[p]] += lesser(value, values[p]) if minima else value * values[p]


@lean_kernel
def _list_overlaps(
    known: np.ndarray,
    row_starts: np.ndarray,
    features: np.ndarray,
    row_values: np.ndarray,
    posting_starts: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    minima: bool,
    scratch: np.ndarray,
    met: np.ndarray,
    sums: np.ndarray,
) -> None:
    """As `_add_overlaps`, but only for the items that are met, and as many of the first others as fill the row."""
    width = met.shape[1]
    for a in range(len(known)):
        count = 0
        for entry in range(row_starts[known[a]], row_starts[known[a] + 1]):
            value = row_values[entry]
            for p in range(posting_starts[features[entry]], posting_starts[features[entry] + 1]):
                met[a, count] = items[p]
                count += scratch[items[p]] == 0
                # Never 0, even if the product underflows, so that no item is listed twice.
                scratch[items[p]] += (lesser(value, values[p]) if minima else value * values[p]) + _TINY
        other = 0
        while count < width:
            met[a, count] = other
            count += scratch[other] == 0
            other += 1
        for n in range(width):
            sums[a, n] = scratch[met[a, n]]
            scratch[met[a, n]] = 0
