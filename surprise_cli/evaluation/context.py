"""What every job works from: the data as it was read and prepared, and whatever has been fitted to it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from surprise_cli.core.cache import Cache
from surprise_cli.core.executor import Executor, executor_for
from surprise_cli.core.memo import Memo
from surprise_cli.core.store import Store
from surprise_cli.core.threads import parallel_map
from surprise_cli.data.dataset import Dataset, Need
from surprise_cli.data.held_out import HeldOut
from surprise_cli.data.preparation import Prepared, prepare
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import Split
from surprise_cli.evaluation.options import Options
from surprise_cli.io.reader import Reader
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import Cosine
from surprise_cli.space.models import Model

type HoldOut = Split | Ratings | None


@dataclass(frozen=True, eq=False)
class Context:
    """Users and items are positions in `ratings`. Nothing here changes, but that the caches fill."""

    options: Options
    reader: Reader  # For whatever else a job must read, such as its lists.
    read: Dataset  # Before any preparation.
    needs: Collection[Need]  # What an item must have to be in the catalogue.
    hold_out: HoldOut
    prepared: Prepared
    spaces: SpaceCache
    executor: Executor
    memo: Memo  # Limits and yardsticks.
    limits_store: Store
    _in_models: Memo = field(default_factory=Memo)

    @classmethod
    def of(cls, options: Options, reader: Reader, read: Dataset, needs: Collection[Need], hold_out: HoldOut) -> Context:
        prepared = _prepared(options, read, needs, hold_out)
        store = Store() if options.data_dir is None else Cache(options.data_dir)
        spaces = SpaceCache(prepared.dataset, store, options.memory)
        executor = executor_for(options.scheduler)
        return cls(options, reader, read, needs, hold_out, prepared, spaces, executor, Memo(options.memory / 16), store)

    @property
    def dataset(self) -> Dataset:
        return self.prepared.dataset

    @property
    def ratings(self) -> Ratings:
        return self.dataset.ratings

    @property
    def held_out(self) -> HeldOut | None:
        return self.prepared.held_out

    def derive(self, read: Dataset, needs: Collection[Need], hold_out: HoldOut, **changes: Any) -> Context:
        """Another preparation, which shares this one's budget, cluster, and whatever it has found for equal data."""
        options = self.options.model_copy(update=changes)
        prepared = _prepared(options, read, needs, hold_out)
        spaces = self.spaces.of(prepared.dataset)
        shared = self.executor, self.memo, self.limits_store
        return Context(options, self.reader, read, needs, hold_out, prepared, spaces, *shared)

    def in_model(self, model: Model | None) -> Context:
        """The same data in another model, under the cosine distance; with None, over every rated item."""

        def derived() -> Context:
            read, hold_out = self.read, self.hold_out
            if isinstance(hold_out, Split):  # Over another catalogue, the split would hold out other ratings.
                read, hold_out = replace(read, ratings=self.ratings), None
            if model is None:
                return self.derive(read, (), hold_out)
            other = self.derive(read, model.needs, hold_out, model=model, distance=Cosine(), min_ratings=1)
            return replace(other, spaces=other.spaces.without_matrices())

        return self._in_models.get(model, derived)

    @property
    def widest(self) -> Context:
        """The same users and histories, among every item that any input names. Only some of those have vectors."""

        def widened() -> Context:
            items, vectors = self.read.items, self.read.vectors
            every = self.ratings.items.union(items.ids)
            every = every if vectors is None else every.union(vectors.ids)
            dataset = Dataset(self.ratings.over(every), items.over(every), vectors)
            prepared = replace(self.prepared, dataset=dataset)
            return replace(self, prepared=prepared, spaces=self.spaces.of(dataset), _in_models=Memo())

        return replace(self._in_models.get("widest", widened), executor=self.executor)

    def forgetful(self) -> Context:
        """One that finds every limit afresh, for work that is timed."""
        return replace(self, memo=Memo(), limits_store=Store())

    def each[T, R](self, function: Callable[[T], R], items: Iterable[T], label: str) -> list[R]:
        """Work through spaces or periods, as many at once as the cores and the memory budget allow."""
        width = self.executor.width() if self.executor.users_a_task or self.spaces.holds_several else 1
        return parallel_map(function, items, label, width)


def _prepared(options: Options, read: Dataset, needs: Collection[Need], hold_out: HoldOut) -> Prepared:
    return prepare(
        read, needs, hold_out, seed=options.seed, min_ratings=options.min_ratings, relevant_from=options.relevant_from
    )
