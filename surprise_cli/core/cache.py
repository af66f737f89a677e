"""The disk cache. An entry is a folder of `.npy` files that appears whole, or not at all."""

import json
import logging
import os
import re
import shutil
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout
from pydantic import ByteSize, TypeAdapter, ValidationError

from surprise_cli.core.errors import ConfigError
from surprise_cli.core.hashing import digest
from surprise_cli.core.store import Arrays, Store

log = logging.getLogger(__name__)
DEFAULT_LIMIT = 4 * 10**9
LIMIT_VARIABLE = "SURPRISE_CACHE_LIMIT"
# Answers from outside services are tiny and slow to get again, so they are never evicted.
LASTING_KINDS = ("wikipedia",)
_INDEX = "entry.json"
_PARTIAL = ".partial"
# Our own entries are told from anything else by their names.
_ENTRY = re.compile(r".*-[0-9a-f]{20}(\.partial)?")


class Usage(NamedTuple):
    last_used: int  # In nanoseconds since 1970.
    size: int  # In bytes.
    entry: Path


def installed_versions(libraries: Iterable[str]) -> dict[str, str]:
    found = {}
    for library in libraries:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


@cache
def code_version() -> str:
    """Any change to the source, or to a library that does the sums, makes for new entries."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return digest(*sources, installed_versions(["numpy", "scipy", "gensim", "pystemmer"]))


class Cache(Store):
    """Once its entries would pass `limit` bytes, the least recently used make room."""

    def __init__(self, data_dir: Path, limit: int | None = None) -> None:
        self.folder = data_dir.resolve() / "cache"
        self.limit = _limit_from_environment() if limit is None else limit
        self._outcomes: dict[Path, str] = {}
        self._told: set[Path] = set()
        self._warned = threading.Event()

    def __reduce__(self) -> tuple[type, tuple[Path, int]]:
        return Cache, (self.folder.parent, self.limit)

    def arrays(self, kind: str, label: str, key: str, build: Callable[[], Arrays], lasting: bool = False) -> Arrays:
        prefix = re.sub(r"[^A-Za-z0-9=_-]", "-", label)[:80]
        full_key = digest(key, "any version" if lasting else code_version())
        entry = self.folder / kind / f"{prefix}-{full_key[:20]}"
        arrays = _load(entry)
        if arrays is None:
            arrays = self._build(entry, build)
        self._outcomes.setdefault(entry, "reused")
        with suppress(OSError):
            os.utime(entry)  # The folder's time is that of its last use.
        return arrays

    def _build(self, entry: Path, build: Callable[[], Arrays]) -> Arrays:
        """Whoever holds the lock builds, and other runs wait for the entry."""
        with ExitStack() as held:
            is_writable = self._attempt(lambda: held.enter_context(self._lock(entry)))
            if (built_meanwhile := _load(entry)) is not None:
                return built_meanwhile
            arrays = build()
            self._outcomes.setdefault(entry, "built")
            if is_writable:
                self._attempt(lambda: self._keep(entry, arrays))
            return arrays

    def _keep(self, entry: Path, arrays: Arrays) -> None:
        size = sum(array.nbytes for array in arrays.values())
        if entry.parent.name in LASTING_KINDS:
            _save(entry, arrays)
        elif size <= self.limit:
            self._evict_down_to(self.limit - size, sparing=entry)
            _save(entry, arrays)
        else:
            log.info(
                "cache: not keeping %.0f MB of %s, as that is over %s", size / 1e6, entry.parent.name, LIMIT_VARIABLE
            )

    def _evict_down_to(self, size: int, sparing: Path) -> None:
        usages = sorted(self.usage(lasting=False))
        excess = sum(usage.size for usage in usages) - size
        for usage in usages:
            if excess <= 0:
                return
            if usage.entry != sparing:
                with suppress(Timeout):  # Another run is writing it.
                    self.remove(usage.entry, timeout=0)
                    excess -= usage.size

    def _lock(self, entry: Path, timeout: float = -1) -> FileLock:
        locks = self.folder / ".locks"
        locks.mkdir(parents=True, exist_ok=True)
        return FileLock(locks / entry.name.removesuffix(_PARTIAL), timeout=timeout)

    def _attempt(self, action: Callable[[], object]) -> bool:
        """A cache that cannot be written slows a run down, but does not stop it."""
        try:
            action()
        except OSError as error:
            if not self._warned.is_set():
                self._warned.set()
                log.warning("cannot write to %s (%s); going on without caching", self.folder, error.strerror or error)
            return False
        return True

    def news(self) -> str:
        """What was built or reused since the last call."""
        fresh = {entry: outcome for entry, outcome in dict(self._outcomes).items() if entry not in self._told}
        self._told |= fresh.keys()
        counts = Counter((entry.parent.name, outcome) for entry, outcome in fresh.items())
        return ", ".join(f"{outcome} {count} {kind}" for (kind, outcome), count in sorted(counts.items()))

    def entries(self, lasting: bool = True) -> list[Path]:
        kinds = [kind for kind in self.folder.glob("[!.]*") if lasting or kind.name not in LASTING_KINDS]
        return sorted(path for kind in kinds for path in kind.glob("*") if _ENTRY.fullmatch(path.name))

    def usage(self, lasting: bool = True) -> list[Usage]:
        found = []
        for entry in self.entries(lasting):
            with suppress(OSError):  # Another run has just removed it.
                size = sum(file.stat().st_size for file in entry.iterdir())
                found.append(Usage(entry.stat().st_mtime_ns, size, entry))
        return found

    def remove(self, entry: Path, timeout: float = -1) -> None:
        """Waits for whoever is writing it; by default, for as long as that takes."""
        with self._lock(entry, timeout):
            shutil.rmtree(entry, ignore_errors=True)


def _limit_from_environment() -> int:
    setting = os.environ.get(LIMIT_VARIABLE)
    if not setting:
        return DEFAULT_LIMIT
    with suppress(ValidationError):
        limit = int(TypeAdapter(ByteSize).validate_python(setting))
        if limit == 0 or not setting.strip()[-1].isdigit():  # A bare 10 is no wish for ten bytes.
            return limit
    raise ConfigError(f"{LIMIT_VARIABLE} is {setting!r}. Set it to a size with its unit, such as 10GB, or to 0.")


def _index(arrays: Arrays) -> dict[str, list[object]]:
    """The type, shape and checksum of each array."""
    index: dict[str, list[object]] = {}
    for name, array in arrays.items():
        content = array.ravel(order="K").view(np.uint8)
        index[name] = [str(array.dtype), list(array.shape), zlib.crc32(content.data)]
    return index


def _load(entry: Path) -> Arrays | None:
    """None unless every file is there and is as it was written."""
    try:
        index = json.loads((entry / _INDEX).read_text())
        arrays = {name: np.load(entry / f"{name}.npy") for name in index}
    except OSError, ValueError, EOFError, SyntaxError, TypeError, MemoryError:
        return None
    return arrays if _index(arrays) == index else None


def _save(entry: Path, arrays: Arrays) -> None:
    partial = entry.with_name(entry.name + _PARTIAL)
    try:
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for name, array in arrays.items():
            np.save(partial / f"{name}.npy", array, allow_pickle=False)
        (partial / _INDEX).write_text(json.dumps(_index(arrays)))
        shutil.rmtree(entry, ignore_errors=True)
        partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
