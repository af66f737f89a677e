"""What tight and exact limits cost, and how much they prove."""

import time

import numpy as np

from surprise_cli.experiment.loading import load_config
from surprise_cli.metrics.limits import Exact, Tight
from surprise_cli.metrics.surprise import measure
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.knn import Knn
from surprise_cli.recommenders.simple import PureSvd
from surprise_cli.space.spaces import MatrixSpace


def _measured(spaces, spec, users, length, limits):
    """Milliseconds a user, the neighbour lists included; and the results of two algorithms."""
    lists = [each.recommend(Training(spaces, spec, 1), Request(users, length, 1000)) for each in (PureSvd(), Knn())]
    space, start = spaces.space(spec), time.perf_counter()
    results = measure(MatrixSpace(space.matrix, space.symmetric), spaces.dataset.ratings.known, lists, limits)
    return 1000 * (time.perf_counter() - start) / len(users), results


def _width(result):
    return np.mean(result["normalised_high"] - result["normalised_low"])


def run(bench):
    spaces, specs = bench.spaces, list(load_config("thesis").by_space())
    everyone = np.arange(len(spaces.dataset.ratings.users))
    _measured(spaces, specs[2], everyone[:4], 10, Exact())  # Compiles.
    print(
        "space | k=10, all users: ms a user, width FP, width N3, FP less greedy | k=5, 20, 100: ms and width FP | exact"
    )
    for spec in specs:
        cost, (svd, knn) = _measured(spaces, spec, everyone, 10, Tight())
        moved = np.mean(svd["normalised_surprise"] - svd["normalised_greedy"])
        row = [f"{spec.code} | {cost:.2f} {_width(svd):.4f} {_width(knn):.4f} {moved:+.3f}"]
        for length in (5, 20, 100):
            cost, (svd, _) = _measured(spaces, spec, everyone[::20], length, Tight())
            row.append(f"{cost:.2f} {_width(svd):.4f}")
        cost, (svd, _) = _measured(spaces, spec, everyone[::1010], 10, Exact())
        print(*row, f"{svd['exact'].sum()} of {len(svd['exact'])} in {cost:.0f} ms", sep=" | ", flush=True)
