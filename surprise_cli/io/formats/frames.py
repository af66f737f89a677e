"""Tables from data in memory: pandas, Polars, Arrow, SciPy and plain Python."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.io.columns import plain
from surprise_cli.io.context import InputContext
from surprise_cli.io.formats.mappings import column_of, from_mapping, lists_column
from surprise_cli.io.inference.documents import is_frame, is_sequence, is_users_and_rows
from surprise_cli.io.tables import Table


def read_in_memory(source: Any, context: InputContext, name: str | None = None) -> Table:
    """`name` is what messages call it."""
    label = f"the {context.kind} in memory" if name is None else f"the {context.kind} {name!r}"
    if isinstance(source, pd.Series):
        source = _series_as_frame(source, context)
    if isinstance(source, pd.DataFrame):
        return Table(label, _from_pandas(source, context))
    if is_frame(source):
        return Table(label, pa.table(source.collect() if hasattr(source, "collect") else source))
    if isinstance(source, Mapping) and not sp.issparse(source):
        return Table(label, from_mapping(source, label, context))
    if "rating" in context.roles and isinstance(source, tuple) and len(source) == 3:
        return Table(label, _from_matrix(source, label))
    if "list" in context.roles and is_users_and_rows(source):
        return Table(label, _from_pair(source, label, context))
    raise DataError(f"The {context.kind} cannot be {_what_it_is(source)}. {_what_to_pass(context)}")


def _what_it_is(source: Any) -> str:
    if sp.issparse(source) or isinstance(source, np.ndarray):
        return "a matrix without its ids"
    return f"this {type(source).__name__}"


def _what_to_pass(context: InputContext) -> str:
    advice = "Pass a path, a table of pandas, Polars or Arrow, or a dict"
    if context.kind == "lists":
        return f"{advice}; or `(user_ids, items)`, with a row of item ids for each user."
    if "rating" in context.roles:
        return f"{advice}; or `(matrix, user_ids, item_ids)`, with an id for each row and column of a SciPy matrix."
    return f"{advice}."


def _series_as_frame(series: pd.Series, context: InputContext) -> pd.DataFrame:
    """As from `groupby("user").item.apply(list)`."""
    holds_lists = "list" in context.roles and len(series) and is_sequence(series.iloc[0])
    return series.to_frame("items") if holds_lists else series.to_frame()


def _from_pandas(frame: pd.DataFrame, context: InputContext) -> pa.Table:
    columns = [(str(name), cells) for name, cells in frame.items()]
    key = context.names(context.roles[0])
    has_key = any(plain(name) in key for name, _ in columns)
    for level, name in enumerate(frame.index.names):
        is_row_number = name is None and has_key
        if not is_row_number and name not in frame.columns:
            columns.insert(level, ("" if name is None else str(name), frame.index.get_level_values(level)))
    arrays = []
    for name, cells in columns:
        is_needed = "rating" not in context.roles or context.may_use(name) or not name
        arrays.append(_from_series(cells, context) if is_needed else pa.nulls(len(frame)))
    return pa.table(arrays, [name for name, _ in columns])


def _from_series(cells: pd.Series | pd.Index, context: InputContext) -> pa.Array:
    if isinstance(cells.dtype, pd.SparseDtype):
        return column_of(cells.to_numpy())
    if cells.dtype == object and len(cells):
        first = cells.array[0]
        holds_pairs = isinstance(first, list) and any(isinstance(entry, tuple) for entry in first)
        if holds_pairs or isinstance(first, dict | set):
            return lists_column(cells, f"the column {cells.name!r}", context)
    return column_of(cells)


def _from_pair(pair: tuple[Any, Any], label: str, context: InputContext) -> pa.Table:
    users, rows = pair
    if isinstance(rows, pd.DataFrame):
        rows = rows.to_numpy()
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.size:
        items = pa.FixedSizeListArray.from_arrays(column_of(rows.ravel()), rows.shape[1])
    else:
        items = lists_column(rows, label, context)
    return pa.table({"user": column_of(users), "items": items})


def _from_matrix(parts: tuple[Any, Any, Any], label: str) -> pa.Table:
    """Each stored entry of a sparse matrix is a rating, even one of 0."""
    if sp.issparse(parts[0]):
        matrix, users, items = parts
    elif sp.issparse(parts[2]):
        users, items, matrix = parts
    else:
        raise DataError(f"{label}: must be `(matrix, user_ids, item_ids)`, with a sparse matrix such as `csr_array`.")
    if isinstance(users, Mapping) or isinstance(items, Mapping):
        raise DataError(f"{label}: give the ids as lists or arrays, in the order of the rows and of the columns.")
    if matrix.shape != (len(users), len(items)):
        raise DataError(
            f"{label}: the matrix has shape {matrix.shape}, but there are {len(users):,} user ids and {len(items):,} "
            "item ids. It needs a row for each user and a column for each item."
        )
    # Blocks and diagonals store zeros as filling. Going by CSR adds up repeated entries, as SciPy means them.
    entries = sp.csr_array(matrix, copy=True)
    entries.sum_duplicates()
    if matrix.format in ("bsr", "dia"):
        entries.eliminate_zeros()
    rows = np.repeat(np.arange(len(users)), np.diff(entries.indptr))
    user_ids = _distinct(users, "user", label)
    item_ids = _distinct(items, "item", label)
    return pa.table({"user": user_ids.take(rows), "item": item_ids.take(entries.indices), "rating": entries.data})


def _distinct(ids: Any, role: str, label: str) -> pa.Array:
    column = column_of(ids)
    if len(column.unique()) < len(column):
        raise DataError(f"{label}: the {role} ids repeat. Give one id for each {role} of the matrix.")
    return column
