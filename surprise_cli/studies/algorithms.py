"""Every algorithm that a config can name, re-rankers included."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from surprise_cli.core.components import Family
from surprise_cli.core.errors import ConfigError
from surprise_cli.data.lists import Lists
from surprise_cli.recommenders.base import Recommender, Request, Scorer, Training
from surprise_cli.recommenders.external import ExternalLists
from surprise_cli.recommenders.knn import Knn, KnnCosine, KnnSvd
from surprise_cli.recommenders.pairwise import Bpr, Warp
from surprise_cli.recommenders.simple import Popular, PureSvd, Random
from surprise_cli.recommenders.vae import MultVae
from surprise_cli.rerankers.curiosity.model import CuriosityModel, CuriositySettings
from surprise_cli.rerankers.curiosity.reranking import POOL, by_gaps, by_surprise
from surprise_cli.space.spec import SpaceSpec

_BASES = PureSvd, KnnSvd, KnnCosine, Knn, Popular, Random, Bpr, Warp, MultVae, ExternalLists
BASES: Family[Recommender] = Family("algorithm", Recommender, *_BASES)


class Reranked(Recommender, CuriositySettings):
    """The best `pool` items of `base`, re-ranked by curiosity or by surprise in the config's space."""

    name = "rerank"

    base: Annotated[Recommender, BASES] = PureSvd()
    by: Literal["curiosity", "surprise"] = "surprise"
    weight: float = Field(0.5, ge=0, le=1)
    pool: int = Field(POOL, ge=1, le=10_000)

    @property
    def label(self) -> str:
        rest = Reranked(**{key: value for key, value in self.changed.items() if key not in ("base", "by")})
        return f"{self.base.label}+{self.by}{super(Reranked, rest).label.removeprefix(self.name)}"

    def resolved(self, measured: SpaceSpec) -> tuple[Recommender, SpaceSpec | None]:
        read = self.base.resolved(measured)[1]
        return self, measured if read or self.by == "surprise" else None

    def fit(self, training: Training) -> Scorer:
        raise ConfigError("algorithm: this study needs a score for every item, which `rerank` does not give.")

    def recommend(self, training: Training, request: Request) -> Lists:
        base, read = self.base.resolved(training.spec) if training.spec else (self.base, None)
        lists = base.recommend(replace(training, spec=read), replace(request, top_n=max(self.pool, request.top_n)))
        if self.by == "surprise":
            known = training.ratings.known.take(lists.users)
            return by_surprise(lists, training.space, known, self.weight, self.pool).top(request.top_n)
        model = CuriosityModel.of(training.spaces.dataset, self, training.seed, training.spaces.store)
        return by_gaps(lists, model.gaps(lists), self.weight, self.pool).top(request.top_n)


ALGORITHMS: Family[Recommender] = Family("algorithm", Recommender, *_BASES, Reranked)
