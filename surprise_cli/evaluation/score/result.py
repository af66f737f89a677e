"""What `score` returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from surprise_cli.data.dataset import Dataset
from surprise_cli.data.ids import Ids
from surprise_cli.evaluation.audit import Audit
from surprise_cli.evaluation.gates import Gate
from surprise_cli.evaluation.score.verdict import Verdict
from surprise_cli.evaluation.scores import SURPRISE, Scores
from surprise_cli.evaluation.segments import score_segments
from surprise_cli.evaluation.statistics import one_row_a_pair
from surprise_cli.io.reader import Reading


@dataclass(frozen=True, eq=False)
class Score:
    """The result of `score`. Its tables are DataFrames, and are made when first asked for.

    Attributes:
        verdict: The first system's, in plain words: print it. `verdicts` has each system's, by name.
        mean: The first system's mean normalised surprise.
        summary: A row for each system, then each `yardstick`. `mean`, `ci_low` and `ci_high` are normalised surprise;
            `bubble_depth`, `homogeneity` and each metric have `_low`, `_high` and `_users` beside them.
        users: A row for each list. With several systems, a `system` column comes first.
        comparisons: A row for each pair of systems, with paired tests of every measure.
        tests: The same with a row for each pair and `measure`, followed by each system against each yardstick.
        segments: A row for each system, segment of users and measure.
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
        return {name: Verdict.of(self.audit, name, self._cautions[name]) for name in self.audit.systems}

    @property
    def verdict(self) -> Verdict:
        return next(iter(self.verdicts.values()))

    @cached_property
    def users(self) -> pd.DataFrame:
        ids = self.dataset.ratings.users
        return _stacked({name: with_ids(scores.rows, ids) for name, scores in self.audit.systems.items()})

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = []
        for is_yardstick, group in ((False, self.audit.systems), (True, self.audit.yardsticks)):
            for name, scores in group.items():
                rows.append({"system": name, "yardstick": is_yardstick} | scores.summary() | self.audit.spec.columns)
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
        tables = {name: score_segments(scores, self._attributes) for name, scores in self.audit.systems.items()}
        return pd.concat(tables, names=["system"]).reset_index(level=0).reset_index(drop=True)

    def explain(self) -> pd.DataFrame:
        """A row for each listed item: its surprise, and the item that holds it down to that."""
        return _stacked({name: explained(scores, self.dataset) for name, scores in self.audit.systems.items()})


def with_ids(table: pd.DataFrame, users: Ids) -> pd.DataFrame:
    """From an index of positions to a first column of ids."""
    named = table.reset_index(drop=True)
    named.insert(0, "user_id", users.column(table.index.to_numpy()))
    return named


def explained(scores: Scores, dataset: Dataset, rows: np.ndarray | None = None) -> pd.DataFrame:
    """For all of the lists, or some `rows` of them."""
    assert scores.items is not None
    lists, items = scores.lists, scores.items
    if rows is not None:
        items = type(items)(*(values[lists.items.entries(rows)] for values in items))
        lists = lists.take(rows)
    from_list = items.nearest_earlier >= 0
    nearest = items.nearest
    frame = lists.frame(dataset.ratings.users, dataset.catalogue).drop(columns="score")
    frame["surprise"] = items.paid
    frame["nearest_item_id"] = dataset.catalogue.column(nearest)
    frame["nearest_from"] = pd.array(["history", "list"], "str").take(from_list.astype(int))
    frame["surprise_alone"] = items.alone
    frame["nearest_known_id"] = dataset.catalogue.column(items.nearest_known)
    if dataset.items.titles is not None:
        titles = pd.array(dataset.items.titles, "str")
        frame["title"] = titles.take(lists.items.values)
        frame["nearest_title"] = titles.take(nearest)
        frame["nearest_known_title"] = titles.take(items.nearest_known)
    return frame


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if len(frames) == 1:
        return next(iter(frames.values()))
    return pd.concat(frames, names=["system"]).reset_index(level=0).reset_index(drop=True)
