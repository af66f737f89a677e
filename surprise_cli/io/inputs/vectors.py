"""Reading the user's own item embeddings."""

import io
import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from surprise_cli.core.errors import DataError, examples
from surprise_cli.data.ids import Ids
from surprise_cli.data.vectors import Matrix, Vectors
from surprise_cli.io import files
from surprise_cli.io.cells import values
from surprise_cli.io.cells.literals import cell_lists
from surprise_cli.io.columns import plain
from surprise_cli.io.context import InputContext, Reading
from surprise_cli.io.excerpts import counted, escaped
from surprise_cli.io.formats.loading import read_table
from surprise_cli.io.formats.mappings import column_of
from surprise_cli.io.inference.id_columns import require_match
from surprise_cli.io.inference.layout import Layout, infer_layout
from surprise_cli.io.inference.list_boundaries import repeated
from surprise_cli.io.tables import Source, Table

type VectorSource = Source | tuple[Any, Matrix]
ARRAY_FORMS = (".npy", ".npz")
_ID_FILES = ("{stem}.ids", "{stem}.ids.txt", "{stem}_ids.txt", "{stem}.txt", "ids.txt", "item_ids.txt")


def read_vectors(source: VectorSource, context: InputContext | None = None, ids: Path | None = None) -> Vectors:
    """From a table, word2vec text, `.npy` or `.npz`, or a pair of ids and an array. `ids` is a file of ids."""
    context = context or InputContext("vectors")
    ids = Path(ids) if ids else None
    if isinstance(source, np.ndarray) or sp.issparse(source):
        raise DataError("An array of vectors needs its ids: pass vectors=(item_ids, array).")
    if isinstance(source, tuple) and len(source) == 2:
        vectors, reading = _from_array("the vectors in memory", source[0], source[1], "the first of the pair")
        vectors = replace(vectors, matrix=vectors.matrix.copy())  # The caller's array may change later.
    elif isinstance(source, str | os.PathLike) and files.form_of(Path(source)) in ARRAY_FORMS:
        vectors, reading = _from_array_file(Path(source), ids, context)
    else:
        vectors, reading = _from_table(read_table(source, context), ids, context)
    require_match(reading.source, "item", vectors.ids, context)
    context.record(replace(reading, notes=[*reading.notes, counted(vectors.matrix.shape[1], "dimension")]))
    return vectors


def ids_beside(path: Path) -> Path | None:
    """The file of ids that belongs to an array, by its name."""
    stem = files.uncompressed(path).stem
    candidates = (path.with_name(name.format(stem=stem)) for name in _ID_FILES)
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _from_table(table: Table, id_file: Path | None, context: InputContext) -> tuple[Vectors, Reading]:
    layout = infer_layout(table, context, has_ids=id_file is None)
    if id_file is not None:
        labels = _read_ids(id_file, context)
        _refuse_own_ids(layout, Ids.of(labels), context)
        vectors, _ = _from_array(table.source, labels, _matrix(layout), files.label(id_file))
        layout.notes.append(f"ids from {files.label(id_file)}")
    else:
        ids, item = table.ids(layout.roles["item"])
        if "dimension" in layout.roles:
            vectors = _checked(table.source, ids, np.arange(len(ids)), _long_matrix(layout, item, len(ids)))
        else:
            vectors = _checked(table.source, ids, item, _matrix(layout))
    return vectors, layout.reading("vectors", None, len(vectors.ids))


def _refuse_own_ids(layout: Layout, ids: Ids, context: InputContext) -> None:
    table = layout.table
    if table.headed:
        has_ids = any(plain(name) in context.key_names for name in table.names)
    else:
        first_column, _ = table.encode(0)
        has_ids = first_column.labels == ids.labels
    if has_ids:
        raise DataError(f"{table.source}: has its own column of ids. Leave out --vector-ids.")


def _matrix(layout: Layout) -> np.ndarray:
    table = layout.table
    if "vector" in layout.spans:
        matrix = np.empty((len(table), len(layout.spans["vector"])))
        for dimension, column in enumerate(layout.spans["vector"]):
            matrix[:, dimension] = table.parsed(column, values.numbers)
        return matrix
    lists = table.parsed(layout.roles["vector"], cell_lists)
    widths = pc.list_value_length(lists).fill_null(0).to_numpy()
    is_odd = widths != widths[0]
    if is_odd.any():
        raise table.error(is_odd.argmax(), f"the vector has {counted(widths[is_odd][0], 'value')}, not {widths[0]}")
    try:
        return values.numbers(lists.flatten()).reshape(len(table), widths[0])
    except values.BadCell as bad:
        raise table.error(bad.row // max(widths[0], 1), f"a value of the vector {bad}") from None


def _long_matrix(layout: Layout, item: np.ndarray, item_count: int) -> sp.csr_array:
    """A value that no row gives is 0."""
    table = layout.table
    dimensions, dimension = table.ids(layout.roles["dimension"])
    numbers = table.parsed(layout.roles["value"], values.numbers)
    matrix = sp.csr_array((numbers, (item, dimension)), shape=(item_count, len(dimensions)))
    if matrix.nnz < len(table):
        raise table.error(repeated(item, dimension).argmax(), "an earlier row has this item and dimension. Keep one")
    return matrix


def _from_array_file(path: Path, id_file: Path | None, context: InputContext) -> tuple[Vectors, Reading]:
    source = files.label(path)
    matrix, labels = _read_arrays(path)
    if labels is not None:
        if id_file not in (None, ids_beside(path)):
            raise DataError(f"{source}: has its own array of ids. Leave out --vector-ids.")
        return _from_array(source, labels, matrix, "in the file")
    id_file = id_file or ids_beside(path)
    if id_file is None:
        raise DataError(
            f"{source}: an array needs its item ids, one a line. Save them as {escaped(files.stem(path))}.ids.txt "
            "beside it, or name the file with --vector-ids (`vector_ids:` under `dataset`)."
        )
    return _from_array(source, _read_ids(id_file, context), matrix, files.label(id_file))


def _from_array(source: str, labels: Any, matrix: Any, origin_of_ids: str) -> tuple[Vectors, Reading]:
    try:
        ids, item = Table(source, pa.table({"item_id": column_of(labels)}), typed=False).encode(0)
    except pa.ArrowException, TypeError:
        raise DataError(f"{source}: must be `(item_ids, array)`, with an id for each row.") from None
    vectors = _checked(source, ids, item, matrix)
    return vectors, Reading("vectors", source, len(ids), None, len(ids), {"item": origin_of_ids}, [])


def _read_arrays(path: Path) -> tuple[Matrix, np.ndarray | None]:
    source = files.label(path)
    with files.open_bytes(path) as file:
        try:
            is_packed = files.uncompressed(path) != path
            content = io.BytesIO(files.read_bytes(path)) if is_packed else file
            loaded = np.load(content)
            if isinstance(loaded, np.ndarray):
                return loaded, None
            if sum(member.file_size for member in loaded.zip.infolist()) > files.unpacked_limit(path.stat().st_size):
                raise ValueError("it unpacks to an absurd size")
            if "indptr" in loaded:
                content.seek(0)
                return sp.load_npz(content), None
            arrays = list(loaded.values())
        except (ValueError, KeyError, MemoryError, zipfile.BadZipFile) as error:
            raise DataError(f"{source}: is not an array of numbers or text ({escaped(error)}).") from None
    matrices = [array for array in arrays if array.ndim == 2]
    labels = [array for array in arrays if array.ndim == 1]
    if len(matrices) != 1 or len(labels) > 1:
        raise DataError(f"{source}: must hold one matrix and one array of ids, not {examples(loaded.files)}.")
    return matrices[0], labels[0] if labels else None


def _read_ids(path: Path, context: InputContext) -> np.ndarray:
    if files.form_of(path) == ".npy":
        return np.asarray(_read_arrays(path)[0]).ravel()
    text = "".join(files.read_text(path, context.encoding(path), context.kind))
    lines = [line for line in text.split("\n") if line.strip()]
    if lines and plain(lines[0]) in context.key_names:
        del lines[0]
    table = Table(files.label(path), pa.table({"id": pa.array(lines, pa.string())}), typed=False, delimited=True)
    ids, positions = table.encode(0)
    return np.array(ids.names(positions), object)


def _checked(source: str, ids: Ids, item: np.ndarray, matrix: Any) -> Vectors:
    """`item` has the position of each row's id."""
    try:
        matrix = sp.csr_array(matrix) if sp.issparse(matrix) else np.asarray(matrix)
    except ValueError:
        raise DataError(f"{source}: every vector must have the same length.") from None
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise DataError(f"{source}: must hold a row of numbers for each item.")
    if len(item) != matrix.shape[0] or (item < 0).any():
        raise DataError(f"{source}: has {matrix.shape[0]:,} vectors but {(item >= 0).sum():,} ids.")
    if len(ids) < len(item):
        twice = ids.names(np.flatnonzero(np.bincount(item) > 1))
        raise DataError(f"{source}: has more than one vector for item {examples(twice)}. Keep one each.")
    with np.errstate(all="ignore"):
        is_broken = ~np.isfinite(matrix.sum(axis=1, dtype=float))
    if is_broken.any():
        raise DataError(
            f"{source}: the vector of item {examples(ids.names(item[is_broken]))} has an empty, NaN or "
            "infinite value. Mend or remove it."
        )
    is_in_order = (np.diff(item) > 0).all()
    return Vectors(ids, matrix if is_in_order else matrix[np.argsort(item)])
