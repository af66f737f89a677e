"""Closing the gap that the tight search leaves, as far as a time budget allows."""

import time
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.metrics.limits.maximum import LARGEST_POOL, search_pool
from surprise_cli.metrics.limits.minimum import MinimumSearch
from surprise_cli.metrics.limits.primitives import Limit
from surprise_cli.space.spaces import Space

EXACT_WITHIN = 1e-6  # Of the maximum: the precision of the distances themselves.
_LONGEST = 256  # Beyond this, setting either search up would take longer than its budget.
_MOST_ITEMS = 4000
_MOST_ARCS = 50_000
_STEPS_A_SECOND = 3e8


def exact_maximum(space: Space, row: np.ndarray, k: int, limit: Limit, seconds: float) -> Limit:
    """Branch and bound with no margin, over every item that could help."""
    if limit.proven - limit.found <= EXACT_WITHIN * limit.found or k > _LONGEST:
        return limit
    # An item can only help if it and the k - 1 most surprising would beat the best so far.
    ranked = np.sort(row[row >= 0])[::-1]
    useful = np.count_nonzero(ranked + ranked[: k - 1].sum(dtype=float) > limit.found)
    size = int(np.clip(useful, k, LARGEST_POOL))
    steps = int(seconds * _STEPS_A_SECOND)
    better = search_pool(space, row, k, limit.found, size, EXACT_WITHIN * limit.found / 2, steps)
    return Limit(better.found, max(better.found, min(limit.proven, better.proven)))


def exact_minimum(search: MinimumSearch, limit: Limit, seconds: float) -> Limit:
    """Drop every item and arc that the bounds rule out, and give what is left to HiGHS."""
    deadline = time.monotonic() + seconds
    k = search.k
    ceiling = limit.found * (1 + EXACT_WITHIN)
    bases = search.bases()
    items = np.flatnonzero(bases + search.cheapest <= ceiling).astype(np.int32)
    if k > _LONGEST or not k <= len(items) <= _MOST_ITEMS:
        return limit

    # Row 0 holds the arcs from the known items, and row j + 1 those from item j.
    lengths = np.vstack([search.surprise[items], search.space.among(items)], dtype=float)
    between = lengths[1:]
    between[between >= lengths[0]] = np.inf
    np.fill_diagonal(between, np.inf)
    lengths[lengths + bases[items] > ceiling] = np.inf
    _drop_remote_arcs(lengths, k, ceiling)
    tails, heads = np.nonzero(np.isfinite(lengths))
    if len(tails) > _MOST_ARCS or time.monotonic() >= deadline:
        return limit

    scale = 1000 / limit.found  # HiGHS works to fixed tolerances.
    tree = _cheapest_tree(tails - 1, heads, lengths[tails, heads] * scale, k, deadline - time.monotonic())
    found = min(limit.found, tree.found / scale)
    return Limit(found, min(found, max(limit.proven, tree.proven / scale)))


def _drop_remote_arcs(lengths: np.ndarray, k: int, ceiling: float) -> None:
    """Every item pays a share; the path from the known items to an arc pays what its steps cost beyond that."""
    cheapest = lengths.min(axis=0)
    shares = np.minimum(cheapest, np.sort(cheapest)[k - 1])
    extra = lengths - shares
    reach = np.append(0, np.full(lengths.shape[1], np.inf))
    for _ in range(k - 1):
        reach[1:] = (reach[:, None] + extra).min(axis=0)
    lengths[reach[:, None] + extra + np.sort(shares)[:k].sum() > ceiling] = np.inf


class _Constraint(NamedTuple):
    """lower <= the sum of each matrix times its variables <= upper"""

    lower: float
    upper: float
    arc_is_used: Any = None
    flow: Any = None
    item_is_in: Any = None


def _tree_constraints(tails: np.ndarray, heads: np.ndarray, size: int, k: int) -> list[_Constraint]:
    """The root, tail -1, sends a unit of flow to each of k items."""
    arcs = len(tails)
    inner = np.flatnonzero(tails >= 0)
    enters = sp.csr_array((np.ones(arcs), (heads, np.arange(arcs))), (size, arcs))
    leaves = sp.csr_array((np.ones(len(inner)), (tails[inner], inner)), (size, arcs))
    same = sp.eye_array(arcs, format="csr")
    reverse = (leaves.T @ enters).multiply(enters.T @ leaves).tocsr()
    capacities = sp.diags_array(np.where(tails < 0, k, k - 1.0))
    return [
        _Constraint(0, 0, arc_is_used=enters, item_is_in=-sp.eye_array(size)),  # An item hangs from one arc,
        _Constraint(0, 0, arc_is_used=-enters, flow=enters - leaves),  # and keeps one unit.
        _Constraint(-np.inf, 0, arc_is_used=-capacities, flow=same),  # Only a used arc carries flow,
        _Constraint(0, np.inf, arc_is_used=-same, flow=same),  # and it carries some.
        # An arc or its reverse is used, not both, and only if its tail is in.
        _Constraint(-np.inf, 0, arc_is_used=(same + reverse)[inner], item_is_in=-leaves.T.tocsr()[inner]),
        _Constraint(k, k, item_is_in=sp.csr_array(np.ones((1, size)))),
    ]


def _cheapest_tree(tails: np.ndarray, heads: np.ndarray, lengths: np.ndarray, k: int, seconds: float) -> Limit:
    """The best tree of k arcs that HiGHS finds, and its floor."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    arcs = len(lengths)
    size = max(heads.max(), tails.max()) + 1
    constraints = _tree_constraints(tails, heads, size, k)
    rows = [[each.arc_is_used, each.flow, each.item_is_in] for each in constraints]
    heights = [max(part.shape[0] for part in row if part is not None) for row in rows]
    matrix = sp.block_array(rows, format="csr")
    lower = np.repeat([each.lower for each in constraints], heights)
    upper = np.repeat([each.upper for each in constraints], heights)
    variables = [arcs, arcs, size]
    result = milp(
        np.append(lengths, np.zeros(arcs + size)),
        constraints=LinearConstraint(matrix, lower, upper),
        integrality=np.repeat([1, 0, 1], variables),
        bounds=Bounds(0, np.repeat([1, k, 1], variables)),
        options={"time_limit": max(seconds, 1e-3), "mip_rel_gap": EXACT_WITHIN / 10},
    )
    if result.x is None:
        return Limit(np.inf, 0.0)
    return Limit(lengths[result.x[:arcs] > 0.5].sum(), result.mip_dual_bound)
