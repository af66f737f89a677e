"""The role of each column of a table."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.core.errors import DataError, examples
from surprise_cli.core.memo import Lazy
from surprise_cli.io.cells import values
from surprise_cli.io.cells.literals import VALUE_FIELD
from surprise_cli.io.columns import USUAL_NAMES, is_index, plain
from surprise_cli.io.context import InputContext, Reading
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.inference import contents
from surprise_cli.io.inference.headerless import fit_layout
from surprise_cli.io.inference.id_columns import key_column
from surprise_cli.io.inference.names import columns_called, first_of, given_columns, missing_column
from surprise_cli.io.tables import Table

# What comes before the number in the name of a list's place, the likeliest first.
_PLACES = ("item", "itemid", "movie", "rec", "reco", "recommendation", "top", "", "pos", "rank")
_NUMBERED = re.compile(r"(.*?)(\d+)")
_NO_DIMENSIONS = frozenset({"id"}.union(*(USUAL_NAMES[role] for role in ("user", "item", "time", "title"))))


@dataclass
class Layout:
    """Which columns of a table play which roles."""

    table: Table
    roles: dict[str, int] = field(default_factory=dict)
    spans: dict[str, list[int]] = field(default_factory=dict)  # Roles that take several columns, such as a wide list.
    notes: list[str] = field(default_factory=list)

    @property
    def taken(self) -> set[int]:
        return set(self.roles.values()).union(*self.spans.values())

    @property
    def unused(self) -> list[int]:
        taken = self.taken
        return [column for column, name in enumerate(self.table.names) if column not in taken and not is_index(name)]

    @property
    def is_nested(self) -> bool:
        """Whether a row holds a whole list of items."""
        return "list" in self.roles or "list" in self.spans

    def reading(self, kind: str, users: int | None, items: int | None) -> Reading:
        names = self.table.names
        columns = {role: names[column] or "(index)" for role, column in sorted(self.roles.items(), key=itemgetter(1))}
        for role, span in self.spans.items():
            shown = [names[column] for column in span]
            columns[role] = " ".join(shown) if len(shown) <= 4 else f"{shown[0]} to {shown[-1]} ({len(shown)} columns)"
        notes = [*self.table.notes, *self.notes]
        if not self.table.headed:
            notes.insert(0, "no header")
        unused = [names[column] for column in self.unused]
        return Reading(kind, self.table.source, len(self.table), users, items, columns, unused, notes)

    def parsed_later[T](self, role: str, parse: Callable[[Table], T], context: InputContext) -> Lazy[T | None]:
        """What `parse` makes of a table of this role's column alone, which is all that is held until then."""
        if role not in self.roles:
            return Lazy.of(None)
        table = self.table.alone(self.roles[role])
        advice = f"To go without the column, pass {context.option(role, 'none')}."

        def build() -> T:
            try:
                return parse(table)
            except DataError as error:
                raise DataError(f"{error} {advice}") from None

        return Lazy(build)


def infer_layout(table: Table, context: InputContext, has_ids: bool = True) -> Layout:
    """`has_ids` is false for vectors whose ids are in another file."""
    if "time" in context.roles and "time" not in context.given:
        table = _with_date_and_clock_joined(table)
    layout = Layout(table, given_columns(table, context))
    if not has_ids and not table.headed:
        layout.spans["vector"] = [column for column in layout.unused if not contents.is_blank(table, column)]
    elif not table.headed:
        _by_positions(layout, context)
    elif "list" in context.roles:
        _interactions(layout, context)
    elif context.kind == "vectors":
        _vectors(layout, context, has_ids)
    else:
        key, *others = context.roles
        _by_names(layout, context, others)
        _add_key(layout, key, context, is_own_row=True)
    if context.kind == "descriptions" and "description" not in layout.roles:
        raise missing_column(table, "description")
    return layout


def _with_date_and_clock_joined(table: Table) -> Table:
    """A spreadsheet may have the day in `date`, and the time of day in `time`."""
    columns = columns_called(table, ["date", "time"])
    if len(columns) != 2 or not all(values.is_text(table.cells(column)) for column in columns):
        return table
    clocks = contents.sample(table, columns[1])
    if not len(clocks) or not values.all_match(clocks, r"^\d\d?:\d\d"):
        return table
    days, clocks = (table.cells(column).cast(pa.string()) for column in columns)
    name = "+".join(table.names[column] for column in columns)
    data = table.data.set_column(columns[0], name, pc.binary_join_element_wise(days, clocks, " "))
    return replace(table, data=data.remove_column(columns[1]))


def entry_layout(entries: Table, context: InputContext) -> Layout:
    """For the records within lists, such as Spark's of an item and a rating."""
    layout = Layout(entries, given_columns(entries, context))
    _by_names(layout, context, [role for role in context.roles if role in ("rank", "score", "relevant", "rating")])
    if "rating" in context.roles:
        _by_names(layout, context, ["time"])
    _add_key(layout, "item", context, is_own_row=not columns_called(entries, context.names("item")))
    if entries.names[-1] == VALUE_FIELD and context.kind == "lists":
        layout.roles.setdefault("score", len(entries.names) - 1)
    if entries.names[-1] == VALUE_FIELD and "relevant" in context.roles and not context.declines("relevant"):
        layout.roles.setdefault("relevant", len(entries.names) - 1)  # `{user: {item: grade}}` is how ranx keeps qrels.
    return layout


def _by_names(layout: Layout, context: InputContext, roles: list[str]) -> None:
    for role in roles:
        if role not in layout.roles and not context.declines(role):
            column = first_of(layout.table, columns_called(layout.table, context.names(role), layout.taken), role)
            if column is not None:
                layout.roles[role] = column


def _add_key(layout: Layout, role: str, context: InputContext, is_own_row: bool) -> None:
    if role not in layout.roles:
        layout.roles[role] = key_column(layout.table, role, context, layout.taken, is_own_row)


def _by_positions(layout: Layout, context: InputContext) -> None:
    table = layout.table
    for role, columns in fit_layout(table, context, layout.roles).items():
        layout.roles.pop(role, None)
        if len(columns) > 1:
            layout.spans[role] = columns
        elif role not in ("release", "video", "url") and not context.declines(role):
            layout.roles[role] = columns[0]
    _by_names(layout, context, [role for role in context.roles if role not in layout.spans])  # Partition keys.
    if "relevant" in context.roles and "rating" in layout.roles and not context.given.keys() & {"rating", "relevant"}:
        grades = table.parsed(layout.roles["rating"], values.numbers)
        if set(np.unique(grades)) == {0, 1}:
            layout.roles["relevant"] = layout.roles["rating"]
    if context.kind == "vectors":
        _long_vectors(layout, context)


def _interactions(layout: Layout, context: InputContext) -> None:
    """Ratings and lists: a row for each item, or a row for each user with all of their items."""
    table = layout.table
    if "list" not in layout.roles and ("item" in layout.roles or columns_called(table, context.names("item"))):
        _add_key(layout, "item", context, is_own_row=False)
        _add_key(layout, "user", context, is_own_row=contents.holds_lists(table, layout.roles["item"]))
        if _item_holds_lists(layout, context):
            layout.roles["list"] = layout.roles.pop("item")
    else:
        layout.roles.pop("item", None)
        _find_lists(layout, context)
    _by_names(layout, context, [role for role in context.roles if role not in ("user", "item", "list")])
    _add_key(layout, "user", context, is_own_row=True)
    if "relevant" in context.roles:
        _find_grades(layout, context)
    if "rank" in layout.roles and "rank" not in context.given and contents.has_fractions(table, layout.roles["rank"]):
        name = table.names[layout.roles["rank"]]
        raise DataError(
            f"{table.source}: {quoted(name)} holds fractions. If the lowest is best, pass "
            f"{context.option('rank', name)}; if the highest is, pass {context.option('score', name)}."
        )


def _item_holds_lists(layout: Layout, context: InputContext) -> bool:
    table = layout.table
    item = layout.roles["item"]
    if not values.is_text(table.cells(item)):
        return values.is_list(table.cells(item))
    known = context.known.get("item")
    in_brackets = contents.holds_lists(table, item)
    if not in_brackets and not contents.holds_bare_lists(table, item, known):
        return False
    # Ids may have brackets or spaces too. The ratings show that, and so does a single number beside each.
    if known is not None:
        return contents.share_known(contents.sample(table, item), known) < 0.5
    beside = columns_called(table, [*USUAL_NAMES["rank"], *USUAL_NAMES["score"], *USUAL_NAMES["rating"]])
    if any(contents.numbers(table, column) is not None for column in beside):
        return False
    return in_brackets or contents.is_distinct(table, layout.roles["user"])


def _find_lists(layout: Layout, context: InputContext) -> None:
    table = layout.table
    _by_names(layout, context, ["list"])
    if "list" in layout.roles:
        if "list" not in context.given and contents.holds_single_ids(table, layout.roles["list"]):
            layout.roles["item"] = layout.roles.pop("list")  # A column called `recs` may hold one a row.
        return
    if context.kind == "lists" and (places := _places(table)):
        if contents.repeats_within_rows(table, places):
            raise DataError(
                f"{table.source}: its rows repeat their values, as a matrix of users by items does. "
                "Give each user's item ids, the best first."
            )
        layout.spans["list"] = places
        return
    known = context.known.get("item")
    lists = [
        column
        for column in layout.unused
        if contents.holds_lists(table, column) or (known and contents.holds_bare_lists(table, column, known))
    ]
    if len(lists) > 1:
        raise DataError(
            f"{table.source}: has lists in {examples(table.names[column] for column in lists)}. "
            f"Name the items' with {context.option('list', 'NAME')}."
        )
    if not lists:
        has_user = "user" in layout.roles or columns_called(table, context.names("user"))
        raise missing_column(table, "item") if has_user else missing_column(table, "user", "item")
    layout.roles["list"] = lists[0]


def _numbered(table: Table, columns: list[int]) -> dict[str, dict[int, int]]:
    """Columns such as `x0` and `x1`: by their prefix, then by their number."""
    families: dict[str, dict[int, int]] = defaultdict(dict)
    for column in columns:
        if match := _NUMBERED.fullmatch(plain(table.names[column])):
            families[match[1]][int(match[2])] = column
    return families


def _places(table: Table) -> list[int]:
    families = _numbered(table, list(range(len(table.names))))
    for prefix in _PLACES:
        numbers = sorted(families.get(prefix, ()))
        if numbers and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1:
            return [families[prefix][number] for number in numbers]
    return []


def _find_grades(layout: Layout, context: InputContext) -> None:
    """In qrels with a header, as BEIR's, the column of scores holds the judgements."""
    roles = layout.roles
    is_qrels = plain(layout.table.names[roles["user"]]) in ("queryid", "qid")
    if is_qrels and "rating" in roles and not context.given.keys() & {"rating", "relevant"}:
        roles.setdefault("relevant", roles["rating"])
    if "relevant" in roles and plain(layout.table.names[roles["relevant"]]) == "relevance":
        roles.setdefault("rating", roles["relevant"])


def _vectors(layout: Layout, context: InputContext, has_ids: bool) -> None:
    table = layout.table
    if not any(mark in context.given.get("vector", "") for mark in "*?"):
        _by_names(layout, context, ["vector"])
    if has_ids:
        _add_key(layout, "item", context, is_own_row=True)
    if "vector" in layout.roles:
        return
    candidates = [column for column in layout.unused if table.names[column] not in table.partition_keys]
    if has_ids and len(candidates) <= 3:
        layout.spans["vector"] = candidates
        _long_vectors(layout, context)
    if "dimension" in layout.roles:
        return
    lists = [column for column in candidates[:10] if _holds_vectors(table, column)]
    dimensions = [column for column in candidates if _is_dimension(table, column)]
    if len(lists) == 1 and not set(dimensions) - set(lists):
        layout.spans.pop("vector", None)
        layout.roles["vector"] = lists[0]
    else:
        layout.spans["vector"] = _one_family(table, dimensions, context)


def _holds_vectors(table: Table, column: int) -> bool:
    if contents.numbers(table, column) is not None:
        return False
    return contents.holds_lists(table, column) or contents.holds_bare_lists(table, column, None)


def _is_dimension(table: Table, column: int) -> bool:
    name = table.names[column]
    is_an_id = plain(name) in _NO_DIMENSIONS or re.search(r"[_ ](id|idx|ID)$|[a-z]Id$", name)
    return not is_an_id and not contents.is_wordy(table, column)


def _one_family(table: Table, columns: list[int], context: InputContext) -> list[int]:
    """Beside `e0` to `e63`, a column such as `year` may or may not be a dimension."""
    if pattern := context.given.get("vector"):
        chosen = [column for column in columns if fnmatchcase(table.names[column], pattern)]
        if not chosen:
            raise missing_column(table, "vector")
        context.met.add(pattern)
        return chosen
    family = max(_numbered(table, columns).values(), key=len, default={})
    strangers = [table.names[column] for column in sorted(set(columns) - set(family.values()))]
    if 0 < len(strangers) < len(family):
        pattern = table.names[min(family.values())].rstrip("0123456789") + "[0-9]*"
        raise DataError(
            f"{table.source}: {examples(strangers)} may or may not be part of the vectors. Pass "
            f"{context.option('vector', pattern)} to leave that out, or {context.option('vector', '*')} to keep it."
        )
    if len(family) == len(columns):
        return [family[number] for number in sorted(family)]
    return columns


def _long_vectors(layout: Layout, context: InputContext) -> None:
    """A row for each item and dimension, as in MovieLens's tag genome."""
    table = layout.table
    columns = layout.spans.get("vector", [])
    if not layout.roles.keys() & {"dimension", "value"}:
        items = table.cells(layout.roles["item"])
        if len(columns) < 2 or pa.types.is_nested(items.type) or 1.5 * len(pc.unique(items)) > len(table):
            return
    layout.spans.pop("vector", None)
    _by_names(layout, context, ["dimension", "value"])
    free = [column for column in columns if column not in layout.taken]
    if "value" not in layout.roles:
        measures = [column for column in free if contents.has_fractions(table, column)]
        numeric = [column for column in free if contents.numbers(table, column) is not None]
        if len(measures or numeric) == 1:
            layout.roles["value"] = (measures or numeric)[0]
            free.remove(layout.roles["value"])
    if "dimension" not in layout.roles and len(free) == 1:
        layout.roles["dimension"] = free[0]
    if not layout.roles.keys() >= {"dimension", "value"}:
        raise DataError(
            f"{table.source}: has several rows for an item. Keep one vector each; or if each row is one value, name "
            f"two of {examples(table.names, 8)} with --column dimension=NAME --column value=NAME."
        )
