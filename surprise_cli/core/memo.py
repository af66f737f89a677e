"""Values that are worked out once, when they are first needed, and held in memory."""

import inspect
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from surprise_cli.core.errors import DataError


class Lazy[T]:
    """One value. Threads that want it wait for a single build."""

    def __init__(self, build: Callable[[], T]) -> None:
        self._build: Callable[[], T] | None = build
        self._lock = threading.Lock()

    @classmethod
    def of(cls, value: T) -> Lazy[T]:
        return cls(lambda: value)

    def get(self) -> T:
        with self._lock:
            if self._build is not None:
                self._value = self._build()
                self._build = None  # Frees whatever it was built from.
        return self._value

    def outcome(self) -> T | DataError:
        """The value, or the fault in the data that stands in its way."""
        try:
            return self.get()
        except DataError as fault:
            return fault

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the value; or the fault, which it meets only if it needs the value."""
        outcome = self.outcome()
        if isinstance(outcome, DataError):
            return Lazy, (partial(_fail, outcome),)
        return Lazy.of, (outcome,)


def _fail(fault: DataError) -> NoReturn:
    raise fault


class Memo:
    """Values by key. Once they hold more than `capacity` bytes, the least recently used are dropped."""

    def __init__(self, capacity: float = math.inf) -> None:
        self.capacity = capacity
        self._values: OrderedDict[Hashable, Lazy[Any]] = OrderedDict()
        self._sizes: dict[Hashable, int] = {}
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return sum(self._sizes.values())

    def get[T](self, key: Hashable, build: Callable[[], T], size: int | Callable[[T], int] = 0) -> T:
        """`size` is in bytes. Given as a number, room is made before the build, and not after it."""
        with self._lock:
            lazy = self._values.setdefault(key, Lazy(build))
            self._values.move_to_end(key)
        if not callable(size):
            self.resize(key, size)
        value = lazy.get()
        if callable(size) and key not in self._sizes:
            self.resize(key, size(value))
        return value

    def resize(self, key: Hashable, size: int) -> None:
        """Note a value's size, and drop others to make room. Those of no size cost nothing, and stay."""
        with self._lock:
            if not size or key not in self._values:
                return
            self._sizes[key] = size
            excess = self.size - self.capacity
            for oldest in list(self._values):
                if excess > 0 and oldest != key and oldest in self._sizes:
                    excess -= self._sizes.pop(oldest)
                    del self._values[oldest]

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return Memo, (self.capacity,)  # A copy sent to a worker starts empty.


def footprint(value: object, depth: int = 4) -> int:
    """Roughly the bytes of the arrays that a value holds: as itself, or in its fields, items or closure."""
    if isinstance(size := getattr(value, "nbytes", None), int):
        return size
    if hasattr(value, "memory_usage"):
        return int(np.sum(value.memory_usage()))
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, FunctionType):
        parts = list(inspect.getclosurevars(value).nonlocals.values())
    else:
        parts = list(getattr(value, "__dict__", {}).values())
    return sum(footprint(part, depth - 1) for part in parts) if depth else 0
