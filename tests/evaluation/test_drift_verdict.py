"""What `drift` says of planted changes, and when its gate acts."""

import numpy as np
import pandas as pd
import pytest
from helpers import long_form, table

from benchmarks import simulated
from benchmarks.rates import PLANTED, STEADY
from benchmarks.simulated import MONTH, START, World
from surprise_cli import drift


@pytest.mark.slow
def test_a_steady_system_raises_few_false_alarms_over_all_three_tests():
    assert np.mean([not simulated.drift(seed, [STEADY] * 2).gate.passed for seed in range(200)]) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("measure", PLANTED)
def test_a_planted_change_of_a_twentieth_is_found(measure):
    verdicts = [simulated.drift(seed, [STEADY, PLANTED[measure]]).verdict for seed in range(30)]
    assert np.mean([verdict.shifts[measure].worse_by for verdict in verdicts]) == pytest.approx(0.05, abs=0.006)
    assert np.mean([measure in verdict.worsened for verdict in verdicts]) >= 0.9


def test_a_fallback_to_bestsellers_is_caught_and_dated():
    result = simulated.drift(0, [STEADY] * 3 + [{"famous": 1}] * 2)
    verdict = result.verdict
    assert (verdict.outcome, verdict.began["homogeneity"], result.gate.passed) == ("narrowing", "2024-04", False)
    assert "more users are served the same items" in str(verdict) and "lost most of their tailoring" in str(verdict)
    assert "bubble_depth" not in verdict.worsened


def test_a_late_change_is_caught_though_the_first_period_was_as_bad():
    tight = {"near": 0.7, "famous": 0.2}
    verdict = simulated.drift(0, [tight, *[STEADY] * 12, tight], users=100).verdict
    assert verdict.change.ci_low < 0 < verdict.change.ci_high
    assert verdict.began["normalised_surprise"] == verdict.began["bubble_depth"] == "2025-02"


def test_a_change_that_was_undone_does_not_hold_the_gate_and_a_slow_one_is_called_gradual():
    assert simulated.drift(0, [STEADY, {"near": 0.9}, STEADY, STEADY]).verdict.worsened == ()
    slow = simulated.drift(0, [{"near": share} for share in np.linspace(0.2, 0.8, 7)]).verdict
    assert "It was gradual" in str(slow) and "It began" not in str(slow)


def test_a_change_in_the_limits_is_parted_from_one_in_the_lists():
    points = np.arange(22), np.r_[np.arange(20.0), 100, 200][:, None]
    ratings = table([(user, user, START - 1 - user) for user in range(5)], "user_id item_id timestamp")
    lists = pd.concat(
        [long_form(dict.fromkeys(range(5), (12, 17))).assign(timestamp=START + n * MONTH) for n in range(2)]
    )
    arrivals = table([(20, "2024-01-15"), (21, "2024-01-15")], "item_id added")
    verdict = drift(ratings, lists, items=arrivals, vectors=points, distance="euclidean").verdict
    assert "The lists themselves account for +0.000" in str(verdict).replace("-0.000", "+0.000")
    assert f"for {verdict.change.mean:+.3f}. Random" in str(verdict) and verdict.outcome == "falling with the yardstick"


def served(world, months):
    return pd.concat([world.lists(**STEADY).assign(timestamp=START + month * MONTH) for month in range(months)])


@pytest.mark.parametrize(
    ("outage", "message"),
    [
        (lambda last: last.assign(item_id=-1), "362 of the 362 listed users cannot be scored"),
        (lambda last: last.assign(item_id=last.item_id.where(last.user_id < 200, -1)), "162 of the 362 listed users"),
        (lambda last: last.assign(user_id=last.user_id + 1000 * (last.user_id > 0)), "361 of the 362 listed users"),
        (lambda last: last.query("user_id < 3"), "Only 3 users are scored in 2024-03"),
        (lambda last: last.groupby("user_id").head(2), "Lists have 2 items in 2024-03 and 10 in 2024-02"),
    ],
)
def test_an_outage_in_the_last_period_never_passes(outage, message):
    world = World(0)
    log = served(world, 3)
    is_last = log.timestamp == log.timestamp.max()
    result = world.evaluator().drift(pd.concat([log[~is_last], outage(log[is_last])]), max_drop=1)
    assert result.gate.passed is None and message in " ".join(result.gate.obstacles) and result.cautions


def test_an_outage_that_is_over_is_named_and_a_sample_stays_paired():
    world = World(0)
    log = served(world, 3)
    log["item_id"] = log.item_id.where(log.timestamp != START + MONTH, -1)
    result = world.evaluator().drift(log, max_drop=0.1, users=100)
    assert result.gate.passed and "'2024-02', many lists were empty" in result.cautions[0]
    assert result.periods.users.tolist() == [100, 100] and result.verdict.change.users == 100


def test_segments_show_whom_a_change_reached():
    world = World(0)
    on_app = np.arange(362) % 2
    log = pd.concat(
        [
            world.lists(near=0.3 + 0.4 * month * on_app[:, None]).assign(timestamp=START + month * MONTH)
            for month in range(2)
        ]
    )
    users = pd.DataFrame({"user_id": range(362), "device": np.where(on_app, "app", "web")})
    found = (
        world.evaluator().drift(log, segments=users).segments.query("measure == 'bubble_depth'").set_index("segment")
    )
    assert found.p_holm["app"] < 0.001 < 0.05 < found.p_holm["web"] and found.change["app"] > 0.2
