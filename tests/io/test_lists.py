import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import table
from reading import DAY, LISTS, advice, listed, lists_in, reader, saved

from surprise_cli import ConfigError, DataError
from surprise_cli.io.inputs.lists import system_name

HISTORY = {1: [10, 20], 2: [30, 40]}
LONG = "user,item,rank\n1,30,1\n1,10,2\n1,20,3\n2,20,1\n2,40,2\n"


def timed(rows, columns):
    (file,) = reader().lists(table(rows, columns))
    return [(items, time) for (_, items), time in zip(listed(file), file.lists.times, strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        ",user_id,item_id,score,rank\n0,2,40,9,2\n1,1,30,0.1,1\n2,1,20,0.9,3\n3,1,10,0.5,2\n4,2,20,1,1\n",
        "user,item,rank\n1,30,0\n1,10,1\n1,20,2\n2,20,0\n2,40,1\n",
        "user,item\n1,30\n2,20\n1,10\n1,20\n2,40\n",
        "user_id,item_id,rating\n1,10,0.5\n1,30,0.9\n1,20,-inf\n2,40,1\n2,20,1\n",
        "user,item,score\n1,30,3\n1,10,2\n1,20,1\n2,20,2\n2,40,1\n2,-1,\n",
        "user,item,rank,score\n1,30,1,high\n1,10,2,\n1,20,3,\n2,20,1,\n2,40,2,\n",
        ",0,1,2\n1,30,10,20\n2,20,40,-1\n",
        "3,2,1,user\n20,10,30,1\n,40,20,2\n",
        "user,item_1,item_2,item_3\n1,30,10,20.0\n2,20,40,\n",
        "user,item_1,score_1,item_2,score_2,item_3\n1,30,.9,10,.8,20\n2,20,.9,40,.8,\n",
        "user,recs,rank\n1,10,2\n1,30,1\n1,20,3\n2,20,1\n2,40,2\n",
        "user_id,items\n1,30|10|20\n2,20|40\n",
        "customer_id,prediction\n1,30 10 20\n2,20 40\n",
        "user_id,item_id\n1,30 10 20\n2,20 40\n",
        'user,top,memo\n1,"[30,10,20]",\n2,"[20,40]",\n',
    ],
)
def test_lists_in_text(text):
    assert lists_in(saved(text), HISTORY) == LISTS


@pytest.mark.parametrize(
    "cell",
    [
        "[30, 10, 20]",
        "[30 10\n 20]",
        "(30, 10, 20)",
        "{30,10,20}",
        '{"30","10","20"}',
        '{30,"10",20}',
        "30, 10, 20",
        "['30' '10' '20']",
        '["30","10","20"]',
        "[np.int32(30), np.int32(10), np.int32(20)]",
        "array([30, 10, 20], dtype=int32)",
        "tensor([30, 10, 20], device='cuda:0')",
        "WrappedArray(30, 10, 20)",
        "[(30, 0.9), (10, 0.5), (20, 0.1)]",
        "[[30,4.5], [10,4.4], [20,4.3]]",
        "[{30, 4.5}, {10, 4.4}, {20, 4.3}]",
        "[Row(movieId=10, rating=4.4), Row(movieId=30, rating=4.5), Row(movieId=20, rating=-1e-3)]",
        "[{'item_id': 10, 'rank': 2}, {'item_id': 30, 'rank': 1}, {'item_id': 20, 'rank': 3}]",
        "{10: 0.5, 30: 0.9, 20: 0.1}",
        "{10:0.5,30:0.9,20:0.1}",
        "[30:0.9,10:0.5,20:0.1]",
        '{"10": 0.5, "30": 0.9, "20": 0.1}',
    ],
)
def test_a_list_printed_in_a_cell(cell):
    pd.DataFrame({"user": [1], "recs": [cell]}).to_csv("lists.csv", index=False)
    assert lists_in("lists.csv") == {"1": LISTS["1"]}


def test_ids_within_a_cell_keep_their_spaces_and_colons():
    assert lists_in(saved('user,items\n1,"[Big Sky, a:b:1]"\n')) == {"1": ["Big Sky", "a:b:1"]}
    assert lists_in(saved('user,items\n1,"[{Big Sky, 2}, {a:b:1, 1}]"\n')) == {"1": ["Big Sky", "a:b:1"]}
    assert lists_in(saved('user,items\n1,"[Up (2009), 1:2]"\n')) == {"1": ["Up (2009)", "1:2"]}
    assert lists_in(saved("user,item\n1,No 5\n2,No 7\n"), {1: ["No 5", "No 7"]}) == {"1": ["No 5"], "2": ["No 7"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,items\n1,[1 2 3 ... 8 9]\n", "line 2: .* was cut short"),
        ('user,items\n1,"[1, 2]"\n2,"[1, 2"\n', "line 3: .* was cut short"),
        ('user,items\n1,"[[1, 2, 3]]"\n', "must be a pair"),
        ("user,items\n1," + "[" * 5000 + "]" * 5000 + "\n", "nested too deep"),
        ('user,items,scores\n1,"[1, 2]","[0.5]"\n', "line 2: 'scores' is not as long"),
        ("user,items\n1,[1]\n1,[2]\n", "user '1' has two lists"),
        ("user,1,2,3,4\n1,0,1,0,0\n2,1,0,0,1\n", "a matrix of users by items"),
        ("user,item,rank\n1,10,1\n1,,2\n", "line 3: 'item' is empty"),
        ("user,item,rank\n1,10,1\n1,20,\n", "line 3: 'rank' is empty"),
        ("user,item,rank\n1,10,inf\n1,20,2\n", "line 2: 'rank' is empty, or is no number"),
        ("user,item,score\n1,10,1\n1,20,nan\n", "line 3: 'score' is empty"),
        ("user,items\n1,[]\n2,[-1]\n", "every list is empty"),
        ("user,item\n1,\n", "every list is empty"),
        ("user,items\n1," + " ".join(map(str, range(10_001))), "limit is 10,000"),
    ],
    ids=range(14),
)
def test_bad_lists_are_named(text, message):
    with pytest.raises(DataError, match=message):
        lists_in(saved(text))


def test_nested_records_from_lenskit_and_spark():
    ranked = [list(enumerate(map(int, items), 1))[::-1] for items in LISTS.values()]
    lenskit = [[{"item_id": item, "score": 1.0, "rank": rank} for rank, item in own] for own in ranked]
    pd.DataFrame({"user_id": [1, 2], "items": lenskit}).to_parquet("lenskit.parquet")
    spark = [[{"movieId": item, "rating": -rank} for rank, item in own] for own in ranked]
    frame = pd.DataFrame({"userId": [1, 2], "recommendations": spark})
    frame.to_parquet("spark.parquet")
    frame.to_json("spark.json", orient="records", lines=True)
    for source in ("lenskit.parquet", "spark.parquet", "spark.json", frame):
        assert lists_in(source) == LISTS


@pytest.mark.parametrize(
    "document",
    [
        LISTS,
        {"1": {"10": 0.5, "30": 0.9, "20": 0.1}, "2": {"40": 1, "20": 2}},
        {"1": [[30, 0.9], [10, 0.5], [20, 0.1]], "2": [[20, 1], [40, 0]]},
        {"1": [{"id": 30}, {"id": 10}, {"id": 20}], "2": [{"id": 20}, {"id": 40}]},
        {"1": {"items": [30, 10, 20]}, "2": {"items": [20, 40]}},
        [{"user": 1, "items": [30, "10", 20]}, {"user": "2", "items": [20, 40]}],
        [{"user": 1, "items": {"30": 3, "20": 1, "10": 2}}, {"user": 2, "items": {"20": 2, "40": 1}}],
        {"version": 3, "results": [{"user": 1, "items": [30, 10, 20]}, {"user": 2, "items": [20, 40]}]},
        {"user": [1, 2], "items": [[30, 10, 20], [20, 40]]},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_documents(document, indent):
    assert lists_in(saved(json.dumps(document, indent=indent), "lists.json")) == LISTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"1": ' + "[" * 40 + "]" * 40 + "}", "nested too deep"),
        (json.dumps({"1": [{str(item): 0.5} for item in range(1001)]}), "1,000 different fields"),
        ("\n".join(json.dumps({str(user): [5]}) for user in range(1002)), "differ in over 1,000 fields"),
    ],
    ids=range(3),
)
def test_json_past_the_limits(text, message):
    with pytest.raises(DataError, match=message):
        lists_in(saved(text, "lists.json"))


def test_amazon_personalize_with_a_user_for_whom_it_failed():
    answers = [
        {"input": {"userId": "1"}, "output": {"recommendedItems": ["30", "10"], "scores": [0.2, 0.1]}, "error": None},
        {"input": {"userId": "2"}, "output": None, "error": "no such user"},
    ]
    (file,) = reader().lists(saved("\n".join(map(json.dumps, answers)), "job.json.out"))
    assert (file.name, listed(file)) == ("job", [("1", ["30", "10"]), ("2", [])])
    assert file.lists.scores.tolist() == [0.2, 0.1]


@pytest.mark.parametrize(
    "text",
    [
        'user,items\n1,"[5, 6]"\n2,[]\n',
        "user,items\n1,5 6\n2,\n",
        ",0,1\n1,5,6\n2,-1,-1\n",
        ",0,1\n1,5,6\n2,,\n",
        "user,item,rank\n1,5,1\n1,6,2\n2,,\n",
        "user,item,rank\n1,5,1\n1,6,2\n2,,1\n2,,2\n",
        "user,item,score\n1,5,2\n1,6,1\n2,,\n",
    ],
)
def test_an_empty_list_stays(text):
    (file,) = reader().lists(saved(text))
    assert (file.users.names(file.lists.users), file.lists.items.lengths.tolist()) == (["1", "2"], [2, 0])


def test_an_empty_list_keeps_its_time():
    rows = [(1, "5", 1, DAY), (1, "6", 2, DAY), (1, None, None, DAY + 30), (1, None, None, DAY + 9000)]
    assert timed(rows, "user item rank time") == [(["5", "6"], DAY), ([], DAY + 30), ([], DAY + 9000)]
    rows = [(1, "5", DAY), (1, "6", DAY), (1, None, DAY + 9000), (2, None, DAY + 9000)]
    assert timed(rows, "user item time") == [(["5", "6"], DAY), ([], DAY + 9000), ([], DAY + 9000)]


def test_rows_are_one_list_until_a_pause_or_a_rank_comes_again():
    rows = [(1, 10, 2, DAY), (1, 30, 1, DAY + 0.5), (1, 20, 3, DAY + 40), (1, 40, 1, DAY + 900), (1, 50, 1, DAY + 905)]
    expected = [(["30", "10", "20"], DAY), (["40"], DAY + 900), (["50"], DAY + 905)]
    assert timed(rows, "user item rank time") == timed(rows[::-1], "user item rank time") == expected
    rows = [(1, 10, 0.1, DAY), (1, 30, 0.9, DAY + 0.001), (1, 20, 0.5, DAY + 5)]
    assert timed(rows, "user item score time") == [(["30", "10"], DAY), (["20"], DAY + 5)]


def test_small_times_count_rounds():
    rows = [(1, 10, 1), (1, 20, 1), (1, 10, 2), (1, 30, 2)]
    assert timed(rows, "user item time") == [(["10", "20"], 1), (["10", "30"], 2)]


@pytest.mark.parametrize(("order", "sign"), [("rank", 1), ("score", -1)])
@pytest.mark.parametrize(
    ("column", "by_item"),
    [
        ("date", {"10": "1999-05-01", "20": "2004-01-01", "30": "1999-05-01", "40": "2011-07-13"}),
        ("model", {"10": "XL", "20": "mini", "30": "XL", "40": "pro"}),
    ],
)
def test_a_column_about_the_items_does_not_cut_the_lists(order, sign, column, by_item):
    rows = [(user, item, sign * rank, by_item[item]) for user, own in LISTS.items() for rank, item in enumerate(own, 1)]
    frame = table(rows, f"user item {order} {column}")
    ignoring, confirming = advice(lambda: reader().lists(frame), f"'{column}' cuts the lists in pieces")
    assert lists_in(frame, columns=ignoring) == LISTS
    assert sum(len(file.lists) for file in reader(columns=confirming).lists(frame)) == 4


@pytest.mark.parametrize("order", ["rank", "score"])
def test_lists_that_only_an_unused_column_tells_apart_are_not_merged(order):
    rows = [(1, item, place, arm) for arm in ("old", "new") for place, item in enumerate([10, 20], 1)]
    frame = table(rows, f"user item {order} arm")
    columns = advice(lambda: reader().lists(frame), "'arm'")[0]
    assert [file.name for file in reader(columns=columns).lists(frame)] == ["new", "old"]


def test_a_rank_with_fractions_may_be_a_score():
    name = saved("user,item,rank\n1,10,0.9\n1,20,0.1\n")
    readings = [lists_in(name, columns=columns) for columns in advice(lambda: lists_in(name), "holds fractions")]
    assert readings == [{"1": ["20", "10"]}, {"1": ["10", "20"]}]


def test_the_same_rank_twice_needs_a_time_or_a_system():
    with pytest.raises(DataError, match="user '1' has two items at the same rank"):
        reader().lists(saved("user,item,rank\n1,10,1\n1,20,1\n"))
    first, second = reader().lists(saved("user,item,rank,model\n1,10,1,b\n1,20,1,a\n2,30,1,a\n"))
    assert (first.name, listed(first)) == ("a", [("1", ["20"]), ("2", ["30"])])
    assert (second.name, listed(second)) == ("b", [("1", ["10"])])
    rows = [(1, 10, 1, 100), (1, 30, 2, 101), (1, 20, 1, 900)]
    assert timed(rows, "user item rank time") == [(["10", "30"], 100), (["20"], 900)]


def test_times_that_cannot_be_read_stop_only_what_needs_them():
    (file,) = reader().lists(saved("user,item,date\n1,10,01/02/2024\n1,20,01/02/2024\n"))
    assert (listed(file), file.lists.times) == ([("1", ["10", "20"])], None)
    with pytest.raises(DataError, match="day first or month first"):
        reader().lists(saved("user,item,date\n1,10,01/02/2024\n1,20,03/02/2024\n"))


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("runs/als_reg=0.1.csv", "als_reg=0.1"),
        ("v1.2.tsv.gz", "v1.2"),
        ("knn.test.parquet", "knn.test"),
        ("lr=0.05", "lr=0.05"),
        ("-", "lists"),
        ("*.csv", "lists"),
    ],
)
def test_a_system_is_named_after_its_file(path, name):
    assert system_name(path) == name


def test_systems_in_every_way_that_they_are_passed():
    def systems(lists):
        return {name: dict(listed(file)) for name, file in reader().systems(lists).items()}

    frame = pd.read_csv(saved(LONG, "a/top.csv"))
    pair = ([1, 2], np.array([[30, 10, 20], [20, 40, -1]]))
    scored = {user: {item: -place for place, item in enumerate(own)} for user, own in LISTS.items()}
    as_tuples = {user: tuple(own) for user, own in LISTS.items()}
    for one in (frame, pair, LISTS, scored, as_tuples):
        assert systems(one) == {"lists": LISTS}
        assert systems({"mine": one}) == {"mine": LISTS}
    several = ["a/top.csv", Path(saved(LONG, "b/top.csv")), saved(LONG, "ratings.csv"), LISTS]
    assert systems(several) == dict.fromkeys(["top", "top-2", "ratings-2", "lists"], LISTS)
    assert systems({1: ((30, 0.9), (10, 0.1))}) == {"lists": {"1": ["30", "10"]}}
    for nothing in ([], {}):
        with pytest.raises(ConfigError, match="no lists"):
            systems(nothing)
    with pytest.raises(DataError, match=r"\(user_ids, items\)"):
        systems([[30, 10], [20, 40]])
