"""Each item's exact nearest others under a Euclidean distance, without comparing most pairs.

Take x in a cluster with centre a, and y in one with centre b. Then x.(a - b) + y.(b - a) <= |x - y| |a - b|: the gap
along the line between the centres is at most the whole gap. Call those two terms the points' *depths*. If x's depth
and the least depth in y's cluster already put that cluster beyond the end of x's list, x skips it. Poor clusters cost
time, and never a neighbour.

What is not skipped is multiplied in single precision, once for both items. Close pairs are measured directly.
"""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import greater, kernel, lean_kernel, lesser, subroutine
from surprise_cli.core.threads import parallel_map, progress
from surprise_cli.space.chosen_pairs import Rounding, squared_gap
from surprise_cli.space.clusters import Region, regions
from surprise_cli.space.graph import Graph

_GUESTS_AT_ONCE = 1024
_UNDERFLOW = 1e-36
_TRUSTED_FROM = 2048  # Times the most that rounding can have moved a squared gap.
_UNBOUNDED = 1e36  # Beyond any squared gap, yet finite: it is multiplied by gaps of 0.


class Embedding(NamedTuple):
    """The distance is |x - y|^2, or its root, between rows of `vectors`, each times its `scale`."""

    points: np.ndarray  # The same in single precision, less any common offset.
    unresolved: np.ndarray  # Each item's share of a squared gap that `rounding` may count as 0.
    vectors: np.ndarray
    scale: np.ndarray
    rounding: Rounding
    is_root: bool


def search_clusters(embedding: Embedding, width: int, label: str) -> Graph:
    """The `width` nearest others of each item."""
    search = _Search(embedding, Graph.blank(len(embedding.points), width))
    sides = [_Side(region, embedding) for region in regions(embedding.points, label)]
    parallel_map(search.within, sides, label)
    # As in a tournament, no region is in two pairs of a round, so no two threads write to one list.
    for turn in progress(range(len(sides)), label):
        partners = (turn - np.arange(len(sides))) % len(sides)
        pairs = [(sides[first], sides[second]) for first, second in enumerate(partners) if first < second]
        parallel_map(search.between, pairs)
    return search.graph


class _Side:
    """A region, with what the bounds read, in its order."""

    def __init__(self, region: Region, embedding: Embedding) -> None:
        self.items, self.starts, self.centres = region
        self.sizes = np.diff(self.starts)
        self.cluster_of = np.repeat(np.arange(len(self.sizes)), self.sizes)
        points = embedding.points[self.items]
        # A product of two points is off by less than this share of their squared lengths, so each bound allows for it.
        error = (points.shape[1] + 64) * np.finfo(np.float32).eps
        lengths = np.einsum("ij,ij->i", points, points)
        self.slack = error * lengths + embedding.unresolved[self.items] + np.float32(_UNDERFLOW)
        self.lengths = lengths - self.slack
        self.centre_errors = error * np.einsum("ij,ij->i", self.centres, self.centres)
        self.heights = np.einsum("ij,ij->i", points, self.centres[self.cluster_of])
        self.heights -= 2 * error * lengths + self.centre_errors[self.cluster_of] + np.float32(_UNDERFLOW)
        self.spare = np.sqrt(2 * embedding.unresolved.max())
        self.limits = np.full(len(points), _UNBOUNDED, np.float32)  # No squared gap beyond this can enter a list.

    def cluster(self, number: int) -> slice:
        return slice(self.starts[number], self.starts[number + 1])


class _Approach:
    """One side's points, seen from the other's clusters. Tables are of those by these points, or these clusters."""

    def __init__(self, side: _Side, other: _Side, embedding: Embedding) -> None:
        self.side = side
        self.other = other
        self.points = embedding.points.take(side.items, axis=0)
        self.depths = other.centres @ self.points.T
        np.subtract(side.heights, self.depths, out=self.depths)
        self.shallowest = np.minimum.reduceat(self.depths, side.starts[:-1], axis=1) - other.centre_errors[:, None]

    def needs(self, opposite: _Approach, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each point must meet each of the other's clusters; and what share of each cluster must."""
        needs = np.empty(self.depths.shape, bool)
        counts = np.empty(gaps.shape, np.int32)
        hosts = np.subtract(opposite.shallowest.T, self.other.centre_errors[:, None], order="C")
        reach = np.sqrt(self.side.limits) + self.side.spare
        _mark_needs(self.depths, hosts, np.ascontiguousarray(gaps), self.side.starts, reach, needs, counts)
        return needs, counts / self.side.sizes


class _Search(NamedTuple):
    """Where two clusters need much of each other, one meeting of all their points costs less, and serves both."""

    embedding: Embedding
    graph: Graph

    def within(self, side: _Side) -> None:
        own = _Approach(side, side, self.embedding)
        for number in range(len(side.sizes)):  # First each cluster alone, which brings most limits down at once.
            cluster = side.cluster(number)
            self._compare(own, np.arange(cluster.start, cluster.stop), own, cluster, only_later=True)
        needs, shares = own.needs(own, _gaps(side, side))
        is_mutual = np.tril(shares + shares.T > 1, -1)
        is_done = is_mutual.T | np.eye(len(is_mutual), dtype=bool)
        self._meet(own, own, (needs | is_mutual.repeat(side.sizes, axis=1)) & ~is_done.repeat(side.sizes, axis=1))

    def between(self, pair: tuple[_Side, _Side]) -> None:
        first = _Approach(pair[0], pair[1], self.embedding)
        second = _Approach(pair[1], pair[0], self.embedding)
        gaps = _gaps(second.side, first.side)
        forward, forward_shares = first.needs(second, gaps)
        backward, backward_shares = second.needs(first, gaps.T)
        is_mutual = forward_shares + backward_shares.T > 1
        self._meet(first, second, forward | is_mutual.repeat(first.side.sizes, axis=1))
        self._meet(second, first, backward & ~is_mutual.T.repeat(second.side.sizes, axis=1))

    def _meet(self, guests: _Approach, hosts: _Approach, needs: np.ndarray) -> None:
        for number in np.flatnonzero(needs.any(axis=1)).tolist():
            self._compare(guests, needs[number].nonzero()[0], hosts, hosts.side.cluster(number))

    def _compare(
        self, guests: _Approach, chosen: np.ndarray, hosts: _Approach, cluster: slice, only_later: bool = False
    ) -> None:
        side = hosts.side
        of_cluster = side.items[cluster], side.lengths[cluster], side.slack[cluster], side.limits[cluster]
        of_guests = guests.side.items, guests.side.lengths, guests.side.slack, guests.side.limits
        for start in range(0, len(chosen), _GUESTS_AT_ONCE):
            some = chosen[start : start + _GUESTS_AT_ONCE]
            products = hosts.points[cluster] @ guests.points.take(some, axis=0).T
            _screen(products, only_later, *of_cluster, some, *of_guests, *self.embedding[2:], *self.graph)


def _gaps(first: _Side, second: _Side) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(first.centres, second.centres).astype(np.float32)


@lean_kernel
def _mark_needs(
    depths: np.ndarray,
    hosts: np.ndarray,
    gaps: np.ndarray,
    starts: np.ndarray,
    reach: np.ndarray,
    needs: np.ndarray,
    counts: np.ndarray,
) -> None:
    for host in range(len(depths)):
        for cluster in range(len(starts) - 1):
            shallowest = hosts[host, cluster]
            gap = gaps[host, cluster]
            count = 0
            for n in range(np.uint64(starts[cluster]), np.uint64(starts[cluster + 1])):
                needs[host, n] = is_near = depths[host, n] + shallowest <= gap * reach[n]
                count += is_near
            counts[host, cluster] = count


@kernel
def _screen(
    products: np.ndarray,
    only_later: bool,
    host_items: np.ndarray,
    host_lengths: np.ndarray,
    host_slack: np.ndarray,
    host_limits: np.ndarray,
    guests: np.ndarray,
    items: np.ndarray,
    lengths: np.ndarray,
    slack: np.ndarray,
    limits: np.ndarray,
    vectors: np.ndarray,
    scale: np.ndarray,
    rounding: Rounding,
    is_root: bool,
    listed: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer both of its items each pair of a host and a guest that may be near enough for either."""
    guest_lengths = np.empty(len(guests), np.float32)
    guest_limits = np.empty(len(guests), np.float32)
    for g in range(len(guests)):
        guest_lengths[g] = lengths[guests[g]]
        guest_limits[g] = limits[guests[g]]
    words = np.zeros(len(guests) // 8 + 1, np.uint64)
    flags = words.view(np.uint8)

    for h in range(len(host_items)):
        i = host_items[h]
        length = host_lengths[h]
        limit = host_limits[h]
        for g in range(len(guests)):  # This vectorises. Few pairs pass, so the flags are then read eight at a time.
            at_least = length + guest_lengths[g] - (products[h, g] + products[h, g])
            flags[g] = at_least <= greater(limit, guest_limits[g])
        for word in range(len(words)):
            if not words[word]:
                continue
            for g in range(8 * word, 8 * word + 8):
                if flags[g] and (g > h or not only_later):
                    j = items[guests[g]]
                    doubt = np.float64(host_slack[h] + slack[guests[g]])
                    squared = doubt + length + guest_lengths[g] - 2.0 * products[h, g]
                    if squared < _TRUSTED_FROM * doubt:
                        squared = squared_gap(vectors, scale, i, j, rounding)
                    distance = np.float32(np.sqrt(squared) if is_root else squared)
                    if squared <= limit:
                        limit = host_limits[h] = _limit(_insert(listed, distances, i, j, distance), is_root)
                    if squared <= guest_limits[g]:
                        guest_limits[g] = limits[guests[g]] = _limit(
                            _insert(listed, distances, j, i, distance), is_root
                        )


@subroutine
def _limit(last: float, is_root: bool) -> np.float32:
    """From the last distance of a list. It is a little over, since a pair that ties with that may still enter."""
    squared = np.float64(last) * last if is_root else np.float64(last)
    return np.float32(lesser(squared * (1 + 1e-5) + _UNDERFLOW, _UNBOUNDED))


@subroutine
def _insert(listed: np.ndarray, distances: np.ndarray, owner: int, item: int, distance: float) -> float:
    """Put the item in its place in the owner's list, unless it is there. Returns the list's last distance."""
    width = listed.shape[1]
    place = 0
    repeats = 0
    for n in range(width):
        place += distances[owner, n] < distance
        repeats += listed[owner, n] == item
    while place < width and distances[owner, place] == distance and listed[owner, place] < item:
        place += 1
    if place < width and not repeats:
        for n in range(width - 1, place, -1):
            listed[owner, np.uint64(n)] = listed[owner, np.uint64(n - 1)]
            distances[owner, np.uint64(n)] = distances[owner, np.uint64(n - 1)]
        listed[owner, place] = item
        distances[owner, place] = distance
    return distances[owner, width - 1]
