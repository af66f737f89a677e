"""What the two studies over time share: refitting on the past, and scoring each period."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from surprise_cli.core.display_text import spoken
from surprise_cli.core.errors import DataError
from surprise_cli.data.lists import Lists
from surprise_cli.data.ratings import Ratings
from surprise_cli.evaluation.drift.alarms import Watch
from surprise_cli.evaluation.drift.result import Drift
from surprise_cli.evaluation.drift.timeline import Log, pooled_timeline, rescorer, score_timeline, watched
from surprise_cli.evaluation.drift.verdict import SLIGHT, DriftVerdict
from surprise_cli.evaluation.measurements import Measurements
from surprise_cli.evaluation.measuring import Plan
from surprise_cli.evaluation.study.results import OverTimeResult, Tables
from surprise_cli.experiment.grid import Cell, Grid
from surprise_cli.experiment.studies.base import Study, counts_table, lists_table
from surprise_cli.experiment.trials import Trial
from surprise_cli.metrics.surprise import SURPRISE
from surprise_cli.recommenders.base import Request, Training
from surprise_cli.report import over_time
from surprise_cli.report.parts import Report
from surprise_cli.space.cache import SpaceCache

_FALLS_SHOWN = 10


def refit(spaces: SpaceCache, cell: Cell, seed: int, ratings: Ratings, request: Request, time: float) -> Lists:
    """Lists from these ratings alone: the recommender gets its own catalogue, vectors and spaces."""
    present = ratings.popularity > 0
    dataset = replace(spaces.dataset, ratings=ratings).over(ratings.items.subset(present))
    algorithm, read = cell.algorithm.resolved(cell.spec)
    lists = algorithm.list_maker(Training(SpaceCache(dataset, memory=spaces.memory), read, seed))(request)
    lists = lists.translated(items=np.flatnonzero(present).astype(np.int32))
    return replace(lists, times=np.full(len(lists), time)).where(lists.items.lengths > 0)


def joined_periods(made: dict[int, Lists]) -> tuple[Lists, np.ndarray]:
    """All the lists, and the number of each one's period."""
    return Lists.joined(list(made.values())), np.repeat(list(made), [len(lists) for lists in made.values()])


class OverTimeStudy(Study):
    takes = frozenset({"metrics", "seed"})

    def check(self, grid: Grid) -> None:
        if grid.split:
            raise ValueError(f"split: the {self.name} study divides the ratings by itself. Remove the key.")
        if any(algorithm.reads_a_file for algorithm in grid.algorithm):
            raise ValueError(
                "algorithm: a file of lists cannot be refitted. For logged lists, use `surprise-cli drift`."
            )
        if grid.primitive.name != "popular":
            raise ValueError(f"primitive: in the {self.name} study it is always the popular items of the time.")
        super().check(grid)

    def run(self, trial: Trial, cell: Cell) -> Log:
        raise NotImplementedError

    def period_name(self, number: int) -> str:
        raise NotImplementedError

    def _log(self, trial: Trial, cell: Cell) -> Log:
        return trial.memo.get(("log", cell.algorithm.resolved(cell.spec)), lambda: self.run(trial, cell))

    def recommend(self, trials: list[Trial], cells: list[Cell]) -> Tables:
        trials[0].context.each(lambda pair: self._log(*pair), product(trials, cells), "recommend")
        return {
            f"lists/{cell.name}": lists_table((trial, self._log(trial, cell).lists) for trial in trials)
            for cell in cells
        }

    def evaluate(self, trials: list[Trial]) -> OverTimeResult:
        drifts = {cell: self._drift(trials, cell) for cell in trials[0].grid.cells}
        summary, periods, falls = [], [], []
        for cell, drift in drifts.items():
            named = {"config": cell.name, "algorithm": cell.title}
            summary.append(cell.labels() | drift.last.summary() | drift.verdict.row())
            periods += [named | row for row in drift.periods.to_dict("records")]
            falls += [named | row for row in drift.changes.head(_FALLS_SHOWN).to_dict("records")]
        has_one_space = len({cell.spec for cell in drifts}) == 1
        return OverTimeResult(
            summary=pd.DataFrame(summary),
            users={cell.name: drift.users for cell, drift in drifts.items()},
            counts=counts_table({cell.name: Counter(drift.left_out) for cell, drift in drifts.items()}),
            drifts={cell.title if has_one_space else cell.name: drift for cell, drift in drifts.items()},
            periods=pd.DataFrame(periods),
            falls=pd.DataFrame(falls),
        )

    def _drift(self, trials: list[Trial], cell: Cell) -> Drift:
        grid = trials[0].grid
        unasked = watched(trials[0].context) if grid.bubble else ()
        plan = Plan(cell.spec, tuple(dict.fromkeys([*unasked, *grid.measured])))
        runs = [score_timeline(trial.context, self._log(trial, cell), plan) for trial in trials]
        timeline = pooled_timeline([timeline for timeline, _ in runs])
        if len(timeline) < 2:
            raise DataError(f"{cell.name}: only one period has any {spoken(SURPRISE)}, and a change needs two.")
        left_out = sum((counts for _, counts in runs), Counter())
        rescorers = [
            rescore
            for trial, (own, _) in zip(trials, runs, strict=True)
            if (rescore := rescorer(trial.context, self._log(trial, cell), own, plan))
        ]

        def rescored(number: int) -> Measurements:
            return Measurements.pooled([rescore(number) for rescore in rescorers])

        verdict = DriftVerdict.of(
            Watch(timeline, SLIGHT, rescored if rescorers else None), self.period_name, grid.metrics
        )
        return Drift(verdict, dict(left_out), timeline, self.period_name, cell.spec, trials[0].context.dataset)

    def report(self, result: OverTimeResult) -> Report:
        return over_time.report(result)
