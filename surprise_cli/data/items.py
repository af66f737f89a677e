"""What is known about items: titles, topics, descriptions and when they arrived."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import Lazy
from surprise_cli.data.ids import Ids


@dataclass(frozen=True)
class Topics:
    names: list[str]
    membership: sp.csr_array  # Items by topics, 1 where the item has the topic.

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.membership.indptr)


@dataclass(frozen=True)
class Items:
    """A field is None if no file gave it. Unknown text is empty, and an unknown arrival NaN."""

    ids: Ids
    titles: np.ndarray | None = None
    descriptions: np.ndarray | None = None
    topics: Topics | None = None
    _arrivals: Lazy[np.ndarray | None] = field(default_factory=lambda: Lazy.of(None))

    @property
    def arrivals(self) -> np.ndarray | None:
        """Parsed on first use, so that a job that needs no dates is not stopped by them."""
        return self._arrivals.get()

    @property
    def key(self) -> str:
        parts: list[object] = [self._arrivals.outcome()]
        for texts in (self.titles, self.descriptions):
            parts.append(None if texts is None else list(texts))
        if self.topics is not None:
            parts += [self.topics.names, self.topics.membership.indptr, self.topics.membership.indices]
        return digest(*parts)

    def over(self, catalogue: Ids) -> Items:
        """The same for these items; blank for any that is not here."""
        if catalogue.labels == self.ids.labels:
            return self
        rows = self.ids.find(catalogue)  # -1 picks the blank that is appended below.

        def pick(field: np.ndarray | None, blank: object) -> np.ndarray | None:
            return None if field is None else np.append(field, np.array([blank], field.dtype))[rows]

        topics = self.topics
        if topics is not None:
            padded = sp.vstack([topics.membership, sp.csr_array((1, len(topics.names)))], format="csr")[rows]
            used = np.unique(padded.indices)
            topics = Topics([topics.names[topic] for topic in used], padded[:, used].sorted_indices())
        titles = pick(self.titles, "")
        descriptions = pick(self.descriptions, "")
        return Items(catalogue, titles, descriptions, topics, Lazy(lambda: pick(self.arrivals, np.nan)))

    def described_by(self, other: Items) -> Items:
        ids = self.ids.union(other.ids)
        mine = self.over(ids)
        return Items(ids, mine.titles, other.over(ids).descriptions, mine.topics, mine._arrivals)

    def require_topics(self, purpose: str) -> Topics:
        if self.topics is None or not self.topics.membership.nnz:
            raise DataError(
                f"{purpose} needs topics: give an items file (--items, or `items:` under `dataset`) "
                "with a genres, tags or categories column."
            )
        return self.topics

    def require_titles(self, purpose: str) -> np.ndarray:
        if self.titles is None:
            raise DataError(
                f"{purpose} needs titles: give an items file (--items, or `items:` under `dataset`) "
                "with a title column."
            )
        return self.titles

    def require_descriptions(self, purpose: str) -> np.ndarray:
        if self.descriptions is None:
            raise DataError(
                f"{purpose} needs descriptions: give --descriptions (`descriptions:` under `dataset`), "
                "or an items file with a description column."
            )
        return self.descriptions
