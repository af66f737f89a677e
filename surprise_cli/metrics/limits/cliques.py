"""A ceiling over the most surprise of a long list.

Of some items that all lie within r of one another, only the first in a sequence can pay more than r.
docs/limits.md has the argument in full.
"""

import numpy as np

from surprise_cli.core.kernels import greater, lean_kernel

# An item joins a clique only if that takes this share off its lead over the last step. Else it is worth more as the
# head of a clique of its own.
_LEAST_SAVING = 0.2


def clique_caps(surprise: np.ndarray, table: np.ndarray, last_step: float) -> np.ndarray:
    """A cap for each item of a pool, such that no t of them pay more than the t highest caps.

    `surprise` is the pool's, in falling order, and table[j, i] is the greater of dist(i, j) and dist(j, i) within it.
    `last_step` is about what a good sequence pays last; any value gives true caps.
    """
    pool = len(surprise)
    joins_below = np.minimum(surprise, surprise - np.float32(_LEAST_SAVING) * (surprise - np.float32(last_step)))
    caps = surprise.copy()
    _join_cliques(table, joins_below, np.empty(pool, np.uint32), np.empty((2, pool), np.float32), caps)
    return caps


@lean_kernel
def _join_cliques(
    table: np.ndarray, joins_below: np.ndarray, clique_of: np.ndarray, scratch: np.ndarray, caps: np.ndarray
) -> None:
    """Each item in turn joins the clique that it leaves narrowest, and is capped at that diameter."""
    diameters = scratch[0]
    widened = scratch[1]
    cliques = 0
    for i in range(len(table)):
        for clique in range(cliques):
            widened[clique] = diameters[clique]
        for j in range(i):
            widened[clique_of[j]] = greater(widened[clique_of[j]], table[i, j])
        chosen = cliques
        narrowest = joins_below[i]
        for clique in range(cliques):
            if widened[clique] < narrowest:
                chosen = clique
                narrowest = widened[clique]
        clique_of[i] = chosen
        if chosen < cliques:
            diameters[chosen] = caps[i] = narrowest
        else:
            diameters[chosen] = 0
            cliques += 1
