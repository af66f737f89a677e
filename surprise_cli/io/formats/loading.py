"""From any source to a `Table`."""

import os
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from surprise_cli.core.errors import DataError, SurpriseError
from surprise_cli.core.globbing import is_pattern
from surprise_cli.io import files
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import escaped
from surprise_cli.io.formats.binary import read_feather, read_parquet, read_workbook
from surprise_cli.io.formats.delimited import read_delimited
from surprise_cli.io.formats.frames import read_in_memory
from surprise_cli.io.formats.parts import joined_parts, part_files
from surprise_cli.io.formats.records import read_records
from surprise_cli.io.inference.text import is_json
from surprise_cli.io.tables import Table

_BINARY_READERS = {
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".feather": read_feather,
    ".arrow": read_feather,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
}
_JSON_FORMS = (".json", ".jsonl", ".ndjson")
_UNREAD_FORMS = (".xls", ".ods", ".pkl", ".pickle", ".npy", ".npz", ".orc", ".avro", ".mtx")


def read_table(source: Any, context: InputContext, name: str | None = None) -> Table:
    """`name` is what messages call a source that is not a file."""
    is_path = isinstance(source, str | os.PathLike)
    try:
        table = _read_path(Path(source), context) if is_path else read_in_memory(source, context, name)
    except SurpriseError:
        raise
    except (pa.ArrowException, ValueError, TypeError, RecursionError) as error:
        # Cells of every shape reach Arrow, which has many ways to refuse them.
        label = files.label(Path(source)) if is_path else f"The {context.kind}"
        raise DataError(f"{label}: cannot be made into a table ({escaped(error)[:200]}).") from error
    if not len(table):
        raise DataError(f"{table.source}: is empty: it has no rows of {context.kind}.")
    if "list" in context.roles:
        table = replace(table, data=table.data.flatten())  # A record's fields become columns, like `input.userId`.
    context.met.update(table.names)
    return table


def _read_path(path: Path, context: InputContext) -> Table:
    if path != files.STANDARD_STREAM and (path.is_dir() or is_pattern(path)):
        return joined_parts(path, {file: _read_part(file, context) for file in part_files(path)})
    return _read_file(path, context)


def _read_part(path: Path, context: InputContext) -> Table:
    if not path.suffix:  # Hive and Athena write Parquet with no suffix.
        with files.open_bytes(path) as file:
            if file.read(4) == b"PAR1":
                return read_parquet(path, context)
    return _read_file(path, context)


def _read_file(path: Path, context: InputContext) -> Table:
    form = files.form_of(path)
    source = files.label(path)
    if form in _BINARY_READERS:
        return _BINARY_READERS[form](path, context)
    if form in _UNREAD_FORMS:
        raise DataError(f"{source}: {context.kind} cannot be read from {form} files. Save them as CSV or Parquet.")
    with closing(files.read_text(path, context.encoding(path), context.kind)) as pieces:
        first = next(pieces, "")
        read = read_records if form in _JSON_FORMS or is_json(first) else read_delimited
        return read(chain([first], pieces), source, context)
