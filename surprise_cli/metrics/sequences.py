"""The surprise of items and of sequences (Lima 2019, Eq. 11 and 35)."""

from typing import NamedTuple

import numpy as np

from surprise_cli.core.kernels import kernel
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.space.spaces import Space

CLOSED = np.float32(-1)  # In a row of surprises: an item that is known, or not on offer.


def catalogue_surprise(space: Space, known: Ragged) -> np.ndarray:
    """S(i) = min dist(i, j) over the known j, for each user and item; known items are CLOSED."""
    surprise = np.full((len(known), space.size), np.inf, np.float32)
    space.lower_surprise(surprise, known)
    surprise[known.owners, known.values] = CLOSED
    return surprise


class Steps(NamedTuple):
    """For each listed item."""

    surprise: np.ndarray  # When it is met, the earlier items having become known.
    nearest: np.ndarray  # The earlier item of the list that lowers it to that, or -1.
    spread: np.ndarray  # Its mean distance to the other items of the list.


def steps(space: Space, listed: Ragged, alone: np.ndarray) -> Steps:
    """Walk each list, given what each item's surprise would be `alone`. Their sum is Eq. 35."""
    out = Steps(np.array(alone, np.float32), np.full(len(alone), -1, np.int32), np.zeros(len(alone)))
    for batch in space.batches(listed):
        part, entries = listed.take(batch), slice(listed.starts[batch.start], listed.starts[batch.stop])
        _walk(*space.pairs(part.values, part.values), part.starts, part.values, *(array[entries] for array in out))
    return out


@kernel
def _walk(
    table: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    surprise: np.ndarray,
    nearest: np.ndarray,
    spread: np.ndarray,
) -> None:
    for u in range(len(starts) - 1):
        for n in range(starts[u], starts[u + 1]):
            for other in range(starts[u], starts[u + 1]):
                distance = table[rows[other], columns[n]]
                spread[n] += distance
                if other < n and distance < surprise[n]:
                    surprise[n], nearest[n] = distance, items[other]
            spread[n] /= starts[u + 1] - starts[u] - 1


class NearestKnown(NamedTuple):
    """For each listed item, against its user's known items."""

    least: np.ndarray
    nearest: np.ndarray
    mean: np.ndarray


def nearest_known(space: Space, known: Ragged, listed: Ragged) -> NearestKnown:
    """Row u of `known` is the history behind row u of `listed`."""
    count = len(listed.values)
    out = NearestKnown(np.full(count, np.inf, np.float32), np.full(count, -1, np.int32), np.zeros(count))

    def fill(batch: slice) -> None:
        mine, part = known.take(batch), listed.take(batch)
        entries = slice(listed.starts[batch.start], listed.starts[batch.stop])
        pairs = space.pairs(part.values, mine.values)
        _compare(*pairs, part.starts, mine.starts, mine.values, *(array[entries] for array in out))

    parallel_map(fill, space.batches(known, listed))
    return out


@kernel
def _compare(
    table: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    known_starts: np.ndarray,
    known: np.ndarray,
    least: np.ndarray,
    nearest: np.ndarray,
    mean: np.ndarray,
) -> None:
    for u in range(len(starts) - 1):
        for n in range(starts[u], starts[u + 1]):
            column, total, best, found = columns[n], 0.0, least[n], -1
            for j in range(known_starts[u], known_starts[u + 1]):
                distance = table[rows[j], column]
                total += distance
                found = known[j] if distance < best else found
                best = min(best, distance)
            least[n], nearest[n], mean[n] = best, found, total / (known_starts[u + 1] - known_starts[u])
