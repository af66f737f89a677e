"""Where tasks run: here, or on a Dask cluster. A task is `function(shared, *arguments)`."""

import io
import logging
import pickle
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from surprise_cli.core.errors import SurpriseError, import_extra
from surprise_cli.core.threads import thread_count

type Fitted[R] = Callable[[Any], R]
_WAIT_FOR_WORKERS = 60


class Executor:
    """Runs tasks here, one after another; each has threads of its own."""

    users_a_task: int | None = None  # Here, one task takes them all.

    def width(self) -> int:
        """How many configs to work on at once. Two fill each other's serial stretches."""
        return min(2, thread_count())

    def map[R](self, function: Callable[..., R], shared: Any, tasks: Iterable[tuple[Any, ...]]) -> list[R]:
        return [function(shared, *task) for task in tasks]

    def fit_and_apply[R](self, fit: Callable[[Any], Fitted[R]], shared: Any, parts: Sequence[Any]) -> list[R]:
        """Fit a model once, from what is shared, and call it on each of the parts."""
        return list(map(fit(shared), parts))

    def close(self) -> None:
        """Let go of any cluster."""


def executor_for(scheduler: str | None) -> Executor:
    """None works here; `local` starts worker processes; anything else is a scheduler's address."""
    return Executor() if scheduler is None else DaskExecutor(scheduler)


class DaskExecutor(Executor):
    """Sends what is shared to each worker once."""

    users_a_task = 2048

    def __init__(self, scheduler: str) -> None:
        self.scheduler = scheduler
        self._distributed = import_extra("distributed")
        resources = ExitStack()
        self._close = weakref.finalize(self, resources.close)
        self._client = resources.enter_context(_connect(self._distributed, scheduler))
        self._sent: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()
        try:
            self._client.wait_for_workers(1, _WAIT_FOR_WORKERS)
        except TimeoutError as error:
            self.close()
            raise self._failure(error) from None

    def close(self) -> None:
        self._close()

    def width(self) -> int:
        return 2 * max(len(self._client.nthreads()), 1)

    def map[R](self, function: Callable[..., R], shared: Any, tasks: Iterable[tuple[Any, ...]]) -> list[R]:
        # Pickled here, so that Dask does not look inside the arguments for tasks of its own.
        return self._gather([self._submit(_call, shared, _dumps((function, *task), shared)) for task in tasks])

    def fit_and_apply[R](self, fit: Callable[[Any], Fitted[R]], shared: Any, parts: Sequence[Any]) -> list[R]:
        fitted = self._submit(_fit, shared, _dumps((fit, parts), shared))
        return self._gather(
            [self._submit(_apply, shared, fitted, n, _dumps(part, shared)) for n, part in enumerate(parts)]
        )

    def _submit(self, function: Callable[..., Any], shared: Any, *arguments: Any) -> Any:
        with self._lock:
            if shared not in self._sent:
                # As a task, not scattered data: the scheduler can make it again if its worker dies.
                key = f"shared-{uuid.uuid4().hex}"
                self._sent[shared] = self._client.submit(pickle.loads, _dumps(shared, None), key=key)
        return self._client.submit(function, self._sent[shared], *arguments, pure=False)

    def _gather(self, futures: list[Any]) -> list[Any]:
        try:
            return self._client.gather(futures)
        except (self._distributed.KilledWorker, self._distributed.client.FutureCancelledError) as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> SurpriseError:
        return SurpriseError(f"The cluster at {self.scheduler} failed: {error} Check its workers and their memory.")


def _connect(distributed: Any, scheduler: str) -> Any:
    import dask

    settings = {
        "distributed.admin.large-graph-warning-threshold": "1TB",
        # By default a worker hands every freed tile back to the system, which triples the time.
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    }
    dask.config.set(settings)
    workers = min(max(thread_count() // 4, 2), 16)
    try:
        if scheduler != "local":
            return distributed.Client(scheduler, timeout=15, set_as_default=False)
        return distributed.Client(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=None,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
            env={"SURPRISE_THREADS": str(max(thread_count() // workers, 1))},
            set_as_default=False,
        )
    except (OSError, ValueError) as error:
        raise SurpriseError(
            f"Cannot reach a Dask scheduler at {scheduler}: {error}. Start one, or use --scheduler local."
        ) from None


def _dumps(value: Any, shared: Any) -> bytes:
    """Wherever the value refers to what is shared, it will refer to the worker's own copy."""

    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, each: Any) -> str | None:
            return "shared" if each is shared and shared is not None else None

    buffer = io.BytesIO()
    Pickler(buffer).dump(value)
    return buffer.getvalue()


def _loads(pickled: bytes, shared: Any) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _: Any) -> Any:
            return shared

    return Unpickler(io.BytesIO(pickled)).load()


def _call(shared: Any, task: bytes) -> Any:
    function, *arguments = _loads(task, shared)
    return function(shared, *arguments)


def _fit(shared: Any, task: bytes) -> bytes | list[bytes]:
    """The model, for any worker to apply; or, if it need not or cannot travel, its results for all the parts."""
    fit, parts = _loads(task, shared)
    model = fit(shared)
    if len(parts) > 1:
        try:
            return _dumps(model, shared)
        except pickle.PicklingError, TypeError, ValueError:
            pass
    return [_dumps(model(part), shared) for part in parts]


def _apply(shared: Any, fitted: bytes | list[bytes], number: int, part: bytes) -> Any:
    if isinstance(fitted, list):
        return _loads(fitted[number], shared)
    return _loads(fitted, shared)(_loads(part, shared))
