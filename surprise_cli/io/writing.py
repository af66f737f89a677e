"""Writing tables whole or not at all, with users' text kept as text."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from surprise_cli.core.errors import ConfigError, SurpriseError
from surprise_cli.io.files import form_of

# What a spreadsheet would run. Leading apostrophes count too, so that guarding can be undone.
_FORMULA = r"'*[=+\-@\t\r]"


def guarded(text: pa.Array) -> pa.Array:
    """Put an apostrophe before anything that a spreadsheet would take for a formula."""
    number = pc.match_substring_regex(text, r"^-\d+(\.\d+)?$")
    return pc.if_else(number, text, pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1"))


def unguarded(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # A device or a pipe, such as /dev/stdout, is never replaced.
        target = scratch = path
    else:
        target = path.resolve()
        # In a folder of its own, it can have its real name, which compressed files record.
        scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial") / target.name
    try:
        scratch.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if scratch != target:
            os.replace(scratch, target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise SurpriseError(f"Cannot write {path}: {cause}. Nothing was changed.") from error
    finally:
        if scratch != target:
            shutil.rmtree(scratch.parent, ignore_errors=True)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """CSV, or the TSV, Parquet, JSON Lines or JSON that the file's name asks for."""
    form = form_of(path)
    if form in (".xlsx", ".xls", ".ods", ".npy", ".npz", ".feather", ".pkl"):
        raise ConfigError(f"Cannot write {form} files. End the name in .csv, .tsv, .parquet, .jsonl or .json.")
    with replacing(path) as scratch:
        if form in (".parquet", ".pq"):
            frame.to_parquet(scratch, index=False)
        elif form in (".jsonl", ".json", ".ndjson"):
            frame.to_json(scratch, orient="records", lines=form != ".json", double_precision=15, date_format="iso")
        elif form != path.suffix.lower():  # Compressed: pandas knows the formats.
            _for_spreadsheets(frame).to_pandas().to_csv(scratch, index=False, sep="\t" if form == ".tsv" else ",")
        else:
            _write_delimited(_for_spreadsheets(frame), scratch, "\t" if form == ".tsv" else ",")


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _for_spreadsheets(frame: pd.DataFrame) -> pa.Table:
    columns = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).columns
    risky = [_is_text(c) and pc.any(pc.match_substring_regex(c, f"^{_FORMULA}")).as_py() for c in columns]
    columns = [guarded(column) if risk else column for column, risk in zip(columns, risky, strict=True)]
    return pa.table(columns, guarded(pa.array(map(str, frame.columns), pa.string())).to_pylist())


def _write_delimited(table: pa.Table, path: Path, separator: str) -> None:
    text = [column for column in table.columns if _is_text(column)]
    # Arrow quotes all text or none.
    quote = any(pc.any(pc.match_substring_regex(column, '[",;\t\r\n]')).as_py() for column in text)
    options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="needed" if quote else "none")
    with path.open("wb") as file:
        file.write(pd.DataFrame(columns=table.column_names).to_csv(index=False, sep=separator).encode())
        csv.write_csv(table, file, options)
