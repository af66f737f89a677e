"""Reading lists in the shapes that recommender libraries write: long, wide and nested."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError
from surprise_cli.core.globbing import base_folder, is_pattern
from surprise_cli.data.ids import Ids
from surprise_cli.data.lists import ListFile, Lists
from surprise_cli.data.ragged import Ragged, offsets, run_starts, spans
from surprise_cli.io import files
from surprise_cli.io.cells import times, values
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import escaped, quoted
from surprise_cli.io.formats.loading import read_table
from surprise_cli.io.inference.layout import Layout, infer_layout
from surprise_cli.io.inference.list_boundaries import Grouping, how_to_tell_apart, list_starts, repeated
from surprise_cli.io.inputs.nested import PADDING, entries_of
from surprise_cli.io.tables import Source

type ListSource = Source | tuple[Any, Any]
MAX_LIST_LENGTH = 10_000
DEFAULT_NAME = "lists"


def system_name(path: str | os.PathLike[str]) -> str:
    """What a file's lists are called: `als_reg=0.1` for `runs/als_reg=0.1.csv`."""
    path = Path(path)
    if is_pattern(path):
        path = base_folder(path)
    is_folder = path.is_dir() and path.suffix.lower() not in (".csv", ".json", ".parquet")
    name = path.name if is_folder else files.stem(path)
    return DEFAULT_NAME if name in ("", "-", "..") else escaped(name)


@dataclass(frozen=True)
class _Heads:
    """For each row of the table: whose list it belongs to, and when that was made."""

    users: Ids
    systems: Ids | None
    user: np.ndarray
    system: np.ndarray | None
    time: np.ndarray | None

    @property
    def owner(self) -> np.ndarray:
        """A number for each system's user."""
        return self.user if self.system is None else self.system.astype(np.int64) * len(self.users) + self.user


@dataclass(frozen=True)
class _Entries:
    """For each listed item: which it is (-1 for a blank), and what decides its place."""

    items: Ids
    item: np.ndarray
    is_padding: np.ndarray  # A blank, or the id -1.
    rank: np.ndarray | None
    score: np.ndarray | None

    @property
    def ranking(self) -> list[np.ndarray]:
        """Rank decides the order; else score, with ties to the lower id; else the file."""
        if self.rank is not None:
            return [self.rank]
        return [] if self.score is None else [-self.score, self.item]


@dataclass(frozen=True)
class _Grouped:
    """List n begins at row `heads[n]` of the table, and holds the entries `order[starts[n]:starts[n + 1]]`."""

    heads: np.ndarray
    starts: np.ndarray
    order: np.ndarray


def read_lists(source: ListSource, context: InputContext | None = None, name: str | None = None) -> list[ListFile]:
    """One `ListFile` for each system in the source."""
    context = context or InputContext("lists")
    layout = infer_layout(read_table(source, context, name), context)
    if layout.is_nested:
        heads, entries, grouped = _read_nested(layout, context)
    else:
        heads, entries, grouped = _read_long(layout, context)
    origin = layout.table.source
    if entries.is_padding.all():
        raise DataError(f"{origin}: every list is empty.")
    context.record(layout.reading("lists", len(heads.users), int(np.count_nonzero(_is_real(entries.items, context)))))
    del layout  # The text of a large file outweighs all that is made from it.
    pa.default_memory_pool().release_unused()

    if heads.systems is None or heads.system is None or len(heads.systems) == 1:
        name = name or (system_name(source) if isinstance(source, str | os.PathLike) else DEFAULT_NAME)
        return [ListFile(name, origin, heads.users, entries.items, _lists(heads, entries, grouped, origin))]
    bounds = np.searchsorted(heads.system[grouped.heads], np.arange(len(heads.systems) + 1))
    systems = []
    for system, first, last in zip(heads.systems.labels.to_pylist(), bounds, bounds[1:], strict=False):
        starts = grouped.starts[first : last + 1]
        own = _Grouped(grouped.heads[first:last], starts - starts[0], grouped.order[starts[0] : starts[-1]])
        systems.append(ListFile(system, origin, heads.users, entries.items, _lists(heads, entries, own, origin)))
    return systems


def _read_long(layout: Layout, context: InputContext) -> tuple[_Heads, _Entries, _Grouped]:
    heads = _read_heads(layout, context)
    entries = _read_entries(layout, context, layout.notes)
    owner = heads.owner
    if heads.time is None:
        order = _order_by([owner, *entries.ranking], len(owner))
        is_first = list_starts(owner[order], None, None)
        first_rows = order[is_first]
    else:
        by_time = _order_by([owner, heads.time, *entries.ranking], len(owner))
        is_first = list_starts(owner[by_time], heads.time[by_time], _pick(entries.rank, by_time))
        first_rows = by_time[is_first]
        list_of_row = np.empty(len(owner), np.int32)
        list_of_row[by_time] = np.cumsum(is_first)
        is_one_moment = np.array_equal(is_first, run_starts(owner[by_time], heads.time[by_time]))
        order = by_time if is_one_moment else _order_by([list_of_row, *(entries.ranking or [heads.time])], len(owner))
    grouped = _Grouped(first_rows, np.append(np.flatnonzero(is_first), len(order)), order)

    _refuse_blank_among_items(layout, entries, grouped)
    _refuse_same_rank(layout, context, heads, entries, grouped)
    grouping = Grouping(layout, order, is_first, entries.item[order], _pick(entries.rank, order))
    if heads.time is not None:
        grouping.refuse_false_split("time", owner[order], heads.time[order], context)
    if heads.system is not None:
        grouping.refuse_false_split("system", heads.user[order], heads.system[order], context)
    grouping.refuse_false_merge(context)
    return heads, entries, grouped


def _read_nested(layout: Layout, context: InputContext) -> tuple[_Heads, _Entries, _Grouped]:
    nested = entries_of(layout, context)
    if "time" in nested.layout.roles:
        del layout.roles["time"]  # A time for each item is not the time of the list.
    for role in {"rank", "score"} - nested.layout.roles.keys():
        layout.roles.pop(role, None)  # One number for a whole list cannot order it.
    heads = _read_heads(layout, context)
    entries = _read_entries(nested.layout, context, layout.notes, nested.in_order)
    keys = [heads.owner] if heads.time is None else [heads.owner, heads.time]
    rows = _order_by(keys, len(heads.user))
    is_again = ~run_starts(*(key[rows] for key in keys))
    if is_again.any():
        user = quoted(heads.users.names(heads.user[rows[is_again][:1]])[0])
        advice = how_to_tell_apart(layout, context, np.arange(len(rows)), *keys)
        raise DataError(f"{layout.table.source}: user {user} has two lists. {advice}")
    ranking = [] if nested.in_order and entries.rank is None else entries.ranking
    order = _order_by([nested.rows, *ranking], len(nested.rows))
    lengths = np.bincount(nested.rows, minlength=len(rows))
    entries_by_list = spans(offsets(lengths)[rows], lengths[rows])
    return heads, entries, _Grouped(rows, offsets(lengths[rows]), order[entries_by_list])


def _read_heads(layout: Layout, context: InputContext) -> _Heads:
    table = layout.table
    users, user = table.ids(layout.roles["user"])
    if "system" not in layout.roles:
        return _Heads(users, None, user, None, _read_times(layout, context, user))
    systems, system = table.ids(layout.roles["system"])
    return _Heads(users, systems, user, system, _read_times(layout, context, user))


def _read_times(layout: Layout, context: InputContext, user: np.ndarray) -> np.ndarray | None:
    if "time" not in layout.roles:
        return None
    try:
        return layout.table.complete(layout.roles["time"], times.seconds)
    except DataError as error:
        _, cell = layout.table.encode(layout.roles["time"])
        if "time" in context.given or not np.array_equal(repeated(user), repeated(user, cell)):
            raise DataError(f"{error} To go without the column, pass {context.option('time', 'none')}.") from None
        # Each user has one list, so only a job that needs times will miss them, and it will say so.
        del layout.roles["time"]
        layout.notes.append(f"left out the times ({error})")
        return None


def _read_entries(layout: Layout, context: InputContext, notes: list[str], in_order: bool = False) -> _Entries:
    """With `in_order`, the entries are already ranked by where they stand."""
    items, item = layout.table.encode(layout.roles["item"])
    is_padding = ~np.append(_is_real(items, context), False)[item]
    rank = _read_numbers(layout, "rank", is_padding)
    if rank is not None and "score" in layout.roles and np.ptp(rank) == 0 and (rank[0] == 0 or not layout.table.headed):
        rank = None
        notes.append("every rank is the same, so scores decide the order")
    if rank is None and not in_order:
        return _Entries(items, item, is_padding, None, _read_numbers(layout, "score", is_padding))
    # With ranks to decide the order, a score may be missing.
    score = None
    if "score" in layout.roles:
        try:
            score = layout.table.parsed(layout.roles["score"], values.numbers)
        except DataError as error:
            del layout.roles["score"]
            notes.append(f"left out the scores ({error})")
    return _Entries(items, item, is_padding, rank, score)


def _is_real(items: Ids, context: InputContext) -> np.ndarray:
    """False for the id -1, unless the ratings have such an item."""
    is_real = np.asarray(pc.not_equal(items.labels, PADDING))
    known = context.known.get("item")
    if not is_real.all() and known is not None and pc.index(known.labels, PADDING).as_py() >= 0:
        return np.ones(len(items), bool)
    return is_real


def _read_numbers(layout: Layout, role: str, is_padding: np.ndarray) -> np.ndarray | None:
    """Ranks or scores that decide the order. None if there is no such column, or it is blank."""
    if role not in layout.roles:
        return None
    column = layout.roles[role]
    numbers = layout.table.parsed(column, values.numbers)
    is_blank = ~np.isfinite(numbers) if role == "rank" else np.isnan(numbers)  # A masked item's score is -inf.
    if is_blank.all():
        return None
    if is_blank.any():
        if not is_padding[is_blank].all():
            name = quoted(layout.table.names[column])
            problem = f"{name} is empty, or is no number to order by. Fill or remove the row"
            raise layout.table.error((is_blank & ~is_padding).argmax(), problem)
        numbers[is_blank] = numbers[~is_blank].min()
    return numbers


def _pick(column: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if column is None else column[rows]


def _order_by(keys: list[np.ndarray], count: int) -> np.ndarray:
    """A stable order. Rows are often in it already, which is far quicker to see than to bring about."""
    is_tied = np.ones(max(count - 1, 0), bool)
    for key in keys:
        if (is_tied & (key[1:] < key[:-1])).any():
            names = [str(number) for number in range(len(keys))]
            order = pc.sort_indices(pa.table(keys, names), [(name, "ascending") for name in names])
            return order.to_numpy().view(np.int64)
        is_tied &= key[1:] == key[:-1]
    return np.arange(count)


def _refuse_blank_among_items(layout: Layout, entries: _Entries, grouped: _Grouped) -> None:
    """A blank item alone is an empty list. Among real ones, it is a gap in the data."""
    if entries.item.min() >= 0:
        return
    is_blank = entries.item[grouped.order] < 0
    has_items = np.logical_or.reduceat(~entries.is_padding[grouped.order], grouped.starts[:-1])
    is_gap = is_blank & np.repeat(has_items, np.diff(grouped.starts))
    if is_gap.any():
        raise layout.table.empty_cell(grouped.order[is_gap].min(), layout.roles["item"])


def _refuse_same_rank(
    layout: Layout, context: InputContext, heads: _Heads, entries: _Entries, grouped: _Grouped
) -> None:
    if entries.rank is None:
        return
    rank = entries.rank[grouped.order]
    is_again = ~run_starts(rank)
    is_again[grouped.starts[:-1]] = False
    if not is_again.any():
        return
    is_real = ~entries.is_padding[grouped.order]
    lists = np.repeat(np.arange(len(grouped.heads)), np.diff(grouped.starts))[is_real]
    rows = grouped.order[is_real]
    is_again = ~run_starts(lists, rank[is_real])
    if is_again.any():
        user = quoted(heads.users.names(heads.user[rows[is_again][:1]])[0])
        advice = how_to_tell_apart(layout, context, rows, lists, rank[is_real])
        raise DataError(f"{layout.table.source}: user {user} has two items at the same rank. {advice}")


def _lists(heads: _Heads, entries: _Entries, grouped: _Grouped, source: str) -> Lists:
    """Without blanks. The id -1 stays among real items, for the catalogue to judge."""
    listed = Ragged(grouped.starts, grouped.order)
    if entries.is_padding.any():
        has_items = listed.sums(~entries.is_padding[listed.values]) > 0
        listed = listed.keep((entries.item[listed.values] >= 0) & np.repeat(has_items, listed.lengths))
    longest = listed.lengths.max(initial=0)
    if longest > MAX_LIST_LENGTH:
        raise DataError(f"{source}: a list has {longest:,} items; the limit is {MAX_LIST_LENGTH:,}.")
    return Lists(
        users=heads.user[grouped.heads],
        items=Ragged(listed.starts, entries.item[listed.values]),
        scores=_pick(entries.score, listed.values),
        times=_pick(heads.time, grouped.heads),
    )
