"""How often topics occur, alone and in pairs: the expectations that an item can violate."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.components import Component
from surprise_cli.core.errors import DataError
from surprise_cli.core.globbing import files_of
from surprise_cli.core.settings import InputPath
from surprise_cli.core.store import Store
from surprise_cli.data.items import Topics
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.text import words
from surprise_cli.io.excerpts import quoted
from surprise_cli.io.files import label, read_text

# By its first word: the words of each phrase, and its topic.
type _Phrases = dict[str, list[tuple[list[str], int]]]


class Occurrences(NamedTuple):
    single: np.ndarray  # For each topic.
    joint: np.ndarray  # For each pair that was asked about.
    total: int


class Counts(Component):
    def count(self, topics: Topics, first: np.ndarray, second: np.ndarray, store: Store) -> Occurrences:
        """For each topic, and for each pair of `first[n]` and `second[n]`."""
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
        phrases_by_first_word: _Phrases = defaultdict(list)
        for topic, name in enumerate(topics.names):
            if phrase := words(name):
                phrases_by_first_word[phrase[0]].append((phrase, topic))
        lengths: list[int] = []
        mentioned: list[int] = []
        for document in self._documents():
            if text := words(document):
                found = _topics_in(text, phrases_by_first_word)
                lengths.append(len(found))
                mentioned += found
        if not mentioned:
            raise DataError(f"{label(self.path)}: mentions none of the topics, such as {quoted(topics.names[0])}.")
        documents = Ragged.of(np.array(lengths), np.array(mentioned)).matrix(len(topics.names))
        return _in_documents(documents, first, second)

    def _documents(self) -> Iterator[str]:
        if self.path.is_dir():
            for file in files_of(self.path):
                yield "".join(read_text(file, self.encoding))
        else:
            for piece in read_text(self.path, self.encoding):
                yield from piece.split("\n")


def _topics_in(text: list[str], phrases_by_first_word: _Phrases) -> set[int]:
    found = set()
    for start, word in enumerate(text):
        for phrase, topic in phrases_by_first_word.get(word, ()):
            if text[start : start + len(phrase)] == phrase:
                found.add(topic)
    return found
