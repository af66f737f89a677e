"""Bubble depth: does a listed item lie closer to the user who got it than to other people?"""

from dataclasses import dataclass

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel, lesser, subroutine
from surprise_cli.core.seeds import draws
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.base import Jackknife, Metric, MetricContext
from surprise_cli.space.spaces import ItemRows, Space

PEERS = 40
_WELL_PLACED = 100  # Choosers. Beyond so many, the error in an item's place is taken to fade as 1 / n.
_WIDEST = 64  # The comparisons of a listed item are the bits of a word.
_TIE = 2  # Distances that differ by so few steps of a float32 are equal but for rounding.


class BubbleDepth(Metric):
    """mean(sign(S(item, peer) - S(item, user))), over the listed items and the peers who do not know them.

    S is an item's surprise, and a user's peers are the 40 nearest in history size, 20 on each side. Whatever belongs
    to the item, such as popularity, cancels: 0 is no more tailored than a stranger's list, and 1 always closer to home.
    A Somers' D, and this project's own measure.
    """

    name = "bubble-depth"
    higher_is_better = False

    def evaluate(self, context: MetricContext) -> Jackknife:
        peers = Peers.of(context.ratings, context.lists.users, context.known.lengths, context.seed)
        choosers = None if context.spec.model.content else context.ratings.popularity
        return bubble_depth(context.space, context.listed, context.to_history.nearest, peers, choosers)


@dataclass(frozen=True)
class Peers:
    """The peers of list n are rows `first[n]:last[n]` of `histories`, less row `own[n]`, which is its user's."""

    histories: Ragged
    first: np.ndarray
    last: np.ndarray
    own: np.ndarray

    @classmethod
    def of(cls, ratings: Ratings, users: np.ndarray, sizes: np.ndarray, seed: int) -> Peers:
        """For lists whose `users` knew so many items: `sizes`."""
        order = by_history_size(ratings, seed)
        keys = _sort_keys(ratings.known.lengths[order], ratings.users.hashes[order], seed)
        places = np.full(len(ratings.users), -1)
        places[order] = np.arange(len(order))
        wanted = _sort_keys(sizes, ratings.users.hashes[users], seed)
        first = np.maximum(np.searchsorted(keys, wanted, side="left") - PEERS // 2, 0)
        last = np.minimum(np.searchsorted(keys, wanted, side="right") + PEERS // 2, len(order))
        last = np.minimum(last, first + _WIDEST)

        # Only the histories of someone's peers are gathered, so a small sample of a large log stays cheap.
        edges = np.bincount(first, minlength=len(order) + 1) - np.bincount(last, minlength=len(order) + 1)
        needed = np.cumsum(edges[:-1]) > 0
        rows = np.concatenate([[0], np.cumsum(needed)])
        is_in_range = (first <= places[users]) & (places[users] < last)
        own = np.where(is_in_range, rows[places[users]], -1)
        return cls(ratings.known.take(order[needed]), rows[first], rows[last], own)


def by_history_size(ratings: Ratings, seed: int) -> np.ndarray:
    """The users who have a history, the shortest first. Equal sizes fall by the seed, not by id."""
    order = np.argsort(_sort_keys(ratings.known.lengths, ratings.users.hashes, seed), kind="stable")
    return order[ratings.known.lengths[order] > 0]


def _sort_keys(sizes: np.ndarray, hashes: np.ndarray, seed: int) -> np.ndarray:
    return sizes.astype(np.uint64) << np.uint64(40) | draws(hashes, seed, "peers") >> np.uint64(24)


def bubble_depth(
    space: Space, listed: Ragged, nearest_known: np.ndarray, peers: Peers, choosers: np.ndarray | None = None
) -> Jackknife:
    """For each list; NaN if every peer knows all its items. `nearest_known` has an item for each listed one.

    A user also moves the depth of everyone whose peer they are. The pseudo-values add that, which an interval needs.
    Give `choosers`, each item's count of them, if the space was estimated from their choices.
    """
    order = np.lexsort((peers.last, peers.first))  # Neighbouring lists then share most of their peers.
    ordered = listed.take(order)
    first = peers.first[order]
    outcomes = _outcomes(space, ordered, nearest_known[listed.entries(order)], peers, order)
    as_peer = np.zeros(len(peers.histories))
    depths = np.full(len(ordered), np.nan)
    _tally(outcomes.view(np.int64), ordered.starts, first, *np.empty((2, _WIDEST), np.int64), depths, as_peer)

    # A peer with no list of their own is counted with the listed user who is nearest in the order.
    places = np.where(peers.own[order] >= 0, peers.own[order], (first + peers.last[order]) // 2)
    scored = np.flatnonzero(~np.isnan(depths))
    pseudo_values = depths.copy()
    if len(scored):
        scored = scored[np.argsort(places[scored], kind="stable")]
        borders = (places[scored[1:]] + places[scored[:-1]]) / 2
        pseudo_values[scored] += np.bincount(np.searchsorted(borders, np.arange(len(as_peer))), as_peer, len(scored))
    back = np.argsort(order)
    if choosers is None or not len(scored):
        return Jackknife(depths[back], pseudo_values[back])
    return Jackknife(depths[back], pseudo_values[back], _variance_from_places(outcomes, ordered, depths, choosers))


def _variance_from_places(outcomes: np.ndarray, listed: Ragged, depths: np.ndarray, choosers: np.ndarray) -> float:
    """Everyone who is served an item shares the error in its place, which no number of lists averages away.

    This is what clustering by item adds to the variance of the mean depth (Cameron et al. 2011).
    """
    compared, more, less = np.bitwise_count(outcomes).T.astype(float)
    of_list = np.maximum(listed.sums(compared), 1)[listed.owners]
    residuals = (more - less - np.nanmean(depths) * compared) / of_list / np.count_nonzero(~np.isnan(depths))
    covariances = np.bincount(listed.values, residuals) ** 2 - np.bincount(listed.values, residuals**2)
    doubt = _WELL_PLACED / np.maximum(choosers[: len(covariances)], _WELL_PLACED)
    return max(float((doubt * covariances).sum()), 0)


def _outcomes(space: Space, ordered: Ragged, nearest: np.ndarray, peers: Peers, order: np.ndarray) -> np.ndarray:
    """For each listed item, three words with a bit for each peer: compared at all, more surprised, less surprised."""
    outcomes = np.zeros((len(ordered.values), 3), np.uint64)

    def fill(batch: slice) -> None:
        part = ordered.take(batch)
        span = ordered.span(batch)
        rows = order[batch]
        start = peers.first[rows].min()
        histories = peers.histories.take(slice(start, peers.last[rows].max()))
        windows = [np.repeat(side[rows] - start, part.lengths) for side in (peers.first, peers.last, peers.own)]
        # The user's own surprise is read from the same row as the peers', so that equal distances tie exactly.
        others = np.concatenate([histories.values, nearest[span], part.values])

        def visit(found: ItemRows) -> None:
            ring = np.empty(_WIDEST, np.int64)
            _compare(found.table.view(np.int32), *found[1:], histories.starts, *windows, ring, outcomes[span])

        space.visit_rows(part.values, others, visit)

    parallel_map(fill, space.batches(ordered, peers.histories.starts[peers.first[order]]), "bubble depth")
    return outcomes


@lean_kernel
def _compare(
    table: np.ndarray,
    entries: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    own: np.ndarray,
    ring: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    """On the distances' bits as integers, which order the same way.

    `columns` holds the peers' histories, then each entry's nearest known item, then its own item.
    """
    nearest_from = starts[len(starts) - 1]
    items_from = nearest_from + len(outcomes)
    # An item's entries come in the order of their peers, so a ring holds each peer's surprise while it is needed.
    done = 0
    for e in range(len(entries)):
        entry = entries[e]
        row = rows[e]
        if e == 0 or row != rows[e - 1]:
            done = 0
        item = columns[items_from + entry]
        for peer in range(greater(first[entry], done), last[entry]):
            ring[peer & (_WIDEST - 1)] = _surprise(table, row, columns, starts[peer], starts[peer + 1], item)
        done = greater(done, last[entry])
        mine = table[row, columns[nearest_from + entry]]
        compared = more = less = 0
        for peer in range(first[entry], last[entry]):
            theirs = ring[peer & (_WIDEST - 1)]
            bit = ((theirs >= 0) & (peer != own[entry])) << (peer - first[entry])
            compared |= bit
            more |= bit * (theirs > mine + _TIE)
            less |= bit * (theirs < mine - _TIE)
        outcomes[entry, 0] = compared
        outcomes[entry, 1] = more
        outcomes[entry, 2] = less


@subroutine
def _surprise(table: np.ndarray, row: int, columns: np.ndarray, start: int, stop: int, item: int) -> np.int32:
    """The least distance to the history `columns[start:stop]`; or -1 if the item is in it."""
    history = range(np.uint64(start), np.uint64(stop))
    least = np.int32(0x7FFFFFFF)
    for n in history:
        least = lesser(least, table[row, columns[n]])
    if least == 0:
        for n in history:
            if columns[n] == item:
                return np.int32(-1)
    return least


@lean_kernel
def _tally(
    outcomes: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    compared: np.ndarray,
    balance: np.ndarray,
    depths: np.ndarray,
    as_peer: np.ndarray,
) -> None:
    """Fills in each list's depth, and adds to `as_peer` how far each peer's comparisons pull on the depths."""
    for n in range(len(first)):
        total = 0
        net = 0
        for bit in range(len(compared)):
            of_peer = net_of_peer = 0
            for entry in range(np.uint64(starts[n]), np.uint64(starts[n + 1])):
                of_peer += outcomes[entry, 0] >> bit & 1
                net_of_peer += (outcomes[entry, 1] >> bit & 1) - (outcomes[entry, 2] >> bit & 1)
            compared[bit] = of_peer
            balance[bit] = net_of_peer
            total += of_peer
            net += net_of_peer
        if total:
            depths[n] = net / total
            for bit in range(lesser(len(compared), len(as_peer) - first[n])):
                as_peer[first[n] + bit] += (balance[bit] - depths[n] * compared[bit]) / total
