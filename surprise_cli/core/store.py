"""Where costly arrays are kept. Lower layers know this interface, and nothing about folders."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from surprise_cli.core.errors import DataError

Arrays = dict[str, np.ndarray]
T = TypeVar("T")


def checksum(path: Path) -> str:
    """SHA-256 of a file, or of the files in a folder."""
    if path.is_dir():
        return digest(*sorted(part for part in path.rglob("*") if part.is_file()))
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. Check the path.") from error


def digest(*parts: object) -> str:
    """A key for content: arrays count by their values, and files by their bytes."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(repr(checksum(part) if isinstance(part, Path) else part).encode())
        state.update(b"\0")
    return state.hexdigest()


class Store:
    """Keeps nothing. The disk cache overrides it."""

    def arrays(self, kind: str, label: str, key: str, build: Callable[[], Arrays], lasting: bool = False) -> Arrays:
        """What `build` returns. A `lasting` entry owes nothing to our code, and outlives an upgrade."""
        return build()


class Memo:
    """The most recently used values. Threads that want the same one wait for a single build."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._lock:
            lock, held = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            while len(self._slots) > self.capacity:
                self._slots.popitem(last=False)
        with lock:
            if not held:
                held.append(build())
            return held[0]

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Memo, (self.capacity,)  # A copy sent to a worker starts empty.
