"""The distances that one list needs, and the interface of whatever supplies them."""

from typing import ClassVar

import numpy as np

from surprise_cli.core.kernels import regrouping_kernel
from surprise_cli.core.store import Arrays
from surprise_cli.space.distances import Distance

# `values, is_filled, points, takes_root`: a plain tuple, since Numba takes several times as long to accept a named one.
#
# `values` has a row for each item of the history and then for each candidate, and a column for each candidate:
# values[row, i] = dist(candidate i, the row's item). A re-ranker reads few of the candidates' rows. So where distances
# come from dense vectors, `fill_rows` works a row out only when it is asked for, from the `points` of the rows. A
# distance is then the squared gap between two points, or its root.
type DistanceTable = tuple[np.ndarray, np.ndarray, np.ndarray, bool]

_NOTHING_TO_FILL = np.empty(0, bool), np.empty((0, 0), np.float32), False


def filled_table(values: np.ndarray) -> DistanceTable:
    return (values, *_NOTHING_TO_FILL)


class DistanceSource:
    """Makes the table for one list at a time. It never changes, so threads may share it."""

    kind: ClassVar[str]  # What a saved folder calls it.

    def __init__(self, distance: Distance, arrays: Arrays) -> None:
        self.distance = distance
        self.arrays = arrays

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        raise NotImplementedError


@regrouping_kernel
def fill_rows(table: DistanceTable, start: int, stop: int) -> np.ndarray:
    """Make these rows ready, and return all the values."""
    values, is_filled, points, takes_root = table
    if not len(is_filled) or is_filled[start:stop].all():
        return values
    _squared_gaps(points[start:stop], points[len(values) - values.shape[1] :], values[start:stop])
    if takes_root:
        for row in range(start, stop):
            for column in range(values.shape[1]):
                values[row, column] = np.sqrt(values[row, column])
    is_filled[start:stop] = True
    return values


@regrouping_kernel
def _squared_gaps(rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Two rows, x and y, by four columns at a time, so that each number that is loaded serves several sums.

    At an edge the last row or column is simply done twice. Unsigned indices spare a check for negative ones.
    """
    last_row = len(rows) - 1
    last_column = len(columns) - 1
    for left in range(0, len(columns), 4):
        a = np.uint32(left)
        b = np.uint32(min(left + 1, last_column))
        c = np.uint32(min(left + 2, last_column))
        d = np.uint32(min(left + 3, last_column))
        for top in range(0, len(rows), 2):
            x = np.uint32(top)
            y = np.uint32(min(top + 1, last_row))
            xa = xb = xc = xd = ya = yb = yc = yd = np.float32(0)
            for f in range(rows.shape[1]):
                xa += (rows[x, f] - columns[a, f]) ** 2
                xb += (rows[x, f] - columns[b, f]) ** 2
                xc += (rows[x, f] - columns[c, f]) ** 2
                xd += (rows[x, f] - columns[d, f]) ** 2
                ya += (rows[y, f] - columns[a, f]) ** 2
                yb += (rows[y, f] - columns[b, f]) ** 2
                yc += (rows[y, f] - columns[c, f]) ** 2
                yd += (rows[y, f] - columns[d, f]) ** 2
            out[x, a], out[x, b], out[x, c], out[x, d] = xa, xb, xc, xd
            out[y, a], out[y, b], out[y, c], out[y, d] = ya, yb, yc, yd


def whole_rows(table: DistanceTable, start: int, stop: int) -> np.ndarray:
    return fill_rows(table, start, stop)[start:stop].copy()
