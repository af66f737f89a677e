import json
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from helpers import long_form, table

from surprise_cli import ConfigError, DataError, drift
from surprise_cli.data.periods import period_name, period_of

JANUARY, MONTH = 1_704_067_200, 31 * 86_400
POINTS = np.r_[np.arange(20.0), 100, 200][:, None]
SPACE = {"vectors": (np.arange(22), POINTS), "distance": "euclidean"}
RATINGS = table([(user, user, JANUARY - 1 - user) for user in range(5)], "user_id item_id timestamp")


def monthly(*months):
    return pd.concat(
        [long_form(lists).assign(timestamp=JANUARY + n * MONTH) for n, lists in enumerate(months) if lists]
    )


def everyone(*items):
    return dict.fromkeys(range(5), items)


def test_scenario_1_1_a_grown_catalogue_leaves_raw_surprise_flat_and_lowers_the_normalised():
    arrivals = table([(20, "2024-01-15"), (21, "2024-01-15")], "item_id added")
    result = drift(RATINGS, monthly(everyone(12, 17), everyone(12, 17)), items=arrivals, **SPACE)
    before, after = result.periods.itertuples()
    assert before.surprise == after.surprise and (before.catalogue, after.catalogue) == (20, 22)
    assert after.normalised_surprise < before.normalised_surprise / 5 and result.verdict.fell


def test_each_list_meets_the_history_and_catalogue_of_its_time(small, small_lists):
    ratings, lists = (
        small[0],
        pd.concat([small_lists.assign(timestamp=JANUARY + n * MONTH + small_lists.user_id) for n in (5, 8)]),
    )
    found = (
        drift(ratings, lists, model="ratings", limits="greedy")
        .users.set_index(["user_id", "period"])
        .normalised_surprise
    )
    matrix = ratings.pivot(index="item_id", columns="user_id", values="rating").fillna(0)
    d, place, arrival = (
        oracles.matrix("cosine", matrix.to_numpy()),
        matrix.index.get_loc,
        ratings.groupby("item_id").timestamp.min(),
    )
    for (user, time), listed in lists.query("user_id < 8").groupby(["user_id", "timestamp"]).item_id:
        known = [place(item) for item in ratings.query("user_id == @user and timestamp < @time").item_id]
        pool = [place(item) for item in arrival.index[arrival <= time] if place(item) not in known]
        if known:
            expected = oracles.normalised(d, known, list(map(place, listed)), pool)
            assert found[user, f"{pd.Timestamp(time, unit='s'):%Y-%m}"] == pytest.approx(expected, abs=1e-5)


def test_a_narrowing_recommender_is_told_from_a_steady_one():
    narrowing = drift(RATINGS, monthly(everyone(21, 20), everyone(20, 19), everyone(6, 7)), **SPACE)
    assert narrowing.verdict.outcome == "narrowing" and narrowing.verdict.trend.ci_high < 0
    assert narrowing.changes.change.is_monotonic_increasing
    assert drift(RATINGS, monthly(everyone(21, 20), everyone(21, 20)), **SPACE).verdict.outcome == "steady"


def test_periods_follow_the_calendar():
    sunday_night = np.array([JANUARY - 0.5])
    names = [period_name(period_of(sunday_night, period)[0], period) for period in ("day", "week", "month", "quarter")]
    assert names == ["2023-12-31", "2023-12-25", "2023-12", "2023Q4"]


def test_periods_follow_a_time_zone():
    log = pd.concat(long_form(everyone(9)).assign(timestamp=time) for time in ("2024-01-15", "2024-02-29 23:30"))
    assert drift(RATINGS, log, **SPACE).periods.period[1] == "2024-02"
    assert drift(RATINGS, log, timezone="Europe/Paris", **SPACE).periods.period[1] == "2024-03"
    with pytest.raises(ConfigError, match="timezone"):
        drift(RATINGS, log, timezone="Paris", **SPACE)


@pytest.mark.parametrize(
    ("ratings", "lists", "message"),
    [
        (RATINGS.iloc[:, :2], monthly(everyone(9), everyone(9)), "ratings have no timestamps"),
        (RATINGS.assign(timestamp=0), monthly(everyone(9), everyone(9)), "ratings all have the same timestamp"),
        (RATINGS, long_form(everyone(9)), "lists have no timestamps"),
        (RATINGS, monthly(everyone(9)), "lists all have the same timestamp"),
        (RATINGS, long_form(everyone(9)).assign(timestamp=JANUARY + np.arange(5)), "one period, 2024-01"),
        (
            RATINGS.assign(timestamp=2 * JANUARY + np.arange(5)),
            monthly(everyone(9), everyone(9)),
            "from before their list",
        ),
    ],
)
def test_unusable_times_are_named(ratings, lists, message):
    with pytest.raises(DataError, match=message):
        drift(ratings, lists, **SPACE)


def test_the_command_gates_on_a_significant_drop_and_mentions_empty_periods(cli):
    RATINGS.to_csv("ratings.csv", index=False)
    monthly(everyone(21, 20), None, everyone(19, 20)).to_csv("lists.csv", index=False)
    pd.DataFrame({"item_id": range(22), "x": POINTS[:, 0]}).to_csv("points.csv", index=False)
    given = (
        "drift --ratings ratings.csv --lists lists.csv --vectors points.csv --distance euclidean --out drift.csv "
        "--min-users 5"
    ).split()
    passed = cli(*given, "--max-drop", 0.9, "--figure", "drift.png", "--changes", "changes.csv")
    assert passed.stdout.startswith("The gate passed.") and "A bubble is forming" not in passed.stdout
    assert "A bubble is forming" in cli(*given).stdout
    assert "empty periods" in passed.stderr and "2024-02" in passed.stderr
    assert list(pd.read_csv("drift.csv"))[:6] == [
        "period",
        "users",
        "surprise",
        "normalised_surprise",
        "ci_low",
        "ci_high",
    ]
    assert json.loads(cli(*given, "--max-drop", 0.1, "--json", status=3).stdout)["change"] < -0.1
    monthly(everyone(21, 20), {1: [9]}).to_csv("lists.csv", index=False)
    assert "cannot be tested" in cli(*given, "--max-drop", 0.1, status=1).stderr


def test_a_replay_leaks_nothing_from_later(cli, files, small):
    cut, replay = (
        1_719_792_000,
        ("--set", "study={name: replay, period: quarter}", "--set", "algorithm=[knn, bpr]"),
    )  # 1 July.
    ratings = small[0].assign(rating=np.where(small[0].timestamp < cut, small[0].rating, 6 - small[0].rating))
    ratings[(ratings.timestamp < cut) | (ratings.item_id % 3 > 0)].to_csv("other.csv", index=False)
    cli("run", "study.yaml", *replay)
    cli("recommend", "study.yaml", *replay, "--set", "name=other", "--set", "dataset.ratings=other.csv")
    for file in Path("results/study/lists").iterdir():
        own, other = pd.read_csv(file), pd.read_csv(Path("results/other/lists", file.name))
        pd.testing.assert_frame_equal(own[own.timestamp <= cut], other[other.timestamp <= cut])
        assert (own.timestamp == cut).any() and not own.equals(other)


@pytest.mark.parametrize("uptake", [0, 0.5])
def test_in_the_feedback_loop_histories_grow_at_the_rate_of_uptake(cli, files, uptake):
    study = f"study={{name: feedback, rounds: 3, uptake: {uptake}, new_items: {0.3 * (uptake == 0)}}}"
    cli(
        "run",
        "study.yaml",
        "--set",
        study,
        "--set",
        "distance=cosine",
        "--set",
        "algorithm=[popular, {name: rerank, base: popular, by: curiosity}]",
    )
    periods = pd.read_csv("results/study/periods.csv").query("algorithm == 'popular'")
    if uptake:
        np.testing.assert_allclose(np.diff(periods.history), 10 * uptake, atol=0.7)
    assert (np.diff(periods.catalogue) > 0).all() == (uptake == 0)
