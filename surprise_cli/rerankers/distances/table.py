"""The distances that one list needs, and the interface of whatever supplies them."""

from typing import ClassVar, NamedTuple

import numpy as np

from surprise_cli.core import simd
from surprise_cli.core.kernels import kernel, lean_kernel
from surprise_cli.core.store import Arrays
from surprise_cli.space.distances import Distance

_NO_VECTORS = np.empty((0, 0), np.float32)


class DistanceTable(NamedTuple):
    """A row for each item of the history and then for each candidate, and a column for each candidate.

    A re-ranker reads few of the candidates' rows. So where the distances come from dense vectors, a row is worked out
    only when `fill_row` is asked for it.
    """

    values: np.ndarray  # [row, i] = dist(candidate i, the row's item). There may be spare columns.
    is_filled: np.ndarray  # For each row.
    width: int  # The number of candidates.
    row_vectors: np.ndarray  # Rows by dimensions.
    column_vectors: np.ndarray  # Dimensions by columns.
    takes_root: bool  # A distance is the squared gap between two vectors, or its root.

    @classmethod
    def filled(cls, values: np.ndarray) -> "DistanceTable":
        return cls(values, np.ones(len(values), bool), values.shape[1], _NO_VECTORS, _NO_VECTORS, False)


class Distances:
    """Makes the table for one list at a time. It never changes, so threads may share it."""

    kind: ClassVar[str]  # What a saved folder calls it.

    def __init__(self, distance: Distance, arrays: Arrays) -> None:
        self.distance = distance
        self.arrays = arrays

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        raise NotImplementedError


@lean_kernel
def fill_row(table: DistanceTable, row: int) -> None:
    if table.is_filled[row]:
        return
    table.is_filled[row] = True
    for left in range(0, table.width, simd.WIDTH):
        total = simd.every(np.float32(0))
        for dimension in range(table.row_vectors.shape[1]):
            gap = simd.load(table.column_vectors, dimension, left) + simd.every(-table.row_vectors[row, dimension])
            total = total + gap * gap
        simd.store(table.values, row, left, total)
    if table.takes_root:
        for column in range(table.width):
            table.values[row, column] = np.sqrt(table.values[row, column])


@kernel
def whole_rows(table: DistanceTable, start: int, stop: int) -> np.ndarray:
    for row in range(start, stop):
        fill_row(table, row)
    return table.values[start:stop, : table.width].copy()
