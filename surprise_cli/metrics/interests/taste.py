"""Interests in taste, learnt from who chose what."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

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

    def judge_of(half: int) -> list[sp.csr_array]:
        known = ratings.known.take(teachers[halves[teachers] != half]).matrix(len(ratings.items))
        popularity = known.sum(axis=0)
        chosen = np.flatnonzero(popularity)
        rng = generator(seed, f"interests {half}")
        vectors = taste_vectors(known[:, chosen], rng) if len(chosen) else np.empty((0, 0))
        return [clustered(vectors, chosen, popularity[chosen], len(ratings.items), rng, n) for n in (CLUSTERS, 2)]

    fine, coarse = (
        Interests.of(_SOURCE, tables, halves, labels_of(tables[0], dataset), CLUSTERINGS)
        for tables in zip(*parallel_map(judge_of, (0, 1)), strict=True)
    )
    return replace(fine, sides=coarse)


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
