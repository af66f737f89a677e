"""Each metric, user by user, against ranx and RecTools; and against its definition where neither has it."""

import math
import os
import subprocess
import sys
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, long_form, table
from scipy.spatial.distance import cdist

import surprise_cli

ACCURACY = ["precision", "recall", "hit-rate", "mrr", "map", "ndcg"]
ITEMS = list(range(100, 160))
K = 10
RECORDED = ROOT / "tests/peers/rectools"
# The awkward users. Each of the rest has a random history, list and test part.
NOTHING_HELD_OUT, NO_LIST, ONE_ITEM, ALL_HITS, HELD_OUT_ELSEWHERE, LISTS_KNOWN, LISTS_UNRATED = range(1, 8)


@pytest.fixture(scope="module")
def case():
    """Histories, held-out items and lists, by user. Nobody has rated the last five items."""
    rng = np.random.default_rng(0)
    rated = ITEMS[:-5]
    chances = 1 / np.arange(3, len(rated) + 3)
    train, test, lists = {}, {}, {}
    for user in range(1, 151):
        train[user] = rng.choice(rated, rng.integers(1, 25), replace=False, p=chances / chances.sum()).tolist()
        unknown = [item for item in ITEMS[:-2] if item not in train[user]]
        test[user] = rng.choice(unknown, rng.integers(1, 2 * K), replace=False).tolist()
        lists[user] = rng.choice(unknown, rng.choice([2, 5, K, K]), replace=False).tolist()
    del test[NOTHING_HELD_OUT], lists[NO_LIST]
    lists[ONE_ITEM] = test[ONE_ITEM][:1]
    test[ALL_HITS] = lists[ALL_HITS]
    test[HELD_OUT_ELSEWHERE] = [999, lists[HELD_OUT_ELSEWHERE][1]]
    lists[LISTS_KNOWN] = [train[LISTS_KNOWN][0], test[LISTS_KNOWN][0]]
    lists[LISTS_UNRATED] = ITEMS[-5:-2]
    return train, test, lists


@pytest.fixture(scope="module")
def flags():
    """For each item, six attributes. The first item has none."""
    drawn = np.random.default_rng(1).random((len(ITEMS), 6)) < 0.4
    drawn[0] = False
    return drawn


@pytest.fixture(scope="module")
def folder(case, flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    train, test, lists = map(long_form, case)
    train.drop(columns="rank").to_csv(folder / "train.csv", index=False)
    test.drop(columns="rank").to_csv(folder / "test.csv", index=False)
    lists.to_csv(folder / "lists.csv", index=False)
    vectors = pd.DataFrame(flags.astype(int), index=ITEMS).add_prefix("v")
    vectors.to_csv(folder / "vectors.csv", index_label="item_id")
    return folder


@pytest.fixture(scope="module")
def ours(folder, flags):
    """From a metric to its value for each user."""
    genres = ["|".join(f"g{n}" for n in np.flatnonzero(row)) for row in flags]
    evaluator = surprise_cli.Evaluator(
        folder / "train.csv",
        held_out=folder / "test.csv",
        vectors=folder / "vectors.csv",
        items=table(zip(ITEMS, genres, strict=True), "item_id genres"),
        distance=lambda items, known: cdist(items, known, "cityblock"),  # Hamming's, on flags.
    )
    return lambda metric: evaluator.evaluate(folder / "lists.csv", [metric]).set_index("user_id").iloc[:, 0]


@pytest.fixture(scope="module")
def rectools(folder):
    """As recorded, from these very tables."""
    for name in ("train", "test", "lists", "vectors"):
        assert (folder / f"{name}.csv").read_text() == (RECORDED / f"{name}.csv").read_text(), "record them again"
    return pd.read_csv(RECORDED / "metrics.csv", index_col="user_id")


@pytest.fixture(scope="module")
def ranx(folder):
    """In a process of its own, as ranx changes Numba's settings and takes a minute to compile."""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(folder)}
    command = [sys.executable, ROOT / "tests/peers/ranx_values.py"]
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=300)
    return pd.read_csv(folder / "ranx.csv", index_col="user_id")


def assert_equal_by_user(found, expected):
    expected = pd.Series(expected).dropna().sort_index()
    found = found.dropna()
    assert found.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("peer", ["ranx", "rectools"])
@pytest.mark.parametrize("name", ACCURACY)
def test_accuracy(ours, name, peer, request):
    theirs = request.getfixturevalue(peer)[name]
    assert theirs[NO_LIST] == 0  # We leave this user out, and count them.
    assert_equal_by_user(ours(name), theirs.drop(NO_LIST))


@pytest.mark.parametrize("name", ["novelty", "average-popularity", "coverage"])
def test_popularity_and_coverage(ours, rectools, name):
    assert_equal_by_user(ours(name), rectools[name].drop(NO_LIST))


def test_diversity(ours, rectools):
    assert rectools.diversity[ONE_ITEM] == 0  # We give a list with no pair no score.
    assert_equal_by_user(ours("diversity"), rectools.diversity.drop([NO_LIST, ONE_ITEM]))


def test_the_serendipity_of_rectools_is_as_the_manual_says(case, rectools):
    train, test, lists = case
    raters = Counter(item for items in train.values() for item in items)
    counts = sorted(set(raters.values()), reverse=True)

    def chance(rank):
        return (len(ITEMS) + 1 - rank) / len(ITEMS)

    def gain(user, rank, item):
        primitive = chance(counts.index(raters[item]) + 1) if raters[item] else 0
        return max(chance(rank) - primitive, 0) * (item in test.get(user, []))

    expected = {user: np.mean([gain(user, *pair) for pair in enumerate(items, 1)]) for user, items in lists.items()}
    assert_equal_by_user(rectools.serendipity, expected)


@pytest.mark.usefixtures("rectools")
def test_ease_has_the_weights_of_rectools_which_ranks_by_their_transpose(folder):
    theirs = pd.read_csv(RECORDED / "ease_transposed.csv")
    found = surprise_cli.Evaluator(folder / "train.csv").recommend({"name": "ease", "regularisation": 20}, top_n=K)
    np.testing.assert_array_equal(found[["user_id", "item_id", "rank"]], theirs[["user_id", "item_id", "rank"]])
    np.testing.assert_allclose(found.score, theirs.score, atol=1e-5)
    assert not found.item_id.equals(pd.read_csv(RECORDED / "ease.csv").item_id), "the manual's note is out of date"


def test_gini_is_the_mean_difference_between_two_items(case, ours):
    listed = Counter(item for items in case[2].values() for item in items)
    differences = [abs(listed[first] - listed[second]) for first, second in combinations(ITEMS, 2)]
    expected = np.mean(differences) / (2 * listed.total() / len(ITEMS))
    assert_equal_by_user(ours("gini"), dict.fromkeys(case[2], expected))


@pytest.mark.parametrize("percent", [1, 10, 20, 35, 55, 99])
def test_long_tail_share(case, ours, percent):
    train, _, lists = case
    raters = Counter(item for items in train.values() for item in items)

    def is_in_tail(item):
        ahead = sum(raters[other] > raters[item] for other in ITEMS)
        return 100 * ahead >= percent * len(ITEMS)

    expected = {user: np.mean([is_in_tail(item) for item in items]) for user, items in lists.items()}
    assert_equal_by_user(ours({"name": "long-tail-share", "head": percent / 100}), expected)


def test_rounding_adds_no_item_to_the_head():
    """0.07 * 100 is a little over 7."""
    ratings = long_form({user: range(user) for user in range(1, 101)})
    found = surprise_cli.evaluate(ratings, long_form({1: [6, 7]}), [{"name": "long-tail-share", "head": 0.07}])
    assert found.iloc[0, 1] == 0.5


@pytest.mark.parametrize("alpha", [0.01, 0.5])
def test_calibration(case, flags, ours, alpha):
    train, _, lists = case

    def shares(items):
        weights = Counter()
        for item in items:
            topics = np.flatnonzero(flags[ITEMS.index(item)])
            weights.update({topic: 1 / len(topics) for topic in topics})
        return {topic: weight / weights.total() for topic, weight in weights.items()}

    def divergence(p, q):
        if not (p and q):
            return np.nan
        return sum(p[topic] * math.log2(p[topic] / ((1 - alpha) * q.get(topic, 0) + alpha * p[topic])) for topic in p)

    expected = {user: divergence(shares(train[user]), shares(items)) for user, items in lists.items()}
    assert_equal_by_user(ours({"name": "calibration", "alpha": alpha}), expected)
