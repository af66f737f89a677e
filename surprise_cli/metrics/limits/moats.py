"""A proven floor under the least surprise, by dual ascent.

A sequence is a tree: each item hangs from the known item or the earlier item that is nearest to
it. A *moat* is a width given to a group of items, such that no arc is shorter than the moats it
crosses on its way in. A tree must cross every moat around any of its items, so it costs at least
their total width. Groups are nested, and a knapsack over them finds the k items that owe least.
docs/limits.md has the argument in full.
"""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import kernel, lean_kernel
from surprise_cli.metrics.limits.ranking import nearest_open, smallest

_MOST_NODES = 8192
_TRIALS = 12


class Moats(NamedTuple):
    """Working memory. An item becomes a node when a moat first needs it; a group is named by a node."""

    node_of: np.ndarray  # By item; -1 if none.
    item: np.ndarray
    arc: np.ndarray  # The node's shortest arc that may still come from outside its group.
    length: np.ndarray  # Of that arc.
    load: np.ndarray  # The total width of the moats around the node.
    group: np.ndarray
    next_member: np.ndarray
    members: np.ndarray  # By group; 0 once it has merged into another.
    owed: np.ndarray  # Group by t: the least that t of its members owe.
    state: np.ndarray  # By group.
    stack: np.ndarray
    counts: np.ndarray  # Nodes, and work done.


_IDLE, _GROWING, _ROOTED = 0, 1, 2


def workspace(size: int, k: int) -> Moats:
    nodes = min(size, _MOST_NODES)
    item, arc, group, next_member, members, state, stack = np.zeros((7, nodes), np.int32)
    node_of, (length, load), owed = (np.full(size, -1, np.int32), np.zeros((2, nodes)), np.zeros((nodes, k + 1)))
    return Moats(
        node_of, item, arc, length, load, group, next_member, members, owed, state, stack, np.zeros(2, np.int64)
    )


@kernel
def floor(
    surprise: np.ndarray,
    k: int,
    parents: np.ndarray,
    distances: np.ndarray,
    found: float,
    dearest_step: float,
    tolerance: float,
    budget: int,
    m: Moats,
    base: np.ndarray,
) -> float:
    """No k open items hold less surprise than this. Work stops within `tolerance` of `found`.

    Moats grow until every item owes some level. Any level gives a true floor, so several are
    tried, from the mean step of the best sequence towards its dearest. `base` is set so that a
    sequence in which item i pays d holds at least base[i] + d.
    """
    cheapest = nearest_open(surprise, parents, distances)
    for i in range(len(surprise)):
        cheapest[i] = min(cheapest[i], surprise[i]) if surprise[i] >= 0 else np.inf
    first = smallest(cheapest, np.int64(64))  # The likeliest items get first claim on the slack.
    bound, best_share, best_grown, m.counts[1] = -1.0, 0.0, -1.0, 0
    for trial in range(_TRIALS):
        # No moats at all; then shares 0 and 0.3 of the way; then ever closer around the best share.
        share = 0.3 * (trial - 1) if trial < 3 else best_share + (-1) ** trial * 0.3 / 2 ** ((trial - 1) // 2)
        if share < 0 and trial:
            share *= found / max(k * dearest_step, found)
        level = found / k + share * (dearest_step - found / k) if trial else 0.0
        for node in range(m.counts[0]):
            m.node_of[m.item[node]] = -1
        m.counts[0] = 0
        for n in range(len(first) + len(surprise)):
            i = first[n] if n < len(first) else n - len(first)
            if cheapest[i] < level and _node(m, i, cheapest, level) >= 0:
                _grow(m, m.group[m.node_of[i]], k, level, budget, surprise, cheapest, parents, distances)
        least = _least_owed(m, cheapest, k)
        # One more moat surrounds the whole catalogue: some item must hang from the known ones.
        proven = np.inf
        for i in range(len(surprise)):
            proven = min(proven, _base(m, i, least) + surprise[i] if surprise[i] >= 0 else np.inf)
        proven = max(proven, least[k])
        if trial and proven > best_grown:
            best_grown, best_share = proven, share
        if proven > bound:
            bound = proven
            for i in range(len(base)):
                base[i] = _base(m, i, least)
        m.counts[1] += len(surprise)
        if bound >= found - tolerance or m.counts[1] > budget / 4:
            break
    return bound


@lean_kernel
def _base(m: Moats, i: int, least: np.ndarray) -> float:
    return least[-2] if m.node_of[i] < 0 else least[-1] - m.load[m.node_of[i]]


@lean_kernel
def _node(m: Moats, i: int, cheapest: np.ndarray, level: float) -> int:
    """Item i's node, made with a moat of its own if need be; -1 if there is no room."""
    if m.node_of[i] < 0 and m.counts[0] < len(m.item):
        node = m.node_of[i] = m.counts[0]
        m.counts[0] += 1
        m.item[node], m.group[node], m.next_member[node], m.members[node] = i, node, -1, 1
        m.arc[node], m.length[node], m.state[node] = 0, cheapest[i], _IDLE
        m.load[node] = m.owed[node, 1] = min(cheapest[i], level)
    return m.node_of[i] + 0  # As int64, the one type that its callers are compiled for.


@lean_kernel
def _need(m: Moats, group: int, k: int, level: float) -> float:
    """The width that would make every choice from the group owe `level` an item."""
    need = 0.0
    for t in range(1, 0 if m.state[group] == _ROOTED else min(m.members[group], k) + 1):
        need = max(need, level * t - m.owed[group, t])
    return need if need > 1e-9 * level else 0.0


@lean_kernel
def _grow(
    m: Moats,
    first: int,
    k: int,
    level: float,
    budget: int,
    surprise: np.ndarray,
    cheapest: np.ndarray,
    parents: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Widen a group's moat until it needs no more. A group that it runs into grows first, then joins it."""
    top, m.stack[0], width = 0, first, parents.shape[1]
    complete = width == len(surprise) - 1
    while top >= 0:
        group = np.int64(m.stack[top])
        need = _need(m, group, k, level)
        if need == 0 or m.counts[1] > budget:
            m.state[group] = _IDLE if m.state[group] == _GROWING else m.state[group]
            top -= 1
            continue
        m.state[group] = _GROWING
        slack, source, node = np.inf, -1, group
        while node >= 0:
            if m.length[node] - m.load[node] < slack:  # Lengths only rise, so the rest need no second look.
                i, a = m.item[node], m.arc[node]
                while a < width and distances[i, a] < surprise[i]:
                    parent = m.node_of[parents[i, a]]
                    if surprise[parents[i, a]] >= 0 and (parent < 0 or m.group[parent] != group):
                        break
                    a += 1
                m.counts[1] += 4 + a - m.arc[node]
                # Arcs that the neighbour list leaves out are no shorter than its last: let them be the root's.
                length = surprise[i] if a == width and complete else min(surprise[i], distances[i, min(a, width - 1)])
                m.arc[node], m.length[node] = a, length
                if length - m.load[node] < slack:
                    slack, source = (length - m.load[node], parents[i, a] if a < width and length < surprise[i] else -1)
            node = m.next_member[node]
        m.counts[1] += m.members[group]
        moat, node = min(slack, need), group
        if moat > 0:
            while node >= 0:
                m.load[node] += moat
                node = m.next_member[node]
            for t in range(1, min(m.members[group], k) + 1):
                m.owed[group, t] += moat
        if slack > need:
            continue
        other = _node(m, source, cheapest, level) if source >= 0 else -1
        other = m.group[other] if other >= 0 else -1
        if other < 0 or m.state[other] == _ROOTED:
            m.state[group] = _ROOTED
        elif m.state[other] == _GROWING:  # A cycle: all that wait on one another become one.
            while m.stack[top] != other:
                _merge(m, other, np.int64(m.stack[top]), k)
                top -= 1
        elif _need(m, other, k, level) > 0:
            top += 1
            m.stack[top] = other
        else:
            _merge(m, group, other, k)


@lean_kernel
def _combine(least: np.ndarray, held: int, owed: np.ndarray, members: int, k: int) -> None:
    """least[t] becomes the cheapest way to take t items from the `held` so far and a group's members."""
    for t in range(min(held + members, k), 0, -1):
        best = least[t] if t <= held else np.inf
        for share in range(max(1, t - held), min(members, t) + 1):
            best = min(best, least[t - share] + owed[share])
        least[t] = best


@lean_kernel
def _merge(m: Moats, group: int, other: int, k: int) -> None:
    _combine(m.owed[group], np.int64(m.members[group]), m.owed[other], np.int64(m.members[other]), k)
    node, m.group[other] = other, group
    while m.next_member[node] >= 0:
        node = m.next_member[node]
        m.group[node] = group
    m.next_member[node], m.next_member[group] = m.next_member[group], other
    m.members[group] += m.members[other]
    m.members[other] = 0


@kernel
def _least_owed(m: Moats, cheapest: np.ndarray, k: int) -> np.ndarray:
    """For t up to k, the least that any t items owe. An item that is no node owes its cheapest arc."""
    outside, least, held = cheapest.copy(), np.zeros(k + 1), np.int64(0)
    for node in range(m.counts[0]):
        outside[m.item[node]] = np.inf
    for i in smallest(outside, k):
        least[held + 1] = least[held] + outside[i]
        held += 1
    for group in range(m.counts[0]):
        if m.members[group]:
            _combine(least, held, m.owed[group], np.int64(m.members[group]), k)
            held += m.members[group]
    return least
