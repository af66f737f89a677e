"""Reading what is known about items."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError
from surprise_cli.data.ids import Ids
from surprise_cli.data.items import Items, Topics
from surprise_cli.io.cells import times, values
from surprise_cli.io.columns import plain
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.formats.loading import read_table
from surprise_cli.io.inference.id_columns import require_match
from surprise_cli.io.inference.layout import Layout, infer_layout
from surprise_cli.io.inputs.topics import flagged_topics, read_topics
from surprise_cli.io.tables import Source, Table


def read_items(source: Source, context: InputContext | None = None) -> Items:
    """Items or descriptions, as the context says. Several rows may share an item, as in a file of tags."""
    context = context or InputContext("items")
    layout = infer_layout(read_table(source, context), context)
    ids, item = layout.table.ids(layout.roles["item"])
    require_match(layout.table.source, "item", ids, context)
    context.record(layout.reading(context.kind, None, len(ids)))
    return Items(
        ids,
        _texts(layout, "title", item, len(ids)),
        _texts(layout, "description", item, len(ids)),
        _topics(layout, ids, item),
        layout.parsed_later("arrival", lambda table: _arrivals(table, item, len(ids)), context),
    )


def _texts(layout: Layout, role: str, item: np.ndarray, item_count: int) -> np.ndarray | None:
    if role not in layout.roles:
        return None
    cells = layout.table.cells(layout.roles[role])
    try:
        if values.is_list(cells):
            cells = pc.binary_join(cells.cast(pa.list_(pa.string())), " ")
        text = np.asarray(pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null(""))
    except pa.ArrowException:
        name = quoted(layout.table.names[layout.roles[role]])
        raise DataError(
            f"{layout.table.source}: {name} must hold text. To skip it, pass --column {role}=none."
        ) from None
    rows = np.arange(len(text))
    if len(text) > item_count:
        # Where an item has several, the longest stands, whatever the order of the rows.
        rows = np.array(sorted(rows, key=lambda row: (len(text[row]), text[row])))
    texts = np.full(item_count, "", object)
    texts[item[rows]] = text[rows]
    return texts


def _topics(layout: Layout, ids: Ids, item: np.ndarray) -> Topics | None:
    table = layout.table
    if "flags" in layout.spans:
        return flagged_topics(table, layout.spans["flags"], item, len(ids))
    if "topics" not in layout.roles:
        return None
    has_asins = "asin" in plain(table.names[layout.roles["item"]]) or values.any_match(ids.labels, r"^B0[0-9A-Z]{8}$")
    is_recbole_set = table.names[layout.roles["topics"]] == "categories:token_seq" and values.any_match(
        table.cells(layout.roles["topics"])[:100], r"^'.*'$"
    )
    return read_topics(table, layout.roles["topics"], item, len(ids), has_asins or is_recbole_set)


def _arrivals(table: Table, item: np.ndarray, item_count: int) -> np.ndarray:
    """Each item's earliest, from a table of that one column. Only a job over time needs them."""
    earliest = np.full(item_count, np.nan)
    np.fmin.at(earliest, item, table.parsed(0, _dates_or_years))
    return earliest


def _dates_or_years(cells: values.Cells) -> np.ndarray:
    seconds = times.seconds(cells)
    present = seconds[~np.isnan(seconds)]
    if len(present) and present.min() >= 1000 and present.max() <= 2200:
        years = (np.nan_to_num(seconds, nan=1970) - 1970).astype(np.int64).astype("datetime64[Y]")
        return np.where(np.isnan(seconds), np.nan, years.astype("datetime64[s]").astype(float))
    return seconds
