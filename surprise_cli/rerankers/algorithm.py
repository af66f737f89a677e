"""A re-ranker as an algorithm, and so every algorithm that a config can name."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from surprise_cli.core.errors import ConfigError
from surprise_cli.core.families import Family
from surprise_cli.core.store import Arrays
from surprise_cli.data.dataset import Need
from surprise_cli.data.lists import Lists
from surprise_cli.data.preparation import prepare
from surprise_cli.data.sampling import sample_users
from surprise_cli.data.splits import GlobalTimeSplit, LeaveLastOut, RandomSplit, Split, TemporalSplit
from surprise_cli.recommenders import RECOMMENDERS
from surprise_cli.recommenders.base import ListMaker, Recommender, Request, Scorer, Training
from surprise_cli.recommenders.puresvd import PureSvd
from surprise_cli.rerankers import budget
from surprise_cli.rerankers.batch import Batch
from surprise_cli.rerankers.options import RerankOptions
from surprise_cli.space.spec import SpaceSpec

_VALIDATIONS: Family[Split] = Family("validation", Split, RandomSplit, GlobalTimeSplit, TemporalSplit, LeaveLastOut)


class Reranked(Recommender, RerankOptions):
    """The best `pool` items of `base`, re-ranked in the config's space, at a `weight` or within a `max_loss`."""

    name = "rerank"
    has_nested_lists = False

    base: Annotated[Recommender, RECOMMENDERS] = PureSvd()
    validation: Annotated[Split, _VALIDATIONS] | None = Field(
        None, description="How to divide the training data, to tune `max_loss` on. By default like the config's split."
    )

    @model_validator(mode="after")
    def _can_be_tuned(self) -> Self:
        if self.max_loss is not None and self.base.reads_a_file:
            raise ConfigError(
                "max_loss: a budget is tuned by fitting `base` to a part of the training data, which a file of lists "
                "does not allow. Give a `weight`, or use `surprise-cli rerank --max-loss`."
            )
        if self.max_loss is None and self.validation is not None:
            raise ConfigError("validation: it is only for tuning a `max_loss`. Give one, or remove the key.")
        return self

    @property
    def label(self) -> str:
        rest = self.model_copy(update={key: type(self).model_fields[key].default for key in ("base", "by")})
        return f"{self.base.label}+{self.by.label}{super(Reranked, rest).label.removeprefix(self.name)}"

    @property
    def title_when_tuned(self) -> str:
        return f"{self.base.title_when_tuned}+{self.by.name}"

    @property
    def reads_a_file(self) -> bool:
        return self.base.reads_a_file

    def validated_like(self, split: Split | None) -> Reranked:
        """A budget holds best on a test part if it was tuned on a part of the same kind."""
        if split is None or self.max_loss is None or self.validation is not None:
            return self
        return self.model_copy(update={"validation": split.for_validation()})

    def resolved(self, measured: SpaceSpec) -> tuple[Recommender, SpaceSpec | None]:
        if self.by.reads_space or self.base.resolved(measured)[1] is not None:
            return self, measured
        return self, None

    def fit(self, training: Training) -> Scorer:
        raise ConfigError("algorithm: this study needs a score for every item, which `rerank` does not give.")

    def list_maker(self, training: Training) -> ListMaker:
        candidates_for = self._base_list_maker(training)

        def make(request: Request) -> Lists:
            batch = self._batch(training, candidates_for, request)
            if self.max_loss is None:
                return batch.reranked(self.fixed_weight)
            key = training.spaces.identity, self, training.spec, training.seed, request.top_n, request.candidates
            weight, learnt = training.spaces.models.get(key, lambda: self._tuned(training, candidates_for, request))
            return replace(batch, state=batch.state | learnt).reranked(weight)

        return make

    def _base_list_maker(self, training: Training) -> ListMaker:
        if training.spec is None:
            return self.base.list_maker(training)
        base, read = self.base.resolved(training.spec)
        return base.list_maker(replace(training, spec=read))

    def _batch(self, training: Training, candidates_for: ListMaker, request: Request) -> Batch:
        candidates = candidates_for(replace(request, top_n=max(self.pool, request.top_n)))
        return Batch.of(self.method, training, candidates, self.pool, request.top_n)

    def _tuned(self, training: Training, candidates_for: ListMaker, request: Request) -> tuple[float, Arrays]:
        """The weight, and what the method learnt. `training` holds no test rating, so none can play a part."""
        assert self.max_loss is not None
        split = self.validation or RandomSplit()
        # The catalogue shrinks with the ratings only if the model places items by them.
        needs: set[Need] = {"ratings"} if training.spec and "ratings" in training.spec.model.needs else set()
        divided = prepare(training.spaces.dataset, needs, split, seed=training.seed, relevant_from=split.relevant_from)
        assert divided.held_out
        inner = replace(training, spaces=training.spaces.of(divided.dataset))
        counts = divided.held_out.counts
        eligible = np.flatnonzero((counts > 0) & (inner.ratings.known.lengths > 0))
        users = sample_users(inner.ratings.users, eligible, budget.MOST_USERS, training.seed)
        sample = Request(users, request.top_n, request.candidates)
        batch = self._batch(inner, self._base_list_maker(inner), sample)

        tuner = budget.Tuner(budget.Examples.by_ndcg(batch, divided.held_out.ratings.known, counts))
        tuner.require_enough(f"That is the validation part for '{self.label}'. Give it a `weight` instead.")
        tuner.learn()
        (weight,) = tuner.weights_for([self.max_loss])
        learnt = {name: array for name, array in tuner.state.items() if name not in batch.state}
        if tuner.has_learnt:
            # With the validation part back in the data, scores, counts and distances all shift.
            features = budget.learning_features(self._batch(training, candidates_for, sample))
            learnt |= self.by.adapt(list(features.values()), learnt)
        return weight, learnt


ALGORITHMS: Family[Recommender] = Family("algorithm", Recommender, *RECOMMENDERS.members.values(), Reranked)
