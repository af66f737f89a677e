"""Spreading tasks over dask.distributed."""

import logging
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from surprise_cli.core.errors import SurpriseError, import_extra
from surprise_cli.core.threads import thread_count
from surprise_cli.space.cache import SpaceCache
from surprise_cli.studies.lab import Executor

R = TypeVar("R")
_WAIT_FOR_WORKERS = 60


class Cluster(Executor):
    remote = True

    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: dict[SpaceCache, Any] = {}
        self._lock = threading.Lock()

    def width(self, spaces: SpaceCache) -> int:
        return 2 * max(len(self.client.nthreads()), 1)

    def map(self, function: Callable[..., R], spaces: SpaceCache, tasks: Iterable[tuple[Any, ...]]) -> list[R]:
        with self._lock:
            if spaces not in self._sent:
                # As a task, not scattered data: the scheduler can make it again if its worker dies.
                self._sent[spaces] = self.client.submit(
                    pickle.loads, pickle.dumps(spaces), key=f"spaces-{uuid.uuid4().hex}"
                )
        # Pickled here, so that Dask does not look inside the arguments for tasks of its own.
        futures = [self.client.submit(_call, function, self._sent[spaces], _dumps(task), pure=False) for task in tasks]
        return self.client.gather(futures)


def _dumps(task: tuple[Any, ...]) -> bytes:
    return import_extra("cloudpickle", "dask").dumps(task)


def _call(function: Callable[..., R], spaces: SpaceCache, task: bytes) -> R:
    return function(spaces, *pickle.loads(task))


@contextmanager
def executor_for(scheduler: str | None) -> Iterator[Executor]:
    """None works here; `local` starts worker processes; anything else is a scheduler's address."""
    if scheduler is None:
        yield Executor()
        return
    distributed = import_extra("distributed", "dask")
    import dask

    workers = min(max(thread_count() // 4, 2), 16)
    local = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "memory_limit": None,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "silence_logs": logging.CRITICAL,
        "env": {"SURPRISE_THREADS": str(max(thread_count() // workers, 1))},
    }
    settings = {
        "distributed.admin.large-graph-warning-threshold": "1TB",
        # By default a worker hands every freed tile back to the system, which triples the time.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    with dask.config.set(settings):
        try:
            client = distributed.Client(**local) if scheduler == "local" else distributed.Client(scheduler, timeout=15)
        except (OSError, ValueError) as error:
            raise SurpriseError(
                f"Cannot reach a Dask scheduler at {scheduler}: {error}. Start one, or use --scheduler local."
            ) from None
        with client:
            try:
                client.wait_for_workers(1, _WAIT_FOR_WORKERS)
                yield Cluster(client)
            except (TimeoutError, distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
                raise SurpriseError(
                    f"The cluster at {scheduler} failed: {error} Check its workers and their memory."
                ) from None
