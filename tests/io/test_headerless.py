"""With no header, a file is read if one layout fits. If not, the error's advice works."""

import pytest
from reading import DAY, LISTS, advice, lists_in, pairs, ratings_in, reader, rows, saved, topics_of

from surprise_cli import DataError

HISTORY = {user: list(range(10, 60)) for user in range(1, 4)}


def held_out(text, **dialect):
    made = reader(**dialect)
    return made.held_out(saved(text), made.dataset(HISTORY).ratings)


@pytest.mark.parametrize(
    "line", ["A2IIIDRK3PRRZY,0000000116,1.0,1395619200", "0000000116,A2IIIDRK3PRRZY,1.0,1395619200"]
)
def test_amazon_2014_and_2018_ratings(line):
    assert rows(ratings_in(saved(line))) == [("A2IIIDRK3PRRZY", "0000000116", 1, 1395619200)]


@pytest.mark.parametrize(
    ("text", "value", "time"),
    [
        ("1,10\n", 1, None),
        ("1,10,4\n1,20,4\n", 4, None),
        (f"1,10,{DAY}\n", 1, DAY),
        ("1,10,2024-01-31\n", 1, DAY),
        (f"1,10,{DAY},4\n", 4, DAY),
        ("1,10,4,7\n1,20,4,8\n", 4, 7),
        ("1,10,30000\n1,20,31000\n", 30000, None),
    ],
)
def test_a_rating_is_told_from_a_time(text, value, time):
    ratings = ratings_in(saved(text))
    first_time = None if ratings.times is None else ratings.times[0]
    assert (pairs(ratings)[0], ratings.values[0], first_time) == (("1", "10"), value, time)


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_a_user_and_then_their_items(separator):
    ratings = ratings_in(saved("1 10 20 30\n2 20\n3\n4 40 10\n".replace(" ", separator)))
    assert pairs(ratings) == [("1", "10"), ("1", "20"), ("1", "30"), ("2", "20"), ("4", "10"), ("4", "40")]


def test_lines_of_equal_length_may_be_users_and_their_items():
    assert pairs(held_out("1 11 22 33\n2 44 55 12\n"))[:3] == [("1", "11"), ("1", "22"), ("1", "33")]
    assert pairs(held_out(f"1 11 4 {DAY}\n2 44 5 {DAY}\n")) == [("1", "11"), ("2", "44")]
    assert pairs(held_out("1 11 4\n2 44 5\n")) == [("1", "11"), ("2", "44")]


def test_two_items_or_an_item_and_a_count():
    text = "1 11 22\n2 44 55\n"
    as_counts, _, as_items = advice(lambda: held_out(text), "no one layout fits its first row, '1', '11', '22'")
    assert held_out(text, columns=as_counts).values.tolist() == [22, 55]
    assert len(held_out(text, columns=as_items)) == 4


def test_one_short_line_does_not_turn_ratings_into_lists():
    text = "".join(f"{user} 10 4\n" for user in range(9)) + "9 10\n"
    (as_items,) = advice(lambda: ratings_in(saved(text)), "line 10: has 2 fields")
    assert len(ratings_in(saved(text), columns=as_items)) == 19


@pytest.mark.parametrize("iteration", ["0", "Q0"])
def test_trec_qrels(iteration):
    text = "1 @ 11 2\n1 @ 12 0\n2 @ 13 1\n2 @ 14 -1\n".replace("@", iteration)
    assert pairs(held_out(text)) == [("1", "11"), ("2", "13")]


def test_held_out_rows_with_the_item_first_are_not_read_the_wrong_way_round():
    text = "11,1\n12,2\n13,2\n"
    swapped = advice(lambda: held_out(text), "has no header")[0]
    assert pairs(held_out(text, columns=swapped)) == [("1", "11"), ("2", "12"), ("2", "13")]


def test_more_columns_than_any_layout_has():
    name = saved(f"1,10,web,4,{DAY}\n1,20,app,5,{DAY}\n")
    (columns,) = advice(lambda: ratings_in(name), "first row, '1', '10', 'web'")
    assert rows(ratings_in(name, columns=columns)) == [("1", "10", 4, DAY), ("1", "20", 5, DAY)]


@pytest.mark.parametrize(
    "text",
    [
        "0,1,10\n1,1,20\n2,2,10\n3,2,30\n",
        "0,1,10,4\n1,1,20,5\n2,2,10,3\n3,2,30,1\n",
        "1,2024-01-31T10:00:00Z,10\n1,2024-01-31T11:00:00Z,20\n2,2024-01-31T12:00:00Z,10\n2,2024-01-31,30\n",
        f"1,{DAY},10\n1,{DAY},20\n2,{DAY},10\n2,{DAY},30\n",
    ],
)
def test_row_numbers_and_times_are_not_taken_for_ids(text):
    columns = advice(lambda: ratings_in(saved(text)), "has no header")[0]
    assert pairs(ratings_in(saved(text), columns=columns)) == [("1", "10"), ("1", "20"), ("2", "10"), ("2", "30")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7:\n51,3,2005-09-06\n52,5,2005-05-13\n8:\n53,4,2005-09-05\n", "line 1: has 1 field"),  # Rows under each item.
        ("3 10 20 30\n2 50 60\n1 40\n", "fields? where"),  # A length, then the items.
        ("0,1,2\n5,10,4\n5,20,5\n", "may be a header or data"),
    ],
)
def test_other_layouts_are_refused(text, message):
    with pytest.raises(DataError, match=message):
        ratings_in(saved(text))


def test_positions_for_the_ids_leave_the_rest_in_the_usual_order():
    ratings = ratings_in(saved(f"10,1,4,{DAY}\n20,1,5,{DAY}\n"), columns={"user": "2", "item": "1"})
    assert rows(ratings) == [("1", "10", 4, DAY), ("1", "20", 5, DAY)]


def test_a_position_for_one_file_leaves_others_alone():
    films = saved("10::Up (2009)::War\n", "films.dat")
    assert topics_of(reader(columns={"user": "1", "item": "2"}).dataset(saved("1,10\n"), films).items) == {
        "10": {"war"}
    }
    assert ratings_in(saved("1,10,4\n1,20,5\n"), columns={"rank": "3"}).values.tolist() == [4, 5]
    assert lists_in(saved(",0,1,2\n1,30,10,20\n2,20,40,\n"), columns={"user": "2", "item": "1"}) == LISTS


@pytest.mark.parametrize(
    "text",
    [
        "1,30\n1,10\n1,20\n2,20\n2,40\n",
        "1\t30\t0.9\n1\t10\t0.5\n1\t20\t0.1\n2\t20\t0.7\n2\t40\t0.6\n",
        "1\t30\t90\n1\t10\t50\n1\t20\t7\n2\t20\t70\n2\t40\t60\n",
        "1,10,2,0.5\n1,30,1,0.1\n1,20,3,0.9\n2,20,1,0.7\n2,40,2,0.6\n",
        "1 Q0 30 1 9 run\n1 Q0 10 2 8 run\n1 Q0 20 3 7 run\n2 Q0 20 1 9 run\n2 Q0 40 2 8 run\n",
        "1 Q0 10 0 8 run\n1 Q0 30 0 9 run\n1 Q0 20 0 7 run\n2 Q0 20 0 9 run\n2 Q0 40 0 8 run\n",
        "1,30,10,20\n2,20,40,-1\n",
        "1 30 10 20\n2 20 40\n",
        "1\t30,10,20\n2\t20,40\n",
        "1,30 10 20\n2,20 40\n",
        '1,"[30, 10, 20]"\n2,"[20, 40]"\n',
    ],
)
def test_lists(text):
    assert lists_in(saved(text)) == LISTS


@pytest.mark.parametrize(
    "text",
    [
        "1,30,1\n1,10,2\n1,20,3\n2,20,1\n2,40,2\n",
        "1,30,0\n2,20,0\n1,10,1\n2,40,1\n1,20,2\n",
        "1,20,3.0\n1,10,2.0\n1,30,1.0\n2,40,2.0\n2,20,1.0\n",
        "1,30,11\n1,10,12\n1,20,13\n2,20,11\n2,40,12\n",
    ],
)
def test_whole_numbers_that_may_be_ranks_are_not_taken_for_scores(text):
    as_ranks, as_scores = advice(lambda: lists_in(saved(text)), "--column rank=3")
    assert lists_in(saved(text), columns=as_ranks) == LISTS
    assert lists_in(saved(text), columns=as_scores) == {user: items[::-1] for user, items in LISTS.items()}


def test_a_long_file_is_not_judged_by_its_start():
    by_rank = "".join(f"{user},{10 * rank},{rank}\n" for rank in (1, 2) for user in range(3000))
    with pytest.raises(DataError, match="--column rank=3"):
        lists_in(saved(by_rank))
    hits_first = "".join(f"1,{item},1\n" for item in range(3000)) + "2,10,0\n"
    assert len(held_out(hits_first)) == 3000


def test_titles_are_not_taken_for_topics():
    name = saved("10,Up\n20,Down\n30,Sideways\n")
    as_titles, as_topics = advice(lambda: reader().dataset(HISTORY, name), "has no header")
    assert reader(columns=as_titles).dataset(HISTORY, name).items.titles.tolist() == ["Up", "Down", "Sideways"]
    assert topics_of(reader(columns=as_topics).dataset(HISTORY, name).items)["10"] == {"up"}


def test_a_matrix_without_ids_is_refused():
    with pytest.raises(DataError, match="does not look like ids"):
        reader().dataset(HISTORY, vectors=saved("0.5 0.25 1\n0.125 2 3\n"))
