"""Interests in taste, learnt from who chose what."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.memo import Lazy
from surprise_cli.core.seeds import draws, generator
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.sampling import sample_users
from surprise_cli.metrics.interests.base import Interests
from surprise_cli.metrics.interests.clusters import CLUSTERINGS, CLUSTERS, clustered, labels_of

MOST_USERS = 400_000  # Taste is learnt from a seeded sample of a larger log.
_SOURCE = "clusters of items that the same people chose"
_RANK = 32
_SPARE_RANK = 16
_POWER_ROUNDS = 5
_SHRINK = 10  # Choosers, as in the `audience` model.


def taste_interests(dataset: Dataset, seed: int) -> Interests:
    """Each half of the users is judged by clusters of the other half's choices.

    A history would otherwise look narrow because it had helped to make the clusters.
    """
    ratings = dataset.ratings
    halves = (draws(ratings.users.hashes, seed, "halves") & np.uint64(1)).astype(np.int32)
    teachers = sample_users(ratings.users, ratings.with_history, MOST_USERS, seed)

    def items_seen_by(half: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The vectors, the positions and the popularity of the items that the other half chose."""
        known = ratings.known.take(teachers[halves[teachers] != half]).matrix(len(ratings.items))
        popularity = known.sum(axis=0)
        chosen = np.flatnonzero(popularity)
        rng = generator(seed, f"taste {half}")
        return taste_vectors(known[:, chosen], rng) if len(chosen) else np.empty((0, 0)), chosen, popularity[chosen]

    learnt = parallel_map(items_seen_by, (0, 1))

    def in_clusters(count: int) -> Interests:
        def table(half: int) -> sp.csr_array:
            return clustered(*learnt[half], len(ratings.items), generator(seed, f"clusters {half}"), count)

        tables = parallel_map(table, (0, 1))
        return Interests.of(_SOURCE, tables, halves, labels_of(tables[0], dataset), CLUSTERINGS)

    return replace(in_clusters(CLUSTERS), teachers=len(teachers), sides=Lazy(lambda: in_clusters(2)))


def taste_vectors(known: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Items by 32: an SVD that damps heavy users and bestsellers, less its first component, which is popularity.

    By subspace iteration (Halko et al. 2011), which takes a log of any shape.
    """
    per_user, per_item = known.sum(axis=1), known.sum(axis=0)
    damped = sp.diags_array((per_user + per_user.mean()) ** -0.5) @ known @ sp.diags_array((per_item + _SHRINK) ** -0.5)
    damped = damped.astype(np.float32)
    basis = rng.standard_normal((known.shape[1], _RANK + 1 + _SPARE_RANK), np.float32)
    for _ in range(_POWER_ROUNDS):
        basis = np.linalg.qr(damped.T @ (damped @ basis))[0]
    projected = (damped @ basis).astype(float)
    squares, turns = np.linalg.eigh(projected.T @ projected)
    kept = np.argsort(-squares)[1 : _RANK + 1]
    return basis @ turns[:, kept] * np.sqrt(squares[kept].clip(0))
