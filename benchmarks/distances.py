"""Whole matrices, beside SciPy, scikit-learn and SimSIMD. Peers get their input ready-made, in float32."""

from functools import partial

import numpy as np
import scipy.sparse as sp
import simsimd
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise

from benchmarks import generated
from benchmarks.harness import best_time, show
from surprise_cli.core.memo import Lazy
from surprise_cli.core.threads import thread_count
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.models import RatingColumns, Terms
from surprise_cli.space.smoothing import Smoothed
from surprise_cli.space.spaces import StreamedSpace


def _peers(name, vectors):
    """By peer, a function of how many rows to compute."""
    dense = vectors.toarray() if sp.issparse(vectors) else vectors
    if name in ("kullback-leibler", "jensen-shannon", "aitchison"):
        dense = Smoothed.of(vectors).dense()
    if name == "aitchison":
        dense = np.log(dense) - np.log(dense).mean(axis=1, keepdims=True)
    dense = dense.astype(np.float32)
    simd, scipy, learn = {
        "euclidean": ("sqeuclidean", "euclidean", pairwise.euclidean_distances),
        "cosine": ("cosine", "cosine", pairwise.cosine_distances),
        "jaccard": (None, "braycurtis", pairwise.manhattan_distances),  # Jaccard follows from either.
        "kullback-leibler": ("kullbackleibler", None, None),
        "jensen-shannon": ("jensenshannon", "jensenshannon", None),
        "aitchison": ("sqeuclidean", "euclidean", pairwise.euclidean_distances),
    }[name]
    peers = {}
    if simd:
        peers["SimSIMD"] = lambda n: simsimd.cdist(
            dense[:n], dense, metric=simd, threads=thread_count(), out_dtype="float32"
        )
    if scipy:
        peers["SciPy"] = lambda n: cdist(dense[:n], dense, scipy)
    if learn:
        peers["scikit-learn"] = lambda n: learn(dense) if n == len(dense) else learn(dense[:n], dense)
    if learn and sp.issparse(vectors) and name != "aitchison":
        single = sp.csr_matrix(vectors.toarray(), dtype=np.float32)
        peers["scikit-learn, sparse"] = lambda n: learn(single) if n == len(dense) else learn(single[:n], single)
    return peers


def _best_peer(name, vectors):
    """Peers that would take over 10 s are timed on 256 rows, and scaled."""
    size = vectors.shape[0]
    times = {}
    for peer, rows in _peers(name, vectors).items():
        estimate = best_time(partial(rows, min(size, 256)), 1) * size / min(size, 256)
        times[peer] = estimate if estimate > 10 else best_time(partial(rows, size), 1 if estimate > 2 else 3)
    return min(times.items(), key=lambda pair: pair[1])


def streamed(distance, vectors):
    return StreamedSpace(Lazy.of(vectors), distance.pairwise, vectors.shape[0], distance.symmetric)


def matrix(distance, vectors):
    return streamed(distance, vectors).matrix()


def run(bench):
    inputs = {
        "terms": bench.spaces.vectors(Terms()),
        "ratings": bench.spaces.vectors(RatingColumns()),
        "500 x 64 dense": np.abs(generated.embeddings(500, 64)),
        "6,000 x 128 dense": np.abs(generated.embeddings(6000, 128)),
    }
    for label, vectors in inputs.items():
        for name, kind in DISTANCES.members.items():
            show(f"{name}, {label}", best_time(partial(matrix, kind(), vectors), 4), _best_peer(name, vectors))
