"""Lists and records that were printed as text: by JSON, Python, NumPy, Spark or SQL. Nothing is ever evaluated."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surprise_cli.io.cells import values
from surprise_cli.io.cells.values import BadCell, Cells

MAX_NESTING = 32
MAX_FIELDS = 1000
# `{item: number}` becomes records of these two fields.
KEY_FIELD = "item"
VALUE_FIELD = "value"

# Numbers stay text, so that a 19-digit id is never rounded and 1 may stand beside "1".
JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
BRACKETED = r"(?s)^\s*(\[.*\]|\{.*\}|(?:array|tensor|list|List|WrappedArray|ArraySeq|c)?\(.*\))\s*$"
# An entry that is quoted, in brackets or a call; a mapping; or a call around the whole list.
_NEEDS_PARSING = r"""(^[\[{(]|,)\s*(u?['"]|[\[{(]|[\w.]+\()|^u?['"]|^\{[^,]*(: | -> )|^\w+\(.*\)$"""
_TOKEN = re.compile(
    r"""(?P<open>(?:[A-Za-z_][\w.]*+)?\(|[\[{])
      | (?P<close>[)\]}])
      | u?(?P<quoted>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
      | (?P<colon>:|=|->)
      | (?P<comma>,)
      | (?P<bare>(?:[^\s,()\[\]{}:=]|:(?![\s\[{'"]))++)""",
    re.VERBOSE | re.DOTALL,
)


def record(text: str) -> Any:
    """One line of JSON, or the Python literal that Amazon's 2014 metadata has in its place."""
    try:
        try:
            return JSON.decode(text)
        except json.JSONDecodeError:
            return _python(text.strip())
    except RecursionError:
        raise ValueError("nested too deep") from None


def _python(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of backslashes that escape nothing.
            return ast.literal_eval(text)
    except SyntaxError, TypeError, MemoryError:
        raise ValueError("not a literal") from None


def as_text(value: Any, depth: int = 0) -> Any:
    """Lists and records of text, which Arrow takes however the types were mixed."""
    if value is None or isinstance(value, str):
        return value
    if depth > MAX_NESTING:
        raise ValueError("nested too deep")
    if isinstance(value, Mapping):
        return {str(key): as_text(inner, depth + 1) for key, inner in value.items()}
    if hasattr(value, "tolist"):
        return as_text(value.tolist(), depth + 1)
    if isinstance(value, list | tuple):
        return [as_text(inner, depth + 1) for inner in value]
    return None if value != value else str(value)


def to_arrow(cells: Any) -> pa.Array:
    """Python's values as an Arrow column, if they keep to the limits. Arrow gives every record every field."""
    level = cells if getattr(cells, "dtype", object) == np.dtype(object) else []
    for _ in range(MAX_NESTING + 1):
        if {list, tuple, dict}.isdisjoint(map(type, level)):
            return pa.array(cells, from_pandas=True)
        records = [cell for cell in level if isinstance(cell, dict)]
        if len(set().union(*records)) > MAX_FIELDS:
            raise ValueError(f"its records have more than {MAX_FIELDS:,} different fields")
        lists = [cell for cell in level if isinstance(cell, list | tuple)]
        level = list(chain(*lists, *map(dict.values, records)))
    raise ValueError("nested too deep")


def as_list(value: Any) -> list[Any]:
    """A cell that stands for a list. In a mapping, each key is an entry."""
    if isinstance(value, dict):
        return [{KEY_FIELD: key, VALUE_FIELD: inner} for key, inner in value.items()]
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def cell_lists(cells: Cells) -> pa.Array:
    """`[1, 2]`, `['a' 'b']`, `{1,2}`, `1 2` or `1|2` as lists of text; real lists as they are."""
    cells = values.joined(cells)
    if values.is_list(cells):
        return cells
    if pa.types.is_nested(cells.type):
        raise BadCell(0, "is not a list")
    text = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
    _refuse_cut_short(text)
    if not values.any_match(text, _NEEDS_PARSING):
        return _with_scores(_split(text))
    parsed = []
    for row, cell in enumerate(text.to_pylist()):
        try:
            parsed.append(as_list(parse(cell)))
        except ValueError:
            raise BadCell(row, "is not a list, or is nested too deep") from None
    try:
        return to_arrow(parsed)
    except pa.ArrowException, ValueError:
        raise BadCell(0, "begins a column whose lists differ in shape") from None


def _refuse_cut_short(text: pa.Array) -> None:
    is_cut = pc.match_substring_regex(text, r"^(\w+\()?\[[^'\"]*\d,?\s+\.\.\.[\s,\]]|^[\[{][^\]}]*$")
    if pc.any(is_cut).as_py():
        problem = "was cut short when it was printed. Save the lists themselves, as with `.tolist()`"
        raise BadCell(pc.index(is_cut, True).as_py(), problem)


def _split(text: pa.Array) -> pa.Array:
    """Flat lists with no quotes need no parser."""
    inside = pc.replace_substring_regex(text, r"(?s)^[\[{(](.*)[\]})]$", r"\1")
    inside = pc.utf8_trim(inside, ", \n\t")
    inside = pc.if_else(pc.match_substring_regex(inside, r"^(|nan|None|null|NULL)$"), None, inside)
    for mark in "|;,":
        if pc.any(pc.match_substring(inside, mark)).as_py():
            return pc.split_pattern(inside, mark)
    return pc.utf8_split_whitespace(inside)


def _with_scores(lists: pa.Array) -> pa.Array:
    """Entries such as `30:0.9` become records of an item and its score."""
    entries = lists.flatten()
    if not values.any_match(entries[:1], ":"):
        return lists
    records = pc.extract_regex(entries, rf"^(?P<{KEY_FIELD}>.+):(?P<{VALUE_FIELD}>-?\d+\.\d+(?:[eE][-+]?\d+)?)\s*$")
    return lists if records.null_count else pa.ListArray.from_arrays(lists.offsets, records)


def parse(cell: str) -> Any:
    """A printed list or record, with every scalar as text."""
    try:
        return as_text(JSON.decode(cell))
    except json.JSONDecodeError, RecursionError:
        group = _group(_TOKEN.finditer(cell + "]"), 0, has_commas="," in cell)
    return group[0] if isinstance(group, list) and len(group) == 1 else group


def _group(tokens: Iterator[re.Match[str]], depth: int, has_commas: bool) -> list[Any] | dict[str, Any]:
    """The values up to the next closing bracket: a record if each has a name, and else a list of those with none."""
    if depth > MAX_NESTING:
        raise ValueError("nested too deep")
    unnamed: list[Any] = []
    named: dict[str, Any] = {}
    name = None
    previous = None
    for token in tokens:
        kind = token.lastgroup
        if kind == "close":
            return unnamed or named or []
        if kind == "colon":
            if not unnamed:
                raise ValueError("a value with no name")
            name = str(unnamed.pop())
        elif kind == previous == "bare" and has_commas and unnamed:
            unnamed[-1] = f"{unnamed[-1]} {token[0]}"  # Where commas part the entries, a space is within one.
        elif kind != "comma":
            value = _value(token, tokens, depth, has_commas)
            if name is None:
                unnamed.append(value)
            else:
                named[name] = value
            name = None
        previous = kind
    raise ValueError("a bracket is not closed")


def _value(token: re.Match[str], tokens: Iterator[re.Match[str]], depth: int, has_commas: bool) -> Any:
    if token.lastgroup == "bare":
        return None if token[0] in ("None", "null", "NULL") else token[0]
    if token.lastgroup == "quoted":
        text = token["quoted"]
        return _python(text) if "\\" in text else text[1:-1]
    group = _group(tokens, depth + 1, has_commas)
    is_wrapper = token[0].startswith(("np.", "array", "tensor"))  # As in np.int64(1).
    return group[0] if is_wrapper and isinstance(group, list) and group else group
