"""The budget, what is learnt from held-out ratings, and what is reported."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

from surprise_cli import DataError, Evaluator, RerankMethod, evaluate, rerank, score
from surprise_cli.data.splits import LeaveLastOut
from surprise_cli.evaluation.rerank import comparison
from surprise_cli.evaluation.rerank.comparison import relative_loss
from surprise_cli.rerankers import METHODS, features, worth
from surprise_cli.rerankers.algorithm import ALGORITHMS


def ndcg(lists, held):
    """Each user's, by the definition."""
    top = lists.query("rank <= 10")
    hits = top.merge(held[["user_id", "item_id"]])
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits.user_id).sum()
    counts = held[held.user_id.isin(top.user_id)].groupby("user_id").size()
    ideal = np.cumsum(1 / np.log2(np.arange(10) + 2))[counts.clip(upper=10) - 1]
    return gains.reindex(counts.index, fill_value=0) / ideal


def loss(before, after, held):
    return 1 - ndcg(after, held).mean() / ndcg(before, held).mean()


@pytest.mark.parametrize("by", ["mmr", "dpp", "curiosity"])
def test_the_weight_that_is_found_spends_the_budget(shop, by):
    result = rerank(shop.train, shop.lists, by=by, held_out=shop.held, max_loss=0.1, items=shop.items)
    # The loss may rise in steps, so what shows that the budget is spent is that a little more would exceed it.
    stronger = rerank(shop.train, shop.lists, by=by, weight=result.weight + 0.02, items=shop.items)
    assert loss(shop.lists, result.lists, shop.held) - 0.003 < 0.1 < loss(shop.lists, stronger.lists, shop.held)
    again = rerank(shop.train, shop.lists, by=by, weight=result.weight, items=shop.items)
    pd.testing.assert_frame_equal(again.lists, result.lists)


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_the_budget_finds_a_weight_for_mmr_on_any_scale(shop, scale):
    odd = shop.lists.assign(score=shop.lists.score.astype(float) * scale)
    result = rerank(shop.train, odd, by="mmr", held_out=shop.held, max_loss=0.1)
    assert loss(shop.lists, result.lists, shop.held) == pytest.approx(0.1, abs=0.005)


def planted(users, seed, chance_of):
    """Items lie along a line. `chance_of` gives the chance of a hit from a score and from a place on that line."""
    rng = np.random.default_rng(seed)
    places = np.linspace(0, 1, 300)
    items = np.argsort(rng.random((users, 300)), axis=1)[:, :31]
    scores = -np.sort(-rng.random((users, 30)))
    chance = chance_of(scores, places[items[:, 1:]])
    columns = {"item_id": items[:, 1:].ravel(), "rank": np.tile(np.arange(1, 31), users), "score": scores.ravel()}
    lists = pd.DataFrame({"user_id": np.repeat(np.arange(users), 30)} | columns)
    ratings = pd.DataFrame({"user_id": np.arange(users), "item_id": items[:, 0]})
    held = lists[rng.random(chance.size) < chance.ravel()][["user_id", "item_id"]]
    return ratings, lists, held, (np.arange(300), np.column_stack([places, rng.random(300)]))


@pytest.mark.slow
@pytest.mark.parametrize("by", ["surprise", "mmr"])
def test_the_budget_holds_on_unseen_users(by):
    """Hits follow the scores closely here, so that chance alone moves the mean loss by about a tenth of a point."""
    losses = []
    for seed in range(3):
        ratings, lists, held, vectors = planted(5000, seed, lambda score, _: 4 * (score - 0.45))
        is_seen = held.user_id < 2500
        result = rerank(ratings, lists, by=by, held_out=held[is_seen], top_n=10, vectors=vectors, distance="euclidean")
        assert result.loss.ci_high - result.loss.ci_low < 0.006
        losses.append(loss(lists, result.lists, held[~is_seen]))
    assert np.mean(losses) == pytest.approx(0.02, abs=0.005)


class Memoriser(RerankMethod):
    """Learns each user's held-out items by heart, and knows nothing of anyone else."""

    name = "memoriser"

    def features(self, candidates):
        return np.full(len(candidates.items), hash(candidates.history.tobytes())) + candidates.items

    def learn(self, features, gains, state):
        return {"hits": np.sort(np.concatenate(features)[np.concatenate(gains) > 0])}

    def order(self, candidates, weight, length):
        hits = candidates.state["hits"]
        keys = self.features(candidates)
        return np.argsort(hits.take(np.searchsorted(hits, keys), mode="clip") != keys, kind="stable")


def test_what_is_reported_comes_from_users_that_it_did_not_learn_from(shop):
    result = rerank(shop.train, shop.lists, by=Memoriser(), weight=0.5, held_out=shop.held, top_n=10, users=40)
    assert loss(shop.lists, result.lists, shop.held) < -0.5
    assert result.is_cross_validated
    assert result.loss.mean == pytest.approx(0, abs=1e-12)
    assert result.change("ndcg").mean == result.gain.mean == 0


def test_learning_buys_more_than_the_prior_where_the_scores_miss_something():
    ratings, lists, held, vectors = planted(3000, 0, lambda score, place: 0.6 * score**2 * (1.2 - place))
    # The chance of a hit falls along the line, and so does popularity, which the scores know nothing of.
    fans = [(-1 - fan, item) for item in range(300) for fan in range(30 - item // 10)]
    ratings = pd.concat([ratings, pd.DataFrame(fans, columns=["user_id", "item_id"])])
    is_seen = held.user_id < 1500
    evaluator = Evaluator(ratings, vectors=vectors, distance="euclidean")
    learnt = evaluator.rerank(lists, weight=1e-6, held_out=held[is_seen], top_n=10)
    assert loss(lists, evaluator.rerank(lists, weight=1e-6, top_n=10).lists, held[~is_seen]) == 0
    assert loss(lists, learnt.lists, held[~is_seen]) < -0.1
    assert any("would by itself raise NDCG" in caution for caution in learnt.cautions)


def test_the_regression_is_scikit_learns(monkeypatch):
    rng = np.random.default_rng(0)
    inputs = rng.standard_normal((features.COUNT, 5000)).clip(-3, 3).astype(np.float32)
    offsets = rng.normal(-2, 0.3, 5000)
    targets = rng.poisson(np.exp(offsets + 0.5 * inputs[0] - 0.2 * inputs[1] * inputs[2])).astype(float)
    products = [inputs[a] * inputs[b] for a in range(10) for b in range(a + 1)]
    terms = np.vstack([inputs, products]).T.astype(float)
    monkeypatch.setattr(worth, "_PENALTIES", np.append(0, np.full(terms.shape[1], 20.0)))
    exposure = np.exp(offsets)
    oracle = PoissonRegressor(alpha=20 / exposure.sum(), solver="newton-cholesky", tol=1e-9)
    oracle.fit(terms, targets / exposure, sample_weight=exposure)
    np.testing.assert_allclose(worth._fit(inputs, offsets, targets), [oracle.intercept_, *oracle.coef_], atol=1e-3)


def test_the_interval_of_a_loss_is_the_bootstraps():
    rng = np.random.default_rng(0)
    before = rng.exponential(0.3, 1500)
    after = before * rng.uniform(0.5, 1.4, 1500)
    rows = rng.integers(1500, size=(2000, 1500))
    found = relative_loss(before, after)
    assert found.mean == pytest.approx(1 - after.mean() / before.mean())
    expected = np.quantile(1 - after[rows].mean(axis=1) / before[rows].mean(axis=1), [0.025, 0.975])
    np.testing.assert_allclose([found.ci_low, found.ci_high], expected, atol=0.002)


@pytest.mark.parametrize("users", [0, 1, 12])
def test_too_little_held_out_data_is_said_and_not_guessed_from(shop, users):
    lists = shop.lists[shop.lists.user_id <= 100]
    held = shop.held[(shop.held.user_id <= users) | (shop.held.user_id > 100)]
    with pytest.raises(DataError, match=f"Too little held-out data.* {users} listed users.*--weight"):
        rerank(shop.train, lists, held_out=held, max_loss=0.02)
    result = rerank(shop.train, lists, held_out=held)
    assert result.max_loss is None
    assert "default weight is used" in result.cautions[0]
    assert result.summary.set_index("measure").users["ndcg"] == users
    pd.testing.assert_frame_equal(result.lists, rerank(shop.train, lists).lists)


def test_a_wide_interval_is_said(shop):
    result = rerank(shop.train, shop.lists, held_out=shop.held[shop.held.user_id <= 60])
    assert result.max_loss == 0.02
    assert f"may be as much as {result.loss.ci_high:.1%}" in result.cautions[0]


def test_a_base_order_that_says_nothing_is_said(shop):
    backwards = shop.lists.assign(rank=41 - shop.lists["rank"], score=-shop.lists.score)
    result = rerank(shop.train, backwards, by="curiosity", items=shop.items, held_out=shop.held)
    assert result.weight == 1
    assert "says little about the held-out ratings" in result.cautions[0]


def test_a_method_that_always_costs_too_much_changes_nothing(shop):
    class Reversed(RerankMethod):
        name = "reversed"

        def order(self, candidates, weight, length):
            return np.arange(len(candidates.items))[::-1]

    result = rerank(shop.train, shop.lists, by=Reversed(), held_out=shop.held)
    assert result.lists.item_id.tolist() == shop.lists.item_id.tolist()
    assert "lists are unchanged" in result.cautions[0]


def test_before_and_after_are_what_score_finds(shop):
    result = rerank(shop.train, shop.lists, by="mmr", weight=0.4, held_out=shop.held, top_n=10)
    systems = {"before": shop.lists.query("rank <= 10"), "after": result.lists}
    metrics = ["ndcg", "recall", "diversity", "coverage"]
    scored = score(shop.train, systems, held_out=shop.held, metrics=metrics, yardsticks=False).summary
    scored = scored.set_index("system").rename(columns={"mean": "normalised_surprise"})
    summary = result.summary.set_index("measure").drop("kept")
    for side in systems:
        np.testing.assert_allclose(summary[side], scored.loc[side, summary.index].astype(float))
    assert result.loss.mean == pytest.approx(loss(shop.lists, result.lists, shop.held))
    assert result.sampled_users is None


def test_a_large_catalogue_is_measured_on_a_sample_and_says_so(shop, cli, monkeypatch):
    monkeypatch.setattr(comparison, "LARGE_CATALOGUE", 100)
    shop.train.to_csv("train.csv", index=False)
    shop.lists.to_csv("top.csv", index=False)
    printed = " ".join(
        cli(*"rerank --ratings train.csv --lists top.csv --out new.csv --users 50".split()).stdout.split()
    )
    assert "(greedy limits)" in printed
    assert "seeded sample of 50 users" in printed
    assert "normalised surprise 50 " in printed


@pytest.mark.parametrize("held_out", [True, False])
def test_the_sweep_has_every_method_with_its_points_where_losses_are_small(shop, held_out):
    evaluator = Evaluator(shop.train, items=shop.items, limits="greedy", held_out=shop.held if held_out else None)
    result = evaluator.rerank(shop.lists, by="mmr", sweep=True, users=60)
    assert set(result.frontiers.by) == set(METHODS.members)
    assert set(result.sweep.by) == {"mmr"}
    for _, line in result.frontiers.groupby("by"):
        assert line.weight.iloc[[0, -1]].tolist() == [0, 1]
        assert (line.kept.iloc[0], line.gain.iloc[0]) == (1, 0)
        is_small = line.loss < 0.06 if held_out else line.kept > 0.65
        assert is_small.sum() >= 5
    point = result.sweep.iloc[-3]
    lists = evaluator.rerank(shop.lists, by="mmr", weight=point.weight, top_n=10).lists
    assert point.kept == pytest.approx(
        len(lists.merge(shop.lists.query("rank <= 10"), on=["user_id", "item_id"])) / 4000
    )
    assert point.coverage == evaluate(shop.train, lists, ["coverage"]).coverage[0]


@pytest.fixture
def given(shop):
    for name in ("train", "held", "lists", "items"):
        getattr(shop, name).to_csv(f"{name}.csv", index=False)
    return "rerank --ratings train.csv --lists lists.csv --limits greedy --top-n 10".split()


def test_the_command_reports_what_the_api_does(cli, given, shop):
    result = rerank(shop.train, "lists.csv", held_out=shop.held, limits="greedy", top_n=10)
    printed = json.loads(cli(*given, "--held-out", "held.csv", "--out", "new.csv", "--json").stdout)
    assert (printed["weight"], printed["max_loss"]) == (result.weight, 0.02)
    assert (printed["gain"]["mean"], printed["loss"]["ci_high"]) == (result.gain.mean, result.loss.ci_high)
    assert pd.read_csv("new.csv").item_id.tolist() == result.lists.item_id.tolist()


def test_the_command_claims_no_gain_where_there_is_none(cli, given):
    assert "Normalised surprise shows no clear change" in cli(*given, "--weight", 0, "--out", "new.csv").stdout
    ran = cli(*given, "--out", "new.csv")
    assert "Normalised surprise rises" in ran.stdout
    assert "NDCG" not in ran.stdout
    assert "what this costs in accuracy is unknown" in ran.stderr


def test_the_command_says_when_recall_falls(cli, given):
    given += ["--held-out", "held.csv", "--out", "new.csv", "--users", 30]
    assert "which no budget bounds, falls by" in cli(*given, "--weight", 1).stdout
    assert "which no budget bounds" not in cli(*given, "--weight", 0).stdout


def test_the_command_draws_the_sweep_and_writes_the_curves(cli, given):
    more = "--by curiosity --items items.csv --held-out held.csv --users 40 --curves curves.csv --sweep sweep.svg"
    cli(*given, *more.split())
    assert all(f"> {name}</text>" in Path("sweep.svg").read_text() for name in METHODS.members)
    assert len(pd.read_csv("curves.csv")) == 400


def test_lists_on_stdout_are_not_mixed_with_the_summary(cli, given):
    assert "Re-ranked 400 lists" in cli(*given, "--out", "-").stderr


@pytest.fixture
def study(cli, given):
    def run(algorithm, held="held.csv", status=0):
        split = f"{{name: file, path: {held}}}"
        settings = f"algorithm: {algorithm}\nsplit: {split}\nlimits: greedy\nbubble: false\nmetrics: [ndcg]\n"
        Path("s.yaml").write_text("dataset: {ratings: train.csv, items: items.csv}\n" + settings)
        return cli("run", "s.yaml", status=status)

    return run


def test_a_budget_in_a_config_never_sees_the_test_part(study, shop):
    shop.held.iloc[::3].to_csv("other.csv", index=False)
    found = []
    for held in ("held.csv", "other.csv"):
        study("[ease, {name: rerank, base: ease, by: [surprise, mmr, dpp, curiosity], max_loss: 0.1, pool: 40}]", held)
        found.append({path.name: path.read_text() for path in Path("results/s/lists").iterdir()})
    assert found[0] == found[1]
    assert len(set(found[0].values())) == 5


def test_a_config_names_a_plug_in(study, monkeypatch):
    Path("last_first.py").write_text(
        "import numpy as np\nfrom surprise_cli import RerankMethod\n"
        "class LastFirst(RerankMethod):\n    name = 'last-first'\n"
        "    def order(self, candidates, weight, length):\n        return np.arange(len(candidates.items))[::-1]\n"
    )
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "last_first", raising=False)
    study("[popular, {name: rerank, base: popular, by: 'last_first:LastFirst', pool: 10}]")
    base = pd.read_csv("results/s/lists/audience_cosine_popular.csv").item_id.to_numpy()
    found = pd.read_csv("results/s/lists/audience_cosine_popular+last-first-pool=10.csv").item_id.to_numpy()
    np.testing.assert_array_equal(found.reshape(-1, 10), base.reshape(-1, 10)[:, ::-1])


def test_curiositys_keys_may_stand_beside_by_or_under_it():
    flat = ALGORITHMS.parse({"name": "rerank", "by": "curiosity", "forgetting": 0})
    nested = ALGORITHMS.parse({"name": "rerank", "by": {"name": "curiosity", "forgetting": 0}})
    assert flat.method == nested.method
    assert flat.method.forgetting == 0
    assert flat.label == "puresvd+curiosity-forgetting=0.0"


def test_a_budget_is_validated_on_a_split_of_the_configs_kind():
    algorithm = ALGORITHMS.parse({"name": "rerank", "max_loss": 0.02})
    assert algorithm.validated_like(LeaveLastOut(count=2)).validation == LeaveLastOut(count=2)


def test_a_budget_for_a_file_of_lists_is_refused_in_a_config(study):
    refused = study("{name: rerank, base: {name: lists, path: lists.csv}, max_loss: 0.02}", status=2)
    assert "surprise-cli rerank --max-loss" in refused.stderr


def test_a_sweep_without_topics_leaves_out_only_the_methods_that_read_them(shop, monkeypatch):
    class Reversed(RerankMethod):
        name = "reversed"
        reads_space = False

        def order(self, candidates, weight, length):
            return np.argsort((2 * weight - 1) * candidates.scores, kind="stable")

    monkeypatch.setitem(METHODS.members, "reversed", Reversed)
    lists = shop.lists[shop.lists.user_id <= 30]
    swept = rerank(shop.train, lists, by="mmr", sweep=True, limits="greedy").frontiers
    assert set(swept.by) == set(METHODS.members) - {"curiosity"}
