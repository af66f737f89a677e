"""Interests in content: topics; or else the words of titles; or else clusters of the user's own vectors."""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import generator
from surprise_cli.core.threads import serial_blas
from surprise_cli.data import text
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.ragged import Ragged
from surprise_cli.metrics.interests.base import Interests
from surprise_cli.metrics.interests.clusters import CLUSTERINGS, CLUSTERS, clustered, labels_of, unit

TOPICS = "the items' topics"
_MOST_DIMENSIONS = 256  # Wider vectors are projected at random, which keeps their angles.


def has_content(dataset: Dataset) -> bool:
    items = dataset.items
    return _has_topics(dataset) or any(each is not None for each in (items.titles, dataset.vectors, items.descriptions))


def _has_topics(dataset: Dataset) -> bool:
    return dataset.items.topics is not None and dataset.items.topics.membership.nnz > 0


def content_interests(dataset: Dataset, seed: int) -> Interests:
    items = dataset.items
    everyone = np.zeros(len(dataset.ratings.users), np.int32)
    if items.topics is not None and _has_topics(dataset):
        return Interests.of(TOPICS, [items.topics.membership], everyone, items.topics.names)
    if items.titles is not None:
        flags, words = _word_flags(items.titles)
        return Interests.of("the words of titles", [flags], everyone, words)
    if dataset.vectors is not None:
        table = _clusters_of_vectors(dataset, seed)
        return Interests.of("clusters of your vectors", [table], everyone, labels_of(table, dataset), CLUSTERINGS)
    if items.descriptions is not None:
        flags, words = _word_flags(items.descriptions)
        return Interests.of("the words of descriptions", [flags], everyone, words)
    raise DataError("Interests in content need topics or titles (--items), or vectors (--vectors).")


def _word_flags(texts: Iterable[str]) -> tuple[sp.csr_array, list[str]]:
    """Items by words, less function words and numbers."""
    words: dict[str, int] = {}
    rows = [
        [words.setdefault(word, len(words)) for word in dict.fromkeys(text.words(each)) if _is_telling(word)]
        for each in texts
    ]
    flags = Ragged.of(np.array([len(row) for row in rows]), np.array([column for row in rows for column in row]))
    return flags.matrix(len(words)), list(words)


def _is_telling(word: str) -> bool:
    return word not in text.STOP_WORDS and not word.isdecimal()


def _clusters_of_vectors(dataset: Dataset, seed: int) -> sp.csr_array:
    assert dataset.vectors is not None
    rng = generator(seed, "interests in vectors")
    items = dataset.catalogue.find(dataset.vectors.ids)
    matrix = dataset.vectors.matrix
    with serial_blas():
        if matrix.shape[1] > _MOST_DIMENSIONS:
            matrix = matrix @ rng.standard_normal((matrix.shape[1], _MOST_DIMENSIONS), np.float32)
        vectors = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        directions = unit(vectors - vectors.mean(axis=0))  # An offset that all share says nothing of any.
        weights = dataset.ratings.popularity[items] + 1.0
        return clustered(directions, items, weights, len(dataset.catalogue), rng, CLUSTERS)
