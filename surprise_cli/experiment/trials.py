"""A grid is run once for each seed and fold. Each such trial has a Context."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from surprise_cli.core.memo import Memo
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.sampling import sample_users
from surprise_cli.data.splits import Split
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.options import Options
from surprise_cli.experiment.grid import Grid
from surprise_cli.experiment.splits import FileSplit
from surprise_cli.io.reader import Reader


@dataclass(frozen=True, eq=False)
class Trial:
    grid: Grid
    context: Context
    split: Split | None
    labels: dict[str, int]  # Its seed and its fold, where there are several.
    memo: Memo = field(default_factory=Memo)  # What the `recommend` stage leaves for `evaluate`.

    @property
    def seed(self) -> int:
        return self.context.options.seed

    def sample(self, eligible: np.ndarray | None = None) -> np.ndarray:
        """The test users: by default, out of all those with a history."""
        ratings = self.context.ratings
        users = np.flatnonzero(ratings.known.lengths if eligible is None else eligible)
        return sample_users(ratings.users, users, self.grid.users, self.seed)

    def split_tables(self) -> dict[str, pd.DataFrame]:
        held = self.context.prepared.held
        assert held is not None
        folder = "/".join(["split", *(f"{name}-{number}" for name, number in self.labels.items())])
        return {f"{folder}/training": self.context.ratings.frame(), f"{folder}/held_out": held.frame()}


def prepare_trials(grid: Grid, split: Split | None, options: Options, reader: Reader, read: Dataset) -> list[Trial]:
    """All of them share one memory budget, cache and cluster."""
    folds = split.each_fold() if split else [None]
    given = split.read(read.ratings) if isinstance(split, FileSplit) else None
    trials: list[Trial] = []
    for seed, (number, fold) in product(grid.seeds, enumerate(folds, 1)):
        hold_out = fold if given is None else given
        if trials:
            context = trials[0].context.derive(read, grid.needs(), hold_out, seed=seed)
        else:
            context = Context.of(options, reader, read, grid.needs(), hold_out)
        labels = {"seed": seed} if len(grid.seeds) > 1 else {}
        labels |= {"fold": number} if len(folds) > 1 else {}
        trials.append(Trial(grid, context, fold, labels))
    return trials
