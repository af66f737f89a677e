import json
import zipfile
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from helpers import long_form, table
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import surprise_cli
from surprise_cli import ConfigError, DataError, score

LINE = (list("abcdef"), np.array([[0.0], [1], [3], [6], [10], [15]]))
ON_A_LINE = {"vectors": LINE, "distance": "euclidean", "limits": "exact"}
FILES = ("--ratings", "ratings.csv", "--lists", "lists.csv")


def only(result):
    return result.users.iloc[0]


@pytest.mark.parametrize("memory", ["2GB", 4000], ids=["matrix", "no matrix"])
@pytest.mark.parametrize("name", oracles.DISTANCES)
def test_scores_match_the_oracle(name, memory):
    rng = np.random.default_rng(0)
    vectors = rng.random((40, 5)) * (rng.random((40, 5)) < 0.8) + np.eye(5)[np.arange(40) % 5]
    known, lists = ({user: rng.choice(40, size, replace=False).tolist() for user in range(8)} for size in (6, 4))
    lists[0], lists[1] = lists[0][:2], [lists[1][0], known[1][0], lists[1][0]]
    given = {"vectors": (np.arange(40), vectors), "distance": name, "memory": memory}
    greedy, tight = (
        score(long_form(known), long_form(lists), limits=limits, **given).users for limits in ("greedy", "tight")
    )
    d = oracles.matrix(name, vectors)
    np.testing.assert_allclose(greedy.surprise, [oracles.surprise(d, known[u], lists[u]) for u in known], rtol=1e-5)
    expected = [oracles.normalised(d, known[u], lists[u]) for u in known]
    np.testing.assert_allclose(greedy.normalised_surprise, expected, atol=1e-5)
    np.testing.assert_allclose(tight.normalised_greedy, expected, atol=1e-5)
    assert (tight.normalised_low <= tight.normalised_surprise).all() and (
        tight.normalised_surprise <= tight.normalised_high
    ).all()


@pytest.mark.parametrize("name", oracles.DISTANCES)
def test_sparse_spaces_give_the_same_tight_scores_without_a_matrix(name, small, small_lists):
    ratings = pd.concat([small[0].assign(user_id=small[0].user_id + 100 * (small[0].item_id % 4)), small[0].head(300)])
    lists = small_lists[small_lists.user_id < 9]
    whole, streamed = (score(ratings, lists, distance=name, memory=memory).users for memory in ("2GB", 40_000))
    pd.testing.assert_frame_equal(whole, streamed, rtol=1e-5)


def test_row_order_id_type_and_threads_change_nothing(small, small_lists, monkeypatch):
    expected = score(small[0], small_lists)
    monkeypatch.setenv("SURPRISE_THREADS", "1")
    found = score(
        small[0].sample(frac=1, random_state=1).astype({"item_id": str}),
        small_lists.sample(frac=1, random_state=2).astype(float),
    )
    pd.testing.assert_frame_equal(found.users, expected.users, check_exact=True)
    pd.testing.assert_frame_equal(found.summary, expected.summary, check_exact=True)


def test_known_and_repeated_items_take_their_place_and_add_nothing():
    result = score(table([(1, "a")]), long_form({1: ["d", "a", "d"]}), **ON_A_LINE)
    assert (only(result).surprise, only(result).list_length, only(result).surprise_min) == (6, 3, 6)
    assert result.left_out["lists"] == {"listed_items_already_known": 1, "listed_items_repeated": 1}


def test_users_who_cannot_be_scored_are_counted_and_never_averaged():
    ratings = table([(1, "a"), (2, "a"), (3, "zz"), *((4, item) for item in LINE[0])])
    result = score(ratings, long_form({1: ["f"], 3: ["b"], 4: ["b"], 9: ["b"]}), **ON_A_LINE)
    assert (result.users.user_id.tolist(), result.mean) == ([1], 1)
    assert result.left_out["ratings"] == {
        "rated_items_outside_catalogue": 1,
        "ratings_outside_catalogue": 1,
        "users_left_with_no_history": 1,
    }
    counts = result.left_out["lists"]
    assert (
        counts["listed_users_without_history"],
        counts["users_without_list"],
        counts["users_with_no_unknown_item"],
    ) == (2, 1, 1)


def test_limits_range_over_the_unknown_items_that_there_are():
    user = only(score(table([(1, item) for item in "abcd"]), long_form({1: ["e", "f", "a"]}), **ON_A_LINE))
    assert (user.surprise, user.surprise_min, user.surprise_max) == (9, 9, 13)


def test_a_rating_of_zero_or_below_is_still_known():
    ratings = table([(1, "a", 0), (1, "f", -3)], "user_id item_id rating")
    assert only(score(ratings, long_form({1: ["b", "e"]}), **ON_A_LINE)).surprise == 1 + 5


def test_items_outside_the_catalogue_are_an_error_unless_dropped():
    given = table([(1, "a")]), long_form({1: ["b", "0", "1"]})
    with pytest.raises(
        DataError, match=r"2 of 3 listed items are outside the catalogue, such as '0', '1'.*--drop-unknown"
    ):
        score(*given, **ON_A_LINE)
    assert score(*given, drop_unknown=True, **ON_A_LINE).left_out["lists"] == {"listed_items_outside_catalogue": 2}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"vectors": LINE}, DataError, "item 'a' is all zeros, for which cosine"),
        ({"vectors": (LINE[0], LINE[1] - 2), "distance": "jaccard"}, DataError, "item 'a', 'b' has a negative value"),
        ({"vectors": (LINE[0], LINE[1] * 1e30), "distance": "euclidean"}, DataError, "Rescale"),
        ({"vectors": (["x"], np.ones((1, 1)))}, DataError, "none of its items is in the ratings"),
        ({"model": "topics"}, DataError, "needs topics"),
        ({"model": "svd", "distance": "jaccard"}, ConfigError, "no negative values"),
        ({"distnace": "cosine"}, ConfigError, "Did you mean 'distance'"),
        ({"metrics": ["recall"]}, ConfigError, "needs held-out ratings"),
    ],
)
def test_unfit_settings_are_named(options, error, message):
    with pytest.raises(error, match=message):
        score(table([(1, "a")]), long_form({1: ["b"]}), **options)


def test_the_explanation_names_the_nearest_item_with_its_title():
    items = table([(item, item.upper()) for item in LINE[0]], "item_id title")
    explained = score(table([(1, "a"), (1, "b")]), long_form({1: ["e", "f"]}), items=items, **ON_A_LINE).explain()
    columns = ["title", "surprise", "nearest_title", "nearest_from", "surprise_alone", "nearest_known_id"]
    assert explained[columns].to_numpy().tolist() == [["E", 9, "B", "history", 9, "b"], ["F", 5, "E", "list", 14, "b"]]


def test_systems_are_compared_by_corrected_paired_tests(small, small_lists):
    systems = {
        "a": small_lists,
        "b": small_lists[small_lists["rank"] > 2],
        "c": small_lists[small_lists.user_id > 20].assign(rank=lambda t: -t["rank"]),
    }
    result = score(small[0], systems)
    scores = result.users.pivot(index="user_id", columns="system", values="normalised_surprise")
    expected = [stats.ttest_rel(scores[x], scores[y], nan_policy="omit").pvalue for x, y in ("ab", "ac", "bc")]
    np.testing.assert_allclose(result.comparisons.p, expected)
    assert result.comparisons.p_holm.min() == pytest.approx(min(3 * min(expected), 1))
    assert tuple(result.summary.loc[0, ["ci_low", "ci_high"]]) == pytest.approx(
        stats.ttest_1samp(scores.a, 0).confidence_interval()
    )
    assert result.summary.system.tolist() == ["a", "b", "c", "popular", "random"]


def test_a_function_can_be_the_distance_even_if_it_changes():
    given = table([(1, "a")]), long_form({1: ["c", "b"]})
    for power in (1, 2):
        result = score(*given, vectors=LINE, distance=lambda a, b, power=power: cdist(a, b, "cityblock") ** power)
        assert only(result).surprise == 3**power + 1


def test_the_stock_of_surprise_is_a_spanning_tree_at_least():
    vectors = np.random.default_rng(5).random((40, 3))
    found = surprise_cli.stock(table([(1, 0)]), vectors=(np.arange(40), vectors), distance="euclidean").iloc[0]
    d = cdist(vectors, vectors)
    assert (found["items"], found.surprise_min, found.min_floor) == pytest.approx(
        (39, *[minimum_spanning_tree(d).sum()] * 2)
    )
    assert oracles.greedy(d, [0], 39, max) - 1e-5 <= found.surprise_max <= found.max_ceiling


def test_the_command_prints_writes_and_gates(cli, files, small, small_lists):
    expected = score(small[0], small_lists, items=small[1])
    text = cli("score", *FILES, "--out", "scores.csv", "--explain", "items.tsv", "--items", "items.csv").stdout
    assert f"{expected.mean:.3f} [" in text and "random (yardstick)" in text and "tight limits" in text
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), expected.users, check_dtype=False)
    assert len(pd.read_csv("items.tsv", sep="\t").nearest_title) == len(small_lists)
    gated = cli("score", *FILES, "--json", "--fail-under", expected.mean + 0.01, status=3)
    assert json.loads(gated.stdout)["mean"] == expected.mean and "Threshold missed" in gated.stderr
    cli("score", *FILES, "--fail-under", expected.mean - 0.01)
    assert "stock of surprise of 5 users" in cli("stock", "--ratings", "ratings.csv", "--users", 5).stdout


def test_the_command_destroys_nothing(cli, files):
    Path("scores.csv").write_text("earlier")
    cli("score", *FILES, "--out", "ratings.csv", status=2)
    cli("score", *FILES, "--out", "scores.csv", "--explain", "ratings.csv/x.csv", status=1)
    cli("score", "--ratings", "ratings.csv", "--lists", "items.csv", "--out", "scores.csv", status=1)
    assert Path("scores.csv").read_text() == "earlier" and not list(Path().glob(".*partial*"))


def test_our_own_lists_score_the_same_by_every_route(cli, files):
    cli("evaluate", "study.yaml")
    own, lists = (
        pd.read_csv("results/study/users/ratings_jaccard_knn.csv"),
        "results/study/lists/ratings_jaccard_knn.csv",
    )
    cli(
        "score",
        "--ratings",
        "ratings.csv",
        "--lists",
        lists,
        *["--model", "ratings", "--items", "items.csv"],
        "--distance",
        "jaccard",
        "--limits",
        "greedy",
        "--out",
        "again.csv",
    )
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), own)
    cli(
        "run",
        "study.yaml",
        "--set",
        "name=outside",
        "--set",
        f"algorithm=[popular, {{name: lists, path: {lists}, title: ours}}]",
    )
    pd.testing.assert_frame_equal(pd.read_csv("results/outside/users/ratings_jaccard_ours.csv"), own)


def test_dropping_unknown_items_moves_no_hit_up_the_list():
    given = {"held_out": table([(1, "b")]), "drop_unknown": True} | ON_A_LINE
    lists = long_form({1: ["x", "c", "b"]})
    assert only(score(table([(1, "a")]), lists, **given)).ndcg == 0.5
    assert only(score(table([(1, "a")]), lists, top_n=2, **given)).recall == 0
    assert only(score(table([(1, "a")]), long_form({1: "bcx"}), top_n=2, **ON_A_LINE)).list_length == 2


def test_a_named_column_that_no_file_has_is_an_error(cli, files):
    assert "Did you mean 'rank'?" in cli("score", *FILES, "--column", "rank=rnak", status=2).stderr
    assert "No file has" in cli("run", "study.yaml", "--set", "dataset.columns={rating: starz}", status=2).stderr
    cli("score", *FILES, "--column", "time=timestamp", "--out", "scores.csv.zip")
    assert zipfile.ZipFile("scores.csv.zip").namelist() == ["scores.csv"]
