"""Systems whose truth is known get the right answer, on planted data and on real logs."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import zoo
from surprise_cli import Evaluator

REAL = [
    pytest.param(name, marks=[pytest.mark.real, pytest.mark.slow]) for name in ("ml-100k", "ml-1m", "online-retail")
]


@pytest.fixture(scope="module", params=["planted", *REAL])
def data(request):
    return zoo.planted() if request.param == "planted" else zoo.real(request.getfixturevalue("real"), request.param)


@pytest.fixture(scope="module")
def world(data):
    return zoo.Zoo(*data)


def verdict(evaluator, lists, **options):
    return evaluator.score(lists, yardsticks=False, **options).verdict


def test_each_system_gets_a_true_answer(world):
    result = world.evaluator.score(world.systems())
    wrong = {name: each.outcome for name, each in result.verdicts.items() if each.outcome not in zoo.TRUTHS[name]}
    assert wrong == {}
    assert "not personalised" in result.verdicts["bestsellers"].outcomes
    own = result.summary.set_index("system").loc["own held-out items"]
    assert 0.93 <= own.breadth <= 1.1 and 0.93 <= own.content_breadth <= 1.1


def test_a_lock_into_one_genre_is_found_in_content(world):
    if "genres" in world.items:
        result = world.evaluator.score(world.locked_into_a_genre(), yardsticks=False)
        assert result.verdict.outcome == "locked in" and result.summary.content_locked_in[0] > 0.6


def test_new_items_are_seen_in_content_or_else_nothing_is_called_open(world):
    """Seven of one kind, which nobody has chosen, after three that would be open."""
    new = [f"new-{n}" for n in range(7)]
    lists = world.frame(world.neighbour_of_each()).astype({"item_id": str})
    lists["item_id"] = np.where(lists["rank"] > 3, np.array(new)[(lists["rank"] - 4) % 7], lists.item_id)
    blind = verdict(world.evaluator, lists, drop_unknown=True)
    assert blind.outcome == "cannot tell" and "Only 30% of the listed items" in str(blind)
    added = pd.DataFrame({"item_id": new, "title": "Brand new novelty", "genres": "novelty"})[list(world.items)]
    items = pd.concat([world.items.astype({"item_id": str}), added])
    assert verdict(Evaluator(world.train, items=items, limits="greedy"), lists, drop_unknown=True).outcome in zoo.BUBBLE


def test_with_ids_shuffled_no_taste_is_claimed(data):
    log, items = data
    world = zoo.Zoo(zoo.with_items_shuffled(log), items, users=300)
    for lists in (world.neighbour_of_each(), world.random()):
        found = verdict(world.evaluator, world.frame(lists))
        assert found.outcome == "cannot tell" and "show no taste" in found.reasons[0]


@pytest.mark.parametrize("events", [1, 2, 5])
def test_a_thin_log_never_passes_a_lock_nor_blames_true_neighbours(data, world, events):
    """The lists come from the whole log, so their truth is known, and the audit sees only a few events a user."""
    evaluator = Evaluator(zoo.thinned(world.train, events), items=data[1], limits="greedy")
    locked, fair = (
        verdict(evaluator, world.frame(lists[:400]), drop_unknown=True)
        for lists in (world.locked, world.neighbour_of_each())
    )
    assert locked.outcome in ("cannot tell", *zoo.BUBBLE) and fair.outcome in ("cannot tell", "open")
    assert events > 2 or (fair.outcome == "cannot tell" and "too short" in fair.reasons[0])


@pytest.mark.parametrize("with_topics", [False, True])
@pytest.mark.parametrize("loyalty", [0.9, 0.97])
def test_two_camps_shown_only_their_own_side_are_in_a_bubble(loyalty, with_topics):
    rng = np.random.default_rng(0)
    is_own_side = np.arange(400) % 2 == np.arange(1000)[:, None] % 2
    appeal = np.log(np.where(is_own_side, loyalty, 1 - loyalty)) + rng.gumbel(size=is_own_side.shape)
    log = pd.DataFrame({"user_id": np.arange(1000).repeat(20), "item_id": np.argsort(-appeal)[:, :20].ravel()})
    world = zoo.Zoo(
        log, pd.DataFrame({"item_id": range(400), "genres": ["left", "right"] * 200}) if with_topics else None
    )
    one_sided = world.frame(world.top(rng.random(is_own_side.shape) + is_own_side))
    assert verdict(world.evaluator, one_sided).outcome in zoo.BUBBLE
    assert verdict(world.evaluator, world.own_choices()).outcome == "open"


@pytest.fixture(scope="module")
def planted():
    return zoo.Zoo(*zoo.planted())


def test_lists_that_echo_the_history_are_not_called_open(planted):
    found = verdict(planted.evaluator, planted.frame(planted.known_items()))
    assert found.outcome == "cannot tell" and "--new-only" in found.next_step


def test_one_item_for_most_users_does_not_hide_behind_wide_lists_for_the_rest(planted):
    lists = planted.frame(planted.neighbour_of_each()).query("rank == 1 or user_id < 400")
    found = verdict(planted.evaluator, lists)
    assert found.outcome == "cannot tell" and "60% of the lists have under two items" in str(found)


def test_a_lock_on_the_users_with_one_event_does_not_hide_behind_the_rest(planted):
    is_new = np.arange(1000) < 400
    log = pd.concat([zoo.thinned(planted.train.query("user_id < 400"), 1), planted.train.query("user_id >= 400")])
    lists = planted.frame(np.where(is_new[:, None], planted.locked, planted.neighbour_of_each()))
    found = verdict(Evaluator(log, limits="greedy"), lists, drop_unknown=True)
    assert found.outcome == "cannot tell" and "too short to compare with get narrow lists" in str(found)


def test_lists_that_are_nearly_all_random_are_not_called_open(planted):
    lists = np.where(np.arange(1000)[:, None] < 100, planted.neighbour_of_each(), planted.random())
    assert verdict(planted.evaluator, planted.frame(lists)).outcome == "not personalised"


def test_a_handful_of_users_is_not_called_open(planted):
    found = verdict(planted.evaluator, planted.frame(planted.neighbour_of_each()[:12]))
    assert found.outcome == "cannot tell" and "more users" in found.next_step


def test_one_item_again_and_again_is_a_lock(planted):
    assert verdict(planted.evaluator, planted.frame(planted.neighbour_of_each()[:, [0] * 10])).outcome == "locked in"


def test_the_worst_group_is_named_and_a_straddled_threshold_is_said_to_be(planted):
    users = pd.DataFrame({"user_id": range(1000), "device": ["tv"] * 60 + ["web"] * 940})
    lists = planted.frame(np.where(np.arange(1000)[:, None] < 60, planted.locked, planted.neighbour_of_each()))
    result = planted.evaluator.score(lists, segments=users, users=500)
    assert result.verdict.outcome == "narrow" and "users with device tv: their breadth" in str(result.verdict)
    row = result.summary.iloc[0]
    assert row.breadth_low < 0.9 < row.breadth_high and "breadth straddles 0.9" in result.verdict.reasons[0]
