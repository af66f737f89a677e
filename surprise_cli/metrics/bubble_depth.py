"""Bubble depth: does a listed item lie closer to the user who got it than to other people?"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from surprise_cli.core.kernels import kernel
from surprise_cli.core.seeds import draws
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.base import Metric, MetricContext
from surprise_cli.space.spaces import ItemRows, Space

PEERS = 40
_TIE = 2  # Distances that differ by so few steps of a float32 are equal but for rounding.


class BubbleDepth(Metric):
    """mean(sign(S(item, peer) - S(item, user))), over the listed items and the peers who do not know them.

    S is an item's surprise, and a user's `peers` are those nearest in history size, half on each side. Whatever belongs
    to the item, such as popularity, cancels: 0 is no more tailored than a stranger's list, and 1 always closer to home.
    A Somers' D, and this project's own measure.
    """

    name = "bubble-depth"
    higher_is_better = False

    peers: int = Field(PEERS, ge=2, le=10_000, multiple_of=2)

    def evaluate(self, context: MetricContext) -> np.ndarray:
        peers = Peers.of(context.ratings, context.lists.users, context.known.lengths, context.seed, self.peers)
        return bubble_depth(context.space, context.listed, context.to_history.nearest, peers)


@dataclass(frozen=True)
class Peers:
    """The peers of list n are rows `first[n]:last[n]` of `histories`, less row `own[n]`, which is its user's."""

    histories: Ragged
    first: np.ndarray
    last: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, ratings: Ratings, users: np.ndarray, sizes: np.ndarray, seed: int, count: int = PEERS) -> "Peers":
        """For lists whose `users` knew so many items: `sizes`. Equal sizes fall by the seed, not by id."""
        keys = _sort_keys(ratings.known.lengths, ratings.users.hashes, seed)
        order = np.argsort(keys, kind="stable")
        order = order[ratings.known.lengths[order] > 0]
        places = np.full(len(ratings.users), -1)
        places[order] = np.arange(len(order))
        wanted = _sort_keys(sizes, ratings.users.hashes[users], seed)
        first = np.maximum(np.searchsorted(keys[order], wanted, side="left") - count // 2, 0)
        last = np.minimum(np.searchsorted(keys[order], wanted, side="right") + count // 2, len(order))

        # Only the histories of someone's peers are gathered, so a small sample of a large log stays cheap.
        edges = np.bincount(first, minlength=len(order) + 1) - np.bincount(last, minlength=len(order) + 1)
        needed = np.cumsum(edges[:-1]) > 0
        rows = np.concatenate([[0], np.cumsum(needed)])
        is_in_range = (first <= places[users]) & (places[users] < last)
        own = np.where(is_in_range, rows[places[users]], -1)
        return cls(ratings.known.take(order[needed]), rows[first], rows[last], own)


def _sort_keys(sizes: np.ndarray, hashes: np.ndarray, seed: int) -> np.ndarray:
    return sizes.astype(np.uint64) << np.uint64(40) | draws(hashes, seed, "peers") >> np.uint64(24)


def bubble_depth(space: Space, listed: Ragged, nearest_known: np.ndarray, peers: Peers) -> np.ndarray:
    """For each list; NaN if every peer knows all its items. `nearest_known` has an item for each listed one."""
    order = np.lexsort((peers.last, peers.first))  # Neighbouring lists then share most of their peers.
    ordered = listed.take(order)
    nearest = nearest_known[listed.entries(order)]
    balance = np.zeros(len(ordered.values), np.int32)
    compared = np.zeros(len(ordered.values), np.int32)
    widest = int((peers.last - peers.first).max(initial=1))

    def fill(batch: slice) -> None:
        part = ordered.take(batch)
        span = ordered.span(batch)
        rows = order[batch]
        start = peers.first[rows].min()
        histories = peers.histories.take(slice(start, peers.last[rows].max()))
        first, last, own = (
            np.repeat(side[rows] - start, part.lengths) for side in (peers.first, peers.last, peers.own)
        )
        # The user's own surprise is read from the same row as the peers', so that equal distances tie exactly.
        others = np.concatenate([histories.values, nearest[span], part.values])

        def visit(found: ItemRows) -> None:
            bits = found.table.view(np.int32)
            _compare(bits, *found[1:], histories.starts, first, last, own, widest, balance[span], compared[span])

        space.visit_rows(part.values, others, visit)

    parallel_map(fill, space.batches(ordered, peers.histories.starts[peers.first[order]]), "bubble depth")
    comparisons = ordered.sums(compared)
    depths = np.empty(len(order))
    depths[order] = ordered.sums(balance) / np.where(comparisons > 0, comparisons, np.nan)
    return depths


@kernel
def _compare(
    table: np.ndarray,
    entries: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    own: np.ndarray,
    widest: int,
    balance: np.ndarray,
    compared: np.ndarray,
) -> None:
    """On the distances' bits as integers, which order the same way.

    `columns` holds the peers' histories, then each entry's nearest known item, then its own item.
    """
    nearest = columns[starts[-1] :]
    items = nearest[len(balance) :]
    # An item's entries come in the order of their peers, so a ring holds each peer's surprise while it is needed.
    ring = np.empty(widest, np.int64)
    done = 0
    for e in range(len(entries)):
        entry = entries[e]
        distances = table[rows[e]]
        if e == 0 or rows[e] != rows[e - 1]:
            done = 0
        for peer in range(max(first[entry], done), last[entry]):
            ring[peer % widest] = _surprise(distances, columns[starts[peer] : starts[peer + 1]], items[entry])
        done = max(done, last[entry])
        mine = distances[nearest[entry]]
        for peer in range(first[entry], last[entry]):
            theirs = ring[peer % widest]
            if theirs >= 0 and peer != own[entry]:
                balance[entry] += np.int32(theirs > mine + _TIE) - np.int32(theirs < mine - _TIE)
                compared[entry] += 1


@kernel
def _surprise(distances: np.ndarray, history: np.ndarray, item: int) -> np.int32:
    """The least distance to the history; or -1 if the item is in it."""
    least = np.int32(0x7FFFFFFF)
    for n in range(len(history)):
        least = min(least, distances[history[n]])
    if least == 0:
        for n in range(len(history)):
            if history[n] == item:
                return np.int32(-1)
    return least
