"""The disk cache. An entry is a folder of `.npy` files that appears whole, or not at all."""

import json
import logging
import re
import shutil
import threading
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock

from surprise_cli.core.hashing import digest
from surprise_cli.core.store import Arrays, Store

log = logging.getLogger(__name__)
_INDEX = "entry.json"
# Our own entries are told from anything else by their names.
_ENTRY = re.compile(r".*-[0-9a-f]{20}(\.partial)?")


@cache
def code_version() -> str:
    """Any change to the source, or to a library that does the sums, makes for new entries."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return digest(*sources, *(version(library) for library in ("numpy", "scipy", "gensim", "pystemmer")))


def _index(arrays: Arrays) -> dict[str, list[object]]:
    """The type, shape and checksum of each array."""
    return {
        name: [str(array.dtype), list(array.shape), zlib.crc32(array.ravel(order="K").view(np.uint8).data)]
        for name, array in arrays.items()
    }


class Cache(Store):
    def __init__(self, data_dir: Path) -> None:
        self.folder = data_dir.resolve() / "cache"
        self._tally: dict[Path, tuple[str, str]] = {}
        self._told: set[Path] = set()
        self._warned = threading.Event()

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Cache, (self.folder.parent,)

    def arrays(self, kind: str, label: str, key: str, build: Callable[[], Arrays], lasting: bool = False) -> Arrays:
        name = f"{re.sub(r'[^A-Za-z0-9=_-]', '-', label)[:80]}-{digest(key, lasting or code_version())[:20]}"
        entry = self.folder / kind / name
        arrays, outcome = _load(entry), "reused"
        with ExitStack() as held:
            if arrays is None:
                # Whoever holds the lock builds, and other runs wait for the entry.
                writable = self._attempt(lambda: held.enter_context(self._lock(entry)))
                if (arrays := _load(entry)) is None:
                    arrays, outcome = build(), "built"
                    if writable:
                        self._attempt(lambda: _save(entry, arrays))
        self._tally.setdefault(entry, (kind, outcome))
        return arrays

    def _lock(self, entry: Path) -> FileLock:
        (self.folder / ".locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".locks" / entry.name.removesuffix(".partial"))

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
        fresh = {entry: fate for entry, fate in dict(self._tally).items() if entry not in self._told}
        self._told |= fresh.keys()
        return ", ".join(
            f"{outcome} {count} {kind}" for (kind, outcome), count in sorted(Counter(fresh.values()).items())
        )

    def entries(self) -> list[Path]:
        return sorted(path for path in self.folder.glob("[!.]*/*") if _ENTRY.fullmatch(path.name))

    def remove(self, entry: Path) -> None:
        with self._lock(entry):
            shutil.rmtree(entry, ignore_errors=True)


def _load(entry: Path) -> Arrays | None:
    """None unless every file is there and is as it was written."""
    try:
        index = json.loads((entry / _INDEX).read_text())
        arrays = {name: np.load(entry / f"{name}.npy") for name in index}
    except (OSError, ValueError, EOFError, SyntaxError, TypeError, MemoryError):
        return None
    return arrays if _index(arrays) == index else None


def _save(entry: Path, arrays: Arrays) -> None:
    partial = entry.with_name(entry.name + ".partial")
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
