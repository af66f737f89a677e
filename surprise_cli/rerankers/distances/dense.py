"""Cosine and Euclidean distances, straight from dense vectors."""

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.core.threads import blocks
from surprise_cli.data.vectors import Matrix
from surprise_cli.rerankers.distances.table import DistanceSource, DistanceTable
from surprise_cli.space.distances import Cosine, Distance, as_dense

_ROWS_AT_ONCE = 8192


class DenseDistances(DistanceSource):
    """Holds a point for each item, such that a distance is the gap between two points, or its square."""

    kind = "points"

    @classmethod
    def of(cls, distance: Distance, vectors: Matrix) -> DenseDistances:
        points = np.empty(vectors.shape, np.float32)
        centre = vectors.mean(axis=0, dtype=float)
        for rows in blocks(len(points), _ROWS_AT_ONCE):
            block = as_dense(vectors[rows]).astype(float, copy=False)
            if isinstance(distance, Cosine):
                # Between vectors of length 1/2, the squared gap is (1 - cos) / 2.
                points[rows] = block / (2 * np.linalg.norm(block, axis=1, keepdims=True))
            else:
                points[rows] = block - centre  # Far from the origin, single precision would lose the gaps.
        return cls(distance, {"points": points})

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        return _empty_table(self.arrays["points"], history, items, type(self.distance) is not Cosine)


@kernel
def _empty_table(points: np.ndarray, history: np.ndarray, items: np.ndarray, takes_root: bool) -> DistanceTable:
    involved = np.concatenate((history, items))
    gathered = np.empty((len(involved), points.shape[1]), np.float32)
    # First one number from each cache line of every point, so that the processor fetches many lines at once.
    for dimension in range(0, points.shape[1], 16):
        for row in range(len(involved)):
            gathered[row, dimension] = points[np.uint32(involved[row]), dimension]
    for row in range(len(involved)):
        item = np.uint32(involved[row])
        for dimension in range(points.shape[1]):
            gathered[row, dimension] = points[item, dimension]
    values = np.empty((len(involved), len(items)), np.float32)
    return values, np.zeros(len(involved), np.bool_), gathered, takes_root
