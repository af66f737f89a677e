"""Small inputs for the readers' tests, and what was read from them as plain Python values."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from surprise_cli import DataError
from surprise_cli.io.columns import Dialect
from surprise_cli.io.reader import Reader

DAY = 1_706_659_200  # 31 January 2024.
RATINGS = [("1", "10", 4.5, DAY), ("1", "20", 3.0, DAY + 86_400), ("2", "10", 5.0, DAY)]
HEADER = "user_id,item_id,rating,timestamp\n"
BODY = f"1,10,4.5,{DAY}\n1,20,3,{DAY + 86_400}\n2,10,5,{DAY}\n"
CLEAN = HEADER + BODY
LISTS = {"1": ["30", "10", "20"], "2": ["20", "40"]}


def saved(text, name="file.csv", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))
    return name


def reader(history=None, **dialect):
    """One that has read `history` as its ratings, if there is any."""
    made = Reader(Dialect(**dialect))
    if history is not None:
        made.dataset(history)
    return made


def ratings_in(source, **dialect):
    return reader(**dialect).dataset(source).ratings


def pairs(ratings):
    return list(zip(ratings.users.names(ratings.known.owners), ratings.items.names(ratings.known.values), strict=True))


def rows(ratings):
    return [
        (*pair, value, time) for pair, value, time in zip(pairs(ratings), ratings.values, ratings.times, strict=True)
    ]


def listed(file):
    """A pair of a user and their items for each list, less any padding."""
    items = [file.items.names(file.lists.items[number]) for number in range(len(file.lists))]
    unpadded = [[item for item in own if item != "-1"] for own in items]
    return list(zip(file.users.names(file.lists.users), unpadded, strict=True))


def lists_in(source, history=None, **dialect):
    (file,) = reader(history, **dialect).lists(source)
    assert len(set(file.lists.users)) == len(file.lists)
    return dict(listed(file))


def topics_of(items):
    flags = items.topics.membership.toarray()
    names = np.array(items.topics.names, object)
    return {item: set(names[row > 0]) for item, row in zip(items.ids.labels.to_pylist(), flags, strict=True)}


def advice(read, match):
    """`read()` must be refused. Gives each run of `--column` options in the error, as the `columns` they stand for."""
    with pytest.raises(DataError, match=match) as refusal:
        read()
    runs = re.findall(r"(?:--column (?:'[^']*'|[^\s,;]*[^\s,;.]) ?)+", str(refusal.value))
    return [dict(option.split("=", 1) for option in shlex.split(run)[1::2]) for run in runs]
