"""Greedy limits (Lima 2019, Eq. 48-49): k times, take the least, or the most, surprising item."""

import numpy as np

from surprise_cli.core.threads import progress
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.item_surprise import CLOSED
from surprise_cli.space.spaces import Space


def greedy_steps(space: Space, surprise: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each step pays towards the minimum and the maximum, as users by steps; 0 past a user's length."""
    users = len(surprise)
    longest = int(lengths.max(initial=0))
    # Each user has two rows of the state: the first half of them seek the minimum, and the second the maximum.
    state = np.concatenate([surprise, surprise])
    rows = np.arange(2 * users)
    one_each = np.arange(2 * users + 1)
    paid = np.zeros((2 * users, longest))
    # Read as unsigned bits a CLOSED item is the largest, and as signed bits the smallest.
    low = state[:users].view(np.uint32)
    high = state[users:].view(np.int32)
    for step in progress(range(longest), "greedy steps"):
        chosen = np.concatenate([low.argmin(axis=1), high.argmax(axis=1)]).astype(np.int32)
        paid[:, step] = state[rows, chosen]
        state[rows, chosen] = CLOSED
        if step + 1 < longest:
            space.lower_surprise(state, Ragged(one_each, chosen))
    paid[np.arange(longest) >= np.tile(lengths, 2)[:, None]] = 0
    return paid[:users], paid[users:]
