"""Opening files that may be compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from surprise_cli.core.errors import DataError

MAX_TEXT_BYTES = 32 << 30
MAX_LINE_BYTES = 16 << 20
# Tables shrink about tenfold. A file that grows past this ratio, and past the floor, is a bomb.
MAX_EXPANSION, EXPANSION_FLOOR = 200, 256 << 20


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(members) != 1:
            raise DataError(f"{path} holds {len(members)} files. Unpack it and name the one to read.")
        return archive.open(members[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: pa.input_stream(str(path), "zstd"),
}


def form_of(path: Path) -> str:
    """The suffix under any compression: `.csv` for `ratings.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_TEXT_BYTES, max(EXPANSION_FLOOR, MAX_EXPANSION * packed_bytes))


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        with _OPENERS.get(path.suffix.lower(), lambda path: path.open("rb"))(path) as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read ({cause}). Check the path and the file.") from error


def read_text(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces that end with whole lines."""
    limit, size = unpacked_limit(path.stat().st_size) if path.is_file() else MAX_TEXT_BYTES, 0
    with open_bytes(path) as file:
        text: TextIO = io.TextIOWrapper(file, encoding)
        try:
            while piece := text.read(MAX_LINE_BYTES):
                rest = text.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    raise DataError(f"{path}: a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
                if size + len(piece) > limit:
                    raise DataError(f"{path}: holds more than its limit of {limit >> 20:,} MB of text.")
                yield (piece if size else piece.removeprefix("\ufeff")) + rest
                size += len(piece) + len(rest)
        except UnicodeError as error:
            raise DataError(
                f"{path}: is not {encoding} text ({error}). Name its encoding, as in --encoding latin-1 "
                "or --encoding utf-16 (`encoding:` under `dataset` in a config)."
            ) from None
