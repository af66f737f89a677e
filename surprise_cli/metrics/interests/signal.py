"""What the histories themselves show: whether users have interests of their own, and how they choose over time."""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.data.ragged import Ragged, offsets
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.sampling import sample_users
from surprise_cli.data.splits import chronological
from surprise_cli.metrics.interests.base import SEEN, Interests, breadth

_MOST_USERS = 20_000
_MOST_TIMED_USERS = 1000


class Signal(NamedTuple):
    """How well interests tell users apart."""

    informed: float  # The share of users who know three items that have interests.
    ratio: float  # Concentration within users, over that between users. 1 is no sign of taste.
    z: float  # Of the difference between those two.


def signal(interests: Interests, ratings: Ratings, seed: int) -> Signal:
    users = sample_users(ratings.users, ratings.with_history, _MOST_USERS, seed)
    known = ratings.known.take(users)
    within = interests.mix(users, known)
    rows = interests.rows(users, known)
    placed = np.where(within.placed > 1, within.placed, np.inf)
    between = np.full(len(users), np.nan)
    for judge in np.unique(interests.judges):
        is_counted = (interests.judges[users] == judge) & (within.placed > 1)
        if (count := is_counted.sum()) > 1:
            # Each user's mean vector meets the sum of everyone's, less their own.
            weights = np.repeat(is_counted / placed, rows.lengths)
            everyone = np.bincount(rows.values, weights, interests.vectors.shape[0]) @ interests.vectors
            with_everyone = rows.sums((interests.vectors @ everyone)[rows.values] * weights)
            with_self = within.concentration + (1 - within.concentration) / placed
            between[is_counted] = (with_everyone - with_self)[is_counted] / (count - 1)
    informed = float(np.mean(within.placed >= 3))
    own, others = within.concentration[~np.isnan(between)], between[~np.isnan(between)]
    if not (others > 1e-9).any():
        return Signal(informed, np.nan, np.nan)
    # Each user is also one side of everyone else's pairs, hence twice.
    error = max((own - 2 * others).std() / np.sqrt(len(own)), 1e-12)
    return Signal(informed, own.mean() / others.mean(), (own - others).mean() / error)


def breadth_of_own_runs(interests: Interests, ratings: Ratings, users: np.ndarray, seed: int) -> float:
    """That of each ten items that these users chose in a row, against their whole history. NaN with no usable times."""
    try:
        if not ratings.timed:
            return np.nan
    except DataError:  # An audit needs no times, and is not stopped by them.
        return np.nan
    users = sample_users(ratings.users, users[ratings.known.lengths[users] >= 2 * SEEN], _MOST_TIMED_USERS, seed)
    if not len(users):
        return np.nan
    known = ratings.known.take(users)
    in_order = ratings.known.values[chronological(ratings, seed, users)]
    counts = known.lengths // SEEN
    whole = in_order[known.places < np.repeat(SEEN * counts, known.lengths)]
    runs = interests.mix(users.repeat(counts), Ragged.from_padded(whole.reshape(-1, SEEN))).concentration
    of_runs = Ragged(offsets(counts), runs).means(runs)
    own = interests.mix(users, known).concentration
    has_both = ~np.isnan(of_runs + own)
    return float(breadth(of_runs[has_both].mean(), own[has_both].mean())) if has_both.any() else np.nan
