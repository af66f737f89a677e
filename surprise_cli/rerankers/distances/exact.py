"""Any distance at all: from the vectors, or from a matrix that is already there."""

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.store import Arrays
from surprise_cli.rerankers.distances.table import DistanceSource, DistanceTable, filled_table
from surprise_cli.space.distances import Cosine, Distance, Euclidean, Jaccard
from surprise_cli.space.vectors import unpacked

_IGNORE_SHARED_ZEROS = (Cosine, Euclidean, Jaccard)


class VectorDistances(DistanceSource):
    """Gives the distance the vectors of one list and its history, as if they were the whole catalogue."""

    kind = "vectors"

    def __init__(self, distance: Distance, arrays: Arrays) -> None:
        super().__init__(distance, arrays)
        self._vectors = unpacked(arrays)

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        involved, places = np.unique(np.concatenate([history, items]), return_inverse=True)
        vectors = self._vectors[involved]
        if sp.issparse(vectors) and type(self.distance) in _IGNORE_SHARED_ZEROS:
            vectors = _without_empty_columns(vectors)
        # Only the candidates' rows are worked out, since a history may be far longer than the list.
        pairwise = self.distance.pairwise(vectors, reverse=not self.distance.symmetric)
        by_candidate = pairwise.block(places[len(history) :], slice(0, len(involved)))
        return filled_table(np.ascontiguousarray(by_candidate[:, places].T))


class MatrixDistances(DistanceSource):
    """Reads a space's matrix. It is for batches, and is never saved."""

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        rows = np.concatenate([history, items])
        return filled_table(np.asarray(self.arrays["matrix"][rows[:, None], items]))


def _without_empty_columns(vectors: sp.csr_array) -> sp.csr_array:
    """So that the work does not grow with the number of dimensions, which may be that of users or of items."""
    used, columns = np.unique(vectors.indices, return_inverse=True)
    return sp.csr_array((vectors.data, columns, vectors.indptr), shape=(vectors.shape[0], max(len(used), 1)))
