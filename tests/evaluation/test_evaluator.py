import gc
import inspect
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import long_form, table

import surprise_cli
from surprise_cli import ConfigError, DataError, Evaluator, score
from surprise_cli.core.memo import Memo
from surprise_cli.evaluation import limits


@pytest.fixture
def searched(monkeypatch):
    """The number of cases in each search for limits."""
    sizes, real = [], limits.find_limits

    def counting(space, known, *rest):
        sizes.append(len(known))
        return real(space, known, *rest)

    monkeypatch.setattr(limits, "find_limits", counting)
    return sizes


def test_limits_are_found_once_for_each_user_and_length(small, small_lists, searched):
    other = small_lists.assign(rank=-small_lists["rank"])
    evaluator = Evaluator(small[0])
    evaluator.score(small_lists[small_lists.user_id <= 40])
    second = evaluator.score(other)
    evaluator.score(small_lists, held_out=table([(1, small_lists.item_id[0])]))
    evaluator.stock(length=5)
    assert searched == [40, 20]
    pd.testing.assert_frame_equal(second.users, score(small[0], other).users, check_exact=True)
    evaluator.score(other, top_n=2)
    assert searched[-1] == 60


def test_a_memo_drops_the_least_recently_used_beyond_its_capacity():
    memo, built = Memo(100), []
    for key in "abacab":
        memo.get(key, lambda key=key: built.append(key), 40)
    assert built == list("abcb") and memo.size == 80


def test_memory_stays_within_the_budget_and_goes_with_the_evaluator():
    rng = np.random.default_rng(0)
    vectors = np.arange(1500), rng.random((1500, 4))
    ratings, lists = (long_form({user: rng.choice(1500, 5, replace=False) for user in range(20)}) for _ in range(2))
    score(ratings, lists, vectors=vectors, limits="greedy")  # Whatever is imported or compiled stays.
    tracemalloc.start()
    evaluator = Evaluator(ratings, vectors=vectors, limits="greedy", memory="20MB")
    for distance in ("euclidean", "cosine", "jaccard"):
        evaluator.score(lists, metrics=["zhang"])
        score(ratings, lists, vectors=vectors, limits="greedy", memory="20MB", distance=distance)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    del evaluator
    gc.collect()
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 4 * 1500**2 < held < 20e6 and left < 1e6


@pytest.mark.parametrize("settings", [{}, {"relevant_from": 4, "min_ratings": 25}])
def test_score_and_a_config_agree_when_held_out_rows_are_also_in_the_ratings(cli, files, small, settings):
    held = small[0].sample(frac=0.2, random_state=0)
    held.to_csv("held.csv", index=False)
    Evaluator(small[0].drop(held.index)).recommend("ease").to_csv("ease.csv", index=False)
    Path("mine.yaml").write_text(
        f"dataset: {{ratings: ratings.csv, min_ratings: {settings.get('min_ratings', 1)}}}\n"
        f"split: {{name: file, path: held.csv, relevant_from: {settings.get('relevant_from', 'null')}}}\n"
        "algorithm: {name: lists, path: ease.csv}\nmetrics: [recall, ndcg]\n"
    )
    cli("evaluate", "mine.yaml")
    options = [part for key, value in settings.items() for part in (f"--{key.replace('_', '-')}", value)]
    cli(
        "score",
        "--ratings",
        "ratings.csv",
        "--lists",
        "ease.csv",
        "--held-out",
        "held.csv",
        "--out",
        "own.csv",
        *options,
    )
    own = pd.read_csv("own.csv")
    pd.testing.assert_frame_equal(pd.read_csv("results/mine/users/audience_cosine_ease.csv"), own)
    assert own.recall.mean() > 0.2 and (len(own) < 60) == bool(settings)
    if not settings:
        pd.testing.assert_frame_equal(
            score(small[0].drop(held.index), "ease.csv", held_out=held).users, own, check_dtype=False
        )


def test_a_purchase_that_is_repeated_later_stays_known_as_it_was():
    columns = "user_id item_id rating timestamp"
    later = [(1, "a", 5, 50), (1, "c", 4, 60)]
    whole = table([(1, "a", 1, 10), (1, "b", 2, 20), (2, "c", 3, 30), *later], columns)
    ratings = Evaluator(whole, held_out=table(later, columns)).context.ratings
    assert (ratings.items.names(ratings.known[0]), ratings.values[:2].tolist()) == (["a", "b"], [1, 2])
    untimed = Evaluator(whole, held_out=table(later, columns).drop(columns="timestamp")).context.ratings
    assert untimed.items.names(untimed.known[0]) == ["b"]
    with pytest.raises(DataError, match="Every rating is also held out"):
        Evaluator(whole, held_out=whole)


def test_times_and_values_that_a_job_does_not_need_cannot_stop_it(small, small_lists):
    evaluator = Evaluator(small[0].assign(rating="good", timestamp="soon"))
    assert evaluator.score(small_lists).mean == score(small[0], small_lists).mean
    with pytest.raises(DataError, match="'soon'"):
        evaluator.drift(small_lists.assign(timestamp=small_lists.user_id))


def test_a_sample_is_seeded_and_leaves_depth_and_coverage_as_they_were(small, small_lists):
    evaluator = Evaluator(small[0])
    whole, some = (evaluator.score(small_lists, users=users, metrics=["coverage"]) for users in ("all", 20))
    assert len(some.users) == len(some.users.merge(whole.users)) == 20
    assert some.summary.coverage[0] == whole.summary.coverage[0]
    assert len(evaluator.score(small_lists, users="auto").users) == 53


@pytest.mark.parametrize("name", ["score", "evaluate", "drift", "rerank", "stock"])
def test_each_function_shows_and_explains_its_options(name):
    function = getattr(surprise_cli, name)
    options = inspect.signature(function).parameters
    assert options["distance"].default == "cosine" and "options" not in options
    assert [option for option in options if f"\n    {option}: " not in function.__doc__] == []


def test_a_misspelt_option_is_a_config_error(small, small_lists):
    with pytest.raises(ConfigError, match="Did you mean 'memory'"):
        Evaluator(small[0], memroy=1)
    with pytest.raises(ConfigError, match="Did you mean 'top_n'"):
        Evaluator(small[0]).score(small_lists, topn=1)
