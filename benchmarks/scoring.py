"""`score`, and reading files."""

from functools import partial
from unittest import mock

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show
from surprise_cli.evaluation import audit
from surprise_cli.io.reader import Reader


def _reading(bench):
    path = bench.movielens / "ratings.dat"
    peer = "pandas", best_time(partial(pd.read_csv, path, sep=":", header=None, usecols=[0, 2, 4, 6]))
    show("read a million :: ratings, check and index them", best_time(lambda: Reader().dataset(path)), peer)


def _shares_of_a_default_score(bench):
    """What a second system costs, and what the measures of a bubble add."""
    is_held = np.random.default_rng(0).random(len(bench.ratings)) < 0.2
    train = bench.ratings[~is_held]
    first, second = map(surprise_cli.Evaluator(train).recommend, ("ease", "item-knn"))
    for label, held_out in (("", None), (" with held-out ratings", bench.ratings[is_held])):
        score = partial(surprise_cli.score, train, first, held_out=held_out)
        seconds = best_time(score, 2)
        with mock.patch.object(audit, "IN_TASTE", ()):
            without = best_time(score, 2)
        show(f"score of EASE{label}", seconds, note=f"the measures of interests add {seconds / without - 1:.0%}")

    evaluator = surprise_cli.Evaluator(train)
    once, again = (best_time(partial(evaluator.score, lists), 1) for lists in (first, second))
    show("a second system on one Evaluator", again, note=f"{again / once:.1%} of the first")


def _by_size(bench):
    lists = generated.lists(bench.ratings.user_id.unique(), bench.ratings.item_id.unique(), 10)
    cases = {
        "200": (bench.ratings, lists.head(2000)),
        "6,040": (bench.ratings, lists),
        "60,400": (generated.copies(bench.ratings, 10), generated.copies(lists, 10)),
    }
    for users, (ratings, listed) in cases.items():
        files = "--ratings", bench.saved("ratings.csv", ratings), "--lists", bench.saved("lists.csv", listed)
        for limits in ("greedy", "tight")[: 1 if len(listed) > 100_000 else 2]:
            seconds = best_time(partial(surprise_cli.score, ratings, listed, limits=limits), 2)
            show(f"score, {users} users, {limits}, API", seconds)
            seconds, memory = bench.cold("score", *files, "--limits", limits, "--out", "scores.csv")
            show(f"score, {users} users, {limits}, CLI, empty cache", seconds, note=memory)


def _stock(bench):
    show("stock, 200 users, API", best_time(partial(surprise_cli.stock, bench.ratings, users=200), 2))
    seconds, _ = bench.cold("stock", "--ratings", bench.movielens / "ratings.dat", "--users", 200)
    show("stock, 200 users, CLI, empty cache", seconds)


def run(bench):
    _reading(bench)
    _shares_of_a_default_score(bench)
    _by_size(bench)
    _stock(bench)
