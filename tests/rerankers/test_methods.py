"""Each method against its definition, and the promises that all of them make."""

from pathlib import Path

import helpers
import numpy as np
import oracles
import pandas as pd
import pytest
import pyversity
from helpers import long_form
from scipy import stats

from surprise_cli import ConfigError, DataError, Evaluator, RerankMethod, rerank, score
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers import METHODS
from surprise_cli.rerankers.distances import distances_for, neighbours
from surprise_cli.rerankers.distances.table import whole_rows
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.models import MODELS
from surprise_cli.space.spec import SpaceSpec


def by_user(lists, column="item_id"):
    return lists.groupby("user_id")[column].agg(list).to_dict()


@pytest.fixture
def few(shop):
    return shop.lists[shop.lists.user_id <= 25]


@pytest.mark.parametrize("by", METHODS.members)
def test_nothing_is_lost_and_weight_0_changes_nothing(by, small, small_lists):
    lists = pd.concat([small_lists, small_lists.head(5).assign(user_id=999)], ignore_index=True)
    same = rerank(small[0], lists, by=by, weight=0, items=small[1])
    moved = rerank(small[0], lists, by=by, weight=1, items=small[1])
    pd.testing.assert_frame_equal(same.lists[list(lists)], lists, check_dtype=False)
    assert len(moved.lists.merge(lists, on=["user_id", "item_id"])) == len(lists) > len(moved.lists.merge(lists))
    assert moved.lists.tail(5).item_id.tolist() == lists.tail(5).item_id.tolist()
    assert moved.left_out["lists_unchanged_for_lack_of_history"] == 1


@pytest.mark.parametrize("by", METHODS.members)
def test_only_the_pool_moves_and_a_whole_list_starts_with_its_top_10(by, shop, few):
    evaluator = Evaluator(shop.train, items=shop.items)
    whole = evaluator.rerank(few, by=by, weight=0.8, pool=25).lists
    assert by_user(whole.query("rank > 25")) == by_user(few.query("rank > 25"))
    assert by_user(whole.query("rank <= 10")) == by_user(
        evaluator.rerank(few, by=by, weight=0.8, pool=25, top_n=10).lists
    )
    assert by_user(whole) != by_user(few)


@pytest.mark.parametrize("by", METHODS.members)
def test_lists_depend_on_neither_threads_nor_the_order_of_rows(by, shop, monkeypatch):
    found = []
    for threads in (1, 3):
        monkeypatch.setenv("SURPRISE_THREADS", str(threads))
        train, lists, held = (each.sample(frac=1, random_state=threads) for each in (shop.train, shop.lists, shop.held))
        found.append(rerank(train, lists, by=by, held_out=held, items=shop.items, top_n=10))
    assert found[0].weight == found[1].weight > 0
    pd.testing.assert_frame_equal(found[0].lists, found[1].lists)


@pytest.mark.parametrize("memory", ["2GB", 8000])
@pytest.mark.parametrize("distance", ["cosine", "euclidean", "kullback-leibler"])
def test_weight_1_by_surprise_is_the_greedy_maximum(shop, memory, distance):
    everything = long_form(dict.fromkeys(range(1, 6), np.unique(shop.train.item_id)))
    lists = rerank(shop.train, everything, weight=1, top_n=6, pool=300, memory=memory, distance=distance).lists
    scored = score(shop.train, lists, limits="greedy", distance=distance, yardsticks=False).users
    np.testing.assert_allclose(scored.surprise, scored.surprise_max, rtol=1e-5)


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
@pytest.mark.parametrize("weight", [0.2, 0.6])
def test_surprise_with_nothing_held_out_is_its_documented_rule(shop, few, distance, weight):
    ids, vectors = shop.vectors
    d = pd.DataFrame(oracles.matrix(distance, vectors), ids, ids)
    found = by_user(rerank(shop.train, few, weight=weight, top_n=7, vectors=shop.vectors, distance=distance).lists)
    sizes = shop.train.groupby("user_id").size()
    for user, own in few.groupby("user_id"):
        known = shop.train.item_id[shop.train.user_id == user].tolist()
        scores = own.score.to_numpy(float)
        activity = np.clip(np.log(len(known)) - np.log(sizes).mean(), -1.5, 1.5)
        z = (scores - scores.mean()) / scores.std()
        worth = pd.Series(np.exp(0.4 * z - 0.15 * np.log(own["rank"].to_numpy()) + 0.5 * activity - 0.6), own.item_id)
        alone = d.loc[own.item_id, known].min(axis=1)
        spread = max(alone.std(ddof=0), 0.05 * alone.mean())
        chosen = []
        for place in range(7):
            surprise = d.loc[own.item_id, known + chosen].min(axis=1)
            value = (1 - weight) * worth / np.log2(place + 2) + weight * 0.1 * surprise / spread
            chosen.append(value.drop(chosen).idxmax())
        assert found[user] == worth[chosen].sort_values(ascending=False).index.tolist()


@pytest.mark.parametrize("space", ["audience", "vectors"])
def test_depth_lowers_the_depth_that_surprise_leaves_and_still_raises_surprise(shop, space):
    evaluator = Evaluator(shop.train, limits="greedy", vectors=shop.vectors if space == "vectors" else None)
    by_depth, by_surprise = (evaluator.rerank(shop.lists, by=by, weight=0.4, top_n=10) for by in ("depth", "surprise"))
    assert by_depth.change("bubble_depth").ci_high < min(by_surprise.change("bubble_depth").ci_low, -0.1)
    assert by_depth.gain.ci_low > 0
    plain = evaluator.rerank(shop.lists, by={"name": "depth", "emphasis": 0}, weight=0.4, top_n=10)
    pd.testing.assert_frame_equal(plain.lists, by_surprise.lists)


def test_depths_share_of_peers_is_a_normal_curve_over_those_who_do_not_know_the_item(shop):
    """With no more users than make one group, all are peers."""
    train = shop.train[shop.train.user_id <= 30]
    ids, vectors = shop.vectors
    d = pd.DataFrame(oracles.matrix("euclidean", vectors), ids, ids)
    surprise = pd.DataFrame({user: d[list(own)].min(axis=1) for user, own in by_user(train).items()})
    unknown = surprise[surprise > 0]
    shares = stats.norm.cdf(surprise.sub(unknown.mean(axis=1), axis=0).div(unknown.std(axis=1, ddof=0), axis=0))
    shares = pd.DataFrame(shares, surprise.index, surprise.columns)

    lists = shop.lists[shop.lists.user_id <= 30]
    by = {"name": "depth", "emphasis": 1000}
    found = rerank(train, lists, by=by, weight=1, vectors=shop.vectors, distance="euclidean").lists
    for user, items in by_user(found).items():
        assert np.diff(shares.loc[items, user]).max() < 0.02


@pytest.mark.parametrize("by", ["mmr", "dpp"])
@pytest.mark.parametrize("weight", [0.2, 0.5, 0.9])  # At these, no choice is too close for single precision.
@pytest.mark.parametrize("space", ["vectors", "audience", "audience with no matrix"])
def test_mmr_and_dpp_choose_what_pyversity_does(shop, few, by, weight, space):
    if space == "vectors":
        embeddings = pd.DataFrame(shop.vectors[1], shop.vectors[0])
        options = {"vectors": shop.vectors}
    else:
        chosen = pd.crosstab(shop.train.item_id, shop.train.user_id)
        embeddings = pd.DataFrame(np.hstack([chosen, np.sqrt(10) * np.eye(len(chosen))]), chosen.index)
        options = {"memory": 8000} if "no matrix" in space else {}
    found = by_user(rerank(shop.train, few, by=by, weight=weight, top_n=10, **options).lists)
    for user, own in few.groupby("user_id"):
        expected = pyversity.diversify(embeddings.loc[own.item_id].to_numpy(), own.score.to_numpy(), 10, by, weight)
        assert found[user] == own.item_id.to_numpy()[expected.indices].tolist()


def test_dpp_goes_on_by_score_once_its_items_span_the_space():
    vectors = np.arange(7), np.array([[1.0, 0], [1, 0], [1, 0], [0, 1], [1, 1], [1, 2], [3, 1]])
    lists = rerank({"ann": [6]}, {"ann": [0, 1, 2, 3, 4, 5]}, by="dpp", weight=0.9, vectors=vectors).lists
    assert lists.item_id.tolist() == [0, 3, 1, 2, 4, 5]


@pytest.mark.parametrize("listed", [None, np.arange(40)], ids=["request", "batch"])
@pytest.mark.parametrize("model", ["ratings", "topics"])
@pytest.mark.parametrize("distance", oracles.DISTANCES)
def test_exact_tables_hold_the_definitions(shop, model, distance, listed):
    spaces = helpers.spaces(shop.train, items=shop.items)
    spec = SpaceSpec(MODELS.parse(model), DISTANCES.parse(distance))
    history = np.array([3, 50, 120], np.int32)
    items = np.array([7, 3, 39, 7, 21], np.int32)  # One is known, and one repeats.
    vectors = spaces.vectors(spec.model).toarray().astype(float)
    expected = [[oracles.distance(distance, vectors[i], vectors[j]) for i in items] for j in [*history, *items]]
    table = distances_for(Training(spaces, spec, 0), True, listed).table(history, items)
    np.testing.assert_allclose(whole_rows(table, 0, 8), expected, rtol=1e-5, atol=1e-6)


def test_neighbour_tables_are_exact_up_to_each_items_horizon(shop, monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_CHOSEN", 100)
    ratings = helpers.dataset(shop.train).ratings
    chosen = ratings.matrix(binary=True).toarray().T
    d = oracles.matrix("cosine", np.hstack([chosen, np.sqrt(10) * np.eye(len(chosen))]))
    widths = np.full(len(d), 16)
    widths[np.argsort(-ratings.popularity, kind="stable")[:100]] = 64
    horizons = np.sort(d, axis=1)[np.arange(len(d)), widths]
    rng = np.random.default_rng(0)
    history = np.sort(rng.choice(len(d), 30, replace=False)).astype(np.int32)
    items = rng.choice(len(d), 120).astype(np.int32)
    table = neighbours.NeighbourDistances.of(ratings, 10).table(history, items)
    expected = np.minimum(d[np.ix_(items, [*history, *items])].T, horizons[items])
    np.testing.assert_allclose(whole_rows(table, 0, 150), expected, atol=1e-6)


def test_neighbours_whose_positions_share_a_slot_are_told_apart():
    step = 1024
    ratings = {"all": list(range(4 * step)), "a": [0, step], "b": [0, step], "c": [2 * step, 3 * step]}
    source = neighbours.NeighbourDistances.of(helpers.dataset(ratings).ratings, 0)
    table = source.table(np.array([step, 2 * step], np.int32), np.array([0, 3 * step], np.int32))
    np.testing.assert_allclose(whole_rows(table, 0, 2).diagonal(), 0, atol=1e-7)
    assert (np.fliplr(whole_rows(table, 0, 2)).diagonal() > 0.1).all()


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-12, 0), (1, -1000), (1, 1e6)])
def test_surprise_ignores_the_scale_and_the_offset_of_scores(shop, scale, shift, held_out):
    evaluator = Evaluator(shop.train, held_out=shop.held if held_out else None)
    odd = shop.lists.assign(score=shop.lists.score.astype(float) * scale + shift)
    found = evaluator.rerank(odd, weight=0.3, top_n=10).lists
    usual = evaluator.rerank(shop.lists, weight=0.3, top_n=10).lists
    assert (found.item_id == usual.item_id).mean() > 0.995  # Rounding may turn a near tie.


@pytest.mark.parametrize("by", ["surprise", "depth", "mmr", "dpp"])
def test_ranks_stand_in_for_scores_that_are_missing_tied_or_contrary(shop, few, by):
    evaluator = Evaluator(shop.train)
    by_rank = evaluator.rerank(few.drop(columns="score"), by=by, weight=0.7).lists
    for scores in (np.nan, 1.0, -few.score):
        result = evaluator.rerank(few.assign(score=scores), by=by, weight=0.7)
        pd.testing.assert_frame_equal(result.lists, by_rank)
    assert result.left_out["lists_whose_scores_contradict_their_ranks"] == 25
    assert by_user(evaluator.rerank(few, by=by, weight=0.7).lists) != by_user(by_rank)


def test_a_score_that_is_not_finite_ties_with_its_neighbour(shop, few):
    evaluator = Evaluator(shop.train)
    rank = few["rank"]
    gaps = few.score.astype(float).mask(rank == 1, np.inf).mask(rank == 5, np.nan).mask(rank > 30, -np.inf)
    filled = gaps.replace([np.inf, -np.inf], np.nan).groupby(few.user_id).transform(lambda own: own.ffill().bfill())
    found, expected = (evaluator.rerank(few.assign(score=each), weight=0.4).lists for each in (gaps, filled))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("order", [[0, 0, 1], [0, 1], [0, 1, 3], [-1, 0, 1], [0.0, 1.0, 2.0], None])
def test_a_plug_in_that_loses_or_repeats_an_item_is_refused(order):
    class Faulty(RerankMethod):
        name = "faulty"

        def order(self, candidates, weight, length):
            return order

    with pytest.raises(DataError, match="'faulty' must give at least 3 distinct places"):
        rerank({"ann": ["a"], "bob": list("bcd")}, {"ann": list("bcd")}, by=Faulty())


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"by": "mrr"}, "Did you mean 'mmr'"),
        ({"weight": 0.1, "max_loss": 0.02}, "not both"),
        ({"max_loss": 0.02}, "needs held-out ratings"),
        ({"max_loss": 2}, "max_loss"),
        ({"weight": float("nan")}, "weight"),
        ({"users": 0}, "users"),
    ],
)
def test_bad_options_are_named(small, small_lists, options, fault):
    with pytest.raises(ConfigError, match=fault):
        rerank(small[0], small_lists, **options)


@pytest.mark.parametrize("listed", [["a", "b"], ["x", "y"]], ids=["all is known", "none is rated"])
def test_lists_that_cannot_be_measured_are_still_reranked(cli, listed):
    Path("ratings.csv").write_text("user_id,item_id,timestamp\nann,a,1\nann,b,2\n")
    Path("items.csv").write_text("item_id,genres\na,p|q\nb,p|r\nx,q|r\ny,p|q\n")
    long_form({"ann": listed}).to_csv("lists.csv", index=False)
    given = "rerank --ratings ratings.csv --items items.csv --lists lists.csv --by curiosity --out new.csv"
    assert "Normalised surprise: too few users" in cli(*given.split()).stdout
    assert sorted(pd.read_csv("new.csv").item_id) == listed


def test_a_user_with_several_lists_has_each_reranked_and_counts_once(shop):
    twice = pd.concat([shop.lists.assign(timestamp=day) for day in ("2030-01-01", "2030-02-01")])
    found = rerank(shop.train, twice, by="mmr", held_out=shop.held, top_n=10)
    once = rerank(shop.train, shop.lists, by="mmr", held_out=shop.held, top_n=10)
    assert (found.weight, found.loss) == (once.weight, once.loss)
    assert found.change("ndcg") == once.change("ndcg")
    for _, lists in found.lists.groupby("timestamp"):
        assert by_user(lists) == by_user(once.lists)
