"""One method and one file of candidates: the batch to re-rank, and the examples to tune on."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from surprise_cli.data.lists import ListFile, Lists
from surprise_cli.data.ratings import Ratings
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.options import RerankJobOptions
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers import budget
from surprise_cli.rerankers.base import RerankMethod
from surprise_cli.rerankers.batch import Batch
from surprise_cli.rerankers.budget import Examples, Tuner
from surprise_cli.rerankers.distances.dense import DenseDistances
from surprise_cli.rerankers.distances.exact import VectorDistances
from surprise_cli.rerankers.serving import Reranker
from surprise_cli.rerankers.storage import Parts
from surprise_cli.space.models import Audience, RatingColumns


@dataclass(frozen=True)
class Workload:
    """Its positions are not the context's: it also has the listed users who are new, and may have more items."""

    context: Context
    batch: Batch
    left_out: Counter[str]
    sorts_by_score: bool

    @classmethod
    def of(cls, context: Context, file: ListFile, method: RerankMethod, options: RerankJobOptions) -> Workload:
        dataset = context.dataset
        if not method.reads_space:
            # It needs no vectors, so its catalogue is every item that the ratings or the items file name.
            read = context.read
            dataset = replace(read, ratings=context.in_model(None).ratings).over(read.catalogue.union(read.items.ids))
        ratings = dataset.ratings.among(dataset.ratings.users.union(file.users))
        spaces = context.spaces
        if ratings is not context.ratings:
            spaces = spaces.of(replace(dataset, ratings=ratings))
        matched = file.match(ratings, options.drop_unknown, cold=True)
        training = Training(spaces, context.options.spec, context.options.seed)
        batch = Batch.of(method, training, matched.lists, options.pool, options.top_n)

        rises, falls = batch.score_trends()
        left_out = Counter(
            listed_items_outside_catalogue=matched.left_out["listed_items_outside_catalogue"],
            lists_unchanged_for_lack_of_history=matched.left_out["listed_users_without_history"],
        )
        if method.reads_scores and (rises | falls).any():
            left_out["lists_whose_scores_contradict_their_ranks"] = int(rises.sum())
            left_out["lists_whose_scores_are_missing_or_all_equal"] = int((~rises & ~falls).sum())
        return cls(context, batch, left_out, not rises.any())

    @property
    def ratings(self) -> Ratings:
        return self.batch.training.ratings

    def tuner(self, most_users: int = budget.MOST_USERS) -> Tuner:
        """By NDCG; or with nothing held out, by the share of the base list that stays."""
        held_out = self.context.held_out
        if held_out is None:
            return Tuner(Examples.by_overlap(self.batch, most_users))
        held = held_out.ratings.among(self.ratings.users).over(self.ratings.items)
        counts = np.append(held_out.counts, 0)[held_out.ratings.users.find(self.ratings.users)]
        return Tuner(Examples.by_ndcg(self.batch, held.known, counts, most_users))

    def measurable(self, lists: Lists) -> Lists:
        """The places that are judged, by the context's positions."""
        judged = Lists(lists.users, lists.items).top(self.batch.top_n)
        return judged.moved(self.ratings, self.context.ratings)

    def reranker(self, batch: Batch, weight: float) -> Reranker:
        """For single requests. `batch` is this workload's, with whatever the method has learnt."""
        distances = batch.distances_for_serving(weight)
        holds_vectors = isinstance(distances, DenseDistances | VectorDistances)
        parts = Parts(
            method=batch.method,
            weight=weight,
            pool=batch.pool,
            top_n=batch.top_n,
            sorts_by_score=self.sorts_by_score,
            holds_histories=holds_vectors and isinstance(self.context.options.model, Audience | RatingColumns),
            item_ids=self.ratings.items.labels.to_pylist(),
            state=batch.state,
            distances=distances,
        )
        return Reranker(parts)
