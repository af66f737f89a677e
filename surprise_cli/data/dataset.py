"""Everything that is known about one catalogue."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from surprise_cli.core.store import digest
from surprise_cli.data.columns import Dialect
from surprise_cli.data.ids import Ids
from surprise_cli.data.items import Items, read_items
from surprise_cli.data.ratings import Ratings, read_ratings
from surprise_cli.data.vectors import Vectors, read_vectors


@dataclass(frozen=True)
class Dataset:
    """As read, each part has its own items. After `over`, all share the catalogue's positions."""

    ratings: Ratings
    items: Items
    vectors: Vectors | None = None

    @classmethod
    def read(cls, sources: Mapping[str, Any], dialects: Mapping[str, Dialect]) -> "Dataset":
        """Both by role: `ratings`, and any of `items`, `descriptions`, `vectors` and `vector_ids`."""
        ratings = read_ratings(sources["ratings"], dialects["ratings"])
        items = read_items(sources["items"], dialects["items"]) if "items" in sources else Items(ratings.items)
        if "descriptions" in sources:
            items = items.described_by(read_items(sources["descriptions"], dialects["descriptions"], descriptions=True))
        if "vectors" not in sources:
            return cls(ratings, items)
        return cls(ratings, items, read_vectors(sources["vectors"], dialects["vectors"], sources.get("vector_ids")))

    @property
    def catalogue(self) -> Ids:
        return self.ratings.items

    @cached_property
    def key(self) -> str:
        """Covers all that a recommender can read, but for vectors, which spaces answer for."""
        items, topics = self.items, self.items.topics
        flags = [] if topics is None else [topics.names, topics.membership.indptr, topics.membership.indices]
        text = [None if field is None else list(field) for field in (items.titles, items.descriptions)]
        return digest(self.ratings.key, self.ratings.times, self.ratings.first_times, items.arrivals, *flags, *text)

    def over(self, catalogue: Ids) -> "Dataset":
        covered = self.vectors is not None and (self.vectors.ids.find(catalogue) >= 0).all()
        vectors = self.vectors.over(catalogue) if self.vectors is not None and covered else None
        return Dataset(self.ratings.over(catalogue), self.items.over(catalogue), vectors)
