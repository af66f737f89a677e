"""How far greedy limits lie from the true ones (Lima 2019, Experiments 1 and 2)."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.core.statistics import estimate
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import chronological
from surprise_cli.evaluation.options import Count
from surprise_cli.evaluation.study.results import ApproximationResult
from surprise_cli.experiment.grid import Grid
from surprise_cli.experiment.studies.base import Study
from surprise_cli.experiment.trials import Trial
from surprise_cli.metrics.item_surprise import CLOSED, catalogue_surprise
from surprise_cli.metrics.limits import Limits, Range
from surprise_cli.report import approximation
from surprise_cli.report.parts import Report
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spaces import MatrixSpace, Space
from surprise_cli.space.spec import SpaceSpec

_OWN_MATRIX_UP_TO = 512
_FACTORS = ["model", "distance", "length", "model distance", "model length", "distance length", "model distance length"]


class ApproximationStudy(Study):
    """Greedy limits beside the config's own, for lists of each of `lengths` from pools of each of `sizes`.

    A pool is a user's latest items, the rest being their history; or a random part of what they do not know.
    """

    name = "approximation"

    pool: Literal["latest", "unknown"] = "unknown"
    sizes: Annotated[tuple[Count | Literal["all"], ...], Field(min_length=1)] = ("all",)
    lengths: Annotated[tuple[Count, ...], Field(min_length=1)] = (10,)

    def check(self, grid: Grid) -> None:
        super().check(grid)
        if not grid.limits.certified:
            raise ValueError("limits: greedy cannot be compared with itself. Use exact or tight.")
        if self.pool == "latest" and "all" in self.sizes:
            raise ValueError("study: pools of the latest items need numbers for `sizes`, such as [10].")

    def evaluate(self, trials: list[Trial]) -> ApproximationResult:
        (trial,) = trials
        context = trial.context
        ratings = context.ratings
        sizes = [len(ratings.items) if size == "all" else min(size, len(ratings.items)) for size in self.sizes]
        users = trial.sample(ratings.known.lengths > (max(sizes) if self.pool == "latest" else 0))
        if not len(users):
            raise DataError(f"No user has more than {max(sizes)} ratings. Lower `sizes`.")
        pools = {size: self._pools(ratings, users, size, trial.seed) for size in sizes}

        def in_space(spec: SpaceSpec) -> pd.DataFrame:
            tasks = [(spec, *pools[size], np.array(self.lengths), trial.grid.limits) for size in pools]
            parts = dict(zip(pools, context.executor.map(_cases, context.spaces, tasks), strict=True))
            cases = pd.concat(parts, names=["pool"]).reset_index(level=0).reset_index(drop=True)
            labels = {"config": spec.label, "code": spec.code} | spec.columns
            named = pd.DataFrame(labels | {"user_id": ratings.users.column(users[cases.pop("row")])})
            return named.join(cases).assign(limits=trial.grid.limits.name)

        specs = list(dict.fromkeys(cell.spec for cell in trial.grid.cells))
        slow_last = sorted(specs, key=lambda spec: spec.model.slow)
        done = dict(zip(slow_last, context.each(in_space, slow_last, "evaluate"), strict=True))
        cases = pd.concat([done[spec] for spec in specs], ignore_index=True)
        if not len(cases):
            raise DataError("Every pool is smaller than the shortest of `lengths`.")
        effects = _effects(cases) if len(self.lengths) > 1 and len(users) > 1 else pd.DataFrame()
        return ApproximationResult(summary=_summary(cases), cases=cases, effects=effects)

    def _pools(self, ratings: Ratings, users: np.ndarray, size: int, seed: int) -> tuple[Ragged, Ragged]:
        """Each user's history, and their pool."""
        known = ratings.known.take(users)
        if self.pool == "latest":
            ordered = Ragged(known.starts, ratings.known.values[chronological(ratings, seed, users)])
            is_latest = ordered.places >= (known.lengths - size)[known.owners]
            return ordered.keep(~is_latest), ordered.keep(is_latest)
        pools = []
        for row, lot in enumerate(draws(ratings.users.hashes[users], seed, "pools")):
            unknown = np.setdiff1d(np.arange(len(ratings.items)), known[row], assume_unique=True)
            pools.append(unknown[np.argsort(scramble(ratings.items.hashes[unknown] ^ lot))[:size]])
        return known, Ragged.of(np.array([len(pool) for pool in pools]), np.concatenate(pools))

    def report(self, result: ApproximationResult) -> Report:
        return approximation.report(result)


def _cases(
    spaces: SpaceCache, spec: SpaceSpec, known: Ragged, pools: Ragged, lengths: np.ndarray, limits: Limits
) -> pd.DataFrame:
    space = spaces.space(spec)

    def solve(row: slice) -> np.ndarray:
        pool = np.sort(pools[row.start])
        fitting = lengths[lengths <= len(pool)]
        if not len(fitting):
            return np.empty((2 + len(Range._fields), 0))
        surprise = catalogue_surprise(space, known.take(row))[0]
        if len(pool) <= _OWN_MATRIX_UP_TO:
            searched: Space = MatrixSpace(space.among(pool), space.symmetric)
            in_pool = surprise[pool]
        else:
            searched = space
            in_pool = np.where(np.isin(np.arange(space.size), pool), surprise, CLOSED)
        found = limits.find(searched, np.tile(in_pool, (len(fitting), 1)), fitting)
        return np.vstack([np.full(len(fitting), row.start), fitting, *found])

    rows, fitted, *sides = np.hstack(parallel_map(solve, blocks(len(known), 1)))
    found = Range(*sides)
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.where(found.greedy_least > found.least, 100 * (found.greedy_least / found.least - 1), 0)
        shortfall = np.where(found.most > 0, 100 * (1 - found.greedy_most / found.most), 0)
        of_range = np.nan_to_num((found.greedy_least - found.least) / (found.most - found.least), posinf=0)
    return pd.DataFrame(
        {
            "row": rows.astype(int),
            "length": fitted.astype(int),
            "surprise_max": found.most,
            "greedy_max": found.greedy_most,
            "d_max": shortfall,
            "surprise_min": found.least,
            "greedy_min": found.greedy_least,
            "d_min": np.where(np.isinf(excess), np.nan, excess),
            "min_error_of_range": of_range,
            "exact": found.exact,
        }
    )


def _summary(cases: pd.DataFrame) -> pd.DataFrame:
    """`mean` is D_min, greedy's excess over the minimum in percent."""
    rows = []
    for _, group in cases.groupby(["config", "pool", "length"], sort=False):
        first = group.iloc[0]
        excess = estimate(group.d_min)
        row = first[["config", "code", "model", "distance"]].to_dict() | {"algorithm": "", "users": len(group)}
        row |= {"mean": excess.mean, "ci_low": excess.ci_low, "ci_high": excess.ci_high}
        row |= first[["limits", "pool", "length"]].to_dict()
        rows.append(row | group.loc[:, "surprise_max":"exact"].mean().to_dict())
    return pd.DataFrame(rows)


def _effects(cases: pd.DataFrame) -> pd.DataFrame:
    """Table 7: R squared on the factors and all their interactions, which is that of the cell means."""
    errors = cases[["d_min", "d_max"]]
    rows = []
    for factors in _FACTORS:
        fitted = cases.groupby(factors.split())[["d_min", "d_max"]].transform("mean")
        explained = 1 - ((errors - fitted) ** 2).sum() / ((errors - errors.mean()) ** 2).sum()
        rows.append({"factors": " * ".join(factors.split()), "r2_d_min": explained.d_min, "r2_d_max": explained.d_max})
    return pd.DataFrame(rows)
