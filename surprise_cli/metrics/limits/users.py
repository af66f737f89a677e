"""The limits of many users, in blocks that fit the memory budget."""

import math

import numpy as np

from surprise_cli.core.defaults import MEMORY_BYTES
from surprise_cli.core.threads import blocks, parallel_map, thread_count
from surprise_cli.data.lists import Availability
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.item_surprise import CLOSED, catalogue_surprise
from surprise_cli.metrics.limits import Limits, Range
from surprise_cli.space.spaces import MatrixSpace, Space

_USERS_AT_ONCE = 128
_MOST_USERS_A_PASS = 1024
_BLOCKS_A_THREAD = 4


def find_limits(
    space: Space,
    known: Ragged,
    lengths: np.ndarray,
    limits: Limits,
    availability: Availability | None = None,
    memory: int = MEMORY_BYTES,
) -> tuple[Range, np.ndarray]:
    """The limits for each row of `known` and its length; and the lengths, cut to the items on offer."""
    found = np.zeros((len(Range._fields), len(known)))
    possible = np.zeros(len(known), np.int64)

    def fill(block: slice) -> None:
        surprise = catalogue_surprise(space, known.take(block))
        on_offer = space.size - known.lengths[block]
        if availability:
            surprise[availability.take(block).absent()] = CLOSED
            on_offer = np.count_nonzero(surprise >= 0, axis=1)
        possible[block] = np.minimum(lengths[block], on_offer)
        for part in blocks(len(surprise), _USERS_AT_ONCE):
            found[:, block][:, part] = limits.find(space, surprise[part], possible[block][part])

    limits.prepare(space)
    # A user needs three rows of floats, and greedy's steps.
    longest = min(int(lengths.max(initial=0)), space.size)
    user_bytes = 12 * space.size + 16 * longest
    size = int(np.clip(memory // 5 // user_bytes, 1, _block_size(space, len(known))))
    thread_bytes = size * user_bytes + limits.working_bytes(space.size, longest)
    workers = int(np.clip(memory // 2 // thread_bytes, 1, thread_count()))
    parallel_map(fill, blocks(len(known), size), f"limits in {space.label}", workers)
    return Range(*found), possible


def _block_size(space: Space, users: int) -> int:
    """Many users share each pass over a matrix. Without one, rounding can depend on the block, so its size is fixed."""
    if not isinstance(space, MatrixSpace):
        return _USERS_AT_ONCE
    return int(np.clip(math.ceil(users / _BLOCKS_A_THREAD / thread_count()), _USERS_AT_ONCE, _MOST_USERS_A_PASS))
