"""From the ids in one request to positions, in a few microseconds however large the catalogue is."""

from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from surprise_cli.core.kernels import kernel

_EMPTY = -1
_FNV_BASIS = 0xCBF29CE484222325
_FNV_PRIME = 0x100000001B3


class ItemIndex:
    """As everywhere, 1, "1" and 1.0 are one id, and "007" is another.

    The ids go in a compiled hash table: whole numbers as they are, and text as 64-bit hashes. A dict would cost three
    cache misses an id, and not one.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        numbers = [_number(label) for label in labels]
        self._is_text = None in numbers
        self._slots = _hashed(_text_keys(labels) if self._is_text else np.array(numbers, np.int64))

    def find(self, ids: Sequence[Any] | np.ndarray) -> np.ndarray:
        """Each id's position, or -1."""
        if not len(ids):
            return np.empty(0, np.int32)
        if self._is_text:
            return self._find_labels(ids.tolist() if isinstance(ids, np.ndarray) else ids)
        if isinstance(ids, np.ndarray) and ids.dtype.kind == "i":
            return _look_up(self._slots, ids.astype(np.int64, copy=False))
        try:
            return _look_up(self._slots, np.frombuffer(array("q", list(ids)), np.int64))
        except TypeError, OverflowError:
            pass  # Not all of them are integers.
        parsed = [_number(_label(each)) for each in ids]
        positions = _look_up(self._slots, np.array([number or 0 for number in parsed], np.int64))
        positions[[number is None for number in parsed]] = -1
        return positions

    def _find_labels(self, ids: Sequence[Any]) -> np.ndarray:
        with suppress(TypeError):  # Not all of them are text.
            positions = _look_up(self._slots, _text_keys(ids))
            if count_found(positions) == len(positions):
                return positions
        return _look_up(self._slots, _text_keys([_label(each) for each in ids]))


def _text_keys(texts: Sequence[str]) -> np.ndarray:
    """Joined, they reach the kernel in one piece."""
    joined = "\0".join(texts)
    if joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", "\udc00") for text in texts)  # No id that was read holds this.
    return _hash_each(np.frombuffer(joined.encode(errors="surrogatepass"), np.uint8), len(texts))


@kernel
def _hash_each(joined: np.ndarray, count: int) -> np.ndarray:
    """FNV-1a of each of the texts, between which are zero bytes."""
    keys = np.empty(count, np.int64)
    done = 0
    key = np.uint64(_FNV_BASIS)
    for byte in joined:
        if byte:
            key = (key ^ np.uint64(byte)) * np.uint64(_FNV_PRIME)
        else:
            keys[done] = key
            done += 1
            key = np.uint64(_FNV_BASIS)
    keys[done] = key
    return keys


@kernel
def count_found(positions: np.ndarray) -> int:
    count = 0
    for position in positions:
        count += position >= 0
    return count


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
