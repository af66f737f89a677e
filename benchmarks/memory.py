"""How far a process's peak rises under `--memory 100MB`, above that of the least work on the same data."""

import numpy as np

from benchmarks import generated


def _rises(bench, label, data, users, items):
    def peak(count, length, *more):
        lists = bench.saved("lists.csv", generated.lists(users[:count], items, length))
        score = "score", *data, "--lists", lists, "--memory", "100MB", "--out", "scores.csv", *more
        bench.cold(*score)  # Compiling takes memory of its own.
        return 1000 * float(bench.cold(*score)[1].removesuffix(" GB"))

    usual = peak(2, 10, "--limits", "greedy")
    cases = {
        "200 lists of 10": (200, 10),
        "the same with --explain": (200, 10, "--explain", "explained.csv"),
        "200 lists of 250": (200, 250),
        "the same with --explain ": (200, 250, "--explain", "explained.csv"),
        "2 lists of 2,000": (2, 2000),
    }
    for case, arguments in cases.items():
        print(f"{label}, {case}: {peak(*arguments) - usual:+.0f} MB, over {usual:.0f}", flush=True)


def run(bench):
    ratings = "--ratings", bench.saved("ratings.csv", bench.ratings)
    _rises(bench, "audience", ratings, bench.ratings.user_id.unique(), bench.ratings.item_id.unique())

    users = np.arange(1000)
    items = np.arange(1, 30_001)
    np.savez(bench.folder / "vectors.npz", ids=items, vectors=generated.embeddings(len(items), 64))
    histories = bench.saved("ratings.csv", generated.lists(users, items, 30, seed=30).drop(columns="rank"))
    _rises(bench, "30,000 embeddings", ("--ratings", histories, "--vectors", "vectors.npz"), users, items)
