"""Trading the base order for surprise."""

from functools import partial

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.base import AtWeight, Method, in_order
from surprise_cli.space.spaces import Space


class BySurprise(Method):
    """Each place goes to the item with the best blend of standing and surprise, given the items above it."""

    name = "surprise"

    def prepare(self, training: Training, candidates: Lists) -> AtWeight:
        known = training.ratings.known.take(candidates.users)
        return partial(by_surprise, candidates, training.space, known, pool=self.pool)


def by_surprise(lists: Lists, space: Space, known: Ragged, weight: float, pool: int) -> Lists:
    """Greedily take the item with the best (1 - weight) standing + weight surprise, given the items before it.

    Standing falls from 1 to 0 down the pool, and surprise is scaled to span 0..1 over it at the start.
    `known` has a row for each list. A list whose user knows nothing stays as it is.
    """
    in_pool = (lists.items.places < pool) & (known.lengths > 0)[lists.items.owners]
    candidates = lists.items.keep(in_pool)
    alone, chosen = nearest_known(space, known, candidates).least, np.empty(len(candidates.values), np.int64)

    for row in np.flatnonzero(candidates.lengths).tolist():
        span, own = candidates.span(slice(row, row + 1)), np.arange(candidates.lengths[row])
        chosen[span] = span.start + _trade(
            space.among(candidates[row]), own, own, np.array([0, len(own)]), alone[span], weight
        )
    entries = np.arange(len(in_pool))
    entries[in_pool] = entries[in_pool][chosen]
    return in_order(lists, entries)


@kernel
def _trade(
    table: np.ndarray, columns: np.ndarray, rows: np.ndarray, starts: np.ndarray, surprise: np.ndarray, weight: float
) -> np.ndarray:
    order = np.arange(len(surprise))
    for u in range(len(starts) - 1):
        first, last, low, high = starts[u], starts[u + 1], np.inf, 0.0
        for n in range(first, last):
            low, high = min(low, surprise[n]), max(high, surprise[n])
        per_place, per_surprise = (
            (1 - weight) / max(last - first - 1, 1),
            weight / (high - low if high > low else max(high, 1e-30)),
        )
        for step in range(first, last):
            best, best_value = step, -np.inf
            for place in range(step, last):
                n = order[place]
                if step > first:
                    surprise[n] = min(surprise[n], table[rows[order[step - 1]], columns[n]])
                value = per_surprise * surprise[n] - per_place * (n - first)
                if value > best_value:
                    best, best_value = place, value
            for place in range(best, step, -1):  # The rest keep their base order, which settles ties.
                order[place], order[place - 1] = order[place - 1], order[place]
    return order
