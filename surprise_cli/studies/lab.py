"""Where lists are made and measured. Studies, `score` and `drift` all work through it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import Memo
from surprise_cli.core.store import Arrays, Store
from surprise_cli.core.threads import blocks, parallel_map, thread_count
from surprise_cli.data.lists import Availability, Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.metrics.base import HeldOut
from surprise_cli.metrics.item_surprise import nearest_earlier, nearest_known
from surprise_cli.metrics.limits import Limits, Range
from surprise_cli.metrics.limits.users import find_limits
from surprise_cli.metrics.surprise import surprise_columns
from surprise_cli.recommenders.base import Recommender, Request, Training, users_at_once
from surprise_cli.recommenders.external import ExternalLists
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spec import SpaceSpec

T = TypeVar("T")
R = TypeVar("R")
_USERS_A_TASK = 2048


class Executor:
    """Runs tasks here, one after another; each has threads of its own. A cluster overrides it."""

    remote = False

    def width(self, spaces: SpaceCache) -> int:
        """How many configs to work on at once. Two fill each other's serial stretches."""
        return min(2, thread_count()) if spaces.holds_several else 1

    def map(self, function: Callable[..., R], spaces: SpaceCache, tasks: Iterable[tuple[Any, ...]]) -> list[R]:
        return [function(spaces, *task) for task in tasks]


@dataclass(frozen=True)
class Lab:
    spaces: SpaceCache
    limits: Limits
    seed: int
    held_out: HeldOut | None = None
    executor: Executor = field(default_factory=Executor)
    store: Store = field(default_factory=Store)  # For lists and scores; the spaces has its own for spaces.
    memo: Memo = field(default_factory=lambda: Memo())

    @property
    def ratings(self) -> Ratings:
        return self.spaces.dataset.ratings

    def each(self, function: Callable[[T], R], items: Iterable[T], label: str) -> list[R]:
        """Work through configs."""
        return parallel_map(function, items, label, self.executor.width(self.spaces))

    def lists(self, algorithm: Recommender, measured: SpaceSpec, request: Request) -> tuple[Lists, Counter[str]]:
        """The algorithm's lists, and counts of whatever a file of lists left out."""
        algorithm, read = algorithm.resolved(measured)
        asked = digest(request.users, request.top_n, request.candidates)

        def build() -> Arrays:
            size = users_at_once(self.spaces) if self.executor.remote else len(request.users)
            tasks = [(algorithm, read, self.seed, request.take(rows)) for rows in blocks(len(request.users), size)]
            made = Lists.joined(self.executor.map(_recommend, self.spaces, tasks))
            return {
                "users": made.users,
                "starts": made.items.starts,
                "items": made.items.values,
                "scores": np.asarray(made.scores),
            }

        def make() -> tuple[Lists, Counter[str]]:
            if isinstance(algorithm, ExternalLists):
                return algorithm.read(self.ratings, request)
            key = digest(algorithm.key, read and self.spaces.key(read), self.spaces.dataset.key, self.seed, asked)
            arrays = self.store.arrays("lists", algorithm.name, key, build)
            return Lists(arrays["users"], Ragged(arrays["starts"], arrays["items"]), arrays["scores"]), Counter()

        return self.memo.get((algorithm, read, asked), make)

    def measure(
        self,
        spec: SpaceSpec,
        lists: Sequence[Lists],
        known: Ragged | None = None,
        availability: Availability | None = None,
    ) -> list[Arrays]:
        """As `metrics.surprise.measure`, in tasks of a few thousand users. `known` defaults to all their ratings."""
        history = self.ratings.known if known is None else known
        users = np.unique(np.concatenate([each.users for each in lists]))

        def task(rows: np.ndarray) -> tuple[Any, ...]:
            parts = [each.take(np.arange(*np.searchsorted(each.users, [rows[0], rows[-1] + 1]))) for each in lists]
            local = [replace(part, users=np.searchsorted(rows, part.users)) for part in parts]
            return spec, history.take(rows), local, self.limits, availability and availability.take(rows)

        def build() -> Arrays:
            done = self.executor.map(
                _measure, self.spaces, (task(users[rows]) for rows in blocks(len(users), _USERS_A_TASK))
            )
            return {
                f"{n} {name}": np.concatenate([part[n][name] for part in done])
                for n in range(len(lists))
                for name in done[0][n]
            }

        content = [array for each in lists for array in (each.users, each.items.starts, each.items.values)]
        content += [availability.arrivals, availability.times] if availability else []
        key = digest(
            self.spaces.key(spec),
            self.limits.key,
            self.spaces.holds_matrices,
            history.starts,
            history.values,
            *content,
        )
        arrays = self.store.arrays("scores", spec.label, key, build)
        return [
            {name.split()[1]: arrays[name] for name in arrays if name.startswith(f"{n} ")} for n in range(len(lists))
        ]


def _recommend(
    spaces: SpaceCache, algorithm: Recommender, read: SpaceSpec | None, seed: int, request: Request
) -> Lists:
    return algorithm.recommend(Training(spaces, read, seed), request)


def _measure(
    spaces: SpaceCache,
    spec: SpaceSpec,
    known: Ragged,
    lists: list[Lists],
    limits: Limits,
    availability: Availability | None,
) -> list[Arrays]:
    space, results = spaces.space(spec), []
    wanted = [each.users.astype(np.int64) << 32 | each.items.lengths for each in lists]
    cases = np.unique(np.concatenate(wanted))
    offered = availability and availability.take(cases >> 32)
    found, lengths = find_limits(space, known.take(cases >> 32), cases & 0xFFFFFFFF, limits, offered, spaces.memory)
    for each, keys in zip(lists, wanted, strict=True):
        rows = np.searchsorted(cases, keys)
        alone, earlier = (
            nearest_known(space, known.take(each.users), each.items).least,
            nearest_earlier(space, each.items),
        )
        paid = np.minimum(alone, earlier.least)
        columns = surprise_columns(each.items.sums(paid), Range(*(side[rows] for side in found)), limits.certified)
        columns["normalised_surprise"][lengths[rows] == 0] = np.nan
        items = {
            "item_alone": alone,
            "item_surprise": paid,
            "item_nearest": np.where(paid < alone, earlier.nearest, -1),
        }
        results.append(columns | {"list_length": each.items.lengths} | items)
    return results
