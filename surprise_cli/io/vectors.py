"""Reading the user's own item embeddings."""

import io
import os
import zipfile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.ids import Ids
from surprise_cli.data.vectors import Matrix, Vectors
from surprise_cli.io import values
from surprise_cli.io.columns import Dialect
from surprise_cli.io.files import form_of, open_bytes, read_text, unpacked_limit
from surprise_cli.io.tables import Source, Table, is_index, read_table

VectorSource: TypeAlias = Source | tuple[Any, Matrix]
_ID_FILES = ("{stem}.ids", "{stem}.ids.txt", "{stem}_ids.txt", "{stem}.txt", "ids.txt", "item_ids.txt")


def read_vectors(source: VectorSource, dialect: Dialect | None = None, ids: Path | None = None) -> Vectors:
    """From a table, word2vec text, `.npy` or `.npz`, or a pair of ids and an array."""
    dialect = dialect or Dialect()
    if isinstance(source, np.ndarray) or sp.issparse(source):
        raise DataError("An array of vectors needs its ids: pass vectors=(item_ids, array).")
    if isinstance(source, tuple):
        return _checked("the vectors", *Ids.encode(pa.array(source[0])), source[1])
    if isinstance(source, str | os.PathLike) and form_of(Path(source)) in (".npy", ".npz"):
        matrix, labels = _read_arrays(Path(source))
        if labels is None:
            if not (ids := ids or ids_beside(Path(source))):
                raise DataError(
                    f"{source}: an array needs its item ids, one a line. Save them as {Path(source).stem}.ids.txt "
                    "beside it, or name the file with --vector-ids (`vector_ids:` under `dataset`)."
                )
            labels = _read_ids(ids, dialect)
        return _checked(str(source), *Ids.encode(pa.array(labels)), matrix)
    table = read_table(source, "vectors", dialect)
    table = table if table.headed else table.named(["item"])
    item = table.key("item", *(n for n in range(len(table.names)) if not _could_be_ids(table, n)))
    return _checked(table.source, *table.ids(item), _table_matrix(table, item))


def ids_beside(path: Path) -> Path | None:
    candidates = (path.with_name(name.format(stem=path.name.split(".np")[0])) for name in _ID_FILES)
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _could_be_ids(table: Table, column: int) -> bool:
    """Whether a column that is not numbered like a dimension holds distinct whole numbers."""
    head = table.pieces(column)[:1000]
    if table.names[column].isdecimal() or pa.types.is_nested(head.type) or len(pc.unique(head)) < len(head):
        return False
    return pc.all(pc.match_substring_regex(head.cast(pa.string()), r"^\s*\d+\s*$")).as_py()


def _table_matrix(table: Table, item: int) -> np.ndarray:
    nested = table.find("vector")
    if nested is not None:
        cells = table.parsed(nested, values.cell_lists)
        widths = np.asarray(pc.list_value_length(cells).fill_null(0))
        if (odd := widths != widths[0]).any():
            raise table.error(int(odd.argmax()), f"the vector has {widths[odd][0]} values, not {widths[0]}")
        try:
            return values.numbers(cells.flatten()).reshape(len(table), widths[0])
        except values.BadCell as bad:
            raise table.error(bad.row // widths[0], f"a value of the vector {bad}") from None
    other = {item, table.find("title")}
    columns = [n for n, name in enumerate(table.names) if n not in other and not is_index(name)]
    columns = [n for n in columns if not values.is_wordy(table.column(n))]
    table.mention_unused(item, *columns)
    matrix = np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        matrix[:, place] = table.parsed(column, values.numbers)
    # A separator at the end of every line leaves a blank column.
    return matrix[:, :-1] if table.names[-1].isdecimal() and np.isnan(matrix[:, -1:]).all() else matrix


def _read_arrays(path: Path) -> tuple[Matrix, np.ndarray | None]:
    with open_bytes(path) as file:
        try:
            loaded = np.load(file if path.suffix.lower() == form_of(path) else io.BytesIO(file.read()))
            if isinstance(loaded, np.ndarray):
                return loaded, None
            if sum(member.file_size for member in loaded.zip.infolist()) > unpacked_limit(path.stat().st_size):
                raise DataError(f"{path}: unpacks to an absurd size.")
            if "indptr" in loaded:
                return sp.load_npz(path), None
            arrays = list(loaded.values())
        except (ValueError, MemoryError, zipfile.BadZipFile) as error:
            raise DataError(f"{path}: is not an array of numbers or text ({error}).") from None
    matrices, labels = ([array for array in arrays if array.ndim == rank] for rank in (2, 1))
    if len(matrices) != 1 or len(labels) > 1:
        raise DataError(f"{path}: must hold one matrix and one array of ids, not {examples(loaded.files)}.")
    return matrices[0], labels[0] if labels else None


def _read_ids(path: Path, dialect: Dialect) -> np.ndarray:
    if form_of(path) == ".npy":
        return np.asarray(_read_arrays(path)[0]).ravel()
    lines = [line for line in "".join(read_text(path, dialect.encoding)).split("\n") if line.strip()]
    return np.array(lines[dialect.is_header(lines[:1]) :], object)


def _checked(source: str, ids: Ids, rows: np.ndarray, matrix: Matrix) -> Vectors:
    try:
        matrix = sp.csr_array(matrix) if sp.issparse(matrix) else np.asarray(matrix)
    except ValueError:
        raise DataError(f"{source}: must all have the same length.") from None
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise DataError(f"{source}: must hold a row of numbers for each item.")
    if len(rows) != matrix.shape[0] or (rows < 0).any():
        raise DataError(f"{source}: has {matrix.shape[0]:,} vectors but {(rows >= 0).sum():,} ids.")
    if len(ids) < len(rows):
        twice = ids.names(np.flatnonzero(np.bincount(rows) > 1))
        raise DataError(f"{source}: has more than one vector for item {examples(twice)}. Keep one each.")
    with np.errstate(all="ignore"):
        broken = ~np.isfinite(matrix.sum(axis=1, dtype=float))
    if broken.any():
        raise DataError(
            f"{source}: the vector of item {examples(ids.names(rows[broken]))} has an empty, NaN or "
            "infinite value. Mend or remove it."
        )
    return Vectors(ids, matrix if (np.diff(rows) > 0).all() else matrix[np.argsort(rows)])
