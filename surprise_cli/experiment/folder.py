"""A results folder. It is built aside and swapped in, so it is never half-written or part stale."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from filelock import FileLock

from surprise_cli.core.errors import SurpriseError
from surprise_cli.core.hashing import checksum
from surprise_cli.io.excerpts import escaped
from surprise_cli.io.writing import copy_permissions

MANIFEST = "manifest.json"
FORMAT = 1


class Results:
    def __init__(self, root: Path, name: str) -> None:
        self.folder = root / name
        # A link stays, and the folder that it points to is replaced. A rename cannot cross disks, so work beside that.
        self._real = Path(os.path.realpath(self.folder)) if self.folder.is_symlink() else self.folder
        beside = self._real.parent
        self.previous = beside / ".previous" / self._real.name
        self._draft = beside / ".drafts" / self._real.name
        self._discarded = beside / ".drafts" / f".{self._real.name}"
        self._lock = beside / ".locks" / self._real.name

    @contextmanager
    def held(self) -> Iterator[None]:
        """Another run of the same name waits, and then finds the work done."""
        try:
            self._lock.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._lock).acquire()
        except OSError as error:
            raise SurpriseError(
                f"Cannot write to {escaped(self._real.parent)}: {error.strerror}. Choose another --results-dir."
            ) from None
        with lock:
            if (self._draft / MANIFEST).exists() and self.previous.exists() and not self._real.exists():
                self.previous.rename(self._real)  # A run was killed between its two renames.
            self._require_ours()
            try:
                yield
            finally:
                shutil.rmtree(self._draft, ignore_errors=True)

    def _require_ours(self) -> None:
        """Both folders may be deleted in time, so each must be absent, empty, or results that we understand."""
        for folder in (self.folder, self.previous):
            is_mere_link = folder == self.previous and folder.is_symlink()
            if is_mere_link or not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
                continue
            manifest = _read_manifest(folder)
            advice = "Move it away, or choose another name (--set name=NAME) or --results-dir."
            if isinstance(manifest.get("format"), int) and manifest["format"] > FORMAT:
                raise SurpriseError(
                    f"{escaped(folder)} was written by a newer surprise-cli (format {manifest['format']}; this "
                    f"one writes {FORMAT}), so it is left alone. {advice}"
                )
            if not _is_ours(manifest):
                raise SurpriseError(f"{escaped(folder)} has no {MANIFEST} of ours, so it is left alone. {advice}")

    def manifest(self) -> dict[str, Any]:
        """Empty if there is none of ours."""
        manifest = _read_manifest(self._real)
        return manifest if _is_ours(manifest) else {}

    def intact(self, manifest: dict[str, Any]) -> bool:
        """Whether every file is there, as it was written."""
        for name, known in manifest["files"].items():
            file = self._real / name
            if not file.is_file() or checksum(file) != known:
                return False
        return True

    def draft(self) -> Path:
        """An empty folder to write in."""
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir(parents=True)
        copy_permissions(self._real, self._draft)
        return self._draft

    def publish(self, manifest: dict[str, Any]) -> None:
        """The results that were there move to `.previous`. Files that the user added stay."""
        self._require_ours()
        files = {name: checksum(self._draft / name) for name in _files(self._draft)}
        ours = {MANIFEST, *files, *self.manifest().get("files", ())}
        for name in sorted(set(_files(self._real)) - ours):
            copy = self._draft / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self._real / name, copy, follow_symlinks=False)
        text = json.dumps({"format": FORMAT} | manifest | {"files": files}, indent=2, default=str)
        (self._draft / MANIFEST).write_text(text + "\n", encoding="utf-8")
        for path in self._draft.rglob("*"):
            if not path.is_symlink():
                copy_permissions(self._real / path.relative_to(self._draft), path)
        self._swap()

    def _swap(self) -> None:
        if self._real.exists():
            self._discard_previous()
            self.previous.parent.mkdir(exist_ok=True)
            self._real.rename(self.previous)
        try:
            self._draft.rename(self._real)
        except BaseException:
            with suppress(OSError):
                self.previous.rename(self._real)
            raise

    def _discard_previous(self) -> None:
        if self.previous.is_symlink():
            self.previous.unlink()
        elif self.previous.exists():
            # Were it half deleted in its own place, the next run would not know it for ours.
            shutil.rmtree(self._discarded, ignore_errors=True)
            self.previous.rename(self._discarded)
            shutil.rmtree(self._discarded, ignore_errors=True)


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except OSError, ValueError, RecursionError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _is_ours(manifest: dict[str, Any]) -> bool:
    if not isinstance(manifest.get("format"), int) or not isinstance(manifest.get("files"), dict):
        return False
    paths = map(PurePosixPath, manifest["files"])
    return not any(path.is_absolute() or ".." in path.parts for path in paths)


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in paths)
