import numpy as np
import pytest
from sample_spaces import long_tailed, streamed
from scipy.spatial.distance import cdist

from surprise_cli.space import cluster_search, clusters, sparse
from surprise_cli.space.neighbours import nearest_items, neighbours
from surprise_cli.space.spaces import MatrixSpace

SIZE = 2400


def embeddings(kind):
    rng = np.random.default_rng(7)
    noise = rng.standard_normal((SIZE, 12))
    clusters = rng.standard_normal((40, 12))[rng.integers(40, size=SIZE)]
    return {
        "no clusters": noise,
        "clusters": clusters + noise / 4,
        "hairline clusters": clusters + noise * 1e-6,
        "a crowd of copies": np.where(np.arange(SIZE)[:, None] % 3, noise, noise[0]),
        "a lattice": np.round(noise[:, :4]) + 0.5,
        "an offset": clusters + noise / 4 + 1e4,
        "lengths of every size": noise * 10 ** rng.uniform(-6, 6, (SIZE, 1)),
    }[kind]


@pytest.fixture(autouse=True)
def many_regions(monkeypatch):
    monkeypatch.setattr(clusters, "_REGION_POINTS", 400)


@pytest.mark.parametrize("size", [2, 40, 5000])
def test_neighbour_lists_are_the_nearest_in_each_direction(size):
    table = np.random.default_rng(size).integers(1, 900, (size, size)).astype(np.float32)
    np.fill_diagonal(table, 0)
    for graph, rows in zip(neighbours(MatrixSpace(table, False)), (table.T, table), strict=True):
        expected = np.argsort(rows[:50], axis=1, kind="stable")[:, 1 : 1 + graph.items.shape[1]]
        np.testing.assert_array_equal(graph.items[:50], expected)
        np.testing.assert_array_equal(graph.distances[:50], np.take_along_axis(rows[:50], expected, 1))


@pytest.mark.parametrize("name", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "kind",
    [
        "no clusters",
        "clusters",
        "hairline clusters",
        "a crowd of copies",
        "a lattice",
        "an offset",
        "lengths of every size",
    ],
)
def test_the_search_by_clusters_finds_what_comparing_every_pair_does(name, kind):
    vectors = embeddings(kind)
    if name == "euclidean":
        table = cdist(vectors, vectors)
    else:
        directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        table = cdist(directions, directions, "sqeuclidean") / 4
    np.fill_diagonal(table, np.inf)
    graph = nearest_items(streamed(name, vectors), 10)
    close = {"rtol": 2e-5, "atol": 1e-28}
    np.testing.assert_allclose(graph.distances, np.sort(table, axis=1)[:, :10], **close)
    np.testing.assert_allclose(graph.distances, np.take_along_axis(table, graph.items, 1), **close)
    assert np.diff(np.sort(graph.items, axis=1)).all()


def test_copies_are_listed_by_position():
    graph = nearest_items(streamed("euclidean", embeddings("a crowd of copies")), 10)
    np.testing.assert_array_equal(graph.items[-3], np.arange(0, 30, 3))


def test_the_search_skips_most_pairs_of_clustered_items(monkeypatch):
    compared = []
    screen = cluster_search._screen

    def counting(products, *others):
        compared.append(products.size)
        screen(products, *others)

    monkeypatch.setattr(cluster_search, "_screen", counting)
    nearest_items(streamed("cosine", embeddings("clusters")), 10)
    assert 0 < sum(compared) < SIZE**2 / 10


def test_lists_do_not_depend_on_threads(monkeypatch):
    graphs = []
    for threads in "14":
        monkeypatch.setenv("SURPRISE_THREADS", threads)
        graphs.append(nearest_items(streamed("cosine", embeddings("no clusters")), 10))
    np.testing.assert_array_equal(*graphs)


@pytest.mark.parametrize("name", ["cosine", "jaccard"])
def test_lists_from_shared_features_alone_equal_a_sort_of_the_matrix(name, monkeypatch):
    monkeypatch.setattr(sparse, "_LARGE", 0)
    space = streamed(name, long_tailed(900))
    assert 0.2 < space.pairwise().overlaps.is_rare(np.arange(900), spare=21).mean() < 1
    table = space.matrix()
    np.fill_diagonal(table, np.inf)
    graph = nearest_items(space, 20)
    np.testing.assert_array_equal(graph.items, np.argsort(table, axis=1, kind="stable")[:, :20])
    np.testing.assert_array_equal(graph.distances, np.sort(table, axis=1)[:, :20])
