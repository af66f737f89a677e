import doctest

import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sample_spaces import long_tailed, streamed
from scipy import stats

from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.item_surprise import catalogue_surprise, nearest_known
from surprise_cli.space import distances, sparse
from surprise_cli.space.spaces import MatrixSpace
from surprise_cli.space.summary import distribution

every_distance = pytest.mark.parametrize("name", oracles.DISTANCES)
either_form = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])


def counts(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 6, (rows, columns)) * (rng.random((rows, columns)) < 0.4)
    values[np.arange(rows), rng.integers(columns, size=rows)] += 1
    return values.astype(float)


@every_distance
@either_form
@given(arrays(float, (5, 4), elements=st.sampled_from([0, 0, 0.25, 1, 2, 7.5])))
def test_each_distance_is_its_definition(name, form, vectors):
    vectors[vectors.sum(axis=1) == 0, 0] = 1
    space, expected = streamed(name, form(vectors)), oracles.matrix(name, vectors)
    np.testing.assert_allclose(space.matrix().T, expected, rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(space.rows(np.arange(5), reverse=True), expected, rtol=1e-5, atol=1e-7)


@every_distance
@either_form
def test_large_catalogues_keep_duplicates_at_zero_and_close_pairs_precise(name, form):
    rng = np.random.default_rng(1)
    vectors = rng.random((1100, 24)) * 50
    vectors[1000], vectors[1001] = vectors[3], vectors[4] * (1 + 1e-3 * rng.random(24))
    found = streamed(name, form(vectors)).matrix()
    assert found[3, 1000] == found[1000, 3] == 0 and not found.diagonal().any()
    for i, j in [(4, 1001), *rng.integers(1000, size=(200, 2))]:
        assert found[j, i] == pytest.approx(oracles.distance(name, vectors[i], vectors[j]), rel=5e-5)


def test_a_large_offset_does_not_cancel_away_small_distances():
    vectors = np.random.default_rng(2).random((1100, 8))
    shifted, plain = (streamed("euclidean", vectors + offset).matrix() for offset in (1e6, 0))
    np.testing.assert_allclose(shifted, plain, rtol=2e-5)


@every_distance
@either_form
def test_blocks_from_vectors_equal_the_matrix(name, form):
    stream = streamed(name, form(counts(1300, 12)))
    matrix, rng = MatrixSpace(stream.matrix(), stream.symmetric), np.random.default_rng(3)
    known, listed = (Ragged.from_padded(rng.random((40, 1300)).argsort(axis=1)[:, :k]) for k in (30, 6))
    close = {"rtol": 2e-5, "atol": 1e-7}
    np.testing.assert_allclose(catalogue_surprise(stream, known), catalogue_surprise(matrix, known), **close)
    np.testing.assert_allclose(
        nearest_known(stream, known, listed).mean, nearest_known(matrix, known, listed).mean, **close
    )
    np.testing.assert_allclose(stream.among(listed[0]), matrix.among(listed[0]), **close)


@pytest.mark.parametrize("users", [3, 200])
@pytest.mark.parametrize("items", [20, 32, 75])
def test_surprise_is_the_least_distance_to_a_history_however_many_users_share_the_pass(users, items):
    rng = np.random.default_rng(items)
    matrix = rng.random((items, items), np.float32)
    known = rng.random((users, items)).argsort(axis=1)[:, :9]
    expected = matrix[known].min(axis=1)
    np.put_along_axis(expected, known, -1, axis=1)
    np.testing.assert_array_equal(catalogue_surprise(MatrixSpace(matrix, False), Ragged.from_padded(known)), expected)


def test_the_distribution_of_distances_is_scipys():
    vectors = counts(60, 9)
    pairs = oracles.matrix("kullback-leibler", vectors)[~np.eye(60, dtype=bool)]
    found = distribution(streamed("kullback-leibler", vectors))
    expected = pairs.mean(), stats.variation(pairs), stats.skew(pairs), pairs.min(), pairs.max()
    assert (found.mean, found.cv, found.skew, found.least, found.most) == pytest.approx(expected, rel=1e-5)
    assert found.shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["cosine", "jaccard"])
def test_surprise_from_shared_features_alone_equals_that_from_whole_rows(name, monkeypatch):
    vectors = long_tailed(900)
    known = Ragged.from_padded(np.random.default_rng(5).random((30, 900)).argsort(axis=1)[:, :4])
    expected = catalogue_surprise(streamed(name, vectors), known)
    monkeypatch.setattr(sparse, "_LARGE", 0)
    space = streamed(name, vectors)
    assert 0.2 < space.pairwise().overlaps.is_rare(known.values).mean() < 1
    np.testing.assert_array_equal(catalogue_surprise(space, known), expected)


def test_the_example_of_a_distance_runs():
    failed, tried = doctest.testmod(distances)
    assert tried and not failed
