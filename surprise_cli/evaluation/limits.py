"""Each user's limits, found once and remembered."""

import threading
from dataclasses import dataclass, field

import numpy as np

from surprise_cli.core.components import reusable
from surprise_cli.core.hashing import digest
from surprise_cli.core.seeds import scramble
from surprise_cli.core.store import Arrays, Store
from surprise_cli.core.threads import blocks
from surprise_cli.data.lists import Availability
from surprise_cli.data.ragged import Ragged
from surprise_cli.evaluation.context import Context
from surprise_cli.metrics.limits import Limits, ListLimits, Range
from surprise_cli.metrics.limits.users import find_limits
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec

_FIELDS = len(Range._fields) + 1  # The limits, and the length that they are for.


@dataclass
class _Remembered:
    """The limits in one space, by the sorted keys of their cases."""

    keys: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    table: np.ndarray = field(default_factory=lambda: np.empty((0, _FIELDS)))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def lacks(self, keys: np.ndarray) -> np.ndarray:
        """Where each key that is not here first occurs."""
        distinct, first = np.unique(keys, return_index=True)
        return np.sort(first[~np.isin(distinct, self.keys, assume_unique=True)])

    def add(self, keys: np.ndarray, table: np.ndarray) -> None:
        keys = np.concatenate([self.keys, keys])
        order = np.argsort(keys)
        self.keys = keys[order]
        self.table = np.concatenate([self.table, table])[order]


def limits_of(
    context: Context,
    spec: SpaceSpec,
    known: Ragged,
    lengths: np.ndarray,
    availability: Availability | None = None,
) -> ListLimits:
    """As `find_limits`, but only for the cases that the context has not met, and on its executor."""
    spaces = context.spaces
    method = context.options.limits
    setting = digest(spaces.key(spec), method.key, spaces.holds_matrices, availability and availability.arrivals)
    keys = _case_keys(known, lengths, availability, spaces.size)
    remembered = context.memo.get(("limits", setting), _Remembered)

    def find(rows: np.ndarray) -> Arrays:
        parts = (rows[block] for block in blocks(len(rows), context.executor.users_a_task or len(rows)))
        tasks = (
            (spec, known.take(part), lengths[part], method, availability and availability.take(part)) for part in parts
        )
        return {"limits": np.concatenate(context.executor.map(_find, spaces, tasks))}

    with remembered.lock:
        if len(rows := remembered.lacks(keys)):
            store = context.limits_store if reusable((spec.model, spec.distance, method)) else Store()
            stored = store.arrays("limits", spec.label, digest(setting, keys[rows]), lambda: find(rows))
            remembered.add(keys[rows], stored["limits"])
            context.memo.resize(("limits", setting), remembered.keys.nbytes + remembered.table.nbytes)
        *limits, possible = remembered.table[np.searchsorted(remembered.keys, keys)].T
    return ListLimits(method, Range(*limits), possible.astype(int))


def _case_keys(known: Ragged, lengths: np.ndarray, availability: Availability | None, size: int) -> np.ndarray:
    """64 bits for all that limits depend on: the set of known items, the length, and how many items had arrived."""
    item_keys = scramble(np.arange(size, dtype=np.uint64))
    keys = scramble(np.add.reduceat(item_keys[known.values], known.starts[:-1])) + lengths.astype(np.uint64)
    if availability:
        keys = scramble(keys) + availability.sizes().astype(np.uint64)
    return keys


def _find(
    spaces: SpaceCache,
    spec: SpaceSpec,
    known: Ragged,
    lengths: np.ndarray,
    method: Limits,
    availability: Availability | None,
) -> np.ndarray:
    limits, possible = find_limits(spaces.space(spec), known, lengths, method, availability, spaces.memory)
    return np.column_stack([*limits, possible])
