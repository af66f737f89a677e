"""A file with no header is read only if just one known layout fits all its columns."""

import pyarrow.compute as pc

from surprise_cli.core.errors import DataError, examples
from surprise_cli.io.cells import values
from surprise_cli.io.columns import NO_COLUMN
from surprise_cli.io.context import InputContext
from surprise_cli.io.inference import contents
from surprise_cli.io.inference.headerless_checks import ML_100K_GENRE_COUNT, Fit, fits, is_id, is_item_first
from surprise_cli.io.tables import Table

# A role that ends in `...` takes all the remaining columns.
_INTERACTIONS = (
    "user item",
    "user item rating",
    "user item time",
    "user item rating time",
    "user item time rating",
    "item user rating time",  # Amazon 2018.
    "user list",
    "user list...",  # LightGCN.
)
_LAYOUTS = {
    "ratings": _INTERACTIONS,
    "held-out": (*_INTERACTIONS, "user iteration item relevant"),  # TREC's qrels.
    "lists": (
        "user item",
        "user item score",
        "user item rank score",
        "user item score rank",
        "user iteration item rank score system",  # A TREC run.
        "user list",
        "user list...",
    ),
    "items": ("item topics", "item title topics", "item title release video url flags..."),  # The last is u.item.
    "descriptions": ("item description",),
    "vectors": ("item vector...", "item vector"),
    "segments": ("user segment", "user gender age occupation zip", "user age gender occupation zip"),
}
# What to offer when no layout fits, or several do.
_OFFERS = {
    "ratings": ("rating time", "list..."),
    "held-out": ("rating time", "relevant time", "list..."),
    "lists": ("rank score time system", "score rank time system", "list..."),
    "items": ("title topics", "topics title"),
    "descriptions": ("description",),
    "vectors": ("vector...",),
    "segments": (),
}


def fit_layout(table: Table, context: InputContext, given: dict[str, int]) -> Fit:
    """`given` has the columns that the user named."""
    own = [column for column, name in enumerate(table.names) if name not in table.partition_keys]
    columns = [column for column in own if column in given.values() or not contents.is_blank(table, column)]
    if len(own) == 5 + ML_100K_GENRE_COUNT:
        columns = own  # One column of u.item is blank.
    given = {role: column for role, column in given.items() if column in own}
    if not columns:
        raise DataError(f"{table.source}: has no values in its rows.")
    if not given:
        _refuse_possible_header(table, columns, context)
    placed = [_placed(layout.split(), columns, given) for layout in _LAYOUTS[context.kind]]
    fitting = [fit for fit in placed if fit is not None and fits(table, fit, context, given)]
    distinct = [fit for number, fit in enumerate(fitting) if fit not in fitting[:number]]
    if len(distinct) == 1:
        return distinct[0]
    if as_told := _as_told(columns, context, given):
        return as_told
    raise _unclear(table, columns, context)


def _placed(layout: list[str], columns: list[int], given: dict[str, int]) -> Fit | None:
    """The layout's roles on the columns that the user left free, if their numbers agree."""
    roles = [role.removesuffix("...") for role in layout]
    if not given.keys() <= set(roles):
        return None
    fit = {role: [column] for role, column in given.items()}
    free = [column for column in columns if column not in given.values()]
    for role in roles:
        if role not in fit:
            if not free:
                return None
            fit[role] = [free.pop(0)]
    if layout[-1].endswith("..."):
        if not free or free[0] < fit[roles[-1]][0]:
            return None
        fit[roles[-1]] += free
    elif free:
        return None
    return fit


def _as_told(columns: list[int], context: InputContext, given: dict[str, int]) -> Fit | None:
    """Once the user has said more than where the ids are, or has said all, the other columns go unused."""
    keys = _key_roles(context)
    if "list" in given:
        keys.remove("item")
    is_declining = any(map(context.declines, context.roles))
    free = [column for column in columns if column not in given.values()]
    is_complete = given.keys() >= set(keys) and (not free or context.kind == "segments")
    if not (given.keys() - set(keys) or is_declining or is_complete):
        return None
    fit = {role: [column] for role, column in given.items()}
    for role in keys:
        if role not in fit and free:
            fit[role] = [free.pop(0)]
    return fit if fit.keys() >= set(keys) else None


def _first_row(table: Table, columns: list[int]) -> list[str]:
    return [str(table.cells(column)[0].as_py()) for column in columns]


def _refuse_possible_header(table: Table, columns: list[int], context: InputContext) -> None:
    """A first row of words alone, or pandas' 0, 1, 2, is data only if an id of it comes again."""
    first_row = _first_row(table, columns)
    counts_up = len(first_row) > 2 and first_row == list(map(str, range(len(first_row)))) and "list" in context.roles
    if not counts_up and any(mark.isdigit() for mark in "".join(first_row)):
        return
    for column in columns[:1] if counts_up else columns:
        cells = table.cells(column)
        if not values.is_text(cells) or pc.index(cells, cells[0], start=1).as_py() >= 0:
            return
        if any(contents.share_known(values.joined(cells[:1]), known) for known in context.known.values()):
            return
    key = context.roles[0]
    raise DataError(
        f"{table.source}: its first row, {examples(first_row, 8)}, may be a header or data. If it is a header, "
        f"give it usual names, or pass --column {key}=NAME; if it is data, pass {context.option(key, columns[0] + 1)}."
    )


def _unclear(table: Table, columns: list[int], context: InputContext) -> DataError:
    first_row = examples(_first_row(table, columns), 8)
    problem = f"{table.source}: has no header, and no one layout fits its first row, {first_row}"
    if len(columns) < 2:
        return DataError(f"{problem}. It needs two columns or more, parted by commas, tabs or spaces.")
    keys = _key_roles(context)
    leading = columns[: len(keys)]
    ids = [column for column in columns[:10] if is_id(table, column, {}, context)][: len(keys)]
    if len(ids) < len(keys) or (len(keys) == 1 and ids != leading):
        return DataError(
            f"{problem}. What it begins with does not look like ids: are the separators mixed, or the ids missing? "
            f"If all is well, pass {_options(keys, leading, table, context)}."
        )
    if len(keys) == 2 and is_item_first(table, {"user": ids[:1], "item": ids[1:]}, context):
        ids.reverse()
    key_options = _options(keys, ids, table, context)
    others = [column for column in columns if column not in ids and column > min(ids)]
    offers = _offers(table, others, ids[0], context)
    if ids != leading or not offers:
        offers = [f"{key_options} {offer}".strip() for offer in offers or [""]]
        return DataError(f"{problem}. Add a header, or say what the columns hold, as in {', or '.join(offers)}.")
    return DataError(
        f"{problem}. Add a header, or say what the columns hold: {', or '.join(offers)}. "
        f"Give the positions of {' and '.join(keys)} too, if the file does not begin with that."
    )


def _offers(table: Table, others: list[int], key: int, context: InputContext) -> list[str]:
    """The options for each reading of the columns beside the ids that their cells allow."""
    offers = []
    for offer in _OFFERS[context.kind]:
        if offer.endswith("..."):
            if key == 0 and others and contents.is_distinct(table, key):
                offers.append(context.option(offer.removesuffix("..."), 2))
            continue
        options = []
        free = list(others)
        for role in offer.split():
            column = next((column for column in free if _could_hold(table, column, role)), None)
            if column is not None:
                free.remove(column)
                options.append(context.option(role, table.names[column]))
        offers.append(" ".join(sorted(options, key=lambda option: option.rpartition("=")[2])))
    if others and "list" in context.roles and not any(offers):
        return [context.option("rating" if "rating" in context.roles else "score", NO_COLUMN)]
    return list(dict.fromkeys(filter(None, offers)))


def _could_hold(table: Table, column: int, role: str) -> bool:
    if role == "time":
        return contents.is_time(table, column)
    is_number = contents.numbers(table, column) is not None and not contents.is_time(table, column)
    if role in ("rank", "relevant"):
        return is_number and not contents.has_fractions(table, column)
    return is_number == (role in ("rating", "score"))


def _key_roles(context: InputContext) -> list[str]:
    return [role for role in ("user", "item") if role in context.roles]


def _options(roles: list[str], columns: list[int], table: Table, context: InputContext) -> str:
    return " ".join(context.option(role, table.names[column]) for role, column in zip(roles, columns, strict=True))
