"""What `drift` costs."""

from functools import partial

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show

_START, _MONTH = 1_704_067_200, 31 * 86_400


def run(bench):
    for users in (200, 6040):
        ratings = bench.ratings.assign(
            timestamp=_START + np.random.default_rng(0).integers(-12 * _MONTH, 12 * _MONTH, len(bench.ratings))
        )
        months = [
            generated.lists(ratings.user_id.unique()[:users], ratings.item_id.unique(), 10, seed) for seed in range(12)
        ]
        lists = pd.concat([month.assign(timestamp=_START + n * _MONTH) for n, month in enumerate(months)])
        given = "--ratings", bench.saved("ratings.csv", ratings), "--limits"
        for limits in ("greedy", "tight"):
            if limits == "greedy":
                once = best_time(partial(surprise_cli.score, ratings, months[0], limits=limits), 2)
                seconds = best_time(partial(surprise_cli.drift, ratings, lists, limits=limits), 2)
                show(f"drift, 12 months of {users:,} users, {limits}, API", seconds, ("12 score runs", 12 * once))
            bench.cli(
                "score", *given, limits, "--lists", bench.saved("month.csv", months[0].head(10))
            )  # Builds the matrix.
            once = bench.cli("score", *given, limits, "--lists", bench.saved("month.csv", months[0]))[0]
            seconds, memory = bench.cli("drift", *given, limits, "--lists", bench.saved("lists.csv", lists))
            show(f"drift, 12 months of {users:,} users, {limits}, CLI", seconds, ("12 score runs", 12 * once), memory)
