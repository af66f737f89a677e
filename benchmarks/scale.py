"""Catalogues too large for a matrix, and a cluster."""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show
from surprise_cli.evaluation.limits import limits_of


def _bare_products(vectors, rows):
    """The faster of two ways to multiply so many rows by the catalogue, timed on a tenth of them."""
    some = vectors[: rows // 10]
    times = []
    for height, width in ((500, len(vectors)), (1000, 4096)):
        out = np.empty((height, width), np.float32)

        def multiply(height=height, width=width, out=out):
            for top in range(0, len(some), height):
                for left in range(0, len(vectors), width):
                    a = some[top : top + height]
                    b = vectors[left : left + width]
                    np.matmul(a, b.T, out=out[: len(a), : len(b)])

        times.append(10 * best_time(multiply, 1))
    return min(times)


def _score(bench, ratings, lists, *more):
    """The arguments of a `score` of these tables."""
    files = "--ratings", bench.saved("ratings.csv", ratings), "--lists", bench.saved("lists.csv", lists)
    return "score", *files, "--out", "scores.csv", *more


def _with_embeddings(bench, items, users):
    """The arguments of a `score` of users who know 30 items each; and the vectors."""
    vectors = generated.embeddings(items, 64)
    ids = np.arange(1, items + 1)
    np.savez(bench.folder / "vectors.npz", ids=ids, vectors=vectors)
    ratings = generated.lists(np.arange(users), ids, 30, seed=30).drop(columns="rank")
    lists = generated.lists(np.arange(users), ids, 10, seed=10)
    return _score(bench, ratings, lists, "--vectors", "vectors.npz"), vectors


def _with_audiences(bench, items, users):
    ratings = generated.ratings(items // 2, items, 20 * items)
    return _score(bench, ratings, generated.lists(np.arange(1, users + 1), np.arange(1, items // 20), 10))


def _greedy(bench, label, score, peer=None):
    seconds, memory = bench.cold(*score, "--limits", "greedy")
    show(f"score, {label}, greedy", seconds, peer, memory)
    return seconds


def _greedy_and_tight(bench, label, score, peer=None):
    greedy = _greedy(bench, label, score, peer)
    seconds, memory = bench.cold(*score)
    scores = pd.read_csv(bench.folder / "scores.csv")
    width = (scores.normalised_high - scores.normalised_low).mean()
    show(f"score, {label}, tight", seconds, note=f"{seconds / greedy:.1f} times greedy; {width:.4f} wide; {memory}")


def _depth_alone(bench):
    """On the files that the last `score` read, each from a new Evaluator."""
    ratings, lists, vectors = (bench.folder / name for name in ("ratings.csv", "lists.csv", "vectors.npz"))
    new = partial(surprise_cli.Evaluator, ratings, vectors=vectors, limits="greedy")
    context = new().context
    known = context.ratings.known
    greedy = best_time(partial(limits_of, context, context.options.spec, known, np.full(len(known), 10)), 1)
    seconds = min(best_time(partial(new().evaluate, lists, ["bubble-depth", "homogeneity"]), 1) for _ in range(2))
    show("  evaluate depth and homogeneity alone", seconds, note=f"{seconds / greedy:.0%} of greedy limits' time")


def run(bench):
    bench.cold(*_with_embeddings(bench, 30_000, 100)[0])  # These two compile.
    bench.cold(*_with_audiences(bench, 30_000, 100))
    for items in (100_000, 500_000):
        score, vectors = _with_embeddings(bench, items, 1000)
        peer = "bare products", _bare_products(vectors, 50 * 1000)
        _greedy_and_tight(bench, f"{items:,} embeddings, 1,000 users", score, peer)
        _depth_alone(bench)
    _greedy_and_tight(bench, "100,000 audiences, 1,000 users", _with_audiences(bench, 100_000, 1000))

    score, vectors = _with_embeddings(bench, 50_000, 10_000)
    _greedy(bench, "50,000 embeddings, 10,000 users", score, ("bare products", _bare_products(vectors, 50 * 10_000)))
    if importlib.util.find_spec("distributed"):
        _greedy(bench, "the same on a local cluster", (*score, "--scheduler", "local"))

    bench.saved("large.csv", generated.ratings(162_000, 59_000, 25_000_000, tail=1.3))
    (bench.folder / "large.yaml").write_text("{dataset: {ratings: large.csv}, users: auto, limits: greedy}")
    seconds, memory = bench.cold("run", "large.yaml")
    show("run, 25 million ratings, PureSVD, greedy", seconds, note=memory)
