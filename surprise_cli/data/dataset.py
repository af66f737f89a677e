"""Everything that is known about one catalogue."""

from dataclasses import dataclass

from surprise_cli.data.columns import Dialect
from surprise_cli.data.ids import Ids
from surprise_cli.data.items import Items, read_items
from surprise_cli.data.ratings import Ratings, read_ratings
from surprise_cli.data.tables import Source
from surprise_cli.data.vectors import Vectors


@dataclass(frozen=True)
class Dataset:
    """As read, each part has its own items. After `over`, all share the catalogue's positions."""

    ratings: Ratings
    items: Items
    vectors: Vectors | None = None

    @classmethod
    def read(
        cls,
        ratings: Source,
        items: Source | None = None,
        descriptions: Source | None = None,
        vectors: Vectors | None = None,
        dialect: Dialect | None = None,
    ) -> "Dataset":
        rated = read_ratings(ratings, dialect)
        facts = Items(rated.items) if items is None else read_items(items, dialect)
        if descriptions is not None:
            facts = facts.described_by(read_items(descriptions, dialect, descriptions=True))
        return cls(rated, facts, vectors)

    @property
    def catalogue(self) -> Ids:
        return self.ratings.items

    def over(self, catalogue: Ids) -> "Dataset":
        covered = self.vectors is not None and (self.vectors.ids.find(catalogue) >= 0).all()
        vectors = self.vectors.over(catalogue) if self.vectors is not None and covered else None
        return Dataset(self.ratings.over(catalogue), self.items.over(catalogue), vectors)
