"""Every space of one dataset, built on demand within a memory budget."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.errors import ConfigError, DataError, examples
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import Memo
from surprise_cli.core.store import Arrays, Store
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.vectors import Matrix
from surprise_cli.space import sparse
from surprise_cli.space.distances import Distance
from surprise_cli.space.models import Model
from surprise_cli.space.pairwise import PairwiseKernel
from surprise_cli.space.spaces import MatrixSpace, Space, StreamedSpace

DEFAULT_MEMORY = 2 * 10**9
LARGEST_VALUE = 1e15
_SPARSE_BELOW = 0.1

# Arguments: users who rated both items, each of the two, and anything.
CountForm = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


@dataclass(frozen=True)
class SpaceSpec:
    """A model and a distance: what makes a space."""

    model: Model
    distance: Distance

    @property
    def label(self) -> str:
        return f"{self.model.label}_{self.distance.label}"

    @property
    def code(self) -> str:
        codes = self.model.published_code, self.distance.published_code
        return "".join(codes) if all(codes) else ""

    @property
    def conflict(self) -> str:
        """Why the two cannot go together, or nothing."""
        if not (self.model.signed and self.distance.needs_counts):
            return ""
        return (
            f"distance '{self.distance.name}' needs vectors with no negative values, and those of model "
            f"'{self.model.name}' have some. Use euclidean or cosine, or another model."
        )


class SpaceCache:
    def __init__(self, dataset: Dataset, store: Store | None = None, memory: int = DEFAULT_MEMORY) -> None:
        self.dataset, self.store, self.memory = dataset, store or Store(), memory
        self.size = len(dataset.catalogue)
        # A quarter of the budget holds matrices; a single one may take half.
        self.matrices_at_once = int(np.clip(memory // 4 // (4 * self.size**2), 1, 6))
        self._small, self._spaces = Memo(), Memo(self.matrices_at_once)

    @property
    def holds_matrices(self) -> bool:
        return 4 * self.size**2 <= self.memory / 2

    def key(self, part: Model | SpaceSpec) -> str:
        if isinstance(part, SpaceSpec):
            return digest(self.key(part.model), part.distance.key)
        return self._small.get(
            ("key", part), lambda: digest(part.key, part.inputs(self.dataset), self.dataset.catalogue.key)
        )

    def vectors(self, model: Model) -> Matrix:
        def build() -> Matrix:
            if not model.cached:
                return model.vectors(self.dataset)
            stored = self.store.arrays(
                "vectors", model.label, self.key(model), lambda: _packed(model.vectors(self.dataset))
            )
            return _unpacked(stored)

        return self._small.get(("vectors", model), build)

    def space(self, spec: SpaceSpec) -> Space:
        if spec.conflict:
            raise ConfigError(spec.conflict)
        return self._spaces.get(spec, lambda: self._space(spec), 1)

    def _space(self, spec: SpaceSpec) -> Space:
        ready = Memo()

        def factory(items: np.ndarray | None, reverse: bool) -> PairwiseKernel:
            vectors = ready.get(None, lambda: self._fit_for(spec))
            return spec.distance.pairwise(vectors if items is None else vectors[items], reverse)

        symmetric, label, key = spec.distance.symmetric, spec.label, self.key(spec)
        streamed = StreamedSpace(factory, self.size, symmetric, label, key, self.store)
        if not self.holds_matrices:
            return streamed

        def build() -> Arrays:
            # Stored so that numpy.load gives [i, j] = dist(i, j); the transposition copies nothing.
            return {"matrix": streamed.matrix().T, "item_ids": np.array(self.dataset.catalogue.labels.to_pylist())}

        return MatrixSpace(
            self.store.arrays("distances", label, key, build)["matrix"].T, symmetric, label, key, self.store
        )

    def co_ratings(self, form: CountForm | None = None) -> Space:
        """How many users rated both items, or some `form` of that, served as distances are."""

        def factory(items: np.ndarray | None, reverse: bool) -> PairwiseKernel:
            rated = self._small.get("raters", lambda: self.dataset.ratings.matrix(binary=True).T.tocsr())
            rated = rated if items is None else rated[items]
            both, raters = sparse.overlap_sums(rated, rated), np.diff(rated.indptr)
            users = int(np.count_nonzero(self.dataset.ratings.known.lengths))

            def block(known: np.ndarray, columns: slice) -> np.ndarray:
                counts = both(known, columns)
                return (form(counts, raters[known, None], raters, users) if form else counts).astype(np.float32)

            return sparse.pairwise(block, len(raters))

        streamed = StreamedSpace(factory, self.size, True, "co-ratings")
        return self._small.get(
            ("co-ratings", form),
            lambda: MatrixSpace(streamed.matrix(), True) if self.matrices_at_once > 1 else streamed,
        )

    def _fit_for(self, spec: SpaceSpec) -> Matrix:
        model, distance = spec.model, spec.distance
        vectors = self.vectors(model)
        vectors = _in_working_form(model.weighted(vectors) if distance.geometric else vectors)
        lowest, highest = (np.ravel(_dense(extreme(axis=1))) for extreme in (vectors.min, vectors.max))
        largest = np.maximum(highest, -lowest)
        remedy = " For ratings of 0 or below, use the model {name: ratings, binary: true}." * (model.name == "ratings")
        faults = {
            f"holds a value beyond {LARGEST_VALUE:g}. Rescale the vectors.": largest > LARGEST_VALUE,
            f"has a negative value, which {distance.name} cannot take. Use euclidean or cosine.{remedy}": (
                distance.needs_counts & (lowest < 0)
            ),
            f"is all zeros, for which {distance.name} is undefined. Remove it, or use euclidean.{remedy}": (
                distance.needs_direction & (largest < 1e-100)
            ),
        }
        for fault, items in faults.items():
            if items.any():
                named = examples(self.dataset.catalogue.names(np.flatnonzero(items)[:6]))
                raise DataError(f"Under model '{model.name}', the vector of item {named} {fault}")
        return vectors


def _dense(values: Matrix) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def _in_working_form(vectors: Matrix) -> Matrix:
    """Sparse or dense by how full the vectors are, whichever way they were given."""
    filled = np.count_nonzero(vectors if isinstance(vectors, np.ndarray) else vectors.data)
    if filled > _SPARSE_BELOW * vectors.shape[0] * vectors.shape[1]:
        values = _dense(vectors)
        return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float)
    compressed = sp.csr_array(vectors, dtype=float)
    compressed.sum_duplicates()
    return compressed


def _packed(vectors: Matrix) -> Arrays:
    if isinstance(vectors, np.ndarray):
        return {"dense": vectors}
    return {
        "data": vectors.data,
        "indices": vectors.indices,
        "indptr": vectors.indptr,
        "shape": np.array(vectors.shape),
    }


def _unpacked(arrays: Arrays) -> Matrix:
    if "dense" in arrays:
        return arrays["dense"]
    return sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=tuple(arrays["shape"]))
