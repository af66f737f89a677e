"""Keys for content."""

import hashlib
from pathlib import Path

import numpy as np

from surprise_cli.core.errors import DataError
from surprise_cli.core.globbing import base_folder, files_of, is_pattern


def checksum(path: Path) -> str:
    """SHA-256 of a file, or of the files of a folder or a pattern."""
    if path.is_dir() or is_pattern(path):
        parts = [part for part in files_of(path) if part.is_file()]
        # Names count too: a part's folder may say which day or system its rows belong to.
        base = base_folder(path)
        names = [part.relative_to(base).as_posix() for part in parts]
        return digest(names, *parts)
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. Check the path.") from error


def digest(*parts: object) -> str:
    """A key for content: arrays count by their values, files by their bytes, and all else by its `repr`."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).data)
        elif isinstance(part, Path):
            state.update(checksum(part).encode())
        else:
            state.update(repr(part).encode())
        state.update(b"\0")
    return state.hexdigest()
