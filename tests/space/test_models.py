import sys
from pathlib import Path

import helpers
import numpy as np
import pytest
from helpers import long_form, table

import surprise_cli
from surprise_cli.data import text
from surprise_cli.data.catalogue import choose_catalogue
from surprise_cli.space.models import Doc2Vec, Svd, Terms


def test_terms_are_folded_stemmed_and_weighted():
    counts = text.term_counts(["The DOGS are running; a dog runs!", "Cats run"])
    assert counts.toarray().tolist() == [[2, 2, 0], [0, 1, 1]]
    np.testing.assert_allclose(Terms().weighted(counts).toarray(), np.log(2) * np.array([[2, 0, 0], [0, 0, 1]]))
    assert text.words_and_stops("The Dogs ran. Why?") == ["the", "dogs", "ran", ".", "why", "?"]


def test_each_rejection_has_its_reason():
    descriptions = {
        1: "Jean de la Fontaine writes fables about clever animals in Los Angeles.",
        2: "It is all about the two of them.",
        3: "Una ragazza di Roma scopre che il suo vicino non dorme mai nella sua casa.",
        4: "Молодой врач уезжает работать в далёкую северную деревню.",
        6: "A lonely robot tends gardens long after humans left.",
    }
    sources = {
        "ratings": table([(1, item) for item in range(1, 6)]),
        "descriptions": table(descriptions.items(), "item_id description"),
    }
    read = helpers.Reader().dataset(**sources)
    kept, rejected = choose_catalogue(read, Terms.needs)
    assert kept.catalogue.labels.to_pylist() == ["1"]
    assert rejected.reason.tolist() == [
        "fewer than 5 tokens",
        "not in English",
        "not in English",
        "no description",
        "no rating",
    ]
    assert choose_catalogue(read, Svd.needs)[1].empty


@pytest.mark.parametrize("rank", [5, 40])
def test_svd_is_the_unscaled_right_singular_vectors(small, rank):
    dataset = helpers.dataset(small[0])
    expected, found = (np.linalg.svd(dataset.ratings.matrix().toarray())[2][:rank].T, Svd(rank=rank).vectors(dataset))
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-6)


@pytest.mark.parametrize(
    "job", ["run study.yaml --set model=[terms,doc2vec]", "score --ratings ratings.csv --lists lists.csv --model D"]
)
def test_without_gensim_doc2vec_fails_before_any_work_and_names_the_remedy(job, cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    (line,) = cli(*job.split(), status=1).stderr.splitlines()
    assert line.endswith("-m surprise_cli install gensim")
    assert not Path("results").exists() and not Path("data").exists()


def test_with_no_compiler_gensim_is_not_attempted(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    assert "needs a C++ compiler" in cli("install", "gensim", status=4).stderr


@pytest.mark.usefixtures("gensim")
def test_doc2vec_repeats_exactly_and_brings_a_genre_together(small):
    dataset = helpers.dataset(small[0], items=small[1])
    first, second = (Doc2Vec(dimensions=16).vectors(dataset) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    alike, genre = np.corrcoef(first), np.array([title.split()[1] for title in dataset.items.titles])
    assert (
        alike[(genre[:, None] == genre) & ~np.eye(len(genre), dtype=bool)].mean()
        > alike[genre[:, None] != genre].mean() + 0.1
    )


def test_topics_place_items_by_their_genres():
    items = table([(1, "war|drama"), (2, "drama"), (3, "comedy"), (4, "")], "item_id genres")
    result = surprise_cli.score(
        table([(1, 1), (1, 4)]), long_form({1: [2, 3]}), items=items, model="topics", distance="jaccard"
    )
    assert result.explain().surprise.tolist() == [0.5, 1]
    assert result.left_out["ratings"]["ratings_outside_catalogue"] == 1


@pytest.mark.slow
@pytest.mark.network
def test_the_real_sentence_encoder_finds_a_paraphrase_unsurprising():
    pytest.importorskip("sentence_transformers")
    texts = [
        "Astronauts are stranded on Mars.",
        "A space crew is marooned on the red planet.",
        "Two bakers fall in love in Paris.",
    ]
    descriptions = table(enumerate([*texts, texts[0]]), "item_id description")
    result = surprise_cli.score(table([(1, 0)]), long_form({1: [1, 2, 3]}), descriptions=descriptions, model="sentence")
    paraphrase, other, same = result.explain().surprise_alone
    assert same == 0 < paraphrase < other - 0.1
