"""Text tables give the clean file's result, or an error that names the cause."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pytest
from reading import BODY, CLEAN, DAY, HEADER, RATINGS, advice, pairs, ratings_in, reader, rows, saved, topics_of

from surprise_cli import DataError
from surprise_cli.io import files
from surprise_cli.io.inputs.items import read_items

QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        BODY.replace(",", "::"),
        BODY.replace(",", "\t"),
        BODY.replace(",", "   "),
        BODY.replace(",", ";").replace(".", ","),
        BODY.replace(",", " ").replace(" 17", "\t17"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        HEADER + BODY.replace("\n", ",\n"),
        BODY.replace("\n", ",\n"),
        CLEAN.rstrip(),
        CLEAN + CLEAN,
        CLEAN + "# the end\n",
        CLEAN + "# one, two, three, four\n",
        "\ufeff" + CLEAN.upper(),
        "Ratings, all shops\nExported by Ann\n\n" + CLEAN,
        "Ratings,,,\n,,,\n" + CLEAN,
        "Exported,2024-02-03\nShop,Leeds\n" + CLEAN,
        "Who,,How much,\n" + CLEAN,
        "# a comment\n" + BODY,
        "# " + CLEAN,
        "#" + CLEAN,
        "userId,movieId,Rating,Time\n" + BODY,
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n" + BODY.replace(",", "\t"),
        "user_id,parent_asin,rating,timestamp\n" + BODY.replace("\n", "000\n"),
        CLEAN.replace("\n1,", '\n"1",').replace(",10,", ",10.0,"),
        "user,item,rating,Date,Time\n1,10,4.5,31/01/2024,0:00\n1,20,3,01/02/2024,0:00\n2,10,5,31/01/2024,00:00:00\n",
        QUOTED,
        QUOTED.replace(",", ", "),
        QUOTED.replace(",", " "),
    ],
)
def test_ratings_as_people_save_them(text):
    assert rows(ratings_in(saved(text))) == RATINGS


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress)])
def test_compressed_files(suffix, pack):
    Path(f"r.csv.{suffix}").write_bytes(pack(CLEAN.encode()))
    assert rows(ratings_in(f"r.csv.{suffix}")) == RATINGS


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["item{0}user{0}stars", "Columns: item, user, stars"])
def test_a_header_that_numpy_writes_as_a_comment(delimiter, header):
    np.savetxt("r.txt", [[70, 1, 2], [80, 1, 5]], delimiter=delimiter, header=header.format(delimiter))
    assert pairs(ratings_in("r.txt")) == [("1", "70"), ("1", "80")]


def test_a_commented_header_with_unusual_names_is_not_dropped():
    name = saved("# film viewer\n70 1\n80 1\n")
    with pytest.raises(DataError, match="among 'film', 'viewer'"):
        ratings_in(name)
    assert pairs(ratings_in(name, columns={"user": "viewer", "item": "film"})) == [("1", "70"), ("1", "80")]


def test_an_id_may_begin_with_a_hash():
    assert pairs(ratings_in(saved("#a,5\n#b,6\nc,5\n"))) == [("#a", "5"), ("#b", "6"), ("c", "5")]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("between", [0, 3])
def test_stray_quotes_never_swallow_rows(separator, between):
    lines = ["user,item,memo", "1,1,ok", '1,2,"Big', *(f"2,{item},ok" for item in range(between)), '3,1,size 7"']
    with pytest.raises(DataError, match="line 3: a quote opens here"):
        ratings_in(saved("\n".join(lines).replace(",", separator)))


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_quote_that_encloses_no_whole_cell_is_text(separator):
    artists = ['"Big" Joe', 'the 7" club', '"unclosed', "plain", '"again" and "again" too']
    text = "user,item\n" + "".join(f"1,{artist}\n" for artist in artists)
    assert sorted(ratings_in(saved(text.replace(",", separator))).items.labels.to_pylist()) == sorted(artists)


def test_quotes_escaped_with_backslashes():
    text = '"ISBN";"Book-Title"\n"01";"The \\"Big\\" One; a Tale"\n"02";"Ends in \\"this\\""\n"03";"C:\\"\n'
    assert read_items(saved(text)).titles.tolist() == ['The "Big" One; a Tale', 'Ends in "this"', "C:\\"]


def test_cells_of_several_lines_hide_neither_the_header_nor_the_line_numbers():
    text = "item,genres,plot\n" + "".join(f'{item},War,"First, this.\nThen, that,\n\nand more"\n' for item in range(3))
    assert read_items(saved(text)).descriptions.tolist() == ["First, this.\nThen, that,\n\nand more"] * 3
    with pytest.raises(DataError, match="line 14: 'item' is empty"):
        read_items(saved(text + ",War,x\n"))
    with pytest.raises(DataError, match="line 14: has 2 fields"):
        read_items(saved(text + "9,War\n"))


def test_a_file_is_read_in_pieces_without_breaking_quotes_or_line_numbers(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 600)
    text = "item,description\n" + "".join(f'{item},"one, two\nthree"\n' for item in range(500))
    assert read_items(saved(text)).descriptions.tolist() == ["one, two\nthree"] * 500
    with pytest.raises(DataError, match="line 502: has 1 field "):
        ratings_in(saved("user,item\n" + "1,2\n" * 500 + "3\n"))
    with pytest.raises(DataError, match="line 502: a quote opens"):
        ratings_in(saved("user,item\n" + "1,2\n" * 500 + '3,"4\n' + "1,2\n" * 100 + '5,6"\n'))


def test_a_data_row_is_no_header_for_holding_a_usual_name():
    name = saved("code,name,genres,kind\ns1,Up,War,Movie\ns2,Down,Art,Book\n")
    assert topics_of(reader().dataset({"ann": ["s1", "s2"]}, name).items) == {"s1": {"war"}, "s2": {"art"}}
    ratings = ratings_in(saved("ann,book\nann,movie\nbob,tea\n"))
    assert pairs(ratings) == [("ann", "book"), ("ann", "movie"), ("bob", "tea")]


def test_a_first_row_of_unknown_words_may_be_either():
    name = saved("Kunde,Ware\nann,tea\nbob,jam\n")
    _, as_data = advice(lambda: ratings_in(name), "may be a header or data")
    assert len(ratings_in(name, columns=as_data)) == 3
    assert len(ratings_in(name, columns={"user": "Kunde", "item": "Ware"})) == 2


def test_an_encoding_for_every_file_or_for_one():
    ratings = saved("Kunde,Stück,rating,time\n" + BODY, "r.csv", "latin-1")
    assert rows(ratings_in(ratings, columns={"user": "Kunde", "item": "Stück"}, encoding="latin-1")) == RATINGS
    ratings = saved("user,item\nann,é\n", "r.csv")
    items = saved("item,title\né,Café\n", "i.csv", "utf-16")
    with pytest.raises(DataError, match="--encoding items=utf-16"):
        reader().dataset(ratings, items)
    for encoding in ({"items": "utf-16"}, {"i.csv": "utf-16"}, {"default": "utf-16", "ratings": "utf-8"}):
        assert reader(encoding=encoding).dataset(ratings, items).items.titles.tolist() == ["Café"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("user,item\n", "no rows"),
        ("5\n6\n7\n", "two columns or more"),
        (CLEAN + "Total,40,12.5,9\n", "line 5: looks like a row of totals"),
        ("1,10\n2,10\nuser,item\n", "line 3: looks like a header"),
        ("who,what,rating\n1,2,3\n", "no user or item column among 'who'"),
        ("user,item,Item\n1,2,3\n", "two columns called 'item'"),
        (CLEAN + "\n3,10\n", "line 6: has 2 fields"),
        ("user item\n1 1 10\n2 1 20\n", "line 2: has 3 fields"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 4\n1 2 4\n", "line 1: has 5 fields"),
        (CLEAN + "3,,5,1\n", "line 5: 'item_id' is empty"),
        (CLEAN.replace("4.5", "good"), "line 2: 'good' in column 'rating' is not a number"),
        (CLEAN.replace("4.5", "nan"), "line 2: 'rating' is empty, NaN or infinite for item '10'"),
        (CLEAN.replace("4.5", "inf"), "line 2: 'rating' is empty, NaN or infinite"),
        (CLEAN.replace("4.5", '"1,234"'), "thousands or decimals"),
        ("user,item\n1,1.23457E+18\n2,7\n", "spreadsheet"),
        ("user;item\n1;9,78031E+12\n2;7\n", "spreadsheet"),
    ],
)
def test_bad_ratings_are_named(text, message):
    with pytest.raises(DataError, match=message):
        rows(ratings_in(saved(text)))


def test_a_column_is_parsed_only_when_it_is_needed():
    name = saved(CLEAN.replace(str(DAY), "soon"))
    ratings = ratings_in(name)
    assert ratings.values.tolist() == [4.5, 3, 5]
    (without,) = advice(lambda: ratings.times, "line 2: 'soon' in column 'timestamp' is not a time")
    assert ratings_in(name, columns=without).times is None


def test_unreadable_files_are_named(monkeypatch):
    with pytest.raises(DataError, match="--encoding latin-1"):
        ratings_in(saved("user,item\nä,1\n", encoding="latin-1"))
    with pytest.raises(DataError, match=r"absent\.csv: cannot be read"):
        ratings_in("absent.csv")
    with pytest.raises(DataError, match="line 1: is not a JSON object, or is nested too deep"):
        ratings_in(saved('{"user": ' + "[" * 100_000, "deep.jsonl"))
    with pytest.raises(DataError, match="20,001 columns"):
        ratings_in(saved("user,item" + ",x" * 19_999 + "\n" + "1," * 20_000 + "1\n"))
    monkeypatch.setattr(files, "EXPANSION_FLOOR", 10**6)
    with zipfile.ZipFile("bomb.csv.zip", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("bomb.csv", "1,1\n" * 10**7)
    with pytest.raises(DataError, match="more than its limit"):
        ratings_in("bomb.csv.zip")


@pytest.mark.parametrize(
    "text", ["user,\x1b[2J\n1,2\n", "user,item\n1,2\n\x1b[2J\n", "user,item,rating\n1,2,\x1b[2J\n", "1,2,\x1b,\x07\n"]
)
def test_no_error_carries_a_control_character(text):
    with pytest.raises(DataError) as refusal:
        rows(ratings_in(saved(text, "a\x1bb.csv")))
    assert str(refusal.value).isprintable()
