"""A proven floor under the least surprise, by dual ascent.

A sequence is a tree: each item hangs from the known item or the earlier item that is nearest to
it. A *moat* is a width given to a group of items, such that no arc is shorter than the moats it
crosses on its way in. A tree must cross every moat around any of its items, so it costs at least
their total width. Groups are nested, and a knapsack over them finds the k items that owe least.
docs/limits.md has the argument in full.
"""

from typing import Any

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel, lesser, subroutine
from surprise_cli.metrics.limits.primitives import smallest
from surprise_cli.space.graph import Graph

_FEWEST_SEEDS = 4096
_IDLE, _GROWING, _ROOTED = range(3)

# An item becomes a node when a moat first needs it. A group is named by its first node.
_NODE = np.dtype(
    [
        ("load", np.float64),  # The total width of the moats around the node.
        ("length", np.float32),  # Of its arc.
        ("arc", np.int32),  # Its shortest arc that may still come from outside its group.
        ("item", np.int32),
        ("group", np.int32),
        ("next_member", np.int32),
        # The rest describe the group that the node names.
        ("members", np.int32),  # 0 once it has merged into another.
        ("state", np.int32),
        ("waiting", np.int32),  # The group that ran into it, and waits for it to grow; or -1.
        ("table", np.int32),  # owed[table + t] is the least that t of its members owe.
        ("room", np.int32),  # The greatest t that the table has room for.
    ],
    align=True,
)


class Moats:
    """One user's moats. `cheapest` is the least that an item can ever pay; it and `surprise` are infinite if closed."""

    def __init__(self, surprise: np.ndarray, cheapest: np.ndarray, parents: Graph, k: int) -> None:
        self.work = 0
        self._surprise = surprise
        self._cheapest = cheapest
        self._parents = parents
        self._k = k
        # Moats start from the cheapest items, which get first claim on the slack. As many again may be drawn in.
        most_seeds = max(_FEWEST_SEEDS, 4 * k)
        capacity = min(2 * most_seeds, len(surprise))
        self._seeds = smallest(cheapest, most_seeds)
        # No other item is cheaper than the last seed, if there is another.
        self._others_pay = float(cheapest[self._seeds[-1]]) if len(self._seeds) == most_seeds else np.inf
        self._nodes = np.empty(capacity, _NODE)
        self._used = self._nodes[:0]
        self._node_of = np.full(len(surprise), -1, np.int32)
        # The groups' tables. Each size of room, a power of 2, takes at most two entries a node.
        self._owed = np.empty(2 * capacity * (k.bit_length() + 1))
        self._least = np.empty(k + 1)

    def floor(self, level: float, budget: int) -> float:
        """Grow moats afresh until every item owes `level`, or `work` reaches `budget`. No k items hold less."""
        items = self._surprise, self._cheapest, self._seeds, self._node_of
        self._node_of[self._used["item"]] = -1
        count, work = _grow(*items, *self._parents, self._nodes, self._owed, self._k, level, budget - self.work)
        self.work += work + len(self._surprise)
        self._used = self._nodes[:count]
        return _least_owed(*items, self._others_pay, self._used, self._owed, self._least)

    def bases(self) -> np.ndarray:
        """By the last moats grown, a sequence in which item i pays d holds at least bases[i] + d."""
        bases = np.full(len(self._surprise), self._least[-2])
        bases[self._used["item"]] = self._least[-1] - self._used["load"]
        return bases


@lean_kernel
def _grow(
    surprise: np.ndarray,
    cheapest: np.ndarray,
    seeds: np.ndarray,
    node_of: np.ndarray,
    parents: np.ndarray,
    distances: np.ndarray,
    nodes: np.ndarray,
    owed: np.ndarray,
    k: int,
    level: float,
    budget: int,
) -> tuple[int, int]:
    """Widen each seed's moat until it needs no more. A group that it runs into grows first, then joins it.

    Returns the number of nodes, and the work done.
    """
    count = 0
    work = 0
    free = 2 * len(nodes)  # Before this lie the tables of single nodes.
    for n in range(len(seeds)):
        if cheapest[seeds[n]] >= level or work > budget:
            break
        met = seeds[n]  # The item that was run into, or -1 for a known one.
        group = -1  # The group that ran into it.
        while True:
            other = -1
            if met >= 0:
                if node_of[met] < 0 and count < len(nodes):
                    node = nodes[count]
                    node_of[met] = node.group = count
                    node.item = met
                    node.arc = 0
                    node.length = cheapest[met]
                    node.next_member = -1
                    node.members = node.room = 1
                    node.state = _IDLE
                    node.table = 2 * count
                    owed[2 * count] = 0
                    owed[2 * count + 1] = node.load = lesser(cheapest[met], level)
                    count += 1
                if node_of[met] >= 0:
                    other = nodes[node_of[met]].group

            if other < 0 or nodes[other].state == _ROOTED:
                if group >= 0:
                    nodes[group].state = _ROOTED
            elif nodes[other].state == _GROWING:  # A cycle: all that wait on one another become one.
                while group != other:
                    free = _merge(nodes, owed, nodes[other], nodes[group], k, free)
                    group = nodes[group].waiting
            elif _need(nodes[other], owed, k, level) > 0:
                nodes[other].waiting = group
                group = other
            elif group >= 0:
                free = _merge(nodes, owed, nodes[group], nodes[other], k, free)

            while group >= 0:
                growing = nodes[group]
                need = _need(growing, owed, k, level)
                if need > 0 and work <= budget:
                    growing.state = _GROWING
                    slack, met, steps = _tightest_arc(surprise, node_of, parents, distances, nodes, growing)
                    work += steps
                    moat = lesser(slack, need)
                    member = group if moat > 0 else -1
                    while member >= 0:
                        nodes[member].load += moat
                        member = nodes[member].next_member
                    for t in range(lesser(growing.members, k) if moat > 0 else 0):
                        owed[np.uint64(growing.table + 1 + t)] += moat
                    if slack <= need:
                        break
                if growing.state == _GROWING:
                    growing.state = _IDLE
                group = growing.waiting
            if group < 0:
                break
    return count, work


@subroutine
def _need(group: Any, owed: np.ndarray, k: int, level: float) -> float:
    """The width that would make every choice from the group owe `level` an item."""
    need = 0.0
    if group.state != _ROOTED:
        for t in range(1, lesser(group.members, k) + 1):
            need = greater(need, level * t - owed[group.table + t])
    return need if need > 1e-9 * level else 0.0


@subroutine
def _tightest_arc(
    surprise: np.ndarray, node_of: np.ndarray, parents: np.ndarray, distances: np.ndarray, nodes: np.ndarray, group: Any
) -> tuple[float, int, int]:
    """Of the arcs into a group: the least slack, the item that it comes from or -1 for a known one, and the work."""
    width = parents.shape[1]
    lists_are_whole = width == len(surprise) - 1
    slack = np.inf
    source = -1
    work = group.members
    member = group.group
    while member >= 0:
        node = nodes[member]
        if node.length - node.load < slack:  # Lengths only rise, so the rest need no second look.
            item = node.item
            arc = node.arc
            length = surprise[item]
            parent = -1
            while arc < width and distances[item, arc] < length:
                listed = parents[item, arc]
                if surprise[listed] < np.inf and (node_of[listed] < 0 or nodes[node_of[listed]].group != group.group):
                    parent = listed
                    length = distances[item, arc]
                    break
                arc += 1
            if arc == width and not lists_are_whole:
                # Arcs that the neighbour list leaves out are no shorter than its last: let them be the root's.
                length = distances[item, width - 1]
            work += 4 + arc - node.arc
            node.arc = arc
            node.length = length
            if length - node.load < slack:
                slack = length - node.load
                source = parent
        member = node.next_member
    return slack, source, work


@subroutine
def _merge(nodes: np.ndarray, owed: np.ndarray, group: Any, other: Any, k: int, free: int) -> int:
    """`group` takes in `other`. Returns where the free part of `owed` then starts."""
    first = last = member = other.group
    while member >= 0:
        nodes[member].group = group.group
        last = member
        member = nodes[member].next_member
    nodes[last].next_member = group.next_member
    group.next_member = first

    ours = np.uint64(group.table)
    theirs = np.uint64(other.table)
    longest = lesser(group.members + other.members, k)
    if other.room > group.room:
        group.table = other.table
        group.room = other.room
    if longest > group.room:
        group.table = free
        group.room *= 2
        free += group.room + 1
    for t in range(longest, -1, -1):  # Downwards, since the new table may be one of the old.
        best = np.inf
        for share in range(np.uint64(greater(t - group.members, 0)), np.uint64(lesser(other.members, t) + 1)):
            best = lesser(best, owed[ours + np.uint64(t) - share] + owed[theirs + share])
        owed[group.table + t] = best
    group.members += other.members
    other.members = 0
    return free


@lean_kernel
def _least_owed(
    surprise: np.ndarray,
    cheapest: np.ndarray,
    seeds: np.ndarray,
    node_of: np.ndarray,
    others_pay: float,
    nodes: np.ndarray,
    owed: np.ndarray,
    least: np.ndarray,
) -> float:
    """Set least[t] to the least that any t items owe, and return the floor. One that is no node owes its cheapest."""
    k = len(least) - 1
    least[0] = 0
    n = 0
    for t in range(k):
        while n < len(seeds) and node_of[seeds[n]] >= 0:
            n += 1
        least[t + 1] = least[t] + (cheapest[seeds[n]] if n < len(seeds) else others_pay)
        n += 1
    for n in range(len(nodes)):
        if nodes[n].members:
            table = np.uint64(nodes[n].table)
            for t in range(k, 0, -1):
                best = least[t]
                for share in range(np.uint64(lesser(nodes[n].members, t) + 1)):
                    best = lesser(best, least[np.uint64(t) - share] + owed[table + share])
                least[t] = best

    # One more moat surrounds the whole catalogue: some item must hang from the known ones.
    entry = np.inf
    for i in range(len(surprise)):
        if surprise[i] < entry and node_of[i] < 0:
            entry = surprise[i]
    floor = least[k - 1] + entry
    for n in range(len(nodes)):
        floor = lesser(floor, least[k] - nodes[n].load + surprise[nodes[n].item])
    return greater(floor, least[k])
