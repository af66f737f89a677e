"""Narrowness, breadth and users locked in, against their definitions."""

from itertools import combinations

import helpers
import numpy as np
import oracles
import pandas as pd
import pytest
from helpers import long_form, table

from benchmarks import zoo
from benchmarks.rates import coverage_of_interests
from surprise_cli import DataError, Evaluator, evaluate, score
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.interests.content import content_interests
from surprise_cli.metrics.interests.locking import locked_in
from surprise_cli.metrics.interests.signal import breadth_of_own_runs, signal
from surprise_cli.metrics.interests.taste import taste_interests

ITEMS = 60
RNG = np.random.default_rng(0)
FLAGS = RNG.random((ITEMS, 6)) < 0.25  # Some items have no topic.
GENRES = table([(n, "|".join(f"g{g}" for g in np.flatnonzero(row))) for n, row in enumerate(FLAGS)], "item_id genres")
HISTORIES = {user: RNG.choice(ITEMS, RNG.integers(1, 15), replace=False).tolist() for user in range(50)}
LISTS = {user: RNG.choice(ITEMS, RNG.integers(1, 14)).tolist() for user in HISTORIES}
BY_RANK = 1 / np.arange(1, 11)


def assert_as_defined(found, prefix, vectors_for):
    listed = [oracles.concentration(vectors_for(user)[LISTS[user][:10]], BY_RANK) for user in LISTS]
    own = [oracles.concentration(vectors_for(user)[HISTORIES[user]]) for user in LISTS]
    both = pd.DataFrame({"listed": listed, "own": own})
    np.testing.assert_allclose(found[f"{prefix}narrowness"], both.listed - both.own, atol=1e-12)
    assert found[f"{prefix}breadth"][0] == pytest.approx(oracles.breadth(*both.dropna().mean()))


def test_in_content_they_are_their_definitions():
    found = evaluate(long_form(HISTORIES), long_form(LISTS), ["content-narrowness", "content-breadth"], items=GENRES)
    assert_as_defined(found, "content_", lambda user: FLAGS * 1.0)


def test_in_taste_they_are_their_definitions_given_the_interests():
    found = evaluate(long_form(HISTORIES), long_form(LISTS), ["narrowness", "breadth"], seed=5)
    interests = taste_interests(helpers.dataset(long_form(HISTORIES)), 5)
    tables = interests.vectors.toarray()[:-1].reshape(2, ITEMS, -1)
    assert_as_defined(found, "", lambda user: tables[interests.judges[user]])


def test_no_user_is_judged_by_clusters_that_their_own_history_shaped():
    before = taste_interests(helpers.dataset(long_form(HISTORIES)), 5)
    after = taste_interests(helpers.dataset(long_form(HISTORIES | {0: list(range(30))})), 5)
    old, new = (each.vectors.toarray()[:-1].reshape(2, ITEMS, -1) for each in (before, after))
    own = before.judges[0]
    assert (old[own] == new[own]).all() and (old[1 - own] != new[1 - own]).any()


def test_a_user_is_locked_in_as_every_possible_deal_would_have_it():
    flags = np.eye(4)[np.arange(ITEMS) % 4]
    items = table([(n, f"g{n % 4}") for n in range(ITEMS)], "item_id genres")
    interests = content_interests(helpers.dataset(long_form({0: range(ITEMS)}), items=items), 0)
    hand, history = [0, 4, 8, 12], [1, 2, 3, 5, 6, 7, 9, 10, 11, 16]

    def deal(chosen):
        rest = [item for item in hand + history if item not in chosen]
        return oracles.concentration(flags[list(chosen)]), oracles.concentration(flags[rest])

    dealt, rest = np.array([deal(chosen) for chosen in combinations(hand + history, 4)]).T
    flagged = [
        (dealt >= c - 1e-9).mean() <= 0.05 and oracles.breadth(c, r) < 0.6 for c, r in zip(dealt, rest, strict=True)
    ]
    copies = 2000
    users = np.zeros(copies, int)
    listed, known = (Ragged.from_padded(np.tile(each, (copies, 1))) for each in (hand, history))
    found = locked_in(interests, users, listed, known, interests.mix(users, known), np.arange(copies, dtype=np.uint64))
    assert flagged[0] and found[:, 0].all()
    assert found[:, 1].mean() == pytest.approx(np.mean(flagged), rel=0.1)


def test_the_signal_is_concentration_within_users_over_that_between_them():
    dataset = helpers.dataset(long_form(HISTORIES), items=GENRES)
    unit = FLAGS / np.maximum(np.linalg.norm(FLAGS, axis=1, keepdims=True), 1)
    placed = [unit[[item for item in items if FLAGS[item].any()]] for items in HISTORIES.values()]
    counted = [rows for rows in placed if len(rows) > 1]
    between = np.mean([(one @ other.T).mean() for one, other in combinations(counted, 2)])
    found = signal(content_interests(dataset, 0), dataset.ratings, 0)
    assert found.ratio == pytest.approx(np.mean([oracles.concentration(rows) for rows in counted]) / between)
    assert found.informed == np.mean([len(rows) >= 3 for rows in placed])


def test_own_runs_are_narrow_only_where_people_choose_in_bursts():
    items = table([(n, f"g{n // 10}") for n in range(30)], "item_id genres")
    log = table([(user, item, item) for user in range(40) for item in range(30)], "user_id item_id timestamp")

    def runs(log):
        dataset = helpers.dataset(log, items=items)
        return breadth_of_own_runs(content_interests(dataset, 0), dataset.ratings, np.arange(40), 0)

    assert runs(log) == pytest.approx(0, abs=1e-9)
    assert runs(log.assign(timestamp=RNG.random(len(log)))) == pytest.approx(1, abs=0.05)
    assert np.isnan(runs(log.assign(timestamp=0))) and np.isnan(runs(log.assign(timestamp="soon")))


def test_interests_have_labels_that_a_person_can_read(small, small_lists):
    ratings, items = small
    vectors = items.item_id, RNG.random((len(items), 300))

    def labels(aspect, **given):
        return score(ratings, small_lists, **given).interests.query("aspect == @aspect").label

    assert labels("taste").str.match(r"item \d+").all()
    assert labels("taste", items=items).str.startswith("Synthetic").all()
    assert set(labels("content", items=items)) == set(items.genres.str.lower().str.split("|").explode())
    assert {"space", "crime"} < set(labels("content", items=items[["item_id", "title"]]))
    assert labels("content", vectors=vectors).str.match(r"item \d+").all()
    shares = score(ratings, small_lists, items=items).interests.groupby("aspect")[["histories", "lists"]].sum()
    np.testing.assert_allclose(shares, 1)
    with pytest.raises(DataError, match="--items"):
        evaluate(ratings, small_lists, ["content-narrowness"])


def test_clustered_vectors_find_a_lock_into_one_of_their_regions():
    log, items = zoo.planted(users=300)
    world = zoo.Zoo(log, items)
    points = 100 + np.eye(20)[items.item_id % 20] + RNG.normal(0, 0.1, (len(items), 20))
    evaluator = Evaluator(world.train, vectors=(items.item_id, points))
    locked, own = (
        evaluator.evaluate(each, ["content-breadth"]) for each in (world.locked_into_a_genre(), world.own_choices())
    )
    assert locked.content_breadth[0] < 0.5 and 0.93 < own.content_breadth[0] < 1.1


@pytest.mark.slow
def test_the_intervals_cover_the_truth_over_new_users_and_new_clusters():
    """Sixty worlds are too few to hold each system to the rate; `make bench TOPICS=rates` does that."""
    assert (coverage_of_interests(60, users=300).mean() >= 0.93).all()
