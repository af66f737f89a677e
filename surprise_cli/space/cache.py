"""Every space of one dataset, built on demand and held within a memory budget."""

import uuid
from collections.abc import Callable

import numpy as np

from surprise_cli.core.components import Component, reusable
from surprise_cli.core.defaults import MEMORY_BYTES
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import Lazy, Memo
from surprise_cli.core.store import Arrays, Store
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.vectors import Matrix
from surprise_cli.space import sparse
from surprise_cli.space.models import Model
from surprise_cli.space.neighbours import neighbour_bytes
from surprise_cli.space.pairwise import PairwiseKernel
from surprise_cli.space.spaces import MatrixSpace, Space, StreamedSpace
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.space.vectors import checked_for, packed, unpacked

# Arguments: the users who rated both items, the first, the second, and anything at all.
type CountForm = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


class SpaceCache:
    """Only this class knows whether a matrix is behind a space.

    A quarter of the budget holds spaces, though a single matrix may take half, and an eighth holds fitted models. The
    rest is for working blocks.
    """

    def __init__(self, dataset: Dataset, store: Store | None = None, memory: int = MEMORY_BYTES) -> None:
        self.dataset = dataset
        self.store = store or Store()
        self.memory = memory
        self.size = len(dataset.catalogue)
        self.holds_matrices = self.matrix_bytes <= memory / 2
        self.identity = uuid.uuid4()
        self.held = Memo(memory / 4)
        self.models = Memo(memory / 8)
        self._keys = Memo()
        self._vectors = Memo()

    def of(self, dataset: Dataset) -> SpaceCache:
        """The spaces of other data, such as another fold, within this same budget. Equal content is shared."""
        other = SpaceCache(dataset, self.store, self.memory)
        other.held = self.held
        other.models = self.models
        return other

    def without_matrices(self) -> SpaceCache:
        """For work that touches few of the pairs, and would not repay a matrix."""
        other = self.of(self.dataset)
        other.holds_matrices = False
        other.held = Memo()
        return other

    def store_for(self, *components: Component | SpaceSpec | None) -> Store:
        """Where to keep what is made with these: nowhere, if a later run may not reuse it."""
        parts = [(each.model, each.distance) if isinstance(each, SpaceSpec) else each for each in components]
        return self.store if reusable(parts) else Store()

    @property
    def matrix_bytes(self) -> int:
        return 4 * self.size**2

    @property
    def holds_several(self) -> bool:
        """Whether two spaces can be worked on at once."""
        return 2 * self.matrix_bytes <= self.held.capacity

    def key(self, part: Model | SpaceSpec) -> str:
        """Covers all that the vectors, or the distances, are made from."""
        if isinstance(part, SpaceSpec):
            return digest(self.key(part.model), part.distance.key)
        return self._keys.get(part, lambda: digest(part.key, part.inputs(self.dataset), self.dataset.catalogue.key))

    def vectors(self, model: Model) -> Matrix:
        def build() -> Matrix:
            if not model.cached:
                return model.vectors(self.dataset)
            stored = self.store_for(model).arrays(
                "vectors", model.label, self.key(model), lambda: packed(model.vectors(self.dataset))
            )
            return unpacked(stored)

        return self._vectors.get(model, build)

    def space(self, spec: SpaceSpec) -> Space:
        if spec.conflict:
            raise ConfigError(spec.conflict)
        key = "space", self.key(spec)
        if self.holds_matrices:
            return self.held.get(key, lambda: self._with_matrix(spec), self.matrix_bytes + neighbour_bytes(self.size))
        return self.held.get(key, lambda: self._streamed(spec), neighbour_bytes(self.size))

    def _streamed(self, spec: SpaceSpec) -> StreamedSpace:
        ready = Lazy(lambda: checked_for(spec, self.vectors(spec.model), self.dataset.catalogue))
        return StreamedSpace(ready, spec.distance.pairwise, self.size, spec.distance.symmetric, *self._names(spec))

    def _names(self, spec: SpaceSpec) -> tuple[str, str, Store]:
        return spec.label, self.key(spec), self.store_for(spec)

    def _with_matrix(self, spec: SpaceSpec) -> Space:
        def build() -> Arrays:
            # Stored so that numpy.load gives [i, j] = dist(i, j); the transposition copies nothing.
            matrix = self._streamed(spec).matrix().T
            return {"matrix": matrix, "item_ids": np.array(self.dataset.catalogue.labels.to_pylist())}

        stored = self.store_for(spec).arrays("distances", spec.label, self.key(spec), build)
        return MatrixSpace(stored["matrix"].T, spec.distance.symmetric, *self._names(spec))

    def co_ratings(self, form: CountForm | None = None) -> Space:
        """How many users rated both items, or some `form` of that, served as distances are."""
        ratings = self.dataset.ratings
        users = len(ratings.with_history)

        def pairwise(rated: Matrix, reverse: bool) -> PairwiseKernel:
            assert not isinstance(rated, np.ndarray)
            both = sparse.OverlapSums(rated, rated)
            raters = np.diff(rated.indptr)

            def block(known: np.ndarray, columns: slice) -> np.ndarray:
                counts = both(known, columns)
                if form:
                    counts = form(counts, raters[known, None], raters, users)
                return counts.astype(np.float32)

            return sparse.pairwise(block, len(raters))

        audiences: Lazy[Matrix] = Lazy(lambda: ratings.matrix(binary=True).T.tocsr())
        streamed = StreamedSpace(audiences, pairwise, self.size, True, "co-ratings")
        key = "co-ratings", ratings.known_key, form
        if self.holds_several:
            return self.held.get(key, lambda: MatrixSpace(streamed.matrix(), True), self.matrix_bytes)
        return self._vectors.get(key, lambda: streamed)
