"""A grid is run once for each seed and fold. Each such trial has an Evaluator."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from surprise_cli.core.memo import Memo
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.sampling import sample_users
from surprise_cli.data.splits import Split
from surprise_cli.evaluation.evaluator import Evaluator
from surprise_cli.evaluation.options import Options
from surprise_cli.experiment.grid import Grid
from surprise_cli.experiment.splits import FileSplit
from surprise_cli.io.reader import Reader


@dataclass(frozen=True, eq=False)
class Trial:
    grid: Grid
    evaluator: Evaluator
    split: Split | None
    labels: dict[str, int]  # Its seed and its fold, where there are several.
    memo: Memo = field(default_factory=Memo)  # What the `recommend` stage leaves for `evaluate`.

    @property
    def seed(self) -> int:
        return self.evaluator.options.seed

    def sample(self, eligible: np.ndarray | None = None) -> np.ndarray:
        """The test users: by default, out of all those with a history."""
        ratings = self.evaluator.ratings
        users = np.flatnonzero(ratings.known.lengths if eligible is None else eligible)
        return sample_users(ratings.users, users, self.grid.users, self.seed)

    def split_tables(self) -> dict[str, pd.DataFrame]:
        held = self.evaluator.prepared.held
        assert held is not None
        folder = "/".join(["split", *(f"{name}-{number}" for name, number in self.labels.items())])
        return {f"{folder}/training": self.evaluator.ratings.frame(), f"{folder}/held_out": held.frame()}


def prepare_trials(grid: Grid, split: Split | None, options: Options, reader: Reader, read: Dataset) -> list[Trial]:
    """All of them share one memory budget, cache and cluster."""
    folds = split.each_fold() if split else [None]
    given = split.read(read.ratings) if isinstance(split, FileSplit) else None
    trials: list[Trial] = []
    for seed, (number, fold) in product(grid.seeds, enumerate(folds, 1)):
        hold_out = fold if given is None else given
        if trials:
            evaluator = trials[0].evaluator.derive(read, grid.needs(), hold_out, seed=seed)
        else:
            evaluator = Evaluator.of(options, reader, read, grid.needs(), hold_out)
        labels = {"seed": seed} if len(grid.seeds) > 1 else {}
        labels |= {"fold": number} if len(folds) > 1 else {}
        trials.append(Trial(grid, evaluator, fold, labels))
    return trials
