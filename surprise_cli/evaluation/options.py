"""The options of an Evaluator, checked."""

import functools
import inspect
import math
import zoneinfo
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, cast

from pydantic import AfterValidator, ByteSize, Field, PlainValidator, model_validator

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.settings import Settings, validate
from surprise_cli.data.periods import Period
from surprise_cli.io.columns import Dialect
from surprise_cli.io.inputs.lists import MAX_LIST_LENGTH
from surprise_cli.metrics.limits import LIMITS, Limits
from surprise_cli.rerankers.options import RerankOptions
from surprise_cli.space.distances import DISTANCES, Distance
from surprise_cli.space.models import MODELS, Model
from surprise_cli.space.spec import SpaceSpec


def _a_budget(size: int) -> int:
    if size < 1000:
        raise ValueError(f"{size} bytes is too little. Give a unit, as in 2GB.")
    return int(size)


Memory = Annotated[ByteSize, AfterValidator(_a_budget)]
Count = Annotated[int, Field(ge=1, le=10**10)]
Seed = Annotated[int, Field(ge=0, lt=2**64)]
Length = Annotated[int, Field(ge=1, le=MAX_LIST_LENGTH)]
Share = Annotated[float, Field(ge=0, le=1)]
Users = Literal["all", "auto"] | Count


class Options(Dialect):
    """What holds for everything that one Evaluator does. Its docstring explains each."""

    model: Annotated[Model, MODELS]
    distance: Annotated[Distance, DISTANCES]
    limits: Annotated[Limits, LIMITS]
    seed: Seed
    memory: Memory
    min_ratings: Count
    relevant_from: float | None = None
    data_dir: Path | None = None
    scheduler: str | None = None

    @property
    def spec(self) -> SpaceSpec:
        return SpaceSpec(self.model, self.distance)

    @model_validator(mode="after")
    def _makes_a_space(self) -> Self:
        if self.spec.conflict:
            raise ConfigError(self.spec.conflict)
        return self


class ListOptions(Settings):
    """Which lists, and which of their items, one call looks at."""

    top_n: Length | None = None
    drop_unknown: bool = False
    new_only: bool = False
    users: Users = "all"
    system: str | None = None


class JobOptions(ListOptions):
    """The keywords of one of the Evaluator's methods, whose docstring explains them. `Any` is checked as it is read."""

    lists: Any = None
    metrics: Any = ()
    primitive: Any = defaults.PRIMITIVE
    segments: Any = None


class GatedOptions(JobOptions):
    """With the thresholds of a gate."""

    min_users: Count | None = None

    @property
    def least_users(self) -> int:
        return self.min_users or defaults.MIN_USERS


class Margin(NamedTuple):
    """The loss that a gate allows: an amount, or a share of the baseline's value."""

    amount: float
    is_relative: bool = False

    def of(self, baseline: float) -> float:
        return self.amount * abs(baseline) if self.is_relative else self.amount

    def __str__(self) -> str:
        return f"{100 * self.amount:g}%" if self.is_relative else f"{self.amount:g}"


def _margin(given: object) -> Margin:
    text = str(given).strip()
    with suppress(ValueError):
        if 0 <= (amount := float(text.removesuffix("%"))) < math.inf:
            return Margin(amount / 100, True) if text.endswith("%") else Margin(amount)
    raise ValueError(f"{text[:60]!r} is not valid. Write MEASURE=X with an amount of 0 or more: 0.005, or 2%.")


class ScoreOptions(GatedOptions):
    unpaired: bool = False
    yardsticks: bool
    baseline: Any = None
    fail_under: Share | None = None
    max_worse: dict[str, Annotated[Margin, PlainValidator(_margin)]] = Field(default_factory=dict)


class DriftOptions(GatedOptions):
    period: Period
    timezone: zoneinfo.ZoneInfo
    max_drop: Share | None = None


class RerankJobOptions(JobOptions, RerankOptions):
    users: Users | None = None  # type: ignore[assignment]
    sweep: bool = False


def picked[S: Settings](kind: type[S], arguments: Mapping[str, Any]) -> S:
    """Those of a call's arguments that these settings take, checked. None stands for the default."""
    return validate(kind, {name: arguments[name] for name in kind.model_fields if arguments.get(name) is not None})


def naming_unknown_options[F: Callable[..., Any]](function: F) -> F:
    """A misspelt keyword is a bad option like any other: a `ConfigError` with the nearest choice."""

    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        valid = [name for name in inspect.signature(function).parameters if name != "self"]
        for name in options:
            if name not in valid:
                raise ConfigError(f"unknown option '{name}'. {suggestion(name, valid)}")
        return function(*arguments, **options)

    return cast(F, checked)
