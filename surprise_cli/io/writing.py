"""Writing tables whole or not at all, with users' text kept as text."""

import os
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from surprise_cli.core.errors import ConfigError, SurpriseError
from surprise_cli.core.progress import cleared
from surprise_cli.io.cells.formulas import guarded
from surprise_cli.io.cells.values import any_match, is_text
from surprise_cli.io.excerpts import escaped
from surprise_cli.io.files import STANDARD_STREAM, form_of, open_compressed

STDOUT = 1
_STDERR = 2
_UNWRITTEN_FORMS = (".xlsx", ".xlsm", ".xls", ".ods", ".npy", ".npz", ".pkl")


def descriptor_of(path: Path) -> int | None:
    """The open stream that a path stands for: `-`, `/dev/fd/3`, or any name of where stdout or stderr goes."""
    if path in (STANDARD_STREAM, Path("/dev/stdout")):
        return STDOUT
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
        return int(numbered[1])
    for descriptor in (STDOUT, _STDERR):
        with suppress(OSError, ValueError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)) and not path.samefile(os.devnull):
                return descriptor
    return None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only if the block succeeds.

    A stream, a pipe or a device is never replaced: it is sent the finished file.
    """
    try:
        descriptor = descriptor_of(path)
        is_stream = descriptor is not None or (path.exists() and not path.is_file())
        target = Path(os.path.realpath(path))
        if not is_stream:
            target.parent.mkdir(parents=True, exist_ok=True)
        # In a private folder, the scratch file can have its real name, which says what form to write.
        with tempfile.TemporaryDirectory(".partial", ".", None if is_stream else target.parent) as folder:
            scratch = Path(folder) / path.name
            yield scratch
            if is_stream:
                _send(scratch, path, descriptor)
            else:
                copy_permissions(target, scratch)
                os.replace(scratch, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else escaped(error)
        raise SurpriseError(f"Cannot write {escaped(path)}: {cause}. Nothing was changed.") from error


def copy_permissions(old: Path, new: Path) -> None:
    """So that what was private stays private when it is replaced."""
    if not old.exists():
        return
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(new, status.st_uid, -1)
        try:
            os.chown(new, -1, status.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # What one group was allowed is not handed to another.
    new.chmod(mode)


def _send(scratch: Path, path: Path, descriptor: int | None) -> None:
    with scratch.open("rb") as finished, cleared():
        if descriptor == STDOUT:
            sys.stdout.flush()
            shutil.copyfileobj(finished, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        else:
            # Opening a descriptor by its name would empty the file behind it.
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                shutil.copyfileobj(finished, stream)


def check_form(path: Path) -> None:
    if form_of(path) in _UNWRITTEN_FORMS:
        raise ConfigError(
            f"Cannot write {form_of(path)} files. End the name in .csv, .tsv, .parquet, .feather, .jsonl or .json."
        )


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """CSV, or the TSV, Parquet, Feather, JSON Lines or JSON that the file's name asks for, compressed or not."""
    check_form(path)
    form = form_of(path)
    with replacing(path) as scratch, open_compressed(scratch, "wb") as file:
        if form in (".parquet", ".pq"):
            file.write(frame.to_parquet(index=False))
        elif form in (".feather", ".arrow"):
            frame.reset_index(drop=True).to_feather(file)
        elif form in (".jsonl", ".json", ".ndjson"):
            text = frame.to_json(orient="records", lines=form != ".json", double_precision=15, date_format="iso")
            file.write(text.encode())
        else:
            _write_delimited(frame, file, "\t" if form == ".tsv" else ",")


def _write_delimited(frame: pd.DataFrame, file: Any, separator: str) -> None:
    columns = []
    needs_quotes = False
    for cells in pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).columns:
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if is_text(cells):
            cells = guarded(cells)
            needs_quotes |= any_match(cells, '[",;\t\r\n]')
        columns.append(cells)
    names = guarded(pa.array(map(str, frame.columns), pa.string())).to_pylist()
    # Arrow quotes all text or none, and always its own header.
    file.write(pd.DataFrame(columns=names).to_csv(index=False, sep=separator, lineterminator="\n").encode())
    quoting = "needed" if needs_quotes else "none"
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    csv.write_csv(pa.table(columns, names), file, options)
