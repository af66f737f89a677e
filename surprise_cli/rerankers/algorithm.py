"""A re-ranker as an algorithm, and so every algorithm that a config can name."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError
from surprise_cli.core.families import Family
from surprise_cli.data.lists import Lists
from surprise_cli.recommenders import RECOMMENDERS
from surprise_cli.recommenders.base import ListMaker, Recommender, Request, Scorer, Training
from surprise_cli.recommenders.puresvd import PureSvd
from surprise_cli.rerankers import METHODS
from surprise_cli.rerankers.base import Method
from surprise_cli.rerankers.curiosity.model import CuriositySettings
from surprise_cli.space.spec import SpaceSpec


class Reranked(Recommender, CuriositySettings):
    """The best `pool` items of `base`, re-ranked by curiosity or by surprise in the config's space."""

    name = "rerank"
    has_nested_lists = False

    base: Annotated[Recommender, RECOMMENDERS] = PureSvd()
    by: Literal["curiosity", "surprise"] = "surprise"
    weight: float = Field(0.5, ge=0, le=1)
    pool: int = Field(defaults.POOL, ge=1, le=10_000)

    @property
    def method(self) -> Method:
        kind = METHODS.members[self.by]
        return kind(**{key: value for key, value in self if key in kind.model_fields})

    @property
    def label(self) -> str:
        rest = Reranked(**{key: value for key, value in self.changed.items() if key not in ("base", "by")})
        return f"{self.base.label}+{self.by}{super(Reranked, rest).label.removeprefix(self.name)}"

    @property
    def title_when_tuned(self) -> str:
        return f"{self.base.title_when_tuned}+{self.by}"

    @property
    def reads_a_file(self) -> bool:
        return self.base.reads_a_file

    def resolved(self, measured: SpaceSpec) -> tuple[Recommender, SpaceSpec | None]:
        needs_space = self.method.reads_space or self.base.resolved(measured)[1] is not None
        return self, measured if needs_space else None

    def fit(self, training: Training) -> Scorer:
        raise ConfigError("algorithm: this study needs a score for every item, which `rerank` does not give.")

    def list_maker(self, training: Training) -> ListMaker:
        base, read = self.base.resolved(training.spec) if training.spec else (self.base, None)
        candidates_for = base.list_maker(replace(training, spec=read))

        def make(request: Request) -> Lists:
            candidates = candidates_for(replace(request, top_n=max(self.pool, request.top_n)))
            return self.method.prepare(training, candidates)(self.weight).top(request.top_n)

        return make


ALGORITHMS: Family[Recommender] = Family("algorithm", Recommender, *RECOMMENDERS.members.values(), Reranked)
