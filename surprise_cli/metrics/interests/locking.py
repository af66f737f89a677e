"""Whether a user's list is narrower than any fair deal of their own items and its items would be."""

import numpy as np

from surprise_cli.core.kernels import lean_kernel, subroutine
from surprise_cli.core.seeds import below, scramble
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.interests.base import Interests, Mix, breadth

NARROWEST = 0.6  # A user's own breadth must be under this.
_DEALS = 200  # The real one among them.
_RAREST = 10  # Of the deals, for p <= 0.05.
_TIE = 1e-6
_USERS_AT_ONCE = 512


def locked_in(
    interests: Interests, users: np.ndarray, listed: Ragged, known: Ragged, of_known: Mix, seeds: np.ndarray
) -> np.ndarray:
    """A row for each list, NaN with too few items: whether its user is locked in, and how often a random deal says so.

    Then, for each clustering, whether they are if both concentrations err as that clustering does, by a standard error.
    """
    both = interests.rows(users, listed), interests.rows(users, known)
    hands, histories = (rows.keep(interests.is_placed(rows)) for rows in both)
    list_errors, history_errors = interests.mix(users, listed).errors, of_known.errors
    table = interests.csr

    def test(block: slice) -> np.ndarray:
        hand, history = hands.take(block), histories.take(block)
        dealt, rest = np.full((2, len(hand), _DEALS), np.nan)
        longest = int((hand.lengths + history.lengths).max())
        scratch = np.empty(longest, np.int32), np.empty(longest), np.zeros(interests.vectors.shape[1])
        _deal(*table, hand.starts, hand.values, history.starts, history.values, seeds[block], *scratch, dealt, rest)
        critical = np.partition(dealt, -_RAREST - 1, axis=1)[:, -_RAREST - 1, None] + _TIE
        flagged = (dealt > critical) & (breadth(dealt, rest) < NARROWEST)
        # Chance's hands are mostly of the history's items, and so err with it.
        of_list, of_history = dealt[:, :1] + list_errors[block], rest[:, :1] + history_errors[block]
        if_erring = (of_list > critical + history_errors[block]) & (breadth(of_list, of_history) < NARROWEST)
        found = np.column_stack([flagged[:, 0], flagged[:, 1:].mean(axis=1), if_erring])
        return np.where(np.isnan(critical), np.nan, found)

    return np.concatenate(parallel_map(test, blocks(len(users), _USERS_AT_ONCE), "users locked in"))


@lean_kernel
def _deal(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    hand_starts: np.ndarray,
    hands: np.ndarray,
    history_starts: np.ndarray,
    histories: np.ndarray,
    seeds: np.ndarray,
    pool: np.ndarray,
    to_others: np.ndarray,
    sums: np.ndarray,
    dealt: np.ndarray,
    rest: np.ndarray,
) -> None:
    """Fills in the concentrations of the hand and of the rest, for each user and deal. The first deal is the real one.

    The first three arrays are the items' vectors, in CSR form. A deal costs only as much as its hand, since the sum
    of the rest's pairs is that of all pairs, less those that touch the hand.
    """
    for u in range(len(seeds)):
        k = hand_starts[u + 1] - hand_starts[u]
        h = history_starts[u + 1] - history_starts[u]
        if k < 2 or h < 2:
            continue
        for n in range(k + h):
            pool[n] = hands[hand_starts[u] + n] if n < k else histories[history_starts[u] + n - k]
        all_pairs = _add(starts, columns, weights, pool, k + h, sums)
        for n in range(k + h):
            to_others[n] = -1.0  # Its product with itself.
            for e in range(np.uint64(starts[pool[n]]), np.uint64(starts[pool[n] + 1])):
                to_others[n] += weights[e] * sums[columns[e]]
        _clear(starts, columns, pool, k + h, sums)

        bits = seeds[u]
        for deal in range(dealt.shape[1]):
            touching = 0.0
            for n in range(k):
                if deal:
                    bits = scramble(bits)
                    other = n + below(bits, k + h - n)
                    pool[n], pool[other] = pool[other], pool[n]
                    to_others[n], to_others[other] = to_others[other], to_others[n]
                touching += to_others[n]
            pairs = _add(starts, columns, weights, pool, k, sums)
            _clear(starts, columns, pool, k, sums)
            dealt[u, deal] = pairs / (k * (k - 1))
            rest[u, deal] = (all_pairs - 2 * touching + pairs) / (h * (h - 1))


@subroutine
def _add(
    starts: np.ndarray, columns: np.ndarray, weights: np.ndarray, pool: np.ndarray, count: int, sums: np.ndarray
) -> float:
    """Adds the first items of the pool to `sums`, and returns the sum of the products of their ordered pairs."""
    pairs = 0.0
    for n in range(count):
        for e in range(np.uint64(starts[pool[n]]), np.uint64(starts[pool[n] + 1])):
            pairs += weights[e] * sums[columns[e]]
            sums[columns[e]] += weights[e]
    return 2 * pairs


@subroutine
def _clear(starts: np.ndarray, columns: np.ndarray, pool: np.ndarray, count: int, sums: np.ndarray) -> None:
    for n in range(count):
        for e in range(np.uint64(starts[pool[n]]), np.uint64(starts[pool[n] + 1])):
            sums[columns[e]] = 0.0
