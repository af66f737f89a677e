"""Finding a role's column by its name."""

from collections.abc import Collection

from surprise_cli.core.errors import ConfigError, DataError, examples
from surprise_cli.io.columns import plain, spellings
from surprise_cli.io.context import InputContext
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.tables import Table


def columns_called(table: Table, wanted: list[str], taken: Collection[int] = ()) -> list[int]:
    """The columns with these plain names, in the order of the names. A nested field comes after any whole name."""
    rank_of = {name: rank for rank, name in reversed(list(enumerate(wanted)))}
    found = []
    for column, name in enumerate(table.names):
        whole, last_step = spellings(name)
        if column in taken:
            continue
        if whole in rank_of:
            found.append((0, rank_of[whole], column))
        elif last_step in rank_of:
            found.append((1, rank_of[last_step], column))
    return [column for *_, column in sorted(found)]


def first_of(table: Table, columns: list[int], role: str) -> int | None:
    """An error if the second is called the same."""
    if len(columns) > 1:
        first, second = (table.names[column] for column in columns[:2])
        if plain(first) == plain(second):
            advice = "Remove one" if first == second else f"Choose one with --column {role}=NAME"
            raise DataError(f"{table.source}: has two columns called {quoted(first)} or {quoted(second)}. {advice}.")
    return columns[0] if columns else None


def given_columns(table: Table, context: InputContext) -> dict[str, int]:
    """The columns that the user named, if this table has them."""
    roles: dict[str, int] = {}
    for role, name in context.given.items():
        # In a text file with a header, a number is a position that was meant for another file.
        is_for_others = name.isdecimal() and table.headed and table.delimited
        if context.declines(role) or is_for_others:
            continue
        exact = [column for column, own in enumerate(table.names) if own == name]
        is_word = plain(name) and not name.isdecimal()
        alike = columns_called(table, [plain(name)]) if is_word else []
        column = first_of(table, exact or alike, role)
        if column in roles.values():
            raise ConfigError(
                f"{table.source}: the column {quoted(name)} is named for two roles. If one is meant for another "
                f"file, say which, as in {context.option(role, name)}."
            )
        if column is not None:
            roles[role] = column
    return roles


def missing_column(table: Table, *roles: str) -> DataError:
    options = " ".join(f"--column {role}=NAME" for role in roles)
    return DataError(
        f"{table.source}: has no {' or '.join(roles)} column among {examples(table.names, 12)}. "
        f"Name it with {options} (`columns:` in a config or in Python)."
    )
