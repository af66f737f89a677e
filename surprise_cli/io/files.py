"""Opening files that may be compressed. Every input is opened here."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shlex
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from compression import zstd
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from surprise_cli.core.errors import DataError
from surprise_cli.io.excerpts import escaped
from surprise_cli.io.overwrite_guard import note_read

STANDARD_STREAM = Path("-")
MAX_TEXT_BYTES = 32 << 30
MAX_LINE_BYTES = 16 << 20
# Tables shrink about tenfold. A file that grows past this ratio, and past the floor, is a bomb.
MAX_EXPANSION = 200
EXPANSION_FLOOR = 256 << 20


@contextmanager
def _open_zip(path: Path, mode: str) -> Iterator[Any]:
    with zipfile.ZipFile(path, "w" if mode == "wb" else "r", zipfile.ZIP_DEFLATED) as archive:
        if mode == "wb":
            member = archive.open(path.stem, "w", force_zip64=True)
        else:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names) != 1:
                raise DataError(f"{label(path)} holds {len(names)} files. Unpack it and name the one to read.")
            member = archive.open(names[0])
        with member:
            yield member


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": zstd.open,
}


def label(path: Path) -> str:
    """What messages call a file."""
    return "stdin" if path == STANDARD_STREAM else escaped(path)


def uncompressed(path: Path) -> Path:
    """The name without the suffix of any compression."""
    return path.with_suffix("") if path.suffix.lower() in _OPENERS else path


def form_of(path: Path) -> str:
    """The suffix under any compression: `.csv` for `ratings.CSV.gz`."""
    return uncompressed(path).suffix.lower()


def stem(path: Path) -> str:
    """The name without its suffixes, but with any other dot: `als_reg=0.1` for `als_reg=0.1.csv.gz`."""
    name = uncompressed(path).name
    return re.sub(r"(?i)(?<=.)(\.(csv|tsv|json|jsonl|snappy))?\.[a-z]+$", "", name)


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_TEXT_BYTES, max(EXPANSION_FLOOR, MAX_EXPANSION * packed_bytes))


def open_compressed(path: Path, mode: str) -> Any:
    """In the mode `rb` or `wb`, through the compression that the name asks for, if any."""
    return _OPENERS.get(path.suffix.lower(), open)(path, mode)


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        if path == STANDARD_STREAM:
            with suppress(io.UnsupportedOperation):
                note_read(sys.stdin.fileno())
            yield sys.stdin.buffer
        else:
            note_read(path)
            with open_compressed(path, "rb") as file:
                yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile) as error:
        cause = escaped(getattr(error, "strerror", None) or error)
        raise DataError(f"{label(path)}: cannot be read ({cause}). Check the path and the file.") from error


def read_bytes(path: Path) -> bytes:
    """The whole of a binary file."""
    limit = _limit(path)
    content = io.BytesIO()
    with open_bytes(path) as file:
        while piece := file.read(MAX_LINE_BYTES):
            content.write(piece)
            _check_size(path, content.tell(), limit)
    return content.getvalue()


def read_text(path: Path, encoding: str, kind: str | None = None) -> Generator[str]:
    """The text in pieces that end with whole lines. `kind` names the input in the advice about its encoding."""
    limit = _limit(path)
    # A JSON document is often one long line.
    longest_line = limit if form_of(path) == ".json" else MAX_LINE_BYTES
    size = 0
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding)
        try:
            while piece := text.read(MAX_LINE_BYTES):
                if not size:
                    piece = piece.removeprefix("\ufeff")
                rest = text.readline(longest_line)
                size += len(piece) + len(rest)
                _check_size(path, size, limit)
                if len(rest) == longest_line:
                    raise DataError(f"{label(path)}: a line is longer than the limit of {longest_line >> 20} MB.")
                yield piece + rest
        except UnicodeError as error:
            raise _wrong_encoding(path, encoding, kind, error) from None
        finally:
            text.detach()  # The file is closed by whoever opened it, and stdin by nobody.


def _limit(path: Path) -> int:
    return unpacked_limit(path.stat().st_size) if path.is_file() else MAX_TEXT_BYTES


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise DataError(f"{label(path)}: holds more than its limit of {limit >> 20:,} MB when unpacked.")


def _wrong_encoding(path: Path, encoding: str, kind: str | None, error: UnicodeError) -> DataError:
    start = getattr(error, "object", b"")[:2]
    likely = "utf-16" if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "latin-1"
    if kind is None:
        advice = f"`encoding: {likely}`"
    else:
        # There may be several files of lists.
        scope = escaped(path.name) if kind == "lists" and path.suffix else kind
        advice = f"--encoding {shlex.quote(f'{scope}={likely}')}, or --encoding {likely} for every file"
    return DataError(f"{label(path)}: is not {encoding} text. Name its encoding, as in {advice}.")
