"""Normalised surprise: where a list lies between the least and the most on offer (Lima 2019, Eq. 47)."""

from collections.abc import Sequence

import numpy as np

from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks, parallel_map, thread_count
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.limits import Limits, Range
from surprise_cli.metrics.sequences import CLOSED, catalogue_surprise, steps
from surprise_cli.space.cache import DEFAULT_MEMORY
from surprise_cli.space.spaces import Space

_ROUNDING = 1e-6  # Of the maximum: differences below this are float32 noise.
_USERS_AT_ONCE = 128


def normalised(surprise: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """(surprise - least) / (most - least), within 0..1; and 1 where the limits coincide."""
    apart = most - least > _ROUNDING * most
    return np.where(apart, np.clip((surprise - least) / np.where(apart, most - least, 1), 0, 1), 1.0)


def find_limits(
    space: Space,
    known: Ragged,
    users: np.ndarray,
    lengths: np.ndarray,
    limits: Limits,
    lists: Sequence[Lists] = (),
    availability: Availability | None = None,
    memory: int = DEFAULT_MEMORY,
) -> tuple[Range, np.ndarray, list[np.ndarray]]:
    """Limits for each pair of a row of `known`, in rising order, and a length.

    Also the lengths, cut to the items on offer; and, while it is at hand, the surprise that
    each item of the `lists` would have alone.
    """
    found, lengths = np.zeros((len(Range._fields), len(users))), lengths.copy()
    alone = [np.zeros(len(each.items.values), np.float32) for each in lists]

    def fill(block: slice) -> None:
        rows, repeated = np.unique(users[block], return_inverse=True)
        surprise = catalogue_surprise(space, known.take(rows))
        for each, out in zip(lists, alone, strict=True):
            first, last = np.searchsorted(each.users, [rows[0], rows[-1] + 1])
            part = each.items.take(slice(first, last))
            owners = np.searchsorted(rows, each.users[first:last])[part.owners]
            out[each.items.starts[first] : each.items.starts[last]] = np.maximum(surprise[owners, part.values], 0)
        on_offer = space.size - known.lengths[rows]
        if availability:
            surprise[availability.take(rows).absent()] = CLOSED
            on_offer = np.count_nonzero(surprise >= 0, axis=1)
        lengths[block] = np.minimum(lengths[block], on_offer[repeated])
        found[:, block] = limits.find(
            space, surprise if len(rows) == len(repeated) else surprise[repeated], lengths[block]
        )

    limits.prepare(space)
    # A user needs three rows of floats. The size of a block never depends on the number of threads.
    user_bytes = 12 * space.size
    size = int(np.clip(memory // 5 // user_bytes, 1, _USERS_AT_ONCE))
    workers = int(np.clip(memory // 2 // (size * user_bytes), 1, thread_count()))
    parallel_map(fill, blocks(len(users), size), f"limits in {space.label}", workers)
    return Range(*found), lengths, alone


def measure(
    space: Space,
    known: Ragged,
    lists: Sequence[Lists],
    limits: Limits,
    availability: Availability | None = None,
    memory: int = DEFAULT_MEMORY,
) -> list[Arrays]:
    """The result columns of each set of lists, whose `users` are rows of `known` in rising order.

    Names that begin with `item_` have a value for each listed item. Sets share their limits.
    """
    wanted = [each.users.astype(np.int64) << 32 | each.items.lengths for each in lists]
    cases = np.unique(np.concatenate(wanted))
    found, lengths, alone = find_limits(
        space, known, cases >> 32, cases & 0xFFFFFFFF, limits, lists, availability, memory
    )
    results = []
    for each, keys, item_alone in zip(lists, wanted, alone, strict=True):
        rows, walk = np.searchsorted(cases, keys), steps(space, each.items, item_alone)
        columns = _columns(each.items.sums(walk.surprise), Range(*(side[rows] for side in found)), limits.certified)
        for name in columns.keys() - {"surprise", "beyond_limits", "exact"}:
            columns[name] = np.where(lengths[rows] > 0, columns[name], np.nan)
        items = {"item_alone": item_alone, "item_surprise": walk.surprise, "item_nearest": walk.nearest}
        results.append(columns | {"list_length": each.items.lengths} | items)
    return results


def _columns(surprise: np.ndarray, limits: Range, certified: bool) -> Arrays:
    least, most, slack = limits.least, limits.most, _ROUNDING * limits.most
    columns = {
        "surprise": surprise,
        "surprise_min": least,
        "surprise_max": most,
        "normalised_surprise": normalised(surprise, least, most),
    }
    if certified:
        # The score falls as either limit rises, so its extremes lie at these two corners.
        low = normalised(surprise, least, limits.ceiling)
        columns |= {
            "normalised_low": low,
            "normalised_high": normalised(surprise, limits.floor, most),
            "normalised_greedy": normalised(surprise, limits.greedy_least, limits.greedy_most),
            "exact": limits.exact,
        }
        # Limits that coincide give 1 by convention, but the true ones may yet lie apart.
        doubtful = (most - least <= slack) & ~limits.exact
        columns["normalised_low"] = np.where(
            doubtful, np.minimum(low, normalised(surprise, limits.floor, limits.ceiling)), low
        )
        columns["normalised_high"] = np.where(doubtful, 1.0, columns["normalised_high"])
    return columns | {"beyond_limits": (surprise < least - slack) | (surprise > most + slack)}
