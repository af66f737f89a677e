"""What an experiment varies and what it holds fixed."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.families import MAX_CONFIGS, Several
from surprise_cli.core.hashing import digest
from surprise_cli.core.settings import Settings
from surprise_cli.data.dataset import Need
from surprise_cli.data.splits import Split
from surprise_cli.evaluation.options import Count, Length, Seed, Users
from surprise_cli.experiment.splits import SPLITS
from surprise_cli.metrics import BUBBLE_METRICS, METRICS
from surprise_cli.metrics.accuracy import Ndcg
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.limits import LIMITS, Limits
from surprise_cli.metrics.surprise import NormalisedSurprise
from surprise_cli.recommenders.base import Recommender, Request
from surprise_cli.recommenders.puresvd import PureSvd
from surprise_cli.rerankers.algorithm import ALGORITHMS
from surprise_cli.space.distances import DISTANCES, Distance
from surprise_cli.space.models import MODELS, Model
from surprise_cli.space.spec import SpaceSpec


@dataclass(frozen=True)
class Cell:
    """One config of a grid. It has several `choices` of algorithm only if they are to be tuned among."""

    spec: SpaceSpec
    choices: tuple[Recommender, ...]
    top_n: int
    is_one_of_several_lengths: bool = False

    @property
    def algorithm(self) -> Recommender:
        return self.choices[0]

    @property
    def title(self) -> str:
        """What tables call its algorithm."""
        return self.algorithm.label if len(self.choices) == 1 else self.algorithm.title_when_tuned

    @property
    def name(self) -> str:
        """Safe as the name of a file."""
        length = f"_top{self.top_n}" if self.is_one_of_several_lengths else ""
        label = re.sub(r"[^\w.=+-]", "-", f"{self.spec.label}_{self.title}{length}")
        return label if len(label.encode()) <= 160 else f"{label[:40]}-{digest(label)[:8]}"

    @property
    def code(self) -> str:
        """Such as `U1-N3`, if Lima (2019) has this config."""
        codes = self.spec.code, self.algorithm.published_code
        return "-".join(codes) if all(codes) and len(self.choices) == 1 else ""

    @property
    def specs(self) -> list[SpaceSpec]:
        """The space that it is measured in, and any that its algorithm reads."""
        read = (algorithm.resolved(self.spec)[1] for algorithm in self.choices)
        return [self.spec, *filter(None, read)]

    @property
    def is_slow(self) -> bool:
        return any(spec.model.slow for spec in self.specs)

    @property
    def conflict(self) -> str:
        for spec in self.specs:
            if spec.conflict and spec != self.spec:
                return f"algorithm '{self.algorithm.name}' works on model '{spec.model.name}', and {spec.conflict}"
            if spec.conflict:
                return spec.conflict
        return ""

    def labels(self) -> dict[str, str]:
        """The columns that begin its row in a table."""
        return {"config": self.name, "code": self.code} | self.spec.columns | {"algorithm": self.title}


class Tuning(Settings):
    """Choose among each algorithm's listed parameters, on a validation part of the training data."""

    metric: Annotated[Metric, METRICS] = Ndcg()


def _from_metric(value: Any) -> Any:
    return {"metric": value} if isinstance(value, str) else value


def _each(value: Any) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(value)) if isinstance(value, tuple) else (value,)


class Grid(Settings):
    model: Annotated[tuple[Model, ...], Several(MODELS)] = (MODELS.parse(defaults.MODEL),)
    distance: Annotated[tuple[Distance, ...], Several(DISTANCES)] = (DISTANCES.parse(defaults.DISTANCE),)
    algorithm: Annotated[tuple[Recommender, ...], Several(ALGORITHMS)] = (PureSvd(),)
    users: Users = "all"
    candidates: Literal["all"] | Count | None = Field(None, description="By default all.")
    top_n: Length | tuple[Length, ...] = defaults.TOP_N
    limits: Annotated[Limits, LIMITS] = LIMITS.parse(defaults.LIMITS)
    bubble: bool = Field(True, description="Whether to take the measures of a bubble, beside yardsticks.")
    metrics: Annotated[tuple[Metric, ...], Several(METRICS)] = ()
    primitive: Annotated[Recommender, ALGORITHMS] = ALGORITHMS.parse(defaults.PRIMITIVE)
    split: Annotated[Split, SPLITS] | None = None
    tune: Annotated[Tuning | None, BeforeValidator(_from_metric, json_schema_input_type=str | Tuning | None)] = None
    seed: Seed | tuple[Seed, ...] = defaults.SEED

    _cells: list[Cell] = PrivateAttr()

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        for key in ("model", "distance", "algorithm", "top_n", "seed"):
            if getattr(self, key) == ():
                raise ConfigError(f"{key}: the list is empty. Give at least one.")
        size = len(self.model) * len(self.distance) * len(self.algorithm) * len(self.lengths) * len(self.seeds)
        if size > MAX_CONFIGS:
            raise ConfigError(f"the grid has {size:,} configs; the limit is {MAX_CONFIGS:,}.")
        self._cells = [cell for cell in self.every_cell() if not cell.conflict]
        if not self.cells:
            raise ConfigError(self.every_cell()[0].conflict)
        if len({cell.name.lower() for cell in self.cells}) < len(self.cells):
            raise ConfigError("algorithm: two of them have the same name. Give each file of lists a `title`.")
        if self.tune and not any(len(cell.choices) > 1 for cell in self.cells):
            raise ConfigError(
                "tune: there is nothing to choose. List values, as in {name: ease, regularisation: [100, 500]}."
            )
        return self

    @property
    def seeds(self) -> tuple[int, ...]:
        return _each(self.seed)

    @property
    def lengths(self) -> tuple[int, ...]:
        return _each(self.top_n)

    @property
    def measured(self) -> tuple[Metric, ...]:
        return tuple(dict.fromkeys([NormalisedSurprise(), *(BUBBLE_METRICS if self.bubble else ()), *self.metrics]))

    def every_cell(self) -> list[Cell]:
        groups: dict[object, list[Recommender]] = {}
        for algorithm in self.algorithm:
            is_tuned = self.tune and not algorithm.reads_a_file
            groups.setdefault(algorithm.title_when_tuned if is_tuned else algorithm, []).append(algorithm)
        return [
            Cell(SpaceSpec(model, distance), tuple(choices), top_n, len(self.lengths) > 1)
            for model, distance, top_n, choices in product(self.model, self.distance, self.lengths, groups.values())
        ]

    @property
    def cells(self) -> list[Cell]:
        """The grid, less its incompatible cells."""
        return self._cells

    def specs(self) -> list[SpaceSpec]:
        """Every space that is measured in, or that an algorithm reads; those that are slow to build come last."""
        every = dict.fromkeys(spec for cell in self.cells for spec in cell.specs)
        return sorted(every, key=lambda spec: spec.model.slow)

    def needs(self) -> set[Need]:
        return {need for spec in self.specs() for need in spec.model.needs}

    def request(self, users: np.ndarray, top_n: int) -> Request:
        return Request(users, top_n, self.candidates if isinstance(self.candidates, int) else None)
