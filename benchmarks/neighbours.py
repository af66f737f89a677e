"""Exact neighbour lists under the cosine distance, beside FAISS's flat index."""

import re
import sysconfig
import time
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import generated
from benchmarks.distances import streamed
from benchmarks.harness import best_time, show
from surprise_cli.core.threads import thread_count
from surprise_cli.space.distances import Cosine
from surprise_cli.space.neighbours import neighbours

ITEMS = 100_000
DIMENSIONS = 64


def _sentences():
    """Latent semantic vectors of real English: phrases from the docstrings and comments of the installed packages."""
    phrases = set()
    for path in Path(sysconfig.get_path("purelib")).rglob("*.py"):
        text = " ".join(path.read_text(errors="ignore").split())
        phrases.update(re.findall(r"[A-Z][a-z]+(?:,? [a-z]+){4,}", text))
    chosen = np.random.default_rng(0).permutation(np.array(sorted(phrases), object))[:ITEMS]
    terms = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(chosen)
    vectors = TruncatedSVD(DIMENSIONS, random_state=0).fit_transform(terms).astype(np.float32)
    return vectors[vectors.any(axis=1)]


def _tastes(bench):
    """Sums of the SVD factors of three films that one user rated."""
    ratings = bench.spaces.dataset.ratings
    svd = TruncatedSVD(DIMENSIONS, random_state=0).fit(ratings.matrix(binary=True))
    factors = svd.components_.T * np.sqrt(svd.singular_values_)
    rng = np.random.default_rng(0)
    users = rng.integers(len(ratings.known), size=(ITEMS, 1))
    entries = ratings.known.starts[users] + rng.integers(ratings.known.lengths[users], size=(ITEMS, 3))
    return factors[ratings.known.values[entries]].sum(axis=1).astype(np.float32)


def _ours(vectors):
    return neighbours(streamed(Cosine(), vectors))[0]


def _flat_index(directions, count):
    index = faiss.IndexFlatIP(DIMENSIONS)
    index.add(directions)
    return index.search(directions, count + 1)


def run(bench):
    faiss.omp_set_num_threads(thread_count())
    inputs = {
        "clustered": generated.embeddings(ITEMS, DIMENSIONS),
        "sentences": _sentences(),
        "tastes": _tastes(bench),
        "noise, the worst case": np.random.default_rng(0).standard_normal((ITEMS, DIMENSIONS), np.float32),
    }
    _ours(inputs["clustered"][:30_000])  # Compiles.
    for label, vectors in inputs.items():
        start = time.perf_counter()
        graph = _ours(vectors)
        seconds = time.perf_counter() - start
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        peer = best_time(partial(_flat_index, directions, graph.width), 1)

        cosines = -np.sort(-directions[:200] @ directions.T, axis=1)[:, 1 : graph.width + 1]
        np.testing.assert_allclose(graph.distances[:200], (1 - cosines) / 2, atol=1e-6)
        show(f"{graph.width} nearest of {len(vectors):,} x {DIMENSIONS}, {label}", seconds, ("FAISS", peer))
