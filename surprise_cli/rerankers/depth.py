"""Buying surprise, and above all with items that lie no closer to this user than to others."""

from typing import Any

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import parallel_map
from surprise_cli.metrics.bubble_depth import PEERS, by_history_size
from surprise_cli.metrics.item_surprise import catalogue_surprise
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers import features, worth
from surprise_cli.rerankers.candidates import Candidates
from surprise_cli.rerankers.surprise import BySurprise, price_of, select

_SIZE_QUANTILES = (0, 0.1, 0.25, 0.45, 0.65, 0.8, 0.92, 1)  # Where the groups of peers stand, among all users.
_LOGISTIC_SLOPE = 1.7  # With this, the logistic curve is within 0.01 of the normal one.
_ROUNDING = 1e-6


class ByDepth(BySurprise):
    """As `surprise`, with a bonus of `emphasis` spreads times the share of peers whom the item would surprise less.

    Bubble depth is 1 less twice that share. It is estimated from the mean and deviation of each item's surprise to
    groups of users with histories of several sizes, so a request needs no peers.
    """

    name = "depth"
    default_weight = 0.17

    emphasis: float = Field(4, ge=0, le=1000)

    def prepare(self, training: Training) -> Arrays:
        return super().prepare(training) | _peer_tables(training)

    def needs_far_distances(self, weight: float) -> bool:
        return False

    def order(self, candidates: Candidates, weight: float, length: int) -> np.ndarray:
        state = candidates.state
        peers = state["peer_log_sizes"], state["peer_surprise"], self.emphasis
        arguments = features.arguments(candidates)
        return _order(arguments, worth.arguments(state), *peers, float(weight), length, candidates.top_n)


def _peer_tables(training: Training) -> Arrays:
    """Each group's mean log size; and by item and group, the mean and the deviation of the item's surprise."""
    known = training.ratings.known
    space = training.space
    users = by_history_size(training.ratings, training.seed)
    starts = np.unique(np.round(np.multiply(_SIZE_QUANTILES, max(len(users) - PEERS, 0))).astype(int))
    groups = [known.take(users[start : start + PEERS]) for start in starts]
    table = np.empty((space.size, len(groups), 2), np.float32)

    def fill(number: int) -> None:
        surprise = np.ma.masked_less(catalogue_surprise(space, groups[number]), 0, copy=False)
        table[:, number, 0] = surprise.mean(axis=0).filled(np.nan)
        table[:, number, 1] = surprise.std(axis=0).filled(np.nan)

    parallel_map(fill, range(len(groups)), "peers for re-ranking")
    return {"peer_log_sizes": np.array([np.log(group.lengths).mean() for group in groups]), "peer_surprise": table}


@kernel
def _order(
    arguments: tuple[Any, ...],
    model: tuple[Any, ...],
    log_sizes: np.ndarray,
    peer_surprise: np.ndarray,
    emphasis: float,
    weight: float,
    length: int,
    top_n: int,
) -> np.ndarray:
    table, items, _, _, history, _, _ = arguments
    described = features.describe(*arguments)
    worths, spread = worth.predict(described, *model)
    bonuses = _shares_less_surprised(described, items, np.log(len(history)), log_sizes, peer_surprise)
    bonuses *= emphasis * spread
    alone = described[features.SURPRISE]
    return select(table, worths, alone, bonuses, 1 - weight, price_of(weight, spread), length, top_n)


@kernel
def _shares_less_surprised(
    described: np.ndarray, items: np.ndarray, log_size: float, log_sizes: np.ndarray, peer_surprise: np.ndarray
) -> np.ndarray:
    """By a normal curve, whose moments lie between those of the two groups that are nearest in size."""
    lower = 0
    while lower + 2 < len(log_sizes) and log_sizes[lower + 1] < log_size:
        lower += 1
    upper = min(lower + 1, len(log_sizes) - 1)
    gap = log_sizes[upper] - log_sizes[lower]
    along = min(max((log_size - log_sizes[lower]) / gap, 0.0), 1.0) if gap > 0 else 0.0
    shares = np.empty(len(items))
    for n in range(len(items)):
        moments = peer_surprise[items[n]]
        mean = (1 - along) * moments[lower, 0] + along * moments[upper, 0]
        deviation = (1 - along) * moments[lower, 1] + along * moments[upper, 1]
        z = (described[features.SURPRISE, n] - mean) / (deviation + _ROUNDING * mean)
        shares[n] = 0.5 if np.isnan(z) else 1 / (1 + np.exp(-_LOGISTIC_SLOPE * z))
        # With no known item among its neighbours, its surprise is only known to be at least that.
        if described[features.NEAR_HISTORY, n] <= _ROUNDING * described[features.FARTHEST, n]:
            shares[n] = (1 + shares[n]) / 2
    return shares
