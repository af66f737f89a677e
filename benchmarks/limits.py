"""What tight and exact limits cost, and how much they prove."""

import time
from typing import NamedTuple

import numpy as np

from benchmarks import generated
from benchmarks.harness import show
from surprise_cli.experiment.loading import load_config
from surprise_cli.metrics.item_surprise import nearest_earlier, nearest_known
from surprise_cli.metrics.limits import Exact, Tight
from surprise_cli.metrics.limits.users import find_limits
from surprise_cli.metrics.surprise import surprise_columns
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.puresvd import PureSvd
from surprise_cli.space.distances import Cosine
from surprise_cli.space.models import Audience
from surprise_cli.space.spaces import MatrixSpace
from surprise_cli.space.spec import SpaceSpec

LENGTHS = 5, 20, 100, 250


class Outcome(NamedTuple):
    milliseconds: float  # A user, with the neighbour lists.
    width: float
    shift: float  # Of the mean score, from its value under greedy limits.
    exact: int


def _measured(spaces, spec, lists, limits):
    known = spaces.dataset.ratings.known.take(lists.users)
    space = MatrixSpace(spaces.space(spec).matrix, spec.distance.symmetric)
    start = time.perf_counter()
    found, _ = find_limits(space, known, lists.items.lengths, limits)
    seconds = time.perf_counter() - start

    paid = np.minimum(nearest_known(space, known, lists.items).least, nearest_earlier(space, lists.items).least)
    columns = surprise_columns(lists.items.sums(paid), found, certified=True)
    return Outcome(
        milliseconds=1000 * seconds / len(known),
        width=np.nanmean(columns["normalised_high"] - columns["normalised_low"]),
        shift=np.nanmean(columns["normalised_surprise"] - columns["normalised_greedy"]),
        exact=int(found.exact.sum()),
    )


def _by_space(bench):
    spaces = bench.spaces
    everyone = np.arange(len(spaces.dataset.ratings.users))
    model = PureSvd().fitted(Training(spaces, None, 1))
    lists = {length: model.recommend(Request(everyone[::20], length, 1000)) for length in LENGTHS}
    top_ten = model.recommend(Request(everyone, 10, 1000))
    few = model.recommend(Request(everyone[::1010], 10, 1000))
    specs = [SpaceSpec(Audience(), Cosine()), *sorted(load_config("thesis").specs(), key=lambda spec: spec.code)]
    for some in (few, lists[20]):
        _measured(spaces, specs[0], some, Tight())  # Compiles.

    print(f"PureSVD's lists. space | k=10, all users: ms a user, width, shift | k={LENGTHS}: ms, width | exact")
    for spec in specs:
        outcome = _measured(spaces, spec, top_ten, Tight())
        row = [spec.code or spec.label, f"{outcome.milliseconds:.2f} {outcome.width:.4f} {outcome.shift:+.3f}"]
        for length in LENGTHS:
            outcome = _measured(spaces, spec, lists[length], Tight())
            row.append(f"{outcome.milliseconds:.2f} {outcome.width:.4f}")
        outcome = _measured(spaces, spec, few, Exact())
        print(*row, f"{outcome.exact} of {len(few)} in {outcome.milliseconds:.0f} ms", sep=" | ", flush=True)


def _long_lists(bench):
    """The default `score`, as a whole process."""
    ratings = bench.saved("ratings.csv", bench.ratings)
    users = bench.ratings.user_id.unique()
    items = bench.ratings.item_id.unique()
    for count, length in ((200, 250), (len(users), 250), (len(users), 300)):
        lists = bench.saved("lists.csv", generated.lists(users[:count], items, length))
        score = "score", "--ratings", ratings, "--lists", lists, "--out", "scores.csv"
        if count == 200:
            bench.cold(*score)  # Compiles.
        greedy, _ = bench.cold(*score, "--limits", "greedy")
        seconds, memory = bench.cold(*score)
        show(f"score, {count:,} lists of {length}", seconds, note=f"{seconds / greedy:.1f} times greedy; {memory}")


def run(bench):
    _long_lists(bench)
    _by_space(bench)
