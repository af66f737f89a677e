"""Systems beside their yardsticks, in one space: what `score` and the main study have in common."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from surprise_cli.core.errors import DataError
from surprise_cli.core.hashing import digest
from surprise_cli.core.memo import footprint
from surprise_cli.core.seeds import generator
from surprise_cli.core.statistics import rank_correlations
from surprise_cli.data.dataset import Dataset
from surprise_cli.data.lists import Lists
from surprise_cli.data.ragged import Ragged
from surprise_cli.data.sampling import sample_users
from surprise_cli.evaluation.context import Context
from surprise_cli.evaluation.measurements import Measurements, paired_tests
from surprise_cli.evaluation.measuring import Plan, measure
from surprise_cli.evaluation.recommending import lists_alongside
from surprise_cli.metrics import BUBBLE_METRICS
from surprise_cli.metrics.base import Metric
from surprise_cli.metrics.bubble_depth import DepthInOtherModel
from surprise_cli.metrics.findings import OWN_CHOICES, Evidence
from surprise_cli.metrics.interests.content import has_content
from surprise_cli.metrics.item_surprise import nearest_known
from surprise_cli.metrics.narrowness import IN_CONTENT, IN_TASTE
from surprise_cli.recommenders.yardsticks import YARDSTICKS
from surprise_cli.space.cache import SpaceCache
from surprise_cli.space.models import Audience, Model, OwnVectors, Terms, TitleWords, TopicFlags
from surprise_cli.space.spec import SpaceSpec

log = logging.getLogger(__name__)
_PROBED_USERS = 40
_PROBED_ITEMS = 200


@dataclass(frozen=True)
class Audit:
    spec: SpaceSpec
    metrics: tuple[Metric, ...]  # Normalised surprise first.
    systems: dict[str, Measurements]
    yardsticks: dict[str, Measurements]
    popularity_correlation: float  # As in `Evidence`.
    unpaired: bool = False  # Whether the systems are the arms of an A/B test.

    @cached_property
    def between_systems(self) -> pd.DataFrame:
        return paired_tests(self.systems, combinations(self.systems, 2), self.unpaired)

    @cached_property
    def against_yardsticks(self) -> pd.DataFrame:
        # A system may be called `popular` too.
        yardsticks = {f"{name} (yardstick)": each for name, each in self.yardsticks.items()}
        return paired_tests(self.systems | yardsticks, product(self.systems, yardsticks))

    def evidence(self, system: str, metric: Metric) -> Evidence:
        own = self.systems[system]
        beside = {name: each for name, each in self.yardsticks.items() if metric.column in each.evaluated}
        return Evidence(
            estimates=own.estimates,
            yardsticks={name: each.estimate(metric.column) for name, each in beside.items()},
            gaps={name: own.compare(each, metric.column) for name, each in beside.items()},
            by_user=own.by_user,
            counts=own.counts,
            context=own.evaluated[metric.column].context,
            popularity_correlation=self.popularity_correlation,
        )

    @classmethod
    def pooled(cls, runs: Sequence[Audit]) -> Audit:
        first = runs[0]
        systems = {name: Measurements.pooled([run.systems[name] for run in runs]) for name in first.systems}
        shared = [name for name in first.yardsticks if all(name in run.yardsticks for run in runs)]
        yardsticks = {name: Measurements.pooled([run.yardsticks[name] for run in runs]) for name in shared}
        correlation = float(np.mean([run.popularity_correlation for run in runs]))
        return replace(first, systems=systems, yardsticks=yardsticks, popularity_correlation=correlation)


def audit(
    context: Context,
    systems: Mapping[str, Lists],
    plan: Plan,
    yardsticks: bool = True,
    candidates: int | None = None,
    served: Mapping[str, Lists] | None = None,
) -> Audit:
    """`candidates` is for the yardsticks, where the systems too chose among so many. `served` is as in `measure`."""
    measured = {name: measure(context, lists, plan, (served or {}).get(name)) for name, lists in systems.items()}
    beside = {}
    if yardsticks:
        lengths = longest_lists(context, [each.lists for each in measured.values()])
        key = "yardsticks", _key(context, plan), digest(lengths, candidates)
        beside = context.memo.get(key, lambda: _yardsticks(context, plan, lengths, candidates), footprint)
    return Audit(plan.spec, plan.metrics, measured, beside, _popularity_correlation(context, plan.spec))


def longest_lists(context: Context, systems: Iterable[Lists]) -> np.ndarray:
    """For each user, the length of their longest list; 0 with none."""
    lengths = np.zeros(len(context.ratings.users), np.int64)
    for lists in systems:
        np.maximum.at(lengths, lists.users, lists.items.lengths)
    return lengths


def _yardsticks(context: Context, plan: Plan, lengths: np.ndarray, candidates: int | None) -> dict[str, Measurements]:
    lists = {}
    if plan.held_out is not None:
        chosen = plan.held_out.new_to(context.ratings).ratings.known
        users = np.flatnonzero((lengths > 0) & (chosen.lengths > 0))
        lists[OWN_CHOICES] = Lists(users, chosen.take(users))
    lists |= {each.name: lists_alongside(context, each, plan.spec, lengths, candidates) for each in YARDSTICKS}
    plans = {name: plan.for_yardstick(name) for name in lists}
    return {name: measure(context, own, plans[name]) for name, own in lists.items() if len(own) and plans[name].metrics}


def _key(context: Context, plan: Plan) -> str:
    """Covers all that the measurements of given lists depend on."""
    primitive = [] if plan.primitive is None else [plan.primitive.users, plan.primitive.items.values]
    metrics = [metric.key for metric in plan.metrics]
    data = context.ratings.known_key, context.spaces.key(plan.spec), plan.held_out and plan.held_out.key
    return digest(*data, context.options.seed, metrics, *primitive)


def bubble_metrics(context: Context, model: Model | None) -> list[Metric]:
    """What an audit measures unasked. With its `model`, that includes depth in a model of the other kind."""
    metrics: list[Metric] = list(BUBBLE_METRICS)
    if other := model and _model_of_other_kind(model, context.read):
        try:
            second = context.in_model(other)
            second.spaces.space(second.options.spec).rows(np.zeros(1, np.int32))
            metrics.insert(1, DepthInOtherModel(model=other))
        except DataError as error:  # A second opinion is an extra, and does not stop the audit.
            log.warning("bubble depth is not measured under model '%s' as well. %s", other.name, error)
    return [*IN_TASTE, *(IN_CONTENT if has_content(context.read) else ()), *metrics]


def _model_of_other_kind(model: Model, dataset: Dataset) -> Model | None:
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


def _popularity_correlation(context: Context, spec: SpaceSpec) -> float:
    key = "popularity", context.ratings.known_key, context.spaces.key(spec)
    return context.memo.get(key, lambda: context.executor.map(_probe_popularity, context.spaces, [(spec,)])[0])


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
