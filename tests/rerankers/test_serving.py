"""Single requests, and the saved folder."""

import json
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import contents
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from surprise_cli import ConfigError, DataError, Evaluator, Reranker, RerankMethod, SurpriseError
from surprise_cli.rerankers import METHODS, storage
from surprise_cli.rerankers.item_index import ItemIndex


def requests_of(ratings, lists):
    histories = dict(list(ratings.groupby("user_id")))
    return [(histories[user], own) for user, own in lists.groupby("user_id")]


@pytest.fixture(scope="module")
def reranker(shop):
    return Evaluator(shop.train).reranker(shop.lists, held_out=shop.held, max_loss=0.1)


@pytest.fixture
def request_(shop):
    history, own = requests_of(shop.train, shop.lists.query("user_id == 3"))[0]
    return history.item_id.tolist(), own.item_id.tolist(), own.score.tolist()


@pytest.mark.parametrize("by", METHODS.members)
@pytest.mark.parametrize("space", ["audience", "vectors", "kullback-leibler"])
@pytest.mark.parametrize(
    "how", [{"max_loss": 0.1, "top_n": 10}, {"weight": 0.6, "pool": 25}, {"weight": 1, "top_n": 3}]
)
def test_a_request_gets_what_the_batch_does_before_and_after_saving(shop, by, space, how):
    spaces = {"vectors": {"vectors": shop.vectors}, "kullback-leibler": {"model": "ratings", "distance": space}}
    evaluator = Evaluator(shop.train, items=shop.items, **spaces.get(space, {}))
    lists = shop.lists[shop.lists.user_id <= 60]
    options = how | {"by": by, "held_out": shop.held if "max_loss" in how else None}
    batch = evaluator.rerank(lists, **options).lists.groupby("user_id").item_id.agg(list).tolist()
    fitted = evaluator.reranker(lists, **options)
    fitted.save("saved")
    for served in (fitted, Reranker.load("saved")):
        found = [
            served.one(history.item_id, own.item_id, own.score, how.get("top_n"), times=history.timestamp)
            for history, own in requests_of(shop.train, lists)[:20]
        ]
        assert found == batch[:20]


def test_without_scores_a_request_gets_what_a_list_without_them_does(shop):
    lists = shop.lists.assign(score=shop.lists.score.where(shop.lists.user_id > 10))
    result = Evaluator(shop.train).rerank(lists, held_out=shop.held, max_loss=0.1, top_n=10)
    found = [result.reranker.one(known.item_id, own.item_id) for known, own in requests_of(shop.train, lists)[:10]]
    assert np.concatenate(found).tolist() == result.lists.item_id[:100].tolist()
    assert result.left_out["lists_whose_scores_are_missing_or_all_equal"] == 10


def test_threads_get_what_one_thread_does(shop, reranker):
    requests = [
        (known.item_id.values, own.item_id.values, own.score.values)
        for known, own in requests_of(shop.train, shop.lists)
    ]
    expected = [reranker.one(*request) for request in requests]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda request: reranker.one(*request), requests * 3)) == expected * 3


def test_the_form_of_a_request_does_not_matter_and_it_is_left_as_it_was(reranker, request_):
    history, items, scores = request_
    expected = reranker.one(history, items, scores)
    assert expected != items[:10]
    arrays = [np.array(each[::-1]) for each in request_]
    assert reranker.one(*arrays) == expected
    assert [each.tolist()[::-1] for each in arrays] == list(request_)
    assert reranker.one(set(history), tuple(items), iter(scores), np.int64(10)) == expected
    assert reranker.one([*history, *history, "new", None, 2**70], np.array(items, np.uint16), scores) == expected
    assert reranker.one(np.array(history, float), list(map(str, items)), scores) == list(map(str, expected))


def test_text_ids_are_served_and_007_is_not_7():
    ratings = {"ann": ["007"], "bob": ["007", "near"], "cat": ["7", "far"]}
    Evaluator(ratings).reranker({"ann": ["near", "far"]}, weight=1).save("saved")
    served = Reranker.load("saved")
    assert served.one(["007"], np.array(["near", "far"])) == ["far", "near"]
    assert served.one([7], ["far", "near"]) == ["near", "far"]


@given(st.lists(st.text("a1 \0é😀", max_size=3)), st.lists(st.text("a1 \0é😀", max_size=3) | st.integers(0, 12)))
def test_text_ids_are_found_where_a_dict_finds_them(texts, asked):
    labels = list(dict.fromkeys(["x", *(text.strip() for text in texts)]))
    places = {label: place for place, label in enumerate(labels)}
    for ids in (asked, labels):
        assert ItemIndex(labels).find(ids).tolist() == [places.get(str(each).strip(), -1) for each in ids]


def test_ranks_that_contradict_the_scores_stay_the_base_order(shop, request_):
    result = Evaluator(shop.train).rerank(shop.lists.assign(score=-shop.lists.score), top_n=10)
    history, items, scores = request_
    assert result.reranker.one(history, items, -np.array(scores)) == result.lists.query("user_id == 3").item_id.tolist()


def test_new_users_keep_their_list_and_new_items_their_place(reranker, request_):
    history, items, scores = request_
    assert reranker.one([], items, scores) == reranker.one([-5], items, scores) == items[:10]
    assert reranker.one(history, [], []) == []
    assert reranker.one(history, ["x", "y"], [2, 1]) == ["x", "y"]
    assert reranker.one(history, items[:1], scores[:1]) == items[:1]
    usual = reranker.one(history, items, scores)
    found = reranker.one(history, [items[0], "x", *items[1:], "y"], [scores[0], *scores, -9])
    assert found == [usual[0], "x", *usual[1:9]]


@pytest.mark.parametrize(
    ("arguments", "error", "fault"),
    [
        (([1], [2, 3], [1.0]), DataError, "one for each of the 2 candidates"),
        (([1], [2, 3], ["a", "b"]), DataError, "scores: expected a list of numbers"),
        ((1, [2, 3]), DataError, "history: expected a list"),
        (("abc", [2, 3]), DataError, "history: expected a list"),
        (([1], np.ones((2, 2))), DataError, "one user's ids"),
        (([1], [2, 3], None, 0), ConfigError, "top_n"),
        (([1], [2, 3], None, 2.5), ConfigError, "top_n"),
    ],
)
def test_a_bad_request_is_named(reranker, arguments, error, fault):
    with pytest.raises(error, match=fault):
        reranker.one(*arguments)


@pytest.mark.parametrize("by", ["surprise", "mmr"])
def test_a_request_allocates_nothing_the_size_of_the_catalogue(by):
    size = 100_000
    ratings = pd.DataFrame({"user_id": np.arange(size) // 5, "item_id": np.arange(size)})
    served = Evaluator(ratings).reranker({0: [10, 11, 20]}, by=by, weight=0.9, top_n=2)
    assert served.one([0], [10, 11, 20], top_n=2) == [10, 20]
    tracemalloc.start()
    served.one([0], [10, 11, 20])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size


def test_only_a_folder_that_holds_histories_says_so(shop, reranker, caplog, monkeypatch):
    monkeypatch.setattr("surprise_cli.rerankers.serving.log.handlers", [caplog.handler])
    monkeypatch.setattr("surprise_cli.rerankers.serving.log.propagate", False)
    reranker.save("surprise")
    assert not caplog.records
    users = shop.train.user_id.nunique()
    assert all(users not in np.load(path).shape for path in Path("surprise").glob("*.npy"))
    Evaluator(shop.train).reranker(shop.lists, by="mmr").save("mmr")
    assert "every user's history" in caplog.text


def test_any_change_to_a_saved_folder_is_refused(reranker):
    reranker.save("saved")
    for path in sorted(Path("saved").iterdir()):
        whole = path.read_bytes()
        assert path.suffix in (".json", ".npy")
        for damaged in (whole[: len(whole) // 2], whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]):
            path.write_bytes(damaged)
            with pytest.raises(DataError, match="is damaged"):
                Reranker.load("saved")
        path.unlink()
        with pytest.raises(DataError, match=path.name):
            Reranker.load("saved")
        path.write_bytes(whole)
    assert Reranker.load("saved").weight == reranker.weight


def test_a_newer_format_and_a_missing_folder_are_named(reranker):
    reranker.save("saved")
    manifest = Path("saved", storage.MANIFEST)
    assert json.loads(manifest.read_text())["format"] == 1
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 2}))
    with pytest.raises(DataError, match="format 2 by a newer"):
        Reranker.load("saved")
    with pytest.raises(DataError, match="nowhere is not a saved re-ranker"):
        Reranker.load("nowhere")


def test_saving_replaces_only_what_it_made(shop, reranker):
    Evaluator(shop.train).reranker(shop.lists, by="mmr").save("saved")
    reranker.save("saved")
    assert Reranker.load("saved").method.name == "surprise"
    Path("saved/notes.txt").write_text("mine")
    Path("theirs").mkdir()
    Path("theirs/settings.json").write_text("{}")
    before = contents(".")
    for place in ("saved", "theirs", "saved/notes.txt", "."):
        with pytest.raises(ConfigError, match="new folder"):
            reranker.save(place)
    assert contents(".") == before


@pytest.mark.parametrize("step", ["writing", "swapping"])
def test_a_failed_save_leaves_the_last_one(reranker, monkeypatch, step):
    reranker.save("saved")
    before = contents(".")
    rename = Path.rename

    def fail(path, *more, **_):
        if path.name in ("saved", "previous"):
            return rename(path, *more)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(*((np, "save") if step == "writing" else (Path, "rename")), fail)
    with pytest.raises(SurpriseError, match="No space left"):
        reranker.save("saved")
    assert contents(".") == before
    assert os.listdir() == ["saved"]


class Obscure(RerankMethod):
    name = "obscure"

    power: float = 1

    def prepare(self, training):
        return {"fame": training.ratings.popularity**self.power}

    def order(self, candidates, weight, length):
        return np.argsort(candidates.state["fame"][candidates.items], kind="stable")


def test_a_plug_in_is_loaded_only_if_the_caller_hands_it_over(shop, request_):
    fitted = Evaluator(shop.train).reranker(shop.lists, by=Obscure(power=2))
    fitted.save("saved")
    with pytest.raises(ConfigError, match=r"plug_ins=\[Obscure\]"):
        Reranker.load("saved")
    loaded = Reranker.load("saved", plug_ins=[Obscure])
    assert loaded.method.power == 2
    assert loaded.one(*request_) == fitted.one(*request_) != request_[1][:10]


def test_a_function_as_the_distance_serves_but_cannot_be_saved(shop, request_):
    own = Evaluator(shop.train, vectors=shop.vectors, distance=cdist).reranker(shop.lists, weight=0.5)
    built_in = Evaluator(shop.train, vectors=shop.vectors, distance="euclidean").reranker(shop.lists, weight=0.5)
    assert own.one(*request_) == built_in.one(*request_)
    with pytest.raises(ConfigError, match="subclass of `Distance`"):
        own.save("saved")


def test_the_command_saves_what_made_its_lists_and_refuses_before_any_work(cli, files, small, small_lists):
    given = "rerank --ratings ratings.csv --lists lists.csv --weight 0.9 --top-n 3".split()
    cli(*given, "--out", "new.csv", "--save", "saved")
    served = Reranker.load("saved")
    found = [served.one(known.item_id, own.item_id, top_n=3) for known, own in requests_of(small[0], small_lists)]
    assert np.concatenate(found).tolist() == pd.read_csv("new.csv").item_id.tolist()
    assert "would destroy" in cli(*given, "--out", "other.csv", "--save", ".", status=2).stderr
    assert "re-ranker alone" in cli(*given, "--out", "saved/other.csv", "--save", "saved", status=2).stderr
    assert not Path("other.csv").exists()
