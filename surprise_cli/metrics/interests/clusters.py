"""Interests as clusters of items' vectors, found several times over so that no one seed matters."""

import numpy as np
import scipy.sparse as sp

from surprise_cli.data.dataset import Dataset

CLUSTERS = 24
CLUSTERINGS = 8
_ROUNDS = 25
_MOST_FITTED = 10_000  # Items. In a larger catalogue, the centres are fitted to so many, drawn by their weights.
_NAMED = 3  # Items in a label.


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def clustered(
    vectors: np.ndarray, items: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator, count: int
) -> sp.csr_array:
    """A catalogue of `size` by the `count` clusters of every clustering. Only `items` have `vectors`, and so any."""
    shape = size, count * CLUSTERINGS
    if not len(items):
        return sp.csr_array(shape)
    directions = unit(vectors).astype(np.float32)
    nearest = [(directions @ _centres(directions, weights, count, rng).T).argmax(axis=1) for _ in range(CLUSTERINGS)]
    columns = np.column_stack(nearest) + count * np.arange(CLUSTERINGS)
    return sp.csr_array((np.ones(columns.size), (items.repeat(CLUSTERINGS), columns.ravel())), shape=shape)


def _centres(directions: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Spherical k-means (Dhillon & Modha 2001). With popularity for weights, clusters go where people's choices are."""
    if len(directions) > _MOST_FITTED:
        drawn = rng.choice(len(directions), _MOST_FITTED, p=weights / weights.sum())
        directions, weights = directions[drawn], np.ones(_MOST_FITTED)
    count = min(count, len(directions))
    centres = directions[rng.choice(len(directions), count, replace=False, p=weights / weights.sum())]
    weighted = directions * weights[:, None].astype(np.float32)
    members = np.eye(count, dtype=np.float32)
    for _ in range(_ROUNDS):
        before, centres = centres, unit(members[(directions @ centres.T).argmax(axis=1)].T @ weighted)
        if np.array_equal(before, centres):
            break
    return centres


def labels_of(table: sp.csr_array, dataset: Dataset) -> list[str]:
    """For each cluster of the first clustering, the titles of its best-known items; or their ids, with no titles."""
    members = table[:, : table.shape[1] // CLUSTERINGS].tocsc()
    labels = []
    for items in np.split(members.indices, members.indptr[1:-1]):
        best = items[np.argsort(-dataset.ratings.popularity[items], kind="stable")[:_NAMED]]
        names = [f"item {name}" for name in dataset.catalogue.names(best)]
        if dataset.items.titles is not None:
            names = [title.strip()[:50] or name for title, name in zip(dataset.items.titles[best], names, strict=True)]
        labels.append("; ".join(names))
    return labels
