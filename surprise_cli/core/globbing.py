"""The files that a path stands for: itself, all that a folder holds, or all that a pattern matches."""

import glob
import re
from itertools import takewhile
from pathlib import Path

_WILDCARD = re.compile(r"[*?\[]")


def is_pattern(path: Path) -> bool:
    """A file that really has such a name is no pattern."""
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def base_folder(path: Path) -> Path:
    """A folder itself, or the last folder before a pattern's first wildcard."""
    if not is_pattern(path):
        return path
    fixed = takewhile(lambda step: not is_pattern(step), [*reversed(path.parents), path])
    return list(fixed)[-1]


def files_of(path: Path) -> list[Path]:
    """In order of name, and empty if there are none."""
    matches = [path]
    if is_pattern(path):
        base = base_folder(path)
        matches = [base / name for name in glob.glob(str(path.relative_to(base)), root_dir=base, recursive=True)]
    found: set[Path] = set()
    for match in matches:
        if match.is_dir():
            found.update(inner for inner in match.rglob("*") if not inner.is_dir())
        elif match.exists():
            found.add(match)
    return sorted(found)
