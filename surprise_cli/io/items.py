"""Reading what is known about items."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.data.items import Items, Topics
from surprise_cli.io import values
from surprise_cli.io.columns import Dialect, plain
from surprise_cli.io.records import literal
from surprise_cli.io.tables import Source, Table, read_table

_NO_TOPIC = {"", "(no genres listed)", "unknown"}
_ML_100K_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|"
    "Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
).split("|")


def read_items(source: Source, dialect: Dialect | None = None, descriptions: bool = False) -> Items:
    """Several rows may share an item, as in a file of tags."""
    roles = ("item", "title", "topics", "description", "arrival")
    table = read_table(source, "descriptions" if descriptions else "items", dialect or Dialect(), roles)
    if not table.headed:
        table = _with_usual_names(table, descriptions)
    title, topics, arrival = table.find("title"), table.find("topics"), table.find("arrival")
    description = table.require("description") if descriptions else table.find("description")
    item = table.key("item", title, topics, arrival, description)
    (ids, rows), arrivals = table.ids(item), None
    if arrival is not None:
        arrivals = np.full(len(ids), np.nan)
        np.fmin.at(arrivals, rows, table.parsed(arrival, _arrivals))
    return Items(
        ids,
        None if title is None else _texts(table, title, rows, len(ids)),
        None if description is None else _texts(table, description, rows, len(ids)),
        None if topics is None else _topics(table, topics, rows, len(ids), "asin" in plain(table.names[item])),
        arrivals,
    )


def _with_usual_names(table: Table, descriptions: bool) -> Table:
    if len(table.names) == 5 + len(_ML_100K_GENRES):  # MovieLens-100K has a flag for each genre.
        flags = np.column_stack([table.parsed(n, values.numbers) for n in range(5, len(table.names))])
        genres = pa.array([[_ML_100K_GENRES[n] for n in np.flatnonzero(row)] for row in flags])
        data = table.data.select([0, 1]).append_column("3", genres)
        table = replace(table, data=data)
    if descriptions:
        return table.named(["item", "description"])
    return table.named(["item", "topics"] if len(table.names) == 2 else ["item", "title", "topics"])


def _arrivals(column: pa.Array) -> np.ndarray:
    seconds = values.times(column)
    present = seconds[~np.isnan(seconds)]
    if len(present) and ((present >= 1000) & (present <= 2200)).all():  # Years.
        return values.times(pa.array(seconds * 10_000 + 101, from_pandas=True).cast(pa.int64()).cast(pa.string()))
    return seconds


def _texts(table: Table, column: int, rows: np.ndarray, count: int) -> np.ndarray:
    cells = table.column(column)
    cells = pc.binary_join(cells.cast(pa.list_(pa.string())), " ") if values.is_list(cells) else cells
    text = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("").to_numpy(zero_copy_only=False)
    # Where an item has several, the longest stands, whatever the order of the rows.
    order = sorted(range(len(text)), key=lambda n: (len(text[n]), text[n])) if len(text) > count else slice(None)
    texts = np.full(count, "", object)
    texts[rows[order]] = text[order]
    return texts


def _topics(table: Table, column: int, rows: np.ndarray, count: int, amazon: bool) -> Topics:
    cells = table.column(column)
    if not values.is_list(cells):
        cells = table.parsed(column, lambda cells: _topic_lists(cells, table.names[column]))
    while values.is_list(cells):
        if amazon and not values.is_list(cells.flatten()):
            cells = pc.list_slice(cells, 1)  # A category path starts at the shop's root, such as Books.
        rows, cells = rows[pc.list_parent_indices(cells).to_numpy()], cells.flatten()
    if pa.types.is_nested(cells.type):
        raise DataError(f"{table.source}: '{table.names[column]}' must hold names, or lists of names.")
    labels = pc.utf8_lower(pc.utf8_trim_whitespace(cells.cast(pa.string()))).fill_null("").to_pandas()
    named = ~labels.isin(_NO_TOPIC).to_numpy()
    codes, spelled = pd.factorize(labels[named])
    names, same = np.unique([unicodedata.normalize("NFKC", name) for name in spelled], return_inverse=True)
    membership = sp.csr_array((np.ones(len(codes)), (rows[named], same[codes])), shape=(count, len(names)))
    membership.data[:] = 1
    return Topics(names.tolist(), membership)


def _topic_lists(cells: pa.Array, name: str) -> pa.Array:
    text = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
    if plain(name) in ("tag", "topic"):  # One a row, and free to hold any character.
        return pa.ListArray.from_arrays(np.arange(len(text) + 1, dtype=np.int32), text)
    if pc.all(pc.match_substring_regex(text, r"^(\[.*\])?$")).as_py():
        try:
            return pa.array([literal(re.sub(r"'\s+'", "', '", cell) or "[]") for cell in text.to_pylist()])
        except (ValueError, pa.ArrowException):
            text = pc.utf8_trim(text, "[]")  # Names without quotes.
    marks = [" "] if name.endswith(":token_seq") else ["|", ";", ","]
    present = (mark for mark in marks if pc.any(pc.match_substring(text, mark)).as_py())
    return pc.split_pattern(text, next(present, "|"))
