from pathlib import Path

import helpers
import numpy as np
import oracles
import pandas as pd
import pytest
from scipy import stats

from surprise_cli.data.preparation import prepare
from surprise_cli.data.splits import RandomSplit
from surprise_cli.metrics.accuracy import Recall
from surprise_cli.metrics.base import MetricContext
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.knn import Knn
from surprise_cli.recommenders.selection import best_items
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.models import RatingColumns
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.studies.algorithms import ALGORITHMS

COSINE = SpaceSpec(RatingColumns(), DISTANCES.parse("cosine"))


def recommend(name, spaces, request, seed=1):
    if name == "mult-vae":
        pytest.importorskip("torch")
    algorithm, read = ALGORITHMS.parse(name).resolved(COSINE)
    return algorithm.recommend(Training(spaces, read, seed), request)


@pytest.mark.parametrize("name", [name for name in ALGORITHMS.members if name != "lists"])
def test_every_algorithm_keeps_the_contract(name, small, monkeypatch):
    request, results = Request(np.arange(3, 50), 7, 30), []
    for threads, ratings in (("1", small[0]), ("3", small[0].sample(frac=1, random_state=0))):
        monkeypatch.setenv("SURPRISE_THREADS", threads)
        spaces = helpers.spaces(ratings)
        results.append(lists := recommend(name, spaces, request))
        assert (lists.items.lengths == 7).all() and lists.items.firsts().all()
        assert not lists.items.found_in(spaces.dataset.ratings.known.take(lists.users)).any()
        assert (lists.scores.reshape(-1, 7)[:, 1:] <= lists.scores.reshape(-1, 7)[:, :-1]).all()
    np.testing.assert_array_equal(results[0].items.values, results[1].items.values)
    np.testing.assert_array_equal(results[0].scores, results[1].scores)
    alone = recommend(name, spaces, Request(np.array([20]), 7, 30))
    np.testing.assert_array_equal(alone.items[0], lists.items[17])


@pytest.mark.parametrize("memory", [2 * 10**9, 30_000], ids=["matrix", "no matrix"])
@pytest.mark.parametrize("name", ["cosine", "euclidean", "kullback-leibler"])
def test_knn_is_equation_34(small, name, memory):
    spaces = helpers.spaces(small[0], memory)
    r = spaces.dataset.ratings.matrix().toarray()
    d, rated = oracles.matrix(name, r.T), (r > 0).astype(float)
    support, item_mean = np.maximum(rated.T @ rated - 1, 0), r.sum(axis=0) / rated.sum(axis=0)
    weights = (1 - d if name == "cosine" else 1 / (1 + d)) * support / (support + 100)
    found = Knn(neighbours=20).fit(Training(spaces, SpaceSpec(RatingColumns(), DISTANCES.parse(name)), 0))(
        np.arange(12)
    )
    for u, i in np.argwhere(rated[:12] == 0):
        near = sorted(np.flatnonzero(rated[u]), key=lambda j: np.float32(d[i, j]))[:20]
        total = weights[i, near].sum()
        expected = item_mean[i] + weights[i, near] @ (r[u, near] - item_mean[near]) / total if total else -np.inf
        assert found[u, i] == pytest.approx(expected, abs=1e-4)


def test_puresvd_is_equation_33(small):
    spaces = helpers.spaces(small[0])
    r = spaces.dataset.ratings.matrix().toarray()
    q = np.linalg.svd(r)[2][:6].T
    found = ALGORITHMS.parse({"name": "FP", "rank": 6}).fit(Training(spaces, None, 0))(np.arange(len(r)))
    np.testing.assert_allclose(found, r @ q @ q.T, atol=1e-4)


def test_puresvd_of_full_rank_ties_rather_than_ranking_by_noise(small):
    lists = recommend("puresvd", helpers.spaces(small[0]), Request(np.arange(5), 10))
    assert not lists.scores.any() and (np.diff(lists.items.values.reshape(5, 10)) > 0).all()


def test_candidates_are_a_uniform_draw_of_open_items_and_ties_go_to_the_lower_id():
    closed = np.tile(np.arange(20) % 4 == 0, (3000, 1))
    seeds = np.random.default_rng(0).integers(2**63, size=3000).astype(np.uint64)
    drawn = best_items(np.zeros(closed.shape, np.float32), closed, seeds, 5, 9)[0].values.reshape(-1, 5)
    counts = np.bincount(drawn.ravel(), minlength=20)
    assert (np.diff(drawn) > 0).all() and not counts[closed[0]].any()
    assert stats.chisquare(counts[~closed[0]]).pvalue > 0.01


@pytest.mark.parametrize("name", ["bpr", "warp", "mult-vae"])
def test_trained_models_learn_tastes_that_popularity_misses(name):
    rng = np.random.default_rng(0)
    ratings = helpers.table(
        [(user, user % 4 * 25 + item) for user in range(600) for item in rng.choice(25, 12, replace=False)]
    )
    split = prepare(helpers.dataset(ratings), {"ratings"}, RandomSplit())
    spaces, request = SpaceCache(split.dataset), Request(np.arange(600), 16)
    recall = [
        np.nanmean(Recall().evaluate(MetricContext(spaces, COSINE, recommend(each, spaces, request), split.held_out)))
        for each in (name, "popular")
    ]
    assert recall[0] > 0.9 and recall[1] < 0.3


PLUG_INS = """
import numpy as np
from scipy.spatial.distance import cdist
from surprise_cli import Distance, Recommender

class Manhattan(Distance):
    name = "manhattan"
    def between(self, items, known):
        return cdist(items, known, "cityblock")

class Newest(Recommender):
    name = "newest"
    sign: int = 1
    def fit(self, training):
        return lambda users: np.tile(self.sign * np.arange(len(training.ratings.items)), (len(users), 1))
"""


def test_plug_ins_join_a_grid_from_outside_the_package(cli, files, small, monkeypatch):
    Path("mine.py").write_text(PLUG_INS)
    monkeypatch.syspath_prepend(Path.cwd())
    cli("run", "study.yaml", "--set", "distance=mine:Manhattan", "--set", "algorithm={name: 'mine:Newest', sign: -1}")
    lists, ratings = pd.read_csv("results/study/lists/ratings_manhattan_newest-sign=-1.csv"), small[0]
    assert (
        lists.item_id[:10].tolist()
        == np.setdiff1d(ratings.item_id, ratings.item_id[ratings.user_id == 1])[:10].tolist()
    )
