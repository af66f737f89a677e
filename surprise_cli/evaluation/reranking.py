"""`rerank`, from a file of candidates to new lists; and the sweep of a re-ranker's weight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from surprise_cli.core import defaults
from surprise_cli.core.errors import ConfigError
from surprise_cli.data.lists import Lists
from surprise_cli.evaluation.inputs import announce, read_one_system
from surprise_cli.evaluation.options import ListOptions
from surprise_cli.evaluation.scores import SURPRISE, Measurement, score_lists
from surprise_cli.metrics.accuracy import Ndcg, Recall
from surprise_cli.recommenders.base import Training
from surprise_cli.rerankers.base import AtWeight, Method
from surprise_cli.rerankers.curiosity.method import ByCuriosity
from surprise_cli.space.spec import SpaceSpec

if TYPE_CHECKING:
    from surprise_cli.evaluation.evaluator import Evaluator

WEIGHTS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Reranking:
    """The result of `rerank`.

    Attributes:
        lists: `user_id, item_id, rank, score`, where the score only repeats the new order.
        sweep: Accuracy and normalised surprise at each of several weights, if asked for.
        left_out: Counts of what was left out or flagged.
    """

    lists: pd.DataFrame
    sweep: pd.DataFrame | None
    left_out: dict[str, int]
    _curves: Callable[[], pd.DataFrame] | None = field(repr=False)

    def curves(self) -> pd.DataFrame:
        """Each user's curve, prime, sweet spot and flag."""
        if self._curves is None:
            raise ConfigError("Only re-ranking by curiosity fits curves.")
        return self._curves()


def rerank(
    evaluator: "Evaluator",
    lists: Any,
    system: str | None,
    method: Method,
    weight: float,
    swept: bool,
    options: ListOptions,
) -> Reranking:
    file = read_one_system(evaluator, lists, system)
    evaluator.finish_reading()
    # A method that reads no space needs no vectors, so its catalogue is every item that either file names.
    dataset = evaluator.dataset
    if not method.reads_space:
        dataset = replace(evaluator.read, ratings=evaluator.in_model(None).ratings)
        dataset = dataset.over(evaluator.read.catalogue.union(evaluator.read.items.ids))
    dataset = replace(dataset, ratings=dataset.ratings.among(dataset.ratings.users.union(file.users)))
    training = Training(evaluator.spaces.of(dataset), evaluator.options.spec, evaluator.options.seed)
    matched = file.match(dataset.ratings, options.drop_unknown, cold=True)
    at_weight = method.prepare(training, replace(matched.lists, scores=None))
    counted = {
        "listed_items_outside_catalogue": matched.left_out["listed_items_outside_catalogue"],
        "lists_unchanged_for_lack_of_history": matched.left_out["listed_users_without_history"],
    }
    curves = None
    if isinstance(method, ByCuriosity):
        model = method.model(training)
        curves = partial(model.frame, dataset.ratings.users)
        counted |= model.caveats()
    table = None
    if swept:
        top_n = options.top_n or defaults.TOP_N
        if evaluator.held_out is None and matched.lists.items.lengths.max() <= top_n:
            raise ConfigError(f"A sweep needs held-out ratings, or lists longer than the top {top_n} that it judges.")

        def measurable(weight: float) -> Lists:
            return at_weight(weight).moved(dataset.ratings, evaluator.ratings)

        table = sweep(evaluator, evaluator.options.spec, measurable, WEIGHTS, top_n)
    frame = at_weight(weight).top(options.top_n).frame(dataset.ratings.users, dataset.catalogue)
    return Reranking(frame, table, announce(dict(evaluator.prepared.left_out) | counted), curves)


def sweep(
    evaluator: "Evaluator", spec: SpaceSpec, at_weight: AtWeight, weights: Sequence[float], top_n: int
) -> pd.DataFrame:
    """A row for each weight. Without held-out ratings, `kept`, the share of the base list that stays, stands alone."""
    base = at_weight(0).top(top_n)
    how = Measurement(spec, (Recall(), Ndcg()) if evaluator.held_out else (), evaluator.held_out)
    rows = []
    for weight in weights:
        lists = at_weight(weight).top(top_n)
        scores = score_lists(evaluator, lists, how)
        row = {"weight": weight, "top_n": top_n, "limits": evaluator.options.limits.name}
        for measure in (SURPRISE, *(metric.column for metric in how.metrics)):
            row |= scores.estimate(measure).columns(measure)
        rows.append(row | {"kept": lists.items.found_in(base.items).mean()})
    return pd.DataFrame(rows)
