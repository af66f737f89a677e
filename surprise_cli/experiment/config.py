"""What a config holds."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, field_validator, model_validator

from surprise_cli.core.components import Family
from surprise_cli.core.defaults import MEMORY_BYTES
from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.settings import InputPath
from surprise_cli.data.splits import SPLITS
from surprise_cli.datasets.known import KNOWN
from surprise_cli.io.columns import Dialect
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.limits import LIMITS
from surprise_cli.rerankers.curiosity.model import COUNTS
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.models import MODELS, Need
from surprise_cli.studies.algorithms import ALGORITHMS
from surprise_cli.studies.approximation import ApproximationStudy
from surprise_cli.studies.base import Study
from surprise_cli.studies.curiosity import CuriosityStudy
from surprise_cli.studies.design import Design
from surprise_cli.studies.one_plus_random import OnePlusRandomStudy
from surprise_cli.studies.over_time import FeedbackStudy, ReplayStudy
from surprise_cli.studies.surprise import SurpriseStudy

STUDIES: Family[Study] = Family(
    "study", Study, SurpriseStudy, ApproximationStudy, OnePlusRandomStudy, CuriosityStudy, ReplayStudy, FeedbackStudy
)
FAMILIES: tuple[Family, ...] = (MODELS, DISTANCES, ALGORITHMS, LIMITS, METRICS, SPLITS, STUDIES, COUNTS)


def _a_budget(size: int) -> int:
    if size < 1000:
        raise ValueError(f"{size} bytes is too little. Give a unit, as in 2GB.")
    return int(size)


Memory = Annotated[ByteSize, AfterValidator(_a_budget)]


class DatasetSettings(Dialect):
    """A known dataset by `name`, or files. A file beside a name replaces that part of the dataset."""

    name: str | None = Field(None, json_schema_extra={"enum": [*KNOWN, None]})
    ratings: InputPath | None = None
    items: InputPath | None = None
    descriptions: InputPath | None = None
    vectors: InputPath | None = None
    vector_ids: InputPath | None = None
    min_ratings: int = Field(1, ge=1, description="Leave out users with fewer ratings in the catalogue.")
    only_with_topics: bool = Field(False, description="Leave out items that have no topics.")

    @field_validator("name")
    @classmethod
    def _is_known(cls, name: str | None) -> str | None:
        if name is not None and name.lower() not in KNOWN:
            raise ConfigError(
                f"unknown dataset '{name}'. {suggestion(name, KNOWN)} For your own files, write {{ratings: FILE}}."
            )
        return name and name.lower()

    @model_validator(mode="after")
    def _has_ratings(self) -> Self:
        if not (self.name or self.ratings):
            raise ConfigError("needs `ratings`, a file, or the `name` of a known dataset.")
        return self


def _from_name(value: Any) -> Any:
    return value if isinstance(value, dict | DatasetSettings) else {"name": value}


class Config(Design):
    """An experiment for surprise-cli."""

    name: str = Field("", description="The folder under results/. By default the file's stem.")
    dataset: Annotated[DatasetSettings, BeforeValidator(_from_name, json_schema_input_type=str | DatasetSettings)]
    study: Annotated[Study, STUDIES] = SurpriseStudy()
    memory: Memory = Field(ByteSize(MEMORY_BYTES), description="The budget for matrices and blocks, such as 2GB.")

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if not 0 < len(name.encode()) <= 120 or name.startswith(".") or any(mark in name for mark in "/\\\0"):
            raise ConfigError(
                f"'{name[:60]}' cannot name a folder. Use up to 120 characters, with no slash or leading dot."
            )
        return name

    @model_validator(mode="after")
    def _suits_its_study(self) -> Self:
        self.study.check(self)
        return self

    def needs(self) -> set[Need]:
        return super().needs() | ({"topics"} if self.dataset.only_with_topics else set())
