"""What `score` returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from surprise_cli.data.dataset import Dataset
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.gates import Gate
from surprise_cli.evaluation.measurements import Measurements, one_row_a_pair, with_ids
from surprise_cli.evaluation.segments import score_segments
from surprise_cli.evaluation.verdict import Verdict
from surprise_cli.io.reader import Reading
from surprise_cli.metrics.interests.base import seen
from surprise_cli.metrics.narrowness import Narrowness
from surprise_cli.metrics.surprise import SURPRISE


@dataclass(frozen=True, eq=False)
class Score:
    """The result of `score`. Its tables are DataFrames, and are made when first asked for.

    Attributes:
        verdict: The first system's, in plain words: print it, or read its `outcome`.
            `verdicts` has each system's, by name.
        mean: The first system's mean normalised surprise.
        summary: A row for each system, then each `yardstick`. `mean`, `ci_low` and `ci_high` are normalised surprise;
            `narrowness`, `breadth`, `locked_in` and every other measure have `_low`, `_high` and `_users` beside them.
        users: A row for each list. With several systems, a `system` column comes first.
        comparisons: A row for each pair of systems, with paired tests of every measure.
        tests: The same with a row for each pair and `measure`, followed by each system against each yardstick.
        segments: A row for each system, segment of users and measure.
        interests: A row for each system, aspect and interest: its `label`, and its share of histories and of lists.
        gate: The `checks` of any thresholds, the `obstacles` to trusting them, and whether they `passed`.
        left_out: Counts of what was left out or flagged, under `ratings` and each system's name.
        readings: How each input was read.

    Example:
        >>> import surprise_cli
        >>> result = surprise_cli.score({"ann": ["a"], "bob": ["a", "b"], "cat": ["c"]}, {"ann": ["c"]})
        >>> result.summary.system.tolist(), result.mean
        (['lists', 'popular', 'random'], 1.0)
    """

    audit: Audit = field(repr=False)
    dataset: Dataset = field(repr=False)
    gate: Gate
    left_out: dict[str, dict[str, int]]
    readings: tuple[Reading, ...] = field(repr=False)
    baseline: str | None
    _attributes: pd.DataFrame | None = field(repr=False)
    _cautions: dict[str, tuple[str, ...]] = field(repr=False)

    @property
    def mean(self) -> float:
        return next(iter(self.audit.systems.values())).estimate(SURPRISE).mean

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        segments = {name: self.segments[self.segments.system == name] for name in self.audit.systems}
        return {name: Verdict.of(self.audit, name, self._cautions[name], own) for name, own in segments.items()}

    @property
    def verdict(self) -> Verdict:
        return next(iter(self.verdicts.values()))

    @cached_property
    def users(self) -> pd.DataFrame:
        ids = self.dataset.ratings.users
        return _stacked({name: with_ids(measured.rows, ids) for name, measured in self.audit.systems.items()})

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = []
        for is_yardstick, group in ((False, self.audit.systems), (True, self.audit.yardsticks)):
            for name, measured in group.items():
                rows.append({"system": name, "yardstick": is_yardstick} | measured.summary() | self.audit.spec.columns)
        return pd.DataFrame(rows)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return one_row_a_pair(self.audit.between_systems)

    @cached_property
    def tests(self) -> pd.DataFrame:
        tables = [self.audit.between_systems, self.audit.against_yardsticks]
        return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)

    @cached_property
    def segments(self) -> pd.DataFrame:
        return _by_system({name: score_segments(each, self._attributes) for name, each in self.audit.systems.items()})

    @cached_property
    def interests(self) -> pd.DataFrame:
        return _by_system({name: _interest_shares(measured) for name, measured in self.audit.systems.items()})

    def explain(self) -> pd.DataFrame:
        """A row for each listed item: its surprise, and the item that holds it down to that."""
        return _stacked({name: explained(measured, self.dataset) for name, measured in self.audit.systems.items()})


def explained(measured: Measurements, dataset: Dataset, rows: np.ndarray | None = None) -> pd.DataFrame:
    """For all of the lists, or some `rows` of them."""
    lists, items = measured.lists, measured.items
    if rows is not None:
        lists, items = lists.take(rows), items[lists.items.entries(rows)]
    nearest, nearest_known = items["nearest"], items["nearest_known"]
    frame = lists.frame(dataset.ratings.users, dataset.catalogue).drop(columns="score")
    frame["surprise"] = items["paid"]
    frame["nearest_item_id"] = dataset.catalogue.column(nearest)
    frame["nearest_from"] = pd.array(["history", "list"], "str").take((items["paid"] < items["alone"]).astype(int))
    frame["surprise_alone"] = items["alone"]
    frame["nearest_known_id"] = dataset.catalogue.column(nearest_known)
    if dataset.items.titles is not None:
        titles = pd.array(dataset.items.titles, "str")
        frame["title"] = titles.take(lists.items.values)
        frame["nearest_title"] = titles.take(nearest)
        frame["nearest_known_title"] = titles.take(nearest_known)
    return frame


def _interest_shares(measured: Measurements) -> pd.DataFrame:
    tables = []
    for each in measured.evaluated.values():
        if isinstance(each.metric, Narrowness):
            context = each.context
            interests = context.fitted[each.metric.column]
            table = pd.DataFrame({"aspect": each.metric.aspect, "label": pd.array(interests.labels, "str")})
            table["histories"] = interests.shares(context.known)
            table["lists"] = interests.shares(seen(context.lists))
            tables.append(table.query("histories + lists > 0").sort_values("lists", ascending=False, kind="stable"))
    return pd.concat(tables)


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return next(iter(frames.values())) if len(frames) == 1 else _by_system(frames)


def _by_system(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["system"]).reset_index(level=0).reset_index(drop=True)
