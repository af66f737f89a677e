"""The verdict and the gates on real logs. Needs SURPRISE_TEST_DATA."""

import numpy as np
import oracles
import pandas as pd
import pytest

from surprise_cli import Evaluator

pytestmark = [pytest.mark.real, pytest.mark.slow]
MONTHS = pd.date_range("2011-03-01", "2011-12-01", freq="MS")
SWITCH = "2011-08-01"


@pytest.fixture(scope="module")
def purchases(real):
    path = real / "online-retail/purchases.parquet"
    return pd.read_parquet(path) if path.exists() else pytest.skip("needs online-retail/purchases.parquet")


def with_a_strangers_basket(purchases):
    basket = pd.DataFrame({"item_id": [f"rare-{n}" for n in range(10)], "timestamp": pd.Timestamp("2011-06-15")})
    return pd.concat([purchases, basket.assign(user_id=1, quantity=1)], ignore_index=True)


@pytest.fixture(scope="module", params=["ml-1m", "online-retail"])
def split(request, real):
    if request.param == "online-retail":
        log = request.getfixturevalue("purchases")
        is_held = log.timestamp >= "2011-10-01"
    else:
        log = pd.read_csv(real / "ml-1m/ratings.dat", sep=":", usecols=[0, 2], names=["user_id", "item_id"])
        is_held = np.random.default_rng(0).random(len(log)) < 0.2
    return log[~is_held], log[is_held]


def test_depth_and_homogeneity_are_their_definitions_and_the_verdict_tells_systems_apart(split):
    training, held = split
    evaluator = Evaluator(training, held_out=held, limits="greedy")
    lists = evaluator.recommend("ease")
    result = evaluator.score({"ease": lists, "bestsellers": evaluator.recommend("popular")})

    known = training.groupby(["user_id", "item_id"]).size().unstack(fill_value=0) > 0
    distances = oracles.audience(known.to_numpy(float))
    histories = {user: set(np.flatnonzero(row)) for user, row in zip(known.index, known.to_numpy(), strict=True)}
    listed = lists.assign(at=known.columns.get_indexer(lists.item_id)).groupby("user_id")["at"].agg(list)
    depths = result.users.query("system == 'ease'").set_index("user_id").bubble_depth
    sample = depths.sample(150, random_state=0)
    expected = [oracles.depth(distances, histories, user, listed[user]) for user in sample.index]
    assert sample.mean() == pytest.approx(np.mean(expected), abs=0.02)
    served = lists.item_id.value_counts()
    shared = (served * (served - 1)).sum() / (len(lists) * (len(listed) - 1))
    assert result.summary.homogeneity[0] == pytest.approx(shared)

    assert result.verdicts["ease"].outcome in ("narrow", "locked in")
    assert {"same for everyone", "not personalised"} <= set(result.verdicts["bestsellers"].outcomes)


def test_a_strangers_basket_and_the_quantities_hardly_move_the_default(purchases):
    evaluator = Evaluator(purchases)
    lists = evaluator.recommend("als", users=400)
    before = evaluator.score(lists, yardsticks=False)
    assert abs(Evaluator(with_a_strangers_basket(purchases)).score(lists).mean - before.mean) < 0.005
    assert Evaluator(purchases.drop(columns="quantity")).score(lists).users.equals(before.users)


@pytest.fixture(scope="module")
def monthly(purchases):
    """Each algorithm's lists for a panel of users, refitted each month."""
    panel = purchases.user_id[purchases.timestamp < MONTHS[0]].drop_duplicates().sample(400, random_state=0)
    logs = {"als": [], "ease": [], "popular": []}
    for month in MONTHS:
        evaluator = Evaluator(purchases[purchases.timestamp < month])
        for name, log in logs.items():
            lists = evaluator.recommend(name)
            log.append(lists[lists.user_id.isin(panel)].assign(timestamp=month))
    return {name: pd.concat(log) for name, log in logs.items()}


@pytest.mark.parametrize("basket", [False, True], ids=["as it is", "with a stranger's basket"])
def test_drift_passes_a_monthly_refit_and_catches_a_switch_a_fallback_and_an_outage(purchases, monthly, basket):
    evaluator = Evaluator(with_a_strangers_basket(purchases) if basket else purchases)
    steady = monthly["als"]
    refit = evaluator.drift(steady, max_drop=0.05)
    assert refit.gate.passed and refit.verdict.outcome != "narrowing"

    if not basket:
        assert evaluator.drift(monthly["ease"], max_drop=0.05).gate.passed
        stuck = [steady[steady.timestamp == SWITCH].assign(timestamp=month) for month in MONTHS[MONTHS > SWITCH]]
        frozen = evaluator.drift(pd.concat([steady[steady.timestamp <= SWITCH], *stuck]), max_drop=0.05)
        assert frozen.gate.passed is False and "stand still" in frozen.verdict.headline

    for name, measure in (("ease", "bubble_depth"), ("popular", "homogeneity")):
        log = pd.concat([steady[steady.timestamp < SWITCH], monthly[name][monthly[name].timestamp >= SWITCH]])
        result = evaluator.drift(log, max_drop=0.05)
        assert result.gate.passed is False and result.verdict.began[measure] == SWITCH[:7]

    empty = steady.assign(item_id=steady.item_id.where(steady.timestamp < MONTHS[-1]))
    assert evaluator.drift(empty, max_drop=0.05).gate.passed is None
