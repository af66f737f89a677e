"""What every study declares."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import pandas as pd

from surprise_cli.core.components import Component
from surprise_cli.data.lists import Lists
from surprise_cli.data.splits import Split
from surprise_cli.evaluation.study.results import StudyResult, Tables
from surprise_cli.experiment.grid import Cell, Grid
from surprise_cli.experiment.trials import Trial
from surprise_cli.report.parts import Report


class Study(Component):
    """A question that is put to a grid, in the `recommend`, `evaluate` and `report` stages."""

    takes: ClassVar[frozenset[str]] = frozenset()  # Which of the keys in `check` it can honour.

    def split(self, grid: Grid) -> Split | None:
        return grid.split

    def check(self, grid: Grid) -> None:
        """Refuse settings that the study cannot honour."""
        asked = {
            "metrics": (grid.metrics, "has its own measures. Remove the key"),
            "tune": (grid.tune, "does not tune. Remove the key"),
            "top_n": (len(grid.lengths) > 1, "takes one length"),
            "seed": (len(grid.seeds) > 1, "takes one seed"),
            "split": (grid.split and len(grid.split.each_fold()) > 1, "takes a split with one fold"),
        }
        for key, (is_asked, fault) in asked.items():
            if is_asked and key not in self.takes:
                raise ValueError(f"{key}: the {self.name} study {fault}.")

    def recommend(self, trials: list[Trial], cells: list[Cell]) -> Tables:
        """The files of these cells' lists. What `evaluate` will need again goes in each trial's memo."""
        return {}

    def evaluate(self, trials: list[Trial]) -> StudyResult:
        raise NotImplementedError

    def report(self, result: Any) -> Report:
        """From what `evaluate` returned."""
        raise NotImplementedError


def lists_table(made: Iterable[tuple[Trial, Lists]]) -> pd.DataFrame:
    """With a column for the seed and for the fold, where there are several."""
    frames = []
    for trial, lists in made:
        ratings = trial.context.ratings
        frames.append(lists.frame(ratings.users, ratings.items).assign(**trial.labels))
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def counts_table(by_config: Mapping[str, Counter[str]]) -> pd.DataFrame:
    rows = [(config, what, count) for config, counts in by_config.items() for what, count in counts.items() if count]
    return pd.DataFrame(rows, columns=["config", "what", "count"])
