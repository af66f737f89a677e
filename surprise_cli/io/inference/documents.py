"""What a JSON document, or a Python mapping or tuple, holds."""

import os
from collections.abc import Mapping, Set
from typing import Any, Literal

import pandas as pd

from surprise_cli.io.columns import plain
from surprise_cli.io.context import InputContext

type Shape = Literal["record", "columns", "split", "wrapped", "records by key", "values by key"]


def is_sequence(value: Any) -> bool:
    """A list, a tuple, or an array of any library."""
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | Set)


def is_frame(value: Any) -> bool:
    """Of pandas, Polars or Arrow. One column of theirs also streams to Arrow, but has no schema."""
    if isinstance(value, pd.DataFrame) or hasattr(type(value), "collect"):
        return True
    return hasattr(value, "__arrow_c_stream__") and hasattr(type(value), "schema")


def mapping_shape(mapping: Mapping[Any, Any], context: InputContext) -> Shape:
    """One of these shapes:

    record          {"user": 1, "items": [5, 6]}
    columns         {"user": [1, 1], "item": [5, 6]}, or with each column keyed by row, as pandas writes
    split           {"columns": ["user", "item"], "data": [[1, 5], [1, 6]]}
    wrapped         {"results": [{"user": 1, "item": 5}]}
    records by key  {"5": {"title": "Up"}}
    values by key   {"1": [5, 6]}, or {"1": {"5": 0.9}}
    """
    if not mapping:
        return "columns"
    contents = list(mapping.values())
    if {"columns", "data"} <= mapping.keys() <= {"columns", "data", "index"}:
        return "split"
    if _has_names(mapping, context.key_names) and len(mapping) <= 1000:
        if not all(is_sequence(each) or isinstance(each, Mapping) for each in contents):
            return "record"
        if sum(plain(str(key)) in context.role_names for key in mapping) > 1 or "list" not in context.roles:
            return "columns"
    if wrapped_records(mapping, context) is not None:
        return "wrapped"
    if isinstance(contents[0], Mapping):
        names = set(context.names("user")) | set(context.names("list")) if "list" in context.roles else None
        if names is None or (_has_names(contents[0], names) and not _is_scored(contents[0], context)):
            return "records by key"
    if not any(is_sequence(each) or isinstance(each, Mapping | set) for each in contents) and "list" in context.roles:
        return "record"
    return "values by key"


def _is_scored(mapping: Mapping[Any, Any], context: InputContext) -> bool:
    """Whether it is `{item: score}`, though an item happens to be called `user` or `list`."""
    has_lists = any(is_sequence(each) or isinstance(each, Mapping) for each in mapping.values())
    return not has_lists and not _has_names(mapping, set(context.names("item")))


def _has_names(mapping: Mapping[Any, Any], names: set[str] | frozenset[str]) -> bool:
    return any(isinstance(key, str) and plain(key) in names for key in mapping)


def wrapped_records(mapping: Mapping[Any, Any], context: InputContext) -> list[Any] | None:
    """The one list in a mapping, if it holds records that carry their own ids."""
    lists = [each for each in mapping.values() if isinstance(each, list)]
    if len(lists) != 1 or not lists[0] or not isinstance(lists[0][0], Mapping):
        return None
    names = set(context.names("user")) if "list" in context.roles else context.key_names
    return lists[0] if _has_names(lists[0][0], names) else None


def is_users_and_rows(value: Any) -> bool:
    """Whether it is a pair of user ids and a row of items for each."""
    if not (isinstance(value, tuple) and len(value) == 2 and all(map(is_sequence, value))):
        return False
    users, rows = value
    return len(users) == len(rows) and is_sequence(next(iter(rows), []))


def names_systems(lists: Mapping[Any, Any]) -> bool:
    """Whether it is `{name: source}`, and not one system's `{user: items}`."""
    return any(map(is_source, lists.values()))


def is_source(value: Any) -> bool:
    if isinstance(value, pd.Series):
        value = value.head(1).to_dict()
    if isinstance(value, Mapping):
        first = next(iter(value.values()), None)
        return is_sequence(first) or isinstance(first, Mapping)
    return isinstance(value, str | os.PathLike) or is_frame(value) or is_users_and_rows(value)
