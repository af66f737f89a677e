"""`score`, and reading files."""

from functools import partial

import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show
from surprise_cli.io.reader import Reader


def run(bench):
    path = bench.movielens / "ratings.dat"
    peer = "pandas", best_time(partial(pd.read_csv, path, sep=":", header=None, usecols=[0, 2, 4, 6]))
    show("read a million :: ratings, check and index them", best_time(lambda: Reader().dataset(path)), peer)
    lists = generated.lists(bench.ratings.user_id.unique(), bench.ratings.item_id.unique(), 10)
    few = lists.head(2000)
    cases = {
        "200": (bench.ratings, few),
        "6,040": (bench.ratings, lists),
        "60,400": (generated.copies(bench.ratings, 10), generated.copies(lists, 10)),
    }
    for users, (ratings, listed) in cases.items():
        files = "--ratings", bench.saved("ratings.csv", ratings), "--lists", bench.saved("lists.csv", listed)
        for limits in ("greedy", "tight")[: 1 if len(listed) > 100_000 else 2]:
            show(
                f"score, {users} users, {limits}, API",
                best_time(partial(surprise_cli.score, ratings, listed, limits=limits), 2),
            )
            seconds, memory = bench.cold("score", *files, "--limits", limits, "--out", "scores.csv")
            show(f"score, {users} users, {limits}, CLI, empty cache", seconds, note=memory)
    stock = partial(surprise_cli.stock, bench.ratings, users=200)
    show("stock, 200 users, API", best_time(stock, 2))
    show("stock, 200 users, CLI, empty cache", bench.cold("stock", "--ratings", path, "--users", 200)[0])
