"""Text tables, with every cell as text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from surprise_cli.core.errors import DataError
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import counted, escaped
from surprise_cli.io.formats.quoting import QuotedRows, standardised
from surprise_cli.io.formats.splitting import SPACES, UNQUOTED, records, split_line
from surprise_cli.io.inference.text import TextLayout, text_layout
from surprise_cli.io.tables import Table

MAX_COLUMNS = 20_000
_STAND_IN = "\x1f"  # Arrow splits on one character, so `::` and runs of spaces become this one.


def read_delimited(pieces: Iterator[str], source: str, context: InputContext, separator: str | None = None) -> Table:
    """From text in pieces that end with whole lines."""
    first = next(pieces, "")
    if "\0" in first[:1000]:
        raise DataError(
            f"{source}: has NUL characters, which no text table has. If it is UTF-16, pass --encoding "
            f"{context.kind}=utf-16; if it is no text, end its name as its format does (.parquet, .xlsx, .gz)."
        )
    layout = text_layout(first, source, context, separator)
    if layout is None:
        return Table(source, pa.table({}))
    if layout.width > MAX_COLUMNS and not layout.ragged:
        raise DataError(f"{source}: has {layout.width:,} columns; the limit is {MAX_COLUMNS:,}.")
    first = "".join(first.split("\n", layout.first_line)[layout.first_line :])
    parser = _Parser(source, layout, context)
    data, lines = parser.parse(chain([first], pieces))
    is_headed = layout.header is not None
    if is_headed:
        data = data.rename_columns(layout.header)
    table = Table(source, data, is_headed, typed=False, delimited=True, lines=lines)
    skipped = layout.skipped + parser.comments
    if not layout.ragged:
        idle, comments = _idle_rows(data, layout.header)
        skipped += len(np.setdiff1d(comments, idle))
        if len(idle) or len(comments):
            table = table.take(np.delete(np.arange(len(table)), np.append(idle, comments)))
    notes = (f"skipped {counted(skipped, 'line')} of titles or comments",) if skipped else ()
    return replace(table, notes=notes)


class _Parser:
    """Parses piece after piece, and keeps count of the lines."""

    def __init__(self, source: str, layout: TextLayout, context: InputContext) -> None:
        self.source = source
        self.layout = layout
        self.context = context
        self.line = layout.first_line + 1
        self.comments = 0

    def parse(self, pieces: Iterable[str]) -> tuple[pa.Table, np.ndarray]:
        """The rows, and the line on which each begins."""
        layout = self.layout
        if layout.separator not in UNQUOTED:
            pieces = standardised(pieces, layout.separator, layout.width)
        tables = []
        lines = []
        try:
            for text in pieces:
                line_count = text.count("\n")
                table, offsets = (
                    self._user_then_items(text) if layout.ragged else self._columns(text or "\n", line_count)
                )
                tables.append(table)
                lines.append(self.line + offsets)
                self.line += line_count
        except QuotedRows as quoted:
            raise DataError(
                f"{self.source}, line {self.line + quoted.line}: a quote opens here and closes on a later line, around "
                "what look like rows. If it is a stray quote, remove it; if not, save the table as Parquet or JSON."
            ) from None
        return pa.concat_tables(tables), np.concatenate(lines)

    def _user_then_items(self, text: str) -> tuple[pa.Table, np.ndarray]:
        rows = [row for row in records(text, self.layout.separator) if any(row.cells)]
        kept = [row for row in rows if not row.cells[0].startswith("# ") and row.cells[0] != "#"]
        self.comments += len(rows) - len(kept)
        users = pa.array([row.cells[0] for row in kept], pa.string())
        items = pa.array([row.cells[1:] for row in kept], pa.list_(pa.string()))
        return pa.table({"1": users, "2": items}), np.array([row.line for row in kept], np.int32)

    def _columns(self, text: str, line_count: int) -> tuple[pa.Table, np.ndarray]:
        separator = self.layout.separator
        is_quoted = separator not in UNQUOTED
        names = [str(position + 1) for position in range(self.layout.width)]
        body = text.encode() if is_quoted else _with_stand_ins(text, separator)
        odd_rows: list[csv.InvalidRow] = []

        def on_odd_row(row: csv.InvalidRow) -> str:
            odd_rows.append(row)
            is_comment = row.text.startswith("#") and (row.actual_columns == 1 or row.text[1] in f" {_STAND_IN}")
            self.comments += is_comment
            return "skip" if is_comment or not row.text.strip(f" \t{separator}{_STAND_IN}") else "error"

        try:
            table = csv.read_csv(
                pa.BufferReader(body),
                # Only a single thread knows which line it is on.
                csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(body) + 1, 1 << 26)),
                csv.ParseOptions(
                    delimiter=separator if is_quoted else _STAND_IN,
                    quote_char='"' if is_quoted else False,
                    newlines_in_values=is_quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_odd_row,
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid as error:
            if not odd_rows:
                raise DataError(f"{self.source}: {escaped(error)}") from None
            raise self._odd_row(odd_rows[-1], text) from None
        count = len(table) + len(odd_rows)
        starts = np.arange(count, dtype=np.int32) if count == line_count else _record_starts(text, separator)[:count]
        return table, np.delete(starts, [row.number - 1 for row in odd_rows])

    def _odd_row(self, row: csv.InvalidRow, text: str) -> DataError:
        line = self.line + _record_starts(text, self.layout.separator)[row.number - 1]
        shown = row.text.replace(_STAND_IN, self.layout.separator)[:80]
        advice = "Mend or remove the line"
        if '"' in shown:
            advice = "Check its quotes, or remove the line"
        elif self.layout.header is None and "list" in self.context.roles:
            advice += f". If each line is a user and then their items, pass {self.context.option('list', 2)}"
        return DataError(
            f"{self.source}, line {line}: has {counted(row.actual_columns, 'field')} where the table has "
            f"{self.layout.width}: {shown!r}. {advice}."
        )


def _with_stand_ins(text: str, separator: str) -> bytes:
    stand_in = _STAND_IN.encode()
    if separator != SPACES:
        return text.encode().replace(separator.encode(), stand_in)
    if '"' in text:
        return "\n".join(_STAND_IN.join(split_line(line, SPACES)) for line in text.split("\n")).encode()
    return b"\n".join(stand_in.join(line.split()) for line in text.encode().split(b"\n"))


def _record_starts(text: str, separator: str) -> np.ndarray:
    """The line, from 0, on which each record begins."""
    if separator in UNQUOTED or '"' not in text:
        return np.arange(text.count("\n") + 1, dtype=np.int32)
    record = rf'(?:[^"\n]++|(?<![^{separator}\n])"(?:[^"]++|"")*+"|")*+\n?'
    lengths = [found.count("\n") for found in re.findall(record, text)]
    return np.cumsum([0, *lengths], dtype=np.int32)


def _idle_rows(data: pa.Table, header: list[str] | None) -> tuple[np.ndarray, np.ndarray]:
    """Rows that are blank, or are the header again where files were joined; and comments that happen to fit."""
    first_cells = data.column(0)
    may_be_header = header is not None and header[0].isdecimal()
    if not may_be_header and pc.all(pc.ascii_is_decimal(first_cells), min_count=0).as_py():
        return np.empty(0, np.intp), np.empty(0, np.intp)  # The common case, in which every row begins with a number.
    first_cells = pc.utf8_trim_whitespace(first_cells)
    idle = []
    for cells in filter(None, ([""] * data.num_columns, header)):
        rows = np.flatnonzero(pc.equal(first_cells, cells[0]))
        for column, cell in zip(data.columns[1:], cells[1:], strict=True):
            if len(rows):
                rows = rows[np.asarray(pc.equal(pc.utf8_trim_whitespace(column.take(rows)), cell))]
        idle.append(rows)
    is_comment = pc.or_(pc.starts_with(first_cells, "# "), pc.equal(first_cells, "#"))
    return np.concatenate(idle), np.flatnonzero(is_comment)
