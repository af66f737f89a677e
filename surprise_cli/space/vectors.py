"""A model's vectors on their way to a distance, or to the cache."""

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.errors import DataError, examples
from surprise_cli.core.store import Arrays
from surprise_cli.data.ids import Ids
from surprise_cli.data.vectors import Matrix
from surprise_cli.space.distances import as_dense
from surprise_cli.space.spec import SpaceSpec

LARGEST_VALUE = 1e15
_SPARSE_BELOW = 0.1


def checked_for(spec: SpaceSpec, vectors: Matrix, catalogue: Ids) -> Matrix:
    """The vectors as the distance takes them, or an error that names an item that it cannot take."""
    model = spec.model
    distance = spec.distance
    if distance.geometric:
        vectors = model.weighted(vectors)
    vectors = _in_working_form(vectors)
    lowest = np.ravel(as_dense(vectors.min(axis=1)))
    highest = np.ravel(as_dense(vectors.max(axis=1)))
    largest = np.maximum(highest, -lowest)
    remedy = " For ratings of 0 or below, use the model `audience`." if model.name == "ratings" else ""

    def refuse(items: np.ndarray, fault: str) -> None:
        if items.any():
            named = examples(catalogue.names(np.flatnonzero(items)[:6]))
            raise DataError(f"Under model '{model.name}', the vector of item {named} {fault}")

    refuse(largest > LARGEST_VALUE, f"holds a value beyond {LARGEST_VALUE:g}. Rescale the vectors.")
    if distance.needs_counts:
        refuse(lowest < 0, f"has a negative value, which {distance.name} cannot take. Use euclidean or cosine.{remedy}")
    if distance.needs_direction:
        fault = f"is all zeros, for which {distance.name} is undefined. Remove it, or use euclidean.{remedy}"
        refuse(largest < 1e-100, fault)
    return vectors


def _in_working_form(vectors: Matrix) -> Matrix:
    """Sparse or dense by how full the vectors are, whichever way they were given."""
    filled = np.count_nonzero(vectors if isinstance(vectors, np.ndarray) else vectors.data)
    if filled > _SPARSE_BELOW * vectors.shape[0] * vectors.shape[1]:
        values = as_dense(vectors)
        return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float)
    compressed = sp.csr_array(vectors, dtype=float)
    compressed.sum_duplicates()
    return compressed


def packed(vectors: Matrix) -> Arrays:
    if isinstance(vectors, np.ndarray):
        return {"dense": vectors}
    shape = np.array(vectors.shape)
    return {"data": vectors.data, "indices": vectors.indices, "indptr": vectors.indptr, "shape": shape}


def unpacked(arrays: Arrays) -> Matrix:
    if "dense" in arrays:
        return arrays["dense"]
    return sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))
