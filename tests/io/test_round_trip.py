"""Random tables with awkward cells, written by other libraries, read back equal or are refused: never different."""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from reading import listed, pairs, reader

from surprise_cli import DataError

TABLES = 40
PLAIN = ["7", "007", "12", "1000000", "a1", "B00X", "043935806X", "9223372036854775807", "tea", "ü", "NA", "null", "-5"]
AWKWARD = ["a,b", "a;b", "a|b", "a b", "1 2", "a\tb", "a::b", 'say "hi"', '"q', 'q"', "it's", "#1", "x\ny", "back\\"]
AWKWARD += ["user", "item", "movie", "rating", "<b>", "1e3", "2024-01-31", "5\n6,7", "a\n1\t2\n3\t4", "名前", "[x]"]


def delimited(separator, quoting=csv.QUOTE_MINIMAL, ending="\n", **options):
    def write(names, rows):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending, **options)
        writer.writerows([names, *rows] if names else rows)
        Path("t.txt").write_bytes(text.getvalue().encode())
        return "t.txt"

    return write


def unquoted(separator):
    def write(names, rows):
        cells = [str(cell) for row in rows for cell in row]
        if any(separator in cell or "\n" in cell or (separator == " " and "\t" in cell) for cell in cells):
            return None  # This dialect cannot hold the table.
        lines = [separator.join(map(str, row)) for row in ([names, *rows] if names else rows)]
        Path("t.dat.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
        return "t.dat.gz"

    return write


def by_pandas(name, write):
    def save(names, rows):
        write(pd.DataFrame(rows, columns=names), name)
        return name

    return save


def json_lines(names, rows):
    Path("t.jsonl").write_text("\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows))
    return "t.jsonl"


def excel(names, rows):
    book = openpyxl.Workbook()
    for row in [names, *rows]:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


TEXT = {
    "comma": delimited(","),
    "semicolon, CRLF": delimited(";", ending="\r\n"),
    "tab": delimited("\t"),
    "bar": delimited("|"),
    "all quoted": delimited(",", csv.QUOTE_ALL),
    "backslashes": delimited(",", csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "unquoted tab": unquoted("\t"),
    "double colon": unquoted("::"),
    "space": unquoted(" "),
}
OTHERS = {
    "JSON Lines": json_lines,
    "JSON": by_pandas("t.json", lambda frame, name: frame.to_json(name, orient="records", indent=1)),
    "Parquet": by_pandas("t.parquet", pd.DataFrame.to_parquet),
    "Feather": by_pandas("t.feather", pd.DataFrame.to_feather),
    "Excel": excel,
}
CASES = [(name, True) for name in TEXT | OTHERS] + [(name, False) for name in TEXT]


def random_rows(rng, cells):
    """Users with a few distinct items each, and a number that falls within each user."""
    rows = []
    for user in rng.sample(cells, rng.randint(1, 5)):
        rows += [(user, item, 9.5 - place) for place, item in enumerate(rng.sample(cells, rng.randint(1, 4)))]
    return rows


def read_back(kind, path):
    if kind == "ratings":
        ratings = reader().dataset(path).ratings
        return sorted((*pair, value) for pair, value in zip(pairs(ratings), ratings.values, strict=True))
    (file,) = reader().lists(path)
    entries = [(user, item) for user, items in listed(file) for item in items]
    scores = [None] * len(entries) if file.lists.scores is None else file.lists.scores
    return sorted((*entry, score) for entry, score in zip(entries, scores, strict=True))


@pytest.mark.parametrize("kind", ["ratings", "lists"])
@pytest.mark.parametrize(("dialect", "headed"), CASES)
def test_equal_or_refused(kind, dialect, headed):
    rng = random.Random(f"{kind} {dialect} {headed}")
    names = ["user", "item", "score"] if headed else None
    tried = 0
    refused = 0
    for _ in range(TABLES):
        awkward = rng.sample(AWKWARD, rng.randint(0, 6))
        if dialect == "backslashes":  # With no escaped quote beside it, `\\` is as well two backslashes.
            awkward = [cell for cell in awkward if "\\" not in cell]
        rows = random_rows(rng, rng.sample(PLAIN, 5) + awkward)
        path = (TEXT | OTHERS)[dialect](names, rows)
        if path is None:
            continue
        tried += 1
        try:
            assert read_back(kind, path) == sorted(rows), rows
        except DataError:
            refused += 1
            assert awkward or not headed, rows
    assert refused <= tried / 4
