"""What is known of a candidate that bears on whether its user will choose it."""

from typing import Any

import numpy as np

from surprise_cli.core.kernels import regrouping_kernel
from surprise_cli.core.store import Arrays
from surprise_cli.data.ratings import Ratings
from surprise_cli.rerankers.candidates import Candidates
from surprise_cli.rerankers.distances.table import DistanceTable, fill_rows

HEAD = 10  # The first candidates, which stand for what the recommender makes of the user.

# The rows of what `describe` returns. Counts and ranks are taken as logarithms.
SCORE = 0  # NaN where the list has no usable scores.
HEAD_SCORE = 1  # The mean over the head, as for all that begin with HEAD.
RANK = 2
HISTORY_SIZE = 3  # Less that of a typical user.
POPULARITY = 4
SURPRISE = 5  # The distance to the nearest known item.
NEAREST_POPULARITY = 6  # Of that item.
FARTHEST = 7  # The greatest distance to the history and the head.
NEAR_HISTORY = 8  # How far the mean distance to the history falls short of that.
NEAR_HEAD = 9  # Likewise, for the head.
STANDARD_SCORE = 10  # Within the list.
HEAD_POPULARITY = 11
HEAD_SURPRISE = 12
HEAD_NEAREST_POPULARITY = 13
HEAD_NEAR_HISTORY = 14
HEAD_NEAR_HEAD = 15
COUNT = 16

_HEAD_MEANS = (
    (HEAD_SCORE, SCORE),
    (HEAD_POPULARITY, POPULARITY),
    (HEAD_SURPRISE, SURPRISE),
    (HEAD_NEAREST_POPULARITY, NEAREST_POPULARITY),
    (HEAD_NEAR_HISTORY, NEAR_HISTORY),
    (HEAD_NEAR_HEAD, NEAR_HEAD),
)
_LOG_RANKS = np.log(np.arange(1, 1025))


def summarise(ratings: Ratings) -> Arrays:
    """All that `describe` needs of the ratings."""
    sizes = ratings.known.lengths
    return {
        "log_popularity": np.log1p(ratings.popularity).astype(np.float32),
        "typical_log_history": np.array([np.log(sizes[sizes > 0]).mean()]),
    }


def arguments(candidates: Candidates) -> tuple[Any, ...]:
    """Those of `describe`."""
    state = candidates.state
    listed = candidates.items, candidates.scores, candidates.has_scores
    return candidates.table, *listed, candidates.history, state["log_popularity"], state["typical_log_history"]


@regrouping_kernel
def describe(
    table: DistanceTable,
    items: np.ndarray,
    scores: np.ndarray,
    has_scores: bool,
    history: np.ndarray,
    log_popularity: np.ndarray,
    typical_log_history: np.ndarray,
) -> np.ndarray:
    """Features by candidates."""
    count = len(items)
    known = len(history)
    head = min(HEAD, count)
    popularities = log_popularity[items]
    known_popularities = log_popularity[history]
    values = fill_rows(table, 0, known + head)

    # Values are read before they are compared, which lets these loops use vector instructions.
    nearest = np.full(count, np.inf, np.float32)
    nearest_popularity = np.zeros(count, np.float32)
    for row in range(known):
        popularity = known_popularities[row]
        for n in range(count):
            distance = values[row, n]
            so_far = nearest[n]
            its_popularity = nearest_popularity[n]
            nearest[n] = distance if distance < so_far else so_far
            nearest_popularity[n] = popularity if distance < so_far else its_popularity
    farthest = np.zeros(count, np.float32)
    history_total = _totals(values[:known], farthest)
    head_total = _totals(values[known : known + head], farthest)

    out = np.empty((COUNT, count))
    history_size = np.log(known) - typical_log_history[0]
    mean_score = scores.mean()
    spread = scores.std()
    for n in range(count):
        others_in_head = max(head - 1, 1) if n < head else head
        out[SCORE, n] = scores[n] if has_scores else np.nan
        out[RANK, n] = _LOG_RANKS[min(n, len(_LOG_RANKS) - 1)]
        out[HISTORY_SIZE, n] = history_size
        out[POPULARITY, n] = popularities[n]
        out[SURPRISE, n] = nearest[n]
        out[NEAREST_POPULARITY, n] = nearest_popularity[n]
        out[FARTHEST, n] = farthest[n]
        out[NEAR_HISTORY, n] = farthest[n] - history_total[n] / known
        out[NEAR_HEAD, n] = farthest[n] - head_total[n] / others_in_head
        out[STANDARD_SCORE, n] = (scores[n] - mean_score) / spread if spread > 0 else 0.0
    for mean_row, row in _HEAD_MEANS:
        mean = out[row, :head].mean()
        for n in range(count):
            out[mean_row, n] = mean
    return out


@regrouping_kernel
def _totals(rows: np.ndarray, farthest: np.ndarray) -> np.ndarray:
    """The sum of each column. `farthest` is raised to its greatest value."""
    totals = np.zeros(len(farthest), np.float32)
    for row in range(len(rows)):
        for n in range(len(totals)):
            distance = rows[row, n]
            so_far = farthest[n]
            totals[n] += distance
            farthest[n] = distance if distance > so_far else so_far
    return totals
