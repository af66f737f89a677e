"""What sets off `drift`, and what must not, on planted users whose histories grow month by month."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import zoo
from benchmarks.simulated import MONTH, START
from surprise_cli import Evaluator, write_report

USERS = 400


@pytest.fixture(scope="module")
def world():
    return zoo.Zoo(*zoo.planted(users=USERS))


@pytest.fixture(scope="module")
def evaluator(world):
    """Users choose their held-out items freely, over the months that are served."""
    later = world.held.assign(timestamp=START + np.random.default_rng(0).uniform(0, 5 * MONTH, len(world.held)))
    return Evaluator(pd.concat([world.train.assign(timestamp=START - 1 - world.train.item_id), later]), limits="greedy")


@pytest.fixture(scope="module")
def watch(evaluator):
    world = zoo.Zoo(*zoo.planted(users=USERS))
    later = world.held[world.held.item_id.isin(world.item_ids)]
    world.known[later.user_id, world.item_ids.get_indexer(later.item_id)] = True  # So that no list holds a known item.
    sound = world.neighbour_of_each()
    bestsellers = world.top(np.broadcast_to(world.everyone.sum(axis=0), world.known.shape))
    kinds = {
        "sound": world.neighbour_of_each,
        "duplicates": world.neighbours_of_one,
        "random": world.random,
        "bestsellers": lambda: bestsellers,
        "frozen": lambda: sound,
        "few": lambda: world.neighbour_of_each()[:60],
    }

    def run(*months):
        log = pd.concat(world.frame(kinds[kind]()).assign(timestamp=START + n * MONTH) for n, kind in enumerate(months))
        return evaluator.drift(log, max_drop=0.05)

    return run


def test_a_steady_log_raises_no_alarm(watch):
    result = watch(*["sound"] * 5)
    assert (result.gate.passed, result.verdict.alarms, result.verdict.episodes) == (True, (), ())
    assert {"narrowness", "breadth", "locked_in", "repetition", "choice_breadth"} < set(result.periods)
    assert result.periods.choice_breadth.iloc[-1] == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize(
    ("months", "outcome", "measure"),
    [
        ("sound sound duplicates", "narrowing", "narrowness"),
        ("sound duplicates duplicates duplicates duplicates", "narrowing", "narrowness"),
        ("sound sound random", "broken", "bubble_depth"),
        ("sound random random random random", "broken", "bubble_depth"),
        ("sound sound few", "broken", "users"),
        ("sound frozen frozen frozen", "broken", "repetition"),
    ],
)
def test_each_fault_fails_the_gate_and_the_page_says_so(watch, months, outcome, measure):
    result = watch(*months.split())
    assert (result.gate.exit_status, result.verdict.outcome) == (3, outcome)
    alarms = {alarm.measure for alarm in result.verdict.alarms}
    assert measure in alarms and alarms == {check.measure for check in result.gate.checks if not check.passed}
    if months.endswith("sound few"):
        write_report(result, "page.html")
        assert "<h1>The gate failed.</h1>" in Path("page.html").read_text()


@pytest.mark.parametrize("fault", ["duplicates", "random", "bestsellers", "few"])
def test_a_bad_spell_that_is_over_is_told_and_holds_nothing(watch, fault):
    result = watch("sound", fault, fault, "sound", "sound")
    (episode,) = result.verdict.episodes
    assert result.gate.passed and (episode.start, episode.end) == ("2024-02", "2024-03")
    assert "From 2024-02 to 2024-03 there was an alarm" in str(result.verdict)


def test_a_gap_does_not_clear_lists_that_stand_still_and_lists_that_take_turns_are_not_still(world, evaluator):
    best = world.top(world.ease, 20)
    still = pd.concat(world.frame(best[:, :10]).assign(timestamp=START + n * MONTH) for n in (0, 1, 2, 4))
    assert "repetition" in [alarm.measure for alarm in evaluator.drift(still).verdict.alarms]
    turns = pd.concat(
        world.frame(best[:, turn::2]).assign(timestamp=START + n * MONTH + turn) for n in range(3) for turn in (0, 1)
    )
    assert "repetition" not in [alarm.measure for alarm in evaluator.drift(turns).verdict.alarms]


def test_a_stray_early_list_blinds_nothing_and_a_change_that_may_be_noise_is_inconclusive(world, evaluator):
    sound, narrow = world.frame(world.neighbour_of_each()), world.frame(world.neighbours_of_one())
    log = pd.concat([sound.assign(timestamp=START), narrow.assign(timestamp=START + MONTH)])
    stray = sound.head(10).assign(timestamp=START - 1000)
    assert "narrowness" in evaluator.drift(pd.concat([stray, log])).verdict.worsened
    few = pd.concat([narrow.query("user_id < 4"), sound.query("4 <= user_id < 32")]).assign(timestamp=START + MONTH)
    panel = pd.concat([sound.query("user_id < 32").assign(timestamp=START), few])
    assert evaluator.drift(panel, max_drop=0.05).gate.exit_status == 1


def test_a_log_that_begins_with_an_outage_is_not_held_to_it(watch):
    assert watch("random", "sound", "sound").gate.passed


def test_repetition_is_the_share_of_a_list_that_was_served_the_period_before(world, evaluator):
    first = world.frame(world.random())
    second = first.assign(item_id=first.item_id.where(first["rank"] <= 3, (first.item_id + 400) % 800))
    log = pd.concat([first.assign(timestamp=START), second.assign(timestamp=START + MONTH)])
    expected = len(second.merge(first, on=["user_id", "item_id"])) / len(second)
    np.testing.assert_allclose(
        evaluator.drift(log, drop_unknown=True).periods.repetition, [np.nan, expected], atol=0.01
    )


def test_new_users_who_all_get_bestsellers_raise_homogeneity_by_what_the_periods_show(world, evaluator):
    old = world.neighbour_of_each()
    new = np.where(np.arange(USERS)[:, None] < 150, old, world.top(np.tile(world.everyone.sum(axis=0), (USERS, 1))))
    log = pd.concat([world.frame(old[:150]).assign(timestamp=START), world.frame(new).assign(timestamp=START + MONTH)])
    result = evaluator.drift(log, max_drop=0.05)
    rise = result.periods.homogeneity.diff()[1]
    assert f"Failed: homogeneity rose by {rise:.4f}" in " ".join(result.gate.reasons) and rise > 0.2


@pytest.mark.parametrize(("algorithm", "is_loop"), [("als", True), ("random", False)])
def test_a_feedback_loop_sets_off_the_alarm_though_it_narrows_the_histories_too(world, algorithm, is_loop, cli):
    """Each month, users take three of their ten."""
    events, served = [world.train.assign(timestamp=START - 1 - world.train.item_id)], []
    for month in range(4):
        lists = Evaluator(pd.concat(events), seed=month).recommend(algorithm).assign(timestamp=START + month * MONTH)
        served.append(lists)
        taken = lists.groupby("user_id").sample(3, random_state=month)
        events.append(taken[["user_id", "item_id"]].assign(timestamp=taken.timestamp + 1))
    pd.concat(events).to_csv("events.csv", index=False)
    pd.concat(served).to_csv("served.csv", index=False)
    given = "drift --ratings events.csv --lists served.csv --limits greedy --max-drop 0.2 --json".split()
    printed = json.loads(cli(*given, status=3 * is_loop).stdout)
    assert [alarm["measure"] for alarm in printed["alarms"]] == ["choice_breadth"] * is_loop
