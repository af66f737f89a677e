"""Reading who knows which items."""

import pyarrow.compute as pc

from surprise_cli.core.memo import Lazy
from surprise_cli.data.ratings import Ratings
from surprise_cli.io import values
from surprise_cli.io.columns import Dialect
from surprise_cli.io.tables import Source, Table, read_table


def read_ratings(source: Source, dialect: Dialect | None = None) -> Ratings:
    table = read_table(source, "ratings", dialect or Dialect(), ("user", "item", "rating", "time"))
    if not table.headed:
        table = table.named(_usual_order(table))
    user, item = table.require("user"), table.require("item")
    rating, time = table.find("rating"), table.find("time")
    if rating is None or time is None:
        table.mention_unused(user, item, rating, time)
    (users, user_rows), (items, item_rows) = table.ids(user), table.ids(item)
    value = Lazy(lambda: table.complete(rating, values.numbers))
    when = Lazy(lambda: table.complete(time, values.times))
    return Ratings.of(users, items, user_rows, item_rows, value, when)


def _usual_order(table: Table) -> list[str]:
    """User, item, rating, time; but Amazon's 2018 files put the item first, and a rating is optional."""
    head = table.data.slice(0, 1000)

    def looks_like(column: int, pattern: str) -> bool:
        return column < head.num_columns and pc.all(pc.match_substring_regex(head[column], pattern)).as_py()

    amazon_2018 = looks_like(0, r"^(\d{9}[\dX]|B[0-9A-Z]{9})$") and looks_like(1, r"^A[0-9A-Z]{8,}$")
    unrated = head.num_columns == 3 and looks_like(2, r"^\s*(\d{9,}|\d{4}-\d\d-)")
    return (["item", "user"] if amazon_2018 else ["user", "item"]) + ["rating", "time"][unrated:]
