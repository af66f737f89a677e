"""`score`: how deep is the bubble in these lists? And `evaluate`, for the other metrics alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from surprise_cli.api.setting import Options, Setting, announce
from surprise_cli.core.errors import ConfigError
from surprise_cli.data.lists import ListFile, Lists
from surprise_cli.evaluation.statistics import comparisons
from surprise_cli.io.lists import ListSource
from surprise_cli.io.tables import Source
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.accuracy import Ndcg, Recall
from surprise_cli.metrics.base import Metric
from surprise_cli.recommenders.base import Recommender, Request
from surprise_cli.recommenders.simple import Popular, Random
from surprise_cli.studies.algorithms import ALGORITHMS
from surprise_cli.studies.design import space_labels
from surprise_cli.studies.lab import Lab
from surprise_cli.studies.scoring import Scored, metric_values, require_held_out, score_lists


@dataclass(frozen=True)
class Score:
    users: pd.DataFrame
    """A row for each list; with several systems, a `system` column comes first."""
    summary: pd.DataFrame
    """A row for each system, then for each `yardstick`: `mean`, `ci_low`, `ci_high` and the metrics."""
    comparisons: pd.DataFrame
    """Paired tests between the systems."""
    left_out: dict[str, dict[str, int]]
    """Counts of what was left out or flagged, under `ratings` and each system's name."""
    _scored: dict[str, Scored] = field(repr=False)

    @property
    def mean(self) -> float:
        """The first system's mean normalised surprise."""
        return float(self.summary["mean"].iloc[0])

    def explain(self) -> pd.DataFrame:
        """A row for each listed item: its surprise, and the known item nearest to it."""
        return _stacked({name: scored.explained() for name, scored in self._scored.items()})


def score(
    ratings: Source,
    lists: ListSource | list[ListSource] | Mapping[str, ListSource],
    *,
    metrics: Sequence[str | Mapping[str, Any] | Metric] = (),
    held_out: Source | None = None,
    primitive: str | Recommender | ListSource = "popular",
    top_n: int | None = None,
    drop_unknown: bool = False,
    yardsticks: bool = True,
    **options: Unpack[Options],
) -> Score:
    """The normalised surprise of each user's list, given what the `ratings` say they know.

    `lists` is a path, a DataFrame or `(user_ids, array of item ids)`; or a list or a dict of those, to
    compare systems. `primitive`, an algorithm or lists, is what some `metrics` count as obvious.
    """
    chosen, setting = _metrics(metrics, held_out), Setting.of(ratings, options)
    if held_out is not None and not any(metric.needs_held_out for metric in chosen):
        chosen += [Recall(), Ndcg()]
    files = _systems(setting, lists)
    with setting.lab(held_out) as (lab, unusable):
        matched = {name: file.match(lab.ratings, drop_unknown, top_n) for name, file in files.items()}
        systems = {name: found for name, (found, _) in matched.items()}
        alongside = partial(_alongside, setting, lab, list(systems.values()))
        rulers = {algorithm.name: alongside(algorithm) for algorithm in (Popular(), Random()) if yardsticks}
        obvious = alongside(primitive, drop_unknown) if any(metric.needs_primitive for metric in chosen) else None
        scored = score_lists(lab, setting.spec, [*systems.values(), *rulers.values()], chosen, obvious)
    own = dict(zip(systems, scored, strict=False))
    summary = [
        {"system": name, "yardstick": place >= len(own)} | each.summary() | space_labels(setting.spec)
        for place, (name, each) in enumerate(zip([*systems, *rulers], scored, strict=True))
    ]
    left_out = {"ratings": announce(unusable)}
    left_out |= {name: announce(matched[name][1] + each.counts(), f"{name}: ") for name, each in own.items()}
    tests = comparisons({name: each.by_user() for name, each in own.items()}, combinations(own, 2))
    return Score(
        _stacked({name: each.frame for name, each in own.items()}), pd.DataFrame(summary), tests, left_out, own
    )


def evaluate(
    ratings: Source,
    lists: ListSource,
    metrics: Sequence[str | Mapping[str, Any] | Metric],
    *,
    held_out: Source | None = None,
    primitive: str | Recommender | ListSource = "popular",
    top_n: int | None = None,
    drop_unknown: bool = False,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Only the `metrics` of `score`, for one system, without the cost of limits. `coverage` repeats on every row."""
    chosen, setting = _metrics(metrics, held_out), Setting.of(ratings, options)
    file = setting.one_system(lists, None)
    with setting.lab(held_out) as (lab, unusable):
        found, unmatched = file.match(lab.ratings, drop_unknown, top_n)
        wanted = any(metric.needs_primitive for metric in chosen)
        obvious = _alongside(setting, lab, [found], primitive, drop_unknown) if wanted else None
        values = metric_values(lab, setting.spec, found, chosen, obvious)
    announce(unusable + unmatched)
    return pd.DataFrame({"user_id": lab.ratings.users.column(found.users)} | values)


def _metrics(names: Sequence[Any], held_out: Source | None) -> list[Metric]:
    chosen = [METRICS.parse(name) for name in ([names] if isinstance(names, str) else names)]
    require_held_out(chosen, held_out is not None, "Give --held-out")
    return chosen


def _systems(setting: Setting, lists: Any) -> dict[str, ListFile]:
    named = (
        lists.items()
        if isinstance(lists, Mapping)
        else [(None, each) for each in (lists if isinstance(lists, list) else [lists])]
    )
    files: dict[str, ListFile] = {}
    for file in (file for name, source in named for file in setting.lists(source, name and str(name))):
        name, copy = file.name, 1
        while name in files or name == "ratings":
            name = f"{file.name}-{(copy := copy + 1)}"
        files[name] = replace(file, name=name)
    if not files:
        raise ConfigError("There are no lists to score.")
    return files


def _alongside(setting: Setting, lab: Lab, systems: list[Lists], source: Any, drop_unknown: bool = False) -> Lists:
    """An algorithm's lists for the same users, and as long; or the lists in a file."""
    if not isinstance(source, Mapping | Recommender | str) or (isinstance(source, str) and Path(source).is_file()):
        return setting.one_system(source, None).match(lab.ratings, drop_unknown)[0]
    longest = np.zeros(len(lab.ratings.users), np.int64)
    for lists in systems:
        np.maximum.at(longest, lists.users, lists.items.lengths)
    request = Request(np.flatnonzero(longest), int(longest.max()))
    made = lab.lists(ALGORITHMS.parse(source), setting.spec, request)[0]
    return made.top(longest[made.users])


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(frames, names=["system"])
    return stacked.reset_index(level=0, drop=len(frames) == 1).reset_index(drop=True)
