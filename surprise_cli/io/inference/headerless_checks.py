"""Whether the columns of a file with no header can play the roles that a layout gives them."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from surprise_cli.io.cells import values
from surprise_cli.io.context import InputContext
from surprise_cli.io.inference import contents
from surprise_cli.io.tables import Table

# The columns of each role, in a layout that fits.
type Fit = dict[str, list[int]]

ML_100K_GENRE_COUNT = 19


def fits(table: Table, fit: Fit, context: InputContext, given: dict[str, int]) -> bool:
    for role, columns in fit.items():
        if role not in given and role in _TESTS and not _TESTS[role](table, columns[0], fit, context):
            return False
    if "user" in fit and "item" in fit and not given.keys() & {"user", "item"}:
        return is_item_first(table, fit, context) == (fit["item"] < fit["user"])
    return True


def is_item_first(table: Table, fit: Fit, context: InputContext) -> bool:
    first, second = (contents.sample(table, column) for column in sorted(fit["user"] + fit["item"]))
    if not context.known:
        return values.all_match(first, r"^(\d{9}[\dX]|B[0-9A-Z]{9})$") and values.all_match(second, r"^A[0-9A-Z]{8,}$")
    users = context.known["user"]
    items = context.known["item"]
    swapped = min(contents.share_known(first, items), contents.share_known(second, users))
    return swapped > 0.95 and min(contents.share_known(first, users), contents.share_known(second, items)) < 0.8


def is_id(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    """Not several fields that another separator parts; nor times, fractions or row numbers."""
    cells = contents.sample(table, column)
    if column == 0 and _is_row_number(table, fit, context):
        return False
    is_joined = values.all_match(cells, r"[\t,;|]|::|^\S*\d\S* +\S*\d| [-\d.]*\d$")
    is_time = len(cells) > 1 and values.all_match(cells, r"^\d{4}-\d\d-\d\d|^1\d{9}(\d{3})?$")
    if is_joined or is_time or contents.has_fractions(table, column):
        return any(contents.share_known(cells, known) > 0.5 for known in context.known.values())
    return True


def _is_row_number(table: Table, fit: Fit, context: InputContext) -> bool:
    """pandas writes its index even with no header. Users may count up from 0 too, but then have one row each."""
    if "list" not in context.roles or not 3 <= len(table.names) <= 5 or len(table) < 4:
        return False
    first = contents.numbers(table, 0)
    if first is None or not np.array_equal(first, np.arange(len(first))):
        return False
    if context.kind == "ratings" and "list" not in fit:
        return True
    second = np.asarray(contents.sample(table, 1))
    return len(second) > 1 and 0.5 <= np.mean(second[1:] == second[:-1]) < 1


def _is_item(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    if "iteration" not in fit and "user" in fit and _is_iteration(table, column, fit, context) and len(fit) > 3:
        return False
    return is_id(table, column, fit, context) and not _is_one_list(table, column, fit, context)


def _is_iteration(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    cells = table.cells(column)
    return values.is_text(cells) and all(values.all_match(some, r"^\s*[Qq]?0\s*$") for some in (cells[:10], cells))


def _is_one_list(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    return contents.holds_lists(table, column) or contents.holds_bare_lists(table, column, context.known.get("item"))


def _is_list(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    """A line for each user, on which every later field looks like the first item."""
    if not contents.is_distinct(table, fit["user"][0]):
        return False
    first, *others = fit["list"]
    if not others:
        return _is_one_list(table, first, fit, context)
    if any(contents.has_fractions(table, each) for each in fit["list"]):
        return False
    if contents.repeats_within_rows(table, fit["list"]):
        return False
    if len(others) > 4:
        return True  # No other layout is this wide.
    is_padding = [values.all_match(contents.sample(table, each), r"^-1(\.0)?$") for each in others]
    others = [each for each, padding in zip(others, is_padding, strict=True) if not padding]
    for test in (contents.is_time, contents.is_scale, contents.is_wordy):
        if any(test(table, each) != test(table, first) for each in others):
            return False
    known = context.known.get("item")
    return (
        known is None
        or context.kind == "lists"
        or all(contents.share_known(contents.sample(table, each), known) > 0 for each in others)
    )


def _is_rating(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    return contents.numbers(table, column) is not None and not contents.is_time(table, column)


def _is_time(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    if contents.is_time(table, column):
        return True
    # After a rating it may count rounds, unless the line could as well be a user and three items.
    if "rating" not in fit or column < fit["rating"][0] or contents.numbers(table, column) is None:
        return False
    return contents.is_scale(table, fit["rating"][0]) or not contents.is_distinct(table, fit["user"][0])


def _is_rank(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    ranks = contents.numbers(table, column)
    return ranks is not None and not contents.has_fractions(table, column) and ranks.min() in (0, 1)


def _is_score(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    """Whole numbers are scores only if they cannot be ranks: none is below 2, and they never rise within a list."""
    scores = contents.numbers(table, column)
    if scores is None or contents.is_time(table, column):
        return False
    if "iteration" in fit or contents.has_fractions(table, column):
        return True
    scores = table.parsed(column, values.numbers)  # All of them: a file in order of rank begins with equal ones.
    if np.ptp(scores) == 0 or (scores != np.floor(scores))[np.isfinite(scores)].any():
        return True
    _, user = table.encode(fit["user"][0])
    by_user = np.argsort(user, kind="stable")
    steps = np.diff(scores[by_user])[np.diff(user[by_user]) == 0]
    return scores.min() not in (0, 1) and len(steps) > 0 and bool((steps <= 0).all())


def _is_title(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    return contents.numbers(table, column) is None and not contents.is_time(table, column)


def _is_topics(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    """Topics are words that items share, or that stand beside titles like MovieLens's."""
    cells = contents.sample(table, column)
    if not _is_title(table, column, fit, context):
        return False
    if "title" in fit and values.all_match(contents.sample(table, fit["title"][0]), r"\(\d{4}\)$"):
        return True
    topics = pc.utf8_trim_whitespace(pc.split_pattern_regex(cells, "[|;,]").flatten())
    return values.any_match(cells, r"\S\|\S") or 2 * len(pc.unique(topics)) <= len(topics)


def _is_flags(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    flags = [contents.sample(table, each) for each in fit["flags"]]
    return len(flags) == ML_100K_GENRE_COUNT and all(values.all_match(cells, "^[01]$") for cells in flags)


def _is_gender(table: Table, column: int, fit: Fit, context: InputContext) -> bool:
    return values.all_match(contents.sample(table, column), "^[FM]$")


_TESTS: dict[str, Callable[[Table, int, Fit, InputContext], bool]] = {
    "user": is_id,
    "item": _is_item,
    "list": _is_list,
    "iteration": _is_iteration,
    "rating": _is_rating,
    "relevant": lambda table, column, fit, context: contents.is_scale(table, column),
    "time": _is_time,
    "rank": _is_rank,
    "score": _is_score,
    "title": _is_title,
    "topics": _is_topics,
    "flags": _is_flags,
    "gender": _is_gender,
    "age": _is_rating,
}
