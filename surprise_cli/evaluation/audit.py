"""Systems beside their yardsticks, in one space: what `score` and the main study have in common."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import footprint
from surprise_cli.core.seeds import generator
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.sampling import sample_users
from surprise_cli.evaluation.recommending import lists_alongside
from surprise_cli.evaluation.scores import SURPRISE, Measurement, Scores, score_lists, score_metrics
from surprise_cli.evaluation.statistics import paired_tests, rank_correlations
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.bubble_depth import BubbleDepth
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.recommenders.yardsticks import YARDSTICKS
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.distances import Cosine
from surprise_cli.space.models import Audience, Model, OwnVectors, Terms, TitleWords, TopicFlags
from surprise_cli.space.spec import SpaceSpec

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator

log = logging.getLogger(__name__)
OWN_CHOICES = "own choices"
FOLLOWS_POPULARITY = 0.7  # Beyond this rank correlation, surprise is mostly popularity or its opposite.
_PROBED_USERS = 40
_PROBED_ITEMS = 200


@dataclass(frozen=True)
class Audit:
    spec: SpaceSpec
    systems: dict[str, Scores]
    yardsticks: dict[str, Scores]
    metrics: tuple[Metric, ...]
    popularity_correlation: float  # Spearman's rho between an item's surprise and its popularity, for a typical user.
    known_to: np.ndarray  # For each item, the share of users who know it.
    other_model: Model | None  # Depth is also measured in this: content if `spec` is taste, and the reverse.

    @property
    def measures(self) -> tuple[str, ...]:
        return next(iter(self.systems.values())).measures

    @property
    def higher_is_better(self) -> dict[str, bool]:
        """For each measure and metric."""
        directions = {SURPRISE: True} | {metric.column: metric.higher_is_better for metric in self.metrics}
        return directions | ({depth_column(self.other_model): False} if self.other_model else {})

    @cached_property
    def between_systems(self) -> pd.DataFrame:
        by_user = {name: scores.by_user for name, scores in self.systems.items()}
        return paired_tests(by_user, combinations(self.systems, 2), self.measures)

    @cached_property
    def against_yardsticks(self) -> pd.DataFrame:
        by_user = {name: scores.by_user for name, scores in self.systems.items()}
        # A system may be called `popular` too.
        yardsticks = {f"{name} (yardstick)": scores.by_user for name, scores in self.yardsticks.items()}
        return paired_tests(by_user | yardsticks, product(by_user, yardsticks), self.measures)

    @classmethod
    def pooled(cls, runs: Sequence[Audit]) -> Audit:
        first = runs[0]
        systems = {name: Scores.pooled([run.systems[name] for run in runs]) for name in first.systems}
        shared = [name for name in first.yardsticks if all(name in run.yardsticks for run in runs)]
        yardsticks = {name: Scores.pooled([run.yardsticks[name] for run in runs]) for name in shared}
        correlation = float(np.mean([run.popularity_correlation for run in runs]))
        return replace(first, systems=systems, yardsticks=yardsticks, popularity_correlation=correlation)


def depth_column(model: Model) -> str:
    return "content_depth" if model.content else "taste_depth"


def longest_lists(evaluator: Evaluator, systems: Sequence[Lists]) -> np.ndarray:
    """For each user, the length of their longest list; 0 with none."""
    lengths = np.zeros(len(evaluator.ratings.users), np.int64)
    for lists in systems:
        np.maximum.at(lengths, lists.users, lists.items.lengths)
    return lengths


def audit(
    evaluator: Evaluator,
    systems: Mapping[str, Lists],
    how: Measurement,
    yardsticks: bool = True,
    other_model: Model | None = None,
    candidates: int | None = None,
) -> Audit:
    """`candidates` is for the yardsticks, where the systems too chose among so many."""
    other = _evaluator_in(evaluator, other_model) if other_model else None

    def with_other_depth(scores: Scores) -> Scores:
        if other is None:
            return scores
        return scores.with_depth(depth_column(other.options.model), _depth_in(other, evaluator, scores.lists))

    scored = {name: with_other_depth(score_lists(evaluator, lists, how)) for name, lists in systems.items()}
    lengths = longest_lists(evaluator, [scores.lists for scores in scored.values()])

    def score_yardsticks() -> dict[str, Scores]:
        found = _own_choices(evaluator, lengths > 0, how)
        for algorithm in YARDSTICKS:
            lists = lists_alongside(evaluator, algorithm, how.spec, lengths, candidates)
            found[algorithm.name] = replace(score_lists(evaluator, lists, how), items=None)
        return {name: with_other_depth(scores) for name, scores in found.items()}

    beside = {}
    if yardsticks:
        key = "yardsticks", _key(evaluator, how), digest(lengths, candidates), other and other.options.model
        beside = evaluator.memo.get(key, score_yardsticks, footprint)
    correlation = _popularity_correlation(evaluator, how.spec)
    known_to = evaluator.ratings.popularity / len(evaluator.ratings.with_history)
    return Audit(how.spec, scored, beside, how.metrics, correlation, known_to, other.options.model if other else None)


def _key(evaluator: Evaluator, how: Measurement) -> str:
    """Covers all that the scores of given lists depend on."""
    primitive = [] if how.primitive is None else [how.primitive.users, how.primitive.items.values]
    metrics = [metric.key for metric in how.metrics]
    data = evaluator.ratings.known_key, evaluator.spaces.key(how.spec), how.held_out and how.held_out.key
    return digest(*data, evaluator.options.seed, metrics, *primitive)


def _own_choices(evaluator: Evaluator, is_listed: np.ndarray, how: Measurement) -> dict[str, Scores]:
    """The depth of the new items that the listed users went on to choose."""
    if how.held_out is None or BubbleDepth() not in how.metrics:
        return {}
    chosen = how.held_out.new_to(evaluator.ratings).ratings.known
    users = np.flatnonzero(is_listed & (chosen.lengths > 0))
    if not len(users):
        return {}
    return {
        OWN_CHOICES: score_metrics(evaluator, Lists(users, chosen.take(users)), Measurement(how.spec, (BubbleDepth(),)))
    }


def model_of_other_kind(model: Model, dataset: Dataset) -> Model | None:
    """Taste, for a model of content; and for one of taste, the best content that the data has."""
    if model.content:
        return Audience()
    items = dataset.items
    if dataset.vectors is not None:
        return OwnVectors()
    if items.topics is not None and items.topics.membership.nnz:
        return TopicFlags()
    if items.descriptions is not None:
        return Terms()
    return None if items.titles is None else TitleWords()


def _evaluator_in(evaluator: Evaluator, model: Model) -> Evaluator | None:
    """The second opinion is an extra, so data that cannot give it does not stop the audit."""
    try:
        other = evaluator.in_model(model)
        other.spaces.space(other.options.spec).rows(np.zeros(1, np.int32))
    except DataError as error:
        log.warning("bubble depth is not measured under model '%s' as well. %s", model.name, error)
        return None
    return other


def _depth_in(other: Evaluator, evaluator: Evaluator, lists: Lists) -> pd.DataFrame:
    """By the users' positions in `evaluator`, over the listed items that `other` can represent."""
    moved = lists.moved(evaluator.ratings, other.ratings)
    if not len(moved):
        return pd.DataFrame()
    depths = score_metrics(other, moved, Measurement(SpaceSpec(other.options.model, Cosine()), (BubbleDepth(),)))
    by_user = depths.by_user
    return by_user.set_axis(evaluator.ratings.users.find(other.ratings.users)[by_user.index])


def _popularity_correlation(evaluator: Evaluator, spec: SpaceSpec) -> float:
    key = "popularity", evaluator.ratings.known_key, evaluator.spaces.key(spec)
    return evaluator.memo.get(key, lambda: evaluator.executor.map(_probe_popularity, evaluator.spaces, [(spec,)])[0])


def _probe_popularity(spaces: SpaceCache, spec: SpaceSpec) -> float:
    """The mean over a fixed sample of users, each among a fixed sample of the items that they do not know."""
    ratings = spaces.dataset.ratings
    users = sample_users(ratings.users, ratings.with_history, _PROBED_USERS, 0)
    items = generator(0, "popularity").permutation(spaces.size)[:_PROBED_ITEMS]
    table = np.tile(items, (len(users), 1))
    known = ratings.known.take(users)
    probes = Ragged.from_padded(table)
    surprise = np.where(probes.found_in(known), np.nan, nearest_known(spaces.space(spec), known, probes).least)
    return float(pd.Series(rank_correlations(surprise.reshape(table.shape), ratings.popularity[table])).mean())
