"""How often topics occur, alone and in pairs: the expectations that an item can violate."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.settings import InputPath
from surprise_cli.core.store import Store
from surprise_cli.data.items import Topics
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.text import words
from surprise_cli.io.files import read_text


class Occurrences(NamedTuple):
    single: np.ndarray  # For each topic.
    joint: np.ndarray  # For each pair that was asked about.
    total: int


class Counts(Component):
    def count(self, topics: Topics, first: np.ndarray, second: np.ndarray, store: Store) -> Occurrences:
        raise NotImplementedError


def _in_documents(documents: sp.csr_array, first: np.ndarray, second: np.ndarray) -> Occurrences:
    joint = (documents.T @ documents).tocsr().sorted_indices()[first, second]
    return Occurrences(documents.sum(axis=0), joint, documents.shape[0])


class CatalogueCounts(Counts):
    """Each item of the catalogue is a document."""

    name = "catalogue"

    def count(self, topics: Topics, first: np.ndarray, second: np.ndarray, store: Store) -> Occurrences:
        return _in_documents(topics.membership, first, second)


class CorpusCounts(Counts):
    """Documents that mention a topic as a phrase: each line of a text file, or each file of a folder."""

    name = "corpus"

    path: InputPath
    encoding: str = "utf-8"

    def count(self, topics: Topics, first: np.ndarray, second: np.ndarray, store: Store) -> Occurrences:
        phrases: dict[str, list[tuple[list[str], int]]] = {}
        for topic, name in enumerate(topics.names):
            if phrase := words(name):
                phrases.setdefault(phrase[0], []).append((phrase, topic))
        if self.path.is_dir():
            documents = (
                "".join(read_text(file, self.encoding)) for file in sorted(self.path.rglob("*")) if file.is_file()
            )
        else:
            documents = (line for piece in read_text(self.path, self.encoding) for line in piece.split("\n"))
        lengths: list[int] = []
        mentioned: list[int] = []
        for text in filter(None, map(words, documents)):
            starts = ((n, option) for n, word in enumerate(text) for option in phrases.get(word, ()))
            found = {topic for n, (phrase, topic) in starts if text[n : n + len(phrase)] == phrase}
            lengths.append(len(found))
            mentioned += found
        if not mentioned:
            raise DataError(f"{self.path}: mentions none of the topics, such as '{topics.names[0]}'.")
        return _in_documents(Ragged.of(np.array(lengths), np.array(mentioned)).matrix(len(topics.names)), first, second)
