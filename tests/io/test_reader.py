"""What the reader says of each input, and how inputs check one another."""

import doctest
import logging

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import CLEAN, advice, lists_in, pairs, ratings_in, reader, rows, saved

from surprise_cli import ConfigError, DataError
from surprise_cli.core.settings import validate
from surprise_cli.data.ids import Ids
from surprise_cli.io import reader as reader_module
from surprise_cli.io.columns import Dialect
from surprise_cli.io.reader import Reader, Reading

HISTORY = {1: [10, 20], 2: [30, 40], 3: [10]}


@pytest.fixture
def notices(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("surprise_cli"), "propagate", True)
    monkeypatch.setattr(logging.getLogger("surprise_cli"), "handlers", [])
    caplog.set_level(logging.INFO, "surprise_cli")
    return caplog


def held_out(source, **dialect):
    made = reader(**dialect)
    return made.held_out(source, made.dataset(HISTORY).ratings)


def attributes(source, **dialect):
    made = reader(**dialect)
    frame = made.user_attributes(source, made.dataset(HISTORY).ratings)
    return frame.fillna("?").to_dict("list")


def test_each_input_gets_one_line_and_one_record(notices):
    made = reader()
    made.dataset(saved("Export\n" + CLEAN, "r.csv"), saved("item,title,\x1b[2J\n10,Up,x\n", "i.csv"))
    made.lists(saved("user,item,score,memo\n1,20,0.5,hi\n", "l.csv"))
    columns = {"user": "user_id", "item": "item_id", "rating": "rating", "time": "timestamp"}
    notes = ["skipped 1 line of titles or comments"]
    assert made.readings[0] == Reading("ratings", "r.csv", 3, 2, 2, columns, [], notes)
    assert notices.messages[1:] == [
        "items: read i.csv: 1 row, 1 item; item=item, title=title; not using '\\x1b[2J'",
        "lists: read l.csv: 1 row, 1 user, 1 item; user=user, item=item, score=score; not using 'memo'",
    ]
    # With no rank, an unused column may be the rank under another name.
    assert [record.levelname for record in notices.records] == ["INFO", "INFO", "WARNING"]


def test_the_example_runs():
    assert doctest.testmod(reader_module) == (0, 3)


def test_the_latest_of_repeated_ratings_stands_in_any_row_order():
    for text in ("1,10,2,50\n1,10,4,90\n", "1,10,4,90\n1,10,2,50\n"):
        ratings = ratings_in(saved(text))
        assert (rows(ratings), ratings.repeats, ratings.first_times[0]) == ([("1", "10", 4, 90)], 1, 50)


@pytest.mark.parametrize(
    "text",
    [
        "user,item,relevant\n1,30,true\n1,40,False\n2,10,TRUE\n",
        "user,item,rating,label\n1,30,0,1\n1,40,5,0\n2,10,3,1\n",
        "user,item,relevance\n1,30,2\n1,40,0\n2,10,1\n",
        "query-id\tcorpus-id\tscore\n1\t30\t2\n1\t40\t0\n2\t10\t1\n",
        "1,30,1\n1,40,0\n2,10,1\n",
        '{"1": {"30": 2, "40": 0}, "2": {"10": 1}}',
    ],
)
def test_rows_judged_not_relevant_are_left_out_and_counted(text, notices):
    assert pairs(held_out(saved(text, "judged.txt"))) == [("1", "30"), ("2", "10")]
    assert "left out 1 row judged not relevant" in notices.messages[-1]
    assert len(held_out("judged.txt", columns={"relevant": "none"})) == 3


def test_a_held_out_rating_of_0_stays():
    for text in ("user,item,rating\n1,30,0\n1,40,1\n", "1,30,0\n1,40,7\n"):
        assert len(held_out(saved(text))) == 2


def test_a_label_that_is_no_judgement():
    name = saved("user,item,label\n1,30,Motown\n")
    (columns,) = advice(lambda: held_out(name), "'Motown' in column 'label'")
    assert pairs(held_out(name, columns=columns)) == [("1", "30")]


@pytest.mark.parametrize("held", [{"u1": [10]}, {1: ["i10"]}, {1: [99], 9: [10]}])
def test_held_out_rows_that_match_nothing_show_both_sides(held):
    with pytest.raises(DataError, match=rf"such as '{next(iter(held))}'.*the ratings have '1', '2', '3' and '10'"):
        held_out(held)


def test_of_two_usual_names_the_one_that_matches_is_used():
    assert lists_in(saved("user,item_id,movie_id\n1,0,30\n1,1,40\n"), HISTORY) == {"1": ["30", "40"]}


def test_attributes_follow_the_users_of_the_ratings():
    name = saved("plan,user,region\nfree,3,NA\npaid,1,\nfree,3,NA\n")
    assert attributes(name) == {"plan": ["paid", "?", "free"], "region": ["?", "?", "NA"]}
    assert attributes({"user": [3], "plan": ["free"]}) == {"plan": ["?", "?", "free"]}
    assert attributes(saved("plan,account\nfree,3\npaid,1\n")) == {"plan": ["paid", "?", "free"]}
    assert attributes({2: "new"}) == attributes(pd.Series({2: "new"}, name="segment")) == {"segment": ["?", "new", "?"]}


@pytest.mark.parametrize("line", ["1::F::25::7::02139", "1|25|F|7|02139"])
def test_movielens_users(line):
    first_user = {name: cells[0] for name, cells in attributes(saved(line)).items()}
    assert first_user == {"gender": "F", "age": "25", "occupation": "7", "zip": "02139"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,plan\n1,free\n1,paid\n", "line 3: user '1' has an earlier row that differs"),
        ("user,plan\nu1,free\n", "such as 'u1', and the ratings such as '1'"),
        ("code,plan\nu1,free\n", "no user column"),
        ("1,free,north\n2,paid,south\n", "has no header"),
    ],
)
def test_bad_attributes_are_named(text, message):
    with pytest.raises(DataError, match=message):
        attributes(saved(text))


def test_a_copy_knows_the_ratings_and_keeps_its_own_record():
    original = reader(HISTORY, columns={"item": "pick"})
    copy = original.copy()
    assert copy.lists(saved("code,top1,top2\n2,10,20\n"))[0].users.labels.to_pylist() == ["2"]
    copy.lists(saved("user,pick\n1,10\n"))
    copy.require_named_columns()
    assert (len(original.readings), len(copy.readings)) == (1, 3)
    with pytest.raises(ConfigError, match="'pick'"):
        original.require_named_columns()


def test_a_named_column_must_be_in_some_input():
    dialect = Dialect(columns={"user": "who", "lists.item": "pick"})
    made = Reader(dialect)
    made.dataset(saved("who,item,pick\n1,2,3\n"))
    with pytest.raises(ConfigError, match="No file of lists has the item column 'pick'"):
        made.require_named_columns()
    assert made.lists(saved("user,pick\n1,2\n"))[0].items.labels.to_pylist() == ["2"]
    made.require_named_columns()
    with pytest.raises(ConfigError, match="'who'"):
        Reader(dialect).require_named_columns()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": {"usr": "a"}}, "Did you mean 'user'"),
        ({"columns": {"list.item": "a"}}, "Did you mean 'lists'"),
        ({"columns": {"items.rank": "a"}}, "unknown role 'rank'"),
        ({"encoding": "klingon"}, "unknown encoding"),
        ({"encoding": {"item": "latin-1"}}, "Did you mean 'items'"),
    ],
)
def test_a_wrong_dialect_is_refused(settings, message):
    with pytest.raises(ConfigError, match=message):
        validate(Dialect, settings)


NUMBERS = st.lists(st.integers(-(10**18), 10**18) | st.integers(0, 50), min_size=1)


@given(NUMBERS, NUMBERS)
def test_ids_behave_alike_whether_they_came_as_numbers_or_as_text(numbers, others):
    distinct = sorted(set(numbers))
    expected = [distinct.index(other) if other in distinct else -1 for other in sorted(set(others))]
    for spell in (int, str):
        ids = Ids.of(list(map(spell, numbers)))
        assert ids.labels.to_pylist() == list(map(str, distinct))
        assert ids.find(Ids.of(others)).tolist() == expected
        assert ids.union(Ids.of(others)).labels.to_pylist() == list(map(str, sorted({*numbers, *others})))
