"""The one table reader: files of any form, and DataFrames, come out as a `Table`."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.ids import Ids
from surprise_cli.io import values
from surprise_cli.io.columns import Dialect, plain
from surprise_cli.io.delimited import read_delimited
from surprise_cli.io.files import form_of, open_bytes
from surprise_cli.io.records import read_records
from surprise_cli.io.writing import unguarded

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """Columns, found by role. `lines` is set for text files, whose cells carry no types."""

    source: str
    data: pa.Table
    dialect: Dialect
    headed: bool = True
    lines: np.ndarray | None = None
    delimited: bool = False

    def __len__(self) -> int:
        return len(self.data)

    @property
    def names(self) -> list[str]:
        return self.data.column_names

    def named(self, roles: Sequence[str]) -> "Table":
        """A table without a header, with its columns named by `--column ROLE=POSITION` or else by `roles`."""
        chosen = {place: role for role, place in self.dialect.columns.items() if place in self.names}
        usual = [role for role in roles if role not in chosen.values()]
        names = [chosen.get(place) or (usual.pop(0) if usual else place) for place in self.names]
        dialect = Dialect(encoding=self.dialect.encoding)
        return replace(self, data=self.data.rename_columns(names), dialect=dialect, headed=True)

    def find(self, role: str, *also: str) -> int | None:
        names = [plain(name) for name in self.names]
        for wanted in (*self.dialect.names(role), *also):
            if names.count(wanted) > 1:
                raise DataError(f"{self.source}: has two columns called '{wanted}'. Remove one.")
            if wanted in names:
                return names.index(wanted)
        return None

    def require(self, role: str, *also: str) -> int:
        if (column := self.find(role, *also)) is None:
            raise DataError(
                f"{self.source}: has no {role} column among {examples(self.names, 12)}. "
                f"Name it with --column {role}=NAME (`columns:` under `dataset` in a config)."
            )
        return column

    def key(self, role: str, *used: int | None) -> int:
        """The column of ids. An unnamed index serves only if no unused column could be the real one."""
        index = [n for n, name in enumerate(self.names) if is_index(name)]
        if index and self.find(role, "id") is None and not self._unused(used):
            return index[-1]
        return self.require(role, "id")

    def _unused(self, used: Collection[int | None]) -> list[str]:
        return [name for n, name in enumerate(self.names) if n not in used and not is_index(name)]

    def mention_unused(self, *used: int | None) -> None:
        """A column under an unusual name must not pass unseen."""
        if unused := self._unused(used):
            log.warning("%s: not using %s (--column ROLE=NAME puts a column to use)", self.source, examples(unused))

    def pieces(self, column: int) -> pa.ChunkedArray:
        """A column as it was read. Joining a large one would double it."""
        cells = self.data.column(column)
        if pa.types.is_null(cells.type):
            return cells.cast(pa.string())
        return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells

    def column(self, column: int) -> pa.Array:
        return self.pieces(column).combine_chunks()

    def error(self, row: int, problem: str) -> DataError:
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return DataError(f"{self.source}, {place}: {problem}.")

    def parsed(self, column: int, parse: Callable[[pa.Array], T]) -> T:
        cells = self.pieces(column) if parse is values.numbers else self.column(column)
        try:
            return parse(cells)
        except values.BadCell as bad:
            cell = examples([cells[bad.row].as_py()])
            raise self.error(bad.row, f"{cell} in column '{self.names[column]}' {bad}") from None

    def encode(self, cells: pa.Array | pa.ChunkedArray) -> tuple[Ids, np.ndarray]:
        """Ids from cells of this table, with -1 for a blank."""
        if pa.types.is_nested(cells.type):
            raise DataError(f"{self.source}: holds lists or records where single ids belong.")
        if pa.types.is_floating(cells.type):
            exact = 2.0 ** (np.finfo(cells.type.to_pandas_dtype()).nmant + 1)
            if (pc.max(pc.abs(cells)).as_py() or 0) >= exact:
                raise DataError(f"{self.source}: ids this long lose digits as floats. Store them as text.")
        ids, positions = Ids.encode(cells, self.lines is None and values.is_text(cells))
        if self.delimited and (restored := self._as_meant(ids.labels)) != ids.labels:
            ids, moved = Ids.encode(restored)
            positions = np.append(moved, np.int32(-1))[positions]
        return ids, positions

    def _as_meant(self, labels: pa.Array) -> pa.Array:
        """Undo our own guard against formulas, and the exponents of numpy.savetxt."""
        scientific = pc.match_substring_regex(labels, r"^\d\.\d+[eE]\+\d\d$")
        numbers = [Decimal(label) for label in labels.filter(scientific).to_pylist()]
        if rounded := [number for number in numbers if number.as_tuple()[2] > 0 or number >= 2**53]:  # type: ignore[operator]
            raise DataError(
                f"{self.source}: the id {examples(rounded[:1])} has lost digits, as in a spreadsheet. "
                "Export it again with ids as text."
            )
        whole = pa.array([f"{number.normalize():f}" for number in numbers], pa.string())
        return unguarded(pc.replace_with_mask(labels, scientific, whole))

    def ids(self, column: int) -> tuple[Ids, np.ndarray]:
        ids, positions = self.encode(self.pieces(column))
        if (positions < 0).any():
            raise self.error(int(positions.argmin()), f"'{self.names[column]}' is empty. Fill or remove the row")
        if (positions[:-1] != positions[-1]).all() and plain(ids.names(positions[-1:])[0]) in ("total", "grandtotal"):
            raise self.error(len(self) - 1, "looks like a row of totals. Remove it")
        return ids, positions

    def complete(self, column: int | None, parse: Callable[[pa.Array], np.ndarray]) -> np.ndarray | None:
        """A column of numbers or times with no gaps; None if it is absent or wholly blank."""
        if column is None:
            return None
        parsed = self.parsed(column, parse)
        if np.isnan(parsed).all():
            return None
        if (bad := ~np.isfinite(parsed)).any():
            row = int(bad.argmax())
            item = self.find("item")
            subject = "" if item is None else f" for item {examples([self.column(item)[row].as_py()])}"
            problem = f"'{self.names[column]}' is empty, NaN or infinite{subject}. Fill or remove the row"
            raise self.error(row, problem)
        return parsed


def is_index(name: str) -> bool:
    """Whether a column is the unnamed index that pandas writes."""
    return plain(name) in ("", "unnamed0", "indexlevel0", "index")


def read_table(source: Source, kind: str, dialect: Dialect, roles: Collection[str] | None = None) -> Table:
    """`kind` names a DataFrame in errors; with `roles`, other fields of JSON records are skipped."""
    if isinstance(source, pd.DataFrame):
        table = Table(f"the {kind} DataFrame", _from_frame(source), dialect)
    elif not isinstance(source, str | os.PathLike):
        raise DataError(f"The {kind} must be a path or a pandas DataFrame, not {type(source).__name__}.")
    elif (path := Path(source)).is_dir() or form_of(path) in (".parquet", ".pq"):
        table = Table(str(path), _read_parquet(path), dialect)
    elif form_of(path) in (".json", ".jsonl", ".ndjson"):
        wanted = roles and {"id", *(name for role in roles for name in dialect.names(role))}
        data, lines = read_records(path, dialect.encoding, wanted)
        table = Table(str(path), data, dialect, lines=lines)
    else:
        data, headed, lines = read_delimited(path, dialect)
        table = Table(str(path), data, dialect, headed, lines, delimited=True)
    if not len(table):
        raise DataError(f"{table.source}: has no rows of {kind}.")
    dialect.meet(table.names)
    return table


def _from_frame(frame: pd.DataFrame) -> pa.Table:
    def column(series: pd.Series | pd.Index) -> pa.Array:
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # Mixed types, such as 1 beside "1".
            return pa.array([None if cell is None or cell != cell else str(cell) for cell in series])

    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [(str(level.name or ""), level) for level in levels if level.name not in frame.columns]
    columns += [(str(name), series) for name, series in frame.items()]
    return pa.table([column(cells) for _, cells in columns], [name for name, _ in columns])


def _read_parquet(path: Path) -> pa.Table:
    from pyarrow import parquet

    try:
        if path.is_dir():
            return parquet.read_table(path)
        with open_bytes(path) as file:
            table = parquet.ParquetFile(pa.BufferReader(file.read())).read()
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path}: is not Parquet, or a folder of Parquet parts ({error}).") from None
    # pandas keeps an index of consecutive numbers in the metadata alone.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and len(span := range(index["start"], index["stop"], index["step"])) == len(table):
            table = table.add_column(0, str(index["name"] or ""), pa.array(span))
    return table
