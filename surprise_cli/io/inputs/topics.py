"""Items' topics: genres, tags, and the category paths of shops."""

import html
import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.data.items import Topics
from surprise_cli.io.cells import literals, values
from surprise_cli.io.columns import plain
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.inputs.nested import flattened
from surprise_cli.io.tables import Table

ML_100K_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|Film-Noir|"
    "Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
).split("|")
_NO_TOPIC = {"", "(no genres listed)", "unknown", "nan", "n/a", "null", "\\n"}
# Steps of Amazon's paths that name a format or a menu, wherever they stand.
_AMAZON_MENUS = {"books", "kindle store", "kindle ebooks", "categories", "subjects", "departments", "genres"} | {
    "featured categories",
    "genre for featured categories",
}
_AMAZON_SHOPS = set(
    "all beauty|amazon fashion|amazon instant video|appliances|apps for android|arts, crafts & sewing|automotive|baby|"
    "baby products|beauty|beauty & personal care|cds & vinyl|cell phones & accessories|clothing, shoes & jewelry|"
    "digital music|electronics|gift cards|grocery & gourmet food|health & household|health & personal care|"
    "home & kitchen|industrial & scientific|magazine subscriptions|movies & tv|musical instruments|office products|"
    "patio, lawn & garden|pet supplies|software|sports & outdoors|tools & home improvement|toys & games|"
    "video games".split("|")
)
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#x[0-9a-fA-F]{1,6}|[a-zA-Z]+);")


def read_topics(table: Table, column: int, item: np.ndarray, item_count: int, from_amazon: bool) -> Topics:
    """`item` has each row's item."""
    cells = values.joined(table.cells(column))
    name = table.names[column]
    from_amazon &= plain(name) in ("category", "categories")
    if not pa.types.is_nested(cells.type):
        cells = _lists_in_text(cells.cast(pa.string()), name)
    depth = 0
    while values.is_list(cells):
        depth += 1
        if from_amazon and not values.is_list(cells.flatten()) and (depth > 1 or _has_one_root(cells)):
            cells = pc.list_slice(cells, 1)  # A path starts at the shop's root, such as Books.
        rows, cells = flattened(cells)
        item = item[rows]
    if pa.types.is_struct(cells.type):  # TMDB has records with a name, and Goodreads a count for each topic.
        fields = [field for field in ("name", literals.KEY_FIELD) if field in cells.type.names]
        cells = pc.struct_field(cells, fields[:1])
    if pa.types.is_nested(cells.type):
        raise DataError(f"{table.source}: {quoted(name)} must hold names, or lists of names.")
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    names = [_tidy(label, from_amazon) for label in encoded.dictionary.to_pylist()]
    return _membership(names, encoded.indices.to_numpy(), item, item_count)


def flagged_topics(table: Table, columns: list[int], item: np.ndarray, item_count: int) -> Topics:
    """MovieLens-100K has a column of 0 and 1 for each genre."""
    flags = np.column_stack([table.parsed(column, values.numbers) for column in columns])
    rows, genres = np.nonzero(flags > 0)
    return _membership([_tidy(genre, False) for genre in ML_100K_GENRES], genres, item[rows], item_count)


def _membership(names: list[str], codes: np.ndarray, item: np.ndarray, item_count: int) -> Topics:
    """`item[n]` has the topic `names[codes[n]]`. Names may repeat, and an empty one is no topic."""
    used = sorted({names[code] for code in np.unique(codes)} - {""})
    position = {name: number for number, name in enumerate(used)}
    topic = np.array([position.get(name, -1) for name in names], np.int64)[codes]
    has_topic = topic >= 0
    entries = (np.ones(has_topic.sum()), (item[has_topic], topic[has_topic]))
    membership = sp.csr_array(entries, shape=(item_count, len(used)))
    membership.data[:] = 1
    return Topics(used, membership)


def _has_one_root(paths: pa.Array) -> bool:
    roots = pc.list_slice(paths, 0, 1).flatten()
    return not pa.types.is_nested(roots.type) and len(roots) > 1 and len(pc.unique(roots)) == 1


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), text)


def _tidy(label: str, from_amazon: bool) -> str:
    """The name to compare by, or nothing if it is no topic."""
    label = _unescaped(label)
    if from_amazon:
        label = re.sub(r"<[^<>]*>", "", label)  # What scraping left behind.
    name = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    is_root = from_amazon and (name in _AMAZON_MENUS or name in _AMAZON_SHOPS)
    return "" if is_root or name in _NO_TOPIC else name


def _lists_in_text(text: pa.Array, column_name: str) -> pa.Array:
    encoded = values.blanked(text).fill_null("").dictionary_encode()
    cells = [_unescaped(cell) for cell in encoded.dictionary.to_pylist()]
    return pa.array(_split(cells, column_name)).take(encoded.indices)


def _split(cells: list[str], column_name: str) -> list[list[object]]:
    if plain(column_name) in ("tag", "topic") or column_name.endswith(":token"):
        return [[cell] for cell in cells]  # One a row, and free to hold any character.
    filled = [cell for cell in cells if cell]
    with suppress(ValueError, pa.ArrowException):
        if all(cell[0] in "[{" and cell[-1] in "]}" for cell in filled):
            if any(mark in cell for cell in filled for mark in ("['", '["', "{'", '{"', ',"')):
                lists = [literals.as_list(literals.parse(cell)) for cell in cells]
                literals.to_arrow(lists)  # An error if they differ in shape.
                return lists
            return [list(cell[1:-1].split(",")) for cell in cells]
        if 2 * sum(cell[0] == "'" and cell[-1] in "'\"" for cell in filled) > len(filled) or "', '" in "".join(filled):
            return [_quoted_names(cell) for cell in cells]
    marks = "|, " if column_name.endswith(":token_seq") else "|;,"
    mark = next((mark for mark in marks if any(mark in cell for cell in filled)), "|")
    return [list(cell.split(mark)) for cell in cells]


def _quoted_names(cell: str) -> list[object]:
    """RecBole's Amazon files have a printed set without its braces. A lone name may have lost its quotes."""
    return literals.as_list(literals.parse(f"[{cell}]")) if cell.startswith(("'", '"')) else [cell]
