"""Binary files, folders of parts, and data in memory."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from helpers import table
from reading import (
    BODY,
    CLEAN,
    DAY,
    HEADER,
    LISTS,
    RATINGS,
    advice,
    listed,
    lists_in,
    pairs,
    ratings_in,
    reader,
    rows,
    saved,
)

from surprise_cli import DataError

COLUMNS = "user_id item_id rating timestamp"
PAIRS = [row[:2] for row in RATINGS]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_workbook():
    dated = [(int(user), item, value, datetime(1970, 1, 1) + timedelta(0, time)) for user, item, value, time in RATINGS]
    sheet = [["Spring export"], [], COLUMNS.split(), *dated]
    assert rows(ratings_in(workbook(notes=[["Read me"]], data=sheet))) == RATINGS
    assert rows(ratings_in(workbook(shops=[["a", "b"]], Ratings=sheet))) == RATINGS
    with pytest.raises(DataError, match="sheets 'train', 'test'"):
        ratings_in(workbook(train=sheet, test=sheet))
    with pytest.raises(DataError, match="lost digits"):
        ratings_in(workbook(data=[["user", "item"], [1, 1234567890123456789]]))


@pytest.mark.parametrize("name", ["r.xlsx", "r.feather", "r.parquet"])
def test_a_file_that_is_not_what_its_name_says(name):
    with pytest.raises(DataError, match="is not a whole"):
        ratings_in(saved(CLEAN, name))


@pytest.mark.parametrize("orient", ["records", "columns", "split", "index", "table"])
def test_json_as_pandas_writes_it(orient):
    table(RATINGS, COLUMNS).to_json("r.json", orient=orient)
    assert rows(ratings_in("r.json")) == RATINGS


@pytest.mark.parametrize("source", ["parts", "parts/*.csv", "par*/part-?.csv"])
@pytest.mark.parametrize("header", [HEADER, ""])
def test_parts_of_csv(source, header):
    for number, line in enumerate([*BODY.splitlines(), ""]):
        saved(header + line, f"parts/part-{number}.csv")
    for marker in ("_SUCCESS", ".part-0.csv.crc", "_temporary/part-9.csv"):
        saved("9,9,9,9\n", f"parts/{marker}")
    assert rows(ratings_in(source)) == RATINGS


def test_parts_of_json_and_of_parquet():
    for number, part in table(RATINGS, COLUMNS).groupby("user_id"):
        saved(part.to_json(orient="records", lines=True), f"json/part-{number}.json")
    table(RATINGS, COLUMNS).to_parquet("hive", partition_cols=["user_id"], index=False)
    assert rows(ratings_in("json")) == rows(ratings_in("hive")) == RATINGS


def test_an_error_in_a_part_names_it():
    saved(CLEAN, "parts/part-0.csv")
    saved(HEADER + "3,,1,1\n", "parts/part-1.csv")
    with pytest.raises(DataError, match=r"part-1\.csv, line 2"):
        ratings_in("parts")
    saved("user,item\n3,4\n", "parts/part-1.csv")
    with pytest.raises(DataError, match="must agree"):
        ratings_in("parts")
    saved("Some words.", "parts/README.md")
    with pytest.raises(DataError, match="several forms"):
        ratings_in("parts")
    saved("{}", "parts/_delta_log/0.json")
    with pytest.raises(DataError, match="Delta table"):
        ratings_in("parts")
    with pytest.raises(DataError, match="no files"):
        ratings_in("elsewhere/*.csv")


@pytest.mark.parametrize(
    "names",
    [
        ["run_day=2024-01-31/part-0.csv", "run_day=2024-02-01/part-0.csv"],
        ["2024-01-31.csv", "2024-02-01.csv"],
        ["bucket=a/part-0.csv", "bucket=b/part-0.csv"],
        ["als.csv", "bpr.csv"],
    ],
)
@pytest.mark.parametrize("text", ["user,item,score\n1,{0}0,2\n1,{0}5,1\n", "user,items\n1,{0}0 {0}5\n"])
def test_parts_that_hold_different_lists_are_not_merged(names, text):
    for number, name in enumerate(names, 1):
        saved(text.format(number), f"served/{name}")
    columns = advice(lambda: reader().lists("served"), "lists")[0]
    found = [own for file in reader(columns=columns).lists("served") for own in listed(file)]
    assert found == [("1", ["10", "15"]), ("1", ["20", "25"])]


@pytest.mark.parametrize("folder", ["dt=2024-01-{}", "year=2024/month=1/day={}"])
def test_a_partition_by_date_gives_the_time(folder):
    for day in (30, 31):
        saved("1,10,0.9\n1,20,0.8\n", f"served/{folder.format(day)}/part-0.csv")
    (file,) = reader().lists("served")
    assert file.lists.times.tolist() == [DAY - 86_400, DAY]


def test_a_file_whose_name_looks_like_a_pattern():
    assert rows(ratings_in(saved(CLEAN, "ratings[1].csv"))) == RATINGS


def test_tables_of_pandas_polars_and_arrow():
    frame = pd.read_csv(saved(CLEAN))
    polars = pl.read_csv("file.csv")
    for source in (
        frame.astype({"user_id": float, "item_id": "category"}),
        frame.assign(timestamp=pd.to_datetime(frame.timestamp, unit="s"), user_id=[1, "1", 2.0]),
        frame.assign(junk=[object(), {1}, 3j]).convert_dtypes(),
        frame.set_index(["user_id", "item_id"]),
        frame.to_dict("list"),
        pa.Table.from_pandas(frame),
        pa.RecordBatch.from_pandas(frame),
        polars,
        polars.lazy(),
        polars.cast(pl.String),
        polars.cast(pl.String).cast({"item_id": pl.Categorical}),
        polars.with_columns(pl.from_epoch("timestamp").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")),
    ):
        assert rows(ratings_in(source)) == RATINGS
    with pytest.raises(DataError, match="lose digits"):
        ratings_in(table([(1234567890123456789.0, 1)]))


def test_lists_in_memory():
    long = pd.DataFrame([(user, item) for user, own in LISTS.items() for item in own], columns=["user", "item"])
    scored = {user: [(int(item), -place) for place, item in enumerate(own)] for user, own in LISTS.items()}
    records = [[{"item": str(item), "score": score} for item, score in own] for own in scored.values()]
    for source in (
        {int(user): np.array(own, int) for user, own in LISTS.items()},
        scored,
        pd.DataFrame({"user": scored.keys(), "recs": scored.values()}),
        long.groupby("user").item.apply(list),
        pl.from_pandas(long).group_by("user", maintain_order=True).agg("item"),
        pl.DataFrame({"user": [1, 2], "recs": records}),
        ([1, 2], [[30, 10, 20], [20, 40]]),
        pd.DataFrame([[30, 10, 20], [20, 40, None]], index=[1, 2]),
    ):
        assert lists_in(source) == LISTS
    assert lists_in({1: [(2**60 + 1, 0.5)]}) == {"1": [str(2**60 + 1)]}
    with pytest.raises(DataError, match="a set has no order"):
        lists_in({1: {30, 10}})


def test_ratings_as_a_dict():
    assert pairs(ratings_in({1: [10, 20], 2: {10}, 3: []})) == PAIRS
    ratings = ratings_in({1: {10: 4.5, 20: 3}, 2: {10: 0}})
    assert (pairs(ratings), ratings.values.tolist()) == (PAIRS, [4.5, 3, 0])


@pytest.mark.parametrize("form", [sp.csr_array, sp.coo_matrix, sp.csc_array, sp.dok_array])
def test_a_sparse_matrix_with_its_ids(form):
    matrix = form(np.array([[0, 5.0, 0], [3, 4.5, 0]]))
    users = np.array([2, 1])
    items = ["20", "10", "30"]
    for source in ((matrix, users, items), (users, items, matrix)):
        ratings = ratings_in(source)
        assert (pairs(ratings), ratings.values.tolist()) == (PAIRS, [4.5, 3, 5])
    with pytest.raises(DataError, match=r"without its ids.*\(matrix, user_ids, item_ids\)"):
        ratings_in(matrix)
    with pytest.raises(DataError, match="a row for each user"):
        ratings_in((matrix.T, users, items))
    with pytest.raises(DataError, match="user ids repeat"):
        ratings_in((matrix, [1, 1], items))


@pytest.mark.parametrize("wrap", [lambda columns: pd.DataFrame(columns, copy=False), pa.table, pl.DataFrame])
def test_later_changes_to_the_callers_data_change_nothing(wrap):
    cells = np.array([[1, 1, 2], [10, 20, 10], [4, 3, 5], [7, 8, 9]])
    embedding = np.eye(2)
    dataset = reader().dataset(wrap(dict(zip(COLUMNS.split(), cells, strict=True))), vectors=([10, 20], embedding))
    (file,) = reader().lists(wrap(dict(zip(["user", "item", "score"], cells, strict=False))))
    cells[:] = 0
    embedding[:] = 0
    assert rows(dataset.ratings) == [("1", "10", 4, 7), ("1", "20", 3, 8), ("2", "10", 5, 9)]
    assert (listed(file)[0], file.lists.scores.tolist()) == (("1", ["10", "20"]), [4, 3, 5])
    assert dataset.vectors.matrix.tolist() == [[1, 0], [0, 1]]
