"""What an experiment varies and what it holds fixed."""

import math
import re
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from surprise_cli.core.components import Several
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.hashing import digest
from surprise_cli.core.seeds import draws
from surprise_cli.core.settings import Settings
from surprise_cli.data.ratings import Ratings
from surprise_cli.data.splits import SPLITS, Split
from surprise_cli.io.lists import MAX_LIST_LENGTH
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.limits import LIMITS, Limits, Tight
from surprise_cli.recommenders.base import Recommender, Request
from surprise_cli.recommenders.simple import Popular, PureSvd
from surprise_cli.space.distances import DISTANCES, Cosine, Distance
from surprise_cli.space.models import MODELS, Model, Need, RatingColumns
from surprise_cli.space.spec import SpaceSpec
from surprise_cli.studies.algorithms import ALGORITHMS

MAX_CONFIGS = 10_000
Count = Annotated[int, Field(ge=1, le=10**10)]
Seed = Annotated[int, Field(ge=0, lt=2**64)]


@dataclass(frozen=True)
class Cell:
    """One config of a grid."""

    spec: SpaceSpec
    algorithm: Recommender

    @property
    def name(self) -> str:
        """Safe as the name of a file."""
        label = re.sub(r"[^\w.=+-]", "-", f"{self.spec.label}_{self.algorithm.label}")
        return label if len(label.encode()) <= 160 else f"{label[:40]}-{digest(label)[:8]}"

    @property
    def conflict(self) -> str:
        read = self.algorithm.resolved(self.spec)[1]
        if self.spec.conflict or not (read and read.conflict):
            return self.spec.conflict
        return f"algorithm '{self.algorithm.name}' works on model '{read.model.name}', and {read.conflict}"

    def labels(self) -> dict[str, str]:
        """The columns that begin its row in a table."""
        codes = self.spec.code, self.algorithm.published_code
        named = {"config": self.name, "code": "-".join(codes) if all(codes) else ""}
        return named | space_labels(self.spec) | {"algorithm": self.algorithm.label}


def space_labels(spec: SpaceSpec) -> dict[str, str]:
    return {"model": spec.model.label, "distance": spec.distance.label}


def sample_size(population: int) -> int:
    """Users enough for a margin of 0.05 at 95% confidence, if the deviation is at most 0.5 (Lima 2019, Eq. 51-52)."""
    unbounded = round((1.96 * 0.5 / 0.05) ** 2)
    return math.ceil(unbounded / (1 + (unbounded - 1) / population))


class Design(Settings):
    model: Annotated[tuple[Model, ...], Several(MODELS)] = (RatingColumns(),)
    distance: Annotated[tuple[Distance, ...], Several(DISTANCES)] = (Cosine(),)
    algorithm: Annotated[tuple[Recommender, ...], Several(ALGORITHMS)] = (PureSvd(),)
    users: Literal["all", "auto"] | Count = "all"
    candidates: Literal["all"] | Count | None = Field(None, description="By default 1000, or all with a split.")
    top_n: int = Field(10, ge=1, le=MAX_LIST_LENGTH)
    limits: Annotated[Limits, LIMITS] = Tight()
    metrics: Annotated[tuple[Metric, ...], Several(METRICS)] = ()
    primitive: Annotated[Recommender, ALGORITHMS] = Popular()
    split: Annotated[Split, SPLITS] | None = None
    seed: Seed = 23

    @model_validator(mode="after")
    def _has_a_sound_grid(self) -> Self:
        for key in ("model", "distance", "algorithm"):
            if not getattr(self, key):
                raise ConfigError(f"{key}: the list is empty. Name at least one.")
        if (size := len(self.model) * len(self.distance) * len(self.algorithm)) > MAX_CONFIGS:
            raise ConfigError(f"the grid has {size:,} configs; the limit is {MAX_CONFIGS:,}.")
        if not self.cells():
            raise ConfigError(self.grid()[0].conflict)
        if len({cell.name.lower() for cell in self.cells()}) < len(self.cells()):
            raise ConfigError("algorithm: two of them have the same name. Give each file of lists a `title`.")
        return self

    def grid(self) -> list[Cell]:
        return [Cell(SpaceSpec(m, d), a) for m, d, a in product(self.model, self.distance, self.algorithm)]

    def cells(self) -> list[Cell]:
        """The grid, less its incompatible cells."""
        return [cell for cell in self.grid() if not cell.conflict]

    def by_space(self) -> dict[SpaceSpec, list[Cell]]:
        """Spaces that are slow to build come last, so that the rest need not wait."""
        groups: dict[SpaceSpec, list[Cell]] = {}
        for cell in sorted(self.cells(), key=lambda cell: cell.spec.model.slow):
            groups.setdefault(cell.spec, []).append(cell)
        return groups

    def specs(self) -> list[SpaceSpec]:
        """Every space that is measured in, or that an algorithm reads."""
        read = (cell.algorithm.resolved(cell.spec)[1] for cell in self.cells())
        return sorted(dict.fromkeys([*self.by_space(), *filter(None, read)]), key=lambda each: each.model.slow)

    def needs(self) -> set[Need]:
        return {need for spec in self.specs() for need in spec.model.needs}

    def sample(self, ratings: Ratings, eligible: np.ndarray | None = None) -> np.ndarray:
        """The test users. A smaller sample is always part of a larger one."""
        users = np.flatnonzero(ratings.known.lengths > 0 if eligible is None else eligible)
        if self.users == "all" or not len(users):
            return users
        count = sample_size(len(users)) if self.users == "auto" else self.users
        return np.sort(users[np.argsort(draws(ratings.users.hashes[users], self.seed, "users"))[:count]])

    def request(self, users: np.ndarray, usual_candidates: int | None = 1000) -> Request:
        """With a split, a random draw of candidates would hide most of the held-out items."""
        candidates = self.candidates or (None if self.split else usual_candidates)
        return Request(users, self.top_n, None if candidates == "all" else candidates)
