"""The one way in. Code outside this folder reads every input through a `Reader`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from surprise_cli.data.dataset import Dataset
from surprise_cli.data.items import Items
from surprise_cli.data.lists import ListFile
from surprise_cli.data.ratings import Ratings
from surprise_cli.io.columns import Dialect
from surprise_cli.io.items import read_items
from surprise_cli.io.lists import ListSource, read_lists
from surprise_cli.io.ratings import read_ratings
from surprise_cli.io.tables import Source, read_table
from surprise_cli.io.vectors import VectorSource, read_vectors


@dataclass(frozen=True)
class Reading:
    """How one input was read."""

    kind: str
    source: str
    rows: int
    users: int | None
    items: int | None
    columns: dict[str, str]  # By role.
    unused: list[str]


@dataclass
class Reader:
    """Reads inputs in one dialect, and keeps a record of how it read each."""

    dialect: Dialect = field(default_factory=Dialect)
    readings: list[Reading] = field(default_factory=list)

    def dataset(
        self,
        ratings: Source,
        items: Source | None = None,
        descriptions: Source | None = None,
        vectors: VectorSource | None = None,
        vector_ids: Path | None = None,
        dialects: Mapping[str, Dialect] | None = None,
    ) -> Dataset:
        """`dialects` is by role, for the files of a known dataset, which have their own."""
        dialect = defaultdict(lambda: self.dialect, dialects or {})
        rated = read_ratings(ratings, dialect["ratings"])
        described = Items(rated.items) if items is None else read_items(items, dialect["items"])
        if descriptions is not None:
            described = described.described_by(read_items(descriptions, dialect["descriptions"], descriptions=True))
        embedded = None if vectors is None else read_vectors(vectors, self.dialect, vector_ids)
        return Dataset(rated, described, embedded)

    def held_out(self, source: Source, ratings: Ratings) -> Ratings:
        """Ratings that a recommender did not see, under their own ids."""
        return read_ratings(source, self.dialect)

    def lists(self, source: ListSource, name: str | None = None) -> list[ListFile]:
        """One `ListFile` for each system in the source."""
        return read_lists(source, self.dialect, name)

    def systems(self, lists: object) -> dict[str, ListFile]:
        named = (
            lists.items()
            if isinstance(lists, Mapping)
            else [(None, each) for each in (lists if isinstance(lists, list) else [lists])]
        )
        files: dict[str, ListFile] = {}
        for file in (file for name, source in named for file in self.lists(source, name and str(name))):
            name, copy = file.name, 1
            while name in files or name == "ratings":
                name = f"{file.name}-{(copy := copy + 1)}"
            files[name] = replace(file, name=name)
        return files

    def user_attributes(self, source: Source, ratings: Ratings) -> pd.DataFrame:
        """A row for each user of the ratings, in their order, and a column of text for each attribute."""
        table = read_table(source, "segments", self.dialect)
        key = table.key("user")
        users, rows = table.ids(key)
        columns = {name: table.column(n).to_pandas() for n, name in enumerate(table.names) if n != key}
        attributes = pd.DataFrame(columns).astype("string").set_axis(rows)
        return attributes.reindex(users.find(ratings.users)).reset_index(drop=True)

    def require_named_columns(self) -> None:
        """Call once every input is read: a column that the dialect names must be in one of them."""
        self.dialect.require_named_columns()
