"""Blocks of work on threads."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from surprise_cli.core.errors import ConfigError, import_extra
from surprise_cli.core.progress import progress as progress

_background: set[threading.Thread] = set()


def in_background[R](work: Callable[[], R]) -> Future[R]:
    """Start a long serial job, whose `result()` is its value or raises its error.

    It keeps a core to itself, since all else may end up waiting for it. Unlike an executor's threads, it does not hold
    up an exit after Ctrl-C.
    """
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            try:
                value = work()
            finally:
                _background.discard(thread)  # The core is free before anyone who waits goes on.
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(value)

    thread = threading.Thread(target=run, daemon=True)
    _background.add(thread)
    thread.start()
    return future


def thread_count() -> int:
    return max(_cores() - len(_background), 1)


def _cores() -> int:
    if setting := os.environ.get("SURPRISE_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise ConfigError(f"SURPRISE_THREADS is '{setting}'. Set it to a whole number from 1 up.")
        return int(setting)
    return os.process_cpu_count() or 1


def blocks(total: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def even_blocks(total: int, most: int) -> list[slice]:
    """As few blocks as `blocks` gives, with no short one at the end."""
    count = max(math.ceil(total / most), 1)
    return blocks(total, math.ceil(total / count))


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be loaded to be found.

    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_holders: list[Any] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that its sums do not depend on the number of cores."""
    with _lock:
        _holders.append(_holders[0] if _holders else _blas().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()


_torch_lock = threading.Lock()


@contextmanager
def serial_torch() -> Iterator[Any]:
    """On one thread, PyTorch's sums do not depend on the machine's cores."""
    torch = import_extra("torch")
    with _torch_lock:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield torch
        finally:
            torch.set_num_threads(threads)


def parallel_map[T, R](
    function: Callable[[T], R], items: Iterable[T], label: str | None = None, workers: int | None = None
) -> list[R]:
    """The function of each item, in order, worked out on threads. With a `label`, a terminal shows the progress."""
    tasks = list(items)
    workers = min(workers or thread_count(), len(tasks))
    with serial_blas():
        if workers <= 1:
            return list(progress(map(function, tasks), label, len(tasks)))
        pool = ThreadPoolExecutor(workers)

        def results() -> Iterator[R]:
            # No task starts before the bar does, so a loop inside one is shown as the inner.
            yield from pool.map(function, tasks)

        try:
            return list(progress(results(), label, len(tasks)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
