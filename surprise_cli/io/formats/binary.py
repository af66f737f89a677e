"""Parquet, Feather and Excel files."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from surprise_cli.core.errors import DataError, examples
from surprise_cli.io import files
from surprise_cli.io.columns import plain
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import escaped, quoted
from surprise_cli.io.formats.delimited import read_delimited
from surprise_cli.io.tables import Table

MAX_SHEET_CELLS = 50_000_000
_SPREADSHEET_DIGITS = 15


def read_parquet(path: Path, _context: InputContext) -> Table:
    from pyarrow import parquet

    try:
        data = parquet.ParquetFile(pa.BufferReader(files.read_bytes(path))).read()
    except (pa.ArrowException, OSError) as error:
        raise _not_a("Parquet", path, error) from None
    return Table(files.label(path), _with_range_index(data))


def read_feather(path: Path, _context: InputContext) -> Table:
    content = files.read_bytes(path)
    open_table = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        data = open_table(content).read_all()
        data.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise _not_a("Feather", path, error) from None
    return Table(files.label(path), _with_range_index(data))


def _not_a(form: str, path: Path, error: Exception) -> DataError:
    return DataError(f"{files.label(path)}: is not a whole {form} file ({escaped(error)[:120]}).")


def _with_range_index(data: pa.Table) -> pa.Table:
    """pandas keeps an index of consecutive numbers in the metadata alone."""
    for index in (data.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict):
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == len(data):
                data = data.add_column(0, str(index["name"] or ""), pa.array(numbers, pa.int64()))
    return data


def read_workbook(path: Path, context: InputContext) -> Table:
    """The sheet that holds a table; or of several, the one that is named after the input, such as `ratings`."""
    source = files.label(path)
    sheets = _sheets(path)
    tables = {name: rows for name, rows in sheets.items() if any(len(row) > 1 for row in rows)}
    chosen = [name for name in tables if plain(name) == plain(context.kind)] or list(tables)
    if len(chosen) > 1:
        raise DataError(
            f"{source}: has tables on the sheets {examples(chosen)}. "
            f"Call the right one {quoted(context.kind)}, or save it alone."
        )
    if not chosen:
        return Table(source, pa.table({}))
    rows = tables[chosen[0]]
    width = max(map(len, rows))
    _check_cells(width * len(rows), path)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
    return read_delimited(iter([text.getvalue()]), source, context, separator=",")


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl

    content = io.BytesIO(files.read_bytes(path))
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(content).infolist())
        if unpacked > files.unpacked_limit(content.getbuffer().nbytes):
            raise DataError(f"{files.label(path)}: unpacks to an absurd size.")
        with warnings.catch_warnings(action="ignore"):  # Of styles and the like, which are not read.
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: list(_rows(sheet, path)) for sheet in visible}
    except DataError:
        raise
    except (zipfile.BadZipFile, OSError, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise _not_a("Excel", path, error) from None


def _rows(sheet: Any, path: Path) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs record them wrongly, and rows would be lost.
    cells_seen = 0
    for cells in sheet.iter_rows(values_only=True):
        cells_seen += len(cells) + 1
        _check_cells(cells_seen, path)
        row = [_cell_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield row


def _check_cells(count: int, path: Path) -> None:
    if count > MAX_SHEET_CELLS:
        raise DataError(f"{files.label(path)}: a sheet has more than the limit of {MAX_SHEET_CELLS:,} cells.")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, int | float) and abs(cell) >= 10**_SPREADSHEET_DIGITS:
        return f"{cell:.{_SPREADSHEET_DIGITS - 1}e}"  # As an id, it is then known to have lost digits.
    return "" if cell is None else str(cell)
