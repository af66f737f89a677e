"""Closing the gap that the tight search leaves, as far as a time budget allows."""

import time

import numpy as np
import scipy.sparse as sp

from surprise_cli.metrics.limits.search import LONGEST_SEARCHED, Limit, Search

EXACT_WITHIN = 1e-6  # Of the maximum: the precision of the distances themselves.
_MOST_ITEMS, _MOST_ARCS = 4000, 50_000
_STEPS_A_SECOND = 3e8


def close_most(search: Search, surprise: np.ndarray, k: int, limit: Limit, seconds: float) -> Limit:
    if limit.proven - limit.found <= EXACT_WITHIN * limit.found or k > LONGEST_SEARCHED:
        return limit
    # An item can only help if it and the k - 1 most surprising would beat the best so far.
    ranked = np.sort(surprise[surprise >= 0])[::-1]
    useful = np.count_nonzero(ranked + ranked[: k - 1].sum(dtype=float) > limit.found)
    size, steps = int(np.clip(useful, k, 1024)), int(seconds * _STEPS_A_SECOND)
    better = search.branch(surprise, k, limit.found, size, EXACT_WITHIN * limit.found / 2, steps)
    return Limit(better.found, max(better.found, min(limit.proven, better.proven)))


def close_least(search: Search, surprise: np.ndarray, k: int, limit: Limit, base: np.ndarray, seconds: float) -> Limit:
    """Drop every item and arc that the bounds rule out, and give what is left to HiGHS."""
    deadline, ceiling = time.monotonic() + seconds, limit.found * (1 + EXACT_WITHIN)
    cheapest = search.cheapest(surprise)
    items = np.flatnonzero(base + cheapest <= ceiling).astype(np.int32)
    if not k <= len(items) <= _MOST_ITEMS:
        return limit
    # Row 0 holds the arcs from the known items, and row j + 1 those from item j.
    lengths = np.vstack([surprise[items], search.space.among(items)]).astype(float)
    lengths[1:][(lengths[1:] >= lengths[0]) | np.eye(len(items), dtype=bool)] = np.inf
    lengths[lengths + base[items] > ceiling] = np.inf
    _drop_remote_arcs(lengths, k, ceiling)
    tails, heads = np.nonzero(np.isfinite(lengths))
    if len(tails) > _MOST_ARCS or time.monotonic() >= deadline:
        return limit
    scale = 1000 / limit.found  # HiGHS works to fixed tolerances.
    found, proven = _cheapest_tree(tails - 1, heads, lengths[tails, heads] * scale, k, deadline - time.monotonic())
    found = min(limit.found, found / scale)
    return Limit(found, min(found, max(limit.proven, proven / scale)))


def _drop_remote_arcs(lengths: np.ndarray, k: int, ceiling: float) -> None:
    """Every item pays a share; the path from the known items to an arc pays what its steps cost beyond that."""
    cheapest = lengths.min(axis=0)
    shares = np.minimum(cheapest, np.sort(cheapest)[k - 1])
    extra, reach = lengths - shares, np.append(0, np.full(lengths.shape[1], np.inf))
    for _ in range(k - 1):
        reach[1:] = (reach[:, None] + extra).min(axis=0)
    lengths[reach[:, None] + extra + np.sort(shares)[:k].sum() > ceiling] = np.inf


def _cheapest_tree(
    tails: np.ndarray, heads: np.ndarray, lengths: np.ndarray, k: int, seconds: float
) -> tuple[float, float]:
    """The best tree of k arcs found and HiGHS's floor. The root, tail -1, sends a unit of flow to each item."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    arcs, size, inner = len(lengths), max(heads.max(), tails.max()) + 1, np.flatnonzero(tails >= 0)
    enters = sp.csr_array((np.ones(arcs), (heads, np.arange(arcs))), (size, arcs))
    leaves = sp.csr_array((np.ones(len(inner)), (tails[inner], inner)), (size, arcs))
    same = sp.eye_array(arcs, format="csr")
    reverse = (leaves.T @ enters).multiply(enters.T @ leaves).tocsr()
    rules = [  # On the variables (arc is used, flow along it, item is in), with bounds below and above.
        ([enters, None, -sp.eye_array(size)], 0, 0),
        ([-enters, enters - leaves, None], 0, 0),
        ([sp.diags_array(np.where(tails < 0, -k, 1.0 - k)), same, None], -np.inf, 0),
        ([-same, same, None], 0, np.inf),
        ([(same + reverse)[inner], None, -leaves.T.tocsr()[inner]], -np.inf, 0),
        ([None, None, sp.csr_array(np.ones((1, size)))], k, k),
    ]
    heights = [next(block for block in row if block is not None).shape[0] for row, _, _ in rules]
    lower, upper = (np.repeat([rule[side] for rule in rules], heights) for side in (1, 2))
    kinds = [arcs, arcs, size]
    result = milp(
        np.append(lengths, np.zeros(arcs + size)),
        constraints=LinearConstraint(sp.block_array([row for row, _, _ in rules], format="csr"), lower, upper),
        integrality=np.repeat([1, 0, 1], kinds),
        bounds=Bounds(0, np.repeat([1, k, 1], kinds)),
        options={"time_limit": max(seconds, 1e-3), "mip_rel_gap": EXACT_WITHIN / 10},
    )
    if result.x is None:
        return np.inf, 0.0
    return lengths[result.x[:arcs] > 0.5].sum(), result.mip_dual_bound
