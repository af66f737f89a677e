"""What a config holds."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, field_validator, model_validator

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError, suggestion
from surprise_cli.core.families import Family
from surprise_cli.core.settings import InputPath
from surprise_cli.data.dataset import Need
from surprise_cli.data.splits import Split
from surprise_cli.datasets.known import KNOWN
from surprise_cli.evaluation.options import Count, Memory, Options
from surprise_cli.experiment.grid import Grid
from surprise_cli.experiment.splits import SPLITS
from surprise_cli.experiment.studies import STUDIES
from surprise_cli.experiment.studies.base import Study
from surprise_cli.experiment.studies.surprise import SurpriseStudy
from surprise_cli.io.columns import Dialect
from surprise_cli.metrics import METRICS
from surprise_cli.metrics.limits import LIMITS
from surprise_cli.rerankers import METHODS
from surprise_cli.rerankers.algorithm import ALGORITHMS
from surprise_cli.rerankers.curiosity.model import COUNTS
from surprise_cli.space.distances import DISTANCES
from surprise_cli.space.models import MODELS

FAMILIES: tuple[Family, ...] = (MODELS, DISTANCES, ALGORITHMS, LIMITS, METRICS, SPLITS, STUDIES, METHODS, COUNTS)


class DatasetSettings(Dialect):
    """A known dataset by `name`, or files. A file beside a name replaces that part of the dataset."""

    name: str | None = Field(None, json_schema_extra={"enum": [*KNOWN, None]})
    ratings: InputPath | None = None
    items: InputPath | None = None
    descriptions: InputPath | None = None
    vectors: InputPath | None = None
    vector_ids: InputPath | None = None
    min_ratings: Count = Field(defaults.MIN_RATINGS, description="Leave out users with fewer ratings in the catalogue.")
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


class Config(Grid):
    """An experiment for surprise-cli."""

    name: str = Field("", description="The folder under results/. By default the file's stem.")
    dataset: Annotated[DatasetSettings, BeforeValidator(_from_name, json_schema_input_type=str | DatasetSettings)]
    study: Annotated[Study, STUDIES] = SurpriseStudy()
    memory: Memory = Field(
        ByteSize(defaults.MEMORY_BYTES), description="The budget for matrices and blocks, such as 2GB."
    )
    save_split: bool = Field(False, description="Write the training and held-out ratings, for other systems to use.")
    reproduces: Literal["Lima (2019)", "Abbas & Niu (2019)"] | None = Field(
        None, description="Captions then cite that paper's tables and figures."
    )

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

    def options(self, split: Split | None, data_dir: Path, scheduler: str | None) -> Options:
        """For the first trial's Context. Each cell names its own space."""
        return Options(
            model=self.cells[0].spec.model,
            distance=self.cells[0].spec.distance,
            limits=self.limits,
            seed=self.seeds[0],
            memory=self.memory,
            min_ratings=self.dataset.min_ratings,
            relevant_from=split.relevant_from if split else None,
            data_dir=data_dir,
            scheduler=scheduler,
        )
