"""Everything that is known about one catalogue."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from surprise_cli.core.hashing import digest
from surprise_cli.data.ids import Ids
from surprise_cli.data.items import Items
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.vectors import Vectors

# What an item must have to be in the catalogue. `english` is a description that the text pipeline accepts.
type Need = Literal["ratings", "descriptions", "english", "titles", "topics", "vectors"]


@dataclass(frozen=True)
class Dataset:
    """As read, each part has its own items. After `over`, all share the catalogue's positions."""

    ratings: Ratings
    items: Items
    vectors: Vectors | None = None

    @property
    def catalogue(self) -> Ids:
        return self.ratings.items

    @cached_property
    def key(self) -> str:
        """Covers all that a recommender can read, but for vectors, which spaces answer for."""
        return digest(self.ratings.full_key, self.items.key)

    def over(self, catalogue: Ids) -> Dataset:
        """The same data for these items. The vectors stay only if every item has one."""
        vectors = None
        if self.vectors is not None and (self.vectors.ids.find(catalogue) >= 0).all():
            vectors = self.vectors.over(catalogue)
        return Dataset(self.ratings.over(catalogue), self.items.over(catalogue), vectors)
