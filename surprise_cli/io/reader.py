"""The one way in. Code outside this folder reads every input through a `Reader`."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from surprise_cli.core.errors import ConfigError, DataError, suggestion
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.ids import Ids
from surprise_cli.data.items import Items
from surprise_cli.data.lists import ListFile
from surprise_cli.data.ratings import Ratings
from surprise_cli.io.columns import NO_COLUMN, Dialect, plain, spellings
from surprise_cli.io.context import InputContext, Reading
from surprise_cli.io.excerpts import escaped, quoted, some_ids
from surprise_cli.io.inference.documents import is_source, is_users_and_rows, names_systems
from surprise_cli.io.inputs.items import read_items
from surprise_cli.io.inputs.lists import ListSource, read_lists
from surprise_cli.io.inputs.ratings import read_ratings
from surprise_cli.io.inputs.users import read_user_attributes
from surprise_cli.io.inputs.vectors import VectorSource, read_vectors
from surprise_cli.io.tables import Source

__all__ = ["Reader", "Reading"]

log = logging.getLogger(__name__)
# Where one of these roles has no column, an unused column may be it under an unusual name.
_WEIGHTY_ROLES = {"ratings": {"rating", "time"}, "held-out": {"relevant"}, "lists": {"rank"}}


@dataclass
class Reader:
    """Reads inputs in one dialect, checks each against the ratings, and keeps a record of how it read them.

    >>> reader = Reader()
    >>> dataset = reader.dataset({"ann": ["tea", "jam"], "bob": ["tea"]})
    >>> print(reader.readings[0])
    ratings: read the ratings in memory: 2 rows, 2 users, 2 items; user=user, list=items
    """

    dialect: Dialect = field(default_factory=Dialect)
    readings: list[Reading] = field(default_factory=list)
    _known: dict[str, Ids] = field(default_factory=dict, repr=False)  # The ratings' users and items.
    _known_names: dict[str, str] = field(default_factory=dict, repr=False)
    _catalogues: list[Ids] = field(default_factory=list, repr=False)  # The items of the other files.
    _met: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set), repr=False)  # Names, by kind.

    def dataset(
        self,
        ratings: Source,
        items: Source | None = None,
        descriptions: Source | None = None,
        vectors: VectorSource | None = None,
        vector_ids: Path | None = None,
        dialects: Mapping[str, Dialect] | None = None,
    ) -> Dataset:
        """`dialects` is by input, for the files of a known dataset, which have their own."""
        dialects = dialects or {}
        if vector_ids is not None and vectors is None:
            raise ConfigError("--vector-ids names the items of --vectors, which is not given.")
        self._known = {}
        self._known_names = {}
        rated = read_ratings(ratings, self._context("ratings", dialects.get("ratings")))
        self._known = _ids_of(rated)
        self._known_names = {role: name for role, name in self.readings[-1].columns.items() if role in self._known}

        embedded = None
        catalogue = rated.items
        if vectors is not None:
            embedded = read_vectors(vectors, self._context("vectors"), vector_ids)
            if items is not None or descriptions is not None:
                catalogue = catalogue.union(embedded.ids)  # The other files may tell of unrated items alone.

        def read_described(source: Source, kind: str) -> Items:
            return read_items(source, replace(self._context(kind, dialects.get(kind)), known={"item": catalogue}))

        described = Items(rated.items) if items is None else read_described(items, "items")
        if descriptions is not None:
            described = described.described_by(read_described(descriptions, "descriptions"))
        self._catalogues = [described.ids] if embedded is None else [described.ids, embedded.ids]
        return Dataset(rated, described, embedded)

    def held_out(self, source: Source, ratings: Ratings) -> Ratings:
        """Ratings that a recommender did not see, under their own ids, less any that are judged not relevant."""
        held = read_ratings(source, replace(self._context("held-out"), known=_ids_of(ratings)))
        has_known_user = ratings.users.find(held.users) >= 0
        has_known_item = ratings.items.find(held.items) >= 0
        for catalogue in self._catalogues:
            has_known_item |= catalogue.find(held.items) >= 0
        if not (has_known_user[held.known.owners] & has_known_item[held.known.values]).any():
            raise DataError(
                f"{self.readings[-1].source}: no held-out row has both a user and an item of the ratings. It has users "
                f"such as {some_ids(held.users)} and items such as {some_ids(held.items)}; the ratings have "
                f"{some_ids(ratings.users)} and {some_ids(ratings.items)}."
            )
        return held

    def lists(self, source: ListSource, name: str | None = None) -> list[ListFile]:
        """One `ListFile` for each system in the source. If there is only one, it is called `name`."""
        return read_lists(source, self._context("lists"), name)

    def systems(self, lists: Any) -> dict[str, ListFile]:
        """Each system under a name of its own, from one source, a list of sources, or a dict of them by name."""
        sources: list[tuple[str | None, Any]] = [(None, lists)]
        if isinstance(lists, Mapping) and (not lists or names_systems(lists)):
            sources = [(str(name), source) for name, source in lists.items()]
        elif isinstance(lists, list | tuple) and not is_users_and_rows(lists) and all(map(is_source, lists)):
            sources = [(None, source) for source in lists]
        if not sources:
            raise ConfigError("There are no lists to score.")
        systems: dict[str, ListFile] = {}
        for given_name, source in sources:
            for file in self.lists(source, given_name):
                name = file.name
                copy = 1
                while name in systems or name == "ratings":  # Counts of what was left out are kept under that name.
                    copy += 1
                    name = f"{file.name}-{copy}"
                systems[name] = replace(file, name=name)
        return systems

    def user_attributes(self, source: Source, ratings: Ratings) -> pd.DataFrame:
        """A row for each user of the ratings, in their order, and a column of text for each attribute."""
        return read_user_attributes(source, replace(self._context("segments"), known=_ids_of(ratings)))

    def copy(self) -> Reader:
        """One that knows the same ratings, and goes on with a record of its own."""
        met = defaultdict(set, {kind: set(names) for kind, names in self._met.items()})
        return replace(self, readings=list(self.readings), _met=met)

    def require_named_columns(self) -> tuple[Reading, ...]:
        """Call once every input is read, for their readings. A column that the dialect names must be in one."""
        for key, name in self.dialect.columns.items():
            kind, _, role = key.rpartition(".")
            met = self._met[kind] if kind else set().union(*self._met.values())
            is_met = name in met or any(plain(name) in spellings(each) for each in met)
            if name != NO_COLUMN and not is_met:
                found = escaped(suggestion(name, sorted(met)))[:300] if met else "No such input was given."
                inputs = f"file of {kind}" if kind else "file"
                raise ConfigError(f"No {inputs} has the {role} column {quoted(name)}. {found}")
        return tuple(self.readings)

    def _context(self, kind: str, dialect: Dialect | None = None) -> InputContext:
        dialect = self.dialect if dialect is None else dialect
        return InputContext(kind, dialect, self._known, self._known_names, self._met[kind], self._record)

    def _record(self, reading: Reading) -> None:
        self.readings.append(reading)
        lacks_a_role = not _WEIGHTY_ROLES.get(reading.kind, set()) <= reading.columns.keys()
        may_matter = (lacks_a_role and reading.unused) or any(note.startswith("left out") for note in reading.notes)
        log.log(logging.WARNING if may_matter else logging.INFO, "%s", reading)


def _ids_of(ratings: Ratings) -> dict[str, Ids]:
    return {"user": ratings.users, "item": ratings.items}
