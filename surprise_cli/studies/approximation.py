"""How far greedy limits lie from the true ones (Lima 2019, Experiments 1 and 2)."""

from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from surprise_cli.core.errors import DataError
from surprise_cli.core.seeds import draws, scramble
from surprise_cli.core.threads import blocks, parallel_map
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.splits import chronological
from surprise_cli.evaluation.statistics import estimate
from surprise_cli.metrics.item_surprise import CLOSED, catalogue_surprise
from surprise_cli.metrics.limits import Limits, Range
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.spaces import MatrixSpace
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.studies.base import Study, Tables
from surprise_cli.studies.design import Count, Design, space_labels
from surprise_cli.studies.lab import Lab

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

    def check(self, design: Design) -> None:
        super().check(design)
        if not design.limits.certified:
            raise ValueError("limits: greedy cannot be compared with itself. Use exact or tight.")
        if self.pool == "latest" and "all" in self.sizes:
            raise ValueError("study: pools of the latest items need numbers for `sizes`, such as [10].")

    def evaluate(self, lab: Lab, design: Design) -> Tables:
        sizes = [lab.spaces.size if size == "all" else min(size, lab.spaces.size) for size in self.sizes]
        users = design.sample(lab.ratings, lab.ratings.known.lengths > (max(sizes) if self.pool == "latest" else 0))
        if not len(users):
            raise DataError(f"No user has more than {max(sizes)} ratings. Lower `sizes`.")
        pools = {size: self._pools(lab, users, size) for size in sizes}

        def in_space(spec: SpaceSpec) -> pd.DataFrame:
            tasks = [(spec, *pools[size], np.array(self.lengths), lab.limits) for size in pools]
            parts = [
                part.assign(pool=size)
                for size, part in zip(pools, lab.executor.map(_cases, lab.spaces, tasks), strict=True)
            ]
            cases = pd.concat(parts, ignore_index=True)
            labels = {"config": spec.label, "code": spec.code} | space_labels(spec)
            named = pd.DataFrame(labels | {"user_id": lab.ratings.users.column(users[cases.pop("row")])})
            return named.join(cases[["pool"]]).join(cases.drop(columns="pool")).assign(limits=lab.limits.name)

        done = dict(zip(design.by_space(), lab.each(in_space, design.by_space(), "evaluate"), strict=True))
        cases = pd.concat([done[spec] for spec in dict.fromkeys(cell.spec for cell in design.cells())])
        if not len(cases):
            raise DataError("Every pool is smaller than the shortest of `lengths`.")
        tables = {"cases": cases, "summary": _summary(cases)}
        return tables | ({"effects": _effects(cases)} if len(self.lengths) > 1 and len(users) > 1 else {})

    def _pools(self, lab: Lab, users: np.ndarray, size: int) -> tuple[Ragged, Ragged]:
        """Each user's history, and their pool."""
        ratings, known = lab.ratings, lab.ratings.known.take(users)
        if self.pool == "latest":
            ordered = Ragged(known.starts, ratings.known.values[chronological(ratings, lab.seed, users)])
            latest = ordered.places >= (known.lengths - size)[known.owners]
            return ordered.keep(~latest), ordered.keep(latest)
        pools = []
        for row, seed in enumerate(draws(ratings.users.hashes[users], lab.seed, "pools")):
            unknown = np.setdiff1d(np.arange(lab.spaces.size), known[row], assume_unique=True)
            pools.append(unknown[np.argsort(scramble(ratings.items.hashes[unknown] ^ seed))[:size]])
        return known, Ragged.of(np.array([len(pool) for pool in pools]), np.concatenate(pools))


def _cases(
    spaces: SpaceCache, spec: SpaceSpec, known: Ragged, pools: Ragged, lengths: np.ndarray, limits: Limits
) -> pd.DataFrame:
    space = spaces.space(spec)

    def solve(row: slice) -> np.ndarray:
        pool, surprise = np.sort(pools[row.start]), catalogue_surprise(space, known.take(row))[0]
        part = space
        if len(pool) <= _OWN_MATRIX_UP_TO:
            part, surprise = MatrixSpace(space.among(pool), space.symmetric), surprise[pool]
        else:
            surprise = np.where(np.isin(np.arange(space.size), pool), surprise, CLOSED)
        fitting = lengths[lengths <= len(pool)]
        found = limits.find(part, np.tile(surprise, (len(fitting), 1)), fitting) if len(fitting) else np.empty((6, 0))
        return np.vstack([np.full(len(fitting), row.start), fitting, *found])

    rows, fitted, *sides = np.hstack(parallel_map(solve, blocks(len(known), 1)))
    found = Range(*sides)
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.where(found.greedy_least > found.least, 100 * (found.greedy_least / found.least - 1), 0)
        shortfall = np.where(found.most > 0, 100 * (1 - found.greedy_most / found.most), 0)
        of_range = np.nan_to_num((found.greedy_least - found.least) / (found.most - found.least), posinf=0)
    limit_columns = {"surprise_max": found.most, "greedy_max": found.greedy_most, "d_max": shortfall}
    limit_columns |= {
        "surprise_min": found.least,
        "greedy_min": found.greedy_least,
        "d_min": np.where(np.isinf(excess), np.nan, excess),
    }
    proof = {"min_error_of_range": of_range, "exact": found.exact}
    return pd.DataFrame({"row": rows.astype(int), "length": fitted.astype(int)} | limit_columns | proof)


def _summary(cases: pd.DataFrame) -> pd.DataFrame:
    """`mean` is D_min, greedy's excess over the minimum in percent."""
    rows = []
    for _, group in cases.groupby(["config", "pool", "length"], sort=False):
        first, (_, mean, low, high, _) = group.iloc[0], estimate(group.d_min)
        row = first[["config", "code", "model", "distance"]].to_dict() | {"algorithm": "", "users": len(group)}
        row |= {"mean": mean, "ci_low": low, "ci_high": high} | first[["limits", "pool", "length"]].to_dict()
        rows.append(row | group.loc[:, "surprise_max":"exact"].mean().to_dict())
    return pd.DataFrame(rows)


def _effects(cases: pd.DataFrame) -> pd.DataFrame:
    """Table 7: R squared on the factors and all their interactions, which is that of the cell means."""
    rows = []
    for factors in _FACTORS:
        errors = cases[["d_min", "d_max"]]
        fitted = cases.groupby(factors.split())[["d_min", "d_max"]].transform("mean")
        explained = 1 - ((errors.to_numpy() - fitted) ** 2).sum() / ((errors - errors.mean()) ** 2).sum()
        rows.append({"factors": " * ".join(factors.split()), "r2_d_min": explained.d_min, "r2_d_max": explained.d_max})
    return pd.DataFrame(rows)
