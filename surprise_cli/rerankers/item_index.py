"""From the ids in one request to positions, in a few microseconds however large the catalogue is."""

from array import array
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from surprise_cli.core.kernels import kernel

_EMPTY = -1


class ItemIndex:
    """As everywhere, 1, "1" and 1.0 are one id, and "007" is another.

    Whole numbers go in a compiled hash table. A dict of them would cost three cache misses an id, and not one.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        numbers = [_number(label) for label in labels]
        self._slots = None
        self._by_label: dict[Any, int] = {}
        if None in numbers:
            self._by_label = {label: position for position, label in enumerate(labels)}
        else:
            self._slots = _hashed(np.array(numbers, np.int64))

    def find(self, ids: Sequence[Any] | np.ndarray) -> np.ndarray:
        """Each id's position, or -1."""
        if not len(ids):
            return np.empty(0, np.int32)
        if self._slots is None:
            return self._find_labels(ids.tolist() if isinstance(ids, np.ndarray) else ids)
        if isinstance(ids, np.ndarray) and ids.dtype.kind == "i":
            return _look_up(self._slots, ids.astype(np.int64, copy=False))
        try:
            return _look_up(self._slots, np.frombuffer(array("q", list(ids)), np.int64))
        except (TypeError, OverflowError):
            pass  # Not all of them are integers.
        parsed = [_number(_label(each)) for each in ids]
        positions = _look_up(self._slots, np.array([number or 0 for number in parsed], np.int64))
        positions[[number is None for number in parsed]] = -1
        return positions

    def _find_labels(self, ids: Sequence[Any]) -> np.ndarray:
        positions = list(map(self._by_label.get, ids, repeat(-1)))
        if -1 in positions:
            for n, position in enumerate(positions):
                if position < 0:
                    positions[n] = self._by_label.get(_label(ids[n]), -1)
        return np.array(positions, np.int32)


def _label(item: Any) -> str:
    if isinstance(item, float | np.floating) and item % 1 == 0:
        return f"{item:.0f}"
    return str(item).strip()


def _number(label: str) -> int | None:
    """The whole number that is spelt exactly so, if it fits 64 bits."""
    try:
        number = int(label)
    except ValueError:
        return None
    return number if str(number) == label and abs(number) < 2**63 else None


@kernel
def _hashed(numbers: np.ndarray) -> np.ndarray:
    """A row of id and position for each slot; at most half are in use."""
    size = 2
    while size < 2 * len(numbers):
        size *= 2
    slots = np.full((size, 2), _EMPTY, np.int64)
    for position in range(len(numbers)):
        slot = _home(numbers[position], size)
        while slots[slot, 1] != _EMPTY:
            slot = (slot + 1) & (size - 1)
        slots[slot, 0] = numbers[position]
        slots[slot, 1] = position
    return slots


@kernel
def _look_up(slots: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    positions = np.empty(len(numbers), np.int32)
    # This first pass has no branches, so the processor fetches all the slots from memory at once.
    for n in range(len(numbers)):
        positions[n] = slots[_home(numbers[n], len(slots)), 1]
    for n in range(len(numbers)):
        slot = _home(numbers[n], len(slots))
        while positions[n] != _EMPTY and slots[slot, 0] != numbers[n]:
            slot = (slot + 1) & (len(slots) - 1)
            positions[n] = slots[slot, 1]
    return positions


@kernel
def _home(number: int, size: int) -> np.int64:
    """Fibonacci hashing, which spreads consecutive ids evenly."""
    mixed = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(((mixed >> np.uint64(32)) * np.uint64(size)) >> np.uint64(32))
