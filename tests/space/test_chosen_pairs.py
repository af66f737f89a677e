"""Vectors on which the quick formulas cancel, against the definitions in 80 digits."""

from decimal import Decimal, localcontext

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse as sp
from sample_spaces import streamed

import surprise_cli
from surprise_cli.space import sparse
from surprise_cli.space.neighbours import nearest_items

every_distance = pytest.mark.parametrize("name", oracles.DISTANCES)
either_form = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])


def smoothed(x):
    fill = 1 / (len(x) * (x.sum() + 1))
    return np.where(x > 0, x / x.sum() * (1 - fill * int((x == 0).sum())), fill)


def ln(x):
    return np.array([value.ln() for value in x])


def definition(name, x, y):
    if name == "euclidean":
        return ((x - y) ** 2).sum().sqrt()
    if name == "cosine":
        return (1 - x.dot(y) / (x.dot(x) * y.dot(y)).sqrt()) / 2
    if name == "jaccard":
        return 1 - np.minimum(x, y).sum() / np.maximum(x, y).sum()
    p = smoothed(x)
    q = smoothed(y)
    if name == "kullback-leibler":
        return p.dot(ln(p / q))
    if name == "jensen-shannon":
        return p.dot(ln(2 * p / (p + q))) + q.dot(ln(2 * q / (p + q)))
    ratios = ln(p / q)
    return ((ratios - ratios.sum() / len(p)) ** 2).sum().sqrt()


def precise(name, vectors):
    """[i, j] = dist(i, j)"""
    with localcontext(prec=80):
        rows = [np.array([Decimal(value) for value in row]) for row in vectors.tolist()]
        table = np.array([[definition(name, x, y) for y in rows] for x in rows], float)
    return np.where(table > 1e-60, table, 0)


def with_offset(where, offset, rows=7, columns=6):
    rng = np.random.default_rng(0)
    vectors = rng.integers(1, 4, (rows, columns)) * (rng.random((rows, columns)) < 0.4) * 1.0
    vectors[-1] = vectors[0]
    if where == "one column":
        return np.c_[vectors, np.full(rows, offset)]
    if where == "half the items":
        return np.c_[vectors, 1 + offset * (np.arange(rows) % 2 == 0)]
    return vectors + offset


@every_distance
@either_form
@pytest.mark.parametrize("where", ["one column", "half the items", "every column"])
@pytest.mark.parametrize("offset", [30, 2e3, 2e6, 1e9])
def test_an_offset_cancels_no_distance(name, form, where, offset):
    vectors = with_offset(where, offset)
    space = streamed(name, form(vectors))
    expected = precise(name, vectors)
    np.testing.assert_allclose(space.matrix().T, expected, rtol=1e-5)
    np.testing.assert_allclose(space.rows(np.arange(len(vectors)), reverse=True), expected, rtol=1e-5)


@every_distance
@either_form
@pytest.mark.parametrize("where", ["one column", "half the items", "every column"])
def test_nor_does_it_in_a_catalogue_that_is_multiplied_in_single_precision(name, form, where):
    vectors = with_offset(where, 2e6, rows=1025)
    some = np.r_[:6, 1024]
    found = streamed(name, form(vectors)).rows(some, reverse=True)[:, some]
    np.testing.assert_allclose(found, precise(name, vectors[some]), rtol=5e-5)


@pytest.mark.parametrize("name", ["cosine", "kullback-leibler", "jensen-shannon", "aitchison"])
@either_form
def test_rounding_does_not_part_vectors_that_differ_only_in_length(name, form):
    vectors = np.arange(1.0, 30)[:, None] * [3, 7, 11, 2, 5]
    assert not streamed(name, form(vectors)).matrix().any()


def test_items_that_share_only_an_offset_are_not_taken_for_copies(monkeypatch):
    monkeypatch.setattr(sparse, "_LARGE", 0)
    pairs = sp.kron(sp.eye_array(50), np.full((2, 1), 2e6))
    graph = nearest_items(streamed("cosine", sp.hstack([pairs, sp.eye_array(100)], format="csr")), 1)
    np.testing.assert_allclose(graph.distances, 1 / (2 * (4e12 + 1)), rtol=1e-6)


@every_distance
def test_the_proven_interval_holds_for_one_hot_vectors_with_an_offset(name):
    size = 24
    weights = np.random.default_rng(1).uniform(1, 3, size)
    vectors = np.c_[np.diag(weights), np.full(size, 2e6)]
    listed = [5, 9]
    d = precise(name, vectors)
    least, most = oracles.brute_force(d, [0], len(listed))
    truth = (oracles.surprise(d, [0], listed) - least) / (most - least)

    ratings = pd.DataFrame({"user_id": [1], "item_id": [0]})
    lists = pd.DataFrame({"user_id": 1, "item_id": listed, "rank": [1, 2]})
    (row,) = surprise_cli.score(ratings, lists, vectors=(np.arange(size), vectors), distance=name).users.itertuples()
    assert 0 < truth < 1
    assert row.normalised_low - 1e-4 <= truth <= row.normalised_high + 1e-4
    assert row.normalised_high - row.normalised_low < 0.01
