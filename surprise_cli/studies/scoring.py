"""From lists to a table with a row for each, and a row of summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surprise_cli.core.errors import ConfigError, DataError
from surprise_cli.core.store import Arrays
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.evaluation.statistics import estimate
from surprise_cli.metrics.base import Metric, MetricContext
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.studies.lab import Lab

_MEANS = ("surprise", "normalised_low", "normalised_high", "normalised_greedy", "exact")


@dataclass(frozen=True)
class Scored:
    lab: Lab
    spec: SpaceSpec
    lists: Lists
    measured: Arrays
    metrics: dict[str, np.ndarray | float]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each list that has a score, indexed by its user's position."""
        columns: dict[str, Any] = {"user_id": self.lab.ratings.users.column(self.lists.users)}
        if self.lists.times is not None:
            columns["timestamp"] = self.lists.times
        columns |= {name: values for name, values in self.measured.items() if not name.startswith("item_")}
        columns |= {"limits": self.lab.limits.name} | {name: v for name, v in self.metrics.items() if np.ndim(v)}
        frame = pd.DataFrame(columns, index=self.lists.users)
        return frame[frame.normalised_surprise.notna()]

    def by_user(self, column: str = "normalised_surprise") -> pd.Series:
        """A user with several lists counts once."""
        values = self.frame[column]
        return values if values.index.is_unique else values.groupby(level=0).mean()

    def summary(self) -> dict[str, Any]:
        row: dict[str, Any] = estimate(self.by_user())._asdict()
        del row["p"]
        row |= {"sd": self.by_user().std(), "limits": self.lab.limits.name}
        row |= {name: self.by_user(name).mean() for name in _MEANS if name in self.frame}
        return row | {name: self.by_user(name).mean() if np.ndim(v) else v for name, v in self.metrics.items()}

    def counts(self) -> Counter[str]:

        return Counter(
            users_with_no_unknown_item=len(self.lists) - len(self.frame),
            **idle_items(self.lists.items, self.lab.ratings.known.take(self.lists.users)),
            lists_beyond_limits=int(self.frame.beyond_limits.sum()),
        )

    def explained(self) -> pd.DataFrame:
        """Each listed item's surprise, and the item that holds it down to that."""
        dataset, listed, earlier = self.lab.spaces.dataset, self.lists.items, self.measured["item_nearest"]
        space, known = self.lab.spaces.space(self.spec), dataset.ratings.known.take(self.lists.users)
        in_history = nearest_known(space, known, listed).nearest
        nearest, titles = np.where(earlier >= 0, earlier, in_history), dataset.items.titles
        frame = self.lists.frame(dataset.ratings.users, dataset.catalogue).drop(columns="score")
        frame["surprise"] = self.measured["item_surprise"]
        frame["nearest_item_id"] = dataset.catalogue.column(nearest)
        frame["nearest_from"] = np.where(earlier >= 0, "list", "history")
        frame["surprise_alone"] = self.measured["item_alone"]
        frame["nearest_known_id"] = dataset.catalogue.column(in_history)
        if titles is not None:
            frame = frame.assign(
                title=titles[listed.values], nearest_title=titles[nearest], nearest_known_title=titles[in_history]
            )
        return frame


def idle_items(listed: Ragged, known: Ragged) -> dict[str, int]:
    """Counts of the listed items that take a place and add no surprise."""
    first = listed.firsts()
    return {
        "listed_items_already_known": int((listed.found_in(known) & first).sum()),
        "listed_items_repeated": int((~first).sum()),
    }


def require_held_out(metrics: Sequence[Metric], available: bool, remedy: str) -> None:
    for metric in metrics:
        if metric.needs_held_out and not available:
            other = f", or ask for {{name: {metric.name}, relevance: similarity}}" * metric.needs_primitive
            raise ConfigError(f"metric '{metric.name}' needs held-out ratings. {remedy}{other}.")


def score_lists(
    lab: Lab, spec: SpaceSpec, lists: Sequence[Lists], metrics: Sequence[Metric] = (), primitive: Lists | None = None
) -> list[Scored]:
    scored = []
    for each, measured in zip(lists, lab.measure(spec, lists), strict=True):
        if np.isnan(measured["normalised_surprise"]).all():
            raise DataError("Every listed user already knows the whole catalogue, so no list can surprise.")
        scored.append(Scored(lab, spec, each, measured, metric_values(lab, spec, each, metrics, primitive)))
    return scored


def metric_values(
    lab: Lab, spec: SpaceSpec, lists: Lists, metrics: Sequence[Metric], primitive: Lists | None
) -> dict[str, np.ndarray | float]:
    context = MetricContext(
        lab.spaces, spec, lists, lab.held_out, None if primitive is None else _beside(primitive, lists)
    )
    return {metric.column: metric.evaluate(context) for metric in metrics}


def _beside(primitive: Lists, lists: Lists) -> Ragged:
    """The primitive model's list for each of the lists, cut to the same length."""
    rows = np.minimum(np.searchsorted(primitive.users, lists.users), len(primitive) - 1)
    if (missing := primitive.users[rows] != lists.users).any():
        raise DataError(f"The primitive model has no list for {len(np.unique(lists.users[missing])):,} of the users.")
    return primitive.take(rows).top(lists.items.lengths).items
