"""A re-ranker that is ready for single requests."""

import logging
import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.core.kernels import kernel
from surprise_cli.rerankers import storage
from surprise_cli.rerankers.base import RerankMethod, checked_order
from surprise_cli.rerankers.candidates import Candidates, trend
from surprise_cli.rerankers.item_index import ItemIndex, count_found
from surprise_cli.rerankers.storage import Parts

log = logging.getLogger(__name__)


class Reranker:
    """Re-ranks one request at a time, as `rerank` would. Get one from `Evaluator.reranker`, or from `Reranker.load`.

    It never changes, so any number of threads may share it.

    Attributes:
        method: How it re-ranks.
        weight: How strongly: as given, or as found for the budget.

    Example:
        >>> import surprise_cli
        >>> evaluator = surprise_cli.Evaluator({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]})
        >>> reranker = evaluator.reranker({"ann": ["b", "c"]}, weight=1)
        >>> reranker.one(["a"], ["b", "c"], [0.9, 0.2], top_n=1)
        ['c']
    """

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._index = ItemIndex(parts.item_ids)
        # A trial request compiles or loads the kernels now, so that no user waits for that.
        self.one(parts.item_ids[:1], [parts.item_ids[-1]], [1.0])

    @property
    def method(self) -> RerankMethod:
        return self._parts.method

    @property
    def weight(self) -> float:
        return self._parts.weight

    def __repr__(self) -> str:
        return f"Reranker(by={self.method.label}, weight={self.weight:.4g}, items={len(self._parts.item_ids):,})"

    def one(
        self,
        history: Iterable[Any],
        items: Iterable[Any],
        scores: Iterable[float] | None = None,
        top_n: int | None = defaults.TOP_N,
        *,
        times: Iterable[float] | None = None,
    ) -> list[Any]:
        """Re-rank one user's candidates.

        Args:
            history: The ids of the items that the user knows. The user may be new. Ids that are not in the catalogue
                are ignored; with no others, the candidates keep their base order.
            items: The ids of the candidates, best first. One that is not in the catalogue keeps its place.
            scores: The recommender's score for each, on the scale that the re-ranker was fitted to. Candidates that
                are not in the order of their scores are sorted first. Without scores, ranks stand in.
            top_n: How many to return; None for all.
            times: When each item of the history was chosen. Only `curiosity` reads them; without them it takes the
                history to be in order, oldest first.

        Returns:
            The ids of the best `top_n` candidates, as they were given, best first.

        Raises:
            DataError: The scores or the times do not match their ids.
            ConfigError: `top_n` is not a whole number from 1 up.

        Example:
            >>> import surprise_cli
            >>> evaluator = surprise_cli.Evaluator({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]})
            >>> evaluator.reranker({"ann": ["b", "c"]}, weight=1).one(["a"], ["b", "brand new", "c"])
            ['c', 'brand new', 'b']
        """
        if top_n is not None and not ((type(top_n) is int or isinstance(top_n, Integral)) and top_n >= 1):
            raise ConfigError(f"top_n: {top_n!r} is not valid. Expected a whole number from 1 up, or None.")
        items = _as_sequence(items, "items")
        given = None if scores is None else _as_numbers(scores, len(items), "scores", "candidates")
        if given is not None and self._parts.sorts_by_score and trend(given)[0]:
            by_score = np.argsort(-given, kind="stable")
            given = given[by_score]
            items = _picked(items, by_score)
        known, known_since = self._history(history, times)
        positions = self._index.find(items)
        in_catalogue = count_found(positions)
        if self._parts.weight == 0 or not len(known) or not in_catalogue:
            return _picked(items, np.arange(len(items))[:top_n])
        if in_catalogue == len(items):
            return _picked(items, self._order(positions, given, known, known_since, top_n))

        places = np.flatnonzero(positions >= 0)
        order = self._order(positions[places], None if given is None else given[places], known, known_since, top_n)
        merged = np.arange(len(items))
        merged[places[: len(order)]] = places[order]
        return _picked(items, merged[:top_n])

    def _history(self, history: Iterable[Any], times: Iterable[float] | None) -> tuple[np.ndarray, np.ndarray | None]:
        """The distinct items that are in the catalogue; and if the method reads it, when each became known."""
        positions = self._index.find(_as_sequence(history, "history"))
        if not self._parts.method.reads_times:
            positions.sort()
            return _distinct(positions), None
        when = np.arange(len(positions), dtype=float)
        if times is not None:
            when = _as_numbers(times, len(positions), "times", "items of the history")
        if np.isnan(when).any():
            raise DataError("times: one is missing. Give a time for each item of the history, or none.")
        by_time = np.argsort(when, kind="stable")
        known, first = np.unique(positions[by_time], return_index=True)
        return known[known >= 0], when[by_time][first][known >= 0]

    def _order(
        self,
        items: np.ndarray,
        scores: np.ndarray | None,
        known: np.ndarray,
        times: np.ndarray | None,
        top_n: int | None,
    ) -> np.ndarray:
        parts = self._parts
        pool = parts.pool
        length = min(top_n or len(items), len(items))
        pool_scores = None if scores is None else scores[:pool]
        judged = int(top_n or parts.top_n)
        candidates = Candidates(items[:pool], pool_scores, known, times, judged, parts.state, parts.distances)
        order = checked_order(parts.method, candidates, parts.weight, int(min(length, pool)))
        return order if length <= pool else np.append(order, np.arange(pool, length))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write it to a folder, whole or not at all, as JSON and plain arrays.

        Args:
            folder: A new or empty folder, or one that holds only a saved re-ranker, which is then replaced.

        Raises:
            ConfigError: The folder holds something else, or the distance is a function, which cannot be saved.
            SurpriseError: The folder cannot be written.

        Example:
            >>> import tempfile
            >>> import surprise_cli
            >>> evaluator = surprise_cli.Evaluator({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]})
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     evaluator.reranker({"ann": ["b", "c"]}, weight=0.9).save(folder)
            ...     surprise_cli.Reranker.load(folder).one(["a"], ["b", "c"], top_n=1)
            ['c']
        """
        storage.write(self._parts, Path(folder))
        if self._parts.holds_histories:
            log.warning(
                "%s holds the items' vectors, and in this model those are every user's history, less the users' ids. "
                "Guard it as you do the ratings.",
                folder,
            )

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, plug_ins: Iterable[type] = ()) -> Reranker:
        """Read what `save` wrote. Nothing in the folder is run or imported.

        Args:
            folder: Where it was saved.
            plug_ins: The classes of any method or distance of your own that it uses.

        Returns:
            The re-ranker. `save` has an example.

        Raises:
            DataError: The folder is not a saved re-ranker, is damaged, or comes from a newer version.
            ConfigError: It needs a class that is not among `plug_ins`.
        """
        return cls(storage.read(Path(folder), list(plug_ins)))


def _as_sequence(values: Any, name: str) -> Sequence[Any] | np.ndarray:
    if type(values) is list:
        return values
    if hasattr(values, "__array__"):
        array = np.asarray(values)
        if array.ndim == 1:
            return array
        raise DataError(f"{name}: expected one user's ids, and got an array of shape {array.shape}.")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise DataError(f"{name}: expected a list of item ids, which may be empty, and got {values!r:.60}.")
    return list(values)


def _as_numbers(values: Any, count: int, name: str, of: str) -> np.ndarray:
    try:
        numbers = np.asarray(values, float) if hasattr(values, "__array__") else np.fromiter(values, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name}: expected a list of numbers ({error}).") from None
    if numbers.shape != (count,):
        raise DataError(f"{name}: expected one for each of the {count:,} {of}, and got the shape {numbers.shape}.")
    return numbers


def _picked(items: Sequence[Any] | np.ndarray, places: np.ndarray) -> list[Any]:
    if isinstance(items, np.ndarray):
        return items[places].tolist()
    return [items[place] for place in places.tolist()]


@kernel
def _distinct(rising: np.ndarray) -> np.ndarray:
    """Less repeats, and less unknown items, which are -1."""
    kept = np.empty(len(rising), np.int32)
    count = 0
    last = -1
    for position in rising:
        kept[count] = position
        count += position != last
        last = position
    return kept[:count]
