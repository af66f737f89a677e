"""A table of raw columns, whatever form it came in. Its errors name the file, the line and the cell."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError
from surprise_cli.data.ids import Ids
from surprise_cli.io.cells import values
from surprise_cli.io.cells.formulas import unguarded
from surprise_cli.io.cells.values import Cells
from surprise_cli.io.columns import plain
from surprise_cli.io.excerpts import quoted


class ArrowLike(Protocol):
    """An Arrow table, a Polars DataFrame, or anything else that hands its columns to Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class LazyTable(Protocol):
    """A Polars LazyFrame."""

    def collect(self) -> Any: ...


type Source = str | os.PathLike[str] | pd.DataFrame | ArrowLike | LazyTable | Mapping[Any, Any] | tuple[Any, Any, Any]


@dataclass(frozen=True)
class Table:
    source: str
    data: pa.Table
    headed: bool = True  # If not, the columns are named by their positions, from 1.
    typed: bool = True  # In a text file, "1" may have been a number or text.
    delimited: bool = False
    lines: np.ndarray | None = None  # Of each row, in a text file.
    origins: np.ndarray | None = None  # If it has no lines: the row of the input that each row came from.
    parts: pa.Array | None = None  # The file of each row, if there were several.
    partition_keys: tuple[str, ...] = ()  # Columns that come from the names of folders and files.
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def names(self) -> list[str]:
        return self.data.column_names

    @cached_property
    def samples(self) -> dict[int, pa.Array]:
        """Where inference keeps each column's first cells, which it looks at many times."""
        return {}

    def cells(self, column: int) -> pa.ChunkedArray:
        """A column, in the pieces in which it was read: joining a large one would double it."""
        cells = self.data.column(column)
        kind = _ordinary(cells.type)
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(pa.dictionary(pa.int32(), kind))
        return cells if cells.type == kind else cells.cast(kind)

    def take(self, rows: np.ndarray, data: pa.Table | None = None) -> Table:
        """Some of the rows; or other `data`, each row of which came from that row here."""
        return replace(
            self,
            data=self.data.take(rows) if data is None else data,
            lines=None if self.lines is None else self.lines[rows],
            origins=self._origins(rows) if self.lines is None else None,
            parts=None if self.parts is None else self.parts.take(rows),
        )

    def _origins(self, rows: Any) -> Any:
        return rows if self.origins is None else self.origins[rows]

    def alone(self, column: int) -> Table:
        """One column, to be parsed later. It is copied, since a caller's DataFrame may change meanwhile."""
        data = self.data.select([column])
        if self.typed:
            copies = [pa.concat_arrays([chunk]) for chunk in data.column(0).chunks]
            data = pa.table([pa.chunked_array(copies, data.column(0).type)], data.column_names)
        return replace(self, data=data)

    def error(self, row: int | np.integer, problem: str) -> DataError:
        if self.lines is not None:
            file = self.source if self.parts is None else self.parts[row].as_py()
            return DataError(f"{file}, line {self.lines[row]}: {problem}.")
        return DataError(f"{self.source}, row {self._origins(row) + 1}: {problem}.")

    def parsed[T](self, column: int, parse: Callable[[Cells], T]) -> T:
        cells = self.cells(column)
        try:
            return parse(cells)
        except values.BadCell as bad:
            cell = quoted(cells[bad.row].as_py())
            raise self.error(bad.row, f"{cell} in column {quoted(self.names[column])} {bad}") from None

    def encode(self, column: int) -> tuple[Ids, np.ndarray]:
        """The ids in a column, and each row's position among them, with -1 for a blank."""
        cells = self.cells(column)
        name = self.names[column]
        if pa.types.is_nested(cells.type):
            raise DataError(f"{self.source}: {quoted(name)} holds lists or records where single ids belong.")
        if pa.types.is_floating(cells.type):
            exact_below = 2.0 ** (np.finfo(cells.type.to_pandas_dtype()).nmant + 1)
            cells = cells.cast(pa.float64())
            if (pc.max(pc.abs(cells)).as_py() or 0) >= exact_below:
                raise DataError(f"{self.source}: ids this long lose digits as floats. Store {quoted(name)} as text.")
        typed_as_text = self.typed and values.is_text(cells) and name not in self.partition_keys
        try:
            ids, positions = Ids.encode(cells, typed_as_text)
        except pa.ArrowException:
            raise DataError(
                f"{self.source}: {quoted(name)} holds neither numbers nor text, so it has no ids."
            ) from None
        if self.delimited and values.any_match(ids.labels, r"^'|\+"):
            ids, moved = Ids.encode(unguarded(self._without_exponents(ids.labels)))
            positions = np.append(moved, np.int32(-1))[positions]
        return ids, positions

    def _without_exponents(self, labels: pa.Array) -> pa.Array:
        """numpy.savetxt writes 12 as 1.200000000000000000e+01, and R writes 100000 as 1e+05."""
        is_scientific = pc.match_substring_regex(labels, r"^\d([.,]\d+)?[eE]\+\d\d$")
        restored = []
        for label in labels.filter(is_scientific).to_pylist():
            number = Decimal(label.replace(",", "."))
            has_every_digit = int(number.as_tuple().exponent) <= 0 or label[1:4] == "e+0"
            if not has_every_digit or number >= 2**53:
                raise DataError(
                    f"{self.source}: the id {quoted(label)} has lost digits, as in a spreadsheet. "
                    "Export it again with ids as text."
                )
            restored.append(f"{number.normalize():f}")
        return pc.replace_with_mask(labels, is_scientific, pa.array(restored, pa.string()))

    def ids(self, column: int) -> tuple[Ids, np.ndarray]:
        """As `encode`, for a column that every row must fill."""
        ids, positions = self.encode(column)
        if positions.min(initial=0) < 0:
            raise self.empty_cell(positions.argmin(), column)
        if not self.typed and len(self):
            last = plain(ids.names(positions[-1:])[0])
            if last in ("total", "totals", "grandtotal") and (positions[:-1] != positions[-1]).all():
                raise self.error(len(self) - 1, "looks like a row of totals. Remove it")
        return ids, positions

    def empty_cell(self, row: int | np.integer, column: int) -> DataError:
        return self.error(row, f"{quoted(self.names[column])} is empty. Fill or remove the row")

    def complete(
        self, column: int, parse: Callable[[Cells], np.ndarray], subject: Callable[[int], str] = lambda row: ""
    ) -> np.ndarray | None:
        """A column of numbers or times with no gaps; None if it is wholly blank. `subject` says whose a gap is."""
        parsed = self.parsed(column, parse)
        is_finite = np.isfinite(parsed)
        if is_finite.all():
            return parsed
        if np.isnan(parsed).all():
            return None
        row = int(is_finite.argmin())
        problem = f"{quoted(self.names[column])} is empty, NaN or infinite{subject(row)}"
        raise self.error(row, f"{problem}. Fill or remove the row")


def _ordinary(kind: pa.DataType) -> pa.DataType:
    """The type without the encodings that pandas and Polars add."""
    if pa.types.is_dictionary(kind):
        return _ordinary(kind.value_type)
    if pa.types.is_null(kind):
        return pa.string()
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return kind
