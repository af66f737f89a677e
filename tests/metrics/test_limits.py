import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.item_surprise import catalogue_surprise, nearest_earlier, nearest_known
from surprise_cli.metrics.limits import Exact, Greedy, Range, Tight, floor, maximum, minimum
from surprise_cli.metrics.limits.ceiling import chain_ceiling
from surprise_cli.metrics.limits.cliques import clique_caps
from surprise_cli.metrics.limits.primitives import smallest
from surprise_cli.metrics.limits.subsets import subset_limits
from surprise_cli.metrics.limits.users import find_limits
from surprise_cli.metrics.surprise import surprise_columns
from surprise_cli.space import neighbours
from surprise_cli.space.spaces import MatrixSpace

KINDS = ["points", "clusters", "duplicates", "ties", "asymmetric", "asymmetric ties"]
seeds, kinds = st.integers(0, 10**6), st.sampled_from(KINDS)


class Searched(Tight):
    small_pool = 0  # Never the subset programme, which is the oracle here.


class Proven(Exact):
    small_pool = 0


def distances(kind, size, seed):
    rng = np.random.default_rng(seed)
    points = rng.random((size, 3))
    if kind in ("clusters", "duplicates"):
        points = points[rng.integers(size // 3 + 1, size=size)] + (kind == "clusters") * 0.05 * points
    d = np.linalg.norm(points[:, None] - points, axis=2)
    d = d * rng.uniform(0.2, 1.8, d.shape) if "asymmetric" in kind else d
    return (np.ceil(4 * d) if "ties" in kind else d).astype(np.float32).astype(float)


def space_of(d):
    return MatrixSpace(d.T, bool((d == d.T).all()))


def limits_of(method, d, known, k):
    space = space_of(d)
    surprise = catalogue_surprise(space, Ragged.of([len(known)], known))
    return Range(*(side[0] for side in method.find(space, surprise, np.array([k]))))


def measured(method, d, known, listed):
    space, lists, history = space_of(d), Ragged.of([len(listed)], listed), Ragged.of([len(known)], known)
    paid = np.minimum(nearest_known(space, history, lists).least, nearest_earlier(space, lists).least)
    limits, _ = find_limits(space, history, lists.lengths, method)
    return surprise_columns(lists.sums(paid), limits, certified=True)


def truth(d, known, k):
    pool = oracles.unknown(d, known)
    table = np.ascontiguousarray(d[np.ix_(pool, pool)].T, np.float32)
    return subset_limits(d[np.ix_(pool, known)].min(axis=1).astype(np.float32), table, k)


def test_the_dissertations_example_of_order():
    d = np.array([[0, 3, 5], [3, 0, 4], [5, 4, 0]], float)
    results = [measured(Exact(), d, [0], listed) for listed in ([1, 2], [2, 1])]
    assert [result["surprise"][0] for result in results] == [7, 8]
    assert [result["normalised_surprise"][0] for result in results] == [0, 1]


@given(kinds, seeds, st.integers(1, 5))
def test_exact_is_brute_force_and_greedy_is_its_definition(kind, seed, k):
    d, known = distances(kind, 8, seed), [0, 1]
    found = limits_of(Exact(), d, known, k)
    assert (found.least, found.most) == pytest.approx(oracles.brute_force(d, known, k))
    assert found.exact
    greedy = limits_of(Greedy(), d, known, k)
    assert (greedy.least, greedy.most) == pytest.approx([oracles.greedy(d, known, k, f) for f in (min, max)])


@pytest.mark.parametrize("longest_short_list", [16, 0])
@settings(max_examples=400)
@given(kinds, seeds, st.integers(1, 13), st.sampled_from([1, 3, 512]), st.integers(1, 3), st.sampled_from([4, 1024]))
def test_the_truth_lies_between_the_tight_limits_and_their_bounds(
    longest_short_list, kind, seed, k, width, history, pool
):
    d, known = distances(kind, 16, seed), list(range(history))
    with pytest.MonkeyPatch.context() as patch:  # Short neighbour lists may loosen a bound, but never break it.
        patch.setattr(neighbours, "_MOST", width)
        patch.setattr(maximum, "LARGEST_POOL", pool)
        patch.setattr(maximum, "LONGEST_SHORT_LIST", longest_short_list)
        patch.setattr(minimum, "LONGEST_SHORT_LIST", longest_short_list)
        found = limits_of(Searched(), d, known, k)
    least, most = truth(d, known, k)
    chain = [found.floor, least, found.least, found.greedy_least]
    assert (np.diff(chain) >= -1e-6).all()
    assert (np.diff([found.greedy_most, found.most, most, found.ceiling]) >= -1e-6).all()


@given(kinds, seeds, st.integers(2, 9))
def test_pruning_and_solving_reach_the_truth(kind, seed, k):
    d = distances(kind, 16, seed)
    found = limits_of(Proven(seconds=60), d, [0], k)
    assert (found.least, found.most) == pytest.approx(truth(d, [0], k), rel=1e-5)
    assert found.exact


@given(kinds, seeds, st.integers(1, 6), st.integers(1, 8))
def test_the_ceiling_holds_for_items_outside_the_pool(kind, seed, k, judges):
    d = distances(kind, 14, seed)
    ranked = 1 + np.argsort(-d[1:, 0], kind="stable")
    pool, outside = ranked[:7], d[ranked[7], 0]
    table = np.ascontiguousarray(d[np.ix_(pool, pool)].T, np.float32)
    assert chain_ceiling(d[pool, 0].astype(np.float32), table, outside, k, judges) >= truth(d, [0], k)[1] - 1e-6


@settings(max_examples=20)
@given(kinds, seeds)
def test_in_a_larger_catalogue_the_exact_score_lies_in_the_interval(kind, seed):
    d, listed = distances(kind, 100, seed), [5, 60, 99]
    totals = [d[1:, 0, None, None], np.minimum(d[1:, 0], d[1:, 1:].T)[:, :, None]]
    third = np.minimum(np.minimum(d[1:, 0], d[1:, 1:].T)[:, None, :], d[1:, 1:].T[None])
    a, b, c = np.indices(third.shape)
    every = (totals[0] + totals[1] + third)[(a != b) & (b != c) & (a != c)]
    exact = (oracles.surprise(d, [0], listed) - every.min()) / np.ptp(every)
    for method in (Tight(), Exact(seconds=60)):
        result = measured(method, d, [0], listed)
        assert result["normalised_low"][0] - 1e-6 <= exact <= result["normalised_high"][0] + 1e-6
    assert result["normalised_surprise"][0] == pytest.approx(exact, abs=1e-5)


@given(kinds, seeds, st.integers(2, 3), st.integers(0, 2))
def test_the_bounds_hold_when_few_items_get_moats_and_few_are_searched(kind, seed, k, known_sevens):
    d = distances(kind, 30, seed)
    known = [0, *range(1, 1 + 7 * known_sevens)]
    with pytest.MonkeyPatch.context() as patch:  # As in a large catalogue.
        patch.setattr(floor, "_FEWEST_SEEDS", 1)
        patch.setattr(maximum, "_SEARCHED_POOL", k)
        patch.setattr(maximum, "clique_pool", lambda size, k: 4 * k)
        found = limits_of(Searched(), d, known, k)
    least, most = oracles.brute_force(d, known, k)
    assert (np.diff([found.floor, least, found.least]) >= -1e-6).all()
    assert (np.diff([found.most, most, found.ceiling]) >= -1e-6).all()


@given(kinds, seeds, st.floats(0, 1))
def test_no_sequence_pays_more_than_the_highest_caps_of_the_cliques(kind, seed, last_step):
    d = distances(kind, 11, seed)
    pool = 1 + np.argsort(-d[1:, 0], kind="stable")
    table = np.maximum(d, d.T)[np.ix_(pool, pool)].astype(np.float32)
    ceilings = np.sort(clique_caps(d[pool, 0].astype(np.float32), table, last_step))[::-1].cumsum(dtype=float)
    assert (ceilings >= [truth(d, [0], k)[1] - 1e-6 for k in range(1, 11)]).all()


@pytest.mark.parametrize("k", [17, 100, 256, 257, 390])
def test_long_lists_enter_the_clusters_and_prove_it(k):
    """Beside the user, items lie 1 apart. Far off lie 40 clumps of 10 copies, each 3 from the last."""
    points = np.r_[0, -np.arange(1, 401), np.repeat(3.0 * np.arange(1, 41), 10)]
    found = limits_of(Tight(), np.abs(points[:, None] - points), [0], k)
    assert found.greedy_least == k
    assert found.least == 3 * (k // 10) + min(k % 10, 3)
    assert found.least - 3 <= found.floor <= found.least


@given(seeds, st.sampled_from([1, 7, 128, 129, 400, 900]))
def test_smallest_is_a_stable_sort_of_the_finite_keys(seed, count):
    keys = np.random.default_rng(seed).integers(-40, 41, 500).astype(np.float32)
    keys[keys == 40] = np.inf
    expected = np.argsort(keys, kind="stable")[: min(count, np.isfinite(keys).sum())]
    np.testing.assert_array_equal(smallest(keys, count), expected)


def test_tight_finds_the_cluster_that_greedy_will_not_pay_to_enter():
    points = np.r_[0, -np.arange(1, 31), np.full(10, 3.0)]
    found = limits_of(Tight(), np.abs(points[:, None] - points), [0], 10)
    assert (found.greedy_least, found.least, found.floor) == pytest.approx((10, 3, 3), abs=0.5)
    assert found.least == 3


def test_a_user_who_runs_out_of_time_keeps_a_true_interval_and_is_marked():
    d = distances("asymmetric", 400, 3)
    hurried, tight = limits_of(Exact(seconds=1e-6), d, [0], 25), limits_of(Tight(), d, [0], 25)
    assert not hurried.exact
    assert hurried.floor <= tight.least <= tight.most <= hurried.ceiling


def test_true_limits_only_widen_as_the_catalogue_grows():
    d = distances("clusters", 16, 4)
    found = [limits_of(Exact(), d[:size, :size], [0], 4) for size in range(6, 17)]
    assert (np.diff([each.least for each in found]) <= 1e-9).all()
    assert (np.diff([each.most for each in found]) >= -1e-9).all()
