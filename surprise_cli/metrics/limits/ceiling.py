"""A ceiling over the most surprise, for pools whose items all dull one another."""

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel


def chain_ceiling(surprise: np.ndarray, table: np.ndarray, outside: float, k: int, judges: int) -> float:
    """No k items hold more than this; those beyond the pool add at most `outside` each.

    Order the pool by how much each item dulls its first `judges` items; any order gives a true ceiling. In any
    sequence, an item pays no more than its distance to the most dulling item before it. Those *leaders* form a chain in
    that order, and the best chain is a longest path. The items between two leaders need only differ from each other.
    """
    pool = len(surprise)
    after = np.minimum(table, surprise, dtype=float)  # [j, i] is the most that item i pays after item j.
    np.fill_diagonal(after, surprise)
    order = np.argsort(-after[:, :judges].sum(axis=1), kind="stable")
    after = after[order].take(order, axis=1)

    # A leader's followers are earlier in the order, or from outside the pool.
    followers = np.full((pool, max(pool, k)), outside)
    followers[:, :pool] = np.maximum(np.tril(after, -1), outside)
    followers.sort(axis=1)
    added = followers[:, ::-1][:, :k].cumsum(axis=1)

    best = after.diagonal()[:, None] + outside * np.arange(k)
    _longest_chains(after, added, best)
    return max(k * outside, best[:, -1].max())


@lean_kernel
def _longest_chains(after: np.ndarray, added: np.ndarray, best: np.ndarray) -> None:
    """Raise best[n, t] to the most that t + 1 items can hold, the last leader being n.

    added[n, c] is the most that c + 1 followers of that leader can add.
    """
    pool, k = best.shape
    for n in range(pool):
        for earlier in range(n):
            for t in range(k - 1):
                best[n, t + 1] = greater(best[n, t + 1], best[earlier, t] + after[earlier, n])
        for t in range(k - 1, 0, -1):
            for count in range(t):
                best[n, t] = greater(best[n, t], best[n, t - count - 1] + added[n, count])
