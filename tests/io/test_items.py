"""Items, their topics and their vectors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reading import DAY, advice, reader, saved, topics_of

from surprise_cli import DataError
from surprise_cli.io.inputs.items import read_items
from surprise_cli.io.inputs.lists import read_lists
from surprise_cli.io.inputs.vectors import read_vectors

MATRIX = np.array([[0.5, -1], [2, 0.25]])
HISTORY = {"ann": ["a", "b"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("movies.dat", '1::"Up", Again: A Tale::Drama|War\n2::Two (1999)::\n'),
        ("movies.csv", 'movieId,title,genres\n1,"Up, Again",Drama|War\n2,Two,(no genres listed)\n'),
        ("tags.csv", "userId,movieId,tag\n5,1,drama\n6,1,\uff37AR\n7,1,war\n7,2,\n"),
        ("items.csv", "id,categories\n1,\"['Drama', 'War']\"\n2,[]\n"),
        ("items.csv", 'id,categories\n1,"{Drama,War}"\n2,{}\n'),
        ("items.csv", "asin,genres\n1,Drama|War\n2,\n"),
        ("tmdb.csv", "id,genres\n1,\"[{'id': 18, 'name': 'Drama'}, {'id': 7, 'name': 'War'}]\"\n2,[]\n"),
        ("goodreads.json", '{"book_id": "1", "genres": {"drama": 12, "war": 3}}\n{"book_id": "2", "genres": {}}\n'),
        ("by-item.json", '{"1": ["Drama", "War"], "2": []}'),
        ("by-item.json", '{"1": {"title": "Up", "tags": ["Drama", "War"]}, "2": {"title": "Two"}}'),
        ("ml.item", "item_id:token\tclass:token_seq\n1\tDrama War\n2\t\n"),
        ("u.item", "1|Up|01-Jan-1995||url|" + "|".join("0000000010000000010") + "\n2|Two|||url|1" + "|0" * 18),
    ],
)
def test_topics_in_every_form(name, text):
    assert topics_of(read_items(saved(text, name))) == {"1": {"drama", "war"}, "2": set()}


AMAZON_PATHS = [["Books", "Children's Books"], ["Kindle Store", "Kindle eBooks", "Food, Wine &amp; Beer"]]
AMAZON_STEPS = ["Kindle Store", "Kindle eBooks", "Children&#39;s Books", "Food, Wine & Beer", "</span>"]
AMAZON_SET = """'Kindle eBooks', "Children's Books", 'Books', 'Food, Wine &amp; Beer', 'Kindle Store'"""
RECBOLE = pd.DataFrame({"item_id:token": [1, 2], "categories:token_seq": [AMAZON_SET, "'Books'"]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2014.json", repr({"asin": "1", "categories": AMAZON_PATHS}) + "\n{'asin': '2', 'categories': [['Books']]}"),
        ("2018.json", json.dumps({"asin": "1", "category": AMAZON_STEPS, "rank": "x"}) + '\n{"asin": "2", "rank": []}'),
        ("2023.jsonl", json.dumps({"parent_asin": "1", "categories": AMAZON_STEPS}) + '\n{"parent_asin": "2"}'),
        ("unquoted.item", f"item_id:token\tcategories:token_seq\n1\t{AMAZON_SET}\n2\t'Books'\n"),
        ("quoted.item", RECBOLE.to_csv(sep="\t", index=False)),
    ],
)
def test_amazons_categories_lose_their_roots_quotes_and_entities(name, text):
    assert topics_of(read_items(saved(text, name))) == {"1": {"children's books", "food, wine & beer"}, "2": set()}


def test_an_entity_is_not_split_at_its_semicolon():
    assert topics_of(read_items(saved("item,genres\n1,R&amp;B\n2,R&B\n"))) == {"1": {"r&b"}, "2": {"r&b"}}


def test_metadata_is_never_evaluated():
    with pytest.raises(DataError, match="line 1"):
        read_items(saved("{'asin': open('made', 'w')}", "meta.json"))
    assert not Path("made").exists()


def test_arrivals_are_parsed_only_when_needed():
    assert read_items(saved("item,added\n1,2024-01-31\n1,2024-03-01\n")).arrivals.tolist() == [DAY]
    assert read_items(saved("item,released\n1,1971\n")).arrivals.tolist() == [365 * 86_400]
    items = read_items(saved("item,title,released\n1,Up,Spring 1999\n"))
    assert items.over(items.ids).titles.tolist() == ["Up"]
    with pytest.raises(DataError, match="line 2: 'Spring 1999'"):
        assert items.arrivals


@pytest.mark.parametrize(
    "header", ["isbn,book_id", "item_id,id", "book_id,id", "serial,shelf_mark", ",item_id", "item_id,catalogue_no"]
)
def test_the_key_is_the_column_that_matches_the_ratings(header):
    items = reader().dataset({"ann": [1, 2]}, saved(f"{header},title\n901,1,Up\n902,2,Down\n")).items
    assert items.ids.labels.to_pylist() == ["1", "2"]


def test_row_numbers_that_match_by_chance_do_not_displace_the_key():
    rows = "".join(f"{number},{item},t{item}\n" for number, item in enumerate([3, 2, 9, 1]))
    history = {"ann": [0, 1, 2, 3]}
    for rival in ("", "position"):
        items = reader().dataset(history, saved(f"{rival},item_id,title\n{rows}")).items
        assert items.titles.tolist() == ["t1", "t2", "t3", "t9"]
    name = saved(f"id,item_id,title\n{rows}")
    by_item_id, by_id = advice(lambda: reader().dataset(history, name), "both 'item_id' and 'id'")
    assert reader(columns=by_item_id).dataset(history, name).items.titles[0] == "t1"
    assert reader(columns=by_id).dataset(history, name).items.titles[0] == "t3"


@pytest.mark.parametrize(
    ("read", "others"),
    [(read_vectors, {"x": [0.5, 0.25]}), (read_lists, {0: [7, 8]}), (read_items, {"title": ["a", "b"]})],
)
def test_an_index_never_stands_in_for_ids_that_have_an_unusual_name(read, others):
    with pytest.raises(DataError, match="column among '', 'pid'"):
        read(pd.DataFrame({"pid": [1, 2]} | others))


@pytest.mark.parametrize("role", ["items", "descriptions", "vectors"])
def test_a_file_that_matches_no_rating_shows_ids_from_both_sides(role):
    with pytest.raises(DataError, match=r"such as 'x', 'y', and the ratings such as 'a', 'b'"):
        reader().dataset(HISTORY, **{role: saved("item,text,f\nx,some words,1\ny,more words,2\n")})


def test_items_may_be_unrated_if_they_have_vectors():
    dataset = reader().dataset(HISTORY, saved("item,added\nc,2024-01-31\n"), vectors=(list("abc"), np.eye(3)))
    assert dataset.items.arrivals.tolist() == [DAY]


def vectors_in(source, ids=None, **dialect):
    vectors = reader(**dialect).dataset(HISTORY, vectors=source, vector_ids=ids).vectors
    assert vectors.ids.labels.to_pylist() == ["a", "b"]
    return sp.csr_array(vectors.matrix).toarray().tolist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("table.csv", "item_id,x,note,y\nb,2,,.25\na,.5,new in 2024,-1\n"),
        ("table.csv", "item_id,item_idx,x0,x1\na,0,.5,-1\nb,1,2,.25\n"),
        ("table.csv", "item,0,1,\na,.5,-1,\nb,2,.25,\n"),
        ("table.csv", "x1,x0,item\n-1,.5,a\n.25,2,b\n"),
        ("table.csv", "code,0,1\na,.5,-1\nb,2,.25\n"),
        ("table.csv", "item_id;x0;x1;\na;0,5;-1;\nb;2;0,25;\n"),
        ("table.csv", ",0,1\na,.5,-1\nb,2,.25\n"),
        ("table.csv", "item,emb\na,[ 0.5  -1.  ]\nb,[2.   0.25]\n"),
        ("word2vec.txt", "2 2\na 0.5 -1 \nb 2 0.25 \n"),
        ("recbole.itememb", "iid:token\titem_emb:float_seq\na\t0.5 -1\nb\t2 0.25\n"),
        ("long.csv", "item,tag,weight\nb,y,.25\na,x,.5\na,y,-1\nb,x,2\n"),
        ("long.csv", "item,strength,axis\nb,.25,2\na,.5,1\na,-1,2\nb,2,1\n"),
        ("long.tsv", "b\t2\t.25\na\t1\t.5\na\t2\t-1\nb\t1\t2\n"),
        ("v.jsonl", '{"id": "a", "embedding": [0.5, -1]}\n{"id": "b", "embedding": [2, 0.25]}\n'),
        ("v.json", '{"a": [0.5, -1], "b": [2, 0.25]}'),
    ],
)
def test_vectors_in_text(name, text):
    assert vectors_in(saved(text, name)) == MATRIX.tolist()


def test_vectors_in_arrays_and_frames():
    np.save("plain.npy", MATRIX[::-1])
    saved("b\na\n", "plain.ids.txt")
    np.savez("both.npz", item_ids=["a", "b"], factors=MATRIX)
    sp.save_npz("sparse.npz", sp.csr_array(MATRIX))
    saved("item_id\na\nb\n", "sparse_ids.txt")
    pd.DataFrame({"id": ["a", "b"], "features": list(MATRIX)}).to_parquet("nested.parquet")
    in_memory = [(["a", "b"], MATRIX), pd.DataFrame(MATRIX, index=["a", "b"]), dict(zip("ab", MATRIX, strict=True))]
    for source in ("plain.npy", "both.npz", "sparse.npz", "nested.parquet", *in_memory):
        assert vectors_in(source) == MATRIX.tolist()


def test_a_text_matrix_takes_its_ids_from_another_file():
    np.savetxt("matrix.txt", MATRIX[::-1])
    assert vectors_in("matrix.txt", saved("b\na\n", "names.txt")) == MATRIX.tolist()
    with pytest.raises(DataError, match="its own column of ids"):
        vectors_in(saved("item,x\na,1\nb,2\n"), "names.txt")


def test_a_number_beside_the_dimensions_is_not_taken_for_one():
    name = saved("item,year,e0,e1\na,1999,.5,-1\nb,2004,2,.25\n")
    without, with_it = advice(lambda: vectors_in(name), "'year' may or may not be part")
    assert vectors_in(name, columns=without) == MATRIX.tolist()
    assert vectors_in(name, columns=with_it)[0] == [1999, 0.5, -1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((["a", "b"], np.array([[1, 2], [np.nan, 1]])), "item 'b' has an empty, NaN or infinite"),
        ((["a", "a"], np.eye(2)), "more than one vector for item 'a'"),
        ((["a"], np.eye(2)), "2 vectors but 1 ids"),
        (np.eye(2), "needs its ids"),
        ((["a", "b"], [[1, 2], [1]]), "same length"),
        (pd.DataFrame({"item": list("aabb"), "dim": [1, 1, 1, 2], "value": 0.5}), "row 2: an earlier row"),
        (pd.DataFrame({"item": list("aabb"), "x": 0.25, "y": 0.5}), "several rows for an item"),
    ],
)
def test_bad_vectors_are_named(source, message):
    with pytest.raises(DataError, match=message):
        read_vectors(source)
