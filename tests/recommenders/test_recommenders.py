from pathlib import Path

import helpers
import numpy as np
import oracles
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from surprise_cli import DataError, Evaluator
from surprise_cli.core.seeds import below, generator, scramble
from surprise_cli.data.preparation import prepare
from surprise_cli.data.ragged import Ragged, offsets
from surprise_cli.data.splits import RandomSplit
from surprise_cli.metrics.accuracy import Recall
from surprise_cli.metrics.context import MetricContext
from surprise_cli.recommenders import ease, pairwise, rating_knn
from surprise_cli.recommenders.als import Als
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.recommenders.item_knn import ItemKnn
from surprise_cli.recommenders.pairwise import Bpr, Warp
from surprise_cli.recommenders.rating_knn import Knn
from surprise_cli.recommenders.selection import best_items
from surprise_cli.rerankers.algorithm import ALGORITHMS
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.models import RatingColumns
from surprise_cli.space.spec import SpaceSpec

COSINE = SpaceSpec(RatingColumns(), DISTANCES.parse("cosine"))


def recommend(name, spaces, request, seed=1):
    if name == "mult-vae":
        pytest.importorskip("torch")
    if name in ("implicit", "lenskit"):
        pytest.importorskip(name)
    lower_rank = {"name": "puresvd", "rank": 8}
    name = {"puresvd": lower_rank, "rerank": {"name": "rerank", "base": lower_rank}}.get(name, name)
    algorithm, read = ALGORITHMS.parse(name).resolved(COSINE)
    return algorithm.list_maker(Training(spaces, read, seed))(request)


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


def test_knn_ranks_neighbours_as_a_stable_sort_does():
    rng = np.random.default_rng(0)
    distances = rng.choice(np.append(10 ** rng.uniform(-30, 30, 200), 0), (7, 500)).astype(np.float32)
    distances[0] = np.float32(1) + rng.integers(5000, size=500) * np.finfo(np.float32).eps
    expected = distances.argsort(kind="stable").argsort().T
    np.testing.assert_array_equal(rating_knn._nearness_ranks(distances)[:, :7], expected)


@pytest.mark.parametrize("rated", [1, 70, 255, 256, 16_383, 16_384])
@pytest.mark.parametrize("neighbours", [1, 62, 63, 200])
def test_knn_sums_over_exactly_the_nearest_however_wide_its_counts_and_ranks(rated, neighbours):
    rng = np.random.default_rng(0)
    distances = rng.random((5, rated), np.float32)
    histories = [rng.permutation(rated)[:size] for size in (1, neighbours, neighbours + 1, 900, rated)]
    known = Ragged(offsets([len(each) for each in histories]), np.concatenate(histories).astype(np.uint32))
    residuals = rng.standard_normal(len(known.values), np.float32)
    tables = rating_knn._nearness_ranks(distances), rating_knn._weights(distances, distances * 0 + 2, False, 0)
    found = rating_knn._interpolated(*tables, known, residuals, neighbours, np.zeros(5))
    for user, history in enumerate(histories):
        own = residuals[known.starts[user] : known.starts[user + 1]]
        for candidate, row in enumerate(distances):
            nearest = np.lexsort((history, row[history]))[:neighbours]
            expected = np.average(own[nearest], weights=1 / (1 + row[history[nearest]]))
            assert found[user, candidate] == pytest.approx(expected, abs=1e-5)


def test_puresvd_is_equation_33(small):
    spaces = helpers.spaces(small[0])
    r = spaces.dataset.ratings.matrix().toarray()
    q = np.linalg.svd(r)[2][:6].T
    found = ALGORITHMS.parse({"name": "FP", "rank": 6}).fit(Training(spaces, None, 0))(np.arange(len(r)))
    np.testing.assert_allclose(found, r @ q @ q.T, atol=1e-4)


@pytest.mark.parametrize(("algorithm", "remedy"), [("puresvd", "lower `rank`"), ("knn", "use item-knn or ease")])
def test_an_algorithm_whose_scores_all_tie_is_refused_with_the_remedy(small, algorithm, remedy):
    with pytest.raises(DataError, match=f"the same score.*{remedy}"):
        Evaluator(small[0][["user_id", "item_id"]]).recommend(algorithm)


def test_ease_is_its_closed_form(small, monkeypatch):
    spaces = helpers.spaces(small[0])
    x = spaces.dataset.ratings.matrix(binary=True).toarray()
    inverse = np.linalg.inv(x.T @ x + 30 * np.eye(x.shape[1]))
    expected = x @ (np.eye(x.shape[1]) - inverse / np.diag(inverse))
    for single_from in (10**6, 0):
        monkeypatch.setattr(ease, "_SINGLE_FROM", single_from)
        found = ease.Ease(regularisation=30).fit(Training(spaces, None, 0))(np.arange(len(x)))
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_ease_beyond_the_budget_names_the_remedy(small):
    with pytest.raises(DataError, match="Raise `memory`, or use item-knn or als"):
        Evaluator(small[0], memory=10_000).recommend("ease")


@pytest.mark.parametrize("memory", [2 * 10**9, 30_000], ids=["matrix", "no matrix"])
@pytest.mark.parametrize("name", ["cosine", "jaccard", "kullback-leibler"])
def test_item_knn_sums_the_votes_of_known_items(small, name, memory):
    ratings = small[0].assign(rating=np.random.default_rng(0).uniform(1, 5, len(small[0])))
    spaces = helpers.spaces(ratings, memory)
    r = spaces.dataset.ratings.matrix().toarray()
    d = oracles.matrix(name, r.T)
    similarity = {"cosine": 1 - 2 * d, "jaccard": 1 - d}.get(name, 1 / (1 + d))
    is_neighbour = (d.argsort(axis=0).argsort(axis=0) <= 7) & ~np.eye(len(d), dtype=bool)
    model = ItemKnn(neighbours=7).fit(Training(spaces, SpaceSpec(RatingColumns(), DISTANCES.parse(name)), 0))
    np.testing.assert_allclose(model(np.arange(len(r))), (r > 0) @ (similarity * is_neighbour).T, atol=1e-4)


def test_als_is_alternating_ridge_regression(small):
    spaces = helpers.spaces(small[0])
    x = spaces.dataset.ratings.matrix(binary=True).toarray()

    def solved(rows, fixed):
        weights = 1 + 3 * rows
        return np.array(
            [
                np.linalg.solve(fixed.T * c @ fixed + 2 * np.eye(4), fixed.T @ (c * p))
                for c, p in zip(weights, rows, strict=True)
            ]
        )

    items = generator(5, "als").standard_normal((x.shape[1], 4), np.float32) / 10
    for _ in range(3):
        users = solved(x, items)
        items = solved(x.T, users)
    algorithm = Als(factors=4, regularisation=2, confidence=4, iterations=3, steps=12)
    np.testing.assert_allclose(algorithm.fit(Training(spaces, None, 5))(np.arange(len(x))), users @ items.T, atol=1e-3)


@pytest.mark.parametrize("kind", [Bpr, Warp])
def test_bpr_and_warp_take_the_gradient_steps_of_their_losses(kind):
    """With one unknown item, every draw that counts is that item, so the steps can be followed by hand."""
    rng = np.random.default_rng(0)
    users, items = rng.normal(0, 0.3, (1, 4)).astype(np.float32), rng.normal(0, 0.3, (4, 4)).astype(np.float32)
    users[0, 0] = 1
    pairs = np.array([2, 0, 1])
    draws = (int(below(scramble(np.array([state], np.uint64)), 4)[0]) for state in range(8, 10**4))
    user, factors, tries = users[0].astype(float), items.astype(float), 6 if kind.warp else 1
    for liked in np.tile(pairs, 5):
        for attempt in range(1, tries + 1):
            margin = user @ (factors[liked] - factors[3])
            if next(draws) != 3 or (kind.warp and margin >= 1):
                continue
            pull = np.log(max(4 / attempt, 2)) / np.log(4) if kind.warp else expit(-margin)
            gradients = pull * (factors[liked] - factors[3]), pull * user, -pull * user
            user, factors[liked], factors[3] = (
                value + 0.1 * (gradient - 0.05 * value)
                for value, gradient in zip((user, factors[liked], factors[3]), gradients, strict=True)
            )
            user[0] = 1
            break
    before = items.copy()
    seen = pairwise._fingerprints(pairs)
    pairwise._epoch(users, items, np.tile(pairs, 5), seen, np.uint64(7), 0.1, 0.05, kind.warp, tries)
    assert np.abs(items - before).max() > 0.05
    np.testing.assert_allclose(items, factors, atol=1e-5)
    np.testing.assert_allclose(users[0], user, atol=1e-5)


def test_candidates_are_a_uniform_draw_of_open_items_and_ties_go_to_the_lower_id():
    closed = np.tile(np.arange(20) % 4 == 0, (3000, 1))
    seeds = np.random.default_rng(0).integers(2**63, size=3000).astype(np.uint64)
    drawn = best_items(np.zeros(closed.shape, np.float32), closed, seeds, 5, 9)[0].values.reshape(-1, 5)
    counts = np.bincount(drawn.ravel(), minlength=20)
    assert (np.diff(drawn) > 0).all() and not counts[closed[0]].any()
    assert stats.chisquare(counts[~closed[0]]).pvalue > 0.01


@pytest.mark.parametrize("name", ["bpr", "warp", "mult-vae", "ease", "als", "item-knn"])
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
