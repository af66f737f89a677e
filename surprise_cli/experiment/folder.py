"""A results folder. It is built aside and swapped in, so it is never half-written or part stale."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from surprise_cli.core.errors import SurpriseError
from surprise_cli.core.hashing import checksum

MANIFEST = "manifest.json"
FORMAT = 1


class Results:
    def __init__(self, root: Path, name: str) -> None:
        self.folder = root / name
        self._draft, self.previous = root / ".drafts" / name, root / ".previous" / name
        self._lock = root / ".locks" / name

    @contextmanager
    def held(self) -> Iterator[None]:
        """Another run of the same name waits, and then finds the work done."""
        try:
            self._lock.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._lock).acquire()
        except OSError as error:
            raise SurpriseError(
                f"Cannot write to {self.folder.parent}: {error.strerror}. Choose another --results-dir."
            ) from None
        with lock:
            if self._draft.joinpath(MANIFEST).exists() and self.previous.exists() and not self.folder.exists():
                self.previous.rename(self.folder)  # A run was killed between its two renames.
            try:
                yield
            finally:
                shutil.rmtree(self._draft, ignore_errors=True)

    def manifest(self) -> dict[str, Any]:
        """Empty if there is none that can be read."""
        try:
            manifest = json.loads((self.folder / MANIFEST).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return {}
        return manifest if isinstance(manifest, dict) and "files" in manifest else {}

    def intact(self, manifest: dict[str, Any]) -> bool:
        return all(
            (self.folder / name).is_file() and checksum(self.folder / name) == known
            for name, known in manifest["files"].items()
        )

    def draft(self, keeping: Iterable[str] = ()) -> Path:
        """An empty folder to write in, but for these files of the present results."""
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir(parents=True)
        self._carry(keeping)
        return self._draft

    def _carry(self, names: Iterable[str]) -> None:
        for name in names:
            (self._draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.folder / name, self._draft / name, follow_symlinks=False)

    def publish(self, manifest: dict[str, Any]) -> None:
        """The results that were there move to `.previous`. Files that the user added stay."""
        files = {name: checksum(self._draft / name) for name in _files(self._draft)}
        ours = {MANIFEST, *files, *self.manifest().get("files", ())}
        self._carry(name for name in _files(self.folder) if name not in ours)
        text = json.dumps({"format": FORMAT} | manifest | {"files": files}, indent=2, default=str)
        (self._draft / MANIFEST).write_text(text + "\n", encoding="utf-8")
        if self.folder.exists():
            shutil.rmtree(self.previous, ignore_errors=True)
            self.previous.parent.mkdir(exist_ok=True)
            self.folder.rename(self.previous)
        try:
            self._draft.rename(self.folder)
        except BaseException:
            with suppress(OSError):
                self.previous.rename(self.folder)
            raise


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if os.path.islink(path) or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)
