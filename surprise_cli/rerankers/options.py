"""How to re-rank: the options that the command, the API and configs share."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError
from surprise_cli.rerankers import METHODS
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.curiosity.model import CuriositySettings


class RerankOptions(CuriositySettings):
    """The curiosity model's settings may stand here, as well as under `by`."""

    by: Annotated[RerankMethod, METHODS] = METHODS.parse(defaults.RERANK_BY)
    weight: float | None = Field(None, ge=0, le=1, description="0 keeps the base order, and 1 ignores it.")
    max_loss: float | None = Field(None, ge=0, lt=1, description="The share of NDCG that may be lost, such as 0.02.")
    pool: int = Field(defaults.POOL, ge=1, le=10_000, description="How many of each list's first items may move.")

    @model_validator(mode="after")
    def _has_one_strength(self) -> Self:
        if self.weight is not None and self.max_loss is not None:
            raise ConfigError("Give either a weight or a budget (max_loss), which finds the weight; not both.")
        return self

    @property
    def method(self) -> RerankMethod:
        return self.configured(self.by)

    def configured(self, method: RerankMethod) -> RerankMethod:
        """The method, with any of the curiosity model's settings that were changed here."""
        if not isinstance(method, CuriositySettings):
            return method
        changed = {key: getattr(self, key) for key, usual in CuriositySettings() if getattr(self, key) != usual}
        return method.model_copy(update=changed)

    @property
    def fixed_weight(self) -> float:
        """For when there is no budget."""
        return self.by.default_weight if self.weight is None else self.weight
