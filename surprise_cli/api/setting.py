"""The options that `score`, `drift`, `rerank` and `stock` share, and what they set up."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

from surprise_cli.core.cache import Cache
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.memo import Memo
from surprise_cli.core.settings import validate
from surprise_cli.core.store import Arrays, Store
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.lists import ListFile, one_system
from surprise_cli.data.preparation import prepare
from surprise_cli.data.splits import matched
from surprise_cli.experiment.cluster import executor_for
from surprise_cli.experiment.config import Memory
from surprise_cli.io.columns import Dialect
from surprise_cli.io.lists import ListSource
from surprise_cli.io.reader import Reader
from surprise_cli.io.tables import Source
from surprise_cli.io.vectors import VectorSource
from surprise_cli.metrics.base import HeldOut
from surprise_cli.metrics.limits import LIMITS, Limits, Tight
from surprise_cli.space.cache import DEFAULT_MEMORY, SpaceCache, SpaceSpec
from surprise_cli.space.distances import DISTANCES, Cosine, Distance, distance_from
from surprise_cli.space.models import MODELS, Model, RatingColumns
from surprise_cli.studies.design import Seed
from surprise_cli.studies.lab import Lab

log = logging.getLogger(__name__)
_SOURCES = ("items", "descriptions", "vectors", "vector_ids")


class Options(TypedDict, total=False):
    """Keyword arguments of every function. A component is a name, a mapping with `name`, or an instance."""

    items: Source | None
    """Titles, topics, descriptions and arrival dates."""
    descriptions: Source | None
    vectors: VectorSource | None
    """Your own embeddings: a table, a file, or `(item_ids, array)`. Their items are the catalogue."""
    vector_ids: Path | None
    model: str | Mapping[str, Any] | Model | None
    """By default `vectors` if there are any, and else `ratings`."""
    distance: str | Mapping[str, Any] | Distance | Callable[..., Any]
    """By default `cosine`. A function takes two arrays of vectors and returns the matrix between them."""
    limits: str | Mapping[str, Any] | Limits
    columns: Mapping[str, str]
    """Unusual column names by role, such as `{"user": "customer"}`."""
    encoding: str
    seed: int
    memory: int | str
    data_dir: str | os.PathLike[str] | None
    """Where to cache matrices. By default the last few stay in memory, and nothing is written."""
    scheduler: str | None


class _Settings(Dialect):
    model: Annotated[Model, MODELS] = RatingColumns()
    distance: Annotated[Distance, DISTANCES] = Cosine()
    limits: Annotated[Limits, LIMITS] = Tight()
    seed: Seed = 23
    memory: Memory = DEFAULT_MEMORY  # type: ignore[assignment]
    data_dir: Path | None = None
    scheduler: str | None = None


class _Recent(Store):
    def __init__(self) -> None:
        self._memo = Memo()

    def arrays(self, kind: str, label: str, key: str, build: Callable[[], Arrays], lasting: bool = False) -> Arrays:
        return self._memo.get((kind, key), build)


_recent = _Recent()


@dataclass(frozen=True)
class Setting:
    settings: _Settings
    read: Dataset
    reader: Reader

    @classmethod
    def of(cls, ratings: Source, options: Mapping[str, Any]) -> "Setting":
        given = {key: value for key, value in options.items() if value is not None}
        sources: dict[str, Any] = {"ratings": ratings} | {role: given.pop(role) for role in _SOURCES if role in given}
        if "vectors" in sources:
            given.setdefault("model", "vectors")
        if callable(given.get("distance")):
            given["distance"] = distance_from(given["distance"])
        settings = validate(_Settings, given)
        if conflict := SpaceSpec(settings.model, settings.distance).conflict:
            raise ConfigError(conflict)
        if "vectors" in sources and "vectors" not in settings.model.needs:
            raise ConfigError(f"Model '{settings.model.name}' does not use vectors. Give either vectors or a model.")
        reader = Reader(settings)
        return cls(settings, reader.dataset(**sources), reader)

    @property
    def spec(self) -> SpaceSpec:
        return SpaceSpec(self.settings.model, self.settings.distance)

    @property
    def store(self) -> Store:
        return _recent if self.settings.data_dir is None else Cache(self.settings.data_dir)

    def lists(self, source: ListSource, name: str | None = None) -> list[ListFile]:
        return self.reader.lists(source, name)

    def one_system(self, source: ListSource, system: str | None) -> ListFile:
        return one_system(self.lists(source), system)

    @contextmanager
    def lab(self, held_out: Source | None = None, dataset: Dataset | None = None) -> Iterator[tuple[Lab, Counter[str]]]:
        """A lab over the model's catalogue, and counts of what that left out."""
        settings = self.settings
        prepared, held = prepare(dataset or self.read, set(settings.model.needs)), None
        ratings = prepared.dataset.ratings
        if held_out is not None:
            held = HeldOut.of(matched(self.reader.held_out(held_out, ratings), ratings), ratings.items)
            prepared.left_out["held_out_items_also_in_ratings"] = int(held.ratings.known.found_in(ratings.known).sum())
        self.reader.require_named_columns()
        with executor_for(settings.scheduler) as executor:
            spaces = SpaceCache(prepared.dataset, self.store, settings.memory)
            yield Lab(spaces, settings.limits, settings.seed, held, executor), prepared.left_out


def announce(counts: Mapping[str, int], prefix: str = "") -> dict[str, int]:
    """Say what was left out or flagged, and return the counts that are not 0."""
    kept = {what: int(count) for what, count in counts.items() if count}
    for what, count in kept.items():
        log.warning("%s%s: %s", prefix, what.replace("_", " "), f"{count:,}")
    return kept
