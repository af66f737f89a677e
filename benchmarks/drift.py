"""What `drift` costs, and how often its verdict is right."""

from functools import partial

import numpy as np
import pandas as pd

import surprise_cli
from benchmarks import generated
from benchmarks.harness import best_time, show

_START, _MONTH = 1_704_067_200, 31 * 86_400


def simulated(seed, narrowing, users=362, items=300):
    """Two months of lists from a steady system, but for a share of the places given to each user's closest items."""
    rng = np.random.default_rng(seed)
    points, known = rng.normal(size=(items, 8)), rng.random((users, items)).argsort(axis=1)[:, :15]
    gaps = np.linalg.norm(points[:, None] - points, axis=2)[known].min(axis=1)
    gaps[gaps == 0] = np.inf
    ratings = generated.frame(
        np.repeat(np.arange(users), 15), known.ravel(), timestamp=_START - rng.integers(1, 9999, known.size)
    )
    months = []
    for month, share in enumerate((0, narrowing)):
        listed = (rng.random(gaps.shape) + np.isinf(gaps)).argsort(axis=1)[:, :10]
        listed = np.where(rng.random(listed.shape) < share, gaps.argsort(axis=1)[:, :10], listed)
        months.append(
            generated.frame(np.repeat(np.arange(users), 10), listed.ravel(), timestamp=_START + month * _MONTH)
        )
    return surprise_cli.drift(
        ratings, pd.concat(months), vectors=(np.arange(items), points), distance="euclidean", limits="greedy"
    ).verdict


def run(bench):
    steady = [simulated(seed, 0) for seed in range(400)]
    print(f"false alarms: {np.mean([verdict.fell for verdict in steady]):.1%} of {len(steady)}")
    planted = [simulated(seed, 0.12) for seed in range(400, 600)]
    fall = -np.mean([verdict.change.mean for verdict in planted])
    print(
        f"a planted fall of {fall:.3f} is found in "
        f"{np.mean([verdict.fell for verdict in planted]):.1%} of "
        f"{len(planted)}"
    )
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
