"""Where a re-ranker's distances come from. A batch and a single request choose alike, so their lists agree."""

import numpy as np

from surprise_cli.core.errors import ConfigError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import footprint
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.distances.dense import DenseDistances
from surprise_cli.rerankers.distances.exact import MatrixDistances, VectorDistances
from surprise_cli.rerankers.distances.neighbours import NeighbourDistances
from surprise_cli.rerankers.distances.table import DistanceSource, DistanceTable
from surprise_cli.space.distances import Cosine, Euclidean
from surprise_cli.space.models import Audience
from surprise_cli.space.spaces import MatrixSpace
from surprise_cli.space.vectors import checked_for, packed

_NARROW = 256  # Sparse vectors with no more dimensions than this are quicker when made dense.


class NoDistances(DistanceSource):
    """For a method that says that it reads none."""

    kind = "none"

    def table(self, history: np.ndarray, items: np.ndarray) -> DistanceTable:
        raise ConfigError("A re-ranker that reads distances must not set `reads_space = False`.")


KINDS = {each.kind: each for each in (NoDistances, NeighbourDistances, DenseDistances, VectorDistances)}


def distances_for(training: Training, needs_far: bool, listed: np.ndarray | None = None) -> DistanceSource:
    """The quickest source that will do.

    Args:
        training: The data, and the space.
        needs_far: Whether the distances between items that are not neighbours must be exact too.
        listed: Every candidate of a batch. Without it, the source serves any request, and holds no matrix.
    """
    spaces = training.spaces
    spec = training.spec
    assert spec
    model = spec.model
    if not needs_far and isinstance(model, Audience) and type(spec.distance) is Cosine:
        key = "neighbours for re-ranking", spaces.key(spec), digest(listed)
        return spaces.models.get(key, lambda: NeighbourDistances.of(training.ratings, model.shrink, listed), footprint)

    def checked() -> np.ndarray:
        return checked_for(spec, spaces.vectors(model), spaces.dataset.catalogue)

    given = spaces.vectors(model)
    is_compact = isinstance(given, np.ndarray) or given.shape[1] <= _NARROW
    if is_compact and type(spec.distance) in (Cosine, Euclidean):
        return DenseDistances.of(spec.distance, checked())
    if listed is not None and isinstance(space := spaces.space(spec), MatrixSpace):
        return MatrixDistances(spec.distance, {"matrix": space.matrix})
    return VectorDistances(spec.distance, packed(checked()))
