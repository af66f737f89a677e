"""Cosine and Euclidean distances, straight from dense vectors."""

import numpy as np

from surprise_cli.core import simd
from surprise_cli.core.kernels import kernel
from surprise_cli.core.threads import blocks
from surprise_cli.data.vectors import Matrix
from surprise_cli.rerankers.distances.table import Distances, DistanceTable
from surprise_cli.space.distances import Cosine, Distance

_ROWS_AT_ONCE = 8192


class DenseDistances(Distances):
    """Holds a point for each item, such that a distance is the gap between two points, or its square."""

    kind = "points"

    @classmethod
    def of(cls, distance: Distance, vectors: Matrix) -> "DenseDistances":
        points = np.empty(vectors.shape, np.float32)
        centre = vectors.mean(axis=0, dtype=float)
        for rows in blocks(len(points), _ROWS_AT_ONCE):
            block = vectors[rows]
            block = block.astype(float) if isinstance(block, np.ndarray) else block.toarray()
            if isinstance(distance, Cosine):
                # Between vectors of length 1/2, the squared gap is (1 - cos) / 2.
                points[rows] = block / (2 * np.linalg.norm(block, axis=1, keepdims=True))
            else:
                points[rows] = block - centre  # Far from the origin, single precision would lose the gaps.
        return cls(distance, {"points": points})

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        values, is_filled, row_vectors, column_vectors = _gather(self.arrays["points"], history, items)
        takes_root = type(self.distance) is not Cosine
        return DistanceTable(values, is_filled, len(items), row_vectors, column_vectors, takes_root)


@kernel
def _gather(
    points: np.ndarray, history: np.ndarray, items: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows = len(history) + len(items)
    dimensions = points.shape[1]
    columns = -(-len(items) // simd.WIDTH) * simd.WIDTH
    row_vectors = np.empty((rows, dimensions), np.float32)
    for row in range(rows):
        item = history[row] if row < len(history) else items[row - len(history)]
        for dimension in range(dimensions):
            row_vectors[row, dimension] = points[item, dimension]
    own = row_vectors[len(history) :]
    column_vectors = np.zeros((dimensions, columns), np.float32)
    for dimension in range(dimensions):
        for column in range(len(items)):
            column_vectors[dimension, column] = own[column, dimension]
    return np.empty((rows, columns), np.float32), np.zeros(rows, np.bool_), row_vectors, column_vectors
