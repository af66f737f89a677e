"""A record of the files that were read, so that no output can replace one."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

type Identity = tuple[int, int]

# Not a context variable, since threads that a command starts read files too.
_watchers: dict[int, set[Identity]] = {}


def identity(file: Path | int) -> Identity | None:
    """The same for every name of a file. None for a pipe or a device, which hold nothing to lose."""
    try:
        status = os.stat(file)
    except OSError, ValueError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def watching() -> Iterator[set[Identity]]:
    """A set that gains every file that is read inside the block."""
    files: set[Identity] = set()
    _watchers[id(files)] = files
    try:
        yield files
    finally:
        del _watchers[id(files)]


def note_read(file: Path | int) -> None:
    for files in list(_watchers.values()):
        if found := identity(file):
            files.add(found)
