"""Bubble depth and homogeneity."""

import numpy as np
import oracles
import pandas as pd
import pytest
from helpers import long_form
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import simulated
from surprise_cli import Evaluator, evaluate, score
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.datasets.synthetic import generate
from surprise_cli.metrics.homogeneity import homogeneity
from surprise_cli.space import spaces

ITEMS = 150
RNG = np.random.default_rng(0)
# No two histories are of one size, so every user's peers are certain.
HISTORIES = {
    user: set(RNG.choice(ITEMS, size, replace=False).tolist()) for user, size in enumerate(RNG.permutation(70) + 1)
}
LISTS = {user: RNG.choice(ITEMS, RNG.integers(1, 6)).tolist() for user in HISTORIES}


@pytest.mark.parametrize("memory", ["2GB", 20_000], ids=["matrix", "no matrix"])
@pytest.mark.parametrize("name", ["euclidean", "jaccard", "kullback-leibler"])
@pytest.mark.parametrize("users", [range(70), [3, 40]], ids=["everyone", "a sample"])
def test_depth_is_its_definition(name, memory, users, monkeypatch):
    monkeypatch.setattr(spaces, "_DENSE_BATCH", 40)
    vectors = np.random.default_rng(1).random((ITEMS // 2, 4)).repeat(2, axis=0)  # Twins make ties.
    lists = {user: LISTS[user] for user in users}
    options = {"vectors": (np.arange(ITEMS), vectors), "distance": name, "memory": memory}
    found = evaluate(long_form(HISTORIES), long_form(lists), ["bubble_depth"], **options)
    d = oracles.matrix(name, vectors)
    np.testing.assert_allclose(found.bubble_depth, [oracles.depth(d, HISTORIES, user, lists[user]) for user in lists])


@pytest.mark.parametrize("memory", ["2GB", 20_000], ids=["matrix", "no matrix"])
def test_the_default_is_depth_in_the_audience_space(memory):
    known = np.array([[item in history for item in range(ITEMS)] for history in HISTORIES.values()], float)
    d = oracles.audience(known)
    users = score(long_form(HISTORIES), long_form(LISTS), memory=memory).users
    np.testing.assert_allclose(users.bubble_depth, [oracles.depth(d, HISTORIES, user, LISTS[user]) for user in LISTS])
    np.testing.assert_allclose(users.surprise, [oracles.surprise(d, HISTORIES[u], LISTS[u]) for u in LISTS], atol=1e-6)
    assert users.history_size.tolist() == [len(history) for history in HISTORIES.values()]


def test_peers_of_equal_size_fall_by_the_seed_and_not_by_id():
    """Low ids share one taste, high ids another. Peers chosen by id would share the user's, and hide the bubble."""
    histories = {user: [user // 200 * 10 + (user + n) % 8 for n in range(3)] for user in range(400)}
    lists = {user: [user // 200 * 10 + (user + 4) % 8] for user in histories}
    points = np.arange(20), np.r_[np.zeros(10), np.ones(10)][:, None]
    depths = [
        evaluate(
            long_form(histories), long_form(lists), ["bubble_depth"], vectors=points, distance="euclidean", seed=seed
        )
        for seed in (1, 2)
    ]
    assert depths[0].bubble_depth.mean() == pytest.approx(1 / (1 + 5 / 8), abs=0.03)
    assert not depths[0].equals(depths[1])


def lists_of(rows, users=None):
    items = Ragged.of([len(row) for row in rows], [item for row in rows for item in row])
    return Lists(np.arange(len(rows)) if users is None else np.array(users), items)


@given(st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=5), min_size=3, max_size=8))
def test_homogeneity_and_its_jackknife_are_their_definitions(rows):
    found = homogeneity(lists_of(rows))
    without_each = np.array([oracles.homogeneity(rows[:n] + rows[n + 1 :]) for n in range(len(rows))])
    assert found.value == pytest.approx(oracles.homogeneity(rows)) == found.pseudo_values.mean()
    assert found.pseudo_values.std() == pytest.approx((len(rows) - 1) * without_each.std(), abs=1e-9)


def test_a_user_with_several_lists_is_not_their_own_neighbour():
    assert homogeneity(lists_of([[1, 2], [1, 2], [3, 4]], users=[0, 0, 1])).value == 0
    assert homogeneity(lists_of([[1], [2], [1]], users=[0, 0, 1])).value == 0.5


def test_depth_rises_steadily_as_a_planted_bubble_tightens():
    for depth_at in (
        lambda share: simulated.depth(0, near=share),
        lambda share: simulated.depth_among_genres(0, share),
    ):
        depths = [depth_at(share).mean for share in np.linspace(0, 1, 6)]
        assert abs(depths[0]) < 0.05 and (np.diff(depths) > 0.08).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        lambda seed: simulated.depth(seed, near=1),
        lambda seed: simulated.depth_among_genres(seed, 0.7),
        lambda seed: simulated.depth(seed, "audience", near=0.75),
    ],
)
def test_the_interval_of_depth_covers_the_truth(world):
    found = [world(seed) for seed in range(150)]
    truth = np.mean([each.mean for each in found])
    assert np.mean([each.ci_low <= truth <= each.ci_high for each in found]) >= 0.93


def test_play_counts_and_a_strangers_basket_hardly_move_the_default():
    plain = generate()[0][["user_id", "item_id"]]
    lists = Evaluator(plain).recommend("ease")
    expected = score(plain, lists)
    plays = plain.assign(play_count=np.random.default_rng(0).zipf(1.5, len(plain)))
    pd.testing.assert_frame_equal(score(plays, lists).users, expected.users, check_exact=True)
    basket = pd.concat([plain, long_form({999: range(1000, 1010)})[list(plain)]])
    moved = {
        model: Evaluator(basket, model=model).score(lists).mean - score(plain, lists, model=model).mean
        for model in ("audience", "ratings")
    }
    assert abs(moved["audience"]) < 0.005 and abs(moved["ratings"]) > 0.05
