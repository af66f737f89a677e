"""Catalogues too large for a matrix, and a cluster."""

import importlib.util

import numpy as np

from benchmarks import generated
from benchmarks.harness import best_time, show


def _bare_products(vectors, rows):
    """The faster of two ways to multiply so many rows by the catalogue, timed on a tenth of them."""
    some, times = vectors[: rows // 10], []
    for height, width in ((500, len(vectors)), (1000, 4096)):
        out = np.empty((height, width), np.float32)

        def multiply(height=height, width=width, out=out):
            for top in range(0, len(some), height):
                for left in range(0, len(vectors), width):
                    a, b = some[top : top + height], vectors[left : left + width]
                    np.matmul(a, b.T, out=out[: len(a), : len(b)])

        times.append(10 * best_time(multiply, 1))
    return min(times)


def _embeddings(bench, items, users, limits="greedy", *more):
    vectors, ids = generated.embeddings(items, 64), np.arange(1, items + 1)
    np.savez(bench.folder / "vectors.npz", ids=ids, vectors=vectors)
    ratings, lists = (generated.lists(np.arange(users), ids, length, seed=length) for length in (30, 10))
    files = (
        "--ratings",
        bench.saved("ratings.csv", ratings.drop(columns="rank")),
        "--lists",
        bench.saved("lists.csv", lists),
    )
    seconds, memory = bench.cold(
        "score", *files, "--vectors", "vectors.npz", "--limits", limits, "--out", "scores.csv", *more
    )
    peer = ("bare products", _bare_products(vectors, 50 * users)) if limits == "greedy" and not more else None
    scores = np.genfromtxt(bench.folder / "scores.csv", delimiter=",", names=True)
    width = (
        f", interval {np.mean(scores['normalised_high'] - scores['normalised_low']):.3f} wide"
        if limits == "tight"
        else ""
    )
    show(f"score, {items:,} items, {users:,} users, {limits} {' '.join(more)}", seconds, peer, memory + width)


def run(bench):
    _embeddings(bench, 20_000, 100)  # Compiles.
    for items, users in ((50_000, 1000), (50_000, 10_000), (500_000, 1000)):
        _embeddings(bench, items, users)
    if importlib.util.find_spec("distributed"):
        _embeddings(bench, 50_000, 10_000, "greedy", "--scheduler", "local")
    bench.saved("large.csv", generated.ratings(162_000, 59_000, 25_000_000, tail=1.3))
    (bench.folder / "large.yaml").write_text("{dataset: {ratings: large.csv}, users: auto, limits: greedy}")
    seconds, memory = bench.cold("run", "large.yaml")
    show("run, 25 million ratings, PureSVD, greedy", seconds, note=memory)
    for items in (50_000, 500_000):
        _embeddings(bench, items, 1000, "tight")
