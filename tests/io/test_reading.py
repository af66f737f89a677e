"""Every form of input gives the clean file's result, or an error that names the cause."""

import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import table
from hypothesis import given
from hypothesis import strategies as st

from surprise_cli import DataError
from surprise_cli.data.ids import Ids
from surprise_cli.io import files
from surprise_cli.io.columns import Dialect
from surprise_cli.io.items import read_items
from surprise_cli.io.lists import read_lists
from surprise_cli.io.ratings import read_ratings
from surprise_cli.io.vectors import read_vectors
from surprise_cli.io.writing import write_table

DAY = 1_706_659_200  # 31 January 2024.
RATINGS = [("1", "10", 4.5, DAY), ("1", "20", 3.0, DAY + 86_400), ("2", "10", 5.0, DAY)]
CLEAN = f"user_id,item_id,rating,timestamp\n1,10,4.5,{DAY}\n1,20,3,{DAY + 86_400}\n2,10,5,{DAY}\n"
BODY = CLEAN.split("\n", 1)[1]
LISTS = {"1": ["30", "10", "20"], "2": ["20", "40"]}


def saved(text, name="file.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def rows(ratings):
    users, items = ratings.users.names(ratings.known.owners), ratings.items.names(ratings.known.values)
    return list(zip(users, items, ratings.values, ratings.times, strict=True))


def lists_in(source, **dialect):
    (file,) = read_lists(source, Dialect(**dialect))
    named = ([item for item in file.items.names(file.lists.items[n]) if item != "-1"] for n in range(len(file.lists)))
    return dict(zip(file.users.names(file.lists.users), named, strict=True))


def with_dates(first, second):
    return CLEAN.replace(str(DAY), first).replace(str(DAY + 86_400), second)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        BODY.replace(",", "::"),
        BODY.replace(",", "\t"),
        BODY.replace(",", "   "),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN + CLEAN,
        "\ufeff" + CLEAN.upper(),
        "Ratings, all shops\nExported by Ann\n\n" + CLEAN,
        "Ratings,,,\n,,,\n" + CLEAN,
        "# a comment\n" + BODY,
        "userId,movieId,Rating,Time\n" + BODY,
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n" + BODY.replace(",", "\t"),
        "user_id,parent_asin,rating,timestamp\n" + BODY.replace("\n", "000\n"),
        CLEAN.replace("\n1,", '\n"1",').replace(",10,", ",10.0,"),
        with_dates("2024-01-31", "2024-02-01T01:00:00+01:00"),
        with_dates("31/01/2024", "01/02/2024"),
        with_dates("01/31/2024", "02/01/2024"),
        with_dates("20240131", "20240201"),
        with_dates("45322", "45323"),
        with_dates("31 Jan 2024", "1 Feb 2024"),
    ],
)
def test_ratings_as_people_save_them(text):
    assert rows(read_ratings(saved(text))) == RATINGS


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_files(suffix, pack):
    Path(f"r.csv.{suffix}").write_bytes(pack(CLEAN.encode()))
    assert rows(read_ratings(f"r.csv.{suffix}")) == RATINGS


@pytest.mark.parametrize(
    "name", ["r.csv", "r.tsv", "r.parquet", "r.jsonl", "r.json", "r.csv.gz", "r.jsonl.gz", "r.csv.zip"]
)
def test_whatever_is_written_reads_back(name):
    write_table(table(RATINGS, "user_id item_id rating timestamp"), Path(name))
    assert rows(read_ratings(name)) == RATINGS


def test_a_file_is_read_in_pieces_without_breaking_quotes_or_line_numbers(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 600)
    text = "item,description\n" + "".join(f'{n},"one, two\nthree"\n' for n in range(500))
    assert read_items(saved(text)).descriptions.tolist() == ["one, two\nthree"] * 500
    with pytest.raises(DataError, match="line 502: has 1 fields"):
        read_ratings(saved("user,item\n" + "1,2\n" * 500 + "3\n"))


def test_frames_with_any_types_and_an_index():
    frame = pd.read_csv(saved(CLEAN))
    for varied in (
        frame.astype({"user_id": float, "item_id": "category"}),
        frame.assign(timestamp=pd.to_datetime(frame.timestamp, unit="s"), user_id=[1, "1", 2.0]),
        frame.set_index(["user_id", "item_id"]),
    ):
        assert rows(read_ratings(varied)) == RATINGS


def test_an_option_names_any_column_or_encoding():
    named = Dialect(columns={"user": "Kunde", "item": "Stück"}, encoding="latin-1")
    assert rows(read_ratings(saved("Kunde,Stück,rating,time\n" + BODY, encoding="latin-1"), named)) == RATINGS
    assert read_ratings(saved("7,a\n8,a\n"), Dialect(columns={"user": "2", "item": "1"})).users.labels.to_pylist() == [
        "a"
    ]


@pytest.mark.parametrize(
    "line", ["A2IIIDRK3PRRZY,0000000116,1.0,1395619200", "0000000116,A2IIIDRK3PRRZY,1.0,1395619200"]
)
def test_amazon_2014_and_2018_ratings(line):
    assert rows(read_ratings(saved(line))) == [("A2IIIDRK3PRRZY", "0000000116", 1, 1395619200)]


def test_the_latest_of_repeated_ratings_stands_in_any_row_order():
    for text in ("1,10,2,50\n1,10,4,90\n", "1,10,4,90\n1,10,2,50\n"):
        ratings = read_ratings(saved(text))
        assert (rows(ratings), ratings.repeats, ratings.first_times[0]) == ([("1", "10", 4, 90)], 1, 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("user,item\n", "no rows"),
        (CLEAN + "Total,40,12.5,9\n", "line 5: looks like a row of totals"),
        ("who,what,rating\n1,2,3\n", "no user column among 'who'"),
        ("user,item,Item\n1,2,3\n", "two columns called 'item'"),
        (CLEAN + "\n3,10\n", "line 6: has 2 fields"),
        (CLEAN + "3,,5,1\n", "line 5: 'item_id' is empty"),
        (CLEAN.replace("4.5", "good"), "line 2: 'good' in column 'rating' is not a number"),
        (CLEAN.replace("4.5", "nan"), "line 2: 'rating' is empty, NaN or infinite for item '10'"),
        (CLEAN.replace("4.5", "inf"), "line 2: 'rating' is empty, NaN or infinite"),
        (CLEAN.replace("4.5", '"1,234"'), "thousands or decimals"),
        (with_dates("01/02/2024", "03/02/2024"), "day first or month first"),
        (with_dates("2024-01-31", "soon"), "line 3: 'soon' in column 'timestamp' is not a time"),
        ("user,item\n1,1.23457E+18\n2,7\n", "spreadsheet"),
    ],
)
def test_bad_ratings_are_named(text, message):
    with pytest.raises(DataError, match=message):
        rows(read_ratings(saved(text)))


def test_unreadable_files_are_named(monkeypatch):
    with pytest.raises(DataError, match="--encoding latin-1"):
        read_ratings(saved("user,item\nä,1\n", encoding="latin-1"))
    with pytest.raises(DataError, match=r"absent\.csv: cannot be read"):
        read_ratings("absent.csv")
    with pytest.raises(DataError, match="lose digits"):
        read_ratings(table([(1234567890123456789.0, 1)]))
    with pytest.raises(DataError, match="line 1: is not a JSON object, or is nested too deep"):
        read_ratings(saved('{"user": ' + "[" * 100_000, "deep.jsonl"))
    monkeypatch.setattr(files, "EXPANSION_FLOOR", 10**6)
    with zipfile.ZipFile("bomb.csv.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("bomb.csv", "1,1\n" * 10**7)
    with pytest.raises(DataError, match="more than its limit"):
        read_ratings("bomb.csv.zip")


AWKWARD = ["007", "7", "NA", "null", "043935806X", "9223372036854775807", "9223372036854775806", "-5", "1e3"]
AWKWARD += ["=1+1", "'=x", "@a", "+1", "a,b", 'say "hi"', "<script>", "ü"]


@pytest.mark.parametrize("name", ["ids.csv", "ids.tsv", "ids.jsonl", "ids.parquet"])
def test_awkward_ids_stay_distinct_and_read_back(name):
    write_table(table([(label, label) for label in AWKWARD]), Path(name))
    assert sorted(read_ratings(name).users.labels.to_pylist()) == sorted(AWKWARD)
    if name == "ids.csv":
        assert not pd.read_csv(name, dtype=str, na_filter=False).user_id.str.match("[=+@]").any()


@given(st.lists(st.integers(-(10**18), 10**18) | st.integers(0, 50), min_size=1))
def test_numbers_are_ordered_as_numbers_whatever_their_type(numbers):
    expected = [str(number) for number in sorted(set(numbers))]
    assert Ids.of(numbers).labels.to_pylist() == Ids.of(list(map(str, numbers))).labels.to_pylist() == expected


@pytest.mark.parametrize(
    "text",
    [
        ",user_id,item_id,score,rank\n0,2,40,9,2\n1,1,30,0.1,1\n2,1,20,0.9,3\n3,1,10,0.5,2\n4,2,20,1,1\n",
        "user,item,rank\n1,30,0\n1,10,1\n1,20,2\n2,20,0\n2,40,1\n",
        "user,item\n1,30\n2,20\n1,10\n1,20\n2,40\n",
        "user_id,item_id,rating\n1,10,0.5\n1,30,0.9\n1,20,-inf\n2,40,1\n2,20,1\n",
        "1\t30\t0.9\n1\t10\t0.5\n1\t20\t0.1\n2\t20\t0.7\n2\t40\t0.6\n",
        "1 Q0 30 1 9 run\n1 Q0 10 2 8 run\n1 Q0 20 3 7 run\n2 Q0 20 1 9 run\n2 Q0 40 2 8 run\n",
        ",0,1,2\n1,30,10,20\n2,20,40,-1\n",
        "user,item_1,item_2,item_3\n1,30,10,20.0\n2,20,40,\n",
        "1,30,10,20\n2,20,40,-1\n",
        'user_id,item_ids\n1,"[30, 10, 20]"\n2,"[20, 40, -1]"\n',
        "user_id,item_id\n1,[30 10 20]\n2,[20 40]\n",
        "user_id;recs\n1;['30', '10', '20']\n2;[np.int32(20), np.int32(40)]\n",
        'user_id,recommendations\n1,"[(30, 0.9), (10, 0.5), (20, 0.1)]"\n2,"[(20, 1), (40, 0)]"\n',
        "user_id,items\n1,30|10|20\n2,20|40\n",
    ],
)
def test_lists_in_text(text):
    assert lists_in(saved(text)) == LISTS


def test_nested_lists_from_lenskit_spark_and_json():
    def nested(**fields):
        return [
            [{key: make(int(item), n) for key, make in fields.items()} for n, item in enumerate(items)][::-1]
            for items in LISTS.values()
        ]

    lenskit = nested(item_id=lambda item, _: item, score=lambda *_: 1.0, rank=lambda _, n: n + 1)
    pd.DataFrame({"user_id": [1, 2], "items": lenskit}).to_parquet("lenskit.parquet")
    spark = pd.DataFrame(
        {"userId": [1, 2], "recommendations": nested(movieId=lambda item, _: item, rating=lambda _, n: -n)}
    )
    Path("spark").mkdir()
    Path("spark/_SUCCESS").touch()
    for n in range(2):
        spark.iloc[[n]].to_parquet(f"spark/part-{n}.snappy.parquet", index=False)
    saved('{"user": 1, "items": [30, "10", 20]}\n\n{"user": "2", "items": [20, 40]}\n', "lists.jsonl")
    arrays = ([1, 2], np.array([[30, 10, 20], [20, 40, -1]]))
    for source in ("lenskit.parquet", "spark", "lists.jsonl", arrays, ([1, 2], [[30, 10, 20], [20, 40]])):
        assert lists_in(source) == LISTS


def test_the_same_rank_twice_needs_a_time_or_a_system():
    with pytest.raises(DataError, match="user '1' has two items at the same rank"):
        read_lists(saved("user,item,rank\n1,10,1\n1,20,1\n"))
    assert [file.name for file in read_lists(saved("user,item,rank,model\n1,10,1,a\n1,20,1,b\n"))] == ["a", "b"]
    (timed,) = read_lists(saved("user,item,rank,time\n1,10,1,100\n1,30,2,101\n1,20,1,900\n"))
    assert (timed.lists.items.lengths.tolist(), timed.lists.times.tolist()) == ([2, 1], [100, 900])


def test_rows_logged_a_moment_apart_are_one_list_even_without_ranks():
    rows = [(1, 10, 0.1, DAY), (1, 30, 0.9, DAY + 0.001), (1, 20, 0.5, DAY + 3600)]
    (file,) = read_lists(table(rows, "user item score time"))
    assert (file.items.names(file.lists.items[0]), file.lists.times.tolist()) == (["30", "10"], [DAY, DAY + 3600])


def test_a_third_column_that_may_be_a_rank_is_not_taken_for_a_score():
    name = saved("1,30,1\n1,10,2\n1,20,3\n2,20,1\n2,40,2\n")
    with pytest.raises(DataError, match="--column rank=3"):
        read_lists(name)
    assert lists_in(name, columns={"rank": "3"}) == LISTS


def topics_in(name, **dialect):
    items = read_items(name, Dialect(**dialect))
    flags = items.topics.membership.toarray()
    return {
        label: {items.topics.names[t] for t in np.flatnonzero(row)}
        for label, row in zip(items.ids.labels.to_pylist(), flags, strict=True)
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("movies.dat", '1::"Up", Again: A Tale::Drama|War\n2::Two (1999)::\n'),
        ("movies.csv", 'movieId,title,genres\n1,"Up, Again",Drama|War\n2,Two,(no genres listed)\n'),
        ("tags.csv", "userId,movieId,tag\n5,1,drama\n6,1,\uff37AR\n7,1,war\n7,2,\n"),
        ("items.csv", "id,categories\n1,\"['Drama', 'War']\"\n2,[]\n"),
        ("u.item", "1|Up|01-Jan-1995||url|" + "|".join("0000000010000000010") + "\n2|Two|||url|1" + "|0" * 18),
        (
            "meta.json",
            "{'asin': '1', 'categories': [['Books', 'Drama'], ['Books', "
            "'War']]}\n{'asin': '2', 'categories': [['Books']]}",
        ),
        (
            "meta.jsonl",
            '{"asin": "1", "category": ["Books", "Drama", "War"], "rank": "x"}\n'
            '{"asin": "2", "category": [], "rank": []}',
        ),
        (
            "meta.jsonl",
            '{"parent_asin": "1", "categories": ["Books", "Drama", "War"], "description": ["a", "b"]}\n'
            '{"parent_asin": "2"}',
        ),
    ],
)
def test_topics_in_every_form(name, text):
    assert topics_in(saved(text, name)) == {"1": {"drama", "war"}, "2": set()}


def test_metadata_is_never_evaluated():
    with pytest.raises(DataError, match="line 1"):
        read_items(saved("{'asin': open('made', 'w')}", "meta.json"))
    assert not Path("made").exists()


def test_vectors_in_every_form():
    matrix = np.array([[0.5, -1], [2, 0.25]])
    np.save("plain.npy", matrix[::-1])
    saved("b\na\n", "plain.ids.txt")
    np.savez("both.npz", item_ids=["a", "b"], factors=matrix)
    sp.save_npz("sparse.npz", sp.csr_array(matrix))
    saved("item_id\na\nb\n", "sparse_ids.txt")
    pd.DataFrame({"id": ["a", "b"], "features": list(matrix)}).to_parquet("nested.parquet")
    sources = [
        "plain.npy",
        "both.npz",
        "sparse.npz",
        "nested.parquet",
        (["a", "b"], matrix),
        pd.DataFrame(matrix, index=["a", "b"]),
    ]
    sources += [
        saved("item_id,x,note,y\nb,2,,.25\na,.5,new in 2024,-1\n", "table.csv"),
        saved("2 2\na 0.5 -1 \nb 2 0.25 \n", "word2vec.txt"),
    ]
    sources += [
        saved(
            "".join(json.dumps({"id": i, "embedding": list(v)}) + "\n" for i, v in zip("ab", matrix, strict=True)),
            "v.jsonl",
        )
    ]
    for source in sources:
        vectors = read_vectors(source)
        assert vectors.ids.labels.to_pylist() == ["a", "b"]
        np.testing.assert_array_equal(sp.csr_array(vectors.matrix).toarray(), matrix)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((["a", "b"], np.array([[1, 2], [np.nan, 1]])), "item 'b' has an empty, NaN or infinite"),
        ((["a", "a"], np.eye(2)), "more than one vector for item 'a'"),
        ((["a"], np.eye(2)), "2 vectors but 1 ids"),
        (np.eye(2), "needs its ids"),
        ((["a", "b"], [[1, 2], [1]]), "same length"),
    ],
)
def test_bad_vectors_are_named(source, message):
    with pytest.raises(DataError, match=message):
        read_vectors(source)


def test_an_index_never_stands_in_for_ids_that_have_an_unusual_name():
    for read, others in (
        (read_vectors, {"x": [0.5, 0.25]}),
        (read_lists, {0: [7, 8]}),
        (read_items, {"title": ["a", "b"]}),
    ):
        with pytest.raises(DataError, match="column among '', 'pid'"):
            read(pd.DataFrame({"pid": [1, 2]} | others))
